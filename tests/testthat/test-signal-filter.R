# Filters of whole signals and of streams, against their definitions and stats.

low_pass <- list(b = c(0.2, 0.4, 0.2), a = c(1, -0.4, 0.2))

# A stable denominator, from random real poles.
random_denominator <- function(order) {
  Reduce(function(a, pole) c(a, 0) - c(0, pole * a), runif(order, -0.8, 0.8), 1)
}

test_that("a filter follows its definition, for any order, length and channels", {
  set.seed(1)
  for (order in 1:10) {
    b <- rnorm(sample(order + 3, 1))
    a <- random_denominator(order) * 2
    x <- random_array(c(sample(c(1, 255, 257, 3000), 1), sample(9, 1)))
    got <- gpu_filter(g(x), b, a)
    expect_route(got, "filter")
    expect_signal(got, direct_filter(x, b, a), 1e-11)
  }
})

test_that("sections are filters one after another", {
  set.seed(2)
  x <- random_array(c(2000, 3))
  for (count in c(1, 3, 4, 9)) {
    sos <- t(replicate(count, c(rnorm(3), 3 * random_denominator(2))))
    want <- Reduce(function(y, s) direct_filter(y, sos[s, 1:3], sos[s, 4:6]), seq_len(count), x)
    expect_signal(gpu_filter(x, sos = sos), want, 1e-11)
    design <- structure(list(sos = sos, g = 2), class = "Sos")
    expect_signal(gpu_filter(x, design), 2 * want, 1e-11)
  }
  arma <- structure(low_pass, class = "Arma")
  expect_signal(gpu_filter(x, arma), direct_filter(x, low_pass$b, low_pass$a))
})

test_that("a filter that forgets slowly, or never, is right to the end", {
  set.seed(3)
  x <- rnorm(30000) + 1
  expect_signal(gpu_filter(g(x), 1, c(1, -1)), cumsum(x), 1e-12)
  for (a in list(c(1, -0.99), c(1, -1.98 * cos(0.3), 0.9801), c(1, numeric(299), -0.5))) {
    expect_signal(gpu_filter(g(x), 1, a), direct_filter(x, 1, a), 1e-12)
  }
})

test_that("long channels that are filtered in parts have no seams", {
  set.seed(8)
  backwards <- function(x) x[rev(seq_len(nrow(x))), , drop = FALSE]
  for (channels in 1:5) {
    x <- random_array(c(9000 + channels, channels))
    want <- direct_filter(x, low_pass$b, low_pass$a)
    node <- dsp_filter_node(low_pass$b, low_pass$a)
    got <- by_uneven_blocks(x, c(2, 8990, channels + 8), \(block, i) dsp_process(node, block))
    expect_signal(got, want)
    twice <- backwards(direct_filter(backwards(want), low_pass$b, low_pass$a))
    got <- gpu_filter(x, low_pass$b, low_pass$a, zero_phase = TRUE)
    expect_signal(got[100:8900, ], twice[100:8900, ])
  }
})

test_that("long channels each meet their own FIR taps", {
  set.seed(7)
  x <- random_array(c(70000, 2))
  taps <- random_array(c(40, 2))
  expect_signal(gpu_convolve(x, taps), direct_convolution(x, taps))
  expect_signal(gpu_filter(x, taps[, 1]), direct_convolution(x, taps[, 1])[1:70000, ])
  twice <- direct_convolution(direct_convolution(x, taps[, 1]), rev(taps[, 1]))
  expect_signal(gpu_filter(x, taps[, 1], zero_phase = TRUE)[40:69961, ], twice[39 + 40:69961, ])
})

test_that("a long convolution is right wherever its tail falls", {
  skip_if(on_gpu(), "only the CPU works by stretches")
  set.seed(9)
  taps <- rnorm(1000)
  for (short in c(-1, 0, 1, 500, 990, 998)) {
    x <- rnorm(2^16 - short)
    padded <- function(v) stats::fft(c(v, numeric(2^17 - length(v))))
    want <- Re(stats::fft(padded(x) * padded(taps), TRUE))[seq_len(length(x) + 999)] / 2^17
    expect_signal(gpu_convolve(x, taps), want)
  }
})

test_that("NA spoils the rest of its own channel, and no more", {
  x <- matrix(1, 9000, 3)
  x[700, 2] <- NA
  got <- unlabelled(gpu_filter(g(x), low_pass$b, low_pass$a))
  expect_identical(is.na(got), row(x) >= 700 & col(x) == 2)
  expect_identical(which(is.na(gpu_filter(x[, 2], low_pass$b))), 700:702)
})

test_that("a signal comes back in the form that it came in", {
  smooth <- function(x) gpu_filter(x, low_pass$b, low_pass$a)
  want <- direct_filter(1:20, low_pass$b, low_pass$a)
  frame <- smooth(data.frame(left = 1:20, right = TRUE))
  expect_identical(colnames(frame), c("left", "right"))
  expect_signal(frame[, 1], want)
  expect_signal(smooth(g(1:20 * 1i)), want * 1i)
  expect_identical(gpu_dtype(smooth(g(1:20, "f32"))), "f32")
  expect_signal(smooth(g(1:20, "f32")), want, 1e-6)
  expect_identical(attr(smooth(g(structure(1:20, sample_rate = 8))), "sample_rate"), 8)
  timed <- structure(data.frame(left = 1:20, right = 0), sample_rate = 8)
  expect_values(g(timed), structure(as.matrix(timed), sample_rate = 8))
  expect_identical(attr(smooth(ts(1:20, frequency = 12)), "sample_rate"), 12)
  expect_identical(dim(smooth(matrix(0, 0, 2))), c(0L, 2L))
})

