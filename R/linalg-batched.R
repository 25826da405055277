#' Algebra on many matrices at once
#'
#' These work on each matrix `x[, , i]` of an array with three axes, in one call of the device. They
#' are for the many small systems of a filter, a mixture or a model for each subject, where a loop
#' would spend its time between the matrices. A plain matrix, or a batch of one, serves for all.
#'
#' * `gpu_batch_matmul()` gives each `x[, , i] %*% y[, , i]`.
#' * `gpu_batch_chol()` gives each upper triangular factor, from the upper triangle, as [chol()].
#' * `gpu_batch_solve()` gives each `solve(a[, , i], b[, , i])`, or the inverses if there is no `b`.
#' * `gpu_batch_logdet()` gives the logarithm of each determinant's size, as [determinant()] does.
#'   It is `-Inf` for a singular matrix.
#'
#' A matrix fails if it has NA or an infinity, or if base R would refuse it: as not positive
#' definite for a factor, or as singular for a solve. Its result is NA, the others are not affected,
#' and one warning of class `gpuarray_singular` counts the failures.
#'
#' A GPU uses the batched calls of cuBLAS and cuSOLVER. Matrices of order over 128 are factored one
#' at a time. All four have [gradients][gpu_gradient].
#'
#' @param x,y,a,b GPUArrays or plain numbers: arrays with a matrix for each place on the third axis,
#'   or one matrix. A vector is one column, so a vector for each system is an array of extents
#'   `c(n, 1, count)`. Integers are taken as f64.
#' @param transpose_a,transpose_b Logical scalars: whether to transpose each matrix of `x` and `y`.
#' @return A GPUArray with three axes, or for `gpu_batch_logdet()` a vector.
#' @examples
#' # The covariance of each species of iris.
#' covariances <- gpu_array(simplify2array(by(iris[1:4], iris$Species, cov)))
#' gpu_batch_logdet(covariances)
#' factors <- gpu_batch_chol(covariances)
#' all.equal(gpu_batch_matmul(factors, factors, transpose_a = TRUE), covariances)
#' gpu_batch_solve(covariances, c(1, 1, 1, 1))[, 1, ]
#' @export
gpu_batch_matmul <- function(x, y, transpose_a = FALSE, transpose_b = FALSE) {
  x <- as_batch(x, "x")
  y <- as_batch(y, "y")
  if (!is_flag(transpose_a) || !is_flag(transpose_b)) {
    abort("argument", "`transpose_a` and `transpose_b` must each be TRUE or FALSE")
  }
  rows <- 1L + transpose_a
  columns <- 2L - transpose_b
  count <- batch_count(x, y, c("x", "y"), dim(x)[3L - rows] == dim(y)[3L - columns])
  extents <- c(dim(x)[rows], dim(y)[columns], count)
  values <- if (length(x) == 0L || length(y) == 0L) {
    zeros_beside(extents, x, y)
  } else {
    .Call(C_batch_matmul, x, y, transpose_a, transpose_b)
  }
  labels <- list(dimnames(x)[[rows]], dimnames(y)[[columns]], batch_names(count, x, y))
  named_batch(values, extents, labels)
}

#' @rdname gpu_batch_matmul
#' @export
gpu_batch_chol <- function(x) {
  x <- as_square_batch(x, "x")
  named_batch(factor_batch("chol", x), dim(x), dimnames(x))
}

#' @rdname gpu_batch_matmul
#' @export
gpu_batch_solve <- function(a, b) {
  a <- as_square_batch(a, "a")
  if (missing(b)) {
    b <- if (nrow(a) > 0L) sides_for_inverse(placed_beside(a, a)) else base::matrix(0, 0L, 0L)
  }
  b <- as_batch(b, "b")
  count <- batch_count(a, b, c("a", "b"), nrow(a) == nrow(b))
  sides <- b
  if (dim(a)[3L] == 1L) {
    sides <- reshaped(b, dim = c(nrow(b), checked_count(prod(dim(b)[-1L]), "ncol(b)", 0), 1L))
  }
  labels <- list(colnames(a), colnames(b), batch_names(count, a, b))
  named_batch(factor_batch("solve", a, sides), c(dim(b)[1:2], count), labels)
}

#' @rdname gpu_batch_matmul
#' @export
gpu_batch_logdet <- function(x) {
  x <- as_square_batch(x, "x")
  reshaped(factor_batch("logdet", x), names = dimnames(x)[[3L]])
}

# ---- Shapes ----

