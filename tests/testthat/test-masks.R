masks <- Filter(is_mask_needed, masked_names())
source(test_path("fixtures", "help_pages.R"), local = TRUE)

# Calls of each mask, with few and many arguments, that fail as well as succeed.
plain_calls <- function(name) {
  general <- expression(
    f(), f(m), f(s), f(p), f(k), f(trees), f("a"), f(NULL), f(m, 2), f(m, m), f(s, s), f(s, k),
    f(p, 2), f(p, k), f(p, 2, 3), f(k, 3, 0.5), f(k, 5, 4, 3), f(m, 2, k), f(unknown = m),
    f(m > 0), f(m > 0, 1, m), f(p, k, sum), f(m, 2, "twice"), f(list(a = k, b = p))
  )
  special <- expression(
    matrix(1:6, , 2), qlogis(0.2, , 2), c(1, ), c(quote(a), PACKAGE = 1),
    c(k, integer(), 1:1e3), c(m, NA_real_, p), c(k, p), c(invisible(p)), c(array(k, 3, list(k))),
    c(p, a = 1), c(p, Sys.Date() - Sys.Date()), c(1, 2, 3, 4, 5, 6, 7, 8, 9), c(integer()),
    matrix(nrow = 2, ncol = 1), array(dim = 2:1), outer(letters[1:2], 1:2, "paste"),
    sweep(m, 2, 1:3, "twice"), apply(m, 2, range, simplify = FALSE), diag(nrow = 2),
    ifelse(c(TRUE, NA), "y", stop("not to be evaluated")), pmax("a", "b", na.rm = TRUE),
    order(c("b", "a"), decreasing = TRUE), var(k, c(2, NA, 1), na.rm = TRUE), norm(m, "2"),
    cor(trees, method = "kendall"), dist(m, "manhattan"), pnorm(q = 1, sd = 2), solve(qr(s)),
    c(a = 1, list(2), recursive = TRUE), c(factor("a"), factor("b")), dnbinom(k, 2, mu = 3),
    dgamma(p, 2, scale = 3), pt(p, 3, ncp = 1), mahalanobis(m, k, s), writeBin(p, raw()),
    `mode<-`(k, "double"), `storage.mode<-`(m, "integer"), split.screen(k[1:2]),
    PP.test(cumsum(sin(1:30))), ts(p, start = 2000), ave(p, c(1, 1, 2), FUN = max),
    lm.wfit(s, p, k), qr.Q(qr(m)), qr.R(qr(m)), qr.coef(qr(s), k), qr.qy(qr(s), k),
    qr.qty(qr(s), k), qr.resid(qr(s), k), qr.fitted(qr(s), k), lm(p ~ k, weights = k),
    glm(k ~ p, poisson), lm(p ~ unknown), table(k, by = p, useNA = "always"),
    mapply("twice", k, p), Map(twice, v = c(a = 1), 2)
  )
  c(
    lapply(general, `[[<-`, 1, as.name(name)),
    Filter(function(call) identical(call[[1]], as.name(name)), as.list(special))
  )
}

test_that("each mask has its original's arguments", {
  for (name in masks) {
    original <- args(original_of(name)) %||% function(x, y) NULL
    # The primitive c() finds its own options among the dots.
    want <- if (name == "c") formals(function(...) NULL) else formals(original)
    expect_identical(formals(get(name, globalenv())), want, label = name)
  }
})

test_that("on plain values each mask has its original's value and conditions", {
  set.seed(37)
  m <- matrix(rnorm(12), 4, dimnames = list(NULL, c("a", "b", "c")))
  data <- list(
    m = m, s = base::crossprod(m), p = c(0.2, 0.7, 0.4), k = 3:1, trees = datasets::trees,
    twice = function(v, ...) 2 * v
  )
  on.exit(graphics.off())
  old <- options(device = function(...) pdf(NULL))
  on.exit(options(old), add = TRUE)
  originals <- list2env(lapply(setNames(nm = masks), original_of), parent = globalenv())
  seen <- function(call, scope) {
    set.seed(1)
    graphics.off()
    result <- outcome(function() withVisible(eval(call, data, scope)), list())
    conditions <- c(result$warnings, if (result$failed) list(result$value))
    # A model holds the environments of its formula and its family, which are new each time.
    is_model <- as.character(call[[1]]) %in% c("lm", "glm", "glm.fit")
    list(
      value = if (!result$failed) if (is_model) portable(result$value) else result$value,
      messages = lapply(conditions, conditionMessage),
      classes = lapply(conditions, class), seed = .Random.seed,
      # A primitive's conditions show the call of it in the mask.
      calls = if (!is.primitive(originals[[as.character(call[[1]])]])) {
        lapply(conditions, function(condition) deparse(conditionCall(condition)))
      }
    )
  }
  for (name in masks) {
    calls <- plain_calls(name)
    if (name %in% c("%*%", "storage.mode<-")) {
      # R has other words for a primitive that is given too few arguments, or too many.
      calls <- calls[lengths(calls) == 3]
    }
    want <- lapply(calls, seen, originals)
    trace <- gpu_trace(lapply(calls, seen, globalenv()))
    same <- mapply(identical, attr(trace, "value"), want)
    expect(all(same), paste("these differ:", toString(calls[!same])))
    expect(any(lengths(lapply(want, `[[`, "value")) > 0), paste("no call of", name, "succeeds"))
    expect_identical(nrow(trace), 0L)
  }
})

