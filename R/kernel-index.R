# Subscripts while a kernel runs, and the index loop, whose rounds become the elements of one pass.

#' @param size Number.
#' @return The deferred vector from 1 to `size`.
#' @noRd
positions_to <- function(size) {
  like <- outline_of(if (size > .Machine$integer.max) 1 else 1L, size)
  # Marked as shrunk, since a position is in the final result and so cannot be recycled.
  list(term = new_term("position"), like = like, marks = replace(no_marks, "shrunk", TRUE))
}

#' @param table A GPUArray or host numbers.
#' @param subscript A deferred value.
#' @noRd
look_up <- function(table, subscript) {
  like <- outline_of(table, length(subscript$like))
  add_step("lookup", NULL, list(subscript), like, broadcasts = FALSE, value = table)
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
  if (!is.null(i$covers) && i$covers == length(like_of(x))) {
    x <- defer(x)
    # A host scalar's own dtype would not widen f32, which its outline would.
    x$like <- if (all_scalars(list(x$like))) as.vector(x$like) else outline_of(x$like, i$covers)
    x$marks[["each"]] <- TRUE
    return(x)
  }
  check_single_subscripts(list(i))
  look_up(settle(x), i)
}

#' @param subscripts List of values in a kernel.
#' @noRd
check_single_subscripts <- function(subscripts) {
  if (!are_single_numbers(subscripts) || any(vapply(lapply(subscripts, like_of), is.logical, NA))) {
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
  op <- function(name, ...) kernel_operator(name)(...)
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

#' The variable that stands for `name[i]` in an index loop that writes it
#' @param name String.
#' @noRd
element_name <- function(name) {
  paste0(name, "[i]")
}

#' @param range Numeric vector with elements.
#' @param unit_steps Logical scalar: whether it is known to rise or fall by 1.
#' @return The loop's variable, for all its rounds at once. It `covers` a length if it is 1 to that.
#' @noRd
index_over <- function(range, unit_steps) {
  first <- range[[1L]]
  size <- length(range)
  index <- if (!unit_steps) {
    look_up(range, positions_to(size))
  } else if (first > range[[size]]) {
    defer_operator("-", first + 1L, positions_to(size))
  } else if (first != 1) {
    defer_operator("+", first - 1L, positions_to(size))
  } else {
    c(positions_to(size), covers = size)
  }
  index$marks[["each"]] <- TRUE
  index
}

#' @param loop As for `kernel_for()`, with the arrays `written` at the index, and for each of its
#'   `totals` the name of the function that combines it.
#' @inheritParams kernel_for
#' @noRd
kernel_index_loop <- function(loop, range, frame = parent.frame()) {
  range <- on_the_host(range)
  if (length(range) == 0L) {
    return(NULL)
  }
  if (length(loop$written) > 0L) {
    run_side_by_side(loop, range, frame)
  } else if (!try_fused(loop, frame, run_side_by_side(loop, range, frame))) {
    # Its totals are of whole arrays, as in a power series.
    kernel_for(loop, range, frame)
  }
  frame[[loop$variable]] <- range[[length(range)]]
  NULL
}

#' @inheritParams kernel_index_loop
#' @noRd
run_side_by_side <- function(loop, range, frame) {
  starts <- mget(as.character(names(loop$totals)), frame)
  if (!is.null(tracing$context$guard) || any(vapply(starts, varies, NA))) {
    abort("kernel", "a loop over elements cannot be under a condition on an array")
  }
  index <- index_over(range, loop$unit_steps)
  frame[[loop$variable]] <- index
  for (name in loop$written) {
    frame[[element_name(name)]] <- element_of(frame[[name]], index)
  }
  for (name in names(starts)) {
    frame[[name]] <- switch(loop$totals[[name]], "+" = 0L, "*" = 1L, starts[[name]])
  }
  eval(loop$body, frame)
  for (name in names(starts)) {
    frame[[name]] <- add_rounds(loop$totals[[name]], starts[[name]], frame[[name]], length(range))
  }
  for (name in loop$written) {
    frame[[name]] <- write_elements(frame[[name]], frame[[element_name(name)]], range, index)
  }
  TRUE
}

#' @param op String: `"+"`, `"*"`, `"min"` or `"max"`.
#' @param start The total before the loop.
#' @param rounds What each round made of it, starting afresh.
#' @param size Number of rounds.
#' @noRd
add_rounds <- function(op, start, rounds, size) {
  reduction <- switch(op, "+" = "sum", "*" = "prod", op)
  total <- reduce_deferred(spread(rounds, size), reduction, skips = FALSE, plain = TRUE)
  if (reduction == op) total else kernel_operator(op)(start, total)
}

#' `x[range] <- values`
#' @param x,values Values in a kernel.
#' @param range Numeric vector.
#' @param index The result of `index_over()`.
#' @noRd
write_elements <- function(x, values, range, index) {
  size <- length(range)
  values <- spread(values, size)
  like <- like_of(x)
  if (is.null(index$covers) || size != length(like)) {
    if (min(range[[1L]], range[[size]]) < 1) {
      abort("subscript", "subscript out of bounds: a kernel's loop writes below position 1")
    }
    note_unrepeatable()
    return(`[<-.GPUArray`(settle(x), range, value = settle(values)))
  }
  dtypes <- c(gpu_dtype(like), gpu_dtype(values$like))
  dtype <- if (dtypes[1L] == "f32") "f32" else widest_dtype(dtypes)
  if (dtype != dtypes[2L]) {
    values <- defer_recycled(paste0("to_", dtype), list(values), 0L, size)
  }
  values$like <- outline_of(values$like, size, like)
  values
}
