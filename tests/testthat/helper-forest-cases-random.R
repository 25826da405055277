# Cases from ranger and randomForest, as helper-forest-cases.R describes them. Their fits are
# plain lists, and need no file.

ranger_case <- function(data, y, ..., new = data$x[data$new, ]) {
  model <- ranger::ranger(
    x = data$x, y = y, num.trees = 5, max.depth = 7, num.threads = 1, seed = 1, ...
  )
  ask <- function(...) predict(model, new, num.threads = 1, ...)
  answer <- ask()
  values <- answer$predictions
  expected <- switch(model$treetype,
    "Regression" = list(
      wants(values), wants(ask(predict.all = TRUE)$predictions, type = "per_tree"),
      wants(ask(num.trees = 3)$predictions, ntree_end = 3)
    ),
    "Classification" = list(
      wants(ask(predict.all = TRUE)$predictions, type = "per_tree"),
      wants(ask(num.trees = 1)$predictions, type = "class", ntree_end = 1),
      # Five trees cannot tie over two classes.
      if (length(unique(y)) == 2) wants(values, type = "class")
    ),
    "Probability estimation" = list(
      wants(values, type = "prob"), wants(if (ncol(values) == 2) values[, 2] else values),
      wants(ask(predict.all = TRUE)$predictions, type = "per_tree")
    ),
    "Survival" = list(wants(answer$survival), wants(answer$chf, type = "raw"))
  )
  leaves <- wants(ask(type = "terminalNodes")$predictions, type = "leaf")
  list(model = model$forest, data = new, tolerance = 1e-14, expected = c(expected, list(leaves)))
}

ranger_quantile_case <- function(data) {
  fit <- ranger::ranger(
    x = data$x, y = round(data$price, 1), num.trees = 12, max.depth = 5, quantreg = TRUE,
    num.threads = 1, seed = 1
  )
  new <- data$x[data$new, ]
  ask <- function(...) predict(fit, new, type = "quantiles", num.threads = 1, ...)$predictions
  wanted <- c(0.975, 0, 1, 1 / 3)
  list(
    model = structure(fit[c("forest", "random.node.values")], class = "ranger"), data = new,
    tolerance = 0, expected = list(
      wants(ask(), type = "quantiles"),
      wants(ask(quantiles = wanted), type = "quantiles", quantiles = wanted)
    )
  )
}

ranger_cases <- function() {
  loans <- credit()
  homes <- houses()
  unseen <- homes$x[homes$new, ]
  unseen$Neighborhood <- factor(replace(as.character(unseen$Neighborhood), 1:9, "Elsewhere"))
  incomplete <- replace(homes$x[homes$new, ], cbind(1:20, 3:6), NA)
  few <- houses(300)
  times <- cbind(time = round(few$price, 1), status = rep(c(1, 1, 0), 100))
  list(
    missing_values = ranger_case(loans, loans$amount),
    missing_only_now = ranger_case(homes, homes$price, new = incomplete),
    ordered_levels = ranger_case(
      homes, homes$price, respect.unordered.factors = "order", new = unseen
    ),
    partition = ranger_case(
      homes, homes$price, respect.unordered.factors = "partition", splitrule = "extratrees",
      new = unseen
    ),
    votes = ranger_case(homes, homes$shape),
    binary_votes = ranger_case(loans, loans$status),
    numeric_classes = ranger_case(loans, 5 + 10 * loans$binary, classification = TRUE),
    probabilities = ranger_case(homes, homes$shape, probability = TRUE),
    binary_probabilities = ranger_case(homes, homes$air, probability = TRUE),
    quantiles = ranger_quantile_case(homes),
    survival = ranger_case(few, times, min.node.size = 30)
  )
}

random_forest_case <- function(model, new) {
  answer <- predict(model, new, nodes = TRUE)
  expected <- list(wants(c(answer), type = if (is.factor(answer)) "class" else "response"))
  if (is.factor(answer)) {
    expected <- c(expected, list(wants(predict(model, new, type = "prob"), type = "prob")))
  }
  if (!anyNA(new)) {
    expected <- c(expected, list(wants(attr(answer, "nodes"), type = "leaf")))
  }
  kept <- intersect(c("type", "classes", "forest", "importance", "coefs"), names(model))
  list(
    model = structure(unclass(model)[kept], class = "randomForest"), data = new, tolerance = 1e-14,
    expected = expected
  )
}

random_forest_cases <- function() {
  homes <- houses()
  new <- homes$x[homes$new, ]
  grow <- function(...) randomForest::randomForest(..., ntree = 5, maxnodes = 40)
  ranked <- homes$x
  ranked$MS_SubClass <- as.ordered(ranked$MS_SubClass)
  wide <- data.frame(shop = factor(rep(1:53, 10)), size = stats::rnorm(530))
  list(
    regression = random_forest_case(grow(homes$x, homes$price), new),
    bias_corrected = random_forest_case(grow(homes$x, homes$price, corr.bias = TRUE), new),
    binary = random_forest_case(grow(homes$x, homes$air), new),
    # No two of these cutoffs can tie five votes.
    cutoffs = random_forest_case(
      grow(homes$x, homes$shape, cutoff = c(0.07, 0.11, 0.29, 0.53)), new
    ),
    ordered = random_forest_case(grow(ranked, homes$price), ranked[homes$new, ]),
    formula_with_na = random_forest_case(
      grow(price ~ ., cbind(homes$x, price = homes$price)), replace(new, cbind(1:6, 1:6), NA)
    ),
    all_53_bits = random_forest_case(grow(wide, stats::rnorm(53)[wide$shop]), wide[1:53, ]),
    unnamed = random_forest_case(
      grow(unname(data.matrix(homes$x)), homes$price), unname(data.matrix(new))
    ),
    combined = random_forest_case(
      randomForest::combine(grow(homes$x, homes$price), grow(homes$x, homes$price)), new
    )
  )
}
