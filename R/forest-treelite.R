# Treelite's version 4 checkpoints.

treelite_links <- list(
  identity = "identity", identity_multiclass = "identity", signed_square = "signed_square",
  hinge = "hinge", sigmoid = "sigmoid", multiclass_ova = "sigmoid", exponential = "exp",
  exponential_standard_ratio = "isolation", logarithm_one_plus_exp = "softplus", softmax = "softmax"
)

treelite_tasks <- c("binary", "regression", "multiclass", "ranking", "isolation forest")

#' @param bytes A raw vector.
#' @noRd
read_treelite <- function(bytes) {
  reader <- byte_reader(bytes)
  reader$array <- function(type) reader$numbers(type, reader$numbers("u64"))
  header <- treelite_header(reader)
  verify(header$trees == length(header$target), "its trees and their targets disagree")
  trees <- lapply(header$target, function(target) treelite_tree(reader, header$type))
  verify(reader$left() == 0, "it goes on after its last tree")
  classes <- checked_outputs(max(header$classes))
  outputs <- checked_outputs(length(header$classes) * classes)
  width <- checked_outputs(prod(header$leaf_shape))
  if (header$leaf_shape[1L] > 1 && width != outputs) {
    unsupported("Treelite leaves that span the targets for one class")
  }
  verify(length(header$class) == header$trees, "its trees and their classes disagree")
  tree_output <- pmax(header$target, 0) * classes + pmax(header$class, 0)
  fields <- treelite_nodes(trees, width, header$type == "f32")
  new_model(
    outputs, fields, treelite_outputs(header, classes),
    treelite_rounds(tree_output, outputs / width, header$averages),
    list(
      source = "Treelite", features = checked_features(header$features), absent = NA,
      first_code = 0, category_floor = -.Machine$double.xmin, tree_output = tree_output,
      bias = header$base_scores
    )
  )
}

#' @param reader A `byte_reader()` with `array(type)` added.
#' @noRd
treelite_header <- function(reader) {
  text <- function() rawToChar(reader$bytes(reader$numbers("u64")))
  reader$numbers("i32", 3)
  types <- reader$numbers("u8", 2)
  verify(types[1L] %in% 2:3 && types[1L] == types[2L], "its number types are unknown")
  header <- list(
    type = if (types[1L] == 2) "f32" else "f64", trees = reader$numbers("u64"),
    features = reader$numbers("i32"), task = treelite_tasks[reader$numbers("u8") + 1],
    averages = reader$numbers("u8") != 0, targets = reader$numbers("i32"),
    classes = reader$array("i32"), leaf_shape = reader$array("i32"), target = reader$array("i32"),
    class = reader$array("i32"), postprocessor = text(), slope = reader$numbers("f32"),
    ratio = reader$numbers("f32"), base_scores = reader$array("f64"), attributes = text()
  )
  skip_optional_fields(reader)
  header
}

#' Later releases may add named fields, which readers are meant to pass over
#' @inheritParams treelite_header
#' @noRd
skip_optional_fields <- function(reader) {
  for (i in seq_len(reader$numbers("u32"))) {
    reader$array("u8")
    reader$bytes(prod(reader$numbers("u64", 2)))
  }
}

#' @inheritParams treelite_header
#' @param type String: that of thresholds and leaves.
#' @noRd
treelite_tree <- function(reader, type) {
  reader$bytes(5)
  types <- c(
    kind = "u8", left = "i32", right = "i32", feature = "i32", default_left = "u8", value = type,
    threshold = type, comparison = "u8", members_right = "u8", vectors = type, vector_start = "u64",
    vector_end = "u64", members = "u32", member_start = "u64", member_end = "u64"
  )
  tree <- lapply(types, reader$array)
  # Three statistics of the nodes, each with flags for whether it is there.
  statistics <- c(counts = "u64", weights = "f64", gains = "f64")
  for (name in names(statistics)) {
    values <- reader$array(statistics[[name]])
    is_there <- reader$array("u8") != 0
    tree[[name]] <- if (length(is_there) == length(values)) replace(values, !is_there, NA)
  }
  skip_optional_fields(reader)
  skip_optional_fields(reader)
  tree
}

