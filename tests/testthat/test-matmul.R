products <- list(matmul = `%*%`, crossprod = crossprod, tcrossprod = tcrossprod)
close_enough <- list(tolerance = 1e-13, absolute = 1e-12, nan_is_na = TRUE)

turned <- function(x, turn) if (turn) t(x) else x

test_that("vectors, dimnames and their errors follow base R", {
  set.seed(1)
  shapes <- list(0, 1, 2, 3, c(1, 1), c(1, 3), c(3, 1), c(2, 3), c(3, 2), c(0, 3), c(3, 0))
  operands <- c(lapply(shapes, random_array), lapply(shapes[c(4, 8, 9)], function(dim) {
    with_names(random_array(dim))
  }))
  for (name in names(products)) {
    for (x in operands) {
      for (y in operands) {
        # Beside an empty matrix, base R ignores a vector that does not conform. We refuse it.
        if (is.matrix(x) == is.matrix(y) || length(x) * length(y) > 0) {
          expect_like_base(products[[name]], x, y, with = close_enough, info = name)
        }
      }
      if (name != "matmul") {
        expect_like_base(products[[name]], x, with = close_enough, info = name)
      }
    }
    expect_route(products[[name]](g(diag(2)), g(diag(2))), name)
  }
})

test_that("either side may be a host value", {
  set.seed(2)
  x <- random_array(c(9, 9))
  y <- random_array(c(9, 9))
  for (product in products) {
    expect_like_base(product, x, y, resident = 1, with = close_enough)
    expect_like_base(product, x, y, resident = 2, with = close_enough)
  }
  expect_values(gpu_matmul(trees, 1:3), as.matrix(trees) %*% 1:3, 1e-14)
  expect_identical(g(x) %*% (y * 1i), x %*% (y * 1i))
})

test_that("every transpose, shape and dtype agrees with base R", {
  set.seed(3)
  sizes <- list(
    c(5, 7, 3), c(130, 70, 67), c(1, 300, 1), c(300, 41, 1), c(1, 41, 300), c(33, 1, 20)
  )
  for (size in sizes) {
    a <- random_array(size[1:2], "integer")
    b <- random_array(size[2:3], "integer")
    for (dtype in c("f64", "f32", "i32")) {
      want <- a %*% b
      storage.mode(want) <- if (dtype == "i32") "integer" else "double"
      for (turns in list(c(FALSE, FALSE), c(TRUE, FALSE), c(FALSE, TRUE), c(TRUE, TRUE))) {
        x <- g(turned(a, turns[1]), dtype)
        y <- g(turned(b, turns[2]), dtype)
        got <- gpu_matmul(x, y, transpose_a = turns[1], transpose_b = turns[2])
        expect_identical(gpu_dtype(got), dtype)
        expect_values(got, want)
      }
    }
  }
})

test_that("products that are cut into pieces are right, on any number of threads", {
  set.seed(4)
  for (threads in c(1, 2, 3, 6)) {
    local_gpu_options(threads = threads)
    for (size in list(c(400, 90, 100), c(90, 100, 400), c(9, 40000, 11), c(1500, 400, 1))) {
      a <- random_array(size[1:2])
      expect_like_base(`%*%`, a, random_array(size[2:3]), with = list(absolute = 1e-10))
      if (size[1] < 1000) {
        square <- gpu_read(tcrossprod(g(a)))
        expect_values(square, tcrossprod(a), absolute = 1e-9)
        expect_identical(square, t(square))
        expect_values(crossprod(g(t(a))), tcrossprod(a), absolute = 1e-9)
      }
    }
  }
})

test_that("missing values spread as in base R, even through zeros", {
  x <- matrix(c(1, NA, 0, 2, 3, Inf), 3)
  y <- matrix(c(0, 1, 0, 0), 2)
  expect_like_base(`%*%`, x, y, with = close_enough)
  expect_like_base(`%*%`, x, c(0, 0), with = close_enough)
  expect_like_base(crossprod, x, with = close_enough)
})

