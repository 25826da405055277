# XGBoost's JSON and UBJSON models.

xgboost_links <- list(
  identity = c(
    "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror",
    "reg:absoluteerror", "reg:quantileerror", "binary:logitraw", "rank:pairwise", "rank:ndcg",
    "rank:map"
  ),
  sigmoid = c("reg:logistic", "binary:logistic"),
  exp = c("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"),
  softmax = c("multi:softprob", "multi:softmax"),
  hinge = "binary:hinge"
)

#' @param booster An `xgb.Booster`.
#' @noRd
read_xgboost_object <- function(booster) {
  model <- read_booster(booster)
  call <- attr(booster, "call") %||% unclass(booster)[["call"]]
  is_from_parsnip <- is.call(call) && identical(call[["data"]], quote(x$data)) &&
    identical(call[["evals"]] %||% call[["watchlist"]], quote(x$watchlist))
  is_from_caret <- is.character(unclass(booster)[["obsLevels"]])
  if ((is_from_parsnip || is_from_caret) && model$is_classifier && model$group == 1L) {
    warn(
      "levels", "this booster was taken out of a ", if (is_from_caret) "caret" else "parsnip",
      " fit, which usually has it give the probability of the first class, not the second",
      if (is_from_parsnip) "; give gpu_forest() the whole fit or workflow"
    )
  }
  model
}

#' @inheritParams read_xgboost_object
#' @noRd
read_booster <- function(booster) {
  # Version 1.7 keeps the model's bytes, which outlast its handle when the fit is saved.
  bytes <- unclass(booster)[["raw"]]
  if (is.null(bytes)) {
    need_package("xgboost")
    bytes <- xgboost::xgb.save.raw(booster, raw_format = "ubj")
  }
  if (!starts_with(bytes, "{")) {
    refuse_unknown_file(bytes)
  }
  document <- .Call(C_parse_ubjson, bytes)
  # xgboost() keeps the labels beside the model, and version 1.7 the feature names.
  beside <- attr(booster, "metadata")
  read_xgboost(document, list(
    classes = beside[["y_levels"]], outputs = beside[["y_names"]],
    features = unclass(booster)[["feature_names"]]
  ))
}

#' @param document Nested lists.
#' @param labels List of any of `classes`, `outputs` and `features`: character vectors.
#' @noRd
read_xgboost <- function(document, labels = list()) {
  # A snapshot for further training has the model beside its settings.
  learner <- (document[["Model"]] %||% document)[["learner"]]
  booster <- learner[["gradient_booster"]]
  if (!booster[["name"]] %in% c("gbtree", "dart")) {
    unsupported(paste0("XGBoost's ", booster[["name"]], " booster"), "it has no trees")
  }
  trees <- (booster[["gbtree"]] %||% booster)[["model"]]
  verify(is.list(trees[["trees"]]), "it has no trees")
  settings <- learner[["learner_model_param"]]
  outputs <- max(
    checked_outputs(settings[["num_class"]]), checked_outputs(settings[["num_target"]] %||% 1)
  )
  # Releases have kept dart's weights in different places.
  weights <- array_numbers(booster[["weight_drop"]] %||% trees[["weight_drop"]])
  fields <- xgboost_trees(trees[["trees"]], weights, outputs)
  best <- learner[["attributes"]][["best_iteration"]]
  names <- labels[["outputs"]] %||% if (outputs > 1) quantile_names(learner)
  new_model(
    outputs, fields, xgboost_features(learner, trees, labels[["features"]]),
    xgboost_objective(learner, outputs, labels[["classes"]]),
    list(
      source = "XGBoost", single = TRUE, tree_output = array_numbers(trees[["tree_info"]]),
      round_trees = xgboost_rounds(trees, outputs / fields$width),
      default_rounds = if (!is.null(best)) as.integer(best) + 1L,
      output_names = if (length(names) == outputs) names
    )
  )
}

