set.seed(33)
m <- with_names(random_array(c(9, 4)))
holed <- replace(m, c(2, 12), NA)
cube <- with_names(random_array(c(3, 4, 5), "integer"))

test_that("row and column sums and means match", {
  big <- matrix(.Machine$integer.max, 3, 2)
  for (fn in list(rowSums, colSums, rowMeans, colMeans)) {
    for (x in list(m, holed, holed > 0, cube, unname(cube), big, m[0, ], 1:3)) {
      expect_like_base(fn, x, with = roughly)
      expect_like_base(function(x) fn(x, na.rm = TRUE), x, with = roughly)
      expect_like_base(function(x) fn(x, dims = 2), x, with = roughly)
    }
    expect_identical(gpu_dtype(fn(g(m, "f32"))), "f32")
  }
})

test_that("cumulative functions match at every size", {
  for (name in c("cumsum", "cumprod", "cummin", "cummax")) {
    for (n in c(0, 1, 31, 33, 700, 70001)) {
      x <- if (name == "cumprod") exp(rnorm(n, sd = 0.1)) else rnorm(n)
      expect_like_base(get(name), x, with = roughly, info = name)
      expect_like_base(get(name), replace(x, n %/% 2, NA), with = roughly, info = name)
    }
    few <- list(m, with_names(c(2L, -1L, NA, 3L)), m[, 1] > 0, c(1, Inf, -Inf, 0), c(1, NaN, 2))
    for (x in few) {
      expect_like_base(get(name), x, with = list(tolerance = 1e-13), info = name)
    }
  }
  expect_route(cumsum(g(1:3)), "scan")
  expect_values(cumsum(g(rep(0.1, 3000), "f32")), as_f32(cumsum(as_f32(rep(0.1, 3000)))))
})

test_that("cumsum is as accurate as base R, and integer overflow is NA from then on", {
  expect_like_base(cumsum, rep(0.1, 100))
  expect_like_base(cumsum, c(1e17, rep(1, 99), -1e17))
  expect_like_base(cumsum, c(1e308, 1e308, -1e308))
  expect_like_base(cumprod, c(1e300, 1e300, 1e-300), with = roughly)
  expect_like_base(cumsum, c(1:900, .Machine$integer.max, -.Machine$integer.max, 1:900))
  expect_like_base(cumsum, random_array(70001, "integer"))
})

test_that("cumulative functions start again with each column, wherever a block's share ends", {
  set.seed(36)
  for (rows in c(2, 3, 14, 15, 16, 479, 480, 3839, 3840, 3841, 7680, 130001)) {
    x <- matrix(sample(-9:9, rows * max(ceiling(12000 / rows), 2), TRUE), rows)
    x[sample(length(x), 2)] <- NA
    name <- sample(c("cumsum", "cumsum", "cummax", "cummin"), 1)
    expect_like_base(function(x) apply(x, 2, name), x, info = paste(name, rows))
  }
  signs <- matrix(sample(c(-1L, 1L), 15000, TRUE), 5000)
  expect_like_base(function(x) apply(x, 2, cumprod), signs)
})

test_that("a long cumulative sum is right, and repeats bit for bit", {
  set.seed(37)
  # Past 1,024 of a GPU's tiles, whose totals are then taken in groups of groups.
  expect_like_base(cumsum, sample(-9:9, 4.1e6, TRUE))
  x <- g(rnorm(150000) * 2^sample(-60:60, 150000, TRUE))
  expect_identical(gpu_read(cumsum(x)), gpu_read(cumsum(x)))
})

test_that("diff takes lags and orders, of vectors and of columns", {
  for (x in list(m, with_names(c(1L, 4L, NA, 9L, 2L)), m[, 1] > 0, cube, 1)) {
    for (arguments in list(list(), list(2), list(1, 3), list(9), list(0))) {
      expect_like_base(function(x) do.call(diff, c(list(x), arguments)), x)
    }
  }
})

test_that("tabulate counts, ignoring what is out of range", {
  for (n in c(0, 20, 140000)) {
    bins <- random_array(n, "integer", 0.05)
    expect_like_base(tabulate, bins)
    expect_like_base(tabulate, bins + 0.5, 7, resident = 1)
  }
  expect_like_base(tabulate, sample(9000, 20000, replace = TRUE))
  expect_like_base(tabulate, 1:3, 0, resident = 1)
  expect_like_base(tabulate, 1:3, -1, resident = 1)
  expect_like_base(tabulate, TRUE)
})

test_that("rowsum adds by group", {
  groups <- list(c(3L, 1L, 3L, 7L, 1L, 1L, 7L, 3L, -2L), rep(c(1e5, 100001, 99990), 3), m[, 1] > 0)
  for (x in list(holed, holed[, 1], matrix(1:18, 9), rep(.Machine$integer.max, 9), m > 0)) {
    for (group in groups) {
      expect_like_base(rowsum, x, group, with = roughly)
      expect_like_base(rowsum, x, group, reorder = FALSE, na.rm = TRUE, resident = 1,
        with = roughly
      )
    }
  }
  expect_like_base(rowsum, m, factor(rep(c("b", "a", "c"), 3), c("c", "z", "b", "a")),
    resident = 1, with = roughly
  )
  expect_like_base(rowsum, random_array(c(140000, 2)), sample(5, 140000, TRUE), with = roughly)
  expect_like_base(rowsum, m, 1:2)
  expect_like_base(rowsum, m, 1:9 %/% 2 / 4, with = roughly)
  expect_like_base(rowsum, m, 9:1 %/% 2, FALSE, resident = 1:2, with = roughly)
  expect_left_to_base(rowsum, m, c(1:8, NA))
})

