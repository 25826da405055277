# Meeting a GPU for the first time. Only the simulator can be told to be a faulty one.
skip_if_not(on_simulator(), "needs the simulator")

# What a new process is told, and where its work then runs.
first_contact <- function(..., loader = NULL) {
  in_new_process(env = c("CUDASIM_QUIET=1", ...), loader = loader, {
    told <- character()
    note <- function(message) {
      told <<- c(told, conditionMessage(message))
      invokeRestart("muffleMessage")
    }
    options(warn = 2)
    withCallingHandlers(gpuarray_unusable = note, list(
      sum = gpu_array(1:3) + 1L, route = gpu_route(gpu_ones(2) * 2), available = gpu_available(),
      usable = gpu_devices()$usable, info = paste(capture.output(gpu_info()), collapse = " "),
      chosen = tryCatch(gpu_ones(1, device = "cuda:0"), gpuarray_device = conditionMessage),
      told = told
    ))
  })
}

expect_told_once <- function(seen, cause) {
  expect_length(seen$told, 1)
  for (text in c(seen$told, gsub(" +", " ", seen$info), seen$chosen)) {
    expect_match(text, cause)
  }
  expect_false(seen$available)
  expect_false(any(seen$usable))
  expect_identical(seen$route, list(route = "cpu_arith", reason = "FB001", device = "cpu"))
  expect_values(seen$sum, 2:4)
}

test_that("kernels compile with the toolkit off the loader's path, or else the cause is told", {
  libraries <- file.path(Sys.getenv("CUDASIM_BUILD"), "lib")
  path <- strsplit(Sys.getenv("LD_LIBRARY_PATH"), ":")[[1]]
  path <- path[lengths(lapply(path, list.files, "nvrtc")) == 0]
  off_path <- function(folder) {
    first_contact(
      paste0("LD_LIBRARY_PATH=", shQuote(paste(path, collapse = ":"))),
      paste0(c("CUDASIM_CACHE=", "GPUARRAY_CACHE_DIR="), shQuote(c(tempfile(), tempfile()))),
      paste0("GPUARRAY_CUDA_LIBDIR=", shQuote(folder)),
      loader = c("/lib64/ld-linux-x86-64.so.2", "--inhibit-cache")
    )
  }
  seen <- off_path(libraries)
  expect_identical(seen$route$route, "gpu_arith")
  expect_identical(seen$told, character())

  incomplete <- tempfile()
  dir.create(incomplete)
  file.symlink(file.path(libraries, c("libcuda.so.1", "libnvrtc.so.13")), incomplete)
  expect_told_once(off_path(incomplete), "did not compile.*libnvrtc-builtins")
})

test_that("a GPU that is there but unusable is told of once, with the cause", {
  expect_told_once(first_contact("CUDASIM_DRIVER_VERSION=11080"), "driver is for CUDA 11")
  expect_told_once(first_contact("CUDASIM_INIT_ERROR=803"), "SYSTEM_DRIVER_MISMATCH")
  expect_told_once(first_contact("CUDASIM_DEVICES=1", "CUDASIM_TAKEN_MB=4096"), "OUT_OF_MEMORY")
  crashing <- first_contact("CUDASIM_DEVICES=1", "CUDASIM_FAIL_LAUNCH=1", "CUDASIM_FAULT=fatal")
  expect_told_once(crashing, "ILLEGAL_ADDRESS")
})

test_that("work goes to the next GPU if the first fails its trial", {
  seen <- first_contact("CUDASIM_DEVICES=2", "CUDASIM_FAIL_LAUNCH=1")
  expect_match(seen$told, "^gpuarray cannot use cuda:0: cuLaunchKernel failed")
  expect_identical(seen$route$device, "cuda:1")
  expect_identical(seen$usable, c(FALSE, TRUE))
  expect_true(seen$available)
})

test_that("having no GPU is no fault, and nothing is told", {
  seen <- first_contact("CUDASIM_DEVICES=0")
  expect_identical(seen$told, character())
  expect_false(seen$available)
  expect_match(seen$chosen, "found no device")
})
