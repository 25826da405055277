# What the readers make, and what they share. docs/forests.md describes a model's fields. They are
# written in R so that no file can make them overrun memory; C checks what they give it.

# The kinds of split, as src/forest/model.h numbers them.
split_rules <- list(
  above = 0L, above_zero_missing = 1L, members_right = 2L, members_left = 3L, equal = 4L, hash = 5L,
  missing_right = 8L
)

#' @return A list with every field of a model, of the right type.
#' @noRd
blank_model <- function() {
  list(
    source = "", objective = "",

    # Features
    features = 0L, feature_names = character(), underscored = FALSE, absent = 0,
    required = integer(), categorical = integer(), first_code = 1, assumes_codes = integer(),
    coded = integer(), codings = list(), category_floor = -1, hashed = integer(), hashing = 0L,

    # Trees
    tree_nodes = integer(), tree_output = integer(), round_trees = integer(), default_rounds = 0L,
    oblivious = FALSE, feature = integer(), rule = integer(), threshold = double(),
    left = integer(), right = integer(), set_sizes = integer(), members = double(),

    # Leaves
    width = 1L, votes = FALSE, values = double(), leaf_ids = integer(), term_counts = integer(),
    term_feature = integer(), term_weight = double(),

    # CTRs
    lookup_parts = integer(), key_feature = integer(), key_rule = integer(),
    key_threshold = double(), lookup_entries = integer(), lookup_features = integer(),
    lookup_keys = integer(), lookup_values = double(),

    # Outputs
    single = FALSE, start = double(), average = 0, raw_is_sum = FALSE, scale = 1, bias = double(),
    bias_in_first_round = FALSE, link = "identity", link_scale = 1, output_names = character(),

    # Classes
    is_classifier = FALSE, probability = "", group = 1L, class_cut = 0, cutoff = double(),
    class_values = double(), classes = character()
  )
}

#' A model from the fields that a reader knows
#' @param outputs Whole number.
#' @param ... Lists of fields. Later ones win, and `NULL` leaves the default.
#' @noRd
new_model <- function(outputs, ...) {
  model <- blank_model()
  model$start <- double(outputs)
  model$bias <- double(outputs)
  model$cutoff <- rep(1, outputs)
  fields <- Filter(Negate(is.null), base::c(...))
  for (i in seq_along(fields)) {
    name <- names(fields)[i]
    model[[name]] <- as.vector(unname(fields[[i]]), typeof(model[[name]]))
  }
  if (is.null(fields[["class_values"]])) {
    model$class_values <- seq_len(outputs) - as.double(length(model$classes) == 0L)
  }
  if (is.null(fields[["default_rounds"]])) {
    model$default_rounds <- length(model$round_trees)
  }
  check_description(model)
  model
}

#' Check the fields that only R reads
#' @param model A model.
#' @noRd
check_description <- function(model) {
  outputs <- length(model$start)
  blank <- blank_model()
  scalars <- model[names(blank)[lengths(blank) == 1L]]
  numbers <- unlist(scalars[names(scalars) != "absent"])
  verify(all(lengths(scalars) == 1L) && !anyNA(numbers), "one of its settings is not a value")
  verify(
    length(model$feature_names) %in% c(0L, model$features),
    "it has ", model$features, " features and ", length(model$feature_names), " feature names"
  )
  verify(length(model$output_names) %in% c(0L, outputs), "its outputs and their names disagree")
  verify(
    model$default_rounds >= 0L && model$default_rounds <= length(model$round_trees),
    "its best round is not one of its rounds"
  )
  verify(model$group >= 1L && outputs %% model$group == 0L, "its classes and outputs disagree")
  is_coding <- function(x) identical(lapply(x, typeof), lapply(coding(NULL), typeof))
  verify(
    length(model$coded) == length(model$codings) && all(vapply(model$codings, is_coding, TRUE)),
    "its levels and features disagree"
  )
  verify(model$average == 0 || length(model$round_trees) > 0L, "it averages no trees")
}

#' The fields of a classifier
#' @param probability String: the link that gives probabilities, or `""`.
#' @param group Whole number: how many outputs make up one target's classes.
#' @param classes `NULL`, or a character vector of labels.
#' @noRd
classifier <- function(probability, group = 1L, classes = NULL) {
  verify(length(classes) %in% c(0L, max(group, 2L)), "its classes and their labels disagree")
  list(
    is_classifier = TRUE, probability = probability, group = group, classes = classes,
    output_names = if (group > 1L) classes
  )
}

# ---- Refusals ----

#' Run a reader. Whatever base R objects to in it comes from a damaged model.
#' @param expr An expression.
#' @noRd
reading <- function(expr) {
  refuse <- function(condition) {
    if (!inherits(condition, c("gpuarray_error", "gpuarray_warning"))) {
      cause <- iconv(conditionMessage(condition), "", "ASCII", "byte")
      if (startsWith(cause, "cannot allocate")) {
        abort("memory", "the model could not be read: ", cause)
      }
      damaged(sub("\n.*", "", cause))
    }
  }
  withCallingHandlers(expr, error = refuse, warning = refuse)
}

#' @param ... Parts of the cause.
#' @noRd
damaged <- function(...) {
  abort("format", "the model is damaged: ", ...)
}

#' @param holds Logical scalar. Anything but `TRUE` means that the model is damaged.
#' @inheritParams damaged
#' @noRd
verify <- function(holds, ...) {
  if (!isTRUE(holds)) damaged(...)
}

#' @param what String.
#' @param remedy `NULL` or a string.
#' @noRd
unsupported <- function(what, remedy = NULL) {
  abort("unsupported", "gpu_forest() does not support ", what, if (!is.null(remedy)) "; ", remedy)
}

