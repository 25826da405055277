slopes_at <- function(fn, at) {
  as.vector(gpu_gradient(fn)(at))
}

test_that("the oracle notices a wrong gradient and a wrong Hessian", {
  expect_failure(expect_gradient(function(x) x * gpu_constant(x), 1:2 / 3), "gradient is off")
  # Its first derivative is right, since the constant part is zero.
  tangent <- function(x) exp(gpu_constant(x)) * (1 + x - gpu_constant(x))
  expect_success(expect_gradient(tangent, 1:2 / 3, hessian = FALSE))
  expect_failure(expect_gradient(tangent, 1:2 / 3, hessian = TRUE), "Hessian is off")
})

test_that("a gradient has its parameter's shape, names and kind, and the function's value", {
  squares <- gpu_gradient(function(x) sum(x^2))
  m <- matrix(1:4, 2, dimnames = list(c("a", "b"), NULL))
  expect_identical(squares(c(a = 1, b = 2)), structure(c(a = 2, b = 4), value = 5))
  expect_identical(squares(m), structure(2 * m, value = 30))
  expect_identical(squares(numeric()), structure(numeric(), value = 0))
  for (dtype in c("f64", "f32")) {
    got <- squares(gpu_array(m, dtype))
    expect_identical(c(gpu_dtype(got), gpu_device(got)), c(dtype, gpu_device(gpu_array(1))))
    expect_identical(gpu_read(got), structure(2 * m, value = 30))
  }
  nested <- list(a = 2, none = NULL, more = list(w = gpu_array(1:2), unused = c(k = 1)))
  got <- gpu_gradient(function(p) p$a * sum(p$more$w))(nested)
  expect_s3_class(got$more$w, "GPUArray")
  got$more$w <- gpu_read(got$more$w)
  want <- list(a = 3, none = NULL, more = list(w = c(2, 2), unused = c(k = 0)))
  expect_identical(got, structure(want, value = 6))
  frame <- gpu_gradient(function(p) sum(p$a * p$b))(data.frame(a = 1:2, b = 3:4))
  expect_equal(frame, structure(data.frame(a = 3:4, b = 1:2), value = 11))
})

test_that("the function keeps its arguments, and `wrt` chooses among them", {
  f <- function(c, list = 2, ..., power) {
    if (missing(power)) c * list * sum(...) else (c * list)^power
  }
  expect_identical(formals(gpu_gradient(f)), formals(f))
  expect_equal(as.vector(gpu_gradient(f)(3, 5, 1, 1)), 10)
  expect_equal(as.vector(gpu_gradient(f, "list")(3, power = 2)), 36)
  expect_equal(as.vector(gpu_gradient(f, 4)(1, power = 3)), 8 * log(2))
  expect_equal(slopes_at(exp, 1), exp(1))
  expect_equal(slopes_at(dnorm, 1), -dnorm(1))
  expect_equal(slopes_at(gpu_function(function(x) max(0, x)^2), 3), 6)
  expect_equal(slopes_at(function(x) if (x > 0) 1e10 else x, 3), 0)
})

test_that("bad arguments and bad results get errors that name them", {
  expect_error(gpu_gradient(1), "`f` is 1", class = "gpuarray_type")
  for (wrt in list(2, 3, "y", 0, NA, 1:2)) {
    expect_error(gpu_gradient(function(x, ...) x, wrt), "`wrt`", class = "gpuarray_argument")
  }
  for (at in list("a", list(1, "a"), NULL, list(), 1i, factor(1), TRUE)) {
    expect_error(gpu_gradient(function(x) 1)(at), "`x`", class = "gpuarray_type")
  }
  for (f in c(identity, function(x) NULL, function(x) list(x[1]), function(x) x[1] > 0)) {
    expect_error(gpu_gradient(f)(1:2), "must give one number", class = "gpuarray_type")
  }
  expect_error(gpu_gradient(function(x) stop("mine ", x))(2), "mine 2")
  expect_error(gpu_hessian(sum)(numeric(10001)), "10,000", class = "gpuarray_limit")
  expect_false(is_recording())
})

