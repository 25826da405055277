# Times the installed gpuarray against its peers, and prints Markdown tables.
#
#   Rscript tools/benchmark_peers.R [--backend=cpu|cuda]
#     [--cases=all|operations|fusion|distributions|gradients|statistics|ordinary|workloads]
#     [--runs=15] [--scale=1] [--scripts=REGEX]
#
# --scripts chooses among the whole scripts, and among the calls of distributions and statistics.
# A missed target is reported, and is not a failure. docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- file.path(dirname(script), "benchmark")
for (file in list.files(folder, "[.]R$", full.names = TRUE)) {
  source(file)
}

flags <- parse_flags(list(backend = "cpu", cases = "all", runs = "15", scale = "1", scripts = "."))
groups <- c(
  "operations", "fusion", "distributions", "gradients", "statistics", "ordinary", "workloads"
)
cases <- match.arg(flags$cases, c("all", groups))
runs <- as.integer(flags$runs)
scale <- as.double(flags$scale)
# The heap that one group leaves behind would change the next one's times, and the peer's.
if (cases == "all" && flags$backend == "cpu") {
  for (group in groups) {
    again <- c(shQuote(script), commandArgs(trailingOnly = TRUE), paste0("--cases=", group))
    stopifnot(system2(file.path(R.home("bin"), "Rscript"), again) == 0)
  }
  quit()
}
on_cpu <- start_benchmark(flags$backend)

if (cases == "operations" && on_cpu) {
  report("CPU backend, 2 threads; the peer is base R", rbind(
    cpu_arrays(runs, scale), cpu_products(runs, scale), cpu_updates(runs, scale),
    small_operations(runs, ceiling(2e4 * scale), target = 8, waiting = TRUE), temporaries(scale)
  ))
} else if (cases %in% c("all", "operations")) {
  elements <- 1000 * ceiling(2e5 * scale)
  order <- ceiling(8192 * sqrt(scale))
  batch <- if (simulating()) 1 else 10
  peers <- measure_peers(folder, "arrays", c(elements, order))
  report(
    "CUDA backend; the peer is CuPy, where installed", gpu_bandwidth(runs, batch, elements, peers),
    small_operations(runs, ceiling(5000 * scale), target = 15, waiting = FALSE),
    gpu_copies(runs, elements / 4), gpu_products(runs, batch, order, peers)
  )
}
if (cases == "fusion" && on_cpu) {
  report("Plain operators; the peer is the faster of JAX and numexpr")
  versus_compilers(folder, runs, scale)
  report("Recurrences; the peer is R's byte code", kernel_recurrence(runs, scale))
}
if (cases %in% c("all", "distributions")) {
  report_distributions(folder, runs, scale, flags$scripts, on_cpu)
}
if (cases %in% c("all", "gradients")) {
  report("Value and gradient together")
  large_gradients(folder, runs, scale, on_cpu)
  if (on_cpu) {
    report_rows(rbind(small_gradients(runs), long_tapes(runs, scale)))
  }
}
if (cases %in% c("all", "statistics")) {
  report_statistics(folder, min(runs, 9), scale, flags$scripts, on_cpu)
}
if (cases == "ordinary" && on_cpu) {
  batch <- ceiling(20000 * scale)
  report("Masks on plain values; the peer is the original", mask_costs(runs, batch))
  report("16 elements; the peer is an empty S3 method", small_operators(runs, batch))
  report("Statistics of 60 rows; the peer is base R", small_statistics(runs, batch))
  report("Functions that are left to base R", left_to_base(runs, scale))
  report("R's own code, lent; the peer is base R", rbind(
    lent_functions(runs, scale), readme_example(runs, scale)
  ))
}
if (cases %in% c("all", "workloads")) {
  fixtures <- file.path(dirname(script), "..", "tests", "testthat", "fixtures")
  size <- if (on_cpu) scale else 10 * scale
  report_workloads(
    "Whole-array scripts", file.path(fixtures, "workloads.R"), flags$scripts, min(runs, 5), size,
    least = function(name) if (!on_cpu) NA else if (name == "nmf") 2 else 0.9,
    mean_target = if (on_cpu) 4.5 else if (size == 10) 30 else NA
  )
  # Most of their time is the host's, whichever the backend.
  if (on_cpu) {
    report_workloads(
      "Mixed scripts", file.path(fixtures, "scripts.R"), flags$scripts, min(runs, 5), size,
      least = function(name) {
        switch(name, gibbs = , rolling = 0.25, pde = 8, mle_counts = 6, matern_gp = 3, 0.85)
      },
      mean_target = 2.5
    )
  }
}
