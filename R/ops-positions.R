# Functions that give positions. These come back as plain R values, ready to index anything.

#' @param x,arr.ind,useNames As for `base::which()`.
#' @noRd
device_which <- function(x, arr.ind = FALSE, useNames = TRUE) { # nolint: object_name_linter.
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
  ties <- chosen_from(ties.method, c("random", "first", "last"))
  if (!is_matrix_operand(m) || is.null(ties)) {
    return(NULL)
  }
  m <- reshaped(untracked(m), dim = dim(m))
  columns <- ncol(m)
  best <- if (ties == "last") {
    columns + 1L - gpu_read(gpu_argmax(gpu_slice(m, c(1, columns), c(nrow(m), 1), c(1, -1)), 2L))
  } else {
    gpu_read(gpu_argmax(m, 2L))
  }
  if (anyNA(m)) {
    best[is.na(gpu_read(gpu_max(m, 2L)))] <- NA
  }
  drawn <- if (ties == "random" && columns > 1L) {
    base::which(gpu_read(may_draw(m, as.double(nrow(m)))) & !is.na(best))
  }
  if (length(drawn) > 0L) {
    best[drawn] <- base::max.col(gpu_read(m[drawn, , drop = FALSE]))
  }
  best
}

# Whether base R may draw random numbers for each row. It draws whenever an element is within a
# tolerance of the largest before it. Only those rows go to base R, so both the answers and the
# random stream afterwards are its own.
may_draw <- new_kernel(function(m, rows) {
  tied <- logical(rows)
  for (i in seq_len(rows)) {
    place <- i + 0
    top <- m[place] + 0
    size <- abs(top)
    closest <- size + Inf
    for (column in 2:ncol(m)) {
      place <- place + rows
      value <- m[place]
      closest <- min(closest, abs(value - top))
      top <- max(top, value)
      size <- max(size, abs(value))
    }
    # Twice base R's tolerance, so that rounding cannot hide a tie.
    tied[i] <- is.na(closest) | closest <= 2e-5 * size
  }
  tied
})
