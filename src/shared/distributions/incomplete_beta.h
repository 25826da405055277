// The incomplete beta function and its inverse. The continued fraction is from DiDonato and Morris,
// "Significant digit computation of the incomplete beta function ratios" (1992).
#ifndef GA_SHARED_DISTRIBUTIONS_INCOMPLETE_BETA_H
#define GA_SHARED_DISTRIBUTIONS_INCOMPLETE_BETA_H

#include "shared/distributions/expansions.h"
#include "shared/distributions/search.h"

// A continued fraction for the kernel over one tail.
typedef struct {
  bool is_upper;
  ga_beta_point at; // mirrored, so that the tail is its lower one
  double excess;
  double inverse; // of a + 2 k - 1, for the next level k
  ga_convergents so_far;
} ga_beta_fraction;

// The fraction is much quicker from the nearer end, so that is used a little past the mean.
GA_RULE ga_beta_fraction ga_start_beta_fraction(ga_beta_point at, double excess) {
  const bool is_upper = excess < (at.x - at.y) * (1 + 3 * ga_min(ga_min(at.a, at.b), 0.5));
  const ga_beta_point from = {is_upper ? at.y : at.x, is_upper ? at.x : at.y,
                              is_upper ? at.b : at.a, is_upper ? at.a : at.b};
  excess = is_upper ? -excess : excess;
  const double inverse = 1 / (from.a + 1);
  const ga_beta_fraction fraction = {is_upper, from, excess, inverse,
                                     ga_start_fraction(from.a * inverse * (excess + 1))};
  return fraction;
}

GA_RULE ga_beta_fraction ga_add_beta_level(ga_beta_fraction fraction, int k) {
  const ga_beta_point at = fraction.at;
  const double shared = k * (at.b - k) * at.x * fraction.inverse;
  const double numerator =
      (at.a + (k - 1)) * fraction.inverse * (at.a + at.b + (k - 1)) * at.x * shared;
  fraction.inverse = 1 / (at.a + (2 * k + 1));
  const double denominator =
      k + shared + (at.a + k) * fraction.inverse * (fraction.excess + 1 + k * (1 + at.y));
  fraction.so_far = ga_next_convergents(fraction.so_far, numerator, denominator);
  return fraction;
}

#define GA_BETA_TERMS 14

// The uniform expansion's f is u / w, where w w' = u (1 + skew w - w^2 / total).
GA_RULE double ga_beta_expansion(double skew, double total, double z) {
  double w[GA_BETA_TERMS + 1] = {0, 1};
  double square[GA_BETA_TERMS + 2] = {0, 0, 1};
  double terms[GA_BETA_TERMS] = {1};
  const double flatness = 1 / total;
  GA_UNROLL
  for (int k = 2; k <= GA_BETA_TERMS; k++) {
    square[k + 1] = (2.0 / (k + 1)) * (skew * w[k - 1] - flatness * square[k - 1]);
    double products = 0;
    double quotient = 0;
    GA_UNROLL
    for (int j = 2; j < k; j++) {
      products += w[j] * w[k + 1 - j];
      quotient -= w[k + 1 - j] * terms[j - 1];
    }
    w[k] = (square[k + 1] - products) / 2;
    terms[k - 1] = quotient - w[k];
  }
  return ga_uniform_expansion(terms, GA_BETA_TERMS, 1, z);
}

// The exponent is the log of the kernel.
GA_ROUTINE ga_tail ga_beta_tail(ga_beta_point at, double prepared) {
  const double excess = ga_beta_excess(at);
  const double deviance = ga_beta_deviance(at, excess);
  const double smaller = ga_min(at.a, at.b);
  ga_tail tail = {0, prepared - deviance, excess < 0};
  if (smaller >= 500 && deviance <= 8) {
    const double total = at.a + at.b;
    const double spread = sqrt(at.a * at.b / total);
    const double skew = (tail.is_upper ? at.b - at.a : at.a - at.b) / (total * spread);
    tail.factor = ga_beta_expansion(skew, total, sqrt(2 * deviance)) / spread;
    return tail;
  }
  ga_beta_fraction fraction = ga_start_beta_fraction(at, excess);
  for (int k = 1; k < GA_MOST_TERMS && !ga_has_converged(fraction.so_far); k++) {
    fraction = ga_add_beta_level(fraction, k);
    fraction.so_far = ga_rescaled(fraction.so_far);
  }
  tail.is_upper = fraction.is_upper;
  tail.factor = fraction.so_far.bottom / fraction.so_far.top;
  return tail;
}

