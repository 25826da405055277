// The gamma and chi-squared distributions.
#ifndef GA_SHARED_DISTRIBUTIONS_GAMMA_H
#define GA_SHARED_DISTRIBUTIONS_GAMMA_H

#include "shared/distributions/incomplete_gamma.h"

GA_RULE double ga_dgamma(double x, double shape, double scale, ga_mode mode) {
  const double z = x / scale;
  const double log_x = ga_log(x == 0 ? scale : x);
  const double inner = mode.prepared - ga_deviance(shape, z, shape - z) - log_x;
  const double unbounded = shape < 1 ? GA_INFINITY : -GA_INFINITY;
  const double at_zero = shape == 1 ? -log_x : unbounded;
  double density = ga_from_log(x == 0 ? at_zero : inner, mode);
  density = (ga_is_odd_shape(shape) | (scale == GA_INFINITY)) ? GA_BEYOND : density;
  const double spike = x == 0 ? GA_INFINITY : ga_none(mode);
  density = ((x < 0) | (shape == 0)) ? spike : density;
  return ((shape < 0) | (scale <= 0)) ? GA_NAN : density;
}

GA_RULE double ga_pgamma(double x, double shape, double scale, ga_mode mode) {
  const double z = x / scale;
  if (shape < 0 || scale <= 0 || ga_missing_f64(z)) {
    return GA_NAN;
  }
  if (z <= 0) {
    return ga_before(mode);
  }
  if (z == GA_INFINITY || shape == 0) {
    return ga_after(mode);
  }
  return ga_is_odd_shape(shape) ? GA_BEYOND : ga_gamma_probability(z, shape, mode);
}

GA_RULE double ga_qgamma(double p, double shape, double scale, ga_mode mode) {
  if (!ga_is_inner(p, mode)) {
    return ga_or_end(0, p, mode, 0, GA_INFINITY);
  }
  if (shape < 0 || scale < 0) {
    return GA_NAN;
  }
  if (scale == 0 || scale == GA_INFINITY || (shape > 0 && ga_is_odd_shape(shape))) {
    return GA_BEYOND;
  }
  if (shape == 0) {
    return 0;
  }
  const double z = ga_gamma_quantile(p, shape, mode);
  return ga_missing_f64(z) ? GA_BEYOND : z * scale;
}

// ---- Chi-squared ----

GA_RULE double ga_prepare_chisq_f64(double df) {
  return ga_prepare_gamma_f64(df / 2);
}

GA_RULE double ga_dchisq(double x, double df, ga_mode mode) {
  return ga_dgamma(x, df / 2, 2, mode);
}

GA_RULE double ga_pchisq(double x, double df, ga_mode mode) {
  return ga_pgamma(x, df / 2, 2, mode);
}

GA_RULE double ga_qchisq(double p, double df, ga_mode mode) {
  return ga_qgamma(p, df / 2, 2, mode);
}

#endif
