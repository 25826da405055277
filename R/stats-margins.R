# Totals along margins and by group, and apply().

#' @param name String: `"rowSums"`, `"colSums"`, `"rowMeans"` or `"colMeans"`.
#' @param x,skips,dims Its arguments.
#' @noRd
margin_totals <- function(name, x, skips, dims) {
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
  groups <- if (fits) number_groups(group, NROW(x), reorder)
  if (is.null(groups)) {
    return(NULL)
  }
  count <- length(groups$labels)
  sums <- .Call(C_group_sums, x, groups$codes, count, na.rm)
  if (is.integer(x)) {
    # Base R gives NA for a sum that does not fit, and no warning.
    sums <- suppressWarnings(gpu_cast(sums, "i32"))
  }
  labels <- list(as.character(groups$labels), if (is.matrix(x)) colnames(x))
  reshaped(sums, dim = c(count, NCOL(x)), dimnames = labels, family = "rowsum")
}

#' @param group Any object.
#' @param rows Whole number: how long it must be.
#' @param reorder Logical scalar.
#' @return `NULL`, or a list: the distinct `labels`, and `codes`, each row's place among them.
#' @noRd
number_groups <- function(group, rows, reorder) {
  if (!is.atomic(group) || length(group) != rows || length(dim(group)) > 1L || anyNA(group)) {
    return(NULL)
  }
  counted <- if (reorder && is_resident(group)) counted_groups(group)
  if (!is.null(counted)) {
    return(counted)
  }
  group <- host_value(group, "rowsum")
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

#' @param name String: the function to apply.
#' @param arguments List of its other arguments.
#' @return Its `na.rm`, or `NULL` if it is given anything else.
#' @noRd
applied_na_rm <- function(name, arguments) {
  if (length(arguments) == 0L) {
    return(FALSE)
  }
  takes_it <- !startsWith(name, "cum") && !startsWith(name, "which")
  if (takes_it && identical(names(arguments), "na.rm") && is_flag(arguments[[1L]])) arguments[[1L]]
}

# nolint start: object_name_linter. With other names, an argument for `FUN` might match one.

#' @param X,MARGIN,FUN,... As for `base::apply()`.
#' @noRd
device_apply <- function(X, MARGIN, FUN, ...) {
  name <- applied_name(FUN)
  axes <- if (has_elements(X) && !is.na(name)) margin_axes(X, MARGIN)
  skips <- if (!is.null(axes)) applied_na_rm(name, list(...))
  if (is.null(skips) || is.unsorted(axes) || length(axes) == length(dim(X))) {
    return(NULL)
  }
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
    fit <- all(abs(sums) <= .Machine$integer.max, na.rm = TRUE)
    return(if (fit) gpu_cast(sums, "i32") else sums)
  }
  if (startsWith(name, "which")) {
    positions <- gpu_read(gpu_reduce(x, sub("which.", "arg", name, fixed = TRUE), removed))
    return(if (!anyNA(positions)) positions)
  }
  # Base R warns for any() of numbers, and its minimum of no integers is not an integer.
  unusual <- switch(name,
    any = ,
    all = is.double(x),
    min = ,
    max = all(skips, !is.double(x)) && anyNA(x),
    FALSE
  )
  if (!unusual) gpu_reduce(x, name, removed, na.rm = skips)
}

#' @inheritParams apply_reduction
#' @noRd
margin_variances <- function(x, removed, skips) {
  deviations <- x - gpu_mean(x, removed, keepdims = TRUE, na.rm = skips)
  missing <- is.na(x)
  known <- gpu_sum(!missing, removed)
  squares <- gpu_sum(if (skips) ifelse(missing, 0, deviations^2) else deviations^2, removed)
  needed <- if (skips) 2 else max(prod(dim(x)[removed]), 2)
  ifelse(known >= needed, squares / (known - 1L), NA_real_)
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
      titles <- if (!is.null(names(labels))) c("", names(labels)[2L])
      labels <- stats::setNames(list(NULL, colnames(x)), titles)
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
