#' Make a function, and those that it calls, use the device
#'
#' Code in a package calls base R's own `rowSums()` or `svd()`, whatever is attached, and so
#' downloads any array that it is given. `gpu_function()` gives a copy of a function in which those
#' names mean gpuarray's versions. The R functions that it calls, from any package, get the same
#' treatment when they are first called. No code is rewritten, and gpuarray need not be attached.
#'
#' A few more things change there, which no mask could safely change everywhere:
#'
#' * `as.matrix()`, `as.array()`, `as.vector()`, `as.numeric()`, `unlist()` and so `sapply()` keep
#'   arrays on the device, except in a function that calls compiled code.
#' * `max(0, x)` and the other [Summary] functions use the device whichever argument is the array.
#'   So does `plain[x]`, in a function of your own that has no loop.
#' * `is.vector()` and `identical()` give the answers that plain values would.
#' * Products of integer matrices are doubles, and text can be assigned into an array, as in base R.
#' * [stats::filter()] and [convolve()] use the device. `filter()` still gives a time series, on the
#'   host.
#' * `stats::sd` and any other `package::name` mean the device version too.
#'
#' Your own function of the same name always wins. A function that is reached as an argument or as
#' part of a list, and an S4 method, is called as it is, so wrap it too if it does the work. R
#' compiles each copy again, so the first two calls of a package's large function can each take up
#' to a second longer.
#'
#' @param f A function.
#' @return A function with the same arguments and answers. Results may be GPUArrays.
#' @seealso [gpu_trace()] to see what is still left to base R, and [gpu_kernel()] to fuse a function
#'   of elements into one pass.
#' @examples
#' x <- gpu_array(as.matrix(USArrests))
#' components <- function(x) stats::princomp(x, cor = TRUE)$sdev
#' gpu_function(components)(x)
#' gpu_function(function(x) max(0, x) / stats::sd(x))(x)
#' @export
gpu_function <- function(f) {
  if (!is.function(f)) {
    abort("type", "`f` is ", describe(f), "; it must be a function")
  }
  known <- Find(function(name) identical(f, original_of(name)), c(names(mask_rows), signal_names))
  if (!is.null(known)) {
    return(get(known, if (known %in% signal_names) scope_versions() else topenv()))
  }
  if (!can_borrow(f, package_loans)) {
    return(f)
  }
  if (is_generic(f)) lent_generic(f) else lent(f)
}

#' An environment for the copies that have been made, by name
#' @param tracks Logical scalar: whether they are for a gradient. R/gradient-scope.R has the rest.
#' @param home `NULL`, or the namespace or global environment of the gradient's own function.
#' @noRd
new_loans <- function(tracks = FALSE, home = NULL) {
  structure(new.env(parent = emptyenv()), tracks = tracks, home = home)
}

# The copies of packages' functions.
package_loans <- new_loans()
tracking_loans <- new_loans(tracks = TRUE)

#' @param loans A `new_loans()`.
#' @noRd
tracks <- function(loans) {
  isTRUE(attr(loans, "tracks"))
}

#' @inheritParams tracks
#' @return An environment of functions, by name.
#' @noRd
versions_for <- function(loans) {
  if (tracks(loans)) tracking_versions() else scope_versions()
}

#' A copy of a closure whose enclosure holds our versions of the functions that it names
#' @param fn A closure.
#' @param loans A `new_loans()`: the copies already made of the user's functions.
#' @noRd
lent <- function(fn, loans = new_loans()) {
  home <- environment(fn)
  names <- names_in(fn, loans)
  scope <- structure(new.env(parent = home), gpuarray_scope = TRUE, tracks = tracks(loans))
  terms <- list(home = home, loans = loans, withheld = withheld_versions(names$called, home, loans))
  for (name in setdiff(c(names$called, names$mentioned), c(names(formals(fn)), syntax_names))) {
    owner <- owner_of(name, home)
    if (needs_binding(name, owner, names, loans)) {
      bind_version(name, scope, terms)
      bind_methods(name, owner, scope, terms)
    }
  }
  bind_finders(names$called, scope, terms)
  if (tracks(loans) && is.call(body(fn))) {
    list2env(list(.elements = loop_elements, .lent = lent_value), scope)
    body(fn) <- with_tracking_calls(body(fn))
  }
  environment(fn) <- scope
  fn
}

# Binding these would gain nothing, and would stop R from compiling them inline.
syntax_names <- c("", "...", "function", "if", "for", "while", "repeat", "{", "(", "<-", "<<-", "=")

#' @inheritParams lent
#' @return A list of character vectors: the names that it `called`, and those only `mentioned`.
#' @noRd
names_in <- function(fn, loans) {
  code <- as.call(base::c(as.name("{"), formals(fn), list(body(fn))))
  every <- all.names(code)
  values <- all.names(code, functions = FALSE)
  distinct <- unique(every)
  count <- function(names) base::tabulate(match(names, distinct), length(distinct))
  is_called <- count(every) > count(values)
  called <- distinct[is_called]
  # The parser leaves `storage.mode(x) <- value` with the name of the other function.
  setters <- intersect(paste0(called, "<-"), names(versions_for(loans)))
  list(called = base::c(called, setters), mentioned = distinct[!is_called])
}

#' @param name String.
#' @param env An environment.
#' @return The environment in which it is found from there, or `NULL`. Nothing is evaluated.
#' @noRd
owner_of <- function(name, env) {
  while (!identical(env, emptyenv())) {
    if (exists(name, env, inherits = FALSE)) {
      return(env)
    }
    env <- parent.env(env)
  }
  NULL
}

