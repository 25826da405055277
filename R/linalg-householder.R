# Householder's QR factors of a finite f64 matrix with no more columns than rows, as LINPACK stores
# them for base R. Reflection l is I - u u' / u[l]. Its `u` is under the diagonal of column l, with
# u[l] in `qraux`, and R is on and over the diagonal.
#
# Factors here are a list of `packed` and `qraux`, and perhaps `coupling`: the upper triangular C
# for which all the reflections together are I - U solve(C) U'.
#
# A library makes one reflection at a time, and reads a tall matrix once for each. We make Q by
# Cholesky's factor of X'X, twice over, which is all matrix products and as accurate (Yamamoto and
# others, 2015). The reflections that give that Q then come from an LU factorisation of its top
# (Ballard and others, 2015). The library gets what is too square or too ill conditioned for that.

# Condition numbers, with the columns scaled to one length. Up to the first, one round is enough.
# Past the second, two may not be.
mild_condition <- 8
most_gram_condition <- 1e6

#' A small matrix is quicker to work on as a plain value
#' @param x A GPUArray.
#' @noRd
plain_if_small <- function(x) {
  if (length(x) <= 2^16) plain_unless_tracked(x) else x
}

#' @param x A GPUArray matrix.
#' @param first,last Whole numbers.
#' @noRd
rows_of <- function(x, first, last = nrow(x)) {
  x[first:last, , drop = FALSE]
}

#' @param x A square matrix.
#' @param by A vector.
#' @noRd
times_columns <- function(x, by) {
  x * rep(by, each = nrow(x))
}

#' @param r An upper triangular matrix.
#' @noRd
inverse_triangle <- function(r) {
  backsolve(r, base::diag(nrow(r)))
}

# ---- By the Gram matrix ----

#' @param x A GPUArray matrix.
#' @return Logical scalar.
#' @noRd
is_tall <- function(x) {
  nrow(x) >= 4 * ncol(x)
}

#' @param gram The matrix X'X.
#' @return A list of its Cholesky factor `r` and the `condition` of X, or `NULL` if that is poor.
#' @noRd
gram_factor <- function(gram) {
  values <- gpu_read(untracked(gram))
  squares <- base::diag(values)
  in_range <- all(is.finite(values)) && all(squares > 2^-900)
  r <- if (in_range) tryCatch(chol(values), error = function(error) NULL)
  condition <- if (!is.null(r)) 1 / rcond(times_columns(r, 1 / sqrt(squares)), triangular = TRUE)
  if (isTRUE(condition <= most_gram_condition)) {
    list(r = if (is_tracked(gram)) chol(gram) else r, condition = condition)
  }
}

#' @param x A GPUArray matrix with no names.
#' @param gram Its `crossprod()`.
#' @return `NULL`, or a list: `r`, and the `basis` and `correction` whose product is Q.
#' @noRd
orthonormal_basis <- function(x, gram) {
  first <- gram_factor(gram)
  if (is.null(first)) {
    return(NULL)
  }
  if (first$condition <= mild_condition) {
    return(list(r = first$r, basis = x, correction = inverse_triangle(first$r)))
  }
  # An inverse would lose digits here, which a gradient can spare.
  basis <- if (is_tracked(x)) x %*% inverse_triangle(first$r) else .Call(C_divide, x, first$r)
  basis <- reshaped(basis, dim = dim(x))
  second <- gram_factor(crossprod(basis))
  if (isTRUE(second$condition <= mild_condition)) {
    list(r = second$r %*% first$r, basis = basis, correction = inverse_triangle(second$r))
  }
}

