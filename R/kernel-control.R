# `if` and `for` while a kernel runs. Each is called from the compiled function, whose variables it
# reads and sets.

#' @param names Character vector.
#' @param frame An environment.
#' @return A named list of those variables that it has.
#' @noRd
snapshot <- function(names, frame) {
  mget(names[names %in% names(frame)], frame)
}

#' @param values The result of `snapshot()` with these arguments.
#' @inheritParams snapshot
#' @noRd
restore <- function(values, names, frame) {
  rm(list = names[names %in% names(frame)], envir = frame)
  list2env(values, frame)
}

# ---- Conditions ----

#' Record `expr` so that it warns or fails only for elements where `test` is TRUE
#' @param test A logical value in a kernel.
#' @param expr An expression.
#' @noRd
under_guard <- function(test, expr) {
  outer <- .Call(C_guard, NULL)
  on.exit(.Call(C_guard, outer))
  .Call(C_guard, if (is.null(outer)) test else operate("&", outer, test))
  expr
}

#' @return The condition of the branch that is being recorded, or `NULL`.
#' @noRd
current_guard <- function() {
  guard <- .Call(C_guard, NULL)
  .Call(C_guard, guard)
  guard
}

#' Whether a condition is one number that can be had now
#' @param x A value in a kernel.
#' @noRd
is_decidable <- function(x) {
  length(x) == 1L && !is_marked(x, "bound") && !is_marked(x, "each")
}

#' The value of either branch for each element, with the shape that arithmetic on them would give
#' @param test A logical value in a kernel.
#' @param yes,no Values in a kernel.
#' @noRd
merge_branches <- function(test, yes, no) {
  operands <- list(test, yes, no)
  # Only its attributes are wanted, and it is never computed.
  shape <- operate("/", operate("/", yes, no), test)
  stretches <- vapply(operands, function(x) !is.null(dim(x)), NA) & lengths(operands) > 1L &
    lengths(operands) < length(shape)
  operands[stretches] <- lapply(lapply(operands[stretches], settle), gpu_broadcast, dim(shape))
  .Call(C_recycled, "ifelse", operands, shape, length(shape), TRUE)
}

#' @param condition A value in a kernel.
#' @param yes,no The branches, unevaluated. They give `NULL` if their values are not wanted.
#' @param assigned Character vector: the variables that they set.
#' @noRd
kernel_if <- function(condition, yes, no, assigned) {
  if (is_decidable(condition)) {
    condition <- on_the_host(condition)
    if (is.na(condition)) {
      abort("argument", "missing value where TRUE/FALSE needed: the condition of an `if` is NA")
    }
    return(if (condition) yes else no)
  }
  frame <- parent.frame()
  known <- operate("demand", operate("!", operate("is.na", condition)))
  test <- operate("&", condition, known)
  before <- snapshot(assigned, frame)
  under_guard(test, yes)
  after_yes <- snapshot(assigned, frame)
  restore(before, assigned, frame)
  under_guard(operate("!", test), no)
  for (name in intersect(names(after_yes), names(frame))) {
    frame[[name]] <- merge_branches(test, after_yes[[name]], frame[[name]])
  }
  if (!is.null(yes)) merge_branches(test, yes, no)
}

#' `&&` or `||`
#' @param op String: `"&"` or `"|"`.
#' @param first A value in a kernel.
#' @param second The same, unevaluated.
#' @noRd
kernel_either <- function(op, first, second) {
  decider <- op == "|"
  if (is_decidable(first)) {
    first <- as.logical(on_the_host(first))
    return(if (identical(first, decider)) decider else operate(op, first, second))
  }
  needed <- operate("|", operate("is.na", first), {
    if (decider) operate("!", first) else first
  })
  operate(op, first, under_guard(needed, second))
}

# ---- Loops ----

# A loop is tried as one fused loop at each of its first few rounds, since a variable such as
# `total <- 0` takes a round to settle in dtype and shape.
fusing_attempts <- 3L

#' @param loop A list: the `variable`, the compiled `body`, the variables `assigned` in it, and
#'   whether its range is known to have `unit_steps`.
#' @param range A value in a kernel.
#' @param frame The frame of the compiled function.
#' @noRd
kernel_for <- function(loop, range, frame = parent.frame()) {
  range <- on_the_host(range)
  attempts <- if (is_taped(loop, frame)) 0L else min(fusing_attempts, length(range) - 1)
  for (round in seq_along(range)) {
    fusable <- round <= attempts && !loop$variable %in% loop$assigned
    if (fusable && try_fused(loop, frame, fuse_rounds(loop, range, round, frame))) {
      frame[[loop$variable]] <- range[[length(range)]]
      break
    }
    frame[[loop$variable]] <- range[[round]]
    eval(loop$body, frame)
  }
  NULL
}

