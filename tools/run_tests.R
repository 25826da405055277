# Runs the suite against the installed package.
#
#   Rscript tools/run_tests.R [COUNTS_FILE [FILTER]]
#
# The tests passed, failed and skipped are added to COUNTS_FILE as a line. FILTER is a regular
# expression for the names of test files.

arguments <- commandArgs(trailingOnly = TRUE)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
filter <- if (length(arguments) > 1 && nzchar(arguments[2])) arguments[2]

# Prints each failure as it comes, so that a run that is killed has still told of those so far.
prompt_reporter <- R6::R6Class(inherit = testthat::Reporter, public = list(
  start_file = function(file) self$cat_line(file, sprintf(" (at %.0f s)", proc.time()[[3]])),
  add_result = function(context, test, result) {
    if (!inherits(result, "expectation_success")) {
      kind <- sub("expectation_", "", class(result)[1])
      place <- if (!is.null(result$srcref)) paste(" at line", result$srcref[1])
      self$cat_line("  ", kind, place, " (", test, "): ", conditionMessage(result))
      flush(stdout())
    }
  }
))

results <- as.data.frame(testthat::test_dir(
  file.path(dirname(script), "..", "tests", "testthat"),
  filter = filter, package = "gpuarray", load_package = "installed", stop_on_failure = FALSE,
  reporter = prompt_reporter$new()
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