test_that("control flow, helpers and R's loops over lists need no rewriting", {
  fill <- function(x) {
    m <- matrix(0, 2, 2)
    for (i in 1:2) m[i, i] <- max(0, x[i])
    m[[3]] <- x[[3]]
    m
  }
  model <- list(fill = fill)
  expect_gradients(
    c(a = 0.7, b = 1.3, c = -0.4),
    fill(x), model$fill(x), sapply(list(x, -x), fill), vapply(1:3, function(i) x[i]^i, 0),
    vapply(1:2, function(i) c(x[i], 1), numeric(2)), mapply(function(a, b) a * b, x, 3:1),
    unlist(Map(`*`, x, x)), Reduce(`*`, x, accumulate = TRUE), unlist(list(1, list(x, x^2))),
    with(as.list(x), a * exp(b * c)), do.call(rbind, lapply(x, function(b) b * 1:2)),
    tapply(x, c(1, 2, 1), prod), ave(x, c(1, 2, 1)),
    apply(diag(3), 1, function(row) sum(row * x)^2),
    do.call(function(a, b, c, d) a * d, c(x, list(d = 2))), data.frame(u = x^2)$u,
    relist(x, list(u = 0, w = matrix(0, 1, 2)))$w^2, stats::dnorm(x), base::max(0, x),
    sapply(1:2, function(i) if (i == 1) 1 else x[i]), split(x, c(1, 2, 1))[[1]], factorial(x)
  )
  logit <- binomial()
  expect_gradients(
    c(0.7, 1.3),
    seq(x[1], x[2], length.out = 4), seq(x[1], 4.5, x[2]), seq(x[1], 3),
    seq(to = x[2], by = x[1], length.out = 3),
    seq(4, x[1]), seq(x[1], length.out = 2), unclass(x), `attributes<-`(x, list(dim = 1:2)),
    logit$dev.resids(c(0, 0.4), logit$linkinv(x), 2), logit$mu.eta(x), logit$linkfun(x / 2),
    logit$linkinv(x * 40)
  )
  expect_gradient(function(x) {
    total <- 0
    for (b in x) total <- total * b + 1
    root <- 1
    while (abs(root^2 - x[1]) > 1e-14) root <- (root + x[1] / root) / 2
    parts <- list(first = numeric(2))
    parts$first[2] <- root
    parts[2:3] <- x[1:2]
    total * sum(unlist(parts))
  }, c(0.7, 1.3))
})

test_that("tests and roundings of plain parameters are plain, and warnings come once", {
  gpu_gradient(function(x) {
    expect_identical(list(x > 1, floor(x), as.integer(x)), list(c(FALSE, TRUE), c(0, 2), c(0L, 2L)))
    expect_identical(gpu_constant(list(x * 2)), list(c(1, 5)))
    expect_true(identical(x, c(0.5, 2.5)) && is.numeric(x) && isTRUE(all.equal(x, c(0.5, 2.5))))
    sum(x)
  })(c(0.5, 2.5))
  root <- gpu_gradient(function(x) sum(ifelse(x > 0, sqrt(x), 0)))
  expect_length(capture_warnings(got <- root(c(-1, 0, 4))), 1)
  expect_equal(as.vector(got), c(0, 0, 0.25))
})

test_that("a plain parameter does not widen f32 data", {
  data <- gpu_array(1:3, "f32")
  f <- function(x) {
    expect_identical(gpu_dtype(data * x[1] - sum(x * x) * mean(data * x[[2]])), "f32")
    sum(data * x[1])
  }
  expect_equal(slopes_at(f, c(1, 2)), c(6, 0))
})

