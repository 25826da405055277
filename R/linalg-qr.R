# qr() and the functions that use it, with base R's rank and pivots. R/linalg-householder.R has the
# arithmetic.

# ---- Rank and pivots ----

#' @param factors Factors.
#' @return R, as a square matrix.
#' @noRd
triangle_of <- function(factors) {
  top <- plain_if_small(rows_of(factors$packed, 1L, ncol(factors$packed)))
  top * outer(seq_len(ncol(top)), seq_len(ncol(top)), "<=")
}

#' A guess at the columns that base R will keep: those that the earlier ones do not nearly give
#' @param gram A plain matrix.
#' @return Logical vector.
#' @noRd
independent_columns <- function(gram) {
  is_kept <- logical(nrow(gram))
  r <- base::matrix(0, nrow(gram), nrow(gram))
  count <- 0L
  for (j in seq_along(is_kept)) {
    along <- if (count > 0L) base::backsolve(r, gram[is_kept, j], count, transpose = TRUE)
    left <- gram[j, j] - sum(along^2)
    if (isTRUE(left > 1e-11 * gram[j, j])) {
      is_kept[j] <- TRUE
      count <- count + 1L
      r[seq_len(count), count] <- c(along, sqrt(left))
    }
  }
  is_kept
}

#' Factors of a tall matrix, with the columns that seem to depend on others moved to the end
#' @inheritParams orthonormal_basis
#' @return Factors and their `pivot`, or `NULL`.
#' @noRd
factors_of_deficient <- function(x, gram) {
  is_kept <- independent_columns(gram)
  if (all(is_kept) || !any(is_kept)) {
    return(NULL)
  }
  count <- sum(is_kept)
  first <- factors_by_gram(x[, is_kept, drop = FALSE], gram[is_kept, is_kept, drop = FALSE])
  if (is.null(first)) {
    return(NULL)
  }
  rest <- reflected(reflections(first, count), x[, !is_kept, drop = FALSE], turned = TRUE)
  second <- factors_by_library(rows_of(rest, count + 1L))
  if (is.null(second)) {
    return(NULL)
  }
  rest[(count + 1L):nrow(x), ] <- second$packed
  list(
    packed = cbind(first$packed, rest), qraux = c(first$qraux, second$qraux),
    coupling = first$coupling, pivot = base::order(!is_kept)
  )
}

#' R has the same lengths and angles as the columns, so base R decides the same for it
#' @param factors Factors and their `pivot`.
#' @param tol Number.
#' @return A list with the `rank` and `pivot`, or `NULL` if R overflowed.
#' @noRd
base_decision <- function(factors, tol) {
  r <- gpu_read(untracked(triangle_of(factors)))
  norms <- sqrt(base::colSums(r^2))
  is_clear <- all(abs(base::diag(r)) > 2 * tol * norms & norms > 2^-450)
  if (is_clear && !is.unsorted(factors$pivot)) {
    return(list(rank = ncol(r), pivot = factors$pivot))
  }
  if (all(is.finite(r))) base::qr.default(r[, base::order(factors$pivot), drop = FALSE], tol)
}

#' @param x A GPUArray matrix of f64, with no names and no more columns than rows.
#' @param gram Its plain `crossprod()`, which is evaluated only if it is tall.
#' @param pivot `NULL`, or the order of its columns.
#' @return Factors of `x[, pivot]`, and that `pivot`. `NULL` unless it is finite.
#' @noRd
ordered_factors <- function(x, gram, pivot) {
  tracked <- is_tracked(x)
  factors <- if (is.null(pivot) && !tracked && is_tall(x)) {
    factors_by_gram(x, gram) %||% if (all(is.finite(gram))) factors_of_deficient(x, gram)
  }
  if (is.null(factors) && all_finite(x)) {
    x <- if (is.null(pivot)) x else x[, pivot, drop = FALSE]
    factors <- if (tracked) tracked_factors(x) else factors_by_library(x)
  }
  if (!is.null(factors)) {
    factors$pivot <- factors$pivot %||% pivot %||% seq_len(ncol(x))
  }
  factors
}

#' Columns whose means are far from zero make a design with an intercept ill conditioned. Taking the
#' means away loses almost nothing to rounding, and changes only the first row of R.
#' @inheritParams ordered_factors
#' @noRd
centred_factors <- function(x, gram, pivot = NULL) {
  is_mild <- is_tracked(x) || (is_tall(x) && isTRUE(gram_factor(gram)$condition <= mild_condition))
  ends <- if (!is_mild && ncol(x) > 1L && c(pivot, 1L)[1L] == 1L) range(x[, 1L])
  means <- if (isTRUE(ends[1L] == ends[2L] && ends[1L] != 0)) c(0, gpu_read(colMeans(x))[-1L])
  if (is.null(means) || !all(is.finite(means / ends[1L]))) {
    return(ordered_factors(x, gram, pivot))
  }
  centred <- x - base::matrix(means, 1L)
  factors <- ordered_factors(centred, gpu_read(crossprod(centred)), pivot)
  if (!is.null(factors)) {
    first <- gpu_read(factors$packed[1L, ])
    factors$packed[1L, ] <- first + first[1L] * (means / ends[1L])[factors$pivot]
  }
  factors
}

