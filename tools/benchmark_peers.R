# Times the installed gpuarray against its peers, and prints Markdown tables.
#
#   Rscript tools/benchmark_peers.R [--backend=cpu|cuda] [--runs=15] [--scale=1]
#
# A missed target is reported, and is not a failure. docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- file.path(dirname(script), "benchmark")
for (file in list.files(folder, "[.]R$", full.names = TRUE)) {
  source(file)
}

flags <- parse_flags(list(backend = "cpu", runs = "15", scale = "1"))
runs <- as.integer(flags$runs)
scale <- as.double(flags$scale)
gpu_options(backend = flags$backend, threads = 2, fallback = "error")
set.seed(1)
cat("```\n")
gpu_info()
cat("```\n")

if (flags$backend == "cpu") {
  report("CPU backend, 2 threads; the peer is base R", rbind(
    cpu_arrays(runs, scale), cpu_products(runs, scale), cpu_updates(runs, scale),
    small_operations(runs, ceiling(2e4 * scale), target = 8, waiting = TRUE), temporaries(scale)
  ))
} else {
  elements <- 1000 * ceiling(2e5 * scale)
  order <- ceiling(8192 * sqrt(scale))
  batch <- if (simulating()) 1 else 10
  peers <- measure_peers(folder, elements, order)
  report("CUDA backend; the peer is CuPy, where installed", rbind(
    gpu_bandwidth(runs, batch, elements, peers), gpu_products(runs, batch, order, peers),
    small_operations(runs, ceiling(5000 * scale), target = 15, waiting = FALSE)
  ))
}