test_that("a mask evaluates an argument once, and an error there keeps its class", {
  fail <- function() stop(errorCondition("its own words", class = "mine"))
  pdf(NULL)
  # R's own lm() and glm() evaluate their formulas more than once.
  for (name in setdiff(masks, c("lm", "glm"))) {
    first <- intersect(names(formals(name)), mask_rows[[name]]$operands %||% c("x", "..."))[1]
    tag <- if (first != "...") first
    call <- function(argument) as.call(c(as.name(name), setNames(list(argument), tag)))
    expect_error(eval(call(quote(fail()))), "^its own words$", class = "mine")
    times <- 0
    count <- function() (times <<- times + 1)
    outcome(function() eval(call(quote(count()))), list())
    expect_identical(times, 1, label = name)
  }
  graphics.off()
  expect_error(solve(diag(2), fail()), "^its own words$", class = "mine")
})

test_that("code that inspects a function or its arguments is not misled by a mask", {
  skip_if_not_installed("MASS")
  calls <- alist(
    MASS::fitdistr(c(1, 2, 4, 5), dnorm, list(mean = 2, sd = 1))$estimate,
    Vectorize(dnorm, "mean")(0, 1:3),
    (function(a, b) solve(a, b))(diag(2)),
    (function(x, nrow, ncol) diag(x, nrow, ncol))(2),
    (function(n, prob, mu) dnbinom(n, 2, prob, mu))(1, mu = 3),
    (function() {
      c.mine <- function(...) "the local method" # nolint: object_name_linter.
      solve.mine <- function(a, b, ...) "another" # nolint: object_name_linter.
      mine <- structure(1, class = "mine")
      list(c(mine, 2), solve(mine))
    })(),
    (function(data) dist(data))(diag(2)),
    unserialize(serialize(pnorm, NULL))(1),
    integrate(dnorm, -1, 1)$value,
    nls(y ~ a * pnorm(x), list(x = 1:4, y = c(2, 2, 2.1, 2)), list(a = 1))$m$getPars()
  )
  for (call in calls) {
    got <- suppressWarnings(eval(call, globalenv()))
    want <- suppressWarnings(eval(call, asNamespace("stats")))
    expect_identical(got, want, label = deparse1(call))
  }
})

test_that("a name that an earlier package gave another meaning keeps it", {
  seen <- in_new_process(attach = FALSE, {
    earlier <- list(var = function(...) "theirs", sd = 3)
    attach(earlier, name = "package:earlier", warn.conflicts = FALSE)
    library(gpuarray)
    x <- gpu_array(diag(2))
    list(var(1:3), var(x), class(gpuarray::var(x))[1], sd(c(1, 3, 5)))
  })
  expect_identical(seen, list("theirs", "theirs", "GPUArray", 2))
})

