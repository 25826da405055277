#' Predict with a forest
#'
#' `predict()` gives one result, `gpu_staged_predict()` one after every `eval_period` rounds in a
#' single pass over the trees, and `gpu_leaf_indexes()` the leaves.
#'
#' The types are these, with CatBoost's names for them in brackets.
#'
#' * `response`: with the link applied. Classifiers give probabilities, and binary ones only the
#'   second class's. A ranger survival forest gives survival at each time.
#' * `raw` (`RawFormulaVal`): before the link; margins, vote shares or cumulative hazards. As in
#'   LightGBM, its `rf` models give the sum, not the mean.
#' * `prob` (`Probability`, `MultiProbability`): a column for each class. Under CatBoost's names a
#'   binary model gives only the second, as it does there.
#' * `log_prob` (`LogProbability`): their logarithms.
#' * `class` (`Class`): the likeliest class, and the first of tied ones. If the model has labels it
#'   is a factor, or in a GPUArray the factor's codes; otherwise the library's number for it.
#' * `exponent` (`Exponent`): `exp()` of the raw score.
#' * `uncertainty` (`RMSEWithUncertainty`): the mean and variance, from such a CatBoost model.
#' * `leaf`: rows x trees, with the library's own number for each leaf.
#' * `per_tree`: rows x trees, with each leaf's value or the class that it votes for. Vector leaves
#'   give rows x outputs x trees.
#'
#' Columns are matched by name when the model and `newdata` both have names, and otherwise in order.
#' In a data frame, factors and text are matched by label; see [gpu_forest()]. In a matrix or a
#' GPUArray, a factor's column holds the library's codes. Entries that a sparse matrix leaves out
#' are missing for XGBoost and Treelite, and 0 for the others.
#'
#' Missing values go where the library sends them. randomForest has no rule for them, nor ranger in
#' a `"partition"` factor, so such a row gives `NA`.
#'
#' A GPUArray is predicted on its own device, and none of it is copied to the host. Host data goes
#' to a GPU in chunks, so it may be larger than that device's memory. A row's result
#' does not depend on the other rows, or on the number of threads or GPUs. Runs of over two seconds
#' show their progress if `getOption("gpuarray.progress", interactive())` is `TRUE`, and any can be
#' interrupted.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param object,forest A [gpu_forest()].
#' @param newdata A numeric matrix, data frame, sparse Matrix or GPUArray, or one row as a vector.
#' @param type String; see above.
#' @param ntree_start,ntree_end Whole numbers: the boosting rounds to use, from 0 and with the end
#'   excluded. In a random forest each tree is a round. `NULL` ends where the library would: at the
#'   best round after early stopping, and otherwise at the last.
#' @param output String. `"auto"` answers a GPUArray with a GPUArray, and host data with R data;
#'   `"host"` and `"device"` choose.
#' @param devices `NULL`; or the GPUs that are to share the rows and work at the same time, as a
#'   character vector of names, a vector of numbers from 0, or `"all"`; or `"cpu"`.
#' @param cluster `NULL`, or a cluster from [parallel::makeCluster()] or `mirai::make_cluster()`
#'   whose workers are to share the rows. They need gpuarray, and each applies `devices` to its own
#'   machine. Each is sent the forest once, and keeps the last four. A lost worker gives an error of
#'   class `gpuarray_cluster`. Rows travel through the host, and a GPUArray result has the route of
#'   its upload.
#' @param eval_period Whole number: the rounds in each stage but the last.
#' @param ... For `predict()`, nothing. For the others, its `ntree_start`, `ntree_end`, `output`,
#'   `devices` and `cluster`.
#' @return A vector if a row has one result, and otherwise a matrix with a row for each. Its
#'   attribute `gpu_fallback` is `"gpu_predict"` or `"cpu_predict"`; [gpu_trace()] gives the reason.
#'   `gpu_staged_predict()` gives a list of these.
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' flowers <- iris[c(1, 51, 101), ]
#' predict(forest, flowers, type = "class")
#' predict(forest, gpu_array(flowers[1:4]), type = "raw", ntree_end = 5)
#' gpu_leaf_indexes(forest, flowers, ntree_end = 2)
#' gpu_staged_predict(forest, flowers, eval_period = 5)
#' @importFrom stats predict
#' @export
predict.gpu_forest <- function(object, newdata, type = "response", ntree_start = 0,
                               ntree_end = NULL, output = "auto", devices = NULL, cluster = NULL,
                               ...) {
  if (...length() > 0L) {
    refuse_arguments(...)
  }
  if (missing(newdata)) {
    abort("argument", "`newdata` is missing; a forest does not keep its training data")
  }
  predict_stages(
    object, newdata, type, NULL, ntree_start, ntree_end, output, devices, cluster
  )[[1L]]
}

