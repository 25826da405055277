# LightGBM's text models.

lightgbm_links <- list(
  identity = c(
    "regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg",
    "custom"
  ),
  sigmoid = c("binary", "multiclassova", "cross_entropy"),
  exp = c("poisson", "gamma", "tweedie"),
  softmax = "multiclass",
  softplus = "cross_entropy_lambda"
)

#' @param booster An `lgb.Booster`.
#' @noRd
read_lightgbm_object <- function(booster) {
  need_package("lightgbm")
  text <- booster$save_model_to_string(num_iteration = -1L)
  model <- read_lightgbm(charToRaw(text), booster$data_processor$factor_levels)
  if (isTRUE(booster$best_iter > 0)) {
    model$default_rounds <- min(model$default_rounds, as.integer(booster$best_iter))
  }
  model
}

#' @param bytes A raw vector.
#' @param classes `NULL` or a character vector.
#' @noRd
read_lightgbm <- function(bytes, classes = NULL) {
  verify(length(grepRaw(as.raw(0L), bytes, fixed = TRUE)) == 0L, "it is not text")
  lines <- strsplit(rawToChar(bytes), "\n", fixed = TRUE, useBytes = TRUE)[[1L]]
  lines <- sub("[ \t\r]+$", "", lines, useBytes = TRUE)
  end <- end_of_trees(lines)
  body <- lines[seq_len(end)]
  keys <- sub("=.*", "", body, useBytes = TRUE)
  values <- sub("^[^=]*=?", "", body, useBytes = TRUE)
  tree <- cumsum(keys == "Tree")
  header <- function(key) words_of(values[tree == 0L & keys == key])
  arrays <- function(key) {
    found <- rep("", tree[end])
    found[tree[keys == key]] <- values[keys == key & tree > 0L]
    lapply(found, function(text) .Call(C_parse_numbers, words_of(text)))
  }
  outputs <- checked_outputs(header("num_tree_per_iteration"))
  promised <- length(header("tree_sizes"))
  verify(tree[end] %% outputs == 0 && promised %in% c(0L, tree[end]), "trees are missing from it")
  new_model(
    outputs, lightgbm_trees(arrays), lightgbm_objective(header("objective"), outputs, classes),
    lightgbm_features(header, lines[-seq_len(end)]),
    list(
      source = "LightGBM", tree_output = rep_len(seq_len(outputs) - 1, tree[end]),
      round_trees = rep(outputs, tree[end] / outputs), raw_is_sum = TRUE,
      average = "average_output" %in% keys[tree == 0L]
    )
  )
}

#' Early files have no line for this. Their trees run up to the importances, or to the end.
#' @param lines Character vector.
#' @return The number of the last line that belongs to the trees.
#' @noRd
end_of_trees <- function(lines) {
  end <- which(lines %in% c("end of trees", "feature importances:", "feature_importances:"))[1L]
  if (is.na(end) && !any(c("version=v3", "version=v4") %in% lines)) {
    # This is a tree's last line.
    last <- max(which(startsWith(lines, "shrinkage=")), 0L)
    end <- if (last > max(which(startsWith(lines, "Tree=")), 0L)) last else NA
  }
  has_end <- !is.na(end) && ("end of parameters" %in% lines || !"parameters:" %in% lines)
  verify(has_end, "it ends too soon, with no line `end of trees` or `end of parameters`")
  end
}

#' @param text Character vector.
#' @noRd
words_of <- function(text) {
  words <- as.character(unlist(strsplit(text, " ", fixed = TRUE, useBytes = TRUE)))
  words[nzchar(words)]
}

#' @param words Character vector: the objective's name, and then its parameters.
#' @param outputs Whole number.
#' @inheritParams read_lightgbm
#' @noRd
lightgbm_objective <- function(words, outputs, classes) {
  objective <- c(words, "custom")[1L]
  link <- names(Filter(function(names) objective %in% names, lightgbm_links))
  if (length(link) == 0L) {
    unsupported(paste("the LightGBM objective", encodeString(objective, quote = "\"")))
  }
  slope <- sub("sigmoid:", "", words[startsWith(words, "sigmoid:")], fixed = TRUE)
  fields <- list(
    objective = objective, link = if ("sqrt" %in% words) "signed_square" else link,
    link_scale = c(.Call(C_parse_numbers, slope), 1)[1L]
  )
  c(fields, if (link %in% c("sigmoid", "softmax")) classifier(link, outputs, classes))
}

#' @param header Function from a key to its words.
#' @param trailer Character vector: the lines after the trees.
#' @noRd
lightgbm_features <- function(header, trailer) {
  names <- header("feature_names")
  Encoding(names) <- "UTF-8"
  is_unnamed <- identical(names, paste0("Column_", seq_along(names) - 1L))
  ranges <- header("feature_infos")
  categorical <- which(!startsWith(ranges, "[") & ranges != "none") - 1L
  listed <- trailer[startsWith(trailer, "pandas_categorical:")]
  listed <- sub("pandas_categorical:", "", listed, fixed = TRUE, useBytes = TRUE)
  labels <- if (length(listed) == 1L) lapply(parse_json_bytes(charToRaw(listed)), unlist)
  # The lists do not say whose they are, so they serve only if there is one for each.
  labels <- if (length(labels) == length(categorical)) labels
  seen <- lightgbm_seen(ranges, any(c("[use_missing: 0]", "[zero_as_missing: 1]") %in% trailer))
  list(
    seen_counts = if (length(seen) == length(names)) lengths(seen),
    seen_codes = if (length(seen) == length(names)) unlist(seen),
    features = checked_features(as.double(header("max_feature_idx")) + 1),
    feature_names = if (!is_unnamed) names, underscored = TRUE, categorical = categorical,
    coded = categorical[seq_along(labels)],
    codings = lapply(labels, function(labels) coding(labels, seq_along(labels) - 1, unseen = NA))
  )
}

