#' Draw from R's distributions on the device
#'
#' These take the arguments of [rnorm()], [rgamma()] and the rest, and any parameter may be a
#' GPUArray. As in R, the parameters are recycled to `n`, and one that is not valid gives a missing
#' draw and a warning.
#'
#' [set.seed()] governs the draws, but they are not the ones that R's own functions would give.
#' Those keep R's stream, whatever their arguments. A seed gives the same draws at any thread count,
#' and on each backend up to rounding.
#'
#' Gamma draws are by Marsaglia and Tsang's method. Poisson and binomial draws are by inversion for
#' a mean under 10, and otherwise by Hoermann's transformed rejection. The others are made from
#' these, and from the draws of [gpu_rand()] and [gpu_randn()].
#'
#' @param n Whole number: how many to draw. If it has several elements, its length is used.
#' @param shape,shape1,shape2,rate,scale,size,prob,mu,lambda,df,ncp Numbers or GPUArrays, as for R's
#'   own functions.
#' @param mean,sd,meanlog,sdlog,min,max The same.
#' @param dtype `"f64"` or `"f32"`, and for counts also `"i32"`. By default it is R's type: f64, or
#'   for counts i32 if they all fit.
#' @param device String, as for [gpu_array()]. By default it is that of the parameters.
#' @return A GPUArray with `n` elements.
#' @seealso [gpu_sample()], and [distributions] for densities, probabilities and quantiles.
#' @examples
#' set.seed(1)
#' rates <- gpu_rgamma(1e5, shape = 3, rate = 2)
#' counts <- gpu_rpois(1e5, rates)
#' mean(counts == 0)
#' dnbinom(0, size = 3, mu = 1.5)
#' @name draws
NULL

draw_names <- paste0("gpu_r", c(
  "beta", "binom", "chisq", "exp", "gamma", "lnorm", "nbinom", "norm", "pois", "t", "unif",
  "weibull"
))

#' @rdname draws
#' @export
gpu_runif <- function(n, min = 0, max = 1, dtype = NULL, device = NULL) {
  drawn(n, list(min = min, max = max), dtype, device,
    valid = function(min, max) is.finite(min) & is.finite(max) & min <= max,
    draw = function(from, min, max) min + (max - min) * uniform_draws(from)
  )
}

#' @rdname draws
#' @export
gpu_rnorm <- function(n, mean = 0, sd = 1, dtype = NULL, device = NULL) {
  drawn(n, list(mean = mean, sd = sd), dtype, device,
    valid = function(mean, sd) !is.na(mean) & is_size(sd),
    draw = function(from, mean, sd) mean + sd * normal_draws(from)
  )
}

#' @rdname draws
#' @export
gpu_rlnorm <- function(n, meanlog = 0, sdlog = 1, dtype = NULL, device = NULL) {
  drawn(n, list(meanlog = meanlog, sdlog = sdlog), dtype, device,
    valid = function(meanlog, sdlog) !is.na(meanlog) & is_size(sdlog),
    draw = function(from, meanlog, sdlog) exp(meanlog + sdlog * normal_draws(from))
  )
}

#' @rdname draws
#' @export
gpu_rexp <- function(n, rate = 1, dtype = NULL, device = NULL) {
  drawn(n, list(rate = rate), dtype, device,
    valid = function(rate) rate > 0,
    draw = function(from, rate) -log(uniform_draws(from)) / rate
  )
}

#' @rdname draws
#' @export
gpu_rweibull <- function(n, shape, scale = 1, dtype = NULL, device = NULL) {
  drawn(n, list(shape = shape, scale = scale), dtype, device,
    valid = function(shape, scale) is_size(shape) & shape > 0 & is_size(scale),
    draw = function(from, shape, scale) scale * exp(log(-log(uniform_draws(from))) / shape)
  )
}

#' @rdname draws
#' @export
gpu_rgamma <- function(n, shape, rate = 1, scale = 1 / rate, dtype = NULL, device = NULL) {
  if (!missing(rate) && !missing(scale)) {
    abort("argument", "specify 'rate' or 'scale' but not both")
  }
  real_numbers(rate, "rate")
  drawn(n, list(shape = shape, scale = scale), dtype, device,
    valid = function(shape, scale) shape >= 0 & scale >= 0,
    draw = function(from, shape, scale) rejection_draws(from, "gamma", shape, scale)
  )
}

#' @rdname draws
#' @export
gpu_rchisq <- function(n, df, ncp = 0, dtype = NULL, device = NULL) {
  drawn(n, list(df = df, ncp = ncp), dtype, device,
    valid = function(df, ncp) is_size(df) & is_size(ncp),
    draw = function(from, df, ncp) {
      rejection_draws(from, "gamma", noncentral_shape(from, df / 2, ncp), 2)
    }
  )
}

#' @rdname draws
#' @export
gpu_rt <- function(n, df, ncp = 0, dtype = NULL, device = NULL) {
  drawn(n, list(df = df, ncp = ncp), dtype, device,
    valid = function(df, ncp) df > 0 & !is.na(ncp),
    draw = function(from, df, ncp) {
      shape <- pmin(df / 2, huge_shape)
      (normal_draws(from) + ncp) / sqrt(rejection_draws(from, "gamma", shape, 1 / shape))
    }
  )
}

#' @rdname draws
#' @export
gpu_rbeta <- function(n, shape1, shape2, ncp = 0, dtype = NULL, device = NULL) {
  drawn(n, list(shape1 = shape1, shape2 = shape2, ncp = ncp), dtype, device,
    valid = function(shape1, shape2, ncp) shape1 >= 0 & shape2 >= 0 & is_size(ncp),
    draw = function(from, shape1, shape2, ncp) {
      first <- log_gamma_draws(from, noncentral_shape(from, shape1, ncp))
      plogis(first - log_gamma_draws(from, shape2))
    }
  )
}

#' @rdname draws
#' @export
gpu_rpois <- function(n, lambda, dtype = NULL, device = NULL) {
  drawn(n, list(lambda = lambda), dtype, device,
    are_counts = TRUE,
    valid = function(lambda) is_size(lambda),
    draw = function(from, lambda) rejection_draws(from, "poisson", lambda, 0)
  )
}

#' @rdname draws
#' @export
gpu_rbinom <- function(n, size, prob, dtype = NULL, device = NULL) {
  drawn(n, list(size = size, prob = prob), dtype, device,
    are_counts = TRUE,
    valid = function(size, prob) is_size(size) & size == round(size) & prob >= 0 & prob <= 1,
    draw = function(from, size, prob) rejection_draws(from, "binomial", size, prob)
  )
}

#' @rdname draws
#' @export
gpu_rnbinom <- function(n, size, prob, mu, dtype = NULL, device = NULL) {
  if (missing(prob) == missing(mu)) {
    abort("argument", "give exactly one of `prob` and `mu`")
  }
  by_mean <- missing(prob)
  parameters <- if (by_mean) list(size = size, mu = mu) else list(size = size, prob = prob)
  drawn(n, parameters, dtype, device,
    are_counts = TRUE,
    valid = function(size, prob, mu) size > 0 & if (by_mean) is_size(mu) else prob > 0 & prob <= 1,
    draw = function(from, size, prob, mu) {
      size <- pmin(size, huge_shape)
      scale <- if (by_mean) mu / size else (1 - prob) / prob
      rejection_draws(from, "poisson", rejection_draws(from, "gamma", size, scale), 0)
    }
  )
}
