arithmetic <- c("+", "-", "*", "/", "^", "%%", "%/%")
comparisons <- c("==", "!=", "<", "<=", ">", ">=")
logic <- c("&", "|")

edge_values <- list(
  double = c(0, -0, 1, -1, 2, -2, 3, 0.5, -0.5, 0.1, -7.25, 1e10, Inf, -Inf, NaN, NA),
  integer = c(0L, 1L, -1L, 2L, -3L, 7L, 46341L, .Machine$integer.max, -.Machine$integer.max, NA),
  logical = c(TRUE, FALSE, NA)
)

test_that("every operator agrees with base R on every pair of edge values", {
  pairs <- list(
    c("double", "double"), c("integer", "integer"), c("logical", "logical"), c("integer", "double")
  )
  for (pair in pairs) {
    grid <- expand.grid(x = edge_values[[pair[1]]], y = edge_values[[pair[2]]])
    # R does not promise which of NA and NaN wins.
    grid <- grid[!(is.na(grid$x) & is.na(grid$y) & is.nan(grid$x) != is.nan(grid$y)), ]
    for (name in c(arithmetic, comparisons, logic)) {
      tolerance <- list(
        tolerance = if (name == "^") 1e-15 else 0,
        # R's remainder is rounded in long double, and ours is exact.
        absolute = if (name == "%%") 1e-9 else 0
      )
      expect_like_base(get(name), grid$x, grid$y, with = tolerance, info = name)
    }
  }
})

test_that("unary operators agree with base R", {
  for (values in edge_values) {
    for (operator in c(`-`, `+`, `!`, is.na)) {
      expect_like_base(operator, with_names(values))
    }
  }
})

test_that("remainders and floored quotients agree with base R and with each other", {
  set.seed(2)
  x <- c(round(rnorm(500) * 100, 1), 1, 0.3, -1e-17)
  y <- c(sample(c(0.1, -0.1, 0.25, 3, -7, pi), 500, replace = TRUE), 0.1, 0.1, 1)
  expect_like_base(`%%`, x, y, with = list(absolute = 1e-15))
  expect_like_base(`%/%`, x, y)
  expect_values(g(2^70) %% 3, 1)
})

test_that("host values join on either side, and labels name the family", {
  set.seed(3)
  x <- random_array(c(7, 11), missing = 0.1)
  for (operator in c(`-`, `>`)) {
    for (other in list(2, 2L, NA, rnorm(7), x * 2)) {
      expect_like_base(operator, x, other, resident = 1)
      expect_like_base(operator, other, x, resident = 2)
    }
  }
  expect_like_base(`^`, x, 2, resident = 1)
  expect_like_base(`^`, c(46341L, NA), 2L, resident = 1)
  expect_like_base(`+`, x, NULL, resident = 1)
  expect_route(g(x) + 1, "arith")
  expect_route(g(x) > 1, "compare")
  expect_route(!g(x), "logic")
  expect_route(exp(g(x)), "math")
})

test_that("recycling, attributes and their errors are base R's", {
  shapes <- list(
    numeric(), 5, c(a = 5), 1:2 / 2, c(a = 1, b = 2, c = 3), 1:4 / 2, with_names(1:6 / 2), 1:12 / 2,
    matrix(1:6 / 2, 2), with_names(matrix(1:6 / 2, 2)), array(1:6 / 2, c(2, 3, 1)),
    structure(1:6 / 2, unit = "m"), with_names(array(1:6 / 2, 6))
  )
  for (x in shapes) {
    for (y in shapes) {
      expect_like_base(`+`, x, y)
      expect_like_base(`<`, x, y)
    }
  }
  expect_like_base(`+`, matrix(0, 0, 2), 1:2 / 2)
  expect_like_base(`+`, matrix(1, 2, 3), matrix(1, 3, 2))
  expect_values(g(matrix(2)) * g(1:3), c(2, 4, 6))
  expect_error(g(matrix(1, 2, 3)) + g(matrix(1, 3, 2)), "2 x 3 and 3 x 2", class = "gpuarray_shape")
})