#' @param name String.
#' @param owner The result of `owner_of()`.
#' @return Its function, if looking cannot evaluate a lazy argument or run user's code; or `NULL`.
#' @noRd
visible_function <- function(name, owner) {
  if (!is.null(owner) && identical(topenv(owner), owner) && !bindingIsActive(name, owner)) {
    get0(name, owner, mode = "function", inherits = FALSE)
  }
}

#' @inheritParams visible_function
#' @param names The result of `names_in()`.
#' @inheritParams lent
#' @noRd
needs_binding <- function(name, owner, names, loans) {
  if (is.null(owner)) {
    # It may be defined later. A binding would mislead a test of whether it has been.
    return(name %in% names$called && !"exists" %in% names$called)
  }
  fn <- visible_function(name, owner)
  if (is.null(fn)) {
    return(name %in% names$called)
  }
  has_version <- exists(name, versions_for(loans), inherits = FALSE)
  has_version || (!is.primitive(fn) && (is_generic(fn) || wants_loan(fn, loans)))
}

#' Bind a name to our version of whatever it means outside the scope
#' @param name String.
#' @param scope An environment.
#' @param terms A list: the function's `home`, its `loans`, and the versions `withheld` from it.
#' @param otherwise `NULL`, or a function to use if nothing of that name is visible.
#' @noRd
bind_version <- function(name, scope, terms, otherwise = NULL) {
  home <- terms$home
  force(otherwise)
  if (name %in% terms$withheld) {
    return()
  }
  if (isNamespace(home)) {
    meaning <- function() get0(name, home, ifnotfound = otherwise)
    delayedAssign(name, version_of(name, meaning(), terms$loans), assign.env = scope)
    return()
  }
  # The user may redefine it at any time, with `<<-` too.
  seen <- NULL
  version <- NULL
  symbol <- as.name(name)
  makeActiveBinding(name, env = scope, function(value) {
    if (!missing(value)) {
      return(assign(name, value, owner_of(name, home) %||% globalenv()))
    }
    if (.Call(C_still_means, symbol, home, seen)) {
      return(version)
    }
    current <- get0(name, home, ifnotfound = otherwise)
    if (!is.function(current)) {
      return(current)
    }
    if (!identical(current, seen)) {
      version <<- version_of(name, current, terms$loans)
    }
    seen <<- current
    version
  })
}

#' R looks for a generic's methods from where it was called, so they can be lent there
#' @inheritParams visible_function
#' @inheritParams bind_version
#' @noRd
bind_methods <- function(name, owner, scope, terms) {
  generic <- visible_function(name, owner)
  if (is.null(generic) || is.primitive(generic) || !is_generic(generic)) {
    return()
  }
  top <- topenv(environment(generic))
  # Base's own generics have hundreds, and our methods come before those that would gain.
  table <- if (!isBaseNamespace(top)) top[[".__S3MethodsTable__."]]
  own <- if (!isNamespace(terms$home)) c(names(terms$home), names(globalenv()))
  known <- unique(c(names(table), own, character()))
  for (method in known[startsWith(known, paste0(name, "."))]) {
    registered <- table[[method]]
    is_function <- !is.null(registered) || exists(method, terms$home, mode = "function")
    if (is_function && !exists(method, scope, inherits = FALSE)) {
      bind_version(method, scope, terms, registered)
    }
  }
}

#' @param name String.
#' @param value What that name means.
#' @param loans As for `lent()`.
#' @return What it is to mean in a scope.
#' @noRd
version_of <- function(name, value, loans) {
  if (!is.function(value)) {
    return(value)
  }
  if (exists(name, versions_for(loans), inherits = FALSE) && is_standard_meaning(value, name)) {
    return(versions_for(loans)[[name]])
  }
  if (!wants_loan(value, loans)) {
    return(value)
  }
  if (isNamespace(environment(value)) && !identical(environment(value), attr(loans, "home"))) {
    name <- paste0(environmentName(environment(value)), "::", name)
    loans <- shared_loans(loans)
  }
  if (!identical(loans[[name]]$original, value)) {
    loans[[name]] <- list(original = value, copy = lent(value, loans))
  }
  loans[[name]]$copy
}

#' @param fn A function.
#' @param name String.
#' @return Logical scalar: whether it is what R or gpuarray means by that name.
#' @noRd
is_standard_meaning <- function(fn, name) {
  identical(fn, original_of(name)) || is_mask(fn, name) || identical(fn, scope_versions()[[name]])
}

#' @inheritParams tracks
#' @return Those of the same kind for packages' functions.
#' @noRd
shared_loans <- function(loans) {
  if (tracks(loans)) tracking_loans else package_loans
}

#' A generic looks for methods from its caller, so for an array it is called again from a scope
#' @param generic An S3 generic.
#' @inheritParams lent
#' @noRd
lent_generic <- function(generic, loans = new_loans()) {
  dispatch <- Find(function(step) is.call(step) && identical(step[[1L]], quote(UseMethod)), {
    base::c(body(generic), as.list(body(generic)))
  })
  arguments <- names(formals(generic))
  name <- if (length(dispatch) > 1L) dispatch[[2L]]
  is_known <- is.character(name) && identical(get0(name, environment(generic)), generic)
  if (!is_known || !isTRUE(arguments[1L] != "...")) {
    return(lent(generic, loans))
  }
  relay <- as.function(base::c(only_dots, call(name, quote(...))), environment(generic))
  test <- mask_test(mask_row(NULL, arguments[1L], NULL))
  again <- bquote(.gpuarray$call_again(.relay, .(arguments), environment()))
  copy <- guarded(generic, test, again, NULL)
  environment(copy)$.relay <- lent(relay, loans)
  copy
}

#' @param fn A function.
#' @inheritParams answer_for_matrix
#' @noRd
call_again <- function(fn, arguments, frame) {
  call <- forwarding_call(arguments, frame)
  call[[1L]] <- fn
  eval(call, frame)
}
