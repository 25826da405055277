test_that("data goes in and comes back whole", {
  set.seed(1)
  for (type in types) {
    for (dim in list(0, 1, 100, c(0, 3), c(9, 8), c(3, 4, 2, 5))) {
      plain <- with_names(random_array(dim, type, missing = 0.2))
      x <- g(plain)
      expect_identical(gpu_read(x), plain)
      expect_identical(typeof(x), type)
      expect_identical(dim(x), dim(plain))
      expect_route(x, "array")
    }
  }
  special <- c(NA, NaN, Inf, -Inf, 0, 5e-324, .Machine$double.xmax)
  expect_values(g(special), special)
  expect_identical(1 / gpu_read(g(-0)), -Inf)
  one_axis <- array(1:3, 3, list(k = c("a", "b", "c")))
  expect_identical(gpu_read(g(one_axis)), one_axis)
})

test_that("the dtype is R's unless another is asked for", {
  expect_identical(gpu_dtype(g(1)), "f64")
  expect_identical(gpu_dtype(g(1L)), "i32")
  expect_identical(gpu_dtype(g(NA)), "lgl")
  x <- g(c(0.1, NA, NaN, 1e40), dtype = "f32")
  expect_identical(gpu_dtype(x), "f32")
  expect_identical(gpu_dtype(g(x)), "f32")
  expect_values(x, c(as_f32(0.1), NA, NaN, Inf))
})

test_that("the aliases make the same array", {
  for (make in list(GPUArray, as.GPUArray, mojor_gpu_array)) {
    expect_true(is.GPUArray(make(1:3)))
    expect_values(make(1:3, dtype = "f64"), c(1, 2, 3))
  }
  expect_false(is.GPUArray(1:3))
})

test_that("data frames, tables and series are taken as their numbers", {
  expect_values(g(mtcars), as.matrix(mtcars))
  expect_values(g(data.frame(a = 1:2, b = c(TRUE, NA))), cbind(a = 1:2, b = c(1L, NA)))
  expect_identical(dim(g(mtcars[0, ])), c(0L, 11L))
  expect_identical(gpu_dtype(g(mtcars[0, ])), "f64")
  expect_values(g(Titanic), unclass(Titanic))
  expect_values(g(Nile), as.vector(Nile))
  expect_error(g(iris), "x\\$Species.*factor", class = "gpuarray_type")
})

test_that("anything else is refused by name", {
  for (bad in list("a", list(1), NULL, factor("a"), Sys.Date(), sum, raw(1), quote(a))) {
    expect_error(g(bad), "`x` is", class = "gpuarray_type")
  }
  for (bad in list("f16", NA, 1, c("f32", "f64"))) {
    expect_error(g(1, dtype = bad), "`dtype` is", class = "gpuarray_dtype")
  }
  for (bad in list("gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99", "cuda:99999999999", 0, NA)) {
    expect_error(g(1, device = bad), "`device` is", class = "gpuarray_device")
  }
  expect_s3_class(tryCatch(g("a"), error = identity), "gpuarray_error")
})

test_that("conversions give plain values", {
  plain <- with_names(matrix(c(1.5, 0, NA, -2), 2))
  for (convert in c(as.vector, as.double, as.numeric, as.integer, as.logical, as.matrix, as.array,
                    as.list, as.data.frame)) {
    for (value in list(plain, plain[, 1], array(1:8, c(2, 2, 2)))) {
      want <- convert(value)
      value <- g(value)
      expect_identical(convert(value), want)
    }
  }
  expect_identical(data.frame(a = g(1:3), b = g(diag(3))), data.frame(a = 1:3, b = diag(3)))
  expect_identical(gpu_read("text"), "text")
  expect_false(isS4(gpu_read(g(plain))))
})

test_that("filled arrays have the shape, dtype and value asked for", {
  expect_values(gpu_zeros(c(2, 3)), matrix(0, 2, 3))
  expect_values(gpu_zeros(4), numeric(4))
  expect_values(gpu_ones(n = 1001, dtype = "i32"), rep(1L, 1001))
  expect_values(gpu_full(NA, c(2, 1, 2), dtype = "lgl"), array(NA, c(2, 1, 2)))
  expect_values(gpu_full(0.1, n = 3, dtype = "f32"), as_f32(rep(0.1, 3)))
  expect_values(gpu_full(NA, n = 3), rep(NA_real_, 3))
  expect_values(gpu_zeros(c(0, 3)), matrix(0, 0, 3))
  expect_identical(dim(gpu_empty(c(2, 5))), c(2L, 5L))
  expect_route(gpu_ones(3), "fill")
})

