# Cases from gbm and rpart, as helper-forest-cases.R describes them.

# Rows with many values missing, and a level that few training rows have.
gappy_loans <- function(data) {
  new <- data$x[data$new, ]
  new$Home[1:8] <- "ignore"
  for (name in names(new)) {
    new[sample(nrow(new), nrow(new) / 4), name] <- NA
  }
  new
}

# A formula's environment would be stored with it.
in_base <- function(formula) {
  environment(formula) <- globalenv()
  formula
}

gbm_case <- function(y, distribution, ..., formula = y ~ .) {
  data <- credit()
  x <- data$x
  x$Marital <- as.ordered(x$Marital)
  model <- suppressWarnings(gbm::gbm(
    in_base(formula), distribution, cbind(x, y = y), n.trees = 12, interaction.depth = 4,
    keep.data = FALSE, ...
  ))
  new <- gappy_loans(data)
  new$Job <- factor(new$Job, c("pilot", rev(levels(new$Job))))
  new$Job[9:12] <- "pilot"
  ask <- function(...) drop(suppressWarnings(suppressMessages(predict(model, new, ...))))
  kept <- setdiff(names(model), c("fit", "m", "call", "estimator", "cv.fitted"))
  list(
    model = structure(unclass(model)[kept], class = "gbm"), data = new, tolerance = 1e-13,
    expected = list(
      wants(ask(), type = "raw"), wants(ask(type = "response")),
      wants(ask(n.trees = 3), type = "raw", ntree_end = 3)
    )
  )
}

gbm_cases <- function() {
  data <- credit()
  counts <- round(3 * data$amount)
  list(
    gaussian = gbm_case(data$amount, "gaussian"),
    laplace = gbm_case(data$amount, "laplace"),
    quantile = gbm_case(data$amount, list(name = "quantile", alpha = 0.8)),
    bernoulli = gbm_case(data$binary, "bernoulli"),
    adaboost = gbm_case(data$binary, "adaboost"),
    huberized = gbm_case(data$binary, "huberized"),
    multinomial = gbm_case(data$band, "multinomial"),
    early_stopping = gbm_case(data$amount, "gaussian", train.fraction = 0.3, shrinkage = 0.9),
    formula = gbm_case(counts, "poisson", formula = y ~ log(Price) + Home + offset(log(Age)))
  )
}

rpart_case <- function(y, ..., formula = y ~ .) {
  data <- credit()
  widened <- function(x) cbind(x[-5], Marital = as.ordered(x$Marital), Rich = x$Assets > 5000)
  x <- widened(data$x)
  model <- rpart::rpart(in_base(formula), cbind(x, y = y), y = FALSE, xval = 0, ...)
  new <- widened(gappy_loans(data))
  expected <- if (is.factor(y)) {
    list(
      wants(predict(model, new), type = "prob"),
      wants(predict(model, new, type = "class"), type = "class")
    )
  } else {
    list(wants(predict(model, new)))
  }
  model[c("where", "functions", "call")] <- NULL
  list(model = model, data = new, tolerance = 0, expected = expected)
}

rpart_cases <- function() {
  data <- credit()
  losses <- list(loss = matrix(c(0, 1, 9, 1, 0, 4, 1, 1, 0), 3))
  list(
    surrogates = rpart_case(data$amount, cp = 0.001),
    no_majority = rpart_case(data$amount, cp = 0.002, usesurrogate = 1),
    no_surrogates = rpart_case(data$amount, cp = 0.002, usesurrogate = 0),
    majority_alone = rpart_case(data$amount, cp = 0.001, maxsurrogate = 0, minsplit = 4),
    binary = rpart_case(data$status, cp = 0.003),
    losses = rpart_case(data$band, cp = 0.003, parms = losses),
    poisson = rpart_case(round(3 * data$amount), method = "poisson", cp = 0.003),
    root = rpart_case(data$amount, cp = 1),
    formula = rpart_case(data$amount, cp = 0.002, formula = y ~ log(Price) + Home + I(Age / Time))
  )
}
