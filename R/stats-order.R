# Sorting and order statistics.

# nolint start: object_name_linter. Base R names these arguments.

#' @param x A GPUArray or host numbers.
#' @noRd
is_sortable <- function(x) {
  is_operand(x) && length(x) <= .Machine$integer.max
}

#' @param x A GPUArray.
#' @param decreasing Logical scalar.
#' @return A GPUArray vector of the values that are not missing, with no names.
#' @noRd
sorted_values <- function(x, decreasing = FALSE) {
  sorted <- .Call(C_sort, x, decreasing, FALSE, FALSE)
  size <- length(sorted)
  if (size == 0L || !is.na(sorted[[size]])) {
    return(sorted)
  }
  reshaped(sorted[seq_len(size - sum(is.na(sorted)))], family = "sort")
}

#' @export
sort.GPUArray <- function(x, decreasing = FALSE, ...) {
  device_or_base("sort", device_sort, sort, x, decreasing, ...)
}

#' A full sort is also a partial one, and every method gives the same values
#' @param x,decreasing,na.last,partial,method,... As for `sort()`.
#' @noRd
device_sort <- function(x, decreasing, na.last = NA, partial = NULL, method = NULL, ...) {
  usual <- is_flag(decreasing) && is.logical(na.last) && length(na.last) == 1L && ...length() == 0L
  in_range <- is.null(partial) ||
    (isFALSE(decreasing) && are_counts(partial, 1) && max(partial) <= length(x))
  if (!is_sortable(x) || !usual || !in_range) {
    return(NULL)
  }
  if (is.na(na.last) && (is.null(names(x)) || !is.null(partial))) {
    return(sorted_values(x, decreasing))
  }
  sorted <- x[ordering(list(x), decreasing, na.last)]
  reshaped(sorted,
    dim = dim(sorted), dimnames = dimnames(sorted), names = names(sorted), family = "sort"
  )
}

#' @param ...,na.last,decreasing,method As for `base::order()`.
#' @noRd
device_order <- function(..., na.last = TRUE, decreasing = FALSE, method = NULL) {
  keys <- lapply(list(...), function(key) if (is.factor(key)) as.integer(key) else key)
  sound <- length(keys) > 0L && all(vapply(keys, is_sortable, NA)) &&
    all(lengths(keys) == length(keys[[1L]]))
  usual <- is.logical(na.last) && length(na.last) == 1L && is.logical(decreasing) &&
    !anyNA(decreasing) && length(decreasing) %in% c(1L, length(keys))
  if (sound && usual) gpu_read(ordering(keys, decreasing, na.last))
}

#' The stable order, by one sort for each key from the last to the first
#' @param keys List of vectors of one length.
#' @param decreasing Logical vector, recycled over the keys.
#' @param na.last Logical scalar, which may be NA.
#' @return An i32 GPUArray.
#' @noRd
ordering <- function(keys, decreasing, na.last) {
  decreasing <- rep_len(decreasing, length(keys))
  keys <- lapply(lapply(keys, placed_beside, Find(is.GPUArray, keys)), reshaped)
  positions <- NULL
  for (k in rev(seq_along(keys))) {
    key <- if (is.null(positions)) keys[[k]] else keys[[k]][positions]
    within <- .Call(C_sort, key, decreasing[k], isFALSE(na.last), TRUE)
    positions <- if (is.null(positions)) within else positions[within]
  }
  incomplete <- if (is.na(na.last)) Filter(anyNA, keys)
  if (length(incomplete) == 0L) {
    return(positions)
  }
  positions[!Reduce(`|`, lapply(incomplete, is.na))[positions]]
}

#' Some of the sorted values that are not missing, without a sort if they are few
#' @param x A GPUArray, of under 2^31 elements.
#' @param ranks_in A function of how many values are not missing, which gives ranks from 1.
#' @param na.rm Logical scalar.
#' @return A list of that `size` and the plain `values`. `NULL` if there are none, or if any is
#'   missing and `na.rm` is `FALSE`.
#' @noRd
order_statistics <- function(x, ranks_in, na.rm) {
  # Most data have none missing, which the first try shows.
  size <- length(x)
  while (size > 0L && (na.rm || size == length(x))) {
    ranks <- as.integer(ranks_in(size))
    distinct <- sort.int(unique(ranks), method = "radix")
    found <- .Call(C_select, untracked(x), distinct) %||% sort_and_select(untracked(x), distinct)
    present <- length(x) - found[length(found)]
    if (present == size) {
      values <- if (is_tracked(x)) sorted_values(x)[ranks] else found[match(ranks, distinct)]
      return(list(size = size, values = as.vector(values, typeof(x))))
    }
    size <- present
  }
  NULL
}

