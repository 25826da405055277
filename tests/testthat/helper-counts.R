# What `expr` asks of the simulated devices: a list of the counts that tools/cudasim/README.md
# describes, with a data frame of the `kernels` that it launched, and its `value`.
device_counts <- function(expr) {
  driver <- dyn.load(file.path(Sys.getenv("CUDASIM_BUILD"), "lib", "libcuda.so.1"))
  files <- c(tempfile(), tempfile())
  on.exit(unlink(files))
  take <- function() .C(getNativeSymbolInfo("cudasim_take_counts", driver), files)
  gpu_sync()
  take()
  value <- expr
  .Call(gpuarray:::C_settle_unused)
  take()
  c(utils::read.csv(files[1]), list(kernels = utils::read.csv(files[2]), value = value))
}
