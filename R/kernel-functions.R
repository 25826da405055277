# What each function that a kernel may call does while the kernel runs. On host scalars it is R's
# own. Otherwise it records a step, or evaluates what it needs.

#' A primitive as a kernel's function. Where no argument is named, the compiler calls `op` directly.
#' @param name String.
#' @param operands Integer vector: how many it can take.
#' @noRd
kernel_primitive <- function(name, operands) {
  fn <- if (identical(operands, 1L)) {
    function(x) operate(name, x)
  } else if (identical(operands, 2L)) {
    function(e1, e2) operate(name, e1, e2)
  } else {
    function(x, y = NULL) operate(name, x, y)
  }
  structure(fn, op = name)
}

#' The rows of the table of primitives that are base R's primitives too, and take real numbers
#' @return A named list of functions.
#' @noRd
kernel_primitives <- function() {
  table <- list2DF(.Call(C_primitives))
  is_base <- vapply(table$name, function(name) is.primitive(get0(name, baseenv())), NA)
  table <- table[is_base & table$takes_real, ]
  operands <- split(table$operands, table$name)
  Map(kernel_primitive, names(operands), operands)
}

#' @param original A function such as `as.integer()`.
#' @param dtype String.
#' @noRd
kernel_cast <- function(original, dtype) {
  function(x) {
    if (all_scalars(list(x))) original(x) else defer_cast(x, dtype)
  }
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
    parallel_extreme(name, values, lengths(values), kernel_flag(na.rm), defer_recycled)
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
      sizes <- lengths(values)
      return(parallel_extreme(paste0("p", name), values, sizes, skips, defer_recycled))
    }
    if (length(values) > 1L && length(current_guard()) > 1L) {
      abort("kernel", "under a condition on an array, `", name, "` would still take whole arrays")
    }
    totals <- lapply(values, function(x) {
      if (all_scalars(list(x))) x else summarise_deferred(whole_array(x, name), name, skips)
    })
    if (length(totals) == 1L) totals[[1L]] else summarise_several(name, totals, skips)
  }
}

#' @param name String: a reduction, as `gpu_reduce()` names it.
#' @noRd
kernel_reduction <- function(name) {
  force(name)
  function(x, dims = NULL, keepdims = FALSE, na.rm = FALSE) {
    x <- defer(whole_array(x, name))
    dims <- if (!is.null(dims)) on_the_host(dims)
    .Call(C_reduce, x, name, dims, kernel_flag(keepdims), kernel_flag(na.rm))
  }
}

#' @param name String: `"rowSums"` or one of its kin.
#' @noRd
kernel_margin <- function(name) {
  force(name)
  function(x, na.rm = FALSE, dims = 1) {
    dims <- on_the_host(dims)
    if (!is_count(dims, 1) || dims >= length(dim(whole_array(x, name)))) {
      abort("shape", "`x` in `", name, "` is ", shape_text(x), ", which does not suit `dims`")
    }
    margin_totals(name, defer(x), kernel_flag(na.rm), dims)
  }
}

kernel_mean <- function(x, na.rm = FALSE) {
  summarise_deferred(whole_array(x, "mean"), "mean", kernel_flag(na.rm))
}

# nolint end

#' Whether each value is one number in each round of a loop that is being recorded
#' @param values List of values in a kernel.
#' @noRd
are_single_numbers <- function(values) {
  each <- vapply(values, is_marked, NA, "each")
  varies <- each | vapply(values, is_marked, NA, "bound")
  any(varies) && all(each | lengths(values) == 1L)
}

