# outer(), sweep() and scale(): functions that stretch one operand along another's axes.

#' Whether `fn` is an operator, which broadcasts without the stretched copy being made
#' @param fn A function.
#' @noRd
broadcasts_itself <- function(fn) {
  operators <- c(`+`, `-`, `*`, `/`, `^`, `%%`, `%/%`, `==`, `!=`, `<`, `<=`, `>`, `>=`, `&`, `|`)
  is.primitive(fn) && any(vapply(operators, identical, NA, fn))
}

# nolint start: object_name_linter. With other names, an argument for `FUN` might match one.

#' A function that is given by name is looked up from the caller
#' @param X,Y,FUN,... As for `base::outer()`.
#' @noRd
masked_outer <- function(X, Y, FUN = "*", ...) {
  if (!identical(FUN, "*")) {
    FUN <- match.fun(FUN)
  }
  device_outer(X, Y, FUN, ...) %||% on_host("outer", base::outer, X, Y, FUN, ...)
}

#' @param X,Y,FUN,... As for `base::outer()`, with `FUN` a function or `"*"`.
#' @noRd
device_outer <- function(X, Y, FUN, ...) {
  multiplies <- identical(FUN, "*")
  sound <- is_movable(X) && is_movable(Y) && are_counts(c(length(X), length(Y)), 1)
  if (!sound || (multiplies && ...length() > 0L)) {
    return(NULL)
  }
  column <- reshaped(X, dim = c(length(X), 1L))
  row <- reshaped(Y, dim = c(1L, length(Y)))
  result <- if (multiplies) {
    # Base R's is a matrix product, and so never of integers.
    if (is.double(Y)) column * row else as_float(column) * row
  } else if (broadcasts_itself(FUN)) {
    FUN(column, row, ...)
  } else {
    FUN(rep(reshaped(X), times = length(Y)), rep(reshaped(Y), each = length(X)), ...)
  }
  dim(result) <- c(extents_of(X), extents_of(Y))
  if (!is.null(axis_names(X)) || !is.null(axis_names(Y))) {
    dimnames(result) <- c(
      axis_names(X) %||% vector("list", length(extents_of(X))),
      axis_names(Y) %||% vector("list", length(extents_of(Y)))
    )
  }
  result
}

# nolint end

#' Distinct axes of `x`, given by number or by name
#' @param x An array.
#' @param margin Any object.
#' @return An integer vector, or `NULL` if they are not that.
#' @noRd
margin_axes <- function(x, margin) {
  if (is.character(margin)) {
    margin <- match(margin, names(dimnames(x)))
  }
  if (are_counts(margin, 1) && all(margin <= length(dim(x))) && !anyDuplicated(margin)) {
    as.integer(margin)
  }
}

# nolint start: object_name_linter. With other names, an argument for `FUN` might match one.

#' @param x,MARGIN,STATS,FUN,... As for `base::sweep()`.
#' @noRd
masked_sweep <- function(x, MARGIN, STATS, FUN = "-", ...) {
  FUN <- match.fun(FUN)
  device_sweep(x, MARGIN, STATS, FUN, ...) %||%
    on_host("sweep", base::sweep, x, MARGIN, STATS, FUN, ...)
}

#' @param x,MARGIN,STATS,FUN,check.margin,... As for `base::sweep()`.
#' @noRd
device_sweep <- function(x, MARGIN, STATS, FUN, check.margin = TRUE, ...) {
  axes <- if (is_movable(x, 1) && is_movable(STATS)) margin_axes(x, MARGIN)
  extents <- dim(x)[axes]
  given <- dim(STATS) %||% extents
  fits <- length(STATS) == prod(extents) && identical(given[given > 1L], extents[extents > 1L])
  if (is.null(axes) || !fits) {
    return(NULL)
  }
  if (is.unsorted(axes)) {
    STATS <- aperm(reshaped(STATS, dim = extents), base::order(axes))
  }
  STATS <- reshaped(STATS, dim = replace(rep(1L, length(dim(x))), axes, extents))
  FUN(x, if (broadcasts_itself(FUN)) STATS else gpu_broadcast(placed_beside(STATS, x), dim(x)), ...)
}

# nolint end

#' @export
scale.GPUArray <- function(x, center = TRUE, scale = TRUE) {
  device_or_base("scale", device_scale, base::scale, x, center, scale)
}

#' @param x,center,scale As for `base::scale()`.
#' @noRd
device_scale <- function(x, center, scale) {
  if (!has_elements(x)) {
    return(NULL)
  }
  x <- as_columns(x)
  sound <- function(by) is_flag(by) || (is_operand(by) && is.numeric(by) && length(by) == ncol(x))
  if (!sound(center) || !sound(scale)) {
    return(NULL)
  }
  if (isTRUE(center)) {
    center <- colMeans(x, na.rm = TRUE)
  }
  if (!isFALSE(center)) {
    x <- x - reshaped(center, dim = c(1L, ncol(x)))
  }
  if (isTRUE(scale)) {
    known <- if (anyNA(x)) gpu_read(colSums(!is.na(x))) else nrow(x)
    scale <- root_in_range(x = x, function(x) {
      squares <- colSums(x^2, na.rm = TRUE)
      gpu_cast(squares / base::pmax(known - 1, 1), gpu_dtype(squares))
    })
  }
  if (!isFALSE(scale)) {
    x <- x / reshaped(scale, dim = c(1L, ncol(x)))
  }
  reshaped(x,
    dim = dim(x), dimnames = dimnames(x),
    "scaled:center" =
      if (!isFALSE(center)) plain_unless_tracked(center) else attr(x, "scaled:center"),
    "scaled:scale" = if (!isFALSE(scale)) plain_unless_tracked(scale) else attr(x, "scaled:scale")
  )
}
