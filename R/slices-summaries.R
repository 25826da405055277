# Base R's summaries of a vector, for slices. Each takes its original's arguments, the first of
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
    give_up_slices(unless = identical(width_of(v), like$width) && !isTRUE(like$layout$has_dim))
    give_up_slices(unless = all_finite(values_of(v)))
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
  scored <- function(v) {
    if (method == "pearson") v else if (is_slices(v)) slices_rank(v, "keep") else rank(v, "keep")
  }
  slices_comoment(scored(x), scored(y), TRUE)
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
  # A deviation that is not a number must not be skipped as a missing element is.
  centres <- values_of(center)
  give_up_slices(unless = !any(is.infinite(centres)) && (missing(center) || !anyNA(centres)))
  gaps <- each_element(abs)(each_element(`-`)(x, center))
  each_element(`*`)(constant, slices_median(gaps, na.rm))
}

slices_range <- function(x, na.rm = FALSE) {
  slices_c(slices_summary("min")(x, na.rm = na.rm), slices_summary("max")(x, na.rm = na.rm))
}

slices_weighted_mean <- function(x, w) {
  give_up_slices(unless = identical(width_of(w), x$width))
  total <- function(v) if (is_slices(v)) one_each(reduce_slices(v, "sum"), v) else sum(as_float(v))
  give_up_slices(unless = is.null(x$kept) && all_finite(values_of(w)))
  each_element(`/`)(total(each_element(carry)(each_element(as_float)(w), x)), total(w))
}

# nolint end
