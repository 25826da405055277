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
#' | ranger, randomForest, gbm, rpart | their fits | |
#' | tidymodels | parsnip fits and fitted workflows | |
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
#' @section tidymodels:
#' Give the whole parsnip fit or workflow, and not the engine's fit inside it. The forest then takes
#' the same data frames as they do: it applies the recipe or formula, codes the factors, and names
#' the classes. The engines are `xgboost`, `lightgbm`, `ranger`, `randomForest` and `rpart`, for
#' regression and classification. A forest from a workflow needs the hardhat package to prepare
#' data, and the packages of its recipe. A workflow with a postprocessor is refused.
#'
#' parsnip has XGBoost model the first of two classes, unless `event_level = "second"`. Raw scores
#' and SHAP values are then that class's log-odds, as XGBoost's own are, and `print()` says so.
#' Probabilities and classes mean the same for every engine.
#'
#' @section Factors:
#' Factors and character columns are matched by label. Most models store their levels, and CatBoost
#' hashes the labels. XGBoost and LightGBM models trained in R without tidymodels store none, so
#' give them in `levels`.
#'
#' Labels may have been coded from 0, as XGBoost codes a data frame, or from 1, as by
#' [data.matrix()]. gpuarray tells which from the codes that the model met. Where one factor does
#' not show it, it goes by the others, and then by how often each label occurs in the training data.
#' Levels that do not fit the model are an error of class `gpuarray_levels`. So is a categorical
#' feature whose coding cannot be told; a numeric one is then coded from 1, with a warning. Named
#' numbers state the codes outright. For LightGBM they are read as the rules of
#' `lgb.convert_with_rules()`, in which `NA` and unknown labels are 0.
#'
#' Without levels, a factor is taken by its codes where the library would take it so, with a warning
#' of class `gpuarray_levels`. Elsewhere it is an error.
#'
#' A label that training never met is an unknown category, as in the library. It is an error where
#' the library makes it one, and where the model treats the codes as numbers.
#'
#' @section CatBoost's categories:
#' A CTR is a statistic of the target that CatBoost keeps for each category, or for each combination
#' of several features' categories.
#'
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
#' One call may give 2^33 SHAP values. Past a limit the error has the class `gpuarray_limit`.
#'
#' @param model A fitted model, a string that names a file, or a raw vector of a file's bytes.
#' @param levels `NULL`; the training data frame; or a list, named by feature, of character vectors
#'   of levels or of named numeric codes. For a model without feature names, it has an element for
#'   every feature in order, with `NULL` for those that are not factors.
#' @param device `NULL` for the default, or a string: `"cpu"`, `"cuda"` or `"cuda:N"`. Host data is
#'   predicted there; by default, wherever is quicker (see [offload_manager()]).
#' @param data `NULL`, or rows as for [predict.gpu_forest()], usually the training data. SHAP values
#'   need each leaf's cover, which is how many training rows reach it. ranger and randomForest store
#'   none, so they are counted from these rows. A model that stores covers keeps its own.
#' @return A `gpu_forest`.
#' @seealso [predict.gpu_forest()], [gpu_encode()], [summary.gpu_forest()]
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' forest
#' predict(forest, iris[c(1, 51, 101), ])
#' @export
gpu_forest <- function(model, levels = NULL, device = NULL, data = NULL) {
  model <- with_user_levels(read_model(model), levels)
  if (!is.null(data) && length(model$covers) == 0L) {
    model$covers <- counted_covers(model, data, device)
  }
  new_forest(model, device)
}

#' @param model A model.
#' @inheritParams gpu_forest
#' @noRd
new_forest <- function(model, device) {
  forest <- structure(
    list(format = forest_format, model = model, handle = .Call(C_new_handle, "gpu_forest")),
    class = "gpu_forest"
  )
  .Call(C_forest_place, forest, device)
  forest
}

# The version of the stored form, which docs/forests.md describes. Every earlier version must go on
# opening.
forest_format <- 2L

#' What C packs. It calls this first, which refuses a forest that this version cannot read.
#' @param forest A `gpu_forest`.
#' @noRd
model_to_pack <- function(forest) {
  check_format(forest, "forest", forest_format)
  model <- migrated_model(forest)
  types <- lapply(blank_model(), typeof)
  if (!is.list(model) || !identical(lapply(model, typeof), types)) {
    abort("format", "this saved forest is damaged: parts of it are missing, or of the wrong type")
  }
  reading({
    check_description(model)
    c(model, player_fields(model))
  })
}

#' The model of a forest that is ready to use
#' @param forest Any object.
#' @noRd
model_of <- function(forest) {
  .Call(C_forest_serial, forest)
  migrated_model(forest)
}
