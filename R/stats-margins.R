# Totals along margins and by group, and apply().

#' @param name String: `"rowSums"`, `"colSums"`, `"rowMeans"` or `"colMeans"`.
#' @param x,skips,dims Its arguments.
#' @noRd
margin_totals <- function(name, x, skips, dims) {
  rank <- length(dim(x))
  if (!holds_numbers(x) || !is_flag(skips) || !is_count(dims, 1) || dims >= rank) {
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
device_rowsum <- function(x, group, reorder = TRUE, na.rm = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  fits <- is.numeric(x) && length(x) > 0L && length(dim(x)) <= 2L && is_count(NROW(x)) &&
    is.atomic(group) && length(group) == NROW(x) && length(dim(group)) < 2L
  if (!fits || !is_flag(reorder) || !is_flag(na.rm) || anyNA(group)) {
    return(NULL)
  }
  groups <- if (reorder && is_resident(group)) counted_groups(group)
  groups <- groups %||% matched_groups(host_value(group, "rowsum"), reorder)
  count <- length(groups$labels)
  sums <- .Call(C_group_sums, x, groups$codes, count, na.rm)
  if (is.integer(x)) {
    # Base R gives NA for a sum that does not fit, and no warning.
    sums <- suppressWarnings(gpu_cast(sums, "i32"))
  }
  labels <- list(as.character(groups$labels), if (is.matrix(x)) colnames(x))
  reshaped(sums, dim = c(count, NCOL(x)), dimnames = labels, family = "rowsum")
}

#' Number the groups on the host
#' @param group A vector or factor with no NA.
#' @param reorder Logical scalar.
#' @return A list: the distinct `labels`, and `codes`, each row's place among them.
#' @noRd
matched_groups <- function(group, reorder) {
  labels <- if (reorder) sort(unique(group)) else unique(group)
  list(labels = labels, codes = match(group, labels))
}

#' The same on the device, for whole numbers in a modest range
#' @param group A GPUArray with no NA.
#' @return Such a list, or `NULL`.
#' @noRd
counted_groups <- function(group) {
  least <- min(group)
  span <- max(group) - as.double(least) + 1
  if (!is_count(span) || span > 8 * length(group) + 2^20) {
    return(NULL)
  }
  if (is.double(group) && (gpu_dtype(group) == "f32" || any(group != trunc(group)))) {
    return(NULL)
  }
  codes <- gpu_cast(group - least + 1L, "i32")
  present <- .Call(C_tabulate, codes, span) > 0L
  labels <- as.vector(which(present) - 1L + least, typeof(group))
  list(labels = labels, codes = if (length(labels) == span) codes else cumsum(present)[codes])
}

# ---- apply() ----

#' @param fn A function.
#' @return Its name if the device has it, or `NULL`.
#' @noRd
applied_name <- function(fn) {
  known <- list(
    sum = sum, mean = mean, prod = prod, min = min, max = max, any = any, all = all, range = range,
    var = var, var = stats::var, sd = sd, sd = stats::sd, median = stats::median,
    which.min = which.min, which.min = base::which.min, which.max = which.max,
    which.max = base::which.max, cumsum = cumsum, cumprod = cumprod, cummin = cummin,
    cummax = cummax
  )
  # Matrix's mean() is an S4 generic around base R's.
  if (isS4(fn) && inherits(fn, "standardGeneric") && fn@package == "base") {
    fn <- get(fn@generic, baseenv())
  }
  names(known)[Position(function(other) identical(other, fn), known, nomatch = 0L)][1L]
}

# nolint start: object_name_linter. With other names, an argument for `FUN` might match one.

#' @param X,MARGIN,FUN,... As for `base::apply()`.
#' @noRd
device_apply <- function(X, MARGIN, FUN, ...) {
  name <- applied_name(FUN)
  axes <- if (holds_numbers(X) && length(X) > 0L && !is.na(name)) margin_axes(X, MARGIN)
  if (is.null(axes) || is.unsorted(axes) || length(axes) == length(dim(X))) {
    return(NULL)
  }
  takes_na_rm <- !startsWith(name, "cum") && !startsWith(name, "which")
  if (...length() > 0L && !(takes_na_rm && identical(...names(), "na.rm") && is_flag(..1))) {
    return(NULL)
  }
  skips <- ...length() > 0L && ..1
  if (startsWith(name, "cum") || name %in% c("range", "median")) {
    return(if (is.matrix(X)) apply_down_columns(if (axes == 1L) t(X) else X, name, skips))
  }
  apply_reduction(X, seq_along(dim(X))[-axes], name, skips)
}

# nolint end

#' @param x A GPUArray with elements.
#' @param removed Integer vector of axes.
#' @param name String.
#' @param skips Logical scalar: `na.rm`.
#' @noRd
apply_reduction <- function(x, removed, name, skips) {
  if (name %in% c("var", "sd")) {
    # Of a matrix slice, var() is a covariance matrix.
    variances <- if (name == "sd" || length(removed) == 1L) margin_variances(x, removed, skips)
    return(if (name == "sd") sqrt(variances) else variances)
  }
  if (name == "sum" && is.integer(x)) {
    sums <- .Call(C_reduce_to_float, x, name, removed, skips)
    return(if (all(abs(sums) <= .Machine$integer.max, na.rm = TRUE)) gpu_cast(sums, "i32") else sums)
  }
  if (startsWith(name, "which")) {
    positions <- gpu_read(gpu_reduce(x, sub("which.", "arg", name, fixed = TRUE), removed))
    return(if (!anyNA(positions)) positions)
  }
  # Base R warns for any() of numbers, and its minimum of no integers is not an integer.
  unusual <- if (name %in% c("any", "all")) {
    is.double(x)
  } else {
    name %in% c("min", "max") && skips && !is.double(x) && anyNA(x)
  }
  if (!unusual) gpu_reduce(x, name, removed, na.rm = skips)
}

#' @inheritParams apply_reduction
#' @noRd
margin_variances <- function(x, removed, skips) {
  deviations <- x - gpu_mean(x, removed, keepdims = TRUE, na.rm = skips)
  missing <- is.na(x)
  known <- gpu_sum(!missing, removed)
  squares <- gpu_sum(if (skips) ifelse(missing, 0, deviations^2) else deviations^2, removed)
  ifelse(known > if (skips) 1 else max(prod(dim(x)[removed]) - 1, 1), squares / (known - 1L), NA_real_)
}

#' A function of each column that is not one reduction
#' @param x A GPUArray matrix with elements.
#' @inheritParams apply_reduction
#' @noRd
apply_down_columns <- function(x, name, skips) {
  labels <- dimnames(x)
  if (name == "median") {
    return(if (!anyNA(x)) reshaped(column_medians(x), names = colnames(x)))
  }
  if (name == "range") {
    ends <- lapply(c("min", "max"), function(end) apply_reduction(x, 1L, end, skips))
    values <- if (!is.null(ends[[1L]])) .Call(C_bind, "range", ends, c(1, 1), ncol(x))
    if (!is.null(rownames(x))) {
      labels <- stats::setNames(list(NULL, colnames(x)), if (!is.null(names(labels))) c("", names(labels)[2L]))
    }
  } else {
    values <- if (nrow(x) > 1L) .Call(C_scan, x, name, nrow(x))
  }
  if (!is.null(values)) {
    reshaped(values, dim = c(length(values) / ncol(x), ncol(x)), dimnames = labels)
  }
}

#' @param x A GPUArray matrix with elements, and no NA.
#' @noRd
column_medians <- function(x) {
  rows <- nrow(x)
  values <- reshaped(x)
  rising <- .Call(C_sort, values, FALSE, FALSE, TRUE)
  # A stable sort by column leaves each column's values in order.
  by_column <- .Call(C_sort, (rising - 1L) %/% rows, FALSE, FALSE, TRUE)
  ranked <- function(rank) values[rising[strided(by_column, "median", ncol(x), rows, rank - 1)]]
  if (rows %% 2L == 1L) ranked((rows + 1) / 2) else ranked(rows / 2) / 2 + ranked(rows / 2 + 1) / 2
}