test_that("arrays of equal rank broadcast along axes of extent 1", {
  set.seed(4)
  stretch <- function(x, to) {
    do.call(`[`, c(list(x), Map(function(n, m) rep_len(seq_len(n), m), dim(x), to), drop = FALSE))
  }
  for (trial in 1:30) {
    whole <- sample(c(2, 3, 5, 37), sample(2:3, 1), replace = TRUE)
    x <- random_array(ifelse(runif(length(whole)) < 0.4, 1, whole))
    y <- random_array(ifelse(runif(length(whole)) < 0.4, 1, whole))
    whole <- pmax(dim(x), dim(y))
    expect_values(g(x) - g(y), stretch(x, whole) - stretch(y, whole))
  }
  x <- with_names(matrix(1:6 / 2, 2))
  expect_values(g(matrix(1:3 / 2, 1)) - g(x), -sweep(x, 2, 1:3 / 2))
  expect_values(g(matrix(1, 0, 3)) + g(matrix(1, 1, 3)), matrix(1, 0, 3))
})

test_that("every length up to and across vector and thread boundaries is right", {
  set.seed(5)
  for (n in c(1:9, 255:257, 1023, 1025, 150001)) {
    expect_like_base(`*`, rnorm(n), rnorm(n))
    expect_like_base(`-`, random_values(n, "integer", 0.1), random_values(n, "integer", 0.1))
  }
  expect_like_base(`-`, rnorm(150003), rnorm(3))
  last_overflows <- c(integer(150000), .Machine$integer.max)
  expect_like_base(`+`, last_overflows, 1L, resident = 1)
})

test_that("promotion runs lgl, i32, f32, f64, and a host scalar does not widen f32", {
  x <- lapply(setNames(dtypes, dtypes), function(dtype) g(c(1, 1), dtype))
  expect_identical(gpu_dtype(x$lgl + x$lgl), "i32")
  expect_identical(gpu_dtype(x$i32 * x$f32), "f32")
  expect_identical(gpu_dtype(x$f32 * x$f64), "f64")
  expect_identical(gpu_dtype(x$i32 / x$i32), "f64")
  expect_identical(gpu_dtype(x$f32 * 0.1), "f32")
  expect_identical(gpu_dtype(0.1^x$f32), "f32")
  expect_identical(gpu_dtype(x$f32 * c(0.1, 0.2)), "f64")
  expect_identical(gpu_dtype(x$f32 * g(0.1)), "f64")
  expect_values(g(0.1, "f32") == 0.1, TRUE)
})

test_that("f32 arithmetic is R's, rounded", {
  set.seed(6)
  x <- as_f32(c(rnorm(200), NA, NaN, Inf))
  y <- as_f32(rnorm(203))
  for (name in c(arithmetic, "<", "&")) {
    want <- get(name)(x, y)
    expect_values(
      get(name)(g(x, "f32"), g(y, "f32")), if (is.double(want)) as_f32(want) else want,
      tolerance = if (name == "^") 2^-23 else 0, nan_is_na = TRUE
    )
  }
})

test_that("elementwise integer overflow is NA with a warning on every route", {
  expect_warning(y <- g(c(.Machine$integer.max, 1L)) + 1L, "gpu_cast", class = "gpuarray_overflow")
  expect_values(y, c(NA, 2L))
  expect_silent(g(c(NA, 1L)) + 1L)
})

test_that("other operands get base R's answer on the host, or a classed error", {
  x <- g(c(1, 2))
  expect_identical(x == "1", c(TRUE, FALSE))
  expect_identical(x * table(c(1, 1, 2)), c(1, 2) * table(c(1, 1, 2)))
  expect_identical(gpu_trace(x == "1")$route, "host_read")
  expect_error(x + "a", "non-numeric", class = "gpuarray_type")
  expect_error(list(1) * x, class = "gpuarray_type")
})

test_that("beside a Date or data frame, R 4.2 warns and later versions are right", {
  day <- as.Date("2020-01-01")
  if (getRversion() >= "4.3.0") {
    expect_identical(day + g(1:2), day + 1:2)
    expect_identical(g(1:2) * data.frame(a = 3:4), data.frame(a = c(3L, 8L)))
  } else {
    expect_warning(day + g(1:2), "Incompatible methods")
  }
})
