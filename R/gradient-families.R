# The slopes of the distributions and their special functions.

#' Code is for the point `x` and the parameters `y` and `z`, in the order that the engine takes them
#' @param parameters Character vector: R's names for them.
#' @param scores The slopes of the log density in the point and in each parameter. `NULL` is for a
#'   whole number, which has none.
#' @param shifts For each parameter, the slope of the lower tail over the density. `shape` stands
#'   for one with no closed form.
#' @noRd
family_slopes <- function(parameters, scores, shifts) {
  list(
    parameters = parameters, scores = as.list(scores), shifts = as.list(shifts),
    is_discrete = is.null(scores[[1L]])
  )
}

#' @param parameters As for `family_slopes()`: a location and a scale.
#' @param fall Code for minus the slope of the standard log density at `u`.
#' @noRd
placed_slopes <- function(parameters, fall) {
  fall <- do.call(substitute, list(fall, list(u = quote(((x - y) / z)))))
  scores <- list(bquote(-.(fall) / z), bquote(.(fall) / z), bquote(((x - y) / z * .(fall) - 1) / z))
  family_slopes(parameters, scores, expression(-1, (y - x) / z))
}

families <- list(
  beta = family_slopes(c("shape1", "shape2"), expression(
    carry(y - 1, 1 / x) - carry(z - 1, 1 / (1 - x)),
    log(x) + digamma_rise(y, z),
    log1p(-x) + digamma_rise(z, y)
  ), expression(shape, shape)),
  binom = family_slopes(c("size", "prob"), expression(
    NULL, NULL, carry(x, 1 / z) - carry(y - x, 1 / (1 - z))
  ), expression(NULL, (x - y) / (1 - z))),
  cauchy = placed_slopes(c("location", "scale"), quote(2 * u / (1 + u^2))),
  chisq = family_slopes("df", expression(
    carry(y / 2 - 1, 1 / x) - 0.5, (log(x / 2) - digamma(y / 2)) / 2
  ), expression(shape)),
  exp = family_slopes("rate", expression(-y, 1 / y - x), expression(x / y)),
  f = family_slopes(c("df1", "df2"), expression(
    carry(y / 2 - 1, 1 / x) - (1 + y / z) * y / (2 + 2 * x * y / z),
    (digamma_rise(y / 2, z / 2) - log1p(z / (y * x)) + (1 - x) / (1 + x * y / z)) / 2,
    (digamma_rise(z / 2, y / 2) - log1p(y * x / z) + (x - 1) / (x + z / y)) / 2
  ), expression(shape, shape)),
  gamma = family_slopes(c("shape", "scale"), expression(
    carry(y - 1, 1 / x) - 1 / z, log(x / z) - digamma(y), (x / z - y) / z
  ), expression(shape, -x / z)),
  geom = family_slopes("prob", expression(
    NULL, 1 / y - carry(x, 1 / (1 - y))
  ), expression((x + 1) / y)),
  hyper = family_slopes(
    c("m", "n", "k"), expression(NULL, NULL, NULL, NULL), expression(NULL, NULL, NULL)
  ),
  lnorm = family_slopes(c("meanlog", "sdlog"), expression(
    ((y - log(x)) / z^2 - 1) / x, (log(x) - y) / z^2, (((log(x) - y) / z)^2 - 1) / z
  ), expression(-x, x * (y - log(x)) / z)),
  logis = placed_slopes(c("location", "scale"), quote(tanh(u / 2))),
  nbinom = family_slopes(c("size", "prob"), expression(
    NULL, digamma_rise(y, x) + log(z), y / z - carry(x, 1 / (1 - z))
  ), expression(shape, (x + y) / z)),
  nbinom_mu = family_slopes(c("size", "mu"), expression(
    NULL, digamma_rise(y, x) + (z - x) / (y + z) - log1p(z / y), (carry(x, 1 / z) - 1) / (1 + z / y)
  ), expression(shape, -(1 + x / y) / (1 + z / y))),
  norm = placed_slopes(c("mean", "sd"), quote(u)),
  pois = family_slopes("lambda", expression(NULL, carry(x, 1 / y) - 1), expression(-1)),
  t = family_slopes("df", expression(
    -x * (1 + 1 / y) / (1 + x^2 / y),
    (digamma_rise(y / 2, 0.5) + (x^2 - 1) / (y + x^2) - log1p(x^2 / y)) / 2
  ), expression(shape)),
  unif = family_slopes(c("min", "max"), expression(
    0, 1 / (z - y), 1 / (y - z)
  ), expression((x - z) / (z - y), (y - x) / (z - y))),
  weibull = family_slopes(c("shape", "scale"), expression(
    carry(y - 1, 1 / x) - y / z * (x / z)^(y - 1), 1 / y + log(x / z) * (1 - (x / z)^y),
    y * ((x / z)^y - 1) / z
  ), expression(x * log(x / z) / y, -x / z))
)

# These take the step's mode as `logs`: the logarithm, or for a Bessel function the scaled form.
special_slopes <- list(
  beta = expression(
    -digamma_rise(x, y) * (if (logs) 1 else v), -digamma_rise(y, x) * (if (logs) 1 else v)
  ),
  choose = expression((digamma(x + 1) - digamma(x - round(y) + 1)) * (if (logs) 1 else v), 0),
  besselI = expression(
    besselI(x, y + 1, logs) + carry(y, v / x) - logs * v,
    v * slope_by_differences(function(order) log(besselI(x, order, TRUE)), y, 0.5)
  ),
  besselK = expression(
    carry(y, v / x) - besselK(x, y + 1, logs) + logs * v,
    v * slope_by_differences(function(order) log(besselK(x, abs(order), TRUE)), y, 0.5)
  )
)

