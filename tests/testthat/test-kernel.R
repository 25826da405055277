set.seed(36)
x <- with_names(random_array(700, missing = 0.02))
y <- random_array(700)
m <- with_names(random_array(c(35, 20)))

# The oracle is `fn` itself, on plain values. A function with `if` is called on each element.
expect_kernel <- function(fn, ..., passes = 1, each = FALSE, resident = TRUE) {
  kernel <- gpu_kernel(fn)
  either <- function(...) {
    if (any(vapply(list(...), is.GPUArray, NA))) {
      return(kernel(...))
    }
    if (each) mapply(fn, ...) else fn(...)
  }
  info <- deparse1(body(fn))
  expect_like_base(either, ..., resident = resident, with = roughly, info = info)
  if (!is.na(passes)) {
    arguments <- list(...)
    arguments[resident] <- lapply(arguments[resident], g)
    trace <- suppressWarnings(gpu_trace(do.call(kernel, arguments)))
    expect_identical(trace$route, rep(paste0(place(), "_kernel"), passes), label = info)
  }
}

test_that("elementwise work is one pass, with R's types, names and warnings", {
  expect_kernel(function(x, y) exp(-x * x / 2) * y + 1, x, y)
  expect_kernel(function(x, y) (x > 0 & !(y <= 1)) | is.na(x), x, y)
  expect_kernel(function(x) sqrt(x) + log(abs(x), 3) - round(x, 1) + signif(x) + round(x) %% 2, x)
  expect_kernel(function(k) (+k * 3L - 1L) %/% 2L, random_array(9, "logical", 0.2))
  expect_kernel(function(k) k * .Machine$integer.max, 0:2)
  expect_kernel(function(m) as.integer(m * 9) + as.logical(m) + as.numeric(m > 0), m)
  expect_kernel(function(x, y) ifelse(x > y, pmax(x, y, 0.5), pmin(x, -1, na.rm = TRUE)), x, y)
  expect_kernel(function(x, y) dnorm(x, y, 2, log = TRUE), x, y)
  expect_kernel(function(x) stats::qnorm(plogis(x), lower.tail = FALSE), x)
  expect_kernel(function(x) x + 1, numeric())
  expect_kernel(function(x) x, m)
})

test_that("nested operators keep the attributes that they would one by one", {
  fn <- function(a, b) sqrt(abs(2 * a)) - (1 / 3) * (b + a)
  noted <- function(x, note) structure(x, note = note)
  expect_kernel(fn, y, x)
  expect_kernel(fn, noted(x, "a"), noted(rev(x), "b"))
  expect_kernel(fn, unname(m), noted(m, "b"))
  expect_kernel(fn, m, y)
  expect_kernel(function(k) -k * k + 1L, array(1:4, 4, list(letters[1:4])))
})

test_that("a kernel makes no temporary arrays", {
  kernel <- gpu_kernel(function(x, y) {
    centred <- x - y
    scaled <- centred / 2
    exp(scaled) * centred + sin(scaled)
  })
  arrays <- list(g(rnorm(5000)), g(rnorm(5000)))
  gc()
  before <- gpu_memory(reset_peak = TRUE)
  result <- do.call(kernel, arrays)
  expect_identical(gpu_memory()$peak - before$in_use, 40000)
  expect_route(result, "kernel")
})

test_that("a value that is used many times is still one step", {
  steps <- rep(list(quote(x <- (x + x) / (1 + x * x))), 60)
  expect_kernel(as.function(c(formals(identity), as.call(c(as.name("{"), steps)))), y)
})

test_that("a kernel too long for one pass runs as several", {
  steps <- rep(list(quote(x <- x * 0.99 + 1)), 300)
  long <- as.function(c(formals(identity), as.call(c(as.name("{"), steps))))
  expect_kernel(long, y, passes = NA)
})

