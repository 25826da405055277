fit_data <- function(rows = 80) {
  set.seed(1)
  x <- matrix(rnorm(rows * 2), rows, dimnames = list(NULL, c("p", "q")))
  eta <- drop(x %*% c(0.5, -0.3))
  list(
    x = x, u = runif(rows, 1, 2), y = eta + rnorm(rows), z = rbinom(rows, 1, plogis(eta)),
    k = rpois(rows, exp(eta)), w = rep_len(0:3, rows), gaps = replace(rnorm(rows), c(3, 9), NA),
    f = factor(sample(c("a", "b", "c"), rows, TRUE)), text = sample(c("no", "yes"), rows, TRUE)
  )
}

# Past the rank, the factors are made from rounding errors.
comparable <- function(fit) {
  if (is.list(fit) && !is.null(fit$qr) && fit$rank < ncol(fit$qr$qr)) {
    fit$qr$qr[-seq_len(fit$rank), -seq_len(fit$rank)] <- 0
    fit$qr$qraux[-seq_len(fit$rank)] <- 0
    fit$R <- NULL
  }
  fit
}

# The call gives base R's whole object, with no array in it, and its work is on the device.
expect_same_fit <- function(call, plain = fit_data(), on_host = FALSE) {
  call <- substitute(call)
  arrays <- lapply(plain, function(v) if (is.numeric(v)) g(v) else v)
  run <- function(data) outcome(function() eval(call, list2env(data)), list())
  want <- run(plain)
  trace <- gpu_trace(with_device_versions(run(arrays)))
  got <- attr(trace, "value")
  label <- deparse1(call)
  expect_null(condition_difference(got, want, TRUE), label = label)
  if (!want$failed) {
    expect_equal(
      comparable(got$value), comparable(want$value),
      tolerance = 1e-9, ignore_formula_env = TRUE, ignore_function_env = TRUE, label = label,
      ignore_attr = ".Environment"
    )
    reads <- unique(trace$op[trace$route == "host_read"])
    expect(on_host == (length(reads) > 0), paste(label, "left to base R:", toString(reads)))
  }
  invisible(trace)
}

without_data <- function(fit) {
  fit$data <- NULL
  fit
}

test_that("lm() gives base R's object", {
  trace <- expect_same_fit(lm(y ~ x))
  expect_true(paste0(place(), "_crossprod") %in% trace$route)
  expect_same_fit(lm(y ~ x + f + text + (u > 1.5), weights = u, offset = k, x = TRUE, y = TRUE))
  expect_same_fit(lm(y ~ 0 + f + log(u) + I(u^2), weights = w))
  expect_same_fit(lm(y ~ x * f + gaps, contrasts = list(f = "contr.sum")))
  # R's own code reads which rows these leave.
  expect_same_fit(lm(y ~ gaps, na.action = na.exclude), on_host = TRUE)
  expect_same_fit(lm(y ~ u + I(2 * u) + x + offset(z)))
  expect_same_fit(lm(cbind(y, k) ~ x, weights = w))
  expect_same_fit(lm(k ~ 1))
  expect_same_fit(lm(y ~ scale(u) + ts(gpu_read(k)) + poly(gpu_read(u), 2)[, 2]))
  expect_same_fit(lm(y ~ 0))
  expect_same_fit(lm(y ~ ., data.frame(y = gpu_read(y), f), weights = u))
  expect_same_fit(lm(y ~ x, subset = u > 1.2), on_host = TRUE)
  expect_same_fit(lm(y ~ x, subset = 1:2), on_host = TRUE)
})

test_that("a fit raises base R's errors", {
  expect_same_fit(lm(y ~ u + I(2 * u), singular.ok = FALSE))
  expect_same_fit(lm(y ~ I(u / w)))
  expect_same_fit(lm(y ~ x, weights = y))
  expect_same_fit(lm(y ~ gaps, na.action = na.fail))
  expect_same_fit(lm.fit(x, y[-1]))
  expect_same_fit(glm(y ~ x, binomial))
  expect_same_fit(glm(y ~ x, poisson))
  expect_same_fit(glm(z ~ x, binomial, start = 1))
})

