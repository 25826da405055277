# c(), cbind() and rbind().

# nolint start: object_name_linter. Base R names these arguments.

#' @rawNamespace S3method(base::c, GPUArray)
c.GPUArray <- function(...) {
  device_or_base("c", device_c, base::c, ...)
}

#' @param ...,recursive,use.names As for `c()`.
#' @noRd
device_c <- function(..., recursive = FALSE, use.names = TRUE) {
  parts <- without_nulls(list(...))
  if (!are_movable(parts) || !is_flag(use.names)) {
    makes_list <- isFALSE(recursive) && is_tracked(parts) && any(vapply(parts, is.list, NA))
    return(if (makes_list) do.call(base::c, lapply(parts, loop_elements), quote = TRUE))
  }
  values <- parts[[1L]]
  if (length(parts) > 1L) {
    values <- .Call(C_bind, "c", parts, as.double(lengths(parts)), 1)
  }
  part_names <- lapply(parts, names)
  labels <- NULL
  if (use.names && (!is.null(names(parts)) || !all(vapply(part_names, is.null, NA)))) {
    # Base R makes the names, from stand-ins.
    labels <- names(unlist(Map(stats::setNames, lapply(parts, seq_along), part_names)))
  }
  reshaped(values, names = labels)
}

#' @export
cbind.GPUArray <- function(..., deparse.level = 1) {
  if (missing(deparse.level)) {
    deparse.level <- level_in(parent.frame())
  }
  bind(2L, labelled_parts(list(...), substitute(list(...)), deparse.level))
}

#' @export
rbind.GPUArray <- function(..., deparse.level = 1) {
  if (missing(deparse.level)) {
    deparse.level <- level_in(parent.frame())
  }
  bind(1L, labelled_parts(list(...), substitute(list(...)), deparse.level))
}

# nolint end

#' @param parts List.
#' @noRd
without_nulls <- function(parts) {
  if (all(lengths(parts) > 0L)) parts else parts[!vapply(parts, is.null, NA)]
}

#' @inheritParams without_nulls
#' @return Logical scalar: `is_movable()` of each. C settles the usual case at once.
#' @noRd
are_movable <- function(parts) {
  !is.null(.Call(C_operand_lengths, parts)) || all(vapply(parts, is_movable, NA))
}

#' Older versions of R do not pass `deparse.level` on to a method
#' @param frame The frame that the method was called from.
#' @return A number.
#' @noRd
level_in <- function(frame) {
  if (identical(parent.env(frame), .BaseNamespaceEnv)) frame$deparse.level %||% 1 else 1
}

#' Name each vector as `cbind()` would name its column
#' @param parts List.
#' @param call The call to `list()` that has their expressions.
#' @param level Number: `deparse.level`.
#' @return A named list, with "" for no name.
#' @noRd
labelled_parts <- function(parts, call, level) {
  labels <- names(parts) %||% character(length(parts))
  expressions <- as.list(call)[-1L]
  for (i in seq_along(parts)) {
    shown <- level == 2 || (level == 1 && is.name(expressions[[i]]))
    if (shown && labels[i] == "" && length(dim(parts[[i]])) != 2L) {
      code <- expressions[[i]]
      text <- if (is.name(code)) as.character(code) else deparse(code, backtick = FALSE)[1L]
      labels[i] <- if (level == 2 && nchar(text) > 10L) paste0(strtrim(text, 10L), "...") else text
    }
  }
  names(parts) <- labels
  parts
}

#' @param along Whole number: the axis that grows.
#' @param parts The result of `labelled_parts()`.
#' @noRd
bind <- function(along, parts) {
  name <- c("rbind", "cbind")[along]
  original <- get(name, baseenv())
  arguments <- base::c(parts, deparse.level = 0)
  small_answer(name, original, arguments) %||% device_bind(name, along, parts) %||%
    with_error_class("shape", call_on_host(name, original, arguments, topenv()))
}

#' @param name String, for the trace.
#' @inheritParams bind
#' @noRd
device_bind <- function(name, along, parts) {
  parts <- without_nulls(parts)
  if (!are_movable(parts)) {
    return(NULL)
  }
  across <- 3L - along
  is_matrix <- lengths(lapply(parts, dim)) == 2L
  extents <- vapply(parts[is_matrix], dim, integer(2L), USE.NAMES = FALSE)
  sizes <- lengths(parts)[!is_matrix]
  width <- if (any(is_matrix)) extents[across, 1L] else max(sizes)
  # Base R has an error or a warning for each way of not fitting.
  uneven <- any(extents[across, ] != width) || any(width %% sizes[sizes > 0] > 0)
  if (!is_count(width, 1) || uneven) {
    return(NULL)
  }
  counts <- numeric(length(parts))
  counts[is_matrix] <- extents[along, ]
  counts[!is_matrix] <- sizes > 0
  values <- if (along == 1L) {
    .Call(C_bind, name, parts, counts, width)
  } else {
    .Call(C_bind, name, parts, counts * width, 1)
  }
  labels <- bound_names(parts, is_matrix, counts, along, width)
  reshaped(values, dim = c(sum(counts), width)[c(along, across)], dimnames = labels)
}

#' @param is_matrix Logical vector.
#' @param counts Numeric vector: the rows or columns that each part adds.
#' @param width Number: the extent of the axis that does not grow.
#' @inheritParams bind
#' @return Dimnames or `NULL`.
#' @noRd
bound_names <- function(parts, is_matrix, counts, along, width) {
  added <- vector("list", length(parts))
  shared <- NULL
  labels <- names(parts)
  for (i in seq_along(parts)) {
    if (is_matrix[i]) {
      added[i] <- list(dimnames(parts[[i]])[[along]])
      shared <- shared %||% dimnames(parts[[i]])[[3L - along]]
    } else if (counts[i] > 0) {
      added[i] <- list(if (labels[i] != "") labels[i])
      shared <- shared %||% if (length(parts[[i]]) == width) names(parts[[i]])
    }
  }
  unnamed <- lengths(added) == 0L
  added[unnamed] <- lapply(counts[unnamed], character)
  added <- if (!all(unnamed)) unlist(added)
  if (along == 1L) matrix_names(added, shared) else matrix_names(shared, added)
}
