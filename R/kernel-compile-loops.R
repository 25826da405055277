# Verifying and rewriting a kernel's loops. R/kernel-compile.R describes a scope.

#' @param expr An expression.
#' @param keep A function of a call, which says whether to list it.
#' @return List of the calls within `expr` that it keeps.
#' @noRd
calls_within <- function(expr, keep) {
  if (!is.call(expr)) {
    return(list())
  }
  inner <- lapply(Filter(is.call, as.list(expr)[-1L]), calls_within, keep)
  c(if (keep(expr)) list(expr), unlist(inner, recursive = FALSE))
}

#' @param subscript An expression.
#' @param index String.
#' @return The whole number `k` if it is `index + k` or the like, and otherwise `NA`.
#' @noRd
shift_of <- function(subscript, index) {
  op <- called_name(subscript)
  if (op == "(") {
    return(shift_of(subscript[[2L]], index))
  }
  if (!op %in% c("+", "-") || length(subscript) != 3L) {
    return(if (identical(subscript, as.name(index))) 0 else NA)
  }
  sides <- as.list(subscript)[if (op == "+" && is.numeric(subscript[[2L]])) 3:2 else 2:3]
  direction <- if (op == "+") 1 else -1
  if (is_count(sides[[2L]])) shift_of(sides[[1L]], index) + direction * sides[[2L]] else NA
}

#' @param expr An expression.
#' @param index Character vector: one loop's variable, or two.
#' @return `k` for `name[index + k]`, 0 for `name[first, second]`, and otherwise `NA`.
#' @noRd
shift_of_element <- function(expr, index) {
  is_element <- called_name(expr) %in% c("[", "[[") && is.name(expr[[2L]]) &&
    length(expr) == 2L + length(index) && is.null(names(expr))
  if (!is_element) {
    return(NA)
  }
  if (length(index) == 2L) {
    return(if (identical(as.list(expr)[3:4], lapply(index, as.name))) 0 else NA)
  }
  if (identical(deparse(expr[[3L]]), "")) NA else shift_of(expr[[3L]], index)
}

#' How an assignment such as `s <- s + x[i]` combines its variable with something else
#' @param assignment A call that assigns to a name.
#' @return String: `"+"`, `"*"`, `"min"`, `"max"`, or `""` if it is not of that form.
#' @noRd
combining_function <- function(assignment) {
  name <- assignment[[2L]]
  kinds <- c("+" = "+", "-" = "+", "*" = "*", min = "min", max = "max")
  expr <- assignment[[3L]]
  kind <- kinds[called_name(expr)]
  # The variable may be at the bottom of a chain, as in s + a - b.
  while (!is.na(kind) && identical(kinds[[called_name(expr)]], kind[[1L]]) && length(expr) == 3L) {
    on_right <- identical(expr[[3L]], name) && called_name(expr) != "-"
    if (identical(expr[[2L]], name) || on_right) {
      return(kind[[1L]])
    }
    expr <- expr[[2L]]
    kind[!called_name(expr) %in% names(kinds)] <- NA
  }
  ""
}

#' The variables that a loop only adds to, or combines in one other way, and never otherwise reads
#' @param body The loop's body.
#' @return A named character vector of what `combining_function()` gives.
#' @noRd
find_totals <- function(body) {
  assignments <- Filter(function(call) is.name(call[[2L]]), calls_within(body, is_assignment))
  targets <- vapply(assignments, function(assignment) as.character(assignment[[2L]]), "")
  kinds <- split(vapply(assignments, combining_function, ""), targets)
  mentions <- table(all.vars(body, unique = FALSE))[names(kinds)]
  alike <- vapply(kinds, function(kind) all(kind == kind[1L] & kind != ""), NA)
  vapply(kinds[alike & mentions == 2L * lengths(kinds)], `[`, "", 1L)
}

#' @param statement A `for`.
#' @return A list of its `variable`, `range` and `body`, and whether it has `unit_steps`.
#' @noRd
loop_parts <- function(statement) {
  range <- statement[[3L]]
  while (called_name(range) == "(") {
    range <- range[[2L]]
  }
  if (!called_name(range) %in% c(":", "seq", "seq_len", "seq_along")) {
    refuse(range, "a loop must be over a:b, seq(), seq_len() or seq_along()")
  }
  list(
    variable = as.character(statement[[2L]]), range = range, body = statement[[4L]],
    unit_steps = called_name(range) != "seq"
  )
}

#' @param body An expression.
#' @return Character vector: the variables that it assigns.
#' @noRd
assigned_within <- function(body) {
  targets <- lapply(calls_within(body, is_assignment), `[[`, 2L)
  vapply(Filter(is.name, targets), as.character, "")
}

