# What each `type` of prediction asks of the engine, and the shape of its result.

explaining_types <- c("contrib", "interaction")

#' @param form String: which results a row has.
#' @param link String.
#' @param logarithm Logical scalar.
#' @param names Character vector for the columns, or an empty one.
#' @param classes Character vector: the levels that make a host result a factor, or an empty one.
#' @noRd
recipe <- function(form, link = "identity", logarithm = FALSE, names = character(),
                   classes = character()) {
  list(form = form, link = link, logarithm = logarithm, names = names, classes = classes)
}

#' @param model A model.
#' @param type What the user gave.
#' @param quantiles What the user gave.
#' @return A `recipe()`, with `averages` added.
#' @noRd
recipe_for <- function(model, type, quantiles) {
  names <- model$output_names
  chosen <- switch(if (is.character(type) && length(type) == 1L && !is.na(type)) type else "",
    response = one_per_output(model, model$link),
    raw = ,
    RawFormulaVal = recipe("each", names = names),
    prob = probabilities(model, type),
    log_prob = ,
    LogProbability = probabilities(model, type, logarithm = TRUE),
    Probability = ,
    MultiProbability = one_per_output(model, probability_link(model, type)),
    class = classes_of(model, type, model$classes),
    Class = classes_of(model, type, if (model$source != "CatBoost") model$classes else character()),
    exponent = ,
    Exponent = recipe("each", "exp", names = names),
    uncertainty = ,
    RMSEWithUncertainty = uncertainty_of(model, type),
    leaf = recipe("leaf"),
    per_tree = ,
    contrib = ,
    interaction = recipe(type, names = names),
    quantiles = quantiles_of(model, quantiles),
    abort(
      "argument", "`type` is ", describe(type), "; it must be \"response\", \"raw\", \"prob\", ",
      "\"log_prob\", \"class\", \"exponent\", \"uncertainty\", \"quantiles\", \"leaf\", ",
      "\"per_tree\", \"contrib\" or \"interaction\""
    )
  )
  is_raw <- type %in% c("raw", "RawFormulaVal", explaining_types)
  chosen$averages <- model$average > 0 && !(model$raw_is_sum && is_raw)
  chosen
}

#' Two classes' shares come to one number, as a binary model's logit does
#' @inheritParams recipe_for
#' @inheritParams recipe
#' @noRd
one_per_output <- function(model, link) {
  if (link == "identity" && model$group == 2L && length(model$start) == 2L) {
    return(recipe("last"))
  }
  recipe("each", link, names = model$output_names)
}

#' @inheritParams recipe_for
#' @param needed String: what the model would have to be.
#' @noRd
refuse_type <- function(model, type, needed) {
  abort(
    "argument", "`type` is \"", type, "\", which needs ", needed, "; this is a ", model$objective,
    " model from ", model$source
  )
}

#' CatBoost gives probabilities and classes for any model, and so do its names for them here
#' @inheritParams recipe_for
#' @noRd
is_catboost_type <- function(model, type) {
  model$source == "CatBoost" && type != tolower(type)
}

#' @inheritParams recipe_for
#' @noRd
probability_link <- function(model, type) {
  if (nzchar(model$probability)) {
    return(model$probability)
  }
  if (!is_catboost_type(model, type)) {
    refuse_type(model, type, "a classifier that gives probabilities")
  }
  if (model$group == 1L) "sigmoid" else "softmax"
}

#' @inheritParams recipe_for
#' @inheritParams recipe
#' @noRd
probabilities <- function(model, type, logarithm = FALSE) {
  link <- probability_link(model, type)
  if (link == "sigmoid" && length(model$start) == 1L) {
    return(recipe("both", link, logarithm, model$classes))
  }
  recipe("each", link, logarithm, model$output_names)
}

