# Loads the harness that the audits and the performance gate share. Source it with `chdir = TRUE`.

library(gpuarray)
tools_folder <- dirname(getwd())
source("../benchmark/harness.R", local = TRUE)
for (file in setdiff(list.files(pattern = "[.]R$"), "load.R")) {
  source(file, local = TRUE)
}
