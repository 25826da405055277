# Matrix has S4 generics for some of the names that we mask. Whichever of the two is found first
# must serve both arrays and Matrix's objects.

#' @param name String: a mask.
#' @param method Its function for arrays.
#' @return The same, leaving S4 objects to Matrix's generic if that is loaded.
#' @noRd
shared_with_matrix <- function(name, method) {
  force(method)
  function(...) {
    arguments <- .External2(C_dots, FALSE)
    if (!has_operand_for_matrix(arguments) || is_sparse_work(name, arguments)) {
      return(method(...))
    }
    arguments <- lapply(arguments, function(x) if (is_gpu_sparse(x)) read_sparse(x, name) else x)
    generic <- if (isNamespaceLoaded("Matrix")) matrix_generic(name)
    call_on_host(name, generic %||% original_of(name), arguments, parent.frame())
  }
}

#' @param x Any object.
#' @return Logical scalar: whether it is an S4 object, or a sparse matrix of ours.
#' @noRd
is_for_matrix <- function(x) {
  if (isS4(x)) !is.GPUArray(x) else is.list(x) && is_gpu_sparse(x)
}

#' @param arguments A list.
#' @noRd
has_operand_for_matrix <- function(arguments) {
  for (argument in arguments) {
    if (is_for_matrix(argument)) {
      return(TRUE)
    }
  }
  FALSE
}

sparse_totals_names <- c("rowSums", "colSums", "rowMeans", "colMeans")

#' @param name String: a mask.
#' @param arguments A list, with something that `is_for_matrix()`.
#' @return Logical scalar: whether the call is ours all the same.
#' @noRd
is_sparse_work <- function(name, arguments) {
  has <- function(test) any(vapply(arguments, test, NA))
  if (!name %in% c("crossprod", "tcrossprod")) {
    return(name %in% sparse_totals_names && has(is_gpu_sparse))
  }
  has(is_gpu_sparse) || (has(is_sparse) && has(function(x) is.GPUArray(x) && holds_numbers(x)))
}

#' @param name String.
#' @return Matrix's generic of that name, or `NULL` if this version of it has none.
#' @noRd
matrix_generic <- function(name) {
  generic <- get0(name, asNamespace("Matrix"), inherits = FALSE)
  if (inherits(generic, "standardGeneric")) generic
}

#' Give Matrix's generics a method for arrays, wherever we have a mask or a method ourselves
#' @noRd
register_with_matrix <- function() {
  where <- list2env(list(.packageName = "gpuarray"), parent = topenv())
  methods <- c("t", "chol", "determinant", "isSymmetric", "diag<-", "qr")
  for (name in c(names(mask_rows), methods)) {
    generic <- matrix_generic(name)
    if (is.null(generic)) {
      next
    }
    arguments <- names(formals(generic))
    method <- generic@.Data
    code <- bquote(answer_for_matrix(.(name), .(arguments), environment()))
    body(method, envir = topenv()) <- code
    for (signature in matrix_signatures(name)) {
      setMethod(generic, unname(signature), method, where = where)
    }
  }
  register_sparse_products(where)
}

#' From R 4.4 the cross products are primitives, as `%*%` always was, and Matrix has no generic
#' @param where An environment, for `setMethod()`.
#' @noRd
register_sparse_products <- function(where) {
  products <- list(
    "%*%" = matrix_product, crossprod = cross_product, tcrossprod = transposed_cross_product
  )
  for (name in names(products)) {
    generic <- matrix_generic(name) %||% methods::getGeneric(name)
    method <- as.function(c(formals(generic), body(products[[name]])), topenv())
    lapply(sparse_signatures(), setMethod, f = generic, definition = method, where = where)
  }
}

#' @param name String: one of Matrix's generics.
#' @return A list of the signatures for which the call is ours.
#' @noRd
matrix_signatures <- function(name) {
  if (startsWith(name, "qr.")) {
    return(list("qr"))
  }
  others <- c("GPUArray", "missing", "matrix", "numeric")
  pairs <- c(Map(c, "GPUArray", others), Map(c, others[3:4], "GPUArray"))
  c(
    list("GPUArray"),
    if (name %in% c("solve", "crossprod", "tcrossprod", "all.equal")) pairs,
    if (name %in% sparse_totals_names) list("GPUSparse")
  )
}

#' Each is nearer than any method of Matrix's own
#' @return A list of the signatures of a sparse product.
#' @noRd
sparse_signatures <- function() {
  kinds <- c("dgCMatrix", "CsparseMatrix", "TsparseMatrix", "RsparseMatrix", "diagonalMatrix")
  pairs <- c(Map(c, kinds, "GPUArray"), Map(c, "GPUSparse", c("ANY", "Matrix", kinds)))
  lapply(c(pairs, lapply(pairs, rev), list(c("GPUSparse", "GPUSparse"))), unname)
}

#' @param name String: a generic.
#' @param arguments Character vector: the names of its arguments.
#' @param frame The frame of its method.
#' @noRd
answer_for_matrix <- function(name, arguments, frame) {
  call <- forwarding_call(arguments, frame)
  call[[1L]] <- get(name, topenv())
  eval(call, frame)
}
