set.seed(34)
edges <- c(3, NA, -0, Inf, NaN, 0, -Inf, 1e-310, -2.5, 3, NA, -0)
extremes <- c(.Machine$integer.max, NA, -.Machine$integer.max, 0L, .Machine$integer.max, -1L)

test_that("sort and order match for every type and option", {
  all <- list(edges, with_names(edges), extremes, c(TRUE, NA, FALSE), matrix(6:1, 2), numeric())
  for (x in all) {
    for (decreasing in c(FALSE, TRUE)) {
      for (last in c(NA, TRUE, FALSE)) {
        expect_like_base(sort, x, decreasing = decreasing, na.last = last, resident = 1)
        expect_like_base(order, x, decreasing = decreasing, na.last = last, resident = 1)
      }
    }
  }
  expect_values(sort(g(edges, "f32")), sort(as_f32(edges)))
  expect_identical(order(g(edges, "f32"), decreasing = TRUE),
    order(as_f32(edges), decreasing = TRUE)
  )
  expect_route(sort(g(edges)), "sort")
  expect_like_base(function(x) sort(x, partial = 3)[3], edges)
  expect_left_to_base(function(x) sort(x, index.return = TRUE), 3:1)
})

test_that("large and awkward distributions sort, and order is stable", {
  n <- if (on_simulator()) 11000 else 300000
  samples <- list(
    rnorm(n), replace(runif(n) + 1000, 1:3, c(0, NA, 1e300)), rcauchy(n)^9, round(rnorm(n)),
    sample(n), sample(3L, n, TRUE), rep(1, n), rep(NA_real_, n), -seq_len(n) / 3, rnorm(2049)
  )
  for (x in samples) {
    expect_like_base(sort, x)
    expect_like_base(function(x) order(x, decreasing = TRUE), x)
  }
})

test_that("order takes several keys, on the host or not", {
  a <- random_array(300, "logical", 0.1)
  b <- random_array(300, "integer", 0.1) %/% 5L
  z <- rnorm(300)
  expect_like_base(order, a, b, z)
  expect_like_base(order, factor(b), z, resident = 2)
  expect_like_base(order, b, a, na.last = NA, resident = 1)
  expect_like_base(order, a, b, decreasing = c(TRUE, FALSE), method = "radix", resident = 1:2)
  expect_like_base(order, a, b[-1])
  expect_left_to_base(function(x) order(as.character(b), x), z)
})

test_that("rank shares out ties", {
  all <- list(with_names(edges[!is.na(edges)]), random_array(3000, "integer"), matrix(3:0 > 1, 2))
  for (x in all) {
    for (ties in c("average", "first", "min", "max")) {
      expect_like_base(rank, x, ties.method = ties, resident = 1)
    }
  }
  for (place in list(TRUE, FALSE, "keep")) {
    expect_like_base(rank, edges, place, resident = 1)
  }
  expect_left_to_base(function(x) rank(x, NA), edges)
})

test_that("median and trimmed means match", {
  all <- list(rnorm(101), rnorm(100), 1:4, 5:1, c(TRUE, FALSE, TRUE), edges, extremes, integer())
  for (x in all) {
    for (na_rm in c(FALSE, TRUE)) {
      expect_like_base(median, x, na_rm, resident = 1)
      expect_like_base(mean, x, 0.2, na_rm, resident = 1, with = roughly)
    }
  }
  expect_like_base(mad, rnorm(50), with = roughly)
})

test_that("quantile has all nine types", {
  probs <- c(0, 0.025, 0.1, 0.2, 0.3, 0.5, 0.7, 1 / 3, 0.975, 1)
  for (type in 1:9) {
    for (x in list(rnorm(10), rnorm(37), sample(20), 4, c(-Inf, 1, Inf))) {
      expect_like_base(quantile, x, probs, type = type, resident = 1, with = roughly, info = type)
    }
  }
  # Here rounding in n * p decides which element is taken.
  for (type in 1:3) {
    for (n in c(10, 49, 100)) {
      expect_like_base(quantile, sqrt(1:n), 0:(2 * n) / (2 * n), type = type, resident = 1)
    }
  }
  expect_like_base(quantile, edges, na.rm = TRUE, resident = 1)
  expect_like_base(quantile, 1:9, 0.5, names = FALSE, resident = 1)
  expect_like_base(quantile, edges)
  expect_like_base(quantile, 1:3, 2, resident = 1)
  expect_left_to_base(function(x) quantile(x, c(0.5, NA)), 1:3)
})

test_that("selection finds base R's quantiles in awkward data of any length", {
  set.seed(35)
  makers <- list(
    rnorm, function(n) runif(n) + 1e6, function(n) rcauchy(n)^9, function(n) round(rnorm(n)),
    function(n) sort(rexp(n)), function(n) rep(-0, n), sample, function(n) runif(n) > 0.7,
    function(n) sample(c(-Inf, Inf, 1e-310, -1e308), n, TRUE),
    function(n) sample(c(-1L, 1L) * .Machine$integer.max, n, TRUE)
  )
  for (make in makers) {
    n <- sample(c(4097, 8193, if (on_simulator()) 20000 else 200001), 1)
    x <- make(n)
    x[sample(n, sample(c(0, 1, n - 2, n %/% 3), 1))] <- NA
    probs <- sample(c(0, 1, runif(20)), sample(c(1, 3, 16, 17), 1))
    expect_like_base(function(x) median(x, na.rm = TRUE), x)
    expect_like_base(median, x)
    expect_like_base(function(x) quantile(x + 0L, probs, na.rm = TRUE, type = 1), x)
    expect_like_base(function(x) quantile(x + 0L, probs, na.rm = TRUE), x, with = roughly)
  }
  x <- as_f32(rnorm(20001))
  expect_identical(median(g(x, "f32")), median(x))
  expect_like_base(function(x) median(x, na.rm = TRUE), rep(NA_real_, 5000))
})