#' The LU factors of `q + diag(signs)`, where each sign is that of the pivot that it is added to
#' @param q A square matrix.
#' @return A list: `lower`, `upper` and `signs`.
#' @noRd
signed_lu <- function(q) {
  if (nrow(q) == 1L) {
    # Base R takes a pivot of exactly zero, as a design of dummies has, for positive.
    sign <- if (gpu_read(untracked(q)) < -2^-50) -1 else 1
    return(list(lower = base::matrix(1), upper = q + sign, signs = sign))
  }
  early <- seq_len(nrow(q) %/% 2L)
  block <- function(rows, columns) q[rows, columns, drop = FALSE]
  first <- signed_lu(block(early, early))
  right <- forwardsolve(first$lower, block(early, -early))
  below <- t(backsolve(first$upper, t(block(-early, early)), transpose = TRUE))
  second <- signed_lu(block(-early, -early) - below %*% right)
  zeros <- base::matrix(0, nrow(right), ncol(right))
  list(
    lower = rbind(cbind(first$lower, zeros), cbind(below, second$lower)),
    upper = rbind(cbind(first$upper, right), cbind(t(zeros), second$upper)),
    signs = c(first$signs, second$signs)
  )
}

#' @param q The result of `orthonormal_basis()`.
#' @noRd
top_factors <- function(q) {
  signed_lu(plain_unless_tracked(rows_of(q$basis, 1L, ncol(q$basis))) %*% q$correction)
}

#' @inheritParams orthonormal_basis
#' @return Factors, or `NULL`. `x` has more rows than columns.
#' @noRd
factors_by_gram <- function(x, gram) {
  q <- orthonormal_basis(x, gram)
  if (is.null(q)) {
    return(NULL)
  }
  lu <- top_factors(q)
  qraux <- diag(lu$upper) * lu$signs
  scaled_inverse <- times_columns(inverse_triangle(lu$upper), qraux)
  packed <- q$basis %*% (q$correction %*% scaled_inverse)
  under <- times_columns(lu$lower - base::diag(ncol(x)), qraux)
  packed[seq_len(ncol(x)), ] <- under - lu$signs * q$r
  coupling <- crossprod(times_columns(lu$lower, qraux), lu$signs * scaled_inverse)
  list(packed = packed, qraux = qraux, coupling = coupling)
}

# ---- By the library ----

#' LAPACK scales each `u` to begin with 1, and skips a column that is already zero under the
#' diagonal, which LINPACK negates
#' @param x A GPUArray matrix.
#' @return Factors, or `NULL` if they overflow.
#' @noRd
factors_by_library <- function(x) {
  packed <- reshaped(.Call(C_factor, x, "qr", "N"), dim = dim(x))
  columns <- placed_beside(base::matrix(seq_len(ncol(x)), 1L), x)
  is_under <- reshaped(counting_beside(nrow(x), x), dim = c(nrow(x), 1L)) > columns
  under <- packed * is_under
  diagonal <- read_diagonal(packed)
  is_skipped <- gpu_read(colSums(abs(under))) == 0
  qraux <- 2 / (1 + gpu_read(colSums(under^2)))
  if (!all(is.finite(c(diagonal, qraux)))) {
    return(NULL)
  }
  qraux[is_skipped & diagonal == 0] <- 0
  # The last row has no reflection, and base R leaves the size of its element there.
  if (nrow(x) == ncol(x)) {
    qraux[ncol(x)] <- abs(diagonal[ncol(x)])
    is_skipped[ncol(x)] <- FALSE
  }
  packed <- ifelse(is_under, packed * base::matrix(qraux, 1L), packed)
  if (any(is_skipped)) {
    packed[which(is_skipped), ] <- 0 - packed[which(is_skipped), , drop = FALSE] *
      outer(which(is_skipped), seq_len(ncol(x)), function(row, column) 2 * (column >= row) - 1)
  }
  list(packed = packed, qraux = qraux)
}

