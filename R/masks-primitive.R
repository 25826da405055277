# Masks for primitives, which have no body for a mask to run.

#' Call a function as if from another frame, where it will look for methods
#' @param .fn The function.
#' @param .frame An environment.
#' @param ... Its arguments.
#' @noRd
dispatch_from <- function(.fn, .frame, ...) {
  relay <- function(...) .fn(...)
  environment(relay) <- list2env(list(.fn = .fn), parent = .frame)
  relay(...)
}

# What c() does with plain values, an array, another class's object first, and an empty argument.
combining_calls <- list(
  as.call(list(base::c, quote(...))),
  quote(c.GPUArray(...)),
  quote(dispatch_from(base::c, parent.frame(), ...)),
  quote(on_host("c", base::c, ...))
)

our_classes <- c("GPUArray", "GPUSparse")

primitive_masks <- list(
  # Base R looks only at the first argument for a method, so c(0, x) would download `x`.
  c = function(...) .External2(C_combine, combining_calls),

  # R would keep the class of the old type.
  "storage.mode<-" = function(x, value) {
    if (is.object(x) && inherits(x, "GPUArray")) {
      return(with_storage_mode(x, value))
    }
    base::`storage.mode<-`(x, value)
  },

  # Before R 4.3 this has only S4 methods, and R calls them only for an object with the S4 bit. That
  # bit would hide all but an array's first class from S3 dispatch.
  "%*%" = function(x, y) {
    if ((is.object(x) && inherits(x, our_classes)) || (is.object(y) && inherits(y, our_classes))) {
      return(matrix_product(x, y))
    }
    base::`%*%`(x, y)
  }
)

#' @param x A GPUArray.
#' @param mode Any object.
#' @noRd
with_storage_mode <- function(x, mode) {
  dtypes <- c(double = "f64", integer = "i32", logical = "lgl", complex = "c128")
  if (identical(mode, typeof(x))) {
    return(x)
  }
  if (holds_values(x) && is.character(mode) && isTRUE(mode %in% names(dtypes))) {
    return(gpu_cast(x, dtypes[[mode]]))
  }
  on_host("storage.mode<-", base::`storage.mode<-`, x, mode)
}
