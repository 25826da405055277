# The R half of tools/fuzz-forests.
#
#   Rscript tools/fuzz_forests.R ROUNDS SEED

library(gpuarray)
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
tests <- file.path(dirname(script), "..", "tests", "testthat")
test_path <- function(...) file.path(tests, ...)
source(test_path("helper-forest.R"))
source(test_path("helper-forest-fuzz.R"))

set.seed(arguments[2])
seeds <- fuzz_seeds()
failed <- vapply(names(seeds), function(name) {
  outcomes <- table(fuzz_model(seeds[[name]], arguments[1]))
  cat(name, ": ", toString(paste(outcomes, names(outcomes))), "\n", sep = "")
  !all(names(outcomes) %in% c("used", "refused"))
}, TRUE)
cat(sprintf("%d passed, %d failed, 0 skipped\n", sum(!failed), sum(failed)))
quit(status = as.integer(any(failed)))
