# What each function that a kernel may call does while the kernel runs. On host scalars it is R's
# own. Otherwise it records a step, or evaluates what it needs.

#' @param name String: an operator or a function of one argument.
#' @noRd
kernel_operator <- function(name) {
  original <- get(name, baseenv())
  function(x, y) {
    if (!missing(y)) {
      return(if (all_scalars(list(x, y))) original(x, y) else defer_operator(name, x, y))
    }
    if (all_scalars(list(x))) {
      return(original(x))
    }
    if (name == "+") defer_operator(name, x, 0L) else defer_operator(name, x)
  }
}

#' @param name String: a function of one argument.
#' @noRd
kernel_math <- function(name) {
  operator <- kernel_operator(name)
  function(x) operator(x)
}

#' @param name String: an operator that has no unary form.
#' @noRd
kernel_binary <- function(name) {
  operator <- kernel_operator(name)
  function(e1, e2) operator(e1, e2)
}

#' @param original A function such as `as.integer()`.
#' @param dtype String.
#' @noRd
kernel_cast <- function(original, dtype) {
  function(x) {
    if (all_scalars(list(x))) {
      return(original(x))
    }
    defer_recycled(paste0("to_", dtype), list(x), 0L, length(like_of(x)))
  }
}

#' @param values List of values in a kernel.
#' @return Numeric vector.
#' @noRd
deferred_lengths <- function(values) {
  lengths(lapply(values, like_of))
}

# nolint start: object_name_linter. Base R names `na.rm`.

#' @param name String: `"pmin"` or `"pmax"`.
#' @noRd
kernel_extreme <- function(name) {
  original <- get(name, baseenv())
  function(..., na.rm = FALSE) {
    values <- list(...)
    if (all_scalars(values)) {
      return(original(..., na.rm = na.rm))
    }
    parallel_extreme(name, values, deferred_lengths(values), kernel_flag(na.rm), defer_recycled)
  }
}

#' @param name String: a Summary function.
#' @noRd
kernel_summary <- function(name) {
  original <- get(name, baseenv())
  function(..., na.rm = FALSE) {
    values <- list(...)
    skips <- kernel_flag(na.rm)
    if (all_scalars(values)) {
      return(original(..., na.rm = skips))
    }
    if (name %in% c("min", "max") && are_single_numbers(values)) {
      sizes <- deferred_lengths(values)
      return(parallel_extreme(paste0("p", name), values, sizes, skips, defer_recycled))
    }
    if (length(values) > 1L && length(tracing$context$guard$like) > 1L) {
      abort("kernel", "under a condition on an array, `", name, "` would still take whole arrays")
    }
    totals <- lapply(values, function(x) {
      if (all_scalars(list(x))) x else reduce_whole(x, name, skips, plain = TRUE)
    })
    if (length(totals) == 1L) totals[[1L]] else do.call(original, c(totals, na.rm = skips))
  }
}

#' @param name String: a reduction, as `gpu_reduce()` names it.
#' @noRd
kernel_reduction <- function(name) {
  force(name)
  function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
    reduce_whole(x, name, kernel_flag(na.rm), plain = FALSE)
  }
}

kernel_mean <- function(x, na.rm = FALSE) {
  reduce_whole(x, "mean", kernel_flag(na.rm), plain = TRUE)
}

# nolint end

#' Whether each value is one number in each round of a loop that is being recorded
#' @param values List of values in a kernel.
#' @noRd
are_single_numbers <- function(values) {
  each <- vapply(values, is_marked, NA, "each")
  varies <- each | vapply(values, is_marked, NA, "bound")
  any(varies) && all(each | deferred_lengths(values) == 1L)
}

#' @inheritParams reduce_deferred
#' @noRd
reduce_whole <- function(x, op, skips, plain) {
  if (is_marked(x, "each")) {
    abort("kernel", "a loop over elements cannot take the ", op, " of what uses its index")
  }
  reduce_deferred(x, op, skips, plain)
}

#' @param x A value in a kernel.
#' @noRd
kernel_flag <- function(x) {
  flag <- on_the_host(x)
  if (!is_flag(flag)) {
    abort("argument", "a flag such as `na.rm` is ", describe(flag), "; it must be TRUE or FALSE")
  }
  flag
}

#' @param test,yes,no Values in a kernel.
#' @noRd
kernel_ifelse <- function(test, yes, no) {
  if (all_scalars(list(test)) && !is.na(test)) {
    chosen <- if (test) yes else no
    return(if (is_marked(chosen, "each")) chosen else reshaped(element_of(chosen, 1L)))
  }
  if (is_marked(test, "each")) {
    # On one number, R evaluates only the branch that it takes.
    test <- defer_operator("&", test, TRUE)
    yes <- under_guard(test, yes)
    no <- under_guard(defer_operator("!", test), no)
  }
  values <- list(test, yes, no)
  each <- vapply(values, is_marked, NA, "each")
  defer_recycled("ifelse", values, 1L, deferred_lengths(values)[match(TRUE, each, 1L)])
}

