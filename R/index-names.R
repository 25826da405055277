# Indexing where names are involved. Names stay on the host, so a device subscript is downloaded
# only for an axis that has them.

#' Positions for names, where "" and NA match nothing
#' @param wanted Character vector.
#' @param names Character vector or `NULL`.
#' @return Integer vector, with NA for each name that is not there.
#' @noRd
match_names <- function(wanted, names) {
  match(wanted, names, incomparables = c("", NA))
}

#' @inheritParams match_names
#' @param axis Whole number.
#' @noRd
match_all_names <- function(wanted, names, axis) {
  positions <- match_names(wanted, names)
  if (anyNA(positions)) {
    abort(
      "subscript", "subscript out of bounds: axis ", axis, " has no name ",
      describe(wanted[is.na(positions)][1L])
    )
  }
  positions
}

#' Whether a lone subscript is a matrix with a column for each axis
#' @param x A GPUArray.
#' @param subscript Any object.
#' @noRd
is_matrix_subscript <- function(x, subscript) {
  is.matrix(subscript) && !is.logical(subscript) && ncol(subscript) == length(dim(x))
}

#' Replace character subscripts by positions
#' @param x A GPUArray.
#' @param subscripts List.
#' @return A list. Only a vector's subscript can then hold NA for a name that is not there.
#' @noRd
numeric_subscripts <- function(x, subscripts) {
  check_subscript_count(x, subscripts)
  for (axis in which(vapply(subscripts, is.character, NA))) {
    wanted <- subscripts[[axis]]
    subscripts[[axis]] <- if (length(subscripts) > 1L) {
      match_all_names(wanted, dimnames(x)[[axis]], axis)
    } else if (is_matrix_subscript(x, wanted)) {
      match_matrix_names(wanted, dimnames(x))
    } else {
      match_names(wanted, names(x))
    }
  }
  subscripts
}

#' @param wanted Character matrix with a column for each axis.
#' @param names List of character vectors, or `NULL`.
#' @return Integer matrix.
#' @noRd
match_matrix_names <- function(wanted, names) {
  positions <- array(NA_integer_, dim(wanted))
  for (axis in seq_len(ncol(wanted))) {
    given <- !is.na(wanted[, axis])
    positions[given, axis] <- match_all_names(wanted[given, axis], names[[axis]], axis)
  }
  positions
}

#' @param names Character vector or `NULL`.
#' @param subscript A numeric or logical subscript, or the empty environment for all.
#' @noRd
select_names <- function(names, subscript) {
  if (is.null(names) || is.environment(subscript)) names else names[gpu_read(subscript)]
}

#' @param x A GPUArray.
#' @param subscripts List.
#' @param drop Logical scalar.
#' @noRd
extract_named <- function(x, subscripts, drop) {
  subscripts <- numeric_subscripts(x, subscripts)
  result <- .Call(C_extract, x, subscripts, drop, FALSE)
  if (!is.null(result)) {
    return(result)
  }
  if (length(subscripts) == 1L) {
    result <- .Call(C_extract, x, subscripts, drop, TRUE)
    if (is.null(names(x)) || (length(dim(x)) > 1L && is_matrix_subscript(x, subscripts[[1L]]))) {
      return(result)
    }
    names <- list(select_names(names(x), subscripts[[1L]]))
    return(with_axis_names(result, stats::setNames(names, names(dimnames(x))[1L])))
  }
  result <- .Call(C_extract, x, subscripts, FALSE, TRUE)
  names <- dimnames(x)
  names[] <- Map(select_names, names, subscripts[seq_along(names)])
  change_attributes(result, function(plain) {
    dimnames(plain) <- names
    if (isFALSE(as.logical(drop))) plain else base::drop(plain)
  })
}

#' @inheritParams extract_named
#' @param value The replacement.
#' @noRd
assign_named <- function(x, subscripts, value) {
  wanted <- subscripts[[1L]]
  subscripts <- numeric_subscripts(x, subscripts)
  added <- character()
  if (length(subscripts) == 1L && is.character(wanted) && !is_matrix_subscript(x, wanted)) {
    # Each new name adds an element, however often it comes; "" and NA add one each time.
    absent <- is.na(subscripts[[1L]])
    first <- match_names(wanted[absent], wanted[absent])
    first[is.na(first)] <- which(is.na(first))
    added <- wanted[absent][unique(first)]
    subscripts[[1L]][absent] <- length(x) + match(first, unique(first))
  }
  result <- .Call(C_assign, x, subscripts, value, TRUE)
  if (is.character(wanted) && length(dim(result)) == 1L && !is_matrix_subscript(x, wanted)) {
    # Assigning by name makes a one-dimensional array a vector.
    result <- `names<-`(`dim<-`(result, NULL), names(x))
  }
  if (length(result) > length(x) && (!is.null(names(x)) || length(added) > 0L)) {
    names <- c(names(x) %||% character(length(x)), added)
    names(result) <- c(names, character(length(result) - length(names)))
  }
  result
}
