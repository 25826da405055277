# Nodes that work block by block, against the convolution of the whole signal.

expect_stream <- function(got, x, ir) {
  expect_signal(unname(got), direct_convolution(x, ir)[seq_len(NROW(x)), , drop = FALSE])
}

test_that("joined blocks are the convolution, for any block size and channels", {
  set.seed(1)
  cases <- list(
    c(size = 16, taps = 100, inputs = 1, responses = 1), c(1, 5, 1, 1), c(7, 7, 3, 1),
    c(30, 4, 2, 2), c(600, 1300, 1, 2), c(8, 17, 2, 2)
  )
  for (case in cases) {
    ir <- random_array(case[c(2, 4)])
    x <- random_array(c(12 * case[1], case[3]))
    node <- dsp_convolution_node(ir, case[1], if (case[3] < case[4]) 1)
    expect_stream(by_blocks(x, case[1], function(block, i) dsp_process(node, block)), x, ir)
    dsp_reset(node)
    expect_stream(by_blocks(x, case[1], function(block, i) dsp_process(node, g(block))), x, ir)
  }
})

test_that("a short block gives that many samples, and the stream goes on after it", {
  set.seed(6)
  for (trial in 1:6) {
    size <- sample(2:20, 1)
    sizes <- pmin(sample(2 * size, 12, TRUE), size)
    ir <- random_array(c(sample(50, 1), 2))
    x <- random_array(c(sum(sizes), 1 + trial %% 2))
    node <- dsp_convolution_node(ir, size, ncol(x))
    got <- by_uneven_blocks(x, sizes, function(block, i) {
      expect_error(dsp_process(node, block * NA), "sample 1 of", class = "gpuarray_argument")
      dsp_process(node, if (trial > 3) g(block) else block)
    })
    expect_stream(got, x, ir)
  }
  expect_signal(dsp_process(dsp_convolution_node(c(1, 1), 8), 1:3), c(1, 3, 5))
  expect_signal(dsp_process(dsp_fft_node(8), 1:3), stats::fft(1:3))
})

test_that("a block comes back in the form that it came in", {
  node <- dsp_convolution_node(c(2, 1), 3)
  expect_identical(
    attributes(dsp_process(node, 1:3)), list(gpu_fallback = paste0(place(), "_convolve"))
  )
  single <- dsp_process(node, g(1:3, "f32"))
  expect_route(single, "convolve")
  expect_identical(gpu_dtype(single), "f32")
  expect_signal(single, c(5, 5, 8), 1e-6)
  frame <- data.frame(left = 1:3, right = 0)
  expect_identical(colnames(dsp_process(dsp_convolution_node(1, 3), frame)), names(frame))
  expect_identical(colnames(dsp_process(dsp_convolution_node(frame, 3, 1), 1:3)), names(frame))
  expect_output(print(node), "blocks of 3 samples, 1 channel, 1 response of 2 taps, 2 blocks done")
})

test_that("an FFT node gives each block's spectrum", {
  node <- dsp_fft_node(12)
  x <- random_array(c(36, 2))
  want <- by_blocks(x, 12, function(block, i) stats::mvfft(block))
  expect_signal(by_blocks(x, 12, function(block, i) dsp_process(node, block)), want)
  expect_route(dsp_process(node, g(x[1:12, ])), "fft")
  expect_error(
    dsp_process(node, 1:12), "1 channel, and this stream has 2", class = "gpuarray_shape"
  )
  expect_signal(dsp_process(dsp_fft_node(3), c(1i, 2, 3)), stats::fft(c(1i, 2, 3)))
})

