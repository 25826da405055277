# Complex arrays, against base R.

close <- list(tolerance = 1e-14)
edges <- c(0, 1, -2.5, Inf, -Inf, NaN)
special <- c(outer(edges, edges, function(re, im) complex(real = re, imaginary = im)), NA)

test_that("complex data makes a c128 array that reads back whole", {
  z <- with_names(random_array(c(10, 8), "complex", 0.1))
  x <- g(z)
  expect_identical(gpu_dtype(x), "c128")
  expect_route(x, "array")
  expect_identical(gpu_read(x), z)
  expect_identical(as.complex(x), as.vector(z))
  expect_identical(polyroot(g(c(1, 2i, 1))), polyroot(c(1, 2i, 1)))
  expect_values(g(z, "c64"), as_f32(z))
  expect_values(g(data.frame(a = 1:2, b = 1i)), cbind(a = 1:2, b = 1i))
  expect_output(print(g(1 + 2i)), "c128 \\[1\\].*1\\+2i")
  expect_values(gpu_full(1 - 1i, 3, dtype = "c64"), rep(1 - 1i, 3))
  expect_values(gpu_ones_like(g(1i)), 1 + 0i)
})

test_that("arithmetic and comparison are base R's, with real operands too", {
  set.seed(1)
  a <- with_names(random_array(c(30, 20), "complex", 0.05))
  for (type in c("complex", types)) {
    b <- random_array(30, type, 0.05)
    for (name in c("+", "-", "*", "/", "^", "==", "!=")) {
      limits <- list(tolerance = if (name %in% c("/", "^")) 1e-13 else 0)
      known <- function(x, y) {
        result <- get(name)(x, y)
        # Which parts of a missing result are missing differs between versions of R.
        `[<-`(result, is.na(result), value = NA_complex_)
      }
      expect_like_base(known, a, b, with = limits, info = c(name, type))
      expect_like_base(known, b, a, resident = 1, with = limits, info = c(name, type))
    }
  }
  expect_values(g(1:2) + 1i, 1:2 + 1i)
  expect_values(Im(g(a) * Conj(g(a))), Im(a * Conj(a)), nan_is_na = TRUE)
  expect_values(g(1i)^(-3:4), 1i^(-3:4))
})

test_that("infinities, zeros and NaN follow base R", {
  pairs <- expand.grid(a = special, b = special)
  for (name in c("+", "*", "/", "==")) {
    expect_like_base(get(name), pairs$a, pairs$b, with = close, info = name)
  }
  tests <- c("is.na", "is.nan", "is.finite", "is.infinite", "anyNA")
  for (name in c("Re", "Im", "Mod", "Arg", "Conj", "abs", "-", "+", "sqrt", "exp", "log", tests)) {
    limits <- c(close, nan_is_na = TRUE, warnings = FALSE)
    expect_like_base(get(name), special, with = limits, info = name)
    extremes <- c(1e200 + 1e200i, 1e-200i, -1e308 - 1e308i, 709.9 + 0.8i, 1 + 1e-9i)
    expect_like_base(get(name), with_names(extremes), with = limits, info = name)
  }
})

test_that("Re, Im, Mod, Arg and Conj take real arrays", {
  for (x in list(c(a = -1.5, b = 0, c = -0, d = NA, e = Inf), matrix(-2:3, 2), c(TRUE, FALSE))) {
    for (part in c(Re, Im, Mod, Arg, Conj)) {
      expect_like_base(part, x, with = list(nan_is_na = TRUE))
    }
  }
})

test_that("single precision stays single beside scalars, and widens beside f64", {
  z <- as_f32(random_array(100, "complex"))
  single <- g(z, "c64")
  real <- g(Re(z), "f32")
  results <- list(
    single * 2, single * 1i, real * 1i, single + g(1:100), single * g(Re(z)), Mod(single),
    Re(single), exp(single), c(single, 1i), `[<-`(real, 1, value = 1i), gpu_sum(single)
  )
  expect_identical(vapply(results, gpu_dtype, ""), c(
    "c64", "c64", "c64", "c64", "c128", "f32", "f32", "c64", "c64", "c64", "c64"
  ))
  expect_values(single / rev(single), z / rev(z), tolerance = 1e-7)
  expect_identical(gpu_promote(single, g(1))$dtype, "c128")
  expect_identical(gpu_promote(real, 1i)$dtype, "c64")
})

test_that("casts keep NA, and warn when they discard an imaginary part", {
  for (from in c("c128", "c64")) {
    z <- g(c(1.5, 0, NA, complex(real = 1, imaginary = NaN)), from)
    expect_values(gpu_cast(z, "f64"), c(1.5, 0, NA, NA))
    expect_values(gpu_cast(z, "f32"), c(1.5, 0, NA, NA))
    expect_values(gpu_cast(z, "i32"), c(1L, 0L, NA, NA))
    expect_values(gpu_cast(g(c(1i, 0, NA), from), "lgl"), c(TRUE, FALSE, NA))
    expect_warning(gpu_cast(g(1 + 1i, from), "f64"), "imaginary", class = "gpuarray_coercion")
    for (dtype in dtypes) {
      expect_values(gpu_cast(g(c(1, 0, NA), dtype), from), complex(real = c(1, 0, NA)))
    }
  }
})

