# Numbers that stand for labels, and the other arguments that describe the data.

test_that("levels that do not fit the model are refused", {
  for (library in c("xgboost", "lightgbm")) {
    case <- stored_cases(library)[[if (library == "xgboost") "deep" else "binary"]]
    for (kept in list(1:3, 1:4)) {
      expect_error(
        gpu_forest(case$model, list(Home = levels(case$data$Home)[kept])), "`Home` [34] labels",
        class = "gpuarray_levels"
      )
    }
    expect_error(gpu_forest(case$model, list(Home = c(a = 1, b = 2))), class = "gpuarray_levels")
  }
  case <- stored_cases("lightgbm")$codes_from_zero
  expect_error(
    gpu_forest(case$model, droplevels(iris[1:100, ])), "codes from 0 to 2",
    class = "gpuarray_levels"
  )
})

test_that("a coding that the model does not show is refused, unless it is stated", {
  for (name in c("last_level_unused", "first_level_unused")) {
    case <- stored_cases("lightgbm")[[name]]
    expect_error(gpu_forest(case$model, case$levels[0, ]), "0 or from 1", class = "gpuarray_levels")
    codes <- setNames(0:2 + (name == "last_level_unused"), levels(iris$Species))
    expect_like_library(case, name, gpu_forest(case$model, list(Species = codes)))
  }
})

test_that("thresholds show how a factor became numbers, or a warning says that they do not", {
  stump <- function(threshold) {
    list(
      left = c(2, 0, 0), feature = c(1, 1, 1), threshold = rep(threshold, 3), value = 0:2,
      missing_left = logical(3), members = vector("list", 3)
    )
  }
  new <- data.frame(f = factor(c("a", "b", "c")))
  ask <- function(...) plain(predict(made_up_forest(lapply(c(...), stump), 1, new), new))
  expect_identical(ask(1), c(1, 2, 2))
  expect_identical(ask(0.5, 4.00001), c(2, 3, 3))
  expect_identical(ask(3), c(1, 1, 2))
  expect_warning(doubtful <- ask(2), "from 0 or from 1", class = "gpuarray_levels")
  expect_identical(doubtful, c(1, 2, 2))
  expect_error(ask(1, 3), "3 labels", class = "gpuarray_levels")
})

test_that("a factor whose coding does not show is coded as the others are", {
  case <- stored_cases("lightgbm")$binary
  padded <- lapply(Filter(is.factor, case$levels), levels)
  padded$Home <- c(padded$Home, "tent")
  expect_like_library(case, "padded", gpu_forest(case$model, padded))
  unlisted <- sub("-1:3:6:4:2:5:1", "-1:3:6:4:2:5", rawToChar(case$model), fixed = TRUE)
  expect_error(gpu_forest(charToRaw(unlisted), padded["Home"]), "0 or from 1")
})

test_that("data.matrix() is refused where the model's codes start at 0", {
  cases <- list(c("xgboost", "deep"), c("lightgbm", "codes_from_zero"), c("gbm", "bernoulli"))
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    known <- model$forest$model$codings
    data <- model$data
    data[model$forest$model$coded + 1] <- Map(
      function(column, coding) factor(column, coding$labels), data[model$forest$model$coded + 1],
      known
    )
    x <- data.matrix(data)
    for (wrong in list(x, g(x), as.data.frame(x), x[rep_len(seq_len(nrow(x)), 999), ])) {
      expect_error(
        predict(model$forest, wrong), "data.matrix.*gpu_encode", class = "gpuarray_levels"
      )
    }
    expect_error(gpu_encode(model$forest, x), class = "gpuarray_levels")
  }
  case <- stored_cases("xgboost")$deep
  expect_warning(predict(gpu_forest(case$model), data.matrix(case$data)), class = "gpuarray_levels")
  row <- replace(data.matrix(case$data)[1, ], c("Home", "Marital", "Job"), 2)
  expect_warning(predict(case_forest(case), row), class = "gpuarray_levels")
})

