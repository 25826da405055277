# The work that has budgets. Each case is a function of no arguments, whose data are resident.

#' @param helpers The result of `suite_helpers()`.
#' @return A named list of cases.
budget_cases <- function(helpers) {
  fixtures <- file.path(tools_folder, "..", "tests", "testthat", "fixtures")
  scripts <- lapply(file.path(fixtures, c("workloads.R", "scripts.R")), function(file) {
    source(file, local = new.env(parent = globalenv()))$value
  })
  families <- lapply(helpers$fault_cases, `[[`, "ours")
  c(
    cases_from("op", operation_calls, operation_data(helpers), globalenv()),
    cases_from("family", families, lapply(helpers$fault_data, gpu_array), helpers),
    prefixed("script", lapply(unlist(scripts, recursive = FALSE), script_case))
  )
}

#' @param prefix String.
#' @param cases A named list.
prefixed <- function(prefix, cases) {
  stats::setNames(cases, paste0(prefix, "_", names(cases)))
}

#' @param prefix String.
#' @param calls A named list of expressions.
#' @param data,enclosure A list and an environment, in which to evaluate them.
cases_from <- function(prefix, calls, data, enclosure) {
  force(data)
  prefixed(prefix, lapply(calls, function(call) function() eval(call, data, enclosure)))
}

#' @param script A list of `data` and `run`.
script_case <- function(script) {
  arrays <- lapply(script$data(0.02), gpu_array)
  function() do.call(script$run, arrays)
}

#' @inheritParams budget_cases
#' @return A named list. `x` has 100,000 elements, so its bytes read as bytes an element.
operation_data <- function(helpers) {
  set.seed(1)
  plain <- list(
    x = runif(1e5), i = sample(1e5), m = matrix(runif(1e5), 200), column = runif(200),
    wide = matrix(runif(2000), 4), small = matrix(rnorm(100), 10), side = rnorm(10),
    large = matrix(rnorm(200^2), 200), whole = matrix(1:1200 %% 17L, 100),
    rows = helpers$random_rows(3000, 5), row = helpers$random_rows(1, 5)
  )
  trees <- function(categories) {
    made <- lapply(rep(60, 20), helpers$random_tree, 5, categories = categories)
    lapply(made, function(tree) c(tree, list(cover = seq_along(tree$left))))
  }
  stored <- function(library, name, ...) {
    path <- file.path(tools_folder, "..", "tests", "testthat", "fixtures", "forests", library)
    case <- readRDS(paste0(path, ".rds"))[[name]]
    forest <- helpers$case_forest(case)
    function() predict(forest, case$data, ...)
  }
  data <- c(lapply(plain, gpu_array), list(
    host = plain$x, single = gpu_array(plain$x, "f32"), scratch = gpu_array(plain$m),
    number = gpu_array(2.5, device = "cpu"), positive = gpu_array(crossprod(plain$small)),
    forest = helpers$made_up_forest(trees(0), 5), with_sets = helpers$made_up_forest(trees(9), 5),
    multiclass = stored("xgboost", "multi:softprob"), counters = stored("catboost", "combinations"),
    surrogates = stored("rpart", "surrogates"),
    leaf_quantiles = stored("ranger", "quantiles", type = "quantiles"),
    far_sighted = c(helpers$small_problem, list(actions = array(cos(1:120), c(4, 10, 3)))),
    evaluate = helpers$evaluate_problem, twice = twice, maze = helpers$t_maze(),
    running_mean = gpu_kernel(function(x) {
      for (t in 2:length(x)) x[t] <- 0.9 * x[t - 1] + 0.1 * x[t]
      x
    })
  ))
  # A forest's first prediction on a device uploads it.
  lapply(operation_calls[c("predict_one", "predict_sets", "shap")], eval, data)
  lapply(data[c("multiclass", "counters", "surrogates", "leaf_quantiles")], do.call, list())
  data
}

#' A GPU runs a chain step by step the first time, and fused from then on
#' @param expr An expression, whose value is read in part.
twice <- function(expr) {
  for (sighting in 1:2) eval.parent(substitute(expr))[[1]]
}

operation_calls <- expression(
  upload = gpu_array(host), read = gpu_read(x), element = x[[7]],
  add = x + x, scalar = x * 2, cpu_scalar = x * number, exp = exp(x), log = log(x), sqrt = sqrt(x),
  plogis = plogis(x), integer_add = i + 1L, single_add = single + single, broadcast = m * column,
  outer = outer(column, side), sum = sum(x), single_sum = sum(single), integer_sum = sum(i),
  max = max(x), prod = prod(x), sd = sd(x), row_sums = rowSums(m), column_sums = colSums(m),
  short_sums = rowSums(wide), slice = m[2:101, ], gather = x[i], mask = x[x > 0.5],
  assign_number = `[<-`(scratch, , 3, value = number), assign_repeats = `[<-`(x, i, value = x),
  transpose = t(m), matmul = m %*% t(m), crossprod = crossprod(m),
  integer_products = list(whole %*% whole[1, ], crossprod(whole, whole[, 1])),
  cumsum = cumsum(x), single_cumsum = cumsum(single), integer_cumsum = cumsum(i %% 7L),
  cumprod = cumprod(x), cummax = cummax(x), column_cumsum = apply(m, 2, cumsum),
  sort = sort(x), single_sort = sort(single), order = order(x),
  median = median(x), single_median = median(single), quantile = quantile(x),
  row_medians = apply(m, 1, median), group_means = tapply(x, i %% 100L, mean), unique = unique(x),
  tall_qr = qr(m[, 1:10]), lloyd = kmeans(t(wide), t(wide[, 1:3]), 100, algorithm = "Lloyd"),
  solve = solve(small, side), large_solve = solve(large, column), chol = chol(positive),
  chain = twice(((x * x + 1.5) * x - x / 3) * 2), sum_of_chain = twice(sum((x - 0.5)^2)),
  row_sums_of_chain = twice(rowSums(m * m)), column_sums_of_chain = twice(colSums(m * m)),
  stencil = twice(`[<-`(m, 2:199, , value = m[1:198, ] + m[3:200, ] - 2 * m[2:199, ])),
  recurrence = running_mean(column),
  dpois = dpois(i, x, log = TRUE), pgamma = pgamma(x, 2.5), gamma_draws = gpu_rgamma(1e5, x),
  normal_draws = gpu_randn(1e5), short_convolve = gpu_convolve(x, side),
  long_convolve = gpu_convolve(x, host[1:2000]), recursive_filter = gpu_filter(x, 1, c(1, -0.5)),
  stft = gpu_stft(x), welch = gpu_welch(x), resample = gpu_resample(x, 2, 3),
  convolve2 = gpu_convolve2(m, small[1:3, 1:3]),
  predict = predict(forest, rows), predict_one = predict(forest, row),
  predict_sets = predict(with_sets, rows), predict_classes = multiclass(),
  predict_counters = counters(), leaves = gpu_leaf_indexes(forest, rows),
  predict_surrogates = surrogates(), predict_quantiles = leaf_quantiles(),
  shap = predict(forest, rows[1:64, ], "contrib"), shap_pairs = predict(forest, row, "interaction"),
  shap_background = predict(forest, row, "contrib", background = row * 0),
  agent_step = efe_act(seen <- efe_observe(maze, c(1, 1, 1)), efe_plan(seen)),
  long_horizon = evaluate(far_sighted)
)
