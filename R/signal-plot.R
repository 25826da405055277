#' Draw a spectrogram or a power spectrum
#'
#' A spectrogram has time across, frequency up, and level as colour, with a key. Complex values are
#' drawn in decibels. Real values, such as `Mod()` of them, are drawn as they are. One with more
#' than 2,000 frames or frequencies is drawn by the largest value in each group, so that no click or
#' tone is lost. A spectrum has a line for each channel, on a logarithmic axis unless some value is
#' negative.
#'
#' @param x The result of [gpu_stft()] or [gpu_welch()].
#' @param channel A whole number or a name: the channel to draw.
#' @param range A positive number: the decibels below the peak that get a colour of their own.
#' @param col Colours, from low to high or by channel.
#' @param xlab,ylab Strings. `NULL` gives the units, which are seconds and hertz if the sample rate
#'   is known.
#' @param log String, as for [plot.default()], or `NULL`.
#' @param ... Other arguments of [image()] or [matplot()].
#' @return `x`, invisibly.
#' @examples
#' time <- (0:7999) / 8000
#' tones <- cbind(rising = sinpi(2000 * time^2), steady = sinpi(880 * time))
#' plot(gpu_stft(tones, sample_rate = 8000), channel = "rising")
#' plot(gpu_welch(tones, sample_rate = 8000))
#' @export
plot.gpu_spectrogram <- function(x, channel = 1, range = 80,
                                 col = grDevices::hcl.colors(64, "Inferno"), xlab = NULL,
                                 ylab = NULL, ...) {
  values <- channel_of(x, channel)
  levels <- if (is.complex(values)) Mod(values) else values + 0
  levels[!is.finite(levels)] <- NA
  by_frequency <- thinned(levels, attr(x, "frequency"))
  by_time <- thinned(t(by_frequency$values), attr(x, "time"))
  levels <- by_time$values
  if (is.complex(values)) {
    peak <- 20 * log10(max(levels, 1e-300, na.rm = TRUE))
    limits <- peak - c(positive_number(range, "range"), 0)
    levels <- pmax(20 * log10(levels), limits[1L])
  } else {
    limits <- if (all(is.na(levels))) 0:1 else base::range(levels, na.rm = TRUE)
  }
  settings <- list(
    xlab = xlab %||% unit_label(x, "Time (s)", "Time (samples)"), zlim = limits, col = col,
    ylab = ylab %||% frequency_label(x),
    useRaster = identical(grDevices::dev.capabilities("rasterImage")$rasterImage, "yes") &&
      is.null(list(...)$log)
  )
  settings[...names()] <- NULL
  settings <- base::c(settings, list(...))
  draw <- function(...) graphics::image(by_time$places, by_frequency$places, levels, ...)
  do.call(draw, settings, quote = TRUE)
  draw_key(settings$zlim, col, if (is.complex(values)) " dB")
  invisible(x)
}

#' @rdname plot.gpu_spectrogram
#' @export
plot.gpu_spectrum <- function(x, col = NULL, xlab = NULL, ylab = NULL, log = NULL, ...) {
  power <- as.matrix(spectral_values(x))
  frequency <- attr(x, "frequency")
  check_axes(power, length(frequency))
  log <- log %||% if (!any(power < 0, na.rm = TRUE) && any(power > 0, na.rm = TRUE)) "y" else ""
  power[grepl("y", log) & power <= 0] <- NA
  if (!any(is.finite(power))) {
    abort("argument", "`x` has no finite values to draw; NA in a signal spoils its whole spectrum")
  }
  col <- col %||% grDevices::hcl.colors(ncol(power), "Dark 3")
  shown <- !grepl("x", log) | frequency > 0
  draw <- function(type = "l", lty = 1, ...) {
    graphics::matplot(
      frequency[shown], power[shown, , drop = FALSE],
      type = type, lty = lty, col = col, log = log, xlab = xlab %||% frequency_label(x),
      ylab = ylab %||% "Power density", ...
    )
    lty
  }
  lty <- draw(...)
  if (ncol(power) %in% 2:12) {
    labels <- colnames(power) %||% seq_len(ncol(power))
    graphics::legend("topright", legend = labels, col = col, lty = lty, bty = "n")
  }
  invisible(x)
}