test_that("labels that are numbers are not taken for codes", {
  model <- stored_forest("randomForest", "all_53_bits")
  fit <- model$case$model
  fit$forest$xlevels$shop <- as.character(10 * 1:53)
  forest <- gpu_forest(fit)
  size <- model$data$size[7]
  own <- model$case$expected[[1]]$value[7]
  expect_close(predict(forest, list(size = size, shop = 70)), own, 0)
  expect_close(predict(forest, c(size = size, shop = 7)), own, 0)
  expect_error(predict(forest, c(size = size, shop = 70)), "its labels", class = "gpuarray_levels")
  expect_warning(predict(forest, c(size = size, shop = 10)), "may hold", class = "gpuarray_levels")
})

test_that("a matrix gets a warning where ranger has reordered the levels", {
  case <- stored_cases("ranger")$ordered_levels
  call <- quote(ranger(respect.unordered.factors = "order"))
  forest <- gpu_forest(structure(list(forest = case$model, call = call), class = "ranger"))
  expect_warning(
    predict(forest, data.matrix(case$data[1:5, ])), "reordered", class = "gpuarray_levels"
  )
})

test_that("gpu_encode() gives every model its own codes, to predict from without a copy", {
  cases <- list(
    c("xgboost", "deep"), c("xgboost", "pruned"), c("lightgbm", "codes_from_zero"),
    c("ranger", "ordered_levels"), c("catboost", "combinations"), c("catboost", "altered_hashes"),
    c("catboost", "dropped_features"), c("catboost", "matrix_of_codes"), c("gbm", "formula"),
    c("rpart", "surrogates"), c("pandas", "xgboost")
  )
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    first <- model$case$expected[[1]]
    x <- gpu_encode(model$forest, model$data)[2:3, , drop = FALSE]
    trace <- gpu_trace(do.call(predict, c(list(model$forest, x), first$arguments)))
    expect_close(attr(trace, "value"), first$value[2:3], model$case$tolerance, case[2])
    expect_identical(sum(trace$bytes_to_host), 0)
  }
})

test_that("hashed labels that lose their digits are refused", {
  model <- stored_forest("catboost", "one_hot")
  expect_error(
    predict(model$forest, gpu_array(gpu_encode(model$forest, model$data), "f32")), "2\\^53"
  )
})

test_that("an ordered factor in randomForest's formula is taken by its levels or its codes", {
  skip_if_not_installed("randomForest")
  set.seed(1)
  fit <- randomForest::randomForest(ncases ~ agegp + alcgp, esoph, ntree = 9)
  own <- unname(predict(fit, esoph))
  expect_close(predict(gpu_forest(fit, esoph), droplevels(esoph[88:50, ])), own[88:50], 1e-14)
  expect_warning(
    expect_warning(result <- predict(gpu_forest(fit), esoph), "agegp"), class = "gpuarray_levels"
  )
  expect_close(result, own, 1e-14)
})

test_that("a list is a row, or columns", {
  model <- stored_forest("xgboost", "binary:logistic")
  own <- model$case$expected[[1]]$value
  row <- lapply(model$data[4, ], as.vector)
  expect_close(predict(model$forest, rev(row)), own[4], 2e-6)
  expect_close(predict(model$forest, unname(row)), own[4], 2e-6)
  expect_close(predict(model$forest, as.list(model$data)), own, 2e-6)
  expect_error(predict(model$forest, replace(row, "Age", list(1:2))), "one value a row")
  expect_error(predict(model$forest, list()), class = "gpuarray_shape")
})

# ---- Margins, missing values and plain results ----

