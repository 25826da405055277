# The convolution of whole signals, against its definition and base R.

test_that("short and long kernels give the full convolution", {
  set.seed(1)
  sizes <- list(
    c(1, 1), c(5, 1), c(3, 8), c(700, 32), c(700, 33), c(33, 33), c(5000, 300), c(40, 2500)
  )
  for (size in sizes) {
    x <- rnorm(size[1])
    kernel <- rnorm(size[2])
    want <- stats::convolve(x, rev(kernel), type = "open")
    expect_signal(gpu_convolve(g(x), kernel), want)
    expect_signal(gpu_convolve(g(x, "f32"), kernel), want, 1e-5)
    expect_signal(gpu_convolve(x, kernel), want)
  }
})

test_that("random shapes, channels and types agree with the definition", {
  set.seed(2)
  for (trial in 1:40) {
    rows <- sample(c(1:70, 1020:1030, 3000), 2, replace = TRUE)
    columns <- list(c(1, 1), c(3, 1), c(1, 3), c(2, 2))[[sample(4, 1)]]
    x <- random_array(c(rows[1], columns[1]), sample(c("complex", types), 1))
    kernel <- random_array(c(rows[2], columns[2]), sample(c("complex", "double"), 1))
    full <- direct_convolution(x, kernel)
    kept <- list(
      full = seq_len(nrow(full)), same = (rows[2] - 1) %/% 2 + seq_len(rows[1]),
      valid = min(rows):max(rows)
    )
    type <- sample(names(kept), 1)
    got <- gpu_convolve(g(x), g(kernel), type)
    expect_route(got, "convolve")
    expect_values(got, full[kept[[type]], , drop = FALSE], absolute = 1e-10)
  }
})

test_that("\"same\" is centred as filter() is, and short kernels are exact", {
  x <- c(2, 7, 1, 8, 2, 8, 1, 8)
  expect_identical(c(gpu_convolve(x, 1:3, "same"))[2:7], c(stats::filter(x, 1:3))[2:7])
  expect_identical(c(gpu_convolve(1:3, c(1L, -1L))), c(1, 1, 1, -3))
})

test_that("NA and infinities reach only the outputs that they enter", {
  set.seed(3)
  x <- replace(rnorm(4000), c(1, 900, 2500, 2510), c(NaN, NA, Inf, -Inf))
  for (taps in c(20, 100)) {
    kernel <- runif(taps)
    expect_signal(gpu_convolve(g(x), kernel), c(direct_convolution(x, kernel)))
    kernel[7] <- Inf
    expect_signal(gpu_convolve(g(1:300), kernel), c(direct_convolution(1:300, kernel)))
  }
})

test_that("results have their route, dtype and column names", {
  host <- gpu_convolve(trees, c(0.5, 0.5), "valid")
  expect_identical(attributes(host), list(
    dim = c(30L, 3L), dimnames = list(NULL, names(trees)),
    gpu_fallback = paste0(place(), "_convolve")
  ))
  expect_route(gpu_convolve(1:9, g(1:2)), "convolve")
  expect_route(gpu_convolve(g(1:9), 1i), "convolve")
  single <- g(1:9, "f32")
  results <- list(gpu_convolve(single, 0.5), gpu_convolve(single, g(0.5)), gpu_convolve(g(1L), 1L))
  expect_identical(vapply(results, gpu_dtype, ""), c("f32", "f64", "f64"))
  expect_length(gpu_convolve(numeric(), 1:3), 0)
})

test_that("operands that do not fit are refused by name", {
  expect_error(gpu_convolve(1:3, numeric()), "`kernel`", class = "gpuarray_shape")
  expect_error(gpu_convolve(diag(3), diag(2)), "the 3 of `x`", class = "gpuarray_shape")
  expect_error(gpu_convolve(array(0, c(2, 2, 2)), 1), "`x`", class = "gpuarray_shape")
  expect_error(gpu_convolve(1:3, 1, "circular"), "`type`", class = "gpuarray_argument")
  expect_error(gpu_convolve(iris, 1), "Species", class = "gpuarray_type")
})
