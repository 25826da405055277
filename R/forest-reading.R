# What the readers share. They are in R, which checks every index, and C checks what they give it.
# UBJSON and numbers in text are parsed in C: see src/r/documents.c and src/r/forest_numbers.c.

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

#' The same, for an array that a model may lack
#' @inheritParams joined
#' @return `NULL` unless every tree has all of it.
#' @noRd
joined_if_whole <- function(arrays, sizes) {
  if (all(lengths(arrays) == sizes)) as.double(unlist(arrays, use.names = FALSE))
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
