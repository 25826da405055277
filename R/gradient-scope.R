# What changes in a function whose gradient is taken, beyond what gpu_function() changes. Base R
# looks for a method only in the first argument of `[<-`, and its C code reads a callback's result.

made_tracking_versions <- new.env(parent = emptyenv())

# R's own functions that only pass numbers on, and so need nothing but to be lent.
passing_functions <- c(
  ".kronecker", "Map", "Reduce", "append", "diag<-", "embed", "kronecker", "lapply", "mapply",
  "replace", "sapply", "toeplitz"
)

#' @return An environment of functions, by name.
#' @noRd
tracking_versions <- function() {
  versions <- made_tracking_versions
  if (length(versions) == 0L) {
    list2env(as.list(scope_versions(), all.names = TRUE), versions)
    list2env(base::c(tracking_assignments, tracking_loops()), versions)
    list2env(base::c(tracking_readers(), tracking_shapes), versions)
    lapply(passing_functions, function(name) {
      delayedAssign(name, lent(original_of(name), tracking_loans), assign.env = versions)
    })
    Map(c("tapply", "ave"), c(device_tapply, device_ave), f = function(name, device) {
      by_group <- lent(original_of(name), tracking_loans)
      versions[[name]] <- function(...) (if (is.GPUArray(..1)) device(...)) %||% by_group(...)
    })
    delayedAssign(".apply", lent(base::apply, tracking_loans), assign.env = versions)
  }
  versions
}

#' Lend a function that was reached as an argument or as part of a list
#' @param fn Any object.
#' @noRd
lent_value <- function(fn) {
  loans <- recording$task$loans
  if (is.null(loans) || !is.function(fn) || !can_borrow(fn, loans)) {
    return(fn)
  }
  # No variable can have this name. A function that makes new closures must not fill the memory.
  known <- loans[[" by value"]]
  if (is.null(known) || utils::numhash(known) > 100L) {
    known <- loans[[" by value"]] <- utils::hashtab("address")
  }
  known[[fn]] <- known[[fn]] %||% family_function(fn) %||%
    if (wants_loan(fn, loans)) lent(fn, loans) else fn
}

#' @param fn A closure.
#' @return `NULL`, or if it only calls a routine that has one, a version for tracked values too.
#' @noRd
family_function <- function(fn) {
  code <- body(fn)
  is_native <- called_name(code) == ".Call" && is.name(code[[2L]])
  is_r_native <- is_native && is_r_itself(topenv(environment(fn)))
  version <- if (is_r_native) native_versions[[sub("^C_", "", as.character(code[[2L]]))]]
  if (!is.null(version)) function(...) (if (is_tracked(list(...))) version(...)) %||% fn(...)
}

#' @param x Any object.
#' @return What a `for` over it should take.
#' @noRd
loop_elements <- function(x) {
  if (is.GPUArray(x) && is_tracked(x)) as.list(x) else x
}

#' The two things that no binding can reach: what a `for` runs over, and a function in a list
#' @param code A call.
#' @noRd
with_tracking_calls <- function(code) {
  name <- called_name(code)
  if (name %in% c("quote", "bquote", "substitute", "expression", "alist", "~")) {
    return(code)
  }
  for (i in seq_along(code)) {
    if (is.call(code[[i]])) code[[i]] <- with_tracking_calls(code[[i]])
  }
  if (name == "for" && !called_name(code[[3L]]) %in% c(":", "seq_len", "seq_along")) {
    code[[3L]] <- call(".elements", code[[3L]])
  }
  if (called_name(code[[1L]]) %in% c("$", "[[")) {
    code[[1L]] <- call(".lent", code[[1L]])
  }
  code
}

# ---- Assignment ----

# R does not copy `x` for these, so a loop over a plain vector stays linear.
tracking_assignments <- list(
  "[<-" = function(x, ..., value) {
    if (is.object(value) && is.GPUArray(value) && is_tracked(value) && !is.object(x)) {
      if (!is.list(x)) {
        return(`[<-.GPUArray`(x %||% numeric(), ..., value = value))
      }
      value <- as.list(value)
    }
    x[...] <- value
    x
  },
  "[[<-" = function(x, ..., value) {
    if (is.object(value) && holds_numbers(x) && !is.object(x) && is_tracked(value)) {
      return(`[[<-.GPUArray`(x, ..., value = value))
    }
    x[[...]] <- value
    x
  }
)

# ---- Attributes and sequences ----

