test_that("every cast agrees with base R's coercion and keeps NA", {
  coerce <- list(
    f64 = as.double, f32 = function(x) as_f32(as.double(x)), i32 = as.integer, lgl = as.logical
  )
  values <- c(0, 1, -1, 1.9, -1.9, 0.1, 16777217, 2147483520, NA, NaN)
  for (from in dtypes) {
    source <- coerce[[from]](values)
    for (to in dtypes) {
      cast <- gpu_cast(g(source, from), to)
      expect_identical(gpu_dtype(cast), to)
      expect_values(cast, coerce[[to]](source))
      expect_route(cast, "cast")
    }
  }
})

test_that("out of range gives NA and a warning", {
  x <- c(2147483647.5, -2147483647.5, 2^31, -2^31, Inf)
  expect_warning(cast <- gpu_cast(g(x), "i32"), class = "gpuarray_coercion")
  expect_values(cast, suppressWarnings(as.integer(x)))
  expect_warning(g(x, dtype = "i32"), class = "gpuarray_coercion")
})

test_that("a cast keeps the shape, and is a separate array even in the same dtype", {
  plain <- with_names(matrix(1:6, 2))
  x <- g(plain)
  copy <- gpu_cast(x, "i32")
  gpu_free(x)
  expect_values(copy, plain)
  expect_error(gpu_cast(copy, NULL), class = "gpuarray_dtype")
})

test_that("host values are labelled as such", {
  expect_identical(attr(gpu_cast(1:3, "f32"), "gpu_fallback"), "host_cast")
  expect_identical(attr(gpu_broadcast(1:3, c(2, 3)), "gpu_fallback"), "host_broadcast")
})

test_that("promotion gives both in the wider dtype", {
  promoted <- gpu_promote(g(1:2), g(c(0.5, 1), "f32"))
  expect_named(promoted, c("x", "y", "dtype"))
  expect_identical(c(promoted$dtype, gpu_dtype(promoted$x), gpu_dtype(promoted$y)), rep("f32", 3))
  expect_values(promoted$x, c(1, 2))
  expect_identical(gpu_promote(g(1, "f32"), g(1))$dtype, "f64")
  expect_identical(gpu_promote(g(1, "f32"), 0.1)$dtype, "f32")
  expect_identical(gpu_promote(g(TRUE), 1L)$dtype, "i32")
})

test_that("broadcasting lines up trailing axes", {
  expect_values(gpu_broadcast(g(1:3), c(2, 3)), rbind(1:3, 1:3))
  expect_values(gpu_broadcast(g(matrix(1:2, 2)), c(2, 3)), matrix(1:2, 2, 3))
  expect_values(gpu_broadcast(g(NA), 4), rep(NA, 4))
  expect_values(gpu_broadcast(g(1:3), c(0, 3)), matrix(1L, 0, 3))
  x <- array(1:6 / 2, c(3, 1, 2))
  want <- aperm(array(x[, c(1, 1, 1, 1), ], c(3, 4, 2, 5)), c(4, 1, 2, 3))
  expect_values(gpu_broadcast(g(x), c(5, 3, 4, 2)), want)
  expect_values(gpu_broadcast(g(with_names(x)), dim(x)), with_names(x))
  expect_values(gpu_broadcast(g(c(a = 1, b = 2)), c(1, 2)), cbind(a = 1, b = 2))
  expect_route(gpu_broadcast(g(1:3), c(2, 3)), "broadcast")
  expect_error(gpu_broadcast(g(1:3), c(3, 2)), "length 3.*3 x 2", class = "gpuarray_shape")
  expect_error(gpu_broadcast(g(diag(2)), 4), class = "gpuarray_shape")
})
