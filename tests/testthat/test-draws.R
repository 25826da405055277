draws <- 20000

# A randomised probability transform is uniform, for a discrete distribution too.
expect_distributed <- function(x, probability, label, is_discrete = FALSE) {
  x <- as.vector(x)
  upper <- probability(x)
  u <- if (is_discrete) upper - runif(length(x)) * (upper - probability(x - 1)) else upper
  bins <- c(0, 0.001, 0.01, 1:19 / 20, 0.99, 0.999, 1)
  seen <- base::tabulate(findInterval(u, bins, all.inside = TRUE), length(bins) - 1)
  expect_gt(chisq.test(seen, p = diff(bins))$p.value, 1e-4, label = label)
  expect_lt(abs(stats::cor(u[-1], u[-length(u)])), 4.5 / sqrt(length(u)), label = label)
}

draw_cases <- expression(
  beta(0.05, 30), beta(2.5, 4), beta(1e6, 3e5), beta(2, 3, ncp = 4), binom(1, 0.3), binom(19, 0.5),
  binom(20, 0.5), binom(40, 0.9), binom(1e7, 0.8), binom(1e9, 3e-9), chisq(0.3), chisq(4, ncp = 6),
  exp(3), gamma(0.05), gamma(0.99, 2), gamma(1), gamma(7.5, scale = 3), gamma(1e12), lnorm(1, 2),
  nbinom(0.3, 0.01), nbinom(5, mu = 3), nbinom(Inf, mu = 30), norm(-2, 3), pois(0.01), pois(4),
  pois(9.99), pois(10), pois(37), pois(1e7), t(0.5), t(30), t(Inf), t(9, ncp = 1), unif(-1, 4),
  weibull(0.4, 2)
)

# `kind` is such as "gpu_r" or "p".
called <- function(kind, case, first) {
  do.call(paste0(kind, case[[1]]), c(list(first), as.list(case)[-1]))
}

test_that("each generator fits its distribution, at small and large parameters", {
  set.seed(160)
  for (case in draw_cases) {
    x <- called("gpu_r", case, draws)
    expect_route(x, "random")
    is_discrete <- deparse(case[[1]]) %in% c("binom", "nbinom", "pois")
    expect_identical(typeof(x), if (is_discrete) "integer" else "double")
    probability <- function(x) suppressWarnings(called("p", case, x))
    expect_distributed(x, probability, deparse1(case), is_discrete)
  }
})

test_that("parameters may be arrays, and are recycled to the number of draws", {
  set.seed(161)
  wide <- exp(runif(draws, -2, 6))
  prob <- c(0.02, 0.5, 0.97)
  expect_distributed(gpu_rpois(draws, g(wide)), function(x) ppois(x, wide), "pois", TRUE)
  expect_distributed(gpu_rgamma(draws, g(wide), 1:3), function(x) pgamma(x, wide, 1:3), "gamma")
  size <- as.integer(wide)
  x <- gpu_rbinom(draws, g(size), prob)
  expect_distributed(x, function(x) pbinom(x, size, prob), "binom", TRUE)
  expect_values(gpu_rnorm(3, g(with_names(matrix(1:6, 2))), 0), c(1, 2, 3))
  expect_values(gpu_rnorm(c(9, 9, 9), g(c(1, 2), "f32"), 0), c(1, 2, 1))
  expect_values(gpu_rpois(0, 1), integer())
})

test_that("a seed gives the same draws at any thread count and on each backend", {
  some <- function(device = NULL) {
    set.seed(162)
    mean <- exp(seq(-3, 7, length.out = 30001))
    lapply(as.vector, X = list(
      gpu_rgamma(30001, mean, device = device), gpu_rpois(30001, mean, device = device),
      gpu_rbinom(30001, 500, mean / 1100, device = device),
      gpu_sample(30001, 500, TRUE, mean, device = device), runif(1)
    ))
  }
  first <- some()
  threads <- gpu_options()$threads
  on.exit(gpu_options(threads = threads))
  for (count in c(1, 3)) {
    gpu_options(threads = count)
    expect_identical(some(), first)
  }
  expect_null(difference(some("cpu"), first, 1e-11))
  expect_false(identical(as.vector(gpu_rgamma(5, 2)), as.vector(gpu_rgamma(5, 2))))
})

test_that("R's own generators keep R's stream, whatever their arguments", {
  set.seed(163)
  want <- rpois(5, 1:5)
  set.seed(163)
  expect_identical(as.vector(rpois(5, g(1:5))), want)
})

