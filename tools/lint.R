# lintr, with what the tests and benchmarks define across their files in view.

suppressPackageStartupMessages({
  library(testthat)
  library(gpuarray)
})
helpers <- list.files("tests/testthat", "^helper-", full.names = TRUE)
for (file in c(helpers, list.files("tools/benchmark", "[.]R$", full.names = TRUE))) {
  source(file, chdir = TRUE)
}
source("tools/gates/load.R", chdir = TRUE)
# The workloads stand for users' own scripts, and are kept in the style of those.
lints <- lintr::lint_dir(".", exclusions = list("build", "tests/testthat/fixtures/workloads.R"))
print(lints)
quit(status = length(lints) > 0)
