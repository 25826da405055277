expect_refused <- function(fn, quoted) {
  error <- expect_error(gpu_kernel(fn), class = "gpuarray_kernel")
  expect_match(conditionMessage(error), paste0("`", quoted, "`"), fixed = TRUE)
}

test_that("reductions and products are held to their forms", {
  expect_refused(function(x) gpu_reduce(x, "median"), 'gpu_reduce(x, "median")')
  expect_refused(function(x) gpu_matmul(x, x), "gpu_matmul(x, x)")
  expect_refused(function(x) y <- 1 + gpu_matmul(x, x), "gpu_matmul(x, x)")
  expect_refused(function(x) y <- gpu_matmul(x %*% x, x), "x %*% x")
})

test_that("anything unsupported is refused when the kernel is made, and quoted", {
  label <- "text"
  recursive <- function(x) recursive(x)
  helper <- function(x) rev(x)
  expect_refused(function(x) sort(x) + 1, "sort(x)")
  expect_refused(function(x) x + rnorm(1), "rnorm(1)")
  expect_refused(function(x) x + "a", '"a"')
  expect_refused(function(x) x + label, "label")
  expect_refused(function(x) x + nowhere, "nowhere")
  expect_refused(function(x) x$a, "x$a")
  expect_refused(function(x) x[, 1], "x[, 1]")
  expect_refused(function(x) exp(x, 2), "exp(x, 2)")
  expect_refused(function(x) exp(), "exp()")
  expect_refused(function(x) ifelse(x > 0, 1), "ifelse(x > 0, 1)")
  expect_refused(function(x) mean(x, trim = 0.1), "mean(x, trim = 0.1)")
  expect_refused(function(x) label <<- x, "label <<- x")
  expect_refused(function(x) names(x) <- 0, "names(x) <- 0")
  expect_refused(function(x) while (x > 0) x <- x - 1, "while (x > 0) x <- x - 1")
  expect_refused(function(x) if (x > 0) 1, "if (x > 0) 1")
  expect_refused(function(x) (function(y) y)(x), "(function(y) y)(x)")
  expect_refused(function(x) for (k in 1:2) x <- x + k, "for (k in 1:2) x <- x + k")
  expect_refused(function(...) 1, "...")
  expect_refused(function(x) recursive(x), "recursive(x)")
  expect_refused(function(x) helper(x), "rev(x)")
  expect_error(gpu_kernel(exp), "`fn`", class = "gpuarray_argument")
})

test_that("loops that are neither independent rounds nor a recurrence are refused", {
  in_loop <- function(statement) {
    eval(bquote(function(x) {
      out <- x
      for (i in seq_along(x)) .(substitute(statement))
      out
    }))
  }
  expect_refused(in_loop(out[i] <- out[i / 2] + x[i]), "out[i/2]")
  expect_refused(in_loop(out[i] <- out[i - 65]), "out[i - 65]")
  expect_refused(in_loop(out[2 * i] <- x[i]), "out[2 * i] <- x[i]")
  expect_refused(in_loop(out[i] <- sum(out)), "out")
  expect_refused(in_loop(if (x[i] > 0) out[i] <- 1 else break), "break")
  expect_refused(in_loop(if (x[i] > 0) return(1)), "return(1)")
  expect_refused(in_loop(for (value in x) out[i] <- value), "x")
  expect_refused(quoted = "half", function(x) {
    if (x > 0) half <- x / 2
    half
  })
})

test_that("printing shows the CUDA, and no name of the user's", {
  fn <- function(`secret"); evil(`, n) { # nolint: object_name_linter.
    private_total <- `secret"); evil(` # nolint: object_name_linter.
    for (private_step in 1:n) private_total <- exp(-private_total) + 12345
    private_total / sum(private_total)
  }
  kernel <- gpu_kernel(fn)
  for (shown in list(capture.output(kernel), capture.output(print(kernel, g(1:3 / 2, "f32"), 9)))) {
    source <- shown[seq(grep("// Pass 1", shown), length(shown))]
    expect_length(grep("GA_KERNEL.* map", source), 2)
    expect_match(source, "for [(]int64_t trip", all = FALSE)
    expect_no_match(source, "secret|evil|private|12345")
  }
  expect_match(source, "ga_exp_f32", all = FALSE)
  expect_values(kernel(1:3 / 2, 3), fn(1:3 / 2, 3), tolerance = 1e-14)
})

test_that("a saved kernel is compiled again where it is loaded", {
  fn <- function(x, k = 2) x^k + 1
  environment(fn) <- baseenv()
  kernel <- gpu_kernel(fn)
  expect_identical(in_new_process(gpu_read(kernel(1:3)), data = list(kernel = kernel)), c(2, 5, 10))
  stored <- readRDS(test_path("fixtures", "kernel-v1.rds"))
  expect_values(stored(1:3, 3), c(2, 9, 28))
})
