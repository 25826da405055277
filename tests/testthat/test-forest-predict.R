# Types, ranges, stages and where results go.

test_that("each type of a binary model follows from the library's margin", {
  binary <- stored_forest("lightgbm", "binary")
  margin <- 1.7 * binary$case$expected[[2]]$value
  ask <- function(type) predict(binary$forest, binary$data, type)
  expect_close(ask("prob"), cbind(plogis(-margin), plogis(margin)), 1e-14)
  expect_close(ask("log_prob"), plogis(cbind(-margin, margin), log.p = TRUE), 1e-14)
  expect_close(ask("Probability"), plogis(margin), 1e-14)
  expect_close(ask("class"), as.double(margin > 0), 0)
  expect_close(ask("exponent"), exp(margin / 1.7), 1e-14)
  expect_close(rowSums(ask("per_tree")), margin / 1.7, 1e-14)
  expect_named(attributes(ask("response")), "gpu_fallback")
  expect_identical(gpu_route(ask("response"))$route, paste0(place(), "_predict"))
  expect_type(ask("leaf"), "integer")
})

test_that("each type of a multiclass model follows from the library's margins", {
  classes <- stored_forest("catboost", "three_classes")
  margins <- classes$case$expected[[1]]$value
  ask <- function(type) predict(classes$forest, classes$data, type)
  for (type in c("response", "prob", "MultiProbability")) {
    expect_close(ask(type), exp(margins) / rowSums(exp(margins)), 1e-14)
  }
  expect_close(ask("log_prob"), margins - log(rowSums(exp(margins))), 1e-14)
  expect_close(ask("class"), max.col(margins, "first") - 1, 0)
  expect_identical(dim(ask("per_tree")), c(nrow(margins), 3L, 12L))
  expect_close(rowSums(ask("per_tree"), dims = 2), margins, 1e-14)
})

test_that("labelled classes give a factor, and its codes in an array", {
  votes <- stored_forest("ranger", "votes")
  labels <- votes$case$model$levels
  by_tree <- votes$case$expected[[1]]$value
  shares <- t(apply(by_tree, 1, tabulate, length(labels))) / ncol(by_tree)
  expect_close(predict(votes$forest, votes$data), shares, 0)
  expect_identical(colnames(predict(votes$forest, votes$data, "prob")), labels)
  winners <- max.col(shares, "first")
  classes <- predict(votes$forest, votes$data, "class")
  expect_identical(levels(classes), labels)
  expect_identical(as.integer(classes), winners)
  expect_close(predict(votes$forest, votes$data, "class", output = "device"), winners, 0)
  expect_identical(gpu_staged_predict(votes$forest, votes$data, "class", 2)[[3]], classes)
})

test_that("CatBoost's own name for classes gives its numbers, where ours gives labels", {
  named <- stored_forest("catboost-python", "SymmetricTree.cbm")
  labelled <- predict(named$forest, named$data, "class")
  expect_close(predict(named$forest, named$data, "Class"), as.integer(labelled) - 1, 0)
})

test_that("a type that the model cannot give is refused", {
  regression <- stored_forest("lightgbm", "regression")
  for (type in c("prob", "log_prob", "class", "uncertainty")) {
    expect_error(
      predict(regression$forest, regression$data, type), "regression model from LightGBM",
      class = "gpuarray_argument"
    )
  }
  for (type in list("margin", NA_character_, 1, NULL, c("raw", "leaf"))) {
    expect_error(
      predict(regression$forest, regression$data, type), "`type`", class = "gpuarray_argument"
    )
  }
  expect_error(
    predict(regression$forest, regression$data, output = "gpu"), "`output`",
    class = "gpuarray_argument"
  )
})

