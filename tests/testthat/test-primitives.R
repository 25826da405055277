primitives <- list2DF(.Call(C_primitives))

# The base R that a row stands for, and the code that reaches it.
primitive_function <- function(name) {
  switch(name,
    to_f32 = function(x) if (is.GPUArray(x)) gpu_cast(gpu_cast(x, "f32"), "f64") else x,
    to_f64 = function(x) if (is.GPUArray(x)) gpu_cast(x, "f64") else x,
    pmin_known = function(x, y) pmin(x, y, na.rm = TRUE),
    pmax_known = function(x, y) pmax(x, y, na.rm = TRUE),
    ifelse = function(x, y, z) ifelse(c(x > 0, x < 0), y, z),
    round = ,
    signif = function(x, ...) get(name)(x, ...),
    carry = function(x, y) if (is.GPUArray(x)) carry(x, y) else x * y,
    polygamma = function(x, y) if (is.GPUArray(x)) polygamma(x, 2) else psigamma(x, 2),
    digamma_rise = function(x, y) {
      if (is.GPUArray(x)) digamma_rise(x, y) else digamma(x + y) - digamma(x)
    },
    get(name)
  )
}

test_that("each primitive has a slope for each operand, or says that it has none", {
  stated <- primitives[!primitives$derivative %in% c("none", "family"), ]
  expect_equal(lengths(lapply(stated$derivative, str2expression)), stated$operands)
  by_family <- primitives[primitives$derivative == "family", ]
  known <- c(names(special_slopes), outer(c("d", "p", "q"), names(families), paste0))
  expect_setequal(by_family$name, known)
  # Those with none give tests, whole or complex numbers, or are steps of something else.
  none <- primitives[primitives$derivative == "none", ]
  others <- none$name[!none$family %in% c("compare", "logic") & none$takes_real]
  expect_match(others, "^(to_(lgl|i32|c64|c128)$|draw_|prepare_)")
})

test_that("each slope in the table agrees with differences of base R's function", {
  rows <- primitives[!primitives$derivative %in% c("none", "family"), ]
  expect_gt(nrow(rows), 45)
  for (r in seq_len(nrow(rows))) {
    fn <- primitive_function(rows$name[r])
    at <- c(if (rows$name[r] == "acosh") 1.37 else 0.37, 0.16, 1.3)[seq_len(rows$operands[r])]
    # A whole number of digits changes the value by a jump.
    at <- if (rows$name[r] == "to_f32") 0.375 else at
    expect_gradient(function(x) do.call(fn, as.list(x)), at,
      label = rows$name[r], tolerance = if (rows$name[r] == "to_f32") 1e-3 else 1e-7
    )
  }
})

test_that("the derivatives of digamma are right on both sides of zero, and at large arguments", {
  x <- c(-7.3, -0.6, 1e-3, 0.4, 3, 14.9, 200, 1e8)
  for (order in 1:4) {
    expect_equal(as.vector(polygamma(gpu_array(x), order)) / psigamma(x, order), rep(1, 8))
  }
  sizes <- c(1e-4, 0.3, 7, 1e3, 1e12)
  got <- as.vector(digamma_rise(gpu_array(sizes), 3))
  expect_equal(got / (1 / sizes + 1 / (sizes + 1) + 1 / (sizes + 2)), rep(1, 5), tolerance = 1e-14)
})

# The parameters, and whether the points are counts. NA marks one that is a whole number.
family_points <- list(
  beta = c(2.2, 0.7), binom = c(NA, 0.3), cauchy = c(0.2, 1.3), chisq = 3.4, exp = 1.7,
  f = c(3.5, 8.2), gamma = c(0.6, 1.4), geom = 0.3, hyper = c(NA, NA, NA), lnorm = c(-0.4, 0.8),
  logis = c(0.2, 1.3), nbinom = c(2.4, 0.4), nbinom_mu = c(2.4, 3.1), norm = c(0.2, 1.3),
  pois = 2.7, t = 4.5, unif = c(-0.3, 1.2), weibull = c(1.6, 0.8)
)

expect_family_slopes <- function(name, kind, lower, logs) {
  parameters <- family_points[[name]]
  is_free <- c(kind == "q" || !families[[name]]$is_discrete, !is.na(parameters))
  points <- if (is_free[1]) c(0.15, 0.62) else c(0, 3)
  points <- if (kind == "q" && logs) log(points) else points
  fn <- function(x) {
    numbers <- as.list(replace(parameters, is.na(parameters), 9))
    numbers[is_free[-1]] <- as.list(x[-(1:2)])
    arguments <- c(list(if (is_free[1]) x[1:2] else points), numbers)
    distribution_at(paste0(kind, name), arguments, lower, logs)
  }
  label <- paste0(kind, name, if (!lower) " upper", if (logs) " log")
  expect_gradient(fn, c(points, parameters[!is.na(parameters)]), label = label)
}

expect_families_slopes <- function(names) {
  # The mode is an operand, so one of them compiles all that the simulator needs.
  modes <- if (on_gpu()) 3 else 0:3
  for (name in names) {
    for (kind in c("d", "p", "q")) {
      for (mode in if (kind == "d") unique(modes %/% 2 * 2) else modes) {
        expect_family_slopes(name, kind, lower = mode %% 2 == 0, logs = mode >= 2)
      }
    }
  }
}

# Between them these have a location, a scale, a shape and counts.
leading_families <- c("norm", "gamma", "nbinom_mu")

test_that("three distributions' slopes agree with differences of base R's, in both tails", {
  expect_families_slopes(leading_families)
})

test_that("so do all the others'", {
  skip_if_brief()
  expect_setequal(names(family_points), names(families))
  expect_families_slopes(setdiff(names(families), leading_families))
})

test_that("the special functions' slopes agree with differences of base R's", {
  expect_gradients(
    c(1.7, 6.2),
    beta(x[1], x[2]), lbeta(x[1], x[2]), choose(x[2], 0:3), lchoose(x[2], 0:3),
    besselI(x[1], x[2] / 4), besselI(x[2], x[1], TRUE), besselK(x[1], x[2] / 4),
    besselK(x[2], x[1], TRUE), besselK(x[1], x[2] - 6.199)
  )
})

test_that("slopes in a shape have ten digits, at small and large shapes and far in a tail", {
  for (shape in c(0.05, 1, 30, 1e4)) {
    for (p in c(1e-30, 0.01, 0.5)) {
      x <- qgamma(p, shape, lower.tail = FALSE)
      # The upper tail's slope is the integral of the density's.
      score <- function(t) (log(t) - digamma(shape)) * dgamma(t, shape) / p
      far <- qgamma(p * 1e-25, shape, lower.tail = FALSE)
      want <- integrate(function(u) score(exp(u)) * exp(u), log(x), log(far), rel.tol = 1e-13)$value
      tail <- function(shape) pgamma(x, shape, lower.tail = FALSE, log.p = TRUE)
      expect_equal(as.vector(gpu_gradient(tail)(gpu_array(shape))), want, tolerance = 1e-10)
    }
  }
})
