# parsnip fits and workflows, against their own predict().

skip_if_not_installed("workflows")
skip_if_not_installed("modeldata")
skip_if_not_installed("xgboost", "3.0")
skip_if_not_installed("lightgbm")

# parsnip finds its own contrasts only on the search path.
library(parsnip)

loans <- local({
  data <- credit(600)
  x <- transform(data$x, Rich = Assets > 5000, Marital = as.ordered(Marital))
  names(x)[1] <- "Years in job"
  list(
    x = x, amount = data$amount, status = data$status, band = as.ordered(data$band),
    complete = stats::complete.cases(x)
  )
})

# bonsai is on neither Debian nor conda-forge. Without it, this engine does as its source does:
# factors are categories coded from 0, and so are the classes.
local({
  engines <- parsnip::get_from_env("boost_tree")
  if (requireNamespace("bonsai", quietly = TRUE) || "lightgbm" %in% engines$engine) {
    return()
  }
  coded <- function(x) sapply(x, function(column) as.double(column) - is.factor(column))
  train <- function(x, y, ...) {
    classes <- nlevels(y)
    settings <- list(
      objective = c("regression", "", "binary", "multiclass")[min(classes, 3) + 1],
      num_class = if (classes > 2) classes else 1, num_threads = 1, verbose = -1,
      min_data_per_group = 5
    )
    training <- lightgbm::lgb.Dataset(
      coded(x), label = as.double(y) - is.factor(y),
      categorical_feature = unname(which(sapply(x, is.factor)))
    )
    lightgbm::lgb.train(settings, training, 5, verbose = -1)
  }
  probabilities <- function(p, object) {
    stats::setNames(as.data.frame(if (is.matrix(p)) p else cbind(1 - p, p)), object$lvl)
  }
  classes <- function(p, object) object$lvl[max.col(probabilities(p, object), "first")]
  prediction <- function(post) {
    parsnip::pred_value_template(
      function(x, object) coded(x), post, c(fun = "predict"), object = quote(object$fit),
      newdata = quote(new_data)
    )
  }
  encoding <- list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
    allow_sparse_x = FALSE
  )
  training <- list(
    interface = "data.frame", protect = c("x", "y"), func = c(fun = "train_like_bonsai"),
    defaults = list()
  )
  assign("train_like_bonsai", train, globalenv())
  for (mode in c("regression", "classification")) {
    parsnip::set_model_engine("boost_tree", mode, "lightgbm")
    parsnip::set_dependency("boost_tree", "lightgbm", "lightgbm", mode)
    parsnip::set_fit("boost_tree", mode, "lightgbm", training)
    parsnip::set_encoding("boost_tree", mode, "lightgbm", encoding)
  }
  parsnip::set_pred("boost_tree", "regression", "lightgbm", "numeric", prediction(NULL))
  parsnip::set_pred("boost_tree", "classification", "lightgbm", "prob", prediction(probabilities))
  parsnip::set_pred("boost_tree", "classification", "lightgbm", "class", prediction(classes))
})

specification <- function(engine, y, ...) {
  mode <- if (is.factor(y)) "classification" else "regression"
  spec <- switch(engine,
    xgboost = parsnip::boost_tree(mode, trees = 5),
    lightgbm = parsnip::boost_tree(mode),
    rpart = parsnip::decision_tree(mode),
    # One tree cannot tie its votes.
    randomForest = parsnip::rand_forest(mode, trees = 1),
    ranger = parsnip::rand_forest(mode, trees = 5)
  )
  parsnip::set_engine(spec, engine, ...)
}

expect_like_fit <- function(fit, new, label, forest = gpu_forest(fit)) {
  own <- predict(fit, new)[[1]]
  if (!is.factor(own)) {
    return(expect_close(predict(forest, new), own, 2e-6, label))
  }
  expect_identical(unname(predict(forest, new, "class", output = "plain")), own, label = label)
  probabilities <- as.matrix(as.data.frame(lapply(predict(fit, new, type = "prob"), as.double)))
  result <- predict(forest, new, "prob")
  expect_identical(paste0(".pred_", colnames(result)), colnames(probabilities), label = label)
  expect_close(result, probabilities, 2e-6, label)
  if (nlevels(own) == 2) {
    expect_close(predict(forest, new), probabilities[, 2], 2e-6, label)
  }
}

# Other columns and levels in another order, and labels as text.
shuffled <- function(x) {
  x$Home <- factor(x$Home, rev(levels(x$Home)))
  x$Job <- as.character(x$Job)
  rev(x)
}

