# What names mean in the scope of a lent function: the masks, and versions that would be too slow or
# too surprising as masks.

made_versions <- new.env(parent = emptyenv())

#' @return An environment of functions, by name.
#' @noRd
scope_versions <- function() {
  if (length(made_versions) == 0L) {
    masks <- mget(Filter(is_mask_needed, masked_names()), topenv())
    summaries <- c("max", "min", "sum", "prod", "range", "any", "all")
    list2env(masks, made_versions)
    list2env(base::Map(scope_summary, summaries, mget(summaries, baseenv())), made_versions)
    list2env(c(scope_coercions(), scope_products(), scope_questions()), made_versions)
    list2env(scope_signals(), made_versions)
    made_versions[["["]] <- scope_extract
  }
  made_versions
}

#' A base function that calls `version` instead when an operand is an array
#' @param name String.
#' @param operands,depth As for `mask_row()`.
#' @param version A call, to evaluate in the frame.
#' @noRd
scope_closure <- function(name, operands, version, depth = 0L) {
  test <- mask_test(mask_row("base", operands, NULL, depth))
  guarded(get(name, baseenv()), test, version, as.name(name))
}

#' @param name String: a Summary function, which dispatches on its first argument alone.
#' @param original That function.
#' @noRd
scope_summary <- function(name, original) {
  force(name)
  force(original)
  function(..., na.rm = FALSE) .External2(C_by_parts, summary_calls) # nolint: object_name_linter.
}

# What it does with plain values, an array, another class's object first, and an empty argument.
summary_calls <- alist(
  original(..., na.rm = na.rm),
  if (inherits(..1, "GPUArray")) {
    original(..., na.rm = na.rm)
  } else {
    summarise_several(name, list(...), na.rm)
  },
  dispatch_from(original, parent.frame(), ..., na.rm = na.rm),
  on_host(name, original, ..., na.rm = na.rm)
)

# ---- Coercions that keep an array on the device ----

#' @param x Any object.
#' @return Logical scalar: whether it is a resident array of several elements, with no other class.
#' @noRd
stays_resident <- function(x) {
  is.object(x) && class(x)[1L] == "GPUArray" && length(x) > 1L && is_resident(x) &&
    !inherits(x, "dist")
}

scope_coercions <- function() {
  as_double <- function(x, ...) {
    if (missing(x)) {
      return(double())
    }
    if (stays_resident(x) && holds_numbers(x)) {
      return(reshaped(as_float(x)))
    }
    if (is.object(x)) dispatch_from(as.double, parent.frame(), x, ...) else as.double(x)
  }
  list(
    as.numeric = as_double,
    as.double = as_double,
    as.matrix = scope_closure("as.matrix", "x", quote(.gpuarray$resident_matrix(x, ...))),
    as.array = scope_closure("as.array", "x", quote(.gpuarray$resident_array(x, ...))),
    as.vector = scope_closure("as.vector", "x", quote(.gpuarray$resident_vector(x, mode))),
    unlist = scope_closure(
      "unlist", "x", quote(.gpuarray$resident_unlist(x, recursive, use.names)), 1L
    )
  )
}

#' @param x,... As for `as.matrix()`.
#' @noRd
resident_matrix <- function(x, ...) {
  if (stays_resident(x) && length(dim(x)) != 1L) as_columns(x) else as.matrix(x, ...)
}

#' @param x,... As for `as.array()`.
#' @noRd
resident_array <- function(x, ...) {
  if (stays_resident(x) && is.array(x)) x else as.array(x, ...)
}

#' @param x,mode As for `as.vector()`.
#' @noRd
resident_vector <- function(x, mode) {
  same_type <- identical(mode, "any") || identical(mode, typeof(x))
  if (stays_resident(x) && same_type) reshaped(x) else as.vector(x, mode)
}

#' @param x,recursive,names The arguments of `unlist()`.
#' @noRd
resident_unlist <- function(x, recursive, names) {
  is_list <- is.list(x) && !is.object(x)
  parts <- if (is_list) do.call(device_c, c(x, list(use.names = names)), quote = TRUE)
  parts %||% unlist(x, recursive, names)
}

# ---- Products, with base R's type ----

