# The margins of an array, or the groups of a vector, as one value that stands for each in turn. A
# function that is given it runs once, over all of them: see R/slices-scope.R.
#
# Slices are an environment, on which any of R's own functions fails. It has:
#   values  for margins a matrix, with each slice along one axis; for groups a vector
#   width   the length of every slice, or NA for groups with their own lengths
#   labels  the names of every slice's elements; FALSE if they differ, and NA if they may
#   kept    NULL, or which of the values are elements at all. The others are NA.
#   layout  an environment. For margins it has the `count` and the `axis` of the values that a slice
#           lies along. For groups it has the `count`, each element's `codes`, and their `sizes`.

#' @param values,width,labels,kept,layout As above.
#' @noRd
new_slices <- function(values, layout, width, labels = NULL, kept = NULL) {
  if (!is.null(layout$axis)) {
    extents <- if (layout$axis == 1L) c(width, layout$count) else c(layout$count, width)
    values <- reshaped(values, dim = extents)
  }
  fields <- list(values = values, layout = layout, width = width, labels = labels, kept = kept)
  list2env(fields, parent = emptyenv())
}

#' @param x Any object.
#' @noRd
is_slices <- function(x) {
  is.environment(x) && !is.null(x$layout)
}

#' The parts of slices, or of a constant that is the same for each
#' @param x Either.
#' @noRd
values_of <- function(x) {
  if (is_slices(x)) x$values else x
}

#' @inheritParams values_of
#' @noRd
width_of <- function(x) {
  if (is_slices(x)) x$width else length(x)
}

#' @inheritParams values_of
#' @noRd
labels_of <- function(x) {
  if (is_slices(x)) x$labels else names(x)
}

#' Leave the function to base R
#' @param unless Logical scalar.
#' @noRd
give_up_slices <- function(unless = FALSE) {
  if (!isTRUE(unless)) abort("unsupported", "this cannot run over all slices at once")
}

#' @param x A GPUArray with elements.
#' @param axes Integer vector: its margins, which leave at least one other.
#' @noRd
margin_slices <- function(x, axes) {
  others <- seq_along(dim(x))[-axes]
  by_rows <- identical(axes, seq_along(axes))
  if (!by_rows && is.unsorted(c(others, axes))) {
    values <- aperm(x, c(others, axes))
  } else {
    values <- x
  }
  layout <- list(count = prod(dim(x)[axes]), axis = 1L + by_rows, has_dim = length(others) > 1L)
  width <- as.integer(prod(dim(x)[others]))
  new_slices(values, list2env(layout), width, if (!layout$has_dim) dimnames(x)[[others]])
}

#' @param x A GPUArray vector.
#' @param codes An i32 GPUArray with no NA.
#' @param sizes Integer vector, with no zeros.
#' @noRd
group_slices <- function(x, codes, sizes) {
  layout <- list2env(list(count = length(sizes), codes = codes, sizes = sizes))
  delayedAssign("order", .Call(C_sort, codes, FALSE, FALSE, TRUE), assign.env = layout)
  new_slices(x, layout, NA_integer_)
}

#' One number for each slice
#' @param values A GPUArray or plain vector.
#' @param like Slices.
#' @param ... For `new_slices()`.
#' @noRd
one_each <- function(values, like, ...) {
  new_slices(reshaped(placed_beside(values, like$values)), like$layout, 1L, ...)
}

#' @param x Slices of groups.
#' @return A value for each element of the groups.
#' @noRd
slice_elements <- function(x) {
  if (is.na(x$width)) x$values else x$values[x$layout$codes]
}

#' @param x Slices of margins, all of whose values are elements.
#' @return Their values, with a column for each.
#' @noRd
slice_columns <- function(x) {
  give_up_slices(unless = !is.null(x$layout$axis) && is.null(x$kept))
  is_turned <- x$layout$axis == 2L && x$width > 1L
  reshaped(if (is_turned) t(x$values) else x$values, dim = c(x$width, x$layout$count))
}

#' The reverse
#' @param columns A GPUArray.
#' @param like Slices.
#' @param labels As above.
#' @noRd
from_columns <- function(columns, like, labels = NULL) {
  width <- as.integer(length(columns) / like$layout$count)
  give_up_slices(unless = width == 1L || !is.null(like$layout$axis))
  if (identical(like$layout$axis, 2L) && width > 1L) {
    columns <- t(reshaped(columns, dim = c(width, like$layout$count)))
  }
  new_slices(reshaped(columns), like$layout, width, labels)
}

#' @param x Slices.
#' @return Logical scalar: whether they are groups that have their own lengths.
#' @noRd
is_ragged <- function(x) {
  is.na(x$width)
}

