# Model files, saved forests, and what is refused.

written <- function(bytes, extension = "") {
  path <- tempfile("a model ", fileext = extension)
  writeBin(bytes, path)
  path
}

expect_refusal <- function(model, pattern, kind = "format") {
  expect_error(gpu_forest(model), pattern, class = paste0("gpuarray_", kind))
}

edited <- function(library, name, from, to, part = "model") {
  charToRaw(sub(from, to, rawToChar(stored_cases(library)[[name]][[part]])))
}

test_that("a file is known by its content, with any name, line ending or byte order mark", {
  for (which in list(c("xgboost", "dart"), c("treelite", "forest"), c("catboost", "binary"))) {
    case <- stored_cases(which[1])[[which[2]]]
    expect_like_library(case, which[2], gpu_forest(written(case$model, ".txt"), case$levels))
  }
  texts <- list(c("lightgbm", "linear"), c("xgboost", "binary:logistic"), c("pandas", "lightgbm"))
  for (which in texts) {
    case <- stored_cases(which[1])[[which[2]]]
    text <- rawToChar(case$model)
    text <- if (startsWith(text, "{")) jsonlite::prettify(text) else text
    bytes <- c(charToRaw("\ufeff"), charToRaw(gsub("\n", "\r\n", text)))
    expect_like_library(case, which[2], gpu_forest(written(bytes), case$levels))
  }
})

test_that("a fit from XGBoost 1.7 is read from the bytes that it keeps", {
  case <- stored_cases("xgboost-1.7")$dart.ubj
  snapshot <- c(charToRaw("{i\005Model"), case$model, charToRaw("}"))
  fit <- structure(list(raw = snapshot, feature_names = names(case$data)), class = "xgb.Booster")
  case$data <- rev(case$data)
  expect_like_library(case, "a saved fit", gpu_forest(fit))
})

test_that("an early LightGBM file needs no line to end its trees", {
  case <- stored_cases("lightgbm")$multiclass
  early <- sub("version=v4", "version=v2", rawToChar(case$model))
  for (text in c(sub("end of trees", "", early), sub("end of trees.*", "", early))) {
    expect_like_library(case, "version 2", gpu_forest(charToRaw(text), case$levels))
  }
  expect_refusal(charToRaw(sub("Tree=11.*", "", early)), "trees are missing")
  expect_refusal(charToRaw(sub("(Tree=11.*leaf_value=).*", "\\1", early)), "ends too soon")
})

test_that("an XGBoost file may have keys that we do not know", {
  case <- stored_cases("xgboost")[["binary:logistic"]]
  extra <- "\"novelty\":{\"a\":[NaN,\"]NaN\\\\\"\"]},\"left_children\""
  expect_like_library(
    case, "extra key",
    gpu_forest(edited("xgboost", "binary:logistic", "\"left_children\"", extra), case$levels)
  )
})

test_that("what is not supported is refused by name", {
  xgboost <- function(from, to) edited("xgboost", "binary:logistic", from, to)
  expect_refusal(xgboost("\"gbtree\"", "\"gblinear\""), "gblinear", "unsupported")
  expect_refusal(xgboost("binary:logistic", "reg:novel"), "reg:novel", "unsupported")
  expect_refusal(
    edited("lightgbm", "huber", "objective=huber", "objective=novel"), "novel", "unsupported"
  )
  expect_refusal(c(charToRaw("binf"), raw(200)), "old binary", "unsupported")
  for (booster in c("gbtree", "dart")) {
    header <- c(writeBin(0.5, raw(), 4), raw(132), as.raw(10), raw(7), charToRaw("reg:linear"))
    unmarked <- c(header, as.raw(nchar(booster)), raw(7), charToRaw(booster), raw(200))
    expect_refusal(unmarked, "old binary.*JSON", "unsupported")
  }
  expect_refusal(as.raw(c(3, 0, 0, 0, 9)), "Treelite 3", "unsupported")
  expect_refusal(charToRaw("{\"tree_info\": []}"), "lgb.save", "unsupported")
  for (kind in c("text", "embedding")) {
    features <- paste0("\"", kind, "_features\": [{}], \"float_features\"")
    expect_refusal(
      edited("catboost", "numeric", "\"float_features\"", features, "json"), kind, "unsupported"
    )
  }
  expect_refusal(structure(list(), class = "ranger"), "write.forest", "unsupported")
  expect_refusal(
    structure(list(type = "regression"), class = "randomForest"), "keep.forest", "unsupported"
  )
  expect_refusal(lm(mpg ~ wt, mtcars), "class lm", "type")
  expect_refusal(tempfile(), "no such file", "argument")
  expect_refusal(charToRaw("{\"a\": %s%s%s%s%n}"), "not valid JSON")
  expect_refusal(written(raw()), "not a model file")
  expect_refusal(written(charToRaw("a,b\n1,2\n")), "not a model file")
})