#' @export
print.gpu_spectrogram <- function(x, ...) {
  cat(
    "<spectrogram: ", shape_text(x), ", of frequencies up to ", format(max(attr(x, "frequency"))),
    " and times up to ", format(max(attr(x, "time"))), ">\n",
    sep = ""
  )
  invisible(x)
}

#' @export
print.gpu_spectrum <- function(x, ...) {
  cat("<power spectrum, of frequencies up to ", format(max(attr(x, "frequency"))), ">\n", sep = "")
  print(spectral_values(x), ...)
  invisible(x)
}

# drop() leaves the class "matrix" on what is then a vector.
#' @export
as.data.frame.gpu_spectrum <- function(x, ...) {
  as.data.frame(spectral_values(x), ...)
}

# The default method would keep the class, and lose the frequencies.
#' @export
diff.gpu_spectrum <- function(x, ...) {
  diff(spectral_values(x), ...)
}

#' @export
diff.gpu_spectrogram <- diff.gpu_spectrum

#' @param x A spectrum or spectrogram.
#' @return Its numbers on the host, with their shape and names alone.
#' @noRd
spectral_values <- function(x) {
  x <- gpu_read(x)
  attributes(x) <- attributes_among(x)
  x
}

#' t() and others keep the attributes of values that they move
#' @param values An array.
#' @param extents Whole numbers: those that its first axes must have.
#' @noRd
check_axes <- function(values, extents) {
  if (!identical(dim(values)[seq_along(extents)], extents)) {
    refuse_shape(values, "x", "as it was made, with ", extents[1L], " frequencies down its rows")
  }
}

#' @inheritParams plot.gpu_spectrogram
#' @return A matrix on the host.
#' @noRd
channel_of <- function(x, channel) {
  check_axes(x, lengths(list(attr(x, "frequency"), attr(x, "time"))))
  channels <- prod(dim(x)[-(1:2)])
  place <- if (is.character(channel)) match(channel, dimnames(x)[3L][[1L]]) else channel
  if (!is_count(place, 1) || place > channels) {
    abort(
      "argument", "`channel` is ", describe(channel), ", and `x` has ", counted(channels, "channel")
    )
  }
  base::matrix(spectral_values(if (channels > 1) x[, , place] else x), nrow(x))
}

#' @param values A double matrix.
#' @param places Evenly spaced numbers, one for each row.
#' @return A list of the two, with at most 2,000 rows.
#' @noRd
thinned <- function(values, places) {
  group <- ceiling(nrow(values) / 2000)
  if (group == 1) {
    return(list(values = values, places = places))
  }
  firsts <- seq(1, nrow(values), by = group)
  largest <- values[firsts, , drop = FALSE]
  for (k in seq_len(group - 1)) {
    largest <- pmax(largest, values[pmin(firsts + k, nrow(values)), , drop = FALSE], na.rm = TRUE)
  }
  list(values = largest, places = places[firsts] + (places[2L] - places[1L]) * (group - 1) / 2)
}

#' @inheritParams spectral_values
#' @param timed,untimed Strings: for a known sample rate, and otherwise.
#' @noRd
unit_label <- function(x, timed, untimed) {
  if (is.null(attr(x, "sample_rate"))) untimed else timed
}

#' @inheritParams spectral_values
#' @noRd
frequency_label <- function(x) {
  unit_label(x, "Frequency (Hz)", "Frequency (cycles a sample)")
}

#' A strip of the colours over the plot's right corner. It leaves the margins alone, so that lines
#' can be added to the plot.
#' @param limits Two numbers.
#' @param col Colours.
#' @param unit `NULL` or a string.
#' @noRd
draw_key <- function(limits, col, unit) {
  edges <- graphics::grconvertX(seq(0.72, 0.9, length.out = length(col) + 1L), "npc")
  top <- graphics::grconvertY(1, "npc", "inches")
  heights <- graphics::grconvertY(top + c(0.05, 0.1, 0.15), "inches")
  graphics::rect(
    edges[-length(edges)], heights[1L], edges[-1L], heights[3L],
    col = col, border = col, xpd = NA
  )
  graphics::text(
    base::range(edges), heights[2L], paste0(signif(limits, 3), unit),
    pos = c(2, 4), offset = 0.3, cex = 0.75, xpd = NA
  )
}