#' @param x Slices.
#' @param name String: a reducer.
#' @param skips Logical scalar.
#' @param values Values in place of their own.
#' @return A flat GPUArray with a number for each. A sum or product of integers is f64.
#' @noRd
reduce_slices <- function(x, name, skips = FALSE, values = x$values) {
  layout <- x$layout
  if (is_ragged(x)) {
    give_up_slices(unless = name != "prod" || !is_tracked(values))
    found <- .Call(C_reduce_groups, values, name, layout$codes, layout$count, skips)
    dtype <- switch(name,
      any = , all = "lgl",
      min = , max = if (!is.double(values)) "i32"
    )
    return(if (is.null(dtype)) found else gpu_cast(found, dtype))
  }
  values <- if (is.null(layout$axis)) reshaped(values, dim = c(layout$count, 1L)) else values
  axis <- layout$axis %||% 2L
  if (name == "sum") {
    return(.Call(C_reduce_to_float, values, name, axis, skips))
  }
  gpu_reduce(values, name, axis, na.rm = skips)
}

#' @param x Slices.
#' @return The length of each: one plain number for all, or a plain vector or GPUArray.
#' @noRd
slice_sizes <- function(x) {
  if (!is.null(x$kept)) {
    return(gpu_cast(reduce_slices(x, "sum", values = x$kept), "i32"))
  }
  if (is_ragged(x)) x$layout$sizes else x$width
}

#' @param x Slices.
#' @param skips Any object: `na.rm`.
#' @return Logical scalar: whether to skip NA among their values.
#' @noRd
skips_in <- function(x, skips) {
  give_up_slices(unless = is_flag(skips))
  if (!is.null(x$kept) && !skips) {
    give_up_slices(unless = !any(is.na(x$values) & x$kept))
  }
  skips || !is.null(x$kept)
}

# ---- Elementwise work ----

#' @param x Slices, or a constant.
#' @param widest Slices.
#' @param broadcasts Logical scalar: whether the function stretches an extent of 1 itself.
#' @return Its values as an operand beside those of `widest`.
#' @noRd
conformed_values <- function(x, widest, broadcasts) {
  layout <- widest$layout
  if (!is_slices(x)) {
    give_up_slices(unless = is_operand(x) && is.null(dim(x)) && length(x) %in% c(1L, widest$width))
    if (length(x) == 1L) {
      return(if (is.GPUArray(x)) reshaped(x) else unname(x))
    }
    values <- reshaped(x, dim = replace(c(1L, 1L), layout$axis, length(x)))
  } else if (identical(x$width, widest$width)) {
    return(x$values)
  } else {
    give_up_slices(unless = identical(x$width, 1L))
    values <- if (is_ragged(widest)) slice_elements(x) else x$values
  }
  if (broadcasts || is_ragged(widest)) {
    return(values)
  }
  gpu_broadcast(placed_beside(values, widest$values), dim(widest$values))
}

#' @param operands A list with some slices.
#' @return Slices of the result's width, whose values may be only of the right shape.
#' @noRd
widest_slices <- function(operands) {
  sliced <- Filter(is_slices, operands)
  widest <- Find(function(x) !identical(x$width, 1L), sliced)
  longest <- max(1L, lengths(Filter(Negate(is_slices), operands)))
  if (!is.null(widest) || longest == 1L) {
    return(widest %||% sliced[[1L]])
  }
  first <- sliced[[1L]]
  from_columns(strided(first$values, "rep", longest * first$layout$count, 0), first)
}

#' @param fn A function of elements.
#' @return Its version for slices.
#' @noRd
each_element <- function(fn) {
  is_operator <- broadcasts_itself(fn)
  function(...) {
    operands <- list(...)
    if (!any(vapply(operands, is_slices, NA))) {
      return(fn(...))
    }
    widest <- widest_slices(operands)
    is_wide <- vapply(operands, function(x) identical(width_of(x), widest$width), NA)
    for (x in operands[is_wide]) {
      give_up_slices(unless = .Call(C_is_same, if (is_slices(x)) x$kept, widest$kept))
    }
    labels <- lapply(operands[is_wide], labels_of)
    named <- Find(Negate(is.null), labels)
    # Which operand gives its names depends on the function.
    if (!is_operator && !is.null(named) && !(is_wide[1L] && !is.null(labels[[1L]]))) {
      named <- NA
    }
    values <- do.call(fn, lapply(operands, conformed_values, widest, is_operator))
    give_up_slices(unless = is_resident(values) && holds_numbers(values))
    if (!is.null(widest$kept)) {
      values <- ifelse(widest$kept, values, NA)
    }
    new_slices(values, widest$layout, widest$width, named, widest$kept)
  }
}