test_that("a bad block is refused by name, and leaves the stream as it was", {
  set.seed(2)
  ir <- random_array(c(20, 2))
  x <- random_array(c(48, 2))
  node <- dsp_convolution_node(ir, 8)
  stopped <- offload_manager(clock = local({
    calls <- 0
    function() if ((calls <<- calls + 1) %% 2 == 0) NA else 0
  }))
  got <- by_blocks(x, 8, function(block, i) {
    expect_error(dsp_process(node, rbind(block, 0)), "9 x 2.*8 samples", class = "gpuarray_shape")
    expect_error(dsp_process(node, block[0, ]), "from 1 to 8", class = "gpuarray_shape")
    expect_error(dsp_process(node, block[, 1]), "1 channel", class = "gpuarray_shape")
    expect_error(
      dsp_process(node, replace(block, 11, NA)), "sample 3 of channel 2",
      class = "gpuarray_argument"
    )
    expect_error(dsp_process(node, block * 1i), "complex", class = "gpuarray_type")
    expect_error(dsp_process(node, "a"), class = "gpuarray_type")
    expect_error(dsp_process(node, block, list()), "`manager`", class = "gpuarray_type")
    expect_error(dsp_process(node, -block, stopped), "clock", class = "gpuarray_argument")
    dsp_process(node, block)
  })
  expect_stream(got, x, ir)
})

test_that("bad settings are refused by name", {
  expect_error(dsp_convolution_node(numeric()), "no samples", class = "gpuarray_shape")
  expect_error(dsp_convolution_node(c(1, NA)), "`ir`", class = "gpuarray_argument")
  expect_error(dsp_convolution_node(1, 0.5), "block_size", class = "gpuarray_argument")
  expect_error(dsp_convolution_node(diag(3), channels = 2), "3 of `ir`", class = "gpuarray_shape")
  expect_error(dsp_convolution_node(seq_len(2^27 + 1)), class = "gpuarray_limit")
  expect_error(dsp_fft_node(2^25), class = "gpuarray_limit")
  expect_error(dsp_process(dsp_convolution_node(1:1e6, 1), t(1:1e4)), class = "gpuarray_limit")
  expect_error(dsp_process(list(), 1), "`node`", class = "gpuarray_type")
})

test_that("the route may change at any block", {
  skip_if_not(on_gpu(), "needs a GPU")
  set.seed(3)
  ir <- random_array(c(37, 2))
  x <- random_array(c(8 * 60, 2))
  node <- dsp_convolution_node(ir, 8)
  # Runs both shorter and longer than the five partitions.
  devices <- rep(sample(c("cpu", gpu_devices()$device), 60, TRUE), sample(c(1, 1, 2, 7), 60, TRUE))
  trace <- gpu_trace(
    by_blocks(x, 8, function(block, i) dsp_process(node, g(block, device = devices[i])))
  )
  expect_stream(attr(trace, "value"), x, ir)
  expect_identical(trace$route[trace$op == "dsp_process"] == "cpu_convolve", devices[1:60] == "cpu")
})

test_that("no sample is lost or repeated when a launch, a transform or an allocation fails", {
  skip_if_not(on_simulator(), "needs the simulator")
  set.seed(4)
  ir <- rnorm(30)
  x <- rnorm(8 * 7)
  faults <- list(CUDASIM_FAIL_LAUNCH = 1:4, CUDASIM_MEMORY_MB = 0)
  for (variable in names(faults)) {
    for (value in faults[[variable]]) {
      for (failing in if (value == 0) 1 else c(1, 5)) {
        node <- dsp_convolution_node(ir, 8)
        invisible(gc())
        gpu_memory(trim = TRUE)
        trace <- gpu_trace(by_blocks(x, 8, function(block, i) {
          process <- function() dsp_process(node, block)
          if (i == failing) with_variable(variable, value, process()) else process()
        }))
        expect_stream(attr(trace, "value"), x, ir)
        reasons <- trace$reason[trace$op == "dsp_process"]
        expect_identical(
          reasons, replace(rep(NA, 7), failing, if (value == 0) "FB006" else "FB007")
        )
      }
    }
  }
})

test_that("a stream outlives its device", {
  skip_if_not(on_simulator(), "needs the simulator")
  set.seed(5)
  data <- list(ir = rnorm(3000), x = rnorm(1024 * 6))
  seen <- in_new_process(env = c("CUDASIM_DEVICES=1", "CUDASIM_QUIET=1"), data = data, {
    node <- dsp_convolution_node(ir, 1024)
    manager <- offload_manager(clock = function() 0)
    blocks <- lapply(1:6, function(i) {
      if (i == 2) Sys.setenv(CUDASIM_FAIL_LAUNCH = 2, CUDASIM_FAULT = "fatal")
      dsp_process(node, x[(i - 1) * 1024 + 1:1024], manager)
    })
    list(output = unlist(blocks), log = offload_log(manager))
  })
  expect_stream(matrix(seen$output), data$x, data$ir)
  expect_identical(seen$log$path, c("GPU", rep("GPU_Fallback", 5)))
  expect_identical(seen$log$reason, c(NA, rep("FB008", 5)))
})

