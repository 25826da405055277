# SciPy's own answers, from fixtures/scipy_signals.py.

scipy_cases <- jsonlite::parse_json(
  readLines(test_path("fixtures", "scipy-signals.json.gz"), warn = FALSE), TRUE,
  simplifyDataFrame = FALSE, simplifyMatrix = FALSE
)

from_scipy <- function(x) {
  if (!is.list(x)) {
    return(x)
  }
  values <- as.double(x$real)
  if (!is.null(x$imaginary)) {
    values <- complex(real = values, imaginary = x$imaginary)
  }
  if (length(x$dim) > 1) array(values, x$dim) else values
}

functions <- vapply(scipy_cases, `[[`, "", "function")
for (name in c("filter", "stft", "istft", "welch", "resample", "convolve2")) {
  test_that(paste0("gpu_", name, "() gives SciPy's values, for host data and arrays"), {
    cases <- scipy_cases[functions == paste0("gpu_", name)]
    expect_gt(length(cases), 5)
    for (case in cases) {
      arguments <- lapply(case$arguments, from_scipy)
      want <- from_scipy(case$value)
      for (wrap in c(identity, g)) {
        arguments$x <- wrap(arguments$x)
        got <- do.call(case[["function"]], arguments)
        expect_identical(is.GPUArray(got), is.GPUArray(arguments$x))
        expect_match(attr(got, "gpu_fallback"), paste0("^", place(), "_"))
        expect_signal(bare(got), want, 1e-11)
        for (axis in names(case$attributes)) {
          expect_equal(attr(got, axis), from_scipy(case$attributes[[axis]]))
        }
      }
    }
  })
}
