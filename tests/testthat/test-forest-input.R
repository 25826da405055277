# Data as users hold it.

credit_model <- stored_forest("xgboost", "binary:logistic")
credit_answer <- credit_model$case$expected[[1]]$value

# XGBoost's codes for a data frame.
credit_codes <- function(data = credit_model$data) {
  sapply(data, function(column) as.double(column) - is.factor(column))
}

# These have a code of 0, so that they cannot be from data.matrix().
plain_rows <- which(credit_model$data$Job == "fixed")

expect_credit <- function(newdata, rows = TRUE) {
  expect_close(predict(credit_model$forest, newdata), credit_answer[rows], 2e-6)
}

test_that("columns match by name, and factors by label", {
  data <- credit_model$data
  expect_credit(cbind(note = "x", rev(data), nested = I(as.list(data$Age))))
  expect_credit(transform(data, Home = factor(Home, rev(levels(Home))), Job = as.character(Job)))
  expect_credit(transform(data, Job = addNA(Job), Age = as.difftime(Age, units = "days")))
  expect_credit(droplevels(data[1:3, ]), 1:3)
  expect_credit(transform(data, Job = as.integer(Job) - 1L))
  unknown <- which(is.na(data$Job))
  expect_credit(transform(data[unknown, ], Job = NA), unknown)
  expect_credit(transform(data[unknown, ], Job = NA_character_), unknown)
})

test_that("a tibble is a data frame", {
  skip_if_not_installed("tibble")
  expect_credit(tibble::as_tibble(credit_model$data))
})

test_that("matrices, vectors and arrays hold the library's codes", {
  x <- credit_codes()
  expect_credit(x)
  expect_credit(unname(x))
  expect_credit(cbind(extra = 1, x[, 9:1]))
  expect_credit(rev(x[plain_rows[1], ]), plain_rows[1])
  expect_credit(unname(x[plain_rows[2], ]), plain_rows[2])
  expect_credit(g(x[, 9:1]))
  expect_credit(g(x, "f32"))
  expect_credit(g(x[plain_rows[3], ]), plain_rows[3])
  expect_credit(g(x, device = "cpu"))
  whole <- round(x)
  storage.mode(whole) <- "integer"
  expected <- plain(predict(credit_model$forest, round(x)))
  expect_identical(plain(predict(credit_model$forest, whole)), expected)
  expect_identical(plain(predict(credit_model$forest, g(whole))), expected)
})

test_that("like calls in a row are each answered for their own columns and type", {
  x <- credit_codes()
  for (i in plain_rows[1:2]) {
    expect_credit(x[i, , drop = FALSE], i)
    expect_credit(x[i, 9:1, drop = FALSE], i)
    expect_close(predict(credit_model$forest, x[i, ], "raw"), qlogis(credit_answer[i]), 1e-5)
  }
  expect_error(predict(credit_model$forest, format(x[2, ]), "raw"), class = "gpuarray_type")
})

test_that("like data frames in a row are each read for their own values", {
  data <- credit_model$data
  for (i in 1:6) {
    expect_credit(data[i, ], i)
  }
  for (i in 1:6) {
    expect_credit(transform(data[i, ], Home = as.character(Home)), i)
  }
  for (i in 1:6) {
    expect_credit(droplevels(data[i, ]), i)
  }
  houses <- stored_forest("randomForest", "regression")
  row <- houses$data[1, ]
  levels(row$Neighborhood) <- c(levels(row$Neighborhood), "Elsewhere")
  expect_close(predict(houses$forest, row), houses$case$expected[[1]]$value[1], 0)
  row$Neighborhood[1] <- "Elsewhere"
  expect_error(predict(houses$forest, row), "Elsewhere", class = "gpuarray_levels")
})

test_that("a model of one feature takes a vector as a column", {
  stump <- stored_forest("lightgbm", "stump")
  expect_close(predict(stump$forest, c(stump$data)), stump$case$expected[[1]]$value, 0)
})

test_that("entries that a sparse matrix leaves out are missing to XGBoost and 0 to LightGBM", {
  skip_if_not_installed("Matrix")
  sparse <- stored_forest("xgboost", "pruned")
  expected <- sparse$case$expected[[1]]$value
  expect_close(predict(sparse$forest, as(sparse$data, "TsparseMatrix")), expected, 0)
  expect_gt(max(abs(predict(sparse$forest, as.matrix(sparse$data)) - expected)), 0.01)
  rows <- rep_len(seq_along(expected), 9000)
  expect_close(predict(sparse$forest, sparse$data[rows, ]), expected[rows], 0)

  zeros <- stored_forest("lightgbm", "no_missing")
  x <- data.matrix(zeros$data)
  expected <- zeros$case$expected[[1]]$value
  expect_close(predict(zeros$forest, Matrix::Matrix(x[, 9:1], sparse = TRUE)), expected, 0)
  expect_close(predict(zeros$forest, Matrix::Matrix(x, sparse = FALSE)), expected, 0)

  broken <- sparse$data
  broken@p[2] <- 100000L
  expect_error(predict(sparse$forest, broken), class = "gpuarray_type")
})

