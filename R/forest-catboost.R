# CatBoost models. The .cbm and JSON parsers both give this reader a list of:
#
# * `floats`: `index`, `column`, `name`, `borders` (a list) and `nan_is_true` of each such feature;
# * `categories`: `index`, `column` and `name`; and `one_hot`: `index` and `values` (a list);
# * `ctrs`, each with its `combination`, `type`, `class`, `prior`, `shift`, `scale`, `borders` and
#   the name of its `table`. A combination has `categories`, `floats` with `borders`, and `one_hot`
#   with `values`;
# * `tables`, each with `keys` (two words a column), `counts` (a column a key) and `denominator`;
# * `trees`: `sizes`, `splits`, `values` and perhaps `covers`; and unless they are oblivious,
#   `left`, `right` and `leaf_ids`;
# * `outputs`, `scale`, `bias`, and `info`, which is the model's metadata.

catboost_hashings <- list(text = 0L, quieted_text = 1L, float_bits = 2L)

#' @param fit A `catboost.Model`. It holds the bytes of its .cbm file.
#' @noRd
read_catboost_object <- function(fit) {
  read_catboost(parse_cbm((fit[["cpp_obj"]] %||% fit)[["raw"]]))
}

#' @param parts A list, as above.
#' @noRd
read_catboost <- function(parts) {
  columns <- c(parts$floats$column, parts$categories$column)
  features <- checked_features(max(columns) + 1)
  names <- c(parts$floats$name, parts$categories$name)
  is_named <- all(nzchar(names)) && any(names != columns)
  # Features that were dropped from the model keep their places, and need no column.
  names <- replace(rep(NA_character_, features), columns + 1, names)
  # CTRs on one combination become neighbouring features, after the model's own.
  combinations <- vapply(parts$ctrs, function(ctr) deparse1(ctr$combination, control = "exact"), "")
  groups <- split(seq_along(combinations), factor(combinations, unique(combinations)))
  lookups <- lapply(groups, function(group) catboost_lookup(parts, parts$ctrs[group]))
  ctr_features <- features + order(as.integer(unlist(groups))) - 1
  outputs <- catboost_outputs(parts)
  new_model(
    length(outputs$start), catboost_nodes(parts, ctr_features), outputs, lookup_fields(lookups),
    list(
      source = "CatBoost", features = features, feature_names = if (is_named) names,
      hashed = parts$categories$column, hashing = catboost_hashing(parts)
    )
  )
}

# ---- Splits ----

#' @inheritParams read_catboost
#' @param indexes Numeric vector: among the float features.
#' @param borders Numeric vector.
#' @return A data frame of `feature`, `rule` and `threshold`.
#' @noRd
float_splits <- function(parts, indexes, borders) {
  found <- match(indexes, parts$floats$index)
  data.frame(
    feature = parts$floats$column[found],
    rule = split_rules$above + split_rules$missing_right * parts$floats$nan_is_true[found],
    threshold = .Call(C_single_edge, as.double(borders))
  )
}

#' @inheritParams read_catboost
#' @param indexes Numeric vector: among the categorical features.
#' @param hashes Numeric vector, signed or not.
#' @param rule One of `split_rules`.
#' @noRd
category_splits <- function(parts, indexes, hashes, rule) {
  data.frame(
    feature = parts$categories$column[match(indexes, parts$categories$index)],
    rule = rep(rule, length(indexes)),
    threshold = rep_len(as.double(hashes) %% 2^32, length(indexes))
  )
}

