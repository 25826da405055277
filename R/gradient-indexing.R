# Rules for steps that only move elements. R/gradient-backward.R says what a rule is.
#
# Where the subscripts select each element at most once, a rule costs only as much as they select,
# so that a loop over elements takes linear time. Otherwise the same step is taken on the elements'
# positions, which shows where each one went.

#' @param subscript A subscript as the tape keeps it. An empty one is an environment.
#' @param extent Number.
#' @return Logical scalar: whether it surely selects within the axis, and nothing twice.
#' @noRd
is_distinct <- function(subscript, extent) {
  if (is.environment(subscript)) {
    return(TRUE)
  }
  if (is.logical(subscript)) {
    return(length(subscript) <= extent && !anyNA(subscript))
  }
  if (is.object(subscript) || !is.null(dim(subscript)) || anyNA(subscript)) {
    return(FALSE)
  }
  if (length(subscript) <= 1L || min(subscript) < 0) {
    return(all(subscript <= extent))
  }
  places <- if (is.integer(subscript)) subscript else trunc(subscript)
  max(places) <= extent &&
    (!is.unsorted(places, strictly = TRUE) ||
      (length(places) <= most_light && !anyDuplicated(places)))
}

#' @param subscripts List.
#' @inheritParams on_device
#' @noRd
are_distinct <- function(subscripts, step) {
  extents <- if (length(subscripts) == 1L) step$sizes[1L] else step$dims[[1L]]
  for (axis in seq_along(subscripts)) {
    if (!is_distinct(subscripts[[axis]], extents[axis])) {
      return(FALSE)
    }
  }
  TRUE
}

#' A part that is `values` at those subscripts of the first operand, and zero elsewhere
#' @inheritParams are_distinct
#' @param values A number for each element that they select, or one for all.
#' @noRd
patch_at <- function(subscripts, values) {
  list(subscripts = subscripts, values = values)
}

#' Whether base R can take and replace those elements, at little cost
#' @param x A gradient by the step's first operand.
#' @inheritParams are_distinct
#' @noRd
is_plain_vector_work <- function(x, subscripts, step) {
  step$light[1L] && !is.object(x) && length(subscripts) == 1L &&
    !is.environment(subscripts[[1L]]) && !is.object(subscripts[[1L]])
}

#' @inheritParams is_plain_vector_work
#' @return `x` as a GPUArray with the shape that the subscripts need.
#' @noRd
as_indexed <- function(x, subscripts, step) {
  x <- on_device(stretched(x, step$sizes[1L], step), step)
  is_flat <- length(subscripts) == 1L && is.null(dim(subscripts[[1L]]))
  if (is_flat) x else reshaped(x, dim = step$dims[[1L]])
}

#' @param total `NULL`, or the gradient by the step's first operand so far.
#' @param patch A `patch_at()`.
#' @inheritParams on_device
#' @noRd
patched <- function(total, patch, step) {
  subscripts <- patch$subscripts
  values <- patch$values
  if (is_plain_vector_work(total, subscripts, step) && !is.object(values)) {
    total <- rep_len(total %||% 0, step$sizes[1L])
    total[subscripts[[1L]]] <- total[subscripts[[1L]]] + values
    return(total)
  }
  sums <- as_indexed(total %||% 0, subscripts, step)
  if (!is.null(total)) {
    values <- flat(.Call(C_extract, sums, subscripts, TRUE, TRUE)) + values
  }
  .Call(C_assign, sums, subscripts, values, TRUE)
}

back_extract <- function(g, step, wanted) {
  subscripts <- step$arguments[[1L]]
  if (are_distinct(subscripts, step)) {
    return(list(patch_at(subscripts, g)))
  }
  subscripts <- lapply(subscripts, untracked)
  sources <- subscripts[[1L]]
  # Positions, such as each row's group, say themselves where the elements came from.
  are_positions <- length(subscripts) == 1L && is.numeric(sources) && is.null(dim(sources)) &&
    length(sources) == step$sizes[2L] && isTRUE(min(sources) >= 1 && max(sources) <= step$sizes[1L])
  if (!are_positions) {
    positions <- as_indexed(positions_on(step$sizes[1L], step), subscripts, step)
    sources <- .Call(C_extract, positions, subscripts, TRUE, TRUE)
  }
  list(scattered(g, sources, step$sizes[1L], step))
}

