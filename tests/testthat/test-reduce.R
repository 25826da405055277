first_or_na <- function(position) c(unname(position), NA)[1]

reducers <- list(
  sum = sum, mean = mean, prod = prod, min = min, max = max,
  argmin = function(x, ...) first_or_na(which.min(x)),
  argmax = function(x, ...) first_or_na(which.max(x))
)

base_reduce <- function(x, op, dims, ...) {
  kept <- setdiff(seq_along(dim(x)), dims)
  reduce <- function(values) reducers[[op]](values, ...)
  if (length(kept) == 0) reduce(x) else apply(x, kept, reduce)
}

expect_reduction <- function(x, op, dims, ...) {
  got <- gpu_reduce(g(x), op, dims, ...)
  expect_values(got, base_reduce(x, op, dims, ...), tolerance = 1e-13, absolute = 1e-14)
}

test_that("every reduction over every set of axes agrees with apply()", {
  set.seed(1)
  for (type in types) {
    x <- with_names(random_array(c(4, 3, 5, 2), type))
    for (dims in unlist(lapply(1:4, combn, x = 4, simplify = FALSE), recursive = FALSE)) {
      for (op in names(reducers)) {
        expect_reduction(x, op, rev(dims))
      }
    }
  }
  expect_route(gpu_sum(g(x), 1), "reduce")
})

test_that("long, wide and narrow shapes agree, with and without NA", {
  set.seed(2)
  shapes <- list(c(70001, 2), c(3, 30001), c(1100, 70), c(65, 1031), c(1, 100), c(37, 600))
  for (dim in shapes) {
    for (type in c("double", "integer")) {
      x <- random_array(dim, type, missing = 2 / prod(dim))
      for (op in c("sum", "mean", "max", "argmin")) {
        axis <- which.max(dim)
        expect_reduction(x, op, axis)
        expect_reduction(x, op, axis, na.rm = TRUE)
        expect_reduction(x, op, 1:2, na.rm = TRUE)
      }
    }
  }
  expect_reduction(random_array(c(1100, 70)), "sum", 2)
  expect_reduction(random_array(c(3, 3001)), "argmax", 1)
  expect_reduction(1 + random_array(c(3001, 3)) / 100, "prod", 1)
})

test_that("f32 reductions accumulate in double and stay f32", {
  set.seed(3)
  x <- as_f32(random_array(c(1003, 7), missing = 0.001))
  for (op in c("sum", "mean", "min", "prod")) {
    for (dims in 1:2) {
      got <- gpu_reduce(g(x, "f32"), op, dims)
      expect_identical(gpu_dtype(got), "f32")
      expect_values(got, as_f32(base_reduce(x, op, dims)), tolerance = 2^-23)
    }
  }
  expect_equal(sum(g(x, "f32"), na.rm = TRUE), sum(x, na.rm = TRUE), tolerance = 1e-14)
})

test_that("the wrappers, the op-first form and keepdims work", {
  plain <- with_names(matrix(c(3, 1, 4, 1, 5, 9), 2))
  x <- g(plain)
  for (op in names(reducers)) {
    expect_values(get(paste0("gpu_", op))(x, dims = 1), base_reduce(plain, op, 1), 1e-15)
  }
  expect_values(gpu_reduce("sum", x), 23)
  expect_values(gpu_reduce("max", x, dims = 2), c(a1 = 5, a2 = 9))
  kept <- matrix(c(4, 5, 14), 1, dimnames = list(A = NULL, B = colnames(plain)))
  expect_values(gpu_sum(x, 1, keepdims = TRUE), kept)
  expect_values(gpu_sum(g(unname(plain)), keepdims = TRUE), matrix(23))
  expect_values(gpu_sum(1:4, dims = 1), 10L)
  expect_values(gpu_reduce(x > 4, "any", 1), apply(plain > 4, 2, any))
})

test_that("arg reductions take the first tie and skip NA", {
  expect_values(gpu_argmax(g(c(NA, 2, NaN, 7, 7))), 4L)
  expect_values(gpu_argmax(g(rep(c(1, 5), 40000))), 2L)
  expect_values(gpu_argmax(g(c(NA, rep(-Inf, 200)))), 2L)
  expect_values(gpu_argmin(g(c(NA_real_, NA))), NA_integer_)
})

