# Fits from gbm and rpart, whose splits send missing values a third way.

#' Binary trees from three-way ones
#'
#' Each node becomes two. The first sends some values to `below`, and the second parts `above` from
#' `missing`. It is left out of reach where `missing` is one of the other children, and in a leaf.
#' @param nodes List of vectors with an element for each node: `feature` (negative in a leaf) and
#'   `threshold`; the children `below`, `above` and `missing`, from 0 within the tree; and the lists
#'   `below_codes` and `above_codes`, which are `NULL` unless the split is on categories.
#' @param sizes Integer vector: each tree's nodes.
#' @return A list of a model's fields.
#' @noRd
three_way_fields <- function(nodes, sizes) {
  is_split <- nodes$feature >= 0
  by_set <- is_split & !vapply(nodes$below_codes, is.null, TRUE)
  goes_below <- is_split & nodes$missing == nodes$below
  has_third <- is_split & !goes_below & nodes$missing != nodes$above
  own <- 2 * sequence(sizes, 0L)
  set_rule <- ifelse(goes_below, split_rules$members_right, split_rules$members_left)
  pair <- function(first, second) c(rbind(first, second))
  binary <- list(
    left = pair(ifelse(is_split, 2 * nodes$below, -1), ifelse(has_third, 2 * nodes$above, 0)),
    right = pair(ifelse(has_third, own + 1, 2 * nodes$above), 2 * nodes$missing),
    feature = rep(nodes$feature, each = 2L), threshold = pair(nodes$threshold, Inf),
    rule = pair(by_set * set_rule, (by_set & has_third) * split_rules$members_left),
    missing_right = pair(!goes_below, TRUE)
  )
  first_sets <- replace(nodes$below_codes, goes_below, nodes$above_codes[goes_below])
  sets <- pair(first_sets, nodes$above_codes)[binary$rule > 0]
  c(
    node_fields(binary, equal_right = pair(is_split, FALSE)),
    list(tree_nodes = 2 * sizes, set_sizes = lengths(sets), members = unlist(sets))
  )
}

#' @param labels Character vector: a formula's terms.
#' @return Their names as columns of a model frame.
#' @noRd
term_names <- function(labels) {
  sub("^`([^`]*)`$", "\\1", labels)
}

# ---- gbm ----

#' @param fit A `gbm`.
#' @noRd
read_gbm <- function(fit) {
  trees <- fit[["trees"]]
  sizes <- vapply(trees, function(tree) length(tree[[1L]]), 0L)
  field <- function(k) joined(lapply(trees, `[[`, k), sizes, "nodes")
  nodes <- list(
    feature = field(1L), threshold = field(2L), below = field(3L), above = field(4L),
    missing = field(5L)
  )
  is_leaf <- nodes$feature < 0
  categorical <- which(fit[["var.type"]] > 0) - 1L
  by_set <- nodes$feature %in% categorical
  sides <- fit[["c.splits"]][nodes$threshold[by_set] + 1]
  codes <- function(side) {
    replace(vector("list", sum(sizes)), by_set, lapply(sides, function(x) which(x == side) - 1))
  }
  nodes$below_codes <- codes(-1L)
  nodes$above_codes <- codes(1L)
  outputs <- checked_outputs(fit[["num.classes"]] %||% 1)
  verify(length(trees) %% outputs == 0, "trees are missing from it")
  labels <- fit[["var.names"]]
  levels <- fit[["var.levels"]]
  coded <- which(vapply(levels, is.character, TRUE))
  model <- new_model(
    outputs, three_way_fields(nodes, sizes), gbm_objective(fit, outputs),
    gbm_scores(fit, nodes$threshold[is_leaf], sum(is_leaf[seq_len(sizes[1L])]), outputs),
    list(
      source = "gbm", features = length(levels), feature_names = term_names(labels),
      categorical = categorical, first_code = 0, coded = coded - 1L,
      codings = lapply(levels[coded], function(x) coding(x, seq_along(x) - 1, unseen = NA)),
      tree_output = rep_len(seq_len(outputs) - 1, length(trees)),
      round_trees = rep(outputs, length(trees) / outputs), default_rounds = gbm_best_round(fit),
      leaf_ids = sequence(sizes, 0L)[is_leaf], covers = gbm_covers(nodes, sizes, field(7L))[is_leaf]
    )
  )
  if (is.null(fit[["Terms"]])) {
    return(model)
  }
  with_formula(model, stats::terms(stats::reformulate(labels, env = environment(fit[["Terms"]]))))
}

