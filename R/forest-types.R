# What each `type` of prediction asks of the engine, and the shape of its result.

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
#' @return A `recipe()`, with `averages` added.
#' @noRd
recipe_for <- function(model, type) {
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
    per_tree = recipe("per_tree", names = names),
    abort(
      "argument", "`type` is ", describe(type), "; it must be \"response\", \"raw\", \"prob\", ",
      "\"log_prob\", \"class\", \"exponent\", \"uncertainty\", \"leaf\" or \"per_tree\""
    )
  )
  chosen$averages <- model$average > 0 && !(model$raw_is_sum && type %in% c("raw", "RawFormulaVal"))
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
    return(tree_result_shape(model, chosen, rows, rounds))
  )
  if (columns > 1L) {
    names <- if (length(chosen$names) > 0L) list(NULL, chosen$names)
    return(list(dim = c(rows, columns), dimnames = names))
  }
  if (to_host && length(chosen$classes) > 0L) {
    list(levels = chosen$classes, class = "factor")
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
