# Device versions of the functions that reshape, reorder and repeat.

#' @param x A GPUArray with elements.
#' @param name String, for the trace.
#' @param length Number.
#' @return `x` itself if it has that length, or else a vector of it recycled.
#' @noRd
recycled_to <- function(x, name, length) {
  if (length(x) == length) x else strided(x, name, length(x), 1, length = length)
}

#' @param data,nrow,ncol,byrow,dimnames As for `base::matrix()`.
#' @noRd
device_matrix <- function(data, nrow, ncol, byrow = FALSE, dimnames = NULL) {
  size <- length(data)
  given <- list(if (!missing(nrow)) gpu_read(nrow), if (!missing(ncol)) gpu_read(ncol))
  sound <- vapply(given, is_count, NA, least = 1) | c(missing(nrow), missing(ncol))
  if (!is_movable(data, 1) || !is_flag(byrow) || !all(sound)) {
    return(NULL)
  }
  rows <- given[[1L]] %||% ceiling(size / (given[[2L]] %||% 1))
  extents <- c(rows, given[[2L]] %||% ceiling(size / rows))
  # Base R has a warning for each way of not fitting.
  if (prod(extents) %% size != 0 || !are_counts(extents)) {
    return(NULL)
  }
  values <- recycled_to(data, "matrix", prod(extents))
  result <- if (byrow) t(reshaped(values, dim = rev(extents))) else reshaped(values, dim = extents)
  if (is.null(dimnames)) result else `dimnames<-`(result, dimnames)
}

#' @param data,dim,dimnames As for `base::array()`.
#' @noRd
device_array <- function(data = NA, dim = length(data), dimnames = NULL) {
  dim <- gpu_read(dim)
  if (!is.GPUArray(data) || !is_movable(data, 1) || !are_counts(dim)) {
    return(NULL)
  }
  result <- reshaped(recycled_to(data, "array", prod(dim)), dim = dim)
  if (is.null(dimnames)) result else `dimnames<-`(result, dimnames)
}

#' @export
aperm.GPUArray <- function(a, perm = NULL, ...) {
  device_or_base("aperm", device_aperm, aperm, a, perm, ...)
}

#' @param a,perm,resize,... As for `aperm()`.
#' @noRd
device_aperm <- function(a, perm, resize = TRUE, ...) {
  extents <- dim(a)
  axes <- seq_along(extents)
  perm <- if (is.character(perm)) match(perm, names(dimnames(a))) else perm %||% rev(axes)
  valid <- are_counts(perm) && length(perm) == length(axes) && all(axes %in% perm)
  if (!is_movable(a) || !valid || !isTRUE(resize)) {
    return(NULL)
  }
  values <- if (identical(as.integer(perm), 2:1)) {
    t(a)
  } else {
    strided(a, "aperm", extents[perm], cumprod(c(1, extents))[perm])
  }
  reshaped(values, dim = extents[perm], dimnames = dimnames(a)[perm])
}

#' @export
rev.GPUArray <- function(x) {
  size <- length(x)
  if (!holds_values(x) || size == 0L || length(dim(x)) == 1L) {
    return(NextMethod())
  }
  reshaped(strided(x, "rev", size, -1, start = size - 1), names = rev(names(x)))
}

#' @export
rep.GPUArray <- function(x, ...) {
  device_or_base("rep", device_rep, rep, x, ...)
}

# nolint start: object_name_linter. Base R names `length.out`.

#' @param x,times,length.out,each,... As for `rep()`.
#' @noRd
device_rep <- function(x, times = 1, length.out = NA, each = 1, ...) {
  times <- gpu_read(times)
  length.out <- gpu_read(length.out)
  each <- gpu_read(each)
  by_length <- !identical(length.out, NA)
  sound <- is_count(each, 1) && if (by_length) is_count(length.out) else are_counts(times)
  if (!is_movable(x, 1) || length(dim(x)) == 1L || !sound) {
    return(NULL)
  }
  size <- as.double(length(x)) * each
  if (!by_length && length(times) > 1L) {
    return(if (length(times) == size) x[rep(seq_along(x), times = times, each = each)])
  }
  total <- if (by_length) length.out else size * times
  values <- strided(x, "rep", c(each, length(x)), c(0, 1), length = total)
  if (is.null(names(x))) {
    return(values)
  }
  reshaped(values, names = rep(names(x), each = each, length.out = total))
}

# R hands these two to a method for rep(), which would keep the names that they drop.
register_unnamed_repeats <- function() {
  repeat_to <- function(x, length.out) rep(reshaped(x), length.out = length.out)
  registerS3method("rep_len", "GPUArray", repeat_to, baseenv())
  registerS3method("rep.int", "GPUArray", function(x, times) rep(reshaped(x), times), baseenv())
}

# nolint end

#' @importFrom utils head
#' @export
head.GPUArray <- function(x, ...) {
  if (is.null(dim(x))) NextMethod() else utils::head.matrix(x, ...)
}

#' @importFrom utils tail
#' @export
tail.GPUArray <- function(x, ...) {
  if (is.null(dim(x))) NextMethod() else utils::tail.matrix(x, ...)
}

#' @param x,nrow,ncol,names As for `base::diag()`.
#' @noRd
device_diag <- function(x, nrow = length(x), ncol = nrow, names = TRUE) {
  if (!is_movable(x, 1) || !is_flag(names)) {
    return(NULL)
  }
  if (length(dim(x)) == 2L) {
    return(if (missing(nrow) && missing(ncol)) diagonal_of(x, names))
  }
  # One number alone is the order of an identity matrix.
  if (nargs() == 1L && length(x) == 1L) {
    return(if (is_count(gpu_read(x), 1)) identity_like(x, gpu_read(x)))
  }
  if (length(dim(x)) < 2L && is_count(nrow, 1) && is_count(ncol, 1)) with_diagonal(x, nrow, ncol)
}

#' @param x A GPUArray or host matrix, with elements.
#' @param named Logical scalar: whether to keep names that the rows and columns share.
#' @noRd
diagonal_of <- function(x, named = FALSE) {
  kept <- seq_len(min(dim(x)))
  labels <- rownames(x)[kept]
  shared <- named && identical(labels, colnames(x)[kept])
  reshaped(strided(x, "diag", length(kept), nrow(x) + 1), names = if (shared) labels)
}

#' @param x A GPUArray vector, which is recycled.
#' @param rows,columns Whole numbers.
#' @noRd
with_diagonal <- function(x, rows, columns) {
  size <- min(rows, columns)
  # A part of no height gives the zeros its device and dtype.
  result <- .Call(C_bind, "diag", list(FALSE, x), c(as.double(rows) * columns, 0), 1)
  result[seq(1, by = rows + 1, length.out = size)] <- recycled_to(x, "diag", size)
  reshaped(result, dim = c(rows, columns))
}

#' @param x A GPUArray, which gives the device and, if it is f32, the dtype.
#' @param order Whole number.
#' @noRd
identity_like <- function(x, order) {
  with_diagonal(.Call(C_bind, "diag", list(1, x), c(1, 0), 1), order, order)
}
