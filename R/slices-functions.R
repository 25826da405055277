# Base R's functions of a vector, for slices. Each takes its original's arguments, the first of
# which is slices, and gives up on any that it does not handle.

# nolint start: object_name_linter. Base R names these arguments.

# ---- Reductions ----

#' @param name String: a reducer.
#' @return The version of that Summary function.
#' @noRd
slices_summary <- function(name) {
  force(name)
  function(x, ..., na.rm = FALSE) {
    if (...length() > 0L) {
      return(summarise_slices(name, list(x, ...), na.rm))
    }
    skips <- skips_in(x, na.rm)
    is_whole <- !is.double(x$values)
    # Base R warns for any() of doubles, and its minimum of no integers is not an integer.
    give_up_slices(unless = is_whole || !name %in% c("any", "all"))
    if (is_whole && skips && name %in% c("min", "max")) {
      give_up_slices(unless = all(present_in(x) > 0L))
    }
    values <- reduce_slices(x, name, skips)
    if (name == "sum" && is_whole && all(abs(values) <= .Machine$integer.max, na.rm = TRUE)) {
      values <- gpu_cast(values, "i32")
    }
    one_each(values, x)
  }
}

#' @param name String.
#' @param parts A list of slices and constants.
#' @param skips `na.rm`.
#' @noRd
summarise_slices <- function(name, parts, skips) {
  give_up_slices(unless = name %in% c("min", "max") && isFALSE(skips))
  extremes <- lapply(parts, function(x) {
    give_up_slices(unless = is_slices(x) || length(x) > 0L)
    if (is_slices(x)) slices_summary(name)(x) else get(name, baseenv())(x)
  })
  do.call(each_element(if (name == "min") pmin else pmax), unname(extremes))
}

#' @param x Slices.
#' @return How many of each one's elements are not missing, as `slice_sizes()` gives them.
#' @noRd
present_in <- function(x) {
  if (anyNA(x$values)) reduce_slices(x, "sum", values = !is.na(x$values)) else slice_sizes(x)
}

slices_length <- function(x) {
  sizes <- slice_sizes(x)
  if (is.null(x$kept) && !is_ragged(x)) sizes else one_each(sizes, x)
}

slices_mean <- function(x, trim = 0, na.rm = FALSE) {
  give_up_slices(unless = is_tolerance(trim) && trim >= 0 && trim < 0.5)
  if (trim > 0) {
    give_up_slices(unless = !anyNA(x$values))
    dropped <- floor(x$width * trim)
    x <- slices_extract(slices_sort(x), (dropped + 1):(x$width - dropped))
  }
  one_each(reduce_slices(x, "mean", skips_in(x, na.rm)), x)
}

#' The deviations are summed as they are computed, and never stored
#' @param x Slices.
#' @param skips Logical scalar.
#' @return A flat GPUArray.
#' @noRd
slice_variances <- function(x, skips) {
  centres <- one_each(reduce_slices(x, "mean", skips), x)
  squares <- reduce_slices(x, "sum", skips, (x$values - conformed_values(centres, x, TRUE))^2)
  means <- reshaped(centres$values)
  sizes <- if (skips) present_in(x) else slice_sizes(x)
  divisors <- gpu_cast(placed_beside(sizes - 1, means), gpu_dtype(means))
  variances <- reshaped(squares) / if (length(sizes) == 1L) gpu_read(sizes) - 1 else divisors
  # An infinite mean makes NaN of deviations, which must not be skipped.
  if (skips) {
    variances <- variances + 0 * means
  }
  is_undefined <- sizes < 2
  if (!skips && anyNA(means)) {
    is_undefined <- is_undefined | reduce_slices(x, "any", values = is.na(x$values))
  }
  variances[is_undefined] <- NA
  variances
}

slices_var <- function(x, y = NULL, na.rm = FALSE) {
  give_up_slices(unless = !isTRUE(x$layout$has_dim))
  if (!is.null(y)) {
    return(slices_cov(x, y))
  }
  one_each(slice_variances(x, skips_in(x, na.rm)), x)
}

slices_sd <- function(x, na.rm = FALSE) {
  skips <- skips_in(x, na.rm)
  variances <- function(values) {
    slice_variances(new_slices(values, x$layout, x$width, kept = x$kept), skips)
  }
  one_each(root_in_range(variances, x$values), x)
}