back_slice <- function(g, step, wanted) {
  ranges <- step$arguments
  list(patch_at(Map(seq, ranges[[1L]], by = ranges[[2L]], length.out = ranges[[3L]]), g))
}

# An element that is written over has no gradient, and nor has a value that is written over in turn.
back_assign <- function(g, step, wanted) {
  subscripts <- step$arguments[[1L]]
  sizes <- step$sizes
  if (!are_distinct(subscripts, step)) {
    writers <- as_indexed(0L, subscripts, step)
    writers <- flat(.Call(C_assign, writers, subscripts, positions_on(sizes[2L], step), TRUE))
    is_old <- if (wanted[1L]) writers[seq_len(sizes[1L])] == 0L
    return(list(
      if (wanted[1L]) carry(stretched(g, sizes[1L], step), is_old),
      if (wanted[2L]) scattered(g, writers, sizes[2L], step)
    ))
  }
  if (is_plain_vector_work(g, subscripts, step)) {
    g <- rep_len(g, sizes[1L])
    taken <- g[subscripts[[1L]]]
    g[subscripts[[1L]]] <- 0
  } else {
    g <- as_indexed(g, subscripts, step)
    taken <- if (wanted[2L]) flat(.Call(C_extract, g, subscripts, TRUE, TRUE))
    g <- if (wanted[1L]) .Call(C_assign, g, subscripts, 0, TRUE)
  }
  list(g, if (length(taken) > 0L) folded(taken, length(taken), sizes[2L], step))
}

# A kernel's input, or an element that it looks up.
back_step <- function(g, step, wanted) {
  if (length(wanted) == 1L) {
    return(list(g))
  }
  list(NULL, scattered(g, untracked(step$operands[[1L]]), step$sizes[2L], step))
}

back_rearrange <- function(g, step, wanted) {
  start <- step$arguments[[2L]]
  counts <- step$arguments[[3L]]
  strides <- step$arguments[[4L]]
  size <- step$sizes[1L]
  # Repeats of the whole array, in order, need only be added up.
  own <- base::ifelse(strides == 0, 1, counts)
  is_in_order <- all(strides == 0 | counts == 1 | strides == cumprod(c(1, own))[seq_along(own)])
  if (start == 0 && is_in_order && prod(own) == size) {
    return(list(summed_along(folded(g, step$sizes[2L], prod(counts), step), own, counts, step)))
  }
  sources <- strided(positions_on(size, step), "gradient", counts, strides, start, step$sizes[2L])
  list(scattered(g, sources, size, step))
}

back_broadcast <- function(g, step, wanted) {
  extents <- step$arguments[[1L]]
  own <- step$dims[[1L]] %||% step$sizes[1L]
  list(summed_along(g, c(rep(1, length(extents) - length(own)), own), extents, step))
}

back_bind <- function(g, step, wanted) {
  heights <- step$arguments[[2L]]
  columns <- step$arguments[[3L]]
  starts <- cumsum(heights) - heights
  height <- sum(heights)
  # One download serves any number of small parts.
  if (is.object(g) && all(step$light[seq_along(wanted)][wanted]) &&
    length(g) <= most_light * sum(wanted)) {
    g <- .Call(C_bare, g, TRUE)
  }
  lapply(seq_along(wanted), function(i) {
    if (!wanted[i] || heights[i] == 0) {
      return(NULL)
    }
    part <- if (length(g) == 1L) {
      g
    } else if (is.object(g)) {
      strided(g, "gradient", c(heights[i], columns), c(1, height), starts[i])
    } else {
      g[starts[i] + seq_len(heights[i]) + rep(height * (seq_len(columns) - 1), each = heights[i])]
    }
    folded(part, heights[i] * columns, step$sizes[i], step)
  })
}

back_transpose <- function(g, step, wanted) {
  list(if (length(g) == 1L) g else t(with_extents(g, step$dims[[2L]], step)))
}
