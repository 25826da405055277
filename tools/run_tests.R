# Runs the suite against the installed package.
#
#   Rscript tools/run_tests.R [COUNTS_FILE [FILTER]]
#
# The tests passed, failed and skipped are added to COUNTS_FILE as a line. FILTER is a regular
# expression for the names of test files.

arguments <- commandArgs(trailingOnly = TRUE)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
filter <- if (length(arguments) > 1 && nzchar(arguments[2])) arguments[2]

results <- as.data.frame(testthat::test_dir(
  file.path(dirname(script), "..", "tests", "testthat"),
  filter = filter, package = "gpuarray", load_package = "installed", stop_on_failure = FALSE,
  reporter = testthat::SummaryReporter$new(show_praise = FALSE, omit_dots = TRUE, max_reports = 25)
))

# A warning that no test expected is a failure too.
failed <- results$failed > 0 | results$error | results$warning > 0
skipped <- results$skipped & !failed
counts <- c(sum(!failed & !skipped), sum(failed), sum(skipped))
cat(sprintf(
  "tests: %d ok, %d failing, %d skipped (%d expectations, %.0f s)\n",
  counts[1], counts[2], counts[3], sum(results$nb), sum(results$real)
))
if (length(arguments) > 0) {
  cat(counts, "\n", file = arguments[1], append = TRUE)
}
quit(status = as.integer(any(failed)))
