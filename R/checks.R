# Tests of arguments, and checks that name an argument that is wrong.

#' @param x Any object.
#' @noRd
is_flag <- function(x) {
  is.logical(x) && !is.object(x) && length(x) == 1L && !is.na(x)
}

#' Whether `x` is plain whole numbers that an extent could be, from `least` up
#' @param x Any object.
#' @param least Number.
#' @noRd
are_counts <- function(x, least = 0) {
  is.numeric(x) && !is.object(x) && length(x) > 0L && !anyNA(x) &&
    all(x >= least & x <= .Machine$integer.max & x == trunc(x))
}

#' @inheritParams are_counts
#' @noRd
is_count <- function(x, least = 0) {
  length(x) == 1L && are_counts(x, least)
}

#' @param x Any object.
#' @param choices Character vector.
#' @return The choice that `x` names or begins, or `NULL`.
#' @noRd
chosen_from <- function(x, choices) {
  place <- if (is.character(x) && length(x) == 1L) pmatch(x, choices)
  if (is_count(place)) choices[place]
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

#' Refuse a stored object that a later release wrote
#' @param x A list or environment with a `format`.
#' @param what String: what it is.
#' @param newest Integer: the latest format that this release knows.
#' @noRd
check_format <- function(x, what, newest) {
  format <- .subset2(x, "format")
  if (identical(format, newest)) {
    return(invisible())
  }
  if (!is_count(format, 1)) {
    abort("format", "this saved ", what, " is damaged: it has no format")
  }
  if (format > newest) {
    abort(
      "format", "this ", what, " was saved in format ", format, ", and this gpuarray reads up to ",
      newest, "; update the package"
    )
  }
}
