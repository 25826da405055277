expect_applied <- function(x, margin, fn, ..., on_host = FALSE) {
  with <- c(roughly, on_host = on_host)
  info <- c(margin, deparse1(fn), deparse1(list(...)))
  expect_like_base(function(x) apply(x, margin, fn, ...), x, with = with, info = strtrim(info, 90))
}

test_that("order statistics, sorts and scans of margins are base R's", {
  set.seed(1)
  fns <- c(median, quantile, mad, IQR, sort, rank, order, rev, cumsum, cummax, range, diff, sd)
  fns <- c(fns, scale, head)
  for (x in list(with_names(random_array(c(6, 5))), random_array(c(4, 7), "integer"))) {
    for (fn in fns) {
      expect_applied(x, 1, fn)
      expect_applied(x, 2, fn)
    }
  }
  x <- round(random_array(c(9, 4)))
  expect_applied(x, 2, quantile, c(0.9, 0.1), type = 6, names = FALSE)
  expect_applied(x, 1, quantile, probs = 0:40 / 40)
  expect_applied(x, 2, quantile, 0.3, type = 1)
  expect_applied(x, 2, sort, decreasing = TRUE)
  expect_applied(x, 1, order, decreasing = TRUE)
  expect_applied(x, 2, mean, trim = 0.2)
  for (ties in c("first", "min", "max")) {
    expect_applied(x, 2, rank, ties.method = ties)
  }
  cube <- with_names(random_array(c(3, 4, 2)))
  for (margin in list(1, 2, 3, 1:2, c(3, 1), "B")) {
    expect_applied(cube, margin, median)
    expect_applied(cube, margin, cumsum)
  }
  expect_applied(matrix(1:3, 1), 2, sort)
  expect_applied(with_names(matrix(c(2, 1, 4, 3), 2)), 2, sort)
})

test_that("missing and infinite values in margins are base R's", {
  set.seed(2)
  x <- cbind(random_array(c(7, 4), missing = 0.25), NA, c(Inf, 1:5, -Inf), c(rep(Inf, 4), 1:3))
  for (fn in c(median, var, sd)) {
    expect_applied(x, 2, fn)
    expect_applied(x, 2, fn, na.rm = TRUE)
  }
  expect_applied(x, 2, quantile, na.rm = TRUE)
  expect_applied(x[, 1:6], 2, mad, na.rm = TRUE)
  expect_applied(x, 2, order)
  expect_applied(x, 2, rank)
  expect_applied(x, 2, rank, na.last = "keep")
  expect_applied(x, 2, sort, na.last = FALSE)
  expect_applied(x, 2, sort, on_host = TRUE)
  expect_applied(random_array(c(5, 6), "integer", 0.1), 2, median)
  expect_error(apply(g(x), 2, quantile), "missing values and NaN's not allowed")
})

test_that("selection is right for runs of any length and spread", {
  set.seed(3)
  draws <- list(
    rnorm, function(n) sample(3, n, TRUE), function(n) 1 + runif(n) * 1e-13,
    function(n) sample(c(-1, 1), n, TRUE) * 10^runif(n, -300, 300), seq_len
  )
  for (rows in if (on_gpu()) 300 else c(2, 17, 48, 49, 300, 20000)) {
    for (draw in draws) {
      x <- matrix(draw(rows * 3), rows)
      expect_like_base(function(x) {
        list(apply(x, 2, median), apply(x, 2, quantile, 0:10 / 10), apply(x, 2, order))
      }, x, with = list(tolerance = 1e-15), info = rows)
    }
  }
  single <- matrix(rnorm(600), 300)
  expect_values(apply(g(single, "f32"), 2, sort), apply(as_f32(single), 2, sort))
  expect_identical(gpu_dtype(apply(g(single, "f32"), 2, median)), "f32")
})