test_that("margins and `missing` serve arrays, stages and every kind of data alike", {
  model <- stored_forest("xgboost", "multi:softprob")
  wanted <- function(name) Find(function(x) name %in% names(x$arguments), model$case$expected)
  x <- gpu_encode(model$forest, model$data)
  margins <- wanted("base_margin")$arguments$base_margin
  for (given in list(g(margins), g(margins, "f32"), as.data.frame(margins))) {
    expect_close(
      predict(model$forest, x, "raw", base_margin = given), wanted("base_margin")$value, 2e-6
    )
  }
  stages <- gpu_staged_predict(model$forest, model$data, "raw", 3, base_margin = g(margins))
  expect_close(stages[[2]], wanted("base_margin")$value, 2e-6)
  for (data in list(x, gpu_array(x, "f32"), gpu_read(x))) {
    expect_close(predict(model$forest, data, "raw", missing = 60), wanted("missing")$value, 2e-6)
  }
  gappy <- replace(x, which(x == 60), NA)
  expect_identical(
    plain(predict(model$forest, x[1:3, ], "contrib", missing = 60, background = x)),
    plain(predict(model$forest, gappy[1:3, ], "contrib", background = gappy))
  )
})

test_that("a margin replaces an intercept, and is added where the trees hold that", {
  cases <- list(
    c("lightgbm", "huber"), c("gbm", "formula"), c("gbm", "gaussian"), c("catboost", "numeric")
  )
  for (case in cases) {
    model <- stored_forest(case[1], case[2])
    margin <- seq_len(nrow(model$data)) / 8
    intercept <- switch(
      case[2], gaussian = model$case$model$initF, numeric = model$forest$model$bias, 0
    )
    own <- model$case$expected[[1]]$value
    expect_close(
      predict(model$forest, model$data, "raw", base_margin = margin), own - intercept + margin, 1e-9
    )
  }
})

test_that("margins, quantiles and missing values that make no sense are refused", {
  model <- stored_forest("xgboost", "multi:softprob")
  refused <- function(pattern, kind, ...) {
    expect_error(predict(model$forest, model$data, ...), pattern, class = paste0("gpuarray_", kind))
  }
  refused("100 rows and 3 columns", "shape", base_margin = double(100))
  refused("100 rows", "shape", base_margin = matrix(0, 3, 100))
  refused("no NA", "argument", base_margin = matrix(NA_real_, 100, 3))
  refused("`missing`", "argument", missing = "?")
  refused("quantreg", "argument", "quantiles")
  model <- stored_forest("ranger", "quantiles")
  refused("averages", "argument", base_margin = double(80))
  refused("from 0 to 1", "argument", "quantiles", quantiles = c(0.5, NA))
  refused("only for", "argument", quantiles = 0.5)
})

test_that("quantile columns are named as their libraries name them", {
  boosted <- stored_forest("xgboost", "quantiles")
  expect_identical(colnames(predict(boosted$forest, boosted$data)), c("q0.2", "q0.8"))
  ranger <- stored_forest("ranger", "quantiles")
  median <- predict(
    ranger$forest, gpu_encode(ranger$forest, ranger$data), "quantiles", quantiles = 0.5
  )
  expect_identical(colnames(median), "quantile= 0.5")
  expect_route(median, "predict")
})

test_that("plain results have the data's row names, and no route", {
  model <- stored_forest("rpart", "binary")
  names <- rownames(model$data)
  ask <- function(data, ...) predict(model$forest, data, ..., output = "plain")
  own <- model$case$expected[[1]]$value
  classes <- attr(model$case$model, "ylevels")
  expect_identical(ask(model$data), setNames(own[, 2], names))
  expect_identical(ask(gpu_encode(model$forest, model$data)), ask(model$data))
  expect_identical(ask(model$data, "prob"), `dimnames<-`(own, list(names, classes)))
  expect_identical(
    ask(model$data, "class"), setNames(factor(model$case$expected[[2]]$value, classes), names)
  )
  expect_identical(ask(as.list(model$data[1, ])), own[1, 2])
  expect_identical(
    gpu_staged_predict(model$forest, model$data, output = "plain"), list(ask(model$data))
  )
})