test_that("empty axes give each reduction's identity", {
  x <- g(matrix(0, 0, 2))
  expect_values(gpu_sum(x, 1), c(0, 0))
  expect_values(gpu_prod(x, 1), c(1, 1))
  expect_values(gpu_mean(x, 1), c(NaN, NaN))
  expect_values(gpu_sum(x, 2), numeric())
  expect_warning(expect_values(gpu_max(x, 1), c(-Inf, -Inf)), class = "gpuarray_empty")
  all_na <- g(c(NA_integer_, NA))
  expect_warning(least <- gpu_min(all_na, na.rm = TRUE), class = "gpuarray_empty")
  expect_values(least, NA_integer_)
})

test_that("Summary and mean give base R's plain values, types and warnings", {
  inputs <- list(
    c(2.5, -1, 4), c(1, NA, 3), c(1, NaN), c(NaN, NA), c(NA, NaN), c(Inf, -Inf), c(Inf, 1),
    NA_real_,
    numeric(), c(3L, NA, -2L), integer(), rep(.Machine$integer.max, 3), c(TRUE, NA), c(FALSE, NA),
    c(TRUE, FALSE), logical(), matrix(1:200, 10)
  )
  for (x in inputs) {
    for (name in c("sum", "prod", "min", "max", "range", "any", "all", "mean")) {
      # R leaves it to the processor whether NA or NaN wins in a sum or product.
      loose <- list(tolerance = 1e-14, nan_is_na = name %in% c("sum", "prod", "mean") && anyNA(x))
      expect_like_base(get(name), x, with = loose, info = name)
      expect_like_base(function(x) get(name)(x, na.rm = TRUE), x, with = loose, info = name)
    }
  }
  expect_identical(sum(g(1:3)), 6L)
})

test_that("Summary takes several arguments, and mean a trim", {
  for (name in c("sum", "prod", "min", "max", "range")) {
    expect_like_base(function(x, y) get(name)(x, 7L, y, na.rm = TRUE), c(2L, NA), c(0.5, 9))
    expect_like_base(function(x, y) get(name)(x, y), integer(), 1:2)
  }
  expect_like_base(function(x) sum(x, NA, na.rm = TRUE), c(Inf, -Inf))
  expect_like_base(function(x) range(x, finite = TRUE), c(NA, Inf, 2, -1, -Inf))
  expect_identical(mean(g(c(1, 2, 3, 100)), trim = 0.25), 2.5)
})

test_that("sums and products survive what base R's long double survives", {
  padding <- numeric(300)
  expect_identical(sum(g(c(1e16, 1, -1e16))), 1)
  expect_identical(sum(g(c(1e16, padding, 1, padding, -1e16))), 1)
  expect_identical(sum(g(c(1e308, padding, 1e308, -1e308))), 1e308)
  expect_identical(mean(g(rep(1e308, 256))), 1e308)
  expect_identical(mean(g(rep(0.1, 100003))), 0.1)
  expect_equal(prod(g(c(1e200, 1e200, 1e-300))), 1e100)
  expect_identical(prod(g(c(1e200, 1e200))), Inf)
})

test_that("sums repeat bit for bit, whatever the thread count", {
  set.seed(4)
  x <- g(matrix(rnorm(2e5) * 10^runif(2e5, -20, 20), 100))
  totals <- lapply(c(1, 2, 2), function(threads) {
    local_gpu_options(threads = threads)
    c(sum(x), gpu_read(gpu_sum(x, 2)))
  })
  expect_length(unique(totals), 1)
})

test_that("bad arguments are refused", {
  x <- g(diag(2))
  for (dims in list(0, 3, c(1, 1), 1.5, NA, "a")) {
    expect_error(gpu_sum(x, dims), "`dims`", class = "gpuarray_shape")
  }
  expect_error(gpu_reduce(x, "median"), "`op`", class = "gpuarray_argument")
  expect_error(gpu_reduce(x), "`op`", class = "gpuarray_argument")
  expect_error(gpu_sum(x, keepdims = NA), "`keepdims`", class = "gpuarray_argument")
  expect_error(gpu_sum("a"), class = "gpuarray_type")
})
