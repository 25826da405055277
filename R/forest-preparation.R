# From the data that a user has to the columns that a model was trained on: a workflow's recipe or
# formula, and then the model's own formula.

#' A model that evaluates its formula, unless its features are plain columns anyway
#' @param model A model.
#' @param terms A `terms`.
#' @param levels `NULL`, or a list of the factors' levels.
#' @param indicators String: `"none"`, or how factors became columns: `"one_hot"` or
#'   `"traditional"`.
#' @noRd
with_formula <- function(model, terms, levels = NULL, indicators = "none") {
  terms <- stats::delete.response(terms)
  variables <- as.list(attr(terms, "variables"))[-1L]
  plain <- vapply(Filter(is.name, variables), as.character, "")
  if (!all(model$feature_names %in% model_spelling(model, plain))) {
    model$preparation <- list(terms = terms, levels = levels, indicators = indicators)
  }
  model
}

#' `newdata` in a form that `forest_input()` reads
#' @param model A model, of any format.
#' @param newdata What the user gave.
#' @noRd
prepared_data <- function(model, newdata) {
  if (isS4(newdata) && inherits(newdata, "denseMatrix")) {
    newdata <- as.matrix(newdata)
  } else if (inherits(newdata, "GPUSparse")) {
    newdata <- gpu_read(newdata)
  } else if (is.list(newdata) && !is.object(newdata)) {
    rows <- .set_row_names(max(lengths(newdata), 0L))
    newdata <- structure(newdata, class = "data.frame", row.names = rows)
  }
  steps <- model[["preparation"]]
  if (length(steps) == 0L || !is.data.frame(newdata) && has_model_columns(model, newdata)) {
    return(newdata)
  }
  newdata <- as_frame_to_prepare(newdata)
  if (!is.null(steps$blueprint)) {
    if (!requireNamespace("hardhat", quietly = TRUE)) {
      abort("argument", "this forest prepares data as its workflow did, which needs hardhat")
    }
    newdata <- preparing(hardhat::forge(newdata, steps$blueprint))$predictors
  }
  if (!is.null(steps$terms)) {
    return(preparing(formula_columns(steps, newdata)))
  }
  # parsnip hands XGBoost such columns as a sparse matrix, and it takes their zeros as missing.
  if (isTRUE(steps$keeps_sparse) && has_sparse_columns(newdata)) {
    kept <- newdata[intersect(names(newdata), model$feature_names)]
    return(preparing(sparsevctrs::coerce_to_sparse_matrix(kept)))
  }
  newdata
}

#' Whether a matrix or a row needs no preparing. After a recipe a column may have its old name and
#' other values, so only `gpu_encode()` can vouch for that.
#' @inheritParams prepared_data
#' @noRd
has_model_columns <- function(model, newdata) {
  if (inherits(model$preparation$blueprint, "recipe_blueprint")) {
    return(is_encoded(newdata))
  }
  names <- column_names(newdata)
  is.null(names) || all(model$feature_names %in% model_spelling(model, names)) ||
    is.null(model$preparation$blueprint %||% model$preparation$terms)
}

#' @inheritParams prepared_data
#' @noRd
column_names <- function(newdata) {
  if (length(dim(newdata)) == 2L) dimnames(newdata)[[2L]] else names(newdata)
}

#' @inheritParams prepared_data
#' @noRd
as_frame_to_prepare <- function(newdata) {
  if (is.data.frame(newdata)) {
    newdata
  } else if (is.GPUArray(newdata)) {
    abort(
      "type", "this model's recipe or formula must be applied to `newdata`, which is an array; ",
      "give a data frame, or make the array with gpu_encode()"
    )
  } else if (inherits(newdata, "sparseMatrix")) {
    preparing(sparsevctrs::coerce_to_sparse_tibble(newdata))
  } else {
    preparing(as.data.frame(if (is.null(dim(newdata))) t(newdata) else newdata))
  }
}

#' @param frame A data frame.
#' @noRd
has_sparse_columns <- function(frame) {
  isNamespaceLoaded("sparsevctrs") && sparsevctrs::has_sparse_elements(frame)
}

#' Give another package's error about the data one of our classes
#' @param expr An expression.
#' @noRd
preparing <- function(expr) {
  withCallingHandlers(expr, error = function(error) {
    cause <- conditionMessage(error)
    kind <- if (grepl("new level", cause, fixed = TRUE)) "levels" else "argument"
    abort(kind, "the model's recipe or formula could not be applied to the data: ", cause)
  })
}

#' @param steps A model's `preparation`.
#' @param frame A data frame.
#' @return A data frame, or a matrix if factors become indicators.
#' @noRd
formula_columns <- function(steps, frame) {
  frame <- stats::model.frame(steps$terms, frame, na.action = stats::na.pass, xlev = steps$levels)
  if (steps$indicators == "none") {
    return(frame)
  }
  stats::.checkMFClasses(attr(steps$terms, "dataClasses"), frame)
  is_one_hot <- function(x) {
    steps$indicators == "one_hot" && (is.logical(x) || is.factor(x) && !is.ordered(x))
  }
  contrasts <- lapply(Filter(is_one_hot, frame), function(x) {
    stats::contr.treatment(levels(x) %||% c("FALSE", "TRUE"), contrasts = FALSE)
  })
  stats::model.matrix(steps$terms, frame, contrasts.arg = if (length(contrasts) > 0L) contrasts)
}