#' @param x,y Slices, or one of them a constant.
#' @param correlates Logical scalar.
#' @noRd
slices_comoment <- function(x, y, correlates) {
  like <- if (is_slices(x)) x else y
  centred <- lapply(list(x, y), function(v) {
    width <- if (is_slices(v)) v$width else length(v)
    give_up_slices(unless = identical(width, like$width) && !isTRUE(like$layout$has_dim))
    give_up_slices(unless = all_finite(if (is_slices(v)) v$values else v))
    if (is_slices(v)) each_element(`-`)(v, slices_mean(v)) else v - mean(v)
  })
  total <- function(a, b) {
    products <- each_element(`*`)(a, b)
    if (is_slices(products)) reshaped(reduce_slices(products, "sum")) else sum(products)
  }
  give_up_slices(unless = all(slice_sizes(like) > 1L))
  values <- total(centred[[1L]], centred[[2L]])
  if (!correlates) {
    return(one_each(values / (slice_sizes(like) - 1), like))
  }
  spreads <- lapply(centred, function(v) total(v, v))
  give_up_slices(unless = !any(vapply(spreads, are_out_of_range, NA)))
  one_each(pmax(pmin(values / (sqrt(spreads[[1L]]) * sqrt(spreads[[2L]])), 1), -1), like)
}

slices_cov <- function(x, y) {
  slices_comoment(x, y, FALSE)
}

slices_cor <- function(x, y, method = "pearson") {
  method <- chosen_from(method, c("pearson", "spearman"))
  give_up_slices(unless = !is.null(method))
  ranked <- function(v) {
    if (is_slices(v)) slices_rank(v, "keep") else rank(v, "keep")
  }
  if (method == "spearman") slices_comoment(ranked(x), ranked(y), TRUE) else slices_comoment(x, y, TRUE)
}

#' @param name String: `"argmin"` or `"argmax"`.
#' @noRd
slices_position <- function(name) {
  force(name)
  function(x) {
    give_up_slices(unless = !is.null(x$layout$axis) && is.null(x$kept))
    positions <- gpu_reduce(x$values, name, x$layout$axis)
    give_up_slices(unless = !anyNA(positions))
    one_each(positions, x, labels = if (!is.null(x$labels)) NA)
  }
}

# ---- Order statistics ----

#' @param x Slices.
#' @param ranks An integer matrix, with one column for all of them or one for each.
#' @return A GPUArray matrix with a column for each.
#' @noRd
slice_order_statistics <- function(x, ranks) {
  layout <- x$layout
  starts <- if (is_ragged(x)) c(0L, cumsum(layout$sizes))
  values <- if (is_ragged(x)) {
    x$values[layout$order]
  } else {
    slice_columns(new_slices(x$values, layout, x$width))
  }
  found <- if (is_tracked(values)) {
    starts <- starts %||% (x$width * (0:layout$count))
    runs <- rep(seq_len(layout$count), diff(starts))
    places <- c(ranks) + rep(starts[-length(starts)], each = nrow(ranks))
    reshaped(values)[ordering(list(runs, untracked(values)), FALSE, TRUE)[places]]
  } else {
    .Call(C_select_runs, values, starts %||% x$width, ranks)
  }
  reshaped(found, dim = c(nrow(ranks), layout$count))
}

#' @param x Slices.
#' @param probs Numeric vector.
#' @param type Whole number.
#' @param sizes Plain numbers: how many elements are not missing, in all or in each.
#' @return Floats, with a column for each slice.
#' @noRd
slice_quantiles <- function(x, probs, type, sizes) {
  count <- length(probs)
  each <- rep(sizes, each = count)
  place <- quantile_places(probs, each, type)
  ranks <- function(rank) base::matrix(as.integer(base::pmax(base::pmin(rank, each), 1)), count)
  if (all(place$weight == 0)) {
    return(slice_order_statistics(x, ranks(place$below)))
  }
  ends <- slice_order_statistics(x, rbind(ranks(place$below), ranks(place$below + 1)))
  low <- as_float(rows_of(ends, 1L, count))
  high <- as_float(rows_of(ends, count + 1L))
  weights <- gpu_cast(placed_beside(base::matrix(place$weight, count), low), gpu_dtype(low))
  between <- carry(1 - weights, low) + carry(weights, high)
  if (is_tracked(between)) between else ifelse(low == high, low, between)
}

