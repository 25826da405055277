masks <- Filter(function(name) {
  exists(name, baseenv(), inherits = FALSE) || exists(name, asNamespace("stats"), inherits = FALSE)
}, getNamespaceExports("gpuarray"))
masks <- masks[!startsWith(masks, ".__")]

test_that("on plain objects each mask is the original, and runs nothing of ours", {
  set.seed(37)
  m <- matrix(rnorm(12), 4, dimnames = list(NULL, c("a", "b", "c")))
  s <- base::crossprod(m)
  twice <- function(v, ...) 2 * v
  calls <- alist(
    matrix(), matrix(1:6, , 2), matrix(nrow = 2, ncol = 1), matrix(list(1, "a")), array(dim = 2:1),
    outer(1:2, 1:3), outer(letters[1:2], 1:2, "paste"), 1:2 %o% 3, sweep(m, 2, 1:3, "twice"),
    apply(m, 1, "twice"), apply(m, 2, range, simplify = FALSE), ifelse(c(TRUE, NA), "y", stop()),
    ifelse(m, 1, 2), pmin(m, 0), pmax("a", "b", na.rm = TRUE), which.min(m), which.max(m),
    max.col(m, "last"), tabulate(factor(c(2, 9))), order(), order(c("b", "a"), decreasing = TRUE),
    var(trees), var(1:3, c(2, NA, 1), na.rm = TRUE), sd(m), cov(m), cor(trees, method = "kendall"),
    dist(m, "manhattan"), plogis(m), qlogis(0.2, , 2), pnorm(q = 1, sd = 2), qnorm(0.1), dnorm(m),
    backsolve(s, 1:3), forwardsolve(s, 1:3, 2), qr.solve(m, 1:4), qr.solve(s), svd(m, nu = 1),
    eigen(s), all.equal(list(1), list(2)), chol2inv(s), colMeans(trees), colSums(m), diag(2),
    diag(s), diag(nrow = 2), diag(3, 2), drop(m[1, , drop = FALSE]), norm(m), norm(m, "2"),
    rowMeans(m), rowSums(m, TRUE), solve(s), solve(s, 1:3), solve(qr(s)), which(m > 0, TRUE),
    c(), c(a = 1, list(2), recursive = TRUE), c(factor("a"), factor("b")), rank(c(2, 2, NA)),
    crossprod(m), tcrossprod(m, m), m %*% s, fft(m, TRUE), mvfft(m)
  )
  called <- vapply(calls, function(call) as.character(call[[1]]), "")
  expect_identical(setdiff(masks, called), character())
  for (call in calls) {
    data <- list(m = m, s = s, twice = twice, trees = datasets::trees)
    trace <- gpu_trace(eval(call, data, globalenv()))
    expect_identical(attr(trace, "value"), eval(call, data, asNamespace("stats")),
      label = deparse1(call)
    )
    expect_identical(nrow(trace), 0L)
  }
})

test_that("an error in a mask's argument keeps its class", {
  fail <- function() stop(errorCondition("its own words", class = "mine"))
  for (name in setdiff(masks, c("%*%", "apply"))) {
    expect_error(do.call(name, alist(fail())), "^its own words$", class = "mine")
  }
  expect_error(solve(diag(2), fail()), "^its own words$", class = "mine")
})

test_that("Matrix's methods and ours both work, whichever is attached first", {
  skip_if_not_installed("Matrix")
  m <- base::crossprod(matrix(c(2, 0, 1, 0, 3, 0, 1, 1, 5), 3))
  for (order in list(c("Matrix", "gpuarray"), c("gpuarray", "Matrix"))) {
    seen <- in_new_process(attach = FALSE, data = list(order = order, m = m), {
      use <- function(x) {
        list(
          rowSums(x), colSums(x), rowMeans(x), colMeans(x), diag(x), drop(x[1, , drop = FALSE]),
          which(x > 1), norm(x), norm(x, "F"), solve(x), solve(m, x), chol(x), chol2inv(chol(x)),
          det(x), all.equal(x, x), `diag<-`(x, value = 0), head(x, 2), diff(x), mean(x), t(x),
          pmax(x, 1), apply(x, 1, mean), crossprod(x), tcrossprod(x, x), t(x) %*% x
        )
      }
      notices <- capture.output(type = "message", {
        for (package in order) library(package, character.only = TRUE)
        trace <- gpu_trace(use(gpu_array(m)))
      })
      sparse <- Matrix(m, sparse = TRUE)
      x <- gpu_array(m)
      mixed <- list(sparse %*% x, x %*% sparse, crossprod(sparse, x))
      results <- list(use(m), use(sparse), attr(trace, "value"), mixed)
      list(values = lapply(results, lapply, as.vector), routes = trace$route, notices = notices)
    })
    expect_equal(seen$values[[2]], seen$values[[1]])
    expect_equal(seen$values[[3]], seen$values[[1]])
    expect_equal(seen$values[[4]], rep(list(c(m %*% m)), 3))
    expect_true(all(startsWith(seen$routes, place())))
    expect_identical(seen$notices, character())
  }
})