#' @param fn A function of host numbers.
#' @return The same, for values in a kernel.
#' @noRd
of_host_numbers <- function(fn) {
  function(...) do.call(fn, lapply(list(...), on_the_host))
}

#' @param fn A function of an array's shape.
#' @return The same, for values in a kernel.
#' @noRd
of_shape <- function(fn) {
  function(x) fn(if (is_marked(x, "each")) 0 else like_of(x))
}

#' @param value One number, or one for each round of an index loop.
#' @param size Number.
#' @return A deferred vector of that length, which is never stored unless it is the result.
#' @noRd
spread <- function(value, size) {
  value <- defer(value)
  if (value$marks[["each"]]) {
    value$marks[["each"]] <- FALSE
    return(value)
  }
  if (length(value$like) != 1L) {
    abort("kernel", "one number is needed, and there are ", length(value$like))
  }
  # Choosing by position makes an array of it, in dtype as well as in length.
  defer_recycled("ifelse", list(positions_to(size), value, value), 0L, size)
}

#' @param value A host scalar.
#' @noRd
kernel_filler <- function(value) {
  function(length = 0L) spread(value, checked_extents(on_the_host(length), "length")[1L])
}

#' @param fn A function of two matrices.
#' @noRd
kernel_product <- function(fn) {
  function(...) {
    note_unrepeatable()
    values <- list(...)
    if (any(vapply(values, is_marked, NA, "each"))) {
      abort("kernel", "a matrix product cannot be inside a loop over elements")
    }
    do.call(fn, lapply(values, settle))
  }
}

product_names <- c("gpu_matmul", "%*%", "crossprod", "tcrossprod")
reduction_names <- c("sum", "mean", "prod", "min", "max", "argmin", "argmax", "any", "all")

#' @param names Character vector.
#' @param make A function of one name.
#' @noRd
table_of <- function(names, make) {
  lapply(stats::setNames(nm = names), make)
}

#' @return A list of functions, by the name that a kernel calls them.
#' @noRd
kernel_functions <- function() {
  operators <- c("*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")
  math <- c(
    "!", "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "exp", "expm1", "log1p", "log2",
    "log10", "cos", "sin", "tan", "cospi", "sinpi", "tanpi", "acos", "asin", "atan", "cosh", "sinh",
    "tanh", "acosh", "asinh", "atanh", "gamma", "lgamma", "digamma", "trigamma", "is.na", "is.nan",
    "is.finite", "is.infinite"
  )
  with_second <- table_of(c("log", "round", "signif"), kernel_operator)
  c(
    table_of(c("+", "-"), kernel_operator),
    table_of(operators, kernel_binary),
    table_of(math, kernel_math),
    table_of(c("pmin", "pmax"), kernel_extreme),
    table_of(c("sum", "prod", "min", "max", "any", "all"), kernel_summary),
    table_of(paste0("gpu_", reduction_names), function(name) kernel_reduction(substring(name, 5L))),
    table_of(c(":", "seq", "seq_len", "c"), function(name) of_host_numbers(get(name, baseenv()))),
    table_of(c("length", "seq_along", "nrow", "ncol", "NROW", "NCOL"), function(name) {
      of_shape(get(name, baseenv()))
    }),
    distribution_functions(function(op, operands) {
      run_distribution(op, operands, deferred_lengths(operands), defer_recycled)
    }),
    log = function(x, base) with_second$log(x, base),
    round = function(x, digits) with_second$round(x, digits),
    signif = function(x, digits = 6) with_second$signif(x, digits),
    ifelse = kernel_ifelse, mean = kernel_mean,
    as.numeric = kernel_cast(as.double, "f64"), as.double = kernel_cast(as.double, "f64"),
    as.integer = kernel_cast(as.integer, "i32"), as.logical = kernel_cast(as.logical, "lgl"),
    numeric = kernel_filler(0), double = kernel_filler(0), integer = kernel_filler(0L),
    logical = kernel_filler(FALSE),
    rep = function(x, times) spread(x, checked_extents(on_the_host(times), "times")[1L]),
    gpu_matmul = kernel_product(gpu_matmul), "%*%" = kernel_product(matrix_product),
    crossprod = kernel_product(cross_product),
    tcrossprod = kernel_product(transposed_cross_product)
  )
}
