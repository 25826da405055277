# The verifier, which also rewrites a function so that each call goes to its counterpart in
# R/kernel-functions.R. A `scope` is an environment that says what is known at the present point:
#   defined    variables that are surely set, including arguments
#   stale      variables that an index loop sets in each round, and so cannot be read before that
#   index      inside an index loop, its variables, beside what plan_index_loop() found, and the
#              variables that were defined `before` it
#   in_loop    whether it is inside any loop
# and collects the `captured` variables, the arguments that are `read`, and hints for printing.

#' @param expr The offending expression.
#' @param ... Parts of the reason.
#' @noRd
refuse <- function(expr, ...) {
  text <- gsub("[[:space:]]+", " ", deparse1(expr))
  shown <- if (nchar(text) > 200L) paste(strtrim(text, 200L), "...") else text
  abort("kernel", "gpu_kernel() cannot compile `", shown, "`: ", ...)
}

#' @param fn A function.
#' @param callers List of the functions whose compiling led here.
#' @return A list: the `traced` function, its `arguments` as names, those that are `counts`, and
#'   whether it `takes_matrices` and `draws`.
#' @noRd
compile_function <- function(fn, callers = list()) {
  arguments <- as.list(formals(fn))
  if ("..." %in% names(arguments)) {
    refuse(quote(...), "a kernel's arguments must each have a name")
  }
  scope <- list2env(list(
    home = environment(fn), callers = c(callers, fn), functions = kernel_functions(),
    defined = names(arguments), takes_matrices = FALSE, draws = FALSE
  ))
  for (name in setdiff(names(arguments), required_arguments(fn))) {
    arguments[[name]] <- compile_value(arguments[[name]], scope)
  }
  body <- compile_statements(list(body(fn)), scope, "result")
  # Arguments are evaluated at the start, so that none is first recorded inside a loop or a branch.
  prologue <- c(
    lapply(scope$captured, function(name) {
      fetch <- as.call(list(captured_value, call("quote", as.name(name)), scope$home))
      call("<-", as.name(name), fetch)
    }),
    lapply(intersect(names(arguments), scope$read), as.name)
  )
  list(
    traced = as.function(c(arguments, as.call(c(as.name("{"), prologue, body))), baseenv()),
    arguments = lapply(names(arguments), as.name),
    counts = scope$counts, takes_matrices = scope$takes_matrices, draws = scope$draws
  )
}

#' @param expr A name, or a field of one.
#' @param home An environment.
#' @noRd
captured_value <- function(expr, home) {
  kernel_value(eval(expr, home), deparse1(expr))
}

#' @param expr An expression.
#' @return The name of the function that it calls, without any package of R's or ours, or "".
#' @noRd
called_name <- function(expr) {
  fn <- if (is.call(expr)) expr[[1L]]
  if (is.call(fn) && identical(fn[[1L]], as.name("::"))) {
    fn <- if (as.character(fn[[2L]]) %in% c("base", "stats", "gpuarray")) fn[[3L]]
  }
  if (is.name(fn)) as.character(fn) else ""
}

#' @param expr An expression.
#' @return Logical scalar.
#' @noRd
is_assignment <- function(expr) {
  called_name(expr) %in% c("<-", "=")
}

# ---- Statements ----

#' @param statements List of expressions.
#' @param scope A scope.
#' @param use String: what becomes of the last one's value. It is the function's `"result"`, some
#'   other `"value"`, or `"unused"`.
#' @return A call.
#' @noRd
compile_statements <- function(statements, scope, use) {
  compiled <- list()
  while (length(statements) > 0L) {
    statement <- statements[[1L]]
    statements <- statements[-1L]
    if (called_name(statement) == "{") {
      statements <- c(as.list(statement)[-1L], statements)
      next
    }
    if (use == "result" && called_name(statement) %in% c("return", "if")) {
      if ("return" %in% all.names(statement)) {
        return(as.call(c(as.name("{"), compiled, compile_exit(statement, statements, scope))))
      }
    }
    own_use <- if (length(statements) == 0L) use else "unused"
    compiled <- c(compiled, list(compile_statement(statement, scope, own_use)))
  }
  if (length(compiled) == 0L && use != "unused") {
    refuse(quote({}), "it has no value") # nolint: brace_linter.
  }
  as.call(c(as.name("{"), compiled, if (use == "unused") list(NULL)))
}

