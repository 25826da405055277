// The beta function and binomial coefficients. The mode chooses their logarithms.
#ifndef GA_SHARED_DISTRIBUTIONS_CHOOSE_H
#define GA_SHARED_DISTRIBUTIONS_CHOOSE_H

#include "shared/distributions/saddle.h"

GA_RULE double ga_beta(double a, double b, ga_mode mode) {
  const double larger = ga_max(a, b);
  const double smaller = ga_min(a, b);
  double value = ga_from_log(ga_log_beta(a, b, ga_prepare_beta_f64(a, b)), mode);
  value = smaller == 1 ? ga_from_plain(1 / larger, mode) : value;
  value =
      (ga_is_odd_shape(a) | ga_is_odd_shape(b) | (larger > GA_MOST_SHAPE / 2)) ? GA_BEYOND : value;
  value = larger == GA_INFINITY ? ga_none(mode) : value;
  value = smaller == 0 ? GA_INFINITY : value;
  return smaller < 0 ? GA_NAN : value;
}

// Up to here a product is both quicker and more exact than logarithms.
#define GA_MOST_FACTORS 30

// For a whole k that is at least 1, and an n that is above k - 1 unless k is small.
GA_RULE double ga_positive_choose(double n, double k, ga_mode mode) {
  if (k < GA_MOST_FACTORS && (!mode.logs || k == 1)) {
    double product = n;
    for (int j = 2; j <= (int)k; j++) {
      product *= (n - j + 1) / j;
    }
    return mode.logs ? ga_log(fabs(product)) : product;
  }
  if (n < k - 1 || n > GA_MOST_SHAPE / 2) {
    return GA_BEYOND;
  }
  const double a = n - k + 1;
  return ga_from_log(-ga_log(n + 1) - ga_log_beta(a, k + 1, ga_prepare_beta_f64(a, k + 1)), mode);
}

// R warns of a k that is not whole. It rounds an n that nearly is, which matters most under k.
GA_RULE double ga_choose(double n, double k, ga_mode mode) {
  const double gap = fabs(n - rint(n)) / ga_max(fabs(n), 1);
  const bool is_whole = gap <= 1e-14;
  n = is_whole ? rint(n) : n;
  if (k != rint(k) || (!is_whole && gap <= 1e-7 && fabs(n) < k + 1) || !ga_is_finite(n) ||
      !ga_is_finite(k)) {
    return GA_BEYOND;
  }
  double sign = 1;
  if (n < 0 && k > 0) {
    sign = mode.logs || k == 2 * floor(k / 2) ? 1 : -1;
    n = k - 1 - n;
  }
  k = is_whole && n >= 0 ? ga_min(k, n - k) : k;
  if (k <= 0) {
    return k < 0 ? ga_none(mode) : sign * ga_all(mode);
  }
  const double value = ga_positive_choose(n, k, mode);
  if (ga_missing_f64(value)) {
    return GA_BEYOND;
  }
  return sign * (is_whole && !mode.logs ? rint(value) : value);
}

#endif
