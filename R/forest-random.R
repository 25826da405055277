# Fits from ranger and randomForest.

#' The fields of a forest that averages its trees
#' @param sizes Integer vector: each tree's nodes.
#' @noRd
averaged_trees <- function(sizes) {
  count <- length(sizes)
  list(tree_nodes = sizes, tree_output = integer(count), round_trees = rep(1L, count), average = 1)
}

#' @param masks Double vector, in which bit 0 stands for code 1.
#' @noRd
mask_sets <- function(masks) {
  bits <- set_bits(floor(masks))
  list(set_sizes = tabulate(bits$mask, length(masks)), members = bits$bit + 1)
}

#' @param levels List with an element for each feature, which for a factor is its labels.
#' @param unseen Function from those labels to the code of any other, or to `NULL` for an error.
#' @noRd
stored_levels <- function(levels, unseen) {
  coded <- which(vapply(levels, is.character, TRUE))
  list(
    coded = coded - 1L,
    codings = lapply(levels[coded], function(labels) coding(labels, unseen = unseen(labels)))
  )
}

# ---- ranger ----

#' @param fit A `ranger`, or its `forest`.
#' @noRd
read_ranger <- function(fit) {
  forest <- if (inherits(fit, "ranger")) fit[["forest"]] else fit
  if (is.null(forest)) {
    unsupported("a ranger fit without its forest", "train with write.forest = TRUE")
  }
  if (!is.null(forest[["dependent.varID"]])) {
    unsupported("forests from before ranger 0.11.5", "train it again")
  }
  sizes <- lengths(forest[["split.values"]])
  side <- function(k) joined(lapply(forest[["child.nodeIDs"]], `[[`, k), sizes, "child.nodeIDs")
  nodes <- list(
    left = side(1L), right = side(2L), threshold = unlist(forest[["split.values"]]),
    feature = joined(forest[["split.varIDs"]], sizes, "split.varIDs")
  )
  is_leaf <- nodes$left == 0 & nodes$right == 0
  nodes$left[is_leaf] <- -1
  # A third vector, in the trees that met NA, names the child that NA takes.
  nodes$missing_right <- joined(lapply(forest[["child.nodeIDs"]], function(children) {
    if (length(children) > 2L) children[[3L]] == children[[2L]] else logical(length(children[[2L]]))
  }), sizes, "child.nodeIDs")
  unordered <- which(!forest[["is.ordered"]]) - 1L
  by_set <- !is_leaf & nodes$feature %in% unordered
  nodes$rule <- split_rules$members_right * by_set
  leaves <- ranger_leaves(forest, is_leaf, nodes$threshold[is_leaf])
  names <- forest[["independent.variable.names"]]
  levels <- forest[["covariate.levels"]]
  new_model(
    leaves[["width"]], node_fields(nodes), mask_sets(nodes$threshold[by_set]),
    averaged_trees(sizes),
    leaves, stored_levels(levels, function(labels) length(labels) + 1),
    ranger_draws(fit[["random.node.values"]], sizes, is_leaf),
    list(
      reordered = if (reorders_levels(fit)) which(lengths(levels) > 0L) - 1L,
      source = "ranger", objective = tolower(forest[["treetype"]]), features = length(names),
      feature_names = names, leaf_ids = sequence(sizes, 0L)[is_leaf], categorical = unordered,
      # What ranger does with NA in a partition is undefined.
      required = unordered,
      # Before version 0.15 it kept levels only when it had reordered them.
      assumes_codes = if (is.null(levels)) seq_along(names) - 1L
    )
  )
}

#' Whether ranger sorted each factor's levels by the response
#' @inheritParams read_ranger
#' @noRd
reorders_levels <- function(fit) {
  asked <- if (is.call(fit[["call"]])) fit[["call"]][["respect.unordered.factors"]]
  isTRUE(asked) || identical(asked, "order")
}

#' A quantile forest keeps one training response from each leaf
#' @param draws `NULL`, or a matrix of nodes x trees.
#' @param sizes Integer vector: each tree's nodes.
#' @inheritParams ranger_leaves
#' @noRd
ranger_draws <- function(draws, sizes, is_leaf) {
  if (is.null(draws)) {
    return(NULL)
  }
  places <- cbind(sequence(sizes), rep(seq_along(sizes), sizes))[is_leaf, , drop = FALSE]
  list(extras = draws[places], extras_are = "draws")
}

