# Classed conditions, and the words of their messages. C calls several by name.

#' @param kind String: the specific class, less its prefix.
#' @param message String.
#' @param type String: `"error"`, `"warning"` or `"message"`.
#' @noRd
new_condition <- function(kind, message, type) {
  # Code that was written for plain values may catch base R's class.
  inherited <- if (startsWith(message, "subscript out of bounds")) "subscriptOutOfBoundsError"
  structure(
    list(message = message, call = NULL),
    class = c(paste0("gpuarray_", c(kind, type)), inherited, type, "condition")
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

#' A message and not a warning, since the answers are right, and `options(warn = 2)` would stop them
#' @param gpus,cause Strings.
#' @noRd
report_unusable <- function(gpus, cause) {
  text <- paste0("gpuarray cannot use ", gpus, ": ", trimws(cause), "\n")
  message(new_condition("unusable", text, "message"))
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

#' @param texts Character vector.
#' @return A string that quotes the first few.
#' @noRd
listing <- function(texts) {
  shown <- toString(encodeString(utils::head(texts, 6L), quote = "`"))
  if (length(texts) > 6L) paste(shown, "and", length(texts) - 6L, "more") else shown
}

`%||%` <- function(x, y) {
  if (is.null(x)) y else x
}
