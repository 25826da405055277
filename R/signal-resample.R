#' Change a signal's sample rate by a ratio
#'
#' This is SciPy's `resample_poly()` with its defaults. The signal is taken to be zero beyond its
#' ends. A low-pass filter with no delay keeps out the frequencies that the lower of the two rates
#' cannot hold: a sinc of ten lobes on each side, in a Kaiser window with beta 5. The work is in
#' double precision. NA spoils the outputs within about 14 samples of it, at the lower rate.
#'
#' @inheritSection offload_manager Host data without a manager
#' @inheritParams gpu_filter
#' @param up,down Whole numbers: the new rate is `up / down` times the old. They may be the two
#'   rates themselves. In lowest terms each is at most 2^18.
#' @return A signal of `ceiling(NROW(x) * up / down)` samples in each channel, with any
#'   `sample_rate` of `x` scaled. It is a GPUArray if `x` is, and otherwise R data with a route.
#' @examples
#' tone <- structure(sinpi(2 * 440 * (0:44099) / 44100), sample_rate = 44100)
#' faster <- gpu_resample(tone, 48000, 44100)
#' length(faster)
#' attr(faster, "sample_rate")
#' @export
gpu_resample <- function(x, up = 1, down = 1) {
  ratio <- lowest_terms(checked_count(up, "up"), checked_count(down, "down"))
  if (max(ratio) > 2^18) {
    abort("limit", "the ratio is ", ratio[1L], " / ", ratio[2L], ", and each term's limit is 2^18")
  }
  rate <- rate_of(x)
  x <- signal_columns(x, "x")
  delay <- if (max(ratio) > 1) 10 * max(ratio) else 0
  count <- (NROW(x) * ratio[1L] + ratio[2L] - 1) %/% ratio[2L]
  shape <- channel_shape(x, count)
  bank <- resampling_bank(ratio, delay)
  sizes <- list(
    length = NROW(x), channels = NCOL(x), down = ratio[2L], delay = delay, count = count
  )
  values <- by_complex_parts(x, "resample", function(x) .Call(C_resample, x, bank, sizes))
  with_shape(values, base::c(shape, list(sample_rate = if (!is.null(rate)) rate * up / down)))
}

#' @param first,second Whole numbers.
#' @return A double vector of two.
#' @noRd
lowest_terms <- function(first, second) {
  pair <- as.double(c(first, second))
  while (pair[2L] > 0) {
    pair <- c(pair[2L], pair[1L] %% pair[2L])
  }
  c(first, second) / pair[1L]
}

#' @param ratio Double vector: `up` and `down`.
#' @param delay Number: the filter's taps on each side of its middle.
#' @return A double matrix: the `bank` of src/shared/resampling.h.
#' @noRd
resampling_bank <- function(ratio, delay) {
  place <- seq_len(delay) / max(ratio)
  kaiser <- base::besselI(5 * sqrt(1 - (place / 10)^2), 0) / base::besselI(5, 0)
  side <- sinpi(place) / (pi * place) * kaiser
  taps <- c(rev(side), 1, side)
  up <- ratio[1L]
  rows <- 4 * ceiling(length(taps) / up / 4)
  padded <- c(taps * up / sum(taps), numeric(rows * up - length(taps)))
  base::matrix(padded, rows, byrow = TRUE)[rows:1, , drop = FALSE]
}
