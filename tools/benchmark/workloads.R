# Whole scripts against base R, unchanged but for their inputs.

#' @param title String.
#' @param file String: code that makes a list of scripts.
#' @param pattern String: a regular expression for the names of those to time.
#' @param runs Whole number.
#' @param scale Number: the size of their data.
#' @param least A function of a script's name: the speed-up wanted of it, or NA.
#' @param mean_target That wanted of their geometric mean.
report_workloads <- function(title, file, pattern, runs, scale, least, mean_target) {
  scripts <- source(file, local = new.env(parent = globalenv()))$value
  originals <- source(file, local = new.env(parent = unmasked()))$value
  old <- gpu_options(fallback = "allow")
  on.exit(gpu_options(old))
  chosen <- grep(pattern, names(scripts), value = TRUE)
  report(paste0(title, " at scale ", scale, "; the peer is base R"))
  rows <- do.call(rbind, lapply(chosen, function(name) {
    plain <- scripts[[name]]$data(scale)
    arrays <- lapply(plain, gpu_array)
    ours <- function() do.call(scripts[[name]]$run, arrays)
    base <- function() do.call(originals[[name]]$run, plain)
    # Base R takes minutes at a GPU's sizes, so this first call is also its first timing.
    first <- system.time(want <- base())[["elapsed"]]
    # An optimiser that takes differences magnifies the last digits.
    tolerance <- if (name %in% c("mle_counts", "matern_gp")) 1e-5 else 1e-8
    stopifnot(all.equal(lapply(ours(), gpu_read), want, tolerance = tolerance))
    times <- if (first > 5) {
      c(alternating_medians(list(ours = ours), runs, warm_up = 0), base = first)
    } else {
      alternating_medians(list(ours = ours, base = base), runs, warm_up = 0)
    }
    speed_up <- times[["base"]] / times[["ours"]]
    report_rows(result_row(name, times[["ours"]], times[["base"]], speed_up, least(name), "x"))
  }))
  if (length(chosen) == length(scripts)) {
    report_rows(result_row("geometric mean", NA, NA, exp(mean(log(rows$figure))), mean_target, "x"))
  }
}
