# Audits the routes and values of i32 products and sums.
#
#   Rscript tools/audit_gpuarray_i32_routes.R [--repeats=8] [--baseline=CSV]
#     [--write-baseline=CSV] [--profile=closeout|targeted-drop]
#
# docs/audits.md describes the gates.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_audit(i32_audit)
