# Factorisations, determinants and norms.

#' @export
chol.GPUArray <- function(x, ...) {
  device_or_base("chol", device_chol, chol, x, ...)
}

#' @param x,pivot,... As for `chol()`.
#' @noRd
device_chol <- function(x, pivot = FALSE, ...) {
  if (isFALSE(pivot) && ...length() == 0L && is_finite_square(x)) {
    reshaped(.Call(C_factor, x, "chol", "N"), dim = dim(x), dimnames = dimnames(x))
  }
}

#' @param x,size,... As for `base::chol2inv()`.
#' @noRd
device_chol2inv <- function(x, size = NCOL(x), ...) {
  if (is_finite_matrix(x) && is_count(size, 1) && size <= min(dim(x)) && ...length() == 0L) {
    reshaped(.Call(C_factor, leading_square(x, size), "chol2inv", "N"), dim = c(size, size))
  }
}

#' @export
determinant.GPUArray <- function(x, logarithm = TRUE, ...) {
  result <- device_or_base("determinant", device_determinant, determinant, untracked(x), logarithm)
  if (is_tracked(x)) {
    result$modulus <- record_step(result$modulus, "back_determinant", list(x), list(logarithm))
  }
  result
}

#' @param x,logarithm As for `determinant()`.
#' @noRd
device_determinant <- function(x, logarithm) {
  if (!is_flag(logarithm) || !is_finite_square(x)) {
    return(NULL)
  }
  factors <- base::matrix(gpu_read(.Call(C_factor, x, "determinant", "N")), ncol = 2L)
  diagonal <- factors[, 1L]
  flips <- sum(factors[, 2L] != seq_along(diagonal)) + sum(diagonal < 0)
  modulus <- if (logarithm) sum(log(abs(diagonal))) else prod(abs(diagonal))
  sign <- if (flips %% 2L == 0L || any(diagonal == 0)) 1L else -1L
  structure(list(modulus = structure(modulus, logarithm = logarithm), sign = sign), class = "det")
}

#' @param x,nu,nv,... As for `base::svd()`.
#' @noRd
device_svd <- function(x, nu = min(dim(x)), nv = min(dim(x)), ...) {
  x <- if (has_rows(x)) as_columns(x)
  if (!is_finite_matrix(x) || !is_count(nu) || !is_count(nv) || ...length() > 0L) {
    return(NULL)
  }
  wants_few <- nu + nv > 0 && nu <= ncol(x) / 2 && !is_tracked(x)
  shortcut <- if (wants_few && nrow(x) >= 2 * ncol(x)) svd_by_triangle(x, nu, nv)
  shortcut %||% library_svd(x, nu, nv)
}

#' @param x A finite GPUArray matrix.
#' @param nu,nv Whole numbers, as for `base::svd()`.
#' @noRd
library_svd <- function(x, nu, nv) {
  rows <- as.double(nrow(x))
  count <- min(dim(x))
  vectors <- if (nu + nv == 0) "N" else if (max(nu, nv) > count) "A" else "S"
  stored <- if (vectors == "A") dim(x) else c(count, count)
  packed <- .Call(C_factor, x, "svd", vectors)
  part <- function(start, counts, strides) {
    values <- strided(packed, "svd", counts, strides, start)
    reshaped(values, dim = if (length(counts) > 1L) counts, family = "svd")
  }
  result <- list(d = part(0, count, 1))
  result$u <- if (nu > 0) part(count, c(rows, min(nu, rows)), c(1, rows))
  result$v <- if (nv > 0) {
    part(count + rows * stored[1L], c(ncol(x), min(nv, ncol(x))), c(stored[2L], 1))
  }
  result
}

# A left vector that is worked out from a right one loses this factor of accuracy at most.
most_svd_spread <- 64

# Below this, its terms may underflow in f32.
least_singular_value <- 1e-25

#' R of a tall matrix's QR has its singular values and right vectors. LAPACK starts the same way, so
#' even the signs agree, but it then forms every left vector whether or not it is wanted.
#' @inheritParams library_svd
#' @return A list, or `NULL` if R overflowed or the left vectors would not be accurate.
#' @noRd
svd_by_triangle <- function(x, nu, nv) {
  r <- householder_triangle(x)
  if (!all_finite(r)) {
    return(NULL)
  }
  small <- library_svd(r, 0, max(nu, nv))
  first <- function(count) small$v[, seq_len(min(count, ncol(x))), drop = FALSE]
  result <- list(d = small$d)
  if (nu > 0) {
    d <- gpu_read(small$d)[seq_len(nu)]
    if (d[nu] <= max(d[1L] / most_svd_spread, least_singular_value)) {
      return(NULL)
    }
    u <- t(t(x %*% first(nu)) / small$d[seq_len(nu)])
    result$u <- reshaped(u, dim = c(nrow(x), nu), family = "svd")
  }
  if (nv > 0) {
    v <- first(nv)
    result$v <- reshaped(v, dim = dim(v), family = "svd")
  }
  result
}

#' @param x,symmetric,only.values,... As for `base::eigen()`.
#' @noRd
device_eigen <- function(x, symmetric = isSymmetric(reshaped(x, dim = dim(x))),
                         only.values = FALSE, ...) { # nolint: object_name_linter.
  if (!is_finite_square(x) || !isTRUE(symmetric) || !is_flag(only.values)) {
    return(NULL)
  }
  # Base R reads both triangles to choose its method, so they share the gradient.
  if (missing(symmetric) && is_tracked(x)) {
    x <- (x + t(x)) / 2
  }
  size <- as.double(nrow(x))
  packed <- .Call(C_factor, x, "eigen", if (only.values) "N" else "S")
  # The libraries give rising values, and R falling ones.
  values <- reshaped(strided(packed, "eigen", size, -1, size - 1), family = "eigen")
  if (only.values) {
    return(list(values = values, vectors = NULL))
  }
  vectors <- strided(packed, "eigen", dim(x), c(1, -size), size * size)
  vectors <- reshaped(vectors, dim = dim(x), family = "eigen")
  structure(list(values = values, vectors = vectors), class = "eigen")
}

#' @param x,type As for `base::norm()`.
#' @noRd
device_norm <- function(x, type = "O") {
  if (!is_matrix_operand(x) || !is.character(type) || length(type) != 1L || is.na(type)) {
    return(NULL)
  }
  switch(EXPR = toupper(type),
    "O" = ,
    "1" = max(colSums(abs(x))),
    "I" = max(rowSums(abs(x))),
    "M" = as.double(max(abs(range(x)))),
    "E" = ,
    "F" = frobenius_norm(x),
    "2" = device_svd(x, 0, 0)$d[[1L]]
  )
}

#' Scaled by a power of two where the squares might overflow or underflow
#' @param x A GPUArray with elements.
#' @noRd
frobenius_norm <- function(x) {
  squares <- scaled_squares(x, 1)
  if (is.na(squares) || (squares > 2^-60 && squares < Inf)) {
    return(sqrt(squares))
  }
  scale <- 2^floor(log2(max(abs(range(x)))))
  if (scale %in% c(0, Inf)) scale else scale * sqrt(scaled_squares(x, scale))
}

scaled_squares <- new_kernel(function(x, scale) sum((x / scale)^2))
