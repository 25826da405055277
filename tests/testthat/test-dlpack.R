producer <- local({
  folder <- tempfile()
  dir.create(folder)
  file.copy(test_path("fixtures", "dlpack_producer.c"), folder)
  source <- file.path(folder, "dlpack_producer.c")
  system2(file.path(R.home("bin"), "R"), c("CMD", "SHLIB", shQuote(source)), stdout = FALSE)
  dyn.load(sub("[.]c$", .Platform$dynlib.ext, source))
})

deletions <- function() {
  .Call(producer$count_deletions)
}

# A tensor on the lane's device, over these bytes.
tensor <- function(bytes, code, bits, shape, strides = NULL, offset = 0) {
  words <- readBin(c(bytes, raw(3)), "integer", ceiling(length(bytes) / 4))
  .Call(producer$describe_again, gpu_to_dlpack(g(words)), c(code, bits, offset), shape, strides)
}

doubles <- function(values, ...) {
  tensor(writeBin(as.double(values), raw()), 2, 64, ...)
}

int64_bytes <- function(values) {
  as.raw(
    outer(
      0:7, values,
      function(byte, value) floor(value / 256^byte) - 256 * floor(value / 256^(byte + 1))
    )
  )
}

test_that("any layout is rearranged on its own device, and its deleter called once", {
  x <- array(c(NA, 2:600) / 4, c(10, 6, 10))
  m <- matrix(x, 60)
  layouts <- list(
    list(doubles(t(m), c(60, 10)), m),
    list(doubles(t(m), c(60, 10), c(10, 1)), m),
    list(doubles(m, c(60, 10), c(1, 60)), m),
    list(doubles(aperm(x), c(10, 6, 10)), x),
    list(doubles(t(m), c(30, 4), c(-20, 3), 8 * 590), m[seq(60, 1, -2), c(1, 4, 7, 10)]),
    list(doubles(1:3, c(300, 3), c(0, 1)), matrix(1:3 + 0, 300, 3, TRUE)),
    list(doubles(1:9, 4, 2, 8), c(2, 4, 6, 8)),
    list(doubles(7, numeric()), 7),
    list(doubles(7, c(0, 3)), matrix(0, 0, 3))
  )
  for (layout in layouts) {
    before <- deletions()
    trace <- gpu_trace(gpu_from_dlpack(layout[[1]]))
    expect_values(attr(trace, "value"), layout[[2]])
    expect_identical(trace$route, paste0(place(), "_dlpack"))
    expect_identical(trace$bytes_to_host + trace$bytes_to_device, 0)
    expect_error(gpu_from_dlpack(layout[[1]]), "taken already", class = "gpuarray_freed")
    expect_identical(deletions() - before, 1L)
  }
})

test_that("each type becomes the narrowest dtype that holds it", {
  expect_type_read <- function(bytes, code, bits, dtype, values) {
    x <- gpu_from_dlpack(tensor(bytes, code, bits, as.double(length(values))))
    expect_identical(gpu_dtype(x), dtype)
    expect_identical(gpu_read(x), values)
  }
  expect_type_read(as.raw(c(0, 1, 2)), 6, 8, "lgl", c(FALSE, TRUE, TRUE))
  expect_type_read(as.raw(c(1, 128, 255)), 0, 8, "i32", c(1L, -128L, -1L))
  expect_type_read(as.raw(c(1, 128, 255)), 1, 8, "i32", c(1L, 128L, 255L))
  expect_type_read(writeBin(c(-300L, 300L), raw(), 2), 0, 16, "i32", c(-300L, 300L))
  expect_type_read(writeBin(c(-5L, NA), raw()), 0, 32, "i32", c(-5L, NA))
  expect_type_read(writeBin(c(-1L, 5L), raw()), 1, 32, "f64", c(2^32 - 1, 5))
  expect_type_read(int64_bytes(c(-2^53, -1, 2^53)), 0, 64, "f64", c(-2^53, -1, 2^53))
  expect_type_read(writeBin(c(1.5, -Inf), raw(), 4), 2, 32, "f32", c(1.5, -Inf))
  halves <- writeBin(c(0x3c00L, 0xc100L, 0x0001L, 0x7bffL, 0xfc00L, 0x7e00L), raw(), 2)
  expect_type_read(halves, 2, 16, "f32", c(1, -2.5, 2^-24, 65504, -Inf, NaN))
  expect_type_read(writeBin(c(0x3fc0L, 0xc000L), raw(), 2), 4, 16, "f32", c(1.5, -2))
})

test_that("a tensor that cannot be taken is refused, and left to its owner", {
  before <- deletions()
  too_large <- replace(int64_bytes(2^53), 1, as.raw(1))
  expect_error(gpu_from_dlpack(tensor(too_large, 0, 64, 1)), "2\\^53", class = "gpuarray_limit")
  expect_error(gpu_from_dlpack(tensor(raw(16), 3, 64, 1)), "type code 3", class = "gpuarray_dtype")
  expect_error(gpu_from_dlpack(doubles(1:2, 1, 1, 4)), "aligned", class = "gpuarray_argument")
  expect_error(gpu_from_dlpack(doubles(1, c(2^31, 1), c(0, 0))), "extent", class = "gpuarray_limit")
  expect_identical(deletions(), before)
  expect_error(gpu_from_dlpack(1:3), "convert = FALSE", class = "gpuarray_type")
  expect_error(gpu_from_dlpack(.Call(C_new_handle, "other")), "not tagged", class = "gpuarray_type")
  expect_error(gpu_to_dlpack(1:3), "GPUArray", class = "gpuarray_type")
})

