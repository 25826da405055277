test_that("a trace has a row for each operation, with the bytes that moved", {
  plain <- matrix(1:100 / 2, 10)
  trace <- gpu_trace({
    x <- g(plain)
    gpu_read(exp(x) + plain[, 1])
  })
  bytes <- c("bytes_to_device", "bytes_to_host")
  expect_named(trace, c("op", "route", "reason", bytes, "seconds", "call", "pass"))
  expect_identical(trace$op, c("gpu_array", "exp", "+", "gpu_read"))
  expect_identical(trace$route, paste0(place(), c("_array", "_math", "_arith", "_read")))
  expect_identical(trace$bytes_to_device, c(800, 0, 80, 0) * on_gpu())
  expect_identical(trace$bytes_to_host, c(0, 0, 0, 800) * on_gpu())
  expect_identical(is.na(trace$reason), rep(on_gpu(), 4))
  # A pass's time is given to its last step.
  expect_identical(trace$seconds > 0, !duplicated(trace$pass, fromLast = TRUE))
  expect_equal(attr(trace, "value"), exp(plain) + plain[, 1])
})

test_that("traces nest, survive errors, summarise and plot", {
  x <- g(1:3)
  expect_error(gpu_trace(stop(sum(x))), "6")
  outer <- gpu_trace({
    inner <- gpu_trace(x + x + x)
    sum(x)
  })
  expect_identical(inner$op, c("+", "+"))
  expect_identical(outer$op, c("+", "+", "sum"))
  totals <- summary(outer)
  expect_identical(totals$calls[order(totals$route)], c(2L, 1L))
  expect_equal(sum(totals$seconds), sum(outer$seconds))
  expect_identical(nrow(summary(gpu_trace(NULL))), 0L)
  pdf(NULL)
  on.exit(dev.off())
  expect_identical(plot(outer, main = "title"), outer)
})

# Traces code as a script has it, which sees none of our internals.
trace_script <- function(code, ...) {
  with_device_versions(eval(call("gpu_trace", substitute(code)), list(...), globalenv()))
}

test_that("each row names the innermost call in the user's code", {
  trace <- trace_script(x = g(volcano), {
    standardise <- function(v) (v - mean(v)) / sd(v)
    z <- standardise(x[, 1])
    z[2] <- 0
    t.test(z)
    sum(x[, 2], na.rm = TRUE)
    lm(z ~ 1)
    do.call(exp, list(x))
  })
  calls <- c(
    "x[, 1]", "mean(v)", "v - mean(v)", "sd(v)", "(v - mean(v))/sd(v)", "z[2] <- 0", "t.test(z)",
    "x[, 2]", "sum(x[, 2], na.rm = TRUE)", "lm(z ~ 1)", "exp(...)"
  )
  expect_identical(unique(trace$call), calls)
  expect_identical(sort(unique(trace$pass), na.last = TRUE), seq_len(max(trace$pass)))
})

test_that("the summary says which calls to change, and how", {
  trace <- trace_script(x = g(volcano), {
    exp(x / 100)
    for (i in 1:60) x[i]
    summary(x)
    princomp(x)
    kmeans(x, 2)
    gpu_read(x)
    if (x[1] > 0) max(x)
  })
  calls <- attr(summary(trace), "calls")
  advice <- setNames(calls$advice, calls$call)
  expect_setequal(calls$call[calls$change], c("x[i]", "summary(x)", "princomp(x)", "kmeans(x, 2)"))
  expect_false(is.unsorted(!calls$change))
  expect_match(advice[["x[i]"]], "before the loop")
  expect_match(advice[["summary(x)"]], "Base R does this work, after 1 download")
  expect_match(advice[["kmeans(x, 2)"]], "Base R does this work")
  expect_match(advice[["princomp(x)"]], "gpu_function(princomp)", fixed = TRUE)
  expect_output(print(summary(trace)), "x[i]  (60 operations", fixed = TRUE)
  expect_identical(nrow(attr(summary(trace[trace$op == "exp", ]), "calls")), 1L)
})

test_that("the seconds add up to no more than the run took", {
  x <- g(matrix(runif(40000), 200))
  runs <- alist(
    solve(x), apply(x, 1, function(row) sum(g(row))), gpu_trace(cor(x)), sort(x), prcomp(x),
    for (i in 1:100) x[i] + 1, gpu_kernel(function(a) sum(a * a))(x), gpu_trace(gpu_trace(x %*% x))
  )
  for (run in runs) {
    start <- Sys.time()
    trace <- gpu_trace(eval(run))
    expect_lte(sum(trace$seconds), as.double(Sys.time() - start, units = "secs"))
  }
})

test_that("a trace keeps no array alive", {
  invisible(gc())
  before <- gpu_memory()$in_use
  trace <- gpu_trace(do.call(sum, list(gpu_ones(1e5))))
  invisible(gc())
  expect_identical(gpu_memory()$in_use, before)
  expect_identical(attr(trace, "value"), 1e5)
})
