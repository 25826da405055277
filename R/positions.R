# Functions that give positions. These come back as plain R values, ready to index anything.

#' @param x,arr.ind,useNames As for `base::which()`.
#' @noRd
device_which <- function(x, arr.ind, useNames) { # nolint: object_name_linter.
  if (!is.logical(x) || !is_flag(arr.ind)) {
    return(NULL)
  }
  positions <- gpu_read(.Call(C_which, x))
  if (!is.null(names(x))) {
    names(positions) <- names(x)[positions]
  }
  if (arr.ind && !is.null(dim(x))) arrayInd(positions, dim(x), dimnames(x), useNames) else positions
}

#' @param x A GPUArray.
#' @param extreme String: `"min"` or `"max"`.
#' @noRd
extreme_position <- function(x, extreme) {
  name <- paste0("which.", extreme)
  if (!holds_numbers(x)) {
    return(on_host(name, get(name, baseenv()), x))
  }
  position <- .Call(C_summary, x, paste0("arg", extreme), FALSE)
  if (is.na(position)) integer() else stats::setNames(position, names(x)[position])
}

#' @param m,ties.method As for `base::max.col()`.
#' @noRd
device_max_col <- function(m, ties.method = "random") { # nolint: object_name_linter.
  methods <- c("random", "first", "last")
  ties <- if (is.character(ties.method) && length(ties.method) == 1L) pmatch(ties.method, methods)
  if (!is_matrix_operand(m) || !is_count(ties)) {
    return(NULL)
  }
  m <- reshaped(m, dim = dim(m))
  columns <- ncol(m)
  best <- if (methods[ties] == "last") {
    columns + 1L - gpu_read(gpu_argmax(gpu_slice(m, c(1, columns), c(nrow(m), 1), c(1, -1)), 2L))
  } else {
    gpu_read(gpu_argmax(m, 2L))
  }
  if (anyNA(m)) {
    best[is.na(gpu_read(gpu_max(m, 2L)))] <- NA
  }
  drawn <- if (methods[ties] == "random" && columns > 1L) rows_with_ties(as_float(m), !is.na(best))
  if (length(drawn) > 0L) {
    best[drawn] <- base::max.col(gpu_read(m[drawn, , drop = FALSE]))
  }
  best
}

#' The rows for which base R may draw random numbers
#'
#' It draws whenever an element is within a tolerance of the largest before it. Only those rows go
#' to base R, so both the answers and the random stream afterwards are its own.
#' @param m A GPUArray matrix of floats, with several columns.
#' @param known Logical vector: whether each row is free of NA.
#' @return An integer vector.
#' @noRd
rows_with_ties <- function(m, known) {
  rows <- t(m)
  sizes <- abs(if (all_finite(m)) rows else ifelse(is.finite(rows), rows, 0))
  # Twice base R's tolerance, so that rounding cannot hide a tie.
  tolerance <- 2e-5 * gpu_max(sizes, 1L, keepdims = TRUE)
  before <- reshaped(.Call(C_scan, rows, "cummax", nrow(rows)), dim = dim(rows))
  gaps <- abs(rows[-1L, , drop = FALSE] - before[-nrow(rows), , drop = FALSE])
  apart <- gpu_read(gpu_reduce(gaps > tolerance, "all", 1L))
  base::which(known & !(apart %in% TRUE))
}
