# Models trained by each library, with that library's own predictions. The tests run these live
# where a library is installed, and tools/make_forest_fixtures.R stores them for everywhere else.
#
# A case has a `model`, perhaps its `levels`, `data` to predict, and `expected`: a list of the
# arguments to predict() and the value that they must give. `file` is the model as its library
# saves it.

wants <- function(value, ...) {
  value <- if (is.factor(value)) as.character(value) else unname(unclass(value))
  list(arguments = list(...), value = value)
}

# Loan applications, with factors and NAs. Some of the factors' NAs are added.
credit <- function(rows = 1500) {
  set.seed(1)
  data <- as.data.frame(modeldata::credit_data)[seq_len(rows), ]
  data$Job[sample(rows, rows / 25)] <- NA
  data$Time[sample(rows, rows / 25)] <- NA
  data$Price <- data$Price / 7
  list(
    x = data[c("Seniority", "Home", "Time", "Age", "Marital", "Job", "Income", "Assets", "Price")],
    binary = as.integer(data$Status == "good"), status = data$Status, amount = data$Amount / 1000,
    band = cut(data$Expenses, c(0, 40, 60, Inf), c("low", "mid", "high")), new = seq(1, rows, 15)
  )
}

# House sales, with factors of up to 28 levels and no NAs.
houses <- function(rows = 1200) {
  set.seed(2)
  data <- as.data.frame(modeldata::ames)
  data <- droplevels(data[sample(nrow(data), rows), ])
  columns <- c("Neighborhood", "MS_SubClass", "Gr_Liv_Area", "Year_Built", "Longitude", "Lot_Area")
  list(
    x = data[columns], price = log(data$Sale_Price), air = data$Central_Air,
    shape = factor(data$Lot_Shape, rev(levels(data$Lot_Shape))), new = seq(1, rows, 15)
  )
}

# ---- XGBoost ----