#' Trees name their splits by their place in one list: float borders, one-hot values, CTR borders
#' @inheritParams read_catboost
#' @param ctr_features Numeric vector: the feature that each CTR becomes.
#' @noRd
catboost_nodes <- function(parts, ctr_features) {
  floats <- parts$floats
  one_hot <- parts$one_hot
  borders <- lapply(parts$ctrs, `[[`, "borders")
  splits <- rbind(
    float_splits(parts, rep(floats$index, lengths(floats$borders)), unlist(floats$borders)),
    category_splits(
      parts, rep(one_hot$index, lengths(one_hot$values)), unlist(one_hot$values), split_rules$equal
    ),
    data.frame(
      feature = rep(ctr_features, lengths(borders)),
      rule = rep(split_rules$above, sum(lengths(borders))),
      threshold = to_single(as.double(unlist(borders)))
    )
  )
  trees <- parts$trees
  oblivious <- is.null(trees[["left"]])
  is_split <- if (oblivious) TRUE else trees$left >= 0
  verify(
    all(!is_split | trees$splits >= 0 & trees$splits < nrow(splits)), "a split is not described"
  )
  chosen <- function(values) replace(values[replace(trees$splits, !is_split, 0) + 1], !is_split, 0)
  count <- length(trees$sizes)
  if (oblivious) {
    check_limit("levels in an oblivious tree", max(trees$sizes, 0), 16)
    verify(
      sum(2^trees$sizes) * parts$outputs == length(trees$values), "its leaves and trees disagree"
    )
  }
  c(lapply(splits, function(values) chosen(values)[seq_along(trees$splits)]), list(
    oblivious = oblivious, tree_nodes = trees$sizes, left = trees[["left"]],
    right = trees[["right"]],
    covers = if (length(trees$covers) * parts$outputs == length(trees$values)) trees$covers,
    tree_output = integer(count), round_trees = rep(1L, count),
    leaf_ids = if (oblivious) sequence(2^trees$sizes, 0L) else trees$leaf_ids
  ))
}

# ---- Outputs ----

#' @inheritParams read_catboost
#' @noRd
catboost_outputs <- function(parts) {
  info <- parts$info
  loss <- info[["loss_function"]] %||% info[["params"]][["loss_function"]]
  loss <- (if (is.list(loss)) loss[["type"]] else loss) %||% "unknown loss"
  width <- checked_outputs(parts$outputs)
  verify(length(parts$bias) %in% c(1L, width), "its biases and outputs disagree")
  fields <- list(
    objective = loss, width = width, values = parts$trees$values, start = double(width),
    scale = parts$scale, bias = rep_len(parts$bias, width), bias_in_first_round = TRUE,
    group = width
  )
  labels <- info[["class_params"]] %||% info[["multiclass_params"]]
  names <- unlist(labels[["class_names"]])
  classes <- if (is.character(names)) names
  if (loss %in% c("MultiClass", "MultiClassOneVsAll")) {
    link <- if (loss == "MultiClass") "softmax" else "sigmoid"
    fields <- with_absent_classes(fields, labels)
    c(fields, link = link, classifier(link, fields$width, classes))
  } else if (loss %in% c("Logloss", "CrossEntropy", "Focal")) {
    cut <- stats::qlogis(as.double(info[["binclass_probability_threshold"]] %||% 0.5))
    c(fields, link = "sigmoid", class_cut = cut, classifier("sigmoid", 1L, classes))
  } else if (loss %in% c("MultiLogloss", "MultiCrossEntropy")) {
    c(fields, link = "sigmoid", classifier("sigmoid"))
  } else {
    link <- switch(loss, Poisson = , Tweedie = "exp", RMSEWithUncertainty = "variance", "identity")
    c(fields, link = link)
  }
}

#' Classes that training never met have no leaves, and CatBoost scores them -Inf
#' @param fields List of a model's fields.
#' @param labels Nested lists: the model's class parameters.
#' @noRd
with_absent_classes <- function(fields, labels) {
  met <- array_numbers(labels[["class_to_label"]]) + 1
  count <- checked_outputs(max(labels[["classes_count"]], length(labels[["class_names"]]), met, 1))
  if (length(met) == 0L || identical(met, as.double(seq_len(count)))) {
    return(fields)
  }
  verify(
    length(met) == fields$width && all(met >= 1) && !anyDuplicated(met), "its classes disagree"
  )
  leaves <- length(fields$values) / fields$width
  check_limit("leaf values with its absent classes", leaves * count, 2^27)
  values <- matrix(0, count, leaves)
  values[met, ] <- fields$values
  utils::modifyList(fields, list(
    width = count, values = values, start = replace(rep(-Inf, count), met, 0),
    bias = replace(double(count), met, fields$bias)
  ))
}

# ---- CTRs ----