#' @param forest A `ranger.forest`.
#' @param is_leaf Logical vector, over all nodes.
#' @param values Double vector: the leaves' split values.
#' @noRd
ranger_leaves <- function(forest, is_leaf, values) {
  vectors <- function(name, width) {
    joined(unlist(forest[[name]], recursive = FALSE)[is_leaf], rep(width, sum(is_leaf)), name)
  }
  seen <- forest[["class.values"]]
  codes <- sort(seen)
  classes <- function() {
    c(classifier("identity", length(codes)), list(
      width = length(codes), class_values = codes, classes = forest[["levels"]], class_cut = Inf,
      output_names = forest[["levels"]][codes] %||% codes
    ))
  }
  times <- forest[["unique.death.times"]]
  switch(forest[["treetype"]],
    "Regression" = list(width = 1L, values = values),
    "Classification" = c(classes(), list(votes = TRUE, values = match(values, codes) - 1)),
    "Probability estimation" = c(classes(), list(
      values = matrix(vectors("terminal.class.counts", length(seen)), length(seen))[order(seen), ]
    )),
    "Survival" = list(
      width = checked_outputs(length(times)), values = vectors("chf", length(times)),
      link = "survival", output_names = times
    ),
    unsupported(paste("the ranger forest type", forest[["treetype"]]))
  )
}

# ---- randomForest ----

#' @param fit A `randomForest`.
#' @noRd
read_random_forest <- function(fit) {
  forest <- fit[["forest"]]
  if (identical(fit[["type"]], "unsupervised")) {
    unsupported("an unsupervised randomForest", "it makes no predictions")
  }
  if (is.null(forest)) {
    unsupported("a randomForest fit without its forest", "train with keep.forest = TRUE")
  }
  sizes <- forest[["ndbigtree"]]
  height <- length(forest[["nodestatus"]]) / length(sizes)
  verify(all(sizes <= height), "its trees' sizes do not match their nodes")
  used <- run_places(height * (seq_along(sizes) - 1), sizes, length(forest[["nodestatus"]]))
  side <- function(k, name) (forest[["treemap"]][, k, ] %||% forest[[name]])[used] - 1
  is_leaf <- forest[["nodestatus"]][used] == -1
  categorical <- which(forest[["ncat"]] > 1) - 1L
  nodes <- list(
    left = side(1L, "leftDaughter"), right = side(2L, "rightDaughter"),
    feature = forest[["bestvar"]][used] - 1, threshold = forest[["xbestsplit"]][used],
    missing_right = FALSE
  )
  nodes$left[is_leaf] <- -1
  by_set <- !is_leaf & nodes$feature %in% categorical
  nodes$rule <- split_rules$members_left * by_set
  leaves <- random_forest_leaves(fit, forest[["nodepred"]][used][is_leaf])
  count <- length(forest[["ncat"]])
  names <- rownames(fit[["importance"]]) %||% names(fit[["importance"]])
  new_model(
    leaves[["width"]], node_fields(nodes), mask_sets(nodes$threshold[by_set]),
    averaged_trees(sizes),
    leaves, stored_levels(forest[["xlevels"]], function(labels) NULL),
    list(
      source = "randomForest", objective = fit[["type"]], features = count,
      feature_names = if (!identical(names, as.character(seq_len(count)))) names,
      leaf_ids = sequence(sizes)[is_leaf], categorical = categorical,
      required = seq_len(count) - 1L,
      # With a formula, it turns an ordered factor into its codes and keeps no levels.
      assumes_codes = which(attr(fit[["terms"]], "dataClasses")[names] == "ordered") - 1L
    )
  )
}

#' @inheritParams read_random_forest
#' @param values Numeric vector: each leaf's prediction, or its class from 1.
#' @noRd
random_forest_leaves <- function(fit, values) {
  if (fit[["type"]] == "regression") {
    correction <- fit[["coefs"]]
    return(list(width = 1L, values = values, bias = correction[1L], scale = correction[2L]))
  }
  classes <- fit[["classes"]]
  c(classifier("identity", length(classes), classes), list(
    width = length(classes), votes = TRUE, values = values - 1, cutoff = fit[["forest"]][["cutoff"]]
  ))
}
