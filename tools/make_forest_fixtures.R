# Stores the cases of tests/testthat/helper-forest-cases*.R, so that they run without the
# libraries. tools/make-forest-fixtures installs those and runs this.
#
#   Rscript tools/make_forest_fixtures.R ENVIRONMENTS
#
# ENVIRONMENTS is a folder of Python environments, named as below.

environments <- commandArgs(trailingOnly = TRUE)[1]
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
setwd(file.path(dirname(script), "..", "tests", "testthat"))
for (file in dir(pattern = "^helper-forest-cases")) {
  source(file)
}

#' Save cases with their models as files, which need no library to read
#' @param cases List.
#' @param name String.
store <- function(cases, name) {
  cases <- lapply(Filter(function(case) is.null(case$is_live), cases), function(case) {
    case$model <- case$file %||% case$model
    case$file <- NULL
    case
  })
  saveRDS(cases, file.path("fixtures", "forests", paste0(name, ".rds")), compress = "xz")
}

for (name in names(case_makers)) {
  store(get(case_makers[[name]])(), name)
}

python <- function(name) file.path(environments, name, "bin", "python")
for (version in c("1.7", "2.1", "3.4")) {
  store(python_cases("xgboost", python(paste0("xgboost-", version))), paste0("xgboost-", version))
}
store(python_cases("treelite", python("others")), "treelite")
store(python_cases("pandas", python("others")), "pandas")
store(python_cases("catboost", python("others")), "catboost-python")

# The model in the help pages' examples.
flowers <- lightgbm::lgb.Dataset(as.matrix(iris[1:4]), label = as.integer(iris$Species) - 1)
settings <- list(objective = "multiclass", num_class = 3, num_leaves = 4, learning_rate = 0.3)
example <- lightgbm::lgb.train(settings, flowers, 10, verbose = -1)
lightgbm::lgb.save(example, "../../inst/extdata/iris-lightgbm.txt")
