set.seed(32)
m <- with_names(random_array(c(6, 4), missing = 0.2))
edges <- c(-Inf, -40, -8.5, -1, -1e-9, 0, 0.02, 0.5, 0.93, 1, 3, 38, 800, Inf, NA, NaN)

test_that("ifelse has base R's values, type and attributes", {
  for (yes in list(1L, 2.5, NA, 1:5, m, random_array(30, "integer", 0.1))) {
    for (test in list(m > 0, m, m > -99, m > 99, c(a = NA), logical())) {
      expect_like_base(ifelse, test, yes, c(TRUE, FALSE), resident = 1:2)
    }
  }
  expect_like_base(ifelse, m > 0, m, 0, resident = 2)
  expect_like_base(ifelse, m > 0, 0, m, resident = 3)
  expect_left_to_base(function(x) ifelse(x > 0, "up", "down"), m)
  expect_identical(gpu_dtype(ifelse(g(m) > 0, g(m, "f32"), 0)), "f32")
})

test_that("ifelse evaluates only the branches that it takes", {
  for (test in list(c(TRUE, NA), g(c(TRUE, NA)))) {
    expect_values(ifelse(test, 1, stop("evaluated")), c(1, NA))
    expect_values(ifelse(!test, stop("evaluated"), 2), c(2, NA))
  }
})

test_that("pmin and pmax recycle, and keep or skip NA", {
  for (fn in list(pmin, pmax)) {
    for (na_rm in c(FALSE, TRUE)) {
      with_option <- function(...) fn(..., na.rm = na_rm)
      expect_like_base(with_option, rep(edges, each = 16), edges)
      expect_like_base(with_option, m, 0, resident = 1)
      expect_like_base(with_option, 0, m, resident = 2)
      expect_like_base(with_option, c(a = 1L, b = NA), c(TRUE, NA), 2:-1)
      expect_like_base(with_option, 1:3, 1:2)
      expect_like_base(with_option, 1:3, numeric())
      expect_like_base(with_option, m)
    }
  }
})

test_that("tests for missing and finite values match", {
  for (fn in list(is.na, is.nan, is.finite, is.infinite, anyNA)) {
    for (x in list(edges, m, 1:3, c(NA, TRUE), c(Inf, -Inf), numeric())) expect_like_base(fn, x)
    expect_values(fn(g(edges, "f32")), fn(edges))
  }
})

test_that("which and its kin give plain positions", {
  long <- random_array(5000, "logical", 0.01)
  for (x in list(m > 0, with_names(c(NA, TRUE, FALSE, TRUE)), long, logical(), FALSE, 1:3)) {
    expect_like_base(which, x)
    expect_like_base(function(x) which(x, arr.ind = TRUE), x)
  }
  for (x in list(m, with_names(c(2L, NA, 7L, 7L, 2L)), long, edges, NA_real_, numeric())) {
    expect_like_base(which.min, x)
    expect_like_base(which.max, x)
  }
  expect_identical(which(g(c(FALSE, TRUE))), 2L)
})

test_that("max.col breaks ties as base R does, drawing the same random numbers", {
  close <- rbind(c(1, 1 + 1e-7, 0), c(5, 5, 9), c(-Inf, -Inf, -Inf), c(Inf, 1, Inf), c(0, 0, 0))
  tied <- random_array(c(200, 5), "integer", 0.01) %/% 8L
  for (x in list(m, random_array(c(70, 40)), tied, close, matrix(1:3))) {
    for (ties in c("random", "first", "l")) {
      seeded <- function(x) {
        set.seed(1)
        list(max.col(x, ties), runif(1))
      }
      expect_like_base(seeded, x)
    }
  }
  expect_like_base(max.col, m, "middle", resident = 1)
})

test_that("all.equal compares on the device, with the array on either side", {
  others <- list(m, m * (1 + 1e-10), m * 1.01, unname(m), `rownames<-`(m, 1:6), m * 0)
  for (other in others) {
    for (resident in list(1, 2, 1:2)) {
      expect_like_base(all.equal, m, other, resident = resident)
      expect_like_base(all.equal, other, m, tolerance = 0.1, check.attributes = FALSE,
        resident = resident
      )
    }
  }
  expect_like_base(all.equal, 1:3, c(1, 2, 3))
  expect_like_base(all.equal, c(Inf, 1), c(Inf, 2))
  expect_like_base(all.equal, m > 0, m > 0)
  for (other in list(c(m), m[-1, ], replace(m, 1:24, 0), "a")) {
    expect_left_to_base(function(x) all.equal(x, other), m)
  }
  expect_like_base(isSymmetric, crossprod(matrix(rnorm(20), 5)))
  expect_like_base(isSymmetric, matrix(rnorm(16), 4))
})

test_that("the distributions match in every tail and on the log scale", {
  grid <- expand.grid(x = edges, location = c(0, -2, Inf, NA), scale = c(1, 0.3, 0, -1, Inf, NaN))
  close <- list(tolerance = 1e-12, absolute = 1e-300)
  for (name in c("pnorm", "qnorm", "plogis", "qlogis")) {
    for (lower in c(TRUE, FALSE)) {
      for (logs in c(FALSE, TRUE)) {
        fn <- function(...) get(name)(..., lower.tail = lower, log.p = logs)
        expect_like_base(fn, grid$x, grid$location, grid$scale, with = close,
          info = c(name, lower, logs)
        )
        spread <- if (startsWith(name, "p")) rnorm(500, sd = 9) else runif(500)^c(1, 40)
        x <- if (logs && startsWith(name, "q")) log(spread) else spread
        expect_like_base(fn, x,
          with = list(tolerance = 1e-12, absolute = 1e-15 * startsWith(name, "q"))
        )
      }
    }
  }
  for (logs in c(FALSE, TRUE)) {
    expect_like_base(dnorm, grid$x, grid$location, grid$scale, logs, resident = 1:3, with = close)
  }
})

test_that("qnorm inverts pnorm far out on the log scale", {
  z <- -c(30, 36, 50, 1e3, 1e8, 1e150)
  expect_values(qnorm(g(stats::pnorm(z, log.p = TRUE)), log.p = TRUE), z, tolerance = 1e-13)
})

test_that("the distributions recycle, and take an array in any place", {
  expect_like_base(pnorm, m, with = roughly)
  expect_like_base(dnorm, 0.5, m, 1:5, resident = 2, with = roughly)
  expect_like_base(function(s) qnorm(0.9, , s), with_names(1:3), with = roughly)
  expect_like_base(plogis, 1:3, numeric())
  expect_like_base(plogis, m > 0, with = roughly)
  expect_identical(gpu_dtype(plogis(g(m, "f32"))), "f32")
})
