# Recognises a model or a file, and chooses its reader.

#' @param model What the user gave.
#' @return A model, as from `new_model()`.
#' @noRd
read_model <- function(model) {
  if (inherits(model, "gpu_forest")) {
    return(model_of(model))
  }
  if (is.character(model) && length(model) == 1L && !is.na(model)) {
    model <- file_bytes(model)
  }
  if (is.raw(model)) {
    return(reading(read_bytes(model)))
  }
  readers <- list(
    xgb.Booster = read_xgboost_object, lgb.Booster = read_lightgbm_object,
    catboost.Model = read_catboost_object, ranger = read_ranger, ranger.forest = read_ranger,
    randomForest = read_random_forest, gbm = read_gbm, rpart = read_rpart, model_fit = read_parsnip,
    workflow = read_workflow
  )
  known <- intersect(class(model), names(readers))
  if (length(known) == 0L) {
    abort(
      "type", "`model` is ", describe(model), "; it must be a file's name, or a fit from xgboost, ",
      "lightgbm, catboost, ranger, randomForest, gbm, rpart, parsnip or workflows"
    )
  }
  reading(readers[[known[1L]]](model))
}

#' @param path String.
#' @return A raw vector.
#' @noRd
file_bytes <- function(path) {
  if (!file.exists(path) || dir.exists(path)) {
    abort("argument", "`model` is ", describe(path), ", and there is no such file")
  }
  if (file.access(path, 4L) != 0L) {
    abort("argument", "`model` is ", describe(path), ", which you may not read")
  }
  check_limit("bytes", file.size(path), .Machine$integer.max)
  readBin(normalizePath(path), "raw", file.size(path))
}

#' @param bytes A raw vector.
#' @param start String, or a raw vector.
#' @noRd
starts_with <- function(bytes, start) {
  start <- if (is.raw(start)) start else charToRaw(start)
  identical(bytes[seq_len(min(length(start), length(bytes)))], start)
}

#' @param bytes A raw vector: a whole file.
#' @noRd
read_bytes <- function(bytes) {
  check_limit("bytes", length(bytes), .Machine$integer.max)
  if (starts_with(bytes, "\ufeff")) {
    bytes <- bytes[-(1:3)]
  }
  opening <- bytes[seq_len(min(length(bytes), 256L))]
  visible <- opening[!opening %in% charToRaw(" \t\r\n")]
  if (starts_with(bytes, "CBM1")) {
    read_catboost(parse_cbm(bytes))
  } else if (starts_with(bytes, as.raw(c(4, 0, 0, 0)))) {
    read_treelite(bytes)
  } else if (starts_with(visible, "tree")) {
    read_lightgbm(bytes)
  } else if (starts_with(visible, "{\"")) {
    read_document(parse_json_bytes(bytes))
  } else if (starts_with(bytes, "{") && opening[2L] %in% charToRaw("iUIlL#")) {
    read_document(.Call(C_parse_ubjson, bytes))
  } else {
    refuse_unknown_file(bytes)
  }
}

#' @param document Nested lists, from JSON or UBJSON.
#' @noRd
read_document <- function(document) {
  if (any(c("learner", "Model") %in% names(document))) {
    read_xgboost(document)
  } else if (!is.null(document[["features_info"]])) {
    read_catboost(parse_catboost_json(document))
  } else if (!is.null(document[["tree_info"]])) {
    unsupported("LightGBM's JSON dump", "save the model with lgb.save()")
  } else {
    refuse_unknown_file(raw())
  }
}

#' @inheritParams read_bytes
#' @noRd
refuse_unknown_file <- function(bytes) {
  if (starts_with(bytes, as.raw(c(3, 0, 0, 0)))) {
    unsupported("a Treelite 3 checkpoint", "load it and serialise it again with Treelite 4")
  }
  # With or without its mark, the booster's name follows a short header, after its length.
  names_booster <- function(name) {
    length(grepRaw(c(as.raw(nchar(name)), raw(7L), charToRaw(name)), opening, fixed = TRUE)) > 0L
  }
  opening <- utils::head(bytes, 512L)
  boosters <- c("gbtree", "dart", "gblinear")
  if (starts_with(bytes, "binf") || any(vapply(boosters, names_booster, NA))) {
    unsupported(
      "XGBoost's old binary format",
      "load it in XGBoost 3.0 or older, and save it as JSON or UBJSON"
    )
  }
  abort(
    "format", "`model` is not a model file that gpuarray knows: XGBoost JSON or UBJSON, LightGBM ",
    "text, CatBoost .cbm or JSON, or a Treelite checkpoint. Read an .rds file with readRDS(), and ",
    "unpack a compressed one, first"
  )
}