test_that("a CatBoost model with a text column is refused by name", {
  skip_if_not_installed("catboost")
  x <- data.frame(words = rep(c("good fine day", "bad poor day"), 50), size = 1:100 / 2)
  settings <- list(
    iterations = 3, loss_function = "Logloss", logging_level = "Silent", allow_writing_files = FALSE
  )
  model <- catboost::catboost.train(
    catboost::catboost.load_pool(x, rep(c(0, 1), 50)), params = settings
  )
  expect_refusal(model, "text features", "unsupported")
})

test_that("a file that is cut short anywhere is refused", {
  for (model in Filter(is.raw, fuzz_seeds())) {
    end <- c(grepRaw("end of trees", model), length(model))[1]
    for (kept in c(5, round(end * c(0.1, 0.5, 0.9)), end - 3)) {
      expect_error(gpu_forest(model[seq_len(kept)]), class = "gpuarray_format")
    }
  }
})

test_that("trees that are not trees are refused", {
  set.seed(1)
  tree <- random_tree(5, 3)
  with_field <- function(field, at, value) {
    document <- xgboost_document(list(tree), 3)
    document$learner$gradient_booster$model$trees[[1]][[field]][at] <- value
    json_bytes(document)
  }
  expect_refusal(with_field("left_children", max(which(tree$left > 0)), 0), "cycle")
  expect_refusal(with_field("right_children", 1, 1), "two parents")
  expect_refusal(with_field("right_children", 1, 9), "outside the tree")
  expect_refusal(with_field("split_indices", 1, 3), "feature 4 of 3")
  expect_refusal(with_field("split_indices", 10, 0), "`split_indices`")
  expect_refusal(edited("lightgbm", "huber", "left_child=[0-9-]+", "left_child=0"), "cycle")
  expect_refusal(edited("lightgbm", "huber", "threshold=[^ ]+", "threshold=nan"), "damaged")
  expect_refusal(edited("lightgbm", "huber", "threshold=[^ ]+", "threshold=1,5"), "number")
  ranger <- stored_cases("ranger")$votes$model
  ranger$child.nodeIDs[[2]][[1]][2] <- 1
  expect_refusal(ranger, "tree 2 has a cycle")
})

test_that("sizes past the limits are refused before anything that large is made", {
  xgboost <- function(key, value) {
    edited(
      "xgboost", "binary:logistic", paste0("(learner_model_param.*", key, "\":\")[0-9]+"),
      paste0("\\1", value)
    )
  }
  expect_refusal(xgboost("num_class", "2000000000"), "outputs; the limit is 65536", "limit")
  expect_refusal(xgboost("num_feature", "1e12"), "features", "limit")
  expect_refusal(
    edited("lightgbm", "huber", "num_leaves=5", "num_leaves=2000000000"), "`leaf_value`"
  )
  expect_refusal(charToRaw(paste0("{\"a\":", strrep("[", 1e6))), "128 levels", "limit")
  expect_refusal(charToRaw(paste0("{i\001a", strrep("[", 1e6))), "128 levels", "limit")
  expect_refusal(c(charToRaw("{i\001a[$d#L"), as.raw(rep(127, 8))), "length")
  treelite <- stored_cases("treelite")$forest$model
  expect_refusal(replace(treelite, 33:40, as.raw(127)), "ends too soon")
})

