# To code that does not know of gpuarray, an array is an ordinary vector. From 64 elements R wraps
# a shared vector rather than copying it, so these arrays are all at least that long.

set.seed(1)
tall <- with_names(matrix(round(rnorm(120), 1), 20))
tall[7, ] <- tall[2, ]
square <- crossprod(matrix(rnorm(200), 20))
counts <- sample(9, 80, replace = TRUE)
series <- c(round(rnorm(79), 2), NA)

# Base functions may leave our attributes on host data, anywhere in their result.
stripped <- function(x) {
  x <- gpu_read(x)
  if (is.list(x)) {
    x[] <- lapply(x, stripped)
  }
  if (!is.null(attributes(x))) {
    attr(x, "gpu_fallback") <- NULL
    x <- asS4(x, FALSE, FALSE)
  }
  x
}

expect_same_answers <- function(plain, calls) {
  for (call in calls) {
    want <- eval(call, list(x = plain), globalenv())
    # Once through the masks, and once as another package's code would call the originals.
    for (scope in list(globalenv(), asNamespace("stats"))) {
      x <- g(plain)
      got <- tryCatch(eval(call, list(x = x), scope), error = identity)
      expect_equal(stripped(got), want, tolerance = 1e-12, label = deparse1(call))
      expect_values(x, plain)
    }
  }
}

test_that("every generic with a method for matrices, arrays or numbers has one for us", {
  packages <- c("base", "stats", "utils", "graphics", "grDevices", "methods", "tools", "splines")
  registered <- unlist(lapply(packages, function(package) {
    ls(asNamespace(package)[[".__S3MethodsTable__."]])
  }))
  pattern <- "[.](matrix|array|numeric|double|integer|logical)$"
  methods <- grep(pattern, c(registered, ls(baseenv())), value = TRUE)
  generics <- Filter(function(name) {
    fn <- get0(name, globalenv(), mode = "function")
    !is.null(fn) && !is.primitive(fn) && "UseMethod" %in% all.names(body(fn))
  }, unique(sub(pattern, "", methods)))
  expect_true(all(c("unique", "tail", "boxplot", "determinant") %in% generics))
  for (generic in generics) {
    method <- getS3method(generic, "GPUArray", optional = TRUE, envir = globalenv())
    expect(!is.null(method), paste(generic, "has no method for GPUArray"))
  }
})

test_that("matrix functions give base R's answers", {
  expect_same_answers(tall, alist(
    unique(x), duplicated(x), anyDuplicated(x), unique(x, MARGIN = 2), subset(x, x[, 1] > 0),
    subset(x, select = b2:b4), head(x, 3), tail(x, 3), tail(x, c(2, -1)), summary(x),
    boxplot(x, plot = FALSE), cor(x), cov(x), var(x), c(dist(x)), qr(x)$qr, svd(x)$d,
    cbind(x, 1), rbind(x, x), cbind(1:20, x), apply(x, 1, max), apply(x, 2, sort), scale(x),
    sweep(x, 2, colMeans(x)), rowSums(x), colMeans(x), aperm(x), diag(x), outer(x[, 1], x[1, ]),
    kronecker(x, diag(2)), max.col(x, "first"), which(x > 1, arr.ind = TRUE), lower.tri(x), row(x),
    rowsum(x, rep(1:2, 10)), prop.table(abs(x), 1), split(x, row(x)), asplit(x, 2), drop(x),
    as.data.frame(x), data.frame(x), as.table(x), matrix(x, 4), array(x, c(2, 60)), format(x),
    diff(x), diff(x, lag = 2, differences = 2), rev(x), sort(x), norm(x, "F"), nrow(x), NCOL(x),
    prcomp(x)$sdev, hclust(dist(x))$merge, coef(lm(x[, 1] ~ x[, 2])), lm.fit(x[, -1], x[, 1])$coef,
    ifelse(x > 0, x, 0), pmax(x, 0), pmin(0, x), replace(x, x < 0, NA), unname(x), is.na(x),
    complete.cases(x), data.matrix(x), as.raster(abs(x) / 9), mahalanobis(x, x[1, ], diag(6)),
    cumsum(x), toString(x), capture.output(write.csv(x)), embed(x, 2), ts(x), cor(x, method = "k"),
    aggregate(x, list(rep(1:2, 10)), mean), merge(x, x), na.omit(x), marginSums(x, 1), c(x),
    `diag<-`(x, 0), `storage.mode<-`(x, "integer"), `length<-`(x, 3), relist(seq_along(x), x),
    all.equal(x, x + 1), isTRUE(all.equal(x, x)), is.matrix(x), is.numeric(x), rownames(x)
  ))
  expect_same_answers(square, alist(
    det(x), determinant(x), isSymmetric(x), solve(x), solve(x, x[, 1]), chol(x), eigen(x)$values,
    chol2inv(chol(x)), backsolve(chol(x), x[, 1]), qr.solve(x, x[, 1]), cov2cor(x), kappa(x),
    c(as.dist(x)), rcond(x), x %o% 1:2
  ))
})