test_that("the manual's table lists every mask, and each function in it stays on the device", {
  page <- test_path("..", "..", "docs", "base-r.md")
  skip_if_not(file.exists(page), "the manual is not in a built package")
  lines <- readLines(page)
  section <- lines[seq(grep("^## What runs", lines), grep("^## Differences", lines))]
  cells <- vapply(strsplit(grep("^[|] ", section, value = TRUE), " | ", fixed = TRUE), `[`, "", 2)
  listed <- gsub("`", "", unlist(regmatches(cells, gregexpr("`[^`]+`", cells))))
  groups <- c("Ops", "Math", "Complex", "Summary")
  expect_identical(setdiff(c(masks, groups), listed), character())

  # Those that need more than one positive definite matrix.
  special <- alist(
    "%*%" = x %*% x, "%o%" = x %o% x, outer = outer(x, x), sweep = sweep(x, 1, x[, 1]),
    "[<-" = `[<-`(x, 1, value = 0), "[[<-" = `[[<-`(x, 1, value = 0), "[[" = x[[1]], "[" = x[1],
    "dim<-" = `dim<-`(x + 0, NULL), "dimnames<-" = `dimnames<-`(x + 0, NULL), drop = drop(x + 0),
    "names<-" = `names<-`(x + 0, NULL), "diag<-" = `diag<-`(x, 0), ifelse = ifelse(x > 1, x, 0),
    which = which(x > 1), all.equal = all.equal(x, x), rowsum = rowsum(x, 1:3), c = c(x, x),
    apply = apply(x, 1, sum), backsolve = backsolve(x, x), forwardsolve = forwardsolve(x, x),
    matrix = matrix(x, 9, 2), array = array(x, 18), any = any(x > 1), all = all(x > 1),
    rep_len = rep_len(x, 4), rep.int = rep.int(x, 2), as.matrix = as.matrix(dist(x))
  )
  operators <- c(getGroupMembers("Arith"), getGroupMembers("Compare"), "&", "|")
  functions <- c(getGroupMembers("Math"), getGroupMembers("Math2"), getGroupMembers("Complex"), "!")
  members <- c(
    lapply(operators, function(name) call(name, quote(x), 2)),
    lapply(functions, function(name) call(name, quote(x)))
  )
  names <- c(setdiff(listed, groups), getGroupMembers("Summary"))
  calls <- c(members, lapply(names, function(name) {
    if (name %in% names(special)) special[[name]] else call(name, quote(x))
  }))
  x <- g(base::crossprod(matrix(c(2, 0, 1, 0, 3, 0, 1, 1, 5), 3)))
  for (call in calls) {
    routes <- suppressWarnings(gpu_trace(eval(call, list(x = x), globalenv()))$route)
    worked <- any(!endsWith(routes, "_read")) && all(startsWith(routes, place()))
    expect(worked, paste(deparse1(call), "had the routes", toString(routes)))
  }
})

test_that("the device versions take arrays in any state, and under strict_index", {
  set.seed(38)
  plain <- base::crossprod(matrix(rnorm(200), 20))
  calls <- alist(
    drop(x), matrix(x, 5), aperm(x), c(0, x), rep(x, 2), rev(x), cbind(1, x), tail(x), diag(x),
    diag(x[, 1]), outer(x[, 1], 1:2, "+"), sweep(x, 1, x[, 1], pmax), scale(x), ifelse(x > 0, x, 0),
    which(x > 1e9), max.col(x, "last"), all.equal(x, x), rowsum(x, sign(x[, 1])), cumsum(x),
    diff(x), sort(x), order(x, 1:100), rank(x), quantile(x), sd(x),
    cor(`[<-`(x, 1, value = NA), x[, 2:3]),
    cov(`[<-`(x, 1, value = NA), use = "complete"), as.matrix(dist(x)), apply(x, 1, median),
    solve(x), chol(x), det(x), qr.solve(x, 1:10), svd(x)$d, eigen(x)$values, norm(x), pnorm(x)
  )
  states <- list(
    restored = function() unserialize(serialize(g(plain), NULL)),
    left_on_host = function() structure(plain, class = "GPUArray"),
    outdated = function() {
      x <- g(plain)
      `[<-`(x, 1, value = 0)
      x
    }
  )
  freed <- g(plain)
  gpu_free(freed)
  local_gpu_options(strict_index = TRUE)
  for (call in calls) {
    want <- eval(call, list(x = plain))
    for (state in names(states)) {
      got <- gpu_read(eval(call, list(x = states[[state]]())))
      expect_equal(got, want, label = paste(deparse1(call), state))
    }
    expect_error(eval(call, list(x = freed)), class = "gpuarray_freed")
  }
})
