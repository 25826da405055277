source(file.path("fixtures", "distributions.R"), local = TRUE)

modes_of <- function(name) {
  if (startsWith(name, "d")) {
    return(list(list(log = FALSE), list(log = TRUE)))
  }
  Map(list, lower.tail = c(TRUE, FALSE, TRUE, FALSE), log.p = c(FALSE, FALSE, TRUE, TRUE))
}

# The function of a call, with its flags filled in, as users reach it.
function_for <- function(call) {
  arguments <- lapply(letters[seq_along(call$numbers)], as.name)
  code <- as.call(c(as.name(call$name), setNames(arguments, names(call$numbers)), call$flags))
  as.function(c(formals(function(a, b, c, d) NULL)[seq_along(arguments)], code), globalenv())
}

expect_call_like_base <- function(call, ...) {
  arguments <- c(function_for(call), unname(call$numbers), resident = 1, info = call$name)
  do.call(expect_like_base, c(arguments, list(with = list(...))))
}

# ---- Accuracy ----

test_that("results are within 1e-12 of 60 digits, at the points where base R differs most", {
  # Made by tools/distribution_errors.R.
  for (call in readRDS(file.path("fixtures", "distributions-exact.rds"))) {
    absolute <- if (call$are_logs) 1e-11 else if (call$name == "lbeta") 1e-14 else 0
    problem <- difference(device_answer(call), call$exact, 1e-12, absolute)
    expect(is.null(problem), paste(call$name, deparse1(call$flags), problem))
  }
})

# Base R's own errors with large parameters, which the test above settles.
base_errors <- c(
  dbeta = 2e-9, dbinom = 2e-10, dchisq = 1e-9, df = 1e-7, dgamma = 1e-9, dhyper = 1e-11,
  dnbinom = 2e-10, dpois = 2e-9, pbeta = 5e-12, pbinom = 5e-12, pf = 5e-12, phyper = 1e-9,
  pnbinom = 5e-12, lchoose = 1e-7, lbeta = 1e-10, dweibull = 2e-12
)

tolerance_of <- function(name) {
  max(base_errors[name], 1e-12, na.rm = TRUE)
}

# Base R's distribution function at our quantiles, a little to each side.
expect_quantiles <- function(call, is_discrete) {
  p <- call$numbers[[1]]
  x <- device_answer(call)
  call$name <- sub("^q", "p", call$name)
  beside <- function(side) {
    call$numbers[[1]] <- if (is_discrete) x - (side < 0) else x + side * 1e-12 * abs(x)
    (base_answer(call) - p) / abs(p) * if (call$flags$lower.tail) 1 else -1
  }
  slack <- tolerance_of(call$name)
  wrong <- which(!(beside(-1) <= slack & beside(1) >= -slack))
  expect(length(wrong) == 0, paste(call$name, deparse1(call_rows(call, wrong[1]))))
}

test_that("every family agrees with base R over wide parameters, in both tails", {
  set.seed(16)
  for (family in wide_families) {
    for (lower in c(TRUE, FALSE)) {
      calls <- wide_calls(family, 300, FALSE, lower)
      expect_quantiles(calls$q, family$is_discrete)
      for (call in calls[c("d", "p")]) {
        for (flags in modes_of(call$name)) {
          call$flags <- flags
          # The log of a density can be the small difference of large terms.
          absolute <- if (isTRUE(flags[["log"]])) tolerance_of(call$name) else 0
          problem <- difference(
            device_answer(call), base_answer(call), tolerance_of(call$name), absolute
          )
          expect(is.null(problem), paste(call$name, deparse1(flags), problem))
        }
      }
    }
  }
  for (name in names(wide_special)) {
    call <- wide_call(name, wide_special[[name]](300))
    expect_call_like_base(call, tolerance = tolerance_of(name))
  }
})

test_that("tails down to 1e-300 agree with base R on the log scale", {
  set.seed(17)
  # Base R's incomplete beta function underflows in some of these, so the fixture covers them.
  by_beta <- c("beta", "binom", "f", "nbinom")
  for (family in wide_families) {
    for (lower in c(TRUE, FALSE)) {
      calls <- wide_calls(family, 200, TRUE, lower)
      if (!family$name %in% by_beta) {
        expect_quantiles(calls$q, family$is_discrete)
      }
      for (call in calls[c("d", if (!family$name %in% by_beta) "p")]) {
        want <- base_answer(call)
        known <- is.finite(want)
        problem <- difference(device_answer(call)[known], want[known], 1e-9, 1e-9)
        expect(is.null(problem), paste(call$name, lower, problem))
      }
    }
  }
})

test_that("a discrete quantile at the distribution function's own value is that count", {
  counts <- as.double(0:14)
  cases <- list(
    binom = list(15, 0.5), geom = list(0.3), hyper = list(20, 25, 22), nbinom = list(2.5, 0.3),
    pois = list(6.5)
  )
  for (name in names(cases)) {
    parameters <- lapply(cases[[name]], rep, 15)
    for (flags in modes_of("p")) {
      forward <- wide_call(paste0("p", name), c(list(counts), parameters), flags)
      for (p in list(base_answer(forward), device_answer(forward))) {
        back <- device_answer(wide_call(paste0("q", name), c(list(p), parameters), flags))
        expect_identical(back, counts, label = paste(name, deparse1(flags)))
      }
    }
  }
})

