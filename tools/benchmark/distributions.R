# Distributions and draws against base R, and the chief ones against SciPy and JAX.

#' @param size Whole number.
#' @return A list of vectors, in the order in which distribution_peers.py reads them.
distribution_data <- function(size) {
  mu <- exp(rnorm(size, 1.5, 0.7))
  list(
    count = as.double(rpois(size, mu)), mu = mu, p = runif(size), positive = rgamma(size, 3),
    z = rnorm(size, sd = 1.5)
  )
}

# Their names are those of distribution_peers.py.
chief_distributions <- list(
  dpois = list(quote(dpois(count, mu, log = TRUE)), 6),
  dnbinom = list(quote(dnbinom(count, 3, mu = mu, log = TRUE)), 6),
  dbinom = list(quote(dbinom(count, 200, p, log = TRUE)), 6),
  dgamma = list(quote(dgamma(positive, 2.5, scale = mu, log = TRUE)), 6),
  pgamma = list(quote(pgamma(positive, 2.5)), 3),
  pchisq = list(quote(pchisq(mu, 5)), 3),
  pbeta = list(quote(pbeta(p, 2.5, 4.2)), 3),
  pt = list(quote(pt(z, 7.5)), 3),
  besselK = list(quote(besselK(positive, 1.2)), 4),
  rgamma = list(quote(rgamma(length(mu), mu)), 4),
  rpois = list(quote(rpois(length(mu), mu)), 4)
)

other_distributions <- expression(
  dbeta(p, 2.5, 4.2), qbeta(p, 2.5, 4.2), pbinom(count, 200, 0.03), qbinom(p, 200, 0.03),
  dcauchy(z), pcauchy(z), qcauchy(p), dchisq(mu, 5), qchisq(p, 5), dexp(mu), pexp(mu), qexp(p),
  df(mu, 3, 20), pf(mu, 3, 20), qf(p, 3, 20), qgamma(p, 2.5), dgeom(count, 0.2), pgeom(count, 0.2),
  qgeom(p, 0.2), dhyper(count, 60, 200, 30), phyper(count, 60, 200, 30), qhyper(p, 60, 200, 30),
  dlnorm(mu), plnorm(mu), qlnorm(p), dlogis(z), plogis(z), qlogis(p), pnbinom(count, 3, mu = mu),
  qnbinom(p, 3, mu = mu), dnorm(z), pnorm(z), qnorm(p), ppois(count, mu), qpois(p, mu), dt(z, 7.5),
  qt(p, 7.5), dunif(z), punif(z), qunif(p), dweibull(mu, 1.5), pweibull(mu, 1.5), qweibull(p, 1.5),
  besselI(positive, 1.2), beta(mu, positive), lbeta(mu, positive), choose(200, count),
  lchoose(200, count), atan2(z, mu), rgamma(length(p), 2.5), rpois(length(p), 4),
  rpois(length(p), 500), rbeta(length(p), 2.5, 4.2), rbinom(length(p), 200, p),
  rbinom(length(p), 1, p), rchisq(length(p), 5), rexp(length(p)), rlnorm(length(p)),
  rnbinom(length(p), 3, mu = mu), rnorm(length(p), mu), rt(length(p), 7.5), runif(length(p)),
  rweibull(length(p), 1.5), sample(length(p), replace = TRUE, prob = mu)
)

#' @param call A call of one of base R's functions.
#' @param plain,arrays Lists of the data.
#' @return The two functions to time, whose answers agree.
distribution_rivals <- function(call, plain, arrays) {
  ours <- call
  draws <- grepl("^(r|sample)", call[[1]])
  ours[[1]] <- as.name(paste0(if (draws) "gpu_", call[[1]]))
  rivals <- list(
    ours = function() eval(ours, arrays), base = function() eval(call, plain, unmasked())
  )
  if (!draws) {
    stopifnot(all.equal(as.vector(rivals$ours()), rivals$base()))
  }
  rivals
}

#' @param folder String: where distribution_peers.py is.
#' @param runs Whole number.
#' @param scale Number.
#' @param chosen String: a pattern for the calls.
#' @param on_cpu Logical scalar.
report_distributions <- function(folder, runs, scale, chosen, on_cpu) {
  plain <- distribution_data(ceiling(scale * if (on_cpu) 1e6 else 1e7))
  arrays <- lapply(plain, gpu_array)
  # The pool maps its memory over the first few dozen results of each size.
  replicate(40, seconds_per_call(function() gpu_rpois(length(plain$p), 1)))
  versus_r <- function(call, target, runs) {
    if (grepl(chosen, deparse1(call))) {
      times <- alternating_medians(distribution_rivals(call, plain, arrays), runs, warm_up = 1)
      case <- paste0("`", deparse1(call), "`")
      report_rows(result_row(case, times[1], times[2], times[2] / times[1], target, "x"))
    }
  }
  report("Distributions; the peer is base R")
  if (!on_cpu) {
    lapply(chief_distributions[1:4], function(case) versus_r(case[[1]], 100, min(runs, 2)))
    return(invisible())
  }
  lapply(chief_distributions, function(case) versus_r(case[[1]], case[[2]], runs))
  report("The other distributions; the peer is base R")
  lapply(other_distributions, versus_r, 1.5, min(runs, 3))
  report("Distributions; the peers are SciPy and JAX")
  versus_python_distributions(folder, runs, chosen, plain, arrays)
}

#' @inheritParams report_distributions
#' @inheritParams distribution_rivals
versus_python_distributions <- function(folder, runs, chosen, plain, arrays) {
  data <- tempfile()
  writeBin(unlist(plain, use.names = FALSE), data)
  peers <- start_peers(folder, "distribution_peers.py", c("jax", "scipy"), data)
  on.exit(peers$stop())
  for (case in grep(chosen, names(chief_distributions), value = TRUE)) {
    ours <- distribution_rivals(chief_distributions[[case]][[1]], plain, arrays)$ours
    # JAX has no Bessel function of the second kind.
    for (peer in c("SciPy", if (case != "besselK") "JAX")) {
      tolerance <- if (startsWith(case, "r")) 10 / sqrt(length(plain$p)) else 1e-8
      stopifnot(all.equal(mean(ours()), peers$ask(peer, case)[2], tolerance))
      times <- replicate(min(runs, 5), {
        c(rested(seconds_per_call(ours)), rested(peers$ask(peer, case)[1]))
      })
      times <- apply(times, 1, median)
      name <- paste0("`", case, "`, against ", peer)
      report_rows(result_row(name, times[1], times[2], times[2] / times[1], NA, "x"))
    }
  }
}