#' Two nested loops that write `out[i, j]`, as one loop over both their variables
#' @param outer The result of `loop_parts()`.
#' @return `NULL`, or a list of the two `loops`, that of the rows first, and their joint `body`.
#' @noRd
as_grid <- function(outer) {
  statements <- if (called_name(outer$body) == "{") as.list(outer$body)[-1L] else list(outer$body)
  last <- if (length(statements) > 0L) statements[[length(statements)]]
  if (called_name(last) != "for") {
    return(NULL)
  }
  inner <- loop_parts(last)
  targets <- lapply(calls_within(inner$body, is_assignment), `[[`, 2L)
  writes <- function(loops) {
    any(!is.na(vapply(targets, shift_of_element, 0, vapply(loops, `[[`, "", "variable"))))
  }
  loops <- Find(writes, list(list(outer, inner), list(inner, outer)))
  if (is.null(loops)) {
    return(NULL)
  }
  # What comes before the inner loop is done again in each of its rounds.
  prelude <- as.call(c(as.name("{"), statements[-length(statements)]))
  if (any(all.vars(inner$range) %in% c(outer$variable, assigned_within(prelude)))) {
    refuse(inner$range, "the range of an inner loop that writes a matrix cannot change")
  }
  changing <- c(assigned_within(inner$body), names(find_totals(prelude)))
  if (any(assigned_within(prelude) %in% changing)) {
    refuse(last, "nested loops that write a matrix can keep nothing for one row or column")
  }
  list(loops = loops, body = as.call(c(as.list(prelude), inner$body)))
}

#' @inheritParams compile_statement
#' @noRd
compile_for <- function(statement, scope) {
  outer <- loop_parts(statement)
  if (outer$variable %in% scope$index) {
    refuse(statement, "a loop cannot reuse the index of the loop around it")
  }
  was_in_loop <- scope$in_loop
  on.exit(scope$in_loop <- was_in_loop)
  scope$in_loop <- TRUE
  grid <- if (is.null(scope$index)) as_grid(outer)
  whole <- grid %||% list(loops = list(outer), body = outer$body)
  variables <- vapply(whole$loops, `[[`, "", "variable")
  ranges <- lapply(whole$loops, function(loop) compile_value(loop$range, scope))
  loop <- list(
    variable = variables[1L], variables = variables,
    unit_steps = vapply(whole$loops, `[[`, NA, "unit_steps")
  )
  plan <- if (is.null(scope$index)) plan_index_loop(whole$body, variables, scope)
  if (!is.null(plan)) {
    loop <- c(loop, compile_index_loop(whole$body, variables, plan, scope))
    return(as.call(list(kernel_index_loop, loop, as.call(c(list, ranges)))))
  }
  scope$defined <- union(scope$defined, variables)
  part <- compile_part(list(whole$body), scope, "unused")
  scope$assigned <- union(scope$assigned, variables)
  scope$defined <- part$defined
  as.call(list(kernel_for, c(loop, list(body = part$code, assigned = part$assigned)), ranges[[1L]]))
}

#' Whether a loop's rounds are to be the elements of a pass
#' @param body The loop's body.
#' @param variables Character vector: its variable, or two.
#' @param scope A scope.
#' @return `NULL`, or a list of the arrays `written`, the `shifts` of their elements from the
#'   variable, the `totals`, and the `private` variables.
#' @noRd
plan_index_loop <- function(body, variables, scope) {
  targets <- lapply(calls_within(body, is_assignment), `[[`, 2L)
  shifts <- vapply(targets, shift_of_element, 0, variables)
  arrays <- vapply(targets[!is.na(shifts)], function(target) as.character(target[[2L]]), "")
  shifts <- stats::setNames(shifts[!is.na(shifts)], arrays)[!duplicated(arrays)]
  totals <- find_totals(body)
  totals <- totals[names(totals) %in% scope$defined]
  private <- setdiff(assigned_within(body), names(totals))
  uses_elements <- length(calls_within(body, function(expr) {
    called_name(expr) %in% c("[", "[[") && any(variables %in% all.vars(expr))
  })) > 0L
  # Without a written element, only a loop that has nothing but totals to show for itself.
  only_totals <- length(totals) > 0L && uses_elements && all(vapply(targets, is.name, NA)) &&
    !any(private %in% scope$defined)
  if (length(shifts) > 0L || only_totals) {
    list(written = as.character(names(shifts)), shifts = shifts, totals = totals, private = private)
  }
}

#' @param plan The result of `plan_index_loop()`.
#' @inheritParams plan_index_loop
#' @return The plan with the compiled `body`, the variables `assigned` and `carried` from round to
#'   round, and for each array the `distances` at which it is read.
#' @noRd
compile_index_loop <- function(body, variables, plan, scope) {
  for (name in plan$written) {
    compile_variable(as.name(name), scope)
  }
  within <- list(
    index = variables, written = plan$written, shifts = plan$shifts, totals = names(plan$totals),
    before = scope$defined, carried = character(), distances = list()
  )
  list2env(within, scope)
  scope$defined <- union(setdiff(scope$defined, plan$private), variables)
  scope$stale <- union(scope$stale, plan$private)
  part <- compile_part(list(body), scope, "unused")
  found <- mget(c("carried", "distances"), scope)
  list2env(lapply(within, function(field) NULL), scope)
  if (length(variables) == 2L && length(found$carried) > 0L) {
    refuse(as.name(found$carried[1L]), "its value would come from another round of nested loops")
  }
  # What its rounds set for themselves does not outlast it.
  passing <- c(setdiff(plan$private, found$carried), element_name(plan$written))
  scope$assigned <- setdiff(union(scope$assigned, c(variables, plan$written)), passing)
  scope$defined <- union(scope$defined, found$carried)
  c(plan, found, list(body = part$code, assigned = c(part$assigned, plan$written)))
}
