# Verifying and rewriting a kernel's function calls. R/kernel-compile.R describes a scope.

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
  note_draws(expr, name %in% draw_names, scope)
  if (name %in% c(":", "seq", "seq_len", "numeric", "double", "integer", "logical", "matrix")) {
    scope$counts <- union(scope$counts, plain_variables(expr))
  }
  if (name %in% shape_functions && is.name(expr[[2L]]) && deparse1(expr[[2L]]) %in% scope$written) {
    return(as.call(list(counterpart, expr[[2L]])))
  }
  scope$takes_matrices <- scope$takes_matrices || grepl("^(row|col)", name)
  arguments <- compile_arguments(expr, scope)
  op <- attr(counterpart, "op", exact = TRUE)
  is_direct <- !is.null(op) && is.null(names(arguments)) &&
    length(arguments) >= (attr(counterpart, "least") %||% 1L)
  if (is_direct) compile_formula(op, arguments) else as.call(c(counterpart, arguments))
}

#' A loop's body is recorded once, so every round would get the same draws
#' @param draws Logical scalar: whether the call makes any.
#' @inheritParams compile_value
#' @noRd
note_draws <- function(expr, draws, scope) {
  if (draws && isTRUE(scope$in_loop)) {
    refuse(expr, "random draws cannot be in a loop; make them before it")
  }
  scope$draws <- scope$draws || draws
}

#' Nested operators are one call of src/r/formula.c
#' @param op String.
#' @param operands List of one or two compiled expressions.
#' @noRd
compile_formula <- function(op, operands) {
  parts <- lapply(operands, function(operand) {
    is_formula <- is.call(operand) && identical(operand[[1L]], quote(.Call))
    if (is_formula) operand[[3L]] else operand
  })
  call(".Call", C_formula, as.call(c(quote(list), op, parts, list(NULL))[1:4]))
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
  absent <- setdiff(required_arguments(fn), c(names(matched), attr(fn, "optional")))
  if (length(absent) > 0L || (length(expr) == 1L && "..." %in% names(formals(fn)))) {
    refuse(expr, "an argument is missing")
  }
  matched
}

#' @param expr A call of `gpu_reduce()` or one of its kin.
#' @param name String: which.
#' @return The same as a call of its kin.
#' @noRd
checked_reduction <- function(expr, name) {
  fn <- if (name == "gpu_reduce") gpu_reduce else gpu_sum
  arguments <- as.list(check_arguments(expr, fn))[-1L]
  if (is.character(arguments[["x"]])) {
    arguments[c("x", "op")] <- arguments[c("op", "x")]
  }
  op <- if (name == "gpu_reduce") arguments[["op"]] else substring(name, 5L)
  if (!is.character(op) || !op %in% reduction_names || is.null(arguments[["x"]])) {
    refuse(expr, "it needs an array, and in quotes one of ", toString(reduction_names))
  }
  given <- Filter(Negate(is.null), arguments[setdiff(names(arguments), "op")])
  as.call(c(as.name(paste0("gpu_", op)), given))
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
  note_draws(expr, compiled$draws, scope)
  scope$takes_matrices <- scope$takes_matrices || compiled$takes_matrices
  as.call(c(compiled$traced, compile_arguments(expr, scope)))
}