test_that("zero rows give zero results, in the right shape", {
  classes <- stored_forest("ranger", "probabilities")
  empties <- list(
    classes$data[0, ], data.matrix(classes$data)[0, ], g(data.matrix(classes$data)[0, ])
  )
  for (empty in empties) {
    expect_identical(dim(predict(classes$forest, empty)), c(0L, 4L))
    expect_identical(dim(gpu_leaf_indexes(classes$forest, empty)), c(0L, 5L))
    expect_length(predict(classes$forest, empty, "class"), 0)
    expect_identical(lengths(gpu_staged_predict(classes$forest, empty, eval_period = 3)), c(0L, 0L))
  }
})

test_that("input that does not fit is refused, naming the cause", {
  forest <- credit_model$forest
  data <- credit_model$data
  expect_error(predict(forest, data[-c(2, 7)]), "`Home`, `Income`", class = "gpuarray_shape")
  expect_error(predict(forest, g(credit_codes()[, -4])), "`Age`", class = "gpuarray_shape")
  expect_error(predict(forest, matrix(0, 2, 8)), "8 columns.*9 features", class = "gpuarray_shape")
  expect_error(predict(forest, cbind(data, Age = 1)), "several.*`Age`", class = "gpuarray_shape")
  expect_error(
    predict(forest, transform(data, Age = paste(Age))), "`Age` holds labels",
    class = "gpuarray_levels"
  )
  expect_error(
    predict(forest, transform(data, Age = I(as.list(Age)))), "`Age`", class = "gpuarray_type"
  )
  expect_error(predict(forest, as.matrix(data)), "character", class = "gpuarray_type")
  expect_error(predict(forest, array(0, c(2, 9, 2))), class = "gpuarray_type")
  expect_error(predict(forest), "`newdata` is missing", class = "gpuarray_argument")
  expect_error(
    predict(forest, data, outputmargin = TRUE), "outputmargin", class = "gpuarray_argument"
  )
  expect_error(
    gpu_leaf_indexes(credit_model$case$model, data), "gpu_forest", class = "gpuarray_type"
  )
  freed <- g(credit_codes())
  gpu_free(freed)
  expect_error(predict(forest, freed), class = "gpuarray_freed")
})

# ---- Levels ----

test_that("without levels, XGBoost takes a factor's codes with a warning, and LightGBM refuses", {
  bare <- gpu_forest(credit_model$case$model, credit_model$data[c("Home", "Marital")])
  expect_warning(result <- predict(bare, credit_model$data), "`Job`", class = "gpuarray_levels")
  expect_close(result, credit_answer, 2e-6)
  as_text <- transform(credit_model$data, Job = as.character(Job))
  expect_error(predict(bare, as_text), "`Job`.*levels = ", class = "gpuarray_levels")
  case <- stored_cases("lightgbm")$binary
  expect_error(predict(gpu_forest(case$model), case$data), "levels = ", class = "gpuarray_levels")
})

test_that("levels may be labels or codes, by name or in order", {
  model <- credit_model$case$model
  labels <- lapply(credit_model$data, levels)
  codes <- lapply(
    Filter(length, labels), function(labels) rev(setNames(seq_along(labels) - 1, labels))
  )
  for (levels in list(labels, unname(labels), codes)) {
    expect_close(predict(gpu_forest(model, levels), credit_model$data), credit_answer, 2e-6)
  }
  expect_error(gpu_forest(model, list(Hme = "a")), "`Hme`", class = "gpuarray_argument")
  expect_error(gpu_forest(model, list(Home = c("a", "a"))), "`Home`", class = "gpuarray_argument")
  expect_error(gpu_forest(model, list("a")), "9 features", class = "gpuarray_argument")
  expect_error(gpu_forest(model, "a"), "list", class = "gpuarray_argument")
})

test_that("a new label is an unknown category, or an error where the library makes it one", {
  moved <- transform(credit_model$data, Home = "boat")
  x <- credit_codes()
  x[, "Home"] <- 99
  expect_identical(predict(credit_model$forest, moved), predict(credit_model$forest, x))

  houses <- stored_forest("randomForest", "regression")
  data <- houses$data
  levels(data$Neighborhood) <- c(levels(data$Neighborhood), "Elsewhere")
  # randomForest itself miscodes rotated levels.
  data$Neighborhood <- factor(
    data$Neighborhood, levels(data$Neighborhood)[c(3:nlevels(data$Neighborhood), 1:2)]
  )
  expect_close(predict(houses$forest, data), houses$case$expected[[1]]$value, 0)
  data$Neighborhood[3] <- "Elsewhere"
  expect_error(
    predict(houses$forest, data), "`Neighborhood` has `Elsewhere`", class = "gpuarray_levels"
  )
})

