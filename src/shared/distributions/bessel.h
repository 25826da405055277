// Modified Bessel functions. K is from Temme, "On the numerical evaluation of the modified Bessel
// function of the third kind" (1975). Where base R would warn, the call is left to it.
#ifndef GA_SHARED_DISTRIBUTIONS_BESSEL_H
#define GA_SHARED_DISTRIBUTIONS_BESSEL_H

#include "shared/distributions/expansions.h"

#define GA_MOST_ORDER 1e5

// Base R takes memory for every order up to the one asked for, and can crash past this.
#define GA_ENDLESS_ORDER 1e9

// K at an order within a half of 0, and at the next.
typedef struct {
  double first;
  double second;
} ga_bessel_pair;

// The series cancels by exp(2 x), and the recurrence needs steps in proportion to 1 / x. These
// numbers of each serve where they meet.
#define GA_BESSEL_SERIES_END 3
#define GA_BESSEL_TERMS 15
#define GA_BESSEL_STEPS 44

GA_RULE ga_bessel_pair ga_bessel_series(double x, double mu) {
  const double odd = GA_POLYNOMIAL(ga_inverse_gamma_odd, mu * mu);
  const double even = 1 + mu * mu * GA_POLYNOMIAL(ga_inverse_gamma_even, mu * mu);
  const double reflection = 1 / ((even + mu * odd) * (even - mu * odd));
  const double logarithm = -ga_log(x / 2);
  const double power = ga_exp(mu * logarithm);
  const double inverse = 1 / power;
  const double sinh_over_mu =
      fabs(mu) < 1e-100 ? logarithm : ga_expm1(2 * mu * logarithm) * inverse / (2 * mu);
  double f = reflection * (sinh_over_mu * even - (power + inverse) / 2 * odd);
  double p = reflection * power * (even - mu * odd) / 2;
  double q = reflection * inverse * (even + mu * odd) / 2;
  ga_bessel_pair sums = {f, p};
  GA_UNROLL
  for (int k = 1; k <= GA_BESSEL_TERMS; k++) {
    const double ratio = x * x / (4 * k * (k - mu) * (k + mu));
    f = ratio * (k * f + (p + q));
    p *= ratio * (k + mu);
    q *= ratio * (k - mu);
    sums.first += f;
    sums.second += p - k * f;
  }
  sums.second *= 2 / x;
  return sums;
}

// Miller's backward recurrence for confluent hypergeometric functions, each over a power of 2 x so
// that none overflows. The pair is times exp(x).
GA_RULE ga_bessel_pair ga_bessel_recurrence(double x, double mu) {
  const double inverse = 1 / x;
  double later = 0;
  double current = 1;
  double sum = 1;
  double weight = 0;
  GA_UNROLL
  for (int k = GA_BESSEL_STEPS; k > 0; k--) {
    const double earlier = (1 + k * inverse) * current - weight * (inverse / 2) * later;
    weight = ((k - 0.5) * (k - 0.5) - mu * mu) * (inverse / 2);
    sum = earlier + weight * (1.0 / k) * sum;
    later = current;
    current = earlier;
  }
  const double first = sqrt(GA_PI / 2 * inverse) * (current / sum);
  const ga_bessel_pair pair = {first,
                               first * (1 + (mu + 0.5 - weight * later / current) * inverse)};
  return pair;
}

GA_RULE ga_bessel_pair ga_first_bessel_pair(double x, double mu, bool is_scaled) {
  const bool by_series = x <= GA_BESSEL_SERIES_END;
  const ga_bessel_pair near = ga_bessel_series(x, mu);
  const ga_bessel_pair far = ga_bessel_recurrence(x, mu);
  const double scale = ga_exp(x * ((is_scaled ? 1.0 : 0.0) - (by_series ? 0.0 : 1.0)));
  const ga_bessel_pair pair = {scale * (by_series ? near.first : far.first),
                               scale * (by_series ? near.second : far.second)};
  return pair;
}

// From the orders mu + k - 1 and mu + k to the next two. This recurrence is stable upwards.
GA_RULE ga_bessel_pair ga_next_bessel_pair(ga_bessel_pair pair, double x, double mu, int k) {
  const ga_bessel_pair next = {pair.second, (mu + k) * (2 / x) * pair.second + pair.first};
  return next;
}

