# SHAP values. The libraries' own are among the cases of test-forest-libraries.R.

covered_trees <- function(count, leaves, features, ..., covers = c(0, 1:9)) {
  lapply(seq_len(count), function(i) {
    tree <- random_tree(leaves, features, ...)
    tree$cover <- sample(covers, length(tree$left), TRUE)
    tree
  })
}

test_that("path-dependent values are Shapley's, with repeats, sets, gaps and empty leaves", {
  set.seed(1)
  for (leaves in c(1, 2, 9, 40)) {
    trees <- covered_trees(3, leaves, 4, categories = 6)
    x <- random_rows(5, 4, missing = 0.2)
    x[, 1] <- c(0, 5, 2, NA, 9)
    expect_shapley(made_up_forest(trees, 4), x, function(row) path_worths(trees, row))
  }
})

test_that("paths of more features than one batch of points serves are exact too", {
  set.seed(2)
  trees <- covered_trees(2, 45, 10, lopsided = 0.95, covers = c(1, 30, 1000))
  forest <- made_up_forest(trees, 10)
  expect_shapley(forest, random_rows(2, 10), function(row) path_worths(trees, row))
})

test_that("a row's values add up to its raw score in very deep trees", {
  set.seed(3)
  trees <- covered_trees(2, 300, 60, lopsided = 1, covers = c(0, 1, 1e6))
  x <- random_rows(9, 60)
  values <- predict(made_up_forest(trees, 60), x, "contrib")
  expect_close(rowSums(values), walk_trees(trees, x)$raw, 1e-11)
})

test_that("interventional values are Shapley's", {
  set.seed(4)
  for (leaves in c(1, 2, 30)) {
    trees <- covered_trees(3, leaves, 5, categories = 6)
    x <- random_rows(9, 5, missing = 0.2)
    x[, 1] <- c(0:6, NA, 2)
    score <- function(rows) walk_trees(trees, rows)$raw
    worths <- function(row) mixed_worths(score, row, x[4:9, ])
    expect_shapley(made_up_forest(trees, 5), x[1:4, ], worths, background = x[4:9, ])
  }
})

# The libraries' cases show that these models' raw scores are right.
test_that("interventional values are Shapley's for every kind of model", {
  cases <- list(
    c("ranger", "probabilities"), c("randomForest", "bias_corrected"), c("randomForest", "binary"),
    c("catboost", "numeric"), c("treelite", "categorical"), c("xgboost", "vector_leaves"),
    c("lightgbm", "forest"), c("gbm", "multinomial"), c("rpart", "surrogates"),
    c("rpart", "no_majority"), c("catboost", "many_one_hot_values")
  )
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    x <- gpu_read(gpu_encode(model$forest, model$data[1:6, ]))
    outputs <- summary(model$forest)$outputs
    score <- function(rows) matrix(predict(model$forest, rows, "raw"), nrow(rows))[, outputs]
    expect_shapley(
      model$forest, x[1:2, ], function(row) mixed_worths(score, row, x[3:6, ]),
      background = model$data[3:6, ], output = if (outputs > 1) outputs, tolerance = 1e-6
    )
  }
})

test_that("values add up to the raw score for every stored model that has them", {
  files <- sub(".rds", "", dir(test_path("fixtures", "forests"), "rds$"), fixed = TRUE)
  for (case in unlist(lapply(if (on_gpu()) c("rpart", "ranger") else files, stored_cases), FALSE)) {
    forest <- case_forest(case, data = case$data)
    values <- tryCatch(predict(forest, case$data, "contrib"), gpuarray_unsupported = identity)
    if (inherits(values, "error")) {
      expect_match(conditionMessage(values), "linear leaves")
      next
    }
    sums <- rowSums(plain(values), dims = length(dim(values)) - 1)
    expect_close(sums, plain(predict(forest, case$data, "raw")), 2e-6)
  }
})

test_that("an oblivious tree's entries give what its paths give, and its interactions add up", {
  for (name in c("numeric", "one_hot")) {
    model <- stored_forest("catboost", name)
    own <- Find(function(x) identical(x$arguments$type, "contrib"), model$case$expected)$value
    expect_close(rowSums(predict(model$forest, model$data, "interaction"), dims = 2), own, 1e-9)
  }
})

