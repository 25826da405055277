awkward <- c(0, -0, NA, NaN, Inf, -Inf, 0.1 + 0.2, 0.3, 1, 1e300)

some_keys <- function(n = 60) {
  list(
    whole = sample(c(-3L, 0L, 2L, 7L), n, TRUE), from_one = sample(4, n, TRUE),
    years = sample(2001:2004, n, TRUE) + 0, far = sample(c(-2000000000L, 5L, 2000000000L), n, TRUE),
    gaps = random_values(n, "integer", 0.2) %/% 10L, tests = random_values(n, "logical", 0.1),
    awkward = sample(awkward, n, TRUE), halves = sample(3, n, TRUE) / 2
  )
}

test_that("equal values are found as base R finds them", {
  set.seed(1)
  for (x in c(some_keys(), list(rnorm(700), with_names(c(2, 1, 2))))) {
    expect_like_base(function(x) {
      list(
        unique(x), duplicated(x), anyDuplicated(x), unique(x, fromLast = TRUE),
        duplicated(x, fromLast = TRUE), match(x, awkward), match(c(2L, NA, 1L), x, 0),
        x %in% x[2:3], as.factor(x)
      )
    }, x)
  }
  rows <- with_names(matrix(sample(c(1, 2, NA), 120, TRUE), 40))
  expect_like_base(function(x) list(unique(x), anyDuplicated(x), match(x, 2)), rows)
  expect_left_to_base(duplicated, rows)
  expect_left_to_base(function(x) unique(x, MARGIN = 2), rows)
  expect_left_to_base(function(x) unique(x, incomparables = 1), c(1, 1, 2, 2))
  expect_left_to_base(function(x) x %in% c("1", "b"), c(1, 2))
  expect_left_to_base(unique, c(1i, 1i))
  expect_identical(match(g(c(0.1, 0.5), "f32"), c(0.1, 0.5)), c(NA, 2L))
})

test_that("threads agree on the first of equal values", {
  skip_if(on_gpu())
  set.seed(2)
  x <- sample(5e4, 3e5, TRUE) / 8
  expect_like_base(function(x) list(match(x, x), unique(x)), x)
})

test_that("findInterval() and cut() close the ends that base R closes", {
  x <- c(-Inf, 0, 1, 1.5, 2, 3, 4, 5, Inf, NA, NaN)
  flags <- expand.grid(c(FALSE, TRUE), c(FALSE, TRUE), c(FALSE, TRUE))
  for (i in seq_len(nrow(flags))) {
    is <- unname(unlist(flags[i, ]))
    for (breaks in list(c(1, 2, 2, 4), c(1L, 1L, 4L, 4L), c(-Inf, 2, Inf))) {
      expect_like_base(function(x, v) findInterval(x, v, is[1], is[2], is[3]), x, breaks)
    }
    expect_like_base(function(x) cut(x, c(4, 1, 2), if (is[1]) FALSE, is[2], is[3]), x)
  }
  expect_like_base(function(x) cut(x, 3, labels = FALSE), matrix(1:6, 2))
  expect_like_base(function(x) cut(x, c(1, 1)), x)
  expect_like_base(findInterval, x, c(2, 1))
})

test_that("table() has base R's levels, titles and missing values", {
  set.seed(3)
  keys <- some_keys()
  for (key in keys) {
    for (use in c("no", "ifany", "always")) {
      expect_like_base(function(key) table(key, useNA = use), key)
    }
  }
  f <- factor(sample(c("a", NA, "c"), 60, TRUE), c("a", "b", "c"))
  expect_like_base(function(a, b) table(a, by = b, f, a > 0), keys$whole, keys$gaps)
  expect_like_base(function(a) table(f, a + 1, useNA = "ifany", deparse.level = 2), keys$whole)
  text <- letters[keys$from_one]
  expect_like_base(function(a) table(list(u = a, v = text), dnn = 1:2), keys$whole)
  expect_left_to_base(function(a) table(a, exclude = 2), keys$whole)
  expect_left_to_base(function(a) table(list(a, a)), keys$whole)
  expect_like_base(function(a) table(a, 1:2), keys$whole)
})

summaries <- list(mean, sum, length, min, max, var, sd, median, prod, IQR, mad)