#' A count from a model, checked before anything of that size is allocated
#' @param things String.
#' @param count What should be one whole number, perhaps as text.
#' @param limit Number.
#' @return The count, as a double.
#' @noRd
check_limit <- function(things, count, limit) {
  count <- as.double(count)
  verify(length(count) == 1L && count >= 0 && count == trunc(count), "it miscounts its ", things)
  if (count > limit) {
    abort(
      "limit", "the model has ", whole_text(count), " ", things, "; the limit is ",
      whole_text(limit)
    )
  }
  count
}

#' @inheritParams check_limit
#' @noRd
checked_outputs <- function(count) {
  max(check_limit("outputs", count, 2^16), 1)
}

#' @inheritParams check_limit
#' @noRd
checked_features <- function(count) {
  check_limit("features", count, 2^24)
}

#' @param package String.
#' @noRd
need_package <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort(
      "argument", "this `model` can be read only with the ", package, " package; install it, or ",
      "give a file that the model was saved to"
    )
  }
}

# ---- Numbers ----

#' @param bytes A raw vector.
#' @return Nested lists.
#' @noRd
parse_json_bytes <- function(bytes) {
  text <- .Call(C_strict_json, bytes)
  # The parser's own error would use part of the text as a printf format, in jsonlite 1.8.4.
  verify(jsonlite::validate(text), "it is not valid JSON, or ends too soon")
  jsonlite::parse_json(text)
}

#' A JSON or UBJSON array as doubles, with null as NaN
#' @param array A list, a vector or `NULL`.
#' @noRd
array_numbers <- function(array) {
  numbers <- unlist(array, use.names = FALSE)
  if (length(numbers) != length(array)) {
    array[lengths(array) == 0L] <- NaN
    numbers <- unlist(array, use.names = FALSE)
  }
  verify(length(numbers) == length(array) && !is.character(numbers), "an array is not numbers")
  as.double(numbers)
}

#' Join one array from each tree
#' @param arrays List of numeric vectors.
#' @param sizes Numeric vector: how long each must be.
#' @param name String, for the error.
#' @noRd
joined <- function(arrays, sizes, name) {
  fits <- length(arrays) == length(sizes) && all(lengths(arrays) == sizes)
  verify(fits, "a tree's `", name, "` is missing or has the wrong length")
  as.double(unlist(arrays, use.names = FALSE))
}

#' The places of some runs in a vector
#' @param starts,sizes Numeric vectors. Starts count from 0.
#' @param total Number: the vector's length. Runs may not add up to more.
#' @noRd
run_places <- function(starts, sizes, total) {
  inside <- length(starts) == length(sizes) && all(
    starts >= 0 & sizes >= 0 & starts + sizes <= total
  )
  verify(inside && sum(sizes) <= total, "it points outside one of its arrays")
  sequence(sizes, starts + 1)
}

#' @param sizes Numeric vector.
#' @return Where each of some neighbouring runs starts, from 0.
#' @noRd
run_starts <- function(sizes) {
  cumsum(as.double(sizes)) - sizes
}

#' @param x Numeric vector.
#' @return The nearest floats, as doubles.
#' @noRd
to_single <- function(x) {
  .Call(C_to_single, x)
}

#' The set bits of some masks
#' @param masks Double vector of whole numbers.
#' @return A list of `mask`, from 1, and `bit`, from 0, in that order.
#' @noRd
set_bits <- function(masks) {
  verify(all(masks >= 0 & masks < 2^64), "a set of categories is not a bit mask")
  bits <- seq_len(floor(log2(max(masks, 1))) + 1) - 1
  found <- lapply(bits, function(bit) which(floor(masks / 2^bit) != 2 * floor(masks / 2^(bit + 1))))
  mask <- unlist(found)
  sorted <- order(mask)
  list(mask = mask[sorted], bit = rep(bits, lengths(found))[sorted])
}

# ---- Splits ----

#' Nodes in the one form that the engine knows, where doubles above the threshold go right
#' @param nodes List of vectors with an element for each node: `left` (negative in a leaf), `right`,
#'   `feature`, `threshold`, `rule` and `missing_right`.
#' @param equal_right Logical vector: where a value equal to the threshold goes right.
#' @param single Logical scalar: whether the library rounds values to floats before it compares.
#' @return A list of a model's fields.
#' @noRd
node_fields <- function(nodes, equal_right = FALSE, single = FALSE) {
  by_threshold <- nodes$left >= 0 & nodes$rule <= split_rules$above_zero_missing
  threshold <- if (single) to_single(nodes$threshold) else nodes$threshold
  # No threshold sends even -Inf right, but Inf sends everything left.
  nodes <- swap_sides(nodes, which(by_threshold & equal_right & threshold == -Inf))
  lowered <- which(by_threshold & equal_right)
  threshold[lowered] <- ifelse(
    threshold[lowered] == -Inf, Inf, .Call(C_number_before, threshold[lowered], single)
  )
  if (single) {
    threshold <- .Call(C_single_edge, threshold)
  }
  threshold[!by_threshold] <- 0
  list(
    left = nodes$left, right = nodes$right, feature = nodes$feature, threshold = threshold,
    rule = nodes$rule + split_rules$missing_right * nodes$missing_right
  )
}

#' @inheritParams node_fields
#' @param which Integer vector: the nodes whose children change places.
#' @noRd
swap_sides <- function(nodes, which) {
  left <- nodes$left[which]
  verify(all(nodes$right[which] >= 0), "a split has one child")
  nodes$left[which] <- nodes$right[which]
  nodes$right[which] <- left
  nodes$missing_right[which] <- !nodes$missing_right[which]
  nodes
}
