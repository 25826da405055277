# Errors in the factors are in proportion to a whole column.
closely <- list(tolerance = 1e-9, absolute = 1e-10, nan_is_na = TRUE)

# Past the rank, the factors are made from rounding errors.
decided <- function(x, ...) {
  q <- qr(x, ...)
  kept <- seq_len(q$rank)
  list(q$rank, q$pivot, q$qraux[kept], q$qr[, kept, drop = FALSE], qr.R(q)[kept, , drop = FALSE])
}

uses <- function(x, y) {
  q <- qr(x)
  list(qr.coef(q, y), qr.qy(q, y), qr.qty(q, y), qr.resid(q, y), qr.fitted(q, y), qr.Q(q))
}

designs <- function() {
  x <- matrix(rnorm(60 * 5), 60)
  dummies <- outer(rep(1:3, 20), 1:3, "==") + 0
  list(
    mild = x,
    shifted = with_names(cbind(1, x + 100)),
    badly_scaled = x %*% diag(10^c(-100, -8, 0, 8, 100)),
    square = x[1:5, ],
    nearly_square = x[1:7, ],
    triangular = chol(crossprod(x)),
    whole = matrix(sample(-9:9, 120, TRUE), 40),
    dummies = dummies[order(rep(1:3, 20)), ],
    aliased = with_names(cbind(1, dummies, x[, 1], 0, x[, 1] * 2, x[, 2])),
    aliased_square = cbind(x[1:4, 1], 2 * x[1:4, 1], x[1:4, 2:3]),
    one_column = x[, 1]
  )
}

test_that("the factors, rank and pivots are base R's, and so is all that is made from them", {
  set.seed(1)
  all <- designs()
  for (name in names(all)) {
    x <- all[[name]]
    expect_like_base(decided, x, with = closely, info = name)
    expect_like_base(uses, x, with_names(rnorm(NROW(x))), with = closely, info = name)
  }
  expect_like_base(qr, all$shifted, with = closely)
  expect_like_base(uses, all$aliased, with_names(random_array(c(60, 2), "integer")), with = closely)
})

test_that("a column is dropped just where base R drops it", {
  set.seed(2)
  x <- matrix(rnorm(300), 100)
  for (gap in 10^c(-4, -6, -6.8, -7.2, -9)) {
    near <- cbind(x[, 1:2], x[, 1] + gap * rnorm(100), x[, 3])
    for (tol in c(1e-7, 1e-3, 1e-11)) {
      expect_like_base(function(x) qr(x, tol = tol)[c("rank", "pivot")], near, info = c(gap, tol))
    }
  }
})

test_that("Q stays orthogonal, and QR is the matrix, however ill conditioned that is", {
  set.seed(3)
  turn <- qr.Q(qr(matrix(rnorm(36), 6)))
  for (digits in c(0.5, 3, 5.5, 7, 12)) {
    x <- matrix(rnorm(1200), 200) %*% (10^seq(0, -digits, length.out = 6) * turn)
    factors <- with_device_versions(qr(g(x), tol = 1e-15))
    q <- gpu_read(with_device_versions(qr.Q(factors)))
    expect_lt(max(abs(crossprod(q) - diag(6))), 5e-14)
    expect_lt(max(abs(q %*% gpu_read(qr.R(factors)) - x)), 5e-14)
  }
})

test_that("Longley's coefficients have NIST's certified values to 12 digits", {
  x <- with(longley, cbind(
    1, GNP.deflator, round(GNP * 1000), round(Unemployed * 10), round(Armed.Forces * 10),
    round(Population * 1000), Year
  ))
  y <- round(longley$Employed * 1000)
  certified <- c(
    -3482258.63459582, 15.0618722713733, -0.358191792925910e-1, -2.02022980381683,
    -1.03322686717359, -0.511041056535807e-1, 1829.15146461355
  )
  # Repeating the rows makes it tall, and changes no coefficient.
  for (rows in list(1:16, rep(1:16, 4))) {
    error <- function(found) max(abs(as.vector(found) / certified - 1))
    expect_lt(error(with_device_versions(qr.coef(qr(g(x[rows, ])), y[rows]))), 1e-12)
  }
})

