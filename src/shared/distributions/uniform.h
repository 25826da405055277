// The uniform distribution.
#ifndef GA_SHARED_DISTRIBUTIONS_UNIFORM_H
#define GA_SHARED_DISTRIBUTIONS_UNIFORM_H

#include "shared/distributions/common.h"

GA_RULE double ga_dunif(double x, double low, double high, ga_mode mode) {
  const double inside = mode.logs ? 0 - ga_log(high - low) : 1 / (high - low);
  const double density = ((x >= low) & (x <= high)) ? inside : ga_none(mode);
  return high <= low ? GA_NAN : density;
}

GA_RULE double ga_punif(double x, double low, double high, ga_mode mode) {
  double p = ga_from_plain((mode.upper ? high - x : x - low) / (high - low), mode);
  p = x <= low ? ga_before(mode) : p;
  p = x >= high ? ga_after(mode) : p;
  return ((high < low) | !ga_is_finite(low) | !ga_is_finite(high)) ? GA_NAN : p;
}

GA_RULE double ga_qunif(double p, double low, double high, ga_mode mode) {
  const double given = mode.logs ? ga_exp(p) : p;
  const double other = mode.logs ? -ga_expm1(p) : 1 - p;
  const double quantile = high == low ? low : low + (mode.upper ? other : given) * (high - low);
  const bool is_bad = (high < low) | (p < ga_none(mode)) | (p > ga_all(mode));
  return (is_bad | !ga_is_finite(low) | !ga_is_finite(high)) ? GA_NAN : quantile;
}

#endif
