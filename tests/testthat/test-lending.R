# gpu_function(), and the functions of stats that are lent by the same means.

set.seed(81)
m <- matrix(rnorm(240), 60, dimnames = list(paste0("r", 1:60), letters[1:4]))
w <- runif(60)

# Code as a script has it, which sees none of our internals.
scripted <- function(code) {
  eval(substitute(code), new.env(parent = globalenv()))
}

downloads <- function(expr) {
  sum(gpu_trace(with_device_versions(expr))$route == "host_read")
}

test_that("lent functions of stats give their own answers, and stay on the device", {
  expect_like_base(mahalanobis, m, colMeans(m), cov(m), with = roughly)
  expect_like_base(mahalanobis, m, FALSE, solve(cov(m)), TRUE, resident = 1, with = roughly)
  expect_like_base(mahalanobis, m[1, ], colMeans(m), cov(m), resident = 3, with = roughly)
  expect_like_base(cov.wt, m, with = roughly)
  expect_like_base(function(x, w) cov.wt(x, w, TRUE, method = "ML"), m, w, with = roughly)
  expect_like_base(cov2cor, cov(m), with = roughly)
  expect_like_base(weighted.mean, m[, 1], w, with = roughly)
  skipping <- function(x, w) weighted.mean(x, w, na.rm = TRUE)
  expect_like_base(skipping, c(NA, w), c(w, 0), with = roughly)
  expect_like_base(mad, m, with = roughly)
  expect_like_base(function(x) mad(x, 0, low = TRUE), w, with = roughly)
  expect_like_base(IQR, w, with = roughly)
  for (method in setdiff(p.adjust.methods, "hommel")) {
    adjust <- function(p) p.adjust(p, method)
    expect_like_base(adjust, with_names(c(w / 9, NA)), with = roughly, info = method)
  }
  expect_values(p.adjust(g(w), "hommel"), p.adjust(w, "hommel"))
})

test_that("their errors are base R's", {
  message_of <- function(call, x) tryCatch(eval(call, list(x = x)), error = conditionMessage)
  calls <- alist(
    cov.wt(x, 1:3), cov.wt(x / 0), cov2cor(x), weighted.mean(x, 1:2), p.adjust(x, "none of these"),
    prcomp(x * 0, scale. = TRUE), mahalanobis(x, 0, matrix(0, 4, 4))
  )
  for (call in calls) {
    expect_true(startsWith(message_of(call, g(m)), message_of(call, m)), label = deparse1(call))
  }
})

test_that("prcomp() gives a fit on which its methods work", {
  unsigned <- function(fit) {
    fit <- lapply(fit, gpu_read)
    fit[c("rotation", "x")] <- lapply(fit[c("rotation", "x")], function(x) if (!is.null(x)) abs(x))
    fit
  }
  variants <- list(list(), list(scale. = TRUE), list(rank. = 2), list(center = FALSE, retx = FALSE))
  for (arguments in variants) {
    fit <- function(x) do.call(prcomp, c(list(quote(x)), arguments))
    expect_equal(unsigned(fit(g(m))), unsigned(fit(m)))
    expect_identical(downloads(fit(g(m))), 0L)
  }
  fit <- prcomp(g(m))
  expect_identical(gpu_device(fit$x), gpu_device(g(1)))
  expect_equal(summary(fit)$importance, summary(prcomp(m))$importance)
  expect_equal(abs(gpu_read(predict(fit, g(m[1:2, 4:1])))), abs(predict(prcomp(m), m[1:2, ])))
  expect_equal(unsigned(prcomp(g(m[1:3, ]), rank. = 2))$x, unsigned(prcomp(m[1:3, ], rank. = 2))$x)
})

test_that("a lent function has the same arguments, and on plain values the same answers", {
  for (fn in c(princomp, lm, t.test, sum, rowSums, function(a, b = a, ...) b)) {
    expect_identical(formals(gpu_function(fn)), formals(fn))
  }
  analysis <- scripted(function(data) {
    fit <- stats::glm(am ~ wt, stats::binomial, data)
    list(
      coef(summary(fit)), deparse(update(fit, . ~ 1)$call), anova(fit)$Deviance, t.test(data$mpg),
      sapply(data, max)
    )
  })
  expect_identical(gpu_function(analysis)(mtcars), analysis(mtcars))
  expect_error(gpu_function("sum"), "must be a function", class = "gpuarray_type")
})

