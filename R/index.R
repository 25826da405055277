#' Index a GPUArray
#'
#' `[`, `[[`, `[<-` and `[[<-` are base R's, at any rank: positive, negative, zero, NA, logical,
#' character and matrix subscripts, `drop`, and vectors that grow. A subscript may be a GPUArray,
#' and then stays on the device. Among writes to one element the last wins. Assignment widens lgl
#' and i32 as R does, and makes an array complex if the values are; single precision stays single.
#' To assign text, take [gpu_read()] of the array first.
#'
#' An update costs time in proportion to the elements written, not to the array, and leaves every
#' copy of the array as it was.
#'
#' With `gpu_options(strict_index = TRUE)`, a mask must match its extent and hold no NA, and
#' selecting nothing is an error.
#'
#' @param x A GPUArray.
#' @param ... Subscripts: one, or one for each axis.
#' @param drop Logical scalar: whether to drop axes of extent 1.
#' @param exact Logical scalar: whether a name must match in full.
#' @param value Numeric, logical or complex values, recycled.
#' @return A GPUArray, except that `[[` gives a plain R value.
#' @seealso [gpu_slice()] for strided ranges.
#' @examples
#' x <- gpu_array(as.matrix(mtcars))
#' x[x[, "mpg"] > 31, c("mpg", "hp")]
#' x[, "wt"] <- x[, "wt"] * 453.6
#' x[["Valiant", "wt"]]
#' @name indexing
NULL

#' @rdname indexing
#' @export
`[.GPUArray` <- function(x, ..., drop = TRUE) {
  subscripts <- .External2(C_dots, TRUE)
  if (is.logical(subscripts[[1L]]) && is_rank_frame(parent.frame(), sys.function(sys.parent()))) {
    return(on_host("rank", `[`, x, ...))
  }
  result <- .Call(C_extract, x, subscripts, drop, FALSE)
  if (!is.null(result)) {
    return(result)
  }
  if (holds_values(x)) extract_named(x, subscripts, drop) else gpu_read(x)[..., drop = drop]
}

#' Base R's `rank()` compares the elements of any object through R calls, one pair at a time. It is
#' not generic, and other packages do not see our mask. But it first drops what is missing.
#' @param frame The frame in which an array is being indexed.
#' @param fn That frame's function, which is evaluated only if it is base R's.
#' @noRd
is_rank_frame <- function(frame, fn) {
  identical(parent.env(frame), .BaseNamespaceEnv) && identical(fn, base::rank)
}

#' @rdname indexing
#' @export
`[<-.GPUArray` <- function(x, ..., value) {
  if (missing(value)) {
    return(assign_last(`[<-`, x, ...))
  }
  if (!holds_values(x)) {
    return(`[<-`(gpu_read(x), ..., value = value))
  }
  if (!is.double(value) && leaves_numbers(value, parent.frame())) {
    return(on_host("[<-", `[<-`, x, ..., value = value))
  }
  subscripts <- .External2(C_dots, TRUE)
  result <- .Call(C_assign, x, subscripts, value, FALSE)
  if (is.null(result)) assign_named(x, subscripts, value) else result
}

#' @rdname indexing
#' @export
`[[.GPUArray` <- function(x, ..., exact = TRUE) {
  if (!holds_values(x)) {
    return(gpu_read(x)[[..., exact = exact]])
  }
  subscripts <- .External2(C_dots, TRUE)
  .Call(C_element, x, subscripts) %||%
    as.vector(.Call(C_extract, x, element_positions(x, subscripts, exact, FALSE), TRUE, TRUE))
}

#' @rdname indexing
#' @export
`[[<-.GPUArray` <- function(x, ..., value) {
  if (missing(value)) {
    return(assign_last(`[[<-`, x, ...))
  }
  if (!holds_values(x)) {
    return(`[[<-`(gpu_read(x), ..., value = value))
  }
  if (!is.double(value) && leaves_numbers(value, parent.frame())) {
    return(on_host("[[<-", `[[<-`, x, ..., value = value))
  }
  if (length(value) != 1L) {
    abort("shape", "`value` has length ", length(value), "; `[[<-` replaces exactly one element")
  }
  positions <- element_positions(x, .External2(C_dots, TRUE), exact = TRUE, grows = TRUE)
  if (anyNA(positions)) {
    abort("subscript", "subscript out of bounds: `[[<-` cannot take NA")
  }
  assign_named(x, positions, value)
}

#' In a call such as `lapply(arrays, "[<-", 1, 0)` the value is last, and has no name
#' @param .assign The operator.
#' @param .x A GPUArray.
#' @param ... Subscripts, and then the value.
#' @noRd
assign_last <- function(.assign, .x, ...) {
  arguments <- arguments_of(...)
  if (length(arguments) == 0L || is.environment(arguments[[length(arguments)]])) {
    abort("argument", "`value` is missing; an assignment needs one")
  }
  names(arguments) <- replace(character(length(arguments)), length(arguments), "value")
  .Call(C_call_with, "assign", .assign, base::c(list(.x), arguments), topenv())
}