#' What training met in each feature: its least and greatest value, or its categories
#' @param ranges Character vector.
#' @param reads_na_as_zero Logical scalar. If so, a 0 may not have been in the data.
#' @return A list of double vectors.
#' @noRd
lightgbm_seen <- function(ranges, reads_na_as_zero) {
  words <- strsplit(gsub("^none$|^-1(:|$)|[][]", "", ranges), ":", fixed = TRUE)
  lapply(words, function(words) {
    seen <- .Call(C_parse_numbers, words)
    if (reads_na_as_zero) seen[seen != 0] else seen
  })
}

#' Each tree's nodes are its splits, and then its leaves
#' @param arrays Function from a key to a list of each tree's numbers.
#' @noRd
lightgbm_trees <- function(arrays) {
  leaves <- unlist(arrays("num_leaves"))
  values <- joined(arrays("leaf_value"), leaves, "leaf_value")
  field <- function(key) joined(arrays(key), leaves - 1, key)
  tree <- rep(seq_along(leaves), leaves - 1)
  is_split <- sequence(2 * leaves - 1) < rep(leaves, 2 * leaves - 1)
  spread <- function(splits, leaf) replace(rep(leaf, length(is_split)), is_split, splits)
  child <- function(key) {
    child <- field(key)
    verify(all(child < leaves[tree] - 1), "a node's child is outside its tree")
    spread(ifelse(child < 0, leaves[tree] - 2 - child, child), -1)
  }
  decision <- field("decision_type")
  threshold <- field("threshold")
  by_set <- decision %% 2 == 1
  missing_type <- decision %/% 4 %% 4
  # Without a missing type, NaN is read as 0. In a set it is no member.
  missing_right <- by_set | ifelse(missing_type == 0, threshold < 0, decision %/% 2 %% 2 == 0)
  rule <- ifelse(
    by_set, split_rules$members_left, split_rules$above_zero_missing * (missing_type == 1)
  )
  nodes <- list(
    left = child("left_child"), right = child("right_child"),
    feature = spread(field("split_feature"), -1), threshold = spread(around_zero(threshold), 0),
    rule = spread(rule, 0), missing_right = spread(missing_right, FALSE)
  )
  c(
    node_fields(nodes), lightgbm_sets(arrays, tree[by_set], threshold[by_set]),
    if (any(unlist(arrays("is_linear")) == 1)) lightgbm_terms(arrays, leaves),
    list(
      tree_nodes = 2 * leaves - 1, values = values, leaf_ids = sequence(leaves, 0L),
      # A tree of one leaf may leave its count out.
      covers = joined_if_whole(replace(arrays("leaf_count"), leaves == 1, 1), leaves)
    )
  )
}

#' LightGBM reads tiny values as 0, so a threshold among them acts at one end of their range
#' @param threshold Double vector.
#' @noRd
around_zero <- function(threshold) {
  tiny <- to_single(1e-35)
  among <- which(abs(threshold) <= tiny)
  threshold[among] <- ifelse(threshold[among] < 0, .Call(C_number_before, -tiny, FALSE), tiny)
  threshold
}

#' @inheritParams lightgbm_trees
#' @param tree,set Numeric vectors: for each categorical split, its tree, and its set there from 0.
#' @noRd
lightgbm_sets <- function(arrays, tree, set) {
  bounds <- arrays("cat_boundaries")
  words <- arrays("cat_threshold")
  verify(all(set >= 0 & set + 2 <= lengths(bounds)[tree]), "a split's set of categories is missing")
  place <- run_starts(lengths(bounds))[tree] + set + 1
  starts <- unlist(bounds)[place]
  ends <- unlist(bounds)[place + 1]
  verify(all(starts >= 0 & ends <= lengths(words)[tree]), "a set of categories is cut short")
  sizes <- as.double(ends - starts)
  places <- run_places(run_starts(lengths(words))[tree] + starts, sizes, sum(lengths(words)))
  bits <- set_bits(as.double(unlist(words))[places])
  list(
    set_sizes = tabulate(rep(seq_along(sizes), sizes)[bits$mask], length(sizes)),
    members = 32 * sequence(sizes, 0L)[bits$mask] + bits$bit
  )
}

#' A linear leaf's terms: its constant, and then a weight for each of its features
#' @inheritParams lightgbm_trees
#' @param leaves Numeric vector: how many each tree has.
#' @noRd
lightgbm_terms <- function(arrays, leaves) {
  counts <- arrays("num_features")
  totals <- vapply(counts, sum, 0)
  feature <- joined(arrays("leaf_features"), totals, "leaf_features")
  weight <- joined(arrays("leaf_coeff"), totals, "leaf_coeff")
  counts <- joined(counts, leaves, "num_features") + 1
  verify(all(counts >= 1), "a linear leaf miscounts its features")
  is_weight <- sequence(counts) > 1L
  terms <- replace(double(length(is_weight)), is_weight, weight)
  terms[!is_weight] <- joined(arrays("leaf_const"), leaves, "leaf_const")
  list(
    term_counts = counts, term_weight = terms,
    term_feature = replace(double(length(is_weight)), is_weight, feature)
  )
}