test_that("tapply() and ave() run the usual summaries over any keys", {
  set.seed(4)
  keys <- some_keys()
  x <- rnorm(60)
  for (key in keys) {
    expect_like_base(function(x, k) list(tapply(x, k, mean), ave(x, k)), x, key, with = roughly)
  }
  two <- function(x, a, b, fn) tapply(x, list(u = a, v = b), fn)
  for (values in list(x, random_values(60, "integer"), random_values(60, "double", 0.1))) {
    for (fn in summaries) {
      if (identical(fn, IQR) && anyNA(values)) next
      expect_like_base(two, values, keys$whole, keys$gaps, fn, resident = 1:2, with = roughly)
    }
  }
  gaps <- random_values(60, "double", 0.3)
  for (fn in c(mean, sum, sd, median, max)) {
    skipping <- function(x, k) tapply(x, k, fn, na.rm = TRUE)
    expect_like_base(skipping, gaps, keys$years, with = roughly)
  }
  f <- factor(sample(c("a", "c"), 60, TRUE), c("a", "b", "c"))
  expect_like_base(function(x) tapply(x > 0, f, any), x)
  expect_like_base(function(x) tapply(x, list(f, keys$tests), sum, default = 0), x, with = roughly)
  expect_like_base(function(x, k) ave(x, k, f, FUN = length), with_names(x), keys$gaps)
  expect_like_base(function(x, k) ave(x, k), 1:60, keys$years, resident = 2, with = roughly)
  expect_like_base(ave, matrix(x, 6), with = roughly)
  times <- list(as.Date("2024-02-27") + keys$gaps, .POSIXct(3600 * keys$whole, "UTC"))
  expect_like_base(function(x) tapply(x, times, max), x)
})

test_that("the mean of a group of equal numbers is that number", {
  x <- rep(c(0.1, 1 / 3, 1e-300), c(3, 7, 49))
  expect_values(ave(g(x), x), x)
})

test_that("a closure runs over all groups at once, or else is base R's", {
  set.seed(5)
  x <- rnorm(60)
  key <- sample(4, 60, TRUE)
  closures <- list(
    function(v) sd(v) / mean(v), function(v) mean(v[v > 0]), function(v) 1,
    function(v) quantile(v, 0.9), function(v) if (length(v) > 15) max(v) else NA
  )
  for (fn in closures) {
    expect_like_base(function(x, key) tapply(x, key, fn), x, key, with = roughly)
  }
  standardised <- function(v) (v - mean(v)) / sd(v)
  expect_like_base(function(x) ave(x, key, FUN = standardised), x, with = roughly)
  for (fn in c(range, quantile, function(v) v[1], toString)) {
    expect_left_to_base(function(x, key) tapply(x, key, fn), x, key)
  }
  expect_left_to_base(function(x, key) ave(x, key, FUN = cumsum), x, key)
  expect_left_to_base(function(x, key) tapply(x, key), x, key)
  expect_left_to_base(function(x, key) split(f = key / 2, x), x, key)
  expect_left_to_base(function(x) ave(x, c(1, 1.5, 1, 1.5), c(5.5, 5, 5, 5.5)), c(1, 2, 4, 8))
})

test_that("summaries by group have gradients", {
  set.seed(6)
  key <- c(1, 2, 1, 3, 2, 1, 3)
  expect_gradient(function(x) c(ave(x, key), tapply(x, key, max)), rnorm(7))
  skip_if_brief()
  expect_gradient(function(x) c(tapply(x, key, sd), tapply(x, key, median), unique(x)), rnorm(7))
})

test_that("rank correlations are base R's", {
  set.seed(7)
  x <- with_names(cbind(rnorm(37), sample(4, 37, TRUE), c(Inf, round(rnorm(36)))))
  gaps <- replace(x, 5, NA)
  for (method in c("spearman", "kendall")) {
    for (fn in c(cor, cov)) {
      expect_like_base(function(x) fn(x, method = method), x, with = roughly)
      expect_like_base(function(x, y) fn(x, y, method = method), x[, 2], x[, 3], with = roughly)
    }
    expect_like_base(function(x, y) cor(x, y, "complete", method), gaps, x[, 3], with = roughly)
    expect_left_to_base(function(x) cor(x, use = "pairwise", method = method), gaps)
  }
  expect_like_base(function(x) cor(x, method = "spearman"), gaps, with = roughly)
  expect_left_to_base(function(x) cov(x, method = "kendall"), gaps)
})
