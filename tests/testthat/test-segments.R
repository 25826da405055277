# From 1,024 elements the CPU compiles neighbouring steps of arithmetic to one loop. Its values must
# be those of base R, and of the same steps on an array that is too short for that.

random_arithmetic <- function(depth) {
  if (depth == 0 || runif(1) < 0.1) {
    return(sample(expression(a, b, a, b, i, row, 0.7, -3), 1)[[1]])
  }
  operator <- sample(c("+", "-", "*", "/", "+", "-", "*", "abs", "negate", "root", "floor"), 1)
  first <- random_arithmetic(depth - 1)
  switch(operator,
    abs = ,
    floor = call(operator, first),
    negate = call("-", first),
    root = call("sqrt", call("abs", first)),
    call(operator, call("+", first, 0), random_arithmetic(depth - 1))
  )
}

arithmetic_data <- function(rows, spoiled = 0) {
  count <- rows * 7
  data <- list(
    a = matrix(rnorm(count), rows), b = matrix(rnorm(count), rows),
    i = matrix(sample(-5:5, count, TRUE), rows), row = rnorm(rows)
  )
  data$a[sample(count, spoiled)] <- sample(c(NaN, Inf, -Inf, 0, -0), spoiled, TRUE)
  data$i[sample(count, spoiled)] <- NA
  data
}

# R does not say which of NA and NaN their sum is.
expect_same_numbers <- function(got, want, label) {
  got <- gpu_read(got)
  expect_identical(is.na(got), is.na(want), label = label)
  expect_true(identical(got[!is.na(got)], want[!is.na(want)], num.eq = FALSE), label = label)
}

test_that("random arithmetic has base R's bits, with and without missing values", {
  skip_if(on_gpu(), "needs the CPU backend")
  set.seed(1)
  for (trial in 1:150) {
    data <- arithmetic_data(sample(c(147, 256, 1001, 4099), 1), sample(c(0, 0, 1, 40), 1))
    code <- call("+", random_arithmetic(sample(5, 1)), quote(b))
    want <- eval(code, data)
    arrays <- lapply(data, gpu_array)
    expect_same_numbers(eval(code, arrays), want, deparse1(code))
    kernel <- gpu_kernel(as.function(c(formals(function(a, b, i, row) NULL), code)))
    expect_same_numbers(do.call(kernel, arrays), want, deparse1(code))
  }
})

test_that("more live values than registers still give base R's bits", {
  skip_if(on_gpu(), "needs the CPU backend")
  set.seed(2)
  a <- rnorm(3000)
  for (count in c(2, 3, 4, 7, 8, 14, 15, 40)) {
    terms <- lapply(seq_len(count), function(k) bquote(a * .(k + 0.5)))
    code <- Reduce(function(term, rest) call("-", term, rest), terms, right = TRUE)
    kernel <- gpu_kernel(as.function(c(formals(function(a) NULL), code)))
    expect_identical(gpu_read(kernel(gpu_array(a))), eval(code))
  }
})

test_that("exp() gives the same bits in long arrays and short, to the ends of its range", {
  skip_if(on_gpu(), "needs the CPU backend")
  set.seed(3)
  ends <- c(-Inf, -746, -745.1, -720, -708.4, -708, -707.9, 707.9, 708, 709.7, 709.8, Inf, NA, NaN)
  x <- c(rnorm(2e4), runif(2e4, -708, 708), rnorm(2e4) * 1e-9, ends, runif(2000, -750, 750))
  in_parts <- lapply(split(x, seq_along(x) %/% 500), function(part) gpu_read(exp(gpu_array(part))))
  got <- gpu_read(exp(gpu_array(x)))
  expect_identical(got, unlist(in_parts, use.names = FALSE))
  is_normal <- which(abs(x) < 708)
  expect_lte(max(abs(got / exp(x) - 1)[is_normal]), 2 * .Machine$double.eps)
  expect_equal(got[-is_normal], exp(x)[-is_normal], tolerance = 1e-14)
})

test_that("one bad element among many keeps its warning, and its NA or NaN", {
  for (place in c(1, 255, 256, 2049, 4990, 5003)) {
    x <- replace(rep(2, 5003), place, -1)
    expect_warning(got <- sqrt(gpu_array(x) * 2 - 1) + 1, "NaNs produced")
    expect_identical(gpu_read(got), suppressWarnings(sqrt(x * 2 - 1) + 1))
    x[place] <- NA
    expect_identical(gpu_read(exp(-gpu_array(x) * 0)), exp(-x * 0))
    expect_identical(gpu_read(gpu_array(as.integer(x)) / 4), as.integer(x) / 4)
  }
})

test_that("a result that is written past the caches is whole", {
  skip_if(on_gpu(), "needs the CPU backend")
  set.seed(4)
  a <- runif(3.2e6 + 5)
  a[c(1, 1e6, length(a))] <- NA
  x <- gpu_array(a)
  expect_identical(gpu_read((x * 3 - 1) / x), (a * 3 - 1) / a)
  m <- matrix(a[1:3200004], ncol = 4)
  expect_identical(gpu_read(gpu_array(m) * x[1:800001] + 1), m * a[1:800001] + 1)
})

test_that("sums of computed elements have the bits of sums of stored ones", {
  set.seed(5)
  shapes <- list(c(70001, 1), c(2, 9000), c(32, 300), c(64, 70), c(1056, 9), c(2501, 7), c(12, 999))
  for (shape in shapes) {
    for (spoiler in c(0, -900, 1e300, Inf, NA)) {
      m <- matrix(rnorm(prod(shape)) * 10^runif(prod(shape), -8, 1), shape[1])
      m[sample(length(m), 2)] <- spoiler
      shift <- rnorm(shape[1])
      terms <- function(x) exp(x - shift) * x - 1
      stored <- gpu_array(gpu_read(terms(gpu_array(m))))
      for (total in list(sum, mean, rowSums, colSums, function(x) rowMeans(x, na.rm = TRUE))) {
        got <- gpu_read(total(terms(gpu_array(m))))
        expect_identical(got, gpu_read(total(stored)))
        expect_equal(got, total(terms(m)), tolerance = 1e-13)
      }
    }
  }
})