scope_products <- function() {
  widened <- function(x, y) {
    if (is.integer(x) && is.integer(y) && is_operand(x) && is_operand(y)) x + 0 else x
  }
  crossed <- function(name) {
    function(x, y = NULL, ...) {
      if (!is.GPUArray(x) && !is.GPUArray(y)) {
        # To an S4 method, an argument that is NULL is not one that is missing.
        caller <- parent.frame()
        relay <- function(...) dispatch_from(get(name, topenv()), caller, ...)
        return(if (missing(y)) relay(x, ...) else relay(x, y, ...))
      }
      get(name, topenv())(widened(x, y %||% x), y, ...)
    }
  }
  list(
    "%*%" = function(x, y) {
      if (inherits(y, our_classes) || inherits(x, our_classes)) {
        return(matrix_product(if (is.integer(x)) widened(x, y) else x, y))
      }
      if (is.object(x) || is.object(y)) dispatch_from(`%*%`, parent.frame(), x, y) else x %*% y
    },
    crossprod = crossed("crossprod"),
    tcrossprod = crossed("tcrossprod")
  )
}

# ---- Questions that our attributes, or the scope itself, would answer wrongly ----

scope_questions <- function() {
  list(
    is.vector = function(x, mode = "any") {
      if (!is.GPUArray(x)) {
        return(is.vector(x, mode))
      }
      others <- setdiff(names(attributes(stand_in(x))), "names")
      length(others) == 0L && is.vector(vector(typeof(x)), mode)
    },
    identical = function(x, y, ...) {
      identical(as_outside(x), as_outside(y), ...)
    },
    environment = function(fun = NULL) {
      if (is.null(fun)) parent.frame() else past_scope(environment(fun))
    },
    parent.env = function(env) past_scope(parent.env(env))
  )
}

#' @param env An environment, or `NULL`.
#' @noRd
past_scope <- function(env) {
  if (is_scope(env)) parent.env(env) else env
}

#' @param x Any object.
#' @return It as code outside a scope would hold it, with plain values for arrays.
#' @noRd
as_outside <- function(x) {
  if (is.function(x) && is_scope(environment(x))) {
    environment(x) <- parent.env(environment(x))
  }
  .Call(C_read_within, x, "identical", FALSE)
}

# ---- plain[x] ----

scope_extract <- function(x, ...) {
  if (is.object(x)) {
    # Methods may need the expressions and the caller's frame. Only `x` has been evaluated.
    call <- sys.call()
    call[[1L]] <- `[`
    call[[2L]] <- if (is.name(call[[2L]])) call[[2L]] else call("quote", x)
    is_direct <- identical(sys.call()[[1L]], quote(`[`)) && !identical(sys.call()[[2L]], quote(...))
    return(if (is_direct) eval(call, parent.frame()) else x[...])
  }
  if (...length() == 1L && !missing(..1) && stays_resident(..1) && is_movable(x, 1)) {
    return(placed_beside(x, ..1)[...])
  }
  x[...]
}

# ---- Functions that find other functions ----

#' Bind those that a closure calls, so that what they find is lent as well
#' @param called Character vector.
#' @inheritParams bind_version
#' @noRd
bind_finders <- function(called, scope, terms) {
  loans <- terms$loans
  from_package <- function(operator) {
    function(pkg, name) {
      name <- as.character(substitute(name))
      value <- do.call(operator, list(as.character(substitute(pkg)), name))
      if (name %in% terms$withheld) {
        return(value)
      }
      is_package_generic <- is.function(value) && can_borrow(value, loans) && is_generic(value) &&
        !isBaseNamespace(topenv(environment(value))) && !name %in% names(versions_for(loans))
      if (is_package_generic) {
        return(generic_loan(name, value, shared_loans(loans)))
      }
      version_of(name, value, loans)
    }
  }
  finders <- list("::" = from_package("::"), ":::" = from_package(":::"))
  for (name in intersect(names(finders), called)) {
    if (identical(get(name, terms$home), get(name, baseenv()))) {
      assign(name, finders[[name]], scope)
    }
  }
}

#' @param name String.
#' @param generic An S3 generic from a package.
#' @param loans A `shared_loans()`.
#' @return `lent_generic()` of it, made once.
#' @noRd
generic_loan <- function(name, generic, loans) {
  key <- paste("generic", environmentName(topenv(environment(generic))), name)
  if (!identical(loans[[key]]$original, generic)) {
    loans[[key]] <- list(original = generic, copy = lent_generic(generic, loans))
  }
  loans[[key]]$copy
}