test_that("a closure of functions that the device has runs over all margins at once", {
  set.seed(4)
  x <- with_names(random_array(c(6, 6)))
  y <- rnorm(6)
  settings <- list(power = 2)
  spread <- function(v, by = sd) by(v)
  centred <- function(v) v - mean(v)
  closures <- list(
    function(v) sd(v) / mean(v),
    function(v) (v - min(v)) / diff(range(v)),
    function(v) sqrt(sum(centred(v)^settings$power) / (length(v) - 1)),
    function(v) c(m = mean(v), quantile(v, c(0.1, 0.9)), n = length(v), v[2]),
    function(v) {
      e <- exp(v - max(v))
      return(e / sum(e))
    },
    function(v) mean(v) + c(low = -1, high = 1) * qnorm(0.975) * stats::sd(v),
    function(v) cor(v, y) + weighted.mean(v, y^2) + sum(v * y),
    function(v) if (mean(v) > 0 && v[[1]] < 1) max(v, 0) else NA,
    function(v) sum(log(v[v > 0])) + length(v[v > 1]),
    function(v) ifelse(v > median(v), 1L, 0L),
    function(v) pmax(0, v[-1] - v[-length(v)])[1:2] > 1,
    function(v) {
      v[v < 0] <- mean(v)
      for (k in 1:2) v <- v * k
      v
    },
    function(v) mean(sort(v, decreasing = TRUE)[1:3]),
    function(v) 3L,
    function(v) v[which.max(abs(v))] + sum(as.integer(tail(v[order(v)], -2))) / NROW(v)
  )
  for (fn in closures[-11]) {
    expect_applied(x, 1, fn)
    expect_applied(x, 2, fn)
  }
  expect_applied(unname(x), 1, closures[[11]])
  expect_applied(x, 2, function(v, p, ...) sum(abs(v)^p, ...), 3, na.rm = TRUE)
  expect_applied(replace(x, 3, NA), 2, function(v) c(mean(na.omit(v)), sum(is.na(v)), anyNA(v)))
  expect_applied(x, 2, spread, on_host = TRUE)
})

test_that("any other closure runs on plain data, once for each margin", {
  set.seed(5)
  x <- with_names(random_array(c(5, 4)))
  calls <- 0
  counting <- function(v) {
    calls <<- calls + 1
    sum(v)
  }
  expect_values(apply(g(x), 2, counting), colSums(x), 1e-12)
  expect_identical(calls, 4)
  mean <- function(v) 7
  closures <- list(
    function(v) mean(v) + is.vector(v), function(v) v[v > 0], function(v) names(which.max(v)),
    function(v) log(v[1]), function(v) sum(sapply(v, abs)), function(v) sort(v)[1:2],
    function(v) if (v[1] > 0) 1:2 else 0, function(v) list(sum(v)),
    function(v) {
      if (v[1] > 0) {
        return(1)
      }
      0
    },
    function(v) {
      total <- 0
      for (element in v) total <- total + element
      total
    }
  )
  for (fn in closures) {
    expect_applied(x, 2, fn, on_host = TRUE)
  }
  expect_applied(x, 2, function(v) mean(v) * sum(v))
  expect_applied(x, 2, function(v, by) by(v), by = counting, on_host = TRUE)
  expect_applied(x, 2, range, simplify = FALSE, on_host = TRUE)
  expect_applied(array(1:24, 2:4), 3, var, on_host = TRUE)
  expect_error(apply(g(x), 2, function(v) if (any(v < 0)) stop("negative") else 1), "negative")
})

test_that("random closures give base R's answers", {
  skip_if_brief()
  set.seed(6)
  grow <- function(depth) {
    if (depth == 0) {
      return(sample(c(quote(v), quote(v), quote(v), 2, 1L), 1)[[1]])
    }
    a <- grow(depth - 1)
    b <- grow(depth - 1)
    one <- c(
      "sum", "mean", "max", "median", "sd", "abs", "rev", "sort", "rank", "cumsum", "length",
      "range", "diff", "quantile", "which.max", "is.na", "order", "na.omit", "mad"
    )
    switch(sample(4, 1, prob = c(5, 3, 1, 1)),
      call(sample(one, 1), a), call(sample(c("+", "*", ">", "pmin", "c"), 1), a, b),
      bquote(.(a)[.(a) > 0]), bquote(if (sum(v, na.rm = TRUE) > 0) .(a) else .(b))
    )
  }
  for (trial in seq_len(if (on_gpu()) 20 else 400)) {
    fn <- as.function(c(formals(function(v) NULL), grow(sample(3, 1))), globalenv())
    x <- random_array(c(4, 3), sample(types, 1), sample(c(0, 0, 0.2), 1))
    x <- if (trial %% 2 == 0) with_names(x) else x
    key <- sample(3, 12, TRUE)
    for (use in c(function(x) apply(x, trial %% 3 %/% 2 + 1, fn), function(x) tapply(x, key, fn))) {
      want <- outcome(use, list(x))
      got <- outcome(use, list(g(x)))
      problem <- condition_difference(got, want, TRUE) %||% if (!want$failed) {
        difference(gpu_read(got$value), want$value, 1e-11, 1e-12, TRUE)
      }
      expect(is.null(problem), paste(trial, deparse1(body(use)), deparse1(body(fn)), problem))
    }
  }
})

test_that("margins have gradients, by the array or by what a closure uses", {
  set.seed(7)
  at <- matrix(rnorm(12), 4)
  expect_gradient(function(x) apply(x, 2, function(v) sort(v) / sd(v)), at)
  skip_if_brief()
  expect_gradient(function(x) c(apply(x, 1, median), apply(x, 2, quantile, 0.3)), at)
  expect_gradient(function(p) apply(g(at), 2, function(v) sum(exp(v * p))), 0.5)
})