// For a positive x and an order that is not negative.
GA_ROUTINE double ga_bessel_k(double x, double order, bool is_scaled) {
  const double mu = order - rint(order);
  ga_bessel_pair pair = ga_first_bessel_pair(x, mu, is_scaled);
  for (int k = 1; k <= (int)rint(order) && pair.first < GA_INFINITY; k++) {
    pair = ga_next_bessel_pair(pair, x, mu, k);
  }
  return pair.first;
}

// Past these R gives K as 0, and I as infinite.
#define GA_BESSEL_K_END 705.342
#define GA_BESSEL_I_END 709

GA_RULE double ga_besselK(double x, double order, ga_mode mode) {
  if (fabs(order) > GA_ENDLESS_ORDER) {
    return GA_NAN;
  }
  if (x < 0 || (x > 0 && x < 1e-300) || fabs(order) > GA_MOST_ORDER) {
    return GA_BEYOND;
  }
  if (x == 0) {
    return GA_INFINITY;
  }
  if (x == GA_INFINITY || (x > GA_BESSEL_K_END && !mode.logs)) {
    return 0;
  }
  return ga_bessel_k(x, fabs(order), mode.logs);
}

#define GA_QUICK_ORDER 16

GA_RULE double ga_quick_besselK(double x, double order, ga_mode mode) {
  const double steps = rint(fabs(order));
  const double mu = fabs(order) - steps;
  ga_bessel_pair pair = ga_first_bessel_pair(x, mu, mode.logs);
  double value = steps == 0 ? pair.first : GA_NAN;
  GA_UNROLL
  for (int k = 1; k <= GA_QUICK_ORDER; k++) {
    pair = ga_next_bessel_pair(pair, x, mu, k);
    value = steps == k ? pair.first : value;
  }
  return ((x >= 1e-300) & (x <= GA_BESSEL_K_END)) ? value : GA_NAN;
}

// The log of mean^x exp(-mean) / x!, where x need not be whole.
GA_RULE double ga_log_poisson_term(double x, double mean) {
  const double peak = x < GA_LEAST_SHAPE ? 0 : ga_prepare_gamma_f64(x) - ga_log(x);
  return peak - ga_deviance(x < GA_LEAST_SHAPE ? 0 : x, mean, x - mean);
}

// The power series has only positive terms. It is summed both ways from the greatest, which times
// exp(-x) is a product of two Poisson masses.
GA_RULE double ga_bessel_i(double x, double order, bool is_scaled) {
  const double half = x / 2;
  const double peak = floor((sqrt(order * order + x * x) - order) / 2);
  double sum = 1;
  double term = 1;
  for (int k = 1; k < GA_MOST_TERMS && term > GA_NEGLIGIBLE * sum; k++) {
    term *= half * half / ((peak + k) * (peak + k + order));
    sum += term;
  }
  term = 1;
  for (int k = 0; k < peak && term > GA_NEGLIGIBLE * sum; k++) {
    term *= (peak - k) * (peak - k + order) / (half * half);
    sum += term;
  }
  const double log_peak = ga_log_poisson_term(peak, half) + ga_log_poisson_term(peak + order, half);
  return sum * ga_exp(is_scaled ? log_peak : log_peak + x);
}

GA_RULE double ga_besselI(double x, double order, ga_mode mode) {
  if (fabs(order) > GA_ENDLESS_ORDER) {
    return GA_NAN;
  }
  if (x == 0 && order >= 0) {
    return order == 0 ? 1 : 0;
  }
  if (x < 1e-300 || x > 1e5 || fabs(order) > GA_MOST_ORDER) {
    return GA_BEYOND;
  }
  if (x > GA_BESSEL_I_END && !mode.logs) {
    return GA_INFINITY;
  }
  const double value = ga_bessel_i(x, fabs(order), mode.logs);
  if (value < 1e-280) {
    return GA_BEYOND;
  }
  if (order >= 0 || order == rint(order)) {
    return value;
  }
  // The reflection formula. Half a turn of the sine changes its sign.
  const double nearest = rint(order);
  const double sine = sin(GA_PI * (nearest - order)) * (nearest == 2 * floor(nearest / 2) ? 1 : -1);
  const double k = x > GA_BESSEL_K_END ? 0 : ga_bessel_k(x, -order, false);
  return value + 2 / GA_PI * sine * (mode.logs ? k * ga_exp(-x) : k);
}

#endif