test_that("arguments recycle and broadcast", {
  expect_kernel(function(m, w, k) m * exp(w) + k, m, rnorm(35), 2, resident = 1:2, passes = 2)
  expect_kernel(function(m, w) m - w, m, rnorm(35), resident = 1)
  expect_kernel(function(a, b) a + b, 1:5, 1:3)
  expect_kernel(function(a, b, z) (a + b) * z, 1:6, 1:4, 1:12, passes = 2)
  expect_kernel(function(a, b) ifelse(a > 2, b * 2, 0), 1:4, 1:9, passes = NA)
  expect_kernel(function(a, b) a + b, m, t(m), passes = NA)
  row <- matrix(rnorm(20), 1)
  stretched <- row[rep(1, 35), ]
  kernel <- gpu_kernel(function(m, row, column) (m - row) * column + exp(row))
  expect_values(kernel(g(m), g(row), g(matrix(1:35))), (m - stretched) * 1:35 + exp(stretched),
    tolerance = 1e-13
  )
})

test_that("host values, defaults and captured scalars work, and are read at each call", {
  rate <- 2
  kernel <- gpu_kernel(function(x, shift = rate * pi) x * rate + shift)
  expect_values(kernel(g(1:3)), 1:3 * 2 + 2 * pi)
  rate <- 5L
  expect_values(kernel(shift = 1L, x = 1:3), 1:3 * 5L + 1L)
  expect_route(kernel(2), "kernel")
  expect_values(kernel(data.frame(a = 1:2), 0L), cbind(a = c(5L, 10L)))
  expect_identical(gpu_dtype(kernel(g(y, "f32"))), "f32")
  expect_error(kernel("a"), "`x`", class = "gpuarray_type")
  expect_identical(names(formals(kernel)), c("x", "shift"))
  expect_identical(mojor_gpu_kernel, gpu_kernel)
})

test_that("a second call sees every change in its arguments and surroundings", {
  offset <- 1
  shifted <- function(z) z + offset
  fn <- function(a, b, k) if (k > 0) shifted(a) * b / k else a - length(b) + 1 / k
  kernel <- gpu_kernel(fn)
  calls <- list(
    list(y, y, 2), list(y, -y, 2), list(y, y, 3), list(y, y, 0), list(y, y, -0), list(x, y, 2),
    list(1:700, 700:1, 2), list(y, 1:7, 2), list(y, 1:7, 2), list(m, y, 2), list(t(m), y, 2),
    list(1:3, 1:2, 1), list(1:3, 1:2, 1), list(y, y, 2)
  )
  either <- function(a, ...) if (is.GPUArray(a)) kernel(a, ...) else fn(a, ...)
  for (call in calls) {
    do.call(expect_like_base, c(either, call, resident = list(1:2), with = list(roughly)))
  }
  offset <- 5
  expect_values(kernel(g(y), g(y), 2), fn(y, y, 2))
  expect_identical(gpu_dtype(kernel(g(y, "f32"), g(y, "f32"), 2)), "f32")
  looks <- gpu_kernel(function(a) a / a[[1]] + max(a))
  for (a in list(y, y + 1)) expect_values(looks(g(a)), a / a[1] + max(a))
})

test_that("a kernel keeps no array alive, and can be saved after use", {
  kernel <- gpu_kernel(function(a) a * 2)
  gc()
  before <- gpu_memory()$in_use
  for (call in 1:2) expect_values(kernel(g(y)), y * 2)
  gc()
  expect_lte(gpu_memory()$in_use, before)
  kernel <- gpu_kernel(as.function(c(formals(identity), quote(x * 2)), baseenv()))
  kernel(g(y))
  expect_values(unserialize(serialize(kernel, NULL))(g(y)), y * 2)
})

test_that("if applies to each element, and an untaken branch does not warn", {
  expect_kernel(function(y) if (y > 0) sqrt(y) else if (y < -1) log(-y) else 0, y, each = TRUE)
  expect_kernel(each = TRUE, function(y, z) {
    low <- y
    high <- z
    if (y > z) {
      spare <- low
      low <- high
      high <- spare
    }
    if (low > 0 && sqrt(low) < 0.5 || high < 0) high <- 9
    high - 2 * low
  }, y, rev(y))
  expect_kernel(each = TRUE, function(x) {
    if (is.na(x)) return(-1)
    if (x < 0) {
      if (x < -1) return(0)
      x <- -x
    }
    sqrt(x)
  }, unname(x))
  expect_kernel(function(y) if (y < 0) sqrt(y) else 0, y, each = TRUE)
  step <- gpu_kernel(function(x) if (x > 0) 1 else 2)
  expect_error(step(g(x)), "missing value", class = "gpuarray_argument")
})

