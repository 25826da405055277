# SHAP values: which models have them, and the covers or background that they need.

#' Whom the splits on CTRs and on helpers are credited to, as src/forest/model.h describes
#'
#' CatBoost credits a CTR to the categorical features of its key, as one player. A helper stands in
#' for the feature at its root.
#' @param model A model.
#' @noRd
player_fields <- function(model) {
  is_hash <- model$key_rule == split_rules$hash
  keys <- split(model$key_feature[is_hash], key_of_parts(model)[is_hash])
  is_combined <- lengths(keys) != 1L
  combinations <- unique(keys[is_combined])
  players <- model$features + match(keys, combinations) - 1L
  players[!is_combined] <- unlist(keys[!is_combined])
  roots <- utils::tail(run_starts(model$tree_nodes), model$helper_trees) + 1
  list(
    derived_players = as.integer(c(rep(players, model$lookup_features), model$feature[roots])),
    combination_sizes = lengths(combinations),
    combination_features = as.integer(unlist(combinations))
  )
}

#' @inheritParams player_fields
#' @return A factor: the CTR table that each part of a key belongs to.
#' @noRd
key_of_parts <- function(model) {
  verify(sum(as.double(model$lookup_parts)) == length(model$key_rule), "its CTRs are incomplete")
  tables <- seq_along(model$lookup_parts)
  factor(rep(tables, model$lookup_parts), tables)
}

#' Refuse what cannot be explained exactly
#' @inheritParams player_fields
#' @param type String.
#' @param has_background Logical scalar.
#' @noRd
check_explainable <- function(model, type, has_background) {
  if (length(model$term_counts) > 0L) {
    abort("unsupported", "a model with linear leaves has no exact SHAP values")
  }
  features <- lapply(split(model$key_feature, key_of_parts(model)), unique)
  if (any(lengths(features) > 1L) && (has_background || type == "interaction")) {
    abort(
      "unsupported", "this CatBoost model has CTRs that combine features, so it has no exact ",
      if (has_background) "interventional values" else "interactions",
      "; train it with max_ctr_complexity = 1"
    )
  }
  if (length(model$covers) == 0L && length(model$tree_nodes) > 0L && !has_background) {
    abort(
      "argument",
      "SHAP values need to know how many training rows reach each leaf, and this forest ",
      "does not. ",
      if (model$source %in% c("ranger", "randomForest")) {
        "Count them"
      } else {
        "If it was saved in format 1, make it again from its model. Or count them"
      },
      " with gpu_forest(forest, data = training_data), or give predict() a `background`"
    )
  }
}

#' @inheritParams forest_input
#' @param background What the user gave.
#' @param missing Number.
#' @return A matrix with a column for each feature that the trees read.
#' @noRd
background_values <- function(forest, background, missing) {
  model <- model_of(forest)
  values <- naming_data("background", {
    coded_values(forest, model, background, .Call(C_forest_inputs, forest))
  })
  if (nrow(values) == 0L) {
    abort("shape", "`background` has no rows")
  }
  compared <- if (model$single) to_single else identity
  replace(values, which(compared(c(values)) == compared(missing)), NA)
}

#' Make errors about `newdata` name the argument that the data really came in
#' @param name String.
#' @param expr An expression.
#' @noRd
naming_data <- function(name, expr) {
  withCallingHandlers(expr, gpuarray_error = function(error) {
    error$message <- gsub("`newdata`", paste0("`", name, "`"), error$message, fixed = TRUE)
    stop(error)
  })
}

# ---- Covers ----

# About how many leaf numbers are held at once.
leaves_at_once <- 2^24

#' How many rows of some data reach each leaf
#' @inheritParams player_fields
#' @inheritParams gpu_forest
#' @noRd
counted_covers <- function(model, data, device) {
  forest <- new_forest(model, device)
  data <- naming_data("data", gpu_encode(forest, data, device))
  tree_of_node <- rep(seq_along(model$tree_nodes), model$tree_nodes)
  tree_of_leaf <- if (model$oblivious) {
    rep(seq_along(model$tree_nodes), 2^model$tree_nodes)
  } else {
    tree_of_node[model$left < 0L]
  }
  ids <- split(model$leaf_ids, tree_of_leaf)
  covers <- lapply(lengths(ids), double)
  rounds <- length(model$round_trees)
  step <- max(leaves_at_once %/% (max(nrow(data), 1) * max(model$round_trees, 1L)), 1)
  for (start in step * seq_len(ceiling(rounds / step)) - step) {
    leaves <- gpu_leaf_indexes(
      forest, data, ntree_start = start, ntree_end = min(start + step, rounds), output = "host"
    )
    if (all(is.na(leaves))) {
      abort("shape", "`data` has no rows that the model can predict")
    }
    trees <- sum(model$round_trees[seq_len(start)]) + seq_len(ncol(leaves))
    covers[trees] <- lapply(seq_along(trees), function(i) {
      tabulate(match(leaves[, i], ids[[trees[i]]]), length(ids[[trees[i]]]))
    })
  }
  as.double(unlist(covers, use.names = FALSE))
}
