// The Poisson distribution.
#ifndef GA_SHARED_DISTRIBUTIONS_POISSON_H
#define GA_SHARED_DISTRIBUTIONS_POISSON_H

#include "shared/distributions/incomplete_gamma.h"

GA_RULE double ga_dpois(double x, double mean, ga_mode mode) {
  const double mass = ga_mass_at(x, ga_from_log(ga_log_poisson(rint(x), mean), mode), mode);
  return mean < 0 ? GA_NAN : mass;
}

GA_ROUTINE double ga_ppois(double x, double mean, ga_mode mode) {
  if (mean < 0) {
    return GA_NAN;
  }
  if (x >= 0 && (mean == 0 || x == GA_INFINITY)) {
    return ga_after(mode);
  }
  if (x < 0 || mean == GA_INFINITY) {
    return ga_before(mode);
  }
  const double shape = ga_count_below(x) + 1;
  mode.prepared = ga_prepare_gamma_f64(shape);
  return ga_is_odd_shape(shape) ? GA_BEYOND
                                : ga_gamma_probability(mean, shape, ga_other_tail(mode));
}

GA_RULE double ga_qpois(double p, double mean, ga_mode mode) {
  if (mean < 0 || mean == GA_INFINITY) {
    return GA_NAN;
  }
  if (!ga_is_inner(p, mode) || mean == 0) {
    return ga_or_end(0, p, mode, 0, mean == 0 ? 0 : GA_INFINITY);
  }
  const double guess = ga_guess_count(p, mode, mean, mean, 1);
  ga_search search = ga_start_search(p, mode, GA_USUAL_FUZZ, guess, 0, GA_INFINITY);
  while (!ga_narrow_search(&search, ga_ppois(search.at, mean, mode))) {
  }
  return search.enough;
}

#endif
