# Work that is left to base R must not come back to our methods for each element, group or argument.
# These count operations and allocations, since a test may not go by the clock.

test_that("base R's functions cause as many operations on a long array as on a short one", {
  calls <- alist(
    wilcox.test(x, y), kruskal.test(x, k), cor.test(x, y, method = "spearman", exact = FALSE),
    factor(k), as.factor(k), ordered(k), table(k), xtabs(x ~ k), interaction(k, k), k %in% 1:3,
    match(k, 3:1), is.element(k, 2), setdiff(k, 2), union(k, k), split(x, k), split(1:n, k),
    tapply(x, k, mean), ave(x, k), by(x, k, mean), aggregate(x, list(k), mean),
    unsplit(split(x, k), k), base::rank(x), base::order(x), sort.list(x), sort.int(x), cut(x, 5),
    findInterval(x, -1:1), unique(k), duplicated(k), rle(k), summary(x), fivenum(x), ecdf(x)(y),
    density(x), ks.test(x, y), t.test(x, y), shapiro.test(x), lowess(x, y), approx(x, y),
    smooth.spline(x, y), runmed(x, 5), lm(y ~ x),
    merge(data.frame(k = seq_len(n), x), data.frame(k = seq_len(n), y)), paste(k), format(x),
    as.character(k), sprintf("%f", x), toString(k), as.list(x), lapply(x, abs), mapply(max, x, y),
    Map(max, x, y), Reduce(max, x), Filter(function(v) v > 0, x), vapply(x, abs, 0), rev(x),
    sample(x), append(x, y), embed(x, 3), base::apply(cbind(x, y), 1, function(row) row[1]),
    apply(cbind(x, y), 1, function(row) row[1]), asplit(cbind(x, y), 1), as.data.frame(cbind(x, y)),
    hist(x, plot = FALSE), boxplot.stats(x), reorder(factor(k), x), stats::filter(x, c(1, 1)),
    cumsum(x)[k], mapply(rep, 1, k), outer(k, 1:2, paste)
  )
  operations <- function(n) {
    set.seed(71)
    data <- list(n = n, x = g(rnorm(n)), y = g(rnorm(n)), k = g(sample(n %/% 4, n, TRUE)))
    run <- function(call) with_device_versions(eval(call, data, globalenv()))
    vapply(calls, function(call) nrow(gpu_trace(run(call))), 0L)
  }
  grows <- operations(400) > operations(40) + 5
  expect(!any(grows), paste("these grow with the length:", toString(calls[grows])))
})

test_that("thousands of arrays can be the arguments of one call", {
  set.seed(72)
  count <- if (on_simulator()) 200 else 5000
  plain <- replicate(count, rnorm(3), simplify = FALSE)
  parts <- lapply(plain, g)
  for (name in c("rbind", "cbind", "c", "sum", "range", "pmin")) {
    expect_values(do.call(name, parts), do.call(name, plain), tolerance = 1e-12)
  }
})

# What a script prints in a process that is limited to 1.2 GB.
output_in_little_memory <- function(...) {
  skip_if(on_gpu(), "the limit is on the host's memory")
  skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "the sanitizer reserves more than the limit")
  command <- paste(
    "ulimit -v 1200000; OPENBLAS_NUM_THREADS=2 OMP_NUM_THREADS=2 GPUARRAY_BACKEND=cpu",
    shQuote(file.path(R.home("bin"), "Rscript")), "-e", shQuote(paste("library(gpuarray);", ...))
  )
  system2("sh", c("-c", shQuote(command)), stdout = TRUE, timeout = 120)
}

test_that("memory that the pool has cached is given back for R to use", {
  output <- output_in_little_memory(
    "a <- gpu_ones(3e7); b <- a + 1; rm(a, b); invisible(gc()); cat(length(numeric(6e7)))"
  )
  expect_identical(output, "60000000")
})

test_that("a transform that FFTW has no memory for is an error, and later ones work", {
  skip_if(build_facts()$fft == "stats::fft", "needs FFTW")
  output <- output_in_little_memory(
    "for (n in c(100003, 500009, 4000037, 8000009, 1009))",
    "writeLines(tryCatch(format(Re(fft(gpu_ones(n))[[1]])), error = function(e) class(e)[1]))"
  )
  expect_identical(output[-3], c("100003", "500009", "gpuarray_memory", "1009"))
  expect_true(output[3] %in% c("4000037", "gpuarray_memory"))
})

test_that("an interrupt is not lost while base R answers for a small array", {
  skip_if(on_gpu(), "only the CPU backend has that short cut")
  interrupt <- structure(list(), class = c("interrupt", "condition"))
  interrupted <- function(x) signalCondition(interrupt)
  seen <- tryCatch(small_answer("sort", interrupted, list(g(1:3))), interrupt = function(i) "seen")
  expect_identical(seen, "seen")
})
