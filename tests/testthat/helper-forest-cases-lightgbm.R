# Cases from LightGBM, as helper-forest-cases.R describes them.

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
  # LightGBM puts each output's values side by side.
  explain <- function(...) {
    values <- ask(type = "contrib", ...)
    sides <- c(length(new), ncol(x) + 1)
    drop(aperm(array(values, c(sides, length(values) / prod(sides))), c(1, 3, 2)))
  }
  explains <- is.null(settings$linear_tree)
  list(
    model = model, file = charToRaw(model$save_model_to_string()), levels = x[0, ], data = x[new, ],
    tolerance = 1e-14, expected = list(
      wants(ask()), wants(ask(type = "raw"), type = "raw"),
      wants(ask(type = "leaf"), type = "leaf"),
      if (model$current_iter() > 2) wants(
        ask(start_iteration = 1, num_iteration = 2), ntree_start = 1, ntree_end = 3
      ),
      if (explains) wants(explain(), type = "contrib"),
      if (explains && model$current_iter() > 2) wants(
        explain(start_iteration = 1, num_iteration = 2), type = "contrib", ntree_start = 1,
        ntree_end = 3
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
      codes_from_zero = lightgbm_codes_case(0, TRUE),
      numbers_from_zero = lightgbm_codes_case(0, FALSE),
      last_level_unused = lightgbm_codes_case(1, TRUE, 1:100),
      first_level_unused = lightgbm_codes_case(0, TRUE, 51:150),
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

# Only the model, and perhaps the training data's counts, show how the factor was coded.
lightgbm_codes_case <- function(first, is_categorical, rows = 1:150) {
  x <- iris[rows, c("Sepal.Width", "Species")]
  numbers <- cbind(Sepal.Width = x$Sepal.Width, Species = as.integer(x$Species) - 1 + first)
  training <- lightgbm::lgb.Dataset(
    numbers, label = iris$Petal.Length[rows], categorical_feature = if (is_categorical) 2L
  )
  settings <- list(objective = "regression", min_data_per_group = 5, num_threads = 1, verbose = -1)
  model <- lightgbm::lgb.train(settings, training, 3)
  list(
    model = model, file = charToRaw(model$save_model_to_string()), levels = x, data = x,
    tolerance = 1e-14, expected = list(wants(predict(model, numbers)))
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
