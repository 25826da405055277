#' Convolve images with a kernel
#'
#' True convolution in two dimensions, with zeros around the image, as SciPy's `convolve2d()`. The
#' work is in double precision. Kernels of up to 256 elements are summed directly. Larger ones go by
#' Fourier transforms, with rounding errors in proportion to the largest outputs. NA or an infinity
#' affects only the outputs that it reaches; with one present, every kernel is summed directly.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param x A numeric or complex matrix, or an array of three axes whose planes, such as colours,
#'   are convolved one by one; on the host or as a GPUArray.
#' @param kernel A numeric or complex matrix.
#' @param type String: as for [gpu_convolve()], along each axis. For `"valid"` one operand must be
#'   at least as large as the other along both.
#' @return A matrix or array. It is a GPUArray if either operand is, and otherwise R data with a
#'   route.
#' @examples
#' sobel <- c(1, 2, 1) %o% c(1, 0, -1)
#' image(gpu_convolve2(volcano, sobel, "valid"))
#' @export
gpu_convolve2 <- function(x, kernel, type = "full") {
  x <- plain_numbers(x, "x")
  kernel <- plain_numbers(kernel, "kernel")
  if (!length(dim(x)) %in% 2:3) {
    refuse_shape(x, "x", "a matrix, or an array of three axes")
  }
  if (length(dim(kernel)) != 2L || length(kernel) == 0L) {
    refuse_shape(kernel, "kernel", "a matrix of at least one number")
  }
  extents <- as.double(dim(x)[1:2])
  outputs <- vapply(1:2, function(a) wanted_outputs(extents[a], dim(kernel)[a], type), numeric(2L))
  if (identical(chosen_from(type, "valid"), "valid") && prod(extents - dim(kernel)) < 0) {
    refuse_shape(kernel, "kernel", "within `x` or around it, for type = \"valid\"")
  }
  shape <- list(dim = checked_extents(c(outputs[2L, ], dim(x)[-(1:2)]), "x"))
  sizes <- c(extents, dim(kernel), t(outputs), prod(dim(x)[-(1:2)]))
  # A transform would spread NA or an infinity everywhere.
  direct <- min(length(kernel), prod(extents)) <= 256 || !is_all_finite(x) || !is_all_finite(kernel)
  values <- by_complex_parts(kernel, "convolve", function(kernel) {
    by_complex_parts(x, "convolve", function(x) .Call(C_convolve_planes, x, kernel, sizes, direct))
  })
  with_shape(values, shape)
}
