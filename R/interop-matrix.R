# Matrix has S4 generics for some of the names that we mask. Whichever of the two is found first
# must serve both arrays and Matrix's objects.

#' @param name String: a mask.
#' @param method Its function for arrays.
#' @return The same, leaving S4 objects to Matrix's generic if that is loaded.
#' @noRd
shared_with_matrix <- function(name, method) {
  force(method)
  function(...) {
    if (!has_s4_operand(...)) {
      return(method(...))
    }
    generic <- if (isNamespaceLoaded("Matrix")) matrix_generic(name)
    call_on_host(name, generic %||% original_of(name), arguments_of(...), parent.frame())
  }
}

#' @param ... Any arguments.
#' @return Logical scalar.
#' @noRd
has_s4_operand <- function(...) {
  for (argument in arguments_of(...)) {
    if (isS4(argument) && !is.GPUArray(argument)) {
      return(TRUE)
    }
  }
  FALSE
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
  methods <- c("t", "chol", "determinant", "isSymmetric", "diag<-")
  for (name in c(names(mask_rows), methods)) {
    generic <- matrix_generic(name)
    if (is.null(generic)) {
      next
    }
    arguments <- names(formals(generic))
    method <- generic@.Data
    code <- bquote(answer_for_matrix(.(name), .(arguments), environment()))
    body(method, envir = topenv()) <- code
    signatures <- list("GPUArray")
    if (name %in% c("solve", "crossprod", "tcrossprod", "all.equal")) {
      others <- c("GPUArray", "missing", "matrix", "numeric")
      signatures <- c(signatures, Map(c, "GPUArray", others), Map(c, others[3:4], "GPUArray"))
    }
    for (signature in signatures) {
      setMethod(generic, unname(signature), method, where = where)
    }
  }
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
