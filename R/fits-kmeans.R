# kmeans(): stats' own code, with Lloyd's algorithm on the device. The other algorithms move one
# point at a time, so base R runs them.

#' @param name,original As for `by_fitting()`.
#' @noRd
by_clustering <- function(name, original) {
  repeated_centres <- function(x) duplicated(gpu_read(x))
  fitter <- lent_with_routines(original, unique = distinct_rows, duplicated = repeated_centres)
  by_fitting(name, original, fitter)
}

#' Several starts are drawn from these, and only the drawn ones are read
#' @param x A matrix.
#' @noRd
distinct_rows <- function(x) {
  first <- if (is.GPUArray(x)) first_equal_rows(x)
  if (is.null(first)) unique(x) else x[first == counting_beside(nrow(x), x), , drop = FALSE]
}

#' What stats' routine `kmeans_Lloyd` gives
#' @param x,centres Matrices of doubles.
#' @param most Whole number: of rounds.
#' @noRd
lloyd <- function(x, centres, most) {
  if (!is_finite_matrix(x) || !is_finite_matrix(centres)) {
    return(NULL)
  }
  x <- bare_matrix(x, centres)
  centres <- bare_matrix(centres, x)
  count <- nrow(centres)
  clusters <- NULL
  round <- 1L
  while (round <= most) {
    nearest <- .Call(C_nearest, x, centres)
    if (!is.null(clusters) && !any(nearest != clusters)) {
      break
    }
    clusters <- nearest
    means <- .Call(C_reduce_groups, x, "mean", clusters, count, FALSE)
    centres <- reshaped(means, dim = dim(centres))
    round <- round + 1L
  }
  squares <- rowSums((x - centres[clusters, , drop = FALSE])^2)
  plain_fit(list(
    centers = centres, c1 = clusters, iter = round, nc = .Call(C_tabulate, clusters, count),
    wss = .Call(C_reduce_groups, squares, "sum", clusters, count, FALSE)
  ))
}
