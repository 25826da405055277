# Variances, covariances and correlations.

# nolint start: object_name_linter. Base R names `na.rm`.

#' Whole vectors need only one call of C, and the checks for anything else would cost more than that
#' @param x,y Any objects.
#' @param correlates Logical scalar.
#' @return A number, or `NULL` unless they are vectors of numbers with nothing missing.
#' @noRd
vector_comoment <- function(x, y, correlates) {
  if (is.null(attr(x, "dim")) && is.null(attr(y, "dim"))) .Call(C_comoment, x, y, correlates)
}

#' @param x,y,na.rm,... As for `stats::var()`.
#' @noRd
masked_var <- function(x, y = NULL, na.rm = FALSE, ...) {
  quick <- if (...length() == 0L && is_flag(na.rm)) vector_comoment(x, y, FALSE)
  quick %||% device_or_base("var", device_var, stats::var, x, y, na.rm, ...)
}

#' @param x,y,na.rm,use As for `stats::var()`.
#' @noRd
device_var <- function(x, y, na.rm, use = if (na.rm) "na.or.complete" else "everything") {
  if (is_flag(na.rm)) comoments(x, y, use, correlates = FALSE)
}

#' @param x,na.rm As for `stats::sd()`.
#' @noRd
masked_sd <- function(x, na.rm = FALSE) {
  variance <- if (is_flag(na.rm)) .Call(C_comoment, x, NULL, FALSE)
  if (is.null(variance)) device_or_base("sd", device_sd, stats::sd, x, na.rm) else sqrt(variance)
}

#' @inheritParams masked_sd
#' @noRd
device_sd <- function(x, na.rm) {
  variance <- if (holds_numbers(x)) device_var(reshaped(x), NULL, na.rm)
  if (!is.null(variance)) sqrt(variance)
}

# nolint end

#' @param name String: `"cov"` or `"cor"`.
#' @param device Its device version.
#' @return Its function for arrays.
#' @noRd
masked_comoment <- function(name, device) {
  original <- getExportedValue("stats", name)
  function(x, y = NULL, ...) {
    quick <- if (missing(...) && !is.null(y)) vector_comoment(x, y, name == "cor")
    if (is.null(quick) && missing(...)) {
      quick <- small_answer(name, original, list(x, y))
    }
    if (is.null(quick)) device_or_base(name, device, original, x, y, ...) else quick
  }
}

#' @param x,y,use,method As for `stats::cov()`.
#' @noRd
device_cov <- function(x, y = NULL, use = "everything", method = "pearson") {
  if (is.matrix(x) || !is.null(y)) comoments(x, y, use, correlates = FALSE, method)
}

#' @inheritParams device_cov
#' @noRd
device_cor <- function(x, y = NULL, use = "everything", method = "pearson") {
  if (is.matrix(x) || !is.null(y)) comoments(x, y, use, correlates = TRUE, method)
}

#' @inheritParams device_cov
#' @param correlates Logical scalar.
#' @return A number for vectors, a GPUArray if either is a matrix, or `NULL`.
#' @noRd
comoments <- function(x, y, use, correlates, method = "pearson") {
  method <- chosen_from(method, c("pearson", "kendall", "spearman"))
  given <- if (is.null(y)) list(x) else list(x, y)
  if (!all(vapply(given, has_rows, NA)) || NROW(x) != NROW(given[[length(given)]])) {
    return(NULL)
  }
  sets <- usable_rows(lapply(given, as_columns), use)
  if (is.null(method) || !has_method_for(sets, use, method)) {
    return(NULL)
  }
  if (method == "spearman") {
    sets <- lapply(sets, ranked_columns, Find(is.GPUArray, sets))
  }
  by_columns <- if (method == "kendall") kendall_comoments else matrix_comoments
  if (!is.matrix(x) && !is.matrix(y)) {
    if (method == "kendall") {
      return(by_columns(sets, correlates)[[1L]])
    }
    return(.Call(C_comoment, sets[[1L]], sets[2L][[1L]], correlates) %||% NA_real_)
  }
  values <- by_columns(sets, correlates)
  if (is.null(values)) {
    return(NULL)
  }
  labels <- matrix_names(colnames(sets[[1L]]), colnames(sets[[length(sets)]]))
  reshaped(values, dim = dim(values), dimnames = labels, family = if (correlates) "cor" else "cov")
}

#' @param sets The result of `usable_rows()`.
#' @param use,method Strings.
#' @return Logical scalar: whether the device has that method for them.
#' @noRd
has_method_for <- function(sets, use, method) {
  if (is.null(sets) || nrow(sets[[1L]]) < 2L) {
    return(FALSE)
  }
  # Base R's pairwise use of ranks has a rule of its own for each function.
  is_pairwise <- !is.null(chosen_from(use, "pairwise.complete.obs"))
  method == "pearson" || (!is_pairwise && nrow(sets[[1L]]) < 2^26 && all(lengths(sets) < 2^30))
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

#' @param sets List of one matrix or two.
#' @param correlates Logical scalar.
#' @return A GPUArray matrix.
#' @noRd
matrix_comoments <- function(sets, correlates) {
  means <- lapply(sets, gpu_mean, 1L, keepdims = TRUE)
  centred <- Map(`-`, sets, means)
  alone <- length(sets) == 1L
  products <- function(centred) crossprod(centred[[1L]], if (!alone) centred[[2L]])
  values <- products(centred)
  undefined <- lapply(seq_along(sets), function(i) {
    if (all_finite(means[[i]])) FALSE else gpu_read(gpu_reduce(is.na(sets[[i]]), "any", 1L))
  })
  if (correlates) {
    squares_of <- function(centred, values) {
      if (alone) list(diagonal_of(values)) else lapply(centred, function(x) colSums(x^2))
    }
    squares <- squares_of(centred, values)
    if (any(vapply(squares, are_out_of_range, NA))) {
      centred <- lapply(centred, function(x) x / unit_along(x, 1L))
      values <- products(centred)
      squares <- squares_of(centred, values)
    }
    spreads <- lapply(squares, sqrt)
    flat <- lapply(spreads, function(spread) gpu_read(untracked(spread)) %in% 0)
    values <- pmax(pmin(values / outer(spreads[[1L]], spreads[[length(sets)]]), 1), -1)
    if (any(unlist(flat))) {
      warn("nan", "the standard deviation is zero")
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

#' Whether sums of squares may have overflowed or lost digits, as base R's long doubles would not
#' @param squares A GPUArray of floats.
#' @noRd
are_out_of_range <- function(squares) {
  least <- if (gpu_dtype(squares) == "f32") 2^-90 else 2^-900
  any(squares < least | squares == Inf, na.rm = TRUE)
}

#' A power of two near the largest element along some axes. Dividing by it is exact.
#' @param x A GPUArray of floats, or host numbers.
#' @param axes Integer vector.
#' @return A GPUArray of the same rank.
#' @noRd
unit_along <- function(x, axes) {
  largest <- gpu_max(pmax(abs(x), 0, na.rm = TRUE), axes, keepdims = TRUE)
  ifelse(largest > 0 & largest < Inf, 2^floor(log2(largest) - 0.5), 1)
}

#' The square root of a mean square, which single precision may hold when the square is too large
#' @param mean_square A function of an array, which gives a GPUArray.
#' @param x That array.
#' @noRd
root_in_range <- function(mean_square, x) {
  squares <- mean_square(x)
  if (gpu_dtype(x) == "f32" && are_out_of_range(squares)) {
    return(gpu_cast(sqrt(mean_square(gpu_cast(x, "f64"))), "f32"))
  }
  sqrt(squares)
}
