// Student's t distribution. df / (df + t^2) has the beta distribution with shapes df / 2 and 1/2.
#ifndef GA_SHARED_DISTRIBUTIONS_STUDENT_H
#define GA_SHARED_DISTRIBUTIONS_STUDENT_H

#include "shared/distributions/cauchy.h"
#include "shared/distributions/incomplete_beta.h"

GA_RULE double ga_prepare_t_f64(double df) {
  return ga_prepare_beta_f64(ga_capped(df / 2), 0.5);
}

GA_RULE double ga_dt(double x, double df, ga_mode mode) {
  // The log of (df + x^2) / (df + 1), which must neither cancel nor overflow.
  const bool is_far = fabs(x) > 1e150;
  const double scaled = is_far ? x * 0x1p-512 : x;
  const double ratio = (scaled * scaled + (is_far ? 0 : df)) / (df + 1);
  const double direct = ga_log(ratio) + (is_far ? 1024 * GA_LOG_TWO : 0);
  const double near_one = ga_log1p((x * x - 1) / (df + 1));
  const double inner = mode.prepared - (df + 1) / 2 * ((is_far | (df < 1)) ? direct : near_one);
  const double normal = -0.5 * x * x - GA_LOG_ROOT_TWO_PI;
  double density = ga_from_log(df == GA_INFINITY ? normal : inner, mode);
  density = (ga_is_odd_shape(df) & (df < GA_INFINITY)) ? GA_BEYOND : density;
  return df <= 0 ? GA_NAN : density;
}

// From here on, the tail is a power of x.
#define GA_FAR_T 1e100

GA_RULE ga_beta_point ga_t_point(double x, double df) {
  const double total = df + x * x;
  const ga_beta_point at = {df / total, x * x / total, df / 2, 0.5};
  return at;
}

// Of the beta's tails the lower is both of ours, and the upper what lies between them.
GA_RULE double ga_t_probability(double x, ga_tail beta, ga_mode mode) {
  const double outside = 1 - beta.factor * ga_exp(beta.exponent);
  const ga_tail tail = {(beta.is_upper ? outside : beta.factor) / 2,
                        beta.is_upper ? 0 : beta.exponent, x > 0};
  return ga_probability(tail, mode);
}

GA_RULE double ga_pt(double x, double df, ga_mode mode) {
  if (df <= 0) {
    return GA_NAN;
  }
  if (df == GA_INFINITY || fabs(x) < 1e-50 || !ga_is_finite(x)) {
    return ga_probability(ga_normal_tail(x), mode);
  }
  const ga_beta_point at = ga_t_point(ga_min(fabs(x), GA_FAR_T), df);
  if (ga_is_odd_point(at) || df > GA_MOST_SHAPE / 2) {
    return GA_BEYOND;
  }
  ga_tail tail = ga_beta_tail(at, mode.prepared);
  if (fabs(x) > GA_FAR_T) {
    tail.exponent -= df * ga_log(fabs(x) / GA_FAR_T);
  }
  return ga_t_probability(x, tail, mode);
}

GA_RULE double ga_quick_pt(double x, double df, ga_mode mode) {
  const double p = ga_t_probability(x, ga_quick_beta_tail(ga_t_point(x, df), mode.prepared), mode);
  return df < GA_MOST_SHAPE / 2 ? p : GA_NAN;
}

GA_RULE double ga_qt(double p, double df, ga_mode mode) {
  if (!ga_is_inner(p, mode)) {
    return ga_or_end(0, p, mode, -GA_INFINITY, GA_INFINITY);
  }
  if (df <= 0) {
    return GA_NAN;
  }
  const double given = mode.logs ? ga_exp(p) : p;
  const double other = mode.logs ? -ga_expm1(p) : 1 - p;
  const double sign = (given < other) == mode.upper ? 1 : -1;
  const double outside = 2 * ga_min(given, other);
  if (outside >= 1) {
    return 0;
  }
  if (df == 1 && outside > 1e-300) {
    return ga_standard_cauchy_quantile(p, mode);
  }
  if (df == 2 && outside > 1e-300) {
    return sign * (1 - outside) / sqrt(2 * given * other);
  }
  const double z = ga_standard_quantile(p, mode);
  if (df > 1e20 * (1 + z * z)) {
    return z;
  }
  const double log_outside = mode.logs && p < -2 ? p + GA_LOG_TWO : ga_log(outside);
  const double log_inside = ga_log1p(-outside);
  // The normal's quantile, by Cornish and Fisher's expansion, is a far better start than the
  // beta's.
  const double guess = -2 * ga_log(fabs(z) * (1 + (z * z + 1) / (4 * df)));
  const double root = ga_is_odd_shape(df) ? GA_NAN
                                          : ga_beta_root(log_outside, log_inside, guess, df / 2,
                                                         0.5, mode.prepared);
  return ga_missing_f64(root) ? GA_BEYOND : sign * ga_exp(-root / 2);
}

#endif
