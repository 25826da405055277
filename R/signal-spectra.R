#' Short-time Fourier transform
#'
#' `gpu_stft()` gives the spectrum of each frame of a real signal, as SciPy's `stft()` does with its
#' defaults. The first frame is centred on the first sample, and zeros fill the frames at each end.
#' Values are divided by the sum of the window, so a sine of amplitude 1 peaks at 0.5. Only the
#' frequencies from 0 to half the sample rate are given. NA spoils the frames that hold it.
#'
#' `gpu_istft()` gives the signal back, as SciPy's `istft()` does. If the spectra have been changed,
#' it gives the signal whose own are nearest to them. Arithmetic and assignment keep the settings
#' that it needs, so `gpu_istft(spectra * mask)` is enough. Subscripts drop them, and then you
#' must give `hop` and any other setting that was not the default. The work is in double precision.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param x For `gpu_stft()`, real numbers: a vector, or a matrix or data frame with a column for
#'   each channel. For `gpu_istft()`, what that gave. Either may be a GPUArray.
#' @param size A whole number from 2 to 2^24: the samples in a frame. `NULL` is the length of a
#'   numeric `window`, or else 256, or all of a shorter signal.
#' @param hop A whole number: the samples from one frame to the next. `NULL` is half of `size`.
#' @param window `"hann"`, `"hamming"`, `"blackman"`, `"bartlett"` or `"rectangular"`, in the
#'   periodic form that SciPy uses; or `size` numbers; or a function of `size` that gives them.
#' @param sample_rate A positive number: samples a second. `NULL` is the attribute of that name, as
#'   [dsp_read()] sets it, or the frequency of a time series, or else 1.
#' @param length A whole number: the samples to give. `NULL` is those of the original signal if `x`
#'   records them, and otherwise all that the frames span.
#' @return `gpu_stft()` gives a complex array of frequencies x frames, with a third axis of channels
#'   if `x` is a matrix. It has the class `gpu_spectrogram`, and the attributes `frequency` and
#'   `time`. For `gpu_istft()`, `NULL` for any setting is the one that `x` records. Both give a
#'   GPUArray for a GPUArray, and otherwise R data with a route.
#' @seealso [plot.gpu_spectrogram()], [gpu_welch()] and `vignette("signals", "gpuarray")`.
#' @examples
#' time <- (0:7999) / 8000
#' chirp <- sinpi(2000 * time^2)
#' spectra <- gpu_stft(chirp, size = 128, sample_rate = 8000)
#' plot(spectra)
#' max(abs(gpu_istft(spectra) - chirp))
#' @export
gpu_stft <- function(x, size = NULL, hop = NULL, window = "hann", sample_rate = NULL) {
  rate <- given_rate(sample_rate, x)
  x <- signal_columns(real_numbers(x, "x"), "x")
  framing <- checked_framing(size, hop, window, NROW(x))
  size <- length(framing$window)
  hop <- framing$hop
  if (NROW(x) == 0L) {
    refuse_shape(x, "x", "at least one sample")
  }
  frames <- ceiling((NROW(x) - size %% 2) / hop) + 1
  shape <- channel_shape(x, c(size %/% 2 + 1, frames))
  sizes <- frame_sizes(x, hop, frames, 1 / window_sum(framing$window), lead = size %/% 2)
  values <- .Call(C_frames, x, framing$window, "stft", sizes)
  spectral(values, "gpu_spectrogram", base::c(shape, list(
    frequency = bin_frequencies(size, rate), time = (seq_len(frames) - 1) * hop / (rate %||% 1),
    sample_rate = rate, framing = base::c(framing, list(length = NROW(x)))
  )))
}

