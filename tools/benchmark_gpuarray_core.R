# Times a cast, a broadcast, a sum and a product, and compares them with a baseline.
#
#   Rscript tools/benchmark_gpuarray_core.R [--runs=5] [--warmup=2] [--n=1048576] [--m=512]
#     [--k=512] [--p=512] [--baseline=CSV] [--write-baseline=CSV]
#
# docs/audits.md describes the gates.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_timing()
