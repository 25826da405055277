# Counts what operations and scripts ask of the simulator, and what NVRTC makes of their kernels.
#
#   tools/with-cudasim Rscript tools/audit_gpuarray_budgets.R [--baselines=FOLDER]
#     [--write-baselines=FOLDER] [--cases=REGEX]
#
# docs/audits.md describes the gate.

# Few multiprocessors make small arrays take the paths that large ones take on a real card. With an
# H100's memory, no collection falls inside a case.
Sys.setenv(CUDASIM_DEVICES = 1, CUDASIM_SMS = 4, CUDASIM_MEMORY_MB = 81920, CUDASIM_SEED = 1)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "gates", "load.R"), chdir = TRUE)
run_budgets()