test_that("var, sd, cov and cor match, with missing values and no spread", {
  flat <- cbind(m, e = 3)
  sets <- list(m, holed, flat, m[, 1], holed[, 1], flat[, 5], m > 0, matrix(1:18, 9), m + 1e6)
  close <- list(tolerance = 1e-9, absolute = 1e-12, nan_is_na = TRUE)
  for (x in sets) {
    expect_like_base(sd, x, with = close)
    expect_like_base(sd, x, na.rm = TRUE, resident = 1, with = close)
    expect_like_base(var, x, na.rm = TRUE, resident = 1, with = close)
    for (fn in list(var, cov, cor)) {
      expect_like_base(fn, x, with = close)
      expect_like_base(fn, x, holed[, 2:3], with = close)
      expect_like_base(fn, m[, 4], x, use = "complete", resident = 2, with = close)
    }
  }
  expect_like_base(cor, m, use = "pairwise", resident = 1, with = close)
  expect_like_base(cov, m, m[-1, ])
  expect_like_base(function(x) cov(x, use = "all.obs"), holed)
  expect_left_to_base(function(x) cor(x, use = "pairwise"), holed)
  expect_left_to_base(var, 1)
  expect_identical(var(g(rep(0.1, 999))), 0)
  expect_identical(gpu_dtype(cor(g(m, "f32"))), "f32")
  expect_route(cov(g(m)), "cov")
})

test_that("dist measures in each metric, and it and its matrix stay resident", {
  odd <- rbind(c(0, 0, 1), c(0, NA, 2), c(NA, NA, NA), c(Inf, 1, -3), c(Inf, 0, 3))
  for (method in c("euclidean", "max", "manhattan", "canberra", "minkowski")) {
    for (x in list(m, odd, 1:4, random_array(c(270, 3)))) {
      expect_like_base(function(x) dist(x, method, p = 3), x, with = roughly, info = method)
    }
  }
  for (x in list(m, random_array(c(70, 2)))) {
    expect_like_base(function(x) as.matrix(dist(x)^2), x, with = roughly)
  }
  distances <- dist(g(m))
  expect_route(distances, "dist")
  expect_route(as.matrix(distances), "dist")
  expect_s3_class(distances, "dist")
  expect_identical(hclust(distances)$merge, hclust(dist(m))$merge)
  expect_equal(gpu_read(cmdscale(distances)), cmdscale(dist(m)))
  expect_identical(capture.output(distances)[-1], capture.output(dist(m)))
  expect_identical(gpu_dtype(as.matrix(dist(g(m, "f32")))), "f32")
  expect_left_to_base(function(x) dist(x > 0, "binary"), m)
})

test_that("norm has every type, and does not overflow", {
  for (type in c("O", "1", "i", "F", "E", "M", "2", "z")) {
    for (x in list(m, m * 1e200, m * 1e-200, m * 0, matrix(-3:2, 2), 1:3)) {
      if (type != "2" || is.matrix(x)) {
        expect_like_base(norm, x, type, resident = 1, with = list(tolerance = 1e-13), info = type)
      }
    }
  }
  expect_like_base(norm, holed, with = roughly)
})

test_that("apply runs the reductions that it knows on the device", {
  names <- c("sum", "mean", "prod", "min", "max", "sd", "var", "which.max", "which.min")
  for (name in names) {
    for (x in list(m, holed, cube, unname(m > 0))) {
      for (margin in list(1, 2, c(1, 3))[seq_along(dim(x))]) {
        if (name == "var" && length(dim(x)) - length(margin) > 1) next
        if (startsWith(name, "which") && length(dim(x)) > 2) x <- unname(x)
        expect_like_base(apply, x, margin, name, resident = 1, with = roughly, info = name)
      }
    }
  }
})

test_that("apply also knows na.rm, and the functions that are not one reduction", {
  for (fn in list(sum, mean, max, sd, var, range)) {
    expect_like_base(apply, holed, "A", fn, na.rm = TRUE, resident = 1, with = roughly)
  }
  for (fn in list(any, all)) expect_like_base(apply, holed > 0, 1, fn, resident = 1)
  expect_like_base(apply, matrix(.Machine$integer.max, 2, 2), 1, sum, resident = 1)
  for (fn in list(cumsum, cumprod, cummax, range, median)) {
    for (x in list(m, cube[, , 1], random_array(c(40, 300)), `rownames<-`(m, NULL))) {
      for (margin in 1:2) expect_like_base(apply, x, margin, fn, resident = 1, with = roughly)
    }
  }
})

test_that("apply with any other function downloads once, and says so", {
  x <- g(m)
  trace <- gpu_trace(apply(x, 2, function(column, k) sort.int(column)[k], k = 2:3))
  expect_identical(trace[c("op", "route")], list2DF(list(op = "apply", route = "host_read")),
    ignore_attr = TRUE
  )
  expect_identical(attr(trace, "value"), apply(m, 2, function(column) sort(column)[2:3]))
  expect_left_to_base(function(x) apply(x, 1, fivenum), m)
  expect_left_to_base(function(x) apply(x, 1:3, sum), cube)
  expect_error(apply(x, 1, function(row) stop(errorCondition("", class = "mine"))), class = "mine")
})