#' @param trees List of `treelite_tree()`s.
#' @param width Whole number: the values in a leaf.
#' @param single Logical scalar.
#' @noRd
treelite_nodes <- function(trees, width, single) {
  sizes <- vapply(trees, function(tree) length(tree$kind), 0L)
  field <- function(name) joined(lapply(trees, `[[`, name), sizes, name)
  kind <- field("kind")
  comparison <- c("none", "==", "<", "<=", ">", ">=")[field("comparison") + 1]
  if (any(kind == 1 & comparison %in% "==")) {
    unsupported("Treelite splits that test numbers for equality")
  }
  is_right <- field("members_right") != 0
  set_rule <- ifelse(is_right, split_rules$members_right, split_rules$members_left)
  nodes <- list(
    left = replace(field("left"), kind == 0, -1), right = field("right"),
    feature = field("feature"), threshold = field("threshold"),
    missing_right = field("default_left") == 0, rule = (kind == 2) * set_rule
  )
  is_known <- kind == 0 | nodes$left >= 0 & (kind == 2 | kind == 1 & !comparison %in% c("none", NA))
  verify(all(is_known), "a node is of an unknown kind")
  nodes <- swap_sides(nodes, which(kind == 1 & comparison %in% c(">", ">=")))
  sets <- treelite_runs(trees, 2, "members", "member_start", "member_end")
  vectors <- treelite_runs(trees, 0, "vectors", "vector_start", "vector_end")
  is_scalar <- all(vectors$sizes == 0)
  verify(all(vectors$sizes == width) || width == 1 && is_scalar, "its leaves differ in length")
  statistic <- function(name) {
    values <- joined_if_whole(lapply(trees, `[[`, name), sizes)[kind == 0]
    if (!anyNA(values)) values
  }
  weights <- statistic("weights")
  counts <- statistic("counts")
  # Only scikit-learn's classic trees have both. They round values to floats, and its histogram
  # boosting does not, but a checkpoint says f64 for either.
  rounds_values <- !single && !is.null(weights) && !is.null(counts)
  if (rounds_values) {
    nodes$threshold <- float_at_or_below(nodes$threshold)
  }
  c(node_fields(nodes, comparison %in% c("<", ">="), single || rounds_values), list(
    covers = weights %||% counts,
    tree_nodes = sizes, width = width, single = single, leaf_ids = sequence(sizes, 0L)[kind == 0],
    values = if (is_scalar) field("value")[kind == 0] else vectors$values, set_sizes = sets$sizes,
    members = sets$values, categorical = sort(unique(nodes$feature[kind == 2]))
  ))
}

#' @param x Double vector.
#' @noRd
float_at_or_below <- function(x) {
  nearest <- to_single(x)
  ifelse(nearest > x, .Call(C_number_before, nearest, TRUE), nearest)
}

#' The runs that the nodes of one kind have in one of their tree's arrays
#' @inheritParams treelite_nodes
#' @param kind Number: 0 for leaves, or 2 for categorical splits.
#' @param values,start,end Strings: the names of that array, and of where each node's run lies.
#' @return A list of the runs' `sizes` and `values`.
#' @noRd
treelite_runs <- function(trees, kind, values, start, end) {
  runs <- lapply(trees, function(tree) {
    starts <- tree[[start]][tree$kind == kind]
    sizes <- tree[[end]][tree$kind == kind] - starts
    list(sizes, tree[[values]][run_places(starts, sizes, length(tree[[values]]))])
  })
  list(sizes = unlist(lapply(runs, `[[`, 1L)), values = unlist(lapply(runs, `[[`, 2L)))
}

#' @param header A `treelite_header()`.
#' @param classes Whole number: the most that a target has.
#' @noRd
treelite_outputs <- function(header, classes) {
  link <- treelite_links[[header$postprocessor]]
  if (is.null(link)) {
    unsupported(
      paste("the Treelite postprocessor", encodeString(header$postprocessor, quote = "\""))
    )
  }
  if (any(header$classes != classes) && link != "identity") {
    unsupported("Treelite targets that differ in their number of classes, with a postprocessor")
  }
  fields <- list(
    objective = header$task, link = link,
    link_scale = if (link == "isolation") header$ratio else header$slope
  )
  if (classes > 1) {
    c(fields, classifier(if (link %in% c("sigmoid", "softmax", "identity")) link else "", classes))
  } else if (link %in% c("sigmoid", "hinge")) {
    c(fields, classifier(if (link == "sigmoid") link else ""))
  } else {
    fields
  }
}

#' A checkpoint has no rounds. They are taken to be runs of trees that reach each output once.
#' @param tree_output Numeric vector.
#' @param groups Whole number: how many trees it takes to reach every output.
#' @param averages Logical scalar.
#' @noRd
treelite_rounds <- function(tree_output, groups, averages) {
  count <- length(tree_output)
  round <- (seq_len(count) - 1) %/% groups
  if (count %% groups == 0 && !anyDuplicated(round * 2^16 + tree_output)) {
    return(list(round_trees = rep(groups, count / groups), average = averages))
  }
  if (averages && any(table(tree_output) != count / groups)) {
    unsupported("a Treelite model that averages different numbers of trees for its outputs")
  }
  list(round_trees = count, average = averages * count / groups)
}
