# kronecker().

# nolint start: object_name_linter. Base R names these arguments.

#' @param X,Y,FUN,make.dimnames,... As for `kronecker()`.
#' @noRd
masked_kronecker <- function(X, Y, FUN = "*", make.dimnames = FALSE, ...) {
  if (!identical(FUN, "*")) {
    FUN <- match.fun(FUN)
  }
  device_kronecker(X, Y, FUN, make.dimnames, ...) %||% with_error_class("argument", {
    on_host("kronecker", base::kronecker, X, Y, FUN, make.dimnames, ...)
  })
}

#' Each axis of the result is two, of which the faster is `Y`'s, so one broadcast makes it
#' @inheritParams masked_kronecker
#' @noRd
device_kronecker <- function(X, Y, FUN, make.dimnames, ...) {
  if (!is_movable(X, 1) || !is_movable(Y, 1) || !is_flag(make.dimnames)) {
    return(NULL)
  }
  rank <- max(length(extents_of(X)), length(extents_of(Y)))
  padded <- function(x) c(extents_of(x), rep(1, rank))[seq_len(rank)]
  if (!are_counts(padded(X) * padded(Y)) || (identical(FUN, "*") && ...length() > 0L)) {
    return(NULL)
  }
  x <- reshaped(placed_beside(X, Y), dim = c(rbind(1, padded(X))))
  y <- reshaped(placed_beside(Y, x), dim = c(rbind(padded(Y), 1)))
  values <- if (identical(FUN, "*")) {
    if (is.double(y)) x * y else as_float(x) * y
  } else {
    extents <- dim(x) * dim(y)
    FUN(reshaped(gpu_broadcast(x, extents)), reshaped(gpu_broadcast(y, extents)), ...)
  }
  dim(values) <- padded(X) * padded(Y)
  if (make.dimnames && !is.null(c(axis_names(X), axis_names(Y)))) {
    dimnames(values) <- lapply(seq_len(rank), function(axis) {
      labels <- function(x) axis_names(x)[axis][[1L]] %||% character(padded(x)[axis])
      paste(rep(labels(X), each = padded(Y)[axis]), labels(Y), sep = ":")
    })
  }
  values
}

# The methods package has an S4 generic of this name, which Matrix shares.
#' @importFrom methods kronecker
lapply(c("GPUArray", "array", "numeric", "logical", "complex"), function(other) {
  setMethod("kronecker", c("GPUArray", other), masked_kronecker)
  setMethod("kronecker", c(other, "GPUArray"), masked_kronecker)
})

# nolint end