test_that("Matrix and gpuarray can each be unloaded, and loaded again", {
  skip_if_not_installed("Matrix")
  seen <- in_new_process({
    use <- function() {
      sparse <- Matrix::Diagonal(x = gpu_array(c(2, 4)))
      totals <- Matrix::rowSums(gpu_array(diag(2)))
      c(as.vector(solve(sparse, gpu_array(c(2, 4)))), as.vector(totals))
    }
    first <- use()
    unloadNamespace("Matrix")
    without_matrix <- c(norm(diag(2)), norm(gpu_array(diag(2))))
    second <- use()
    unloadNamespace("gpuarray")
    without_ours <- c(Matrix::norm(Matrix::Diagonal(x = 1)), diag(1) %*% 1)
    library(gpuarray)
    c(first, without_matrix, second, without_ours, use())
  })
  expect_identical(seen, rep(1, 16))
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
  listed_under <- function(heading) {
    is_heading <- startsWith(lines, "## ")
    section <- lines[cumsum(is_heading) == match(heading, lines[is_heading])]
    cells <- vapply(strsplit(grep("^[|] ", section, value = TRUE), " | ", fixed = TRUE), `[`, "", 2)
    gsub("`", "", unlist(regmatches(cells, gregexpr("`[^`]+`", cells))))
  }
  listed <- listed_under("## What runs on the device")
  groups <- c("Ops", "Math", "Complex", "Summary")
  left <- listed_under("## What is left to base R")
  expect_identical(setdiff(c(masks, groups), c(listed, left)), character())

  # Those that need more than one positive definite matrix.
  special <- alist(
    "%*%" = x %*% x, "%o%" = x %o% x, outer = outer(x, x), sweep = sweep(x, 1, x[, 1]),
    "[<-" = `[<-`(x, 1, value = 0), "[[<-" = `[[<-`(x, 1, value = 0), "[[" = x[[1]], "[" = x[1],
    "dim<-" = `dim<-`(x + 0, NULL), "dimnames<-" = `dimnames<-`(x + 0, NULL), drop = drop(x + 0),
    "names<-" = `names<-`(x + 0, NULL), "diag<-" = `diag<-`(x, 0), ifelse = ifelse(x > 1, x, 0),
    which = which(x > 1), all.equal = all.equal(x, x), rowsum = rowsum(x, 1:3), c = c(x, x),
    apply = apply(x, 1, sum), backsolve = backsolve(x, x), forwardsolve = forwardsolve(x, x),
    matrix = matrix(x, 9, 2), array = array(x, 18), any = any(x > 1), all = all(x > 1),
    rep_len = rep_len(x, 4), rep.int = rep.int(x, 2), as.matrix = as.matrix(dist(x)),
    match = match(x, x), "%in%" = x %in% 1, findInterval = findInterval(x, 1:2), cut = cut(x, 2),
    duplicated = duplicated(x[, 1]), tapply = tapply(x, x, sum), "%x%" = x %x% x,
    kronecker = kronecker(x, x), qr.Q = qr.Q(qr(x)), qr.R = qr.R(qr(x)), qr.qy = qr.qy(qr(x), x),
    qr.qty = qr.qty(qr(x), x), qr.coef = qr.coef(qr(x), x), qr.resid = qr.resid(qr(x), x),
    qr.fitted = qr.fitted(qr(x), x), lm = lm(x[, 1] ~ x[, 2]), glm = glm(x[, 1] ~ x[, 2]),
    lm.fit = lm.fit(x, x), lm.wfit = lm.wfit(x, x, 1:3), glm.fit = glm.fit(x, x[, 1]),
    kmeans = kmeans(x, 2, algorithm = "Lloyd"),
    mahalanobis = mahalanobis(x, 1:3, x), "storage.mode<-" = `storage.mode<-`(x, "integer")
  )
  operators <- c(getGroupMembers("Arith"), getGroupMembers("Compare"), "&", "|")
  functions <- c(getGroupMembers("Math"), getGroupMembers("Math2"), getGroupMembers("Complex"), "!")
  members <- c(
    lapply(operators, function(name) call(name, quote(x), 2)),
    lapply(functions, function(name) call(name, quote(x)))
  )
  # test-distributions.R checks the routes of those.
  tested <- c(groups, names(gpuarray:::distributions))
  names <- c(setdiff(listed, tested), getGroupMembers("Summary"))
  calls <- c(members, lapply(names, function(name) {
    if (name %in% names(special)) special[[name]] else call(name, quote(x))
  }))
  x <- g(base::crossprod(matrix(c(2, 0, 1, 0, 3, 0, 1, 1, 5), 3)))
  for (call in calls) {
    trace <- gpu_trace(with_device_versions(suppressWarnings(eval(call, list(x = x), globalenv()))))
    routes <- trace$route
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
    scale(rev(x)), scale(x[, 1]), solve(x), chol(x), det(x), qr.solve(x, 1:10), svd(x)$d,
    eigen(x)$values, norm(x), pnorm(x)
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
      answer <- function() gpu_read(eval(call, list(x = states[[state]]())))
      expect_equal(answer(), want, label = paste(deparse1(call), state))
      expect_equal(with_device_versions(answer()), want, label = paste(deparse1(call), state))
    }
    expect_error(eval(call, list(x = freed)), class = "gpuarray_freed")
  }
})