test_that("a bad design is refused by name, and an unstable one warns", {
  expect_error(gpu_filter(1:9), "one design", class = "gpuarray_argument")
  expect_error(gpu_filter(1:9, 1, sos = 1:6), "one design", class = "gpuarray_argument")
  expect_error(gpu_filter(1:9, c(1, NA)), "`b`", class = "gpuarray_argument")
  expect_error(gpu_filter(1:9, 1, 0:1), "a\\[1\\]", class = "gpuarray_argument")
  expect_error(gpu_filter(1:9, matrix(1, 2, 6)), "go in `sos`", class = "gpuarray_shape")
  expect_error(gpu_filter(1:9, sos = matrix(1, 6, 2)), "six columns", class = "gpuarray_shape")
  expect_error(gpu_filter(1:9, 1:3, zero_phase = TRUE), "more than 9", class = "gpuarray_shape")
  expect_error(gpu_filter(1:9, 1, c(1, -1), zero_phase = TRUE), class = "gpuarray_argument")
  expect_error(gpu_filter(1:9, 1, rep(1, 2^14 + 2)), class = "gpuarray_limit")
  expect_error(gpu_filter(letters, 1), class = "gpuarray_type")
  expect_warning(got <- gpu_filter(c(1, 0, 0), 1, c(1, -2)), class = "gpuarray_unstable")
  expect_signal(got, c(1, 2, 4))
  expect_warning(gpu_filter(1:3, 1, c(1, -2.5, 1)), class = "gpuarray_unstable")
})

test_that("a filter node's blocks are the whole filter, whatever their sizes and devices", {
  set.seed(4)
  sizes <- c(1, 600, sample(40, 20, TRUE))
  x <- random_array(c(sum(sizes), 5))
  devices <- sample(c("cpu", if (on_gpu()) gpu_devices()$device), length(sizes), TRUE)
  for (a in list(low_pass$a, c(2, 0))) {
    node <- dsp_filter_node(low_pass$b, a)
    got <- by_uneven_blocks(x, sizes, function(block, i) {
      expect_error(dsp_process(node, block / 0), "finite", class = "gpuarray_argument")
      dsp_process(node, g(block, device = devices[i]))
    })
    expect_signal(got, direct_filter(x, low_pass$b, a))
    expect_signal(dsp_process(dsp_reset(node), x), direct_filter(x, low_pass$b, a))
  }
  expect_output(print(node), "filter node: order 2, 5 channels")
})

test_that("a filter node keeps its state when a managed block fails over to the CPU", {
  skip_if_not(on_simulator(), "needs the simulator")
  x <- matrix(sin((1:96)^2))
  for (launch in 1:2) {
    node <- dsp_filter_node(low_pass$b, low_pass$a)
    manager <- offload_manager(size_threshold = 1, clock = function() 0, retry_blocks = 1)
    got <- by_blocks(x, 16, function(block, i) {
      process <- function() dsp_process(node, block, manager)
      if (i == 2) with_variable("CUDASIM_FAIL_LAUNCH", launch, process()) else process()
    })
    expect_signal(got, direct_filter(x, low_pass$b, low_pass$a))
    expect_identical(offload_log(manager)$path[1:2], c("GPU", "GPU_Fallback"))
  }
})

test_that("stats::filter() in a lent function gives R's series, from the device", {
  set.seed(5)
  run <- function(x, ...) stats::filter(x, ...)
  lent <- gpu_function(run)
  settings <- list(
    list(rep(1 / 3, 3)), list(1:4), list(1:4, sides = 1), list(1:5, circular = TRUE), list(2),
    list(1:4, "conv", 1, TRUE), list(0.5, "recursive"), list(c(0.5, -0.2), method = "r")
  )
  for (x in list(rnorm(300), random_array(c(50, 3)), 1:20)) {
    init <- list(list(c(0.5, 0.1), "recursive", init = drop(random_array(c(2, NCOL(x))))))
    for (arguments in c(settings, init)) {
      got <- do.call(lent, c(list(g(x)), arguments))
      expect_match(attr(got, "gpu_fallback"), paste0("^", place(), "_"))
      expect_values(unlabelled(got), do.call(run, c(list(x), arguments)), absolute = 1e-12)
    }
  }
  for (x in list(c(1, NA, 3:9), c(1, NaN, 3:9), c(1, Inf, -Inf, 4:9))) {
    for (arguments in settings) {
      expect_values(
        unlabelled(do.call(lent, c(list(g(x)), arguments))), do.call(run, c(list(x), arguments)),
        absolute = 1e-12
      )
    }
  }
  expect_error(lent(g(1:3), 1:5), "longer than time series")
  expect_identical(lent(1:9, 1:2), run(1:9, 1:2))
  expect_values(unlabelled(gpu_function(stats::filter)(g(1:9), 1:2)), run(1:9, 1:2))
})

test_that("convolve() in a lent function gives R's values, from the device", {
  set.seed(6)
  lent <- gpu_function(function(...) convolve(...))
  for (scale in list(1, 1 + 1i)) {
    x <- rnorm(60) * scale
    for (type in c("open", "filter", "circular")) {
      y <- rnorm(if (type == "circular") 60 else 7) * scale
      for (conj in c(TRUE, FALSE)) {
        got <- lent(g(x), y, conj, type)
        expect_true(is.GPUArray(got))
        expect_signal(got, stats::convolve(x, y, conj, type))
      }
    }
  }
  expect_error(lent(g(1:5), 1:3), "length mismatch")
})
