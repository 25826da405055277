#' Change an array's dtype or shape
#'
#' `gpu_cast()` converts the elements. A cast to i32 truncates, and gives NA for NaN and, with a
#' warning, for numbers out of range. `gpu_promote()` casts two arrays to the wider of their dtypes,
#' in the order lgl, i32, f32, f64, and to c64 or c128 if either is complex. A cast of complex
#' numbers to a real dtype warns if it discards an imaginary part.
#'
#' `gpu_broadcast()` repeats an array along axes of extent 1 and
#' along new leading axes: trailing axes line up, so a vector of length 3 fills the rows of a 2 x 3
#' matrix.
#'
#' @param x,y GPUArrays or host values. The result for a host value has the route `host_cast` or
#'   `host_broadcast`.
#' @param dtype String: `"f64"`, `"f32"`, `"i32"`, `"lgl"`, `"c128"` or `"c64"`.
#' @param shape Whole numbers: the extents of the result.
#' @return A GPUArray. `gpu_promote()` gives `list(x, y, dtype)`.
#' @examples
#' x <- gpu_array(c(1.9, -1.9, NaN))
#' gpu_cast(x, "i32")
#' gpu_promote(gpu_array(1:3), gpu_cast(x, "f32"))$dtype
#' gpu_broadcast(x, c(2, 3))
#' @export
gpu_cast <- function(x, dtype) {
  .Call(C_convert, x, dtype, NULL, TRUE)
}

#' @rdname gpu_cast
#' @export
gpu_promote <- function(x, y) {
  operands <- list(x = plain_numbers(x, "x"), y = plain_numbers(y, "y"))
  dtypes <- vapply(operands, gpu_dtype, "")
  resident <- !vapply(operands, function(operand) is.null(.Call(C_facts, operand, FALSE)), NA)
  dtype <- widest_dtype(dtypes)
  # As in arithmetic, a host scalar does not widen single precision.
  arrays <- dtypes[resident | lengths(operands) != 1L]
  if (length(arrays) == 1L && arrays %in% c("f32", "c64")) {
    dtype <- if (dtype %in% c("c64", "c128")) "c64" else "f32"
  }
  c(lapply(operands, gpu_cast, dtype), dtype = dtype)
}

#' @param dtypes Character vector.
#' @return A string.
#' @noRd
widest_dtype <- function(dtypes) {
  rising <- c("lgl", "i32", "f32", "f64", "c64", "c128")
  if (all(c("f64", "c64") %in% dtypes)) "c128" else rising[max(match(dtypes, rising))]
}

#' @rdname gpu_cast
#' @export
gpu_broadcast <- function(x, shape) {
  x <- plain_numbers(x, "x")
  shape <- checked_extents(shape, "shape")
  own <- extents_of(x)
  added <- length(shape) - length(own)
  if (added < 0L || any(own != 1 & own != shape[added + seq_along(own)])) {
    abort(
      "shape", "`x` is ", shape_text(x), " and `shape` is ", extents_text(shape),
      "; from the last axis back, each extent of `x` must be 1 or that of `shape`"
    )
  }
  result <- .Call(C_broadcast, x, shape)
  names <- axis_names(x)
  if (is.null(names)) {
    return(result)
  }
  names[own != shape[added + seq_along(own)]] <- list(NULL)
  with_axis_names(result, c(vector("list", added), names))
}
