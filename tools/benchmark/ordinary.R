# What ordinary code pays on the CPU backend: masks, small arrays, and functions left to base R.

#' Time one call in two scopes. It is repeated inside a compiled loop, as a user's would be.
#' @param call A call.
#' @param ours,peer Named lists: its variables, with the masks and without.
#' @param runs,batch Whole numbers.
#' @return Two numbers: the median seconds of each.
time_both <- function(call, ours, peer, runs, batch) {
  looped <- function(data, scope) {
    loop <- bquote(for (step in seq_len(.(batch))) .(call))
    compiler::cmpfun(as.function(list(loop), list2env(data, parent = scope)))
  }
  alternating_medians(list(looped(ours, globalenv()), looped(peer, unmasked())), runs) / batch
}

#' @param call A call.
#' @return A string for a table.
case_of <- function(call) {
  paste0("`", deparse1(call), "`")
}

#' The time that a mask adds to a call on plain values
#' @param runs,batch Whole numbers.
mask_costs <- function(runs, batch) {
  data <- list(m = base::matrix(1:16 / 2, 4))
  calls <- expression(
    c(m, 2), rowSums(m), which(m > 2), matrix(m, 2), ifelse(m > 2, m, 0), pmax(m, 2), pnorm(m),
    dpois(1, 2), order(m), m %*% m
  )
  do.call(rbind, lapply(calls, function(call) {
    times <- time_both(call, data, data, runs, batch)
    target <- if (identical(call[[1]], quote(c))) 0.7 else 1.5
    result_row(case_of(call), times[1], times[2], -diff(times) * 1e6, target, "us more", TRUE)
  }))
}

#' Calls on arrays, as a multiple of their time on other values
#' @param calls A list of calls.
#' @param plain A named list of their variables.
#' @param runs,batch Whole numbers.
#' @param target Number: the most that is wanted.
#' @param peer What the peer has for `plain`.
times_taken <- function(calls, plain, runs, batch, target, peer = plain) {
  old <- gpu_options(fallback = "allow")
  on.exit(gpu_options(old))
  do.call(rbind, lapply(calls, function(call) {
    times <- time_both(call, lapply(plain, gpu_array), peer, runs, batch)
    result_row(case_of(call), times[1], times[2], times[1] / times[2], target, "x the time", TRUE)
  }))
}

#' @inheritParams mask_costs
small_operators <- function(runs, batch) {
  empty <- structure(1:16 / 2, class = "empty")
  peer <- list(x = empty, Ops.empty = function(e1, e2) NULL, Math.empty = function(x, ...) NULL)
  calls <- expression(x + x, x * 2, x > 1, -x, sqrt(x))
  times_taken(calls, list(x = 1:16 / 2), runs, batch, 2, peer)
}

#' @inheritParams mask_costs
small_statistics <- function(runs, batch) {
  plain <- list(x = rnorm(60), y = runif(60), m = matrix(rnorm(240), 60))
  calls <- expression(
    sd(x), var(x), cor(x, y), cov(m), cor(m), mean(x), median(x), quantile(x), mad(x), scale(m),
    weighted.mean(x, y), colMeans(m)
  )
  times_taken(calls, plain, runs, ceiling(batch / 10), 2)
}

#' @param runs Whole number.
#' @param scale Number.
left_to_base <- function(runs, scale) {
  n <- ceiling(2e5 * scale)
  plain <- list(x = rnorm(2000), y = rnorm(2000), k = sample(100, n, TRUE), v = rnorm(n))
  calls <- expression(
    wilcox.test(x, y), factor(k), split(v, k), tapply(v, k, fivenum)
  )
  times_taken(calls, plain, runs, 1, 2)
}

#' @inheritParams left_to_base
lent_functions <- function(runs, scale) {
  rows <- max(100, ceiling(1e5 * scale))
  plain <- list(m = matrix(rnorm(rows * 20), rows), p = runif(rows * 20), s = diag(20) + 0.5)
  calls <- expression(
    mahalanobis(m, 1:20, s), prcomp(m), cov.wt(m), weighted.mean(p, p), mad(p), p.adjust(p, "BH")
  )
  do.call(rbind, Map(calls, c(5, 4, NA, NA, NA, NA), f = function(call, target) {
    times <- time_both(call, lapply(plain, gpu_array), plain, runs, 1)
    result_row(case_of(call), times[1], times[2], times[2] / times[1], target, "x")
  }))
}

#' The README's first example
#' @inheritParams left_to_base
readme_example <- function(runs, scale) {
  plain <- list(x = matrix(rnorm(20 * max(100, ceiling(1e6 * scale))), ncol = 20))
  call <- expression({
    z <- scale(x)
    sum(mahalanobis(z, colMeans(z), cov(z)) > qchisq(0.999, ncol(z)))
  })[[1]]
  times <- time_both(call, lapply(plain, gpu_array), plain, min(runs, 5), 1)
  result_row("The README's `outliers()`", times[1], times[2], times[2] / times[1], NA, "x")
}
