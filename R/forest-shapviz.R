# A forest's SHAP values in the form that shapviz draws.

# nolint start: object_name_linter.

#' Draw a forest's SHAP values with shapviz
#'
#' With this method `shapviz::shapviz()` takes a forest, as it takes an XGBoost model. Its result
#' goes to `sv_waterfall()`, `sv_importance()`, `sv_dependence()` and shapviz's other plots.
#'
#' @param object A [gpu_forest()].
#' @param X_pred The rows to explain, as for [predict.gpu_forest()].
#' @param X `NULL`, or a matrix or data frame of the values to show. By default they are the model's
#'   own columns of `X_pred`, after any recipe or formula.
#' @param which_class `NULL`, or the number or name of one output.
#' @param collapse `NULL`, or a named list of columns to add up, such as one factor's indicators.
#' @param interactions Logical scalar: whether to compute them too.
#' @param ... For [predict.gpu_forest()], such as `background`.
#' @return A `shapviz`; or for several outputs an `mshapviz`, with one for each.
#' @examplesIf requireNamespace("shapviz", quietly = TRUE)
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' shapviz::sv_importance(shapviz::shapviz(forest, iris, which_class = 3), "beeswarm")
#' @exportS3Method shapviz::shapviz
shapviz.gpu_forest <- function(object, X_pred, X = NULL, which_class = NULL, collapse = NULL,
                               interactions = FALSE, ...) {
  parts <- shapviz_parts(object, X_pred, X, which_class, interactions, ...)
  drawn <- lapply(parts, function(part) {
    shapviz::shapviz(
      part$values, X = part$shown, baseline = part$baseline, collapse = collapse,
      S_inter = part$pairs
    )
  })
  if (length(drawn) == 1L) drawn[[1L]] else shapviz::mshapviz(drawn)
}

#' @inheritParams shapviz.gpu_forest
#' @return A list with, for each output, its `values`, `baseline`, `pairs` and the data `shown`.
#' @noRd
shapviz_parts <- function(object, X_pred, X, which_class, interactions, ...) {
  model <- model_of(object)
  shown <- shown_columns(object, model, X_pred)
  kept <- which(!is.na(names(shown)))
  names <- names(shown)[kept]
  outputs <- seq_along(model$start)
  is_named <- length(model$output_names) > 0L
  names(outputs) <- if (is_named) model$output_names else paste0("Class_", outputs)
  chosen <- if (is.null(which_class)) outputs else outputs[which_class]
  if (anyNA(chosen) || length(chosen) == 0L) {
    abort(
      "argument", "`which_class` must be the number or name of one of ", listing(names(outputs))
    )
  }
  explain <- function(type, sides) {
    values <- predict(object, X_pred, type, output = "plain", ...)
    array(values, c(nrow(shown), length(outputs), rep(model$features + 1L, sides)))
  }
  values <- explain("contrib", 1L)
  pairs <- if (isTRUE(interactions)) explain("interaction", 2L)
  lapply(chosen, function(k) {
    list(
      values = matrix(values[, k, kept], nrow(shown), dimnames = list(NULL, names)),
      baseline = stats::na.omit(values[, k, model$features + 1L])[1L], shown = X %||% shown[kept],
      pairs = if (!is.null(pairs)) {
        array(
          pairs[, k, kept, kept], c(nrow(shown), length(kept), length(kept)),
          list(NULL, names, names)
        )
      }
    )
  })
}

# nolint end

#' The model's features in a data frame, with their labels, under the data's own names
#' @inheritParams forest_input
#' @noRd
shown_columns <- function(forest, model, newdata) {
  newdata <- suppressWarnings(prepared_data(model, newdata))
  input <- suppressWarnings(data_layout(forest, model, newdata))
  if (!is.data.frame(newdata)) {
    values <- matrix(gpu_read(as.matrix(newdata)), input$rows, input$columns)
    names <- column_names(newdata) %||% model$feature_names
    newdata <- as.data.frame(`colnames<-`(values, if (length(names) == input$columns) names))
  }
  columns <- input$positions %||% seq_len(model$features)
  shown <- list2DF(.subset(newdata, columns), input$rows)
  # CatBoost may have dropped a feature, which then has no name.
  names(shown) <- replace(names(newdata)[columns], which(is.na(model$feature_names)), NA)
  shown
}
