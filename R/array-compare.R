# all.equal() and isSymmetric().

#' @rawNamespace S3method(base::all.equal, GPUArray)
all.equal.GPUArray <- function(target, current, ...) {
  target <- gpu_constant(target)
  current <- gpu_constant(current)
  device_or_base("all.equal", device_all_equal, base::all.equal, target, current, ...)
}

#' A compact sequence with the attributes of `x`, for base R to compare
#' @param x A GPUArray or host numbers.
#' @noRd
stand_in <- function(x) {
  kept <- attributes(x)
  kept$gpu_fallback <- NULL
  kept$class <- if (is.GPUArray(x)) .Call(C_plain_class, x) else kept$class
  `attributes<-`(seq_along(x), kept)
}

#' @param target,current,tolerance,...,check.attributes As for `all.equal.numeric()`.
#' @noRd
device_all_equal <- function(target, current, tolerance = sqrt(.Machine$double.eps), ...,
                             check.attributes = TRUE) { # nolint: object_name_linter.
  alike <- is_operand(target) && is_operand(current) && length(target) == length(current) &&
    is.logical(target) == is.logical(current)
  usual <- is.numeric(tolerance) && length(tolerance) == 1L && is_flag(check.attributes) &&
    sum(...names() %in% c("check.names", "check.class", "use.names")) == ...length()
  if (!alike || !usual) {
    return(NULL)
  }
  shapes <- lapply(list(target, current), stand_in)
  if (data.class(shapes[[1L]]) != data.class(shapes[[2L]])) {
    return(NULL)
  }
  values <- compare_values(reshaped(target), reshaped(current), tolerance)
  problems <- c(if (check.attributes) attr.all.equal(shapes[[1L]], shapes[[2L]], ...), values)
  if (is.null(values)) NULL else if (length(problems) == 0L) TRUE else problems
}

#' @param target,current Vectors of one length, at least one a GPUArray.
#' @param tolerance Number.
#' @return A message, `character()` if they agree, or `NULL` to leave the wording to base R.
#' @noRd
compare_values <- function(target, current, tolerance) {
  missing <- is.na(target)
  if (any(missing != is.na(current))) {
    return(NULL)
  }
  differs <- !(missing | target == current)
  count <- sum(differs)
  if (count == 0 || is.logical(target)) {
    return(if (count == 0) character())
  }
  mean_size <- function(x) sum(ifelse(differs, abs(x), 0) / count)
  scale <- mean_size(target)
  relative <- is.finite(scale) && scale > tolerance
  error <- mean_size(as_float(target) - current) / if (relative) scale else 1
  if (!is.na(error) && error <= tolerance) {
    return(character())
  }
  paste("Mean", if (relative) "relative" else "absolute", "difference:", format(error))
}

# Base R's method needs only t(), `[` and all.equal(). For complex numbers it would compare our
# labels too.
#' @export
isSymmetric.GPUArray <- function(object, ...) {
  object <- untracked(object)
  small_answer("isSymmetric", isSymmetric, list(object, ...)) %||%
    isSymmetric.matrix(if (is.complex(object)) host_value(object, "isSymmetric") else object, ...)
}
