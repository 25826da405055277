# The kernels, against a walk in plain R.

test_that("very uneven depths are right at every size of batch", {
  set.seed(1)
  sizes <- c(1, 2, 3, 17, 60, 256, 257, 600)
  trees <- Map(random_tree, rep(sizes, 2), 7, rep(c(0, 0.95), each = length(sizes)))
  forest <- made_up_forest(trees, 7)
  expect_gt(max(summary(forest)$trees$depth), 50)
  for (rows in c(1, 7, 31, 33, 257, 1000)) {
    expect_walks(trees, random_rows(rows, 7), forest)
  }
  expect_walks(trees, random_rows(300, 7, missing = 0), forest)
})

test_that("random forests of small trees are right, with and without sets and missing values", {
  for (seed in 1:12) {
    set.seed(seed)
    features <- sample(c(1, 3, 20), 1)
    categories <- sample(c(0, 0, 5, 126, 127, 300), 1)
    # Over 255 thresholds take several columns of bytes.
    points <- if (seed %% 3 == 0) rnorm(3000) else round(rnorm(30), 1)
    trees <- lapply(sample(100, 19), random_tree, features, runif(1), points, categories)
    x <- random_rows(sample(c(70, 256, 530), 1), features, missing = seed %% 2 / 10)
    x[, 1] <- if (categories > 0) round(abs(x[, 1]) * categories / 2, 1) - 1.5 else x[, 1]
    expect_walks(trees, x)
  }
})

test_that("a large batch, which a GPU adds as it walks, equals its rows one by one", {
  set.seed(2)
  trees <- lapply(rep(20, 11), random_tree, 5, categories = 9)
  x <- random_rows(if (on_gpu() && !on_simulator()) 2e5 else 20011, 5)
  forest <- made_up_forest(trees, 5)
  expected <- walk_trees(trees, x[1:3000, ])
  stages <- gpu_staged_predict(forest, g(x), eval_period = 6)
  expect_close(stages[[1]][1:3000], rowSums(expected$per_tree[, 1:6]), 0)
  expect_close(stages[[2]][1:3000], expected$raw, 0)
  last <- nrow(x) - 0:9
  expect_close(predict(forest, x)[last], walk_trees(trees, x[last, ])$raw, 0)
  expect_close(predict(forest, x[nrow(x), ]), plain(stages[[2]])[nrow(x)], 0)
})

test_that("rows too wide for a block's shared memory are right", {
  set.seed(3)
  for (features in c(150, 700, 3000)) {
    trees <- lapply(rep(100, features / 25), random_tree, features)
    forest <- made_up_forest(trees, features)
    expect_gt(nrow(summary(forest)$features), 0.9 * features)
    expect_walks(trees, random_rows(70, features), forest)
  }
})

test_that("a feature may have more thresholds than 16 bits count", {
  set.seed(4)
  count <- 140001
  left <- ifelse(seq_len(count) <= count / 2, 2 * seq_len(count), 0)
  # A search tree on one feature, whose 70,000 thresholds all differ.
  level <- floor(log2(seq_len(count)))
  threshold <- (2 * (seq_len(count) - 2^level) + 1) / 2^(level + 1)
  tree <- list(
    left = left, feature = rep(1, count), threshold = threshold, missing_left = runif(count) < 0.5,
    value = seq_len(count) / 64, members = vector("list", count)
  )
  # As a ranger forest, because jsonlite takes quadratic time over it under AddressSanitizer.
  children <- list(pmax(left - 1, 0), left, (left - tree$missing_left) * (left > 0))
  fit <- structure(class = "ranger.forest", list(
    treetype = "Regression", independent.variable.names = "x", is.ordered = TRUE,
    child.nodeIDs = list(children), split.varIDs = list(numeric(count)),
    split.values = list(ifelse(left > 0, threshold - 2^-50, tree$value))
  ))
  x <- as_f32(cbind(c(runif(200), sample(threshold, 200), 0.95, 1, NA)))
  expect_walks(list(tree), x, gpu_forest(fit))
})

test_that("thresholds that are skewed, huge or infinite are ranked exactly", {
  set.seed(5)
  points <- c(exp(rnorm(200, sd = 15)), -3e38, 3e38, 0, 1e-45, -1e-45)
  trees <- lapply(rep(60, 8), random_tree, 2, points = points)
  edges <- as_f32(points)
  x <- cbind(
    c(edges, edges * (1 - 2^-25), -1e300, 1e300, -0), c(edges * (1 - 2^-24), edges, Inf, -Inf, 0)
  )
  expect_walks(trees, x)

  trees[[1]]$threshold[1] <- 12345
  trees[[2]]$threshold[1] <- 54321
  text <- rawToChar(json_bytes(xgboost_document(trees, 2)))
  text <- sub("[54321", "[Infinity", sub("[12345", "[-Infinity", text, fixed = TRUE), fixed = TRUE)
  trees[[1]]$threshold[1] <- -Inf
  trees[[2]]$threshold[1] <- Inf
  expect_walks(trees, rbind(x, -Inf, Inf, NA), gpu_forest(charToRaw(text)))
})

test_that("every library's models give the same for a row in any batch, on any number of threads", {
  for (library in c("xgboost", "lightgbm", "ranger", "catboost")) {
    cases <- stored_cases(library)
    for (name in intersect(names(cases), c(
      "multi:softprob", "vector_leaves", "linear", "many_categories", "partition", "votes",
      "survival",
      "combinations", "three_classes", "depthwise", "numeric"
    ))) {
      case <- cases[[name]]
      forest <- case_forest(case)
      wanted <- case$expected[[1]]
      repeated <- rep_len(seq_len(nrow(case$data)), if (on_simulator()) 2100 else 17000)
      ask <- function(rows) {
        plain(do.call(predict, c(list(forest, case$data[rows, ]), wanted$arguments)))
      }
      whole <- ask(repeated)
      expected <- if (is.matrix(wanted$value)) wanted$value[repeated, ] else wanted$value[repeated]
      expect_close(whole, expected, case$tolerance, name)
      expect_identical(c(ask(2)), as.matrix(whole)[2, ], label = name)
      local({
        local_gpu_options(threads = 1)
        expect_identical(ask(repeated), whole, label = name)
      })
    }
  }
})

test_that("a forest with no trees gives its base score", {
  document <- xgboost_document(list(), 3)
  document$learner$learner_model_param$base_score <- "[2.5E0]"
  forest <- gpu_forest(json_bytes(document))
  expect_close(predict(forest, matrix(0, 2, 3)), c(2.5, 2.5), 0)
  expect_identical(dim(gpu_leaf_indexes(forest, matrix(0, 2, 3))), c(2L, 0L))
  expect_output(print(summary(forest)), "0 trees")
})