test_that("vector functions give base R's answers", {
  expect_same_answers(series, alist(
    sort(x), sort(x, decreasing = TRUE, na.last = TRUE), order(x), rank(x), rev(x), unique(x),
    median(x, na.rm = TRUE), quantile(x, na.rm = TRUE), sd(x, na.rm = TRUE), mad(x, na.rm = TRUE),
    fivenum(x), summary(x), cut(x, 3), findInterval(x, -1:1), which(x > 0), which.max(x), diff(x),
    rep(x, 2), rep(x, each = 2), rep_len(x, 9), c(x, 1), c(0, x), append(x, 1, 3), head(x, -70),
    tail(x), paste(x), as.character(x), format(x, nsmall = 1), sprintf("%.1f", x), formatC(x),
    is.finite(x), is.nan(x), anyNA(x), pnorm(x), dnorm(x), atan2(x, 2), zapsmall(x), x %in% x[1:2],
    match(x, x), setdiff(x, x[1]), sapply(x, abs), vapply(x, abs, 0), mapply(max, x, 0),
    Reduce(`+`, x), Filter(function(v) isTRUE(v > 0), x), unlist(list(x, 1)), seq_along(x),
    weighted.mean(x, seq_along(x), na.rm = TRUE), density(x, na.rm = TRUE)$y, ecdf(x)(0),
    hist(x, plot = FALSE)$counts, t.test(x)$p.value, approx(x, n = 5), fft(x[-80]), ave(x, x > 0),
    tapply(x, seq_along(x) %% 2, sum), cummax(x), max(0, x, na.rm = TRUE), xor(x > 0, x > 1),
    as.complex(x), Mod(x), scale(x), na.omit(x), rle(as.vector(x > 0)), setNames(x, seq_along(x)),
    stats::filter(x, c(1, 1)), lowess(x[-80]), acf(x[-80], plot = FALSE)$acf, nchar(x), xtfrm(x),
    isTRUE(x[1] == x[1]), if (x[1] < 99) "yes", seq(x[1], 9), is.vector(as.vector(x))
  ))
  expect_same_answers(counts, alist(
    table(x), tabulate(x), factor(x), as.factor(x), split(seq_along(x), x), letters[x],
    choose(x, 2),
    factorial(x), bitwAnd(x, 1L), duplicated(x), as.Date(x, origin = "2020-01-01"), seq_len(x[1]),
    as.POSIXct(x, tz = "UTC", origin = "2020-01-01"), rep("a", x[1]), matrix(0, x[1], x[2]),
    interaction(x, x > 3), model.matrix(~x)[, 2], xtabs(~x)[1], rowsum(x, x), sort(x), order(x, -x),
    as.roman(x), as.hexmode(x), is.unsorted(x), switch(x[1] %% 1L + 1L, "first"), intToBits(x)
  ))
})

test_that("reading by code that does not know of us is one host_read", {
  x <- g(tall)
  for (repeated in 1:2) {
    expect_identical(gpu_trace(.colMeans(x, 20, 6))$route, "host_read")
  }
  expect_identical(gpu_trace(for (value in x) value)$route, "host_read")
  column <- x[, 1]
  expect_identical(gpu_trace(unique(column, incomparables = 1))$op, "unique")
  expect_identical(nrow(gpu_trace(c(dim(x), length(x), names(dimnames(x))))), 0L)
})

