# Finds the user's call behind each traced operation.

# `innermost` describes the trace that is running. `calls` has a list for each distinct call, by its
# number, and `numbers` has those numbers by call.
trace_state <- new.env(parent = emptyenv())

forget_calls <- function() {
  trace_state$calls <- NULL
  trace_state$numbers <- NULL
}

#' C calls this before each traced operation
#' @return Whole number.
#' @noRd
number_user_call <- function() {
  frame <- user_frame(sys.parents(), sys.frames())
  call <- if (is.na(frame)) trace_state$innermost$code else as_written(frame)
  call <- without_values(call)
  if (!is.na(frame) && "..." %in% all.names(call)) {
    call <- sole_match(call, calling_code(frame)) %||% call
  }
  trace_state$numbers <- trace_state$numbers %||% utils::hashtab()
  number <- utils::gethash(trace_state$numbers, call)
  if (is.null(number)) {
    number <- length(trace_state$calls) + 1L
    trace_state$calls[[number]] <- list(call = call, fn = if (!is.na(frame)) sys.function(frame))
    utils::sethash(trace_state$numbers, call, number)
  }
  number
}

#' @param parents,frames As `sys.parents()` and `sys.frames()` give.
#' @return The number of the innermost frame that the user's code called, or NA.
#' @noRd
user_frame <- function(parents, frames) {
  trace <- trace_state$innermost
  home <- topenv(trace$home)
  frame <- length(parents) - 1L
  while (frame > trace$frame) {
    parent <- parents[frame]
    # A frame is its own parent if it was called from an environment that is not on the stack.
    if (parent < frame && !is_relay(frame)) {
      top <- if (parent == 0L) globalenv() else topenv(frames[[parent]])
      if (identical(top, globalenv()) || identical(top, home)) {
        return(frame)
      }
    }
    frame <- frame - 1L
  }
  NA_integer_
}

#' @param frame Whole number.
#' @return Logical scalar: whether it is a call that other code made from the user's scope, as
#'   gpuarray does, and every model's function does of `model.frame()`.
#' @noRd
is_relay <- function(frame) {
  names <- all.names(sys.call(frame)[[1L]])
  any(names %in% c(".fn", ".gpuarray", "number_user_call")) || any(startsWith(names, "model.frame"))
}

#' @param frame Whole number.
#' @return Its call, with the generic's name in place of a method's.
#' @noRd
as_written <- function(frame) {
  call <- sys.call(frame)
  attributes(call)$srcref <- NULL
  generic <- get0(".Generic", sys.frame(frame), inherits = FALSE)
  if (is.character(generic) && is.name(call[[1L]])) {
    call[[1L]] <- as.name(generic)
  }
  if (identical(call[[1L]], quote(`[<-`)) || identical(call[[1L]], quote(`[[<-`))) {
    target <- call[-length(call)]
    target[[1L]] <- as.name(sub("<-", "", generic %||% call[[1L]], fixed = TRUE))
    target[[2L]] <- quote(...)
    return(call("<-", target, quote(...)))
  }
  # R adds this argument itself.
  if (isFALSE(call$na.rm)) {
    call$na.rm <- NULL
  }
  call
}

#' A call must not keep data alive, and printing it must not read an array
#' @param code Any object.
#' @noRd
without_values <- function(code) {
  if (is.call(code)) {
    if (identical(code[[1L]], quote(`function`))) {
      return(call("function", code[[2L]], without_values(code[[3L]])))
    }
    return(as.call(lapply(code, without_values)))
  }
  is_constant <- is.null(code) || (is.atomic(code) && length(code) == 1L && !is.object(code))
  if (is.name(code) || is_constant) code else quote(...)
}

#' @param frame Whole number: a frame that the user's code called.
#' @return That code.
#' @noRd
calling_code <- function(frame) {
  parent <- sys.parents()[frame]
  is_inside <- parent > trace_state$innermost$frame && !is.primitive(sys.function(parent))
  if (is_inside) body(sys.function(parent)) else trace_state$innermost$code
}

#' R gives the methods of `sum()` and `[<-` values in place of what was written
#' @param pattern A call, in which `...` stands for any argument.
#' @param code Any object.
#' @return The only call in `code` that has that form, or `NULL`.
#' @noRd
sole_match <- function(pattern, code) {
  matches <- function(pattern, code) {
    if (!is.call(pattern)) {
      return(identical(pattern, quote(...)) || identical(pattern, code))
    }
    is.call(code) && length(code) == length(pattern) &&
      all(unlist(Map(matches, as.list(pattern), as.list(code))))
  }
  search <- function(code) {
    if (is.call(code)) {
      inner <- lapply(as.list(code), search)
      base::c(if (matches(pattern, code)) list(code), unlist(inner, recursive = FALSE))
    }
  }
  found <- unique(search(code))
  if (length(found) == 1L) without_values(found[[1L]])
}

#' @param numbers,elements Numeric vectors: those of each row of a trace.
#' @return A data frame with a row for each distinct `number`: its `call` as text, the most
#'   `elements` of any of its operations, whether it `is_foreign`, which is to say another
#'   package's function, and a `lendable` function's name or NA.
#' @noRd
noted_calls <- function(numbers, elements) {
  distinct <- sort(unique(numbers))
  noted <- trace_state$calls[distinct]
  text <- function(note) {
    line <- gsub("\\s+", " ", deparse1(note$call))
    if (nchar(line) > 80L) paste(strtrim(line, 76L), "...") else line
  }
  is_foreign <- function(note) {
    !is.null(note$fn) && isNamespace(environment(note$fn)) && can_borrow(note$fn, package_loans)
  }
  lendable <- function(note) {
    would_gain <- is_foreign(note) && wants_loan(note$fn, package_loans) &&
      !any(native_interfaces %in% all.names(body(note$fn)))
    if (would_gain) deparse1(note$call[[1L]]) else NA_character_
  }
  list2DF(list(
    number = distinct,
    call = vapply(noted, text, ""),
    elements = vapply(split(elements, numbers), max, 0, USE.NAMES = FALSE),
    is_foreign = vapply(noted, is_foreign, NA),
    lendable = vapply(noted, lendable, "")
  ))
}
