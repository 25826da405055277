# Ranks, and the correlations that are made from them.

# nolint start: object_name_linter. Base R names these arguments.

#' @param x,na.last,ties.method As for `base::rank()`.
#' @noRd
device_rank <- function(x, na.last = TRUE, ties.method = "average") {
  ranks <- if (is_matchable(x)) column_ranks(x, length(x), na.last, ties.method)
  if (!is.null(ranks)) reshaped(ranks, names = names(x), family = "sort")
}

#' @param x A GPUArray of under 2^31 elements.
#' @param rows Whole number: the length of each column.
#' @param na.last,ties.method As for `base::rank()`.
#' @return A flat GPUArray, or `NULL`.
#' @noRd
column_ranks <- function(x, rows, na.last = TRUE, ties.method = "average") {
  ties <- chosen_from(ties.method, c("average", "first", "min", "max"))
  keeps <- identical(na.last, "keep")
  if (is.null(ties) || !(keeps || is_flag(na.last)) || !is_sortable(x)) {
    return(NULL)
  }
  x <- reshaped(untracked(x))
  size <- length(x)
  rising <- .Call(C_sort_runs, x, rows, FALSE, isFALSE(na.last), TRUE)
  places <- strided(counting_beside(rows, x), "rank", rows, 1, length = size)
  ranks <- rising
  shares <- ties != "first" && rows > 1L
  ranks[rising] <- if (shares) tied_ranks(x[rising], places, ties) else places
  ranks <- if (ties == "average") as_float(ranks) else ranks
  if (keeps && anyNA(x)) ifelse(is.na(x), NA, ranks) else ranks
}

# nolint end

#' @param sorted A GPUArray whose columns rise.
#' @param places Each element's place in its column.
#' @param ties String.
#' @noRd
tied_ranks <- function(sorted, places, ties) {
  is_same <- c(FALSE, sorted[-1L] == sorted[-length(sorted)])
  # No missing value ties with another.
  is_new <- !is_same | is.na(is_same) | places == 1L
  if (all(is_new)) {
    return(places)
  }
  runs <- cumsum(is_new)
  first <- places[is_new]
  more <- tabulate(runs, length(first)) - 1L
  switch(ties, average = first + more / 2, min = first, max = first + more)[runs]
}

#' @param x A GPUArray or host matrix.
#' @param array A GPUArray, for its device.
#' @param ties String.
#' @return The ranks within its columns, with NA kept, and its names.
#' @noRd
ranked_columns <- function(x, array, ties = "average") {
  ranks <- column_ranks(placed_beside(x, array), nrow(x), "keep", ties)
  reshaped(ranks, dim = dim(x), dimnames = dimnames(x))
}

# ---- Kendall's ----

#' Pairs that are out of order, in time n log n. Any pair first shares a block of some power of two,
#' with one in each half, and the places that a stable sort gives the first half count those pairs.
#' @param x A GPUArray matrix of numbers with no NA.
#' @return A plain number for each column.
#' @noRd
inversions <- function(x) {
  height <- 2^ceiling(log2(nrow(x)))
  x <- .Call(C_bind, "cor", list(x, .Machine$integer.max), c(nrow(x), height - nrow(x)), ncol(x))
  total <- 0
  for (half in as.integer(2^(seq_len(log2(height)) - 1))) {
    rising <- .Call(C_sort_runs, x, 2L * half, FALSE, FALSE, TRUE)
    rising <- reshaped(rising, dim = c(2L * half, length(x) / (2L * half)))
    places <- ((rising - 1L) %% (2L * half) < half) * seq_len(2L * half)
    sums <- colSums(reshaped(places, dim = c(height, length(x) / height)))
    total <- total + gpu_read(sums) - height * (half + 1) / 4
    # Sorted halves make the next round quicker, and change no count.
    x <- x[reshaped(rising)]
  }
  total
}

#' @param ranks A GPUArray matrix of least ranks.
#' @return The pairs of each column that are not tied.
#' @noRd
untied_pairs <- function(ranks) {
  gpu_read(colSums(reshaped(ranks, dim = dim(ranks)) - 1L))
}

#' Knight's (1966) method: with the rows in the order of one column, the discordant pairs are the
#' other's inversions
#' @param x A GPUArray vector of least ranks.
#' @param y A matrix of the same.
#' @return Concordant pairs less discordant ones, for each column of `y`.
#' @noRd
concordances <- function(x, y) {
  rows <- nrow(y)
  pairs <- reshaped(y, dim = dim(y)) + as.double(rows) * x
  rising <- .Call(C_sort_runs, pairs, rows, FALSE, FALSE, TRUE)
  discordant <- inversions(reshaped(reshaped(y)[rising], dim = dim(y)))
  untied <- untied_pairs(reshaped(x, dim = c(rows, 1L))) + untied_pairs(y)
  untied - untied_pairs(ranked_columns(pairs, y, "min")) - 2 * discordant
}

#' @param sets List of one matrix or two, with under 2^26 rows.
#' @param correlates Logical scalar.
#' @return A GPUArray matrix, or `NULL` if any value is missing or any column is constant.
#' @noRd
kendall_comoments <- function(sets, correlates) {
  if (any(vapply(sets, anyNA, NA))) {
    return(NULL)
  }
  ranks <- lapply(sets, ranked_columns, Find(is.GPUArray, sets), "min")
  x <- reshaped(ranks[[1L]], dim = dim(ranks[[1L]]))
  y <- ranks[[length(ranks)]]
  spreads <- outer(sqrt(untied_pairs(x)), sqrt(untied_pairs(y)))
  if (correlates && any(spreads == 0)) {
    return(NULL)
  }
  values <- base::matrix(0, ncol(x), ncol(y))
  for (i in seq_len(ncol(x))) {
    others <- if (length(sets) == 1L) i:ncol(y) else seq_len(ncol(y))
    values[i, others] <- concordances(x[, i], y[, others, drop = FALSE])
  }
  if (length(sets) == 1L) {
    values[lower.tri(values)] <- t(values)[lower.tri(values)]
    diag(spreads) <- base::diag(values)
  }
  placed_beside(if (correlates) base::pmax(base::pmin(values / spreads, 1), -1) else 2 * values, y)
}
