# Arrays in other packages' S4 methods.
#
# S4 chooses a method by an object's first class alone, and remembers the choice, so "GPUArray"
# cannot stand for "matrix" in one call and for "numeric" in the next. Instead it extends each class
# that a plain value can have. R converts an argument on entering a method that was inherited so,
# and that conversion calls the generic again with the plain value.

basic_classes <- c(
  "matrix", "array", "double", "numeric", "integer", "logical", "complex", "vector"
)

# as() takes the relation below only if the S3 class agrees, which for a vector "matrix" does not.
#' @importFrom methods coerce
lapply(basic_classes, function(basic) {
  setMethod("coerce", c("GPUArray", basic), function(from, to, strict = TRUE) convert_for_s4(from))
})

# This is done on loading, because only then does R also put the class in others' class unions.
extend_basic_classes <- function() {
  for (basic in basic_classes) {
    methods::setIs("GPUArray", basic,
      coerce = function(from) gpuarray:::convert_for_s4(from),
      replace = function(from, value) gpuarray::gpu_array(value), where = topenv()
    )
  }
  # To learn that an argument needs converting, R looks for its class along the search path.
  definition <- function(value) methods::getClassDef("GPUArray")
  makeActiveBinding(methods::classMetaName("GPUArray"), definition, .AutoloadEnv)
}

#' It never returns. The method that is being entered, or else `as()`, is left with its answer.
#' @param from A GPUArray.
#' @noRd
convert_for_s4 <- function(from) {
  is_as <- function(frame) identical(sys.function(frame), methods::as)
  converting <- Find(is_as, seq_len(sys.nframe()), right = TRUE)
  method <- entering_method(converting)
  if (is.na(method)) {
    frame <- sys.frame(converting)
    leave_with(frame, methods::as(host_value(from, "as"), frame$Class, frame$strict))
  }
  frame <- sys.frame(method)
  definition <- sys.function(method)
  # A group's method knows which member it was called for.
  generic <- get0(".Generic", frame, inherits = FALSE) %||% definition@generic
  for (name in setdiff(names(definition@target), "...")) {
    if (!is_missing_in(name, frame) && is.GPUArray(frame[[name]])) {
      frame[[name]] <- host_value(frame[[name]], generic)
    }
  }
  if (generic == "coerce") {
    leave_with(frame, methods::as(frame$from, definition@target[["to"]]))
  }
  again <- forwarding_call(names(formals(definition)), frame)
  again[[1L]] <- generic_function(generic)
  leave_with(frame, eval(again, frame))
}

#' Return from a function that is further up the stack
#' @param frame Its frame.
#' @param value An expression for its value, which may be invisible.
#' @noRd
leave_with <- function(frame, value) {
  result <- withVisible(value)
  code <- as.call(list(if (result$visible) identity else invisible, call("quote", result$value)))
  do.call("return", list(code), envir = frame)
}

#' @param converting Whole number: the frame of `as()`.
#' @return The number of the frame of the method whose argument R is converting, or NA.
#' @noRd
entering_method <- function(converting) {
  method <- sys.parents()[converting]
  definition <- if (isTRUE(method > 0L)) sys.function(method)
  if (!inherits(definition, "MethodDefinition") || !"GPUArray" %in% definition@target) {
    return(NA_integer_)
  }
  # R puts these conversions before the method's own code.
  code <- as.list(body(definition))
  steps <- code[-c(1L, length(code))]
  conversions <- lapply(steps, function(step) if (length(step) == 3L) step[[3L]])
  conversion <- sys.call(converting)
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
  # An empty argument holds its place only if it has no name.
  positional <- cumsum(formals == "..." | !(given | empty)) == 0L | formals == "..."
  arguments <- stats::setNames(lapply(formals, as.name), replace(formals, positional, ""))
  arguments[empty] <- alist(, )[1L]
  as.call(base::c(list(NULL), arguments[given | empty]))
}
