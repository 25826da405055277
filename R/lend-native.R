# R's own functions, lent so that the compiled routine at their core has a device version too. Each
# version takes the routine's arguments, and gives its value or `NULL`.

native_versions <- list(
  logit_link = function(mu) {
    if (isTRUE(min(untracked(mu)) >= 0 && max(untracked(mu)) <= 1)) log(mu / (1 - mu))
  },
  logit_linkinv = function(eta) {
    odds <- ifelse(abs(eta) > 30, ifelse(eta < 0, 2^-52, 2^52), exp(eta))
    odds / (1 + odds)
  },
  logit_mu_eta = function(eta) {
    odds <- exp(eta)
    ifelse(abs(eta) > 30, 2^-52, odds / (1 + odds)^2)
  },
  binomial_dev_resids = function(y, mu, wt) {
    # A step too far gives a mean outside (0, 1), and glm.fit() then halves it with no such warning.
    suppressWarnings(classes = "gpuarray_nan", {
      2 * wt * (carry(y, log(y / mu)) + carry(1 - y, log((1 - y) / (1 - mu))))
    })
  },
  Cdqrls = function(x, y, tol, check) least_squares(x, y, tol),
  kmeans_Lloyd = function(x, m, p, centers, k, iter, ...) lloyd(x, centers, iter)
)

#' @param interface `.Call`, `.C` or `.Fortran`.
#' @param versions A list of functions, by the names of their routines.
#' @return What stands in for it.
#' @noRd
native_caller <- function(interface, versions) {
  force(interface)
  function(.NAME, ...) { # nolint: object_name_linter.
    if (!.Call(C_holds_array, list(...), 1L)) {
      return(interface(.NAME, ...))
    }
    version <- versions[[.NAME$name]]
    answer <- if (!is.null(version)) version(...)
    answer %||% on_host(.NAME$name, function(...) interface(.NAME, ...), ...)
  }
}

#' A closure whose body R will never compile. That would take longer than all its calls, if it runs
#' only a few times or only on large arrays.
#' @param fn A closure.
#' @noRd
uncompiled <- function(fn) {
  code <- as.call(list(.External2, quote(.gpuarray_resume), fn))
  assign(".gpuarray_resume", C_resume, environment(fn))
  as.function(base::c(formals(fn), code), environment(fn))
}

#' @param fn A closure of R's own.
#' @param ... Functions, by name, that are to replace others in it.
#' @param versions As for `native_caller()`.
#' @return A copy that keeps arrays on the device until they reach a routine that has no version.
#' @noRd
lent_with_routines <- function(fn, ..., versions = native_versions) {
  copy <- lent(fn)
  callers <- lapply(mget(c(".Call", ".C", ".Fortran"), baseenv()), native_caller, versions)
  coercions <- mget(c("as.matrix", "as.vector", "storage.mode<-"), scope_versions())
  replaced <- c(callers, coercions, list(...))
  scope <- list2env(replaced, parent = environment(copy))
  environment(copy) <- scope
  uncompiled(copy)
}
