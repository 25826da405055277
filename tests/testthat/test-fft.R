# Fourier transforms, against stats::fft().

test_that("vectors of any length and type transform as in base R", {
  set.seed(1)
  for (n in c(0, 1, 2, 3, 8, 30, 97, 1000, 1009)) {
    for (type in c("complex", types)) {
      x <- random_values(n, type)
      for (inverse in c(FALSE, TRUE)) {
        expect_signal(fft(g(x), inverse), stats::fft(x, inverse))
      }
    }
  }
  expect_route(fft(g(1:4)), "fft")
  expect_identical(fft(1:4, inverse = TRUE), stats::fft(1:4, inverse = TRUE))
  expect_true(all(is.na(fft(g(c(1, NA, 3, 4))))))
})

test_that("long lines are right, whether or not their length has a factor near its root", {
  set.seed(2)
  for (n in c(2^16, 2^17, 3^5 * 7 * 41, 16 * 4099)[if (on_simulator()) 1 else 1:4]) {
    z <- as_f32(random_array(c(n, 2), "complex"))
    expect_signal(mvfft(g(z), inverse = TRUE), stats::mvfft(z, inverse = TRUE), 1e-12)
    expect_signal(fft(g(z, "c64")), stats::fft(z), 1e-5)
    expect_signal(fft(g(t(z))), stats::fft(t(z)), 1e-12)
  }
})

test_that("arrays of any rank transform along every axis, and keep their names", {
  set.seed(3)
  shapes <- list(
    c(5, 7), c(1, 9), c(33, 1, 18), c(3, 4, 5), c(2, 3, 1, 4, 5), c(2, 3, 2, 2, 3, 2, 5)
  )
  for (shape in c(shapes, list(c(0, 3), 6))) {
    z <- with_names(random_array(shape, "complex"))
    expect_like_base(fft, z, with = list(absolute = 1e-11))
    expect_signal(fft(g(z, "c64"), TRUE), stats::fft(z, TRUE), 1e-6)
  }
})

test_that("mvfft transforms columns, and needs a matrix", {
  for (shape in list(c(12, 5), c(1, 4), c(7, 1), c(7, 0))) {
    expect_like_base(mvfft, with_names(random_array(shape)), with = list(absolute = 1e-12))
  }
  expect_identical(gpu_dtype(mvfft(g(diag(3), "f32"))), "c64")
  expect_error(mvfft(g(1:3)), "a matrix", class = "gpuarray_shape")
})

test_that("host data gives host data, labelled with where it ran", {
  x <- as.matrix(trees)
  result <- gpu_fft(trees)
  expect_false(is.GPUArray(result))
  expect_identical(attr(result, "gpu_fallback"), paste0(place(), "_fft"))
  expect_signal(result, stats::fft(x))
  expect_signal(gpu_fft(result, inverse = TRUE) / length(x), x + 0i)
  expect_route(gpu_fft(g(x)), "fft")
  expect_error(gpu_fft(letters), class = "gpuarray_type")
  expect_error(gpu_fft(1:4, NA), "inverse", class = "gpuarray_argument")
})

test_that("the input is left as it was, and more plans than are kept can be used in turn", {
  for (round in 1:2) {
    for (n in 2:40) {
      z <- complex(real = 1:n, imaginary = n:1)
      x <- g(z)
      expect_signal(fft(x), stats::fft(z))
      expect_values(x, z)
    }
  }
})

test_that("a transform that cuFFT fails is the CPU's, labelled FB007", {
  skip_if_not(on_simulator(), "needs the simulator")
  x <- g(1:64)
  result <- with_variable("CUDASIM_FAIL_LAUNCH", 2, fft(x))
  expect_identical(gpu_route(result), list(route = "cpu_fft", reason = "FB007", device = "cpu"))
  expect_signal(result, stats::fft(1:64), ran_on = "cpu")
  expect_route(fft(x), "fft")
})
