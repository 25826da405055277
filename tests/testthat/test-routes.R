test_that("gpu_route gives the route, the reason and the device", {
  route <- gpu_route(g(1:3) + 1L)
  expect_named(route, c("route", "reason", "device"))
  if (on_gpu()) {
    expect_identical(route, list(route = "gpu_arith", reason = NA_character_, device = "cuda:0"))
  } else {
    expect_match(route$reason, "^FB00[19]$")
  }
  chosen <- list(route = "cpu_arith", reason = "FB009", device = "cpu")
  expect_identical(gpu_route(g(1:3, device = "cpu") + 1L), chosen)
  expect_identical(gpu_route(1:3)$device, "host")
  local_gpu_options(backend = "cpu")
  expect_identical(gpu_route(g(1:3) + 1L), chosen)
})

test_that("with no GPU the reason is FB001, which the fallback option covers", {
  hidden <- c("CUDASIM_DEVICES=0", "CUDA_VISIBLE_DEVICES=", "GPUARRAY_BACKEND=auto")
  seen <- in_new_process(env = hidden, {
    x <- gpu_array(1:3)
    gpu_options(fallback = "warn")
    warning <- tryCatch(x + 1L, warning = identity)
    gpu_options(fallback = "error")
    list(
      route = gpu_route(x), warning = warning, error = tryCatch(gpu_write(x, 0), error = identity),
      values = gpu_read(x), printed = capture.output(x), info = capture.output(gpu_info()),
      available = gpu_available(), chosen = gpu_read(gpu_ones(1, device = "cpu") + 1),
      named = tryCatch(gpu_array(1, device = "cuda"), error = identity)
    )
  })
  expect_identical(seen$route, list(route = "cpu_array", reason = "FB001", device = "cpu"))
  expect_s3_class(seen$warning, "gpuarray_fallback")
  expect_s3_class(seen$error, "gpuarray_fallback")
  expect_match(conditionMessage(seen$error), "FB001")
  expect_identical(seen$values, 1:3)
  expect_identical(seen$printed[2], "[1] 1 2 3")
  expect_match(paste(seen$info, collapse = " "), "not in use: .*(install|nvidia-smi)")
  expect_false(seen$available)
  expect_identical(seen$chosen, 2)
  expect_s3_class(seen$named, "gpuarray_device")
})

test_that("the fallback option covers host reads, but not reads that were asked for", {
  x <- g(diag(10), device = if (!on_gpu()) "cpu")
  local_gpu_options(fallback = "warn")
  expect_warning(expect_true(is.unsorted(x)), "is.unsorted", class = "gpuarray_fallback")
  expect_warning(.colSums(x, 10, 10), "host_read", class = "gpuarray_fallback")
  gpu_options(fallback = "error")
  expect_error(.colSums(x, 10, 10), "host_read", class = "gpuarray_fallback")
  expect_identical(as.matrix(x), diag(10))
  expect_identical(sum(x), 10)
  expect_output(print(x))
  expect_type(serialize(x, NULL), "raw")
})

test_that("options are set one by one, checked, and restored", {
  local_gpu_options(strict_index = TRUE)
  before <- gpu_options()
  old <- gpu_options(threads = 1, fallback = "warn")
  expect_identical(old, before)
  expect_identical(getOption("gpuarray.fallback"), "warn")
  expect_true(getOption("gpuarray.strict_index"))
  do.call(gpu_options, old)
  expect_identical(gpu_options(), before)
  bad <- list(backend = "gpu", fallback = NA, strict_index = "no", threads = 0, memory_limit = -1)
  for (name in names(bad)) {
    expect_error(do.call(gpu_options, bad[name]), name, class = "gpuarray_argument")
    expect_identical(gpu_options(), before)
  }
})

test_that("environment variables give the defaults", {
  seen <- in_new_process(env = c("GPUARRAY_BACKEND=cpu", "GPUARRAY_NUM_THREADS=1"), {
    list(reason = gpu_route(gpu_ones(1))$reason, threads = gpu_options()$threads)
  })
  expect_identical(seen, list(reason = "FB009", threads = 1L))
  error <- in_new_process(tryCatch(gpu_ones(1), error = identity), env = "GPUARRAY_BACKEND=metal")
  expect_match(conditionMessage(error), "\"metal\"")
})

test_that("gpu_info reports the machine", {
  expect_output(info <- gpu_info(), "CUDA backend.*CPU backend.*SIMD.*BLAS")
  expect_identical(info$default_device, gpu_device(g(1)))
  expect_identical(gpu_available(), nrow(gpu_devices()) > 0)
  expect_null(gpu_sync())
})

test_that("a CPU array joins a GPU one, and arrays move on request", {
  skip_if_not(on_gpu(), "needs a GPU")
  on_cpu <- g(1:3, device = "cpu")
  expect_route(on_cpu + g(1:3), "arith")
  expect_values(`[<-`(on_cpu, 2, value = g(9L)), c(1L, 9L, 3L))
  expect_identical(gpu_device(g(on_cpu)), "cpu")
  moved <- g(g(on_cpu, "f32", "cuda"), "f64", "cpu")
  expect_identical(gpu_device(moved), "cpu")
  expect_values(moved, c(1, 2, 3))
})

test_that("operands on two GPUs are an error that names the remedy", {
  skip_if(!on_gpu() || nrow(gpu_devices()) < 2, "needs two GPUs")
  first <- g(diag(2))
  second <- g(first, device = "cuda:1")
  expect_identical(gpu_device(second %*% second + 1), "cuda:1")
  expect_values(second %*% second + 1, diag(2) + 1)
  expect_error(first + second, "gpu_array\\(x, device = ", class = "gpuarray_device")
})

test_that("work on arrays that were put on the CPU stays there, with all that it makes", {
  set.seed(1)
  x <- g(matrix(rnorm(600), 200), device = "cpu")
  trace <- gpu_trace(with_device_versions(list(
    lm(x[, 1] ~ x[, -1]), apply(x, 2, rank), tapply(x[, 1], rep(1:4, 50), median), qr.Q(qr(x))
  )))
  expect_identical(unique(trace$reason[trace$route != "cpu_read"]), "FB009")
})
