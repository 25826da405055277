// The logistic distribution. The density's preparation is log(scale).
#ifndef GA_SHARED_DISTRIBUTIONS_LOGISTIC_H
#define GA_SHARED_DISTRIBUTIONS_LOGISTIC_H

#include "shared/distributions/common.h"

GA_RULE double ga_dlogis(double x, double location, double scale, ga_mode mode) {
  const double size = fabs((x - location) / scale);
  const double odds = ga_exponential(-size);
  const double density = mode.logs ? -size - 2 * ga_log1p(odds) - mode.prepared
                                   : odds / (scale * (1 + odds) * (1 + odds));
  return scale <= 0 ? GA_NAN : density;
}

GA_RULE double ga_plogis(double x, double location, double scale, ga_mode mode) {
  const double z = (mode.upper ? location - x : x - location) / scale;
  const double p = mode.logs ? ga_min(z, 0) - ga_log1p(ga_exp(-fabs(z))) : 1 / (1 + ga_exp(-z));
  return ((scale <= 0) | ga_missing_f64(z)) ? GA_NAN : p;
}

GA_RULE double ga_qlogis(double p, double location, double scale, ga_mode mode) {
  const double odds = mode.logs ? p - ga_log_complement(p) : ga_log(p / (1 - p));
  return ga_place_quantile(mode.upper ? -odds : odds, location, scale);
}

#endif
