# Recording a function's steps, and refusing what would lose a gradient. The tape itself is in C,
# which records each entry point that is given a tracked value.

# The open `tape`, how many gradients deep it is, and the `task` that is running. A `failure` is a
# refusal that the function may have caught, and `made_text` says that it has printed a tracked
# number into a string.
recording <- list2env(list(depth = 0L, most_steps = 1e6), parent = emptyenv())

# Up to this many elements on the CPU, the backward pass works on plain values, which is quicker.
most_light <- 1024L

is_recording <- function() {
  recording$depth > 0L
}

#' @param x Any object. A list is searched at any depth.
#' @return Logical scalar: whether it depends on a parameter of a gradient that is being taken.
#' @noRd
is_tracked <- function(x) {
  .Call(C_holds_tracked, x)
}

#' The same value with no gradient, which unlike `gpu_constant()` is never downloaded
#' @param x Any object.
#' @noRd
untracked <- function(x) {
  .Call(C_untracked, x, FALSE)
}

#' @inheritParams untracked
#' @noRd
untracked_for_text <- function(x) {
  recording$made_text <- isTRUE(recording$made_text) || is_tracked(x)
  untracked(x)
}

#' Add a step for work that R code did on constants
#' @param value A GPUArray or plain doubles.
#' @param rule String: a function in R/gradient-*.R.
#' @param operands,arguments Lists, which the rule finds in its step.
#' @param reads Logical scalar: whether it reads the operands and the value.
#' @param flat Logical scalar: whether it wants those with no attributes.
#' @return `value`, tracked.
#' @noRd
record_step <- function(value, rule, operands, arguments = list(), reads = TRUE, flat = FALSE) {
  .Call(C_record, value, rule, operands, arguments, reads, flat)
}

#' @param x Host numbers.
#' @noRd
without_attributes <- function(x) {
  attributes(x) <- NULL
  x
}

#' @param x A vector or array, or a list of them at any depth.
#' @param fn A function, for each that is not `NULL`.
#' @noRd
map_leaves <- function(x, fn) {
  if (!is.list(x)) {
    return(if (!is.null(x)) fn(x))
  }
  `attributes<-`(lapply(unclass(x), map_leaves, fn), attributes(x))
}

#' @inheritParams map_leaves
#' @return A flat list.
#' @noRd
leaves_of <- function(x) {
  if (!is.list(x)) {
    return(if (is.null(x)) list() else list(x))
  }
  as.list(unlist(lapply(unclass(x), leaves_of), recursive = FALSE, use.names = FALSE))
}

#' @param tape A tape, or `NULL`.
#' @param depth Integer. 0 closes it.
#' @param task A `gradient_task()`, or `NULL`.
#' @return The tape's length.
#' @noRd
use_tape <- function(tape, depth, task) {
  recording$tape <- if (depth > 0L) tape
  recording$depth <- depth
  recording$task <- task
  .Call(C_use_tape, tape, depth)
}

#' Run a function of tracked values. A gradient within another shares its tape.
#' @param task A `gradient_task()`.
#' @param parameter As given by the user.
#' @param run A function of the tracked parameter.
#' @return A list: the `tape`, the `parameter`, the slots of its `leaves`, the `value` and its
#'   `slot`, and whether it `is_inner`, which is to say that an outer gradient needs its steps.
#' @noRd
recorded <- function(task, parameter, run) {
  force(parameter)
  outer_tape <- recording$tape
  depth <- recording$depth
  outer_task <- recording$task
  if (depth == 0L) {
    recording$failure <- NULL
    recording$made_text <- FALSE
  }
  light <- min(most_light, small_arrays$most)
  tape <- if (depth > 0L) outer_tape else .Call(C_new_tape, recording$most_steps, light)
  on.exit(use_tape(outer_tape, depth, outer_task))
  first <- use_tape(tape, depth + 1L, task) + 1L
  tracked <- if (is.list(parameter)) map_leaves(parameter, new_leaf) else new_leaf(parameter)
  last <- .Call(C_use_tape, tape, depth + 1L)
  if (last < first) {
    abort("type", "`", task$wrt, "` is ", describe(parameter), "; it must hold numbers")
  }
  value <- withCallingHandlers(run(tracked), error = raise_failure)
  if (!is.null(recording$failure)) {
    stop(recording$failure)
  }
  slot <- .Call(C_slot, value)
  if (slot < 0L) {
    refuse_stale()
  }
  is_inner <- depth > 0L && (.Call(C_tape_reaches_back, tape, first) || (slot > 0L && slot < first))
  list(
    tape = tape, parameter = parameter, leaves = first:last, value = value,
    slot = slot, is_inner = is_inner
  )
}

