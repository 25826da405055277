# Arrays in other packages' S4 methods.
#
# S4 chooses a method by an object's first class alone, and remembers the choice, so "GPUArray"
# cannot stand for "matrix" in one call and for "numeric" in the next. Instead it extends each class
# that a plain value can have. R converts an argument on entering a method that was inherited so,
# and that conversion calls the generic again with the plain value.

#' @param from A GPUArray.
#' @param to String: a basic class.
#' @return The plain value as that class, unless a method is left with its generic's answer.
#' @noRd
convert_for_s4 <- function(from, to) {
  method <- entering_method()
  if (is.na(method)) {
    return(methods::as(host_value(from, "as"), to, strict = FALSE))
  }
  frame <- sys.frame(method)
  definition <- sys.function(method)
  generic <- definition@generic
  for (name in setdiff(names(definition@target), "...")) {
    if (!is_missing_in(name, frame) && is.GPUArray(frame[[name]])) {
      frame[[name]] <- host_value(frame[[name]], generic)
    }
  }
  again <- forwarding_call(names(formals(definition)), frame)
  again[[1L]] <- generic_function(generic)
  value <- withVisible(eval(again, frame))
  leave <- as.call(list(if (value$visible) identity else invisible, call("quote", value$value)))
  do.call(return, list(leave), envir = frame)
}

#' @return The number of the frame of the method whose argument R is converting, or NA.
#' @noRd
entering_method <- function() {
  calls <- sys.calls()
  converting <- Position(function(call) identical(call[[1L]], quote(as)), calls, right = TRUE)
  method <- sys.parents()[converting]
  definition <- if (isTRUE(method > 0L)) sys.function(method)
  if (!inherits(definition, "MethodDefinition") || !"GPUArray" %in% definition@target) {
    return(NA_integer_)
  }
  # R puts these conversions before the method's own code.
  code <- as.list(body(definition))
  conversions <- lapply(code[-c(1L, length(code))], function(step) if (length(step) == 3L) step[[3L]])
  conversion <- calls[[converting]]
  attributes(conversion) <- NULL
  is_entering <- isFALSE(conversion$strict) && any(vapply(conversions, identical, NA, conversion))
  if (is_entering) method else NA_integer_
}

#' @param generic The `generic` slot of a method.
#' @return The function to call.
#' @noRd
generic_function <- function(generic) {
  primitive <- get0(generic, baseenv())
  if (is.primitive(primitive)) primitive else methods::getGeneric(generic, mustFind = TRUE)
}

#' @param name String: an argument.
#' @param frame A function's frame.
#' @noRd
is_missing_in <- function(name, frame) {
  do.call(missing, list(as.name(name)), envir = frame)
}

#' A call that passes on the arguments that a function was given
#' @param formals Character vector: its arguments' names.
#' @param frame Its frame.
#' @return A call, with `NULL` for its function.
#' @noRd
forwarding_call <- function(formals, frame) {
  given <- formals == "..." | !vapply(formals, is_missing_in, NA, frame)
  dots <- if ("..." %in% formals) do.call(...length, list(), envir = frame) - 1L else 0L
  # x[i, ] differs from x[i] only in how many arguments there are.
  empty <- !given & cumsum(!given) <= do.call(nargs, list(), envir = frame) - sum(given) - dots
  arguments <- stats::setNames(lapply(formals, as.name), sub("...", "", formals, fixed = TRUE))
  arguments[empty] <- alist(, )[1L]
  as.call(base::c(list(NULL), arguments[given | empty]))
}

for (basic in c("matrix", "array", "numeric", "integer", "logical", "complex", "vector")) {
  methods::setIs("GPUArray", basic,
    coerce = eval(bquote(function(from) gpuarray:::convert_for_s4(from, .(basic)))),
    replace = function(from, value) gpuarray::gpu_array(value)
  )
}
rm(basic)