test_that("small shapes, infinite degrees of freedom and vast arguments stay on the device", {
  x <- c(1e-200, 1e-20, 0.01, 0.7, 1.4, 30)
  expect_values(pgamma(g(x), 1e-4, lower.tail = FALSE), pgamma(x, 1e-4, lower.tail = FALSE), 1e-12)
  expect_values(dpois(g(c(0, 3)), 1e-320, log = TRUE), c(-1e-320, 3 * log(1e-320) - log(6)), 1e-14)
  expect_values(pt(g(-1e300), 1), 1 / pi / 1e300, 1e-12)
  expect_values(dt(g(1e200), 1, log = TRUE), -log(pi) - 400 * log(10), 1e-14)
  expect_values(pt(g(x), Inf), pnorm(x), 1e-14)
  expect_values(pf(g(x[-1]), 3, Inf), pchisq(3 * x[-1], 3), 1e-12)
  expect_values(dnbinom(g(0:9), Inf, mu = 2), dpois(0:9, 2), 1e-12)
  expect_values(qnorm(g(-1e5), log.p = TRUE), -447.19789367852505, 1e-14)
  expect_values(choose(g(0:50), 25), choose(0:50, 25))
})

# ---- Boundaries ----

edges <- c(-Inf, -1, 0, 0.25, 1, 2, 7, Inf)

# In a kernel, an element that would send the whole call to base R is NaN. So the rest can be
# compared together, and some of those alone.
expect_edges <- function(call) {
  numbers <- unname(call$numbers)
  numbers[[1]] <- g(numbers[[1]])
  got <- as.vector(suppressWarnings(do.call(gpu_kernel(function_for(call)), numbers)))
  want <- base_answer(call)
  known <- which(!is.nan(got))
  # Base R's continuous quantiles are the less exact.
  tolerance <- if (startsWith(call$name, "q")) 1e-9 else 1e-12
  problem <- difference(got[known], want[known], tolerance, 1e-15)
  expect(is.null(problem), paste(call$name, deparse1(call$flags), problem))
  left <- which(is.nan(got) & !is.nan(want))
  expect_lt(length(left), length(got) / 2, label = call$name)
  for (row in left[sample.int(length(left), min(length(left), 2))]) {
    expect_call_like_base(call_rows(call, c(row, row)), on_host = TRUE)
  }
}

edge_numbers <- function(parameters) {
  grid <- expand.grid(c(list(c(edges, -0.5, 3.5)), rep(list(edges), length(parameters))))
  setNames(as.list(grid), c("", c(names(parameters), "", "", "")[seq_along(parameters)]))
}

test_that("every function has base R's values at the ends of its arguments' ranges", {
  set.seed(18)
  for (family in wide_families) {
    for (name in paste0(c("d", "p", "q"), family$name)) {
      for (flags in modes_of(name)) {
        expect_edges(wide_call(name, edge_numbers(family$parameters(1)), flags))
      }
    }
  }
  for (name in c("beta", "lbeta", "choose", "lchoose", "atan2")) {
    expect_edges(wide_call(name, edge_numbers(list(1))))
  }
  numbers <- unname(as.list(expand.grid(c(0, 0.25, 3, 7, 706, 800), c(-2, -1.3, 0, 0.5, 1, 20))))
  for (name in c("besselI", "besselK")) {
    expect_edges(wide_call(name, numbers, list(FALSE)))
    expect_edges(wide_call(name, numbers, list(TRUE)))
  }
})

# ---- R's rules ----

close <- list(tolerance = 1e-12)

test_that("any argument may be an array, with R's recycling and attributes", {
  counts <- with_names(matrix(c(0L, 3L, NA, 1L, 8L, 2L), 2))
  means <- c(a = 0.5, b = 4)
  for (resident in 1:2) {
    expect_like_base(dpois, counts, means, resident = resident, with = close)
    expect_like_base(dpois, means[1] * 2, counts + 1, resident = resident, with = close)
    expect_like_base(dpois, 1:6, counts, resident = resident, with = close)
    expect_like_base(dpois, counts, numeric(), resident = resident, with = close)
    expect_like_base(atan2, means, counts, resident = resident, with = close)
  }
  expect_like_base(dpois, matrix(0, 0, 3), 1, with = close)
  expect_like_base(dpois, c(TRUE, FALSE), 1:5, with = close)
  expect_like_base(dpois, c(NA, NaN, 1, NaN), c(1, 1, NaN, NA), with = close)
  expect_like_base(function(x, r) dgamma(x, 2, r), counts, means, resident = 2, with = close)
  expect_like_base(function(k) phyper(1, 5, 6, k), counts, with = close)
  expect_route(dgamma(g(1:3), shape = 2), "math")
})