test_that("a tracked number that leaves our sight is an error, even if that is caught", {
  outside <- list2env(list(fill = function(x) base::`[<-`(numeric(2), 1, x)), parent = baseenv())
  leaks <- expression(
    gpu_read(x), besselJ(x, 0), integrate(function(t) t * x, 0, 1)$value, Re(fft(c(x, x))),
    uniroot(function(t) t - x, c(-9, 9))$root, rnorm(1, x), unserialize(serialize(x, NULL)),
    as.numeric(as.character(x)), as.numeric(sprintf("%a", x)), as.numeric(format(x)),
    base::`class<-`(x, NULL) + 1,
    eval(parse(text = paste(x))), approx(0:1, c(x, 1), 0.5)$y, pt(x, 3, ncp = 1), x * 1i,
    gpu_rgamma(1, x), gpu_convolve(c(x, 1), 1:2), gpu_write(x, 1), summary(x)[[1]],
    gpu_matmul_into(gpu_zeros(c(1, 1)), x, x), gpu_matmul_into(x, 1, 1), rle(x)$values,
    stats::filter(1:3, x, "recursive"), get("fill", outside)(x),
    eigen(matrix(c(x, 1, 3, x), 2))$values, chol(matrix(x), pivot = TRUE)
  )
  for (code in leaks) {
    for (handled in list(code, bquote(tryCatch(.(code), error = function(error) 0)))) {
      f <- as.function(c(formals(function(x) NULL), bquote(sum(x, Re(.(handled))))))
      expect_error(
        gpu_gradient(f)(0.5), "gpu_constant", class = "gpuarray_gradient", label = deparse1(code)
      )
    }
  }
  expect_error(slopes_at(function(x) 1 + besselJ(2 * x, 0), 1), "`besselJ(2 * x, 0)`", fixed = TRUE)
  expect_error(slopes_at(function(x) try(gpu_read(x), TRUE) + 1, 1), class = "gpuarray_gradient")
  expect_error(slopes_at(function(x) dpois(x, 1), 1), "whole number", class = "gpuarray_gradient")
  tied <- function(x) sum(eigen(diag(2) * x)$vectors)
  expect_error(slopes_at(tied, 1), "values are equal", class = "gpuarray_gradient")
  expect_equal(slopes_at(function(x) x * besselJ(gpu_constant(x), 0), 2), besselJ(2, 0))
})

test_that("a tracked number can be printed, and that lets nothing else read it", {
  f <- function(x) {
    cat("at", x, sprintf("%.1f", x), paste(x), format(x), "\n")
    message("at ", x)
    print(x)
    x^2
  }
  expect_message(expect_output(got <- slopes_at(f, 3), "at 3 3.0 3 3 \n.*\\[1\\] 3"), "at 3")
  expect_equal(got, 6)
  expect_output(expect_error(slopes_at(function(x) c(cat(x), besselJ(x, 0)), 3), "lost"))
})

test_that("a number from an earlier evaluation can be logged, but cannot stand in for a new one", {
  best <- Inf
  logged <- gpu_gradient(function(x) {
    best <<- min(best, x^2)
    x^2
  })
  expect_equal(c(logged(3), logged(2), logged(4), best), c(6, 4, 8, 4), ignore_attr = TRUE)
  for (use in c(identity, function(kept) kept + 1, function(kept) c(kept, 1)[[1]])) {
    kept <- NULL
    memoised <- gpu_gradient(function(x) use(kept <<- kept %||% x^2))
    memoised(3)
    expect_error(memoised(3), "earlier evaluation", class = "gpuarray_gradient")
  }
})

test_that("a point that fails or overflows does so as in base R", {
  f <- function(x) tryCatch(sum(chol(diag(2) * x)), error = function(error) Inf)
  expect_identical(gpu_gradient(f)(-1), structure(0, value = Inf))
  expect_identical(attr(gpu_gradient(f)(NaN), "value"), f(NaN))
  expect_true(is.nan(slopes_at(function(x) det(matrix(c(x, 1, 1, 1), 2)), 1)))
  expect_true(is.nan(slopes_at(function(x) sum(solve(diag(2) + c(x, 0, 0, 0), tol = 0)), Inf)))
  beyond <- function(x) dgamma(2, 1e-120, x, log = TRUE)
  expect_equal(gpu_gradient(beyond)(3), structure(-2, value = beyond(3)))
})

test_that("data that is overwritten or freed afterwards does not change the gradient", {
  f <- function(x) {
    data <- gpu_array(1:2000 + 0)
    total <- sum(x * data)
    gpu_write(data, 1)
    total <- total + sum(x * data)
    gpu_free(data)
    total
  }
  expect_equal(slopes_at(f, 1), sum(1:2000) + 2000)
})

test_that("a Hessian is symmetric and named, and gradients nest", {
  f <- function(p) p$a^2 * sum(p$b^3)
  got <- gpu_hessian(f)(list(a = 2, b = c(1, 2)))
  names <- c("a", "b1", "b2")
  want <- matrix(c(18, 12, 48, 12, 24, 0, 48, 0, 48), 3, dimnames = list(names, names))
  expect_equal(got, structure(want, value = 36, gradient = list(a = 36, b = c(12, 48))))
  expect_equal(gpu_hessian(sum)(1:2), matrix(0, 2, 2), ignore_attr = TRUE)
  expect_s3_class(gpu_hessian(function(x) sum(x^3))(gpu_array(1:2)), "GPUArray")
  expect_equal(slopes_at(gpu_gradient(gpu_gradient(function(x) x^5)), 2), 240)
  # An inner gradient must not take the outer parameter for its own.
  expect_equal(slopes_at(function(x) x * gpu_gradient(function(y) x + y)(x), 3), 1)
  laplace <- function(x) log(det(gpu_hessian(function(u) sum(exp(x * u)))(c(1, 2))))
  expect_equal(slopes_at(laplace, 0.5), 4 / 0.5 + 3)
  inner_fit <- function(x) {
    objective <- gpu_objective(function(u) (u - gpu_constant(x))^2)
    x * nlminb(0, objective$fn, objective$gr, objective$he)$par
  }
  expect_equal(slopes_at(inner_fit, 3), 3)
})

