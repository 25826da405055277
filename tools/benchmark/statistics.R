# Fits, groups, margins, and sparse and batched algebra, against base R and the quickest packages.

#' @param call A call, on arrays.
#' @param target Number: the least speed-up that is wanted, or NA.
#' @param peer A call on plain values, which gives the same numbers.
#' @return A list.
statistics_case <- function(call, target = NA, peer) {
  call <- substitute(call)
  list(call = call, target = target, peer = if (missing(peer)) call else substitute(peer))
}

# nolint start: object_usage_linter. These are evaluated among the data.

statistics_cases <- list(
  statistics_case(coef(lm(y ~ x)), 2.5),
  statistics_case(coef(lm(y ~ shifted + f, weights = w)), 2.5),
  statistics_case(coef(glm(z ~ x, binomial)), 4),
  statistics_case(coef(glm(k ~ shifted + f, poisson)), 4),
  statistics_case(qr.coef(qr(x), y)),
  statistics_case(kmeans(clusters, clusters[1:8, ], 100, algorithm = "Lloyd")$withinss),
  statistics_case(cor(x, method = "spearman")),
  statistics_case(cor(y[1:5000], w[1:5000], method = "kendall")),
  statistics_case(tapply(v, key, mean), 5),
  statistics_case(tapply(v, key, mean), 1 / 1.5, collapse::fmean(v, key)),
  statistics_case(tapply(v, list(key %% 50L, year), median)),
  statistics_case(ave(v, key)),
  statistics_case(table(key, year)),
  statistics_case(unique(v)),
  statistics_case(match(v, v[1:1000], 0L)),
  statistics_case(cut(v, -9:9, labels = FALSE)),
  statistics_case(apply(m, 2, sd), 1, collapse::fsd(m)),
  statistics_case(apply(m, 2, sd), 1, matrixStats::colSds(m)),
  statistics_case(apply(m, 2, median), 1, collapse::fmedian(m)),
  statistics_case(apply(m, 2, median), 1, matrixStats::colMedians(m)),
  statistics_case(apply(x, 2, median), 1, collapse::fmedian(x)),
  statistics_case(apply(x, 1, median), 1, matrixStats::rowMedians(x)),
  statistics_case(apply(m, 2, quantile)),
  statistics_case(apply(m, 2, rank)),
  statistics_case(apply(m, 2, function(v) sd(v) / mean(v))),
  statistics_case(apply(m, 2, function(v) fivenum(v)[2])),
  statistics_case(sparse %*% across[, 1], 2),
  statistics_case(crossprod(sparse, y), 2, Matrix::crossprod(sparse, y)),
  statistics_case(sparse %*% across, 2),
  statistics_case(crossprod(sparse, x), 2, Matrix::crossprod(sparse, x)),
  statistics_case(gpu_batch_solve(systems, sides), 20, vapply(
    seq_len(dim(sides)[3]), function(i) solve(systems[, , i], sides[, , i]), numeric(8)
  )),
  statistics_case(gpu_batch_matmul(systems, systems), NA, vapply(
    seq_len(dim(sides)[3]), function(i) systems[, , i] %*% systems[, , i], diag(8)
  ))
)

# nolint end

#' @param scale Number.
#' @return A named list.
statistics_data <- function(scale) {
  rows <- max(5000, ceiling(2e5 * scale))
  x <- matrix(rnorm(rows * 30), rows)
  eta <- drop(x %*% rnorm(30, sd = 0.1))
  count <- ceiling(rows / 20)
  list(
    x = x, shifted = x + 10, y = eta + rnorm(rows), z = rbinom(rows, 1, plogis(eta)),
    k = rpois(rows, exp(eta)), w = runif(rows), f = factor(sample(4, rows, TRUE)),
    clusters = x[, 1:10] + 4 * (seq_len(rows) %% 8), m = matrix(rnorm(rows * 20), 2000),
    v = rnorm(5 * rows), key = sample(1000L, 5 * rows, TRUE),
    year = sample(2001:2020, 5 * rows, TRUE),
    sparse = Matrix::rsparsematrix(rows, count, 10 / count),
    across = matrix(rnorm(count * 16), count), systems = array(rnorm(64 * count), c(8, 8, count)),
    sides = array(rnorm(8 * count), c(8, 1, count))
  )
}

#' @param folder String: this file's.
#' @param runs Whole number.
#' @param scale Number.
#' @param chosen String: a regular expression for the calls to time.
#' @param on_cpu Logical scalar. The targets are for the CPU.
report_statistics <- function(folder, runs, scale, chosen, on_cpu) {
  old <- gpu_options(fallback = "allow")
  on.exit(gpu_options(old))
  plain <- statistics_data(scale)
  arrays <- lapply(plain, function(x) if (is.numeric(x)) gpu_array(x) else x)
  report("Fits, groups, margins, sparse products and batches; the peer is base R unless named")
  for (case in Filter(function(case) grepl(chosen, deparse1(case$call)), statistics_cases)) {
    package <- if (is.call(case$peer[[1]])) as.character(case$peer[[1]][[2]])
    if (!is.null(package) && !requireNamespace(package, quietly = TRUE)) {
      message("skipping a case, since ", package, " is not installed")
      next
    }
    rivals <- list(
      function() eval(case$call, arrays, globalenv()), function() eval(case$peer, plain, unmasked())
    )
    stopifnot(all.equal(as.vector(rivals[[1]]()), as.vector(rivals[[2]]())))
    times <- alternating_medians(rivals, runs, warm_up = 4)
    name <- paste0(case_of(case$call), if (!is.null(package)) ", against ", package)
    target <- if (on_cpu) signif(case$target, 2) else NA
    report_rows(result_row(name, times[1], times[2], times[2] / times[1], target, "x"))
  }
  if (on_cpu && grepl(chosen, "median")) {
    versus_numpy_medians(folder, runs, plain$m)
  }
}

#' @inheritParams report_statistics
#' @param m A matrix of 2,000 rows.
versus_numpy_medians <- function(folder, runs, m) {
  data <- tempfile()
  writeBin(c(m), data)
  peers <- start_peers(folder, "statistics_peers.py", "numpy", data)
  on.exit(peers$stop())
  m <- gpu_array(m)
  calls <- alist(whole = median(m), columns = apply(m, 2, median), rows = apply(m, 1, median))
  for (case in names(calls)) {
    ours <- function() eval(calls[[case]], list(m = m), globalenv())
    stopifnot(all.equal(mean(ours()), peers$ask("NumPy", case)[2]))
    times <- replicate(runs, c(rested(seconds_per_call(ours)), rested(peers$ask("NumPy", case)[1])))
    times <- apply(times, 1, median)
    name <- paste0(case_of(calls[[case]]), ", against NumPy")
    report_rows(result_row(name, times[1], times[2], times[2] / times[1], 1, "x"))
  }
}
