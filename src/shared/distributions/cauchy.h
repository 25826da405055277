// The Cauchy distribution. The density's preparation is log(scale).
#ifndef GA_SHARED_DISTRIBUTIONS_CAUCHY_H
#define GA_SHARED_DISTRIBUTIONS_CAUCHY_H

#include "shared/distributions/common.h"

#define GA_LOG_PI 1.144729885849400174143

GA_RULE double ga_dcauchy(double x, double location, double scale, ga_mode mode) {
  const double z = (x - location) / scale;
  const bool is_far = fabs(z) > 1e100;
  const double log_spread = (is_far ? 2 : 1) * ga_log(is_far ? fabs(z) : 1 + z * z);
  const double density =
      mode.logs ? -log_spread - GA_LOG_PI - mode.prepared : 1 / (GA_PI * scale * (1 + z * z));
  return scale <= 0 ? GA_NAN : density;
}

GA_RULE double ga_pcauchy(double x, double location, double scale, ga_mode mode) {
  const double z = (x - location) / scale;
  const ga_tail tail = {ga_atan2(1, fabs(z)) / GA_PI, 0, z > 0};
  const double p = ga_probability(tail, mode);
  return ((scale <= 0) | ga_missing_f64(z)) ? GA_NAN : p;
}

// The cotangent of pi times the smaller tail.
GA_RULE double ga_standard_cauchy_quantile(double p, ga_mode mode) {
  const double given = mode.logs ? ga_exp(p) : p;
  const double other = mode.logs ? -ga_expm1(p) : 1 - p;
  double sine = 0;
  double cosine = 0;
  ga_sincos_turn(ga_min(given, other) / 2, &sine, &cosine);
  const double size = ga_min(given, other) == 0.25 ? 1 : fabs(cosine / sine);
  return (given < other) == mode.upper ? size : 0 - size;
}

GA_RULE double ga_qcauchy(double p, double location, double scale, ga_mode mode) {
  const double inner = location + scale * ga_standard_cauchy_quantile(p, mode);
  double quantile = ga_or_end(inner, p, mode, location - GA_INFINITY, location + GA_INFINITY);
  quantile = scale == 0 ? ga_or_end(location, p, mode, location, location) : quantile;
  return ((scale < 0) | (scale == GA_INFINITY)) ? GA_NAN : quantile;
}

#endif
