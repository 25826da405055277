# Audits the routes and values of casts and broadcasts.
#
#   Rscript tools/audit_gpuarray_cast_broadcast_routes.R [--repeats=8] [--baseline=CSV]
#     [--write-baseline=CSV] [--profile=closeout|targeted-drop]
#
# docs/audits.md describes the gates.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_audit(cast_broadcast_audit)
