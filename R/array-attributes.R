# Shape and names. Base R sets them on an unclassed stand-in, which copies no elements, so its rules
# and messages apply. The result is a separate array that shares the buffer.

#' @param x A GPUArray.
#' @param change A function of one plain array, which returns it with other attributes.
#' @return A GPUArray.
#' @noRd
change_attributes <- function(x, change) {
  .Call(C_with_attributes, x, with_error_class("shape", change(unclass(x))))
}

#' @export
`dim<-.GPUArray` <- function(x, value) {
  change_attributes(x, function(plain) `dim<-`(plain, gpu_read(value)))
}

#' @export
`dimnames<-.GPUArray` <- function(x, value) {
  change_attributes(x, function(plain) `dimnames<-`(plain, value))
}

#' @export
`names<-.GPUArray` <- function(x, value) {
  change_attributes(x, function(plain) `names<-`(plain, gpu_read(value)))
}

#' `drop()`, whose own copy of the attributes would spell out every row's name
#' @param x A GPUArray.
#' @noRd
dropped <- function(x) {
  extents <- attr(x, "dim")
  labels <- attr(x, "dimnames")
  is_column <- length(extents) == 2L && extents[2L] == 1L && extents[1L] > 1L
  # The class and the route are the other two.
  if (is_column && length(attributes(x)) == 3L + is.list(labels) && is_resident(x)) {
    return(.Call(C_reshape, x, list(names = labels[[1L]]), NULL))
  }
  change_attributes(x, base::drop)
}

shape_attributes <- c("dim", "dimnames", "names")

#' @param x Any object.
#' @param names Character vector: the attributes wanted.
#' @return A list of those that it has.
#' @noRd
attributes_among <- function(x, names = shape_attributes) {
  attributes(x)[intersect(names, names(attributes(x)))]
}

#' The names along each axis, where a plain vector has one axis
#' @param x A vector or array.
#' @return A list, or `NULL` if there are none.
#' @noRd
axis_names <- function(x) {
  if (is.null(dim(x)) && !is.null(names(x))) list(names(x)) else dimnames(x)
}

#' @param x A GPUArray.
#' @param names A list such as `axis_names()` gives.
#' @return A GPUArray.
#' @noRd
with_axis_names <- function(x, names) {
  if (is.null(dim(x))) `names<-`(x, names[[1L]]) else `dimnames<-`(x, names)
}