for (engine in c("xgboost", "lightgbm", "ranger", "randomForest", "rpart")) {
  test_that(paste("fits and workflows with", engine, "give their own predictions"), {
    rows <- if (engine == "randomForest") loans$complete else TRUE
    x <- loans$x[rows, if (engine == "randomForest") -c(1, 5) else TRUE]
    new <- x[1:90, ]
    for (outcome in if (on_gpu()) "status" else c("amount", "status", "band")) {
      data <- cbind(x, y = loans[[outcome]][rows])
      spec <- specification(engine, data$y)
      recipe <- recipes::recipe(y ~ ., data) |>
        recipes::step_impute_median(Income) |>
        recipes::step_normalize(Age, Price) |>
        recipes::step_unknown(Job) |>
        recipes::step_other(Home, threshold = 0.1, other = "rare") |>
        recipes::step_mutate(Rich = as.double(Rich))
      if (engine == "xgboost") {
        recipe <- recipes::step_dummy(recipe, recipes::all_nominal_predictors())
      }
      fits <- suppressWarnings(list(
        formula = parsnip::fit(spec, y ~ ., data),
        terms = parsnip::fit(spec, y ~ log(Price) + Home + Job + I(Age^2), data),
        workflow = parsnip::fit(workflows::workflow(y ~ sqrt(Age) + Home + Job + Time, spec), data),
        recipe = parsnip::fit(workflows::workflow(recipe, spec), data)
      ))
      for (name in names(fits)) {
        label <- paste(engine, outcome, name)
        forest <- gpu_forest(fits[[name]])
        suppressWarnings(expect_like_fit(fits[[name]], new, label, forest))
        expected <- suppressWarnings(plain(predict(forest, new)))
        ask <- function(data) suppressWarnings(plain(predict(forest, data)))
        expect_identical(ask(shuffled(new)), expected, label = label)
        expect_identical(ask(suppressWarnings(gpu_encode(forest, new))), expected, label = label)
      }
    }
  })
}

test_that("either event level gives parsnip's classes, and XGBoost's own margins", {
  data <- cbind(Filter(is.numeric, loans$x), y = loans$status)
  x <- as.matrix(data[names(data) != "y"])
  first <- parsnip::fit_xy(specification("xgboost", data$y), x, data$y)
  second <- parsnip::fit_xy(specification("xgboost", data$y, event_level = "second"), x, data$y)
  for (fit in list(first, second)) {
    expect_like_fit(fit, data, "event level")
    expect_close(
      predict(gpu_forest(fit), g(x), "contrib"), predict(fit$fit, x, predcontrib = TRUE), 2e-6
    )
  }
  expect_output(print(gpu_forest(first)), "SHAP values are for `bad`")
  expect_warning(gpu_forest(first$fit), "first class.*whole fit", class = "gpuarray_levels")
})

test_that("after a recipe, only gpu_encode() can make an array", {
  recipe <- recipes::step_normalize(recipes::recipe(mpg ~ wt + hp, mtcars), wt, hp)
  fit <- parsnip::fit(workflows::workflow(recipe, specification("ranger", 1)), mtcars)
  forest <- unserialize(serialize(gpu_forest(fit), NULL))
  own <- predict(fit, mtcars)$.pred
  x <- as.matrix(mtcars[c("wt", "hp")])
  expect_close(predict(forest, x), own, 1e-14)
  expect_close(predict(forest, x[3, ]), own[3], 1e-14)
  expect_close(predict(forest, as.list(x[3, ])), own[3], 1e-14)
  expect_close(predict(forest, gpu_encode(forest, mtcars)[2:3, ]), own[2:3], 1e-14)
  expect_error(predict(forest, g(x)), "gpu_encode", class = "gpuarray_type")
  expect_error(predict(forest, mtcars["wt"]), "hp", class = "gpuarray_argument")
  # The workflow's own training rows are the covers.
  values <- predict(forest, mtcars, "contrib", output = "plain")
  expect_identical(rownames(values), rownames(mtcars))
  expect_equal(values[[1, "(Intercept)"]], mean(own))
})

test_that("a recipe's sparse zeros are missing to XGBoost, as they were in training", {
  data <- cbind(
    loans$x[loans$complete, c("Home", "Job", "Assets")], y = loans$amount[loans$complete]
  )
  recipe <- recipes::step_dummy(recipes::recipe(y ~ ., data), Home, Job, sparse = "yes")
  fit <- parsnip::fit(workflows::workflow(recipe, specification("xgboost", 1)), data)
  forest <- gpu_forest(fit)
  expect_like_fit(fit, data, "sparse", forest)
  encoded <- gpu_encode(forest, data)
  expect_true(anyNA(encoded))
  expect_close(predict(forest, encoded), predict(fit, data)$.pred, 2e-6)
})

test_that("bonsai's codes are taken with a warning where its levels are not known", {
  x <- loans$x[c("Home", "Age")]
  fit <- parsnip::fit_xy(specification("lightgbm", 1), x, loans$amount)
  expect_warning(expect_like_fit(fit, x, "codes"), "levels = ", class = "gpuarray_levels")
  expect_like_fit(fit, x, "levels", gpu_forest(fit, x[0, ]))
})

test_that("what a workflow does that a forest would not is refused by name", {
  spec <- specification("xgboost", iris$Species)
  unfitted <- workflows::workflow(Species ~ ., spec)
  expect_error(gpu_forest(unfitted), "not been fitted", class = "gpuarray_unsupported")
  adjusted <- parsnip::fit(unfitted, iris)
  adjusted$post$actions$tailor <- list()
  expect_error(gpu_forest(adjusted), "postprocessor", class = "gpuarray_unsupported")
  linear <- parsnip::fit(parsnip::linear_reg(), mpg ~ wt, mtcars)
  expect_error(gpu_forest(linear), "lm engine", class = "gpuarray_unsupported")
  fit <- parsnip::fit(specification("xgboost", 1), Petal.Width ~ ., iris)
  expect_error(
    predict(gpu_forest(fit), transform(iris, Species = "rose")), "rose", class = "gpuarray_levels"
  )
})

detach("package:parsnip")