test_that("after its first block a node allocates no buffer", {
  skip_if(!on_gpu() && build_facts()$fft == "stats::fft", "needs FFTW")
  block <- random_array(c(64, 3))
  for (node in list(dsp_convolution_node(rnorm(500), 64), dsp_fft_node(64))) {
    dsp_process(node, block)
    invisible(gc())
    before <- gpu_memory(trim = TRUE, reset_peak = TRUE)
    for (i in 1:10) dsp_process(node, block)
    expect_identical(gpu_memory(), before)
  }
})

test_that("an impulse response is read from a sound file", {
  skip_if_not(build_facts()$sound_files, "needs libsndfile")
  ir <- cbind(c(0.5, -0.25, 0, 0.125), c(0, 0.75, -1, 0))
  for (bits in c(16, 32)) {
    node <- dsp_convolution_node(write_wav(ir, 44100, bits), 4, channels = 1)
    expect_signal(dsp_process(node, c(1, 0, 0, 0)), ir)
  }
  expect_warning(offload_register(offload_manager(), node), "44100 Hz", class = "gpuarray_rate")
  path <- write_wav(matrix(0.5, 100, 2))
  whole <- readBin(path, "raw", 1000)
  for (kept in c(0, 3, 30, 44, 200)) {
    writeBin(whole[seq_len(kept)], path)
    expect_error(dsp_convolution_node(path), basename(path), class = "gpuarray_format")
  }
})

test_that("a sound file that cannot be read is named", {
  expect_error(dsp_convolution_node("absent.wav"), "absent.wav", class = "gpuarray_argument")
  expect_error(dsp_convolution_node(tempdir()), class = "gpuarray_argument")
  kind <- if (build_facts()$sound_files) "gpuarray_format" else "gpuarray_unsupported"
  expect_error(dsp_convolution_node(test_path("setup.R")), "setup.R", class = kind)
})

test_that("a saved node carries on from its block, and a damaged one is refused", {
  stored <- readRDS(test_path("fixtures", "nodes-v1.rds"))
  x <- cbind(1:16, 16:1)
  got <- by_blocks(x[9:16, ], 4, function(block, i) dsp_process(stored$echo, block, stored$manager))
  expect_signal(got, direct_convolution(x, 1 / 1:10)[9:16, ])
  expect_signal(dsp_process(stored$spectrum, 1:4, stored$manager), stats::fft(1:4), ran_on = "cpu")
  expect_identical(dsp_process(stored$own, -2, stored$manager), 2)
  expect_identical(offload_log(stored$manager)$node, c("echo", "echo", "spectrum", "own"))

  copy <- unserialize(serialize(stored$echo, NULL))
  expect_signal(dsp_process(copy, x[1:4, ]), unlabelled(dsp_process(stored$echo, x[1:4, ])))
  copy$state$history <- 1i
  expect_error(dsp_process(copy, x[1:4, ]), "damaged", class = "gpuarray_format")
  copy$format <- 3L
  expect_error(dsp_process(copy, x[1:4, ]), "format 3", class = "gpuarray_format")
})

test_that("saved nodes of version 2 carry on, within a block and within a filter's response", {
  stored <- readRDS(test_path("fixtures", "nodes-v2.rds"))
  x <- cbind(1:10, 10:1)
  expect_signal(dsp_process(stored$echo, x[7:10, ]), direct_convolution(x, 1 / 1:10)[7:10, ])
  expect_signal(
    dsp_process(stored$filter, x[7:10, ]), direct_filter(x, c(1, 2), c(1, -0.5, 0.25))[7:10, ]
  )
  stored$filter$state$delays <- 1
  expect_error(dsp_process(stored$filter, x), "damaged", class = "gpuarray_format")
})
