# While a kernel runs, elementwise work is not done but recorded, as a graph of terms that
# src/r/kernel.c reads. A deferred value is a list of
#   term   its place in the graph
#   like   something with its dtype, length and attributes: an array, an outline of one, or a host
#          scalar if it comes only from those
#   marks  which of these hold of it:
#     shrunk  some input is shorter than it, and is recycled or broadcast
#     bound   it depends on a loop that is still being recorded, so it cannot be evaluated
#     each    it is one number in each round of an index loop, with an element for each round
# Every other value in a kernel is a GPUArray or host numbers.

no_marks <- c(shrunk = FALSE, bound = FALSE, each = FALSE)

# `context` has the `guard`, which is the deferred condition of the branch being recorded, if any;
# whether that is `in_loop`; whether the kernel runs `in_pieces`; any function to `record` source;
# and `notes` for R/kernel-replay.R.
tracing <- list2env(list(serial = 0, context = NULL), parent = emptyenv())

#' @param kind String: one of those in src/r/kernel.c.
#' @param inputs List of terms.
#' @param op String: the engine's name for a function.
#' @param guard A term or `NULL`.
#' @param value The array of an input or a lookup.
#' @param onto Integer vector: the extents that an input is broadcast to.
#' @param count Number: the trips of a loop.
#' @noRd
new_term <- function(kind, inputs = list(), op = NULL, guard = NULL, value = NULL, onto = NULL,
                     count = 0) {
  force(inputs)
  force(guard)
  tracing$serial <- tracing$serial + 1
  # Inputs come first, outside any loop, because all the uses of an array share one.
  serial <- if (kind == "input") 0 else tracing$serial
  # In an environment, because R checks a list for cycles by following every path through it.
  holder <- new.env(hash = FALSE, parent = emptyenv())
  holder$term <- list(kind, serial, op, inputs, guard, value, onto, count)
  holder
}

is_deferred <- is.list

#' @param values List.
#' @return Logical scalar: whether R itself can work on them all.
#' @noRd
all_scalars <- function(values) {
  for (x in values) {
    if (is_deferred(x) || is.object(x) || length(x) != 1L) {
      return(FALSE)
    }
  }
  TRUE
}

#' An argument or a captured variable, as a kernel holds it
#' @param x Any object.
#' @param name String.
#' @noRd
kernel_value <- function(x, name) {
  if (is_resident(x) && !is.complex(x)) x else gpu_read(real_numbers(x, name))
}

#' @param x A value in a kernel.
#' @param onto `NULL`, or the extents to broadcast an array to.
#' @noRd
defer <- function(x, onto = NULL) {
  if (is_deferred(x)) {
    return(x)
  }
  list(term = new_term("input", value = x, onto = onto), like = x, marks = no_marks)
}

#' @param x A value in a kernel.
#' @noRd
like_of <- function(x) {
  if (is_deferred(x)) x$like else x
}

#' @param x A value in a kernel.
#' @param mark String.
#' @noRd
is_marked <- function(x, mark) {
  is_deferred(x) && x$marks[[mark]]
}

# ---- Recording a step ----

#' @param values List of values that one step combines.
#' @return The same, deferred.
#' @noRd
defer_all <- function(values) {
  each <- FALSE
  whole <- FALSE
  for (i in seq_along(values)) {
    x <- values[[i]] <- defer(values[[i]])
    each <- each || x$marks[["each"]]
    whole <- whole || (!x$marks[["each"]] && length(x$like) != 1L)
  }
  if (each && whole) {
    abort("kernel", "a loop over elements uses a whole array where one number is needed")
  }
  values
}

#' Fit an operand to a result of another length
#'
#' Each input is recycled straight to the length of the final result. That is wrong for one that was
#' already recycled or is to be broadcast, so such an operand, which is small, is evaluated first.
#' @param x A deferred value.
#' @param like The result's.
#' @param broadcasts Logical scalar: whether this step broadcasts arrays.
#' @noRd
conform <- function(x, like, broadcasts) {
  size <- length(x$like)
  if (size == length(like) || size == 1L || length(like) == 0L) {
    return(x)
  }
  if (size > length(like)) {
    return(defer(reshaped(settle(x))[seq_along(like)]))
  }
  onto <- if (broadcasts && !is.null(dim(x$like))) dim(like)
  if (x$marks[["shrunk"]] || !is.null(onto)) {
    x <- defer(settle(x), onto)
  }
  x$marks[["shrunk"]] <- TRUE
  x
}

