# Times the installed gpuarray's policy evaluation against the reference in base R, and prints
# Markdown tables.
#
#   Rscript tools/benchmark_efe.R [--backend=cpu|cuda] [--runs=15] [--scale=1]
#
# A missed target is reported, and is not a failure. docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "benchmark", "harness.R"))
source(file.path(dirname(script), "..", "tests", "testthat", "fixtures", "efe_reference.R"))

flags <- parse_flags(list(backend = "cpu", runs = "15", scale = "1"))
runs <- as.integer(flags$runs)
many <- max(ceiling(4096 * as.double(flags$scale)), 8)
on_cpu <- start_benchmark(flags$backend)

parts <- list(
  transition = matrix(rnorm(900^2), 900) / 31, observation = matrix(rnorm(100 * 900), 100) / 30,
  observation_noise = runif(100), process_noise = 0.01, preferred = rnorm(100),
  prior_variance = runif(900, 1, 2)
)
model <- do.call(efe_model, parts)
belief <- list(mean = rnorm(900), variance = runif(900))

#' A function that gives other actions at each call than at the one before
#' @param policies,horizon Whole numbers.
#' @param place Function: `gpu_array` for resident actions.
action_source <- function(policies, horizon = 3, place = identity) {
  extents <- c(900, horizon, policies)
  sets <- replicate(2, place(gpu_read(gpu_randn(extents))), simplify = FALSE)
  turn <- 0
  function() {
    turn <<- turn + 1
    sets[[turn %% 2 + 1]]
  }
}

#' @param actions An `action_source()`.
#' @param ... Passed to `efe_evaluate()`.
#' @param using An `efe_model`.
ours <- function(actions, ..., using = model) {
  function() efe_evaluate(using, belief$mean, belief$variance, actions(), ...)
}

#' @param policies,runs Whole numbers.
#' @param target Number: the speed-up wanted.
against_reference <- function(policies, runs, target) {
  actions <- action_source(policies)
  reference <- function(given) do.call(efe_reference, c(belief, list(actions = given), parts))
  few <- actions()[, , 1:5]
  stopifnot(all.equal(ours(function() few)()$total, reference(few)$total, tolerance = 1e-10))
  # The pause lets the peer's BLAS threads stop spinning, and a control loop's calls come in a row.
  batch <- if (policies < 100) 20 else 1
  seconds <- alternating_medians(
    list(ours(actions), function() reference(actions())), runs, batch, 1, 0.15
  )
  result_row(
    paste(policies, "policies"), seconds[1], seconds[2], seconds[2] / seconds[1], target, "x"
  )
}

#' @param case String.
#' @param call Function.
#' @param target Number: the most milliseconds, or `NA`.
#' @param batch Whole number.
timed <- function(case, call, target = NA, batch = 1) {
  seconds <- alternating_medians(list(call), runs, if (simulating()) 1 else batch)
  result_row(case, seconds, NA, seconds * 1000, target, "ms", at_most = TRUE)
}

#' @inheritParams timed
#' @return A row whose figure is the most memory that the call takes beyond its arguments.
growth <- function(case, call) {
  row <- timed(case, call)
  before <- gpu_memory(reset_peak = TRUE)$in_use
  call()
  row$figure <- (gpu_memory()$peak - before) / 1e6
  row$unit <- "MB at peak"
  row
}

title <- "900 states, 100 observations, horizon 3"
if (on_cpu) {
  report(paste0(title, "; CPU, 2 threads; the peer is base R"), rbind(
    against_reference(5, runs, 12), against_reference(many, min(runs, 5), 80),
    timed("5 policies, in time", ours(action_source(5)), 1, 20)
  ))
} else {
  report(paste0(title, "; GPU"), rbind(
    timed("5 policies", ours(action_source(5)), 0.2, 100),
    timed(paste(many, "policies, resident"), ours(action_source(many, place = gpu_array)), 1, 20),
    timed(paste(many, "policies, from the host"), ours(action_source(many)))
  ))
}

quarter <- many %/% 4
sensing <- array(runif(300 * quarter) < 0.3, c(100, 3, quarter))
single <- do.call(efe_model, c(parts, dtype = "f32"))
report("Growth", rbind(
  growth(paste(quarter, "policies"), ours(action_source(quarter))),
  growth(paste(4 * many, "policies"), ours(action_source(4 * many))),
  growth(paste(quarter, "policies, f32"), ours(action_source(quarter), using = single)),
  growth(paste(quarter, "policies, sensing"), ours(action_source(quarter), sensing)),
  growth("5 policies, horizon 50", ours(action_source(5, 50))),
  growth(paste(quarter, "policies, horizon 50"), ours(action_source(quarter, 50)))
))
