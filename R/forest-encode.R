#' Put data on the device in a forest's own coding
#'
#' A matrix has no labels, so a factor's column must hold the codes that the model was trained on.
#' Those need not be the ones that [data.matrix()] gives. `gpu_encode()` matches columns by name and
#' factors by label, applies any recipe or formula, and gives an array to predict from many times.
#'
#' Its columns are the model's features. CatBoost's labels become very large numbers that hold their
#' hashes, so the array must stay `"f64"`. The dimension of its columns is named `coded`, and keeps
#' that name when rows are taken or values are changed. [predict.gpu_forest()] trusts a matrix or
#' array so named, and checks any other for signs of the wrong coding.
#'
#' @param forest A [gpu_forest()].
#' @param data A data frame, or anything else that `predict()` takes.
#' @param device `NULL` for the default, or a string: `"cpu"`, `"cuda"` or `"cuda:N"`.
#' @return A GPUArray of rows x features.
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' x <- gpu_encode(forest, iris)
#' predict(forest, x[1:2, ])
#' @export
gpu_encode <- function(forest, data, device = NULL) {
  model <- model_of(forest)
  values <- coded_values(forest, model, data, seq_len(model$features))
  names <- model$feature_names
  has_row_names <- !is.data.frame(data) || .row_names_info(data) > 0L
  dimnames(values) <- list(
    if (has_row_names) row_names_of(data, nrow(values)),
    coded = if (length(names) > 0L) names else paste0("V", seq_len(model$features))
  )
  gpu_array(values, device = device)
}

#' @param newdata Any object.
#' @noRd
is_encoded <- function(newdata) {
  identical(names(dimnames(newdata))[2L], "coded")
}

#' Some of the model's features, as the numbers that the trees are given
#' @inheritParams forest_input
#' @param features Integer vector, from 1.
#' @return A matrix of doubles.
#' @noRd
coded_values <- function(forest, model, newdata, features) {
  newdata <- prepared_data(model, newdata)
  input <- forest_input(forest, model, newdata)
  check_codes(input, newdata)
  columns <- if (is.null(input$positions)) features else input$positions[features]
  values <- matrix(
    if (is.null(input$starts)) NA_real_ else input$absent, input$rows, length(features)
  )
  if (!is.null(input$starts)) {
    sizes <- diff(input$starts)[columns]
    stored <- sequence(sizes, input$starts[columns] + 1L)
    cells <- cbind(input$stored_rows[stored] + 1L, rep(seq_along(sizes), sizes))
    values[cells] <- input$data[stored]
  } else if (is.data.frame(newdata)) {
    places <- match(features, .Call(C_forest_inputs, forest))
    for (i in seq_along(features)) {
      values[, i] <- coded_column(
        model, features[i], .subset2(newdata, columns[i]), input, places[i]
      )
    }
  } else {
    values[] <- matrix(gpu_read(newdata), input$rows, input$columns)[, columns]
  }
  values
}

#' @inheritParams feature_text
#' @param column Any object.
#' @param input A `frame_input()`.
#' @param place Integer: the feature's among those that the trees read, or `NA`. What they do not
#'   read may be anything, and is `NA` if it has no plain meaning.
#' @noRd
coded_column <- function(model, feature, column, input, place) {
  if (!is.na(place) && !is.null(input$meanings[[place]])) {
    codes <- as.integer(input$replaced[[place]] %||% column)
    return(input$meanings[[place]][replace(codes, is.na(codes), 0L) + 1L])
  }
  known <- coding_of(model, feature)
  if (length(column) != input$rows || !is.atomic(column)) {
    NA
  } else if (is.factor(column) || is.character(column)) {
    as.double(known$codes)[match(column, known$labels)]
  } else {
    as.double(unclass(gpu_read(column)))
  }
}

#' @inheritParams forest_input
#' @param rows Whole number: how many a result has.
#' @return `NULL` or a character vector.
#' @noRd
row_names_of <- function(newdata, rows) {
  names <- if (length(dim(newdata)) == 2L) rownames(newdata) else if (rows > 1L) names(newdata)
  if (length(names) == rows && (is.data.frame(newdata) || !is.list(newdata))) names
}
