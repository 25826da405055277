stored_cases <- function(name) {
  readRDS(test_path("fixtures", "forests", paste0(name, ".rds")))
}

case_forest <- function(case, ...) {
  gpu_forest(case$model, case$levels, ...)
}

stored_forest <- function(library, name, ...) {
  case <- stored_cases(library)[[name]]
  list(forest = case_forest(case, ...), data = case$data, case = case)
}

plain <- function(result) {
  result <- gpu_read(result)
  if (is.factor(result)) {
    return(as.character(result))
  }
  attributes(result) <- list(dim = dim(result))
  result
}

# Each value is within `tolerance` of the library's, relative to that or to 1 if it is larger.
expect_close <- function(result, expected, tolerance, label = NULL) {
  result <- plain(result)
  if (is.character(expected)) {
    return(expect_identical(result, expected, label = label))
  }
  expect_identical(dim(drop(result)), dim(drop(expected)), label = label)
  expect_identical(c(is.na(result)), c(is.na(expected)), label = label)
  error <- ifelse(c(result) == c(expected), 0, abs(c(result) - c(expected)) / pmax(abs(c(expected)), 1))
  expect_lte(max(replace(error, is.na(error) & !is.na(expected), Inf), 0, na.rm = TRUE), tolerance, label = label)
}

expect_like_library <- function(case, name, forest = case_forest(case)) {
  for (wanted in Filter(length, case$expected)) {
    label <- paste(name, deparse1(wanted$arguments))
    result <- do.call(predict, c(list(forest, case$data), wanted$arguments))
    expect_identical(attr(result, "gpu_fallback"), paste0(place(), "_predict"), label = label)
    expect_close(result, wanted$value, case$tolerance, label)
  }
}

expect_cases <- function(cases) {
  for (name in names(cases)) {
    case <- cases[[name]]
    expect_like_library(case, name)
    if (name %in% c("two_border_counts", "multi_label", "multi_target") && !is.null(case$json)) {
      expect_error(gpu_forest(case$json), "overwritten", class = "gpuarray_unsupported")
    } else if (!is.null(case$json)) {
      expect_like_library(case, paste(name, "from JSON"), gpu_forest(case$json))
    }
  }
}

skip_without_python <- function(modules) {
  python <- Sys.which("python")
  imports <- paste("import", toString(modules))
  found <- nzchar(python) && system2(python, c("-c", shQuote(imports)), FALSE, FALSE) == 0
  skip_if_not(found, paste("no Python with", toString(modules)))
  python
}
