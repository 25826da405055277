# CatBoost's .cbm files: FlatBuffers, whose fields are known by their numbers.

ctr_types <- c(
  "Borders", "Buckets", "BinarizedTargetMeanValue", "FloatTargetMeanValue", "Counter", "FeatureFreq"
)

#' @param bytes A raw vector.
#' @return The parts that `read_catboost()` takes.
#' @noRd
parse_cbm <- function(bytes) {
  reader <- byte_reader(bytes)
  verify(starts_with(reader$bytes(4), "CBM1"), "it does not start as a CatBoost model does")
  core <- reader$bytes(reader$numbers("u32"))
  root <- flat_follow(core, 0)
  verify(flat_strings(core, root, 0) == "FlabuffersModel_v1", "its version is unknown")
  trees <- flat_table(core, root, 1)
  refuse_text_features(flat_span(core, trees, 12)$counts, flat_span(core, trees, 18)$counts)
  if (flat_span(core, trees, 13)$counts > 0) {
    unsupported("CatBoost's estimated features")
  }
  has_tables <- flat_span(core, root, 3)$counts > 0
  tables <- list()
  for (i in seq_len(if (has_tables) reader$numbers("u32") else 0)) {
    table <- cbm_table(reader$bytes(reader$numbers("u32")))
    tables[[table$name]] <- table
  }
  outputs <- checked_outputs(flat_number(core, trees, 0, "i32"))
  bias <- flat_numbers(core, trees, 16, "f64")[[1L]]
  c(cbm_features(core, trees), list(
    ctrs = lapply(flat_tables(core, trees, 7), cbm_ctr, core), tables = tables,
    trees = cbm_trees(core, trees, outputs), outputs = outputs,
    scale = flat_number(core, trees, 14, "f64", 1),
    bias = if (length(bias) > 0L) bias else flat_number(core, trees, 15, "f64"),
    info = cbm_info(core, flat_tables(core, root, 2))
  ))
}

#' @param text,embedding Numbers: how many such features the model has.
#' @noRd
refuse_text_features <- function(text, embedding) {
  if (text > 0) {
    unsupported("CatBoost's text features", "train with such columns as factors")
  }
  if (embedding > 0) {
    unsupported("CatBoost's embedding features")
  }
}

#' @param core A raw vector: the model's main buffer.
#' @param pairs Numeric vector: the places of its keys and values.
#' @noRd
cbm_info <- function(core, pairs) {
  info <- as.list(flat_strings(core, pairs, 1))
  names(info) <- flat_strings(core, pairs, 0)
  is_json <- names(info) %in% c("params", "loss_function", "class_params", "multiclass_params")
  info[is_json] <- lapply(info[is_json], function(text) parse_json_bytes(charToRaw(text)))
  info
}

#' @inheritParams cbm_info
#' @param trees Number: the place of the table of trees.
#' @noRd
cbm_features <- function(core, trees) {
  floats <- flat_tables(core, trees, 5)
  categories <- flat_tables(core, trees, 4)
  one_hot <- flat_tables(core, trees, 6)
  index <- function(tables, id) flat_number(core, tables, id, "i32", -1)
  list(
    floats = list(
      index = index(floats, 1), column = index(floats, 2), name = flat_strings(core, floats, 4),
      borders = flat_numbers(core, floats, 3, "f32"),
      nan_is_true = flat_number(core, floats, 5, "u8") == 2
    ),
    categories = list(
      index = index(categories, 0), column = index(categories, 1),
      name = flat_strings(core, categories, 2)
    ),
    one_hot = list(index = index(one_hot, 0), values = flat_numbers(core, one_hot, 1, "i32"))
  )
}

