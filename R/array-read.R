#' Bring an array back as a plain R value
#'
#' `gpu_read()` keeps the shape and names. [as.vector()], [as.matrix()], [as.array()],
#' [as.double()], [as.integer()], [as.logical()], [as.list()] and [as.data.frame()] then convert as
#' they do for any R value. f32 comes back as doubles. None of these counts as a `host_read`. The
#' exception is `as.matrix()` of what [dist()] gives, which stays on the device.
#'
#' @param x A GPUArray. Anything else is returned as it is.
#' @return A vector or array of R's own type, with none of gpuarray's attributes.
#' @examples
#' x <- gpu_array(matrix(1:4, 2))
#' gpu_read(x * 2L)
#' as.vector(x)
#' @export
gpu_read <- function(x) {
  if (is.list(x) && is_gpu_sparse(x)) read_sparse(x) else .Call(C_read, x, "gpu_read", FALSE)
}

#' @export
as.vector.GPUArray <- function(x, mode = "any") {
  if (is_tracked(x) && is.character(mode) && length(mode) == 1L) {
    x <- switch(mode,
      any = ,
      numeric = ,
      double = return(reshaped(x)),
      list = return(as.list(x)),
      character = untracked_for_text(x),
      integer = ,
      logical = untracked(x),
      x
    )
  }
  as.vector(if (identical(mode, "any")) read_flat(x) else gpu_read(x), mode)
}

#' Base R would copy the elements a second time, to drop their attributes
#' @param x A GPUArray.
#' @noRd
read_flat <- function(x) {
  gpu_read(if (length(x) > 1024L && is_resident(x)) reshaped(x) else x)
}

#' @export
as.double.GPUArray <- function(x, ...) {
  if (is_tracked(x)) reshaped(x) else as.double(read_flat(x))
}

#' @export
as.integer.GPUArray <- function(x, ...) {
  as.integer(read_flat(untracked(x)))
}

#' @export
as.logical.GPUArray <- function(x, ...) {
  as.logical(read_flat(untracked(x)))
}

#' @export
as.complex.GPUArray <- function(x, ...) {
  as.complex(gpu_read(x))
}

#' @export
as.matrix.GPUArray <- function(x, ...) {
  if (holds_distances(x)) {
    return(distance_matrix(x))
  }
  if (is_tracked(x)) as_columns(x) else as.matrix(gpu_read(x), ...)
}

#' @export
as.array.GPUArray <- function(x, ...) {
  if (is_tracked(x)) change_attributes(x, as.array) else as.array(gpu_read(x), ...)
}

#' @export
as.list.GPUArray <- function(x, ...) {
  if (!is_tracked(x)) {
    return(as.list(gpu_read(x), ...))
  }
  lapply(stats::setNames(seq_along(x), names(x)), function(i) x[[i]])
}

# nolint start: object_name_linter. Base R names the argument.
#' @export
as.data.frame.GPUArray <- function(x, row.names = NULL, optional = FALSE, ...) {
  if (is_tracked(x) && is.null(dim(x))) {
    return(as.data.frame.vector(x, row.names, optional, nm = deparse1(substitute(x))))
  }
  plain <- gpu_read(x)
  if (length(dim(plain)) > 1L) {
    return(as.data.frame(plain, row.names = row.names, optional = optional, ...))
  }
  # The column of a vector is named after the caller's expression.
  frame <- as.data.frame(plain, row.names = row.names, optional = optional, ...)
  if (!optional) {
    names(frame) <- deparse1(substitute(x))
  }
  frame
}
# nolint end