#' Whether an assignment makes an array into text or a list, as `format.pval()` does
#'
#' That is an error in code whose author can put `gpu_read()` there. Another package's code, and
#' code under `gpu_function()`, get base R's result.
#' @param value Any object.
#' @param caller The frame that assigns it.
#' @noRd
leaves_numbers <- function(value, caller) {
  if (!is.character(value) && !is.list(value)) {
    return(FALSE)
  }
  top <- topenv(caller)
  if (is_in_scope(caller) || (isNamespace(top) && environmentName(top) != "gpuarray")) {
    return(TRUE)
  }
  abort(
    "type", "`value` is ", describe(value), ", and a GPUArray holds only numbers; ",
    "assign it into gpu_read() of the array"
  )
}

#' The one element that the subscripts of `[[` name
#' @param x A GPUArray.
#' @param subscripts List.
#' @param exact Logical scalar.
#' @param grows Logical scalar: whether a vector's subscript may lie past its end.
#' @return A list of scalars.
#' @noRd
element_positions <- function(x, subscripts, exact, grows) {
  check_subscript_count(x, subscripts)
  is_vector <- length(subscripts) == 1L
  extents <- if (is_vector) length(x) else dim(x)
  names <- if (is_vector) list(names(x)) else dimnames(x)
  lapply(seq_along(subscripts), function(axis) {
    subscript <- gpu_read(subscripts[[axis]])
    if (!is.atomic(subscript) || length(subscript) != 1L) {
      abort("subscript", "subscript ", axis, " of `[[` must select exactly one element")
    }
    if (grows && is_vector && (is.character(subscript) || isTRUE(unclass(subscript) >= 1))) {
      return(if (is.character(subscript)) subscript else as.double(subscript))
    }
    # R stores the sequence compactly, so its own rules apply at no cost.
    places <- seq_len(extents[axis])
    if (is.character(subscript)) {
      names(places) <- names[[axis]]
    }
    position <- with_error_class("subscript", places[[subscript, exact = exact]])
    if (is.na(position) && !is_vector) {
      abort("subscript", "subscript out of bounds: subscript ", axis, " of `[[` is NA")
    }
    position
  })
}

#' @param x A GPUArray.
#' @param subscripts List.
#' @noRd
check_subscript_count <- function(x, subscripts) {
  if (!length(subscripts) %in% c(1L, length(dim(x)))) {
    abort(
      "subscript", "incorrect number of dimensions: ", length(subscripts), " subscripts for ",
      shape_text(x)
    )
  }
}

#' Take a strided block of an array
#'
#' @param x A GPUArray or host array.
#' @param starts,ends Whole numbers, one for each axis. They count from 1, and both are included.
#' @param strides Whole numbers, one for each axis: the steps, negative to go backwards and never 0.
#'   `NULL` is 1 along every axis.
#' @return A GPUArray of the same rank.
#' @examples
#' x <- gpu_array(matrix(1:20, 4))
#' gpu_slice(x, starts = c(1, 5), ends = c(4, 1), strides = c(2, -2))
#' @export
gpu_slice <- function(x, starts, ends, strides = NULL) {
  x <- plain_numbers(x, "x")
  extents <- extents_of(x)
  starts <- one_for_each_axis(starts, "starts", extents)
  ends <- one_for_each_axis(ends, "ends", extents)
  strides <- one_for_each_axis(strides %||% rep(1, length(extents)), "strides", extents)
  if (any(c(starts, ends) < 1 | c(starts, ends) > extents)) {
    abort(
      "subscript", "subscript out of bounds: `starts` is ", describe(starts), " and `ends` is ",
      describe(ends), ", but `x` is ", shape_text(x)
    )
  }
  if (any(strides == 0 | (ends - starts) * strides < 0)) {
    abort(
      "subscript", "`strides` is ", describe(strides),
      "; each must be non-zero and lead from `starts` towards `ends`"
    )
  }
  counts <- (ends - starts) %/% strides + 1
  strides[counts == 1] <- 1
  result <- .Call(C_slice, x, starts, strides, counts)
  names <- axis_names(x)
  if (is.null(names)) {
    return(result)
  }
  names[] <- Map(`[`, names, Map(seq, starts, by = strides, length.out = counts))
  with_axis_names(result, names)
}

#' @param numbers Any object.
#' @param name String: the argument's name.
#' @param extents Double vector.
#' @return A double vector.
#' @noRd
one_for_each_axis <- function(numbers, name, extents) {
  numbers <- whole_numbers(numbers, name, "subscript")
  if (length(numbers) != length(extents)) {
    abort(
      "subscript", "`", name, "` has length ", length(numbers),
      "; it needs one number for each of the ", length(extents), " axes of `x`"
    )
  }
  numbers
}