#' @param x A value in a kernel, which is about to be reduced.
#' @param op String: the reduction.
#' @noRd
whole_array <- function(x, op) {
  if (is_marked(x, "each")) {
    abort("kernel", "a loop over elements cannot take the ", op, " of what uses its index")
  }
  x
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

#' @param op,first,rest,lower,logs As `distribution_functions()` gives them.
#' @noRd
kernel_distribution <- function(op, first, rest, lower, logs) {
  if (is.null(rest)) {
    abort(
      "kernel", "`", op, "` in a kernel cannot be noncentral, ",
      "or be given two parameters that exclude each other"
    )
  }
  .Call(C_distribution, op, first, rest, kernel_flag(lower), kernel_flag(logs), TRUE)
}

kernel_distributions <- distribution_functions(kernel_distribution, function(x, y) {
  operate("/", x, y)
})

#' Draws are a pass of their own, so that each is made once however often it is used
#' @param name String: one of `draw_names`.
#' @noRd
kernel_draws <- function(name) {
  force(name)
  function(...) do.call(name, lapply(list(...), settle))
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
    test <- operate("&", test, TRUE)
    yes <- under_guard(test, yes)
    no <- under_guard(operate("!", test), no)
  }
  values <- list(test, yes, no)
  each <- vapply(values, is_marked, NA, "each")
  defer_recycled("ifelse", values, 1L, lengths(values)[match(TRUE, each, 1L)])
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
  function(x) fn(if (is_marked(x, "each")) 0 else x)
}

#' @param value One number, or one for each round of an index loop.
#' @param size Number.
#' @return A deferred vector of that length, which is never stored unless it is the result.
#' @noRd
spread <- function(value, size) {
  if (is_marked(value, "each")) {
    return(as_each(value, FALSE))
  }
  if (length(value) != 1L) {
    abort("kernel", "one number is needed, and there are ", length(value))
  }
  # Choosing by position makes an array of it, in dtype as well as in length.
  defer_recycled("ifelse", list(positions_to(size), value, value), 0L, size)
}

#' @param value A host scalar.
#' @noRd
kernel_filler <- function(value) {
  function(length = 0L) spread(value, checked_extents(on_the_host(length), "length")[1L])
}

#' @param data One number.
#' @param nrow,ncol Values in a kernel.
#' @noRd
kernel_matrix <- function(data = NA, nrow = 1, ncol = 1) {
  extents <- checked_extents(c(on_the_host(nrow)[1L], on_the_host(ncol)[1L]), "nrow` or `ncol")
  reshaped(spread(whole_array(data, "matrix"), prod(extents)), dim = extents)
}

#' @param fn A function of two matrices.
#' @noRd
kernel_product <- function(fn) {
  function(...) {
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
  primitives <- kernel_primitives()
  # These name their second arguments, or do something without one.
  primitives[c("+", "log", "round", "signif")] <- list(
    structure(function(x, y = 0L) operate("+", x, y), op = "+", least = 2L),
    structure(function(x, base = NULL) operate("log", x, base), op = "log"),
    structure(function(x, digits = NULL) operate("round", x, digits), op = "round"),
    function(x, digits = 6) operate("signif", x, digits)
  )
  c(
    primitives,
    table_of(c("rowSums", "colSums", "rowMeans", "colMeans"), kernel_margin),
    table_of(c("pmin", "pmax"), kernel_extreme),
    table_of(c("sum", "prod", "min", "max", "any", "all"), kernel_summary),
    table_of(paste0("gpu_", reduction_names), function(name) kernel_reduction(substring(name, 5L))),
    table_of(c(":", "seq", "seq_len", "c"), function(name) of_host_numbers(get(name, baseenv()))),
    table_of(c("length", "seq_along", "nrow", "ncol", "NROW", "NCOL"), function(name) {
      of_shape(get(name, baseenv()))
    }),
    kernel_distributions,
    table_of(draw_names, kernel_draws),
    atan2 = function(y, x) operate("atan2", y, x),
    ifelse = kernel_ifelse, mean = kernel_mean,
    as.numeric = kernel_cast(as.double, "f64"), as.double = kernel_cast(as.double, "f64"),
    as.integer = kernel_cast(as.integer, "i32"), as.logical = kernel_cast(as.logical, "lgl"),
    numeric = kernel_filler(0), double = kernel_filler(0), integer = kernel_filler(0L),
    logical = kernel_filler(FALSE), matrix = kernel_matrix,
    rep = function(x, times) spread(x, checked_extents(on_the_host(times), "times")[1L]),
    gpu_matmul = kernel_product(gpu_matmul), "%*%" = kernel_product(matrix_product),
    crossprod = kernel_product(cross_product),
    tcrossprod = kernel_product(transposed_cross_product)
  )
}
