# Audits the routes and values of indexing.
#
#   Rscript tools/audit_gpuarray_index_routes.R [--repeats=8] [--baseline=CSV]
#     [--write-baseline=CSV] [--profile=targeted-drop|closeout]
#
# docs/audits.md describes the gates.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_audit(index_audit)
