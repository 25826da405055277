#' Fast Fourier transform
#'
#' These are [stats::fft()] and [stats::mvfft()], with the same conventions: neither direction is
#' normalised, and an array is transformed along every axis. `fft()` and `mvfft()` run on the device
#' for a GPUArray and call the originals for anything else. `gpu_fft()` takes host data too.
#'
#' A GPU uses cuFFT. The CPU backend uses FFTW if the package was built with it, and otherwise
#' `stats::fft()`; [gpu_info()] says which. cuFFT and FFTW are quick for any length, primes too.
#' The last 32 plans are kept on each device. NA or an infinity spoils the whole transform, and may
#' come back as NaN. If the working memory that FFTW may need is not free, the error has the class
#' `gpuarray_memory`.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param x Numeric, logical or complex: a vector, matrix or array.
#' @param inverse Logical scalar: whether the exponent is positive.
#' @return For a GPUArray, a GPUArray of c128, or of c64 for single precision. For host data,
#'   `gpu_fft()` gives complex R data whose only extra attribute is the route.
#' @examples
#' x <- gpu_array(as.vector(sunspot.year) - mean(sunspot.year))
#' power <- Mod(fft(x))[2:145]^2
#' length(x) / which.max(power)
#' gpu_fft(c(1, 0, 0, 0))
#' @export
gpu_fft <- function(x, inverse = FALSE) {
  # The steps below would take as long as a transform of 1,024 points.
  if (is.null(attributes(x)) && (is.complex(x) || is.double(x))) {
    return(.Call(C_fft, x, as.double(length(x)), inverse, "gpu_fft"))
  }
  x <- plain_numbers(x, "x")
  transformed(x, extents_of(x), inverse, "gpu_fft")
}

#' @param z,inverse As for `stats::fft()`.
#' @noRd
masked_fft <- function(z, inverse = FALSE) {
  transformed(plain_numbers(z, "z"), extents_of(z), inverse, "fft")
}

#' @inheritParams masked_fft
#' @noRd
masked_mvfft <- function(z, inverse = FALSE) {
  if (length(dim(z)) != 2L) {
    refuse_shape(z, "z", "a matrix, with a series in each column")
  }
  transformed(plain_numbers(z, "z"), extents_of(z)[1L], inverse, "mvfft")
}

#' @param x A GPUArray or host numbers, whose attributes the result keeps.
#' @param extents Double vector: those of the leading axes, along which to transform.
#' @param inverse As given by the user.
#' @param name String, for the trace.
#' @noRd
transformed <- function(x, extents, inverse, name) {
  values <- .Call(C_fft, x, extents, inverse, name)
  kept <- attributes(x)
  kept <- kept[names(kept) != "class" & names(kept) != "gpu_fallback"]
  if (length(kept) == 0L) values else with_shape(values, kept)
}

#' Give a flat result attributes, keeping its route
#' @param values A GPUArray, or host data with a route.
#' @param shape `NULL` or a named list of attributes.
#' @noRd
with_shape <- function(values, shape) {
  if (length(shape) == 0L) {
    return(values)
  }
  shape <- shape[lengths(shape) > 0L]
  if (is.object(values)) {
    return(.Call(C_reshape, values, shape, NULL))
  }
  attributes(values) <- base::c(shape, attributes(values))
  values
}

#' The CPU backend's transforms, where there is no FFTW
#' @param x Double or complex vector: a batch of arrays.
#' @param plan Double vector: a `ga_direction` from 1, and then the extents of one array.
#' @return A double or complex vector or matrix.
#' @noRd
transform_in_r <- function(x, plan) {
  direction <- c("forward", "inverse", "from real", "to real")[plan[1L]]
  inverse <- direction %in% c("inverse", "to real")
  extents <- plan[-1L]
  size <- prod(extents)
  bins <- size %/% 2 + 1
  if (direction == "to real") {
    x <- base::matrix(x, bins)
    x <- rbind(x, Conj(x[rev(seq_len(size - bins) + 1L), , drop = FALSE]))
  }
  x <- base::matrix(x, size)
  result <- if (length(extents) == 1L) {
    stats::mvfft(x, inverse)
  } else {
    base::apply(x, 2L, function(one) stats::fft(base::array(one, extents), inverse))
  }
  switch(direction,
    "from real" = result[seq_len(bins), ],
    "to real" = Re(result),
    result
  )
}