test_that("bad parameters and fractional counts give R's warnings", {
  expect_like_base(dpois, c(1, 2.5, 3, 0.25), 2, with = close)
  expect_like_base(dpois, c(1, 2), c(2, -1), with = close)
  expect_like_base(function(x) dbinom(x, 4.5, 0.5), c(1, 2))
  expect_like_base(qgamma, c(0.5, 1.5), 2, with = close)
  expect_warning(dpois(g(0.5), 1), "non-integer x = 0.500000", class = "gpuarray_fraction")
  # Base R's own would crash.
  expect_warning(expect_values(besselI(g(1), Inf), NaN), class = "gpuarray_nan")
})

test_that("other forms and hard regions are base R's, as a recorded read", {
  expect_left_to_base(function(x) pchisq(x, 3, ncp = 2), c(a = 1, b = 4))
  expect_left_to_base(function(x) dt(x, 3, 0.5), 1:3)
  expect_left_to_base(function(x) pbeta(x, 1e-5, 2, lower.tail = FALSE), c(0.01, 0.2))
  expect_left_to_base(function(x) dgamma(x, 2, rate = 2, scale = 0.5), 1:3)
  expect_left_to_base(function(x) dgamma(x, 2, rate = 2, scale = 3), 1:3)
  expect_left_to_base(function(x) dnbinom(x, 2, 0.5, mu = 3), 1:3)
  expect_left_to_base(function(x) dpois(x, "a"), 1:3)
  expect_left_to_base(function(k) choose(5, k), c(1, 2.5))
  expect_left_to_base(besselK, c(1, -1), 2)
  expect_identical(attr(dt(g(1:3), 3, ncp = 1), "gpu_fallback"), "host_read")
})

test_that("f32 is computed in double precision, and rounded once", {
  x <- as_f32(c(0.1, 2.5, 40))
  got <- pgamma(g(x, "f32"), 2.1, lower.tail = FALSE)
  expect_identical(gpu_dtype(got), "f32")
  expect_values(got, as_f32(pgamma(x, 2.1, lower.tail = FALSE)))
})

# ---- Fusion and kernels ----

test_that("a distribution takes in pending work, with the bits that it gives alone", {
  set.seed(19)
  eta <- g(rnorm(3001))
  counts <- g(as.double(rpois(3001, 2)))
  fused <- function() dnbinom(counts, 1.7, mu = exp(eta / 2 + 1), log = TRUE)
  mu <- exp(eta / 2 + 1)
  gpu_sync()
  whole <- as.vector(dnbinom(counts, 1.7, mu = mu, log = TRUE))
  expect_identical(as.vector(fused()), whole)
  expect_identical(as.vector(fused()), whole)
  for (rows in list(1:5, 4:300)) {
    expect_identical(as.vector(dnbinom(counts[rows], 1.7, mu = mu[rows], log = TRUE)), whole[rows])
    expect_identical(as.vector(pt(eta[rows], 7.5)), as.vector(pt(eta, 7.5))[rows])
  }
})

test_that("a kernel has them in one pass, and warns only for the branch that is taken", {
  counts <- c(0, 2.5, 3, -1, 9)
  likelihood <- function(y, mu) sum(dnbinom(abs(round(y)), size = 2, mu = mu, log = TRUE))
  resident <- g(counts)
  trace <- gpu_trace(gpu_kernel(likelihood)(resident, 1.5))
  expect_equal(attr(trace, "value"), likelihood(counts, 1.5), tolerance = 1e-12)
  expect_identical(trace$route, paste0(place(), "_kernel"))
  guarded <- gpu_kernel(function(y) if (y == round(y) && y >= 0) dpois(y, y) else 0)
  expect_silent(expect_values(guarded(g(counts)), c(1, 0, dpois(3, 3), 0, dpois(9, 9)), 1e-12))
  expect_warning(gpu_kernel(function(y) dpois(y, 2))(g(counts)), class = "gpuarray_fraction")
  expect_warning(gpu_kernel(function(x) besselK(x, 1))(g(counts)), "only base R can take")
  expect_error(gpu_kernel(function(x) pt(x, 3, ncp = 1))(g(counts)), class = "gpuarray_kernel")
})

test_that("a recurrence can hold a distribution", {
  filter <- function(y, level) {
    out <- numeric(length(y))
    for (t in seq_along(y)) {
      level <- level + pgamma(y[t], level) - dpois(2, level)
      out[t] <- level
    }
    out
  }
  expect_values(gpu_kernel(filter)(g(1:20 / 4), 1), filter(1:20 / 4, 1), 1e-12)
})

test_that("generated code includes only the families that it uses, and prepares no host scalar", {
  shown <- function(fn, ...) paste(capture.output(print(gpu_kernel(fn), ...)), collapse = "\n")
  expect_false(grepl("distributions/", shown(function(x) exp(x))))
  source <- shown(function(x) dgamma(x, 2.5))
  included <- regmatches(source, gregexpr("distributions/[a-z_]+", source))[[1]]
  expect_identical(included, "distributions/gamma")
  expect_false(grepl("ga_prepare_gamma", source))
  expect_match(shown(function(x) dgamma(2.5, x)), "ga_prepare_gamma")
})
