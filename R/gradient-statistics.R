# Rules for reductions, cumulative functions, sorting, groups, moments and distances.
# R/gradient-backward.R says what a rule is.

# ---- Reductions ----

back_summary <- function(g, step, wanted) {
  list(reduced_part(g, step, step$arguments[[1L]], NULL, step$arguments[[2L]]))
}

back_reduce <- function(g, step, wanted) {
  arguments <- step$arguments
  list(reduced_part(g, step, arguments[[1L]], arguments[[2L]], arguments[[length(arguments)]]))
}

#' @inheritParams whole_gradient
#' @param name String: the reducer.
#' @param removed The axes, or `NULL` for all.
#' @param skips Logical scalar.
#' @noRd
reduced_part <- function(g, step, name, removed, skips) {
  if (name == "sum" && !skips && length(g) == 1L) {
    return(g)
  }
  is_whole <- step$sizes[2L] == 1
  extents <- if (is_whole) step$sizes[1L] else step$dims[[1L]]
  left <- if (is_whole) 1 else replace(extents, removed %||% integer(), 1)
  spread <- function(values) broadcast_along(values, left, extents, step)
  count <- function(test) summed_along(test + 0, left, extents, step)
  x <- flat(step$operands[[1L]])
  part <- switch(name,
    sum = spread(g),
    mean = spread(g / if (skips) count(!is.na(x)) else prod(extents / left)),
    prod = {
      factors <- if (skips) ifelse(is.na(x), 1, x) else x
      carry(spread(g), other_products(factors, spread(flat(step$value)), left, extents, step))
    },
    {
      chosen <- !is.na(x) & x == spread(flat(step$value))
      carry(spread(g / count(chosen)), chosen)
    }
  )
  if (skips) carry(part, !is.na(x)) else part
}

#' For each factor, the product of those that it was multiplied with
#' @param x,products The factors, and the whole product beside each.
#' @param left,extents Numeric vectors: those of the products and of the factors.
#' @inheritParams on_device
#' @noRd
other_products <- function(x, products, left, extents, step) {
  if (all(is.finite(products) & products != 0)) {
    return(products / x)
  }
  axes <- base::order(left == extents)
  rows <- prod(extents / left)
  x <- flat(aperm(with_extents(on_device(x, step), extents, step), axes))
  earlier <- function(x) shifted_down(.Call(C_scan, x, "cumprod", rows), rows, 1, 1)
  others <- earlier(x) * upside_down(earlier(upside_down(x, rows)), rows)
  flat(aperm(with_extents(others, extents[axes], step), base::order(axes)))
}

# ---- Cumulative functions, of each column of `rows` ----

#' @param x A GPUArray.
#' @param rows Number.
#' @noRd
upside_down <- function(x, rows) {
  strided(x, "gradient", c(rows, length(x) / rows), c(-1, rows), start = rows - 1)
}

#' @inheritParams upside_down
#' @param by,fill Numbers: how many rows to move, and what takes their place.
#' @noRd
shifted_down <- function(x, rows, by, fill) {
  columns <- length(x) / rows
  top <- strided(x, "gradient", c(rows - by, columns), c(1, rows))
  .Call(C_bind, "gradient", list(fill, top), as.double(c(by, rows - by)), columns)
}

back_scan <- function(g, step, wanted) {
  rows <- step$arguments[[2L]]
  later_sums <- function(x) upside_down(.Call(C_scan, upside_down(x, rows), "cumsum", rows), rows)
  g <- whole_gradient(g, step)
  if (step$arguments[[1L]] == "cumsum") {
    return(list(later_sums(g)))
  }
  x <- on_device(flat(step$operands[[1L]]), step)
  v <- on_device(step$value, step)
  if (step$arguments[[1L]] != "cumprod") {
    sources <- .Call(C_scan, positions_on(length(x), step) * (x == v), "cummax", rows)
    return(list(scattered(g, sources, length(x), step)))
  }
  if (all(is.finite(v) & v != 0)) {
    return(list(later_sums(g * v) / x))
  }
  # With no division, each sum is its own `g` and the next factor times the next sum. Each round
  # doubles how far that has been followed.
  sums <- upside_down(g, rows)
  factors <- shifted_down(upside_down(x, rows), rows, 1, 0)
  for (by in 2^(seq_len(ceiling(log2(rows))) - 1)) {
    sums <- sums + carry(factors, shifted_down(sums, rows, by, 0))
    factors <- carry(factors, shifted_down(factors, rows, by, 0))
  }
  list(carry(shifted_down(v, rows, 1, 1), upside_down(sums, rows)))
}

# ---- Sorting and groups ----