#' `return()`, or an `if` with one inside, whose branches each go on with the rest of the function
#' @param statement An expression.
#' @param rest List of the statements after it.
#' @param scope A scope.
#' @noRd
compile_exit <- function(statement, rest, scope) {
  if (called_name(statement) == "if") {
    return(list(compile_if(statement, scope, "result", rest)))
  }
  if (length(statement) != 2L) {
    refuse(statement, "a kernel must return one value")
  }
  list(compile_statements(list(statement[[2L]]), scope, "result"))
}

#' @param statement An expression.
#' @inheritParams compile_statements
#' @noRd
compile_statement <- function(statement, scope, use) {
  name <- called_name(statement)
  if (name == "if") {
    return(compile_if(statement, scope, use))
  }
  if (name == "for" && use != "unused") {
    refuse(statement, "a loop has no value, so it must be followed by the result")
  }
  if (name == "for") {
    return(compile_for(statement, scope))
  }
  if (!is_assignment(statement)) {
    return(compile_value(statement, scope))
  }
  if (use != "unused" && deparse1(statement[[2L]]) %in% scope$totals) {
    refuse(statement[[2L]], "a total has no value until its loop over elements ends")
  }
  compile_assignment(statement, scope)
}

#' @inheritParams compile_statement
#' @noRd
compile_assignment <- function(statement, scope) {
  target <- statement[[2L]]
  right <- statement[[3L]]
  value <- if (called_name(right) %in% product_names) {
    scope$takes_matrices <- TRUE
    compile_call(right, scope)
  } else {
    compile_statements(list(right), scope, "value")
  }
  if (is_written_element(target, scope)) {
    name <- element_name(as.character(target[[2L]]))
  } else if (is.name(target)) {
    name <- as.character(target)
  } else if (called_name(target) == "[" && is.name(target[[2L]]) && !isTRUE(scope$in_loop)) {
    name <- as.character(target[[2L]])
    value <- as.call(c(with_elements, value = value, compile_arguments(target, scope)))
  } else {
    refuse(statement, "in a loop over `i`, a kernel can assign to a variable or to `out[i]`")
  }
  if (name %in% c(scope$index, scope$written)) {
    refuse(statement, "a loop over elements cannot replace its index or an array that it writes")
  }
  scope$defined <- union(scope$defined, name)
  scope$assigned <- union(scope$assigned, name)
  call("<-", as.name(name), value)
}

#' Compile a branch or a loop's body, and note what it sets
#' @inheritParams compile_statements
#' @return A list: the `code`, what it `assigned`, and what is `defined` after it.
#' @noRd
compile_part <- function(statements, scope, use) {
  outer <- mget(c("defined", "assigned"), scope, ifnotfound = list(NULL))
  scope$assigned <- character()
  code <- compile_statements(statements, scope, use)
  part <- list(code = code, assigned = scope$assigned, defined = scope$defined)
  scope$defined <- outer$defined
  scope$assigned <- union(outer$assigned, part$assigned)
  part
}

#' @param rest List of statements with which both branches go on.
#' @inheritParams compile_statement
#' @noRd
compile_if <- function(statement, scope, use, rest = list()) {
  if (length(statement) == 3L && use != "unused" && length(rest) == 0L) {
    refuse(statement, "an `if` whose value is used needs an `else`")
  }
  condition <- compile_value(statement[[2L]], scope)
  yes <- compile_part(c(as.list(statement)[3L], rest), scope, use)
  no <- compile_part(c(as.list(statement)[-(1:3)], rest), scope, use)
  scope$defined <- intersect(yes$defined, no$defined)
  as.call(list(kernel_if, condition, yes$code, no$code, union(yes$assigned, no$assigned)))
}

# ---- Values ----

#' @param expr An expression.
#' @param scope A scope.
#' @noRd
compile_value <- function(expr, scope) {
  if (is.name(expr)) {
    return(compile_variable(expr, scope))
  }
  if (!is.call(expr)) {
    return(if (is_operand(expr)) expr else refuse(expr, "a kernel works only on numbers"))
  }
  name <- called_name(expr)
  if (name %in% product_names) {
    refuse(expr, "a matrix product must be the whole right side of an assignment")
  }
  switch(name,
    "(" = compile_value(expr[[2L]], scope),
    "{" = ,
    "if" = compile_statements(list(expr), scope, "value"),
    "&&" = ,
    "||" = as.call(c(kernel_either, substring(name, 2L), compile_arguments(expr, scope))),
    "[" = ,
    "[[" = compile_subscript(expr, scope),
    "$" = compile_field(expr, scope),
    "<-" = ,
    "=" = refuse(expr, "an assignment must be a statement of its own"),
    "return" = refuse(expr, "`return` cannot be inside a loop or an expression"),
    compile_call(expr, scope)
  )
}

