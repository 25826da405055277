# Plain operators against JAX and numexpr, and kernels against R's byte code.

fusion_cases <- list(
  chain = function(a, b, m) ((a * b + 1.5) * a - b / 3) * (a - b) + 2 * a - b,
  bump = function(a, b, m) exp(-a * a / 2) * b + 1,
  squares = function(a, b, m) sum((a - 0.5)^2),
  softmax = function(a, b, m) {
    e <- exp(m - apply(m, 1, max))
    e / rowSums(e)
  },
  logsumexp = function(a, b, m) {
    top <- apply(m, 1, max)
    top + log(rowSums(exp(m - top)))
  }
)

warm_up_results <- 12

#' @param folder String: where fusion_peers.py is.
#' @param runs Whole number.
#' @param scale Number.
versus_compilers <- function(folder, runs, scale) {
  rows <- ceiling(1e5 * scale)
  plain <- list(a = rnorm(rows * 100), b = rnorm(rows * 100))
  arrays <- lapply(c(plain, list(m = matrix(plain$a, rows))), gpu_array)
  data <- tempfile()
  writeBin(unlist(plain, use.names = FALSE), data)
  rm(plain)
  peers <- start_peers(folder, "fusion_peers.py", c("jax", "numexpr"), data, sprintf("%.0f", rows))
  on.exit(peers$stop())
  ask <- peers$ask
  for (case in names(fusion_cases)) {
    ours <- function() do.call(fusion_cases[[case]], arrays)
    for (peer in c("jax", "numexpr")) {
      stopifnot(all.equal(sum(ours()^2), ask(peer, case)[2]))
    }
    # The pool maps its memory over the first dozen results. The timed calls are enough to meet a
    # full collection.
    replicate(warm_up_results, seconds_per_call(ours))
    times <- replicate(3 * runs + 2, c(
      ours = rested(seconds_per_call(ours)), jax = rested(ask("jax", case)[1]),
      numexpr = rested(ask("numexpr", case)[1])
    ))[, -(1:2), drop = FALSE]
    report_against_best(case, times)
  }
}

#' @param case String.
#' @param times A matrix of seconds, with a row for us and then one for each peer.
report_against_best <- function(case, times) {
  medians <- apply(times, 1, median)
  best <- medians[-1][which.min(medians[-1])]
  average <- mean(times[1, ])
  report_rows(rbind(
    result_row(paste0(case, ", ", names(best)), medians[1], best, best / medians[1], 1, "x"),
    result_row(paste0(case, ", mean"), average, NA, average / medians[1], 1.3, "x the median", TRUE)
  ))
}

#' @inheritParams versus_compilers
kernel_recurrence <- function(runs, scale) {
  garch <- compiler::cmpfun(function(x, omega, alpha, beta) {
    h <- numeric(length(x))
    h[1] <- mean(x^2)
    for (t in 2:length(x)) h[t] <- omega + alpha * x[t - 1]^2 + beta * h[t - 1]
    h
  })
  environment(garch) <- unmasked()
  kernel <- gpu_kernel(garch)
  do.call(rbind, lapply(ceiling(c(1e4, 1e6) * scale) + 1, function(size) {
    x <- rnorm(size)
    resident <- gpu_array(x)
    versus_base(
      paste("GARCH kernel,", format(size - 1, big.mark = ",", scientific = FALSE), "steps"),
      function() kernel(resident, 0.1, 0.1, 0.8), function() garch(x, 0.1, 0.1, 0.8), 1, runs
    )
  }))
}
