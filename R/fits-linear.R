# lm.fit(), lm.wfit() and glm.fit(): stats' own code, around a least-squares routine on the device.
# R/fits-formula.R leads lm() and glm() here.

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

#' The same for one of glm.fit()'s rounds. All but the last need only the coefficients, which the
#' normal equations give as accurately once they are refined. The rest is made if it is asked for.
#' @param x,y,tol,check As for `Cdqrls`.
#' @noRd
round_of_least_squares <- function(x, y, tol, check) {
  if (!is_factorable(x) || !is_tall(x) || !is_right_side(y, nrow(x)) || is_tracked(list(x, y))) {
    return(least_squares(x, y, tol))
  }
  design <- bare_matrix(x, y)
  gram <- gpu_read(crossprod(design))
  whole <- function() least_squares(x, y, tol, gram)
  found <- gram_factor(gram)
  if (is.null(found) || any(base::diag(found$r) < 2 * tol * sqrt(base::diag(gram)))) {
    return(whole())
  }
  solved <- function(y) {
    sides <- as.vector(crossprod(design, y))
    base::backsolve(found$r, base::backsolve(found$r, sides, transpose = TRUE))
  }
  coefficients <- solved(y)
  for (step in seq_len(sum(found$condition > c(mild_condition, 1e4)))) {
    coefficients <- coefficients + solved(reshaped(y) - design %*% coefficients)
  }
  if (!all(is.finite(coefficients))) {
    return(whole())
  }
  early <- list(coefficients = coefficients, rank = ncol(x), pivot = seq_len(ncol(x)))
  structure(list2env(list(early = early, whole = whole)), class = "gpuarray_round")
}

#' @param round The result of `round_of_least_squares()`.
#' @return The whole list.
#' @noRd
finished_round <- function(round) {
  round[["finished"]] <- round[["finished"]] %||% round[["whole"]]()
}

#' @export
`$.gpuarray_round` <- function(x, name) {
  x[["early"]][[name]] %||% finished_round(x)[[name]]
}

#' @export
`$<-.gpuarray_round` <- function(x, name, value) { # nolint: object_name_linter.
  replace(finished_round(x), name, list(value))
}

# ---- glm.fit() ----

family_functions <- c(
  "linkfun", "linkinv", "variance", "dev.resids", "aic", "mu.eta", "validmu", "valideta"
)

#' @param family Any object.
#' @return Logical scalar: whether all its functions are stats' own, and so known to take arrays.
#' @noRd
is_standard_family <- function(family) {
  is_own <- function(fn) {
    is.function(fn) && !is.primitive(fn) && identical(topenv(environment(fn)), asNamespace("stats"))
  }
  is.list(family) && all(vapply(family[family_functions], is_own, NA))
}

#' @param name,original As for `by_fitting()`.
#' @noRd
by_reweighting <- function(name, original) {
  versions <- replace(native_versions, "Cdqrls", list(round_of_least_squares))
  # The working weights are assigned into zeros.
  zeros <- function(x, times) {
    rep.int(if (identical(x, 0)) placed_beside(0, parent.frame()$x) else x, times)
  }
  with_arrays <- lent_with_routines(original, rep.int = zeros, versions = versions)
  # Any other family is given only plain values. Its linear predictor comes through drop().
  plain_drop <- function(x) plain_unless_tracked(drop(x))
  with_plain <- lent_with_routines(original, drop = plain_drop, versions = versions)
  by_fitting(name, original, function(...) {
    arguments <- as.list(match.call(original, as.call(c(as.name(name), list(...)))))[-1L]
    if (!is_matrix_operand(arguments$x)) {
      return(call_on_host(name, original, arguments, topenv()))
    }
    fit_by_reweighting(arguments, arguments$family %||% stats::gaussian(), with_arrays, with_plain)
  })
}

#' @param arguments Named list, for glm.fit().
#' @param family Its family.
#' @param with_arrays,with_plain Its two versions.
#' @noRd
fit_by_reweighting <- function(arguments, family, with_arrays, with_plain) {
  x <- arguments$x
  vectors <- intersect(c("y", "weights", "etastart", "mustart", "offset"), names(arguments))
  arguments["start"] <- list(gpu_read(arguments$start))
  if (!is_standard_family(family)) {
    arguments[vectors] <- lapply(arguments[vectors], plain_unless_tracked)
    return(.Call(C_call_with, "glm.fit", with_plain, arguments, topenv()))
  }
  placed <- function(v) if (is_operand(v)) with_attributes_of(placed_beside(v, x), v) else v
  if (is.GPUArray(arguments$y) && !is.matrix(arguments$y)) {
    arguments$weights <- arguments$weights %||% rep.int(placed(1), nrow(x))
  } else {
    early <- intersect(c("y", "weights"), vectors)
    arguments[early] <- lapply(arguments[early], plain_unless_tracked)
  }
  arguments$family <- family
  arguments$family[family_functions] <- lapply(family[family_functions], function(fn) {
    lent_with_routines(fn, rep.int = function(value, times) rep.int(placed(value), times))
  })
  # A factor or a matrix of counts is a vector once the family has seen it.
  arguments$family$initialize <- as.expression(c(as.expression(family$initialize), bquote({
    y <- .(placed)(y)
    weights <- .(placed)(weights)
    mustart <- .(placed)(mustart)
  })))
  fit <- .Call(C_call_with, "glm.fit", with_arrays, arguments, topenv())
  fit$family <- family
  fit
}
