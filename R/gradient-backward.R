# The backward pass, whose loop is in src/r/backward.c, and what its rules share.
#
# A rule is a function of `g`, a `step` and `wanted`. `g` is the gradient by the step's value, with
# no attributes: a number for each element, or one for all. The rule gives a list with such a part
# for each operand that is wanted, or a `patch_at()` for a few of its elements. Rules are ordinary
# R over arrays and plain values, so their work fuses, and is itself recorded for a Hessian.
#
# A step is a list of:
#   operands, value  those that the rule reads, and NULL for the rest
#   arguments        the entry point's other arguments
#   sizes, dims      of each operand and then of the value
#   light            whether each of those is small and on the CPU, and so is worked on as plain
#   device           the GPU that any of them was on, or NULL

#' @inheritParams value_of
#' @param seed The gradient by the evaluation's value.
#' @param releases Logical scalar: whether this is the last pass, which frees the steps as it goes.
#' @return A list with a part for each leaf, or `NULL` if nothing reached it.
#' @noRd
leaf_gradients <- function(evaluation, seed, releases = TRUE) {
  if (!evaluation$is_inner && recording$depth > 0L) {
    outer <- mget(c("tape", "depth", "task"), recording)
    on.exit(use_tape(outer$tape, outer$depth, outer$task))
    use_tape(NULL, 0L, outer$task)
  }
  # The function has had its own warnings, and a slope that is not used may well be NaN.
  withCallingHandlers(
    .Call(
      C_work_back, evaluation$tape, evaluation$leaves, evaluation$slot, seed,
      releases && !evaluation$is_inner, slope_table()
    ),
    warning = function(warning) {
      if (!inherits(warning, "gpuarray_fallback")) invokeRestart("muffleWarning")
    }
  )
}

#' The chain rule's product, in which zero beats Inf and NaN
#' @param g,slope GPUArrays or plain numbers, with no attributes or the same ones.
#' @noRd
carry <- function(g, slope) {
  if (!is.object(g) && !is.object(slope)) {
    part <- g * slope
    if (anyNA(part)) {
      part[g == 0 | slope == 0] <- 0
    }
    return(part)
  }
  factor <- if (is.object(g)) slope else g
  if (is.object(factor) || length(factor) != 1L || !is.finite(factor) || factor == 0) {
    return(.Call(C_binary, "carry", g, slope))
  }
  array <- if (is.object(g)) g else slope
  if (factor == 1 && is.double(array)) array else array * factor
}

#' @param x A GPUArray or plain numbers.
#' @param step A step.
#' @return A GPUArray.
#' @noRd
on_device <- function(x, step) {
  if (is.GPUArray(x)) x else gpu_array(x, device = step$device %||% "cpu")
}

#' @inheritParams on_device
#' @noRd
flat <- function(x) {
  .Call(C_bare, x, FALSE)
}

#' @inheritParams on_device
#' @param size Number.
#' @return `x`, recycled or cut to that length.
#' @noRd
stretched <- function(x, size, step) {
  if (length(x) == size) {
    return(x)
  }
  if (!is.object(x) && all(step$light)) {
    return(rep_len(x, size))
  }
  recycled_to(on_device(x, step), "gradient", size)
}

#' @param g A gradient.
#' @inheritParams on_device
#' @return A GPUArray with a number for each element of the step's value.
#' @noRd
whole_gradient <- function(g, step) {
  on_device(stretched(g, step$sizes[length(step$sizes)], step), step)
}

#' @inheritParams on_device
#' @param extents Numeric vector.
#' @return `x` as an array of those extents, which one number fills.
#' @noRd
with_extents <- function(x, extents, step) {
  x <- stretched(x, prod(extents), step)
  if (is.object(x)) {
    return(reshaped(x, dim = extents))
  }
  dim(x) <- extents
  x
}

#' The gradient by a vector that was recycled or cut
#' @param part The gradient by what it became.
#' @param from,to Numbers: the length of that, and its own.
#' @inheritParams on_device
#' @noRd
folded <- function(part, from, to, step) {
  if (from == to) {
    return(part)
  }
  if (length(part) == 1L && from %% to == 0) {
    return(part * (from / to))
  }
  if (to == 1) {
    return(if (is.object(part)) gpu_sum(part) else sum(part))
  }
  rounds <- ceiling(from / to)
  part <- stretched(part, from, step)
  if (from %% to != 0) {
    part <- c(part, numeric(rounds * to - from))
  }
  if (rounds == 1) part else rowSums(with_extents(part, c(to, rounds), step))
}

#' Repeat an array along the axes where it has one element
#' @inheritParams on_device
#' @param from,to Numeric vectors: its extents, and those to reach.
#' @noRd
broadcast_along <- function(x, from, to, step) {
  if (length(x) == 1L || all(from == to)) {
    return(x)
  }
  strided(on_device(x, step), "gradient", to, cumprod(c(1, from))[seq_along(from)] * (from != 1))
}

#' The gradient by such an array
#' @inheritParams folded
#' @inheritParams broadcast_along
#' @noRd
summed_along <- function(part, from, to, step) {
  if (length(part) == 1L || all(from == 1) || all(from == to)) {
    is_one <- length(part) == 1L
    return(if (is_one) part * prod(to / from) else folded(part, prod(to), prod(from), step))
  }
  flat(gpu_sum(with_extents(on_device(part, step), to, step), base::which(from != to)))
}

#' @inheritParams stretched
#' @return An i32 GPUArray that counts from 1.
#' @noRd
positions_on <- function(size, step) {
  if (size > .Machine$integer.max) {
    fail_gradient("limit", "this step has a gradient only for under 2^31 elements")
  }
  on_device(seq_len(size), step)
}

#' The gradient by an array whose elements were taken in any order, and any number of times
#' @inheritParams whole_gradient
#' @param sources Whole numbers: where each element of the value came from. Any outside are skipped.
#' @param size Number: the array's length.
#' @noRd
scattered <- function(g, sources, size, step) {
  .Call(C_reduce_groups, whole_gradient(g, step), "sum", sources, size, FALSE)
}

# ---- Rules that only pass a gradient on ----

# A parameter has an operand only if an outer gradient tracks it.
back_same <- function(g, step, wanted) {
  rep(list(g), length(wanted))
}

back_missing <- function(g, step, wanted) {
  as.list(rep(NaN, length(wanted)))
}

# The value may be on another GPU than the operand.
back_convert <- function(g, step, wanted) {
  list(if (is.object(g) && !is.null(step$device)) gpu_array(g, device = step$device) else g)
}
