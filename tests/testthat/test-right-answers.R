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

test_that("named arguments are matched by name, in any order", {
  calls <- alist(
    log(base = 10, x = x), log(base = x, 100), log(b = 2, x), round(digits = 1, x = x),
    signif(digits = 2, x), round(x, ), round(dig = 1, x), rep(times = 2, x = x), trunc(x = x),
    rep_len(length.out = 3, x), atan2(x = x, y = 1), pnorm(sd = x, q = 1), seq(to = x[2], from = 1),
    outer(Y = x, X = 1:3), solve(b = x, a = diag(2) * 2), crossprod(y = x, x = 1:2),
    sum(na.rm = TRUE, x), cor(y = x, x = c(1, 3)), ifelse(no = x, yes = 1, test = c(TRUE, FALSE)),
    sort(decreasing = TRUE, x)
  )
  for (call in calls) {
    on <- function(x) outcome(function() eval(call, list(x = x), globalenv()), list())
    want <- on(c(100, 12.345))
    got <- on(g(c(100, 12.345)))
    expect_identical(got$failed, want$failed, label = deparse1(call))
    if (!want$failed) expect_equal(gpu_read(got$value), want$value, label = deparse1(call))
  }
})

test_that("a second argument that is not an operand is recycled, and never broadcast", {
  row <- matrix(c(1.2345, 2.3456, 3.4567), 1)
  digits <- matrix(c(1:3, 3:1, 2, 2, 2), 3)
  for (fn in c(round, signif, log)) {
    expect_equal(gpu_read(fn(g(row), digits + 1)), fn(row, digits + 1))
    expect_equal(gpu_read(fn(g(digits + 0.123), g(row))), fn(digits + 0.123, row))
  }
})

test_that("moments and distances hold at the ends of the range", {
  set.seed(61)
  close <- list(tolerance = 1e-12)
  for (scale in c(1e160, 1e-160)) {
    expect_like_base(cor, c(1, 2, 4) * scale, 1:3, with = close)
    # Base R itself loses these.
    plain <- matrix(rnorm(30), 10)
    expect_values(with_device_versions(cor(g(plain * scale))), cor(plain), tolerance = 1e-12)
    expect_like_base(function(x) norm(x, "F"), matrix(rnorm(30), 10) * scale, with = close)
  }
  for (scale in c(1e20, 1e-25)) {
    plain <- as_f32(matrix(rnorm(30), 10) * scale)
    for (call in alist(sd(x), cor(x), apply(x, 2, sd), c(scale(x)), c(dist(x)), norm(x, "F"))) {
      on <- function(x) eval(call, list(x = x), globalenv())
      expect_values(on(g(plain, "f32")), on(plain), tolerance = 1e-4)
    }
  }
})

test_that("all.equal() looks through lists for arrays", {
  expect_true(all.equal(list(a = 2), list(a = g(1) + 1)))
  expect_true(all.equal(list(list(g(m)), "a"), list(list(m), "a")))
  expect_true(all.equal(data.frame(a = 1:2), list2DF(list(a = g(1:2)))))
  expect_identical(all.equal(list(a = 2), list(a = g(3))), all.equal(list(a = 2), list(a = 3)))
})

test_that("dropping a time series' rate is said", {
  expect_warning(g(ts(1:9, frequency = 8000)), "8000", class = "gpuarray_rate")
  expect_no_warning(g(ts(1:9)))
  expect_identical(frequency(ts(g(1:9), frequency = 8000)), 8000)
})

test_that("a bound vector is named as deparse.level says, and a value may come by position", {
  for (level in 0:2) {
    expect_like_base(function(a, b) cbind(a, b + 1, deparse.level = level), 1:2, 3:4)
    expect_like_base(function(a, b) rbind(a, k = b, 0, deparse.level = level), 1:2, 3:4)
  }
  expect_like_base(function(x) `[<-`(x, 2, 0L), m)
  expect_like_base(function(x) `[<-`(x, 2, , 0L), m)
})

test_that("base R's class of a subscript error can still be caught", {
  expect_error(g(m)[4, 1], class = "subscriptOutOfBoundsError")
})

test_that("an array may give the extents of plain data", {
  expect_identical(array(1, g(2:3)), array(1, 2:3))
})
