#' Put data in a GPUArray
#'
#' A GPUArray is a double, integer, logical or complex vector whose elements live on a GPU or,
#' without one, in the memory of the CPU backend. It has value semantics, as any R vector does.
#'
#' @section Saving:
#' [saveRDS()], [save()], knitr's cache and cluster workers keep an array's values, dtype and
#' attributes. Reading one back needs gpuarray to be installed, but no GPU; the array goes to the
#' default device when it is first used. **Where gpuarray is not installed, R warns and gives an
#' empty vector**, so save `gpu_read(x)` to share the numbers.
#'
#' @param x A numeric, logical or complex vector, matrix or array, a data frame of such columns,
#'   or a GPUArray, which is copied. Its `dim`, `dimnames` and `names` are kept, and so are a
#'   signal's `sample_rate` and the settings of a spectrogram or spectrum.
#' @param dtype String: `"f64"`, `"f32"`, `"i32"`, `"lgl"`, `"c128"` or `"c64"`. `NULL` keeps the
#'   type of `x`.
#' @param device String: `"cpu"`, `"cuda"` or `"cuda:N"`, counting from 0. `NULL` is where `x`
#'   already is, or for host data the first GPU if there is one (see [gpu_options()]).
#' @return A GPUArray. `is.GPUArray()` gives a logical scalar.
#' @seealso [gpu_read()] for the way back, and [gpu_zeros()] and [gpu_rand()] to make arrays in
#'   place.
#' @examples
#' x <- gpu_array(volcano)
#' x
#' mean((x - mean(x))^2)
#' gpu_array(mtcars, dtype = "f32")[1:2, c("mpg", "wt")]
#' @export
gpu_array <- function(x, dtype = NULL, device = NULL) {
  if (is.object(x) && inherits(x, "ts") && stats::frequency(x) != 1) {
    warn(
      "rate", "a GPUArray is not a time series, so the frequency of `x`, ", stats::frequency(x),
      ", is dropped; give as.vector(x) if that is what you want"
    )
  }
  result <- .Call(C_convert, x, dtype, device, FALSE)
  is_signal <- !is.null(attr(x, "sample_rate", exact = TRUE)) ||
    (is.object(x) && inherits(x, spectral_classes))
  if (is_signal) with_signal_facts(result, x) else result
}

# nolint start: object_name_linter.

#' @rdname gpu_array
#' @export
GPUArray <- gpu_array

#' @rdname gpu_array
#' @export
as.GPUArray <- gpu_array

#' @rdname gpu_array
#' @export
is.GPUArray <- function(x) {
  inherits(x, "GPUArray")
}

# nolint end

#' @rdname gpu_array
#' @export
mojor_gpu_array <- gpu_array

#' Data as users hold it, as numbers with no class
#' @param x Any object.
#' @param name String: the argument's name.
#' @return A GPUArray, or a plain double, integer, logical or complex vector or array.
#' @noRd
plain_numbers <- function(x, name) {
  if (is.data.frame(x)) {
    return(frame_numbers(x, name))
  }
  if (!is.numeric(x) && !is.logical(x) && !is.complex(x)) {
    advice <- if (isS4(x) || is_gpu_sparse(x)) ", such as as.matrix() gives" else ""
    abort("type", "`", name, "` is ", describe(x), "; it must be numeric or logical", advice)
  }
  if (!is.object(x) || is.GPUArray(x)) {
    return(x)
  }
  # The class decides what its numbers are: integer64 keeps other bits in its doubles.
  numbers <- if (is.double(x)) as.double(x) else as.vector(x)
  attributes(numbers) <- attributes_among(x)
  numbers
}

#' The same, refusing complex numbers
#' @inheritParams plain_numbers
#' @noRd
real_numbers <- function(x, name) {
  x <- plain_numbers(x, name)
  if (is.complex(x)) {
    abort("type", "`", name, "` is complex; it must be real, as Re(), Im() and Mod() are")
  }
  x
}

#' @param frame A data frame.
#' @inheritParams plain_numbers
#' @return A matrix.
#' @noRd
frame_numbers <- function(frame, name) {
  frame <- as.data.frame(frame)
  for (j in seq_along(frame)) {
    frame[[j]] <- gpu_read(plain_numbers(frame[[j]], paste0(name, "$", names(frame)[j])))
  }
  numbers <- as.matrix(frame)
  if (nrow(frame) == 0L) {
    storage.mode(numbers) <- typeof(unlist(frame) %||% NA)
  }
  numbers
}

#' The extents of an array, or the length of a vector
#' @param x A vector or array.
#' @return A double vector.
#' @noRd
extents_of <- function(x) {
  as.double(dim(x) %||% length(x))
}

#' What an array holds, and where
#'
#' A base function that keeps attributes, such as [besselJ()], returns host data that still has the
#' class. These report it as what it is. Operations accept it as they do any host value.
#'
#' @param x A GPUArray, or a numeric or logical host value.
#' @return A string. The dtype is one of those of [gpu_array()]. The device is `"cuda:N"`,
#'   `"cpu"`, or `"host"` for data that gpuarray does not hold.
#' @examples
#' x <- gpu_array(1:3)
#' gpu_dtype(x)
#' gpu_dtype(x / 2L)
#' gpu_device(x)
#' @export
gpu_dtype <- function(x) {
  facts <- .Call(C_facts, x, FALSE)
  if (!is.null(facts)) {
    return(facts[["dtype"]])
  }
  if (is_gpu_sparse(x)) {
    return(gpu_dtype(x$values))
  }
  dtypes <- c(double = "f64", integer = "i32", logical = "lgl", complex = "c128")
  dtypes[[typeof(plain_numbers(x, "x"))]]
}

#' @rdname gpu_dtype
#' @export
gpu_device <- function(x) {
  gpu_route(x)$device
}

#' Overwrite or release an array
#'
#' These and [gpu_matmul_into()] are the only functions that change their argument. The change is to
#' that object under all its names, and to copies made by `attr<-` or [unclass()], which R does not
#' separate from it. No other array changes. `gpu_array(x)` gives an independent one.
#'
#' Arrays are released when R collects them, so `gpu_free()` is never needed. Using a freed array is
#' an error; freeing it again is harmless.
#'
#' @param x A GPUArray.
#' @param values Numeric or logical: one value, or one for each element. They are converted to the
#'   dtype of `x` as [gpu_cast()] would.
#' @return `gpu_write()` returns `x` and `gpu_free()` returns `NULL`, both invisibly.
#' @examples
#' x <- gpu_zeros(c(2, 2))
#' gpu_write(x, 1:4)
#' x
#' gpu_free(x)
#' @export
gpu_write <- function(x, values) {
  values <- plain_numbers(values, "values")
  both_arrays <- length(dim(x)) > 1L && length(dim(values)) > 1L
  fits <- if (both_arrays) all.equal(dim(x), dim(values)) else length(values) == length(x)
  if (is.GPUArray(x) && !isTRUE(fits) && length(values) != 1L) {
    abort(
      "shape", "`values` is ", shape_text(values), "; it must be one value or match `x`, ",
      "which is ", shape_text(x)
    )
  }
  invisible(.Call(C_write, x, values))
}

#' @rdname gpu_write
#' @export
gpu_free <- function(x) {
  invisible(.Call(C_free, x))
}