test_that("parameters at and past their limits give what R's generators give", {
  cases <- expression(
    pois(c(0, -1, NA, Inf)), binom(c(0, 5, 5, 2.5, 3), c(0.5, 0, 1, 0.5, 2)),
    gamma(c(0, -1, Inf, NaN)), norm(c(1, NA, 2), c(0, 1, -1)), unif(c(2, 3), 2),
    exp(c(Inf, 0, -1)), nbinom(c(3, -1, 3), c(1, 0.5, 0)), beta(c(0, 1, Inf, -1), c(1, 0, Inf, 1)),
    chisq(c(0, -1)), weibull(1, c(0, -1)), t(c(0, NA)), lnorm(0, c(0, -1)), pois(numeric())
  )
  for (case in cases) {
    want <- suppressWarnings(called("r", case, 5))
    expect_warning(got <- called("gpu_r", case, 5), "^NAs produced", class = "gpuarray_nan")
    expect_values(got, want, nan_is_na = TRUE)
  }
})

test_that("the dtype is R's type unless it is given, and bad arguments are refused by name", {
  expect_identical(gpu_dtype(gpu_rpois(2, 1e10)), "f64")
  expect_identical(gpu_dtype(gpu_rpois(2, 3, dtype = "f32")), "f32")
  expect_error(gpu_rgamma(2, 1, dtype = "i32"), "`dtype`", class = "gpuarray_dtype")
  expect_error(gpu_rgamma(-1, 1), "`n`", class = "gpuarray_shape")
  expect_error(gpu_rgamma(NA, 1), "`n`", class = "gpuarray_argument")
  expect_error(gpu_rgamma(2, "a"), "`shape`", class = "gpuarray_type")
  expect_error(gpu_rgamma(2, 1, "a"), "`rate`", class = "gpuarray_type")
  expect_error(gpu_rgamma(2, 1, rate = 2, scale = 3), "not both", class = "gpuarray_argument")
  expect_error(gpu_rnbinom(2, 1), "`prob` and `mu`", class = "gpuarray_argument")
})

test_that("a kernel makes each draw once, and refuses one in a loop", {
  set.seed(164)
  twice <- gpu_kernel(function(x) {
    y <- gpu_rpois(length(x), exp(x))
    y + (y - y) * 1000
  })
  expect_distributed(twice(g(rep(1, draws))), function(x) ppois(x, exp(1)), "kernel", TRUE)
  jitter <- function(x) x + gpu_rnorm(1)
  looping <- function(x) {
    for (i in seq_along(x)) x[i] <- jitter(x[i])
    x
  }
  expect_error(gpu_kernel(looping), "cannot be in a loop", class = "gpuarray_kernel")
})

# ---- Samples ----

test_that("weighted samples with replacement follow the weights, and never take a zero", {
  set.seed(165)
  for (size in c(1, 2, 7, 1000)) {
    weights <- c(0, rexp(size) * 1e305, 0)
    x <- gpu_sample(size + 2, draws, TRUE, g(weights))
    expect_true(all(weights[as.vector(x)] > 0))
    ends <- c(0, cumsum(weights / max(weights)))
    expect_distributed(x, function(x) ends[x + 1] / max(ends), size, TRUE)
  }
  expect_distributed(gpu_sample(6, draws, TRUE), function(x) x / 6, "dice", TRUE)
})

test_that("samples without replacement take each in turn from what is left", {
  set.seed(166)
  weights <- c(5, 3, 0, 2)
  pairs <- replicate(400, sum(as.vector(gpu_sample(4, 2, prob = weights)) * c(10, 1)))
  chances <- c(15 / 50, 10 / 50, 15 / 70, 6 / 70, 10 / 80, 6 / 80)
  expect_setequal(pairs, c(12, 14, 21, 24, 41, 42))
  expect_gt(chisq.test(table(pairs), p = chances)$p.value, 1e-4)
  expect_values(sort(gpu_sample(g(c(4, 9, 2.5)))), c(2.5, 4, 9))
  expect_identical(anyDuplicated(gpu_sample(2e9, 1000)), 0L)
  expect_setequal(gpu_sample(letters), letters)
  named <- gpu_sample(c(a = 1, b = 2))
  expect_identical(names(named), letters[as.vector(named)])
  expect_values(gpu_sample(numeric()), numeric())
})

test_that("a sample that cannot be taken is refused in R's words", {
  cases <- expression(
    sample(3, 4), sample(3, 1, prob = 1:2), sample(2, 1, prob = c(1, NA)),
    sample(2, 1, prob = c(1, -1)), sample(2, 2, prob = c(1, 0)), sample(2, 1, TRUE, c(0, 0))
  )
  for (case in cases) {
    words <- tryCatch(eval(case), error = conditionMessage)
    case[[1]] <- quote(gpu_sample)
    expect_error(eval(case), words, fixed = TRUE, class = "gpuarray_error")
  }
  expect_error(gpu_sample(3e9, 1), class = "gpuarray_limit")
})
