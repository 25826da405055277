# What the device versions of base R's functions share. Each such version takes its original's
# arguments, and returns NULL for any that it does not handle. Base R then answers, or raises its
# own error, as a recorded `host_read`.

#' @param .name String: the function's name, for the trace.
#' @param .device,.base The two versions of the function.
#' @param ... Their arguments, which the dots before our own names keep from matching those.
#' @noRd
device_or_base <- function(.name, .device, .base, ...) {
  if (!is.null(small_functions[[.name]])) {
    answer <- small_answer(.name, .base, .External2(C_dots, FALSE))
    if (!is.null(answer)) {
      return(answer)
    }
  }
  .device(...) %||% with_error_class("argument", on_host(.name, .base, ...))
}

#' Whether `x` is a GPUArray of numbers, or numbers with no class
#' @param x Any object.
#' @noRd
is_operand <- function(x) {
  holds_numbers(x) && (!is.object(x) || inherits(x, "GPUArray"))
}

#' The same, or complex numbers, for functions that only move elements
#' @param x Any object.
#' @param least Number: the fewest elements.
#' @noRd
is_movable <- function(x, least = 0) {
  holds_values(x) && (!is.object(x) || inherits(x, "GPUArray")) && length(x) >= least
}

#' Whether it is real numbers, and not empty
#' @param x Any object.
#' @noRd
has_elements <- function(x) {
  is_operand(x) && length(x) > 0L
}

#' Whether it is such a vector or matrix, with fewer than 2^31 rows
#' @param x Any object.
#' @noRd
has_rows <- function(x) {
  has_elements(x) && length(dim(x)) <= 2L && is_count(NROW(x))
}

#' Whether it is such a matrix
#' @param x Any object.
#' @noRd
is_matrix_operand <- function(x) {
  has_elements(x) && length(dim(x)) == 2L
}

#' @param x Any object.
#' @noRd
is_resident <- function(x) {
  !is.null(.Call(C_facts, x, FALSE))
}

#' The same elements with only the given attributes. Nothing is copied on the device.
#' @param x A GPUArray or host numbers.
#' @param ... Attributes, by name. `NULL` sets none.
#' @param family `NULL`, or a string for the route of a result that several operations made.
#' @noRd
reshaped <- function(x, ..., family = NULL) {
  if (is_resident(x)) {
    return(.Call(C_reshape, x, list(...), family))
  }
  # Code that goes on to broadcast needs an array, even from host data that was left with our class.
  if (is.GPUArray(x) && holds_values(x)) {
    return(reshaped(gpu_array(as.vector(x)), ..., family = family))
  }
  x <- gpu_read(x)
  attributes(x) <- list(...)
  x
}

#' Elements found by stepping along axes, starting again at the end
#' @param x A GPUArray or host numbers.
#' @param name String, for the trace.
#' @param counts,strides Numeric vectors, fastest axis first.
#' @param start Number: the first offset, from 0.
#' @param length Number.
#' @return A GPUArray with no shape.
#' @noRd
strided <- function(x, name, counts, strides, start = 0, length = prod(counts)) {
  .Call(C_rearrange, x, name, start, as.double(counts), as.double(strides), length)
}

#' Host numbers as an array that can meet `array` in an operation
#' @param x A GPUArray or host numbers.
#' @param array The same.
#' @noRd
placed_beside <- function(x, array) {
  if (is_resident(x)) {
    return(x)
  }
  device <- planned_device(array)
  # On the CPU for any other reason than the user's choice, it keeps that reason or tries the GPU.
  is_chosen <- identical(.Call(C_facts, array, FALSE)[["reason"]], "FB009")
  gpu_array(x, device = if (is_chosen || startsWith(device, "cuda")) device)
}

#' Dimnames for a matrix, or `NULL` if it would have none
#' @param rows,columns Character vectors or `NULL`.
#' @noRd
matrix_names <- function(rows, columns) {
  if (!is.null(rows) || !is.null(columns)) list(rows, columns)
}

#' A vector as a matrix of one column, as `as.matrix()` makes it
#' @param x A GPUArray or host numbers.
#' @noRd
as_columns <- function(x) {
  if (length(dim(x)) == 2L) {
    return(x)
  }
  reshaped(x, dim = c(length(x), 1L), dimnames = matrix_names(names(x), NULL))
}

#' Integers and logicals as f64, and floats as they are
#' @param x A GPUArray or host numbers.
#' @noRd
as_float <- function(x) {
  if (is.double(x) || is.complex(x)) x else x + 0
}

#' @param x A GPUArray or host numbers, with elements.
#' @return Logical scalar.
#' @noRd
all_finite <- function(x) {
  is.finite(.Call(C_summary, untracked(x), "mean", FALSE))
}

#' @param x A GPUArray or host numbers.
#' @return The same in f64, uncopied if it is already.
#' @noRd
as_f64 <- function(x) {
  if (!is_resident(x)) as_float(x) else if (gpu_dtype(x) == "f64") x else gpu_cast(x, "f64")
}

#' @param values A GPUArray.
#' @param x A GPUArray or plain value of that length.
#' @param family As for `reshaped()`.
#' @return `values` with every attribute that `x` has as a plain value.
#' @noRd
with_attributes_of <- function(values, x, family = NULL) {
  all <- as.list(attributes(x))
  .Call(C_reshape, values, all[setdiff(names(all), c("class", "gpu_fallback"))], family)
}

#' `seq_len(count)`, made where an array is
#' @param count Whole number, from 1.
#' @param array A GPUArray.
#' @noRd
counting_beside <- function(count, array) {
  .Call(C_scan, strided(placed_beside(1L, array), "seq", count, 0), "cumsum", count)
}

#' @param x Any object.
#' @return Logical scalar: whether it is an array that is, or is to be, on a GPU.
#' @noRd
is_on_gpu <- function(x) {
  is_resident(x) && startsWith(planned_device(x), "cuda")
}

#' A pending array need not be computed to say where it is meant to be
#' @param array A GPUArray or host numbers.
#' @return String.
#' @noRd
planned_device <- function(array) {
  planned <- .Call(C_facts, array, FALSE)[["device"]] %||% ""
  if (nzchar(planned)) planned else gpu_device(array)
}
