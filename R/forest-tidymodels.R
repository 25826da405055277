# parsnip fits and workflows: an engine's model, with what they do before and after it.

parsnip_engines <- c("xgboost", "lightgbm", "ranger", "randomForest", "rpart")

#' @param workflow A `workflow`.
#' @noRd
read_workflow <- function(workflow) {
  if (!isTRUE(workflow[["trained"]])) {
    unsupported("a workflow that has not been fitted", "call fit() on it first")
  }
  if (length(workflow[["post"]][["actions"]]) > 0L) {
    unsupported("a workflow with a postprocessor", "remove it, and apply it to the predictions")
  }
  mold <- workflow[["pre"]][["mold"]]
  training <- mold[["predictors"]]
  model <- read_parsnip(workflow[["fit"]][["fit"]], lapply(training, levels))
  if (length(model$covers) == 0L && NROW(training) > 0L) {
    model$covers <- counted_covers(model, training, "cpu")
  }
  model$preparation$blueprint <- mold[["blueprint"]]
  model
}

#' @param fit A `model_fit`.
#' @param levels List, by name: those of the factors that it was given, if they are known.
#' @noRd
read_parsnip <- function(fit, levels = list()) {
  spec <- fit[["spec"]]
  engine <- spec[["engine"]]
  if (!engine %in% parsnip_engines || !spec[["mode"]] %in% c("regression", "classification")) {
    unsupported(
      paste0("parsnip's ", engine, " engine for ", spec[["mode"]]),
      paste("it reads regression and classification with", toString(parsnip_engines))
    )
  }
  if (inherits(fit[["fit"]], "try-error")) {
    unsupported("a parsnip fit that failed")
  }
  model <- if (engine == "xgboost") read_booster(fit[["fit"]]) else read_model(fit[["fit"]])
  before <- fit[["preproc"]]
  if (length(model$feature_names) == 0L && length(before[["x_names"]]) == model$features) {
    model$feature_names <- model_spelling(model, before[["x_names"]])
  }
  if (engine == "lightgbm") {
    model <- with_bonsai_codes(model, utils::modifyList(levels, as.list(before[["xlevels"]])))
  }
  if (!is.null(before[["terms"]])) {
    model <- with_formula(
      model, before[["terms"]], before[["xlevels"]], before[["options"]][["indicators"]]
    )
  }
  if (engine == "xgboost") {
    model$preparation$keeps_sparse <- TRUE
  }
  if (spec[["mode"]] == "classification") with_parsnip_classes(model, fit) else model
}

#' bonsai gives LightGBM each factor's codes, less 1
#' @param model A model.
#' @inheritParams read_parsnip
#' @noRd
with_bonsai_codes <- function(model, levels) {
  levels <- Filter(length, levels)
  features <- match(model_spelling(model, names(levels)), model$feature_names)
  levels <- unname(levels[!is.na(features)])
  model$first_code <- 0
  model$assumes_codes <- model$categorical
  model$coded <- features[!is.na(features)] - 1L
  model$codings <- lapply(levels, function(x) coding(x, seq_along(x) - 1, unseen = length(x)))
  model
}

#' The boosting libraries know classes only by number
#' @inheritParams with_bonsai_codes
#' @inheritParams read_parsnip
#' @noRd
with_parsnip_classes <- function(model, fit) {
  classes <- fit[["lvl"]]
  model$ordered_classes <- isTRUE(fit[["ordered"]])
  if (length(model$classes) > 0L) {
    return(model)
  }
  outputs <- length(model$start)
  if (!model$is_classifier || outputs != if (length(classes) == 2L) 1L else length(classes)) {
    unsupported(paste(
      "a parsnip fit of", length(classes), "classes with the objective", model$objective
    ))
  }
  model$classes <- classes
  model$class_values <- as.double(seq_len(outputs))
  if (outputs > 1L) {
    model$output_names <- classes
  } else if (model$source == "XGBoost" && event_level(fit[["spec"]]) == "first") {
    model$link_scale <- -1
    # A margin of exactly 0 must mean what it did before the sides changed.
    model$class_cut <- -.Machine$double.xmin - model$class_cut
  }
  model
}

#' @param spec A `model_spec`.
#' @return `"first"` or `"second"`: the class that XGBoost was told is 1.
#' @noRd
event_level <- function(spec) {
  given <- spec[["eng_args"]][["event_level"]] %||% "first"
  level <- if (inherits(given, "quosure")) unclass(given)[[2L]] else given
  if (!is.character(level)) {
    unsupported(
      "an `event_level` that was given as a variable, whose value then is not known",
      "write it as \"first\" or \"second\""
    )
  }
  level
}
