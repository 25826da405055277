# Variances, covariances and correlations.

# nolint start: object_name_linter. Base R names `na.rm`.

#' @param x,y,na.rm,use As for `stats::var()`.
#' @noRd
device_var <- function(x, y = NULL, na.rm = FALSE,
                       use = if (na.rm) "na.or.complete" else "everything") {
  if (is_flag(na.rm)) comoments(x, y, use, correlates = FALSE)
}

#' @param x,na.rm As for `stats::sd()`.
#' @noRd
device_sd <- function(x, na.rm = FALSE) {
  variance <- if (holds_numbers(x)) device_var(reshaped(x), NULL, na.rm)
  if (!is.null(variance)) sqrt(variance)
}

# nolint end

#' @param x,y,use,method As for `stats::cov()`.
#' @noRd
device_cov <- function(x, y = NULL, use = "everything", method = "pearson") {
  if (is_pearson(x, y, method)) comoments(x, y, use, correlates = FALSE)
}

#' @inheritParams device_cov
#' @noRd
device_cor <- function(x, y = NULL, use = "everything", method = "pearson") {
  if (is_pearson(x, y, method)) comoments(x, y, use, correlates = TRUE)
}

#' @inheritParams device_cov
#' @noRd
is_pearson <- function(x, y, method) {
  (is.matrix(x) || !is.null(y)) && !is.null(chosen_from(method, "pearson"))
}

#' @inheritParams device_cov
#' @param correlates Logical scalar.
#' @return A number for vectors, a GPUArray if either is a matrix, or `NULL`.
#' @noRd
comoments <- function(x, y, use, correlates) {
  given <- if (is.null(y)) list(x) else list(x, y)
  if (!all(vapply(given, has_rows, NA)) || NROW(x) != NROW(given[[length(given)]])) {
    return(NULL)
  }
  sets <- usable_rows(lapply(given, as_columns), use)
  if (is.null(sets) || nrow(sets[[1L]]) < 2L) {
    return(NULL)
  }
  if (!is.matrix(x) && !is.matrix(y)) {
    return(vector_comoment(lapply(sets, reshaped), correlates))
  }
  values <- matrix_comoments(sets, correlates)
  labels <- matrix_names(colnames(sets[[1L]]), colnames(sets[[length(sets)]]))
  reshaped(values, dim = dim(values), dimnames = labels, family = if (correlates) "cor" else "cov")
}

#' @param sets List of one matrix or two, with the same number of rows.
#' @param use Any object.
#' @return The list less any rows that `use` leaves out, or `NULL`.
#' @noRd
usable_rows <- function(sets, use) {
  uses <- c("everything", "complete.obs", "na.or.complete", "all.obs", "pairwise.complete.obs")
  use <- chosen_from(use, uses)
  if (is.null(use)) {
    return(NULL)
  }
  incomplete <- if (use != "everything") Filter(anyNA, sets)
  if (length(incomplete) == 0L) {
    return(sets)
  }
  if (use %in% c("complete.obs", "na.or.complete")) {
    complete <- Reduce(`+`, lapply(incomplete, function(set) gpu_sum(is.na(set), 2L))) == 0L
    lapply(sets, function(set) `[.GPUArray`(set, complete, , drop = FALSE))
  }
}

warn_of_no_spread <- function() {
  warn("nan", "the standard deviation is zero")
}

#' @param sets List of one vector or two.
#' @param correlates Logical scalar.
#' @return A number.
#' @noRd
vector_comoment <- function(sets, correlates) {
  means <- vapply(sets, mean, 0)
  if (!all(is.finite(means)) && any(vapply(sets, anyNA, NA))) {
    return(NA_real_)
  }
  last <- length(sets)
  comoment <- function(i, j) {
    centred_dot(sets[[i]], means[i], sets[[j]], means[j]) / (length(sets[[i]]) - 1)
  }
  if (!correlates) {
    return(comoment(1L, last))
  }
  spreads <- sqrt(c(comoment(1L, 1L), comoment(last, last)))
  if (any(spreads %in% 0)) {
    warn_of_no_spread()
    return(NA_real_)
  }
  max(min(comoment(1L, last) / prod(spreads), 1), -1)
}

centred_dot <- new_kernel(function(x, x_mean, y, y_mean) sum((x - x_mean) * (y - y_mean)))

#' @param sets List of one matrix or two.
#' @param correlates Logical scalar.
#' @return A GPUArray matrix.
#' @noRd
matrix_comoments <- function(sets, correlates) {
  means <- lapply(sets, gpu_mean, 1L, keepdims = TRUE)
  centred <- Map(`-`, sets, means)
  alone <- length(sets) == 1L
  values <- crossprod(centred[[1L]], if (!alone) centred[[2L]])
  undefined <- lapply(seq_along(sets), function(i) {
    if (all_finite(means[[i]])) FALSE else gpu_read(gpu_reduce(is.na(sets[[i]]), "any", 1L))
  })
  if (correlates) {
    squares <- if (alone) list(diagonal_of(values)) else lapply(centred, function(x) colSums(x^2))
    spreads <- lapply(squares, sqrt)
    flat <- lapply(spreads, function(spread) gpu_read(spread) %in% 0)
    values <- pmax(pmin(values / outer(spreads[[1L]], spreads[[length(sets)]]), 1), -1)
    if (any(unlist(flat))) {
      warn_of_no_spread()
    }
    undefined <- Map(`|`, undefined, flat)
  } else {
    values <- values / (nrow(sets[[1L]]) - 1)
  }
  if (any(undefined[[1L]])) {
    values[undefined[[1L]], ] <- NA
  }
  if (any(undefined[[length(sets)]])) {
    values[, undefined[[length(sets)]]] <- NA
  }
  if (correlates && alone) {
    values[seq(1, length(values), by = nrow(values) + 1)] <- 1
  }
  values
}
