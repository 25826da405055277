# Times the installed gpuarray's agents beside pymdp's, and prints Markdown tables.
#
#   Rscript tools/benchmark_agents.R [--backend=cpu|cuda] [--runs=5] [--horizon=5]
#
# A step observes, plans and acts. A missed target is reported, and is not a failure.
# docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- file.path(dirname(script), "benchmark")
source(file.path(folder, "harness.R"))

flags <- parse_flags(list(backend = "cpu", runs = "5", horizon = "5"))
runs <- whole_flag(flags, "runs")
horizon <- whole_flag(flags, "horizon")
on_cpu <- start_benchmark(flags$backend)

# A 10 x 10 grid, seen through noise, in which a move fails one time in ten.
along <- function(step) 0.9 * diag(10)[, pmin(pmax(1:10 + step, 1), 10)] + 0.1 * diag(10)
moves <- mapply(
  function(down, across) kronecker(along(down), along(across)), c(0, -1, 1, 0, 0),
  c(0, 0, 0, -1, 1),
  SIMPLIFY = "array"
)
likelihood <- proportions(diag(100) + 0.001, 2)
preferences <- c(outer(1:10, 1:10, `+`)) / 4
preferences <- preferences - log(sum(exp(preferences)))
grid <- efe_agent(likelihood, moves, preferences, horizon = horizon)
make_maze <- suite_helpers(dirname(script))$t_maze

#' @param agent An `efe_agent`.
#' @param observation What it sees.
#' @return A function that takes a step, and gives its plan.
stepping <- function(agent, observation) {
  function() {
    seen <- efe_observe(agent, observation)
    plan <- efe_plan(seen)
    efe_act(seen, plan)
    plan
  }
}

#' @param peer String.
#' @param ask The function from `start_peers()`.
#' @param target Number.
versus_pymdp <- function(peer, ask, target) {
  step <- stepping(grid, 1)
  stopifnot(all.equal(min(step()$scores$total), ask(peer, "step")[2], tolerance = 1e-4))
  times <- replicate(runs, c(rested(seconds_per_call(step)), rested(ask(peer, "step")[1])))
  seconds <- apply(times, 1, median)
  case <- paste0("Grid, ", format(5^horizon, big.mark = ","), " policies, against ", peer)
  result_row(case, seconds[1], seconds[2], seconds[2] / seconds[1], if (on_cpu) target else NA, "x")
}

#' @param case String.
#' @param step Function.
#' @param batch,agents Whole numbers.
#' @param target Number: the most microseconds for an agent, or `NA`.
timed <- function(case, step, batch, agents = 1, target = NA) {
  seconds <- alternating_medians(list(step), runs, if (simulating()) 1 else batch)
  result_row(
    case, seconds, NA, seconds / agents * 1e6, if (on_cpu) target else NA, "us an agent", TRUE
  )
}

file <- tempfile()
writeBin(c(likelihood, moves, preferences), file)
peers <- start_peers(folder, "agent_peers.py", "inferactively-pymdp", file, horizon)
maze <- make_maze()
learner <- make_maze(a = lapply(maze$A, `+`, 1), b = lapply(maze$B, `+`, 1))
learner <- efe_observe(efe_act(learner, "cue"), c(4, 1, 1))
wants <- array(rbind(0, runif(1e4, 0, 4), -3), c(3, 1, 1e4))
report(
  "A step of an agent; the peers are pymdp's NumPy and compiled JAX agents",
  versus_pymdp("NumPy", peers$ask, 100), versus_pymdp("JAX", peers$ask, 1),
  timed("T-maze", stepping(maze, c(1, 1, 1)), 1000, target = 200),
  timed("T-maze, learning from an observation", function() efe_learn(learner), 1000),
  timed(
    "10,000 T-mazes, each with its own preferences",
    stepping(make_maze(C = list(reward = wants)), c(1, 1, 1)), 1, 1e4
  )
)
invisible(peers$stop())
