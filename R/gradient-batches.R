# Rules for batches of matrices: those of R/gradient-linalg.R, for each matrix at once.

#' @param x An operand, a value or a gradient.
#' @param extents Whole numbers.
#' @inheritParams on_device
#' @noRd
step_batch <- function(x, extents, step) {
  with_extents(on_device(flat(x), step), extents, step)
}

#' @param part The gradient by each use of an operand.
#' @param extents Whole numbers: its own, which may be of one matrix that served for all.
#' @noRd
over_uses <- function(part, extents) {
  if (dim(part)[3L] == extents[3L]) part else gpu_sum(part, 3L)
}

#' @param x A batch.
#' @noRd
each_turned <- function(x) {
  aperm(x, c(2L, 1L, 3L))
}

#' A matrix that failed has no gradient, but need not spoil an objective that leaves it out
#' @param part The gradient by a batch.
#' @param g That by its results.
#' @noRd
where_reached <- function(part, g) {
  if (!anyNA(part)) {
    return(part)
  }
  is_reached <- gpu_reduce(is.na(g) | g != 0, "any", 1:2, keepdims = TRUE)
  carry(gpu_broadcast(is_reached, dim(part)), part)
}

back_batch_product <- function(g, step, wanted) {
  turns_x <- step$arguments[[1L]]
  turns_y <- step$arguments[[2L]]
  dims <- step$dims
  count <- max(dims[[1L]][3L], dims[[2L]][3L])
  g <- step_batch(g, c(dims[[1L]][1L + turns_x], dims[[2L]][2L - turns_y], count), step)
  parts <- list(NULL, NULL)
  if (wanted[1L]) {
    y <- step_batch(step$operands[[2L]], dims[[2L]], step)
    parts[[1L]] <- if (turns_x) {
      gpu_batch_matmul(y, g, turns_y, TRUE)
    } else {
      gpu_batch_matmul(g, y, FALSE, !turns_y)
    }
  }
  if (wanted[2L]) {
    x <- step_batch(step$operands[[1L]], dims[[1L]], step)
    parts[[2L]] <- if (turns_y) {
      gpu_batch_matmul(g, x, TRUE, turns_x)
    } else {
      gpu_batch_matmul(x, g, !turns_x, FALSE)
    }
  }
  lapply(1:2, function(i) if (wanted[i]) over_uses(where_reached(parts[[i]], g), dims[[i]]))
}

back_batch_solve <- function(g, step, wanted) {
  dims <- step$dims
  extents <- c(dims[[2L]][1:2], dims[[1L]][3L])
  g <- step_batch(g, extents, step)
  a <- step_batch(step$operands[[1L]], dims[[1L]], step)
  sides <- where_reached(gpu_batch_solve(each_turned(a), g), g)
  by_a <- if (wanted[1L]) {
    where_reached(-gpu_batch_matmul(sides, step_batch(step$value, extents, step), FALSE, TRUE), g)
  }
  list(by_a, over_uses(sides, dims[[2L]]))
}

back_batch_logdet <- function(g, step, wanted) {
  extents <- step$dims[[1L]]
  inverses <- gpu_batch_solve(each_turned(step_batch(step$operands[[1L]], extents, step)))
  list(carry(gpu_broadcast(step_batch(g, c(1L, 1L, extents[3L]), step), extents), inverses))
}

back_batch_chol <- function(g, step, wanted) {
  extents <- step$dims[[1L]]
  r <- step_batch(step$value, extents, step)
  weights <- step_batch(upper_ones(extents[1L], 0.5, step), c(extents[1:2], 1L), step)
  g <- carry(weights > 0, step_batch(g, extents, step))
  inner <- gpu_batch_solve(r, gpu_batch_matmul(g, r, FALSE, TRUE) * weights)
  half <- gpu_batch_solve(r, each_turned(inner))
  list(where_reached((half + each_turned(half)) * weights, g))
}