test_that("if on one number takes only its branch", {
  choose <- function(x, flag) if (flag) x > 0 else sum(x * 2)
  expect_kernel(choose, y, TRUE, resident = 1)
  expect_kernel(choose, y, FALSE, resident = 1)
  expect_kernel(choose, y, NA, resident = 1, passes = NA)
})

test_that("a loop over a range is one pass, however long", {
  series <- function(x, n) {
    total <- 0
    term <- 1
    for (k in seq_len(n)) {
      total <- total + term
      term <- term * x / k
    }
    total
  }
  for (n in c(1, 2, 3, 400)) expect_kernel(series, x, n, resident = 1, passes = if (n > 1) 1 else 0)
  expect_kernel(function(a, b) {
    for (step in 30:1) {
      spare <- a
      a <- b
      b <- (spare + b) %% 1000L + step
    }
    a + step
  }, 1:300, 300:1)
  expect_kernel(resident = 1, function(x, weights) {
    value <- x * 0
    for (k in seq_along(weights)) value <- value * x + weights[k]
    value
  }, y, c(1, -2, 0.5, 3))
  expect_kernel(function(x) {
    for (a in 1:4) {
      for (b in seq(0, 1, by = 0.25)) x <- cos(x) + a * b
    }
    x
  }, y)
  expect_kernel(each = TRUE, function(start) {
    z <- 0 * start
    escaped <- 0L
    for (k in 1:50) {
      if (abs(z) <= 2) z <- z * z + start else escaped <- escaped + 1L
    }
    escaped
  }, seq(-1.4, 1, length.out = 300))
})

test_that("a loop that cannot be one pass gives the same answer in several", {
  expect_kernel(passes = NA, function(a, v) {
    for (step in 1:20) {
      product <- a %*% v
      v <- product / sqrt(sum(product^2))
    }
    v
  }, crossprod(m), rnorm(20))
  expect_kernel(passes = NA, function(x) {
    for (a in 1:25) {
      for (b in 1:a) x <- x + b / 100
    }
    x
  }, y)
})

test_that("the index loop runs its rounds side by side", {
  expect_kernel(function(x, y) {
    out <- numeric(length(x))
    for (i in seq_along(x)) {
      gap <- x[i] - y[[i]]
      out[i] <- if (is.na(gap)) i else max(gap, 0) / length(out)
    }
    out
  }, x, y)
  expect_kernel(function(m) {
    for (i in 1:length(m)) if (m[i] < 0) m[i] <- m[i] * -2 # nolint: seq_linter.
    m
  }, m)
  expect_kernel(function(y, n) {
    out <- integer(n)
    for (i in seq_len(n)) out[i] <- if (i > 1) y[i] - y[i - 1] else 0
    out
  }, y, 700, resident = 1)
})

test_that("the index loop can read anywhere, and can be inside or around another loop", {
  expect_kernel(function(m, w) {
    out <- rep(0, nrow(m))
    for (i in seq_len(nrow(m))) {
      for (j in seq_len(ncol(m))) out[i] <- out[i] + m[i, j] * w[j]
    }
    out
  }, m, rnorm(20), passes = NA)
  expect_kernel(function(y, where) {
    out <- logical(length(where))
    for (i in seq_along(where)) out[i] <- y[where[i]] > 0
    out
  }, y, c(5L, 701L, NA, 1L))
  expect_kernel(passes = NA, function(u) {
    for (step in 1:3) {
      old <- u
      for (i in (length(u) - 1):2) u[i] <- (old[i - 1] + old[i + 1]) / 2
    }
    for (i in seq(1, length(u), by = 7)) u[i] <- 0
    u
  }, x)
})

