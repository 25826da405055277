#' Show a GPUArray
#'
#' Printing shows the dtype, shape, device and route, and the values at the corners. Only those are
#' downloaded. To see every value, print `gpu_read(x)`.
#'
#' @param x,object A GPUArray.
#' @param edge A whole number: how many elements to show at each end of a long axis.
#' @param digits A whole number of significant digits. `NULL` is `getOption("digits")`.
#' @param ... Ignored.
#' @return `print()` returns `x` and `str()` returns `NULL`, both invisibly.
#' @examples
#' x <- gpu_array(volcano)
#' print(x, edge = 2)
#' str(x)
#' @export
print.GPUArray <- function(x, edge = 5L, digits = NULL, ...) {
  if (!holds_values(x)) {
    return(print(gpu_read(x), digits = digits, ...))
  }
  edge <- max(1, whole_numbers(edge, "edge", "argument")[1L])
  cat("<", headline(x), ">\n", sep = "")
  if (holds_distances(x) && attr(x, "Size") <= 2 * edge + 2) {
    print(gpu_read(x), digits = digits %||% getOption("digits"))
    return(invisible(x))
  }
  extents <- extents_of(x)
  # Of the axes past the second, the first and last slices are enough.
  edges <- ifelse(seq_along(extents) <= 2L, edge, 1)
  positions <- Map(corner_positions, extents, edges)
  if (length(x) == 0L) {
    return(invisible(x))
  }
  values <- peek(x, positions)
  if (identical(lengths(positions), as.integer(pmin(extents, 1e9)))) {
    attributes(values) <- attributes_among(x)
    print(values, digits = digits)
  } else {
    print(corner_table(x, values, positions, digits), quote = FALSE, right = TRUE)
  }
  invisible(x)
}

setMethod("show", "GPUArray", function(object) print.GPUArray(object))

#' @rdname print.GPUArray
#' @importFrom utils str
#' @export
str.GPUArray <- function(object, ...) {
  if (!holds_values(object)) {
    return(str(gpu_read(object), ...))
  }
  shown <- min(length(object), 5L)
  values <- if (shown > 0L) format(peek(object, list(seq_len(shown))), digits = 3L, trim = TRUE)
  cat("", headline(object), values, if (length(object) > shown) "...", fill = 1000L)
  invisible()
}

#' @param x A GPUArray.
#' @return A string.
#' @noRd
headline <- function(x) {
  route <- gpu_route(x)
  paste0(
    "GPUArray ", gpu_dtype(x), " [", extents_text(extents_of(x)), "] on ", route$device, ", route ",
    route$route, if (!is.na(route$reason)) paste0(" (", route$reason, ")")
  )
}

#' @param x A GPUArray.
#' @param positions List of numeric vectors: one for each axis, or one in all.
#' @return A plain vector.
#' @noRd
peek <- function(x, positions) {
  if (is.null(.Call(C_facts, x, FALSE))) {
    return(as.vector(do.call(`[`, c(list(gpu_read(x)), positions))))
  }
  as.vector(.Call(C_peek, x, positions))
}

#' @param extent,edge Whole numbers.
#' @return Numeric vector: the positions to show along one axis.
#' @noRd
corner_positions <- function(extent, edge) {
  if (extent <= 2 * edge + 2) seq_len(extent) else c(seq_len(edge), extent - edge + seq_len(edge))
}

#' The corner values as text, with "..." where rows and columns are left out
#' @param x A GPUArray.
#' @param values The result of `peek()`.
#' @param positions List of numeric vectors, one for each axis.
#' @param digits `NULL` or a whole number.
#' @return A character vector or array.
#' @noRd
corner_table <- function(x, values, positions, digits) {
  rank <- length(positions)
  given <- if (rank == 1L) list(names(x)) else dimnames(x) %||% vector("list", rank)
  patterns <- if (rank == 1L) "[%s]" else c("[%s,]", "[,%s]", rep("%s", rank - 2L))
  labels <- lapply(seq_len(rank), function(axis) {
    given[[axis]][positions[[axis]]] %||% sprintf(patterns[axis], whole_text(positions[[axis]]))
  })
  # An NA subscript opens a gap.
  with_gaps <- lapply(seq_len(rank), function(axis) {
    kept <- seq_along(positions[[axis]])
    gap <- which(diff(positions[[axis]]) > 1)
    if (axis <= 2L && length(gap) > 0L) append(kept, NA, gap) else kept
  })
  mark_gaps <- function(text) replace(text, is.na(text), "...")
  text <- array(format(values, digits = digits), lengths(positions))
  text <- mark_gaps(do.call(`[`, c(list(text), with_gaps, drop = FALSE)))
  dimnames(text) <- stats::setNames(lapply(Map(`[`, labels, with_gaps), mark_gaps), names(given))
  text
}
