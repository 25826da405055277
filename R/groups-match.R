# Equal values and intervals. These answers are positions, tests and sets, so they come back plain.

#' @param x Any object.
#' @return Logical scalar: whether it is real numbers that a position can count.
#' @noRd
is_matchable <- function(x) {
  has_elements(x) && is_sortable(x)
}

#' @param x,table,nomatch,incomparables As for `base::match()`.
#' @noRd
device_match <- function(x, table, nomatch = NA_integer_, incomparables = NULL) {
  is_usual <- is.null(incomparables) && is_operand(nomatch) && length(nomatch) == 1L &&
    (is.na(nomatch) || is_count(abs(nomatch)))
  if (is_usual && is_matchable(x) && is_matchable(table)) {
    found <- .Call(C_match, x, table)
    gpu_read(if (is.na(nomatch)) found else ifelse(is.na(found), as.integer(nomatch), found))
  }
}

#' @param x,table As for `%in%`.
#' @noRd
device_in <- function(x, table) {
  if (is_matchable(x) && is_matchable(table)) gpu_read(!is.na(.Call(C_match, x, table)))
}

#' @param x A GPUArray matrix.
#' @return For each row, the first that equals it. `NULL` if they are too many to pair exactly.
#' @noRd
first_equal_rows <- function(x) {
  rows <- nrow(x)
  if (!is_matchable(x) || rows > 2^26) {
    return(NULL)
  }
  first_equal <- function(values) .Call(C_match, values, values)
  x <- reshaped(x, dim = dim(x))
  own <- counting_beside(rows, x)
  first <- first_equal(x[, 1L])
  for (column in seq_len(ncol(x))[-1L]) {
    if (all(first == own)) {
      break
    }
    first <- first_equal(as.double(rows) * first + first_equal(x[, column]))
  }
  first
}

# nolint start: object_name_linter. Base R names these arguments.

#' @param x,incomparables,fromLast,nmax,... As for `duplicated()`.
#' @return A logical GPUArray: whether each element or row has come before. Or `NULL`.
#' @noRd
repeats <- function(x, incomparables = FALSE, fromLast = FALSE, nmax = NA, ...) {
  is_usual <- isFALSE(incomparables) && is_flag(fromLast) && ...length() == 0L
  if (!is_usual || !is_matchable(x) || !length(dim(x)) %in% c(0L, 2L) || inherits(x, "dist")) {
    return(NULL)
  }
  x <- untracked(reshaped(x, dim = dim(x)))
  if (fromLast) {
    earlier <- repeats(if (is.matrix(x)) x[rev(seq_len(nrow(x))), , drop = FALSE] else rev(x))
    return(if (!is.null(earlier)) rev(earlier))
  }
  first <- if (is.matrix(x)) first_equal_rows(x) else .Call(C_match, x, x)
  if (!is.null(first)) first != counting_beside(length(first), x)
}

#' The method for matrices has other arguments, in another order
#' @param x Any object.
#' @param ... Its other arguments.
#' @noRd
repeats_of <- function(x, ...) {
  if (!is.matrix(x) || all(nzchar(names(list(...)) %||% character(...length())))) repeats(x, ...)
}

#' @export
duplicated.GPUArray <- function(x, ...) {
  device_or_base("duplicated", device_duplicated, duplicated, untracked(x), ...)
}

#' @param x,... As for `duplicated()`.
#' @noRd
device_duplicated <- function(x, ...) {
  # Base R's answer for a matrix has a shape and names that depend on its version.
  if (!is.matrix(x)) gpu_read(repeats(x, ...))
}

#' @export
anyDuplicated.GPUArray <- function(x, ...) {
  device_or_base("anyDuplicated", device_any_duplicated, anyDuplicated, untracked(x), ...)
}

#' @param x,... As for `anyDuplicated()`.
#' @noRd
device_any_duplicated <- function(x, ...) {
  found <- if (...length() == 0L) repeats(x)
  if (!is.null(found)) if (any(found)) which.max(found) else 0L
}

#' @export
unique.GPUArray <- function(x, ...) {
  device_or_base("unique", device_unique, unique, x, ...)
}

#' @param x,... As for `unique()`.
#' @noRd
device_unique <- function(x, ...) {
  found <- repeats_of(x, ...)
  if (!is.null(found)) {
    plain_unless_tracked(if (is.matrix(x)) x[!found, , drop = FALSE] else reshaped(x)[!found])
  }
}

# ---- Intervals ----

#' @param x A GPUArray or host numbers.
#' @param breaks The same, sorted and with no NA.
#' @param is_open Logical scalar: whether a break that equals an element is left out.
#' @return An i32 GPUArray: how many breaks are at or under each element, or NA.
#' @noRd
breaks_passed <- function(x, breaks, is_open) {
  passed <- if (is_open) {
    length(breaks) - .Call(C_locate, -as_f64(rev(breaks)), -as_f64(x))
  } else {
    .Call(C_locate, breaks, x)
  }
  if (anyNA(x)) ifelse(is.na(x), NA_integer_, passed) else passed
}

#' @param x,vec,rightmost.closed,all.inside,left.open,... As for `base::findInterval()`.
#' @noRd
device_find_interval <- function(x, vec, rightmost.closed = FALSE, all.inside = FALSE,
                                 left.open = FALSE, ...) {
  flags <- vapply(list(rightmost.closed, all.inside, left.open, ...), is_flag, NA)
  if (!all(flags) || !is_matchable(x) || !is_matchable(vec)) {
    return(NULL)
  }
  x <- reshaped(placed_beside(untracked(x), vec))
  vec <- reshaped(untracked(vec))
  count <- length(vec)
  if (anyNA(vec) || count < 2L || any(vec[-1L] < vec[-count])) {
    return(NULL)
  }
  passed <- breaks_passed(x, vec, left.open)
  if (rightmost.closed) {
    at_end <- as_f64(x) == vec[[if (left.open) 1L else count]]
    passed <- if (left.open) passed + at_end else passed - at_end
  }
  gpu_read(if (all.inside) pmin(pmax(passed, 1L), count - 1L) else passed)
}

#' @param x,breaks,right,include.lowest As for `.bincode()`, after cut() has checked the breaks.
#' @noRd
device_bincode <- function(x, breaks, right, include.lowest) {
  if (!is_matchable(x) || !is_flag(right) || !is_flag(include.lowest) || length(breaks) < 2L) {
    return(on_host("cut", .bincode, x, breaks, right, include.lowest))
  }
  x <- reshaped(x)
  codes <- breaks_passed(x, breaks, right)
  if (include.lowest) {
    at_end <- as_f64(x) == breaks[if (right) 1L else length(breaks)]
    codes <- if (right) codes + at_end else codes - at_end
  }
  gpu_read(ifelse(codes >= 1L & codes < length(breaks), codes, NA_integer_))
}

# nolint end

#' @export
cut.GPUArray <- function(x, breaks, ...) {
  with_error_class("argument", lent_defaults$cut(untracked(x), gpu_read(untracked(breaks)), ...))
}
