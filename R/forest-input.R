# `newdata` as C reads it: where each feature is, and what its factor levels mean. Nothing is
# copied but character columns, which become factors.

#' @param forest A `gpu_forest`.
#' @param model Its model.
#' @param newdata What the user gave.
#' @return A list of `rows`, `columns`, `positions`, `doubts` about its codes, and what else that
#'   kind of data needs. It has `is_one_off` if it would not serve for other values in the same
#'   layout.
#' @noRd
forest_input <- function(forest, model, newdata) {
  input <- data_layout(forest, model, newdata)
  if (length(c(model$coded, model$categorical)) > 0L && !is_encoded(newdata)) {
    features <- .Call(C_forest_inputs, forest)
    features <- features[lengths(input$meanings %||% vector("list", length(features))) == 0L]
    columns <- if (is.null(input$positions)) features else input$positions[features]
    input$doubts <- code_doubts(model, features, columns, is.data.frame(newdata))
  }
  input
}

#' @inheritParams forest_input
#' @noRd
data_layout <- function(forest, model, newdata) {
  if (is.data.frame(newdata)) {
    return(frame_input(forest, model, newdata))
  }
  if (inherits(newdata, "sparseMatrix")) {
    return(sparse_input(model, newdata))
  }
  if (is.complex(newdata)) {
    real_numbers(newdata, "newdata")
  }
  extents <- dim(newdata)
  is_numbers <- (is.numeric(newdata) || is.logical(newdata)) && !inherits(newdata, "integer64")
  if (!is_numbers || length(extents) > 2L) {
    abort(
      "type", "`newdata` is ", describe(newdata), "; it must be a numeric matrix, a data frame, a ",
      "dgCMatrix, a GPUArray, or one row as a vector or list"
    )
  }
  if (length(extents) == 2L) {
    rows <- extents[1L]
    columns <- extents[2L]
    names <- dimnames(newdata)[[2L]]
  } else if (is_one_column(model, newdata)) {
    rows <- length(newdata)
    columns <- 1L
    names <- NULL
  } else {
    rows <- 1L
    columns <- length(newdata)
    names <- names(newdata)
  }
  positions <- feature_positions(model, names, columns)
  list(rows = rows, columns = columns, positions = positions)
}

#' A model of one feature takes a vector as a column, unless an element has the feature's name
#' @inheritParams forest_input
#' @noRd
is_one_column <- function(model, newdata) {
  model$features == 1L && !any(model$feature_names %in% names(newdata))
}

#' @inheritParams forest_input
#' @param names Character vector.
#' @return The names as the model's library would have stored them.
#' @noRd
model_spelling <- function(model, names) {
  if (model$underscored) chartr(" ", "_", names) else names
}

#' @inheritParams forest_input
#' @param names `NULL` or a character vector: those of the columns.
#' @param columns Whole number.
#' @return Each feature's column, or `NULL` if they are the same.
#' @noRd
feature_positions <- function(model, names, columns) {
  wanted <- model$feature_names
  if (is.null(names) || length(wanted) == 0L || identical(names, wanted)) {
    if (columns != model$features) {
      abort(
        "shape", "`newdata` has ", columns, " columns and the model has ", model$features,
        " features; without names on both, they are matched in order"
      )
    }
    return(NULL)
  }
  names <- model_spelling(model, names)
  positions <- replace(match(wanted, names), is.na(wanted), 1L)
  if (anyNA(positions)) {
    abort("shape", "`newdata` lacks the model's columns ", listing(wanted[is.na(positions)]))
  }
  if (anyDuplicated(wanted) || anyDuplicated(names)) {
    repeated <- setdiff(
      c(wanted[duplicated(wanted)], intersect(names[duplicated(names)], wanted)), NA
    )
    if (length(repeated) > 0L) {
      abort("shape", "columns cannot be matched by name, as several are called ", listing(repeated))
    }
  }
  positions
}

#' @inheritParams forest_input
#' @noRd
frame_input <- function(forest, model, newdata) {
  features <- .Call(C_forest_inputs, forest)
  input <- list(
    rows = .row_names_info(newdata, 2L), columns = length(newdata),
    positions = feature_positions(model, names(newdata), length(newdata)),
    meanings = vector("list", length(features)), replaced = vector("list", length(features))
  )
  input$used <- if (is.null(input$positions)) features else input$positions[features]
  outline <- .Call(C_frame_outline, newdata)
  is_plain <- !is.na(outline$type) & outline$length == input$rows & lengths(outline$class) == 0L
  for (i in which(!is_plain[input$used] | (features - 1L) %in% c(model$coded, model$hashed))) {
    column <- checked_column(model, features[i], .subset2(newdata, input$used[i]), input$rows)
    is_factor <- is.factor(column)
    if (is.character(column) || !is_factor && holds_labels(model, features[i], column)) {
      column <- as_labels(model, features[i], column)
      input$replaced[[i]] <- column
    }
    if (is.factor(column)) {
      input$meanings[[i]] <- level_meanings(model, features[i], column, is_factor)
      input$is_one_off <- input$is_one_off %||% attr(input$meanings[[i]], "is_one_off")
    }
    if (!is_factor && is.factor(column)) {
      input$is_one_off <- TRUE
    }
  }
  input
}

#' Dates and times count as their numbers, as in `data.matrix()`
#' @inheritParams feature_text
#' @param column Any object.
#' @param rows Whole number.
#' @noRd
checked_column <- function(model, feature, column, rows) {
  is_usable <- typeof(column) %in% c("double", "integer", "logical", "character")
  if (!is_usable || length(column) != rows || inherits(column, "integer64")) {
    abort(
      "type", feature_text(model, feature), " of `newdata` is ", describe(column),
      "; it must be numbers, a factor or text, with one value a row"
    )
  }
  column
}

#' @inheritParams forest_input
#' @noRd
sparse_input <- function(model, newdata) {
  if (!inherits(newdata, "dgCMatrix")) {
    newdata <- Reduce(methods::as, c("dMatrix", "generalMatrix", "CsparseMatrix"), newdata)
  }
  with_error_class("type", methods::validObject(newdata))
  list(
    data = newdata@x, rows = newdata@Dim[1L], columns = newdata@Dim[2L], starts = newdata@p,
    stored_rows = newdata@i, is_one_off = TRUE, absent = model$absent,
    positions = feature_positions(model, newdata@Dimnames[[2L]], newdata@Dim[2L])
  )
}
