# What the readers make: a model, whose fields docs/forests.md describes.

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
    class_values = double(), classes = character(),

    # From format 2
    covers = double(), extras = double(), extras_are = "", helper_trees = 0L,
    seen_counts = integer(), seen_codes = double(), reordered = integer(), ordered_classes = FALSE,
    preparation = list()
  )
}

#' A stored model with the fields of the newest format. Those that it lacked are blank.
#' @param forest A `gpu_forest`.
#' @noRd
migrated_model <- function(forest) {
  model <- .subset2(forest, "model")
  if (!is.list(model) || identical(.subset2(forest, "format"), forest_format)) {
    return(model)
  }
  blank <- blank_model()
  c(model, blank[match("covers", names(blank)):length(blank)])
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
  verify(
    length(model$seen_counts) %in% c(0L, model$features) && all(model$seen_counts >= 0L) &&
      sum(model$seen_counts) == length(model$seen_codes),
    "its features and their values disagree"
  )
  verify(all(is.finite(model$covers)), "a leaf's cover is not a number")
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
