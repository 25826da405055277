set.seed(35)
square <- with_names(random_array(c(7, 7)))
tall <- with_names(random_array(c(40, 7)))
definite <- crossprod(tall)
close <- list(tolerance = 1e-9, absolute = 1e-11)

# Signs of vectors are arbitrary, so make each column's first element positive.
signed <- function(vectors) {
  if (!is.null(vectors)) sweep(vectors, 2, sign(vectors[1, ]), "*")
}

test_that("solve inverts and solves, with base R's names", {
  whole <- matrix(c(2L, 1L, 1L, 3L), 2)
  for (a in list(square, unname(square), whole, matrix(4), random_array(c(70, 70)))) {
    expect_like_base(solve, a, with = close)
    for (b in list(rnorm(nrow(a)), with_names(random_array(c(nrow(a), 3), "integer")))) {
      for (resident in list(1, 2, 1:2)) {
        expect_like_base(solve, a, b, resident = resident, with = close)
      }
    }
  }
  expect_route(solve(g(square)), "solve")
  expect_like_base(solve, tall)
  expect_like_base(solve, square, 1:3)
  expect_like_base(solve, square, c(1:6, NA), with = list(nan_is_na = TRUE))
})

test_that("singular systems fail as in base R, at the same tolerance", {
  hilbert <- function(n) 1 / (base::outer(1:n, 1:n, "+") - 1)
  expect_error(solve(g(matrix(1, 3, 3))), "exactly singular: U.2,2. = 0",
    class = "gpuarray_singular"
  )
  expect_error(solve(g(hilbert(14))), "computationally singular", class = "gpuarray_singular")
  expect_identical(dim(solve(g(hilbert(14)), tol = 0)), c(14L, 14L))
  for (a in list(hilbert(6), square, random_array(c(30, 30)), diag(c(1, 1e-9)))) {
    expect_identical(dim(solve(g(a), tol = rcond(a) * 0.999)), dim(a))
    expect_error(solve(g(a), tol = rcond(a) * 1.001), class = "gpuarray_singular")
  }
  expect_error(solve(g(hilbert(8), "f32")), class = "gpuarray_singular")
})

test_that("chol and chol2inv read only the upper triangle", {
  lopsided <- replace(definite, lower.tri(definite), 0)
  for (x in list(definite, lopsided, matrix(4L), crossprod(random_array(c(99, 70))))) {
    expect_like_base(chol, x, with = close)
    expect_like_base(chol2inv, x, with = close)
  }
  expect_like_base(chol2inv, chol(definite), 3, resident = 1, with = close)
  expect_route(chol(g(definite)), "chol")
  expect_error(chol(g(diag(c(1, -1)))), "leading minor of order 2 is not positive",
    class = "gpuarray_singular"
  )
  expect_error(chol2inv(g(diag(1:0))), "element .2, 2. is zero", class = "gpuarray_singular")
  expect_like_base(chol, tall)
  expect_left_to_base(function(x) chol(x, pivot = TRUE), definite)
})

test_that("backsolve and forwardsolve take either triangle, transposed or not", {
  for (fn in list(backsolve, forwardsolve)) {
    for (x in list(with_names(rnorm(7)), tall[1:7, 1:2])) {
      for (resident in list(1, 2)) {
        expect_like_base(fn, definite, x, resident = resident, with = close)
      }
      expect_like_base(function(r, x) fn(r, x, k = 4, transpose = TRUE), definite, x, with = close)
      expect_like_base(function(r, x) fn(r, x, upper.tri = FALSE), definite, x, with = close)
    }
    expect_like_base(fn, definite, 1:3)
  }
  expect_error(backsolve(g(diag(c(1, 0, 0))), 1:3), "First zero in diagonal .2.",
    class = "gpuarray_singular"
  )
})

test_that("det and determinant match, including sign and singularity", {
  for (x in list(square, square[7:1, ], -definite, matrix(1L, 2, 2), matrix(-3), tall)) {
    expect_like_base(det, x, with = close)
    expect_like_base(determinant, x, with = close)
    expect_like_base(determinant, x, FALSE, resident = 1, with = close)
  }
})

test_that("qr.solve gives least squares, and refuses a deficient rank", {
  for (b in list(rnorm(40), with_names(random_array(c(40, 3))))) {
    for (resident in list(1, 2)) {
      expect_like_base(qr.solve, tall, b, resident = resident, with = close)
    }
  }
  expect_like_base(qr.solve, square, 1:7, with = close)
  expect_like_base(qr.solve, square, with = close)
  expect_like_base(qr.solve, tall * 1e-180, tall[, 1] * 1e-180, with = close)
  for (noise in c(0, 1e-9, 1e-5)) {
    a <- cbind(tall, tall[, 1] - tall[, 2] + noise * rnorm(40))
    expect_like_base(qr.solve, a, rnorm(40), with = list(tolerance = 1e-6))
  }
  expect_error(qr.solve(g(cbind(1:3, 0)), 1:3), "singular matrix 'a'", class = "gpuarray_singular")
  expect_like_base(qr.solve, tall)
  expect_left_to_base(qr.solve, t(tall), 1:7)
})

