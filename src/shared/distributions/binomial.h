// The binomial distribution.
#ifndef GA_SHARED_DISTRIBUTIONS_BINOMIAL_H
#define GA_SHARED_DISTRIBUTIONS_BINOMIAL_H

#include "shared/distributions/incomplete_beta.h"

GA_RULE double ga_checked_binom(double result, double size, double prob) {
  result = ga_if_whole(size, size > GA_MOST_SHAPE ? GA_BEYOND : result, GA_NAN);
  return ((size < 0) | (prob < 0) | (prob > 1)) ? GA_NAN : result;
}

GA_RULE double ga_dbinom(double x, double size, double prob, ga_mode mode) {
  const double log_mass = ga_log_binomial(rint(x), rint(size), prob, 1 - prob, mode.prepared);
  const double mass = rint(x) > rint(size) ? ga_none(mode) : ga_from_log(log_mass, mode);
  return ga_checked_binom(ga_mass_at(x, mass, mode), size, prob);
}

// For a count under the size.
GA_ROUTINE double ga_binomial_probability(double count, double size, double prob, ga_mode mode) {
  if (prob == 0 || prob == 1) {
    return prob == 0 ? ga_after(mode) : ga_before(mode);
  }
  const ga_beta_point at = {prob, 1 - prob, count + 1, size - count};
  mode.prepared = ga_prepare_beta_f64(at.a, at.b);
  return ga_beta_probability(at, ga_other_tail(mode));
}

// R has a warning of its own for a size that is not whole.
GA_RULE double ga_pbinom(double x, double size, double prob, ga_mode mode) {
  const double count = ga_count_below(x);
  double p = x < 0 ? ga_before(mode) : ga_after(mode);
  if (x >= 0 && count < rint(size) && prob >= 0 && prob <= 1) {
    p = ga_binomial_probability(count, rint(size), prob, mode);
  }
  return ga_if_whole(size, ga_checked_binom(p, size, prob), GA_BEYOND);
}

GA_RULE double ga_quick_pbinom(double x, double size, double prob, ga_mode mode) {
  const double count = ga_count_below(x);
  const ga_beta_point at = {prob, 1 - prob, count + 1, size - count};
  const double p =
      ga_probability(ga_quick_beta_tail(at, ga_prepare_beta_f64(at.a, at.b)), ga_other_tail(mode));
  return ((x >= 0) & (size == rint(size))) ? p : GA_NAN;
}

GA_RULE double ga_qbinom(double p, double size, double prob, ga_mode mode) {
  if (size != rint(size) || size > 0x1p52) {
    return GA_BEYOND;
  }
  if (size < 0 || prob < 0 || prob > 1) {
    return GA_NAN;
  }
  if (!ga_is_inner(p, mode) || size == 0 || prob == 0 || prob == 1) {
    return ga_or_end(prob == 1 ? size : 0, p, mode, 0, size);
  }
  const double guess = ga_guess_count(p, mode, size * prob, size * prob * (1 - prob), 1 - 2 * prob);
  ga_search search = ga_start_search(p, mode, GA_USUAL_FUZZ, guess, 0, size);
  while (!ga_narrow_search(&search, ga_binomial_probability(search.at, size, prob, mode))) {
  }
  return search.enough;
}

#endif
