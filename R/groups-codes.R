# Numbering the groups that keys make. The device finds the distinct values of a key, and base R
# makes the levels from those few, so that they are in its order and have its names.

#' @param key A GPUArray with elements.
#' @return A list: its plain distinct `values`, rising, and `codes`, each element's place in them.
#' @noRd
distinct_values <- function(key) {
  key <- reshaped(untracked(key))
  counted_values(key) %||% {
    values <- key[!repeats(key)]
    values <- values[.Call(C_sort, values, FALSE, FALSE, TRUE)]
    list(values = gpu_read(values), codes = .Call(C_match, key, values))
  }
}

#' The same with no hashing, for whole numbers in a modest range
#' @inheritParams distinct_values
#' @return Such a list with the `sizes` too, or `NULL`.
#' @noRd
counted_values <- function(key) {
  least <- min(key)
  span <- max(key) - as.double(least) + 1
  if (!is_count(span) || span > 2 * length(key) + 1024 || abs(least) > 2^52) {
    return(NULL)
  }
  if (is.double(key) && any(key != trunc(key))) {
    return(NULL)
  }
  codes <- if (is.double(key)) gpu_cast(as_f64(key) - (least - 1), "i32") else key
  if (is.logical(key) || (is.integer(key) && least != 1L)) {
    codes <- key - least + 1L
  }
  sizes <- gpu_read(.Call(C_tabulate, codes, span))
  present <- base::which(sizes > 0L)
  if (length(present) < span) {
    codes <- placed_beside(cumsum(sizes > 0L), key)[codes]
  }
  list(values = as.vector(present - 1 + least, typeof(key)), codes = codes, sizes = sizes[present])
}

#' @param key A vector, which may be a GPUArray.
#' @param array A GPUArray, for its device.
#' @param as_factor A function that makes a factor of plain values.
#' @return A list: the `levels`, and the `codes` as an i32 GPUArray. If every element has a level
#'   and every level an element, it may have their `sizes` too.
#' @noRd
key_codes <- function(key, array, as_factor = base::as.factor) {
  if (inherits(key, c("Date", "POSIXct")) && is.double(key)) {
    kept <- attributes(key)[c("class", if (!is.null(attr(key, "tzone"))) "tzone")]
    return(key_codes(unclass(key), array, function(x) as_factor(`attributes<-`(x, kept))))
  }
  if (!is_matchable(key)) {
    key <- as_factor(gpu_read(key))
    return(list(levels = levels(key), codes = placed_beside(as.integer(key), array)))
  }
  distinct <- distinct_values(placed_beside(key, array))
  coded <- as_factor(distinct$values)
  if (identical(as.integer(coded), seq_len(nlevels(coded)))) {
    return(list(levels = levels(coded), codes = distinct$codes, sizes = distinct$sizes))
  }
  list(levels = levels(coded), codes = placed_beside(as.integer(coded), array)[distinct$codes])
}

#' @param keys Any object.
#' @param size Number.
#' @return Logical scalar: whether it is a list of vectors of that length, which is not 0.
#' @noRd
are_keys <- function(keys, size) {
  is_key <- function(key) is.atomic(key) && length(key) == size
  length(keys) > 0L && is_count(size, 1) && all(vapply(keys, is_key, NA))
}

#' The cells of a table that has an axis for each key
#' @param keys A list for which `are_keys()` holds.
#' @param array,... For `key_codes()`.
#' @return `NULL` if it has none or too many. Otherwise a list: the `levels` of each key, their
#'   `extents`, each element's cell as `codes`, and any `sizes`.
#' @noRd
cell_codes <- function(keys, array, ...) {
  coded <- lapply(keys, key_codes, array, ...)
  levels <- lapply(coded, `[[`, "levels")
  extents <- lengths(levels, use.names = FALSE)
  if (!is_count(prod(extents), 1)) {
    return(NULL)
  }
  codes <- coded[[1L]]$codes
  for (k in seq_along(keys)[-1L]) {
    codes <- codes + as.integer(prod(extents[seq_len(k - 1L)])) * (coded[[k]]$codes - 1L)
  }
  sizes <- if (length(keys) == 1L) coded[[1L]]$sizes
  list(levels = levels, extents = extents, codes = codes, sizes = sizes)
}

#' @param x As for `base::as.factor()`.
#' @noRd
device_as_factor <- function(x) {
  if (is_matchable(x)) {
    coded <- key_codes(x, x)
    structure(gpu_read(coded$codes), names = names(x), levels = coded$levels, class = "factor")
  }
}

#' @param group Any object.
#' @param rows Whole number: how long it must be.
#' @param reorder Logical scalar.
#' @return `NULL`, or a list of `values` and `codes` for `rowsum()`.
#' @noRd
rowsum_groups <- function(group, rows, reorder) {
  if (!are_keys(list(group), rows) || length(dim(group)) > 1L || anyNA(group)) {
    return(NULL)
  }
  is_array <- is_resident(group) && is_matchable(group)
  if (is_array && reorder) {
    return(distinct_values(group))
  }
  group <- if (is_array) reshaped(untracked(group)) else host_value(group, "rowsum")
  values <- if (reorder) sort(unique(group)) else unique(group)
  codes <- if (is_array) .Call(C_match, group, values) else base::match(group, values)
  list(values = values, codes = codes)
}
