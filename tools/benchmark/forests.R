# The models that tools/benchmark_forest.R times. Each can make `rows` and `train` on them, and has
# the library's own `predict` on 2 threads, the `target` speed-up over that, and perhaps a
# `gpu_target` in millions of rows a second.

#' Features and a response that needs deep trees
#' @param rows Whole number.
numeric_rows <- function(rows) {
  x <- matrix(rnorm(rows * 50), rows, dimnames = list(NULL, paste0("x", 1:50)))
  signal <- sin(x) %*% (1 / sqrt(1:50)) + x[, 1] * x[, 2] + abs(x[, 3]) * (x[, 4] > 0)
  list(x = x, y = c(signal) + rnorm(rows))
}

#' A data frame of 10 numeric columns and 10 factors of 4 to 2,048 levels
#' @param rows Whole number.
categorical_rows <- function(rows) {
  numbers <- numeric_rows(rows)
  factors <- lapply(2^(2:11), function(count) factor(sample(count, rows, TRUE)))
  names(factors) <- paste0("f", 1:10)
  codes <- vapply(factors, function(f) as.double(levels(f))[f], double(rows))
  effects <- rowSums(sin(codes)) + cos(codes[, 1] * codes[, 2]) + cos(codes[, 3] * codes[, 4])
  list(x = data.frame(numbers$x[, 1:10], factors), y = numbers$y + effects)
}

#' @param x,y The training data.
#' @param trees,depth Whole numbers.
train_catboost <- function(x, y, trees, depth = 6) {
  settings <- list(
    iterations = trees, depth = depth, logging_level = "Silent", allow_writing_files = FALSE
  )
  catboost::catboost.train(catboost::catboost.load_pool(x, y), params = settings)
}

#' Pool creation is counted, as every user of the library has to pay for it
#' @param model A `catboost.Model`.
#' @param x A matrix or data frame.
predict_catboost <- function(model, x) {
  catboost::catboost.predict(model, catboost::catboost.load_pool(x), thread_count = 2)
}

# `train` takes the data and a number of trees.
benchmark_forests <- list(
  xgboost = list(
    target = 6, trees = 500, training_rows = 1e5, rows = numeric_rows, gpu_target = 50,
    train = function(x, y, trees) {
      settings <- list(max_depth = 8, eta = 0.05, nthread = 2)
      xgboost::xgb.train(settings, xgboost::xgb.DMatrix(x, y), trees)
    },
    predict = function(model, x) predict(model, x)
  ),
  lightgbm = list(
    target = 30, trees = 500, training_rows = 1e5, rows = numeric_rows,
    train = function(x, y, trees) {
      settings <- list(
        objective = "regression", num_leaves = 127, learning_rate = 0.05, verbose = -1
      )
      lightgbm::lgb.train(settings, lightgbm::lgb.Dataset(x, label = y), trees)
    },
    predict = function(model, x) predict(model, x, params = list(num_threads = 2))
  ),
  catboost = list(
    target = 2, trees = 500, training_rows = 1e5, rows = numeric_rows, gpu_target = 200,
    train = train_catboost, predict = predict_catboost
  ),
  "catboost-ctr" = list(
    target = 2, trees = 500, training_rows = 5e4, rows = categorical_rows, gpu_target = 50,
    train = train_catboost, predict = predict_catboost
  ),
  ranger = list(
    target = 8, trees = 100, training_rows = 2e4, rows = numeric_rows,
    train = function(x, y, trees) ranger::ranger(x = x, y = y, num.trees = trees, verbose = FALSE),
    predict = function(model, x) predict(model, x, num.threads = 2)$predictions
  ),
  randomForest = list(
    target = 4, trees = 100, training_rows = 2e4, rows = numeric_rows,
    train = function(x, y, trees) randomForest::randomForest(x, y, ntree = trees, mtry = 7),
    predict = function(model, x) predict(model, x)
  )
)