test_that("CatBoost's uneven trees have their training rows' mean score as the baseline", {
  skip_if_not_installed("modeldata")
  numbers <- stored_forest("catboost", "uneven")
  training <- credit()$x[names(numbers$data)]
  for (forest in list(numbers$forest, gpu_forest(numbers$case$json))) {
    values <- predict(forest, numbers$data, "contrib")
    expect_equal(values[[1, "(Intercept)"]], mean(predict(forest, training)))
    counted <- forest$model
    counted$covers <- double()
    counted <- gpu_forest(new_forest(counted, NULL), data = training)
    expect_close(values, plain(predict(counted, numbers$data, "contrib")), 1e-12)
  }
})

test_that("covers that are counted from data give the mean over those rows as the baseline", {
  for (case in list(c("ranger", "missing_values"), c("randomForest", "formula_with_na"))) {
    model <- stored_forest(case[1], case[2])
    expect_error(
      predict(model$forest, model$data, "contrib"), "data = ", class = "gpuarray_argument"
    )
    values <- predict(gpu_forest(model$forest, data = model$data), model$data, "contrib")
    scores <- model$case$expected[[1]]$value
    expect_close(values[, "(Intercept)"], mean(scores, na.rm = TRUE) + 0 * scores, 1e-13)
  }
  expect_error(gpu_forest(model$forest, data = model$data[0, ]), "`data`", class = "gpuarray_shape")
  expect_error(gpu_forest(model$forest, data = model$data[-1]), "`data` lacks")
})

test_that("gbm's and rpart's own covers are their training rows", {
  skip_if_not_installed("rpart")
  days <- airquality[!is.na(airquality$Ozone), ]
  for (surrogates in 0:2) {
    fit <- rpart::rpart(Ozone ~ Solar.R + Day, days, cp = 0.001, usesurrogate = surrogates)
    baseline <- predict(gpu_forest(fit), days[1, ], "contrib")[, "(Intercept)"]
    expect_equal(unname(baseline), mean(predict(fit, days)))
  }
  skip_if_not_installed("gbm")
  fit <- gbm::gbm(Ozone ~ ., "gaussian", days, n.trees = 9, interaction.depth = 3, bag.fraction = 1)
  baseline <- predict(gpu_forest(fit), days[1, ], "contrib")[, "(Intercept)"]
  expect_equal(unname(baseline), mean(predict(fit, days, 9)))
})

test_that("the layout and names are XGBoost's, on the host and on the device", {
  forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
  names <- c(names(iris)[1:4], "(Intercept)")
  values <- predict(forest, rev(iris)[c(1, 99), ], "contrib")
  expect_identical(dim(values), c(2L, 3L, 5L))
  expect_identical(dimnames(values), list(NULL, NULL, names))
  expect_identical(attr(values, "gpu_fallback"), paste0(place(), "_predict"))
  pairs <- predict(forest, iris[c(1, 99), ], "interaction", output = "plain")
  expect_identical(dimnames(pairs), list(c("1", "99"), NULL, names, names))
  x <- g(as.matrix(iris[c(1, 99), 1:4]))
  trace <- gpu_trace(predict(forest, x, "contrib"))
  expect_identical(sum(trace$bytes_to_host), 0)
  expect_route(attr(trace, "value"), "predict")
  expect_identical(plain(attr(trace, "value")), plain(values))
  expect_identical(dim(predict(forest, iris[0, ], "interaction")), c(0L, 3L, 5L, 5L))
})

test_that("a row's values do not depend on the other rows or the threads", {
  set.seed(5)
  forest <- made_up_forest(covered_trees(20, 12, 4), 4)
  x <- random_rows(301, 4)
  for (background in list(NULL, x[1:3, ])) {
    ask <- function(rows) {
      plain(predict(forest, x[rows, , drop = FALSE], "contrib", background = background))
    }
    all <- ask(TRUE)
    expect_identical(ask(297), all[297, , drop = FALSE])
    local_gpu_options(threads = 1)
    expect_identical(ask(301:200), all[301:200, ])
  }
})