test_that("the _like forms take shape, names, dtype and device", {
  x <- g(with_names(matrix(1, 2, 3)), dtype = "f32", device = "cpu")
  makers <- list(
    gpu_zeros_like, gpu_ones_like, gpu_empty_like, gpu_rand_like, gpu_randn_like, gpu_randi_like,
    function(x) gpu_full_like(x, 3)
  )
  for (make in makers) {
    made <- make(x)
    expect_identical(dimnames(made), dimnames(x))
    expect_identical(gpu_dtype(made), "f32")
    expect_identical(gpu_route(made)[-1], list(reason = "FB009", device = "cpu"))
  }
  expect_values(gpu_full_like(c(a = 1L, b = 2L), 7), c(a = 7L, b = 7L))
  expect_values(gpu_ones_like(g(1:2), dtype = "f64"), c(1, 1))
})

test_that("impossible sizes and values are refused", {
  for (bad in list(-1, 1.5, NA, "3", numeric(), c(2, Inf))) {
    expect_error(gpu_zeros(bad), "`dim` is", class = "gpuarray_shape")
  }
  expect_error(gpu_zeros(), class = "gpuarray_argument")
  expect_error(gpu_zeros(2, n = 2), class = "gpuarray_argument")
  expect_error(gpu_zeros(n = c(2, 2)), class = "gpuarray_shape")
  expect_error(gpu_zeros(c(2^31, 1)), class = "gpuarray_limit")
  expect_error(gpu_zeros(c(1e9, 1e9, 1e9)), class = "gpuarray_limit")
  expect_error(gpu_zeros(n = 1e15), "cannot allocate", class = "gpuarray_memory")
  expect_error(gpu_full(1:2, 2), "`value`", class = "gpuarray_argument")
  expect_error(gpu_full(1.5, 2, dtype = "i32"), "`value`", class = "gpuarray_dtype")
})

test_that("shape and names are set as in base R, on a separate array", {
  plain <- matrix(1:100, 10)
  expect_like_base(function(x) `dim<-`(x, c(4, 25)), with_names(plain))
  expect_like_base(function(x) `dim<-`(x, NULL), plain)
  expect_like_base(function(x) `dim<-`(x, c(3, 3)), plain)
  expect_like_base(function(x) `dimnames<-`(x, list(1:10, NULL)), plain)
  expect_like_base(function(x) `dimnames<-`(x, list(1:3, NULL)), plain)
  expect_like_base(function(x) `colnames<-`(x, letters[1:10]), plain)
  expect_like_base(function(x) `names<-`(x, "a"), 1:100)
  x <- g(plain)
  y <- x
  dim(y) <- c(2, 50)
  gpu_write(y, 0)
  expect_values(x, plain)
  expect_route(y, "array")
})

test_that("printing shows the facts and downloads only the corners", {
  x <- g(matrix(seq_len(2e4), 200))
  trace <- gpu_trace(capture.output(print(x)))
  lines <- attr(trace, "value")
  expect_match(lines[1], paste0("i32 \\[200 x 100\\] on c.*route ", place(), "_array"))
  expect_match(lines[3], "^\\[1,\\] +1 +201 .* \\.\\.\\. .* 19801$")
  expect_match(lines[length(lines)], "^\\[200,\\] .* 20000$")
  expect_lte(sum(trace$bytes_to_host), 400)
  expect_false("host_read" %in% trace$route)
  expect_identical(capture.output(x), lines)

  small <- with_names(matrix(c(1.5, NA, 3, 4), 2))
  expect_identical(capture.output(g(small))[-1], capture.output(small))
  expect_output(print(g(with_names(1:100))), "n1 +n2.*\\.\\.\\..*n100")
  expect_output(print(g(with_names(array(0, c(20, 2, 9))))), "C = c9")
  expect_output(print(g(matrix(0, 0, 3))), "\\[0 x 3\\]")
  expect_output(str(list(a = x)), "\\$ a: GPUArray i32 \\[200 x 100\\].* 1 2 3 4 5 \\.\\.\\.")
  expect_identical(summary(g(small)), summary(small))
})
