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
#' @section Complex numbers:
#' c128 is R's complex type, and c64 the same in single precision. Arithmetic, `==`, `!=`, [Re()],
#' [Im()], [Mod()], [Arg()], [Conj()], `abs()`, `sqrt()`, `exp()`, `log()` and the `is.*` tests run
#' on the device. Other functions of complex numbers are left to base R, as a `host_read`.
#'
#' @section Dates and data frames:
#' When both operands have an operator method, R 4.2 uses neither: it warns of "incompatible
#' methods" and goes on as if they had no class. So beside a Date, a factor or a data frame, use
#' `gpu_read(x)`. From R 4.3 the array is downloaded and the other class's method is used.
#'
#' @param e1,e2 GPUArrays or host values.
#' @param x,z A GPUArray.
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
  result <- if (missing(e2)) .Call(C_unary, .Generic, e1) else .Call(C_binary, .Generic, e1, e2)
  if (!is.null(result)) {
    return(result)
  }
  if (missing(e2)) other_unary(.Generic, e1) else operate_on_host(.Generic, e1, e2)
}

# R looks for `+.GPUArray` along the whole search path before it tries the group's method, and that
# would be a quarter of a small operation's time.
register_group_members <- function() {
  methods <- list(Ops = Ops.GPUArray, Math = Math.GPUArray, Summary = Summary.GPUArray)
  for (group in names(methods)) {
    members <- methods::getGroupMembers(group, recursive = TRUE)
    for (name in intersect(members, names(baseenv()))) {
      registerS3method(name, "GPUArray", methods[[group]], baseenv())
    }
  }
}

#' Unary plus, or a unary operator on data that the device does not take
#' @param name String.
#' @param x A GPUArray.
#' @noRd
other_unary <- function(name, x) {
  if (is_gpu_sparse(x)) {
    return(sparse_operation(name, x))
  }
  if (name != "+" || !holds_values(x)) {
    return(with_error_class("type", on_host(name, get(name, baseenv()), x)))
  }
  if (is.logical(x)) x + 0L else x
}

#' An operator whose other operand is not plain numbers
#' @param name String.
#' @param e1,e2 The operands.
#' @noRd
operate_on_host <- function(name, e1, e2) {
  if (is_gpu_sparse(e1) || is_gpu_sparse(e2)) {
    return(sparse_operation(name, e1, e2))
  }
  compares <- name %in% c("==", "!=", "<", "<=", ">", ">=")
  for (operand in list(e1, e2)) {
    text <- is.character(operand) && compares
    if (!is.object(operand) && !holds_values(operand) && !is.null(operand) && !text) {
      abort("type", "non-numeric argument to `", name, "`: an operand is ", describe(operand))
    }
  }
  answer <- function() on_host(name, get(name, baseenv()), e1, e2)
  if (is.complex(e1) || is.complex(e2)) with_error_class("type", answer()) else answer()
}

#' @rawNamespace if (getRversion() >= "4.3.0") S3method(chooseOpsMethod, GPUArray)
chooseOpsMethod.GPUArray <- function(x, y, mx, my, cl, reverse) { # nolint: object_name_linter.
  TRUE
}

#' @rdname elementwise
#' @export
Math.GPUArray <- function(x, ...) {
  result <- if (missing(...)) .Call(C_unary, .Generic, x)
  if (!is.null(result)) {
    return(result)
  }
  if (...length() == 1L && !missing(..1) && .Generic == "log" && is.GPUArray(..1)) {
    if (!is.GPUArray(x) || names_base_first(sys.call(), parent.frame())) {
      return(log(..1, x))
    }
  }
  result <- if (...length() > 1L || !missing(..1)) {
    math_with(.Generic, x, ...)
  } else if (.Generic == "signif") {
    math_with(.Generic, x, digits = 6)
  } else {
    cumulative(.Generic, x)
  }
  result %||% with_error_class("argument", on_host(.Generic, get(.Generic, baseenv()), x, ...))
}

#' For `log(base = b, x = a)`, R puts the values in order but not their names, and so swaps them
#' @param call A call of `log()` with two arguments.
#' @param caller The frame that it was made in.
#' @noRd
names_base_first <- function(call, caller) {
  tags <- names(match.call(function(...) NULL, call, envir = caller))[-1L]
  !is.null(tags) && (tags[2L] == "x" || (nzchar(tags[1L]) && startsWith("base", tags[1L])))
}

#' @rdname elementwise
#' @export
Complex.GPUArray <- function(z) {
  if (!holds_values(z)) {
    return(with_error_class("type", on_host(.Generic, get(.Generic, baseenv()), z)))
  }
  if (is.complex(z)) {
    return(.Call(C_unary, if (.Generic == "Mod") "abs" else .Generic, z))
  }
  # Adding 0 makes integers doubles, and gives -0 the argument that base R gives it.
  switch(.Generic,
    Re = ,
    Conj = z * 1,
    Mod = abs(as_float(z)),
    .Call(C_unary, .Generic, z + 0)
  )
}

#' @param name String: a Math function.
#' @param x A GPUArray.
#' @return A GPUArray, or `NULL` if base R should answer.
#' @noRd
cumulative <- function(name, x) {
  if (startsWith(name, "cum") && holds_numbers(x)) {
    values <- .Call(C_scan, x, name, length(x))
    if (is.null(names(x))) values else reshaped(values, names = names(x))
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
  if (is.complex(x)) {
    return(any(is.na(x)))
  }
  anyNA(if (holds_numbers(x)) .Call(C_summary, untracked(x), "max", FALSE) else gpu_read(x))
}