#' With an offset, gbm's first value is fitted on top of that, so a margin must not replace it
#' @inheritParams read_gbm
#' @param values Double vector: those of all leaves.
#' @param first_leaves,outputs Whole numbers: the first tree's leaves, and the model's outputs.
#' @noRd
gbm_scores <- function(fit, values, first_leaves, outputs) {
  if (outputs > 1 || is.null(attr(fit[["Terms"]], "offset"))) {
    return(list(values = values, start = rep(fit[["initF"]][1L], outputs)))
  }
  list(values = values + fit[["initF"]] * (seq_along(values) <= first_leaves))
}

#' Where no row was missing, gbm gives the leaf for such rows its parent's weight
#' @inheritParams three_way_fields
#' @param weights Double vector: one for each node.
#' @noRd
gbm_covers <- function(nodes, sizes, weights) {
  splits <- which(nodes$feature >= 0)
  first <- rep(run_starts(sizes), sizes)[splits] + 1
  rest <- weights[splits] - weights[first + nodes$below[splits]] -
    weights[first + nodes$above[splits]]
  replace(weights, first + nodes$missing[splits], pmax(rest, 0))
}

#' @inheritParams read_gbm
#' @return The round at which gbm's `predict()` stops, or `NULL` for the last.
#' @noRd
gbm_best_round <- function(fit) {
  errors <- if (isTRUE(fit[["train.fraction"]] < 1)) fit[["valid.error"]] else fit[["cv.error"]]
  if (!all(is.na(errors))) which.min(errors)
}

#' @inheritParams gbm_scores
#' @noRd
gbm_objective <- function(fit, outputs) {
  name <- fit[["distribution"]][["name"]]
  c(list(objective = name), switch(name,
    gaussian = , laplace = , tdist = , quantile = , coxph = NULL,
    bernoulli = c(link = "sigmoid", classifier("sigmoid")),
    adaboost = c(link = "sigmoid", link_scale = 2, classifier("sigmoid")),
    huberized = classifier(""),
    multinomial = c(link = "softmax", classifier("softmax", outputs, fit[["classes"]])),
    pairwise = list(link = "sigmoid"),
    poisson = list(link = "exp"),
    unsupported(paste("the gbm distribution", encodeString(name, quote = "\"")))
  ))
}

# ---- rpart ----

#' @param fit An `rpart`.
#' @noRd
read_rpart <- function(fit) {
  frame <- fit[["frame"]]
  names <- term_names(attr(fit[["terms"]], "term.labels"))
  if (!all(rownames(fit[["splits"]]) %in% names)) {
    unsupported("an rpart formula with a term of several columns", "make each a variable")
  }
  is_split <- frame$var != "<leaf>"
  # A node's splits are its own, then its competitors, and then its surrogates.
  own <- run_starts(is_split + frame$ncompete + frame$nsurrogate) + 1
  surrogates <- frame$nsurrogate * (fit[["control"]][["usesurrogate"]] > 0)
  helped <- which(is_split & surrogates > 0)
  helpers <- lapply(helped, function(i) {
    surrogate_chain(fit, names, c(own[i], own[i] + frame$ncompete[i] + seq_len(surrogates[i])))
  })
  tree <- rpart_tree(fit, names, replace(own, !is_split, NA), helped)
  trees <- c(list(tree$nodes), helpers)
  sizes <- vapply(trees, function(nodes) length(nodes$feature), 0L)
  nodes <- lapply(stats::setNames(nm = names(tree$nodes)), function(name) {
    unlist(lapply(trees, `[[`, name), recursive = FALSE)
  })
  answers <- as.double(unlist(lapply(helpers, `[[`, "answers")))
  levels <- attr(fit, "xlevels")[names]
  outputs <- rpart_outputs(fit, tree$rows, answers)
  model <- new_model(
    outputs$width, three_way_fields(nodes, sizes), outputs, stored_levels(levels, function(x) NULL),
    list(
      source = "rpart", objective = fit[["method"]], features = length(names),
      feature_names = names, categorical = which(lengths(levels) > 0L) - 1L,
      tree_output = integer(length(trees)), round_trees = 1L, average = 1,
      helper_trees = length(helpers), leaf_ids = c(tree$rows, double(length(answers))),
      covers = c(tree$covers, double(length(answers)))
    )
  )
  with_formula(model, fit[["terms"]])
}

