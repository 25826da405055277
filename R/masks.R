# nolint start: object_name_linter. Base R names these functions and their arguments.

#' Base R's functions, on the device
#'
#' Base R has no method, or none for every argument, to give these functions, so attaching gpuarray
#' masks them. Given a GPUArray they run on its device, with base R's results, names and errors.
#' Given anything else they call the original, at a cost of a few microseconds at most. Those that
#' Matrix masks too are S4 generics that share its methods, so the order of attaching does not
#' matter.
#'
#' Arguments that the device version does not handle go to base R, which [gpu_trace()] shows as a
#' `host_read`. So does code in other packages that calls the original.
#'
#' Results that are arrays stay on the device. One number (`sd()`, `norm()`, `det()`), quantiles,
#' and positions (`which()`, `order()`, `max.col()`) come back as plain R values.
#'
#' `apply()` runs on the device for `sum`, `mean`, `prod`, `min`, `max`, `any`, `all`, `var`, `sd`,
#' `which.min` and `which.max`, and on a matrix for `range`, `median` and the cumulative functions.
#' With any other function it downloads the array once.
#'
#' @param x,y,data,test,yes,no,m,bin,q,p,r,l,a,X,Y,MARGIN,STATS,FUN,... As in base R.
#' @return As in base R, with GPUArrays for arrays.
#' @examples
#' x <- gpu_array(as.matrix(USArrests))
#' cor(x)
#' head(sweep(x, 2, colMeans(x)), 3)
#' eigen(cov(x))$values
#' summary(gpu_trace(apply(x, 1, max)))
#' @name masks
#' @aliases all.equal chol2inv colMeans colSums diag drop norm rowMeans rowSums solve which
#' @aliases all.equal,ANY,GPUArray-method chol2inv,GPUArray-method colMeans,GPUArray-method
#' @aliases colSums,GPUArray-method diag,GPUArray-method drop,GPUArray-method
#' @aliases norm,GPUArray,character-method rowMeans,GPUArray-method rowSums,GPUArray-method
#' @aliases norm,ANY,missing-method solve,matrix,GPUArray-method which,GPUArray-method
NULL

# ---- Shape and selection ----

# Base R looks only at the first argument for a method, so c(0, x) would download `x`.
#' @rdname masks
#' @export
c <- function(...) {
  for (part in list(...)) {
    if (is.object(part) && inherits(part, "GPUArray")) {
      return(c.GPUArray(...))
    }
  }
  base::c(...)
}

#' @rdname masks
#' @export
matrix <- function(data = NA, ...) {
  if (!inherits(data, "GPUArray")) {
    return(base::matrix(data, ...))
  }
  device_or_base("matrix", device_matrix, base::matrix, data, ...)
}

#' @rdname masks
#' @export
array <- function(data = NA, ...) {
  if (!inherits(data, "GPUArray")) {
    return(base::array(data, ...))
  }
  device_or_base("array", device_array, base::array, data, ...)
}

# A function given by name is looked up from the caller, so the masks must do that themselves.

#' @rdname masks
#' @export
outer <- function(X, Y, FUN = "*", ...) {
  if (!identical(FUN, "*")) {
    FUN <- match.fun(FUN)
  }
  if (!inherits(X, "GPUArray") && !inherits(Y, "GPUArray")) {
    return(base::outer(X, Y, FUN, ...))
  }
  device_outer(X, Y, FUN, ...) %||% on_host("outer", base::outer, X, Y, FUN, ...)
}

#' @rdname masks
#' @export
`%o%` <- function(X, Y) {
  outer(X, Y)
}

#' @rdname masks
#' @export
sweep <- function(x, MARGIN, STATS, FUN = "-", ...) {
  FUN <- match.fun(FUN)
  if (!inherits(x, "GPUArray") && !inherits(STATS, "GPUArray")) {
    return(base::sweep(x, MARGIN, STATS, FUN, ...))
  }
  device_sweep(x, MARGIN, STATS, FUN, ...) %||%
    on_host("sweep", base::sweep, x, MARGIN, STATS, FUN, ...)
}

#' @rdname masks
#' @export
apply <- function(X, MARGIN, FUN, ...) {
  FUN <- match.fun(FUN)
  if (!inherits(X, "GPUArray")) {
    return(base::apply(X, MARGIN, FUN, ...))
  }
  device_apply(X, MARGIN, FUN, ...) %||% base::apply(host_value(X, "apply"), MARGIN, FUN, ...)
}

#' @rdname masks
#' @export
ifelse <- function(test, yes, no) {
  if (!inherits(test, "GPUArray") && !chooses_an_array(test, yes, no)) {
    return(base::ifelse(test, yes, no))
  }
  device_ifelse(test, yes, no)
}

#' @rdname masks
#' @export
pmin <- function(...) {
  if (any_array(...)) device_or_base("pmin", device_pmin, base::pmin, ...) else base::pmin(...)
}

#' @rdname masks
#' @export
pmax <- function(...) {
  if (any_array(...)) device_or_base("pmax", device_pmax, base::pmax, ...) else base::pmax(...)
}

#' @rdname masks
#' @export
which.min <- function(x) {
  if (inherits(x, "GPUArray")) extreme_position(x, "min") else base::which.min(x)
}

#' @rdname masks
#' @export
which.max <- function(x) {
  if (inherits(x, "GPUArray")) extreme_position(x, "max") else base::which.max(x)
}

