# Baselines: CSV files whose rows each belong to a backend. docs/audits.md gives their format.

#' @param ... Parts of a message.
fail <- function(...) {
  stop(..., call. = FALSE)
}

#' @return A string: `"cpu"` or `"cuda"`, by where new arrays go.
current_backend <- function() {
  on_cpu <- !uses_gpu()
  if (on_cpu && gpu_options()$backend == "cuda") {
    fail("the backend is \"cuda\", but there is no usable GPU; gpu_info() says why")
  }
  if (on_cpu) "cpu" else "cuda"
}

#' Every row of a baseline, checked
#' @param path String.
#' @param columns Character vector: the backend, the key, the number, and any others that it needs.
#' @param numbers Character vector: those of them that hold numbers.
#' @return A data frame of text.
read_baseline <- function(path, columns, numbers = columns[3]) {
  refuse <- function(...) fail("the baseline ", path, " ", ...)
  if (!utils::file_test("-f", path)) {
    refuse("does not exist; make it with --write-baseline=", path)
  }
  if (file.size(path) == 0) {
    refuse("is empty; make it with --write-baseline=", path)
  }
  unreadable <- function(problem) {
    refuse(
      "cannot be read (", conditionMessage(problem), "); it must begin with its header, and have ",
      "the same columns on each line, separated by commas and not semicolons, in UTF-8"
    )
  }
  rows <- tryCatch(
    utils::read.csv(
      text = readLines(path, warn = FALSE, encoding = "UTF-8"), header = FALSE,
      colClasses = "character", na.strings = character(), strip.white = TRUE, fill = FALSE
    ),
    error = identity, warning = identity
  )
  if (inherits(rows, "condition")) unreadable(rows)
  rows <- rows[rowSums(rows != "") > 0, colSums(rows != "") > 0, drop = FALSE]
  header <- tolower(trimws(sub("^\ufeff", "", iconv(unlist(rows[1, ]), "UTF-8", "UTF-8", "?"))))
  if (!all(columns %in% header) || anyDuplicated(header[header %in% columns])) {
    refuse(
      "begins with `", paste(header, collapse = ","), "`, and needs the columns `",
      paste(columns, collapse = ","), "`, once each; save it with commas, in UTF-8"
    )
  }
  rows <- stats::setNames(rows[-1, , drop = FALSE], header)
  check_rows(rows, columns, numbers, refuse)
  rows
}

#' @param rows A data frame of text.
#' @param refuse A function that fails, given the parts of a message.
#' @inheritParams read_baseline
check_rows <- function(rows, columns, numbers, refuse) {
  problems <- list(
    "names a backend other than cpu and cuda" = !rows$backend %in% c("cpu", "cuda"),
    "has a name that is not of the form gpu_cast" =
      !grepl("^[a-z]+_[a-z0-9_]+$", rows[[columns[2]]]),
    "is there twice" = duplicated(rows[columns[1:2]])
  )
  for (column in numbers) {
    values <- suppressWarnings(as.double(rows[[column]]))
    whole <- column == "median_sec" | values == round(values)
    problems[[paste("has a", column, "that is not a plain number from 0")]] <-
      !(is.finite(values) & values >= 0 & whole)
  }
  for (problem in names(Filter(any, problems))) {
    row <- rows[which(problems[[problem]])[1], columns]
    refuse("has the row `", paste(row, collapse = ","), "`, which ", problem)
  }
}

#' @param backend String.
#' @inheritParams read_baseline
#' @return Named double vector: the backend's numbers, by key.
baseline_numbers <- function(path, columns, backend) {
  rows <- read_baseline(path, columns)
  rows <- rows[rows$backend == backend, ]
  if (nrow(rows) == 0) {
    fail(
      "the baseline ", path, " has no rows for ", backend, "; add them with --write-baseline=", path
    )
  }
  stats::setNames(as.double(rows[[columns[3]]]), rows[[columns[2]]])
}

#' Replace one backend's rows. A file that cannot be read is left as it is.
#' @param path String.
#' @param fresh A data frame of that backend's rows.
write_baseline <- function(path, fresh) {
  rows <- fresh
  if (isTRUE(file.size(path) > 0)) {
    old <- read_baseline(path, names(fresh))
    # Columns that someone has added, such as notes, stay with their rows.
    added <- !names(old) %in% names(fresh)
    same <- match(do.call(paste, fresh[1:2]), do.call(paste, old[names(fresh)[1:2]]))
    rows <- cbind(fresh, old[same, added, drop = FALSE])
    kept <- cbind(old[names(fresh)], old[added])[old$backend != fresh$backend[1], ]
    rows <- rbind(kept, rows)
  }
  rows <- rows[order(rows$backend), ]
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  aside <- tempfile("baseline", dirname(path))
  on.exit(unlink(aside))
  quoted <- any(grepl("[\",\n]", c(names(rows), unlist(rows))))
  utils::write.csv(rows, aside, quote = quoted, na = "", row.names = FALSE, fileEncoding = "UTF-8")
  if (!file.rename(aside, path)) {
    fail("cannot write the baseline ", path)
  }
  cat("Wrote the", fresh$backend[1], "rows of", path, "\n")
}

#' Print a gate's table, and fail if any row is over its limit
#' @param table A data frame whose first column names the rows, with `current` and `limit`.
apply_gate <- function(table) {
  over <- table$current > table$limit
  if (nrow(table) > 0) {
    print(cbind(table, result = ifelse(over, "FAIL", "ok")), row.names = FALSE)
  }
  if (any(over)) {
    fail(
      "the gate failed: ",
      toString(
        sprintf(
          "%s is %g, over its limit of %g", table[over, 1], table$current[over], table$limit[over]
        )
      )
    )
  }
  cat("The gate passed.\n")
}