test_that("NA in a ranger partition, where ranger's behaviour is undefined, gives NA", {
  partition <- stored_forest("ranger", "partition")
  data <- partition$data
  data$MS_SubClass[2] <- NA
  expect_close(
    predict(partition$forest, data), replace(partition$case$expected[[1]]$value, 2, NA), 1e-14
  )
  expect_identical(which(rowSums(is.na(gpu_leaf_indexes(partition$forest, data))) == 5), 2L)
})

test_that("LightGBM's names match with spaces for its underscores", {
  case <- stored_cases("lightgbm")$binary
  text <- sub("feature_names=Seniority", "feature_names=Years_in_job", rawToChar(case$model))
  names(case$data)[1] <- "Years in job"
  forest <- gpu_forest(charToRaw(text), case$data)
  expect_close(predict(forest, rev(case$data)), case$expected[[1]]$value, 1e-14)
})

# ---- CatBoost's categories ----

test_that("labels hash as CatBoost hashes them", {
  labels <- c(
    "", "a", "red1", "caf\u00e9", "category9", "a string of twenty-four.", strrep("xy", 25),
    strrep("long-", 20), NA, "256", iconv("caf\u00e9", "UTF-8", "latin1")
  )
  hashes <- c(
    0x2f90404f, 0xd003acfa, 0xcd39a0b8, 0x5e444218, 0xbcbff92c, 0x75f4ddcb, 0xfd55813b, 0x67c337bb,
    0x70ef397d, 0x7f928402, 0xcff94352
  )
  expect_identical(.Call(C_hash_labels, labels, 0L), hashes)
  expect_identical(.Call(C_hash_labels, labels, 1L), replace(hashes, 10, 0x7fd28402))
})

test_that("whole numbers in an array hash on its device as their decimal text does", {
  for (name in c("altered_hashes", "many_one_hot_values")) {
    shops <- stored_forest("catboost", name)
    x <- sapply(shops$data, function(column) as.double(as.vector(column)))
    resident <- g(x)
    trace <- gpu_trace(predict(shops$forest, resident, "raw"))
    expect_close(attr(trace, "value"), shops$case$expected[[1]]$value, 1e-9, name)
    expect_identical(sum(trace$bytes_to_host), 0)
    expect_close(predict(shops$forest, x), shops$case$expected[[1]]$value, 1e-9, name)
  }
  x[5, 1] <- 2.5
  expect_error(predict(shops$forest, g(x)), "not whole", class = "gpuarray_argument")
  expect_like_library(shops$case, "with levels", gpu_forest(shops$case$model, shops$data))
})

test_that("numbers of every length and sign, and NA, match their labels", {
  numbers <- c(NA, 0, -1, 7, 256, 123456789, -2^31, 2^53, -2^53, 10^(1:15))
  hashes <- .Call(C_hash_labels, ifelse(is.na(numbers), NA, sprintf("%.0f", numbers)), 0L)
  # One stump for each, all on one feature, with more values than a byte holds.
  hashes <- c(hashes, 1:300)
  stump <- function(i) list(splits = list(list(split_index = i - 1)), leaf_values = c(0, i))
  forest <- gpu_forest(json_bytes(list(
    features_info = list(categorical_features = list(
      list(feature_index = 0, flat_feature_index = 0, values = hashes)
    )),
    oblivious_trees = lapply(seq_along(hashes), stump)
  )))
  expect_close(predict(forest, g(c(numbers, 5))), c(seq_along(numbers), 0), 0)
  expect_close(predict(forest, data.frame(x = c("7", NA, "1e+05"))), c(4, 1, 0), 0)
})

test_that("features dropped from a CatBoost model need no column, and the rest match by name", {
  dropped <- stored_forest("catboost", "dropped_features")
  expect_close(
    predict(dropped$forest, dropped$data[c(8:6, 4:2)]), dropped$case$expected[[1]]$value, 1e-9
  )
})

test_that("a CatBoost model trained on a matrix takes numbers, or labels that are numbers", {
  codes <- stored_forest("catboost", "matrix_of_codes")
  expected <- codes$case$expected[[1]]$value
  expect_close(predict(codes$forest, g(codes$data)), expected, 1e-9)
  data <- transform(as.data.frame(codes$data), Home = factor(Home), Job = as.character(Job))
  expect_close(predict(codes$forest, data), expected, 1e-9)
  expect_error(
    predict(codes$forest, transform(data, Home = "rent")), "matrix", class = "gpuarray_levels"
  )
})