slices_median <- function(x, na.rm = FALSE) {
  skips <- skips_in(x, na.rm)
  sizes <- gpu_read(present_in(x))
  is_missing <- !skips & sizes < slice_sizes(x)
  # Integers stay so only if no slice needs a mean of two.
  sizes[is_missing | sizes == 0] <- 1
  values <- reshaped(slice_quantiles(x, 0.5, 7, sizes))
  if (any(is_missing)) {
    values[is_missing] <- NA
  }
  one_each(values, x)
}

slices_quantile <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                            digits = 7) {
  probs <- gpu_read(probs)
  is_usual <- is_count(type, 1) && (is.double(x$values) || (is.integer(x$values) && type == 7))
  give_up_slices(unless = is_usual && is_operand(probs) && are_probabilities(probs))
  give_up_slices(unless = skips_in(x, na.rm) || !anyNA(x$values))
  labels <- base::names(stats::quantile(0, probs, names = names, type = type, digits = digits))
  values <- slice_quantiles(x, as.vector(probs), type, gpu_read(present_in(x)))
  from_columns(as_float(values), x, labels)
}

slices_iqr <- function(x, na.rm = FALSE, type = 7) {
  quartile <- function(p) slices_quantile(x, p, na.rm, FALSE, type)$values
  one_each(quartile(0.75) - quartile(0.25), x)
}

slices_mad <- function(x, center = slices_median(x, na.rm), constant = 1.4826, na.rm = FALSE) {
  give_up_slices(unless = !any(is.infinite(if (is_slices(center)) center$values else center)))
  give_up_slices(unless = !na.rm || missing(center) || !anyNA(if (is_slices(center)) center$values else center))
  gaps <- each_element(abs)(each_element(`-`)(x, center))
  each_element(`*`)(constant, slices_median(gaps, na.rm))
}

# ---- Functions that give a vector ----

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
  give_up_slices(unless = identical(if (is_slices(value)) value$width else length(value), 1L))
  values <- ifelse(i$values & !is.na(i$values), conformed_values(value, x, FALSE), x$values)
  # Assignment widens the type even where it writes nothing.
  given <- if (is_slices(value)) value$values else value
  values <- if (is.double(given) || is.double(x$values)) as_float(values) else values
  give_up_slices(unless = typeof(values) == typeof(c(vector(typeof(given)), vector(typeof(x$values)))))
  new_slices(values, x$layout, x$width, x$labels)
}

slices_unname <- function(obj) {
  new_slices(obj$values, obj$layout, obj$width, kept = obj$kept)
}

slices_diff <- function(x, lag = 1L, differences = 1L) {
  give_up_slices(unless = is_count(lag, 1) && is_count(differences, 1) && !x$layout$has_dim)
  for (step in seq_len(differences)) {
    x <- each_element(`-`)(slices_extract(x, -seq_len(lag)), slices_extract(x, seq_len(x$width - lag)))
  }
  x
}

slices_c <- function(...) {
  parts <- Filter(Negate(is.null), list(...))
  like <- Find(is_slices, parts)
  give_up_slices(unless = !any(c("recursive", "use.names") %in% names(parts)))
  # Base R makes the names, from parts that have only those.
  outline <- do.call(base::c, lapply(parts, function(x) {
    give_up_slices(unless = if (is_slices(x)) is.null(x$labels) || is.character(x$labels) else is_operand(x))
    if (is_slices(x)) stats::setNames(logical(x$width), x$labels) else stats::setNames(logical(length(x)), names(x))
  }))
  columns <- lapply(parts, function(x) if (is_slices(x)) slice_columns(x) else x)
  heights <- vapply(parts, function(x) if (is_slices(x)) x$width else length(x), 0L)
  bound <- .Call(C_bind, "c", unname(columns), as.double(heights), like$layout$count)
  from_columns(bound, like, names(outline))
}

slices_range <- function(x, na.rm = FALSE) {
  slices_c(slices_summary("min")(x, na.rm = na.rm), slices_summary("max")(x, na.rm = na.rm))
}

slices_weighted_mean <- function(x, w) {
  give_up_slices(unless = identical(if (is_slices(w)) w$width else length(w), x$width))
  total <- function(v) if (is_slices(v)) one_each(reduce_slices(v, "sum"), v) else sum(as_float(v))
  give_up_slices(unless = is.null(x$kept) && all_finite(if (is_slices(w)) w$values else w))
  each_element(`/`)(total(each_element(carry)(each_element(as_float)(w), x)), total(w))
}

# nolint end
