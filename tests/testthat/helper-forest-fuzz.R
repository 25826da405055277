# Damages models at random. tools/fuzz-forests runs many more rounds, under AddressSanitizer.

damage_bytes <- function(bytes) {
  # Half the damage goes to the start, where the counts and offsets are.
  reach <- if (runif(1) < 0.5) length(bytes) else min(length(bytes), 1500)
  at <- sample.int(reach, 1)
  span <- at:min(at + sample(c(3, 7, 60), 1), length(bytes))
  digits <- which(bytes %in% charToRaw("0123456789"))
  odd_numbers <- c("-1", "-7", "0", "2", "99999", "2147483648", "1e300", "NaN", "null", "[]", "0.5")
  switch(sample.int(7, 1),
    bytes[seq_len(at - 1)],
    replace(bytes, at, as.raw(sample(0:255, 1))),
    replace(bytes, at, xor(bytes[at], as.raw(2^sample(0:7, 1)))),
    replace(bytes, span, as.raw(sample(c(0, 127, 255), 1))),
    bytes[-span],
    replace(bytes, sample(digits, 3, TRUE), sample(charToRaw("0123456789"), 3)),
    {
      at <- sample(digits, 1)
      append(bytes[-at], charToRaw(sample(odd_numbers, 1)), at - 1)
    }
  )
}

# Changes one vector somewhere in nested lists.
damage_list <- function(x) {
  if (is.list(x) && length(x) > 0 && runif(1) < 0.95) {
    i <- sample.int(length(x), 1)
    parts <- unclass(x)
    parts[i] <- list(damage_list(parts[[i]]))
    return(structure(parts, class = oldClass(x)))
  }
  if (!is.numeric(x) || length(x) == 0) {
    return(sample(list(NULL, NA, 1L, 1, "a", TRUE, FALSE, list()), 1)[[1]])
  }
  at <- sample.int(length(x), 1)
  odd <- sample(c(NA, -2, -1, 0, 1, 2, 3, 5, 12, 255, 65536, .Machine$integer.max), 1)
  switch(sample.int(4, 1, prob = c(1, 1, 3, 3)),
    x[-at],
    c(x, x[at]),
    replace(x, at, as.vector(odd, typeof(x))),
    replace(x, at, x[sample.int(length(x), 1)])
  )
}

# "used" if it predicts, "refused" for one of our errors, and otherwise what went wrong.
try_forest <- function(make) {
  tryCatch(
    {
      forest <- make()
      features <- summary(forest)$feature_count
      for (rows in if (features < 1000) c(1, 300)) {
        x <- matrix(sample(c(NA, -1:9), rows * features, TRUE), rows)
        dimnames(x) <- list(NULL, coded = NULL)
        predict(forest, x)
        predict(forest, x, "per_tree")
        # Some whole models have no values of one kind or the other.
        for (background in list(NULL, x[1, , drop = FALSE])) {
          tryCatch(
            predict(forest, x, "contrib", background = background), gpuarray_error = identity
          )
        }
      }
      "used"
    },
    gpuarray_error = function(error) "refused",
    condition = function(condition) {
      paste(conditionMessage(condition), deparse1(conditionCall(condition)))
    }
  )
}

fuzz_seeds <- function() {
  model <- function(library, name, part = "model") stored_cases(library)[[name]][[part]]
  list(
    xgboost_json = model("xgboost", "binary:logistic"), xgboost_ubjson = model("xgboost", "dart"),
    xgboost_vectors = model("xgboost-3.4", "vectors.ubj"),
    xgboost_labels = model("pandas", "xgboost"),
    lightgbm = model("lightgbm", "multiclass"), lightgbm_linear = model("lightgbm", "linear"),
    treelite = model("treelite", "categorical"), treelite_vectors = model("treelite", "classes"),
    catboost = model("catboost", "buckets_and_means"),
    catboost_nested = model("catboost", "lossguide"),
    catboost_json = model("catboost", "combinations", "json"),
    catboost_nested_json = model("catboost", "depthwise", "json"),
    ranger = model("ranger", "probabilities"), random_forest = model("randomForest", "cutoffs"),
    gbm = model("gbm", "bernoulli"), rpart = model("rpart", "binary")
  )
}

# The outcomes of damaging a model, and of damaging the forest saved from it.
fuzz_model <- function(model, rounds) {
  damage <- if (is.raw(model)) damage_bytes else damage_list
  saved <- serialize(gpu_forest(model), NULL)
  damage_saved <- function() {
    forest <- unserialize(saved)
    forest["model"] <- list(damage_list(forest$model))
    forest
  }
  c(
    replicate(rounds, try_forest(function() gpu_forest(damage(model)))),
    replicate(rounds, try_forest(damage_saved))
  )
}