#' @rdname gpu_stft
#' @export
gpu_istft <- function(x, size = NULL, hop = NULL, window = NULL, length = NULL) {
  known <- attr(x, "framing", exact = TRUE)
  rate <- rate_of(x)
  # Of the ways to drop a class, only unclass() copies no numbers.
  x <- plain_numbers(if (identical(oldClass(x)[1L], "gpu_spectrogram")) unclass(x) else x, "x")
  if (!base::length(dim(x)) %in% 2:3 || nrow(x) < 2L || ncol(x) == 0L) {
    refuse_shape(x, "x", "frequencies x frames, with any channels on a third axis")
  }
  if (is.null(known) && is.null(hop)) {
    warn(
      "framing", "`x` does not record how its frames were cut, so they are taken to overlap by ",
      "half; give the `hop`, `size` and `window` that made it"
    )
  }
  window <- window %||% known$window %||% "hann"
  usual_size <- if (is.null(known)) 2 * nrow(x) - 2 else base::length(known$window)
  framing <- checked_framing(
    size %||% if (!is.numeric(window)) usual_size, hop %||% known$hop, window
  )
  size <- base::length(framing$window)
  if (nrow(x) != size %/% 2 + 1) {
    refuse_shape(x, "x", size %/% 2 + 1, " frequencies x frames, for frames of ", size, " samples")
  }
  length <- joined_length(length %||% known$length, framing, ncol(x))
  channels <- dim(x)[-(1:2)]
  sizes <- list(
    length = length, channels = prod(channels), hop = framing$hop, frames = ncol(x),
    scale = window_sum(framing$window) / size, lead = size %/% 2, centred = FALSE
  )
  shape <- if (base::length(channels) > 0L) {
    list(dim = c(length, channels), dimnames = matrix_names(NULL, dimnames(x)[[3L]]))
  }
  values <- .Call(C_frames, x, framing$window, "istft", sizes)
  with_shape(values, base::c(shape, list(sample_rate = rate)))
}

#' Power spectral density by Welch's method
#'
#' The mean of the power spectra of overlapping frames, as SciPy's `welch()` gives with its
#' defaults. Each frame's own mean is taken from it first. The density is one-sided and for each
#' unit of frequency, so its sum times the step between frequencies estimates the variance. Longer
#' frames tell nearer frequencies apart, and shorter ones give a steadier estimate. NA spoils its
#' whole channel. The work is in double precision.
#'
#' @inheritSection offload_manager Host data without a manager
#' @inheritParams gpu_stft
#' @param x Real numbers: a vector, or a matrix or data frame with a column for each channel, on the
#'   host or as a GPUArray. It has at least `size` samples.
#' @return A vector, or a matrix of frequencies x channels, of class `gpu_spectrum`, with the
#'   attribute `frequency`. It is a GPUArray if `x` is, and otherwise R data with a route.
#' @seealso [plot.gpu_spectrum()]
#' @examples
#' power <- gpu_welch(sunspot.month, size = 1024)
#' 1 / attr(power, "frequency")[which.max(power)]
#' plot(power, xlab = "Cycles a year")
#' @export
gpu_welch <- function(x, size = NULL, hop = NULL, window = "hann", sample_rate = NULL) {
  rate <- given_rate(sample_rate, x)
  x <- signal_columns(real_numbers(x, "x"), "x")
  framing <- checked_framing(size, hop, window, NROW(x))
  size <- length(framing$window)
  if (NROW(x) < size) {
    refuse_shape(x, "x", "at least one frame of ", size, " samples in each channel")
  }
  frames <- (NROW(x) - size) %/% framing$hop + 1
  scale <- 1 / sqrt(frames * (rate %||% 1) * sum(framing$window^2))
  sizes <- frame_sizes(x, framing$hop, frames, scale, centred = TRUE)
  values <- .Call(C_frames, x, framing$window, "welch", sizes)
  facts <- list(frequency = bin_frequencies(size, rate), sample_rate = rate)
  spectral(values, "gpu_spectrum", base::c(channel_shape(x, size %/% 2 + 1), facts))
}

#' @param sample_rate,x As given by the user.
#' @return A number, or `NULL` if neither says.
#' @noRd
given_rate <- function(sample_rate, x) {
  if (is.null(sample_rate)) rate_of(x) else positive_number(sample_rate, "sample_rate")
}

#' @param size Whole number.
#' @param rate The result of `given_rate()`.
#' @noRd
bin_frequencies <- function(size, rate) {
  (0:(size %/% 2)) * (rate %||% 1) / size
}

#' @param x The result of `signal_columns()`.
#' @param hop,frames,scale,lead,centred As in `ga_framing`, in src/shared/frames.h.
#' @noRd
frame_sizes <- function(x, hop, frames, scale, lead = 0, centred = FALSE) {
  list(
    length = NROW(x), channels = NCOL(x), hop = hop, frames = frames, scale = scale, lead = lead,
    centred = centred
  )
}

