#' Describe a forest
#'
#' @param x,object A [gpu_forest()], or for the second `print()` method its summary.
#' @param ... Ignored.
#' @return `summary()` gives a list: the `source` and its `objective`; the numbers of `rounds`, of
#'   those predicted by default (`default_rounds`) and of `outputs`; the `link`; any `classes`, and
#'   the `event` if raw scores are the first one's; the
#'   `bytes` that it takes on a device; a data frame of `trees`, with each one's `depth` and
#'   `leaves`; and one of the `features` that it reads, with each one's `name`, `kind`, known
#'   `levels` and number of `splits`, not counting those through CatBoost's statistics of
#'   categories (CTRs). `print()` returns its argument invisibly.
#' @examples
#' forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
#' summary(forest)
#' summary(forest)$trees[1:3, ]
#' @export
summary.gpu_forest <- function(object, ...) {
  model <- model_of(object)
  facts <- .Call(C_forest_facts, object)
  inputs <- .Call(C_forest_inputs, object)
  levels <- vapply(model$codings, function(coding) length(coding$labels), 0L)
  is_categorical <- (inputs - 1L) %in% c(model$categorical, model$hashed)
  is_named <- length(model$feature_names) > 0L
  features <- data.frame(
    name = if (is_named) model$feature_names[inputs] else as.character(inputs),
    kind = c("numeric", "categorical")[is_categorical + 1L],
    levels = levels[match(inputs - 1L, model$coded)], splits = facts$splits
  )[order(-facts$splits, inputs), ]
  rownames(features) <- NULL
  structure(
    list(
      source = model$source, objective = model$objective, rounds = length(model$round_trees),
      default_rounds = model$default_rounds, outputs = length(model$start), link = model$link,
      event = if (model$link_scale < 0 && length(model$classes) > 0L) model$classes[1L],
      classes = model$classes, bytes = facts$bytes, feature_count = model$features,
      trees = data.frame(depth = facts$depth, leaves = facts$leaves), features = features
    ),
    class = "summary.gpu_forest"
  )
}

#' @param facts A `summary.gpu_forest`.
#' @noRd
forest_heading <- function(facts) {
  stops_early <- facts$default_rounds < facts$rounds
  c(
    paste0("<gpu_forest> ", facts$source, ", ", facts$objective),
    paste0(
      counted(nrow(facts$trees), "tree"), " in ", counted(facts$rounds, "round"),
      if (stops_early) paste0(" (the best is ", facts$default_rounds, ")"), "; ",
      counted(facts$feature_count, "feature"), "; ", counted(facts$outputs, "output"), ", ",
      facts$link, " link"
    ),
    if (length(facts$classes) > 0L) paste("Classes:", listing(facts$classes)),
    if (!is.null(facts$event)) paste("Raw scores and SHAP values are for", listing(facts$event))
  )
}

#' @rdname summary.gpu_forest
#' @export
print.gpu_forest <- function(x, ...) {
  writeLines(forest_heading(summary(x)))
  invisible(x)
}

#' @rdname summary.gpu_forest
#' @export
print.summary.gpu_forest <- function(x, ...) {
  spread <- function(values) {
    sprintf("%d to %d, mean %.1f", min(values), max(values), mean(values))
  }
  writeLines(c(
    forest_heading(x),
    if (nrow(x$trees) > 0L) c(
      paste("Depth: ", spread(x$trees$depth)), paste("Leaves:", spread(x$trees$leaves))
    ),
    paste(
      "Packed:", format(structure(x$bytes, class = "object_size"), units = "auto", standard = "SI")
    ),
    paste0(
      "It reads ", counted(nrow(x$features), "feature"),
      if (nrow(x$features) > 10L) "; those split on most are", ":"
    )
  ))
  print(utils::head(x$features, 10L), row.names = FALSE)
  invisible(x)
}
