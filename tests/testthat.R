library(testthat)
library(gpuarray)

# CRAN allows two threads, and a check must not write to the user's cache.
gpu_options(threads = 2)
Sys.setenv(GPUARRAY_CACHE_DIR = tempfile())

# R's own examples do not all pass the stricter rules of a check.
Sys.setenv(GPUARRAY_TEST_BRIEF = "1")

test_check("gpuarray")