test_that("damaged models give our errors or predict, and never crash", {
  set.seed(1)
  seeds <- fuzz_seeds()
  for (name in names(seeds)) {
    outcomes <- fuzz_model(seeds[[name]], if (on_gpu()) 4 else 12)
    expect_identical(setdiff(outcomes, c("used", "refused")), character(), label = name)
    expect_true("refused" %in% outcomes)
  }
})

# ---- Saved forests ----

test_that("a saved forest predicts in a new process, on that process's device", {
  model <- stored_forest("catboost", "combinations", device = "cpu")
  result <- in_new_process(predict(forest, data), data = model[c("forest", "data")])
  expect_close(result, model$case$expected[[1]]$value, 1e-9)
  expect_identical(attr(result, "gpu_fallback"), paste0(place(), "_predict"))
})

test_that("forests saved in format 1 give their libraries' predictions", {
  cases <- readRDS(test_path("fixtures", "forests-v1.rds"))
  for (name in names(cases)) {
    expect_identical(cases[[name]]$forest$format, 1L)
    expect_like_library(cases[[name]], name, cases[[name]]$forest)
  }
  expect_gt(length(cases), 10)
})

test_that("a forest of format 1 says how to get SHAP values, and then has them", {
  cases <- readRDS(test_path("fixtures", "forests-v1.rds"))
  case <- Find(function(case) case$forest$model$source == "XGBoost", cases)
  expect_error(
    predict(case$forest, case$data, "contrib"), "format 1.*data = ", class = "gpuarray_argument"
  )
  counted <- gpu_forest(case$forest, data = case$data)
  expect_identical(counted$format, 2L)
  raw <- c(plain(predict(case$forest, case$data, "raw")))
  sums <- function(values) c(rowSums(plain(values), dims = length(dim(values)) - 1))
  expect_close(sums(predict(counted, case$data, "contrib")), raw, 2e-6)
  expect_close(sums(predict(case$forest, case$data, "contrib", background = case$data)), raw, 2e-6)
})

test_that("forests saved in format 2 give their libraries' predictions and SHAP values", {
  cases <- readRDS(test_path("fixtures", "forests-v2.rds"))
  for (name in names(cases)) {
    expect_identical(cases[[name]]$forest$format, 2L)
    if (name != "workflow" || requireNamespace("workflows", quietly = TRUE)) {
      expect_like_library(cases[[name]], name, cases[[name]]$forest)
    }
  }
  expect_gt(length(cases), 8)
})

test_that("a forest from a later version, or a damaged one, is refused", {
  model <- stored_forest("lightgbm", "huber")
  reloaded <- function(change) change(unserialize(serialize(model$forest, NULL)))
  later <- reloaded(function(forest) replace(forest, "format", 3L))
  expect_error(predict(later, model$data), "format 3.*update", class = "gpuarray_format")
  expect_error(
    print(reloaded(function(forest) replace(forest, "model", 1))), "damaged",
    class = "gpuarray_format"
  )
})

test_that("a forked child predicts with its parent's forest, on the CPU", {
  model <- stored_forest("lightgbm", "huber", device = gpu_device(gpu_zeros(1)))
  rows <- rep_len(seq_len(nrow(model$data)), 2000)
  predict(model$forest, model$data[rows, ])
  result <- parallel::mccollect(
    parallel::mcparallel(predict(model$forest, model$data[rows, ]))
  )[[1]]
  expect_close(result, model$case$expected[[1]]$value[rows], 1e-14)
  expect_identical(attr(result, "gpu_fallback"), "cpu_predict")
})
