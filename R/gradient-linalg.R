# Rules for products, solves and factorisations. R/gradient-backward.R says what a rule is. The
# formulas are those of Giles, "An extended collection of matrix derivative results" (2008), and for
# Cholesky's factor of Murray, "Differentiation of the Cholesky decomposition" (2016).

#' @param x,y Matrices, as GPUArrays or plain.
#' @param turns_x,turns_y Logical scalars: whether to transpose each.
#' @noRd
product_of <- function(x, y, turns_x = FALSE, turns_y = FALSE) {
  if (is.object(x) || is.object(y)) {
    return(.Call(C_product, x, y, turns_x, turns_y, "matmul"))
  }
  if (turns_x) {
    return(base::crossprod(x, if (turns_y) t(y) else y))
  }
  if (turns_y) base::tcrossprod(x, y) else base::`%*%`(x, y)
}

#' A product in which zero beats Inf and NaN, so that a row of missing data can be left out
#' @inheritParams product_of
#' @noRd
carried_product <- function(x, y, turns_x, turns_y) {
  part <- product_of(x, y, turns_x, turns_y)
  if (!anyNA(part)) {
    return(part)
  }
  finite <- function(x) carry(is.finite(x), x)
  meets <- function(x, y) product_of(x + 0, y + 0, turns_x, turns_y) > 0
  is_spoilt <- meets(!is.finite(x), is.na(y) | y != 0) | meets(is.na(x) | x != 0, !is.finite(y))
  ifelse(is_spoilt, part, product_of(finite(x), finite(y), turns_x, turns_y))
}

back_product <- function(g, step, wanted) {
  turns_x <- step$arguments[[1L]]
  turns_y <- step$arguments[[2L]]
  extents <- step$dims[[3L]]
  depth <- if (wanted[1L]) step$sizes[1L] / extents[1L] else step$sizes[2L] / extents[2L]
  if (depth == 0) {
    return(list())
  }
  g <- with_extents(g, extents, step)
  # A vector is a row or a column, whichever conformed.
  operand <- function(i, extents) {
    x <- step$operands[[i]]
    x <- if (is.object(x)) plain_numbers(x, "x") else x
    if (length(dim(x)) == 2L) x else with_extents(x, extents, step)
  }
  parts <- list(NULL, NULL)
  if (wanted[1L]) {
    y <- operand(2L, if (turns_y) c(extents[2L], depth) else c(depth, extents[2L]))
    parts[[1L]] <- if (turns_x) {
      carried_product(y, g, turns_y, TRUE)
    } else {
      carried_product(g, y, FALSE, !turns_y)
    }
  }
  if (wanted[2L]) {
    x <- operand(1L, if (turns_x) c(depth, extents[1L]) else c(extents[1L], depth))
    parts[[2L]] <- if (turns_y) {
      carried_product(g, x, TRUE, turns_x)
    } else {
      carried_product(x, g, !turns_x, FALSE)
    }
  }
  parts
}

#' @param order Number.
#' @param diagonal Number: the weight there.
#' @inheritParams on_device
#' @return A matrix of ones above the diagonal and zeros below.
#' @noRd
upper_ones <- function(order, diagonal, step) {
  places <- if (all(step$light)) seq_len(order) else positions_on(order, step)
  gaps <- outer(places, places, "-")
  (gaps < 0) + diagonal * (gaps == 0)
}

#' @inheritParams on_device
#' @return The step's first operand, which is a matrix, with no names.
#' @noRd
first_matrix <- function(step) {
  with_extents(flat(step$operands[[1L]]), step$dims[[1L]], step)
}

#' @param x A gradient by the solution, or the solution.
#' @inheritParams on_device
#' @noRd
as_solution <- function(x, step) {
  order <- step$dims[[1L]][2L]
  with_extents(flat(x), c(order, step$sizes[3L] / order), step)
}

# ---- Solves ----

back_solve <- function(g, step, wanted) {
  sides <- solve(t(first_matrix(step)), as_solution(g, step), tol = 0)
  list(if (wanted[1L]) -product_of(sides, as_solution(step$value, step), FALSE, TRUE), sides)
}

back_backsolve <- function(g, step, wanted) {
  upper <- step$arguments[[1L]]
  turned <- step$arguments[[2L]]
  r <- first_matrix(step)
  sides <- backsolve(r, as_solution(g, step), upper.tri = upper, transpose = !turned)
  if (!wanted[1L]) {
    return(list(NULL, sides))
  }
  x <- as_solution(step$value, step)
  whole <- if (turned) product_of(x, sides, FALSE, TRUE) else product_of(sides, x, FALSE, TRUE)
  read <- upper_ones(nrow(r), 1, step)
  list(carry(if (upper) -read else -t(read), whole), sides)
}

back_least_squares <- function(g, step, wanted) {
  a <- first_matrix(step)
  x <- as_solution(step$value, step)
  z <- solve(crossprod(a), as_solution(g, step), tol = 0)
  sides <- a %*% z
  residuals <- with_extents(flat(step$operands[[2L]]), dim(sides), step) - a %*% x
  list(if (wanted[1L]) tcrossprod(residuals, z) - tcrossprod(sides, x), sides)
}

# The slope of a singular matrix's logarithm is infinite, which zero must not beat: det() is exp()
# of that, and its gradient is not zero.
back_determinant <- function(g, step, wanted) {
  modulus <- flat(step$value)
  is_log <- step$arguments[[1L]]
  if (!isTRUE(as.logical(is.finite(if (is_log) modulus else log(modulus))))) {
    return(list(NaN))
  }
  list(t(solve(first_matrix(step), tol = 0)) * (if (is_log) g else g * modulus))
}

