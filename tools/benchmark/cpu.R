# The CPU backend against base R. `scale` shrinks the arrays, for rehearsals.

#' @param case String.
#' @param ours,base Functions of no arguments that must agree.
#' @param target The least speed-up wanted, or NA.
#' @param runs Whole number.
#' @param tolerance For `all.equal()`; NULL if the two are not meant to agree.
#' @param pause Seconds to wait before each timing.
versus_base <- function(case, ours, base, target, runs, tolerance = 1e-10, pause = 0) {
  if (!is.null(tolerance)) {
    stopifnot(all.equal(as.vector(ours()), as.vector(base()), tolerance = tolerance))
  }
  times <- alternating_medians(list(ours = ours, base = base), runs, pause = pause)
  result_row(case, times[["ours"]], times[["base"]], times[["base"]] / times[["ours"]], target, "x")
}

cpu_arrays <- function(runs, scale) {
  shape <- ceiling(c(4000, 2500) * sqrt(scale))
  n <- prod(shape)
  a <- rnorm(n)
  b <- rnorm(n)
  m <- matrix(a, shape[1])
  positions <- sample.int(n)
  x <- lapply(list(a = a, b = b, m = m, positions = positions), gpu_array)
  bump <- function(a, b) exp(-a * a / 2) * b + 1
  fused <- gpu_kernel(bump)
  versus <- function(...) versus_base(..., runs = runs)
  rbind(
    versus("`a + b`", function() x$a + x$b, function() a + b, 5),
    versus("`exp(a)`", function() exp(x$a), function() exp(a), 7),
    versus("fused `exp(-a*a/2)*b + 1`", function() fused(x$a, x$b), function() bump(a, b), 7),
    versus("`sum(a)`", function() sum(x$a), function() sum(a), 4.5),
    versus("`max(a)`", function() max(x$a), function() max(a), 2.5),
    versus("`which.max(a)`", function() which.max(x$a), function() which.max(a), 2),
    versus("`rowSums(m)`", function() rowSums(x$m), function() rowSums(m), 6),
    versus("`colSums(m)`", function() colSums(x$m), function() colSums(m), 5),
    versus("`cumsum(a)`", function() cumsum(x$a), function() cumsum(a), 6),
    versus("`sort(a)`", function() sort(x$a), function() sort(a), 8),
    versus("`order(a)`", function() order(x$a), function() order(a), NA),
    versus("`t(m)`", function() t(x$m), function() t(m), 8),
    versus("random gather", function() x$a[x$positions], function() a[positions], 2.5),
    versus("`a[a > 0]`", function() x$a[x$a > 0], function() a[a > 0], NA),
    versus("normal draws", function() gpu_randn(n), function() rnorm(n), 7, tolerance = NULL)
  )
}

cpu_products <- function(runs, scale) {
  order <- ceiling(2048 * sqrt(scale))
  a <- matrix(rnorm(order^2), order)
  b <- matrix(rnorm(order^2), order)
  product <- function(dtype, target, tolerance) {
    x <- gpu_array(a, dtype)
    y <- gpu_array(b, dtype)
    case <- paste0("matmul ", order, ", ", dtype)
    # After base R's product OpenBLAS's threads spin for a while, and would be timed as ours.
    versus_base(case, function() x %*% y, function() a %*% b, target, runs, tolerance, pause = 0.1)
  }
  alternate <- function(x) {
    for (i in 1:50) x <- exp(-(x %*% x) / 256) + 0.5
    x
  }
  small <- matrix(runif(256^2), 256)
  resident <- gpu_array(small)
  rbind(
    product("f64", 1, 1e-10),
    product("f32", 1.6, 1e-4),
    versus_base(
      "50 products of 256 x 256, each with elementwise work", function() alternate(resident),
      function() alternate(small), 1, runs
    )
  )
}

cpu_updates <- function(runs, scale) {
  shape <- ceiling(c(4000, 2500) * sqrt(scale))
  column <- rnorm(shape[1])
  columns <- rep_len(seq_len(shape[2]), 1000)
  # The matrix lives in the closure, so that base R too updates it in place.
  updater <- function(x) {
    function() for (j in columns) x[, j] <<- column
  }
  times <- alternating_medians(
    list(ours = updater(gpu_zeros(shape)), base = updater(matrix(0, shape[1], shape[2]))), runs
  )
  ratio <- times[["ours"]] / times[["base"]]
  case <- "1,000 column updates"
  result_row(case, times[["ours"]], times[["base"]], ratio, 10, "x the time", at_most = TRUE)
}

#' The cost of a call, on any backend
#' @param runs,batch Whole numbers.
#' @param target Microseconds.
#' @param waiting Logical scalar: whether the target covers operations that wait for a value.
small_operations <- function(runs, batch, target, waiting) {
  x <- gpu_array(matrix(1:16 / 2, 4))
  fused <- gpu_kernel(function(a, b) exp(-a * a / 2) * b + 1)
  calls <- list(
    "`x + x`" = function() x + x, "`exp(x)`" = function() exp(x),
    "`gpu_sum(x)`" = function() gpu_sum(x), "`x %*% x`" = function() x %*% x,
    "`x[, 2]`" = function() x[, 2], "`sum(x)`" = function() sum(x),
    "a kernel of 6 steps" = function() fused(x, x)
  )
  times <- alternating_medians(calls, runs, batch)
  targets <- ifelse(names(calls) == "`sum(x)`" & !waiting, NA, target)
  targets[names(calls) == "a kernel of 6 steps"] <- 15
  result_row(paste(names(calls), "on 16 elements"), times, NA, times * 1e6, targets, "us",
    at_most = TRUE
  )
}

#' Peak memory of a loop of dead temporaries, in a new process
#' @param scale Number.
temporaries <- function(scale) {
  script <- paste0(
    "library(gpuarray); gpu_options(backend = 'cpu', threads = 2); x <- gpu_zeros(n = 1e6); ",
    "seconds <- system.time(for (i in 1:", ceiling(1000 * scale), ") ",
    "{y <- x + i; gpu_sync()})[[3]]; ",
    "status <- grep('VmHWM', readLines('/proc/self/status'), value = TRUE); ",
    "cat(seconds, as.numeric(gsub('[^0-9]', '', status)) * 1024 / 1e6, sep = '\\n')"
  )
  figures <- as.numeric(system2(file.path(R.home("bin"), "Rscript"), input = script, "-", TRUE))
  result_row("8 GB of 8 MB temporaries", figures[1], NA, figures[2], 600, "MB at peak", TRUE)
}
