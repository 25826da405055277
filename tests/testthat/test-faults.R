# What happens when the device fails. Only the simulator can be told to.

test_that("any launch or allocation of any family may fail, and no buffer is leaked", {
  skip_if_not(on_simulator(), "needs the simulator")
  # One failed allocation is only retried, so from the nth on they all fail.
  faults <- list(FB007 = list("CUDASIM_FAIL_LAUNCH", 0), FB006 = list("CUDASIM_FAIL_ALLOC", 1))
  # Each such failure makes the pool collect, which is slow in a process as large as the suite's.
  seen <- in_new_process(data = list(folder = normalizePath(test_path()), faults = faults), {
    setwd(folder)
    lapply(sprintf("helper-%s.R", c("lanes", "oracle", "efe", "signal", "faults")), source)
    gpu_capabilities()
    # Thousands of full collections would take minutes, and the sweep makes one before each run.
    utils::assignInNamespace("collect_garbage", function(full) gc(full = FALSE), "gpuarray")
    outcomes <- lapply(faults, function(fault) {
      lapply(fault_cases, sweep_faults, fault[[1]], fault[[2]])
    })
    # Objects that hold arrays, such as models, let go of them only when they are collected.
    for (round in 1:2) gc()
    list(outcomes = outcomes, live_buffers = gpu_memory()$live_buffers)
  })
  for (reason in names(faults)) {
    for (name in names(fault_cases)) {
      # Another library's memory cannot be read by the CPU, and a tensor there stays there.
      wanted <- c(reason, if (name == "dlpack") c("FB009", "gpuarray_device"))
      expect_identical(seen$outcomes[[reason]][[name]], list(reasons = wanted), label = name)
    }
  }
  expect_identical(seen$live_buffers, 0)
})

test_that("the sweeps cover every family of route", {
  skip_if_not(on_gpu(), "needs a GPU")
  arrays <- lapply(fault_data, gpu_array)
  routes <- unlist(lapply(fault_cases, function(case) gpu_trace(eval(case$ours, arrays))$route))
  families <- c(
    "array", "fill", "random", "arith", "math", "compare", "logic", "cast", "broadcast", "kernel",
    "reduce", "matmul", "crossprod", "tcrossprod", "transpose", "slice", "gather", "scatter",
    "which",
    "bind", "scan", "sort", "tabulate", "rowsum", "dist", "solve", "backsolve", "chol", "chol2inv",
    "determinant", "qr", "svd", "eigen", "predict", "efe", "fft", "convolve", "dlpack",
    "match", "sparse", "filter", "stft", "istft", "welch", "resample"
  )
  expect_identical(setdiff(paste0("gpu_", families), routes), character())
})

test_that("with fallback = \"error\" a failure is an error, before any data changes", {
  skip_if_not(on_simulator(), "needs the simulator")
  x <- g(1:5000 / 2)
  local_gpu_options(fallback = "error")
  expect_error(with_variable("CUDASIM_FAIL_LAUNCH", 1, gpu_write(x, 0)), "FB007.*cuLaunchKernel",
    class = "gpuarray_fallback"
  )
  expect_values(x, 1:5000 / 2)
})

test_that("one failed allocation is retried, and a full device falls back with FB006", {
  skip_if_not(on_simulator(), "needs the simulator")
  gpu_memory(trim = TRUE)
  expect_route(with_variable("CUDASIM_FAIL_ALLOC", 1, gpu_ones(n = 12345)), "fill")
  full <- with_variable("CUDASIM_MEMORY_MB", 1, gpu_ones(n = 1e6))
  expect_identical(gpu_route(full), list(route = "cpu_fill", reason = "FB006", device = "cpu"))
  expect_identical(sum(full), 1e6)
})

