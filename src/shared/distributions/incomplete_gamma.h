// The incomplete gamma function and its inverse. The regions are much as in Gil, Segura and Temme,
// "Efficient and accurate algorithms for the computation and inversion of the incomplete gamma
// function ratios" (2012).
#ifndef GA_SHARED_DISTRIBUTIONS_INCOMPLETE_GAMMA_H
#define GA_SHARED_DISTRIBUTIONS_INCOMPLETE_GAMMA_H

#include "shared/distributions/expansions.h"
#include "shared/distributions/search.h"

// The power series of u / w, where w w' = u (1 + w).
GA_TERMS ga_temme_terms[] = {1.0,
                             -0.3333333333333333,
                             0.08333333333333333,
                             -0.014814814814814815,
                             0.0011574074074074073,
                             0.0003527336860670194,
                             -0.0001787551440329218,
                             3.919263178522438e-05,
                             -2.185448510679992e-06,
                             -1.85406221071516e-06,
                             8.296711340953087e-07,
                             -1.7665952736826078e-07,
                             6.707853543401498e-09,
                             1.0261809784240309e-08,
                             -4.382036018453353e-09,
                             9.14769958223679e-10,
                             -2.5514193994946248e-11,
                             -5.830772132550426e-11,
                             2.4361948020667415e-11,
                             -5.0276692801141755e-12,
                             1.1004392031956135e-13,
                             3.371763262400985e-13,
                             -1.392388722418162e-13,
                             2.8534893807047445e-14,
                             -5.139111834242572e-16,
                             -1.9752288294349442e-15,
                             8.099521156704561e-16,
                             -1.6522531216398162e-16,
                             2.5305430097478883e-18,
                             1.1686939738559576e-17,
                             -4.770037049820485e-18,
                             9.699126059056237e-19};

// The lower tail over the kernel. Two terms share a division.
GA_RULE double ga_gamma_series(double x, double a) {
  double term = 1;
  double sum = 1;
  for (int k = 1; k < GA_MOST_TERMS && term > GA_NEGLIGIBLE * sum; k += 2) {
    const double part = term * (x / ((a + k) * (a + (k + 1))));
    term = part * x;
    sum += part * (a + (k + 1)) + term;
  }
  return sum / a;
}

// The upper tail over the kernel, by Legendre's continued fraction.
GA_RULE double ga_gamma_fraction(double x, double a) {
  const double first = (x - a) + 1;
  if (first > 1e120) {
    return 1 / first;
  }
  ga_convergents fraction = ga_start_fraction(first);
  for (int k = 1; k < GA_MOST_TERMS && !ga_has_converged(fraction); k++) {
    fraction = ga_rescaled(ga_next_convergents(fraction, k * (a - k), first + 2 * k));
  }
  return fraction.bottom / fraction.top;
}

// The upper tail for a small shape and a small x, where the lower is nearly 1: Gautschi (1979).
GA_RULE double ga_small_gamma_upper(double x, double a) {
  const double odd = GA_POLYNOMIAL(ga_inverse_gamma_odd, a * a);
  const double even = GA_POLYNOMIAL(ga_inverse_gamma_even, a * a);
  const double log_first = a * ga_log(x) + ga_log1p(a * (odd + a * even));
  double term = 1;
  double sum = 0;
  for (int k = 1; k < GA_MOST_TERMS && fabs(term) > GA_NEGLIGIBLE * fabs(sum); k++) {
    term *= -x / k;
    sum += term / (a + k);
  }
  return -ga_expm1(log_first) - ga_exp(log_first) * a * sum;
}

// For a positive, finite x. The exponent is the log of the kernel.
GA_ROUTINE ga_tail ga_gamma_tail(double x, double a, double prepared) {
  const double deviance = ga_deviance(a, x, a - x);
  ga_tail tail = {0, prepared - deviance, true};
  if (a >= 12 && 2 * deviance <= a) {
    const double scale = 1 / sqrt(a);
    tail.is_upper = x > a;
    tail.factor = scale * ga_uniform_expansion(ga_temme_terms, 32, tail.is_upper ? scale : -scale,
                                               sqrt(2 * deviance));
  } else if (x - a >= 1 + 3 * ga_min(a, 0.5)) {
    tail.factor = ga_gamma_fraction(x, a);
  } else if (a < 0.2 && deviance < 1) {
    tail.factor = ga_small_gamma_upper(x, a) * ga_exp(-tail.exponent);
  } else {
    tail.is_upper = false;
    tail.factor = ga_gamma_series(x, a);
  }
  return tail;
}

GA_ROUTINE double ga_gamma_probability(double x, double a, ga_mode mode) {
  return ga_probability(ga_gamma_tail(x, a, mode.prepared), mode);
}

// The unknown is log(x / a). It starts from Wilson and Hilferty's approximation (1931). The lower
// bound is from the series' first term, and the upper from Laurent and Massart (2000).
GA_ROUTINE double ga_gamma_quantile(double p, double a, ga_mode mode) {
  const double log_lower = ga_log_tail(p, mode, false);
  const double log_upper = ga_log_tail(p, mode, true);
  const double log_a = ga_log(a);
  const double low = (log_lower + (log_a - mode.prepared)) / a - 1;
  if (low + log_a < -40) {
    return ga_exp(low + log_a);
  }
  const double reach = -log_upper / a;
  if (reach > 1e200) {
    return -log_upper;
  }
  const double high = ga_log1p(sqrt(2 * reach) + reach);
  const double change = ga_standard_quantile(p, mode) / (3 * sqrt(a)) - 1 / (9 * a);
  const double guess = change > -1 ? 3 * ga_log1p(change) : low;
  ga_root root = ga_start_root(guess, low, high, log_lower, log_upper);
  for (int trial = 0; trial < GA_MOST_TRIALS; trial++) {
    const double x = a * ga_exp(root.at);
    if (ga_improve_root(&root, ga_gamma_tail(x, a, mode.prepared), a - x)) {
      return a * ga_exp(root.at);
    }
  }
  return GA_BEYOND;
}

#endif
