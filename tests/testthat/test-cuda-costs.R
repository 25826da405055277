# What work costs the host and the driver, by the simulator's counts. The budgets under
# docs/BASELINES hold every count where it is; these tests hold the reasons for some.
skip_if_not(on_simulator(), "needs the simulator")
set.seed(14)

test_that("copies of any length pass through pinned memory, and a small upload does not wait", {
  slot <- 2^19
  for (n in c(2, slot - 1, slot + 1, 5 * slot + 3)) {
    x <- runif(n)
    counts <- device_counts(gpu_read(gpu_array(x)))
    expect_identical(counts$value, x)
    expect_identical(counts$pageable_copies, 0L)
  }
  # Many are queued at once, and none may overwrite another before it has gone.
  parts <- lapply(1:40, function(i) runif(70001))
  expect_identical(device_counts(lapply(parts[1:5], gpu_array))$waits, 0L)
  expect_identical(lapply(lapply(parts, gpu_array), gpu_read), parts)
  expect_identical(with_variable("CUDASIM_LAG", 1, gpu_read(gpu_array(x))), x)
})

test_that("copies still work where memory cannot be pinned", {
  seen <- in_new_process(env = "CUDASIM_PINNED_MB=0", data = list(counted = device_counts), {
    counted(gpu_read(gpu_array(1:2e6)))
  })
  expect_identical(seen$value, 1:2e6)
  expect_gte(seen$pageable_copies, 2)
})

test_that("the driver's pool keeps its memory across waits", {
  seen <- in_new_process(env = "CUDASIM_MEMORY_MB=32", data = list(counted = device_counts), {
    # These are more than our own pool keeps on so small a card.
    round <- function() {
      lapply(lapply(1:30, function(i) gpu_array(numeric(1e5))), gpu_free)
      gpu_sync()
    }
    c(counted(round())$mappings, counted(round())$mappings)
  })
  expect_gt(seen[1], 5)
  expect_identical(seen[2], 0L)
})

test_that("the garbage allowed follows the card's free memory", {
  loop <- function(taken) {
    in_new_process(env = c("CUDASIM_MEMORY_MB=81920", paste0("CUDASIM_TAKEN_MB=", taken)), {
      collections <- 0
      count <- function() collections <<- collections + 1
      trace("collect_garbage", as.call(list(count)), where = asNamespace("gpuarray"), print = FALSE)
      plain <- numeric(1e6)
      for (i in 1:100) y <- gpu_array(plain)
      list(collections = collections, peak = gpu_memory()$peak, device = gpu_device(y))
    })
  }
  expect_identical(loop(0)$collections, 0)
  crowded <- loop(81000)
  expect_gte(crowded$collections, 3)
  expect_lt(crowded$peak, 400e6)
  expect_identical(crowded$device, "cuda:0")
})

test_that("work that is shared out among blocks plans no more than the card holds at once", {
  x <- g(runif(3e5))
  counts <- device_counts(list(sort(x[1:1e5]), median(x), cumsum(x), sum(x), which(x > 0.5)))
  planned <- c(
    "count_digits", "move_keys", "narrow_ranks", "scan", "reduce_by_warps", "write_positions"
  )
  kernels <- counts$kernels[match(planned, counts$kernels$kernel), ]
  expect_true(all(kernels$blocks <= kernels$resident & kernels$blocks > kernels$resident / 2))
  expect_gt(length(unique(kernels$resident)), 2)
})

test_that("a number on the CPU reaches a kernel as an argument, and is still an array", {
  x <- g(matrix(1:6 / 4, 2), "f32")
  for (number in list(2.5, NA_real_, NaN, 3L, NA, 2i)) {
    on_cpu <- gpu_array(number, device = "cpu")
    uses <- function(x, y) list(x * y, `[<-`(x, 2, value = y), c(x, y))
    counts <- device_counts(uses(x, on_cpu))
    expect_identical(counts$uploads, 0L)
    Map(expect_values, counts$value, uses(gpu_read(x), number))
  }
  expect_identical(gpu_dtype(x * gpu_array(2.5, device = "cpu")), "f64")
})

test_that("solve waits at most twice, however many rounds the estimate takes", {
  waits <- vapply(c(10, rep(130, 12)), function(n) {
    a <- g(matrix(rnorm(n * n), n))
    b <- g(rnorm(n))
    device_counts(solve(a, b))$waits
  }, 0L)
  expect_identical(waits[1], 1L)
  expect_setequal(waits, 1:2)
})

test_that("a sort moves within 1.25 times the bytes of CUB's, and a scan reads its input once", {
  x <- g(rnorm(1e5))
  # CUB reads the keys to count them, and then reads and writes them for each of their bytes.
  expect_lt(device_counts(sort(x))$kernel_bytes / 1e5, 1.25 * (8 + 8 * 16))
  expect_lt(device_counts(cumsum(x))$kernel_bytes / 1e5, 17)
  expect_lt(device_counts(median(x))$kernel_bytes / 1e5, 32)
})

test_that("a workspace past 32 bits is asked for whole, and one on the host lasts until a wait", {
  a <- crossprod(matrix(rnorm(36), 6))
  # In 32 bits this would be the true size less 32 GB, which the card has.
  wide <- with_variable("CUDASIM_SOLVER_DEVICE_MB", 32768, svd(g(a))$d)
  expect_identical(gpu_route(wide)$reason, "FB006")
  expect_values(wide, svd(a)$d, tolerance = 1e-12)
  with_variable("CUDASIM_SOLVER_HOST_BYTES", 336, {
    expect_like_base(function(a) solve(a, 1:6), a, with = list(tolerance = 1e-9))
  })
})
