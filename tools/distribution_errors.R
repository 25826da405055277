# Measures the errors of the installed gpuarray's distributions, and prints them as Markdown.
#
#   Rscript tools/distribution_errors.R [--points=20000] [--families=REGEX] [--fixture=FILE]
#
# Each function is compared with base R at random points. The points where they differ most, and
# some others, are then computed to 60 digits by distribution_errors.py. --fixture saves those.

suppressPackageStartupMessages(library(gpuarray))
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- dirname(script)
source(file.path(folder, "benchmark", "harness.R"))
source(file.path(folder, "..", "tests", "testthat", "fixtures", "distributions.R"))
flags <- parse_flags(list(points = "20000", families = ".", fixture = ""))
points <- as.integer(flags$points)
python <- python_with(file.path(folder, "..", "build", "python-peers"), "mpmath")
set.seed(1)

# Of each call: how many of the greatest differences are settled, and how many other points.
worst_count <- 8
other_count <- 4

#' @param got,want Numeric vectors.
#' @param are_logs Logical scalar: whether the error is absolute, and so relative for their values.
errors <- function(got, want, are_logs) {
  error <- abs(got - want) / if (are_logs) 1 else abs(want)
  error[got == want] <- 0
  replace(error, is.na(error), Inf)
}

#' @param call A `wide_call()`.
#' @param name String: its name for the Python script.
#' @param ours Numeric vector: our results, from which a quantile's search starts.
#' @return A numeric vector.
exact_answer <- function(call, name, ours) {
  logs <- isTRUE(call$flags$log) || isTRUE(call$flags$log.p)
  numbers <- lapply(c(list(ours), call$numbers), sprintf, fmt = "%a")
  lines <- do.call(paste, c(list(name, isFALSE(call$flags$lower.tail), logs), unname(numbers)))
  program <- shQuote(file.path(folder, "distribution_errors.py"))
  as.double(system(paste(python, program), intern = TRUE, input = lines))
}

settled <- list()

#' @inheritParams exact_answer
#' @param are_logs As for `errors()`.
#' @return The worst errors of ours and of base R.
measure <- function(call, name, are_logs) {
  ours <- device_answer(call)
  theirs <- base_answer(call)
  order <- base::order(errors(ours, theirs, are_logs), decreasing = TRUE)
  rows <- unique(c(head(order, worst_count), head(seq_along(ours), other_count)))
  call <- call_rows(call, rows)
  exact <- exact_answer(call, name, ours[rows])
  settled[[length(settled) + 1]] <<- c(call, list(exact = exact, are_logs = are_logs))
  c(max(errors(ours[rows], exact, are_logs), 0), max(errors(theirs[rows], exact, are_logs), 0))
}

#' @param name String.
#' @param worst Numeric vector.
print_row <- function(name, worst) {
  shown <- ifelse(worst == 0, "0", ifelse(worst >= 0.1, "wrong", sprintf("%.0e", worst)))
  cat("|", paste(c(paste0("`", name, "`"), shown), collapse = " | "), "|\n")
}

cat("| Function | Ordinary | Base R | Far tails | Base R |\n| --- | --- | --- | --- | --- |\n")
for (name in grep(flags$families, names(wide_families), value = TRUE)) {
  worst <- list(d = numeric(4), p = numeric(4), q = numeric(4))
  for (is_far in c(FALSE, TRUE)) {
    for (lower in c(TRUE, FALSE)) {
      calls <- wide_calls(wide_families[[name]], points, is_far, lower)
      for (kind in names(calls)) {
        found <- measure(calls[[kind]], paste0(kind, name), is_far && kind != "q")
        worst[[kind]][1:2 + 2 * is_far] <- base::pmax(worst[[kind]][1:2 + 2 * is_far], found)
      }
    }
  }
  Map(print_row, paste0(names(worst), name), worst)
}

cat("\n| Function | Error | Base R |\n| --- | --- | --- |\n")
for (name in grep(flags$families, names(wide_special), value = TRUE)) {
  print_row(name, measure(wide_call(name, wide_special[[name]](points)), name, FALSE))
}
if (nzchar(flags$fixture)) {
  saveRDS(settled, flags$fixture, compress = "xz")
}
