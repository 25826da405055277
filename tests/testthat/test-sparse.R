skip_if_not_installed("Matrix")

random_sparse <- function(rows, columns, density = 0.3) {
  Matrix::rsparsematrix(rows, columns, density)
}

# `x` is sparse, and the oracle is base R on its dense form.
expect_like_dense <- function(fn, x, ...) {
  want <- gpu_read(fn(as.matrix(x), ...))
  trace <- gpu_trace(fn(gpu_sparse(x), ...))
  got <- gpu_read(attr(trace, "value"))
  expect_true(all(startsWith(trace$route, place())))
  expect_equal(if (isS4(got)) as.matrix(got) else got, want, tolerance = 1e-12)
}

test_that("products with a dense operand are right on either side, transposed or not", {
  set.seed(1)
  a <- random_sparse(7, 5)
  dimnames(a) <- list(letters[1:7], LETTERS[1:5])
  for (columns in c(1, 3, 9, 14)) {
    right <- with_names(random_array(c(5, columns)))
    left <- random_array(c(columns, 7), "integer")
    expect_like_dense(function(a) a %*% right, a)
    expect_like_dense(function(a) g(left) %*% a, a)
    expect_like_dense(function(a) crossprod(a, t(left)), a)
    expect_like_dense(function(a) crossprod(right, t(a)), a)
    expect_like_dense(function(a) tcrossprod(a, t(right)), a)
    expect_like_dense(function(a) tcrossprod(left, t(a)), a)
  }
  expect_like_dense(function(a) a %*% 1:5, a)
  expect_like_dense(function(a) 1:7 %*% a, a)
  expect_like_dense(function(a) a %*% 1:3, a[, 2, drop = FALSE])
  expect_like_dense(function(a) a %*% 1:5, a[2, , drop = FALSE])
  expect_like_dense(function(a) a %*% 1:4, random_sparse(3, 4, 0))
  expect_like_dense(function(a) a %*% matrix(0, 5, 0), random_sparse(7, 5))
  expect_route(gpu_sparse(a) %*% 1:5, "sparse")
  single <- gpu_sparse(a, "f32") %*% g(right, "f32")
  expect_identical(gpu_dtype(single), "f32")
  expect_equal(unname(gpu_read(single)), unname(as.matrix(a) %*% right), tolerance = 1e-5)
  expect_error(gpu_sparse(a) %*% 1:4, "non-conformable", class = "gpuarray_shape")
  expect_error(gpu_sparse(a) %*% letters[1:5], class = "gpuarray_type")
})

test_that("a product repeats bit for bit, on any number of threads", {
  set.seed(2)
  plain <- random_sparse(3000, 400, if (on_gpu()) 0.002 else 0.2)
  a <- gpu_sparse(plain)
  x <- rnorm(400)
  first <- gpu_read(a %*% x)
  expect_equal(first, unname(as.matrix(plain %*% x)))
  old <- gpu_options()
  on.exit(gpu_options(old))
  for (threads in c(1, 2, 3, 1, 2, 3)) {
    gpu_options(threads = threads)
    expect_identical(gpu_read(a %*% x), first)
  }
  expect_identical(gpu_read((a %*% cbind(x, x, 0, deparse.level = 0))[, 2]), drop(first))
})

test_that("what is not stored counts as zero beside NA, as in Matrix", {
  a <- Matrix::sparseMatrix(1:2, 1:2, x = c(2, NA), dims = c(3, 3))
  expect_values(gpu_sparse(a) %*% c(1, 1, Inf), matrix(c(2, NA, 0)), nan_is_na = TRUE)
  expect_like_dense(function(a) c(rowSums(a, na.rm = TRUE), colMeans(a, na.rm = TRUE)), a)
})

test_that("sums, scaling and transposing keep it sparse", {
  set.seed(3)
  a <- random_sparse(6, 4)
  dimnames(a) <- list(letters[1:6], NULL)
  expect_like_dense(function(a) c(rowSums(a), colSums(a), rowMeans(t(a)), sum(a), max(a)), a)
  expect_like_dense(function(a) t(-2 * a / 1:6), a)
  expect_like_dense(function(a) abs(t(a) * 1:4)^2, a)
  expect_like_dense(function(a) (1:8 * a * matrix(1:24, 6)) %*% 1:4, a)
  expect_equal(gpu_read(g(1:6) * gpu_sparse(a)), 1:6 * a)
  expect_equal(gpu_read(gpu_sparse(a)[2:3, ]), a[2:3, ])
  expect_equal(as.matrix(crossprod(gpu_sparse(a))), crossprod(as.matrix(a)), ignore_attr = TRUE)
  expect_s3_class(crossprod(gpu_sparse(a)), "GPUSparse")
  expect_output(print(gpu_sparse(a)), "<GPUSparse 6 x 4, f64 on .*, with 7 stored>")
  x <- gpu_sparse(a)
  expect_equal(mean(x), mean(as.matrix(a)))
  refused <- expression(
    x + 1, exp(x), 1 / x, x / 0, x * NA, x > 0, !x, x * x, x[1, 1] <- 2, cbind(x, 1), is.na(x)
  )
  for (call in refused) {
    expect_error(eval(call), "as.matrix", class = "gpuarray_unsupported")
  }
  expect_error(x * 1:5, class = "gpuarray_shape")
  expect_error(gpu_array(x), "as.matrix", class = "gpuarray_type")
  expect_error(gpu_sparse(1:3), class = "gpuarray_type")
  expect_error(gpu_sparse(a, "i32"), class = "gpuarray_dtype")
})

