library(testthat)
library(gpuarray)

# CRAN allows two threads, and a check must not write to the user's cache.
gpu_options(threads = 2)
Sys.setenv(GPUARRAY_CACHE_DIR = tempfile())

test_check("gpuarray")