#' @inheritParams ordered_factors
#' @param tol Number.
#' @return The same in base R's order, with its `rank`.
#' @noRd
pivoted_factors <- function(x, tol, gram = gpu_read(crossprod(x))) {
  factors <- centred_factors(x, gram)
  decision <- if (!is.null(factors)) base_decision(factors, tol)
  if (is.null(decision)) {
    return(NULL)
  }
  if (!identical(decision$pivot, factors$pivot)) {
    factors <- centred_factors(x, gram, decision$pivot)
  }
  if (!is.null(factors)) replace(factors, "rank", decision$rank)
}

#' @param x Any object.
#' @return Logical scalar: whether it is a matrix that the device can factor.
#' @noRd
is_factorable <- function(x) {
  is_matrix_operand(x) && nrow(x) >= ncol(x) && length(x) <= .Machine$integer.max
}

#' @param x A GPUArray or host numbers: a matrix, or a vector for its one column.
#' @param array A GPUArray.
#' @return An f64 matrix with no names, where that array is.
#' @noRd
bare_matrix <- function(x, array = x) {
  reshaped(as_f64(placed_beside(x, array)), dim = c(NROW(x), NCOL(x)))
}

#' @param factors The result of `pivoted_factors()`, of a rank above 0.
#' @param effects The top rows of Q'y.
#' @return The coefficients of the first `rank` columns.
#' @noRd
leading_coefficients <- function(factors, effects) {
  backsolve(triangle_of(factors), effects, factors$rank)
}

# ---- qr() ----

#' @rawNamespace S3method(base::qr, GPUArray)
qr.GPUArray <- function(x, ...) {
  found <- device_or_base("qr", device_qr, base::qr, x, ...)
  # Base R's factors of a small or unusual matrix go where ours would have.
  if (is.double(found$qr) && !is.object(found$qr) && length(found$qr) > 0L) {
    found$qr <- with_attributes_of(placed_beside(found$qr, x), found$qr)
  }
  found
}

#' @param device The device version of a function of a QR decomposition.
#' @return A `method` for `mask_row()`, which on the CPU leaves a small one to base R.
#' @noRd
by_factors <- function(device) {
  function(name, original) {
    function(qr, ...) {
      with_packed <- function(packed, ...) original(replace(qr, "qr", list(packed)), ...)
      small <- if (is.list(qr)) small_answer("qr.qy", with_packed, arguments_of(qr$qr, ...))
      small %||% device_or_base(name, device, original, qr, ...)
    }
  }
}

# nolint start: object_name_linter. Base R names these arguments.

#' @param x,tol,LAPACK,... As for `qr()`.
#' @noRd
device_qr <- function(x, tol = 1e-7, LAPACK = FALSE, ...) {
  x <- if (has_rows(x)) as_columns(x)
  factors <- if (is_factorable(x) && is_tolerance(tol) && isFALSE(LAPACK)) {
    pivoted_factors(bare_matrix(x), tol)
  }
  if (is.null(factors)) {
    return(NULL)
  }
  packed <- with_attributes_of(factors$packed, x, "qr")
  if (!is.null(colnames(x))) {
    colnames(packed) <- colnames(x)[factors$pivot]
  }
  structure(c(list(qr = packed), factors[c("rank", "qraux", "pivot")]), class = "qr")
}

#' @param qr Any object.
#' @return Logical scalar: whether it holds LINPACK's factors of a matrix that is not wide.
#' @noRd
is_usual_qr <- function(qr) {
  if (!is.list(qr) || !inherits(qr, "qr") || !is_factorable(qr$qr) || !is_count(qr$rank, 1)) {
    return(FALSE)
  }
  order <- ncol(qr$qr)
  all(
    is.null(attr(qr, "useLAPACK")), qr$rank <= order, is.double(qr$qraux),
    length(qr$qraux) == order, length(qr$pivot) == order
  )
}

#' @param qr,y Any objects.
#' @return The factors in it, and `y` as a bare matrix beside them. `NULL` unless both are usual.
#' @noRd
factors_in <- function(qr, y = NULL) {
  if (!is_usual_qr(qr) || !(is.null(y) || (is_right_side(y, nrow(qr$qr)) && all_finite(y)))) {
    return(NULL)
  }
  packed <- bare_matrix(qr$qr, if (is.GPUArray(y)) y else qr$qr)
  y <- if (!is.null(y)) bare_matrix(y, packed)
  list(packed = packed, qraux = qr$qraux, rank = qr$rank, y = y)
}

