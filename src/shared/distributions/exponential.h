// The exponential, Weibull and geometric distributions, whose upper tails have simple logarithms.
#ifndef GA_SHARED_DISTRIBUTIONS_EXPONENTIAL_H
#define GA_SHARED_DISTRIBUTIONS_EXPONENTIAL_H

#include "shared/distributions/common.h"

GA_RULE double ga_from_log_upper(double log_upper, ga_mode mode) {
  if (mode.upper) {
    return ga_from_log(log_upper, mode);
  }
  return mode.logs ? ga_log_complement(log_upper) : 0 - ga_expm1(log_upper);
}

// ---- Exponential. The density's preparation is log(rate). ----

GA_RULE double ga_dexp(double x, double rate, ga_mode mode) {
  double density = mode.logs ? mode.prepared - x * rate : rate * ga_exponential(-x * rate);
  density = x < 0 ? ga_none(mode) : density;
  return ((rate < 0) | (rate == GA_INFINITY)) ? GA_NAN : density;
}

GA_RULE double ga_checked_rate(double result, double rate) {
  result = rate < 0 ? GA_NAN : result;
  return rate == -GA_INFINITY ? GA_BEYOND : result;
}

GA_RULE double ga_pexp(double x, double rate, ga_mode mode) {
  double p = ga_from_log_upper(-x * rate, mode);
  p = x <= 0 ? ga_before(mode) : p;
  return ga_checked_rate(p, rate);
}

GA_RULE double ga_qexp(double p, double rate, ga_mode mode) {
  const double inner = -ga_log_tail(p, mode, true) / rate;
  const double quantile = ga_or_end(inner, p, mode, 0, GA_INFINITY / rate);
  return ga_checked_rate(quantile, rate);
}

// ---- Weibull ----

GA_RULE double ga_prepare_weibull_f64(double shape, double scale) {
  return ga_log(shape / scale);
}

GA_RULE double ga_checked_weibull(double result, double shape, double scale) {
  result = (ga_is_odd_shape(shape) | (scale == GA_INFINITY)) ? GA_BEYOND : result;
  return ((shape <= 0) | (scale <= 0)) ? GA_NAN : result;
}

GA_RULE double ga_dweibull(double x, double shape, double scale, ga_mode mode) {
  const double log_z = ga_log(x / scale);
  const double rise = shape == 1 ? 0 : (shape - 1) * log_z;
  double density = ga_from_log(mode.prepared + rise - ga_exp(shape * log_z), mode);
  density = ((x < 0) | (log_z == GA_INFINITY)) ? ga_none(mode) : density;
  return ga_checked_weibull(density, shape, scale);
}

GA_RULE double ga_pweibull(double x, double shape, double scale, ga_mode mode) {
  const double p = ga_from_log_upper(-ga_exp(shape * ga_log(x / scale)), mode);
  return ga_checked_weibull(x <= 0 ? ga_before(mode) : p, shape, scale);
}

GA_RULE double ga_qweibull(double p, double shape, double scale, ga_mode mode) {
  const double inner = scale * ga_exp(ga_log(-ga_log_tail(p, mode, true)) / shape);
  return ga_checked_weibull(ga_or_end(inner, p, mode, 0, GA_INFINITY), shape, scale);
}

// ---- Geometric ----

GA_RULE double ga_prepare_geom_f64(double prob) {
  return ga_log1p(-prob);
}

GA_RULE double ga_checked_geom(double result, double prob) {
  return ((prob <= 0) | (prob > 1)) ? GA_NAN : result;
}

GA_RULE double ga_dgeom(double x, double prob, ga_mode mode) {
  const double failures = rint(x) == 0 ? 0 : rint(x) * mode.prepared;
  const double mass = mode.logs ? ga_log(prob) + failures : prob * ga_exp(failures);
  return ga_checked_geom(ga_mass_at(x, mass, mode), prob);
}

GA_RULE double ga_pgeom(double x, double prob, ga_mode mode) {
  const double p = ga_from_log_upper((ga_count_below(x) + 1) * mode.prepared, mode);
  return ga_checked_geom(x < 0 ? ga_before(mode) : p, prob);
}

// As in R, a probability that is the distribution function's but for rounding gives that count.
GA_RULE double ga_qgeom(double p, double prob, ga_mode mode) {
  const double inner = ga_max(ceil(ga_log_tail(p, mode, true) / mode.prepared - 1 - 1e-12), 0);
  return ga_checked_geom(ga_or_end(inner, p, mode, 0, prob == 1 ? 0 : GA_INFINITY), prob);
}

#endif
