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
#' * `quantiles`: rows x `quantiles`, from a ranger fit with `quantreg = TRUE`.
#' * `contrib` and `interaction`: SHAP values; see below.
#' * `leaf`: rows x trees, with the library's own number for each leaf.
#' * `per_tree`: rows x trees, with each leaf's value or the class that it votes for. Vector leaves
#'   give rows x outputs x trees.
#'
#' Columns are matched by name when the model and `newdata` both have names, and otherwise in order.
#' In a data frame, factors and text are matched by label; see [gpu_forest()]. In a matrix or a
#' GPUArray, a factor's column holds the library's codes, which [gpu_encode()] gives. Numbers that
#' can only be labels, or [data.matrix()]'s codes where the model has others, are an error of class
#' `gpuarray_levels`; those that may be either give a warning. Entries that a sparse matrix leaves
#' out are missing for XGBoost and Treelite, and 0 for the others.
#'
#' Missing values go where the library sends them, and in rpart by its surrogate splits.
#' randomForest has no rule for them, nor ranger in a `"partition"` factor, so such a row gives
#' `NA`.
#'
#' A GPUArray is predicted on its own device, and its rows are not copied to the host. Host data
#' goes to a GPU in chunks, so it may be larger than that device's memory. A row's result does not
#' depend on the other rows, or on the number of threads or GPUs.
#'
#' Any run can be interrupted. Those of over two seconds show their progress if
#' `getOption("gpuarray.progress", interactive())` is `TRUE`.
#'
#' @section SHAP values:
#' `type = "contrib"` shares a row's raw score among the features. The result is rows x (features +
#' 1), or rows x outputs x (features + 1). The last column is the baseline, and a row's values add
#' up to its raw score. `type = "interaction"` has the last axis twice: half of each pair's joint
#' effect is on either side of the diagonal, and a feature's row adds up to its SHAP value. Both are
#' exact.
#'
#' By default the values are *path-dependent*, as the libraries' own are. A feature that is left out
#' follows both sides of its splits, in the shares that the training rows did. For ranger and
#' randomForest, give those rows as `gpu_forest(data = )`.
#'
#' With `background` they are *interventional*. A feature that is left out takes its value from each
#' background row in turn, and the baseline is those rows' mean raw score. The time grows with their
#' number, and about 100 are usually enough.
#'
#' Linear leaves have no exact values, and are refused with the class `gpuarray_unsupported`. A
#' CatBoost split on a combination of features is shared equally among them, as CatBoost shares it;
#' such a model has no interactions or interventional values. Where a surrogate decides an rpart
#' split, path-dependent values credit the split's own feature, and interventional ones the features
#' that were read. [shapviz.gpu_forest()] draws the values.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param object,forest A [gpu_forest()].
#' @param newdata A numeric matrix, data frame, sparse Matrix or GPUArray; or one row as a vector
#'   or a list.
#' @param type String; see above.
#' @param ntree_start,ntree_end Whole numbers: the boosting rounds to use, from 0 and with the end
#'   excluded. In a random forest each tree is a round. `NULL` ends where the library would: at the
#'   best round after early stopping, and otherwise at the last.
#' @param output String. `"auto"` answers a GPUArray with a GPUArray, and host data with R data;
#'   `"host"` and `"device"` choose. `"plain"` is R data with the row names of `newdata` and no
#'   route attribute.
#' @param devices `NULL`; or the GPUs that are to share the rows and work at the same time, as a
#'   character vector of names, a vector of numbers from 0, or `"all"`; or `"cpu"`.
#' @param cluster `NULL`, or a cluster from [parallel::makeCluster()] or `mirai::make_cluster()`
#'   whose workers are to share the rows. They need gpuarray, and each applies `devices` to its own
#'   machine. Each is sent the forest once, and keeps the last four. A lost worker gives an error of
#'   class `gpuarray_cluster`. Rows travel through the host, and a GPUArray result has the route of
#'   its upload.
#' @param base_margin `NULL`; or for a boosted model, numbers with a row for each of `newdata` and a
#'   column for each output. As in XGBoost, they replace the model's intercept. A LightGBM model, or
#'   a gbm model with an offset, has no intercept apart from its trees, so there they are just
#'   added.
#' @param missing A number that stands for a missing value, as `NA` always does.
#' @param background `NULL`, or rows as for `newdata`, which make SHAP values interventional.
#' @param quantiles `NULL` for 0.1, 0.5 and 0.9; or a numeric vector of probabilities.
#' @param eval_period Whole number: the rounds in each stage but the last.
#' @param ... For `predict()`, nothing. For the others, its `ntree_start`, `ntree_end`, `output`,
#'   `devices`, `cluster`, `base_margin` and `missing`.
#' @return A vector if a row has one result, and otherwise a matrix with a row for each. Its
#'   attribute `gpu_fallback` is `"gpu_predict"` or `"cpu_predict"`; [gpu_trace()] gives the reason.
#'   `gpu_staged_predict()` gives a list of these.
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' flowers <- iris[c(1, 51, 101), ]
#' predict(forest, flowers, type = "class")
#' predict(forest, gpu_array(flowers[1:4]), type = "raw", ntree_end = 5)
#' predict(forest, flowers, type = "contrib")[, 3, ]
#' gpu_leaf_indexes(forest, flowers, ntree_end = 2)
#' gpu_staged_predict(forest, flowers, eval_period = 5)
#' @importFrom stats predict
#' @export
predict.gpu_forest <- function(object, newdata, type = "response", ntree_start = 0,
                               ntree_end = NULL, output = "auto", devices = NULL, cluster = NULL,
                               ..., base_margin = NULL, missing = NA, background = NULL,
                               quantiles = NULL) {
  if (missing(newdata)) {
    abort("argument", "`newdata` is missing; a forest does not keep its training data")
  }
  # Gathering the other arguments takes as long as predicting one row.
  asked <- if (nargs() > 3L - missing(type)) {
    asking(
      ntree_start, ntree_end, output, devices, cluster, ..., base_margin = base_margin,
      missing = missing, background = background, quantiles = quantiles
    )
  }
  predict_stages(object, newdata, type, NULL, asked)
}

