saved_arrays <- function() {
  list(
    f64 = g(with_names(matrix(c(1:98 / 3, NA, NaN), 10))),
    f32 = g(c(a = 0.1, b = NA, c = -Inf), "f32"),
    i32 = g(array(c(1:23, NA), 2:4)),
    lgl = g(c(TRUE, NA, FALSE)),
    empty = g(matrix(0, 0, 2)),
    wrapped = structure(g(1:100), unit = "m")
  )
}

test_that("arrays open in a new process, with the package not yet loaded, and are usable", {
  file <- tempfile()
  arrays <- saved_arrays()
  saveRDS(arrays, file)
  opened <- in_new_process(attach = FALSE, data = list(file = file), {
    arrays <- readRDS(file)
    cuda_started <- any(grepl("libcuda", readLines("/proc/self/maps")))
    list(
      values = lapply(arrays, gpuarray::gpu_read), dtypes = lapply(arrays, gpuarray::gpu_dtype),
      route = attr(arrays$f64 %*% arrays$f64, "gpu_fallback"), cuda_started = cuda_started
    )
  })
  expect_identical(opened$values, lapply(arrays, gpu_read))
  expect_identical(opened$dtypes, lapply(arrays, gpu_dtype))
  expect_identical(opened$route, paste0(place(), "_matmul"))
  expect_false(opened$cuda_started)
})

test_that("format 1, as written by the oldest and a current R, still opens", {
  want <- saved_arrays()
  for (file in c("arrays-v1-r4.2.rds", "arrays-v1-r4.5.rds")) {
    opened <- readRDS(test_path("fixtures", file))
    expect_identical(lapply(opened, gpu_read), lapply(want, gpu_read))
    expect_identical(lapply(opened, gpu_dtype), lapply(want, gpu_dtype))
    expect_route(opened$f64 %*% opened$f64, "matmul")
    expect_values(opened$f32 * 1, gpu_read(want$f32), nan_is_na = TRUE)
  }
})

test_that("an opened array is uploaded once, and is an array like any other", {
  x <- unserialize(serialize(g(1:100), NULL))
  expect_identical(gpu_trace(x + x + x)$op, c("upload", "+", "+"))
  y <- x
  y[1] <- 0L
  expect_values(x, 1:100)
  expect_values(gpu_write(x, 0), integer(100))
  expect_identical(sum(y), 5049L)
})

test_that("an old version saves its own value", {
  x <- g(1:5000)
  y <- `[<-`(x, 1, value = 0L)
  expect_values(unserialize(serialize(x, NULL)), 1:5000)
})

test_that("a newer or damaged form is refused by name", {
  text <- rawToChar(serialize(g(c(1.5, 2)), NULL, ascii = TRUE))
  open_edited <- function(from, to) unserialize(charToRaw(sub(from, to, text, fixed = TRUE)))
  expect_error(open_edited("19\n3\n13\n1\n1\n", "19\n3\n13\n1\n9\n"), "format 9",
    class = "gpuarray_format"
  )
  expect_error(open_edited("f64", "i32"), "damaged", class = "gpuarray_format")
})

test_that("serialisation version 2 keeps the numbers as host data", {
  x <- unserialize(serialize(g(diag(10)), NULL, version = 2))
  expect_values(x + 0, diag(10))
})

test_that("an analysis with cached chunks knits twice, in two processes", {
  skip_if_not_installed("knitr")
  skip_if_not_installed("codetools")
  folder <- tempfile()
  dir.create(folder)
  file.copy(test_path("fixtures", "cached-analysis.Rmd"), folder)
  knit <- function(multiple) {
    in_new_process(attach = FALSE, data = list(folder = folder, multiple = multiple), {
      setwd(folder)
      scope <- list2env(list(multiple = multiple), parent = globalenv())
      knitr::knit("cached-analysis.Rmd", quiet = TRUE, envir = scope)
      scope$answers
    })
  }
  answers <- lapply(1:2, knit)
  expect_identical(readLines(file.path(folder, "runs.txt")), "the cached chunk ran")
  x <- scale(as.matrix(trees))
  for (multiple in 1:2) {
    expect_equal(answers[[multiple]], list(
      product = crossprod(x) * multiple, dtype = "f32", squares = sum(x^2) * multiple,
      spectrum = stats::fft(1:4) * multiple, class = "setosa", echo = c(2, 0)
    ))
  }
})