#' @inheritParams recipe_for
#' @inheritParams recipe
#' @noRd
classes_of <- function(model, type, classes) {
  if (!model$is_classifier && !is_catboost_type(model, type)) {
    refuse_type(model, type, "a classifier")
  }
  if (model$extras_are == "classes") {
    # The only tree's leaf holds the class, which is any quantile of itself.
    return(c(recipe("quantiles", classes = classes), probabilities = 0))
  }
  chosen <- recipe("class", classes = classes)
  # Labelled classes count from 1, and CatBoost's own from 0.
  chosen$class_shift <- if (length(classes) < length(model$classes)) -1 else 0
  chosen
}

#' @inheritParams recipe_for
#' @noRd
uncertainty_of <- function(model, type) {
  if (model$link != "variance") {
    refuse_type(model, type, "a CatBoost model trained with RMSEWithUncertainty")
  }
  recipe("each", "variance", names = c("mean", "variance"))
}

#' @inheritParams recipe_for
#' @noRd
quantiles_of <- function(model, quantiles) {
  if (model$extras_are != "draws") {
    refuse_type(model, "quantiles", "a whole ranger fit that was trained with quantreg = TRUE")
  }
  quantiles <- quantiles %||% c(0.1, 0.5, 0.9)
  are_numbers <- is.numeric(quantiles) && length(quantiles) > 0L
  if (!are_numbers || !isTRUE(all(quantiles >= 0 & quantiles <= 1))) {
    abort("argument", "`quantiles` is ", describe(quantiles), "; it must be numbers from 0 to 1")
  }
  quantiles <- as.double(gpu_read(quantiles))
  c(recipe("quantiles", names = paste("quantile=", quantiles)), list(probabilities = quantiles))
}

#' The attributes of one stage's result
#' @inheritParams recipe_for
#' @param chosen A `recipe()`.
#' @param rows Whole number.
#' @param rounds Integer vector: the first round, and the one at which the result ends.
#' @param to_host Logical scalar.
#' @return A list, which is empty for a plain vector.
#' @noRd
result_shape <- function(model, chosen, rows, rounds, to_host) {
  columns <- switch(chosen$form,
    each = length(model$start),
    last = 1L,
    both = 2L,
    class = length(model$start) %/% model$group,
    quantiles = length(chosen$probabilities),
    return(tree_result_shape(model, chosen, rows, rounds))
  )
  if (columns > 1L || chosen$form == "quantiles" && length(chosen$names) > 0L) {
    names <- if (length(chosen$names) > 0L) list(NULL, chosen$names)
    return(list(dim = c(rows, columns), dimnames = names))
  }
  if (to_host && length(chosen$classes) > 0L) {
    list(levels = chosen$classes, class = c(if (model$ordered_classes) "ordered", "factor"))
  } else {
    list()
  }
}

#' @inheritParams result_shape
#' @noRd
tree_result_shape <- function(model, chosen, rows, rounds) {
  trees <- sum(model$round_trees[rounds[1L] + seq_len(rounds[2L] - rounds[1L])])
  if (chosen$form == "leaf" || model$votes || model$width == 1L) {
    return(list(dim = c(rows, trees)))
  }
  names <- if (length(chosen$names) == model$width) list(NULL, chosen$names, NULL)
  list(dim = c(rows, model$width, trees), dimnames = names)
}

#' As XGBoost's R package lays SHAP values out
#' @inheritParams result_shape
#' @param names `NULL`, or a character vector: the data's names for the features.
#' @noRd
explanation_shape <- function(model, chosen, rows, names) {
  names <- if (length(model$feature_names) > 0L) model$feature_names else names
  outputs <- length(model$start)
  sides <- match(chosen$form, explaining_types)
  labels <- c(
    list(NULL), if (outputs > 1L) list(if (length(chosen$names) > 0L) chosen$names),
    rep(list(if (!is.null(names)) c(names, "(Intercept)")), sides)
  )
  extents <- c(rows, if (outputs > 1L) outputs, rep(model$features + 1L, sides))
  if (prod(extents) > 2^33) {
    abort(
      "limit", "the result would have ", paste(extents, collapse = " x "), " values; the limit is ",
      "2^33, so explain fewer rows at a time"
    )
  }
  list(dim = extents, dimnames = if (any(lengths(labels) > 0L)) labels)
}