#' @param x A GPUArray.
#' @param ranks Integer vector.
#' @return Numeric vector: the sorted values at those ranks, then how many are missing.
#' @noRd
sort_and_select <- function(x, ranks) {
  sorted <- sorted_values(x)
  c(gpu_read(sorted[ranks]), length(x) - length(sorted))
}

#' @importFrom stats median
#' @export
median.GPUArray <- function(x, na.rm = FALSE, ...) {
  device_or_base("median", device_median, median, x, na.rm)
}

#' @param x,na.rm As for `median()`.
#' @noRd
device_median <- function(x, na.rm) {
  if (!is_sortable(x) || !is_flag(na.rm)) {
    return(NULL)
  }
  middle <- order_statistics(x, function(size) c(size + 1, size + 2) %/% 2, na.rm)
  if (is.null(middle)) {
    return(as.vector(NA, typeof(x)))
  }
  if (middle$size %% 2L == 1L) middle$values[1L] else mean(middle$values)
}

#' @param x,trim,na.rm As for `mean()`.
#' @noRd
device_trimmed_mean <- function(x, trim, na.rm) {
  if (!is_sortable(x) || !is_flag(na.rm) || !is.numeric(trim) || !isTRUE(trim > 0 & trim < 0.5)) {
    return(NULL)
  }
  sorted <- sorted_values(x)
  if (length(sorted) < length(x) && !na.rm) {
    return(NA_real_)
  }
  cut <- floor(length(sorted) * trim)
  mean(if (cut > 0) sorted[(cut + 1):(length(sorted) - cut)] else sorted)
}

#' @importFrom stats quantile
#' @export
quantile.GPUArray <- function(x, ...) {
  device_or_base("quantile", device_quantile, quantile, x, ...)
}

#' @param x,probs,na.rm,names,type,digits,... As for `quantile()`.
#' @noRd
device_quantile <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                            digits = 7, ...) {
  probs <- gpu_read(probs)
  has_type <- is_count(type, 1) && type <= 9
  usual <- all(is_flag(na.rm), has_type, ...length() == 0L, are_probabilities(probs))
  neighbours <- function(size) {
    below <- quantile_places(as.vector(probs), size, type)$below
    base::pmin(base::pmax(c(below, below + 1), 1), size)
  }
  found <- if (is_sortable(x) && is.numeric(x) && usual) order_statistics(x, neighbours, na.rm)
  if (is.null(found)) {
    return(NULL)
  }
  place <- quantile_places(as.vector(probs), found$size, type)
  ends <- base::matrix(gpu_read(untracked(found$values)), ncol = 2L)
  values <- base::ifelse(place$weight == 1, ends[, 2L], ends[, 1L])
  between <- place$weight > 0 & place$weight < 1 & ends[, 1L] != ends[, 2L]
  if (any(between)) {
    values[between] <- ((1 - place$weight) * ends[, 1L] + place$weight * ends[, 2L])[between]
  }
  # Base R's answer for one element has the names, and the type that this version of R gives.
  result <- quantile(ends[1L], probs, names = names, type = type, digits = digits)
  if (is_tracked(x)) {
    weighted <- carry(c(1 - place$weight, place$weight), found$values)
    return(reshaped(rowSums(reshaped(weighted, dim = dim(ends))), names = names(result)))
  }
  result[] <- values
  result
}

# nolint end

#' @param x Any object.
#' @noRd
are_probabilities <- function(x) {
  is.numeric(x) && length(x) > 0L && isTRUE(all(x >= 0 & x <= 1))
}

#' Hyndman and Fan's (1996) nine definitions of a sample quantile
#' @param probs Numeric vector.
#' @param size,type Whole numbers.
#' @return A list: the rank just `below` each quantile, and the `weight` of the next.
#' @noRd
quantile_places <- function(probs, size, type) {
  alpha <- c(0, 0, -0.5, 0, 0.5, 0, 1, 1 / 3, 3 / 8)[type]
  stretch <- if (type <= 4) size else size + 1 - alpha - alpha
  place <- alpha + probs * stretch
  fuzz <- if (type == 7) 0 else 4 * .Machine$double.eps
  # Until it had the argument, R allowed for rounding in the place only where it interpolates.
  has_fuzz <- "fuzz" %in% names(formals(utils::getS3method("quantile", "default")))
  lenient <- if (has_fuzz) place * (1 + fuzz) else place + fuzz * (type > 3)
  below <- floor(lenient)
  past <- place - below
  weight <- switch(min(type, 4),
    as.double(past > 0),
    (1 + (past > 0)) / 2,
    as.double(past != 0 | below %% 2 == 1),
    past * (abs(past) >= fuzz)
  )
  list(below = below, weight = weight)
}
