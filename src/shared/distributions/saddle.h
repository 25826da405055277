// The saddle-point form of densities, from Loader, "Fast and accurate computation of binomial
// probabilities" (2000). It never subtracts the logarithms of large factorials.
#ifndef GA_SHARED_DISTRIBUTIONS_SADDLE_H
#define GA_SHARED_DISTRIBUTIONS_SADDLE_H

#include "shared/distributions/common.h"

// A rational function that interpolates it at Chebyshev's points in 1 / n, to within 1e-18.
GA_TERMS ga_stirling_top[] = {0.0011753665632008947, 0.07845403623701229, 0.36139133952788016,
                              0.8042986564352863,    0.9617022994187423,  0.7406702624344387,
                              0.3092647062234946,    0.08333333333333333};
GA_TERMS ga_stirling_bottom[] = {
    0.08562784198377721, 1.1949712466171012, 4.690153408127764,  9.939439412317194,
    11.664133472164583,  8.921376482582714,  3.7111764746818356, 1.0};

// log(n!) less the logarithm of Stirling's formula, for n >= 1.
GA_RULE double ga_stirling_error(double n) {
  n = ga_min(n, 1e30);
  return GA_POLYNOMIAL(ga_stirling_top, n) / (n * GA_POLYNOMIAL(ga_stirling_bottom, n));
}

GA_TERMS ga_atanh_terms[] = {1.0 / 3,  1.0 / 5,  1.0 / 7,  1.0 / 9,  1.0 / 11, 1.0 / 13,
                             1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21, 1.0 / 23};

// x log(x / mean) + mean - x. `excess` is x - mean, which a caller may know more exactly than the
// mean. A power of two brings the mean near x, where the series of atanh needs few terms.
GA_RULE double ga_deviance(double x, double mean, double excess) {
  const bool is_tiny = mean < 0x1p-1000;
  const uint64_t bits = ga_f64_bits(is_tiny ? mean * 0x1p100 : mean);
  const uint64_t biased = (ga_f64_bits(x) - bits + (1ull << 63) + (1ull << 51)) >> 52;
  const double near = ga_f64_from_bits(bits + ((biased - 2048) << 52));
  const double doublings =
      ga_f64_from_bits(biased | 0x4330000000000000ull) - (0x1p52 + 2048) + (is_tiny ? 100 : 0);
  const double gap = doublings == 0 ? excess : x - near;
  const double v = gap / (x + near);
  const double series = 2 * x * v * v * v * GA_POLYNOMIAL(ga_atanh_terms, v * v);
  double deviance = (x * doublings * GA_LOG_TWO + (gap - excess)) + (gap * v + series);
  deviance = ((mean == 0) | (mean == GA_INFINITY)) ? GA_INFINITY : deviance;
  return x == 0 ? mean : deviance;
}

// ---- Gamma and beta ----

// log(a^a exp(-a) / gamma(a)): the greatest value of the kernel, log(x^a exp(-x) / gamma(a)).
GA_RULE double ga_prepare_gamma_f64(double a) {
  a = ga_min(a, GA_MOST_SHAPE);
  const bool is_small = a < 1;
  const double rest = -GA_LOG_ROOT_TWO_PI - ga_stirling_error(is_small ? a + 1 : a);
  const double log_a = ga_log(a);
  return rest + (is_small ? 1 + (1 + a) * log_a - (a + 0.5) * ga_log1p(a) : 0.5 * log_a);
}

// Likewise for the kernel log(x^a y^b / beta(a, b)).
GA_RULE double ga_prepare_beta_f64(double a, double b) {
  const double larger = ga_max(a, b);
  return (ga_prepare_gamma_f64(larger) - ga_prepare_gamma_f64(a + b)) +
         ga_prepare_gamma_f64(ga_min(a, b));
}

// y is 1 - x, and the smaller of the two is the more exact.
typedef struct {
  double x;
  double y;
  double a;
  double b;
} ga_beta_point;

// a - (a + b) x
GA_RULE double ga_beta_excess(ga_beta_point at) {
  const double total = at.a + at.b;
  const double lost = ga_min(at.a, at.b) - (total - ga_max(at.a, at.b));
  const double from_x = fma(-total, at.x, at.a) - lost * at.x;
  const double from_y = fma(total, at.y, -at.b) + lost * at.y;
  return at.x <= at.y ? from_x : from_y;
}

// How far the kernel is below its greatest value.
GA_RULE double ga_beta_deviance(ga_beta_point at, double excess) {
  const double total = at.a + at.b;
  return ga_deviance(at.a, total * at.x, excess) + ga_deviance(at.b, total * at.y, -excess);
}

// Whether a shape or a product is too near the ends of the doubles.
GA_RULE bool ga_is_odd_point(ga_beta_point at) {
  const double least = ga_min(at.x, at.y) * ga_min(at.a + at.b, 1);
  return ga_is_odd_shape(at.a) | ga_is_odd_shape(at.b) | !(least > 0x1p-1022);
}

GA_RULE double ga_log_beta(double a, double b, double prepared) {
  const double smaller = ga_min(a, b);
  const double share = smaller / (a + b);
  return smaller * ga_log(share) + ga_max(a, b) * ga_log1p(-share) - prepared;
}

// ---- Counts ----

GA_RULE double ga_log_poisson(double x, double mean) {
  const double peak = -ga_stirling_error(x) - 0.5 * ga_log(2 * GA_PI * x);
  return (x == 0 ? 0 : peak) - ga_deviance(x, mean, x - mean);
}

GA_RULE double ga_prepare_binom_f64(double size) {
  return ga_stirling_error(rint(size));
}

// The log of the mass at x when that is the mean.
GA_RULE double ga_binomial_peak(double x, double size, double prepared) {
  const double rest = size - x;
  const double errors = prepared - ga_stirling_error(x) - ga_stirling_error(rest);
  const double peak = errors - 0.5 * ga_log(2 * GA_PI * x * rest / size);
  return ((x == 0) | (rest == 0)) ? 0 : peak;
}

GA_RULE double ga_log_binomial(double x, double size, double p, double q, double prepared) {
  const ga_beta_point at = {p, q, x, size - x};
  const double excess = p <= q ? fma(-size, p, x) : fma(size, q, x - size);
  return ga_binomial_peak(x, size, prepared) - ga_beta_deviance(at, excess);
}

#endif