#' The implicit classes stay, so that other generics still find their methods for a matrix
#' @param values A flat result.
#' @param class String.
#' @param shape A list of other attributes.
#' @noRd
spectral <- function(values, class, shape) {
  implicit <- list("numeric", c("matrix", "array"), "array")[[max(length(shape$dim), 1L)]]
  shape$class <- c(if (is.object(values)) "GPUArray", class, implicit)
  with_shape(values, shape)
}

# ---- Frames and windows ----

# Each is a function of the place in the frame, from 0 up to 1.
named_windows <- list(
  hann = function(place) 0.5 - 0.5 * cospi(2 * place),
  hamming = function(place) 0.54 - 0.46 * cospi(2 * place),
  blackman = function(place) 0.42 - 0.5 * cospi(2 * place) + 0.08 * cospi(4 * place),
  bartlett = function(place) 1 - abs(2 * place - 1),
  rectangular = function(place) rep(1, length(place))
)

window_synonyms <- c(hanning = "hann", boxcar = "rectangular")

#' @param size,hop,window As given by the user.
#' @param samples Number: those in a channel.
#' @return A list: the `window` as doubles, and the `hop`.
#' @noRd
checked_framing <- function(size, hop, window, samples = Inf) {
  size <- size %||% if (is.numeric(window)) length(window) else max(min(256, samples), 2)
  size <- checked_count(checked_block_size(size, "size"), "size", least = 2)
  hop <- checked_count(hop %||% (size - size %/% 2), "hop")
  if (is.character(window)) {
    name <- chosen_from(window, c(names(named_windows), names(window_synonyms)))
    if (is.null(name)) {
      abort(
        "argument", "`window` is ", describe(window), "; it must be numbers, a function, or one ",
        "of ", toString(dQuote(names(named_windows), FALSE))
      )
    }
    shape <- named_windows[[name]] %||% named_windows[[window_synonyms[[name]]]]
    return(list(window = shape((seq_len(size) - 1) / size), hop = hop))
  }
  window <- finite_numbers(gpu_read(if (is.function(window)) window(size) else window), "window")
  if (length(window) != size) {
    refuse_shape(window, "window", "the ", size, " samples of a frame")
  }
  if (all(window == 0)) {
    abort("argument", "`window` is all zeros")
  }
  list(window = as.double(window), hop = hop)
}

#' @param window Double vector.
#' @noRd
window_sum <- function(window) {
  if (abs(sum(window)) <= 1e-12 * sum(abs(window))) {
    abort("argument", "`window` sums to 0, and the spectra are divided by that sum")
  }
  sum(window)
}

#' Refuse frames that leave a sample with no weight, since nothing then tells its value
#' @param length As given by the user, or `NULL`.
#' @param framing The result of `checked_framing()`.
#' @param frames Whole number.
#' @return The samples to give.
#' @noRd
joined_length <- function(length, framing, frames) {
  size <- base::length(framing$window)
  hop <- framing$hop
  span <- (frames - 1) * as.double(hop) + size %% 2
  length <- if (is.null(length)) span else finite_number(length, "length")
  if (length != trunc(length) || length < 0 || length > span) {
    abort("argument", "`length` is ", length, "; it must be a whole number up to ", span)
  }
  if (hop > size || has_gaps(framing$window, hop, frames)) {
    abort(
      "argument", "with `hop` = ", hop, ", this window of ", size, " samples gives some samples ",
      "no weight, so the transform has no inverse; use a smaller `hop`"
    )
  }
  length
}

#' Enough frames to show both ends and the middle are joined, as the inverse would join them
#' @inheritParams window_sum
#' @param hop,frames Whole numbers.
#' @noRd
has_gaps <- function(window, hop, frames) {
  size <- length(window)
  weighs <- abs(window) > 1e-10 * max(abs(window))
  frames <- min(frames, ceiling(size / hop) + 2)
  # Each sample counts the weighted places in its own phase of the frames that reach it.
  spans <- ceiling(size / hop)
  by_phase <- base::matrix(c(weighs, logical(spans * hop - size)), hop)
  running <- c(0, cumsum(t(by_phase)))
  samples <- size %/% 2 + seq_len((frames - 1) * hop + size %% 2) - 1
  first <- samples %% hop * spans + 1
  step <- samples %/% hop
  any(running[first + pmin(step + 1, spans)] == running[first + pmax(step - frames + 1, 0)])
}
