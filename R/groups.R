# tapply(), ave() and table(). R/slices.R runs a function over all the groups at once.

#' @param x A GPUArray vector.
#' @param cells The result of `cell_codes()`.
#' @return `NULL` if no element has a cell. Otherwise a list: the `slices` of those that do, the
#'   logical `is_taken` unless all do, and the `cells` that are not empty.
#' @noRd
slices_by_cell <- function(x, cells) {
  is_taken <- if (is.null(cells$sizes) && anyNA(cells$codes)) !is.na(cells$codes)
  if (!is.null(is_taken)) {
    x <- x[is_taken]
    cells$codes <- cells$codes[is_taken]
  }
  if (length(x) == 0L) {
    return(NULL)
  }
  used <- if (is.null(cells$sizes)) distinct_values(cells$codes) else cells
  count <- length(used$values %||% used$sizes)
  sizes <- used$sizes %||% gpu_read(.Call(C_tabulate, used$codes, count))
  slices <- group_slices(x, used$codes, sizes)
  list(slices = slices, is_taken = is_taken, cells = used$values %||% seq_len(count))
}

#' Base R makes factors of keys by way of text, which takes most of its time
#' @param key Any object.
#' @noRd
factor_if_array <- function(key) {
  if (is.GPUArray(key)) as.factor(key) else key
}

#' @param name,original Those of `split()`.
#' @return Its method, for which the device makes a factor of an array.
#' @noRd
by_splitting <- function(name, original) {
  function(x, f, ...) {
    arguments <- arguments_of(x, f, ...)
    if (is_operand(arguments[[1L]])) {
      arguments[2L] <- list(factor_if_array(arguments[[2L]]))
    }
    call_on_host(name, original, arguments, parent.frame())
  }
}

# nolint start: object_name_linter. Base R names these arguments.

#' @param X,INDEX,FUN,...,default,simplify As for `base::tapply()`.
#' @noRd
masked_tapply <- function(X, INDEX, FUN = NULL, ..., default = NA, simplify = TRUE) {
  FUN <- if (!is.null(FUN)) match.fun(FUN)
  device_tapply(X, INDEX, FUN, ..., default = default, simplify = simplify) %||% {
    keys <- if (is.list(INDEX)) lapply(INDEX, factor_if_array) else factor_if_array(INDEX)
    base::tapply(host_value(X, "tapply"), keys, FUN, ..., default = default, simplify = simplify)
  }
}

#' @inheritParams masked_tapply
#' @noRd
device_tapply <- function(X, INDEX, FUN = NULL, ..., default = NA, simplify = TRUE) {
  keys <- if (is.list(INDEX)) as.list(INDEX) else list(INDEX)
  is_usual <- isTRUE(simplify) && is.atomic(default) && length(default) == 1L && is.function(FUN)
  fn <- if (is_usual && is_matchable(X) && are_keys(keys, length(X))) over_slices(FUN)
  if (is.null(fn)) {
    return(NULL)
  }
  x <- reshaped(placed_beside(X, Find(is.GPUArray, keys) %||% X))
  cells <- cell_codes(keys, x)
  groups <- if (!is.null(cells)) slices_by_cell(x, cells)
  found <- if (!is.null(groups)) sliced_answer(fn, groups$slices, list(...))
  if (!identical(found$width, 1L)) {
    return(NULL)
  }
  values <- plain_unless_tracked(found$values)
  empty <- if (is.na(default)) vector(typeof(values)) else default
  result <- base::array(empty, cells$extents, cells$levels)
  if (is.GPUArray(values)) {
    result <- placed_beside(result, values)
  }
  result[groups$cells] <- values
  result
}

#' @param x,...,FUN As for `stats::ave()`.
#' @noRd
masked_ave <- function(x, ..., FUN = mean) {
  device_ave(x, ..., FUN = FUN) %||% {
    keys <- lapply(list(...), factor_if_array)
    call_on_host("ave", stats::ave, c(list(x), keys, list(FUN = FUN)), parent.frame())
  }
}

