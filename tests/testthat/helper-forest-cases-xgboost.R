# Cases from XGBoost, as helper-forest-cases.R describes them.

xgboost_case <- function(label, ..., rounds = 4, format = "ubj", train = list(), matrix = list(),
                         columns = TRUE, interactions = FALSE) {
  data <- credit()
  data$x <- data$x[columns]
  settings <- utils::modifyList(list(max_depth = 4, nthread = 1, max_cat_to_onehot = 3), list(...))
  training <- do.call(xgboost::xgb.DMatrix, c(list(data$x, label, nthread = 1), matrix))
  model <- do.call(xgboost::xgb.train, c(list(settings, training, rounds, verbose = 0), train))
  new <- data$x[data$new, ]
  ask <- function(...) predict(model, new, ...)
  gives_classes <- identical(settings$objective, "multi:softmax")
  explains <- is.null(settings$multi_strategy)
  margin <- ask(outputmargin = TRUE)
  margin[] <- seq_along(margin) %% 7 / 8
  # Given as an argument, XGBoost adds a dart model's margin once for each tree.
  offset <- xgboost::xgb.DMatrix(new, base_margin = margin, nthread = 1)
  list(
    model = model, file = xgboost::xgb.save.raw(model, format), levels = data$x[0, ], data = new,
    tolerance = 2e-6, expected = list(
      wants(ask(), type = if (gives_classes) "class" else "response"),
      wants(ask(outputmargin = TRUE), type = "raw"),
      wants(ask(predleaf = TRUE), type = "leaf"),
      wants(
        ask(outputmargin = TRUE, iterationrange = c(2, 3)), type = "raw", ntree_start = 1,
        ntree_end = 3
      ),
      wants(ask(outputmargin = TRUE, missing = 60), type = "raw", missing = 60),
      wants(predict(model, offset, outputmargin = TRUE), type = "raw", base_margin = margin),
      if (!gives_classes) wants(predict(model, offset), base_margin = margin),
      if (explains) wants(ask(predcontrib = TRUE), type = "contrib"),
      if (explains) wants(
        predict(model, offset, predcontrib = TRUE, iterationrange = c(1, 2)), type = "contrib",
        ntree_end = 2, base_margin = margin
      ),
      if (interactions) wants(ask(predinteraction = TRUE), type = "interaction")
    )
  )
}

xgboost_cases <- function() {
  data <- credit()
  amount <- data$amount
  band <- as.integer(data$band) - 1
  rows <- length(amount)
  held <- xgboost::xgb.DMatrix(data$x[1:300, ], rev(amount)[1:300], nthread = 1)
  lower <- list(label_lower_bound = amount, label_upper_bound = ifelse(data$binary, amount, Inf))
  by_objective <- function(objectives, label, ...) {
    sapply(objectives, function(name) xgboost_case(label, objective = name, ...), simplify = FALSE)
  }
  c(
    by_objective(c(
      "reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror",
      "count:poisson", "reg:gamma", "reg:tweedie", "survival:cox"
    ), amount, max_depth = 2),
    by_objective(c("reg:logistic", "binary:logitraw", "binary:hinge"), data$binary, max_depth = 2),
    by_objective("binary:logistic", data$binary, format = "json", interactions = TRUE),
    by_objective(c("multi:softprob", "multi:softmax"), band, num_class = 3, max_depth = 3),
    by_objective("rank:ndcg", band, max_depth = 2, matrix = list(group = rep(30, rows / 30))),
    by_objective("survival:aft", NULL, max_depth = 2, matrix = lower),
    list(
      quantiles = xgboost_case(
        amount, objective = "reg:quantileerror", quantile_alpha = c(0.2, 0.8)
      ),
      multi_label = xgboost_case(cbind(data$binary, band == 1), objective = "binary:logistic"),
      vector_leaves = xgboost_case(
        cbind(amount, band), multi_strategy = "multi_output_tree", format = "json",
        columns = c(1, 3, 7)
      ),
      parallel_trees = xgboost_case(
        band, objective = "multi:softprob", num_class = 3, num_parallel_tree = 2, subsample = 0.6,
        max_depth = 2, interactions = TRUE
      ),
      dart = xgboost_case(amount, booster = "dart", rate_drop = 0.5, rounds = 6),
      early_stopping = xgboost_case(
        amount, eta = 0.05, rounds = 40, max_depth = 3,
        train = list(evals = list(held = held), early_stopping_rounds = 3)
      ),
      constant = xgboost_case(rep(2.5, rows)),
      pruned = xgboost_pruned_case(),
      deep = xgboost_case(amount, max_depth = 16, rounds = 3, min_child_weight = 8),
      exposure = xgboost_exposure_case(),
      labelled = xgboost_labelled_case(data)
    )
  )
}

# Exact splits on sparse data, pruned so that dead nodes stay in the file.
xgboost_pruned_case <- function() {
  set.seed(3)
  x <- Matrix::rsparsematrix(400, 6, 0.5)
  x@x[1:20] <- 0
  settings <- list(tree_method = "exact", gamma = 1.5, max_depth = 6, nthread = 1)
  y <- x[, 1] - (x[, 2] == 0) + stats::rnorm(400) / 2
  model <- xgboost::xgb.train(settings, xgboost::xgb.DMatrix(x, y, nthread = 1), 4)
  new <- x[1:80, ]
  list(
    model = model, file = xgboost::xgb.save.raw(model, "json"), data = new, tolerance = 0,
    expected = list(
      wants(predict(model, new)), wants(predict(model, new, predleaf = TRUE), type = "leaf"),
      c(wants(predict(model, new, predcontrib = TRUE), type = "contrib"), tolerance = 1e-6)
    )
  )
}

# Claims on car insurance, in proportion to the number of holders.
xgboost_exposure_case <- function() {
  claims <- MASS::Insurance
  x <- data.matrix(claims[1:3])
  margin <- log(claims$Holders)
  training <- xgboost::xgb.DMatrix(x, claims$Claims, base_margin = margin, nthread = 1)
  model <- xgboost::xgb.train(list(objective = "count:poisson", nthread = 1), training, 8)
  list(
    model = model, file = xgboost::xgb.save.raw(model), data = x, tolerance = 2e-6,
    expected = list(wants(predict(model, training), base_margin = margin))
  )
}

xgboost_labelled_case <- function(data) {
  model <- xgboost::xgboost(data$x, data$band, nrounds = 3, max_depth = 3, nthreads = 1)
  new <- data$x[data$new, ]
  list(
    model = model, levels = data$x, data = rev(new), tolerance = 2e-6, is_live = TRUE,
    expected = list(
      wants(predict(model, new)), wants(predict(model, new, type = "class"), type = "class")
    )
  )
}