# ---- Factorisations, whose values are packed as src/ops/linalg.h says ----

back_factor <- function(g, step, wanted) {
  name <- step$arguments[[1L]]
  rule <- switch(name,
    chol = cholesky_part, chol2inv = inverse_part, eigen = eigen_part, svd = svd_part
  )
  list(rule(g, step))
}

# Only the upper triangle was read.
cholesky_part <- function(g, step) {
  extents <- step$dims[[1L]]
  r <- with_extents(step$value, extents, step)
  weights <- upper_ones(extents[1L], 0.5, step)
  g <- carry(weights > 0, with_extents(g, extents, step))
  half <- backsolve(r, t(backsolve(r, product_of(g, r, FALSE, TRUE) * weights)))
  (half + t(half)) * weights
}

inverse_part <- function(g, step) {
  extents <- step$dims[[1L]]
  read <- upper_ones(extents[1L], 1, step)
  inverse <- with_extents(step$value, extents, step)
  g <- with_extents(g, extents, step)
  -((first_matrix(step) * read) %*% inverse %*% (g + t(g)) %*% inverse) * read
}

#' @param x A packed value, or its gradient.
#' @param start Number: an offset.
#' @param extents Numeric vector.
#' @noRd
packed_part <- function(x, start, extents) {
  reshaped(strided(x, "gradient", prod(extents), 1, start), dim = if (length(extents) > 1L) extents)
}

#' @inheritParams on_device
#' @return The packed value with its vectors, which are computed now if they were not asked for.
#' @noRd
with_vectors <- function(step) {
  if (step$arguments[[2L]] != "N") {
    return(on_device(step$value, step))
  }
  .Call(C_factor, on_device(first_matrix(step), step), step$arguments[[1L]], "S")
}

#' Vectors whose values are equal could be any in their plane, and have no derivative
#' @param values A GPUArray.
#' @param is_used A logical GPUArray: whether a gradient reached each one's vectors.
#' @inheritParams on_device
#' @return The reciprocals of their differences, with zeros for ties.
#' @noRd
inverse_gaps <- function(values, is_used, step) {
  gaps <- t(outer(values, values, "-"))
  precision <- if (gpu_dtype(values) == "f32") 2^-21 else 2^-48
  is_tied <- abs(gaps) <= precision * max(abs(untracked(values)))
  if (any(gpu_sum(is_tied, 1L) > 1L & is_used)) {
    fail_gradient(
      "gradient", "the vectors of `", step$arguments[[1L]], "` have no derivative where ",
      "values are equal, as they are here; chol(), solve() and determinant() have one there"
    )
  }
  carry(!is_tied, 1 / gaps)
}

#' @param g A gradient by a matrix of vectors.
#' @return A logical GPUArray: whether any of each column is not zero.
#' @noRd
reaches_columns <- function(g) {
  gpu_reduce(is.na(g) | g != 0, "any", 1L)
}

# Only the lower triangle was read.
eigen_part <- function(g, step) {
  extents <- step$dims[[1L]]
  order <- extents[1L]
  g <- whole_gradient(g, step)
  packed <- with_vectors(step)
  vectors <- packed_part(packed, order, extents)
  inner <- with_diagonal(packed_part(g, 0, order), order, order)
  if (step$arguments[[2L]] != "N") {
    by_vectors <- packed_part(g, order, extents)
    gaps <- inverse_gaps(packed_part(packed, 0, order), reaches_columns(by_vectors), step)
    inner <- inner + gaps * crossprod(vectors, by_vectors)
  }
  whole <- tcrossprod(vectors %*% inner, vectors)
  (whole + t(whole)) * t(upper_ones(order, 0.5, step))
}

svd_part <- function(g, step) {
  extents <- as.double(step$dims[[1L]])
  count <- min(extents)
  if (step$arguments[[2L]] == "A") {
    fail_gradient(
      "gradient", "singular vectors past the number of values could be any that complete the ",
      "rest, and have no derivative; give svd() an `nu` and an `nv` of at most ", count
    )
  }
  g <- whole_gradient(g, step)
  packed <- with_vectors(step)
  left_of <- function(x) packed_part(x, count, c(extents[1L], count))
  right_of <- function(x) t(packed_part(x, count + extents[1L] * count, c(count, extents[2L])))
  u <- left_of(packed)
  v <- right_of(packed)
  inner <- with_diagonal(packed_part(g, 0, count), count, count)
  if (step$arguments[[2L]] == "N") {
    return(tcrossprod(u %*% inner, v))
  }
  d <- packed_part(packed, 0, count)
  by_u <- left_of(g)
  by_v <- right_of(g)
  gaps <- inverse_gaps(d, reaches_columns(by_u) | reaches_columns(by_v), step)
  turn <- function(x, by_x) {
    along <- crossprod(x, by_x)
    carry(gaps * (along - t(along)), 1 / outer(d, d, "+"))
  }
  inner <- inner + t(t(turn(u, by_u)) * d) + d * turn(v, by_v)
  # What leaves the span of the vectors, transposed.
  outside <- function(x, by_x) carry(t(by_x - x %*% crossprod(x, by_x)), 1 / d)
  tcrossprod(u %*% inner + t(outside(u, by_u)), v) + u %*% outside(v, by_v)
}