#' @param ctr One of the parts' `ctrs`.
#' @param table Its table.
#' @return Its value for an unseen key, and then for each of the table's.
#' @noRd
ctr_values <- function(ctr, table) {
  counts <- cbind(0, table$counts)
  total <- colSums(counts)
  classes <- seq_len(nrow(counts)) - 1
  if (ctr$type == "Borders") {
    good <- colSums(counts[classes > ctr$class, , drop = FALSE])
  } else if (ctr$type == "Buckets") {
    good <- counts[match(ctr$class, classes), ]
  } else if (ctr$type %in% c("Counter", "FeatureFreq")) {
    good <- counts[1L, ]
    total <- table$denominator
  } else if (ctr$type %in% c("BinarizedTargetMeanValue", "FloatTargetMeanValue")) {
    good <- counts[1L, ]
    total <- counts[2L, ]
  } else {
    unsupported(paste("the CatBoost CTR type", ctr$type))
  }
  # CatBoost works in floats, and a value that lies on a border must stay there.
  add <- function(a, b) to_single(to_single(a) + to_single(b))
  ratio <- to_single(add(good, ctr$prior[1L]) / add(total, ctr$prior[2L]))
  to_single(add(ratio, ctr$shift) * to_single(ctr$scale))
}

#' One table for all the CTRs on a combination
#' @inheritParams read_catboost
#' @param ctrs List of those CTRs.
#' @noRd
catboost_lookup <- function(parts, ctrs) {
  tables <- lapply(ctrs, function(ctr) parts$tables[[ctr$table]] %||% damaged("a CTR has no table"))
  # R has no 64-bit integers, but it can match complex numbers.
  identify <- function(keys) {
    complex(real = word_values(keys[1L, ]), imaginary = word_values(keys[2L, ]))
  }
  keys <- do.call(cbind, lapply(unique(tables), `[[`, "keys"))
  keys <- keys[, !duplicated(identify(keys)), drop = FALSE]
  check_limit("CTR values for one combination", ncol(keys) * length(ctrs), 2^28)
  values <- Map(function(ctr, table) {
    ctr_values(ctr, table)[c(0L, match(identify(keys), identify(table$keys), 0L)) + 1L]
  }, ctrs, tables)
  combination <- ctrs[[1L]]$combination
  key <- rbind(
    category_splits(parts, combination$categories, 0, split_rules$hash),
    float_splits(parts, combination$floats, combination$borders),
    category_splits(parts, combination$one_hot, combination$values, split_rules$equal)
  )
  list(key = key, keys = keys, values = unlist(values), features = length(ctrs))
}

#' @param lookups List of `catboost_lookup()`s.
#' @noRd
lookup_fields <- function(lookups) {
  each <- function(part) unlist(lapply(lookups, part), use.names = FALSE)
  list(
    lookup_parts = each(function(lookup) nrow(lookup$key)),
    key_feature = each(function(lookup) lookup$key$feature),
    key_rule = each(function(lookup) lookup$key$rule),
    key_threshold = each(function(lookup) lookup$key$threshold),
    lookup_entries = each(function(lookup) ncol(lookup$keys)),
    lookup_features = each(function(lookup) lookup$features),
    lookup_keys = each(function(lookup) lookup$keys),
    lookup_values = each(function(lookup) lookup$values)
  )
}

#' A model does not say how its categories were hashed, but the hashes that it holds show it
#' @inheritParams read_catboost
#' @noRd
catboost_hashing <- function(parts) {
  ctrs <- parts$ctrs[!duplicated(vapply(parts$ctrs, `[[`, "", "table"))]
  in_keys <- unlist(lapply(ctrs, function(ctr) {
    tests <- length(ctr$combination$floats) + length(ctr$combination$one_hot)
    if (length(ctr$combination$categories) == 1L) {
      .Call(C_key_categories, parts$tables[[ctr$table]]$keys, tests)
    }
  }))
  hashes <- unique(c(as.double(unlist(parts$one_hot$values)) %% 2^32, in_keys[in_keys >= 0]))
  exponent <- hashes %/% 2^23 %% 2^8
  fraction <- hashes %% 2^23
  is_whole <- exponent >= 127 & fraction %% 2^pmax(150 - exponent, 0) == 0
  is_small_whole <- hashes %% 2^31 == 0 | is_whole & exponent <= 151
  is_na <- exponent == 255 & fraction %in% (2^22 + c(0, 1954))
  # One true hash in 128 reads as a whole float, but only one in 30,000 as one under 65,536.
  is_certain <- sum(is_small_whole) > 2L || all(exponent[is_small_whole] < 143)
  if (any(is_small_whole) && all(is_small_whole | is_na) && is_certain) {
    catboost_hashings$float_bits
  } else if (any(exponent == 255 & fraction > 0 & fraction < 2^22)) {
    catboost_hashings$text
  } else {
    catboost_hashings$quieted_text
  }
}
