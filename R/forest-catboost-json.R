# CatBoost's JSON export.

#' @param document Nested lists.
#' @return The parts that `read_catboost()` takes.
#' @noRd
parse_catboost_json <- function(document) {
  features <- document[["features_info"]]
  refuse_text_features(
    length(features[["text_features"]]), length(features[["embedding_features"]])
  )
  floats <- features[["float_features"]]
  categories <- features[["categorical_features"]]
  ctrs <- lapply(features[["ctrs"]], json_ctr)
  refuse_overwritten_tables(ctrs, document[["model_info"]][["params"]])
  trees <- if (is.null(document[["trees"]])) {
    json_oblivious_trees(document[["oblivious_trees"]] %||% damaged("it has no trees"))
  } else {
    json_nested_trees(document[["trees"]])
  }
  scaling <- document[["scale_and_bias"]] %||% list(1, 0)
  bias <- unlist(scaling[[2L]]) %||% 0
  arrays <- function(items, name) lapply(items, function(item) array_numbers(item[[name]]))
  list(
    floats = c(json_positions(floats), list(
      borders = arrays(floats, "borders"),
      nan_is_true = vapply(
        floats, function(x) identical(x[["nan_value_treatment"]], "AsTrue"), TRUE
      )
    )),
    categories = json_positions(categories),
    one_hot = list(index = json_positions(categories)$index, values = arrays(categories, "values")),
    ctrs = ctrs, tables = lapply(document[["ctr_data"]], json_table), trees = trees,
    outputs = if (length(trees$sizes) > 0L) trees$outputs else length(bias), scale = scaling[[1L]],
    bias = bias, info = document[["model_info"]]
  )
}

#' @param items List of lists.
#' @param name String.
#' @return That number from each.
#' @noRd
json_numbers <- function(items, name) {
  vapply(items, function(item) as.double(item[[name]] %||% damaged("it lacks a `", name, "`")), 0)
}

#' @param features List of lists.
#' @noRd
json_positions <- function(features) {
  list(
    index = json_numbers(features, "feature_index"),
    column = json_numbers(features, "flat_feature_index"),
    name = vapply(features, function(x) x[["feature_id"]] %||% x[["feature_name"]] %||% "", "")
  )
}

#' @param ctr Nested lists.
#' @noRd
json_ctr <- function(ctr) {
  elements <- ctr[["elements"]]
  kinds <- vapply(elements, `[[`, "", "combination_element")
  floats <- elements[kinds == "float_feature"]
  one_hot <- elements[kinds == "cat_feature_exact_value"]
  categories <- elements[kinds == "cat_feature_value"]
  verify(length(c(floats, one_hot, categories)) == length(elements), "a CTR has an unknown part")
  setting <- function(name) json_numbers(list(ctr), name)
  list(
    combination = list(
      categories = json_numbers(categories, "cat_feature_index"),
      floats = json_numbers(floats, "float_feature_index"),
      borders = json_numbers(floats, "border"),
      one_hot = json_numbers(one_hot, "cat_feature_index"), values = json_numbers(one_hot, "value")
    ),
    type = as.character(ctr[["ctr_type"]]), table = as.character(ctr[["identifier"]]),
    class = setting("target_border_idx"),
    prior = c(setting("prior_numerator"), setting("prior_denomerator")), shift = setting("shift"),
    scale = setting("scale"), borders = array_numbers(ctr[["borders"]])
  )
}

