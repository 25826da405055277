#' Operators and mathematical functions
#'
#' All of R's [Ops] and [Math] functions, [is.na()], [is.finite()] and their kin run on the device,
#' with R's results, missing values, recycling, attributes and warnings.
#'
#' Arrays of equal rank also broadcast along axes of extent 1. Operands are promoted in the order
#' lgl, i32, f32, f64, except that `/`, `^` and most functions of i32 give f64, and that a host
#' scalar does not widen f32. After f32 arithmetic NA may come back as NaN; `is.na()` holds for
#' both. Integer overflow gives NA and a warning on every route.
#'
#' @section Dates and data frames:
#' When both operands have an operator method, R 4.2 uses neither: it warns of "incompatible
#' methods" and goes on as if they had no class. So beside a Date, a factor or a data frame, use
#' `gpu_read(x)`. From R 4.3 the array is downloaded and the other class's method is used.
#'
#' @param e1,e2 GPUArrays or host values.
#' @param x A GPUArray.
#' @param ... `digits` for [round()] and [signif()], or `base` for [log()].
#' @return A GPUArray.
#' @examples
#' x <- gpu_array(matrix(1:6, 2))
#' exp(-x / 2) > 0.2
#' x - gpu_mean(x, dims = 1, keepdims = TRUE)
#' @name elementwise
NULL

# R sets this in the frame of a group generic's method.
utils::globalVariables(".Generic")

#' @rdname elementwise
#' @export
Ops.GPUArray <- function(e1, e2) {
  if (nargs() == 1L) {
    return(.Call(C_unary, .Generic, e1) %||% other_unary(.Generic, e1))
  }
  result <- .Call(C_binary, .Generic, e1, e2)
  if (is.null(result)) operate_on_host(.Generic, e1, e2) else result
}

#' Unary plus, or any unary operator on host data that is not numbers
#' @param name String.
#' @param x A GPUArray.
#' @noRd
other_unary <- function(name, x) {
  if (!holds_numbers(x)) {
    return(on_host(name, get(name, baseenv()), x))
  }
  if (is.logical(x)) x + 0L else x
}

#' An operator whose other operand is not plain numbers
#' @param name String.
#' @param e1,e2 The operands.
#' @noRd
operate_on_host <- function(name, e1, e2) {
  compares <- name %in% c("==", "!=", "<", "<=", ">", ">=")
  for (operand in list(e1, e2)) {
    text <- is.character(operand) && compares
    if (!is.object(operand) && !is.complex(operand) && !text) {
      abort("type", "non-numeric argument to `", name, "`: an operand is ", describe(operand))
    }
  }
  on_host(name, get(name, baseenv()), e1, e2)
}

#' @rawNamespace if (getRversion() >= "4.3.0") S3method(chooseOpsMethod, GPUArray)
chooseOpsMethod.GPUArray <- function(x, y, mx, my, cl, reverse) { # nolint: object_name_linter.
  TRUE
}

#' @rdname elementwise
#' @export
Math.GPUArray <- function(x, ...) {
  result <- if (...length() > 0L) {
    math_with(.Generic, x, ...)
  } else if (.Generic == "signif") {
    math_with(.Generic, x, digits = 6)
  } else {
    .Call(C_unary, .Generic, x) %||% cumulative(.Generic, x)
  }
  if (is.null(result)) on_host(.Generic, get(.Generic, baseenv()), x, ...) else result
}

#' @param name String: a Math function.
#' @param x A GPUArray.
#' @return A GPUArray, or `NULL` if base R should answer.
#' @noRd
cumulative <- function(name, x) {
  if (startsWith(name, "cum") && holds_numbers(x)) {
    reshaped(.Call(C_scan, x, name, length(x)), names = names(x))
  }
}

#' A Math function with its second argument
#' @param name String.
#' @param x A GPUArray.
#' @param ... The other arguments.
#' @return A GPUArray, or `NULL` if base R should answer.
#' @noRd
math_with <- function(name, x, ...) {
  if (name == "trunc") {
    return(.Call(C_unary, name, x))
  }
  formal <- switch(name, log = "base", round = , signif = "digits")
  given <- ...names()[1L]
  if (is.null(formal) || ...length() > 1L || isFALSE(startsWith(formal, given %||% ""))) {
    return(NULL)
  }
  second <- plain_numbers(..1, formal)
  if (length(second) == 0L) NULL else .Call(C_binary, name, x, second)
}

#' @export
is.na.GPUArray <- function(x) {
  .Call(C_unary, "is.na", x) %||% is.na(gpu_read(x))
}

#' @export
is.nan.GPUArray <- function(x) {
  .Call(C_unary, "is.nan", x) %||% is.nan(gpu_read(x))
}

#' @export
is.finite.GPUArray <- function(x) {
  .Call(C_unary, "is.finite", x) %||% is.finite(gpu_read(x))
}

#' @export
is.infinite.GPUArray <- function(x) {
  .Call(C_unary, "is.infinite", x) %||% is.infinite(gpu_read(x))
}

# A maximum is missing if any element is, and needs no temporary array.
#' @export
anyNA.GPUArray <- function(x, recursive = FALSE) {
  anyNA(if (holds_numbers(x)) .Call(C_summary, x, "max", FALSE) else gpu_read(x))
}
