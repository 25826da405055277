# Classed conditions, and the checks of arguments that raise them. C calls several by name.

#' @param kind String: the specific class, less its prefix.
#' @param message String.
#' @param type String: `"error"` or `"warning"`.
#' @noRd
new_condition <- function(kind, message, type) {
  structure(
    list(message = message, call = NULL),
    class = c(paste0("gpuarray_", c(kind, type)), type, "condition")
  )
}

#' Raise a classed error
#' @param kind String.
#' @param ... Parts of the message.
#' @noRd
abort <- function(kind, ...) {
  stop(new_condition(kind, paste0(...), "error"))
}

#' Raise a classed warning
#' @inheritParams abort
#' @noRd
warn <- function(kind, ...) {
  warning(new_condition(kind, paste0(...), "warning"))
}

#' @param message String.
#' @param is_error Logical scalar.
#' @noRd
report_fallback <- function(message, is_error) {
  if (is_error) abort("fallback", message) else warn("fallback", message)
}

#' Give base R's own errors our classes
#' @param kind String.
#' @param expr An expression to evaluate.
#' @noRd
with_error_class <- function(kind, expr) {
  withCallingHandlers(expr, error = function(error) {
    if (!inherits(error, "gpuarray_error")) abort(kind, conditionMessage(error))
  })
}

#' Say briefly what was found
#' @param x Any object.
#' @return A string.
#' @noRd
describe <- function(x) {
  if (is.null(x) || (is.atomic(x) && !is.object(x) && length(x) <= 6L && is.null(dim(x)))) {
    return(strtrim(deparse1(unname(x), control = NULL), 60L))
  }
  what <- if (is.object(x)) paste("of class", class(x)[1L]) else paste("of type", typeof(x))
  if (is.GPUArray(x) && is.null(.Call(C_facts, x, FALSE))) {
    what <- "host data left with the class GPUArray"
  }
  paste0(what, " (", shape_text(x), ")")
}

#' @param x Any object.
#' @return A string such as `"3 x 2"` or `"length 6"`.
#' @noRd
shape_text <- function(x) {
  if (is.null(dim(x))) paste("length", whole_text(length(x))) else extents_text(dim(x))
}

#' @param numbers Numeric vector.
#' @noRd
whole_text <- function(numbers) {
  sprintf("%.0f", numbers)
}

#' @param extents Numeric vector.
#' @noRd
extents_text <- function(extents) {
  paste(whole_text(extents), collapse = " x ")
}

#' @param count Number.
#' @param thing String.
#' @noRd
counted <- function(count, thing) {
  paste0(format(count, big.mark = ",", scientific = FALSE), " ", thing, if (count != 1) "s")
}

#' @param x Any object.
#' @param name String.
#' @param ... Parts of what it must be.
#' @noRd
refuse_shape <- function(x, name, ...) {
  abort(
    "shape", "`", name, "` is ", if (is.null(dim(x))) "of ", shape_text(x), "; it must be ", ...
  )
}

#' @inheritParams refuse_shape
#' @return Host numbers or a GPUArray.
#' @noRd
finite_numbers <- function(x, name) {
  x <- real_numbers(if (isS4(x) && inherits(x, "Matrix")) as.matrix(x) else x, name)
  if (!all(is.finite(x))) {
    abort("argument", "`", name, "` has NA, NaN or infinite values; it must be finite")
  }
  x
}

#' Check for whole numbers
#' @param x Any object.
#' @param name String: the argument's name.
#' @param kind String: the class of the error.
#' @return A plain double vector.
#' @noRd
whole_numbers <- function(x, name, kind) {
  x <- gpu_read(x)
  if (!is.numeric(x) || length(x) == 0L || !all(is.finite(x) & x == trunc(x))) {
    abort(kind, "`", name, "` is ", describe(x), "; it must be whole numbers")
  }
  as.double(x)
}

#' Check for one finite number
#' @inheritParams whole_numbers
#' @return A double.
#' @noRd
finite_number <- function(x, name) {
  x <- gpu_read(x)
  if (!is.numeric(x) || length(x) != 1L || !is.finite(x)) {
    abort("argument", "`", name, "` is ", describe(x), "; it must be one finite number")
  }
  as.double(x)
}

#' The same, above 0
#' @inheritParams whole_numbers
#' @noRd
positive_number <- function(x, name) {
  x <- finite_number(x, name)
  if (x <= 0) {
    abort("argument", "`", name, "` is ", x, "; it must be positive")
  }
  x
}

#' Check for one whole number that an integer holds
#' @inheritParams whole_numbers
#' @param least Number.
#' @return An integer.
#' @noRd
checked_count <- function(x, name, least = 1) {
  if (!is_count(x, least)) {
    abort("argument", "`", name, "` is ", describe(x), "; it must be a whole number from ", least)
  }
  as.integer(x)
}

`%||%` <- function(x, y) {
  if (is.null(x)) y else x
}