#' @inheritParams cbm_features
#' @param outputs Whole number.
#' @noRd
cbm_trees <- function(core, trees, outputs) {
  numbers <- function(id, type, each = 1) flat_numbers(core, trees, id, type, each)[[1L]]
  sizes <- numbers(2, "i32")
  splits <- numbers(1, "i32")
  values <- numbers(8, "f64")
  covers <- numbers(9, "f64")
  steps <- matrix(numbers(10, "u16", 2), 2L)
  in_order <- all(sizes >= 0) && identical(numbers(3, "i32"), run_starts(sizes))
  verify(in_order && sum(sizes) == length(splits), "its trees' sizes do not match their splits")
  if (ncol(steps) == 0L) {
    return(list(sizes = sizes, splits = splits, values = values, covers = covers))
  }
  offsets <- numbers(11, "u32")
  verify(ncol(steps) == length(splits) && length(offsets) == length(splits), "its nodes disagree")
  # A step of 0 leads to the node's own leaf, so each node becomes two: itself, and that leaf.
  is_split <- colSums(steps) > 0
  has_leaf <- steps[1L, ] == 0 | steps[2L, ] == 0
  own <- 2 * sequence(sizes, 0L)
  child <- function(side) ifelse(is_split, own + pmax(2 * steps[side, ], 1), -1)
  # The spare node of a leaf, or of a split with no leaf, is marked as a split that nothing reaches.
  spare <- ifelse(is_split & has_leaf, -1, 0)
  offsets <- offsets[has_leaf]
  firsts <- stats::ave(offsets, rep(seq_along(sizes), sizes)[has_leaf], FUN = min)
  list(
    sizes = 2 * sizes, splits = c(rbind(replace(splits, !is_split, 0), 0)),
    left = c(rbind(child(1L), spare)),
    right = c(rbind(child(2L), 0)), leaf_ids = (offsets - firsts) / outputs,
    covers = if (length(covers) * outputs == length(values)) covers[offsets / outputs + 1],
    values = values[run_places(offsets, rep(outputs, length(offsets)), length(values))]
  )
}

#' What a CTR and its table have in common
#' @param bytes A raw vector.
#' @param base Number: the place of that.
#' @return A list of its `combination` and `type`, and a name for its `table`.
#' @noRd
cbm_ctr_base <- function(bytes, base) {
  combination <- flat_table(bytes, base, 0)
  pairs <- function(id, type) matrix(flat_numbers(bytes, combination, id, type, 2)[[1L]], 2L)
  parts <- list(
    categories = flat_numbers(bytes, combination, 0, "i32")[[1L]],
    floats = pairs(1, "i32")[1L, ], borders = pairs(1, "f32")[2L, ],
    one_hot = pairs(2, "i32")[1L, ], values = pairs(2, "i32")[2L, ]
  )
  type <- ctr_types[flat_number(bytes, base, 1, "u8") + 1]
  verify(!is.na(type), "a CTR is of an unknown type")
  target_borders <- flat_number(bytes, base, 2, "i32")
  name <- deparse1(list(parts, type, target_borders), control = "exact")
  list(combination = parts, type = type, table = name)
}

#' @param feature Number: the place of a CTR feature.
#' @inheritParams cbm_info
#' @noRd
cbm_ctr <- function(feature, core) {
  ctr <- flat_table(core, feature, 0)
  setting <- function(id, default = 0) flat_number(core, ctr, id, "f32", default)
  c(cbm_ctr_base(core, flat_table(core, ctr, 0)), list(
    class = flat_number(core, ctr, 1, "i32"), prior = c(setting(2), setting(3, 1)),
    shift = setting(4), scale = setting(5, 1), borders = flat_numbers(core, feature, 1, "f32")[[1L]]
  ))
}

#' @param bytes A raw vector: one table's buffer.
#' @noRd
cbm_table <- function(bytes) {
  root <- flat_follow(bytes, 0)
  base <- cbm_ctr_base(bytes, flat_table(bytes, root, 0))
  # A slot is a key's two words and its row. The key of all ones is an empty slot.
  slots <- matrix(decode_words(flat_bytes(bytes, root, 1)[[1L]]), 3L)
  slots <- slots[, !(slots[1L, ] %in% -1L & slots[2L, ] %in% -1L), drop = FALSE]
  rows <- flat_bytes(bytes, root, 2)[[1L]]
  is_mean <- endsWith(base$type, "MeanValue")
  height <- if (is_mean) 2 else 1
  if (base$type %in% c("Borders", "Buckets")) {
    height <- checked_outputs(flat_number(bytes, root, 4, "i32"))
  }
  counts <- decode_numbers(rows, "i32")
  if (is_mean) {
    is_sum <- seq_along(counts) %% 2L == 1L
    counts[is_sum] <- decode_numbers(rows, "f32")[is_sum]
  }
  places <- run_places(slots[3L, ] * height, rep(height, ncol(slots)), length(counts))
  list(
    name = base$table, keys = slots[1:2, , drop = FALSE], counts = matrix(counts[places], height),
    denominator = flat_number(bytes, root, 3, "i32")
  )
}
