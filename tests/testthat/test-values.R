# Value semantics, which hold although updates are made in place.

test_that("an update leaves every other name as it was", {
  for (n in c(3, 5000)) {
    a <- g(seq_len(n))
    b <- a
    b[1] <- 0L
    change <- function(x) {
      x[2] <- -1L
      x
    }
    changed <- change(a)
    direct <- `[<-`(a, 3, value = 7L)
    expect_values(a, seq_len(n))
    expect_values(b, replace(seq_len(n), 1, 0L))
    expect_values(changed, replace(seq_len(n), 2, -1L))
    expect_values(direct, replace(seq_len(n), 3, 7L))
  }
})

test_that("any version in a random history keeps its value", {
  set.seed(1)
  plain <- list(matrix(rnorm(6000), 100))
  arrays <- list(g(plain[[1]]))
  for (step in 1:150) {
    from <- if (runif(1) < 0.8) length(plain) else sample(length(plain), 1)
    rows <- switch(sample(3, 1), 1:100, sample(100, 5, TRUE), runif(100) < 0.1)
    columns <- sample(60, sample(2, 1), TRUE)
    value <- rnorm(length(plain[[from]][rows, columns]))
    plain[[step + 1]] <- `[<-`(plain[[from]], rows, columns, value = value)
    arrays[[step + 1]] <- `[<-`(arrays[[from]], g(rows), columns, value = value)
  }
  for (version in sample(length(plain))) {
    expect_values(arrays[[version]], plain[[version]])
  }
})

test_that("a value or subscript may be the array itself", {
  set.seed(2)
  x <- sample(5000)
  expect_like_base(function(x) `[<-`(x, x, value = x), x)
  expect_like_base(function(x) `[<-`(x, x[1:9], value = x[2:10]), x)
})

test_that("a subscript that changes later does not change an old version", {
  x <- g(1:5000)
  subscript <- g(c(7L, 3L))
  y <- x
  y[subscript] <- 0L
  gpu_write(subscript, 1:2)
  gpu_free(y)
  expect_values(x, 1:5000)
})

test_that("column updates cost a column each, and their history stays bounded", {
  x <- gpu_zeros(c(1000, 200))
  original <- x
  bytes <- 8 * length(x)
  invisible(gc())
  before <- gpu_memory(reset_peak = TRUE)$in_use
  for (j in 1:50) {
    x[, j] <- j
  }
  expect_lt(gpu_memory()$peak - before, bytes / 2)
  for (j in 1:1000) {
    x[, j %% 200 + 1] <- 1
  }
  invisible(gc())
  expect_lt(gpu_memory()$in_use - before, 2.1 * bytes)
  expect_identical(c(sum(x), sum(original)), c(2e5, 0))
})

test_that("a long history is released without exhausting the stack", {
  x <- gpu_zeros(n = 1e7, device = "cpu")
  first <- x
  for (i in 1:50000) {
    x[i] <- 1
  }
  expect_identical(c(sum(first), sum(x)), c(0, 50000))
  rm(first, x)
  invisible(gc())
  expect_lt(gpu_memory()$in_use, 8e7)
})

test_that("gpu_write changes that object under all its names, and nothing else", {
  x <- g(matrix(1:100, 10))
  alias <- x
  others <- list(g(x), x + 0L, `dim<-`(x, c(10, 10)), `[<-`(x, 1, value = 1L))
  expect_identical(stats::var(x), stats::var(matrix(1:100, 10)))
  expect_invisible(gpu_write(x, 100:1))
  expect_values(alias, matrix(100:1, 10))
  expect_identical(stats::var(x), stats::var(matrix(100:1, 10)))
  for (other in others) {
    expect_values(other, matrix(1:100, 10))
  }
  expect_values(gpu_write(x, g(2.9)), matrix(2L, 10, 10))
  expect_error(gpu_write(x, 1:3), "length 3.*10 x 10", class = "gpuarray_shape")
  expect_error(gpu_write(x, matrix(0, 4, 25)), class = "gpuarray_shape")
  expect_error(gpu_write(1:3, 1:3), class = "gpuarray_type")
  expect_values(x, matrix(2L, 10, 10))
})

test_that("a freed array refuses every use, and a second free is harmless", {
  x <- g(matrix(1:100, 10))
  kept <- `dim<-`(x, NULL)
  gpu_free(x)
  expect_null(gpu_free(x))
  uses <- alist(
    x + 1, sum(x), x[1], x[1] <- 0L, x %*% x, t(x), gpu_read(x), print(x), stats::var(x), g(x),
    kept[x],
    gpu_write(x, 0), gpu_route(x), gpu_dtype(x), dim(x) <- NULL, serialize(x, NULL),
    gpu_zeros_like(x), for (v in x) v
  )
  for (use in uses) {
    expect_error(eval(use), "gpu_free", class = "gpuarray_freed")
  }
  expect_values(kept, 1:100)
})