test_that("an objective fits as glm() does, and shares an evaluation between fn and gr", {
  calls <- 0
  x <- model.matrix(~ wt + hp, mtcars)
  f <- function(beta, y) {
    calls <<- calls + 1
    -sum(dpois(y, exp(x %*% beta), log = TRUE))
  }
  objective <- gpu_objective(f, y = gpu_array(mtcars$carb))
  want <- glm(carb ~ wt + hp, poisson, mtcars, epsilon = 1e-14)
  fit <- nlminb(numeric(3), objective$fn, objective$gr, objective$he)
  expect_equal(fit$par, unname(coef(want)), tolerance = 1e-7)
  expect_equal(solve(objective$he(fit$par)), unname(vcov(want)), tolerance = 1e-6)
  calls <- 0
  fit <- optim(numeric(3), objective$fn, objective$gr, method = "L-BFGS-B")
  expect_equal(calls, fit$counts[["function"]])
  at <- c(0.1, 0, 0)
  before <- c(objective$gr(at), objective$fn(at))
  expect_identical(c(objective$fn(at), objective$gr(at))[c(2:4, 1)], before)
  x <- 2 * x
  expect_equal(objective$fn(at), f(at, mtcars$carb))
})

test_that("a large gradient runs on the device, fuses, and repeats bit for bit", {
  set.seed(1)
  rows <- if (on_gpu()) 5000 else 2e5
  x <- matrix(rnorm(rows * 3), rows)
  y <- rbinom(rows, 1, 0.4)
  groups <- sample(50, rows, replace = TRUE)
  arrays <- lapply(list(x = x, y = y), gpu_array)
  gradient <- gpu_gradient(function(p) {
    eta <- arrays$x %*% p[1:3] + p[-(1:3)][groups]
    sum(arrays$y * eta - log1p(exp(eta)))
  })
  at <- gpu_array(rnorm(53) / 3)
  residuals <- y - plogis(x %*% gpu_read(at)[1:3] + gpu_read(at)[-(1:3)][groups])
  first <- gpu_read(gradient(at))
  expect_equal(as.vector(first), c(crossprod(x, residuals), rowsum(residuals, groups)))
  # On a GPU, the backward pass takes its last form once the forward one has fused.
  expect_identical(gpu_read(gradient(at)), first)
  trace <- gpu_trace(gradient(at))
  expect_identical(gpu_read(attr(trace, "value")), first)
  expect_false("host_read" %in% trace$route)
  backward <- trace[-seq_len(match("sum", trace$op)), ]
  expect_gt(max(table(backward$pass)), 3)
})

test_that("the tape keeps only what its rules read, and has a limit", {
  skip_if(on_gpu(), "the pool's rules for a GPU are tested with its memory")
  in_use <- function() {
    gc()
    gpu_memory()$in_use[1]
  }
  held <- NULL
  rounds <- function(step) {
    function(x) {
      for (round in 1:40) {
        x <- step(x)
        gpu_sync()
      }
      held <<- in_use() - before
      sum(x)
    }
  }
  at <- gpu_array(runif(1e5))
  before <- in_use()
  gpu_gradient(rounds(function(x) cumsum(x) / 1e5 + 1))(at)
  expect_lt(held, 5 * 8e5)
  gpu_gradient(rounds(sin))(at)
  expect_true(held > 39 * 8e5 && held < 50 * 8e5)
  expect_lt(in_use() - before, 8e5)

  state <- recording
  most <- state$most_steps
  on.exit(state$most_steps <- most)
  state$most_steps <- 100
  endless <- function(x) repeat x <- tryCatch(x + 1, gpuarray_shape = identity)
  expect_error(slopes_at(endless, 1), "100 steps", class = "gpuarray_limit")
})
