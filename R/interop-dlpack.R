#' Exchange arrays with other libraries by DLPack
#'
#' `gpu_from_dlpack()` takes a tensor from NumPy, CuPy, cuDF, PyTorch or any other DLPack producer,
#' and `gpu_to_dlpack()` makes one for them. Nothing passes through the host: each makes one copy on
#' the device where the data is. So the array and the tensor are separate values, and a write to one
#' never shows in the other.
#'
#' A tensor may be row-major, column-major or strided; element `[i, j]` is its `[i - 1, j - 1]`.
#' Booleans become lgl; integers that fit, i32, with -2^31 as `NA`; floats of 16 or 32 bits, f32;
#' and the rest, f64. A 64-bit integer past 2^53 is refused. An exported lgl array is int32, and
#' `NA` there and in i32 is -2^31.
#'
#' A Python producer is given gpuarray's stream, so that it can order its own work first. For a bare
#' capsule or pointer, gpuarray waits for the whole device. The producer's deleter is called once,
#' before `gpu_from_dlpack()` returns. An exported tensor is complete, and ready for any stream.
#'
#' reticulate turns NumPy arrays into R arrays unless the module was imported with
#' `convert = FALSE`.
#'
#' @param x For `gpu_from_dlpack()`, a Python object with `__dlpack__()` or `to_dlpack()`, a
#'   capsule, or an external pointer to a `DLManagedTensor`. The pointer's tag is `NULL` or
#'   `dltensor`, or `dltensor_versioned` for a `DLManagedTensorVersioned`, and it is cleared when
#'   the tensor is taken. For `gpu_to_dlpack()`, a GPUArray.
#' @return `gpu_from_dlpack()` gives a GPUArray on the tensor's device. `gpu_to_dlpack()` gives such
#'   a pointer, of class `gpu_dlpack`, which can be used once. reticulate passes it to Python as an
#'   object with `__dlpack__()`.
#' @examples
#' gpu_from_dlpack(gpu_to_dlpack(gpu_array(matrix(1:6, 2))))
#' \dontrun{
#' cupy <- reticulate::import("cupy", convert = FALSE)
#' scores <- predict(forest, gpu_from_dlpack(features))
#' cupy$from_dlpack(gpu_to_dlpack(scores))
#' }
#' @export
gpu_from_dlpack <- function(x) {
  if (inherits(x, "python.builtin.object")) {
    return(from_python(x))
  }
  if (typeof(x) != "externalptr") {
    refuse_tensor(x)
  }
  .Call(C_dlpack_import, x, FALSE)
}

#' @rdname gpu_from_dlpack
#' @export
gpu_to_dlpack <- function(x) {
  if (!is.GPUArray(x)) {
    abort("type", "`x` is ", describe(x), "; it must be a GPUArray")
  }
  pointer <- .Call(C_dlpack_export, x)
  class(pointer) <- "gpu_dlpack"
  pointer
}

#' @param x Any object.
#' @noRd
refuse_tensor <- function(x) {
  what <- if (inherits(x, "python.builtin.object")) paste("of class", class(x)[1L]) else describe(x)
  abort(
    "type", "`x` is ", what,
    "; it must be a Python object with __dlpack__(), an unused capsule, or ",
    "an external pointer to a DLPack tensor. Import NumPy with convert = FALSE to keep its arrays"
  )
}

#' @param convert Logical scalar: whether its functions give R values.
#' @return The module of inst/python.
#' @noRd
dlpack_module <- function(convert) {
  reticulate::import_from_path(
    "gpuarray_dlpack", system.file("python", package = "gpuarray"), convert
  )
}

#' @param x A Python object.
#' @noRd
from_python <- function(x) {
  module <- dlpack_module(TRUE)
  device <- with_error_class("argument", module$device_of(x))
  stream <- if (!is.null(device)) .Call(C_dlpack_stream, device[[1L]], device[[2L]])
  taken <- with_error_class("argument", module$take(x, stream)) %||% refuse_tensor(x)
  pointer <- .Call(C_dlpack_adopt, taken[[1L]], taken[[2L]])
  on.exit(.Call(C_dlpack_delete, pointer))
  .Call(C_dlpack_import, pointer, !is.null(stream))
}

#' @param x A `gpu_dlpack`.
#' @param convert Logical scalar, which reticulate passes.
#' @exportS3Method reticulate::r_to_py
#' @noRd
r_to_py.gpu_dlpack <- function(x, convert = FALSE) { # nolint: object_name_linter.
  module <- dlpack_module(FALSE)
  addresses <- .Call(C_dlpack_give, x)
  module$Tensor(addresses[1L], addresses[2L])
}