test_that("working memory does not grow with the rows that are explained", {
  set.seed(6)
  forest <- made_up_forest(covered_trees(2, 8, 4), 4, device = "cpu")
  peak <- function(rows) {
    before <- gpu_memory(reset_peak = TRUE)$peak
    predict(forest, matrix(0, rows, 4), "contrib")
    gpu_memory()$peak - before
  }
  expect_identical(peak(2e5), peak(2e4))
})

test_that("a long explanation shows its progress, and can be interrupted", {
  skip_if_interrupts_ignored()
  skip_if(on_gpu(), "the CPU's run covers it")
  set.seed(7)
  forest <- made_up_forest(rep(covered_trees(1, 500, 30), 200), 30)
  old <- options(gpuarray.progress = TRUE)
  on.exit(options(old))
  x <- matrix(0, 2e5, 30)
  outcome <- tryCatch(
    withCallingHandlers(predict(forest, x, "contrib"), message = function(message) {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      invokeRestart("muffleMessage")
    }),
    interrupt = function(interrupt) "interrupted"
  )
  expect_identical(outcome, "interrupted")
})

test_that("what cannot be explained is refused by name", {
  refused <- function(model, pattern, kind, ...) {
    expect_error(predict(model$forest, model$data, ...), pattern, class = paste0("gpuarray_", kind))
  }
  refused(stored_forest("lightgbm", "linear"), "linear leaves", "unsupported", "contrib")
  combined <- stored_forest("catboost", "combinations")
  refused(combined, "interventional", "unsupported", "contrib", background = combined$data)
  refused(combined, "CTRs that combine features", "unsupported", "interaction")
  houses <- stored_forest("randomForest", "formula_with_na")
  refused(houses, "`background` has missing", "argument", "contrib", background = houses$data)
  refused(houses, "`background` has no rows", "shape", "contrib", background = houses$data[0, ])
  refused(houses, "`background` lacks", "shape", "contrib", background = houses$data[-1])
  refused(houses, "only for", "argument", background = houses$data)
  wide <- list(forest = made_up_forest(covered_trees(1, 2, 1), 1e5), data = double(1e5))
  refused(wide, "1 x 100001 x 100001", "limit", "interaction")
  expect_error(gpu_staged_predict(houses$forest, houses$data, "contrib"), "no stages")
})

test_that("shapviz is given each output's values, baseline and labelled data", {
  model <- stored_forest("xgboost", "parallel_trees")
  wanted <- function(type) Find(function(x) identical(x$arguments$type, type), model$case$expected)
  parts <- shapviz_parts(model$forest, rev(model$data), NULL, NULL, TRUE)
  expect_named(parts, paste0("Class_", 1:3))
  expect_close(parts[[2]]$values, wanted("contrib")$value[, 2, 1:9], 2e-6)
  expect_close(parts[[2]]$baseline, wanted("contrib")$value[1, 2, 10], 2e-6)
  expect_close(parts[[3]]$pairs, wanted("interaction")$value[, 3, 1:9, 1:9], 2e-6)
  expect_identical(colnames(parts[[1]]$values), names(model$data))
  expect_identical(as.list(parts[[1]]$shown), as.list(model$data))
  one <- shapviz_parts(model$forest, gpu_encode(model$forest, model$data[1, ]), NULL, 3, FALSE)
  expect_identical(one[[1]]$values, parts[[3]]$values[1, , drop = FALSE])
  expect_named(one[[1]]$shown, names(model$data))
  expect_error(shapviz_parts(model$forest, model$data, NULL, 4, FALSE), "`which_class`")
})

test_that("shapviz takes a forest", {
  skip_if_not_installed("shapviz")
  model <- stored_forest("xgboost", "binary:logistic")
  drawn <- shapviz::shapviz(model$forest, model$data)
  expect_equal(
    rowSums(shapviz::get_shap_values(drawn)) + shapviz::get_baseline(drawn),
    model$case$expected[[2]]$value, tolerance = 1e-6
  )
})
