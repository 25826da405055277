# One piece of ordinary R code, run on plain data and on the same data in GPUArrays.

library(gpuarray)
gpu_info()

#' Logistic regression by gradient descent
#' @param x Numeric matrix with a column of ones.
#' @param y Vector of zeros and ones.
#' @param steps Whole number.
#' @return A list: the coefficients, the deviance and the share classified correctly.
fit_logistic <- function(x, y, steps) {
  beta <- numeric(ncol(x))
  for (step in seq_len(steps)) {
    fitted <- 1 / (1 + exp(-(x %*% beta)))
    beta <- beta + 4 * crossprod(x, y - fitted) / nrow(x)
  }
  fitted <- 1 / (1 + exp(-(x %*% beta)))
  list(
    beta = beta,
    deviance = -2 * sum(y * log(fitted) + (1 - y) * log1p(-fitted)),
    accuracy = mean((fitted > 0.5) == y)
  )
}

#' Fit both ways, and show the results, the times and the routes
#' @inheritParams fit_logistic
compare <- function(x, y, steps) {
  resident <- lapply(list(x = x, y = y), gpu_array)
  # The first run also compiles any kernels, so the second is timed.
  trace <- gpu_trace(fit_logistic(resident$x, resident$y, steps))
  ours_time <- system.time(ours <- fit_logistic(resident$x, resident$y, steps))[["elapsed"]]
  base_time <- system.time(base <- fit_logistic(x, y, steps))[["elapsed"]]
  stopifnot(all.equal(gpu_read(ours$beta), base$beta), all.equal(ours$deviance, base$deviance))
  print(ours$beta)
  cat("\n")
  print(data.frame(
    deviance = c(ours$deviance, base$deviance),
    accuracy = c(ours$accuracy, base$accuracy),
    seconds = c(ours_time, base_time),
    row.names = c("gpuarray", "base R")
  ), digits = 10)
  cat("\nWhere the work ran:\n")
  print(summary(trace), digits = 3)
}

cat("\n== Which of 1,000 earthquakes near Fiji did 40 or more stations report? (quakes)\n\n")
predictors <- scale(quakes[c("lat", "long", "depth", "mag")])
compare(cbind(intercept = 1, predictors), as.numeric(quakes$stations >= 40), steps = 400)
cat("\nData this small gains nothing: each call costs a few microseconds.\n")

cat("\n== The same code on 2,000,000 simulated rows\n\n")
set.seed(1)
x <- cbind(1, matrix(rnorm(2e6 * 7), ncol = 7))
compare(x, as.numeric(runif(2e6) < plogis(x %*% seq(-1, 1, length.out = 8))), steps = 30)