#' Whether a gradient may pass through a loop, whose rounds must then each be recorded
#' @inheritParams kernel_for
#' @noRd
is_taped <- function(loop, frame) {
  # A field of a list, and whatever a helper captures, are not variables of the frame.
  reads_outside <- function(call) {
    fn <- call[[1L]]
    is.function(fn) && (identical(fn, captured_value) || identical(environment(fn), baseenv()))
  }
  is_recording() && (
    is_tracked(snapshot(c(all.vars(loop$body), loop$written), frame)) ||
      length(calls_within(loop$body, reads_outside)) > 0L
  )
}

#' Undo an attempt that gives FALSE or fails. A real error comes again when the loop is unrolled.
#' @param attempt An expression.
#' @inheritParams kernel_for
#' @noRd
try_fused <- function(loop, frame, attempt) {
  before <- snapshot(loop$assigned, frame)
  fused <- tryCatch(attempt, gpuarray_error = function(error) FALSE)
  if (!fused) {
    restore(before, loop$assigned, frame)
  }
  fused
}

#' A variable that a loop may assign
#' @param value Its first value.
#' @noRd
new_variable <- function(value) {
  new_step("variable", list(value), value, length(value), bound = TRUE)
}

#' The variable's value at this point. Only a variable that is read keeps its assignment.
#' @param variable A variable or a state.
#' @param end `NULL`, or the step that ends the loop.
#' @noRd
read_variable <- function(variable, end = NULL) {
  bound <- is.null(end) || tracing$in_loop
  new_step("variable", c(list(variable), if (!is.null(end)) list(end)), variable, length(variable),
    bound = bound
  )
}

#' Record a loop
#' @param variables List of variables or states.
#' @param trips Number.
#' @param round A function of the list of their values as a round begins. It gives the list of those
#'   at its end, or `NULL` to give up.
#' @return `NULL`, or the list of their values after the loop.
#' @noRd
record_loop <- function(variables, trips, round) {
  nested <- tracing$in_loop
  on.exit(tracing$in_loop <- nested)
  tracing$in_loop <- TRUE
  begin <- new_step("loop", trips = trips, bound = TRUE)
  starts <- lapply(variables, read_variable)
  results <- round(starts)
  if (is.null(results)) {
    return(NULL)
  }
  assignments <- list()
  for (i in seq_along(variables)) {
    operands <- c(variables[i], results[i], assignments)
    assignments <- list(new_step("assign", operands, size = length(variables[[i]]), bound = TRUE))
  }
  end <- new_step("end", c(list(begin), assignments), bound = TRUE)
  tracing$in_loop <- nested
  lapply(variables, read_variable, end)
}

#' @param a,b Values in a kernel.
#' @return Logical scalar: whether one can stand for the other in a loop.
#' @noRd
same_outline <- function(a, b) {
  outline <- function(x) {
    kept <- attributes(x)
    kept[c("class", "gpu_fallback")] <- NULL
    kept <- if (length(kept) > 0L) kept[sort(names(kept))]
    list(gpu_dtype(x), length(x), kept, .Call(C_marks, x)[c("each", "weak")])
  }
  identical(outline(a), outline(b))
}

#' A loop's variable, with no need for its range in memory if that has unit steps
#' @param range Numeric vector with elements.
#' @param unit_steps Logical scalar: whether it is known to rise or fall by 1.
#' @param rounds A value in a kernel: how many rounds have passed, as doubles.
#' @noRd
along_range <- function(range, unit_steps, rounds) {
  if (!unit_steps) {
    return(look_up(range, operate("+", rounds, 1)))
  }
  value <- operate(if (range[[1L]] > range[[length(range)]]) "-" else "+", range[[1L]], rounds)
  if (is.integer(range)) defer_cast(value, "i32") else value
}

#' Record the rounds from `first` on as one loop in the graph
#' @param range Numeric vector.
#' @param first Whole number.
#' @inheritParams kernel_for
#' @return Logical scalar: whether that was possible, and worthwhile.
#' @noRd
fuse_rounds <- function(loop, range, first, frame) {
  names <- loop$assigned
  starts <- snapshot(names, frame)
  # A variable must exist to be carried, and R is quicker than the device on host scalars.
  if (length(starts) < length(names) || all_scalars(starts)) {
    return(FALSE)
  }
  variables <- lapply(c(starts, list(first - 1)), new_variable)
  finals <- record_loop(variables, length(range) - first + 1, function(values) {
    rounds <- values[[length(values)]]
    frame[[loop$variable]] <- along_range(range, loop$unit_steps, rounds)
    list2env(values[seq_along(names)], frame)
    eval(loop$body, frame)
    results <- mget(names, frame)
    if (all(unlist(Map(same_outline, starts, results)))) c(results, list(operate("+", rounds, 1)))
  })
  list2env(as.list(finals[seq_along(names)]), frame)
  !is.null(finals)
}
