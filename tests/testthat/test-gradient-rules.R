set.seed(1)
v <- rnorm(6)
m <- matrix(rnorm(12), 4, 3)
cube <- array(rnorm(12), c(2, 3, 2))
square <- matrix(rnorm(9), 3) + diag(3) * 2
positive <- crossprod(square)

test_that("recycling and broadcasting add up", {
  expect_gradients(
    v,
    x[1] * m, x[1:4] * m, x[1:2] * x[1:6], x[1:3] + 1:6, x[1] / x, x^2, abs(x)^x[1], x[1] + 0 * m,
    suppressWarnings(x[1:4] * x), pmax(x, x[2], 0), pmin(x[1:2], m), atan2(m, x),
    ifelse(v > 0, x, x[1:2]^2), ifelse(c(TRUE, FALSE), x, 1), ifelse(x[1] < 0, x[2], x[3]),
    dnorm(m, x[1:3], exp(x[1:4])), outer(x, x[1:2]), outer(x, x, "-"),
    outer(1:3, 1:2, function(i, j) x[i] * x[j]), sweep(m, 2, x[1:3], "*"), scale(m, x[1:3], x[4:6])
  )
  expect_gradients(
    m,
    x - gpu_mean(x, 1, keepdims = TRUE), gpu_broadcast(x[1, ], c(2, 3)), gpu_array(x) * 2,
    gpu_sum(x, 2, keepdims = TRUE) * gpu_max(x, 1, keepdims = TRUE), scale(x),
    gpu_slice(x, c(4, 1), c(1, 3), c(-2, 2))
  )
})

test_that("reductions have gradients, whole and along margins, and past missing values", {
  gaps <- c(1, NA, 1, 1, NA, 1)
  expect_gradients(
    v,
    sum(x), mean(x), prod(x), max(x), min(x), range(x), sum(1, x, x[2]), max(0, x[1]), min(5, x),
    prod(2, x), sum(x * gaps, na.rm = TRUE), mean(x * gaps, na.rm = TRUE), var(x), sd(x),
    max(x * gaps, na.rm = TRUE), prod(x * gaps, na.rm = TRUE),
    pmax(x * gaps, x[1] / 2, na.rm = TRUE),
    cov(x, v^2), cor(x, x^2), sd(x * gaps, na.rm = TRUE), weighted.mean(x, abs(x)),
    weighted.mean(v, x^2), median(x), quantile(x, c(0.1, 0.5)), mad(x), IQR(x), mean(x, trim = 0.2)
  )
  expect_gradients(
    m,
    rowSums(x), colSums(x), rowMeans(x), colMeans(x * gaps, na.rm = TRUE), apply(x, 1, max),
    apply(x, 2, prod), apply(x, 2, sd), apply(x, 1, median), apply(x, 2, range), cov(x), cor(x),
    var(x, m), apply(x, 1, function(row) sum(row^2)), norm(x, "F"), norm(x), norm(x, "I"),
    rowsum(x, c("b", "a", "b", "c")), rowsum(x * gaps, c(1, 1, 2, 2), na.rm = TRUE),
    mahalanobis(m, x[1, ], cov(x)), cov2cor(crossprod(x))
  )
  expect_gradients(cube, gpu_mean(x, c(1, 3)), gpu_prod(x, 2), gpu_min(x, 3), rowSums(x, dims = 2))
})

test_that("products have gradients where factors are zero", {
  for (zeros in list(2, c(2, 5))) {
    expect_gradients(replace(v, zeros, 0), prod(x), cumprod(x), apply(matrix(x, 2), 1, prod))
  }
})

test_that("cumulative functions, differences and sorting have gradients", {
  expect_gradients(
    v,
    cumsum(x), cumprod(x), cummax(x), cummin(x), diff(x), diff(x, 2, 2), sort(x), sort(x, TRUE),
    x[order(x)], rev(x), x * rank(x), x[which.max(x)], sort(c(x, NA))
  )
  expect_gradients(m, apply(x, 2, cumsum), apply(x, 1, cumprod), apply(x, 2, cummax))
})

