# R's distributions, and the special functions that share their methods. Their rules are the
# headers in the folder src/shared/distributions.

#' R's distributions on the device
#'
#' Given a GPUArray as any argument, these functions run on its device, with R's recycling,
#' attributes, boundary values and warnings:
#'
#' * the `d`, `p` and `q` functions of `beta`, `binom`, `cauchy`, `chisq`, `exp`, `f`, `gamma`,
#'   `geom`, `hyper`, `lnorm`, `logis`, `nbinom`, `norm`, `pois`, `t`, `unif` and `weibull`;
#' * [besselI()], [besselK()], [beta()], [lbeta()], [choose()], [lchoose()] and [atan2()].
#'
#' They take in the pending work of their arguments, and can be used in [gpu_kernel()]. They work in
#' double precision, and round the result if the arrays are f32. Ordinary values are right to about
#' 12 significant digits.
#'
#' A discrete quantile is the least count whose probability reaches `p`. One that falls short by
#' under 1e-12 of the smaller tail counts as reaching it, so `qpois(ppois(k, 3), 3)` is `k`.
#'
#' @section Calls that base R answers:
#' The whole call is left to base R, and shows in [gpu_trace()] as a `host_read`, for:
#'
#' * a noncentral form, with `ncp`;
#' * a shape outside 1e-100 to 1e100, though `df` and the `size` beside `mu` can be infinite;
#' * a tail under 0.002 of the beta, F or negative binomial, when it comes of a shape under 0.01;
#' * a Bessel function of a negative number or of an order past 1e5, or an I under 1e-280;
#' * a few others at the ends of the doubles, or where R has a warning of its own.
#'
#' A kernel cannot do that. It refuses a noncentral form, and for the rest gives NaN and a warning.
#'
#' @return A GPUArray.
#' @seealso [draws], for random numbers.
#' @examples
#' counts <- gpu_array(c(0, 2, 1, 7, 3))
#' sum(dnbinom(counts, size = 1.5, mu = 2.6, log = TRUE))
#' pgamma(counts, shape = 2, rate = 0.5, lower.tail = FALSE)
#' qt(0.975, df = counts + 1)
#' @name distributions
NULL

#' The numbers that the engine takes for each family, after the first
#'
#' Each is code for the frame of R's own function. It gives `NULL` for a form that is left to base
#' R: a noncentral one, or two parameters that exclude each other. `.op` is the engine's name.
#' @return A named expression vector.
#' @noRd
family_parameters <- function() {
  expression(
    beta = if (missing(ncp)) list(shape1, shape2),
    binom = list(size, prob),
    cauchy = list(location, scale),
    chisq = if (missing(ncp)) list(df),
    exp = list(rate),
    f = if (missing(ncp)) list(df1, df2),
    gamma = if (missing(rate)) {
      list(shape, if (missing(scale)) 1 else scale)
    } else if (missing(scale) && is_operand(rate)) {
      list(shape, .divide(1, rate))
    },
    geom = list(prob),
    hyper = list(m, n, k),
    lnorm = list(meanlog, sdlog),
    logis = list(location, scale),
    nbinom = if (missing(mu)) {
      list(size, prob)
    } else if (missing(prob)) {
      .op <- paste0(.op, "_mu")
      list(size, mu)
    },
    norm = list(mean, sd),
    pois = list(lambda),
    t = if (missing(ncp)) list(df),
    unif = list(min, max),
    weibull = list(shape, scale)
  )
}

#' @param name String: such as `"pgamma"`.
#' @param home An environment with `.evaluate` and `.divide`.
#' @return A function with the arguments of R's own.
#' @noRd
distribution_function <- function(name, home) {
  arguments <- formals(getExportedValue("stats", name))
  mode <- if (startsWith(name, "d")) expression(TRUE, log) else expression(lower.tail, log.p)
  code <- bquote({
    .op <- .(name)
    .parameters <- .(family_parameters()[[substring(name, 2L)]])
    .evaluate(.op, .(as.name(names(arguments)[1L])), .parameters, .(mode[[1L]]), .(mode[[2L]]))
  })
  optional <- base::c("ncp", if ("mu" %in% names(arguments)) base::c("prob", "mu"))
  structure(as.function(base::c(arguments, code), home), optional = optional)
}

#' @return A character vector.
#' @noRd
distribution_names <- function() {
  paste0(base::c("d", "p", "q"), rep(names(family_parameters()), each = 3L))
}

#' The distributions and special functions, with base R's arguments
#' @param evaluate A function of the engine's name for one, its first number, a list of the others
#'   or `NULL`, and its two flags.
#' @param divide A function for `/`.
#' @return A named list of functions.
#' @noRd
distribution_functions <- function(evaluate, divide) {
  home <- list2env(list(.evaluate = evaluate, .divide = divide), parent = topenv())
  # nolint start: object_name_linter.
  special <- list(
    beta = function(a, b) evaluate("beta", a, list(b), TRUE, FALSE),
    lbeta = function(a, b) evaluate("beta", a, list(b), TRUE, TRUE),
    choose = function(n, k) evaluate("choose", n, list(k), TRUE, FALSE),
    lchoose = function(n, k) evaluate("choose", n, list(k), TRUE, TRUE),
    besselI = function(x, nu, expon.scaled = FALSE) {
      evaluate("besselI", x, list(nu), TRUE, expon.scaled)
    },
    besselK = function(x, nu, expon.scaled = FALSE) {
      evaluate("besselK", x, list(nu), TRUE, expon.scaled)
    }
  )
  # nolint end
  base::c(lapply(stats::setNames(nm = distribution_names()), distribution_function, home), special)
}

# The device versions, which give NULL for a call that is left to base R.
distributions <- distribution_functions(divide = `/`, function(op, first, rest, lower, logs) {
  if (!is.null(rest)) {
    .Call(C_distribution, op, first, rest, lower, logs, FALSE) %||%
      if (is_tracked(list(first, rest))) recorded_from_base(op, c(list(first), rest), lower, logs)
  }
})

distributions$atan2 <- function(y, x) {
  if (is_operand(y) && is_operand(x)) .Call(C_binary, "atan2", y, x)
}

#' R warns once for each, and keeps only the first few warnings
#' @param x A GPUArray or host numbers: the counts of a density.
#' @noRd
warn_of_fractions <- function(x) {
  x <- as.double(gpu_read(untracked(x)))
  fractions <- x[base::which(abs(x - round(x)) > 1e-7 * base::pmax(abs(x), 1))]
  for (fraction in utils::head(fractions, getOption("nwarnings", 50L))) {
    warn("fraction", sprintf("non-integer x = %f", fraction))
  }
}
