# Times the installed gpuarray's SHAP values against the libraries' own, and prints Markdown tables.
#
#   Rscript tools/benchmark_shap.R [--runs=5] [--scale=1] [--python=PATH]
#
# PATH is Python 3.12 or later. With it, XGBoost 3.3 and onnxruntime are installed and timed too. A
# missed target is reported, and is not a failure. docs/performance.md has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- file.path(dirname(script), "benchmark")
source(file.path(folder, "harness.R"))
source(file.path(folder, "forests.R"))

flags <- parse_flags(list(runs = "5", scale = "1", python = ""))
runs <- whole_flag(flags, "runs")
scale <- as.double(flags$scale)
invisible(start_benchmark("cpu"))

training <- numeric_rows(1e5 * scale)
x <- training$x[, 1:30]
y <- training$y
first <- function(rows) x[seq_len(ceiling(rows * scale)), , drop = FALSE]
models <- list(
  xgboost = xgboost::xgb.train(
    list(max_depth = 8, eta = 0.1, nthread = 2), xgboost::xgb.DMatrix(x, y), 100
  ),
  lightgbm = lightgbm::lgb.train(
    list(objective = "regression", max_depth = 8, num_leaves = 256, num_threads = 2, verbose = -1),
    lightgbm::lgb.Dataset(x, label = y), 100
  ),
  catboost = train_catboost(x, y, 100, depth = 8)
)
forests <- lapply(models, gpu_forest)

#' @param case,library,type Strings.
#' @param rows Matrix.
#' @param own Function of those rows: the library's values.
#' @param target Number.
versus_library <- function(case, library, type, rows, own, target) {
  calls <- list(function() predict(forests[[library]], rows, type), function() own(rows))
  stopifnot(all.equal(c(calls[[1]]()), c(calls[[2]]()), tolerance = 1e-5))
  seconds <- alternating_medians(calls, runs, warm_up = 0, pause = 0.05)
  result_row(case, seconds[1], seconds[2], seconds[2] / seconds[1], target, "x")
}

#' @param case,peer Strings.
#' @param count Whole number: the peer's rows or calls.
#' @param ours Function of no arguments.
#' @param ask The function from `start_peers()`.
versus_python <- function(case, peer, count, ours, ask) {
  stopifnot(all.equal(mean(abs(ours())), ask(peer, count)[2], tolerance = 1e-4))
  times <- replicate(runs, c(rested(seconds_per_call(ours)), rested(ask(peer, count)[1])))
  seconds <- apply(times, 1, median)
  result_row(case, seconds[1], seconds[2], seconds[2] / seconds[1], NA, "x")
}

catboost_values <- function(rows) {
  pool <- catboost::catboost.load_pool(rows)
  catboost::catboost.get_feature_importance(models$catboost, pool, "ShapValues", thread_count = 2)
}
timed <- function(case, fn, batch = 1, target = NA) {
  seconds <- alternating_medians(list(fn), runs, batch)
  result_row(case, seconds, NA, if (batch > 1) seconds * 1e6 else NA, target, "us", TRUE)
}
row <- x[1, , drop = FALSE]
report(
  "SHAP values on the CPU, 2 threads; the peer is the library",
  versus_library(
    "XGBoost 3.2, 1,000 rows", "xgboost", "contrib", first(1000),
    function(rows) predict(models$xgboost, rows, predcontrib = TRUE), 20
  ),
  versus_library(
    "Its interactions, 32 rows", "xgboost", "interaction", first(32),
    function(rows) predict(models$xgboost, rows, predinteraction = TRUE), 50
  ),
  versus_library(
    "LightGBM, 1,000 rows", "lightgbm", "contrib", first(1000),
    function(rows) predict(models$lightgbm, rows, type = "contrib"), 20
  ),
  versus_library("CatBoost, 100,000 rows", "catboost", "contrib", x, catboost_values, 1),
  timed("One row's values", function() predict(forests$xgboost, row, "contrib")),
  timed("100 rows against 100 background rows", function() {
    predict(forests$xgboost, first(100), "contrib", background = utils::tail(x, 100))
  }),
  timed("Predicting one row", function() predict(forests$xgboost, row), 2000, 25)
)

if (nzchar(flags$python)) {
  files <- tempfile(fileext = c(".json", ".bin"))
  xgboost::xgb.save(models$xgboost, files[1])
  writeBin(c(x), files[2])
  peers <- start_peers(
    folder, "explanation_peers.py",
    c("xgboost-cpu==3.3.0", "onnxruntime", "onnxmltools", "packaging"),
    files, base = flags$python
  )
  explain <- function(rows, type) function() predict(forests$xgboost, rows, type)
  one_at_a_time <- function() {
    for (i in 1:2000) value <- predict(forests$xgboost, row)
    value
  }
  report_rows(rbind(
    versus_python(
      "XGBoost 3.3, 1,000 rows", "xgboost", nrow(first(1000)), explain(first(1000), "contrib"),
      peers$ask
    ),
    versus_python(
      "Its interactions, 32 rows", "interactions", nrow(first(32)),
      explain(first(32), "interaction"), peers$ask
    ),
    versus_python("onnxruntime, one row 2,000 times", "onnxruntime", 2000, one_at_a_time, peers$ask)
  ))
  invisible(peers$stop())
}
