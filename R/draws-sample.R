#' Sample on the device
#'
#' As [sample()] does, with weights that may be a GPUArray. [set.seed()] governs the result, which
#' is not the one that `sample()` would give. Without replacement, each element is chosen in turn
#' with a probability in proportion to its weight among those that are left.
#'
#' @param x A vector or GPUArray to choose from. One number, if it is at least 1, stands for `1:x`.
#'   There are fewer than 2^31 elements.
#' @param size Whole number: how many to choose. By default it is how many there are.
#' @param replace Logical scalar: whether an element can be chosen again.
#' @param prob `NULL`, or a weight for each element. They need not add up to 1.
#' @param dtype `NULL`, or a dtype to cast the result to.
#' @param device String, as for [gpu_array()]. By default it is that of `x` or `prob`.
#' @return A GPUArray, or a plain value if an array cannot hold `x`, as with strings.
#' @examples
#' set.seed(1)
#' weights <- gpu_array(c(1, 2, 7))
#' tabulate(gpu_sample(3, 1e4, replace = TRUE, prob = weights))
#' gpu_sample(letters, 5)
#' @export
gpu_sample <- function(x, size, replace = FALSE, prob = NULL, dtype = NULL, device = NULL) {
  is_range <- length(x) == 1L && is.numeric(x) && isTRUE(is.finite(x) && x >= 1)
  population <- if (is_range) floor(as.double(x)) else as.double(length(x))
  if (population > .Machine$integer.max) {
    abort("limit", "`x` has ", whole_text(population), " elements; it must have fewer than 2^31")
  }
  if (!is_flag(replace)) {
    abort("argument", "`replace` is ", describe(replace), "; it must be TRUE or FALSE")
  }
  size <- if (missing(size)) population else trunc(finite_number(size, "size"))
  device <- device_for_draws(device, list(x, prob))
  from <- list(count = checked_extents(size, "size"), device = device)
  places <- sampled_places(from, population, replace, prob)
  if (!is_range && !is_movable(x)) {
    return(x[as.vector(places)])
  }
  result <- if (is_range) places else placed_beside(x, places)[places]
  if (is.null(dtype)) result else gpu_cast(result, dtype)
}

#' @param from A source: see R/draws-methods.R.
#' @param population Number.
#' @param replace Logical scalar.
#' @param prob As given by the user.
#' @return A GPUArray of positions.
#' @noRd
sampled_places <- function(from, population, replace, prob) {
  if (from$count > population && (!replace || population == 0)) {
    abort(
      "argument", "cannot take a sample larger than the population when 'replace = FALSE' or it ",
      "is empty: `size` is ", whole_text(from$count), " and there are ", whole_text(population)
    )
  }
  if (from$count == 0) {
    return(gpu_array(integer(), device = from$device))
  }
  if (is.null(prob)) {
    return(even_places(from, population, replace))
  }
  weights <- checked_weights(prob, population, if (replace) 1 else from$count, from$device)
  if (replace) {
    ends <- cumsum(weights)
    return(.Call(C_locate, ends, uniform_draws(from) * ends[population]) + 1L)
  }
  # The order in which exponential clocks with these rates ring: Efraimidis and Spirakis (2006).
  clocks <- log(-log(uniform_draws(list(count = population, device = from$device)))) - log(weights)
  first_in_order(clocks, from$count)
}

#' @inheritParams sampled_places
#' @noRd
even_places <- function(from, population, replace) {
  if (replace) {
    return(filled("gpu_randi", base::c(1, population + 1), from$count, "i32", from$device))
  }
  # A few of many need no key for each, and R's hashing takes memory only for those few.
  if (from$count <= population / 16) {
    return(gpu_array(sample.int(population, from$count, useHash = TRUE), device = from$device))
  }
  first_in_order(uniform_draws(list(count = population, device = from$device)), from$count)
}

#' @param keys A GPUArray.
#' @param count Number.
#' @return A GPUArray: the positions of that many of the least, in order.
#' @noRd
first_in_order <- function(keys, count) {
  strided(.Call(C_sort, keys, FALSE, FALSE, TRUE), "sample", count, 1)
}

#' @param prob As given by the user.
#' @param population,needed Numbers: how many there must be, and how many of them positive.
#' @param device `NULL`, or a string.
#' @return An f64 GPUArray whose greatest element is 1, so that its sum is finite.
#' @noRd
checked_weights <- function(prob, population, needed, device) {
  weights <- reshaped(gpu_array(real_numbers(prob, "prob"), "f64", device))
  if (length(weights) != population) {
    abort(
      "shape", "incorrect number of probabilities: `prob` has ", whole_text(length(weights)),
      " and `x` has ", whole_text(population), " elements"
    )
  }
  ends <- range(weights)
  if (!all(is.finite(ends))) {
    abort("argument", "NA in probability vector: every element of `prob` must be finite")
  }
  if (ends[1L] < 0) {
    abort("argument", "negative probability: `prob` holds ", describe(ends[1L]))
  }
  if (ends[1L] == 0 && sum(weights > 0) < needed) {
    abort("argument", "too few positive probabilities: `prob` needs ", whole_text(needed))
  }
  weights / ends[2L]
}
