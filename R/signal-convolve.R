#' Convolve signals with a kernel
#'
#' True convolution: element `i` of the full result is the sum of `x[j] * kernel[i - j + 1]`. That
#' is `convolve(x, rev(kernel), type = "open")` in base R. Each column of a matrix is a signal.
#'
#' Kernels of up to 32 taps are summed directly. Longer ones go by overlap-add, whose rounding
#' errors are in proportion to the largest outputs nearby, and so are not exact for whole numbers.
#' Either way NA or an infinity affects only the outputs that it reaches; near one, a long kernel is
#' as slow as the direct sum.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param x,kernel Numeric or complex vectors, matrices or data frames, on the host or as GPUArrays.
#'   They have the same number of columns, or one of them has one, which serves for all.
#' @param type String. For `n` samples and `m` taps, `"full"` gives all `n + m - 1` outputs.
#'   `"same"` gives the `n` that follow the first `(m - 1) %/% 2`. `"valid"` gives the `abs(n - m) +
#'   1` for which one operand lies wholly inside the other.
#' @return A vector, or a matrix if either operand is. If either is a GPUArray so is the result,
#'   which is f32 if `x` is and `kernel` is not a GPUArray of f64. Otherwise it is R data with a
#'   route. It has any `sample_rate` attribute of the operands, and there is a warning if they
#'   differ.
#' @seealso [dsp_convolution_node()] for a signal that arrives in blocks.
#' @examples
#' gpu_convolve(1:5, c(1, -1))
#' gpu_convolve(gpu_array(EuStockMarkets[1:500, ]), rep(1 / 100, 100), type = "valid")
#' @export
gpu_convolve <- function(x, kernel, type = "full") {
  rate <- common_rate(x, kernel)
  x <- signal_columns(x, "x")
  kernel <- signal_columns(kernel, "kernel")
  if (length(kernel) == 0L) {
    refuse_shape(kernel, "kernel", "at least one number")
  }
  if (NCOL(x) != NCOL(kernel) && NCOL(x) != 1L && NCOL(kernel) != 1L) {
    refuse_shape(kernel, "kernel", "one column, or the ", NCOL(x), " of `x`")
  }
  channels <- if (NCOL(x) == 1L) NCOL(kernel) else NCOL(x)
  outputs <- wanted_outputs(as.double(NROW(x)), NROW(kernel), type)
  shape <- if (is.matrix(x) || is.matrix(kernel)) {
    labels <- (
      if (NCOL(x) == channels) colnames(x)
    ) %||% if (NCOL(kernel) == channels) colnames(kernel)
    list(
      dim = checked_extents(c(outputs[2L], channels), "x"), dimnames = matrix_names(NULL, labels)
    )
  }
  sizes <- c(NROW(x), NROW(kernel), channels, outputs)
  values <- by_complex_parts(x, "convolve", function(x) {
    by_complex_parts(kernel, "convolve", function(kernel) .Call(C_convolve, x, kernel, sizes))
  })
  shape$sample_rate <- rate
  with_shape(values, shape)
}

#' @inheritParams gpu_convolve
#' @return `NULL` or a number.
#' @noRd
common_rate <- function(x, kernel) {
  rates <- base::c(attr(x, "sample_rate", exact = TRUE), attr(kernel, "sample_rate", exact = TRUE))
  if (length(rates) == 2L && isTRUE(rates[1L] != rates[2L])) {
    warn(
      "rate", "`x` has ", rates[1L], " samples a second and `kernel` has ", rates[2L], "; use ",
      "gpu_resample() to make them agree"
    )
  }
  rates[1L]
}

#' @param samples,taps Numbers.
#' @param type As given by the user.
#' @return Double vector: how many outputs of the full convolution to skip, and how many to keep.
#' @noRd
wanted_outputs <- function(samples, taps, type) {
  outputs <- switch(chosen_from(type, c("full", "same", "valid")) %||% "",
    full = c(0, samples + taps - 1),
    same = c((taps - 1) %/% 2, samples),
    valid = c(min(samples, taps) - 1, abs(samples - taps) + 1),
    abort("argument", "`type` is ", describe(type), "; it must be \"full\", \"same\" or \"valid\"")
  )
  if (samples == 0) c(0, 0) else outputs
}
