# The probes that f64 work must pass before it runs on a GPU.

classes <- c("matmul", "gemv", "gevm", "value_reduce", "arg_reduce")

# The reason for each class's route, after checking its values.
class_reasons <- function(dtype = "f64") {
  m <- matrix(c(3, 1, 4, 1, 5, 9, 2, 6, 5), 3)
  x <- g(m, dtype)
  v <- x[, 1]
  results <- list(x %*% x, x %*% v, v %*% x, gpu_sum(x, 1), gpu_argmax(x, 1))
  wanted <- list(m %*% m, m %*% m[, 1], m[, 1] %*% m, colSums(m), c(3L, 3L, 2L))
  Map(expect_values, results, wanted)
  vapply(results, function(result) gpu_route(result)$reason, "")
}

local_probes <- function(..., frame = parent.frame()) {
  gpu_capabilities(f64 = NA)
  if (...length() > 0) Sys.setenv(...)
  undo <- bquote({
    Sys.unsetenv(.(as.character(...names())))
    gpu_capabilities(f64 = NA)
    gpu_capabilities()
  })
  do.call(on.exit, list(undo, add = TRUE), envir = frame)
}

test_that("every class passes at every size, and a probe leaves no trace", {
  skip_if_not(on_gpu(), "needs a GPU")
  local_probes(GPUARRAY_F64_PROBE_MAX_SHAPES = if (on_simulator()) 2 else 9)
  local_gpu_options(fallback = "error")
  x <- g(diag(3))
  expect_identical(gpu_trace(x %*% x)$bytes_to_device, 0)
  expect_identical(gpu_options()$fallback, "error")
  expect_identical(class_reasons(), rep(NA_character_, 5))
  table <- gpu_capabilities()
  expect_identical(table$class, rep(classes, nrow(gpu_devices())))
  expect_true(all(table$usable & is.na(table$cause)))
})

test_that("a class that gives wrong values goes to the CPU with FB007, and stays there", {
  skip_if_not(on_simulator(), "needs the simulator")
  local_probes(CUDASIM_SINGLE_BLAS = 1)
  expect_identical(class_reasons(), c("FB007", "FB007", "FB007", NA, NA))
  Sys.unsetenv("CUDASIM_SINGLE_BLAS")
  expect_identical(class_reasons(), c("FB007", "FB007", "FB007", NA, NA))
  expect_identical(class_reasons("f32"), rep(NA_character_, 5))
  expect_match(gpu_capabilities()$cause[1], "wrong values at order 8")
  model <- efe_model(diag(2), diag(2), c(1, 1), 1, c(0, 0), 1)
  expect_identical(
    attr(efe_evaluate(model, 1:2, 1, array(0, c(2, 1, 1))), "gpu_fallback"), "cpu_efe"
  )
  local_gpu_options(fallback = "error")
  expect_error(class_reasons(), "FB007.*f64 matmul.*wrong values", class = "gpuarray_fallback")
})

test_that("only as many sizes are tried as is asked", {
  skip_if_not(on_simulator(), "needs the simulator")
  x <- g(diag(3))
  reason_when_third_fails <- function(shapes) {
    local_probes(GPUARRAY_F64_PROBE_MAX_SHAPES = shapes, CUDASIM_FAIL_LAUNCH = 3)
    reason <- gpu_route(x %*% x)$reason
    Sys.unsetenv("CUDASIM_FAIL_LAUNCH")
    gpu_zeros(1)
    reason
  }
  expect_identical(
    vapply(c("", "3"), reason_when_third_fails, "", USE.NAMES = FALSE), c(NA, "FB007")
  )
})

test_that("a probe that finds no memory gives no verdict", {
  skip_if_not(on_simulator(), "needs the simulator")
  local_probes()
  x <- g(diag(3))
  invisible(gc())
  gpu_memory(trim = TRUE)
  expect_identical(gpu_route(with_variable("CUDASIM_MEMORY_MB", 0, x %*% x))$reason, "FB006")
  expect_route(x %*% x, "matmul")
})

test_that("verdicts can be given without probing", {
  local_probes()
  table <- gpu_capabilities(f64 = FALSE)
  expect_identical(table$usable, rep(FALSE, 5 * nrow(gpu_devices())))
  expect_error(gpu_capabilities("no"), "`f64`", class = "gpuarray_argument")
  skip_if_not(on_gpu(), "needs a GPU")
  expect_identical(class_reasons(), rep("FB007", 5))
  gpu_capabilities(f64 = TRUE)
  expect_identical(class_reasons(), rep(NA_character_, 5))
})

test_that("a probe in a subprocess passes, or fails by hanging or losing its device", {
  skip_if_not(on_simulator(), "needs the simulator")
  x <- g(diag(3))
  cause_with <- function(...) {
    local_probes(GPUARRAY_F64_PROBE_MODE = "subprocess", CUDASIM_QUIET = 1, ...)
    local_gpu_options(fallback = "error")
    tryCatch(attr(x %*% x, "gpu_fallback"), gpuarray_fallback = conditionMessage)
  }
  expect_identical(cause_with(), "gpu_matmul")
  # The first launch is the trial of the device.
  hung <- cause_with(
    CUDASIM_FAIL_LAUNCH = 2, CUDASIM_FAULT = "hang", GPUARRAY_F64_PROBE_TIMEOUT_SEC = 2
  )
  expect_match(hung, "FB007.*did not finish in 2 s")
  expect_match(cause_with(CUDASIM_FAIL_LAUNCH = 2, CUDASIM_FAULT = "fatal"), "FB007.*lost")
  expect_route(x %*% x, "matmul")
})

test_that("a bad setting is refused by name", {
  skip_if_not(on_gpu(), "needs a GPU")
  bad <- list(
    GPUARRAY_F64_PROBE_MAX_SHAPES = 0, GPUARRAY_F64_PROBE_MODE = "fork",
    GPUARRAY_F64_PROBE_TIMEOUT_SEC = "soon"
  )
  for (name in names(bad)) {
    local({
      do.call(local_probes, c(bad[name], frame = environment()))
      expect_error(gpu_sum(g(0.5)), name, class = "gpuarray_argument")
    })
  }
})
