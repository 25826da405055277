each_matrix <- function(fn, ...) {
  batches <- list(...)
  count <- max(vapply(batches, function(x) dim(x)[3], 0))
  at <- function(x, i) array(x[, , min(i, dim(x)[3])], dim(x)[1:2])
  results <- lapply(seq_len(count), function(i) do.call(fn, lapply(batches, at, i)))
  array(unlist(results), c(dim(results[[1]]), count))
}

definite <- function(order, count) {
  each_matrix(function(x) crossprod(x) + diag(order), random_array(c(order, order, count)))
}

log_size <- function(x) {
  apply(x, 3, function(x) c(determinant(x)$modulus))
}

test_that("batched products are each matrix's, and one matrix serves all", {
  set.seed(1)
  for (sizes in list(c(2, 3, 4), c(1, 5, 1), c(12, 11, 10), c(40, 30, 1), c(110, 100, 90))) {
    for (counts in list(c(3, 3), c(1, 3), c(3, 1))) {
      x <- random_array(c(sizes[1:2], counts[1]))
      y <- random_array(c(sizes[2:3], counts[2]), "integer")
      want <- each_matrix(`%*%`, x, y)
      turned <- lapply(list(x, y), aperm, c(2, 1, 3))
      expect_values(gpu_batch_matmul(g(x), y), want, 0, 1e-11)
      expect_values(gpu_batch_matmul(turned[[1]], g(y), TRUE), want, 0, 1e-11)
      expect_values(gpu_batch_matmul(g(x, "f32"), turned[[2]], FALSE, TRUE), want, 0, 1e-3)
    }
  }
  x <- with_names(random_array(c(2, 3, 4)))
  product <- gpu_batch_matmul(x, cbind(u = 1:3))
  expect_identical(dimnames(product), list(c("a1", "a2"), "u", paste0("c", 1:4)))
  expect_route(product, "matmul")
  expect_values(gpu_batch_matmul(array(0, c(2, 0, 3)), matrix(0, 0, 2)), array(0, c(2, 2, 3)))
  expect_values(gpu_batch_matmul(array(0, c(2, 2, 0)), diag(2)), array(0, c(2, 2, 0)))
})

test_that("factors, solves and determinants are base R's, at any order", {
  set.seed(2)
  for (order in c(1, 2, 8, 33, if (!on_gpu()) 128, 129)) {
    s <- definite(order, 3)
    a <- random_array(c(order, order, 3))
    b <- random_array(c(order, 2, 3))
    lower <- rep(lower.tri(diag(order)), 3)
    expect_values(gpu_batch_chol(g(replace(s, lower, NA))), each_matrix(chol, s), 1e-9, 1e-12)
    expect_values(gpu_batch_solve(g(a), b), each_matrix(solve, a, b), 1e-8, 1e-10)
    expect_values(gpu_batch_solve(s), each_matrix(solve, s), 1e-8, 1e-12)
    one <- function(x) x[, , 1, drop = FALSE]
    expect_values(gpu_batch_solve(one(a), b), each_matrix(solve, one(a), b), 1e-8, 1e-10)
    column <- b[, 1, 1, drop = FALSE]
    expect_values(gpu_batch_solve(a, c(column)), each_matrix(solve, a, column), 1e-8, 1e-10)
    expect_values(gpu_batch_logdet(g(a)), log_size(a), 1e-10, 1e-12)
  }
  s <- definite(3, 2)
  single <- lapply(c(gpu_batch_chol, gpu_batch_solve, gpu_batch_logdet), function(f) f(g(s, "f32")))
  expect_identical(vapply(single, gpu_dtype, ""), rep("f32", 3))
  expect_values(single[[2]], each_matrix(solve, s), 0, 1e-5)
  expect_route(single[[1]], "chol")
  expect_values(gpu_batch_logdet(array(0, c(0, 0, 2))), c(0, 0))
  expect_values(gpu_batch_solve(array(0, c(2, 2, 0))), array(0, c(2, 2, 0)))
})