#' @inheritParams masked_ave
#' @noRd
device_ave <- function(x, ..., FUN = mean) {
  keys <- if (...length() == 1L && is.list(..1)) as.list(..1) else list(...)
  if (...length() == 0L && is_matchable(x)) {
    keys <- list(strided(placed_beside(1L, x), "ave", length(x), 0))
  }
  # Named keys may be meant for interaction(), which also joins groups whose names run together.
  is_usual <- !any(c("drop", "sep", "lex.order") %in% ...names()) && is.function(FUN)
  fn <- if (is_usual && is_matchable(x) && are_keys(keys, length(x))) over_slices(FUN)
  if (is.null(fn)) {
    return(NULL)
  }
  values <- reshaped(placed_beside(x, Find(is.GPUArray, keys) %||% x))
  cells <- cell_codes(keys, values)
  is_distinct <- !is.null(cells) && !names_run_together(cells$levels)
  groups <- if (is_distinct) slices_by_cell(values, cells)
  found <- if (!is.null(groups)) sliced_answer(fn, groups$slices, list())
  if (is.null(found)) {
    return(NULL)
  }
  each <- slice_elements(found)
  if (is.null(groups$is_taken) && gpu_dtype(each) == gpu_dtype(values)) {
    values <- each
  } else {
    values[groups$is_taken %||% TRUE] <- each
  }
  with_attributes_of(values, x)
}

# nolint end

#' @param levels A list of character vectors.
#' @return Logical scalar: whether two cells might have the same name, joined by dots.
#' @noRd
names_run_together <- function(levels) {
  dots <- lapply(levels, function(names) nchar(gsub("[^.]", "", names)))
  sum(vapply(dots, function(counts) length(unique(counts)) > 1L, NA)) > 1L
}

#' @param ...,exclude,useNA,dnn,deparse.level As for `base::table()`.
#' @noRd
masked_table <- function(..., exclude, useNA = "no", dnn, # nolint: object_name_linter.
                         deparse.level = 1) { # nolint: object_name_linter.
  is_list <- ...length() == 1L && is.list(..1)
  keys <- if (is_list) as.list(..1) else list(...)
  written <- as.list(substitute(list(...)))[-1L]
  titles <- if (!missing(dnn)) dnn else if (is_list) names(keys)
  if (missing(dnn) && is.null(titles)) {
    titles <- table_titles(written, deparse.level)
  }
  is_usual <- missing(exclude) && length(titles) == length(keys)
  counts <- if (is_usual) device_table(keys, chosen_from(useNA, c("no", "ifany", "always")))
  if (!is.null(counts)) {
    names(dimnames(counts)) <- titles
    return(counts)
  }
  given <- c(!missing(exclude), !missing(useNA), TRUE, TRUE)
  dnn <- titles
  options <- mget(c("exclude", "useNA", "dnn", "deparse.level")[given], environment())
  with_error_class("argument", call_on_host("table", base::table, c(list(...), options), topenv()))
}

#' @param written A list of the keys as they were written.
#' @param level As `deparse.level`.
#' @return A character vector.
#' @noRd
table_titles <- function(written, level) {
  titles <- names(written) %||% character(length(written))
  shown <- function(code) {
    is_shown <- level == 2 || (level == 1 && is.name(code))
    if (!is_shown) "" else if (level == 1) as.character(code) else deparse(code, nlines = 1L)[1L]
  }
  titles[titles == ""] <- vapply(written[titles == ""], shown, "")
  titles
}

#' @param keys A list.
#' @param missing `useNA`, or `NULL`.
#' @return A table with no titles, or `NULL`.
#' @noRd
device_table <- function(keys, missing) {
  if (is.null(missing) || !are_keys(keys, length(keys[[1L]]))) {
    return(NULL)
  }
  as_factor <- function(values) {
    if (!is.factor(values)) {
      values <- factor(values, exclude = if (missing == "no") c(NA, NaN))
    }
    if (missing == "no") values else addNA(values, ifany = missing == "ifany")
  }
  cells <- cell_codes(keys, Find(is.GPUArray, keys), as_factor)
  if (!is.null(cells)) {
    counts <- cells$sizes %||% gpu_read(.Call(C_tabulate, cells$codes, prod(cells$extents)))
    structure(base::array(counts, cells$extents, unname(cells$levels)), class = "table")
  }
}
