set.seed(54)
x <- rnorm(900)
m <- matrix(rnorm(35 * 20), 35)

# The oracle is `fn` itself, on plain values.
expect_loop <- function(fn, ...) {
  kernel <- gpu_kernel(fn)
  either <- function(...) if (any(vapply(list(...), is.GPUArray, NA))) kernel(...) else fn(...)
  expect_like_base(either, ..., with = roughly, info = deparse1(body(fn)))
}

test_that("a kernel takes totals of rows and columns", {
  expect_loop(function(m) exp(m) / rowSums(exp(m)), m)
  expect_loop(function(m) colMeans(m * m) - colSums(abs(m), na.rm = TRUE), with_names(m))
  expect_loop(function(m) m - rowMeans(m > 0), m)
  softmax <- gpu_kernel(function(m) {
    shifted <- exp(m - gpu_max(m, 2, keepdims = TRUE))
    shifted / gpu_sum(shifted, dims = 2, keepdims = TRUE)
  })
  expect_values(softmax(g(m)), exp(m) / rowSums(exp(m)), tolerance = 1e-13)
  expect_error(gpu_kernel(function(x) rowSums(log(x)))(g(x)), class = "gpuarray_shape")
  expect_warning(gpu_kernel(function(m) rowSums(log(m)))(g(m)), "NaNs produced")
})

test_that("outside a loop a kernel can assign elements, of its own copy", {
  expect_loop(function(x) {
    x[x < 0] <- 0
    x[2:3] <- c(7, 8)
    x * 2
  }, x)
  guarded <- gpu_kernel(function(x) {
    if (x > 0) x[1] <- 0
    x
  })
  expect_error(guarded(g(x)), "under a condition", class = "gpuarray_kernel")
})

test_that("two nested loops write a matrix", {
  expect_loop(function(x) {
    out <- matrix(0, nrow(x), ncol(x))
    for (i in seq_len(nrow(x))) {
      for (j in seq_len(ncol(x))) out[i, j] <- if (x[i, j] > 0) x[i, j] * i else j
    }
    out
  }, m)
  expect_loop(function(x) {
    out <- x
    for (j in 2:(ncol(x) - 1)) {
      weight <- 1 / j
      for (i in 2:(nrow(x) - 1)) {
        out[i, j] <- out[i, j] + weight * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])
      }
    }
    out
  }, with_names(m))
})

test_that("nested loops may hold another, and cannot read outside a matrix", {
  expect_loop(function(x) {
    out <- matrix(0, nrow(x), nrow(x))
    for (i in seq_len(nrow(x))) {
      for (j in seq_len(nrow(x))) {
        total <- 0
        for (k in seq_len(ncol(x))) total <- total + (x[i, k] - x[j, k])^2
        out[i, j] <- sqrt(total)
      }
    }
    out
  }, m)
  outside <- gpu_kernel(function(x) {
    out <- matrix(0, nrow(x), ncol(x))
    for (i in seq_len(nrow(x))) for (j in seq_len(ncol(x))) out[i, j] <- x[i + 1, j]
    out
  })
  expect_error(outside(g(m)), class = "gpuarray_subscript")
})

test_that("a recurrence reads what earlier rounds wrote", {
  garch <- function(x, omega, alpha, beta) {
    h <- numeric(length(x))
    h[1] <- mean(x^2)
    for (t in 2:length(x)) h[t] <- omega + alpha * x[t - 1]^2 + beta * h[t - 1]
    -sum(log(h) + x^2 / h) / 2
  }
  expect_values(gpu_kernel(garch)(g(x), 0.1, 0.1, 0.8), garch(x, 0.1, 0.1, 0.8), tolerance = 1e-12)
  expect_loop(function(x) {
    for (t in 4:length(x)) x[t] <- x[t] + 0.5 * x[t - 1] - 0.2 * x[t - 3]
    x
  }, replace(x, 800, NA))
  expect_loop(function(x) {
    value <- x
    for (t in (length(x) - 1):1) value[t] <- x[t] + 0.9 * value[t + 1]
    value
  }, x)
  expect_loop(function(x) {
    for (t in 1:(length(x) - 1)) x[t + 1] <- max(0, x[t] + x[t + 1] - 0.1)
    x
  }, x)
  expect_loop(function(x) {
    for (t in 1:(length(x) - 1)) x[t] <- x[t + 1] - x[t]
    x
  }, x)
  expect_loop(function(k) {
    for (t in 2:length(k)) k[t] <- k[t - 1] + k[t]
    k
  }, sample(9L, 700, TRUE))
  expect_loop(function(k) {
    for (t in 2:length(k)) k[t] <- k[t - 1] / 2 + k[t]
    k
  }, sample(9L, 700, TRUE))
})

test_that("a recurrence carries numbers, and arrays that depend on each other", {
  expect_loop(function(x) {
    level <- 0
    variance <- 1
    out <- numeric(length(x))
    for (t in seq_along(x)) {
      gain <- (variance + 0.1) / (variance + 1.1)
      level <- level + gain * (x[t] - level)
      variance <- (1 - gain) * (variance + 0.1)
      out[t] <- level
    }
    out + variance
  }, x)
  expect_loop(function(x) {
    level <- x
    trend <- numeric(length(x))
    for (t in 2:length(x)) {
      level[t] <- 0.3 * x[t] + 0.7 * (level[t - 1] + trend[t - 1])
      trend[t] <- if (x[t] > 0) 0.1 * (level[t] - level[t - 1]) else trend[t - 1]
    }
    level - trend
  }, x)
  expect_loop(function(x) {
    run <- 0L
    out <- integer(length(x))
    for (t in seq_along(x)) {
      if (x[t] > 0) run <- run + 1L else run <- 0L
      out[t] <- run
    }
    out
  }, x)
  too_early <- gpu_kernel(function(x) {
    for (t in seq_along(x)) x[t] <- x[t - 1] + 1
    x
  })
  expect_error(too_early(g(x)), class = "gpuarray_subscript")
})

test_that("a loop takes no memory for its range", {
  series <- gpu_kernel(function(x, n) {
    for (k in 1:n) x <- x * 0.5 + 1
    x
  })
  trips <- if (place() == "cpu") 1e7 else 1e3
  gc()
  before <- gpu_memory(reset_peak = TRUE)
  heap <- gc(reset = TRUE)["Vcells", "used"]
  expect_values(series(g(3), trips), 2)
  expect_lt(gc()["Vcells", "max used"] - heap, 1e6)
  expect_lt(gpu_memory()$peak - before$in_use, 1e4)
})

test_that("a loop that would run for days can be interrupted", {
  skip_if_not(place() == "cpu", "a GPU cannot stop within a launch")
  endless <- gpu_kernel(function(x) {
    for (k in 1:1e14) x <- x * 0.5 + 1
    x
  })
  for (start in list(g(3), g(rnorm(1e5)))) {
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    expect_error(endless(start), "time limit")
    setTimeLimit()
    expect_values(start + 1, gpu_read(start) + 1)
  }
})
