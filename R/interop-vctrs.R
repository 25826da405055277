# To vctrs, and so to dplyr, tidyr and ggplot2, an array is its plain value.

register_with_vctrs <- function() {
  register <- function(generic, class, method) {
    registerS3method(generic, class, method, asNamespace("vctrs"))
  }
  register("vec_proxy", "GPUArray", function(x, ...) {
    if (is_tracked(x)) x else host_value(x, "vctrs")
  })
  register("vec_restore", "GPUArray", function(x, to, ...) vctrs::vec_restore(x, prototype(to)))
  # The class stays until the common type is settled, so that `common_type` has its say.
  register("vec_ptype", "GPUArray", function(x, ...) structure(prototype(x), class = "GPUArray"))
  register("vec_ptype_finalise", "GPUArray", function(x, ...) prototype(x))
  register("vec_ptype_abbr", "GPUArray", function(x, ...) vctrs::vec_ptype_abbr(prototype(x), ...))
  cast <- function(x, to, ...) vctrs::vec_cast(host_value(x, "vctrs"), prototype(to), ...)
  plain <- c("logical", "integer", "double", "complex")
  for (pair in c("GPUArray.GPUArray", paste0("GPUArray.", plain), paste0(plain, ".GPUArray"))) {
    register("vec_ptype2", pair, common_type)
    register("vec_cast", pair, cast)
  }
}

#' @param x,y,...,x_arg,y_arg As for `vctrs::vec_ptype2()`.
#' @noRd
common_type <- function(x, y, ..., x_arg = "", y_arg = "") {
  # vctrs casts a subscript to logical if it can, so an array of ones would select everything.
  if (!is.logical(x) && is.logical(y) && !is.object(y)) {
    advice <- "Take gpu_read() of the GPUArray first."
    vctrs::stop_incompatible_type(x, y, x_arg = x_arg, y_arg = y_arg, details = advice)
  }
  vctrs::vec_ptype2(prototype(x), prototype(y), ..., x_arg = x_arg, y_arg = y_arg)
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
