math_functions <- c(
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "signif", "exp", "expm1", "log",
  "log1p", "log2", "log10", "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh",
  "acosh", "asinh", "atanh", "cospi", "sinpi", "tanpi", "gamma", "lgamma", "digamma", "trigamma"
)

math_inputs <- function() {
  set.seed(1)
  c(0, -0, 1, -1, 2, -3, 0.5, -0.5, 0.25, 1.5, 2.5, 10, 1e-8, 100, Inf, -Inf, NaN, NA,
    runif(200, -1, 1), rnorm(200, sd = 5))
}

test_that("the list above is all of R's elementwise Math", {
  cumulative <- c("cummax", "cummin", "cumprod", "cumsum")
  members <- c(methods::getGroupMembers("Math"), methods::getGroupMembers("Math2"))
  expect_setequal(c(math_functions, cumulative), members)
})

test_that("every Math function agrees with base R, in values and warnings", {
  x <- math_inputs()
  for (name in math_functions) {
    # Near a zero or a pole, these have the conditioning of their argument.
    loose <- name %in% c("cospi", "sinpi", "tanpi", "gamma", "lgamma", "digamma", "trigamma")
    tolerance <- if (loose) list(tolerance = 1e-12, absolute = 1e-14) else list(tolerance = 1e-15)
    expect_like_base(get(name), x, with = tolerance, info = name)
    expect_like_base(get(name), structure(matrix(c(1.1, NA), 1) - (name != "acosh"), unit = "m"),
      with = tolerance, info = name
    )
  }
})

test_that("f32 Math stays f32 and is within rounding of base R", {
  x <- as_f32(math_inputs())
  for (name in math_functions) {
    got <- suppressWarnings(get(name)(g(x, "f32")))
    expect_identical(gpu_dtype(got), "f32")
    want <- as_f32(suppressWarnings(get(name)(x)))
    expect_values(got, want, tolerance = 6e-7, absolute = 1e-14, nan_is_na = TRUE)
  }
})

test_that("Math of integers and logicals has base R's type", {
  for (name in c("abs", "sqrt", "floor", "round", "sign")) {
    expect_like_base(get(name), c(-4L, 0L, 9L, NA), info = name)
    expect_like_base(get(name), c(TRUE, FALSE, NA), info = name)
  }
})

test_that("exp and log are within an ulp over their whole ranges", {
  set.seed(2)
  ulp <- list(tolerance = .Machine$double.eps, absolute = 5e-324)
  expect_like_base(exp, c(runif(2e4, -750, 712), rnorm(2e4), 709.782712893384, -745.13), with = ulp)
  expect_like_base(log, c(2^runif(2e4, -1074, 1024), 1 + rnorm(2e4) / 100, 5e-324), with = ulp)
  expect_values(exp(g(0:1)), c(1, exp(1)), tolerance = .Machine$double.eps)
  expect_values(log(g(1)), 0)
})

test_that("round and signif take digits as base R does", {
  set.seed(3)
  x <- c(0.15, 0.25, 0.35, 2.675, -1.005, 1234.5678, 5e15, 1e-300, 0, Inf, NA, NaN,
         round(rnorm(300) * 1000, 3))
  for (digits in c(-3, -1, 0, 1, 2, 5, 14, 20, 400, -400)) {
    expect_like_base(round, x, digits, resident = 1, info = digits)
  }
  for (digits in c(0, 1, 2, 4, 10, 30)) {
    expect_like_base(signif, x[-8], digits, resident = 1, info = digits)
  }
  expect_like_base(signif, c(1.2345e-300, 1.2345e300), 3, with = list(tolerance = 1e-14))
  expect_like_base(round, x, 0:3)
  expect_like_base(function(x) round(x, digits = 1), with_names(x))
  expect_like_base(function(x) round(x, NA), c(1, 2))
})

test_that("log takes a base", {
  x <- c(0, 1, 8, 1000, 0.3, NA, -1)
  for (base in c(2, 10, 3, 0.5)) {
    expect_like_base(function(x) log(x, base = base), x, with = list(tolerance = 1e-15))
  }
  expect_error(log(g(x), "e"), "`base`", class = "gpuarray_type")
})

test_that("factorials are whole", {
  expect_values(gamma(g(1:20)), cumprod(c(1, 1:19)))
})

test_that("cumulative functions are base R's", {
  for (fn in c(cumsum, cumprod, cummin, cummax)) {
    expect_values(fn(g(c(a = 2, b = 1, c = 4))), fn(c(a = 2, b = 1, c = 4)))
  }
})