test_that("a matrix that fails gives NA, and one warning counts them", {
  for (order in c(3, 129)) {
    good <- diag(order) * 4
    bad <- list(replace(good, 1, NA), replace(good, 1, 0), replace(good, 1, 1e-17), -good)
    x <- g(array(unlist(c(list(good), bad)), c(order, order, 5)))
    failed <- function(fn, count) {
      result <- outcome(fn, list(x))
      expect_length(result$warnings, 1)
      expect_s3_class(result$warnings[[1]], "gpuarray_singular")
      expect_match(conditionMessage(result$warnings[[1]]), paste(count, "of 5 matrices"))
      colMeans(matrix(is.na(gpu_read(result$value)), ncol = 5))
    }
    expect_identical(failed(gpu_batch_chol, 3), c(0, 1, 1, 0, 1))
    expect_identical(failed(gpu_batch_solve, 3), c(0, 1, 1, 1, 0))
    expect_identical(failed(gpu_batch_logdet, 1), c(0, 1, 0, 0, 0))
    expect_identical(suppressWarnings(gpu_batch_logdet(x))[[3]], -Inf)
  }
})

test_that("a solve fails just where base R's does", {
  set.seed(3)
  turn <- function() qr.Q(qr(matrix(rnorm(144), 12)))
  digits <- c(8, 12, 14, 14.5, 18, 20)
  a <- vapply(digits, function(d) turn() %*% (10^seq(0, -d, length.out = 12) * turn()), diag(12))
  refused <- apply(a, 3, function(a) inherits(try(solve(a), silent = TRUE), "try-error"))
  expect_identical(refused, digits > 16)
  expect_identical(is.na(gpu_read(suppressWarnings(gpu_batch_solve(a, 1:12)))[1, 1, ]), refused)
})

test_that("a batch is not limited by the size of a grid", {
  x <- array(1:70000, c(1, 1, 70000))
  expect_values(gpu_batch_matmul(gpu_batch_solve(g(x)), gpu_batch_chol(x)), 1 / sqrt(x), 1e-14)
})

test_that("batches that do not conform are refused by name", {
  x <- array(0, c(2, 3, 4))
  expect_error(gpu_batch_matmul(x, x), "`x` is 2 x 3 x 4", class = "gpuarray_shape")
  expect_error(gpu_batch_matmul(x, array(0, c(3, 2, 3))), "as many", class = "gpuarray_shape")
  expect_error(gpu_batch_matmul(x, x, NA), class = "gpuarray_argument")
  expect_error(gpu_batch_chol(x), "square", class = "gpuarray_shape")
  expect_error(gpu_batch_solve(diag(2), 1:3), "`b` is 3 x 1", class = "gpuarray_shape")
  expect_error(gpu_batch_logdet(array(0, rep(2, 4))), class = "gpuarray_shape")
  expect_error(gpu_batch_logdet(diag(2) * 1i), class = "gpuarray_type")
  expect_error(gpu_batch_chol("a"), class = "gpuarray_type")
})

test_that("batched algebra has gradients", {
  set.seed(4)
  at <- definite(2, 2)
  b <- matrix(rnorm(2), 2)
  expect_gradient(function(x) gpu_batch_matmul(x, gpu_batch_solve(x, b), TRUE), at)
  expect_gradient(function(x) c(gpu_batch_chol(x), gpu_batch_logdet(x)), at)
  skip_if_brief()
  shared <- function(x) gpu_batch_matmul(x[, , 1], gpu_batch_solve(x[, , 2], x), FALSE, TRUE)
  expect_gradient(shared, at)
  expect_gradient(function(x) gpu_batch_solve(at, x[, , 1]), at)
  at[, , 2] <- 0
  leaves_out <- gpu_gradient(function(x) suppressWarnings(sum(gpu_batch_solve(x)[, , 1])))
  expect_identical(as.vector(leaves_out(at))[5:8], rep(0, 4))
})