test_that("stages equal predictions that end there, in one operation", {
  cases <- list(
    c("xgboost", "parallel_trees"), c("lightgbm", "forest"), c("catboost", "combinations"),
    c("ranger", "survival")
  )
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    trace <- gpu_trace(
      gpu_staged_predict(model$forest, model$data, eval_period = 2, ntree_start = 1)
    )
    rounds <- summary(model$forest)$rounds
    expected <- lapply(unique(c(seq(3, rounds, 2), rounds)), function(end) {
      predict(model$forest, model$data, ntree_start = 1, ntree_end = end)
    })
    expect_identical(attr(trace, "value"), expected, label = case[2])
    expect_identical(trace$op, "predict")
  }
  expect_error(
    gpu_staged_predict(model$forest, model$data, eval_period = 0), "`eval_period`",
    class = "gpuarray_argument"
  )
  expect_error(
    gpu_staged_predict(model$forest, model$data, "leaf"), "no stages", class = "gpuarray_argument"
  )
})

test_that("ranges count rounds, and may pass the best one", {
  classes <- stored_forest("xgboost", "parallel_trees")
  leaves <- classes$case$expected[[3]]$value
  expect_close(
    gpu_leaf_indexes(classes$forest, classes$data, ntree_start = 1, ntree_end = 3), leaves[, 7:18],
    0
  )

  stopped <- stored_forest("xgboost", "early_stopping")
  facts <- summary(stopped$forest)
  expect_lt(facts$default_rounds, facts$rounds)
  expect_length(gpu_staged_predict(stopped$forest, stopped$data), facts$default_rounds)
  expect_identical(
    ncol(gpu_leaf_indexes(stopped$forest, stopped$data, ntree_end = facts$rounds)), facts$rounds
  )
  for (range in list(c(-1, 2), c(2, 2), c(0, 0), c(0, 99), c(0.5, 2), c(NA, 2))) {
    expect_error(
      predict(stopped$forest, stopped$data, ntree_start = range[1], ntree_end = range[2]),
      "`ntree_start`.*`ntree_end`", class = "gpuarray_argument"
    )
  }
})

test_that("an array in gives an array out, and no feature goes to the host", {
  cases <- list(
    c("lightgbm", "multiclass"), c("lightgbm", "linear"), c("randomForest", "binary"),
    c("catboost", "matrix_of_codes")
  )
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    x <- g(data.matrix(model$data))
    trace <- gpu_trace(c(
      list(predict(model$forest, x), gpu_leaf_indexes(model$forest, x)),
      gpu_staged_predict(model$forest, x, eval_period = 3)
    ))
    results <- attr(trace, "value")
    expect_identical(sum(trace$bytes_to_host), 0)
    expect_true(all(startsWith(trace$route, place())))
    # The forest was uploaded once, when it was made.
    expect_lt(max(trace$bytes_to_device), 100)
    for (result in results) {
      expect_true(is.GPUArray(result))
      expect_route(result, "predict")
    }
    on_host <- predict(model$forest, x, output = "host")
    expect_false(is.GPUArray(on_host))
    expect_identical(plain(results[[1]]), plain(on_host))
    expect_identical(plain(results[[length(results)]]), plain(on_host))
    expect_identical(dimnames(results[[1]]), dimnames(on_host))
  }
})

test_that("the forest's device takes host data, and an array on a GPU stays there", {
  model <- stored_forest("lightgbm", "regression", device = "cpu")
  trace <- gpu_trace(predict(model$forest, model$data))
  expect_identical(c(trace$route, trace$reason), c("cpu_predict", "FB009"))
  expect_route(predict(model$forest, g(data.matrix(model$data))), "predict")
  expect_error(gpu_forest(model$forest, device = "cuda:99"), class = "gpuarray_device")
})