#' @param x Any object.
#' @param name String: the argument.
#' @return Real numbers with three axes.
#' @noRd
as_batch <- function(x, name) {
  x <- real_numbers(x, name)
  if (length(dim(x)) > 3L) {
    refuse_shape(x, name, "a matrix, or an array with a matrix for each place on its third axis")
  }
  if (length(dim(x)) == 3L) {
    return(x)
  }
  labels <- axis_names(x)
  reshaped(x, dim = c(extents_of(x), 1, 1)[1:3], dimnames = c(labels, list(NULL, NULL))[1:3])
}

#' @inheritParams as_batch
#' @noRd
as_square_batch <- function(x, name) {
  batch <- as_batch(x, name)
  if (nrow(batch) != ncol(batch)) {
    refuse_shape(x, name, "square matrices, one for each place on the third axis")
  }
  batch
}

#' @param x,y Batches.
#' @param names Character vector: their arguments.
#' @param conforms Logical scalar: whether their matrices do.
#' @return How many results they give.
#' @noRd
batch_count <- function(x, y, names, conforms) {
  counts <- unique(c(dim(x)[3L], dim(y)[3L]))
  if (!conforms || sum(counts != 1L) > 1L) {
    abort(
      "shape", "non-conformable arguments: `", names[1L], "` is ", shape_text(x), " and `",
      names[2L], "` is ", shape_text(y), "; their matrices must conform, and be as many or one"
    )
  }
  c(counts[counts != 1L], 1L)[1L]
}

#' @param count Whole number.
#' @param x,y Batches.
#' @noRd
batch_names <- function(count, x, y) {
  Find(function(names) length(names) == count, list(dimnames(x)[[3L]], dimnames(y)[[3L]]))
}

#' @param values A GPUArray.
#' @param extents Whole numbers.
#' @param labels `NULL`, or a list for each axis.
#' @noRd
named_batch <- function(values, extents, labels) {
  reshaped(values, dim = extents, dimnames = if (any(lengths(labels) > 0L)) labels)
}

#' @param extents Whole numbers.
#' @param x,y Operands.
#' @noRd
zeros_beside <- function(extents, x, y) {
  zero <- gpu_cast(placed_beside(0, if (is.GPUArray(x)) x else y), float_dtype(x, y))
  strided(zero, "fill", 1, 1, length = prod(extents))
}

# ---- Factors ----

# In the order of ga_batch_kind, with what a matrix that fails may be.
batch_failures <- c(
  chol = "not positive definite, or not finite", solve = "singular, or not finite",
  logdet = "not finite"
)

#' @param kind String: a name in `batch_failures`.
#' @param a A batch of square matrices.
#' @param b For a solve, a batch with as many matrices or one.
#' @return A flat GPUArray.
#' @noRd
factor_batch <- function(kind, a, b = NULL) {
  if (length(a) == 0L || (kind == "solve" && length(b) == 0L)) {
    return(zeros_beside(if (kind == "logdet") dim(a)[3L] else 0, a, b %||% a))
  }
  operands <- list(a, b)
  a <- untracked(a)
  b <- untracked(b)
  tolerance <- if (gpu_dtype(a) == "f32") 2^-23 else .Machine$double.eps
  place <- base::match(kind, names(batch_failures))
  found <- .Call(C_batch_factor, a, b, place, tolerance) %||% factor_in_turn(kind, a, b)
  if (found[[2L]] > 0L) {
    warn(
      "singular", format(found[[2L]], big.mark = ","), " of ", format(dim(a)[3L], big.mark = ","),
      " matrices failed, and gave NA: ", batch_failures[[kind]]
    )
  }
  if (!is_tracked(operands)) {
    return(found[[1L]])
  }
  record_step(found[[1L]], paste0("back_batch_", kind), Filter(Negate(is.null), operands))
}

#' @inheritParams factor_batch
#' @return A list of the result and the number of failures.
#' @noRd
factor_in_turn <- function(kind, a, b) {
  matrix_at <- function(x, i) reshaped(x[, , min(i, dim(x)[3L])], dim = dim(x)[1:2])
  a <- placed_beside(a, b %||% a)
  results <- lapply(seq_len(dim(a)[3L]), function(i) {
    x <- matrix_at(a, i)
    tryCatch(gpuarray_singular = function(error) NULL, switch(kind,
      chol = device_chol(ifelse(placed_beside(upper.tri(x, diag = TRUE), x), x, 0)),
      solve = device_solve(x, matrix_at(b, i)),
      logdet = c(device_determinant(x, TRUE)$modulus)
    ))
  })
  failed <- vapply(results, is.null, NA)
  results[failed] <- list(NA)
  size <- switch(kind, chol = nrow(a)^2, solve = prod(dim(b)[1:2]), logdet = 1)
  parts <- c(results, list(zeros_beside(1, a, b %||% a)))
  list(.Call(C_bind, "batch", parts, c(rep(size, length(results)), 0), 1), sum(failed))
}