#' @param work A function of the `reflections()`, of a bare `y`, and of the rank.
#' @return The device version of a function whose result is shaped like `y`.
#' @noRd
shaped_like_y <- function(work) {
  function(qr, y, k = qr$rank) {
    factors <- if (!is.null(y)) factors_in(qr, y)
    if (!is.null(factors) && is_count(k, 1) && k <= qr$rank) {
      with_attributes_of(work(reflections(factors, k), factors$y, k), y, "qr")
    }
  }
}

#' @param q The result of `reflections()`.
#' @param effects Q'y.
#' @param rank Whole number.
#' @noRd
residuals_from <- function(q, effects, rank) {
  effects[seq_len(rank), ] <- 0
  reflected(q, effects)
}

device_qr_qy <- shaped_like_y(function(q, y, rank) reflected(q, y))

device_qr_qty <- shaped_like_y(function(q, y, rank) reflected(q, y, turned = TRUE))

device_qr_resid <- shaped_like_y(function(q, y, rank) {
  residuals_from(q, reflected(q, y, turned = TRUE), rank)
})

device_qr_fitted <- shaped_like_y(function(q, y, rank) {
  effects <- reflected(q, y, turned = TRUE, top_only = TRUE)
  reflected(q, effects * (seq_len(nrow(effects)) <= rank))
})

#' @param qr,y As for `qr.coef()`.
#' @noRd
device_qr_coef <- function(qr, y) {
  factors <- if (!is.null(y)) factors_in(qr, y)
  if (is.null(factors) || any(read_diagonal(factors$packed)[seq_len(qr$rank)] == 0)) {
    return(NULL)
  }
  effects <- reflected(reflections(factors, qr$rank), factors$y, turned = TRUE, top_only = TRUE)
  places <- base::match(seq_len(ncol(qr$qr)), qr$pivot[seq_len(qr$rank)])
  values <- leading_coefficients(factors, effects)[places, , drop = FALSE]
  labels <- colnames(qr$qr)[base::order(qr$pivot)]
  if (!is.matrix(y)) {
    return(reshaped(values, names = labels, family = "qr"))
  }
  reshaped(values, dim = dim(values), dimnames = matrix_names(labels, colnames(y)), family = "qr")
}

#' @param qr,complete,Dvec As for `qr.Q()`.
#' @noRd
device_qr_q <- function(qr, complete = FALSE, Dvec = rep(1, size)) {
  factors <- if (is_flag(complete)) factors_in(qr)
  size <- if (isTRUE(complete)) nrow(factors$packed) else ncol(factors$packed)
  if (!is.null(factors) && is_operand(Dvec) && length(Dvec) == size && all(is.finite(Dvec))) {
    start <- with_diagonal(as_f64(placed_beside(Dvec, factors$packed)), size, size)
    values <- reflected(reflections(factors, qr$rank), start)
    reshaped(values, dim = dim(values), family = "qr")
  }
}

#' @param qr,complete,... As for `qr.R()`.
#' @noRd
device_qr_r <- function(qr, complete = FALSE, ...) {
  if (!is_usual_qr(qr) || !is_flag(complete) || ...length() > 0L) {
    return(NULL)
  }
  r <- if (complete) qr$qr else rows_of(qr$qr, 1L, ncol(qr$qr))
  is_upper <- outer(counting_beside(nrow(r), r), seq_len(ncol(r)), "<=")
  with_attributes_of(ifelse(is_upper, r, 0), r, "qr")
}

# nolint end

#' Least squares
#' @param a,b,tol As for `base::qr.solve()`.
#' @noRd
device_qr_solve <- function(a, b = identity_like(matrix, nrow(matrix)),
                            tol = if (gpu_dtype(matrix) == "f32") 1e-5 else 1e-7) {
  is_factored <- is_usual_qr(a)
  matrix <- if (is_factored) a$qr else a
  fits <- is_factorable(matrix) && (!missing(b) || nrow(matrix) == ncol(matrix))
  if (!fits || !is_right_side(b, nrow(matrix)) || !is_tolerance(tol)) {
    return(NULL)
  }
  # These rules hold however ill conditioned it is.
  if (!is_factored && is_tracked(list(a, b))) {
    solution <- device_qr_solve(untracked(a), untracked(b), tol)
    rule <- if (nrow(a) == ncol(a)) "back_solve" else "back_least_squares"
    return(if (!is.null(solution)) record_step(solution, rule, list(a, b)))
  }
  qr <- if (is_factored) a else device_qr(placed_beside(a, b), tol)
  if (isTRUE(qr$rank < ncol(matrix))) {
    abort("singular", "singular matrix 'a' in solve")
  }
  values <- device_qr_coef(qr, b)
  if (!is.null(values)) {
    shaped_solution(gpu_cast(values, float_dtype(matrix, b)), matrix, b, "solve")
  }
}
