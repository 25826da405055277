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
#' @param test A deferred logical value.
#' @param expr An expression.
#' @noRd
under_guard <- function(test, expr) {
  outer <- tracing$context$guard
  guard <- if (is.null(outer)) test else defer_operator("&", outer, test)
  on.exit(tracing$context["guard"] <- list(outer))
  tracing$context$guard <- guard
  expr
}

#' Whether a condition is one number that can be had now
#' @param x A value in a kernel.
#' @noRd
is_decidable <- function(x) {
  length(like_of(x)) == 1L && !is_marked(x, "bound") && !is_marked(x, "each")
}

#' The value of either branch for each element, with the shape that arithmetic on them would give
#' @param test A deferred logical value.
#' @param yes,no Values in a kernel.
#' @noRd
merge_branches <- function(test, yes, no) {
  operands <- defer_all(list(test, yes, no))
  likes <- lapply(operands, like_of)
  shape <- .Call(C_outline, "+", list(.Call(C_outline, "+", likes[2:3]), likes[[1L]]))
  like <- .Call(C_recycled, "ifelse", likes, shape, length(shape), TRUE)
  add_step("apply", "ifelse", operands, like, broadcasts = TRUE)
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
  known <- defer_operator("demand", defer_operator("!", defer_operator("is.na", condition)))
  test <- defer_operator("&", condition, known)
  before <- snapshot(assigned, frame)
  under_guard(test, yes)
  after_yes <- snapshot(assigned, frame)
  restore(before, assigned, frame)
  under_guard(defer_operator("!", test), no)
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
    return(if (identical(first, decider)) decider else kernel_operator(op)(first, second))
  }
  needed <- defer_operator("|", defer_operator("is.na", first), {
    if (decider) defer_operator("!", first) else first
  })
  defer_operator(op, first, under_guard(needed, second))
}

# ---- Loops ----

# A loop is tried as one fused loop at each of its first few rounds, since a variable such as
# `total <- 0` takes a round to settle in dtype and shape.
fusing_attempts <- 3L

# Otherwise its rounds are recorded one after another, and evaluated after about this many steps.
unrolled_steps <- 100

#' @param loop A list: the `variable`, the compiled `body`, the variables `assigned` in it, and
#'   whether its range is known to have `unit_steps`.
#' @param range A value in a kernel.
#' @param frame The frame of the compiled function.
#' @noRd
kernel_for <- function(loop, range, frame = parent.frame()) {
  range <- on_the_host(range)
  started <- tracing$serial
  for (round in seq_along(range)) {
    fusable <- round <= fusing_attempts && round < length(range) &&
      !loop$variable %in% loop$assigned && !tracing$context$in_pieces
    if (fusable && try_fused(loop, frame, fuse_rounds(loop, range, round, frame))) {
      frame[[loop$variable]] <- range[[length(range)]]
      break
    }
    frame[[loop$variable]] <- range[[round]]
    eval(loop$body, frame)
    if (tracing$serial - started > unrolled_steps) {
      settle_variables(loop$assigned, frame)
      started <- tracing$serial
    }
  }
  NULL
}

#' @inheritParams snapshot
#' @noRd
settle_variables <- function(names, frame) {
  for (name in names(snapshot(names, frame))) {
    if (!is_marked(frame[[name]], "bound") && !is_marked(frame[[name]], "each")) {
      frame[[name]] <- settle(frame[[name]])
    }
  }
}

#' Undo an attempt that gives FALSE or fails. A real error comes again when the loop is unrolled.
#' @param attempt An expression.
#' @inheritParams kernel_for
#' @noRd
try_fused <- function(loop, frame, attempt) {
  before <- snapshot(loop$assigned, frame)
  context <- tracing$context
  fused <- tryCatch(attempt, gpuarray_error = function(error) {
    if (inherits(error, "gpuarray_limit")) stop(error) else FALSE
  })
  tracing$context <- context
  if (!fused) {
    restore(before, loop$assigned, frame)
  }
  fused
}

#' A variable that a loop may assign
#' @param value Its first value.
#' @return A list: that `value`, deferred; its `term`; and a `cell` for the term that assigns it.
#' @noRd
new_variable <- function(value) {
  value <- defer(value)
  cell <- new.env(parent = emptyenv())
  cell$term <- NULL
  list(value = value, term = new_term("variable", list(value$term)), cell = cell)
}

#' The variable's value at this point. Only a variable that is read keeps its assignment.
#' @param variable The result of `new_variable()`.
#' @param bound Logical scalar.
#' @param end `NULL`, or the term that ends the loop.
#' @noRd
read_variable <- function(variable, bound, end = NULL) {
  term <- new_term("variable", list(variable$term, variable$cell, end))
  marks <- c(shrunk = TRUE, bound = bound, each = variable$value$marks[["each"]])
  list(term = term, like = variable$value$like, marks = marks)
}

#' @param a,b Deferred values.
#' @return Logical scalar: whether one can stand for the other in a loop.
#' @noRd
same_outline <- function(a, b) {
  outline <- function(x) {
    kept <- attributes(x$like)
    kept[c("class", "gpu_fallback")] <- NULL
    is_scalar <- all_scalars(list(x$like))
    list(gpu_dtype(x$like), length(x$like), kept[sort(names(kept))], is_scalar, x$marks[["each"]])
  }
  identical(outline(a), outline(b))
}

#' Record the rounds from `first` on as one loop in the graph
#' @param range Numeric vector.
#' @param first Whole number.
#' @inheritParams kernel_for
#' @return Logical scalar: whether that was possible, and worthwhile.
#' @noRd
fuse_rounds <- function(loop, range, first, frame) {
  names <- loop$assigned
  variables <- lapply(snapshot(names, frame), new_variable)
  likes <- lapply(variables, function(variable) variable$value$like)
  # A variable must exist to be carried, and R is quicker than the device on host scalars.
  if (length(variables) < length(names) || all_scalars(likes)) {
    return(FALSE)
  }
  nested <- tracing$context$in_loop
  tracing$context$in_loop <- TRUE
  counter <- new_variable(first - 1)
  begin <- new_term("loop", count = length(range) - first + 1)
  round <- defer_operator("+", read_variable(counter, TRUE), 1)
  frame[[loop$variable]] <- look_up(range, round)
  list2env(lapply(variables, read_variable, TRUE), frame)
  eval(loop$body, frame)
  variables <- c(variables, list(counter))
  results <- c(lapply(mget(names, frame), defer), list(round))
  if (!all(mapply(function(variable, x) same_outline(variable$value, x), variables, results))) {
    return(FALSE)
  }
  for (i in seq_along(variables)) {
    variables[[i]]$cell$term <- new_term("assign", list(variables[[i]]$term, results[[i]]$term))
  }
  end <- new_term("end", list(begin))
  list2env(lapply(variables[seq_along(names)], read_variable, nested, end), frame)
  TRUE
}