test_that("a matrix too large to be dense is never made so", {
  order <- 200000L
  a <- gpu_sparse(Matrix::sparseMatrix(c(1, order), c(order, 2), x = 3:4, dims = c(order, order)))
  expect_identical(sum(t(a * 2) %*% rep(1, order)), 14)
  expect_identical(length(a), 4e10)
})

test_that("every kind of Matrix's sparse matrices takes that path beside an array", {
  set.seed(4)
  a <- random_sparse(5, 5)
  x <- rnorm(5)
  kinds <- list(
    a, as(a, "TsparseMatrix"), as(a, "RsparseMatrix"), Matrix::forceSymmetric(a), a != 0,
    as(a, "nMatrix"), Matrix::Diagonal(5), Matrix::triu(a)
  )
  for (kind in kinds) {
    dense <- unname(as.matrix(kind) + 0)
    expect_route(kind %*% g(x), "sparse")
    expect_values(kind %*% g(x), dense %*% x, 1e-12)
    expect_values(g(x) %*% kind, x %*% dense, 1e-12)
    expect_values(crossprod(kind, g(x)), crossprod(dense, x), 1e-12)
    expect_values(Matrix::crossprod(kind, g(x)), crossprod(dense, x), 1e-12)
    expect_values(Matrix::tcrossprod(g(t(x)), kind), tcrossprod(t(x), dense), 1e-12)
    expect_equal(unname(as.matrix(gpu_sparse(kind))), dense)
  }
  expect_s4_class(crossprod(a, x), "Matrix")
  expect_values(Matrix::rowSums(gpu_sparse(a)), Matrix::rowSums(a), 1e-12)
})

test_that("Matrix's matrix is converted once, and again if it changes", {
  set.seed(5)
  a <- random_sparse(50, 40)
  x <- g(rnorm(40))
  for (call in 1:6) a %*% x
  expect_identical(gpu_trace(a %*% x)$op, "sparse_matmul")
  a@x[7] <- 100
  expect_values(a %*% x, unname(as.matrix(a)) %*% gpu_read(x), 1e-12)
})

test_that("a saved sparse matrix opens, and a damaged or later one is refused", {
  want <- Matrix::sparseMatrix(
    c(1, 3, 2, 3), c(1, 1, 2, 4), x = c(1.5, -2, NA, 4), dimnames = list(c("a", "b", "c"), NULL)
  )
  saved <- readRDS(test_path("fixtures", "sparse-v1.rds"))
  expect_identical(gpu_read(saved$f64), want)
  expect_identical(gpu_read(saved$turned_f32), Matrix::t(want))
  expect_identical(gpu_dtype(saved$turned_f32), "f32")
  expect_values(saved$f64 %*% 1:4, as.matrix(want %*% 1:4), nan_is_na = TRUE)
  reopened <- function(field, value) {
    x <- gpu_sparse(want)
    x %*% diag(4)
    x[[field]] <- value
    unserialize(serialize(x, NULL))
  }
  damage <- list(
    indices = c(0L, 3L, 1L, 2L), indices = c(0L, NA, 1L, 2L), starts = c(0L, 3L, 2L, 3L, 4L),
    starts = c(0L, 2L, 3L, 3L, 9L), values = 1, dim = c(2L, 4L), notes = NULL, turned = NA
  )
  for (i in seq_along(damage)) {
    expect_error(reopened(names(damage)[i], damage[[i]]) %*% 1:4, class = "gpuarray_format")
  }
  expect_error(reopened("format", 2L) %*% 1:4, "update the package", class = "gpuarray_format")
})

test_that("sparse products have gradients, by the dense operand and by a scaling", {
  set.seed(6)
  plain <- random_sparse(5, 4, 0.5)
  a <- gpu_sparse(plain)
  expect_gradient(function(x) plain %*% x, matrix(rnorm(8), 4))
  expect_gradient(function(x) crossprod(a * x, x), rnorm(5))
  expect_gradient(function(x) c(x[1:4] %*% t(a / x), rowSums(a * x[1])), runif(5, 1, 2))
})
