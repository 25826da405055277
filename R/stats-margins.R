# Totals along margins and by group, and differences.

#' @param name String: `"rowSums"`, `"colSums"`, `"rowMeans"` or `"colMeans"`.
#' @return Its function for arrays.
#' @noRd
margin_totals_of <- function(name) {
  reducer <- if (endsWith(name, "Sums")) "sum" else "mean"
  removed <- if (startsWith(name, "row")) 2L else 1L
  function(x, na.rm = FALSE, dims = 1L) { # nolint: object_name_linter.
    if (nargs() == 1L && is.matrix(x) && holds_values(x)) {
      return(.Call(C_reduce_to_float, x, reducer, removed, FALSE))
    }
    margin_totals(name, x, na.rm, dims)
  }
}

#' @inheritParams margin_totals_of
#' @param x,skips,dims Its arguments.
#' @noRd
margin_totals <- function(name, x, skips, dims) {
  if (is_gpu_sparse(x)) {
    return(sparse_totals(name, x, skips))
  }
  rank <- length(dim(x))
  # Base R skips the missing parts of complex numbers one by one, unlike sum().
  sound <- holds_values(x) && is_flag(skips) && !(skips && is.complex(x))
  if (!sound || !is_count(dims, 1) || dims >= rank) {
    return(with_error_class("argument", on_host(name, get(name, baseenv()), x, skips, dims)))
  }
  removed <- if (startsWith(name, "row")) (dims + 1):rank else seq_len(dims)
  .Call(C_reduce_to_float, x, if (endsWith(name, "Sums")) "sum" else "mean", removed, skips)
}

#' @param bin,nbins As for `base::tabulate()`.
#' @noRd
device_tabulate <- function(bin, nbins) {
  if (!is.numeric(bin) || length(bin) > .Machine$integer.max) {
    return(NULL)
  }
  bin <- if (is.integer(bin)) bin else gpu_cast(bin, "i32")
  nbins <- if (missing(nbins)) max(1L, .Call(C_summary, bin, "max", TRUE)) else gpu_read(nbins)
  if (is_count(nbins)) .Call(C_tabulate, bin, nbins)
}

#' @export
rowsum.GPUArray <- function(x, group, ...) {
  device_or_base("rowsum", device_rowsum, rowsum, x, group, ...)
}

#' @param x,group,reorder,na.rm,... As for `rowsum()`.
#' @noRd
device_rowsum <- function(x, group, reorder = TRUE,
                          na.rm = FALSE, ...) { # nolint: object_name_linter.
  fits <- is.numeric(x) && has_rows(x) && is_flag(reorder) && is_flag(na.rm)
  groups <- if (fits) rowsum_groups(group, NROW(x), reorder)
  if (is.null(groups)) {
    return(NULL)
  }
  count <- length(groups$values)
  sums <- .Call(C_reduce_groups, x, "sum", groups$codes, count, na.rm)
  if (is.integer(x)) {
    # Base R gives NA for a sum that does not fit, and no warning.
    sums <- suppressWarnings(gpu_cast(sums, "i32"))
  }
  labels <- list(as.character(groups$values), if (is.matrix(x)) colnames(x))
  reshaped(sums, dim = c(count, NCOL(x)), dimnames = labels, family = "rowsum")
}

#' @export
diff.GPUArray <- function(x, ...) {
  device_or_base("diff", device_diff, diff, x, ...)
}

#' @param x,lag,differences,... As for `diff()`.
#' @noRd
device_diff <- function(x, lag = 1L, differences = 1L, ...) {
  if (!holds_values(x) || !is_count(lag, 1) || !is_count(differences, 1)) {
    return(NULL)
  }
  size <- if (is.matrix(x)) nrow(x) else length(x)
  if (as.double(lag) * differences >= size) {
    return(x[0L])
  }
  rows <- function(x, kept) if (is.matrix(x)) x[kept, , drop = FALSE] else x[kept]
  for (step in seq_len(differences)) {
    x <- rows(x, (lag + 1):size) - rows(x, seq_len(size - lag))
    size <- size - lag
  }
  x
}
