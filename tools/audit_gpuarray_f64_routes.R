# Audits the routes and values of f64 products and reductions.
#
#   Rscript tools/audit_gpuarray_f64_routes.R [--repeats=8] [--baseline=CSV]
#     [--write-baseline=CSV] [--profile=closeout|targeted-drop] [--allow-gpu-probe=0|1]
#     [--lock-timeout=300]
#
# docs/audits.md describes the gates.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_audit(f64_audit)