back_sort <- function(g, step, wanted) {
  x <- on_device(untracked(step$operands[[1L]]), step)
  sources <- .Call(C_sort, x, step$arguments[[1L]], step$arguments[[2L]], TRUE)
  list(scattered(g, sources, length(x), step))
}

back_sort_runs <- function(g, step, wanted) {
  x <- on_device(untracked(step$operands[[1L]]), step)
  how <- step$arguments
  sources <- .Call(C_sort_runs, x, how[[1L]], how[[2L]], how[[3L]], TRUE)
  list(scattered(g, sources, length(x), step))
}

# For a sum, a mean, a minimum or a maximum.
back_reduce_groups <- function(g, step, wanted) {
  name <- step$arguments[[1L]]
  codes <- on_device(flat(untracked(step$arguments[[2L]])), step)
  groups <- step$arguments[[3L]]
  columns <- step$sizes[1L] / length(codes)
  # A row that no group took reads a last row of zeros.
  rows <- ifelse(!is.na(codes) & codes >= 1 & codes < groups + 1, codes, groups + 1)
  spread <- function(values) {
    table <- .Call(C_bind, "gradient", list(values, 0), c(groups, 1), columns)
    flat(reshaped(table, dim = c(groups + 1, columns))[rows, ])
  }
  g <- whole_gradient(g, step)
  x <- flat(step$operands[[1L]])
  taken <- if (name %in% c("min", "max")) {
    !is.na(x) & x == spread(on_device(flat(step$value), step))
  } else if (step$arguments[[4L]]) {
    !is.na(x)
  }
  if (name != "sum") {
    shares <- on_device(taken %||% stretched(TRUE, step$sizes[1L], step), step)
    g <- g / .Call(C_reduce_groups, shares, "sum", codes, groups, FALSE)
  }
  list(if (is.null(taken)) spread(g) else carry(spread(g), taken))
}

# ---- Moments ----

back_comoment <- function(g, step, wanted) {
  centred <- lapply(Filter(Negate(is.null), step$operands), function(x) {
    x <- if (step$light[1L]) flat(x) else on_device(flat(x), step)
    x - mean(x)
  })
  x <- centred[[1L]]
  if (length(centred) == 1L) {
    return(list(carry(g, x * (2 / (length(x) - 1)))))
  }
  y <- centred[[2L]]
  slope <- function(x, y) {
    if (!step$arguments[[1L]]) {
      return(y / (length(x) - 1))
    }
    y / sqrt(sum(x^2) * sum(y^2)) - step$value * x / sum(x^2)
  }
  list(if (wanted[1L]) carry(g, slope(x, y)), if (wanted[2L]) carry(g, slope(y, x)))
}

# ---- Distances ----

back_unpack <- function(g, step, wanted) {
  order <- step$arguments[[1L]]
  square <- reshaped(whole_gradient(g, step), dim = c(order, order))
  places <- positions_on(order, step)
  list((square + t(square))[outer(places, places, ">")])
}

back_distances <- function(g, step, wanted) {
  order <- step$arguments[[1L]]
  metric <- distance_metrics[step$arguments[[2L]]]
  power <- step$arguments[[3L]]
  x <- with_extents(on_device(step$operands[[1L]], step), c(order, step$sizes[1L] / order), step)
  if (!all_finite(x)) {
    return(list(NaN))
  }
  square <- function(packed) reshaped(.Call(C_unpack, packed, order), dim = c(order, order))
  g <- whole_gradient(g, step)
  v <- on_device(flat(step$value), step)
  if (metric == "euclidean") {
    weights <- square(carry(v != 0, carry(g, 1 / v)))
    x <- x - untracked(gpu_mean(x, 1L, keepdims = TRUE))
    return(list(rowSums(weights) * x - weights %*% x))
  }
  g <- square(g)
  v <- square(v)
  each_column <- function(fn) {
    lapply(seq_len(ncol(x)), function(k) fn(x[, k], outer(x[, k], x[, k], "-")))
  }
  # R leaves out a term of Canberra's that is 0 / 0, and scales the rest. Equal maxima share.
  counts <- Reduce(`+`, switch(metric,
    maximum = each_column(function(column, gaps) abs(gaps) == v),
    canberra = each_column(function(column, gaps) outer(column != 0, column != 0, "|"))
  ))
  list(do.call(c, each_column(function(column, gaps) {
    slopes <- switch(metric,
      manhattan = sign(gaps),
      maximum = carry(sign(gaps) * (abs(gaps) == v), 1 / counts),
      minkowski = carry(sign(gaps), (abs(gaps) / v)^(power - 1)),
      canberra = {
        sizes <- outer(abs(column), abs(column), "+")
        carry(sign(gaps) * sizes - abs(gaps) * sign(column), ncol(x) / counts / sizes^2)
      }
    )
    rowSums(carry(g, slopes))
  })))
}