test_that("row-major int64 categories reach a CatBoost model without touching the host", {
  shops <- stored_forest("catboost", "many_one_hot_values")
  x <- round(sapply(shops$data, function(column) as.double(as.vector(column))))
  features <- tensor(int64_bytes(c(t(x))), 0, 64, as.double(dim(x)))
  trace <- gpu_trace(predict(shops$forest, gpu_from_dlpack(features)))
  expect_identical(sum(trace$bytes_to_host), 0)
  expect_identical(
    plain(attr(trace, "value")),
    plain(predict(shops$forest, transform(shops$data, size = round(size))))
  )
})

test_that("an export is a value of its own, and its memory is returned", {
  x <- g(matrix(1:6000, 100), "f32")
  gc()
  before <- gpu_memory()$in_use
  exported <- gpu_to_dlpack(x)
  gpu_write(x, 0)
  back <- gpu_from_dlpack(exported)
  expect_identical(gpu_dtype(back), "f32")
  expect_values(back, matrix(1:6000 + 0, 100))
  gpu_free(back)
  gpu_to_dlpack(x)
  gc()
  expect_identical(gpu_memory()$in_use, before)
})

# ---- Python ----

in_python_session <- function(code) {
  skip_if_not_installed("reticulate")
  python <- skip_without_python("numpy")
  in_new_process(
    eval(code), paste0("RETICULATE_PYTHON=", shQuote(python)), data = list(code = code)
  )
}

test_that("NumPy's arrays come and go", {
  results <- in_python_session(quote({
    main <- reticulate::py_run_string(convert = FALSE, "
import sys, threading
import numpy as np
base = np.arange(24).reshape(4, 6)
before = sys.getrefcount(base)
def consume_elsewhere(tensor):
    thread = threading.Thread(target=lambda: np.from_dlpack(tensor).sum())
    thread.start()
    thread.join()
")
    python <- function(code, convert = FALSE) reticulate::py_eval(code, convert)
    sources <- c(
      "base", "base.T", "base[::-2, 1::2]", "base.astype('float32')", "base.astype('float16')",
      "base % 2 == 0", "base.astype('int16').__dlpack__()", "np.broadcast_to(base[0], (2, 6))",
      "base * 1j + 1", "(base * 1j).astype('complex64')[:, ::-1]"
    )
    taken <- lapply(sources, function(code) gpu_read(gpu_from_dlpack(python(code))))
    refusals <- lapply(c("base + 2**60", "[1]", "base.astype('U')"), function(code) {
      class(tryCatch(gpu_from_dlpack(python(code)), error = identity))[1]
    })
    x <- gpu_array(matrix(1:6000 / 2, 100), device = "cpu")
    gc()
    used <- gpu_memory()$in_use
    given <- main$np$from_dlpack(gpu_to_dlpack(x))
    values <- reticulate::py_to_r(given$copy())
    given$fill(0)
    main$consume_elsewhere(gpu_to_dlpack(x))
    reticulate::r_to_py(gpu_to_dlpack(x))$`__dlpack__`()
    reticulate::r_to_py(gpu_to_dlpack(x))
    rm(given)
    gc()
    gc()
    list(
      taken = taken, refusals = unlist(refusals), values = values, kept = gpu_read(x),
      leaked = gpu_memory()$in_use - used,
      references = python("sys.getrefcount(base) - before", TRUE)
    )
  }))
  base <- matrix(0:23 + 0, 4, byrow = TRUE)
  expect_identical(results$taken, list(
    base, t(base), base[c(4, 2), c(2, 4, 6)], base, base, base %% 2 == 0,
    matrix(0:23, 4, byrow = TRUE), base[c(1, 1), ], base * 1i + 1, base[, 6:1] * 1i
  ))
  expect_identical(results$refusals, paste0("gpuarray_", c("limit", "type", "argument")))
  expect_identical(results$values, matrix(1:6000 / 2, 100))
  expect_identical(results$kept, results$values)
  expect_identical(c(results$leaked, results$references), c(0, 0))
})

test_that("a producer on a GPU is given our stream, and an old one is asked in the old way", {
  skip_if_not(on_gpu(), "needs a GPU or the simulator")
  results <- in_python_session(quote({
    main <- reticulate::py_run_string(convert = FALSE, "
class OldProducer:
    def __init__(self, tensor):
        self.tensor = tensor
    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()
    def __dlpack__(self, stream=None):
        self.stream = hex(stream)
        return self.tensor.__dlpack__()
")
    old <- main$OldProducer(gpu_to_dlpack(gpu_array(volcano)))
    taken <- gpu_from_dlpack(old)
    list(
      values = gpu_read(taken), device = gpu_device(taken),
      stream = reticulate::py_to_r(old$stream),
      ours = paste0("0x", .Call(gpuarray:::C_dlpack_stream, 2L, 0L))
    )
  }))
  expect_identical(results$values, volcano)
  expect_identical(results$device, "cuda:0")
  expect_identical(results$stream, results$ours)
  # 0, 1 and 2 are DLPack's names for other streams.
  expect_gt(as.double(results$stream), 2)
})
