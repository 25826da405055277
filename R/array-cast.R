#' Change an array's dtype or shape
#'
#' `gpu_cast()` converts the elements. A cast to i32 truncates, and gives NA for NaN and, with a
#' warning, for numbers out of range. `gpu_promote()` casts two arrays to the wider of their dtypes,
#' in the order lgl, i32, f32, f64. `gpu_broadcast()` repeats an array along axes of extent 1 and
#' along new leading axes: trailing axes line up, so a vector of length 3 fills the rows of a 2 x 3
#' matrix.
#'
#' @param x,y GPUArrays or host values. The result for a host value has the route `host_cast` or
#'   `host_broadcast`.
#' @param dtype String: `"f64"`, `"f32"`, `"i32"` or `"lgl"`.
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
  # As in arithmetic, a host scalar does not widen f32.
  if (identical(unname(dtypes[resident | lengths(operands) != 1L]), "f32")) {
    dtype <- "f32"
  }
  c(lapply(operands, gpu_cast, dtype), dtype = dtype)
}

#' @param dtypes Character vector.
#' @return A string.
#' @noRd
widest_dtype <- function(dtypes) {
  rising <- c("lgl", "i32", "f32", "f64")
  rising[max(match(dtypes, rising))]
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