#' Only the way of the Gram matrix has a gradient, and it needs a row to spare
#' @param x A tracked matrix.
#' @return Factors.
#' @noRd
tracked_factors <- function(x) {
  order <- ncol(x)
  is_square <- nrow(x) == order
  factors <- factors_by_gram(if (is_square) rbind(x, 0) else x, crossprod(x))
  if (is.null(factors)) {
    fail_gradient(
      "gradient", "the QR factors of a matrix that is singular, or as nearly so as this one, have ",
      "no gradient; drop or rescale the columns that depend on others"
    )
  }
  if (is_square) {
    factors$packed <- rows_of(factors$packed, 1L, order)
    factors$packed[order, order] <- -factors$packed[order, order]
    factors$qraux[order] <- abs(factors$packed[order, order])
  }
  factors
}

#' R alone, with LAPACK's signs
#' @param x A finite GPUArray matrix.
#' @return A GPUArray of its dtype.
#' @noRd
householder_triangle <- function(x) {
  x <- reshaped(x, dim = dim(x))
  q <- if (gpu_dtype(x) == "f64" && is_tall(x)) orthonormal_basis(x, crossprod(x))
  lu <- if (!is.null(q)) top_factors(q)
  # A pivot of 2 may be of a column that is zero under the diagonal, which LAPACK does not negate.
  if (!is.null(lu) && all(abs(base::diag(lu$upper)) < 1.999)) {
    return(placed_beside(-lu$signs * q$r, x))
  }
  r <- leading_square(reshaped(.Call(C_factor, x, "qr", "N"), dim = dim(x)), ncol(x))
  r * !lower.tri(r)
}

# ---- Using the reflections ----

#' The first few reflections, ready to apply
#' @param factors Factors.
#' @param rank Whole number, from 1: how many.
#' @return A list: `packed`, the `top` square of their vectors, and their `coupling`.
#' @noRd
reflections <- function(factors, rank) {
  packed <- factors$packed
  order <- ncol(packed)
  places <- seq_len(order)
  # One that is not used is the identity: its vector is zero.
  is_used <- places <= min(rank, nrow(packed) - 1L) & gpu_read(untracked(factors$qraux)) != 0
  heads <- diag(factors$qraux * is_used + !is_used, order)
  top <- plain_if_small(rows_of(packed, 1L, order)) * outer(places, places, ">") + heads
  # It may be known for only the first few.
  if (NROW(factors$coupling) >= rank) {
    known <- base::pmin(places, nrow(factors$coupling))
    coupling <- factors$coupling[known, known, drop = FALSE]
  } else {
    coupling <- crossprod(top)
    if (nrow(packed) > order) {
      coupling <- coupling + plain_if_small(crossprod(rows_of(packed, order + 1L)))
    }
    coupling <- coupling * outer(places, places, "<") + heads
  }
  coupling <- coupling * outer(is_used, is_used) + base::diag(!is_used + 0, order)
  list(packed = packed, top = top, coupling = coupling, is_used = is_used)
}

#' Q, or its transpose, times a matrix
#' @param q The result of `reflections()`.
#' @param y A finite f64 matrix with no names. Any rows that it lacks, past the top, are zeros.
#' @param turned Logical scalar.
#' @param top_only Logical scalar: whether the top rows of the product are enough.
#' @noRd
reflected <- function(q, y, turned = FALSE, top_only = FALSE) {
  order <- ncol(q$packed)
  top <- if (is.GPUArray(y)) plain_if_small(rows_of(y, 1L, order)) else rows_of(y, 1L, order)
  along <- crossprod(q$top, top)
  has_rest <- nrow(y) > order
  if (has_rest) {
    # R shares the top of `packed`, and must meet zeros there.
    rest <- placed_beside(y, q$packed) * 1
    rest[seq_len(order), ] <- 0
    along <- along + plain_if_small(crossprod(q$packed, rest))
  }
  weights <- -backsolve(q$coupling, along * q$is_used, transpose = turned)
  top <- top + q$top %*% weights
  if (top_only || nrow(q$packed) == order) {
    return(placed_beside(top, q$packed))
  }
  result <- q$packed %*% weights
  if (has_rest) {
    result <- result + rest
  }
  result[seq_len(order), ] <- top
  result
}