#' A central difference of the sixth order
#' @param fn A function that is smooth within `reach` of `at`.
#' @param at,reach GPUArrays or plain numbers.
#' @noRd
slope_by_differences <- function(fn, at, reach) {
  width <- 2^(floor(log2(reach)) - 7)
  across <- function(steps) fn(at + steps * width) - fn(at - steps * width)
  (45 * across(1) - 9 * across(2) + across(3)) / (60 * width)
}

#' Call one of R's functions by the engine's name for it
#' @param op String.
#' @param numbers List: the point, and the parameters.
#' @param lower,logs Logical scalars.
#' @noRd
distribution_at <- function(op, numbers, lower, logs) {
  if (op %in% names(special_slopes)) {
    is_bessel <- startsWith(op, "bessel")
    name <- paste0(if (logs && !is_bessel) "l", op)
    return(do.call(name, base::c(numbers, if (is_bessel) logs)))
  }
  names(numbers) <- base::c("", families[[substring(op, 2L)]]$parameters)
  flags <- if (startsWith(op, "d")) list(log = logs) else list(lower.tail = lower, log.p = logs)
  do.call(sub("_mu", "", op, fixed = TRUE), base::c(numbers, flags))
}

#' A tracked call whose arguments only base R can take still has its family's slopes
#' @inheritParams distribution_at
#' @return `NULL` if the arguments are not numbers and flags.
#' @noRd
recorded_from_base <- function(op, numbers, lower, logs) {
  if (is_flag(lower) && is_flag(logs) && all(vapply(numbers, has_elements, NA))) {
    plain <- lapply(numbers, function(x) host_value(untracked(x), op))
    value <- distribution_at(op, plain, lower, logs)
    record_step(value, "back_distribution", numbers, list(op, lower, logs), flat = TRUE)
  }
}

back_distribution <- function(g, step, wanted) {
  op <- step$arguments[[1L]]
  logs <- step$arguments[[3L]]
  kind <- substr(op, 1L, 1L)
  family <- families[[substring(op, 2L)]]
  slopes <- vector("list", length(wanted))
  for (i in seq_along(wanted)[wanted]) {
    slopes[[i]] <- if (is.null(family)) {
      slope_of(special_slopes[[op]][[i]], logs)
    } else if (kind == "d") {
      density_slope(family, i, op, logs)
    } else if (family$is_discrete && (kind == "q" || i == 1L)) {
      0
    } else {
      tail_slope(family, i, op, step$arguments[[2L]], logs)
    }
  }
  elementwise_parts(g, step, wanted, slopes)
}

#' @param code An expression in `x`, `y`, `z`, `v` and `logs`.
#' @inheritParams distribution_at
#' @return A function, as `slope_function()` gives.
#' @noRd
slope_of <- function(code, logs) {
  force(code)
  function(x, y, z, v, step) eval(code)
}

#' @param family A `family_slopes()`.
#' @param i Integer: which operand.
#' @inheritParams distribution_at
#' @noRd
refuse_whole_number <- function(family, i, op) {
  fail_gradient(
    "gradient", "`", sub("_mu", "", op), "` has no derivative in `", c("x", family$parameters)[i],
    "`, which is a whole number; give it round() or gpu_constant() of that"
  )
}

#' @inheritParams refuse_whole_number
#' @inherit slope_of return
#' @noRd
density_slope <- function(family, i, op, logs) {
  score <- family$scores[[i]] %||% refuse_whole_number(family, i, op)
  slope_of(if (logs) score else call("carry", quote(v), score), logs)
}

#' For a probability, or for a quantile, which moves so as to keep its probability
#' @inheritParams refuse_whole_number
#' @inherit slope_of return
#' @noRd
tail_slope <- function(family, i, op, lower, logs) {
  shift <- if (i == 1L) 1 else family$shifts[[i - 1L]] %||% refuse_whole_number(family, i, op)
  force(lower)
  function(x, y, z, v, step) {
    is_quantile <- startsWith(op, "q")
    given <- x
    # The device's far tails are nearer the truth than base R's.
    x <- on_device(if (is_quantile) v else if (family$is_discrete) floor(x + 1e-7) else x, step)
    numbers <- if (length(family$parameters) == 1L) list(x, y) else list(x, y, z)
    named <- function(kind) paste0(kind, substring(op, 2L))
    # The slope in the point of the tail or, given the tail's logarithm, of that.
    rate <- function(log_tail = NULL) {
      density <- distribution_at(named("d"), numbers, TRUE, !is.null(log_tail))
      carry(2 * lower - 1, if (is.null(log_tail)) density else exp(density - log_tail))
    }
    if (identical(shift, quote(shape))) {
      log_tail <- function(shape) {
        distribution_at(named("p"), replace(numbers, i, list(shape)), lower, TRUE)
      }
      slope <- slope_by_differences(log_tail, numbers[[i]], pmin(numbers[[i]], sqrt(numbers[[i]])))
      if (is_quantile) {
        return(-slope / rate(if (logs) given else log(given)))
      }
      return(if (logs) slope else carry(v, slope))
    }
    if (!is_quantile) {
      return(carry(rate(if (logs) v), eval(shift)))
    }
    if (i == 1L) 1 / rate(if (logs) given) else -eval(shift)
  }
}
