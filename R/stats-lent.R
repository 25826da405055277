# Methods that are stats' own default methods, lent our versions.

#' @param generic String: a generic of stats.
#' @return The function for its default method's arguments.
#' @noRd
lent_default <- function(generic) {
  by_lending(generic, utils::getS3method(generic, "default"))
}

# Each is made when it is first needed.
lent_defaults <- new.env(parent = emptyenv())

promise_lent_defaults <- function() {
  delayedAssign("weighted.mean", lent_default("weighted.mean"), assign.env = lent_defaults)
  delayedAssign("cut", assign.env = lent_defaults, {
    lent_with_routines(cut.default, .bincode = device_bincode)
  })
  delayedAssign("prcomp", lent_default("prcomp"), assign.env = lent_defaults)
}

#' @importFrom stats weighted.mean
#' @export
weighted.mean.GPUArray <- function(x, ...) {
  lent_defaults$weighted.mean(x, ...)
}

#' @importFrom stats prcomp
#' @export
prcomp.GPUArray <- function(x, ...) {
  fit <- lent_defaults$prcomp(x, ...)
  # Only the scores are large. With the rest plain, every method for the fit runs as it is.
  small <- setdiff(names(fit), "x")
  fit[small] <- lapply(fit[small], gpu_read)
  fit
}
