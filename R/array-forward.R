# Work that base R must do, and the generics whose method for an array is to let it.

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
  call_on_host(.name, .fn, arguments_of(...), topenv())
}

#' @param name,fn As for `on_host()`.
#' @param arguments The result of `arguments_of()`. Arrays inside lists are downloaded too.
#' @param caller The environment to call it from.
#' @noRd
call_on_host <- function(name, fn, arguments, caller) {
  if (is_tracked(arguments)) {
    return(answer_with_no_rule(name, fn, arguments, caller))
  }
  .Call(C_call_with, name, fn, .Call(C_read_within, arguments, name, TRUE), caller)
}

#' @param ... Any arguments.
#' @return A list of them with their names, and the empty environment for each empty one.
#' @noRd
arguments_of <- function(...) {
  .External2(C_dots, FALSE)
}

#' @importFrom grDevices as.raster
NULL

# By package. Base R's methods for these would index an array once for each element or group, turn
# it away, or carry our class onto a result that is no longer an array of numbers.
forwarded_generics <- list(
  base = c(
    "as.Date", "as.POSIXct", "as.POSIXlt", "as.table", "format", "is.unsorted", "split", "subset",
    "summary", "xtfrm"
  ),
  graphics = c("barplot", "boxplot"),
  grDevices = c("as.raster", "glyphJust"),
  stats = c("as.ts", "diffinv", "kernapply"),
  utils = "edit"
)

# No gradient passes through these, whose answers are tests, orders and text.
constant_generics <- c("format", "is.unsorted", "xtfrm")

#' A method that downloads its first argument and dispatches again
#' @param name String.
#' @param generic The generic function.
#' @return A function with the generic's first argument, and dots.
#' @noRd
forwarder <- function(name, generic) {
  force(name)
  first <- names(formals(args(generic)))[1L]
  method <- function(x, ...) NULL
  names(formals(method))[1L] <- first
  operand <- as.name(first)
  if (name %in% constant_generics) {
    operand <- call(if (name == "format") "untracked_for_text" else "untracked", operand)
  }
  # The generic is called from the caller's frame, where subset() looks for its variables.
  body(method) <- bquote({
    dispatch_from(generic, parent.frame(), host_value(.(operand), name), ...)
  })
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

# The default would have match() compare text.
#' @export
mtfrm.GPUArray <- function(x) {
  host_value(untracked(x), "match")
}

#' @importFrom utils relist
#' @export
relist.GPUArray <- function(flesh, skeleton = attr(flesh, "skeleton")) {
  relist(host_value(flesh, "relist"), host_value(skeleton, "relist"))
}