test_that("indexing has gradients, with repeats, gaps and names", {
  expect_gradients(
    stats::setNames(v, letters[1:6]),
    x[2], x[[3]], x["b"], x[["c"]], x[c(2, 2, 5)], x[-1], x[-c(2, 4)], x[x > 0], x[c(TRUE, FALSE)],
    x[c(0, 3, 1)], x[c(1.2, 1.7)], x[], x[factor(c(9, 8, 9))], x[gpu_array(c(6, 1, 1))],
    sum(x[c(1, NA, 9)], na.rm = TRUE), head(x, 2), tail(x, 2), c(x[0], x[1]), unname(x)
  )
  expect_gradients(
    m,
    x[2, 3], x[[2, 3]], x[2, ], x[, -1], x[c(1, 1, 3), 2:3], x[cbind(c(1, 4, 1), c(2, 3, 2))],
    x[lower.tri(x)], x[5:7], x[m[, 1] > 0, , drop = FALSE], diag(x), x[, 2] * x[, 2] + x[, 3]
  )
  expect_gradients(cube, x[, 2, ], x[2, c(3, 3), 1], aperm(x, c(2, 3, 1)), aperm(x))
})

test_that("assignment has gradients, and what is written over has none", {
  assigned <- function(x, ..., value) {
    x[...] <- value
    x
  }
  expect_gradients(
    v,
    assigned(x, 2, value = 0), assigned(x, 2:3, value = x[1]^2), assigned(v, -1, value = x[2:6]),
    assigned(x, c(1, 2, 1), value = x[4:6]^2), assigned(x, 7:8, value = x[1:2]),
    assigned(x, x < 0, value = 1), assigned(m, , 2, value = x[1:2]),
    assigned(NULL, 1, value = x[2]),
    assigned(m, cbind(1:2, 2:3), value = x[1:2]), assigned(m, upper.tri(m), value = x[1:3]),
    assigned(1:6, c(TRUE, NA), value = x[1]), assigned(m, value = x), replace(v, 2, x[1]),
    assigned(c(a = 1), "b", value = x[1]), `diag<-`(square, x[1:3]), `[[<-`(v, 2, value = x[1])
  )
})

test_that("binding and reshaping have gradients", {
  expect_gradients(
    v,
    c(1, x, x[2]), cbind(1, x, x[1:2]), rbind(x[1:3], m, x[4]), cbind(m, x[1:4]), matrix(x, 2),
    matrix(x, 2, byrow = TRUE), matrix(x[1:2], 2, 3), array(x, c(2, 3, 2)), rep(x, 2), t(x),
    rep(x, each = 2), rep(x, 6:1), rep_len(x, 4), rep(x[1], 3),
    rep(x[1:2], each = 2, length.out = 7),
    diag(x[1:3]), diag(x[1], 2), as.vector(t(matrix(x, 2))), as.matrix(x), drop(t(x)),
    append(v, x[1], 2), kronecker(matrix(x, 2), diag(2)), toeplitz(x[1:3]), embed(x, 2)
  )
})

test_that("products of matrices and vectors have gradients", {
  expect_gradients(
    m,
    x %*% square, t(x) %*% x, x %*% v[1:3], v[1:4] %*% x, x[, 1] %*% x[, 2], x[, 1] %*% t(x[1, ]),
    crossprod(x), tcrossprod(x), crossprod(x, v[1:4]), tcrossprod(x[, 1], x[1, ]),
    crossprod(x[, 1]),
    tcrossprod(square, x), gpu_matmul(x, t(x), TRUE, TRUE), matrix(1:8, 2) %*% x
  )
  holes <- replace(m, 2, NA)
  expect_gradients(v[1:3], sum((holes %*% x)^2, na.rm = TRUE))
})

test_that("solves and factorisations have gradients", {
  expect_gradients(
    square,
    solve(x), solve(x, v[1:3]), solve(square, x), solve(x, x^2), det(x), determinant(x)$modulus,
    determinant(x, FALSE)$modulus, backsolve(x, v[1:3]), forwardsolve(x, x), chol2inv(x),
    backsolve(x, x[, 1], transpose = TRUE), forwardsolve(x, square, transpose = TRUE),
    backsolve(x, v, k = 2), qr.solve(x, v[1:3]), qr.solve(rbind(x, 1), x[c(1:3, 1), 1:2]),
    eigen(crossprod(x))$values, eigen(crossprod(x))$vectors^2
  )
  expect_gradients(
    positive,
    chol(x), chol2inv(chol(x)), eigen(x, TRUE, TRUE)$values, eigen(x, TRUE)$vectors^2
  )
  expect_gradients(m, svd(x, 0, 0)$d, svd(x)$u^2, svd(x)$v^2, svd(t(x))$v^2, norm(x, "2"))
})