test_that("code in packages, and helpers at any depth, use the device", {
  spread <- scripted({
    inner <- function(x) stats::sd(base::rowSums(x))
    middle <- function(x) inner(as.matrix(x)) + max(0, x) + sum(as.numeric(x))
    function(x) c(middle(x), stats::cov.wt(x)$cov[[1]], sapply(1:2, function(j) x[1, j]))
  })
  expect_gt(downloads(spread(g(m))), 0L)
  expect_identical(downloads(gpu_function(spread)(g(m))), 0L)
  expect_values(gpu_function(spread)(g(m)), spread(m), tolerance = 1e-12)
  expect_identical(downloads(gpu_function(scripted(function(i) (1:9)[i]))(g(2:3))), 0L)
})

test_that("it needs no attaching", {
  seen <- in_new_process(attach = FALSE, data = list(m = m), {
    centre <- function(x) sweep(x, 2, colMeans(x)) %*% diag(4)
    trace <- gpuarray::gpu_trace(gpuarray::gpu_function(centre)(gpuarray::gpu_array(m)))
    list(routes = trace$route, value = gpuarray::gpu_read(attr(trace, "value")), want = centre(m))
  })
  expect_true(all(startsWith(seen$routes, place())))
  expect_equal(seen$value, seen$want)
})

test_that("questions about an array get a plain value's answers", {
  questions <- scripted(function(x, k) {
    y <- x
    y[1] <- "text"
    list(
      is.vector(x), is.vector(x[, 1]), is.vector(x[, 1], "integer"), identical(x, x + 0),
      identical(list(x), list(-x)), typeof(k %*% k), crossprod(k * 50000L), y[1:2]
    )
  })
  expect_values(gpu_function(questions)(g(m), g(1:3)), questions(m, 1:3))
})

test_that("scoping is as it was", {
  run <- function(lend) {
    scope <- new.env(parent = globalenv())
    local(envir = scope, {
      count <- 0
      rowSums <- function(x) "the user's own" # nolint: object_name_linter.
      caller <- function() parent.frame()$local_name
      show <- function(x) UseMethod("show")
      show.default <- function(x) "default" # nolint: object_name_linter.
      show.matrix <- function(x) c("matrix", NextMethod()) # nolint: object_name_linter.
      step <- function() 1
      counter <- function() {
        n <- 0
        function() n <<- n + 1
      }
      main <- function(x, unused, ...) {
        local_name <- "local"
        count <<- count + 1
        before <- step()
        step <<- function() 2
        tick <- counter()
        tick()
        list(
          rowSums(x), caller(), show(x), match.call()[-1], missing(unused), nargs(), before, step(),
          tick(), do.call("colSums", list(x)), match.fun("colMeans")(x), sapply(list(x), "sd"),
          identical(parent.env(environment()), environment(step)), exists("not_defined")
        )
      }
      input <- NULL
    })
    scope$input <- if (identical(lend, identity)) m else g(m)
    scope$lent <- lend(scope$main)
    list(local(lent(input, more = 2), scope), scope$count, scope$step())
  }
  got <- run(gpu_function)
  got[[1]] <- lapply(got[[1]], function(x) if (is.GPUArray(x)) gpu_read(x) else x)
  expect_equal(got, run(identity))
})

test_that("a lent function, and a fit that it made, can be saved and used elsewhere", {
  fit_and_centre <- scripted(function(x) list(fit = lm(x[, 1] ~ x[, 2]), means = colMeans(x)))
  lent <- gpu_function(fit_and_centre)
  seen <- in_new_process(attach = FALSE, data = list(lent = lent, made = lent(g(m)), m = m), {
    means <- lent(gpuarray::gpu_array(m))$means
    list(unname(coef(lm(formula(made$fit)))), gpuarray::gpu_read(means))
  })
  expect_equal(seen, list(unname(coef(lm(m[, 1] ~ m[, 2]))), colMeans(m)))
})

test_that("a generic is lent to its methods", {
  multiplies <- function(fn) "crossprod" %in% gpu_trace(fn(g(m)))$op
  expect_false(multiplies(stats::princomp))
  expect_true(multiplies(gpu_function(stats::princomp)))
  expect_equal(gpu_read(gpu_function(stats::princomp)(g(m))$sdev), princomp(m)$sdev)
  expect_equal(gpu_function(stats::princomp)(~., data.frame(m))$sdev, princomp(m)$sdev)
})

test_that("Matrix's methods are still chosen by which arguments are given", {
  skip_if_not_installed("Matrix")
  seen <- in_new_process({
    library(Matrix)
    sparse <- sparseMatrix(1:2, 1:2, x = 2:3)
    products <- function(x) {
      list(crossprod(sparse), tcrossprod(sparse, x), sparse %*% x, solve(sparse))
    }
    lapply(list(products(diag(2)), gpu_function(products)(gpu_array(diag(2)))), lapply, as.vector)
  })
  expect_identical(seen[[2]], seen[[1]])
})