xgboost_case <- function(label, ..., rounds = 4, format = "ubj", train = list(), matrix = list(),
                         columns = TRUE) {
  data <- credit()
  data$x <- data$x[columns]
  settings <- utils::modifyList(list(max_depth = 4, nthread = 1, max_cat_to_onehot = 3), list(...))
  training <- do.call(xgboost::xgb.DMatrix, c(list(data$x, label, nthread = 1), matrix))
  model <- do.call(xgboost::xgb.train, c(list(settings, training, rounds, verbose = 0), train))
  new <- data$x[data$new, ]
  ask <- function(...) predict(model, new, ...)
  gives_classes <- identical(settings$objective, "multi:softmax")
  list(
    model = model, file = xgboost::xgb.save.raw(model, format), levels = data$x[0, ], data = new,
    tolerance = 2e-6, expected = list(
      wants(ask(), type = if (gives_classes) "class" else "response"),
      wants(ask(outputmargin = TRUE), type = "raw"),
      wants(ask(predleaf = TRUE), type = "leaf"),
      wants(
        ask(outputmargin = TRUE, iterationrange = c(2, 3)), type = "raw", ntree_start = 1,
        ntree_end = 3
      )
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
    by_objective("binary:logistic", data$binary, format = "json"),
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
        max_depth = 2
      ),
      dart = xgboost_case(amount, booster = "dart", rate_drop = 0.5, rounds = 6),
      early_stopping = xgboost_case(
        amount, eta = 0.05, rounds = 40, max_depth = 3,
        train = list(evals = list(held = held), early_stopping_rounds = 3)
      ),
      constant = xgboost_case(rep(2.5, rows)),
      pruned = xgboost_pruned_case(),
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
      wants(predict(model, new)), wants(predict(model, new, predleaf = TRUE), type = "leaf")
    )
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

# ---- LightGBM ----

lightgbm_case <- function(label, ..., rounds = 4, train = list(), group = NULL, x = credit()$x) {
  numbers <- data.matrix(x)
  settings <- utils::modifyList(
    list(num_leaves = 10, num_threads = 1, verbose = -1, min_data_per_group = 10), list(...)
  )
  training <- lightgbm::lgb.Dataset(
    numbers, label = label, group = group, categorical_feature = unname(which(sapply(x, is.factor)))
  )
  if (!is.null(train$early_stopping_rounds)) {
    train$valids <- list(
      held = lightgbm::lgb.Dataset.create.valid(
        training, numbers[1:300, ], label = rev(label)[1:300]
      )
    )
  }
  model <- do.call(lightgbm::lgb.train, c(list(settings, training, rounds, verbose = -1), train))
  new <- seq(1, nrow(x), 15)
  ask <- function(...) predict(model, numbers[new, ], ...)
  list(
    model = model, file = charToRaw(model$save_model_to_string()), levels = x[0, ], data = x[new, ],
    tolerance = 1e-14, expected = list(
      wants(ask()), wants(ask(type = "raw"), type = "raw"),
      wants(ask(type = "leaf"), type = "leaf"),
      if (model$current_iter() > 2) wants(
        ask(start_iteration = 1, num_iteration = 2), ntree_start = 1, ntree_end = 3
      )
    )
  )
}

lightgbm_cases <- function() {
  data <- credit()
  amount <- data$amount
  band <- as.integer(data$band) - 1
  by_objective <- function(objectives, label, ...) {
    sapply(objectives, function(name) lightgbm_case(label, objective = name, ...), simplify = FALSE)
  }
  c(
    by_objective(
      c(
        "regression", "regression_l1", "huber", "fair", "quantile", "mape", "poisson", "gamma",
        "tweedie"
      ),
      amount, num_leaves = 5
    ),
    by_objective(c("binary", "cross_entropy", "cross_entropy_lambda"), data$binary, sigmoid = 1.7),
    by_objective(
      c("multiclass", "multiclassova"), band, num_class = 3, sigmoid = 0.6, num_leaves = 5
    ),
    by_objective(
      c("lambdarank", "rank_xendcg"), band, group = rep(30, length(band) / 30), num_leaves = 5
    ),
    list(
      square_root = lightgbm_case(amount - 1, objective = "regression", reg_sqrt = TRUE),
      zero_as_missing = lightgbm_case(
        amount, objective = "regression", zero_as_missing = TRUE, num_leaves = 30
      ),
      no_missing = lightgbm_case(
        amount, objective = "regression", use_missing = FALSE, num_leaves = 30
      ),
      forest = lightgbm_case(
        data$binary, objective = "binary", boosting = "rf", bagging_freq = 1, bagging_fraction = 0.6
      ),
      dart = lightgbm_case(
        amount, objective = "regression", boosting = "dart", drop_rate = 0.6, skip_drop = 0
      ),
      linear = lightgbm_case(amount, objective = "regression", linear_tree = TRUE),
      early_stopping = lightgbm_case(
        amount, objective = "regression", learning_rate = 0.02, rounds = 40,
        train = list(early_stopping_rounds = 3)
      ),
      constant = lightgbm_case(rep(2.5, length(amount)), objective = "regression"),
      many_categories = lightgbm_many_categories(),
      stump = lightgbm_stump_case(),
      labelled = lightgbm_labelled_case(data)
    )
  )
}

lightgbm_many_categories <- function() {
  set.seed(4)
  x <- data.frame(shop = factor(sample(300, 3000, TRUE)), size = stats::rnorm(3000))
  y <- stats::rnorm(300)[x$shop] + x$size
  lightgbm_case(
    y, objective = "regression", x = x, min_data_per_group = 1, cat_smooth = 1,
    max_cat_threshold = 100
  )
}

# The one split's set holds category 0.
lightgbm_stump_case <- function() {
  x <- cbind(code = rep(0:2, 50))
  training <- lightgbm::lgb.Dataset(x, label = as.double(x == 0), categorical_feature = 1L)
  settings <- list(
    objective = "regression", num_leaves = 2, min_data_per_group = 1, num_threads = 1, verbose = -1
  )
  model <- lightgbm::lgb.train(settings, training, 1)
  new <- cbind(code = c(-0.5, NaN, 0, 0.9, -1, 1, 7, 1e9, NA))
  list(
    model = model, file = charToRaw(model$save_model_to_string()), data = new, tolerance = 0,
    expected = list(wants(predict(model, new)))
  )
}

lightgbm_labelled_case <- function(data) {
  converted <- lightgbm::lgb.convert_with_rules(data$x)
  numbers <- as.matrix(converted$data)
  model <- lightgbm::lightgbm(numbers, data$status, nrounds = 20, verbose = -1, num_threads = 1)
  new <- numbers[data$new, ]
  list(
    model = model, levels = converted$rules, data = data$x[data$new, ], tolerance = 1e-14,
    is_live = TRUE, expected = list(
      wants(predict(model, new)), wants(predict(model, new, type = "class"), type = "class")
    )
  )
}

# ---- ranger and randomForest. Their fits are plain lists, and need no file. ----

ranger_case <- function(data, y, ..., new = data$x[data$new, ]) {
  model <- ranger::ranger(
    x = data$x, y = y, num.trees = 5, max.depth = 7, num.threads = 1, seed = 1, ...
  )
  ask <- function(...) predict(model, new, num.threads = 1, ...)
  answer <- ask()
  values <- answer$predictions
  expected <- switch(model$treetype,
    "Regression" = list(
      wants(values), wants(ask(predict.all = TRUE)$predictions, type = "per_tree"),
      wants(ask(num.trees = 3)$predictions, ntree_end = 3)
    ),
    "Classification" = list(
      wants(ask(predict.all = TRUE)$predictions, type = "per_tree"),
      wants(ask(num.trees = 1)$predictions, type = "class", ntree_end = 1),
      # Five trees cannot tie over two classes.
      if (length(unique(y)) == 2) wants(values, type = "class")
    ),
    "Probability estimation" = list(
      wants(values, type = "prob"), wants(if (ncol(values) == 2) values[, 2] else values),
      wants(ask(predict.all = TRUE)$predictions, type = "per_tree")
    ),
    "Survival" = list(wants(answer$survival), wants(answer$chf, type = "raw"))
  )
  leaves <- wants(ask(type = "terminalNodes")$predictions, type = "leaf")
  list(model = model$forest, data = new, tolerance = 1e-14, expected = c(expected, list(leaves)))
}

ranger_cases <- function() {
  loans <- credit()
  homes <- houses()
  unseen <- homes$x[homes$new, ]
  unseen$Neighborhood <- factor(replace(as.character(unseen$Neighborhood), 1:9, "Elsewhere"))
  incomplete <- replace(homes$x[homes$new, ], cbind(1:20, 3:6), NA)
  few <- houses(300)
  times <- cbind(time = round(few$price, 1), status = rep(c(1, 1, 0), 100))
  list(
    missing_values = ranger_case(loans, loans$amount),
    missing_only_now = ranger_case(homes, homes$price, new = incomplete),
    ordered_levels = ranger_case(
      homes, homes$price, respect.unordered.factors = "order", new = unseen
    ),
    partition = ranger_case(
      homes, homes$price, respect.unordered.factors = "partition", splitrule = "extratrees",
      new = unseen
    ),
    votes = ranger_case(homes, homes$shape),
    binary_votes = ranger_case(loans, loans$status),
    numeric_classes = ranger_case(loans, 5 + 10 * loans$binary, classification = TRUE),
    probabilities = ranger_case(homes, homes$shape, probability = TRUE),
    binary_probabilities = ranger_case(homes, homes$air, probability = TRUE),
    survival = ranger_case(few, times, min.node.size = 30)
  )
}

random_forest_case <- function(model, new) {
  answer <- predict(model, new, nodes = TRUE)
  expected <- list(wants(c(answer), type = if (is.factor(answer)) "class" else "response"))
  if (is.factor(answer)) {
    expected <- c(expected, list(wants(predict(model, new, type = "prob"), type = "prob")))
  }
  if (!anyNA(new)) {
    expected <- c(expected, list(wants(attr(answer, "nodes"), type = "leaf")))
  }
  kept <- intersect(c("type", "classes", "forest", "importance", "coefs"), names(model))
  list(
    model = structure(unclass(model)[kept], class = "randomForest"), data = new, tolerance = 1e-14,
    expected = expected
  )
}

random_forest_cases <- function() {
  homes <- houses()
  new <- homes$x[homes$new, ]
  grow <- function(...) randomForest::randomForest(..., ntree = 5, maxnodes = 40)
  ranked <- homes$x
  ranked$MS_SubClass <- as.ordered(ranked$MS_SubClass)
  wide <- data.frame(shop = factor(rep(1:53, 10)), size = stats::rnorm(530))
  list(
    regression = random_forest_case(grow(homes$x, homes$price), new),
    bias_corrected = random_forest_case(grow(homes$x, homes$price, corr.bias = TRUE), new),
    binary = random_forest_case(grow(homes$x, homes$air), new),
    # No two of these cutoffs can tie five votes.
    cutoffs = random_forest_case(
      grow(homes$x, homes$shape, cutoff = c(0.07, 0.11, 0.29, 0.53)), new
    ),
    ordered = random_forest_case(grow(ranked, homes$price), ranked[homes$new, ]),
    formula_with_na = random_forest_case(
      grow(price ~ ., cbind(homes$x, price = homes$price)), replace(new, cbind(1:6, 1:6), NA)
    ),
    all_53_bits = random_forest_case(grow(wide, stats::rnorm(53)[wide$shop]), wide[1:53, ]),
    unnamed = random_forest_case(
      grow(unname(data.matrix(homes$x)), homes$price), unname(data.matrix(new))
    ),
    combined = random_forest_case(
      randomForest::combine(grow(homes$x, homes$price), grow(homes$x, homes$price)), new
    )
  )
}

# ---- CatBoost ----

catboost_case <- function(label, ..., x = credit()$x, new = NULL, types = character(),
                          pool = list(), change = identity) {
  settings <- utils::modifyList(
    list(
      iterations = 12, depth = 4, learning_rate = 0.3, thread_count = 1, logging_level = "Silent",
      allow_writing_files = FALSE
    ),
    list(...)
  )
  as_pool <- function(...) do.call(catboost::catboost.load_pool, c(list(...), pool))
  model <- change(catboost::catboost.train(as_pool(x, label), params = settings))
  if (is.null(new)) {
    new <- x[seq(1, nrow(x), 15), ]
    new$Home <- factor(replace(as.character(new$Home), 1:5, "boat"))
  }
  ask <- function(...) catboost::catboost.predict(model, as_pool(new), thread_count = 1, ...)
  json <- tempfile(fileext = ".json")
  on.exit(unlink(json))
  catboost::catboost.save_model(model, json, "json")
  list(
    model = model, file = model$cpp_obj$raw, json = readBin(json, "raw", file.size(json)),
    data = new,
    tolerance = 1e-9, expected = c(
      lapply(
        c("RawFormulaVal", types), function(type) wants(ask(prediction_type = type), type = type)
      ),
      list(
        wants(ask(ntree_end = 5), type = "raw", ntree_end = 5),
        wants(ask(ntree_start = 3, ntree_end = 9), type = "raw", ntree_start = 3, ntree_end = 9)
      )
    )
  )
}

catboost_cases <- function() {
  data <- credit()
  amount <- data$amount
  band <- as.integer(data$band) - 1L
  classes <- c("Probability", "LogProbability", "Class")
  tangled <- as.integer(data$x$Home) * as.integer(data$x$Marital) %% 3 +
    (data$x$Age > 35) * as.integer(data$x$Job)
  tangled[is.na(tangled)] <- 0
  combining <- function(label, ctrs, ...) {
    catboost_case(
      label, simple_ctr = ctrs, combinations_ctr = ctrs, max_ctr_complexity = 4, depth = 6,
      model_size_reg = 0, ...
    )
  }
  numeric <- Filter(is.numeric, data$x)
  list(
    numeric = catboost_case(
      amount, x = numeric, new = numeric[data$new, ], types = c("Exponent", classes)
    ),
    nan_is_high = catboost_case(amount, nan_mode = "Max"),
    binary = catboost_case(data$binary, loss_function = "Logloss", types = classes),
    three_classes = catboost_case(band, loss_function = "MultiClass", types = classes),
    one_versus_all = catboost_case(band, loss_function = "MultiClassOneVsAll", types = classes),
    absent_classes = catboost_case(
      2L * band, loss_function = "MultiClass", classes_count = 6, types = classes
    ),
    multi_label = catboost_case(
      cbind(data$binary, band == 1) + 0, loss_function = "MultiLogloss", types = classes
    ),
    multi_target = catboost_case(cbind(amount, band), loss_function = "MultiRMSE"),
    uncertainty = catboost_case(
      amount, loss_function = "RMSEWithUncertainty", types = "RMSEWithUncertainty"
    ),
    poisson = catboost_case(amount, loss_function = "Poisson", types = "Exponent"),
    one_hot = catboost_case(tangled, one_hot_max_size = 10),
    combinations = combining(tangled, list("Borders", "Counter"), one_hot_max_size = 5),
    buckets_and_means = combining(
      tangled, list("Buckets:TargetBorderCount=2", "BinarizedTargetMeanValue:TargetBorderCount=3")
    ),
    two_border_counts = combining(
      tangled, list("Borders:TargetBorderCount=1", "Borders:TargetBorderCount=3")
    ),
    depthwise = catboost_case(
      band, loss_function = "MultiClass", grow_policy = "Depthwise", min_data_in_leaf = 100,
      types = classes
    ),
    lossguide = catboost_case(
      tangled, grow_policy = "Lossguide", max_leaves = 12, depth = 8, one_hot_max_size = 5
    ),
    many_one_hot_values = catboost_shops(600, one_hot_max_size = 255, iterations = 150, depth = 6),
    gpu_trained_types = combining(
      tangled, list("Counter", "BinarizedTargetMeanValue"), change = with_gpu_ctr_types
    ),
    dropped_features = catboost_case(
      amount, ignored_features = list(0, 4, 8), change = drop_unused
    ),
    altered_hashes = catboost_shops(300),
    matrix_of_codes = catboost_case(
      tangled, x = data.matrix(data$x), new = data.matrix(data$x)[data$new, ],
      pool = list(cat_features = c(1, 4, 5))
    )
  )
}

# Only training on a GPU makes these two types, but CatBoost loads and applies them anywhere.
with_gpu_ctr_types <- function(model) {
  path <- tempfile()
  on.exit(unlink(path))
  catboost::catboost.save_model(model, path, "json")
  document <- jsonlite::read_json(path)
  document$model_info$params$cat_feature_params[c("simple_ctrs", "combinations_ctrs")] <- NULL
  text <- jsonlite::toJSON(document, auto_unbox = TRUE, digits = I(17))
  writeLines(
    gsub("Counter", "FeatureFreq", gsub("BinarizedTargetMean", "FloatTargetMean", text)), path
  )
  catboost::catboost.load_model(path, "json")
}

drop_unused <- function(model) {
  catboost::catboost.drop_unused_features(model)
  model
}

# Categories named by number, among them "256", whose hash CatBoost's R package alters. With
# one-hot splits they are spread over three features, as training allows each only 255 values.
catboost_shops <- function(count, ...) {
  set.seed(5)
  shop <- sample(c(seq_len(count), rep(256, 20)), 3000, TRUE)
  x <- data.frame(shop = factor(shop), size = round(stats::rnorm(3000), 1))
  if (count > 300) {
    x <- data.frame(
      shop = factor(pmin(shop, 250)), till = factor(pmin(pmax(shop, 250), 500)), size = x$size
    )
  }
  y <- stats::rnorm(count)[shop] + 4 * (shop == 256) + x$size / 4
  catboost_case(y, x = x, new = x[c(which(shop == 256)[1:3], 1:150), ], ...)
}

# ---- Models from Python ----

# The cases that fixtures/forest_cases.py makes with one library.
python_cases <- function(library, python) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  script <- file.path("fixtures", "forest_cases.py")
  stopifnot(system2(python, shQuote(c(script, library, folder)), env = "LD_LIBRARY_PATH=") == 0)
  cases <- jsonlite::read_json(file.path(folder, "cases.json"), TRUE, simplifyDataFrame = FALSE)
  lapply(cases, function(case) {
    path <- file.path(folder, case$file)
    list(
      model = readBin(path, "raw", file.size(path)), data = list2DF(case$data),
      tolerance = case$tolerance,
      expected = lapply(
        case$expected, function(item) do.call(wants, c(list(item$value), item$arguments))
      )
    )
  })
}

case_makers <- list(
  xgboost = xgboost_cases, lightgbm = lightgbm_cases, ranger = ranger_cases,
  randomForest = random_forest_cases, catboost = catboost_cases
)