#' @rdname masks
#' @usage max.col(m, ...)
#' @export max.col
max.col <- function(m, ...) {
  if (!inherits(m, "GPUArray")) {
    return(base::max.col(m, ...))
  }
  device_or_base("max.col", device_max_col, base::max.col, m, ...)
}

# ---- Statistics ----

#' @rdname masks
#' @export
tabulate <- function(bin, ...) {
  if (!inherits(bin, "GPUArray")) {
    return(base::tabulate(bin, ...))
  }
  device_or_base("tabulate", device_tabulate, base::tabulate, bin, ...)
}

#' @rdname masks
#' @export
order <- function(...) {
  if (any_array(...)) device_or_base("order", device_order, base::order, ...) else base::order(...)
}

#' @rdname masks
#' @export
rank <- function(x, ...) {
  if (!inherits(x, "GPUArray")) {
    return(base::rank(x, ...))
  }
  device_or_base("rank", device_rank, base::rank, x, ...)
}

#' @rdname masks
#' @export
var <- function(x, y = NULL, ...) {
  if (!inherits(x, "GPUArray") && !inherits(y, "GPUArray")) {
    return(stats::var(x, y, ...))
  }
  device_or_base("var", device_var, stats::var, x, y, ...)
}

#' @rdname masks
#' @export
sd <- function(x, ...) {
  if (!inherits(x, "GPUArray")) {
    return(stats::sd(x, ...))
  }
  device_or_base("sd", device_sd, stats::sd, x, ...)
}

#' @rdname masks
#' @export
cov <- function(x, y = NULL, ...) {
  if (!inherits(x, "GPUArray") && !inherits(y, "GPUArray")) {
    return(stats::cov(x, y, ...))
  }
  device_or_base("cov", device_cov, stats::cov, x, y, ...)
}

#' @rdname masks
#' @export
cor <- function(x, y = NULL, ...) {
  if (!inherits(x, "GPUArray") && !inherits(y, "GPUArray")) {
    return(stats::cor(x, y, ...))
  }
  device_or_base("cor", device_cor, stats::cor, x, y, ...)
}

#' @rdname masks
#' @export
dist <- function(x, ...) {
  result <- if (inherits(x, "GPUArray")) {
    device_or_base("dist", device_dist, stats::dist, x, ...)
  } else {
    stats::dist(x, ...)
  }
  attr(result, "call") <- match.call(stats::dist)
  result
}

#' @rdname masks
#' @export
plogis <- function(q, ...) {
  if (!any_array(q, ...)) {
    return(stats::plogis(q, ...))
  }
  device_or_base("plogis", distributions$plogis, stats::plogis, q, ...)
}

#' @rdname masks
#' @export
qlogis <- function(p, ...) {
  if (!any_array(p, ...)) {
    return(stats::qlogis(p, ...))
  }
  device_or_base("qlogis", distributions$qlogis, stats::qlogis, p, ...)
}

#' @rdname masks
#' @export
pnorm <- function(q, ...) {
  if (!any_array(q, ...)) {
    return(stats::pnorm(q, ...))
  }
  device_or_base("pnorm", distributions$pnorm, stats::pnorm, q, ...)
}

#' @rdname masks
#' @export
qnorm <- function(p, ...) {
  if (!any_array(p, ...)) {
    return(stats::qnorm(p, ...))
  }
  device_or_base("qnorm", distributions$qnorm, stats::qnorm, p, ...)
}

#' @rdname masks
#' @export
dnorm <- function(x, ...) {
  if (!any_array(x, ...)) {
    return(stats::dnorm(x, ...))
  }
  device_or_base("dnorm", distributions$dnorm, stats::dnorm, x, ...)
}

# ---- Linear algebra ----

#' @rdname masks
#' @export
backsolve <- function(r, x, ...) {
  if (!inherits(r, "GPUArray") && !inherits(x, "GPUArray")) {
    return(base::backsolve(r, x, ...))
  }
  device_or_base("backsolve", device_backsolve, base::backsolve, r, x, ...)
}

#' @rdname masks
#' @export
forwardsolve <- function(l, x, ...) {
  if (!inherits(l, "GPUArray") && !inherits(x, "GPUArray")) {
    return(base::forwardsolve(l, x, ...))
  }
  device_or_base("forwardsolve", device_forwardsolve, base::forwardsolve, l, x, ...)
}

#' @rdname masks
#' @usage qr.solve(a, ...)
#' @export qr.solve
qr.solve <- function(a, ...) {
  if (!any_array(a, ...)) {
    return(base::qr.solve(a, ...))
  }
  device_or_base("qr.solve", device_qr_solve, base::qr.solve, a, ...)
}

#' @rdname masks
#' @export
svd <- function(x, ...) {
  if (!inherits(x, "GPUArray")) {
    return(base::svd(x, ...))
  }
  device_or_base("svd", device_svd, base::svd, x, ...)
}

#' @rdname masks
#' @export
eigen <- function(x, ...) {
  if (!inherits(x, "GPUArray")) {
    return(base::eigen(x, ...))
  }
  device_or_base("eigen", device_eigen, base::eigen, x, ...)
}

# nolint end

#' @param ... Any arguments. Empty ones are allowed, as in `pnorm(x, , 2)`.
#' @return Logical scalar: whether one is a GPUArray.
#' @noRd
any_array <- function(...) {
  for (argument in list_subscripts(...)) {
    if (is.object(argument) && inherits(argument, "GPUArray")) {
      return(TRUE)
    }
  }
  FALSE
}
