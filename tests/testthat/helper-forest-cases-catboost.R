# Cases from CatBoost, as helper-forest-cases.R describes them.

catboost_case <- function(label, ..., x = credit()$x, new = NULL, types = character(),
                          pool = list(), change = identity, explains = TRUE) {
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
  shap <- function() {
    catboost::catboost.get_feature_importance(model, as_pool(new), "ShapValues", thread_count = 1)
  }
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
        wants(ask(ntree_start = 3, ntree_end = 9), type = "raw", ntree_start = 3, ntree_end = 9),
        if (explains) wants(shap(), type = "contrib")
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
      2L * band, loss_function = "MultiClass", classes_count = 6, types = classes,
      explains = FALSE
    ),
    multi_label = catboost_case(
      cbind(data$binary, band == 1) + 0, loss_function = "MultiLogloss", types = classes
    ),
    multi_target = catboost_case(cbind(amount, band), loss_function = "MultiRMSE"),
    uncertainty = catboost_case(
      amount, loss_function = "RMSEWithUncertainty", types = "RMSEWithUncertainty", explains = FALSE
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
    full_depthwise = catboost_case(
      band, loss_function = "MultiClass", grow_policy = "Depthwise", depth = 2, x = numeric,
      new = numeric[data$new, ]
    ),
    # Where a split has one leaf, CatBoost's SHAP values do not add up to its own predictions.
    uneven = catboost_case(
      amount, grow_policy = "Lossguide", max_leaves = 7, x = numeric, new = numeric[data$new, ],
      explains = FALSE
    ),
    depthwise = catboost_case(
      band, loss_function = "MultiClass", grow_policy = "Depthwise", min_data_in_leaf = 100,
      types = classes, explains = FALSE
    ),
    lossguide = catboost_case(
      tangled, grow_policy = "Lossguide", max_leaves = 12, depth = 8, one_hot_max_size = 5,
      explains = FALSE
    ),
    many_one_hot_values = catboost_shops(600, one_hot_max_size = 255, iterations = 150, depth = 6),
    gpu_trained_types = combining(
      tangled, list("Counter", "BinarizedTargetMeanValue"), change = with_gpu_ctr_types
    ),
    dropped_features = catboost_case(
      amount, ignored_features = list(0, 4, 8), change = drop_unused, explains = FALSE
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