test_that("working memory does not grow with the rows", {
  set.seed(1)
  forest <- made_up_forest(lapply(rep(8, 4), random_tree, 4), 4, device = "cpu")
  peak <- function(x) {
    force(x)
    gc(reset = TRUE)
    before <- c(gpu_memory(reset_peak = TRUE)$peak, gc()[2, "used"] * 8)
    predict(forest, x)
    c(gpu_memory()$peak, gc()[2, "max used"] * 8 - 8 * nrow(x)) - before
  }
  expect_identical(peak(matrix(0, 1e6, 4))[1], peak(matrix(0, 1e5, 4))[1])
  expect_lt(peak(matrix(0L, 1e6, 4))[2], 1e6)
  expect_lt(peak(as.data.frame(matrix(0, 1e6, 4)))[2], 1e6)
})

test_that("host data larger than the device's memory goes through in chunks", {
  skip_if_not(on_gpu(), "needs a GPU or the simulator")
  set.seed(2)
  trees <- lapply(rep(6, 3), random_tree, 12)
  x <- random_rows(30001, 12)
  forest <- made_up_forest(trees, 12)
  gc()
  local_gpu_options(memory_limit = gpu_memory()$in_use + object.size(x) * 0.9, fallback = "error")
  expect_walks(trees, x, forest)
  expect_close(predict(forest, x, output = "device"), walk_trees(trees, x)$raw, 0)
})

test_that("a device that fails at any launch gives the CPU's answer", {
  skip_if_not(on_simulator(), "needs the simulator")
  model <- stored_forest("catboost", "matrix_of_codes")
  x <- g(model$data)
  for (launch in seq_len(device_counts(predict(model$forest, x))$launches)) {
    result <- with_variable("CUDASIM_FAIL_LAUNCH", launch, predict(model$forest, x))
    expect_identical(
      gpu_route(result), list(route = "cpu_predict", reason = "FB007", device = "cpu")
    )
    expect_close(result, model$case$expected[[1]]$value, 1e-9)
  }
})

test_that("a long run shows its progress when asked, and can be interrupted", {
  skip_if_interrupts_ignored()
  skip_if(on_gpu(), "the CPU's run covers it")
  set.seed(3)
  # Each row takes some 10^5 steps, so the run would last for hours.
  tree <- random_tree(1000, 1, lopsided = 1)
  tree$missing_left <- tree$left[pmax(tree$left, 1)] > 0
  forest <- made_up_forest(rep(list(tree), 100), 1)
  x <- rep(NA, 5e6)
  old <- options(gpuarray.progress = TRUE)
  on.exit(options(old))
  before <- gpu_memory()$live_buffers
  shown <- NULL
  outcome <- tryCatch(
    withCallingHandlers(predict(forest, x), message = function(message) {
      shown <<- conditionMessage(message)
      tools::pskill(Sys.getpid(), tools::SIGINT)
      invokeRestart("muffleMessage")
    }),
    interrupt = function(interrupt) "interrupted"
  )
  expect_identical(outcome, "interrupted")
  expect_match(shown, "Predicting: +[0-9]+%")
  expect_lte(gpu_memory()$live_buffers, before)
  expect_close(predict(forest, NA), 100 * walk_trees(list(tree), cbind(NA))$raw, 0)
})

test_that("print and summary describe the forest", {
  votes <- stored_forest("randomForest", "binary")
  expect_output(
    print(votes$forest),
    "randomForest, classification.*5 trees in 5 rounds; 6 features; 2 outputs.*`N`, `Y`"
  )
  facts <- summary(votes$forest)
  source <- votes$case$model$forest
  expect_identical(facts$trees$leaves, (source$ndbigtree + 1L) %/% 2L)
  features <- facts$features[match(names(source$ncat), facts$features$name), ]
  expect_identical(features$splits, tabulate(source$bestvar[source$nodestatus == 1], 6))
  expect_identical(features$levels, unname(replace(source$ncat, source$ncat == 1, NA)))
  expect_output(print(facts), "Depth:.*Neighborhood categorical")
  expect_identical(unique(summary(stored_forest("catboost", "numeric")$forest)$trees$depth), 4L)
})
