# Times four core operations, and gates their medians.

timing_columns <- c("backend", "metric", "median_sec", "route")
allowed_slowdown <- c(gpu_cast = 0.75, gpu_broadcast = 0.5, gpu_reduce = 0.75, gpu_matmul = 0.6)

# A baseline under this many seconds counts as this, since the clock and R's own noise are as large.
timing_floor <- 1e-4

#' @param size Named list of whole numbers: `n`, `m`, `k` and `p`.
#' @return Named list of functions of no arguments, whose answers have been checked.
core_operations <- function(size) {
  set.seed(1)
  plain <- list(
    x = runif(size$n), row = runif(size$p), a = matrix(runif(size$m * size$k), size$m),
    b = matrix(runif(size$k * size$p), size$k)
  )
  arrays <- lapply(plain, gpu_array)
  operations <- list(
    gpu_cast = function() gpu_cast(arrays$x, "f32"),
    gpu_broadcast = function() gpu_broadcast(arrays$row, c(size$m, size$p)),
    gpu_reduce = function() gpu_reduce(arrays$x, "sum"),
    gpu_matmul = function() gpu_matmul(arrays$a, arrays$b)
  )
  answers <- list(
    plain$x, matrix(plain$row, size$m, size$p, byrow = TRUE), sum(plain$x), plain$a %*% plain$b
  )
  for (i in seq_along(operations)) {
    if (!isTRUE(all.equal(gpu_read(operations[[i]]()), answers[[i]], tolerance = 1e-7))) {
      fail(names(operations)[i], " gave wrong values")
    }
  }
  operations
}

#' @param operations The result of `core_operations()`.
#' @param runs,warmup Whole numbers.
#' @return A data frame of `metric`, `median_sec`, and the commonest `route`.
time_operations <- function(operations, runs, warmup) {
  routes <- list()
  # Freeing each result keeps collections, and the mapping of new memory, out of a few short runs.
  noting <- Map(function(operation, metric) {
    function() {
      result <- operation()
      routes[[metric]] <<- c(routes[[metric]], attr(result, "gpu_fallback"))
      gpu_sync()
      gpu_free(result)
    }
  }, operations, names(operations))
  seconds <- alternating_medians(noting, runs, warm_up = warmup)
  commonest <- vapply(routes, function(seen) names(which.max(table(seen))), "")
  data.frame(
    metric = names(seconds), median_sec = signif(seconds, 4), route = commonest, row.names = NULL
  )
}

#' @param seconds,baseline Named double vectors.
gate_timings <- function(seconds, baseline) {
  absent <- setdiff(names(seconds), names(baseline))
  if (length(absent) > 0) {
    fail("the baseline has no row for ", toString(absent), " on this backend")
  }
  before <- baseline[names(seconds)]
  limit <- pmax(before, timing_floor) * (1 + allowed_slowdown[names(seconds)])
  apply_gate(data.frame(metric = names(seconds), baseline = before, limit, current = seconds))
}

#' @param arguments Character vector: the command line.
run_timing <- function(arguments = commandArgs(trailingOnly = TRUE)) {
  flags <- parse_flags(list(
    runs = "5", warmup = "2", n = "1048576", m = "512", k = "512", p = "512", baseline = "",
    "write-baseline" = ""
  ), arguments)
  size <- sapply(c("runs", "n", "m", "k", "p"), whole_flag, flags = flags, simplify = FALSE)
  warmup <- whole_flag(flags, "warmup", least = 0)
  backend <- current_backend()
  if (simulating() && paste0(flags$baseline, flags$`write-baseline`) != "") {
    fail("the simulator gives no timings, so it neither writes a baseline nor is gated by one")
  }
  baseline <- if (flags$baseline != "") baseline_numbers(flags$baseline, timing_columns, backend)
  rows <- cbind(backend, time_operations(core_operations(size), size$runs, warmup))
  print(if (simulating()) replace(rows, "median_sec", "withheld") else rows, row.names = FALSE)
  if (!is.null(baseline)) {
    gate_timings(stats::setNames(rows$median_sec, rows$metric), baseline)
  }
  if (flags$`write-baseline` != "") {
    write_baseline(flags$`write-baseline`, rows)
  }
}
