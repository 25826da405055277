#' Matrix products
#'
#' `%*%`, `crossprod()`, `tcrossprod()` and `t()` run on the device when an operand is a GPUArray.
#' Vectors and dimnames follow base R. Floating-point products use cuBLAS or R's BLAS, with no
#' reduced precision. Logical operands multiply as f64. See [gpu_sparse()] for sparse operands.
#'
#' `gpu_matmul_into()` overwrites `out`, as [gpu_write()] does, and reuses its memory where it can.
#' If it is interrupted, the elements of `out` are unspecified.
#'
#' @section Integer overflow:
#' The product of two i32 operands is i32, and so is [gpu_sum()] of i32. Where the exact value does
#' not fit, a `gpu_*` route gives it modulo 2^32 and a `cpu_*` route gives NA. Both warn, with class
#' `gpuarray_overflow`. An NA input gives NA on both. `gpu_cast(x, "f64")` avoids the matter, and
#' with `gpu_options(integer_products = "f64")` such products are doubles, as in base R.
#'
#' @param x,y GPUArrays or host values: matrices or vectors.
#' @param transpose_a,transpose_b Logical scalars: whether to use `t(x)` and `t(y)`, which are not
#'   formed.
#' @param out A GPUArray with the product's shape and dtype. It may be `x` or `y`.
#' @return A GPUArray. `gpu_matmul_into()` returns `out`, invisibly.
#' @examples
#' x <- gpu_array(as.matrix(trees))
#' crossprod(x)
#' x %*% c(1, 0, -1)
#' out <- gpu_empty(c(3, 3))
#' gpu_matmul_into(out, x, x, transpose_a = TRUE)
#' @export
gpu_matmul <- function(x, y, transpose_a = FALSE, transpose_b = FALSE) {
  .Call(C_matmul, x, y, transpose_a, transpose_b, "matmul", NULL)
}

#' @rdname gpu_matmul
#' @export
gpu_matmul_into <- function(out, x, y, transpose_a = FALSE, transpose_b = FALSE) {
  invisible(.Call(C_matmul, x, y, transpose_a, transpose_b, "matmul", list(out)))
}

#' @export
t.GPUArray <- function(x) {
  if (holds_values(x)) .Call(C_transpose, x) else t(gpu_read(x))
}

# Complex operands, and S4 ones that are not sparse, are left to base R or their own package.

matrix_product <- function(x, y) {
  result <- .Call(C_product, x, y, FALSE, FALSE, "matmul")
  if (is.null(result)) other_product("%*%", x, y, FALSE, FALSE) else result
}

cross_product <- function(x, y = NULL, ...) {
  result <- .Call(C_product, x, if (is.null(y)) x else y, TRUE, FALSE, "crossprod")
  result %||% other_product("crossprod", x, y, TRUE, FALSE)
}

transposed_cross_product <- function(x, y = NULL, ...) {
  result <- .Call(C_product, x, if (is.null(y)) x else y, FALSE, TRUE, "tcrossprod")
  result %||% other_product("tcrossprod", x, y, FALSE, TRUE)
}

#' @inheritParams sparse_product
#' @noRd
other_product <- function(name, x, y, turns_x, turns_y) {
  sparse_product(name, x, y %||% x, turns_x, turns_y) %||%
    with_error_class("shape", on_host(name, get(name, topenv()), x, y))
}

# R dispatches `%*%` on S3 classes from 4.3, and the cross products from 4.4. Before that they are
# masked.

#' @rawNamespace if (getRversion() >= "4.3.0") {
#'   S3method("%*%", GPUArray, matrix_product)
#'   S3method("%*%", GPUSparse, matrix_product)
#' }
#' @rawNamespace if (getRversion() >= "4.4.0") {
#'   S3method(crossprod, GPUArray, cross_product)
#'   S3method(tcrossprod, GPUArray, transposed_cross_product)
#'   S3method(crossprod, GPUSparse, cross_product)
#'   S3method(tcrossprod, GPUSparse, transposed_cross_product)
#' }
NULL
