# Times the installed gpuarray's forests against their own libraries, and prints Markdown tables.
#
#   Rscript tools/benchmark_forest.R [--models=xgboost,lightgbm,...] [--runs=7] [--scale=1]
#     [--rows=N] [--lanes=all|cpu|gpu|none] [--store=FOLDER]
#
# The lanes are host data on the CPU and, if there is a GPU, host data on it and data that stays on
# it. FOLDER keeps the trained models between runs. Its *-forest.rds files are enough to time a host
# that lacks the libraries. A missed target is reported, and is not a failure. docs/performance.md
# has the method.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "benchmark", "harness.R"))
source(file.path(dirname(script), "benchmark", "forests.R"))

flags <- parse_flags(list(
  models = paste(names(benchmark_forests), collapse = ","), runs = "7", scale = "1",
  rows = "", lanes = "all", store = tempdir()
))
chosen <- match.arg(strsplit(flags$models, ",")[[1]], names(benchmark_forests), several.ok = TRUE)
runs <- as.integer(flags$runs)
scale <- as.double(flags$scale)
row_count <- if (flags$rows == "") max(ceiling(1e5 * scale), 100) else whole_flag(flags, "rows")
lanes <- chosen_flag(flags, "lanes", c("all", "cpu", "gpu", "none"))
dir.create(flags$store, showWarnings = FALSE, recursive = TRUE)
gpu_options(threads = 2)
report_machine()

#' Read a stored value, or make and store it
#' @param name,kind Strings.
#' @param make An expression.
stored <- function(name, kind, make) {
  path <- file.path(flags$store, paste0(name, "-", scale, "-", kind, ".rds"))
  if (!file.exists(path) && !is.null(make)) {
    saveRDS(make, path, compress = kind == "forest")
  }
  if (file.exists(path)) readRDS(path)
}

#' @param name String.
#' @param spec One of `benchmark_forests`.
#' @return The fitted model, or `NULL` without its library.
fitted_model <- function(name, spec) {
  if (requireNamespace(sub("-.*", "", name), quietly = TRUE)) {
    stored(name, "model", {
      set.seed(1)
      training <- spec$rows(max(spec$training_rows * scale, 500))
      spec$train(training$x, training$y, ceiling(spec$trees * sqrt(scale)))
    })
  }
}

#' @inheritParams fitted_model
#' @param model `NULL`, or the fitted model.
#' @param forest Its forest.
#' @param x The rows to predict.
cpu_lane <- function(name, spec, model, forest, x) {
  on_cpu <- gpu_forest(forest, device = "cpu")
  ours <- function(rows) function() predict(on_cpu, rows)
  peer <- function(rows) function() if (!is.null(model)) spec$predict(model, rows)
  # The pause lets the peer's idle threads stop spinning.
  many <- alternating_medians(list(ours(x), peer(x)), runs, warm_up = 1, pause = 0.05)
  row <- x[1, , drop = FALSE]
  one <- c(
    alternating_medians(list(ours(row)), runs, ceiling(1000 * scale)),
    alternating_medians(list(peer(row)), 3)
  )
  import <- NA
  if (is.null(model)) {
    many[2] <- one[2] <- NA
  } else {
    stopifnot(all.equal(c(ours(x)()), unname(c(peer(x)())), tolerance = 1e-9))
    import <- alternating_medians(
      list(function() gpu_forest(model, device = "cpu")), 3, warm_up = 0
    )
  }
  rbind(
    result_row(name, many[1], many[2], many[2] / many[1], spec$target, "x"),
    result_row(
      paste(name, "one row"), one[1], one[2], one[1] * 1e6, if (is.matrix(x)) 50 else NA, "us", TRUE
    ),
    result_row(
      paste(name, "import"), import, NA, import, if (name == "xgboost") 2 else NA, "s", TRUE
    )
  )
}

#' Resident rows are ten times the host's, with categories as numbers
#' @inheritParams cpu_lane
gpu_lanes <- function(name, spec, forest, x) {
  on_gpu <- gpu_forest(forest, device = "cuda")
  numbers <- if (is.matrix(x)) x else sapply(x, function(column) as.double(as.vector(column)))
  resident <- gpu_array(numbers[rep(seq_len(nrow(x)), 10), ], device = "cuda")
  stopifnot(
    attr(predict(on_gpu, resident), "gpu_fallback") == "gpu_predict",
    all.equal(c(predict(on_gpu, x)), c(predict(forest, numbers, devices = "cpu")))
  )
  seconds <- alternating_medians(
    list(function() predict(on_gpu, x), function() predict(on_gpu, resident)), runs
  )
  rates <- c(nrow(x), nrow(resident)) / seconds / 1e6
  rbind(
    result_row(paste(name, "host in and out"), seconds[1], NA, rates[1], NA, "million rows/s"),
    result_row(
      paste(name, "device in and out"), seconds[2], NA, rates[2], c(spec$gpu_target, NA)[1],
      "million rows/s"
    ),
    if (name == "xgboost" && length(forest$model$covers) > 0) gpu_explanations(on_gpu, resident)
  )
}

#' The target is 1,000 times the 300 rows a second that XGBoost 3.2 explains on two cores
#' @param forest A forest on a GPU.
#' @param x A GPUArray.
gpu_explanations <- function(forest, x) {
  rounds <- min(summary(forest)$rounds, 100)
  x <- x[seq_len(nrow(x) / 10), ]
  explain <- function(rows, ...) predict(forest, rows, "contrib", ntree_end = rounds, ...)
  stopifnot(
    all.equal(c(gpu_read(explain(x[1:2, ]))), c(explain(gpu_read(x[1:2, ]), devices = "cpu")))
  )
  seconds <- alternating_medians(list(function() explain(x)), runs)
  result_row(
    "xgboost SHAP values, 100 trees", seconds, NA, nrow(x) / seconds / 1e6, 0.3, "million rows/s"
  )
}

cases <- Filter(length, lapply(chosen, function(name) {
  spec <- benchmark_forests[[name]]
  model <- fitted_model(name, spec)
  forest <- stored(name, "forest", if (!is.null(model)) gpu_forest(model, device = "cpu"))
  if (is.null(forest)) {
    message("skipping ", name, ": its library is not installed, and no forest is stored")
    return(NULL)
  }
  set.seed(2)
  list(name = name, spec = spec, model = model, forest = forest, x = spec$rows(row_count)$x)
}))
if (length(cases) == 0) {
  stop("there was no model to time", call. = FALSE)
}
if (lanes == "gpu" || (lanes == "all" && gpu_available())) {
  report("Forests on the GPU")
  for (case in cases) {
    report_rows(gpu_lanes(case$name, case$spec, case$forest, case$x))
  }
}
if (lanes %in% c("all", "cpu")) {
  report("Forests on the CPU, 2 threads, host in and out; the peer is the library")
  for (case in cases) {
    report_rows(do.call(cpu_lane, case))
  }
}