#' @param kind,op,value As for `new_term()`.
#' @param operands List of deferred values.
#' @param like The outline of the result.
#' @param broadcasts Logical scalar.
#' @return A deferred value.
#' @noRd
add_step <- function(kind, op, operands, like, broadcasts, value = NULL) {
  marks <- no_marks
  from_scalars <- !is.object(value)
  inputs <- operands
  for (i in seq_along(operands)) {
    x <- conform(operands[[i]], like, broadcasts)
    inputs[[i]] <- x$term
    marks <- marks | x$marks
    from_scalars <- from_scalars && !is.object(x$like) && length(x$like) == 1L
  }
  guard <- tracing$context$guard
  if (!is.null(guard) && can_guard(guard, like, marks)) {
    guard <- conform(guard, like, TRUE)
    marks <- marks | guard$marks
  } else {
    guard <- NULL
  }
  result <- list(
    term = new_term(kind, inputs, op, guard$term, value),
    like = if (from_scalars) vector(typeof(like), 1L) else like,
    marks = marks
  )
  if (tracing$context$in_pieces) keep_short(result, c(inputs, guard$term)) else result
}

#' Evaluate a value once it stands for many steps, for a kernel too long to be one pass
#' @param x A deferred value.
#' @param sources List of the terms that its own was made from.
#' @noRd
keep_short <- function(x, sources) {
  x$term$steps <- 1 + sum(unlist(lapply(sources, `[[`, "steps")))
  if (x$term$steps < steps_in_piece) {
    return(x)
  }
  piece <- defer(settle(x))
  piece$marks[["each"]] <- x$marks[["each"]]
  piece
}

# With their inputs and casts, four values of this many steps still fit one pass.
steps_in_piece <- 25

#' Whether a condition's elements line up with those of a step in its branch
#' @param guard A deferred value.
#' @param like,marks The step's.
#' @noRd
can_guard <- function(guard, like, marks) {
  length(guard$like) <= length(like) && (marks[["each"]] || !guard$marks[["each"]])
}

#' An operator or a Math function
#' @param op String.
#' @param ... One value or two.
#' @noRd
defer_operator <- function(op, ...) {
  operands <- defer_all(list(...))
  likes <- if (length(operands) == 1L) {
    list(operands[[1L]]$like)
  } else {
    list(operands[[1L]]$like, operands[[2L]]$like)
  }
  add_step("apply", op, operands, .Call(C_outline, op, likes), broadcasts = TRUE)
}

#' @inheritParams run_now
#' @noRd
defer_recycled <- function(op, operands, model, length) {
  operands <- defer_all(operands)
  likes <- lapply(operands, like_of)
  if (length > 0 && min(lengths(likes)) == 0) {
    abort("shape", "an argument of `", op, "` in a kernel has length zero")
  }
  like <- .Call(C_recycled, op, likes, if (model > 0L) likes[[model]], length, TRUE)
  add_step("apply", op, operands, like, broadcasts = FALSE)
}

#' An outline with the dtype of `x`, and the attributes of `model`
#' @param x Something that a `like` could be.
#' @param length Number.
#' @param model The same, or `NULL` for no attributes.
#' @noRd
outline_of <- function(x, length, model = NULL) {
  .Call(C_recycled, "ifelse", list(TRUE, x, x), model, length, TRUE)
}

# ---- Evaluating ----

#' @param x A deferred value that is about to be evaluated.
#' @param op `NULL`, or the name of a reduction.
#' @noRd
begin_pass <- function(x, op = NULL) {
  if (x$marks[["bound"]]) {
    abort("kernel", "a value is needed before its loop has run")
  }
  note_unrepeatable()
  record <- tracing$context$record
  if (!is.null(record)) {
    record(.Call(C_source, x$term, x$like, op))
  }
}

#' @param x A deferred value.
#' @return A GPUArray.
#' @noRd
evaluate_deferred <- function(x) {
  begin_pass(x)
  .Call(C_evaluate, x$term, x$like)
}

#' @param x A value in a kernel.
#' @return A GPUArray or host numbers.
#' @noRd
settle <- function(x) {
  if (!is_deferred(x)) {
    return(x)
  }
  note_unrepeatable()
  fields <- x$term$term
  value <- fields[[6L]]
  if (fields[[1L]] == "input" && identical(attributes(value), attributes(x$like))) {
    return(value)
  }
  if (is.object(x$like)) evaluate_deferred(x) else gpu_read(evaluate_deferred(x))
}

#' @param x A value in a kernel.
#' @return Host numbers.
#' @noRd
on_the_host <- function(x) {
  if (is_marked(x, "each")) {
    abort("kernel", "a length or a range in a loop over elements cannot differ between them")
  }
  gpu_read(settle(x))
}

#' @param x A value in a kernel.
#' @param op String: a reduction.
#' @param skips Logical scalar: `na.rm`.
#' @param plain Logical scalar: whether to give a plain R value.
#' @noRd
reduce_deferred <- function(x, op, skips, plain) {
  x <- defer(x)
  begin_pass(x, op)
  result <- .Call(C_evaluate_reduction, x$term, x$like, op, skips, plain)
  if (length(result) == 0L) no_extreme(op) else result
}