// With no branches and a set number of levels. The factor is NaN where those do not serve.
GA_RULE ga_tail ga_quick_beta_tail(ga_beta_point at, double prepared) {
  const double excess = ga_beta_excess(at);
  ga_beta_fraction fraction = ga_start_beta_fraction(at, excess);
  GA_UNROLL
  for (int k = 1; k <= 20; k++) {
    fraction = ga_add_beta_level(fraction, k);
  }
  const bool is_modest = (ga_min(at.a, at.b) >= 0.1) & (fabs(fraction.so_far.top) < 1e150);
  const bool serves = is_modest & !ga_is_odd_point(at) & ga_has_converged(fraction.so_far);
  const double factor = fraction.so_far.bottom / fraction.so_far.top;
  const ga_tail tail = {serves ? factor : GA_NAN, prepared - ga_beta_deviance(at, excess),
                        fraction.is_upper};
  return tail;
}

// With a shape under about 0.01, the tail that was found can be too near 1 to give the other.
GA_RULE bool ga_hides_other_tail(ga_tail tail, double smaller_shape) {
  return smaller_shape < 0.1 && tail.factor * ga_exp(tail.exponent) > 0.998;
}

GA_ROUTINE double ga_beta_probability(ga_beta_point at, ga_mode mode) {
  if (ga_is_odd_point(at)) {
    return GA_BEYOND;
  }
  const ga_tail tail = ga_beta_tail(at, mode.prepared);
  const bool needs_other = mode.logs || tail.is_upper != mode.upper;
  return needs_other && ga_hides_other_tail(tail, ga_min(at.a, at.b)) ? GA_BEYOND
                                                                      : ga_probability(tail, mode);
}

// log(x b / (y a)) at the quantile, given the logs of both tails; or NaN.
// The bounds are from the first term of the series at each end, and are exact far enough out.
GA_ROUTINE double ga_beta_root(double log_lower, double log_upper, double guess, double a, double b,
                               double prepared) {
  const double log_a = ga_log(a);
  const double log_b = ga_log(b);
  const double log_beta = ga_log_beta(a, b, prepared);
  const double low = (log_lower + log_a + log_beta) / a;
  const double high = -(log_upper + log_b + log_beta) / b;
  const double far = 40 + ga_max(ga_max(log_a, log_b), 0);
  const double centre = log_a - log_b;
  if (low < -far || high > far) {
    return (low < -far ? low : high) - centre;
  }
  ga_root root = ga_start_root(guess, low - centre, high - centre, log_lower, log_upper);
  for (int trial = 0; trial < GA_MOST_TRIALS; trial++) {
    const double weight = a * ga_exp(root.at);
    const ga_beta_point at = {weight / (weight + b), b / (weight + b), a, b};
    const ga_tail tail = ga_beta_tail(at, prepared);
    if (ga_improve_root(&root, tail, ga_beta_excess(at))) {
      return ga_hides_other_tail(tail, ga_min(a, b)) ? GA_NAN : root.at;
    }
  }
  return GA_NAN;
}

// It starts from the log odds' first three cumulants.
GA_RULE double ga_beta_root_of(double p, double a, double b, ga_mode mode) {
  if (ga_is_odd_shape(a) || ga_is_odd_shape(b)) {
    return GA_NAN;
  }
  const double z = ga_standard_quantile(p, mode);
  const double shift = z * sqrt(1 / a + 1 / b);
  const double lean = (1 / b - 1 / a) * (z * z + 2) / 6;
  const double guess = shift + copysign(ga_min(fabs(lean), 1 + fabs(shift) / 2), lean);
  return ga_beta_root(ga_log_tail(p, mode, false), ga_log_tail(p, mode, true), guess, a, b,
                      mode.prepared);
}

// An infinite shape is as good as this one, where the distribution has a limit.
GA_RULE double ga_capped(double shape) {
  return ga_min(shape, GA_MOST_SHAPE / 4);
}

#endif
