settled_memory <- function(...) {
  invisible(gc())
  gpu_memory(...)
}

test_that("gpu_memory counts arrays as they come and go", {
  before <- settled_memory(reset_peak = TRUE)
  expect_named(before, c("in_use", "cached", "peak", "live_buffers"))
  x <- gpu_zeros(n = 1e5)
  y <- gpu_zeros(n = 1e5, dtype = "f32")
  expect_identical(gpu_memory()$in_use - before$in_use, 1.2e6)
  expect_identical(gpu_memory()$live_buffers - before$live_buffers, 2)
  gpu_free(x)
  expect_identical(gpu_memory()$in_use - before$in_use, 4e5)
  rm(y)
  after <- settled_memory()
  expect_identical(after$in_use, before$in_use)
  expect_identical(after$peak - before$in_use, 1.2e6)
  expect_gte(after$cached, 1.2e6)
  expect_identical(gpu_memory(trim = TRUE)$cached, 0)
})

test_that("8 GB of temporaries peak under 600 MB with no call to gc()", {
  # The simulator would take minutes over the arithmetic, so there the temporaries are uploads.
  used <- in_new_process(data = list(simulated = on_simulator()), {
    plain <- numeric(1e6)
    x <- gpu_array(plain)
    for (i in 1:1000) y <- if (simulated) gpu_array(plain) else x + i
    resident <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
    list(pool = gpu_memory()$peak, process = 1024 * as.numeric(gsub("\\D", "", resident)))
  })
  # A large card allows a part of its free memory.
  expect_lt(used$pool, if (on_gpu()) max(600e6, gpu_devices()$memory[1] / 7) else 600e6)
  if (!on_gpu()) {
    expect_lt(used$process, 600e6)
  }
})

test_that("dead arrays are collected before the limit is called reached", {
  local_gpu_options(memory_limit = settled_memory()$in_use + 5e5)
  x <- gpu_ones(n = 1e4)
  for (i in 1:30) {
    x <- x + 1
  }
  expect_route(x, "arith")
  expect_identical(x[[1]], 31)
})

test_that("past the limit a GPU falls back with FB006, and the CPU raises an error", {
  x <- g(1:1e5 / 2)
  falls_back <- on_gpu()
  local_gpu_options(memory_limit = settled_memory()$in_use + 1e5)
  if (falls_back) {
    y <- x * 2
    expect_identical(gpu_route(y), list(route = "cpu_arith", reason = "FB006", device = "cpu"))
    expect_identical(gpu_route(y + y)$reason, "FB006")
    expect_values(y, 1:1e5 + 0)
    gpu_options(fallback = "error")
    expect_error(x * 2, "FB006", class = "gpuarray_fallback")
  } else {
    expect_error(x * 2, "memory_limit", class = "gpuarray_memory")
  }
  expect_values(x, 1:1e5 / 2)
})

test_that("errors, and handlers that leave, leak nothing", {
  x <- g(matrix(-1, 50, 50))
  before <- settled_memory()
  try(x[g(c(1, 99)), ], silent = TRUE)
  try(x[g(1:3), ] <- 1:7, silent = TRUE)
  tryCatch(sqrt(x), warning = function(warning) NULL)
  expect_identical(settled_memory()[c("in_use", "live_buffers")], before[c(1, 4)])
})

test_that("another object's finalizer cannot reach a released array", {
  outcomes <- character()
  for (array_first in c(TRUE, FALSE)) {
    holder <- new.env()
    if (array_first) holder$x <- g(1:100)
    reg.finalizer(holder, function(holder) {
      outcomes <<- c(outcomes, tryCatch(sum(holder$x), gpuarray_freed = function(error) "freed"))
    })
    if (!array_first) holder$x <- g(1:100)
    rm(holder)
    invisible(gc())
  }
  expect_length(outcomes, 2)
  expect_true(all(outcomes %in% c("5050", "freed")))
})

test_that("results too large for the caches are right", {
  skip_if(on_simulator(), "too slow to simulate")
  set.seed(1)
  x <- matrix(rnorm(2001 * 1603), 2001)
  expect_like_base(`+`, x, 1, resident = 1)
  expect_like_base(t, x)
  expect_like_base(t, rbind(x, x) > 0)
  expect_like_base(cumsum, x, with = list(tolerance = 1e-12, absolute = 1e-11))
  expect_like_base(apply, x, 2, cummax, resident = 1)
  expect_like_base(sort, x)
})

test_that("lengths past 2^31 work", {
  skip_if_not(nzchar(Sys.getenv("GPUARRAY_TEST_LONG")), "needs 18 GB; set GPUARRAY_TEST_LONG")
  n <- 2^31 + 1000
  x <- gpu_ones(n = n, dtype = "i32")
  on.exit(settled_memory(trim = TRUE))
  expect_identical(length(x), n)
  x[c(n, n - 5, n)] <- c(0L, -4L, 7L)
  expect_identical(sum(x), n + 1)
  expect_values(gpu_argmax(x), n)
  expect_values(x[(n - 6):n], c(1L, -4L, 1L, 1L, 1L, 1L, 7L))
  expect_output(print(x), "2147484648")
  mask <- x != 1L
  expect_values(x[mask], c(-4L, 7L))
  gpu_free(mask)
  dim(x) <- c(n / 8, 8)
  expect_values(gpu_max(x, dims = 1), c(rep(1L, 7), 7L))
  expect_values(x[n / 8, ], c(rep(1L, 7), 7L))
  expect_route(x[n / 8, ], "slice")
  rm(x)
})

test_that("a full cache gives up the blocks that have lain longest", {
  skip_if(on_gpu(), "needs the CPU backend")
  cached <- in_new_process({
    invisible(lapply(1:50, function(i) gpu_rand(1e6)))
    gc()
    full <- gpu_memory()$cached
    invisible(lapply(1:10, function(i) gpu_rand(7e5)))
    gc()
    before <- gpu_memory()$cached
    kept <- lapply(1:10, function(i) gpu_rand(7e5))
    c(full = full, reused = before - gpu_memory()$cached)
  })
  expect_lt(cached[["full"]], 50 * 8e6)
  expect_gte(cached[["reused"]], 10 * 8 * 7e5)
})
