#' Load a tree model for fast prediction
#'
#' Reads a fitted forest or boosted model into one packed form, which [predict.gpu_forest()] runs
#' on the CPU or a GPU. A row reaches the same leaves as in the model's own library.
#'
#' | Library | Objects | Files |
#' | --- | --- | --- |
#' | XGBoost, from 1.7 | `xgb.train()`, `xgboost()` | JSON, UBJSON |
#' | LightGBM | `lgb.train()`, `lightgbm()` | text |
#' | CatBoost | `catboost.train()` | `.cbm`, JSON |
#' | ranger, randomForest | their fits | |
#' | Treelite 4, and through it scikit-learn | | checkpoints |
#'
#' A file is recognised by its content, and reading it does not need its library. What is not
#' supported is refused by name with the class `gpuarray_unsupported`: XGBoost's `gblinear`, unknown
#' objectives, and CatBoost's text and embedding features. A damaged model has the class
#' `gpuarray_format`.
#'
#' A forest survives [saveRDS()] and travels to cluster workers. It is packed again on first use,
#' on that process's default device.
#'
#' @section Factors:
#' Factors and character columns are matched by label. ranger and randomForest store their levels,
#' as do XGBoost and LightGBM models trained on pandas data frames, and CatBoost hashes the labels.
#' XGBoost and LightGBM models trained in R store none, so give them in `levels`. Labels are then
#' coded as the training data usually was: from 0 for a categorical feature of XGBoost or Treelite,
#' and otherwise from 1, as by [data.matrix()]. Named numbers give other codes. For LightGBM they
#' are read as the rules of `lgb.convert_with_rules()`, in which `NA` and unknown labels are 0.
#'
#' Without levels, a factor for a categorical XGBoost feature is taken by its codes, as XGBoost
#' takes it, with a warning of class `gpuarray_levels`. For other features it is an error.
#'
#' A label that training never met is an unknown category, as in the library. It is an error where
#' the library makes it one, and where the model treats the codes as numbers.
#'
#' @section CatBoost's categories:
#' A label is hashed as its bytes, and `NA` as `"NA"`. A number in a categorical column must be
#' whole, and is hashed as its decimal text, on the device; so 100000 matches the label `"100000"`,
#' and not `"1e+05"`.
#'
#' CatBoost's R package alters the hash of one label in 512, such as `"256"`, by carrying it in a
#' float. gpuarray alters it too, and so matches `catboost.predict()`. The exception is a model that
#' holds an unaltered hash of that kind: it was trained from a file or in Python, and gets true
#' hashes. A model trained on an R matrix holds the bits of numbers in place of hashes, and gets
#' those.
#'
#' @section Limits:
#' A file may have up to 2 GiB, nested up to 128 levels. A model may have 2^24 features, 65,536
#' outputs and 2^29 nodes. It may split on 65,535 features and CTRs, with 65,533 categories in each
#' and 256 MiB of category sets in all. Oblivious trees may have 16 levels; other trees any number.
#' Past a limit the error has the class `gpuarray_limit`.
#'
#' @param model A fitted model, a string that names a file, or a raw vector of a file's bytes.
#' @param levels `NULL`; the training data frame; or a list, named by feature, of character vectors
#'   of levels or of named numeric codes. For a model without feature names, it has an element for
#'   every feature in order, with `NULL` for those that are not factors.
#' @param device `NULL` for the default, or a string: `"cpu"`, `"cuda"` or `"cuda:N"`. Host data is
#'   predicted there; by default, wherever is quicker (see [offload_manager()]).
#' @return A `gpu_forest`.
#' @seealso [predict.gpu_forest()], [summary.gpu_forest()]
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' forest
#' predict(forest, iris[c(1, 51, 101), ])
#' @export
gpu_forest <- function(model, levels = NULL, device = NULL) {
  model <- with_user_levels(read_model(model), levels)
  forest <- structure(
    list(format = forest_format, model = model, handle = .Call(C_new_handle, "gpu_forest")),
    class = "gpu_forest"
  )
  .Call(C_forest_place, forest, device)
  forest
}

# The version of the stored form, which docs/forests.md describes. Every earlier version must go on
# opening.
forest_format <- 1L

#' Refuse a forest that this version cannot read. C calls it before packing one.
#' @param forest A `gpu_forest`.
#' @noRd
check_stored_forest <- function(forest) {
  check_format(forest, "forest", forest_format)
  model <- forest[["model"]]
  types <- lapply(blank_model(), typeof)
  if (!is.list(model) || !identical(lapply(model, typeof), types)) {
    abort("format", "this saved forest is damaged: parts of it are missing, or of the wrong type")
  }
  reading(check_description(model))
}

#' The model of a forest that is ready to use
#' @param forest Any object.
#' @noRd
model_of <- function(forest) {
  .Call(C_forest_serial, forest)
  .subset2(forest, "model")
}
