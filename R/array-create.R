#' Make a filled array on the device
#'
#' @param dim Whole numbers: the extents. One extent gives a plain vector.
#' @param n A whole number: the length of a vector. Give either `dim` or `n`.
#' @param value One number or logical, which the dtype must be able to hold.
#' @param dtype String: `"f64"`, `"f32"`, `"i32"`, `"lgl"`, `"c128"` or `"c64"`.
#' @param device String: `"cpu"`, `"cuda"` or `"cuda:N"`. `NULL` is the default device, or for the
#'   `_like` forms that of `x`.
#' @param x A GPUArray or host array, whose shape, names, dtype and device the result takes.
#' @return A GPUArray. The elements of `gpu_empty()` are unspecified.
#' @examples
#' x <- gpu_zeros(c(2, 3))
#' gpu_full(7, n = 4, dtype = "i32")
#' gpu_ones_like(x)
#' @export
gpu_zeros <- function(dim = NULL, n = NULL, dtype = "f64", device = NULL) {
  filled("gpu_zeros", 0, requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_zeros
#' @export
gpu_ones <- function(dim = NULL, n = NULL, dtype = "f64", device = NULL) {
  filled("gpu_ones", 1, requested_extents(dim, n), dtype, device)
}

# Filled all the same: a reused block holds another array's elements, which may not be logicals.
#' @rdname gpu_zeros
#' @export
gpu_empty <- function(dim = NULL, n = NULL, dtype = "f64", device = NULL) {
  filled("gpu_empty", 0, requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_zeros
#' @export
gpu_full <- function(value, dim = NULL, n = NULL, dtype = "f64", device = NULL) {
  filled("gpu_full", fill_value(value, dtype), requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_zeros
#' @export
gpu_zeros_like <- function(x, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_zeros", 0, NULL, dtype, device, plain_numbers(x, "x"))
}

#' @rdname gpu_zeros
#' @export
gpu_ones_like <- function(x, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_ones", 1, NULL, dtype, device, plain_numbers(x, "x"))
}

#' @rdname gpu_zeros
#' @export
gpu_empty_like <- function(x, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_empty", 0, NULL, dtype, device, plain_numbers(x, "x"))
}

#' @rdname gpu_zeros
#' @export
gpu_full_like <- function(x, value, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_full", fill_value(value, dtype), NULL, dtype, device, plain_numbers(x, "x"))
}

#' @param name String: the public function, which also chooses any distribution.
#' @param parameters Double vector: the value, or the distribution's two parameters.
#' @param extents Double vector, or `NULL` for those of `like`.
#' @param dtype,device As given by the user.
#' @param like `NULL`, or the array to take after.
#' @noRd
filled <- function(name, parameters, extents, dtype, device, like = NULL) {
  .Call(C_create, name, parameters, extents %||% extents_of(like), dtype, device, like)
}

#' @param value,dtype As given by the user.
#' @return A double or a complex number.
#' @noRd
fill_value <- function(value, dtype) {
  value <- gpu_read(value)
  if (is.complex(value) && length(value) == 1L) {
    if (!isTRUE(dtype %in% c("c64", "c128"))) {
      abort("argument", "`value` is complex; use dtype = \"c128\" or \"c64\"")
    }
    return(value)
  }
  if (!(is.numeric(value) || is.logical(value)) || length(value) != 1L) {
    abort("argument", "`value` is ", describe(value), "; it must be one number or logical")
  }
  value <- as.double(value)
  is_integer <- is.na(value) || (value == trunc(value) && abs(value) <= .Machine$integer.max)
  if (identical(dtype, "i32") && !is_integer) {
    abort("dtype", "`value` is ", describe(value), ", which i32 cannot hold; use dtype = \"f64\"")
  }
  value
}

#' @param dim,n As given by the user.
#' @return A double vector.
#' @noRd
requested_extents <- function(dim, n) {
  if (is.null(dim) == is.null(n)) {
    abort("argument", "give exactly one of `dim`, the extents, and `n`, the length")
  }
  if (length(n) > 1L) {
    abort("shape", "`n` is ", describe(n), "; it must be one number, and extents go in `dim`")
  }
  checked_extents(dim %||% n, if (is.null(n)) "dim" else "n")
}

#' @param extents Any object.
#' @param name String: the argument's name.
#' @return A double vector of extents that an R array can have.
#' @noRd
checked_extents <- function(extents, name) {
  extents <- whole_numbers(extents, name, "shape")
  if (any(extents < 0)) {
    abort("shape", "`", name, "` is ", describe(extents), "; extents cannot be negative")
  }
  too_wide <- length(extents) > 1L && any(extents > .Machine$integer.max)
  if (too_wide || prod(extents[extents > 0]) > 2^52) {
    abort(
      "limit", "`", name, "` is ", describe(extents), "; an array has at most 2^52 elements, ",
      "and each of several extents is under 2^31"
    )
  }
  extents
}
