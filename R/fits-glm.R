# glm.fit(): stats' own code, with its rounds of least squares and its families on the device.

# ---- A round ----

#' Least squares by the normal equations, which are as accurate as QR once they are refined
#' @param design A GPUArray matrix with no names.
#' @param found The `gram_factor()` of its columns that `is_kept` marks.
#' @param is_kept Logical vector.
#' @param y A GPUArray vector or matrix.
#' @param uses Whole numbers: how many of the kept columns each column of `y` may use.
#' @return A plain matrix of coefficients, with zeros for the other columns.
#' @noRd
refined_coefficients <- function(design, found, is_kept, y, uses = sum(is_kept)) {
  coefficients <- base::matrix(0, ncol(design), NCOL(y))
  for (step in 0:sum(found$condition > c(mild_condition, 1e4))) {
    left <- if (step == 0L) y else y - design %*% coefficients
    sides <- gpu_read(crossprod(design, left))[is_kept, , drop = FALSE]
    along <- base::backsolve(found$r, sides, transpose = TRUE)
    along[row(along) > uses[col(along)]] <- 0
    coefficients[is_kept, ] <- coefficients[is_kept, ] + base::backsolve(found$r, along)
  }
  coefficients
}

#' @inheritParams refined_coefficients
#' @param gram Its plain `crossprod()`.
#' @param tol Number.
#' @return `NULL`, or if it is clear which columns base R would keep, `found` with that `is_kept`.
#' @noRd
clear_columns <- function(design, gram, tol) {
  is_kept <- if (is.null(gram_factor(gram))) independent_columns(gram) else rep(TRUE, nrow(gram))
  found <- if (any(is_kept)) gram_factor(gram[is_kept, is_kept, drop = FALSE])
  limits <- tol * sqrt(base::diag(gram))
  if (is.null(found) || any(base::diag(found$r) < 2 * limits[is_kept])) {
    return(NULL)
  }
  if (!all(is_kept)) {
    others <- design[, !is_kept, drop = FALSE]
    given <- refined_coefficients(design, found, is_kept, others, cumsum(is_kept)[!is_kept])
    left <- sqrt(gpu_read(colSums((others - design %*% given)^2)))
    if (!isTRUE(all(left <= limits[!is_kept] / 2 & limits[!is_kept] > 2^-450))) {
      return(NULL)
    }
  }
  c(found, list(is_kept = is_kept))
}

#' `least_squares()` for one of glm.fit()'s rounds. All but the last need only the coefficients, so
#' the rest is made when it is asked for.
#' @param x,y,tol,check As for `Cdqrls`.
#' @noRd
round_of_least_squares <- function(x, y, tol, check) {
  if (!is_factorable(x) || !is_tall(x) || !is_right_side(y, nrow(x)) || is_tracked(list(x, y))) {
    return(least_squares(x, y, tol))
  }
  design <- bare_matrix(x, y)
  gram <- gpu_read(crossprod(design))
  whole <- function() least_squares(x, y, tol, gram)
  found <- clear_columns(design, gram, tol)
  coefficients <- if (!is.null(found)) {
    refined_coefficients(design, found, found$is_kept, bare_matrix(y, design))
  }
  if (is.null(found) || !all(is.finite(coefficients))) {
    return(whole())
  }
  pivot <- base::order(!found$is_kept)
  early <- list(coefficients = coefficients[pivot], rank = sum(found$is_kept), pivot = pivot)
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

# ---- Families ----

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
