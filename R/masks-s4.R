# Masks for the names that Matrix masks too. As S4 generics for base R's functions they share one
# table of methods with Matrix's, so whichever package is found first serves both.

#' @rawNamespace exportMethods(all.equal, chol2inv, colMeans, colSums, diag, drop, norm, rowMeans,
#'   rowSums, solve, which)
NULL

# With the number of leading arguments that each dispatches on.
shared_generics <- c(
  all.equal = 2L, chol2inv = 1L, colMeans = 1L, colSums = 1L, diag = 1L, drop = 1L, norm = 2L,
  rowMeans = 1L, rowSums = 1L, solve = 2L, which = 1L
)
suppressMessages(lapply(names(shared_generics), setGeneric, where = topenv()))

# nolint start: object_name_linter. Base R names these arguments.

setMethod("drop", "GPUArray", function(x) change_attributes(x, base::drop))

# Base R counts its arguments, so only those that were given are passed on.
setMethod("diag", "GPUArray", function(x = 1, nrow, ncol, names = TRUE) {
  given <- c(nrow = !missing(nrow), ncol = !missing(ncol), names = !missing(names))
  arguments <- mget(base::names(given)[given], environment())
  do.call(device_or_base, c(list("diag", device_diag, base::diag, quote(x)), arguments))
})

setMethod("which", "GPUArray", function(x, arr.ind = FALSE, useNames = TRUE) {
  device_or_base("which", device_which, base::which, x, arr.ind, useNames)
})

setMethod("rowSums", "GPUArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals("rowSums", x, na.rm, dims)
})

setMethod("colSums", "GPUArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals("colSums", x, na.rm, dims)
})

setMethod("rowMeans", "GPUArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals("rowMeans", x, na.rm, dims)
})

setMethod("colMeans", "GPUArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals("colMeans", x, na.rm, dims)
})

# nolint end

setMethod("norm", c("GPUArray", "character"), function(x, type, ...) {
  device_or_base("norm", device_norm, base::norm, x, type)
})

# The generic comes with a method for this case that calls base R, and would displace Matrix's.
setMethod("norm", c("ANY", "missing"), function(x, type, ...) norm(x, "O", ...))

setMethod("chol2inv", "GPUArray", function(x, ...) {
  device_or_base("chol2inv", device_chol2inv, base::chol2inv, x, ...)
})

# S3 dispatch sees an array only as the first argument.

setMethod("solve", c("matrix", "GPUArray"), function(a, b, ...) solve.GPUArray(a, b, ...))

setMethod("all.equal", c("ANY", "GPUArray"), function(target, current, ...) {
  all.equal.GPUArray(target, current, ...)
})

#' Make a generic evaluate its arguments before it dispatches
#'
#' S4 dispatch turns any error in an argument into a plain one with a longer message, so that
#' `tryCatch(diag(f()), my_class = )` would stop working. This is a load action, since loading
#' replaces each generic by the one that all packages share.
#' @param name String.
#' @param count Whole number: how many leading arguments it dispatches on.
#' @noRd
keep_argument_errors <- function(name, count) {
  generic <- get(name, topenv())
  forcing <- lapply(names(formals(generic))[seq_len(count)], function(argument) {
    bquote(if (!missing(.(as.name(argument)))) .(as.name(argument)))
  })
  code <- as.call(c(as.name("{"), forcing, body(generic)))
  eager <- as.function(c(formals(generic), code), environment(generic))
  attributes(eager) <- attributes(generic)
  assign(name, asS4(eager), topenv())
}

if (getRversion() < "4.4.0") {
  shared_generics <- c(shared_generics, crossprod = 2L, tcrossprod = 2L)
}
methods::setLoadAction(function(ns) {
  Map(keep_argument_errors, names(shared_generics), shared_generics)
})
