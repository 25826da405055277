# apply(), for the functions that the device has.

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
  # Under gpu_function() the Summary functions have versions of their own.
  known <- c(known, as.list(made_versions)[intersect(names(known), names(made_versions))])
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
masked_apply <- function(X, MARGIN, FUN, ...) {
  FUN <- match.fun(FUN)
  device_apply(X, MARGIN, FUN, ...) %||% if (is_tracked(X)) {
    tracking_versions()$.apply(X, MARGIN, FUN, ...)
  } else {
    base::apply(host_value(X, "apply"), MARGIN, FUN, ...)
  }
}

#' @inheritParams masked_apply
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
    if (name == "var") {
      return(if (length(removed) == 1L) margin_variances(x, removed, skips))
    }
    return(root_in_range(function(x) margin_variances(x, removed, skips), x))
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