test_that("svd matches for tall, wide and square matrices", {
  up_to_sign <- function(x, ...) {
    parts <- svd(x, ...)
    c(parts["d"], lapply(parts[-1], signed))
  }
  for (x in list(tall, t(tall), square, matrix(1:6, 3), c(3, 4))) {
    expect_like_base(up_to_sign, x, with = close)
    expect_like_base(up_to_sign, x, nu = 0, nv = 1, resident = 1, with = close)
    expect_like_base(svd, x, 0, 0, resident = 1, with = close)
  }
  for (x in list(unname(tall), t(unname(tall)))) {
    full <- svd(g(x), nrow(x), ncol(x))
    expect_values(full$u %*% diag(full$d, nrow(x), ncol(x)) %*% t(full$v), x, absolute = 1e-12)
    expect_values(crossprod(full$u), diag(nrow(x)), absolute = 1e-12)
    expect_values(crossprod(full$v), diag(ncol(x)), absolute = 1e-12)
  }
  expect_route(svd(g(tall))$u, "svd")
  expect_like_base(svd, replace(tall, 1, NA))
})

test_that("a few left vectors of a tall matrix are orthogonal, however fast its values fall", {
  set.seed(41)
  for (fall in c(1, 3, 1e3, Inf)) {
    x <- matrix(rnorm(300 * 8), 300) %*% (fall^-(0:7) * qr.Q(qr(matrix(rnorm(64), 8))))
    for (nv in c(0, 2, 20)) {
      got <- svd(g(x), nu = 4, nv = nv)
      want <- svd(x, nu = 4, nv = nv)
      expect_identical(lapply(got, dim), lapply(want, dim))
      expect_values(crossprod(got$u), diag(4), absolute = 1e-13)
      expect_values(abs(got$u[, 1]), abs(want$u[, 1]), absolute = 1e-12)
      expect_route(got$u, "svd")
    }
    got <- svd(g(x), nu = 4, nv = 4)
    expect_values(got$u %*% diag(gpu_read(got$d)[1:4]), x %*% gpu_read(got$v), absolute = 1e-12)
  }
})

test_that("eigen takes symmetric matrices, and reads the lower triangle", {
  up_to_sign <- function(x, ...) {
    parts <- eigen(x, ...)
    parts$vectors <- signed(parts$vectors)
    parts
  }
  for (x in list(definite, square + t(square), matrix(2L), crossprod(random_array(c(60, 50))))) {
    expect_like_base(up_to_sign, x, with = close)
    expect_like_base(eigen, x, only.values = TRUE, resident = 1, with = close)
  }
  expect_like_base(up_to_sign, square, symmetric = TRUE, resident = 1, with = close)
  expect_route(eigen(g(definite))$values, "eigen")
  expect_left_to_base(eigen, matrix(c(2, 0, 1, 3), 2))
  expect_like_base(eigen, tall)
  expect_like_base(eigen, definite / 0)
})

test_that("f32 stays f32, to its own precision", {
  calls <- list(
    solve, chol, chol2inv, function(x) solve(x, x[, 1]), function(x) backsolve(x, x),
    function(x) qr.solve(x, x[, 2]), function(x) svd(x)$d, function(x) signed(svd(x)$v),
    function(x) signed(eigen(x)$vectors)
  )
  for (fn in calls) {
    result <- fn(g(definite, "f32"))
    expect_identical(gpu_dtype(result), "f32")
    expect_values(result, fn(definite), tolerance = 1e-3, absolute = 1e-4)
  }
  expect_equal(det(g(definite, "f32")), det(definite), tolerance = 1e-4)
})

test_that("solve estimates base R's condition number, on the host and on the device", {
  set.seed(38)
  # A tolerance of 1 refuses every matrix, and the message gives the estimate.
  estimate <- function(a) {
    as.double(sub(".* = ", "", tryCatch(solve(a, tol = 1), error = conditionMessage)))
  }
  for (n in c(70, 128, rep(129, 8), 200)) {
    a <- matrix(rnorm(n * n), n) * 10^runif(n, -3, 3)
    expect_equal(estimate(g(a)) / estimate(a), 1, tolerance = 1e-5)
  }
  expect_equal(estimate(g(a, "f32")) / estimate(as_f32(a)), 1, tolerance = 0.05)
  a_less_column <- replace(a, 200 * 150 + 1:200, 0)
  expect_error(solve(g(a_less_column)), "U\\[151,151\\]", class = "gpuarray_singular")
  for (odd in c(NA, Inf)) {
    expect_left_to_base(function(a) solve(a, 1:200), replace(a, 777, odd))
  }
})
