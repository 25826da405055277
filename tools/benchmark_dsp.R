# Times the installed gpuarray's transforms, convolution, filters, spectra, streams and scheduler,
# and prints Markdown tables. On the CPU it installs SciPy under build/, as a peer.
#
#   Rscript tools/benchmark_dsp.R [--backend=cpu|cuda] [--runs=15] [--scale=1]
#
# A missed target is reported, and is not a failure. docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- file.path(dirname(script), "benchmark")
source(file.path(folder, "harness.R"))
source(file.path(folder, "gpu.R"))
source(file.path(folder, "signals.R"))

flags <- parse_flags(list(backend = "cpu", runs = "15", scale = "1"))
runs <- as.integer(flags$runs)
scale <- as.double(flags$scale)
on_cpu <- start_benchmark(flags$backend)

#' @param case String.
#' @param ours,peer Functions of no arguments, which must agree.
#' @param target Number: the speed-up wanted, or `NA`.
#' @param times Whole number: the runs.
against_base <- function(case, ours, peer, target = NA, times = runs) {
  stopifnot(all.equal(as.vector(ours()), as.vector(peer()), tolerance = 1e-9))
  seconds <- alternating_medians(list(ours, peer), times, warm_up = min(times - 1, 2))
  result_row(case, seconds[1], seconds[2], seconds[2] / seconds[1], target, "x")
}

#' Convolution as it is usually written in R
#' @param x,kernel Double vectors.
padded_convolution <- function(x, kernel) {
  length <- length(x) + length(kernel) - 1
  size <- stats::nextn(length)
  spectrum <- function(v) stats::fft(c(v, numeric(size - length(v))))
  Re(stats::fft(spectrum(x) * spectrum(kernel), inverse = TRUE))[seq_len(length)] / size
}

whole_signals <- function() {
  z <- complex(real = rnorm(2^20 * scale), imaginary = rnorm(2^20 * scale))
  image <- matrix(z[seq_len(floor(sqrt(length(z)))^2)], sqrt(length(z)))
  prime <- z[seq_len(min(20011, length(z)))]
  x <- rnorm(1e6 * scale)
  taps <- rnorm(1024)
  channels <- matrix(rnorm(8e6 * scale), ncol = 8)
  feedback <- c(2.37, -2.31, 1.05, -0.19)
  convolution <- function(case, kernel, target = NA) {
    against_base(case, \() gpu_convolve(x, kernel), \() padded_convolution(x, kernel), target)
  }
  rbind(
    against_base("FFT of 2^20 points", \() gpu_fft(z), \() stats::fft(z), 4),
    against_base("FFT of 1024 x 1024", \() gpu_fft(image), \() stats::fft(image)),
    against_base("FFT of the prime 20,011", \() gpu_fft(prime), \() stats::fft(prime), times = 3),
    convolution("10^6 samples, 1,024 taps", taps, 20),
    convolution("10^6 samples, 16 taps", taps[1:16]),
    against_base(
      "IIR filter of order 4, 8 x 10^6 samples", \() gpu_filter(channels, 1, c(1, -feedback)),
      \() stats::filter(channels, feedback, "recursive"), 8
    ),
    short_transform(z[1:1024])
  )
}

#' @param z Complex vector.
short_transform <- function(z) {
  seconds <- alternating_medians(list(\() gpu_fft(z), \() stats::fft(z)), runs, batch = 2000)
  result_row("FFT of 1,024 points", seconds[1], seconds[2], 1e6 * seconds[1], 15, "µs", TRUE)
}

#' Each block's time through dsp_process(), as a share of the time that it lasts
#' @param channels Whole number: each has a 2 s response of its own.
#' @param blocks Whole number.
#' @param targets Two percentages: the most for the median and for the 99th percentile.
#' @param manager `NULL` or a manager.
stream_rows <- function(channels, blocks, targets, manager = NULL) {
  taps <- ceiling(96000 * scale)
  node <- dsp_convolution_node(matrix(rnorm(taps * channels), taps))
  block <- drop(matrix(rnorm(512 * channels), 512))
  seconds <- vapply(seq_len(ceiling(blocks * scale) + 5), function(i) {
    start <- Sys.time()
    dsp_process(node, block, manager)
    as.double(Sys.time()) - as.double(start)
  }, 0)
  times <- stats::quantile(seconds[-(1:5)], c(0.5, 0.99), names = FALSE)
  cases <- paste0("2 s response, ", channels, " ch., ", c("median", "99th percentile"))
  result_row(cases, times, NA, 100 * times / latency_budget()$total, targets, "% of a block", TRUE)
}

#' What a manager adds to a node that does nothing: its decision, two readings of the clock and the
#' log. With a GPU the node is too small for it, so that the whole score is worked out.
decision_row <- function() {
  manager <- offload_manager()
  node <- offload_node(identity, identity, work_size = 1)
  calls <- list(\() dsp_process(node, 0, manager), \() identity(0))
  seconds <- alternating_medians(calls, runs, batch = ceiling(5000 * scale))
  added <- 1e6 * (seconds[1] - seconds[2])
  result_row("a decision, through `dsp_process()`", seconds[1], NA, added, 10, "µs", TRUE)
}

resident_transforms <- function() {
  points <- 2^round(log2(2^24 * scale))
  peers <- measure_peers(folder, "fft", points)
  do.call(rbind, lapply(c("c128", "c64"), function(dtype) {
    z <- gpu_cast(gpu_rand(points), dtype)
    time <- alternating_medians(list(\() fft(z)), runs, if (simulating()) 1 else 10)
    peer <- peers[dtype]
    result_row(paste("FFT of 2^24 points,", dtype), time, peer, 100 * peer / time, 90, "% of CuPy")
  }))
}

if (on_cpu) {
  report("Signals on the CPU, 2 threads, host data in and out; the peer is base R", rbind(
    whole_signals(), stream_rows(1, 5000, c(2, NA), offload_manager()),
    stream_rows(16, 500, c(NA, NA), offload_manager()), decision_row()
  ))
  report_against_scipy(folder, runs, 512 * ceiling(2048 * scale))
} else {
  report("Signals on the GPU; the peer is CuPy, where installed", rbind(
    resident_transforms(), stream_rows(1, 2000, c(NA, NA)),
    stream_rows(ceiling(256 * sqrt(scale)), 1000, c(75, 75)), decision_row()
  ))
  report_resident_signals(runs, 512 * ceiling(2048 * scale))
}