test_that("an index loop can keep totals", {
  expect_kernel(passes = 3, function(y) {
    total <- 1
    count <- 0L
    top <- -Inf
    for (i in seq_along(y)) {
      total <- total + y[i]^2 - 1
      if (y[i] > 0) count <- count + 1L
      top <- max(top, y[i])
    }
    total + count * top
  }, y)
  expect_kernel(resident = 1, function(y, weights) {
    total <- 0
    for (k in seq_along(weights)) total <- total + weights[k] * y^k
    total
  }, y, 1:5)
})

test_that("what only the arguments can show to be wrong is a classed error", {
  lagged <- gpu_kernel(function(x) {
    out <- x
    for (i in seq_along(x)) out[i] <- x[i - 1]
    out
  })
  expect_error(lagged(g(y)), "subscript", class = "gpuarray_subscript")
  mixed <- gpu_kernel(function(x, w) {
    out <- x
    for (i in seq_along(x)) out[i] <- sum(x[i] * w)
    out
  })
  expect_error(mixed(g(y), g(y)), "whole array", class = "gpuarray_kernel")
  freed <- g(y)
  gpu_free(freed)
  expect_error(lagged(freed), class = "gpuarray_freed")
})

test_that("a reduction fuses with its operand", {
  long <- rnorm(20000)
  for (name in c("sum", "mean", "prod", "min", "max")) {
    fn <- eval(bquote(function(x, skip) .(as.name(name))(1 + x * x / 1e4, na.rm = skip)))
    for (skip in c(FALSE, TRUE)) expect_kernel(fn, c(long, NA), skip, resident = 1)
  }
  expect_kernel(function(y) any(y > 2) && !all(y > 0), y, passes = 2)
  expect_kernel(function(y) sum(y > 0, 2L), y)
  expect_kernel(function(y) max(y * 2), numeric(), passes = 2)
  expect_kernel(function(y) exp(y - max(y)) / sum(exp(y - max(y))), y, passes = 4)
  expect_values(gpu_kernel(function(x) gpu_argmax(-x * x))(g(long)), which.min(long^2))
  total <- gpu_kernel(function(x) gpu_reduce("sum", x * 2L, dims = NULL, keepdims = FALSE))(g(1:4))
  expect_values(total, 20L)
  expect_route(total, "kernel")
})

test_that("a matrix product is its own step", {
  kernel <- gpu_kernel(function(x, w) {
    hidden <- gpu_matmul(tanh(x), w, transpose_a = TRUE)
    pmax(hidden, 0) * 2
  })
  trace <- gpu_trace(kernel(g(m), m))
  expect_values(attr(trace, "value"), pmax(crossprod(tanh(m), m), 0) * 2, tolerance = 1e-10)
  expect_identical(trace$route[-1], paste0(place(), c("_kernel", "_matmul", "_kernel")))
})

test_that("the user's own functions are compiled in, even under R's names", {
  sigmoid <- function(z, steep = 1) 1 / (1 + exp(-steep * z))
  sqrt <- gpu_kernel(function(z) z + 1)
  kernel <- gpu_kernel(function(x) sqrt(sigmoid(x, 2)))
  expect_values(kernel(g(y)), sigmoid(y, 2) + 1, tolerance = 1e-14)
})

test_that("random expressions match R", {
  grow <- function(depth) {
    if (depth == 0) {
      return(sample(c(alist(a, b, k, a, b), 2L, 0.5, NA), 1)[[1]])
    }
    op <- sample(c("+", "-", "*", "/", "<", "&", "abs", "tanh", "pmin", "ifelse"), 1)
    count <- switch(op, abs = , tanh = 1, ifelse = 3, 2)
    as.call(c(as.name(op), replicate(count, grow(depth - sample(depth, 1)), simplify = FALSE)))
  }
  for (trial in seq_len(if (on_gpu()) 6 else 150)) {
    fn <- as.function(c(formals(function(a, b, k) NULL), bquote(a * 0 + .(grow(5)))))
    expect_kernel(fn, y[1:300], c(y[301:329], NA), random_array(300, "integer", 0.1), passes = NA)
  }
})
