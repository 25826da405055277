# Subscripts while a kernel runs.

#' @param size Number.
#' @return The numbers from 1 to `size`, pending.
#' @noRd
positions_to <- function(size) {
  new_step("position", size = size)
}

#' @param table A GPUArray or host numbers.
#' @param subscript A value in a kernel.
#' @noRd
look_up <- function(table, subscript) {
  new_step("lookup", list(subscript, table), size = length(subscript))
}

#' @param x A value in a kernel.
#' @noRd
varies <- function(x) {
  is_marked(x, "each") || is_marked(x, "bound")
}

#' `x[i]` or `x[i, j]`
#' @param x,i,j Values in a kernel.
#' @noRd
element_of <- function(x, i, j) {
  if (is_marked(x, "each")) {
    abort("kernel", "a loop over elements subscripts something that is already one element")
  }
  if (!missing(j)) {
    return(if (varies(i) || varies(j)) matrix_element(x, i, j) else settle(x)[settle(i), settle(j)])
  }
  if (!varies(i)) {
    x <- settle(x)
    return(if (is.object(x)) x[settle(i)] else x[on_the_host(i)])
  }
  if (is_marked(i, "position") && is_marked(i, "each") && length(i) == length(x)) {
    return(as_each(x))
  }
  check_single_subscripts(list(i))
  look_up(settle(x), i)
}

#' @param subscripts List of values in a kernel.
#' @noRd
check_single_subscripts <- function(subscripts) {
  if (!are_single_numbers(subscripts) || any(vapply(subscripts, is.logical, NA))) {
    abort("kernel", "a subscript that changes in a kernel's loop must be one position")
  }
}

#' @inheritParams element_of
#' @noRd
matrix_element <- function(x, i, j) {
  x <- settle(x)
  if (!is.matrix(x)) {
    abort("subscript", "incorrect number of dimensions: 2 subscripts for ", shape_text(x))
  }
  check_single_subscripts(list(i, j))
  op <- operate
  within <- function(position, extent) op("&", op(">=", position, 1), op("<", position, extent + 1))
  offset <- op("+", op("trunc", i), op("*", op("-", op("trunc", j), 1), nrow(x)))
  # Position 0 is an error, as a subscript outside a matrix is.
  look_up(x, op("*", offset, op("&", within(i, nrow(x)), within(j, ncol(x)))))
}

#' `x[[i]]`
#' @inheritParams element_of
#' @noRd
plain_element_of <- function(x, i, j) {
  if (varies(i) || (!missing(j) && varies(j))) {
    return(element_of(x, i, j))
  }
  if (missing(j)) settle(x)[[on_the_host(i)]] else settle(x)[[on_the_host(i), on_the_host(j)]]
}

#' `x[...] <- value` outside a loop, such as a recurrence's first element
#' @param x,...,value Values in a kernel.
#' @noRd
with_elements <- function(x, ..., value) {
  if (!is.null(current_guard()) || any(vapply(list(x, ..., value), varies, NA))) {
    abort("kernel", "elements cannot be assigned under a condition on an array")
  }
  subscripts <- lapply(list(...), settle)
  do.call(`[<-.GPUArray`, c(list(gpu_array(settle(x))), subscripts, list(value = settle(value))))
}

#' `x[i, j]`, for the very variables of two nested loops
#' @param extents Numeric vector: those of a matrix that the loops cover, in order. Or `NULL`.
#' @inheritParams element_of
#' @noRd
grid_element_of <- function(x, i, j, extents) {
  is_covered <- !is.null(extents) && !is_marked(x, "each") && identical(as.double(dim(x)), extents)
  if (is_covered) as_each(x) else element_of(x, i, j)
}

#' Another element of an array that the loop writes
#' @param x The array as it was before the loop.
#' @param subscript A value in a kernel.
#' @param earlier A list: the loop's `step`, the `values` that each earlier round wrote, and whether
#'   any of their places `may_be_low`.
#' @param distance Whole number: how far the place is after the one that this round writes.
#' @noRd
neighbour_of <- function(x, subscript, earlier, distance) {
  lag <- -distance * earlier$step
  if (lag < 0) {
    return(element_of(x, subscript))
  }
  value <- earlier$values[[lag]]
  if (!earlier$may_be_low) {
    return(value)
  }
  checked <- operate("check_subscript", if (is.object(subscript)) subscript else defer(subscript))
  defer_recycled("ifelse", list(checked, value, value), 0L, length(value))
}