test_that("glm() gives base R's object and warnings", {
  expect_same_fit(without_data(glm(z ~ x + f, binomial)))
  expect_same_fit(without_data(glm(k ~ x + gaps, poisson, weights = w, offset = log(u))))
  skip_if_brief()
  expect_same_fit(without_data(glm(cbind(k, w) ~ x, binomial("probit"))))
  expect_same_fit(without_data(glm(factor(text) ~ x + I(x[, 1] * 2), binomial("cloglog"))))
  expect_same_fit(without_data(glm(z > 0 ~ I(x + 1000), quasibinomial, start = c(0, 0, 0))))
  expect_same_fit(without_data(glm(k ~ I(x[, 1] + u) + x + u + I(0 * u), poisson)))
  expect_same_fit(coef(glm(k ~ x + I(x[, 1] + 1e-9 * u), poisson)) * 0)
  expect_same_fit(glm(k > 0 ~ x, binomial("log"), start = c(-1, 0, 0), maxit = 3)$boundary)
  expect_same_fit(without_data(glm(u ~ x, Gamma)))
  expect_same_fit(without_data(glm(u ~ x, inverse.gaussian)))
  expect_same_fit(without_data(glm(u ~ 0 + x, gaussian("log"), mustart = u)))
  expect_same_fit(without_data(glm(k ~ x, quasi("log", "mu"))))
  expect_same_fit(without_data(glm(I(y > 0) ~ y, binomial))[c("converged", "iter", "boundary")])
  expect_same_fit(without_data(glm(z ~ x, binomial, weights = u)))
})

test_that("another package's family is given plain values", {
  own <- poisson()
  own$linkinv <- function(eta) {
    stopifnot(is.vector(eta))
    exp(eta)
  }
  expect_same_fit(without_data(glm(k ~ x, own)), c(fit_data(), list(own = own)))
})

test_that("the fitting functions take arrays, of any dtype", {
  expect_same_fit(lm.fit(cbind(1, x), k))
  expect_same_fit(lm.wfit(gpu_read(x), y, w, offset = u))
  expect_same_fit(glm.fit(x, gpu_read(z), family = binomial(), intercept = FALSE))
  data <- fit_data()
  single <- with_device_versions(lm.fit(g(data$x, "f32"), g(data$y, "f32")))
  expect_equal(single, lm.fit(as_f32(data$x), as_f32(data$y)), tolerance = 1e-10)
})

test_that("stats' methods work on a fit, and it is saved with no array", {
  methods <- function(fit) {
    file <- tempfile()
    saveRDS(fit[setdiff(names(fit), c("data", "formula", "terms", "model"))], file)
    list(
      coef(summary(fit)), as.matrix(anova(fit)), predict(fit, se.fit = TRUE), hatvalues(fit),
      predict(fit, fit_data(5)), coef(update(fit, . ~ . - f)), AIC(fit), readRDS(file)
    )
  }
  plain <- fit_data()
  arrays <- lapply(plain, function(v) if (is.numeric(v)) g(v) else v)
  for (call in expression(lm(y ~ x + f), glm(z ~ x + f, binomial))) {
    run <- function(data) with(data, eval(call("(", as.call(list(eval(body_in(methods)), call)))))
    body_in <- function(fn) call("function", formals(fn), body(fn))
    expect_equal(with_device_versions(run(arrays)), run(plain), ignore_function_env = TRUE)
  }
})

test_that("with plain values the masks are stats' own functions", {
  expect_identical(lm(mpg ~ wt, mtcars)[-10], stats::lm(mpg ~ wt, mtcars)[-10])
  call <- quote(glm(formula = am ~ wt, family = binomial, data = mtcars))
  expect_identical(glm(am ~ wt, binomial, mtcars)$call, call)
  expect_identical(getOption("na.action"), "na.omit")
  error <- expect_error(lm(mpg ~ wt, mtcars, weights = as.character(hp)), "numeric vector")
  expect_identical(conditionCall(error)[[1]], quote(lm))
})

test_that("kmeans() is Lloyd's on the device, ties too, and otherwise base R's", {
  set.seed(2)
  data <- list(
    x = with_names(matrix(rnorm(400), 100) + 3 * (1:100 %% 3)),
    grid = matrix(sample(4, 200, TRUE), 100)
  )
  seeded <- function(...) {
    set.seed(3)
    kmeans(...)
  }
  data$seeded <- seeded
  expect_same_fit(seeded(x, x[1:3, ], algorithm = "Lloyd"), data)
  expect_same_fit(seeded(x, 9, 2, algorithm = "Forgy"), data)
  expect_same_fit(seeded(grid, 3, 50, nstart = 3, algorithm = "Lloyd"), data, on_host = FALSE)
  expect_same_fit(seeded(x[, 1], c(0, 1, 100), 50, algorithm = "Lloyd"), data)
  expect_same_fit(seeded(x, 3), data, on_host = TRUE)
  expect_same_fit(seeded(x / 0, 3, algorithm = "Lloyd"), data)
  expect_same_fit(seeded(grid, 17, algorithm = "Lloyd"), data)
})