#' The export names a table by its combination and type alone, so those that differ in their target,
#' or in how it was binarised, overwrite each other
#' @param ctrs List of `json_ctr()`s.
#' @param parameters Nested lists: those of training.
#' @noRd
refuse_overwritten_tables <- function(ctrs, parameters) {
  settings <- parameters[["cat_feature_params"]]
  types <- setdiff(vapply(ctrs, `[[`, "", "type"), c("Counter", "FeatureFreq"))
  has_targets <- any(
    grepl("^Multi(RMSE|Logloss|CrossEntropy)|^SurvivalAft", parameters[["loss_function"]][["type"]])
  )
  clashes <- function(wanted) {
    kinds <- unique(lapply(wanted, `[`, c("ctr_type", "target_binarization")))
    types <- unlist(lapply(kinds, `[[`, "ctr_type"))
    types[duplicated(types)]
  }
  lists <- c(settings[c("simple_ctrs", "combinations_ctrs")], settings[["per_feature_ctrs"]])
  clashing <- if (has_targets) types else intersect(unlist(lapply(lists, clashes)), types)
  repeats <- anyDuplicated(lapply(ctrs, `[`, c("table", "class", "prior")))
  if (length(clashing) > 0L || repeats > 0L) {
    unsupported(
      "CatBoost JSON whose CTR tables have overwritten each other",
      "several targets, or one CTR type at two TargetBorderCounts, do that. Save the model as .cbm"
    )
  }
}

#' @param table Nested lists: records of a key as text, and then its counts.
#' @noRd
json_table <- function(table) {
  records <- table[["hash_map"]]
  stride <- checked_outputs(table[["hash_stride"]])
  verify(stride > 1 && length(records) %% stride == 0, "a CTR table is incomplete")
  is_key <- seq_along(records) %% stride == 1
  keys <- vapply(records[is_key], identity, "")
  is_used <- keys != "18446744073709551615"
  list(
    keys = .Call(C_parse_keys, keys[is_used]),
    counts = matrix(array_numbers(records[!is_key]), stride - 1)[, is_used, drop = FALSE],
    denominator = table[["counter_denominator"]] %||% 0
  )
}

#' @param trees List of nested lists.
#' @noRd
json_oblivious_trees <- function(trees) {
  splits <- lapply(trees, function(tree) json_numbers(tree[["splits"]], "split_index"))
  values <- lapply(trees, function(tree) array_numbers(tree[["leaf_values"]]))
  outputs <- max(lengths(values) / 2^lengths(splits), 1)
  list(
    sizes = lengths(splits), splits = as.double(unlist(splits)), outputs = outputs,
    covers = unlist(lapply(trees, function(tree) array_numbers(tree[["leaf_weights"]]))),
    values = joined(values, outputs * 2^lengths(splits), "leaf_values")
  )
}

#' @inheritParams json_oblivious_trees
#' @noRd
json_nested_trees <- function(trees) {
  trees <- lapply(trees, json_nested_tree)
  each <- function(name) unlist(lapply(trees, `[[`, name), recursive = FALSE)
  leaves <- each("leaves")
  outputs <- max(lengths(leaves), 1)
  list(
    sizes = each("size"), splits = as.double(each("splits")), left = as.double(each("left")),
    right = each("left") + 1, leaf_ids = each("leaf_ids"), outputs = outputs,
    covers = each("covers"), values = joined(leaves, rep(outputs, length(leaves)), "value")
  )
}

#' Lists a tree level by level, with each right child after its sibling
#' @param root Nested lists.
#' @noRd
json_nested_tree <- function(root) {
  nodes <- list()
  paths <- character()
  level <- list(root)
  level_paths <- ""
  while (length(level) > 0L) {
    nodes <- c(nodes, level)
    paths <- c(paths, level_paths)
    splitting <- !vapply(level, function(node) is.null(node[["split"]]), TRUE)
    level <- unlist(lapply(level[splitting], `[`, c("left", "right")), recursive = FALSE)
    level_paths <- paste0(rep(level_paths[splitting], each = 2L), 0:1, recycle0 = TRUE)
  }
  nodes <- unname(nodes)
  splits <- lapply(nodes, `[[`, "split")
  is_split <- lengths(splits) > 0L
  list(
    size = length(nodes), left = ifelse(is_split, 2 * cumsum(is_split) - 1, -1),
    splits = replace(
      double(length(nodes)), is_split, json_numbers(splits[is_split], "split_index")
    ),
    leaves = lapply(nodes[!is_split], function(node) array_numbers(node[["value"]])),
    covers = array_numbers(unlist(lapply(nodes[!is_split], `[[`, "weight"))),
    # CatBoost numbers the leaves of a tree that it reads from JSON from left to right.
    leaf_ids = order(order(paths[!is_split], method = "radix")) - 1
  )
}