#' @param learner Nested lists.
#' @return The names that `xgboost()` gives a quantile model's columns, or `NULL`.
#' @noRd
quantile_names <- function(learner) {
  text <- learner[["objective"]][["quantile_loss_param"]][["quantile_alpha"]]
  if (!is.null(text)) paste0("q", xgboost_numbers(text))
}

#' @param text String: a number, or several in brackets.
#' @noRd
xgboost_numbers <- function(text) {
  .Call(C_parse_numbers, strsplit(gsub("[][() ]", "", text), ",", fixed = TRUE)[[1L]])
}

#' @param learner Nested lists.
#' @param outputs Whole number.
#' @param classes `NULL` or a character vector.
#' @noRd
xgboost_objective <- function(learner, outputs, classes) {
  objective <- learner[["objective"]][["name"]]
  verify(is.character(objective), "it names no objective")
  link <- names(Filter(function(names) objective %in% names, xgboost_links))
  if (length(link) == 0L) {
    unsupported(paste("the XGBoost objective", encodeString(objective, quote = "\"")))
  }
  base <- to_single(xgboost_numbers(learner[["learner_model_param"]][["base_score"]]))
  verify(length(base) %in% c(1L, outputs), "its base scores and outputs disagree")
  margin <- switch(link,
    sigmoid = -log(to_single(to_single(1 / base) - 1)),
    exp = log(base),
    base
  )
  fields <- list(objective = objective, link = link, start = rep_len(to_single(margin), outputs))
  if (link == "softmax") {
    c(fields, classifier("softmax", outputs, classes))
  } else if (link == "hinge") {
    c(fields, classifier("", 1L, classes))
  } else if (link == "sigmoid" || objective == "binary:logitraw") {
    # xgboost() gives the second class at a margin of exactly 0.
    c(fields, classifier("sigmoid", 1L, classes), class_cut = -.Machine$double.xmin)
  } else {
    fields
  }
}

#' @param trees Nested lists: the booster's model.
#' @param groups Whole number: how many trees it takes to reach every output.
#' @return How many trees each round has.
#' @noRd
xgboost_rounds <- function(trees, groups) {
  if (!is.null(trees[["iteration_indptr"]])) {
    return(diff(array_numbers(trees[["iteration_indptr"]])))
  }
  size <- groups * as.double(trees[["gbtree_model_param"]][["num_parallel_tree"]] %||% 1)
  verify(size >= 1, "it miscounts its parallel trees")
  rep(size, length(trees[["trees"]]) / size)
}

#' @inheritParams xgboost_objective
#' @inheritParams xgboost_rounds
#' @param names `NULL` or a character vector.
#' @noRd
xgboost_features <- function(learner, trees, names) {
  categorical <- which(unlist(learner[["feature_types"]]) == "c") - 1L
  labels <- lapply(trees[["cats"]][["enc"]], xgboost_labels)
  coded <- which(lengths(labels) > 0L)
  list(
    features = checked_features(learner[["learner_model_param"]][["num_feature"]]),
    feature_names = unlist(learner[["feature_names"]]) %||% names, absent = NA,
    categorical = categorical, first_code = 0, assumes_codes = categorical,
    category_floor = -.Machine$double.xmin, coded = coded - 1L,
    codings = lapply(labels[coded], function(labels) coding(labels, seq_along(labels) - 1))
  )
}

#' The categories of a feature that was trained from pandas: numbers, or text as bytes and offsets
#' @param encoding Nested lists.
#' @noRd
xgboost_labels <- function(encoding) {
  values <- array_numbers(encoding[["values"]])
  offsets <- array_numbers(encoding[["offsets"]])
  if (length(offsets) == 0L) {
    return(whole_text(values))
  }
  sizes <- diff(offsets)
  run_places(offsets[-length(offsets)], sizes, length(values))
  bytes <- as.raw(values %% 256)
  labels <- vapply(
    seq_along(sizes), function(i) rawToChar(bytes[offsets[i] + seq_len(sizes[i])]), ""
  )
  Encoding(labels) <- "UTF-8"
  # Releases that counted offsets in characters, and cut the bytes short, have lost some labels.
  if (all(validUTF8(labels))) labels else character()
}