#' @inheritParams compile_value
#' @noRd
compile_variable <- function(expr, scope) {
  name <- as.character(expr)
  if (name %in% scope$written) {
    refuse(expr, "a loop that writes elements of `", name, "` cannot use it as a whole")
  }
  scope$read <- union(scope$read, name)
  if (name %in% scope$defined) {
    return(expr)
  }
  if (name %in% scope$stale && name %in% scope$before) {
    scope$carried <- union(scope$carried, name)
    return(expr)
  }
  if (name %in% scope$stale) {
    refuse(expr, "its value would come from another round of a loop over elements")
  }
  value <- get0(name, scope$home)
  if (!is_operand(value)) {
    found <- if (is.null(value)) "it may not have been set" else paste("it is", describe(value))
    refuse(expr, found, ", and a kernel works only on numbers")
  }
  scope$captured <- union(scope$captured, name)
  expr
}

#' A number in a captured list, such as `.Machine$double.eps`
#' @inheritParams compile_value
#' @noRd
compile_field <- function(expr, scope) {
  holder <- if (is.name(expr[[2L]]) && !deparse1(expr[[2L]]) %in% scope$defined) {
    get0(as.character(expr[[2L]]), scope$home)
  }
  if (!is.list(holder) || !is_operand(eval(expr, scope$home))) {
    refuse(expr, "`$` can take only numbers, from a list outside the kernel")
  }
  as.call(list(captured_value, call("quote", expr), scope$home))
}

#' @inheritParams compile_value
#' @return List of the call's arguments, compiled.
#' @noRd
compile_arguments <- function(expr, scope) {
  arguments <- as.list(expr)[-1L]
  if (any(vapply(arguments, function(argument) identical(deparse(argument), ""), NA))) {
    refuse(expr, "an argument or a subscript is empty")
  }
  # They are evaluated lazily, so a variable that one sets could be set at any time.
  assigned <- scope$assigned
  scope$assigned <- character()
  compiled <- lapply(arguments, compile_value, scope)
  if (length(scope$assigned) > 0L) {
    refuse(expr, "an argument cannot assign to a variable")
  }
  scope$assigned <- assigned
  compiled
}

#' Whether `expr` is `out[i]`, for an array that the present index loop writes
#' @inheritParams compile_value
#' @noRd
is_written_element <- function(expr, scope) {
  identical(distance_from_written(expr, scope), 0)
}

#' How far `out[i + k]` is after the element that the present index loop writes
#' @inheritParams compile_value
#' @return A number, or `NA` for any other expression.
#' @noRd
distance_from_written <- function(expr, scope) {
  shift <- if (is.null(scope$index)) NA else shift_of_element(expr, scope$index)
  name <- if (!is.na(shift)) as.character(expr[[2L]])
  if (isTRUE(name %in% scope$written)) shift - scope$shifts[[name]] else NA
}

# Each round that a recurrence looks back is one more state.
most_lag <- 64

#' @inheritParams compile_value
#' @noRd
compile_subscript <- function(expr, scope) {
  if (is_written_element(expr, scope)) {
    return(as.name(element_name(as.character(expr[[2L]]))))
  }
  name <- deparse1(expr[[2L]])
  distance <- distance_from_written(expr, scope)
  if (isTRUE(abs(distance) <= most_lag)) {
    scope$distances[[name]] <- c(scope$distances[[name]], distance)
    subscript <- compile_value(expr[[3L]], scope)
    earlier <- as.name(earlier_name(name))
    return(as.call(list(neighbour_of, expr[[2L]], subscript, earlier, distance)))
  }
  if (name %in% scope$written) {
    refuse(
      expr, "a loop can read what it writes only at a fixed distance of up to ", most_lag,
      ", and nested loops only where they write"
    )
  }
  if (length(scope$index) == 2L && !is.na(shift_of_element(expr, scope$index))) {
    scope$takes_matrices <- TRUE
    return(as.call(c(grid_element_of, compile_arguments(expr, scope), as.name(extents_name))))
  }
  if (!length(expr) %in% 3:4 || any(nzchar(names(expr)))) {
    refuse(expr, "a kernel takes one subscript or two, and no options")
  }
  scope$takes_matrices <- scope$takes_matrices || length(expr) == 4L
  counterpart <- if (called_name(expr) == "[") element_of else plain_element_of
  as.call(c(counterpart, compile_arguments(expr, scope)))
}
