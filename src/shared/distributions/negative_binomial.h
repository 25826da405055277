// The negative binomial distribution, by its probability or by its mean.
#ifndef GA_SHARED_DISTRIBUTIONS_NEGATIVE_BINOMIAL_H
#define GA_SHARED_DISTRIBUTIONS_NEGATIVE_BINOMIAL_H

#include "shared/distributions/incomplete_beta.h"

// ---- Given the probabilities p of success and q of failure ----

GA_RULE double ga_prepare_nbinom_f64(double size) {
  return ga_prepare_gamma_f64(ga_capped(size));
}

// `excess` is size - (size + x) p.
GA_RULE double ga_nbinom_mass(double x, double size, double p, double q, double excess,
                              ga_mode mode) {
  const double count = rint(x);
  const double errors = ga_stirling_error(size + count) - ga_stirling_error(count);
  const double peak = mode.prepared + errors - 0.5 * ga_log(count * (size + count));
  const ga_beta_point at = {p, q, size, count};
  double mass = ga_from_log((count == 0 ? 0 : peak) - ga_beta_deviance(at, excess), mode);
  mass = ((size < GA_LEAST_SHAPE) | !(p * ga_min(size, 1) > 0x1p-1022)) ? GA_BEYOND : mass;
  const double certain = count == 0 ? ga_all(mode) : ga_none(mode);
  return ga_mass_at(x, ((size == 0) | (q == 0)) ? certain : mass, mode);
}

GA_ROUTINE double ga_nbinom_probability(double x, double size, double p, double q, ga_mode mode) {
  if (x < 0) {
    return ga_before(mode);
  }
  if (size == 0 || q == 0 || x == GA_INFINITY) {
    return ga_after(mode);
  }
  const ga_beta_point at = {p, q, size, ga_count_below(x) + 1};
  mode.prepared = ga_prepare_beta_f64(at.a, at.b);
  return ga_beta_probability(at, mode);
}

GA_ROUTINE double ga_nbinom_quantile(double wanted, double size, double p, double q, ga_mode mode) {
  if (size == 0 || q == 0) {
    return 0;
  }
  if (!ga_is_inner(wanted, mode)) {
    return ga_or_end(0, wanted, mode, 0, GA_INFINITY);
  }
  const double mean = size * q / p;
  const double guess = ga_guess_count(wanted, mode, mean, mean / p, (1 + q) / p);
  ga_search search = ga_start_search(wanted, mode, GA_USUAL_FUZZ, guess, 0, GA_INFINITY);
  while (!ga_narrow_search(&search, ga_nbinom_probability(search.at, size, p, q, mode))) {
  }
  return search.enough;
}

// ---- By probability ----

GA_RULE double ga_checked_nbinom(double result, double size, double prob) {
  result = ((size < 0) | (prob <= 0) | (prob > 1)) ? GA_NAN : result;
  return ((size > GA_MOST_SHAPE / 4) | ((size == 0) & (prob == 0))) ? GA_BEYOND : result;
}

GA_RULE double ga_dnbinom(double x, double size, double prob, ga_mode mode) {
  const ga_beta_point at = {prob, 1 - prob, size, rint(x)};
  const double mass = ga_nbinom_mass(x, size, prob, at.y, ga_beta_excess(at), mode);
  return ga_checked_nbinom(mass, size, prob);
}

GA_RULE double ga_pnbinom(double x, double size, double prob, ga_mode mode) {
  return ga_checked_nbinom(ga_nbinom_probability(x, size, prob, 1 - prob, mode), size, prob);
}

GA_RULE double ga_qnbinom(double p, double size, double prob, ga_mode mode) {
  return ga_checked_nbinom(ga_nbinom_quantile(p, size, prob, 1 - prob, mode), size, prob);
}

// ---- By mean. An infinite size gives the Poisson distribution. ----

GA_RULE double ga_checked_nbinom_mu(double result, double size, double mu) {
  result = ((size < 0) | (mu < 0)) ? GA_NAN : result;
  const bool is_lost = (mu > 0) & (mu < size * 1e-300);
  const bool is_huge = (mu == GA_INFINITY) | ((size > 1e99) & (mu > 1e40));
  const bool is_undefined = ((size <= 0) | (size > 1e99)) & (mu <= 0);
  return (is_lost | is_huge | is_undefined) ? GA_BEYOND : result;
}

GA_RULE double ga_dnbinom_mu(double x, double size, double mu, ga_mode mode) {
  size = ga_capped(size);
  const double inverse = 1 / (size + mu);
  const double p = size * inverse;
  const double mass = ga_nbinom_mass(x, size, p, mu * inverse, p * (mu - rint(x)), mode);
  return ga_checked_nbinom_mu(mass, size, mu);
}

GA_RULE double ga_pnbinom_mu(double x, double size, double mu, ga_mode mode) {
  size = ga_capped(size);
  const double p = ga_nbinom_probability(x, size, size / (size + mu), mu / (size + mu), mode);
  return ga_checked_nbinom_mu(p, size, mu);
}

GA_RULE double ga_qnbinom_mu(double p, double size, double mu, ga_mode mode) {
  size = ga_capped(size);
  const double count = ga_nbinom_quantile(p, size, size / (size + mu), mu / (size + mu), mode);
  return ga_checked_nbinom_mu(count, size, mu);
}

#endif
