set.seed(51)
size <- 3000
a <- rnorm(size)
b <- rnorm(size)
m <- matrix(rnorm(70 * 90), 70)

# The trace of `fn` on arrays, with its value computed. A GPU fuses a form once it has recurred.
traced <- function(fn, ...) {
  arrays <- lapply(list(...), g)
  run <- function() {
    value <- do.call(fn, arrays)
    gpu_sync()
    value
  }
  run()
  gpu_trace(run())
}

expect_passes <- function(passes, fn, ..., tolerance = 0) {
  trace <- traced(fn, ...)
  expect_values(attr(trace, "value"), fn(...), tolerance = tolerance)
  expect_length(unique(stats::na.omit(trace$pass)), passes)
  expect_true(all(startsWith(trace$route, place())))
}

test_that("a chain of operators is one pass, with R's bits", {
  expect_passes(1, function(a, b) ((a * b + 1.5) * a - b / 3) * (a - b) + 2 * a - b, a, b)
  expect_passes(1, function(a, b) exp(-a * a / 2) * b + 9, a, b, tolerance = 1e-14)
  expect_passes(1, function(a, b) (a > 0 & b < 1) | is.na(a - b), a, b)
  expect_passes(1, function(a, b) pmax(a * 2, b) - 1, a, b)
  expect_passes(1, function(m, w) (m - w) / 2 * w, m, a[1:70])
})

test_that("a stencil and its assignment are one pass", {
  diffuse <- function(u) {
    i <- 2:69
    j <- 2:89
    u[i, j] <- u[i, j] + 0.2 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j])
    u
  }
  expect_passes(1, diffuse, m)
  expect_passes(1, function(a) (a[-1] - a[-size]) * 2, a)
})

test_that("a reduction takes in its operand, and a product its transpose", {
  expect_passes(1, function(a) sum((a - 0.5)^2), a, tolerance = 1e-14)
  expect_passes(1, function(a, b) max(abs(a - b)), a, b)
  expect_passes(1, function(m) rowSums(m * m), m, tolerance = 1e-14)
  expect_passes(1, function(m) colMeans(m * m + 1), m, tolerance = 1e-14)
  expect_passes(1, function(m) t(m) %*% m, m, tolerance = 1e-9)
  expect_passes(1, function(m) m %*% t(m), m, tolerance = 1e-9)
})

test_that("a step of one element is the same throughout a longer pass", {
  fn <- function(a, b, test) a + ifelse(test, b, a) * ifelse(NA, a, b)^0
  expect_values(gpu_kernel(fn)(g(a), g(b[1:30]), g(TRUE)), fn(a, b[1:30], TRUE))
  for (sighting in 1:2) expect_values(fn(g(a), g(b[1:30]), g(TRUE)), fn(a, b[1:30], TRUE))
})

test_that("fusing does not change which of NA and NaN a sum gives", {
  x <- g(rep(c(NA, NaN, 1), 1000))
  y <- g(rep(c(NaN, NA, NA, 2), 750))
  inner <- g(gpu_read(x * y))
  for (op in c(`+`, `*`, `-`, `/`)) {
    expect_identical(is.nan(gpu_read(op(y, x * y))), is.nan(gpu_read(op(y, inner))))
    expect_identical(is.nan(gpu_read(op(x * y, y))), is.nan(gpu_read(op(inner, y))))
  }
})

test_that("a chain stores only its result", {
  arrays <- list(g(a), g(b))
  chain <- function(a, b) gpu_read((a * b + 1) * a - b / 3)
  do.call(chain, arrays)
  gc()
  before <- gpu_memory(reset_peak = TRUE)
  do.call(chain, arrays)
  expect_lt(gpu_memory()$peak - before$in_use, 1.5 * 8 * size)
})

test_that("a value has the same bits whether or not it was looked at", {
  looked <- function(x) {
    gpu_read(x)
    x
  }
  uses <- list(
    sum, mean, prod, min, which.max, var, rowSums, colSums, rowMeans, colMeans,
    function(x) t(x) %*% x, function(x) gpu_max(x, 2), function(x) x * x + x
  )
  for (dim in list(c(70, 90), c(3, 2001), c(2001, 3), c(1, 700))) {
    for (dtype in c("f64", "f32")) {
      x <- g(array(rnorm(prod(dim)) * 10^runif(prod(dim), -3, 3), dim), dtype)
      for (use in uses[if (dim[2] > 100) -6 else TRUE]) {
        want <- gpu_read(use(looked(looked(looked(x * 1.1) + 0.3) / 7)))
        for (sighting in 1:2) expect_identical(gpu_read(use((x * 1.1 + 0.3) / 7)), want)
      }
      expect_identical(gpu_read(t(x) %*% x), gpu_read(looked(t(x)) %*% x))
    }
  }
})

test_that("a warning comes from its own call, and only once", {
  x <- g(a)
  expect_warning(y <- sqrt(x * 2) + 1, "NaNs produced")
  expect_silent(gpu_read(y))
  expect_warning(k <- g(1:size) * 1000000L + 1L, "integer overflow")
  expect_silent(gpu_read(k))
  expect_warning(y <- x + 1:7, "not a multiple")
  expect_silent(gpu_read(y))
})

test_that("a pending value keeps what its operands were", {
  x <- g(a)
  host <- b[1:10]
  y <- x * 2 + host
  part <- x[-1] * 3
  turned <- t(x)
  gpu_write(x, b)
  x[5] <- 100
  host[1] <- 0
  expect_values(y, a * 2 + b[1:10])
  expect_values(part, a[-1] * 3)
  expect_values(turned, t(a))
  copy <- y <- g(a) + 1
  y[2] <- 0
  expect_values(copy, a + 1)
  expect_values(unserialize(serialize(g(a) * 3, NULL)), a * 3)
})

test_that("freeing an operand does not take a pending value with it", {
  x <- g(a)
  y <- x * 2
  gpu_free(x)
  expect_values(y, a * 2)
})

test_that("an assignment reads the array as it was", {
  shift <- function(x) {
    x[2:size] <- x[1:(size - 1)] * 2 + x[2:size]
    x[size:1] <- x + 1
    x
  }
  for (sighting in 1:2) expect_values(shift(g(a)), shift(a))
})

test_that("a loop that is never read takes bounded memory", {
  step <- function(x, i) x * 0.5 + g(b + i)
  x <- g(a)
  gc()
  before <- gpu_memory()$in_use
  for (i in 1:200) x <- step(x, i)
  gc()
  expect_lt(gpu_memory()$in_use - before, 12 * 8 * size)
  expect_values(x, Reduce(function(x, i) x * 0.5 + (b + i), 1:200, a))
})

test_that("an error in the middle of a chain loses nothing", {
  y <- g(m) * 2
  expect_error((y + 1) * t(y), class = "gpuarray_shape")
  expect_values(y + 1, m * 2 + 1)
})

test_that("a pending value that a GPU fails to compute says where it did run", {
  skip_if_not(nzchar(Sys.getenv("CUDASIM_BUILD")) && place() == "gpu", "needs the simulator")
  y <- g(a) * 2
  with_variable("CUDASIM_FAIL_LAUNCH", 1, gpu_read(y))
  expect_values(y, a * 2)
  expect_identical(attr(y, "gpu_fallback"), "cpu_arith")
  expect_identical(gpu_device(y), "cpu")
})
