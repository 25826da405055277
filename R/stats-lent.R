# Methods that are stats' own default methods, lent our versions.

#' @param generic String: a generic of stats.
#' @return The function for its default method's arguments. It is made when first needed.
#' @noRd
lent_default <- function(generic) {
  key <- paste("default", generic)
  if (is.null(package_loans[[key]])) {
    package_loans[[key]] <- by_lending(generic, utils::getS3method(generic, "default"))
  }
  package_loans[[key]]
}

#' @importFrom stats weighted.mean
#' @export
weighted.mean.GPUArray <- function(x, ...) {
  lent_default("weighted.mean")(x, ...)
}

#' @importFrom stats prcomp
#' @export
prcomp.GPUArray <- function(x, ...) {
  fit <- lent_default("prcomp")(x, ...)
  # Only the scores are large. With the rest plain, every method for the fit runs as it is.
  small <- setdiff(names(fit), "x")
  fit[small] <- lapply(fit[small], gpu_read)
  fit
}
