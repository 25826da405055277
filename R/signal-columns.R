# What the functions of signals share: a column is a channel, and a rate is an attribute.

#' @param x Any object.
#' @param name String: the argument's name.
#' @return A vector or matrix: a GPUArray or host numbers.
#' @noRd
signal_columns <- function(x, name) {
  x <- plain_numbers(x, name)
  if (length(dim(x)) > 2L) {
    refuse_shape(x, name, "a vector, or a matrix with a column for each channel")
  }
  if (length(dim(x)) == 1L) reshaped(x) else x
}

#' @param x A signal as given by the user.
#' @return Its samples a second, or `NULL`.
#' @noRd
rate_of <- function(x) {
  rate <- attr(x, "sample_rate", exact = TRUE) %||% if (stats::is.ts(x)) stats::frequency(x)
  if (!is.null(rate)) positive_number(rate, "sample_rate")
}

spectral_classes <- c("gpu_spectrogram", "gpu_spectrum")

#' Give a copy the attributes without which its numbers would be read in the wrong units
#' @param copy A GPUArray.
#' @param x The signal or spectra that it is a copy of.
#' @noRd
with_signal_facts <- function(copy, x) {
  facts <- attributes_among(x, c("sample_rate", "frequency", "time", "framing"))
  facts$class <- c("GPUArray", intersect(oldClass(x), spectral_classes), "numeric")
  with_shape(copy, base::c(attributes_among(copy), facts))
}

#' @param x The result of `signal_columns()`.
#' @param extents Numbers: those of each channel's result.
#' @return A list of attributes, with a last axis for the channels if `x` is a matrix.
#' @noRd
channel_shape <- function(x, extents) {
  labels <- if (!is.null(colnames(x))) base::c(vector("list", length(extents)), list(colnames(x)))
  extents <- c(extents, ncol(x)[is.matrix(x)])
  if (length(extents) > 1L) list(dim = checked_extents(extents, "x"), dimnames = labels)
}

#' Apply a linear operation on real numbers to the two parts of complex ones
#' @param x A GPUArray or host numbers.
#' @param family String, for the route.
#' @param operation A function of real numbers that gives a flat result.
#' @noRd
by_complex_parts <- function(x, family, operation) {
  if (!is.complex(x)) {
    return(operation(x))
  }
  parts <- list(operation(Re(x)), operation(Im(x)))
  result <- parts[[1L]] + 1i * parts[[2L]]
  if (is.object(result)) {
    return(reshaped(result, family = family))
  }
  structure(result, gpu_fallback = joint_route(parts))
}

#' In one pass and with no temporary. Numbers whose sum overflows may count as not finite.
#' @inheritParams by_complex_parts
#' @noRd
is_all_finite <- function(x) {
  if (is.double(x) && !is.object(x)) {
    return(.Call(C_all_finite, x))
  }
  if (is.double(x) || is.complex(x)) is.finite(gpu_read(sum(x))) else !anyNA(x)
}
