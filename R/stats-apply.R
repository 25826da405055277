# apply(). R/slices.R runs a function over all the margins at once.

# nolint start: object_name_linter. With other names, an argument for `FUN` might match one.

#' @param X,MARGIN,FUN,... As for `base::apply()`.
#' @noRd
masked_apply <- function(X, MARGIN, FUN, ...) {
  FUN <- match.fun(FUN)
  device_apply(X, MARGIN, FUN, ...) %||% if (is_tracked(X)) {
    tracking_versions()$.apply(X, MARGIN, FUN, ...)
  } else {
    base::apply(host_value(X, "apply"), MARGIN, FUN, ...)
  }
}

#' @inheritParams masked_apply
#' @param simplify As for `base::apply()`.
#' @noRd
device_apply <- function(X, MARGIN, FUN, ..., simplify = TRUE) {
  axes <- if (has_elements(X) && isTRUE(simplify)) margin_axes(X, MARGIN)
  has_slices <- length(axes) %in% seq_along(dim(X)[-1L]) && is_count(prod(dim(X)[-axes]))
  fn <- if (has_slices && is_count(prod(dim(X)[axes]))) over_slices(FUN)
  found <- if (!is.null(fn)) sliced_answer(fn, margin_slices(placed_beside(X, X), axes), list(...))
  if (is.null(found)) {
    return(NULL)
  }
  result <- shaped_by_margins(found, X, axes)
  is_plain <- isTRUE(slice_names$by_function[[FUN]] %in% plainly_applied)
  if (is_plain) plain_unless_tracked(result) else result
}

# nolint end

# Quantiles and positions come back as plain values.
plainly_applied <- c("quantile", "order", "which.min", "which.max")

#' @param found Slices: a function's value on each margin.
#' @param x The array.
#' @param axes Integer vector: its margins.
#' @return A GPUArray with the shape and names that `apply()` gives.
#' @noRd
shaped_by_margins <- function(found, x, axes) {
  extents <- dim(x)[axes]
  labels <- dimnames(x)[axes]
  values <- slice_columns(found)
  if (found$width == 1L) {
    if (length(axes) == 1L) {
      return(reshaped(values, names = labels[[1L]]))
    }
    return(reshaped(values, dim = extents, dimnames = labels))
  }
  first <- list(if (is.character(found$labels)) found$labels)
  along <- dimnames(x)[-axes][1L]
  if (isTRUE(nzchar(names(along))) && length(first[[1L]]) == length(along[[1L]])) {
    names(first) <- names(along)
  }
  labels <- c(first, labels %||% vector("list", length(axes)))
  has_labels <- !is.null(names(labels)) || any(lengths(labels) > 0L)
  reshaped(values, dim = c(found$width, extents), dimnames = if (has_labels) labels)
}
