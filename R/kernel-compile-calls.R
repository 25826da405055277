# Verifying and rewriting a kernel's function calls and loops. R/kernel-compile.R describes a scope.

#' Whether the function that `expr` calls is the one that R or gpuarray has by that name
#' @param found The function that the name finds, or `NULL`.
#' @param name String.
#' @noRd
is_standard <- function(found, name) {
  homes <- list(baseenv(), asNamespace("stats"), topenv())
  is.null(found) || (isS4(found) && inherits(found, "standardGeneric")) ||
    any(vapply(homes, function(home) identical(get0(name, home, inherits = FALSE), found), NA))
}

#' @inheritParams compile_value
#' @noRd
compile_call <- function(expr, scope) {
  name <- called_name(expr)
  found <- if (is.name(expr[[1L]])) get0(name, scope$home, mode = "function")
  if (!is_standard(found, name)) {
    return(compile_own_call(expr, found, scope))
  }
  if (startsWith(name, "gpu_") && substring(name, 5L) %in% c("reduce", reduction_names)) {
    expr <- checked_reduction(expr, name)
    name <- called_name(expr)
  }
  counterpart <- if (nzchar(name)) scope$functions[[name]]
  if (is.null(counterpart)) {
    refuse(expr, "`", deparse1(expr[[1L]]), "` is not supported; ?gpu_kernel lists what is")
  }
  check_arguments(expr, counterpart)
  if (name %in% c(":", "seq", "seq_len", "numeric", "double", "integer", "logical")) {
    scope$counts <- union(scope$counts, plain_variables(expr))
  }
  if (name %in% shape_functions && is.name(expr[[2L]]) && deparse1(expr[[2L]]) %in% scope$written) {
    return(as.call(list(counterpart, expr[[2L]])))
  }
  as.call(c(counterpart, compile_arguments(expr, scope)))
}

shape_functions <- c("length", "seq_along", "nrow", "ncol", "NROW", "NCOL")

#' @param expr An expression.
#' @return Character vector: the variables whose values it uses, and not only their shapes.
#' @noRd
plain_variables <- function(expr) {
  if (!is.call(expr)) {
    return(all.vars(expr))
  }
  if (!called_name(expr) %in% shape_functions) unlist(lapply(as.list(expr)[-1L], plain_variables))
}

#' @param expr A call.
#' @param fn A function that it must suit.
#' @return The matched call.
#' @noRd
check_arguments <- function(expr, fn) {
  matched <- tryCatch(match.call(fn, expr), error = function(error) {
    refuse(expr, conditionMessage(error), " in a kernel")
  })
  optional <- c("y", "base", "digits")
  absent <- setdiff(required_arguments(fn), c(names(matched), optional))
  if (length(absent) > 0L || (length(expr) == 1L && "..." %in% names(formals(fn)))) {
    refuse(expr, "an argument is missing")
  }
  matched
}

#' @param expr A call of `gpu_reduce()` or one of its kin.
#' @param name String: which.
#' @return The same as a call of its kin, with no `dims` or `keepdims`.
#' @noRd
checked_reduction <- function(expr, name) {
  fn <- if (name == "gpu_reduce") gpu_reduce else gpu_sum
  arguments <- as.list(check_arguments(expr, fn))[-1L]
  if (!is.null(arguments[["dims"]])) {
    refuse(expr, "in a kernel a reduction takes only `dims = NULL`")
  }
  if (!isFALSE(arguments[["keepdims"]] %||% FALSE)) {
    refuse(expr, "in a kernel a reduction takes only `keepdims = FALSE`")
  }
  if (is.character(arguments[["x"]])) {
    arguments[c("x", "op")] <- arguments[c("op", "x")]
  }
  op <- if (name == "gpu_reduce") arguments[["op"]] else substring(name, 5L)
  if (!is.character(op) || !op %in% reduction_names || is.null(arguments[["x"]])) {
    refuse(expr, "it needs an array, and in quotes one of ", toString(reduction_names))
  }
  as.call(c(as.name(paste0("gpu_", op)), arguments[intersect(c("x", "na.rm"), names(arguments))]))
}

#' A call of the user's own function, which is compiled too
#' @param fn The function.
#' @inheritParams compile_value
#' @noRd
compile_own_call <- function(expr, fn, scope) {
  if (inherits(fn, "gpu_kernel")) {
    fn <- kernel_state(fn)$fn
  }
  if (is.primitive(fn) || isNamespace(environment(fn))) {
    refuse(expr, "`", deparse1(expr[[1L]]), "` is not supported; ?gpu_kernel lists what is")
  }
  if (any(vapply(scope$callers, identical, NA, fn))) {
    refuse(expr, "a function in a kernel cannot call itself")
  }
  check_arguments(expr, fn)
  compiled <- tryCatch(compile_function(fn, scope$callers), gpuarray_kernel = function(error) {
    abort("kernel", conditionMessage(error), " (in `", deparse1(expr), "`)")
  })
  scope$takes_matrices <- scope$takes_matrices || compiled$takes_matrices
  as.call(c(compiled$traced, compile_arguments(expr, scope)))
}

