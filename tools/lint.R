# lintr, with what the tests and benchmarks define across their files in view.

suppressPackageStartupMessages({
  library(testthat)
  library(gpuarray)
})
helpers <- list.files("tests/testthat", "^helper-", full.names = TRUE)
for (file in c(helpers, list.files("tools/benchmark", "[.]R$", full.names = TRUE))) {
  source(file, chdir = TRUE)
}
source("tests/testthat/fixtures/distributions.R")
source("tools/gates/load.R", chdir = TRUE)
# These stand for users' own scripts, and are kept in the style of those.
scripts <- file.path("tests/testthat/fixtures", c("workloads.R", "scripts.R"))
# lint_dir() would walk all of build/ before it excluded it.
folders <- setdiff(list.dirs(".", full.names = FALSE, recursive = FALSE), c("build", ".git"))
files <- list.files(folders, "[.](R|Rmd)$", full.names = TRUE, recursive = TRUE)
lints <- unlist(lapply(setdiff(files, scripts), lintr::lint), recursive = FALSE)
invisible(lapply(lints, print))

# R keeps the last of two definitions, and says nothing.
code <- do.call(c, lapply(list.files("R", full.names = TRUE), parse))
definitions <- Filter(function(step) is.call(step) && identical(step[[1]], quote(`<-`)), code)
defined <- vapply(definitions, function(step) deparse1(step[[2]]), "")
twice <- defined[duplicated(defined)]
writeLines(sprintf("R/ defines %s twice", twice))
quit(status = length(lints) + length(twice) > 0)
