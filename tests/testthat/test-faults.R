# What happens when the device fails. Only the simulator can be told to.

test_that("a failed launch gives the CPU's answer, labelled FB007", {
  skip_if_not(on_simulator(), "needs the simulator")
  plain <- matrix(1:5000 / 2, 100)
  x <- g(plain)
  operations <- list(
    function(x) x * 2, t, function(x) x[x > 9], function(x) `[<-`(x, c(3, 3), value = 1:2)
  )
  for (operation in operations) {
    for (launch in 1:3) {
      trace <- with_variable("CUDASIM_FAIL_LAUNCH", launch, gpu_trace(operation(x)))
      expect_values(attr(trace, "value"), operation(plain))
      expect_identical(startsWith(trace$route, "cpu_"), trace$reason %in% "FB007")
      expect_true(launch > 1 || "FB007" %in% trace$reason)
      expect_values(x, plain)
    }
  }
  local_gpu_options(fallback = "error")
  expect_error(with_variable("CUDASIM_FAIL_LAUNCH", 1, gpu_write(x, 0)), "FB007.*cuLaunchKernel",
    class = "gpuarray_fallback"
  )
  expect_values(x, plain)
})

test_that("an operation of several launches can fail at any of them", {
  skip_if_not(on_simulator(), "needs the simulator")
  set.seed(2)
  plain <- matrix(rnorm(3000), 100)
  x <- g(plain)
  smooth <- function(x) sum(exp(x) * 2)
  kernel <- gpu_kernel(smooth)
  operations <- list(
    sort, cumsum, function(x) rowsum(x, rep(1:4, 25)), function(x) solve(x[1:30, ]),
    function(x) svd(t(x))$d, function(x) if (is.GPUArray(x)) kernel(x) else smooth(x)
  )
  for (operation in operations) {
    for (launch in c(1, 2, 5)) {
      trace <- with_variable("CUDASIM_FAIL_LAUNCH", launch, gpu_trace(operation(x)))
      expect_values(attr(trace, "value"), operation(plain), tolerance = 1e-9)
      expect_true(launch > 1 || "FB007" %in% trace$reason)
    }
  }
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
  expect_identical(route_using(file.path(entry, "not-a-folder")), right)
})
