# SHAP values from their definition, by brute force over every subset of the features.

# Row s + 1 says which features are in the subset whose bits are s.
all_subsets <- function(features) {
  outer(seq_len(2^features) - 1, seq_len(features) - 1, function(s, j) s %/% 2^j %% 2 == 1)
}

# `worth` has the value of each subset. The result is an interaction matrix, with the baseline last.
shapley_pairs <- function(worth) {
  features <- log2(length(worth))
  subsets <- all_subsets(features)
  effect <- function(of) {
    without <- which(rowSums(subsets[, of, drop = FALSE]) == 0)
    added <- all_subsets(length(of))
    signs <- (-1)^(length(of) - rowSums(added))
    changes <- matrix(
      worth[outer(without, c(added %*% 2^(of - 1)), `+`)], length(without)
    ) %*% signs
    others <- features - length(of)
    sum(changes / (choose(others, rowSums(subsets)[without]) * (others + 1)))
  }
  pairs <- matrix(0, features + 1, features + 1)
  for (i in seq_len(features)) {
    for (j in setdiff(seq_len(features), i)) {
      pairs[i, j] <- effect(c(i, j)) / 2
    }
    pairs[i, i] <- effect(i) - sum(pairs[i, ])
  }
  pairs[features + 1, features + 1] <- worth[1]
  pairs
}

# The worth of each subset, when the other features come from each background row in turn. `score`
# gives a model's raw scores for a matrix or data frame.
mixed_worths <- function(score, row, background) {
  subsets <- all_subsets(ncol(row))
  mixed <- background[rep(seq_len(nrow(background)), nrow(subsets)), , drop = FALSE]
  for (j in seq_len(ncol(row))) {
    mixed[rep(subsets[, j], each = nrow(background)), j] <- row[, j]
  }
  colMeans(matrix(score(mixed), nrow(background)))
}

# The same when the other features follow both sides of their splits, for `random_tree()`s with
# a `cover` at each leaf.
path_worths <- function(trees, row) {
  subsets <- all_subsets(ncol(row))
  tree_worths <- function(tree) {
    visit <- function(node) {
      child <- tree$left[node]
      if (child == 0) {
        return(list(cover = tree$cover[node], worths = tree$value[node]))
      }
      sides <- lapply(child + 0:1, visit)
      covers <- c(sides[[1]]$cover, sides[[2]]$cover)
      shares <- if (sum(covers) > 0) covers / sum(covers) else c(0.5, 0.5)
      taken <- sides[[1 + goes_right(tree, node, row[, tree$feature[node]])]]$worths
      both <- shares[1] * sides[[1]]$worths + shares[2] * sides[[2]]$worths
      list(cover = sum(covers), worths = ifelse(subsets[, tree$feature[node]], taken, both))
    }
    rep_len(visit(1)$worths, nrow(subsets))
  }
  Reduce(`+`, lapply(trees, tree_worths))
}

# `worths_of` gives them for one row, and `output` picks one of several.
expect_shapley <- function(forest, x, worths_of, ..., output = NULL, tolerance = 1e-12) {
  rows <- seq_len(nrow(x))
  pairs <- lapply(rows, function(i) shapley_pairs(worths_of(x[i, , drop = FALSE])))
  pairs <- aperm(simplify2array(pairs), c(3, 1, 2))
  ask <- function(type) {
    values <- plain(predict(forest, x, type, ...))
    if (is.null(output)) values else asplit(values, 2)[[output]]
  }
  expect_close(ask("contrib"), rowSums(pairs, dims = 2), tolerance, "contributions")
  expect_close(ask("interaction"), pairs, tolerance, "interactions")
}
