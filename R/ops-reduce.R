# nolint start: object_name_linter. Base R names `na.rm`.

#' Reduce an array along axes
#'
#' These return a GPUArray, so the work stays on the device. [sum()], [mean()], [prod()], [min()],
#' [max()], [range()], [any()] and [all()] also run there, and return plain R values with base R's
#' results.
#'
#' Sums are accumulated to twice double precision, in an order that repeats bit for bit on a given
#' device. The mean and product of i32 are f64. The sum of i32 is i32: see the overflow contract in
#' [gpu_matmul()]. Complex arrays have only the sum and the mean.
#'
#' `gpu_argmin()` and `gpu_argmax()` count from 1 within the removed axes, take the first of a tie
#' and skip NA. They give NA if there is nothing else.
#'
#' @param x A GPUArray or host value. `gpu_reduce("sum", x)` is accepted too.
#' @param op String: `"sum"`, `"mean"`, `"prod"`, `"min"`, `"max"`, `"argmin"`, `"argmax"`, `"any"`
#'   or `"all"`.
#' @param dims Whole numbers: the axes to remove, so `dims = 1` sums each column. `NULL` is all.
#' @param keepdims Logical scalar: whether removed axes stay, with extent 1.
#' @param na.rm Logical scalar: whether to skip NA and NaN.
#' @return A GPUArray.
#' @examples
#' x <- gpu_array(as.matrix(USArrests))
#' gpu_mean(x, dims = 1)
#' gpu_argmax(x, dims = 1)
#' gpu_reduce(x, "max", dims = 1, keepdims = TRUE)
#' sum(x)
#' @export
gpu_reduce <- function(x, op, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  if (missing(op)) {
    abort("argument", "`op` is missing; it must name a reduction, such as \"sum\"")
  }
  if (is.character(x) && !is.character(op)) {
    return(.Call(C_reduce, op, x, dims, keepdims, na.rm))
  }
  .Call(C_reduce, x, op, dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_sum <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "sum", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_mean <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "mean", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_prod <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "prod", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_min <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "min", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_max <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "max", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_argmin <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "argmin", dims, keepdims, na.rm)
}

#' @rdname gpu_reduce
#' @export
gpu_argmax <- function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
  .Call(C_reduce, x, "argmax", dims, keepdims, na.rm)
}

#' @export
Summary.GPUArray <- function(..., na.rm = FALSE) {
  if (...length() == 1L && .Generic != "range" && holds_numbers(..1)) {
    answer <- .Call(C_summary, ..1, .Generic, na.rm)
    if (is.object(answer) || length(answer) == 1L) {
      return(answer)
    }
    return(no_extreme(.Generic))
  }
  small_answer(.Generic, get(.Generic, baseenv()), list(..., na.rm = na.rm)) %||%
    summarise_several(.Generic, list(...), na.rm)
}

#' @param name String: `"min"` or `"max"`.
#' @return The infinity that base R gives, after its warning.
#' @noRd
no_extreme <- function(name) {
  answer <- if (name == "min") Inf else -Inf
  warn("empty", "no non-missing arguments to ", name, "; returning ", answer)
  answer
}

#' Reduce each array on its device, and let base R combine the answers
#' @param name String: a Summary generic.
#' @param arguments List of its arguments.
#' @param na.rm Logical scalar.
#' @noRd
summarise_several <- function(name, arguments, na.rm) {
  if (is_tracked(arguments)) {
    return(summarise_tracked(name, arguments, na.rm))
  }
  finite <- name == "range" && isTRUE(arguments[["finite"]])
  arrays <- vapply(arguments, is.GPUArray, NA)
  arguments[arrays] <- lapply(arguments[arrays], summarise_one, name, na.rm, finite)
  # An array's NaN may be its answer, as for Inf - Inf, so only the others lose theirs.
  if (name %in% c("sum", "prod") && isTRUE(na.rm)) {
    arguments[!arrays] <- lapply(arguments[!arrays], name, na.rm = TRUE)
    na.rm <- FALSE
  }
  is_empty <- all(lengths(arguments) == 0L & !vapply(arguments, is.complex, NA))
  if (name %in% c("min", "max", "range") && is_empty) {
    return(if (name == "range") c(no_extreme("min"), no_extreme("max")) else no_extreme(name))
  }
  with_error_class("type", do.call(name, c(arguments, na.rm = na.rm)))
}

#' What stands for one array among the arguments
#' @param x An array.
#' @inheritParams summarise_several
#' @param finite Logical scalar: whether a range leaves out infinities.
#' @noRd
summarise_one <- function(x, name, na.rm, finite) {
  if (!holds_values(x) || (is.complex(x) && name != "sum")) {
    return(host_value(x, name))
  }
  if (name != "range") {
    return(.Call(C_summary, x, name, na.rm))
  }
  if (finite && is.double(x)) {
    x <- x + 0 * x # an infinity becomes NaN
  }
  c(.Call(C_summary, x, "min", na.rm || finite), .Call(C_summary, x, "max", na.rm || finite))
}

#' Base R cannot combine tracked answers, so the arguments are joined first
#' @inheritParams summarise_several
#' @noRd
summarise_tracked <- function(name, arguments, na.rm) {
  finite <- name == "range" && isTRUE(arguments[["finite"]])
  arguments[["finite"]] <- if (name != "range") arguments[["finite"]]
  x <- do.call(c, leaves_of(arguments))
  x <- if (finite) x[is.finite(x)] else x
  summary <- function(name) get(name, baseenv())(x, na.rm = na.rm)
  if (name == "range") c(summary("min"), summary("max")) else summary(name)
}

#' @export
mean.GPUArray <- function(x, trim = 0, na.rm = FALSE, ...) {
  if (!holds_values(x) || (!missing(trim) && !identical(trim, 0))) {
    return(device_or_base("mean", device_trimmed_mean, mean, x, trim, na.rm))
  }
  .Call(C_summary, x, "mean", na.rm)
}

# nolint end