#' @param trees List of nested lists.
#' @param weights Double vector: one for each tree, or none.
#' @param outputs Whole number.
#' @noRd
xgboost_trees <- function(trees, weights, outputs) {
  arrays <- function(name) lapply(trees, function(tree) array_numbers(tree[[name]]))
  left <- arrays("left_children")
  sizes <- lengths(left)
  field <- function(name) joined(arrays(name), sizes, name)
  nodes <- list(
    left = joined(left, sizes, "left_children"), right = field("right_children"),
    feature = field("split_indices"), threshold = field("split_conditions"),
    missing_right = field("default_left") == 0
  )
  is_leaf <- nodes$left == -1
  verify(all(nodes$left >= -1), "a node's child is negative")
  # Pruning leaves nodes that nothing reaches, with a feature that no integer holds.
  nodes$feature[is_leaf | nodes$feature >= .Machine$integer.max] <- -1
  nodes$rule <- split_rules$members_right * (field("split_type") == 1 & !is_leaf)
  widths <- vapply(
    trees, function(tree) checked_outputs(tree[["tree_param"]][["size_leaf_vector"]]), 0
  )
  width <- max(widths, 1)
  if (any(widths != width)) {
    unsupported("an XGBoost model that mixes vector leaves with scalar ones")
  }
  verify(width %in% c(1, outputs), "its leaves and outputs disagree")
  values <- if (width == 1) {
    nodes$threshold[is_leaf]
  } else {
    unlist(lapply(trees, xgboost_vectors, width))
  }
  values <- to_single(values)
  if (length(weights) > 0L) {
    verify(length(weights) == length(trees), "its trees and their dart weights disagree")
    values <- to_single(values * rep(rep(to_single(weights), sizes)[is_leaf], each = width))
  }
  sets <- lapply(trees, xgboost_sets)
  c(node_fields(nodes, equal_right = TRUE, single = TRUE), list(
    covers = joined_if_whole(arrays("sum_hessian"), sizes)[is_leaf],
    tree_nodes = sizes, width = width, values = values, leaf_ids = sequence(sizes, 0L)[is_leaf],
    set_sizes = unlist(lapply(sets, `[[`, "sizes")), members = unlist(lapply(sets, `[[`, "members"))
  ))
}

#' A tree's vector leaves. Before version 3.2 they were kept among the nodes' base weights.
#' @param tree Nested lists.
#' @param width Whole number.
#' @noRd
xgboost_vectors <- function(tree, width) {
  leaves <- which(array_numbers(tree[["left_children"]]) == -1)
  has_own <- !is.null(tree[["leaf_weights"]])
  weights <- array_numbers(tree[[if (has_own) "leaf_weights" else "base_weights"]])
  rows <- if (has_own) array_numbers(tree[["right_children"]])[leaves] else leaves - 1
  weights[run_places(rows * width, rep(width, length(rows)), length(weights))]
}

#' @inheritParams xgboost_vectors
#' @return A list of the `sizes` and `members` of the tree's sets, in the order of their nodes.
#' @noRd
xgboost_sets <- function(tree) {
  splits <- array_numbers(tree[["split_type"]]) == 1 & array_numbers(tree[["left_children"]]) != -1
  listed <- match(which(splits) - 1, array_numbers(tree[["categories_nodes"]]))
  categories <- array_numbers(tree[["categories"]])
  sizes <- array_numbers(tree[["categories_sizes"]])[listed]
  starts <- array_numbers(tree[["categories_segments"]])[listed]
  list(sizes = sizes, members = categories[run_places(starts, sizes, length(categories))])
}
