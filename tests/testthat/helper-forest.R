stored_cases <- function(name) {
  # Some hold sparse matrices, for which R would otherwise attach Matrix in front of our masks.
  requireNamespace("Matrix", quietly = TRUE)
  readRDS(test_path("fixtures", "forests", paste0(name, ".rds")))
}

case_forest <- function(case, ...) {
  gpu_forest(case$model, case$levels, ...)
}

stored_forest <- function(library, name, ...) {
  case <- stored_cases(library)[[name]]
  list(forest = case_forest(case, ...), data = case$data, case = case)
}

plain <- function(result) {
  result <- gpu_read(result)
  if (is.factor(result)) {
    return(as.character(result))
  }
  attributes(result) <- list(dim = dim(result))
  result
}

# Each value is within `tolerance` of the library's, relative to that or to 1 if it is larger.
expect_close <- function(result, expected, tolerance, label = NULL) {
  result <- plain(result)
  if (is.character(expected)) {
    return(expect_identical(result, expected, label = label))
  }
  expect_identical(dim(drop(result)), dim(drop(expected)), label = label)
  expect_identical(c(is.na(result)), c(is.na(expected)), label = label)
  error <- ifelse(
    c(result) == c(expected), 0, abs(c(result) - c(expected)) / pmax(abs(c(expected)), 1)
  )
  expect_lte(
    max(replace(error, is.na(error) & !is.na(expected), Inf), 0, na.rm = TRUE), tolerance,
    label = label
  )
}

expect_like_library <- function(case, name, forest = case_forest(case)) {
  for (wanted in Filter(length, case$expected)) {
    label <- paste(name, deparse1(wanted$arguments))
    result <- do.call(predict, c(list(forest, case$data), wanted$arguments))
    expect_identical(attr(result, "gpu_fallback"), paste0(place(), "_predict"), label = label)
    expect_close(result, wanted$value, wanted$tolerance %||% case$tolerance, label)
  }
}

expect_cases <- function(cases) {
  for (name in names(cases)) {
    case <- cases[[name]]
    expect_like_library(case, name)
    if (name %in% c("two_border_counts", "multi_label", "multi_target") && !is.null(case$json)) {
      expect_error(gpu_forest(case$json), "overwritten", class = "gpuarray_unsupported")
    } else if (!is.null(case$json)) {
      expect_like_library(case, paste(name, "from JSON"), gpu_forest(case$json))
    }
  }
}

skip_without_python <- function(modules) {
  python <- Sys.which("python")
  imports <- paste("import", toString(modules))
  found <- nzchar(python) && system2(python, c("-c", shQuote(imports)), FALSE, FALSE) == 0
  skip_if_not(found, paste("no Python with", toString(modules)))
  python
}

# ---- Made-up forests, which plain R can walk ----

# Each split takes a random leaf, or with probability `lopsided` the newest, which makes depths
# very uneven. Nodes count from 1.
random_tree <- function(leaves, features, lopsided = 0, points = round(rnorm(40), 1),
                        categories = 0) {
  count <- 2 * leaves - 1
  left <- integer(count)
  open <- 1
  for (child in 2 * seq_len(leaves - 1)) {
    chosen <- if (runif(1) < lopsided) length(open) else sample.int(length(open), 1)
    left[open[chosen]] <- child
    open <- c(open[-chosen], child + sample(0:1))
  }
  feature <- sample.int(features, count, TRUE)
  list(
    left = left, feature = feature, threshold = points[sample.int(length(points), count, TRUE)],
    missing_left = runif(count) < 0.5, value = sample(-999:999, count, TRUE) / 64,
    # Feature 1 is categorical if there are categories.
    members = lapply(left > 0 & feature == 1 & categories > 0, function(is_set) {
      if (is_set) sample.int(categories, sample.int(categories, 1)) - 1
    })
  )
}

# XGBoost's rules, for some values at some nodes.
goes_right <- function(tree, at, value) {
  value <- as_f32(value)
  right <- value >= as_f32(tree$threshold[at])
  for (i in which(lengths(tree$members[at]) > 0)) {
    right[i] <- value[i] >= 0 && trunc(value[i]) %in% tree$members[[at[i]]]
  }
  ifelse(is.na(value), !tree$missing_left[at], right)
}

walk_tree <- function(tree, x) {
  node <- rep(1, nrow(x))
  while (length(rows <- which(tree$left[node] > 0)) > 0) {
    at <- node[rows]
    node[rows] <- tree$left[at] + goes_right(tree, at, x[cbind(rows, tree$feature[at])])
  }
  node
}

# Leaves are sixty-fourths, so the sums are exact in any precision.
walk_trees <- function(trees, x) {
  nodes <- matrix(vapply(trees, walk_tree, double(nrow(x)), x), nrow(x))
  values <- matrix(
    vapply(seq_along(trees), function(t) trees[[t]]$value[nodes[, t]], double(nrow(x))), nrow(x)
  )
  list(leaf = nodes - 1, per_tree = values, raw = rowSums(values))
}

xgboost_document <- function(trees, features) {
  describe_tree <- function(tree) {
    sizes <- lengths(tree$members)
    arrays <- list(
      left_children = tree$left - 1, right_children = ifelse(tree$left > 0, tree$left, -1),
      split_indices = tree$feature - 1, default_left = tree$missing_left + 0,
      split_conditions = ifelse(tree$left > 0, tree$threshold, tree$value),
      split_type = (sizes > 0) + 0, categories = as.double(unlist(tree$members)),
      categories_nodes = which(sizes > 0) - 1, categories_sizes = sizes[sizes > 0],
      categories_segments = (cumsum(sizes) - sizes)[sizes > 0]
    )
    arrays$sum_hessian <- tree$cover
    c(lapply(arrays, I), list(tree_param = list(size_leaf_vector = "1")))
  }
  list(learner = list(
    objective = list(name = "reg:squarederror"),
    learner_model_param = list(base_score = "0", num_class = "0", num_feature = paste(features)),
    gradient_booster = list(
      name = "gbtree",
      model = list(trees = lapply(trees, describe_tree), tree_info = I(integer(length(trees))))
    )
  ))
}

json_bytes <- function(document) {
  charToRaw(jsonlite::toJSON(document, auto_unbox = TRUE, digits = I(17)))
}

made_up_forest <- function(trees, features, ...) {
  gpu_forest(json_bytes(xgboost_document(trees, features)), ...)
}

# Values on and beside the thresholds, with some missing and some infinite.
random_rows <- function(rows, features, missing = 0.1) {
  x <- round(rnorm(rows * features), 1) + sample(c(0, 0, 1e-9, -1e-9, 1e-7), rows * features, TRUE)
  odd <- runif(length(x)) < missing
  x[odd] <- sample(c(NA, NA, NaN, Inf, -Inf), sum(odd), TRUE)
  matrix(x, rows)
}

expect_walks <- function(trees, x, forest = made_up_forest(trees, ncol(x)), ...) {
  expected <- walk_trees(trees, x)
  for (type in names(expected)) {
    expect_close(predict(forest, x, type, ...), expected[[type]], 0, paste(type, nrow(x), "rows"))
  }
}