#' @rdname predict.gpu_forest
#' @export
gpu_staged_predict <- function(forest, newdata, type = "response", eval_period = 1, ...) {
  checked_count(eval_period, "eval_period")
  if (isTRUE(type %in% c("leaf", "per_tree", "quantiles", explaining_types))) {
    abort("argument", "`type` is \"", type, "\", which has no stages; use predict()")
  }
  predict_stages(forest, newdata, type, eval_period, asking(...))
}

#' @rdname predict.gpu_forest
#' @export
gpu_leaf_indexes <- function(forest, newdata, ...) {
  predict_stages(forest, newdata, "leaf", NULL, asking(...))
}

#' @inheritParams predict.gpu_forest
#' @return A list of the `settings` that a plan depends on, and the other arguments.
#' @noRd
asking <- function(ntree_start = 0, ntree_end = NULL, output = "auto", devices = NULL,
                   cluster = NULL, ..., base_margin = NULL, missing = NA, background = NULL,
                   quantiles = NULL) {
  # Another library's argument, such as `outputmargin`, must not be ignored.
  if (...length() > 0L) {
    abort(
      "argument", "a forest's prediction does not take ", listing(...names() %||% "more arguments"),
      "; see ?predict.gpu_forest for `type`, `ntree_start` and `ntree_end`"
    )
  }
  list(
    settings = list(
      start = ntree_start, end = ntree_end, output = output, missing = missing,
      quantiles = quantiles, has_background = !is.null(background)
    ),
    devices = devices, cluster = cluster, margins = base_margin, background = background
  )
}

#' @inheritParams predict.gpu_forest
#' @param period `NULL` for one result, or a whole number of rounds for a list of them.
#' @param asked What `asking()` gives, or `NULL` for its defaults.
#' @noRd
predict_stages <- function(forest, newdata, type, period, asked) {
  serial <- .Call(C_forest_serial, forest)
  model <- .subset2(forest, "model")
  is_ready <- is.numeric(newdata) && length(model$preparation) == 0L
  data <- if (is_ready) newdata else prepared_data(model, newdata)
  plan <- prediction_plan(forest, data, list(serial, type, period, asked$settings))
  if (!is.null(plan$input$doubts)) {
    check_codes(plan$input, data)
  }
  result <- if (is.null(asked)) {
    .Call(C_predict, forest, plan, data, NULL, NULL)
  } else {
    predict_as_asked(forest, plan, data, asked)
  }
  shape <- plan$shape
  if (plan$is_plain) {
    shape <- plain_shape(shape, row_names_of(newdata, plan$input$rows))
  }
  if (!is.null(period)) {
    return(split_stages(result, length(plan$rounds) - 1L, shape))
  }
  if (!plan$to_host) {
    return(split_stages(result, 1L, shape)[[1L]])
  }
  # Done here, where nothing else refers to the result, so that it is not copied.
  if (!is.null(shape$levels)) {
    storage.mode(result) <- "integer"
  }
  for (name in names(shape)) {
    attr(result, name) <- shape[[name]]
  }
  result
}

#' @inheritParams predict_stages
#' @param plan A `prediction_plan()`.
#' @return The flat result.
#' @noRd
predict_as_asked <- function(forest, plan, newdata, asked) {
  given <- list(
    margins = if (!is.null(asked$margins)) checked_margins(forest, asked$margins, plan$input$rows),
    background = if (!is.null(asked$background)) {
      background_values(forest, asked$background, plan$missing)
    }
  )
  if (is.null(asked$cluster)) {
    .Call(C_predict, forest, plan, newdata, given, device_names(asked$devices))
  } else {
    predict_on_cluster(asked$cluster, forest, plan, newdata, given, asked$devices)
  }
}

#' @inheritParams split_stages
#' @param row_names `NULL` or a character vector.
#' @return The attributes with those names, and one that removes the route.
#' @noRd
plain_shape <- function(shape, row_names) {
  if (is.null(shape[["dim"]])) {
    shape$names <- row_names
  } else if (!is.null(row_names)) {
    shape$dimnames <- shape$dimnames %||% vector("list", length(shape$dim))
    shape$dimnames[[1L]] <- row_names
  }
  c(shape, list(gpu_fallback = NULL))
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
    attributes(part) <- c(attributes(result), shape)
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
