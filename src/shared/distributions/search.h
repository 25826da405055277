// Quantiles, by searching a distribution function.
#ifndef GA_SHARED_DISTRIBUTIONS_SEARCH_H
#define GA_SHARED_DISTRIBUTIONS_SEARCH_H

#include "shared/distributions/normal.h"

// A search that has not ended by then is left to base R.
#define GA_MOST_TRIALS 200

// ---- Continuous ----

// The unknown is the log of a gamma variable, or the log odds of a beta variable. The log of either
// tail is then concave, and its derivative is the kernel over the tail.
typedef struct {
  double at;
  double low;
  double high;
  double target; // the log of the smaller tail
  bool is_upper;
} ga_root;

// The bounds are widened by what rounding may have taken from them.
GA_RULE ga_root ga_start_root(double guess, double low, double high, double log_lower,
                              double log_upper) {
  const ga_root root = {ga_min(ga_max(guess, low), high), low - 1e-6, high + 1e-6,
                        ga_min(log_lower, log_upper), log_upper < log_lower};
  return root;
}

// A step of Halley's method, or of bisection if that would leave the bounds. The tail's exponent is
// the log of the kernel, and `bend` is its derivative. Tells whether the step was the last.
GA_RULE bool ga_improve_root(ga_root *root, ga_tail tail, double bend) {
  double log_tail = 0;
  double slope = 0;
  if (tail.is_upper == root->is_upper) {
    log_tail = ga_log(tail.factor) + tail.exponent;
    slope = 1 / tail.factor;
  } else {
    const double kernel = ga_exp(tail.exponent);
    const double value = ga_min(tail.factor * kernel, 1);
    log_tail = ga_log1p(-value);
    slope = kernel / (1 - value);
  }
  slope = root->is_upper ? -slope : slope;
  const double miss = log_tail - root->target;
  if ((miss > 0) == root->is_upper) {
    root->low = root->at;
  } else {
    root->high = root->at;
  }
  const double newton = -miss / slope;
  const double curve = newton * (bend - slope) / 2;
  const double step = fabs(curve) < 0.5 ? newton / (1 + curve) : newton;
  root->at += step;
  if (!(root->at >= root->low && root->at <= root->high)) {
    root->at = (root->low + root->high) / 2;
    return root->high - root->low < 1e-15;
  }
  return fabs(step) < 1e-5 && (fabs(miss) < 1e-5 || fabs(step) < 1e-13);
}

// ---- Discrete ----

// For the least count at which the distribution function reaches a probability.
typedef struct {
  double at;
  double short_of; // the greatest count that is known not to
  double enough;   // the least that is known to
  double stride;
  double target;
  bool is_upper;
  int trials;
} ga_search;

// Cornish and Fisher's expansion. `lean` is the skewness times the standard deviation.
GA_RULE double ga_guess_count(double p, ga_mode mode, double mean, double variance, double lean) {
  const double z = ga_standard_quantile(p, mode);
  return rint(mean + sqrt(variance) * z + lean * (z * z - 1) / 6);
}

// R takes a probability as reached if it is missed by `fuzz` of itself. The distribution function's
// own error is allowed for too, so that the quantile of its value at a count is that count.
GA_RULE ga_search ga_start_search(double p, ga_mode mode, double fuzz, double guess, double lowest,
                                  double highest) {
  double slack = 0x1p-51 * -p + 1e-12 * ga_min(-p, 1);
  if (!mode.logs) {
    slack = (mode.upper && 1 - p <= 4 * fuzz ? 0 : fuzz * p) + 1e-12 * ga_min(p, 1 - p);
  }
  const double first = ga_max(ga_min(guess, ga_min(highest - 1, 0x1p52)), lowest);
  const ga_search search = {first,      lowest - 1, highest, 1, mode.upper ? p + slack : p - slack,
                            mode.upper, 0};
  return search;
}

#define GA_USUAL_FUZZ (8 * 0x1p-52)

// Takes the distribution function at `search->at`, and moves on by doubling strides and then by
// halves. When it tells that the search has ended, `enough` is the rule's result.
GA_RULE bool ga_narrow_search(ga_search *search, double value) {
  if (ga_missing_f64(value) || search->at >= 0x1p53 || ++search->trials > GA_MOST_TRIALS) {
    search->enough = GA_BEYOND;
    return true;
  }
  if (search->is_upper ? value <= search->target : value >= search->target) {
    search->enough = search->at;
    search->at -= search->stride;
  } else {
    search->short_of = search->at;
    search->at += search->stride;
  }
  search->stride *= 2;
  if (search->at <= search->short_of || search->at >= search->enough) {
    search->at = search->short_of + floor((search->enough - search->short_of) / 2);
  }
  return search->enough - search->short_of <= 1;
}

#endif
