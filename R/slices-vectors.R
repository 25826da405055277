# Base R's functions that sort, accumulate, index and join vectors, for slices. They are written as
# those of R/slices-summaries.R are.

# nolint start: object_name_linter. Base R names these arguments.

#' @param x Slices.
#' @param decreasing,na.last Logical scalars.
#' @return An i32 GPUArray: the order of each, in all of `slice_columns(x)`.
#' @noRd
slice_orders <- function(x, decreasing, na.last) {
  give_up_slices(unless = is_flag(decreasing) && is.logical(na.last) && length(na.last) == 1L)
  give_up_slices(unless = !is.na(na.last) || !anyNA(x$values))
  .Call(C_sort_runs, slice_columns(x), x$width, decreasing, isFALSE(na.last), TRUE)
}

slices_order <- function(x, na.last = TRUE, decreasing = FALSE) {
  from_columns((slice_orders(x, decreasing, na.last) - 1L) %% x$width + 1L, x)
}

slices_sort <- function(x, decreasing = FALSE, na.last = NA) {
  if (is.null(x$labels) && is_flag(decreasing) && !anyNA(x$values)) {
    return(from_columns(.Call(C_sort_runs, slice_columns(x), x$width, decreasing, FALSE, FALSE), x))
  }
  positions <- slice_orders(x, decreasing, na.last)
  labels <- x$labels
  if (!is.null(labels)) {
    within <- reshaped((positions - 1L) %% x$width + 1L, dim = c(x$width, x$layout$count))
    first <- gpu_read(within[, 1L])
    is_certain <- is.character(labels) && !anyDuplicated(labels)
    labels <- if (!is_certain) NA else if (all(within == first)) labels[first] else FALSE
  }
  from_columns(reshaped(slice_columns(x))[positions], x, labels)
}

slices_rank <- function(x, na.last = TRUE, ties.method = "average") {
  ranks <- column_ranks(slice_columns(x), x$width, na.last, ties.method)
  give_up_slices(unless = !is.null(ranks) && (is.null(x$labels) || is.character(x$labels)))
  from_columns(ranks, x, x$labels)
}

#' @param name String: a cumulative function.
#' @noRd
slices_scan <- function(name) {
  force(name)
  function(x) from_columns(.Call(C_scan, slice_columns(x), name, x$width), x, x$labels)
}

#' @param x Slices.
#' @param mask The same, logical.
#' @noRd
check_slice_mask <- function(x, mask) {
  is_alike <- identical(mask$width, x$width) && is.null(x$kept) && is.null(mask$kept)
  give_up_slices(unless = is_alike && is.logical(mask$values))
}

#' @param x,i Slices of margins: the second has positions in the first.
#' @noRd
slices_lookup <- function(x, i) {
  places <- slice_columns(i)
  give_up_slices(unless = is.integer(places) && min(places) >= 1L && max(places) <= x$width)
  offsets <- (counting_beside(x$layout$count, places) - 1) * x$width
  places <- reshaped(places + reshaped(offsets, dim = c(1L, x$layout$count)))
  from_columns(reshaped(slice_columns(x))[places], x, if (!is.null(x$labels)) NA)
}

#' @param fn `head` or `tail`.
#' @noRd
slices_end <- function(fn) {
  function(x, n = 6L) {
    give_up_slices(unless = !x$layout$has_dim)
    slices_extract(x, fn(seq_len(x$width), n))
  }
}

#' Its result is a matrix, which a closure might go on to use as one, so it is only applied directly
#' @param x Slices of margins.
#' @noRd
slices_scale <- function(x) {
  give_up_slices(unless = !x$layout$has_dim)
  from_columns(device_scale(slice_columns(x), TRUE, TRUE), x)
}

slices_extract <- function(x, i) {
  give_up_slices(unless = is_slices(x))
  if (is_slices(i) && !is.logical(i$values)) {
    return(slices_lookup(x, i))
  }
  if (is_slices(i)) {
    check_slice_mask(x, i)
    give_up_slices(unless = !anyNA(i$values))
    return(new_slices(ifelse(i$values, x$values, NA), x$layout, x$width, NA, i$values))
  }
  give_up_slices(unless = !is.null(x$layout$axis) && is.null(x$kept) && is.null(dim(i)))
  is_named <- is.character(x$labels)
  give_up_slices(unless = is_operand(i) || (is_named && is.character(i)))
  places <- stats::setNames(seq_len(x$width), if (is_named) x$labels)[gpu_read(i)]
  give_up_slices(unless = length(places) > 0L && !anyNA(places))
  by_columns <- x$layout$axis == 1L
  values <- if (by_columns) x$values[unname(places), ] else x$values[, unname(places)]
  labels <- if (is_named) names(places) else if (!is.null(x$labels)) NA
  new_slices(values, x$layout, length(places), labels)
}

slices_element <- function(x, i) {
  give_up_slices(unless = is_count(i, 1) || (is.character(i) && length(i) == 1L))
  slices_unname(slices_extract(x, i))
}

slices_assign <- function(x, i, value) {
  give_up_slices(unless = is_slices(x) && is_slices(i))
  check_slice_mask(x, i)
  give_up_slices(unless = identical(width_of(value), 1L))
  values <- ifelse(i$values & !is.na(i$values), conformed_values(value, x, FALSE), x$values)
  # Assignment widens the type even where it writes nothing.
  type <- typeof(c(vector(typeof(values_of(value))), vector(typeof(x$values))))
  values <- if (type == "double") as_float(values) else values
  give_up_slices(unless = typeof(values) == type)
  new_slices(values, x$layout, x$width, x$labels)
}

slices_unname <- function(obj) {
  new_slices(obj$values, obj$layout, obj$width, kept = obj$kept)
}

slices_diff <- function(x, lag = 1L, differences = 1L) {
  give_up_slices(unless = is_count(lag, 1) && is_count(differences, 1) && !x$layout$has_dim)
  for (step in seq_len(differences)) {
    earlier <- slices_extract(x, seq_len(x$width - lag))
    x <- each_element(`-`)(slices_extract(x, -seq_len(lag)), earlier)
  }
  x
}

slices_c <- function(...) {
  parts <- Filter(Negate(is.null), list(...))
  like <- Find(is_slices, parts)
  give_up_slices(unless = !any(c("recursive", "use.names") %in% names(parts)))
  # Base R makes the names, from parts that have only those.
  outline <- do.call(base::c, lapply(parts, function(x) {
    give_up_slices(unless = (is_slices(x) || is_operand(x)) && !is.logical(labels_of(x)))
    stats::setNames(logical(width_of(x)), labels_of(x))
  }))
  columns <- lapply(parts, function(x) if (is_slices(x)) slice_columns(x) else x)
  heights <- vapply(parts, width_of, 0L)
  bound <- .Call(C_bind, "c", unname(columns), as.double(heights), like$layout$count)
  from_columns(bound, like, names(outline))
}

# nolint end