test_that("distances have gradients", {
  expect_gradients(
    m,
    dist(x), as.matrix(dist(x)), dist(x, "manhattan"), dist(x, "maximum"), dist(x, "canberra"),
    dist(x, "minkowski", p = 3), dist(x[, 1]), dist(rbind(x, x[1, ]))
  )
})

test_that("a kernel has the gradient of its function", {
  expect_kernel_gradient <- function(fn, plain = fn) {
    kernel <- gpu_kernel(fn)
    either <- function(x) (if (is.GPUArray(x)) kernel else plain)(x, x[2])
    expect_gradient(either, v, label = deparse1(fn))
  }
  expect_kernel_gradient(function(x, a) exp(-x * x / 2) * a + 1)
  expect_kernel_gradient(function(x, a) x)
  expect_kernel_gradient(function(x, a) max(0, sum(dnorm(x, a, log = TRUE)) + 99) + mean(x[2:3]))
  expect_kernel_gradient(
    function(x, a) if (x > 0) sqrt(x) * a else x^2,
    function(x, a) ifelse(x > 0, sqrt(abs(x)) * a, x^2)
  )
  expect_kernel_gradient(function(x, a) {
    total <- 0
    for (k in 1:5) total <- total * a + x^k
    total
  })
  expect_kernel_gradient(function(x, a) {
    out <- x
    for (i in 2:(length(x) - 1)) out[i] <- (x[i - 1] * a + x[i + 1])^2
    out
  })
  expect_kernel_gradient(function(x, a) {
    h <- numeric(length(x))
    h[1] <- mean(x^2)
    level <- 0
    for (t in 2:length(x)) {
      level <- level / 2 + x[t]
      h[t] <- level + x[t - 1]^2 + a * h[t - 1]
    }
    h * level
  })
  expect_kernel_gradient(function(x, a) {
    total <- 0
    for (i in seq_along(x)) total <- total + x[i]^2 * a
    total
  })
  expect_gradient(function(x) {
    p <- list(a = x[1])
    b <- x[2]
    fn <- function(y) {
      for (k in 1:3) y <- y * p$a + b
      y
    }
    (if (is.GPUArray(x)) gpu_kernel(fn) else fn)(v)
  }, v[1:2])
})

test_that("random programs have the gradients that differences give", {
  steps <- expression(
    a * b, a - b, sin(a) + b, tanh(a * b[1]), a / (2 + b^2), cumsum(a) / 3, rev(a), sort(a) - b,
    a[c(2, 2, 6, 1, 5, 5)], replace(a, 2:3, b[5]), c(a[-1], mean(b)), pmax(a, b / 2 + 0.01),
    as.vector(matrix(a, 3) %*% matrix(b[1:4], 2)) / 2, rep(colSums(matrix(a, 2)), 2) * b,
    ifelse(v > 0, a, b), dnorm(a, b), plogis(a) * sd(b), if (sum(a) > 0) a else -b
  )
  for (trial in seq_len(if (on_gpu()) 3 else 25)) {
    set.seed(trial)
    chosen <- steps[sample(length(steps), 6, replace = TRUE)]
    sources <- lapply(seq_along(chosen), function(k) sample(k + 1, 2, replace = TRUE))
    lines <- Map(chosen, sources, seq_along(chosen), f = function(code, from, k) {
      names <- list(a = as.name(paste0("x", from[1])), b = as.name(paste0("x", from[2])))
      call("<-", as.name(paste0("x", k + 2)), do.call(substitute, list(code, names)))
    })
    code <- as.call(c(as.name("{"), quote(x2 <- cos(x1)), lines, quote(x8 + x7 + x5)))
    expect_gradient(as.function(c(formals(function(x1) NULL), code)), rnorm(6), tolerance = 1e-6)
  }
})