test_that("sums and means are base R's along any axes", {
  set.seed(2)
  z <- random_array(c(70, 5, 3), "complex")
  for (fn in c(sum, mean, colSums, rowSums, colMeans, rowMeans)) {
    expect_like_base(fn, z, with = roughly)
  }
  expect_values(gpu_sum(g(z), c(1, 3)), apply(z, 2, sum), tolerance = 1e-13)
  holed <- replace(z, c(3, 9), complex(real = c(NA, 1), imaginary = c(1, NaN)))
  expect_like_base(function(z) c(sum(z, na.rm = TRUE), mean(z, na.rm = TRUE)), holed, with = close)
  expect_true(is.na(sum(g(holed))))
  expect_like_base(function(z) c(sum(z), mean(z), sum(z, 2, z)), complex())
  expect_error(gpu_max(g(z)), "only the reductions sum and mean", class = "gpuarray_dtype")
})

test_that("indexing and reshaping move both parts", {
  set.seed(3)
  moves <- list(
    function(z) z[c(5, NA, 5000, 2)], function(z) z[-1, c("b2", "b1")], function(z) z[[2, 3]],
    function(z) z[Re(z) > 0], t, rev, function(z) rbind(z, 1, z), function(z) c(z, 1L),
    function(z) `[<-`(z, c(3, 9, 3), value = c(1i, 2, 3i)), function(z) `[<-`(z, , 2, value = 0),
    function(z) `[<-`(Re(z), 1, 1, value = 2i), function(z) `[<-`(c(z), 4000, value = 1i),
    function(z) rep(z, each = 2), diag, function(z) aperm(array(z, c(5, 10, 70))),
    function(z) diff(z[, 1]), function(z) outer(z[, 1], 1:2), function(z) sweep(z, 2, z[1, ])
  )
  z <- as_f32(with_names(random_array(c(50, 70), "complex")))
  for (move in moves) {
    expect_like_base(move, z, info = deparse(move))
    trace <- gpu_trace(move(g(z, "c64")))
    expect_values(attr(trace, "value"), move(z), tolerance = 1e-6)
    expect_true(all(startsWith(trace$route, place())))
  }
  x <- g(z)
  y <- x
  y[2, 2] <- 0
  expect_values(x, z)
})

test_that("other functions are left to base R, or refuse complex numbers by name", {
  z <- matrix(c(1i, 2, 3, 4 - 1i), 2)
  others <- c(sin, round, cumsum, prod, solve, sort, function(z) z %*% z, function(z) !z, max)
  for (fn in c(others, function(z) z > 1, function(z) z %% 2, floor)) {
    expect_left_to_base(fn, z)
  }
  expect_error(gpu_matmul(g(z), z), "complex", class = "gpuarray_type")
  expect_error(gpu_kernel(function(x) x + 1)(g(z)), "`x` is complex", class = "gpuarray_type")
  expect_error(g(1:3)[g(1i)], class = "gpuarray_subscript")
  expect_error(gpu_rand_like(g(z)), class = "gpuarray_dtype")
  expect_error(gpu_full(1i, 2), "c128", class = "gpuarray_argument")
})

test_that("every function with a device version gives base R's answer or error for complex input", {
  z <- matrix(c(4, 1i, 0.5, -1i, 5, 2, 0.5, 2, 6), 3)
  calls <- alist(
    all.equal(z, z * 2), apply(z, 1, sum), backsolve(z, z), chol(z), chol2inv(z), cor(z), cov(z),
    crossprod(z), tcrossprod(z, Re(z)), det(z), diag(z[, 1]), `diag<-`(z, 1i), dist(z), dnorm(z),
    drop(z), eigen(z), head(z, 2), ifelse(z, 1, 2), ifelse(Re(z) > 1, z, 0), isSymmetric(z),
    matrix(z, 1), max.col(z), median(z), norm(z), order(z), pmax(z, 1), qr.solve(z), quantile(z),
    rank(z), rowSums(z, TRUE), rowsum(z, 1:3), scale(z), sd(z), solve(Re(z), z), svd(z)$d, var(z),
    tabulate(z), which(z), which.max(z), mean(z, 0.2), any(z), log(z, 2), signif(z), unique(z),
    summary(z), as.data.frame(z), rep_len(z, 2), z %o% z, cbind(z, "a"), range(z), diff(z)
  )
  for (call in calls) {
    answers <- lapply(list(z, g(z)), function(z) {
      suppressWarnings(tryCatch(eval(call, list(z = z), globalenv()), error = function(e) "error"))
    })
    expect_equal(
      gpu_read(answers[[2]]), answers[[1]],
      tolerance = 1e-12, ignore_attr = "call", label = deparse1(call)
    )
  }
})

test_that("complex arrays are saved, and exchanged by DLPack", {
  z <- as_f32(random_array(c(20, 4), "complex"))
  stored <- readRDS(test_path("fixtures", "arrays-v1-complex.rds"))
  for (dtype in c("c128", "c64")) {
    x <- g(z, dtype)
    for (copy in list(unserialize(serialize(x, NULL)), gpu_from_dlpack(gpu_to_dlpack(x)))) {
      expect_identical(gpu_dtype(copy), dtype)
      expect_values(copy * 2, z * 2)
    }
    expect_identical(gpu_dtype(stored[[dtype]]), dtype)
    expect_values(stored[[dtype]] + 0, cbind(a = c(1 + 2i, NA_complex_), b = c(-0.5i, Inf)))
  }
})