# ---- Loops ----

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

#' Whether `expr` is `name[index]` or `name[[index]]`
#' @param expr An expression.
#' @param index String.
#' @noRd
is_indexed_by <- function(expr, index) {
  called_name(expr) %in% c("[", "[[") && length(expr) == 3L && is.name(expr[[2L]]) &&
    identical(expr[[3L]], as.name(index))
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
#' @param assignments List of its assignments to names.
#' @return A named character vector of what `combining_function()` gives.
#' @noRd
find_totals <- function(body, assignments) {
  targets <- vapply(assignments, function(assignment) as.character(assignment[[2L]]), "")
  kinds <- split(vapply(assignments, combining_function, ""), targets)
  mentions <- table(all.vars(body, unique = FALSE))[names(kinds)]
  alike <- vapply(kinds, function(kind) all(kind == kind[1L] & kind != ""), NA)
  vapply(kinds[alike & mentions == 2L * lengths(kinds)], `[`, "", 1L)
}

#' @inheritParams compile_statement
#' @noRd
compile_for <- function(statement, scope) {
  range <- statement[[3L]]
  while (called_name(range) == "(") {
    range <- range[[2L]]
  }
  if (!called_name(range) %in% c(":", "seq", "seq_len", "seq_along")) {
    refuse(range, "a loop must be over a:b, seq(), seq_len() or seq_along()")
  }
  variable <- as.character(statement[[2L]])
  if (variable %in% scope$index) {
    refuse(statement, "a loop cannot reuse the index of the loop around it")
  }
  loop <- list(variable = variable, unit_steps = called_name(range) != "seq")
  range <- compile_value(range, scope)
  index_loop <- if (is.null(scope$index)) plan_index_loop(statement[[4L]], variable, scope)
  outer <- mget(c("index", "written", "totals"), scope, ifnotfound = list(NULL))
  if (!is.null(index_loop)) {
    enter_index_loop(index_loop, variable, scope)
  }
  scope$defined <- union(scope$defined, variable)
  part <- compile_part(list(statement[[4L]]), scope, "unused")
  list2env(outer, scope)
  scope$assigned <- union(scope$assigned, c(variable, index_loop$written))
  assigned <- c(part$assigned, index_loop$written)
  loop <- c(loop, index_loop, list(body = part$code, assigned = assigned))
  if (is.null(index_loop)) {
    scope$defined <- part$defined
    return(as.call(list(kernel_for, loop, range)))
  }
  # What its rounds set for themselves does not outlast it.
  scope$assigned <- setdiff(scope$assigned, c(index_loop$private, element_name(index_loop$written)))
  as.call(list(kernel_index_loop, loop, range))
}

#' Whether a loop's rounds are to run side by side
#' @param body The loop's body.
#' @param variable String: its variable.
#' @param scope A scope.
#' @return `NULL`, or a list of the arrays `written`, the `totals`, and the `private` variables.
#' @noRd
plan_index_loop <- function(body, variable, scope) {
  assignments <- calls_within(body, is_assignment)
  targets <- lapply(assignments, `[[`, 2L)
  elements <- Filter(function(target) is_indexed_by(target, variable), targets)
  to_names <- vapply(targets, is.name, NA)
  totals <- find_totals(body, assignments[to_names])
  totals <- totals[names(totals) %in% scope$defined]
  private <- setdiff(vapply(targets[to_names], as.character, ""), names(totals))
  uses_elements <- length(calls_within(body, function(expr) {
    called_name(expr) %in% c("[", "[[") && variable %in% all.vars(expr)
  })) > 0L
  # Without a written element, only a loop that has nothing but totals to show for itself.
  only_totals <- length(totals) > 0L && uses_elements && all(to_names) &&
    !any(private %in% scope$defined)
  if (length(elements) > 0L || only_totals) {
    written <- unique(vapply(elements, function(element) as.character(element[[2L]]), ""))
    list(written = written, totals = totals, private = private)
  }
}

#' @param index_loop The result of `plan_index_loop()`.
#' @inheritParams plan_index_loop
#' @noRd
enter_index_loop <- function(index_loop, variable, scope) {
  for (name in index_loop$written) {
    compile_variable(as.name(name), scope)
  }
  scope$index <- variable
  scope$written <- index_loop$written
  scope$totals <- names(index_loop$totals)
  scope$defined <- setdiff(scope$defined, index_loop$private)
  scope$stale <- union(scope$stale, index_loop$private)
}