test_that("factors pass between base R and the device, with every argument", {
  set.seed(4)
  x <- with_names(matrix(rnorm(120), 30))
  y <- rnorm(30)
  expect_like_base(uses, x, y, resident = 2, with = closely)
  ours <- with_device_versions(qr(g(x)))
  expect_values(base::qr.resid(ours, y), qr.resid(qr(x), y), 1e-10)
  expect_values(qr.X(ours), qr.X(qr(x)), 1e-10)
  expect_like_base(function(x) qr.Q(qr(x), complete = TRUE), x, with = closely)
  expect_like_base(function(x) qr.Q(qr(x), Dvec = 4:1), x, with = closely)
  expect_like_base(function(x) qr.R(qr(x), complete = TRUE), x, with = closely)
  expect_like_base(function(x) qr.fitted(qr(x), y, k = 2), x, with = closely)
  expect_like_base(function(x) qr.solve(qr(x), y), x, with = closely)
  expect_values(qr.coef(qr(g(x, "f32")), y), qr.coef(qr(as_f32(x)), y), 1e-10)
  expect_route(with_device_versions(qr(g(x)))$qr, "qr")
})

test_that("what the device does not factor is base R's, errors too", {
  set.seed(5)
  x <- matrix(rnorm(40), 10)
  expect_left_to_base(qr, t(x))
  expect_left_to_base(function(x) qr(x, LAPACK = TRUE), x)
  expect_left_to_base(qr, x * 1i)
  expect_left_to_base(function(x) qr(x)$rank, sign(x) * 1e308)
  expect_like_base(qr, replace(x, 3, NA))
  expect_like_base(function(x) qr.qy(qr(x), 1:3), x)
  expect_like_base(function(x) qr.coef(x, 1:10), x)
  expect_left_to_base(function(x) qr.coef(qr(x), c(NA, 2:10)), x)
  expect_left_to_base(function(x) qr.coef(qr(x * 0), 1:10), x)
})

test_that("the QR family and lm.fit() have gradients", {
  set.seed(6)
  y <- rnorm(6)
  at <- matrix(rnorm(12), 6)
  expect_gradient(function(x) qr.coef(qr(x), y), at)
  expect_gradient(function(x) lm.wfit(at, x[, 1], exp(x[, 2]))$coefficients, at)
  skip_if_brief()
  expect_gradient(function(x) c(qr.Q(qr(x)), qr.R(qr(x)), qr.resid(qr(x), y)), at)
  expect_gradient(function(x) qr.R(qr(x[1:2, ])), at)
  expect_gradient(function(x) lm.fit(x + 20, y)$residuals, at, 1e-6)
  singular <- gpu_gradient(function(x) sum(qr.R(qr(cbind(x, x)))))
  expect_error(singular(at), "singular", class = "gpuarray_gradient")
})

test_that("kronecker() is base R's", {
  set.seed(7)
  x <- with_names(random_array(c(2, 3)))
  y <- random_array(c(3, 2), "integer")
  expect_like_base(kronecker, x, y)
  expect_like_base(`%x%`, y, y, resident = 2)
  expect_like_base(kronecker, 1:3, random_array(c(2, 2, 2)), resident = 2)
  expect_like_base(function(x, y) kronecker(x, y, "+", make.dimnames = TRUE), x, y)
  expect_like_base(function(x, y) kronecker(y, x, pmax, TRUE), x, c(a = 1, b = 0), resident = 1)
  expect_left_to_base(kronecker, x, matrix(0, 0, 2))
  expect_gradient(function(x) x %x% x[, 1:2], unname(x))
})