#' Three-way nodes for some of rpart's splits, and for leaves
#' @inheritParams read_rpart
#' @param names Character vector: the features'.
#' @param rows Numeric vector: rows of its splits, with `NA` for a leaf.
#' @param left,right,missing Numeric vectors: the nodes' children, from 0.
#' @noRd
rpart_nodes <- function(fit, names, rows, left, right, missing) {
  splits <- fit[["splits"]] %||% cbind(ncat = 0, index = 0)
  kinds <- splits[, "ncat"][rows]
  by_set <- which(kinds > 1)
  places <- unname(splits[, "index"][rows])
  codes <- function(side) {
    found <- lapply(places[by_set], function(place) which(fit[["csplit"]][place, ] == side))
    replace(vector("list", length(rows)), by_set, found)
  }
  is_reversed <- kinds %in% 1
  list(
    feature = match(rownames(splits)[rows] %||% rows, names, 0L) - 1,
    threshold = replace(places, is.na(rows), 0), below = ifelse(is_reversed, right, left),
    above = ifelse(is_reversed, left, right), missing = missing, below_codes = codes(1L),
    above_codes = codes(3L)
  )
}

#' A helper tree, which asks each split in turn. Its `answers` are 0 for left, 1 for right, or NA.
#' @inheritParams rpart_nodes
#' @noRd
surrogate_chain <- function(fit, names, rows) {
  count <- length(rows)
  leaves <- double(2L * count + 1L)
  asked <- seq_len(count)
  nodes <- rpart_nodes(
    fit, names, c(rows, leaves + NA), c(count + asked - 1, leaves),
    c(2 * count + asked - 1, leaves),
    c(asked[-count], 3 * count, leaves)
  )
  c(nodes, list(answers = c(rep(0:1, each = count), NA)))
}

#' The main tree. A row that no split decides goes with the majority, or stops in a leaf of its own.
#' @inheritParams rpart_nodes
#' @param helped Integer vector: the nodes that ask a helper tree.
#' @return A list of its `nodes`; and for each leaf, its row of the frame in `rows`, and `covers`.
#' @noRd
rpart_tree <- function(fit, names, rows, helped) {
  frame <- fit[["frame"]]
  numbers <- as.double(row.names(frame))
  left <- match(2 * numbers, numbers, 1L)
  right <- match(2 * numbers + 1, numbers, 1L)
  has_majority <- fit[["control"]][["usesurrogate"]] > 1 & frame$n[left] != frame$n[right]
  stops <- which(!is.na(rows) & !has_majority)
  missing <- ifelse(frame$n[left] > frame$n[right], left, right)
  missing[stops] <- nrow(frame) + seq_along(stops)
  added <- double(length(stops))
  nodes <- rpart_nodes(
    fit, names, c(replace(rows, helped, NA), added + NA), c(left - 1, added), c(right - 1, added),
    c(missing - 1, added)
  )
  nodes$feature[helped] <- length(names) + seq_along(helped) - 1
  nodes$threshold[helped] <- 0.5
  leaves <- which(is.na(rows))
  stopped <- pmax(frame$wt - frame$wt[left] - frame$wt[right], 0)[stops]
  list(nodes = nodes, rows = c(leaves, stops), covers = c(frame$wt[leaves], stopped))
}

#' With losses, a leaf's class need not be its likeliest, so it is kept beside the probabilities
#' @inheritParams read_rpart
#' @param rows Numeric vector: each leaf's row of the frame.
#' @param answers Double vector: the helpers' leaves.
#' @noRd
rpart_outputs <- function(fit, rows, answers) {
  frame <- fit[["frame"]]
  classes <- attr(fit, "ylevels")
  if (length(classes) == 0L) {
    return(list(width = 1L, values = c(frame$yval[rows], answers)))
  }
  # Classes after the last that training met have no column.
  met <- (ncol(frame$yval2) - 2L) %/% 2L
  values <- matrix(0, length(classes), length(rows))
  values[seq_len(met), ] <- t(frame$yval2[rows, 1L + met + seq_len(met), drop = FALSE])
  c(classifier("identity", length(classes), classes), list(
    width = length(classes), values = c(values, rep(answers, each = length(classes))),
    extras = c(frame$yval[rows], answers), extras_are = "classes"
  ))
}
