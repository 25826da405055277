# Filters, spectra, resampling and image convolution, beside SciPy and stats::filter().

#' Butterworth's low-pass filter, as SciPy's butter() designs it
#' @param order An even number.
#' @param cutoff Number: a share of half the sample rate.
#' @return A matrix of second-order sections.
butterworth <- function(order, cutoff) {
  k <- tanpi(cutoff / 2)
  damping <- 2 * sinpi((2 * seq_len(order / 2) - 1) / (2 * order))
  cbind(k^2, 2 * k^2, k^2, 1 + damping * k + k^2, 2 * k^2 - 2, 1 - damping * k + k^2)
}

#' @param count Whole number.
square_kernel <- function(count) {
  matrix(sin(seq_len(count^2)^2), count)
}

# Each has a title, and a call on host data. signal_peers.py has the same names.
signal_cases <- list(
  iir = list("IIR filter of order 4", quote(gpu_filter(x, b, a))),
  sos = list("4 second-order sections", quote(gpu_filter(x, sos = sos))),
  zero_phase = list("the same, zero phase", quote(gpu_filter(x, sos = sos, zero_phase = TRUE))),
  short_fir = list("FIR filter of 15 taps", quote(gpu_filter(x, taps[1:15]))),
  long_fir = list("FIR filter of 255 taps", quote(gpu_filter(x, taps))),
  stft = list("STFT, frames of 1,024", quote(gpu_stft(x, 1024))),
  istft = list("its inverse", quote(gpu_istft(spectra))),
  welch = list("Welch's spectrum", quote(gpu_welch(x, 1024))),
  up = list("resampling by 160 / 147", quote(gpu_resample(x, 160, 147))),
  down = list("resampling by 1 / 3", quote(gpu_resample(x, 1, 3))),
  small_kernel = list("image, 5 x 5", quote(gpu_convolve2(images, square_kernel(5), "same"))),
  large_kernel = list("image, 31 x 31", quote(gpu_convolve2(images, square_kernel(31), "same")))
)

#' @param x A matrix of samples x channels.
#' @return A list: the variables of `signal_cases`.
signal_data <- function(x) {
  halves <- butterworth(4, 0.2)
  product <- function(part) stats::convolve(halves[1, part], rev(halves[2, part]), type = "open")
  side <- floor(sqrt(nrow(x)))
  list(
    x = x, b = product(1:3), a = product(4:6), sos = butterworth(8, 0.2), taps = sin((1:255)^2),
    spectra = gpu_stft(x, 1024), images = array(x[seq_len(side^2), ], c(side, side, ncol(x)))
  )
}

#' @param folder String: that of this file.
#' @param runs,samples Whole numbers.
report_against_scipy <- function(folder, runs, samples) {
  x <- matrix(rnorm(8 * samples), samples)
  file <- tempfile()
  writeBin(c(x), file)
  peers <- start_peers(folder, "signal_peers.py", "scipy", file)
  on.exit(peers$stop())
  for (channels in c(1, 8)) {
    report(paste("Signals of", channels, "x", samples, "samples; the peer is SciPy"))
    data <- signal_data(x[, seq_len(channels), drop = FALSE])
    for (case in names(signal_cases)) {
      ours <- function() eval(signal_cases[[case]][[2]], data, globalenv())
      theirs <- function() peers$ask(channels, case)
      stopifnot(all.equal(mean(Mod(unclass(ours()))), theirs()[2]))
      times <- replicate(runs, c(rested(seconds_per_call(ours)), rested(theirs()[1])))
      times <- apply(times, 1, median)
      target <- if (channels == 1) 1 else 2
      report_rows(
        result_row(signal_cases[[case]][[1]], times[1], times[2], times[2] / times[1], target, "x")
      )
    }
  }
}

#' The same work on arrays that stay on a GPU
#' @inheritParams report_against_scipy
report_resident_signals <- function(runs, samples) {
  report(paste("Signals of 8 x", samples, "samples on the GPU"))
  data <- signal_data(matrix(rnorm(8 * samples), samples))
  resident <- c("x", "spectra", "images")
  data[resident] <- lapply(data[resident], gpu_array)
  for (case in signal_cases) {
    seconds <- alternating_medians(list(\() eval(case[[2]], data, globalenv())), runs)
    report_rows(result_row(case[[1]], seconds, NA, NA, NA, ""))
  }
}