test_that("dtypes promote, and logicals multiply as f64", {
  expect_identical(gpu_dtype(g(diag(2), "f32") %*% g(diag(2))), "f64")
  expect_identical(gpu_dtype(g(diag(2), "f32") %*% g(diag(2), "i32")), "f32")
  expect_like_base(crossprod, matrix(c(TRUE, NA, TRUE, TRUE), 2), with = close_enough)
  expect_values(g(matrix(0:999, 1)) %*% g(matrix(1000:1)), matrix(166666500L))
})

test_that("gpu_matmul_into overwrites its output and no other array", {
  a <- matrix(1:100 / 4, 10)
  x <- g(a)
  out <- gpu_zeros(c(10, 10))
  alias <- out
  reshaped <- `dim<-`(out, NULL)
  expect_invisible(gpu_matmul_into(out, x, x, transpose_b = TRUE))
  expect_values(alias, tcrossprod(a))
  expect_values(reshaped, numeric(100))
  expect_route(out, "matmul")

  expect_identical(stats::var(out), stats::var(tcrossprod(a)))
  invisible(gc())
  before <- gpu_memory(reset_peak = TRUE)
  gpu_matmul_into(out, x, x)
  expect_identical(gpu_memory()$peak, before$in_use)
  expect_identical(stats::var(out), stats::var(a %*% a))

  gpu_matmul_into(x, x, x)
  expect_values(x, a %*% a)
  vector <- gpu_zeros(10)
  expect_values(gpu_matmul_into(vector, a, rep(1, 10)), rowSums(a))
})

test_that("a wrong output is refused and left alone", {
  x <- g(diag(2))
  out <- gpu_ones(c(2, 3))
  expect_error(gpu_matmul_into(out, x, x), "2 x 3.*2 x 2", class = "gpuarray_shape")
  expect_values(out, matrix(1, 2, 3))
  expect_error(gpu_matmul_into(g(x, "f32"), x, x), "f32.*f64", class = "gpuarray_dtype")
  expect_error(gpu_matmul_into(diag(2), x, x), "`out`", class = "gpuarray_type")
  expect_error(gpu_matmul(x, x, transpose_a = "yes"), class = "gpuarray_argument")
  expect_error(x %*% "a", class = "gpuarray_type")
})

test_that("t() is base R's", {
  set.seed(5)
  for (type in types) {
    for (dim in list(0, 5, c(1, 5), c(0, 3), c(2, 3), c(32, 64), c(131, 257), c(2, 2, 2))) {
      expect_like_base(t, random_array(dim, type, missing = 0.1))
      expect_like_base(t, with_names(random_array(dim, type)))
    }
  }
  expect_like_base(t, with_names(array(1:3, 3)))
  expect_route(t(g(diag(2))), "transpose")
})

test_that("products with one short side agree with base R at every edge of their tiles", {
  set.seed(12)
  whole <- function(rows, columns) matrix(as.double(sample(-9:9, rows * columns, TRUE)), rows)
  for (trial in 1:40) {
    long <- sample(c(64:80, 511:514, 1535:1540), 1)
    sides <- sample(c(sample(16, 1), sample(c(2:18, 33, 70), 1), long))
    a <- whole(sides[1], sides[2])
    b <- whole(sides[2], sides[3])
    a[sample(length(a), trial %% 2)] <- Inf
    want <- a %*% b
    expect_identical(gpu_read(gpu_array(a) %*% gpu_array(b)), want)
    expect_identical(gpu_read(crossprod(gpu_array(t(a)), gpu_array(b))), want)
    expect_identical(gpu_read(tcrossprod(gpu_array(a), gpu_array(t(b)))), want)
  }
  tall <- whole(100003, 7)
  expect_identical(gpu_read(crossprod(gpu_array(tall))), crossprod(tall))
  expect_identical(gpu_read(tcrossprod(gpu_array(tall[1:999, ]))), tcrossprod(tall[1:999, ]))
})
