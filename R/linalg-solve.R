# Solving linear systems. Matrices with NA or infinities go to base R, since what LAPACK and
# cuSOLVER make of those is not specified.

#' @param x Any object.
#' @noRd
is_finite_matrix <- function(x) {
  is_matrix_operand(x) && all_finite(x)
}

#' @param x Any object.
#' @noRd
is_finite_square <- function(x) {
  is_finite_matrix(x) && nrow(x) == ncol(x)
}

#' Whether `b` is a vector or matrix of right-hand sides for `rows` equations
#' @param b Any object.
#' @param rows Whole number.
#' @noRd
is_right_side <- function(b, rows) {
  has_rows(b) && NROW(b) == rows
}

#' @param values A GPUArray.
#' @param a,b The system's matrix and its right-hand sides, which give the names.
#' @param family String.
#' @noRd
shaped_solution <- function(values, a, b, family) {
  if (!is.matrix(b)) {
    return(reshaped(values, names = colnames(a), family = family))
  }
  labels <- matrix_names(colnames(a), colnames(b))
  reshaped(values, dim = c(ncol(a), ncol(b)), dimnames = labels, family = family)
}

#' The right-hand sides whose solution is the inverse of `a`
#' @param a A GPUArray matrix.
#' @noRd
sides_for_inverse <- function(a) {
  labels <- matrix_names(NULL, rownames(a))
  reshaped(identity_like(a, nrow(a)), dim = c(nrow(a), nrow(a)), dimnames = labels)
}

#' @param tol Any object.
#' @noRd
is_tolerance <- function(tol) {
  is.numeric(tol) && !is.object(tol) && length(tol) == 1L && !is.na(tol)
}

#' @rawNamespace S3method(base::solve, GPUArray)
solve.GPUArray <- function(a, b, ...) {
  if (missing(b)) {
    return(device_or_base("solve", device_solve, base::solve, a, ...))
  }
  device_or_base("solve", device_solve, base::solve, a, b, ...)
}

#' @param a,b,tol,... As for `solve()`.
#' @noRd
device_solve <- function(a, b = sides_for_inverse(a),
                         tol = if (gpu_dtype(a) == "f32") 2^-23 else .Machine$double.eps, ...) {
  is_square <- is_matrix_operand(a) && nrow(a) == ncol(a)
  sound <- is_square && is_right_side(b, nrow(a)) && is_tolerance(tol) && ...length() == 0L
  values <- if (sound) .Call(C_solve, a, b, tol)
  if (!is.null(values)) shaped_solution(values, a, b, "solve")
}

#' The first `size` rows and columns, uncopied if that is all of them
#' @param x A GPUArray or host matrix.
#' @param size Whole number.
#' @noRd
leading_square <- function(x, size) {
  if (all(dim(x) == size)) x else x[seq_len(size), seq_len(size), drop = FALSE]
}

#' @param x A GPUArray or host matrix, with elements.
#' @return Numeric vector.
#' @noRd
read_diagonal <- function(x) {
  if (is_resident(x)) {
    return(gpu_read(diagonal_of(untracked(x))))
  }
  base::diag(gpu_read(x), names = FALSE)
}

# nolint start: object_name_linter. Base R names `upper.tri`.

#' @param r,x,k,upper.tri,transpose As for `base::backsolve()`.
#' @noRd
device_backsolve <- function(r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE) {
  sound <- is_matrix_operand(r) && has_rows(x) && is_count(k, 1)
  if (!sound || k > min(dim(r), NROW(x)) || !is_flag(upper.tri) || !is_flag(transpose)) {
    return(NULL)
  }
  r <- leading_square(r, k)
  zero <- match(0, read_diagonal(r))
  if (!is.na(zero)) {
    abort("singular", "singular matrix in 'backsolve'. First zero in diagonal [", zero, "]")
  }
  sides <- if (NROW(x) == k) x else as_columns(x)[seq_len(k), , drop = FALSE]
  solution <- .Call(C_backsolve, r, sides, upper.tri, transpose)
  reshaped(solution, dim = if (is.matrix(x)) c(k, ncol(x)))
}

#' @param l,x,k,upper.tri,transpose As for `base::forwardsolve()`.
#' @noRd
device_forwardsolve <- function(l, x, k = ncol(l), upper.tri = FALSE, transpose = FALSE) {
  device_backsolve(l, x, k, upper.tri, transpose)
}

# nolint end

#' @param x,y GPUArrays or host numbers.
#' @return String: the dtype in which linear algebra on them is done.
#' @noRd
float_dtype <- function(x, y) {
  if (widest_dtype(c(gpu_dtype(x), gpu_dtype(y))) == "f32") "f32" else "f64"
}
