# The contract for i32 sums and products: where the exact value does not fit, a GPU gives it modulo
# 2^32 and the CPU gives NA, and both warn.

big <- .Machine$integer.max

by_contract <- function(exact) {
  wrapped <- (exact + 2^31) %% 2^32 - 2^31
  if (!on_gpu()) {
    wrapped[abs(exact) > big] <- NA
  }
  wrapped[wrapped == -2^31] <- NA
  storage.mode(wrapped) <- "integer"
  wrapped
}

expect_contract <- function(expr, exact, family) {
  expect_warning(got <- expr, "gpu_cast\\(x, \"f64\"\\)", class = "gpuarray_overflow")
  expect_values(got, by_contract(exact))
  expect_route(got, family)
}

test_that("every form of product follows the contract", {
  # The results are INT_MAX + 1, larger overflows of both signs, and values that fit.
  a <- rbind(c(big, 1L), c(big, big), c(-big, -7L), c(3L, 4L))
  b <- cbind(c(1L, 1L), c(3L, 2L), c(0L, 1L))
  exact <- a %*% b
  expect_contract(gpu_matmul(g(a), g(b)), exact, "matmul")
  expect_contract(g(a) %*% g(b), exact, "matmul")
  expect_contract(g(a) %*% b, exact, "matmul")
  expect_contract(a %*% g(b), exact, "matmul")
  expect_contract(crossprod(g(t(a)), g(b)), exact, "crossprod")
  expect_contract(crossprod(g(t(a)), b), exact, "crossprod")
  expect_contract(tcrossprod(g(a), g(t(b))), exact, "tcrossprod")
  expect_contract(tcrossprod(g(a), t(b)), exact, "tcrossprod")
  expect_contract(g(a) %*% g(b[, 2]), exact[, 2, drop = FALSE], "matmul")
  expect_contract(g(a[2, ]) %*% g(b), exact[2, , drop = FALSE], "matmul")
  expect_contract(crossprod(g(b * 30000L)), crossprod(b * 30000), "crossprod")
  for (turn_a in c(FALSE, TRUE)) {
    for (turn_b in c(FALSE, TRUE)) {
      x <- g(if (turn_a) t(a) else a)
      y <- g(if (turn_b) t(b) else b)
      expect_contract(gpu_matmul(x, y, turn_a, turn_b), exact, "matmul")
      out <- gpu_zeros(dim(exact), dtype = "i32")
      expect_contract(gpu_matmul_into(out, x, y, turn_a, turn_b), exact, "matmul")
      expect_values(out, by_contract(exact))
    }
  }
  out <- gpu_zeros(c(1, 1), dtype = "i32")
  expect_contract(gpu_matmul_into(out, g(a[1, ]), g(b[, 1])), matrix(2^31), "matmul")
})

test_that("every form of sum follows the contract", {
  expect_contract(gpu_sum(g(c(big, 1L))), 2^31, "reduce")
  expect_contract(gpu_reduce("sum", g(rep(big, 70001))), big * 70001, "reduce")
  x <- array(c(big, 1L, big, big, 4L, -9L, 5L, 6L, big, 2L, -big, -big), c(2, 3, 2))
  expect_contract(gpu_sum(g(x[, , 1]), dims = 2), rowSums(x[, , 1] + 0), "reduce")
  for (dims in list(1, 2, 3, c(2, 3), c(3, 1))) {
    exact <- apply(x + 0, setdiff(1:3, dims), sum)
    expect_contract(gpu_sum(g(x), dims), exact, "reduce")
    kept <- array(exact, replace(dim(x), dims, 1))
    expect_contract(gpu_sum(g(x), dims, keepdims = TRUE), kept, "reduce")
  }
  for (dims in list(1:3, c(3, 1, 2), 3:1)) {
    expect_contract(gpu_sum(g(abs(x)), dims), sum(abs(x) + 0), "reduce")
    expect_contract(gpu_sum(g(abs(x)), dims, TRUE), array(sum(abs(x) + 0), c(1, 1, 1)), "reduce")
  }
})

test_that("only the exact value counts, not the sums on the way", {
  expect_silent(total <- gpu_sum(g(c(big, big, -big, -5L))))
  expect_values(total, big - 5L)
  a <- c(rep(big, 4), rep(-big, 4), 1L)
  b <- c(rep(big, 8), 42L)
  expect_silent(dot <- g(a) %*% g(b))
  expect_values(dot, matrix(42L))
  expect_values(g(unname(rbind(a, a))) %*% g(unname(cbind(b, b))), matrix(42L, 2, 2))
})

test_that("a product of 2^64 plus a little has overflowed", {
  x <- c(rep(bitwShiftL(1L, 30), 16), 3L)
  expect_warning(dot <- crossprod(g(x)), class = "gpuarray_overflow")
  expect_values(dot, matrix(if (on_gpu()) 9L else NA_integer_))
})

test_that("an NA input gives NA on every route, with no warning", {
  for (scale in c(1L, 100000000L)) {
    a <- matrix(c(1L, NA, 2L, 3L), 2) * scale
    b <- matrix(c(0L, 0L, NA, scale), 2)
    expect_silent(product <- g(a) %*% g(b))
    expect_values(product, matrix(c(0L, NA, NA, NA), 2))
    expect_values(g(a) %*% c(0L, 0L), matrix(c(0L, NA)))
    expect_values(c(0L, 0L) %*% g(a), matrix(c(NA, 0L), 1))
  }
  expect_silent(total <- gpu_sum(g(c(big, big, NA))))
  expect_values(total, NA_integer_)
})

test_that("the CPU's side holds beside a GPU, and sum() is base R's on both", {
  x <- g(c(big, big), device = "cpu")
  expect_warning(expect_values(gpu_sum(x), NA_integer_), "are NA", class = "gpuarray_overflow")
  expect_identical(sum(g(c(big, big))), 2 * big)
})
