# Which functions are worth lending to. A copy loses its byte code, and most of R never sees an
# array, so a package's function is lent only if it can reach a function that the device has.

#' @param fn A function.
#' @param loans A `new_loans()`.
#' @return Logical scalar: whether a copy with another enclosure would be the same function.
#' @noRd
can_borrow <- function(fn, loans) {
  if (is.primitive(fn) || is.object(fn)) {
    return(FALSE)
  }
  env <- environment(fn)
  is_ours <- isNamespace(env) && environmentName(env) == "gpuarray"
  !is_ours && !exists(".gpuarray", env, inherits = FALSE) &&
    (!is_in_scope(env) || (tracks(loans) && !tracks(scope_around(env))))
}

#' @param env An environment.
#' @return Logical scalar: whether it is a scope, or inside one.
#' @noRd
is_in_scope <- function(env) {
  is_scope(scope_around(env))
}

#' @inheritParams is_in_scope
#' @return The nearest scope, or else the top of its enclosures.
#' @noRd
scope_around <- function(env) {
  top <- topenv(env)
  while (!is_scope(env) && !identical(env, top) && !identical(env, emptyenv())) {
    env <- parent.env(env)
  }
  env
}

#' @param env Any object.
#' @noRd
is_scope <- function(env) {
  is.environment(env) && !is.null(attr(env, "gpuarray_scope"))
}

#' @inheritParams can_borrow
#' @noRd
wants_loan <- function(fn, loans) {
  if (!can_borrow(fn, loans)) {
    return(FALSE)
  }
  env <- environment(fn)
  if (!isNamespace(env) || identical(env, attr(loans, "home"))) {
    return(!is_r_itself(topenv(env)))
  }
  names <- all.names(body(fn))
  (tracks(loans) && "relist" %in% names) ||
    reaches_device(names, env, if (is_r_itself(env)) 0L else 3L)
}

#' @param env An environment.
#' @return Logical scalar: whether it is the namespace of one of R's own packages.
#' @noRd
is_r_itself <- function(env) {
  own <- c(
    "base", "stats", "utils", "methods", "graphics", "grDevices", "tools", "grid", "compiler"
  )
  isNamespace(env) && environmentName(env) %in% own
}

# Nearly every function has one of these, and mostly for its bookkeeping.
everyday_names <- c(
  "c", "[", "max", "min", "sum", "prod", "range", "any", "all", "which", "order", "identical",
  "unlist", "as.vector", "split", "as.factor", "environment", "parent.env", "is.vector", "mapply",
  "Map", "match", "%in%", "table", "findInterval"
)

# Those of base R's functions that pass arrays on, and name nothing else that we have.
passing_names <- c("simplify2array", "match.fun")

#' @param names Character vector: those in a function's body.
#' @param namespace Its package's namespace.
#' @param depth Whole number: how many calls within the package to follow.
#' @noRd
reaches_device <- function(names, namespace, depth) {
  wanted <- c(setdiff(names(scope_versions()), everyday_names), passing_names)
  seen <- character()
  repeat {
    if (any(names %in% wanted)) {
      return(TRUE)
    }
    names <- setdiff(names, c(seen, ""))
    seen <- c(seen, names)
    if (depth == 0L || length(names) == 0L) {
      return(FALSE)
    }
    helpers <- Filter(is.function, mget(names, namespace, ifnotfound = list(NULL)))
    names <- unlist(lapply(helpers, function(fn) all.names(body(fn))), use.names = FALSE)
    depth <- depth - 1L
  }
}

native_interfaces <- c(".C", ".Fortran", ".Call", ".External", ".External2", ".Internal")

#' @param called Character vector: the functions that a closure calls.
#' @param home Its enclosure.
#' @inheritParams can_borrow
#' @return The names whose versions would do it harm.
#' @noRd
withheld_versions <- function(called, home, loans) {
  coercions <- c("as.matrix", "as.array", "as.vector", "as.numeric", "as.double", "unlist")
  # A closure in place of `[` would make a loop over plain elements many times slower.
  is_hot <- any(c("for", "while", "repeat") %in% called) || isNamespace(home) || tracks(loans)
  c(if (any(native_interfaces %in% called)) c(coercions, "storage.mode<-"), if (is_hot) "[")
}
