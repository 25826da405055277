# Generics that base R must answer. A class attribute hides "matrix" and "numeric" from S3 dispatch,
# so without a method here unique() would take a matrix for a vector.

#' Download for code that cannot run on the device, as a `host_read`
#' @param x Any object; only a GPUArray is changed.
#' @param name String: the function that needs it.
#' @noRd
host_value <- function(x, name) {
  .Call(C_read, x, name, TRUE)
}

#' Whether `x` holds real numbers or logicals
#'
#' A base function that keeps attributes can leave our class on other data, such as text. Methods
#' hand such data straight back to base R.
#' @param x Any object.
#' @noRd
holds_numbers <- function(x) {
  is.double(x) || is.integer(x) || is.logical(x)
}

#' The same, or complex numbers
#' @param x Any object.
#' @noRd
holds_values <- function(x) {
  is.double(x) || is.integer(x) || is.logical(x) || is.complex(x)
}

#' Call a function on downloaded arguments
#' @param .name String: the function's name, for the trace.
#' @param .fn The function.
#' @param ... Its arguments.
#' @noRd
on_host <- function(.name, .fn, ...) {
  arguments <- lapply(list_subscripts(...)[seq_len(...length())], host_value, .name)
  # Passing the arguments by name keeps their values out of the call, and so out of messages.
  symbols <- lapply(sprintf("argument%d", seq_along(arguments)), as.name)
  frame <- list2env(stats::setNames(arguments, as.character(symbols)))
  symbols[vapply(arguments, identical, NA, emptyenv())] <- alist(, )[1L]
  eval(as.call(c(quote(.fn), stats::setNames(symbols, ...names()))), frame)
}

#' @importFrom grDevices as.raster
NULL

# By package. Those with a method for matrices, arrays or numbers, and those whose default method
# would carry our class onto a result that is no longer an array of numbers.
forwarded_generics <- list(
  base = c(
    "anyDuplicated", "as.Date", "as.POSIXct", "as.POSIXlt", "as.table", "duplicated", "format",
    "subset", "summary", "unique"
  ),
  graphics = "boxplot",
  grDevices = c("as.raster", "glyphJust"),
  utils = "edit"
)

#' A method that downloads its first argument and dispatches again
#' @param name String.
#' @param generic The generic function.
#' @return A function with the generic's first argument, and dots.
#' @noRd
forwarder <- function(name, generic) {
  force(name)
  first <- names(formals(generic))[1L]
  method <- function(x, ...) NULL
  names(formals(method))[1L] <- first
  body(method) <- bquote(generic(host_value(.(as.name(first)), name), ...))
  method
}

register_forwarders <- function() {
  for (package in names(forwarded_generics)) {
    namespace <- asNamespace(package)
    for (name in forwarded_generics[[package]]) {
      # Some generics are newer than the oldest R that we support.
      generic <- get0(name, namespace, inherits = FALSE)
      if (!is.null(generic)) {
        registerS3method(name, "GPUArray", forwarder(name, generic), namespace)
      }
    }
  }
}

#' @importFrom utils relist
#' @export
relist.GPUArray <- function(flesh, skeleton = attr(flesh, "skeleton")) {
  relist(host_value(flesh, "relist"), host_value(skeleton, "relist"))
}
