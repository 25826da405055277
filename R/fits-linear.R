# lm.fit() and lm.wfit(), and what every fit shares: stats' own code, around a least-squares routine
# on the device. R/fits-formula.R leads lm() here.

# On the CPU, base R fits a design of up to this many times `small_arrays$most` elements sooner.
small_design <- 16L

#' @param x Any object.
#' @return It with plain values for its arrays, at any depth, unless a gradient needs them.
#' @noRd
plain_fit <- function(x) {
  if (!is_tracked(x)) {
    return(.Call(C_read_within, x, "gpu_read", FALSE))
  }
  if (is.list(x)) {
    x[] <- lapply(x, plain_fit)
  }
  x
}

#' @param arguments A list, perhaps with arrays.
#' @return Logical scalar: whether base R is the CPU's quickest version of a fit to them.
#' @noRd
is_small_fit <- function(arguments) {
  arrays <- Filter(holds_numbers, arguments)
  sum(lengths(arrays)) <= small_design * small_arrays$most && !is_tracked(arrays) &&
    !any(vapply(arrays, is_on_gpu, NA))
}

#' @param name String: a fitting function of stats.
#' @param original That function.
#' @param fitter Its version for arrays.
#' @return The method of its mask.
#' @noRd
by_fitting <- function(name, original, fitter = lent_with_routines(original)) {
  force(fitter)
  function(...) {
    arguments <- arguments_of(...)
    is_small <- is_small_fit(arguments)
    array <- Find(is.GPUArray, arguments)
    arguments <- lapply(arguments, function(x) if (is_small) gpu_read(x) else fit_operand(x, array))
    chosen <- if (is_small) original else fitter
    with_error_class("argument", plain_fit(.Call(C_call_with, name, chosen, arguments, topenv())))
  }
}

#' @param x An argument.
#' @param array A GPUArray.
#' @return Numbers, unless there is only one, where that array is and not in single precision.
#' @noRd
fit_operand <- function(x, array) {
  if (!is_operand(x) || (length(x) < 2L && !is.GPUArray(x))) {
    return(x)
  }
  placed <- placed_beside(x, array)
  with_attributes_of(if (is.double(x)) as_f64(placed) else placed, x)
}

# ---- Least squares ----

#' What stats' routine `Cdqrls` gives
#' @param x,y,tol Its arguments.
#' @param ... For `pivoted_factors()`.
#' @noRd
least_squares <- function(x, y, tol, ...) {
  if (!is_factorable(x) || !is_right_side(y, nrow(x)) || !is_tolerance(tol) || !all_finite(y)) {
    return(NULL)
  }
  design <- bare_matrix(x, y)
  factors <- pivoted_factors(design, tol, ...)
  if (!isTRUE(factors$rank > 0L)) {
    return(NULL)
  }
  q <- reflections(factors, factors$rank)
  effects <- reflected(q, bare_matrix(y, design), turned = TRUE)
  leading <- leading_coefficients(factors, plain_if_small(rows_of(effects, 1L, ncol(x))))
  coefficients <- rbind(leading, base::matrix(0, ncol(x) - factors$rank, NCOL(y)))
  list(
    qr = with_attributes_of(factors$packed, x),
    coefficients = plain_unless_tracked(if (NCOL(y) > 1L) coefficients else coefficients[, 1L]),
    residuals = with_attributes_of(residuals_from(q, effects, factors$rank), y),
    effects = with_attributes_of(effects, y), rank = factors$rank, pivot = factors$pivot,
    qraux = factors$qraux, tol = tol, pivoted = is.unsorted(factors$pivot)
  )
}