# A tracked array that lost its class would be out of sight.
tracking_shapes <- list(
  unclass = function(x) if (is.GPUArray(x) && is_tracked(x)) x else unclass(x),
  "attributes<-" = function(x, value) {
    if (is.GPUArray(x) && is_tracked(x) &&
      all(setdiff(value$class, class(x)) %in% implicit_classes)) {
      value <- value[names(value) != "class"]
      return(change_attributes(x, function(plain) `attributes<-`(plain, value)))
    }
    `attributes<-`(x, value)
  },
  seq = function(...) {
    if (is_tracked(list(...))) tracked_sequence(...) else dispatch_from(seq, parent.frame(), ...)
  }
)

implicit_classes <- c("matrix", "array")

#' Base R says how many numbers there are
#' @param from,to,by,... As for `seq()`.
#' @noRd
tracked_sequence <- function(from = NULL, to = NULL, by = NULL, ...) {
  given <- Filter(Negate(is.null), list(from = from, to = to, by = by, ...))
  values <- do.call(seq, gpu_constant(given))
  steps <- seq_along(values) - 1
  count <- length(values)
  if (length(given) == 1L || count == 0L) {
    return(values)
  }
  is_divided <- is.null(by) && !is.null(from) && !is.null(to) && ...length() > 0L
  if (is.null(by)) {
    by <- if (is_divided) (to - from) / max(count - 1, 1) else sign(values[count] - values[1L])
  }
  counts_back <- is.null(from) && !is.null(to) && ...length() > 0L
  if (counts_back) to - rev(steps) * by else (from %||% 1) + steps * by
}

# ---- Functions of functions ----

tracking_loops <- function() {
  unlist_version <- scope_versions()$unlist
  # nolint start: object_name_linter. Base R names these arguments.
  list(
    match.fun = function(FUN, descend = TRUE) {
      if (!is.function(FUN)) {
        FUN <- get(as.character(FUN), parent.frame(2L), mode = "function")
      }
      lent_value(FUN)
    },
    vapply = tracking_vapply,
    apply = function(X, MARGIN, FUN, ...) {
      FUN <- match.fun(FUN)
      found <- if (is.GPUArray(X)) device_apply(X, MARGIN, FUN, ...)
      found %||% tracking_versions()$.apply(plain_unless_tracked(X), MARGIN, FUN, ...)
    },
    split = function(x, f, ...) {
      if (is.GPUArray(x) && is_tracked(x)) split.default(x, gpu_read(f), ...) else split(x, f, ...)
    },
    scale = function(x, center = TRUE, scale = TRUE) {
      (if (is_tracked(list(center, scale))) scale.GPUArray else base::scale)(x, center, scale)
    },
    unlist = function(x, recursive = TRUE, use.names = TRUE) {
      if (!recursive || !is.list(x) || !is_tracked(x)) {
        return(unlist_version(x, recursive, use.names))
      }
      outline <- map_leaves(x, function(leaf) stats::setNames(seq_along(leaf), names(leaf)))
      values <- do.call(c, leaves_of(x))
      reshaped(values, names = if (use.names) names(unlist(outline)))
    }
  )
}

#' Base R checks and names the answers, from their constants
#' @param X,FUN,FUN.VALUE,...,USE.NAMES As for `vapply()`.
#' @noRd
tracking_vapply <- function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
  values <- lapply(X, lent_value(match.fun(FUN)), ...)
  if (USE.NAMES && is.character(X) && is.null(names(values))) {
    names(values) <- X
  }
  if (is.list(FUN.VALUE) || !is_tracked(values)) {
    return(vapply(values, identity, FUN.VALUE, USE.NAMES = USE.NAMES))
  }
  outlines <- lapply(values, function(x) if (is_tracked(x)) stand_in(x) + 0 else x)
  outline <- vapply(outlines, identity, gpu_constant(FUN.VALUE), USE.NAMES = USE.NAMES)
  .Call(C_reshape, do.call(c, unname(values)), as.list(attributes(outline)), NULL)
}
# nolint end

# ---- Functions that read ----

tracking_readers <- function() {
  versions <- scope_versions()
  check_text <- function(x) if (is.character(x) && isTRUE(recording$made_text)) refuse_loss("text")
  as_double <- function(x = double(), ...) {
    check_text(x)
    versions$as.double(x, ...)
  }
  from_text <- function(original) {
    function(...) {
      lapply(list(...), check_text)
      original(...)
    }
  }
  list(
    as.numeric = as_double,
    as.double = as_double,
    parse = from_text(parse),
    str2lang = from_text(str2lang),
    str2expression = from_text(str2expression),
    identical = function(x, y, ...) versions$identical(gpu_constant(x), gpu_constant(y), ...)
  )
}

#' @param x Any object.
#' @return `gpu_read(x)`, or `x` if that would lose a gradient.
#' @noRd
plain_unless_tracked <- function(x) {
  if (is_tracked(x)) x else gpu_read(x)
}
