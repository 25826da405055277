# Gradients against the value alone, JAX and central differences.

# Minus the log likelihoods of ten coefficients. The second also has the log of its size.
gradient_models <- list(
  logistic = function(beta, x, y) {
    eta <- x %*% beta
    sum(log1p(exp(eta)) - y * eta)
  },
  negative_binomial = function(theta, x, y) {
    -sum(dnbinom(y, size = exp(theta[11]), mu = exp(x %*% theta[1:10]), log = TRUE))
  }
)

#' @param rows Whole number.
#' @return For each model, a list of the parameters `at`, and the data `x` and `y`.
gradient_data <- function(rows) {
  x <- matrix(rnorm(rows * 10), rows)
  beta <- seq(-0.3, 0.3, length.out = 10)
  eta <- drop(x %*% beta)
  list(
    logistic = list(at = beta / 2, x = x, y = as.double(rbinom(rows, 1, plogis(eta)))),
    negative_binomial = list(
      at = c(beta / 2, 0.5), x = x, y = as.double(rnbinom(rows, 2, mu = exp(eta)))
    )
  )
}

#' @param fn A function.
#' @return It as base R runs it, with no masks in view.
with_base_r <- function(fn) {
  environment(fn) <- unmasked()
  compiler::cmpfun(fn)
}

#' @param fn A function of the parameters and `...`.
#' @param at Numeric vector.
#' @param ... Its data.
central_differences <- function(fn, at, ...) {
  gradient <- at
  for (i in seq_along(at)) {
    moved <- at
    moved[i] <- at[i] + 1e-6
    above <- fn(moved, ...)
    moved[i] <- at[i] - 1e-6
    gradient[i] <- (above - fn(moved, ...)) / 2e-6
  }
  gradient
}

#' @param folder String: where gradient_peers.py is.
#' @param runs Whole number.
#' @param scale Number.
#' @param on_cpu Logical scalar.
large_gradients <- function(folder, runs, scale, on_cpu) {
  cases <- gradient_data(ceiling(1e6 * scale))
  file <- tempfile()
  writeBin(c(cases$logistic$x, cases$logistic$y, cases$negative_binomial$y), file)
  peers <- if (on_cpu) start_peers(folder, "gradient_peers.py", "jax", file)
  on.exit(if (on_cpu) peers$stop())
  for (name in names(cases)) {
    data <- cases[[name]]
    x <- gpu_array(data$x)
    y <- gpu_array(data$y)
    model <- gradient_models[[name]]
    row <- function(case, ...) {
      report_rows(result_row(paste0(sub("_", " ", name), ", ", case), ...))
    }
    first <- seconds_per_call(function() gpu_gradient(model)(data$at, x, y))
    row("first call", first, NA, first, 0.1, "s", at_most = TRUE)
    gradient <- gpu_gradient(model)
    ours <- function() gradient(data$at, x, y)
    value <- function() model(data$at, x, y)
    times <- alternating_medians(list(ours, value), 3 * runs, warm_up = 12)
    row("over the value alone", times[1], times[2], times[1] / times[2], 2.5, "x the time", TRUE)
    if (on_cpu) {
      compiling <- peers$ask("JAX", name)
      stopifnot(all.equal(compiling[-1], c(value(), ours())))
      times <- replicate(3 * runs, {
        c(rested(seconds_per_call(ours)), rested(peers$ask("JAX", name)[1]))
      })
      times <- apply(times, 1, median)
      row("against JAX", times[1], times[2], times[2] / times[1], 1, "x")
      row("first call against JAX's", first, compiling[1], compiling[1] / first, NA, "x")
    }
  }
}

#' @inheritParams large_gradients
small_gradients <- function(runs) {
  cases <- gradient_data(100)
  do.call(rbind, lapply(names(cases), function(name) {
    data <- cases[[name]]
    gradient <- gpu_gradient(gradient_models[[name]])
    plain <- with_base_r(gradient_models[[name]])
    rivals <- list(
      function() gradient(data$at, data$x, data$y),
      function() central_differences(plain, data$at, data$x, data$y)
    )
    stopifnot(all.equal(as.vector(rivals[[1]]()), rivals[[2]](), tolerance = 1e-6))
    times <- alternating_medians(rivals, runs, batch = 300)
    case <- paste0(sub("_", " ", name), " of 100 rows, against central differences")
    result_row(case, times[1], times[2], times[2] / times[1], 1, "x")
  }))
}

#' A recurrence that is written into a plain vector, with five steps a round
#' @inheritParams large_gradients
long_tapes <- function(runs, scale) {
  gradient <- gpu_gradient(function(theta, z) {
    rate <- theta[1]
    level <- theta[2]
    h <- numeric(length(z))
    for (t in 2:length(z)) h[t] <- rate * h[t - 1] + level * z[t]
    sum(h^2)
  })
  steps <- ceiling(c(1e4, 1e5) * scale)
  rivals <- lapply(steps, function(count) {
    z <- rnorm(count / 5)
    function() gradient(c(0.5, 0.1), z)
  })
  times <- alternating_medians(rivals, min(runs, 5), warm_up = 1)
  counts <- format(steps, big.mark = ",", scientific = FALSE, trim = TRUE)
  cases <- paste("a loop of", counts, "steps")
  result_row(cases, times, NA, times / steps * 1e6, NA, "µs a step")
}
