# dist(). Its result has the class c("GPUArray", "dist"), so other packages' code takes it too.

# In the order of src/shared/triangle.h.
distance_metrics <- c("euclidean", "maximum", "manhattan", "canberra", "minkowski")

#' @param ... As for `stats::dist()`.
#' @noRd
masked_dist <- function(...) {
  result <- device_or_base("dist", device_dist, stats::dist, ...)
  # The mask's own frame is the one below.
  attr(result, "call") <- match.call(stats::dist, sys.call(-1L), envir = parent.frame())
  result
}

#' @param x,method,diag,upper,p As for `stats::dist()`.
#' @noRd
device_dist <- function(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
  metric <- chosen_from(method, distance_metrics)
  has_power <- is.numeric(p) && !is.object(p) && length(p) == 1L && is.finite(p) && p > 0
  x <- if (has_rows(x) && NROW(x) > 1L) as_columns(x)
  if (!is_matrix_operand(x) || is.null(metric) || !has_power) {
    return(NULL)
  }
  reshaped(.Call(C_distances, x, nrow(x), match(metric, distance_metrics), p),
    Size = nrow(x), Labels = rownames(x), Diag = diag, Upper = upper, method = metric,
    p = if (metric == "minkowski") p, class = c("GPUArray", "dist")
  )
}

#' @param x A GPUArray.
#' @return Logical scalar: whether it holds the distances between some number of points.
#' @noRd
holds_distances <- function(x) {
  size <- attr(x, "Size")
  inherits(x, "dist") && is_resident(x) && is_count(size, 2) && length(x) == choose(size, 2)
}

#' @param x A GPUArray for which `holds_distances()`.
#' @return A GPUArray matrix.
#' @noRd
distance_matrix <- function(x) {
  size <- attr(x, "Size")
  labels <- attr(x, "Labels") %||% seq_len(size)
  reshaped(.Call(C_unpack, x, size), dim = c(size, size), dimnames = list(labels, labels))
}