#' @param x A vector or array of the parameter.
#' @noRd
new_leaf <- function(x) {
  name <- recording$task$wrt
  if (!is.numeric(x)) {
    abort("type", "`", name, "` holds what is ", describe(x), "; it must hold only real numbers")
  }
  if (!is.object(x)) {
    return(.Call(C_record, x, "back_same", list(), NULL, FALSE, FALSE))
  }
  is_inner <- .Call(C_slot, x) > 0L
  x <- if (is_inner) x else as_float(untracked(plain_numbers(x, name)))
  record_step(x, "back_same", if (is_inner) list(x) else list(), reads = FALSE)
}

# ---- Refusals ----

#' Raise an error that the function cannot keep to itself
#' @param kind,... As for `abort()`.
#' @noRd
fail_gradient <- function(kind, ...) {
  failure <- new_condition(kind, paste0(...), "error")
  recording$failure <- recording$failure %||% failure
  stop(failure)
}

#' @param error An error that may have come of catching the failure.
#' @noRd
raise_failure <- function(error) {
  if (!is.null(recording$failure) && !identical(error, recording$failure)) {
    stop(recording$failure)
  }
}

refuse_long_tape <- function() {
  fail_gradient(
    "limit", "`f` has taken ", counted(recording$most_steps, "step"), ", which is all that a ",
    "gradient can record; work on whole vectors in place of a loop over their elements"
  )
}

refuse_stale <- function() {
  fail_gradient(
    "gradient", "the value of `f` depends on a number that was kept from an earlier evaluation, ",
    "whose steps are gone; compute it again, or keep gpu_constant() of it"
  )
}

#' @param name `NULL`, or a string: the operation that met a tracked value.
#' @noRd
refuse_loss <- function(name) {
  cause <- switch(name %||% "",
    complex = "complex numbers have no gradient",
    serialize = "a tracked number cannot be saved, or sent to another process",
    text = "it makes numbers from text, and a tracked number was put into text before",
    "it takes the value of a tracked number, and has no derivative"
  )
  fail_gradient(
    "gradient", "the gradient would be lost in ", losing_call(), ": ", cause, ". Write that part ",
    "with the functions that ?gpu_gradient lists, or give it gpu_constant() of the number if no ",
    "gradient should pass through it"
  )
}

#' @return String: the innermost call that the user's code made, or else the function that it is in.
#' @noRd
losing_call <- function() {
  frames <- sys.frames()
  parents <- sys.parents()
  home <- attr(recording$task$loans, "home")
  is_users <- vapply(frames, function(frame) {
    top <- topenv(frame)
    is_own <- identical(top, globalenv()) || (identical(top, home) && is_in_scope(frame))
    is_own && !exists(".fn", parent.env(frame), inherits = FALSE)
  }, NA)
  for (frame in rev(seq_along(frames))) {
    parent <- parents[frame]
    is_called_by_user <- parent > 0L && parent < frame && is_users[parent] && !is_relay(frame)
    if (is_users[frame] || is_called_by_user) {
      call <- without_values(as_written(frame))
      call[[1L]] <- if (called_name(call[[1L]]) == ".lent") call[[1L]][[2L]] else call[[1L]]
      shown <- if (is_users[frame]) paste0(deparse1(call[[1L]]), "()") else deparse1(call)
      return(paste0(if (is_users[frame]) "the code of ", "`", strtrim(shown, 120L), "`"))
    }
  }
  "`f`"
}

#' C calls this when R's own code asks for the elements of a tracked array
#' @noRd
check_tracked_read <- function() {
  reader <- sys.function(-1L)
  reader <- as_outside(reader)
  is_among <- function(functions) any(vapply(functions, identical, NA, reader))
  if (is_among(c(paste, paste0, sprintf, formatC, format.default))) {
    recording$made_text <- TRUE
  } else if (!is_among(c(cat, print.default))) {
    refuse_loss(NULL)
  }
}

#' Base R's answer to a call that the device left to it, where that loses no gradient
#'
#' Base R's errors come first, so that a function can still catch those. An optimiser often tries a
#' point that overflows, and the gradient is then missing, as the value is likely to be.
#' @inheritParams call_on_host
#' @noRd
answer_with_no_rule <- function(name, fn, arguments, caller) {
  answer <- call_on_host(name, fn, map_leaves(arguments, untracked), caller)
  recording$made_text <- recording$made_text || is.character(answer)
  if (typeof(answer) %in% c("logical", "integer", "character") || name == "rank") {
    return(answer)
  }
  operands <- Filter(is_tracked, leaves_of(arguments))
  if (!is.double(answer) || is.object(answer) || all(vapply(operands, all_finite, NA))) {
    refuse_loss(name)
  }
  record_step(answer, "back_missing", operands, reads = FALSE)
}