test_that("after a fatal error new work runs on the CPU, and lost arrays say so", {
  skip_if_not(on_simulator(), "needs the simulator")
  seen <- in_new_process(env = c("CUDASIM_DEVICES=1", "CUDASIM_QUIET=1"), {
    x <- gpu_array(numeric(5e6))
    Sys.setenv(CUDASIM_TIMEOUT = -1)
    failure <- tryCatch(sum(x), error = identity)
    list(
      failure = failure, lost = tryCatch(gpu_read(x), error = identity),
      route = gpu_route(gpu_ones(2) + 1), available = gpu_available()
    )
  })
  expect_s3_class(seen$failure, "gpuarray_device")
  expect_match(conditionMessage(seen$lost), "lost with cuda:0")
  expect_identical(seen$route, list(route = "cpu_arith", reason = "FB008", device = "cpu"))
  expect_false(seen$available)
})

test_that("host work in hand when the device is lost is finished on the CPU", {
  skip_if_not(on_simulator(), "needs the simulator")
  seen <- in_new_process(env = "CUDASIM_DEVICES=1", data = loan_case, {
    forest <- gpu_forest(model, levels)
    kept <- gpu_array(1:3)
    Sys.setenv(CUDASIM_FAIL_LAUNCH = 1, CUDASIM_FAULT = "fatal")
    trace <- gpu_trace(list(predict(forest, data), predict(forest, data)))
    uses <- list(
      function() kept + 1, function() print(kept), function() rev(unclass(kept)),
      function() serialize(kept, NULL)
    )
    errors <- lapply(uses, function(use) tryCatch(capture.output(use()), error = identity))
    list(values = attr(trace, "value"), reasons = trace$reason, errors = errors)
  })
  for (value in seen$values) {
    expect_close(value, loan_answer, loan_case$tolerance)
    expect_identical(attr(value, "gpu_fallback"), "cpu_predict")
  }
  expect_identical(seen$reasons, c("FB008", "FB008"))
  for (error in seen$errors) {
    expect_s3_class(error, "gpuarray_device")
    expect_match(conditionMessage(error), "lost with cuda:0")
  }
})

test_that("compiled kernels are kept on disk, and a damaged or missing cache is harmless", {
  skip_if_not(on_gpu(), "needs a GPU")
  route_using <- function(folder) {
    in_new_process(env = paste0("GPUARRAY_CACHE_DIR=", shQuote(folder)), {
      x <- gpu_array(1:3) * 2L
      c(attr(x, "gpu_fallback"), gpu_read(x))
    })
  }
  right <- c("gpu_arith", 2, 4, 6)
  folder <- tempfile()
  expect_identical(route_using(folder), right)
  entry <- list.files(folder, full.names = TRUE)
  expect_length(entry, 1)
  whole <- readBin(entry, "raw", file.size(entry))
  writeBin(replace(whole, 20, !whole[20]), entry)
  expect_identical(route_using(folder), right)
  expect_identical(readBin(entry, "raw", file.size(entry)), whole)
  writeBin(whole[1:5], entry)
  expect_identical(route_using(folder), right)
  unlink(entry)
  dir.create(entry)
  expect_identical(route_using(folder), right)
  expect_identical(list.files(folder, full.names = TRUE), entry)
  # The first cannot be made, and not even root can write in the second.
  for (unwritable in c("/dev/null/kernels", "/proc/self")) {
    expect_identical(route_using(unwritable), right)
  }
})

test_that("two processes may fill one kernel cache at once", {
  skip_if_not(on_gpu(), "needs a GPU")
  folder <- tempfile()
  cluster <- with_variable("GPUARRAY_CACHE_DIR", folder, parallel::makeCluster(2))
  on.exit(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, eval, call(".libPaths", .libPaths()))
  results <- parallel::clusterEvalQ(cluster, {
    x <- gpuarray::gpu_array(1:4 / 2)
    list(x + x, x * x, exp(x), x > 1)
  })
  x <- 1:4 / 2
  for (result in results) {
    Map(expect_values, result, list(x + x, x * x, exp(x), x > 1), tolerance = 1e-15)
    expect_true(all(startsWith(vapply(result, attr, "", "gpu_fallback"), "gpu_")))
  }
  expect_identical(tools::file_ext(list.files(folder)), rep("cubin", 4))
})
