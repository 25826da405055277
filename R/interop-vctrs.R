# To vctrs, and so to dplyr, tidyr and ggplot2, an array is its plain value.

#' @param ... Ignored: a hook's arguments.
#' @noRd
register_with_vctrs <- function(...) {
  register <- function(generic, class, method) {
    registerS3method(generic, class, method, asNamespace("vctrs"))
  }
  register("vec_proxy", "GPUArray", function(x, ...) host_value(x, "vctrs"))
  register("vec_restore", "GPUArray", function(x, to, ...) vctrs::vec_restore(x, prototype(to)))
  register("vec_ptype", "GPUArray", function(x, ...) vctrs::vec_ptype(prototype(x)))
  register("vec_ptype_abbr", "GPUArray", function(x, ...) vctrs::vec_ptype_abbr(prototype(x), ...))
  common_type <- function(x, y, ...) vctrs::vec_ptype2(prototype(x), prototype(y), ...)
  cast <- function(x, to, ...) vctrs::vec_cast(host_value(x, "vctrs"), prototype(to), ...)
  plain <- c("logical", "integer", "double", "complex")
  for (pair in c("GPUArray.GPUArray", paste0("GPUArray.", plain), paste0(plain, ".GPUArray"))) {
    register("vec_ptype2", pair, common_type)
    register("vec_cast", pair, cast)
  }
}

#' A plain value of the same type and shape, with no rows. Nothing is read.
#' @param x Any object; only a GPUArray is changed.
#' @noRd
prototype <- function(x) {
  if (!is.GPUArray(x)) {
    return(x)
  }
  empty <- vector(typeof(x), 0L)
  if (!is.null(dim(x))) {
    dim(empty) <- c(0L, dim(x)[-1L])
    dimnames(empty) <- if (!is.null(dimnames(x))) c(list(NULL), dimnames(x)[-1L])
  }
  empty
}
