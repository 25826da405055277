# Whole scripts against base R, unchanged but for their inputs, and what the masks cost.

#' @param file String: where the scripts are.
#' @param runs Whole number.
#' @param scale Number: the size of their data.
#' @param least,mean_target The speed-up wanted of each, or NA, and of their geometric mean.
workload_rows <- function(file, runs, scale, least, mean_target) {
  scripts <- new.env(parent = globalenv())
  source(file, local = scripts)
  # The peer must not pay for the masks.
  originals <- new.env(parent = asNamespace("stats"))
  source(file, local = originals)
  old <- gpu_options(fallback = "allow")
  on.exit(gpu_options(old))
  rows <- do.call(rbind, lapply(names(scripts$workloads), function(name) {
    plain <- scripts$workloads[[name]]$data(scale)
    arrays <- lapply(plain, gpu_array)
    ours <- function() do.call(scripts$workloads[[name]]$run, arrays)
    base <- function() do.call(originals$workloads[[name]]$run, plain)
    # Base R takes minutes at a GPU's sizes, so this first call is also its first timing.
    first <- system.time(want <- base())[["elapsed"]]
    stopifnot(all.equal(lapply(ours(), gpu_read), want, tolerance = 1e-8))
    times <- if (first > 5) {
      c(alternating_medians(list(ours = ours), runs, warm_up = 0), base = first)
    } else {
      alternating_medians(list(ours = ours, base = base), runs, warm_up = 0)
    }
    speed_up <- times[["base"]] / times[["ours"]]
    result_row(name, times[["ours"]], times[["base"]], speed_up, least, "x")
  }))
  rbind(rows, result_row("geometric mean", NA, NA, exp(mean(log(rows$figure))), mean_target, "x"))
}

#' The time that a mask adds to a call on plain values
#' @param runs,batch Whole numbers.
mask_costs <- function(runs, batch) {
  m <- base::matrix(1:16 / 2, 4)
  calls <- alist(rowSums(m), which(m > 2), matrix(m, 2), ifelse(m > 2, m, 0), pmax(m, 2), pnorm(m))
  do.call(rbind, lapply(calls, function(call) {
    within <- function(scope) as.function(list(call), list2env(list(m = m), parent = scope))
    versions <- list(within(globalenv()), within(asNamespace("stats")))
    times <- alternating_medians(versions, runs, batch)
    added <- (times[[1]] - times[[2]]) * 1e6
    result_row(paste0("`", deparse(call), "`"), times[[1]], times[[2]], added, NA, "us more")
  }))
}
