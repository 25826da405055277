# Small cases of the kinds that users meet first. Saving, workers, memory, Matrix and the integer
# product have theirs in the files on those topics.

m <- matrix(1:6, 3)

test_that("integer NA survives arithmetic, comparison and sums", {
  x <- g(c(1L, NA))
  expect_values(x + 1L, c(2L, NA))
  expect_values(x > 0, c(TRUE, NA))
  expect_identical(sum(x, na.rm = TRUE), 1L)
})

test_that("indexing changes neither a copy nor the subscript", {
  a <- g(m)
  b <- a
  b[1] <- 0L
  i <- c(1, 2)
  expect_values(a[, i], m)
  expect_identical(i, c(1, 2))
})

test_that("masks, matrix subscripts and exclusions select as in R", {
  expect_values(g(m)[g(c(TRUE, TRUE, FALSE)), ], m[1:2, ])
  expect_values(g(m)[cbind(c(1, 3), c(2, 1))], c(4L, 3L))
  expect_values(g(m)[-1, 1], 2:3)
})

test_that("a convergence test is a plain condition", {
  expect_identical(if (max(abs(g(m) - m)) < 1e-9) "ok", "ok")
})