#' @rdname predict.gpu_forest
#' @export
gpu_staged_predict <- function(forest, newdata, type = "response", eval_period = 1, ...) {
  checked_count(eval_period, "eval_period")
  if (identical(type, "leaf") || identical(type, "per_tree")) {
    abort("argument", "`type` is \"", type, "\", which has no stages; use predict()")
  }
  predict_stages(forest, newdata, type, eval_period, ...)
}

#' @rdname predict.gpu_forest
#' @export
gpu_leaf_indexes <- function(forest, newdata, ...) {
  predict_stages(forest, newdata, "leaf", NULL, ...)[[1L]]
}

#' Another library's argument, such as `outputmargin`, must not be ignored
#' @param ... Arguments that are not ours.
#' @noRd
refuse_arguments <- function(...) {
  abort(
    "argument", "a forest's prediction does not take ", listing(...names() %||% "more arguments"),
    "; see ?predict.gpu_forest for `type`, `ntree_start` and `ntree_end`"
  )
}

#' @inheritParams predict.gpu_forest
#' @param period `NULL` for one stage, or a whole number of rounds.
#' @return A list with a result for each stage.
#' @noRd
predict_stages <- function(forest, newdata, type, period, ntree_start = 0, ntree_end = NULL,
                           output = "auto", devices = NULL, cluster = NULL, ...) {
  if (...length() > 0L) {
    refuse_arguments(...)
  }
  if (isS4(newdata) && inherits(newdata, "denseMatrix")) {
    newdata <- as.matrix(newdata)
  }
  plan <- prediction_plan(
    forest, newdata,
    list(type = type, period = period, start = ntree_start, end = ntree_end, output = output)
  )
  result <- if (is.null(cluster)) {
    .Call(C_predict, forest, plan, newdata, if (!is.null(devices)) device_names(devices))
  } else {
    predict_on_cluster(cluster, forest, plan, newdata, devices)
  }
  shape <- plan$shape
  if (!plan$to_host || length(plan$rounds) > 2L) {
    return(split_stages(result, length(plan$rounds) - 1L, shape))
  }
  # Done here, where nothing else refers to the result, so that it is not copied.
  if (!is.null(shape$levels)) {
    storage.mode(result) <- "integer"
  }
  for (name in names(shape)) {
    attr(result, name) <- shape[[name]]
  }
  list(result)
}

#' @param result The flat results of all stages: a GPUArray or a host vector.
#' @param stages Whole number.
#' @param shape List of one stage's attributes.
#' @noRd
split_stages <- function(result, stages, shape) {
  size <- length(result) / stages
  family <- sub("^[a-z]+_", "", attr(result, "gpu_fallback"))
  lapply(seq_len(stages) - 1, function(stage) {
    if (is.GPUArray(result)) {
      part <- if (stages > 1L) strided(result, "predict", size, 1, stage * size) else result
      return(reshaped(part, dim = shape$dim, dimnames = shape$dimnames, family = family))
    }
    part <- result[stage * size + seq_len(size)]
    part <- if (is.null(shape$levels)) part else as.integer(part)
    attributes(part) <- c(shape, attributes(result))
    part
  })
}

#' @inheritParams predict.gpu_forest
#' @return `NULL` or a character vector.
#' @noRd
device_names <- function(devices) {
  if (is.null(devices)) {
    return(NULL)
  }
  if (identical(devices, "all")) {
    found <- gpu_devices()
    return(if (any(found$usable)) found$device[found$usable])
  }
  if (are_counts(devices)) {
    return(paste0("cuda:", whole_text(devices)))
  }
  if (!is.character(devices) || length(devices) == 0L) {
    abort(
      "device", "`devices` is ", describe(devices), "; it must be names such as \"cuda:0\", GPU ",
      "numbers from 0, or \"all\""
    )
  }
  devices
}

#' Show how far a long operation is. C calls it.
#' @param done Number from 0 to 1.
#' @noRd
report_progress <- function(done) {
  if (isTRUE(getOption("gpuarray.progress", interactive()))) {
    message(sprintf("\rPredicting: %3.0f%%", floor(100 * done)), appendLF = done >= 1)
  }
}
