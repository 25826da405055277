// The beta and F distributions.
#ifndef GA_SHARED_DISTRIBUTIONS_BETA_H
#define GA_SHARED_DISTRIBUTIONS_BETA_H

#include "shared/distributions/incomplete_beta.h"

// At an end of the support, whose own shape is `near`.
GA_RULE double ga_log_density_at_end(double near, double log_flat) {
  const double unbounded = near < 1 ? GA_INFINITY : -GA_INFINITY;
  return near == 1 ? log_flat : unbounded;
}

GA_RULE double ga_dbeta(double x, double a, double b, ga_mode mode) {
  const ga_beta_point at = {x, 1 - x, a, b};
  const bool is_end = (x == 0) | (x == 1);
  const double far = x == 0 ? b : a;
  const double logarithm = ga_log(is_end ? far : x * at.y);
  const double inner = mode.prepared - ga_beta_deviance(at, ga_beta_excess(at)) - logarithm;
  const double at_end = ga_log_density_at_end(x == 0 ? a : b, logarithm);
  double density = ga_from_log(is_end ? at_end : inner, mode);
  const bool is_odd = ga_is_odd_shape(a) | ga_is_odd_shape(b) | (!is_end & ga_is_odd_point(at));
  density = is_odd ? GA_BEYOND : density;
  density = ((x < 0) | (x > 1)) ? ga_none(mode) : density;
  return ((a < 0) | (b < 0)) ? GA_NAN : density;
}

GA_RULE double ga_pbeta(double x, double a, double b, ga_mode mode) {
  if (a < 0 || b < 0) {
    return GA_NAN;
  }
  if (x <= 0 || x >= 1) {
    const double end = x <= 0 ? ga_before(mode) : ga_after(mode);
    return ga_is_odd_shape(a) || ga_is_odd_shape(b) ? GA_BEYOND : end;
  }
  const ga_beta_point at = {x, 1 - x, a, b};
  return ga_beta_probability(at, mode);
}

GA_RULE double ga_quick_pbeta(double x, double a, double b, ga_mode mode) {
  const ga_beta_point at = {x, 1 - x, a, b};
  return ga_probability(ga_quick_beta_tail(at, mode.prepared), mode);
}

GA_RULE double ga_qbeta(double p, double a, double b, ga_mode mode) {
  if (a < 0 || b < 0) {
    return GA_NAN;
  }
  if (!ga_is_inner(p, mode)) {
    return ga_or_end(0, p, mode, 0, 1);
  }
  const double root = ga_beta_root_of(p, a, b, mode);
  if (ga_missing_f64(root)) {
    return GA_BEYOND;
  }
  if (root < -500) {
    return ga_exp(root + ga_log(a / b));
  }
  return a / (a + b * ga_exp(-root));
}

// ---- F ----

GA_RULE double ga_prepare_f_f64(double df1, double df2) {
  return ga_prepare_beta_f64(ga_capped(df1 / 2), ga_capped(df2 / 2));
}

GA_RULE ga_beta_point ga_f_point(double x, double df1, double df2) {
  const double a = ga_capped(df1 / 2);
  const double b = ga_capped(df2 / 2);
  const ga_beta_point at = {a * x / (a * x + b), b / (a * x + b), a, b};
  return at;
}

// With both degrees of freedom so large, the distribution is narrower than a double's last digit.
GA_RULE double ga_checked_f(double result, double df1, double df2) {
  result = ga_min(df1, df2) > 1e30 ? GA_BEYOND : result;
  return ((df1 <= 0) | (df2 <= 0)) ? GA_NAN : result;
}

GA_RULE double ga_df(double x, double df1, double df2, ga_mode mode) {
  const ga_beta_point at = ga_f_point(x, df1, df2);
  const double inner = mode.prepared - ga_beta_deviance(at, ga_beta_excess(at)) - ga_log(x);
  double density = ga_from_log(x == 0 ? ga_log_density_at_end(at.a, 0) : inner, mode);
  density = ((x != 0) & ga_is_odd_point(at)) ? GA_BEYOND : density;
  density = x < 0 ? ga_none(mode) : density;
  return ga_checked_f(density, df1, df2);
}

GA_RULE double ga_pf(double x, double df1, double df2, ga_mode mode) {
  double p = x <= 0 ? ga_before(mode) : ga_after(mode);
  if (x > 0 && x < GA_INFINITY) {
    p = ga_beta_probability(ga_f_point(x, df1, df2), mode);
  }
  return ga_checked_f(p, df1, df2);
}

GA_RULE double ga_qf(double p, double df1, double df2, ga_mode mode) {
  double inner = 0;
  if (ga_is_inner(p, mode)) {
    const double root = ga_beta_root_of(p, ga_capped(df1 / 2), ga_capped(df2 / 2), mode);
    inner = ga_missing_f64(root) ? GA_BEYOND : ga_exp(root);
  }
  return ga_checked_f(ga_or_end(inner, p, mode, 0, GA_INFINITY), df1, df2);
}

#endif