test_that("an attribute set on a shared array leaves it resident", {
  x <- g(tall, "f32")
  y <- x
  attr(y, "unit") <- "m"
  expect_identical(gpu_dtype(y), "f32")
  trace <- gpu_trace(y * 2)
  expect_identical(trace$route, paste0(place(), "_arith"))
  expect_identical(trace$bytes_to_device, 0)
  expect_identical(attr(attr(trace, "value"), "unit"), "m")
  expect_null(attr(x, "unit"))
})

test_that("host data left with our class is reported and used as host data", {
  stale <- base::atan2(g(tall, "f32"), 2)
  want <- atan2(as_f32(tall), 2)
  expect_identical(gpu_route(stale)[c(1, 3)], list(route = "host_read", device = "host"))
  expect_identical(gpu_dtype(stale), "f64")
  expect_output(print(stale), "f64 \\[20 x 6\\] on host, route host_read")
  expect_values(stale, want)
  expect_values(stale + 1, want + 1)
  expect_values(`[<-`(stale, 1, value = 0), replace(want, 1, 0))
  expect_values(`dim<-`(stale, NULL), c(want))
  expect_route(t(stale), "transpose")
  expect_error(gpu_free(stale), "host data", class = "gpuarray_type")
})

test_that("a transform gives the same through the mask and through the original", {
  x <- series[-80]
  expect_same_answers(x, alist(
    fft(x)[2:3], fft(x)[[2]], -fft(x) * 2, sum(fft(x)), mean(fft(x)), t(fft(x)), exp(fft(x)),
    `[<-`(fft(x), 1, value = 0), is.na(fft(x)), Re(fft(x))
  ))
  expect_same_answers(x + 1i, alist(fft(x), convolve(x, x), unique(x), format(x), cumsum(x)))
})

test_that("other data left with our class goes back to base R", {
  text <- c(a = "x", b = NA, c = "z")
  stale <- structure(text, class = "GPUArray")
  calls <- alist(
    x[2:3], x[[1]], `[<-`(x, 1, value = "y"), t(x), is.na(x), max(x), capture.output(x)
  )
  for (call in calls) {
    expect_identical(eval(call, list(x = stale)), eval(call, list(x = text)))
  }
})

test_that("what R writes into an unclassed copy stays there", {
  for (n in c(10, 100)) {
    x <- g(seq_len(n) / 2, "f32")
    bare <- unclass(x)
    bare[1] <- 0.1
    expect_identical(c(unclass(x + 0) * pi), seq_len(n) / 2 * pi)
    class(bare) <- "GPUArray"
    expect_values(bare + 0, c(0.1, 2:n / 2))
    expect_values(x + 0, seq_len(n) / 2)
  }
})

test_that("readers that ask for a writable pointer cause no upload", {
  x <- g(tall)
  expect_identical(lm.fit(x, 1:20)$rank, 6L)
  expect_true(identical(x, g(tall)))
  expect_identical(gpu_trace(x + 1)$op, "+")
})

test_that("C code that writes between calls back into R is seen", {
  frame <- new.env()
  frame$p <- g(1:70 / 10)
  slope <- numericDeriv(quote(sum(p^2)), "p", frame)
  expect_equal(c(attr(slope, "gradient")), 1:70 / 5, tolerance = 1e-4)
})

test_that("a loop over an array is not disturbed by updates to it", {
  x <- g(1:5000 + 0)
  total <- 0
  for (value in x) {
    if (value == 1) x[5000] <- 0
    total <- total + value
  }
  expect_identical(total, sum(1:5000 + 0))
})

test_that("attaching is silent, and %*% needs no attaching", {
  expect_identical(
    in_new_process(capture.output(library(gpuarray), type = "message"), attach = FALSE), character()
  )
  route <- in_new_process(attach = FALSE, {
    x <- gpuarray::gpu_ones(2)
    attr(x %*% 1:2, "gpu_fallback")
  })
  expect_identical(route, paste0(place(), "_matmul"))
})
