// The hypergeometric distribution: `drawn` balls from `white` and `black` ones. Its mass is the
// product of two binomial masses over a third, at any probability.
#ifndef GA_SHARED_DISTRIBUTIONS_HYPERGEOMETRIC_H
#define GA_SHARED_DISTRIBUTIONS_HYPERGEOMETRIC_H

#include "shared/distributions/saddle.h"
#include "shared/distributions/search.h"

// A tail has some nine standard deviations of terms. A longer one is left to base R.
#define GA_MOST_MASSES 1000000

// The log of the third mass.
GA_RULE double ga_prepare_hyper_f64(double white, double black, double drawn) {
  const double total = rint(white) + rint(black);
  return ga_binomial_peak(rint(drawn), total, ga_stirling_error(total));
}

typedef struct {
  double white;
  double black;
  double drawn;
  double lowest;
  double highest;
} ga_urn;

GA_RULE ga_urn ga_urn_of(double white, double black, double drawn) {
  const ga_urn urn = {rint(white), rint(black), rint(drawn), ga_max(rint(drawn) - rint(black), 0),
                      ga_min(rint(drawn), rint(white))};
  return urn;
}

GA_RULE bool ga_is_bad_urn(ga_urn urn) {
  return (urn.white < 0) | (urn.black < 0) | (urn.drawn < 0) | (urn.drawn > urn.white + urn.black);
}

GA_RULE double ga_log_hyper(double count, ga_urn urn, double prepared) {
  const double total = urn.white + urn.black;
  const double p = urn.drawn / total;
  const double q = (total - urn.drawn) / total;
  const double whites = ga_log_binomial(count, urn.white, p, q, ga_stirling_error(urn.white));
  const double blacks =
      ga_log_binomial(urn.drawn - count, urn.black, p, q, ga_stirling_error(urn.black));
  return urn.lowest == urn.highest ? 0 : whites + blacks - prepared;
}

GA_RULE double ga_dhyper(double x, double white, double black, double drawn, ga_mode mode) {
  const ga_urn urn = ga_urn_of(white, black, drawn);
  const double count = rint(x);
  double mass = ga_from_log(ga_log_hyper(count, urn, mode.prepared), mode);
  mass = ((count < urn.lowest) | (count > urn.highest)) ? ga_none(mode) : mass;
  // R does not warn of a negative fraction here.
  mass = x < 0 ? ga_none(mode) : ga_mass_at(x, mass, mode);
  mass = ga_if_whole(white, ga_if_whole(black, ga_if_whole(drawn, mass, GA_NAN), GA_NAN), GA_NAN);
  mass = (ga_is_bad_urn(urn) | (ga_min(ga_min(white, black), drawn) < 0)) ? GA_NAN : mass;
  return white + black > 0x1p52 ? GA_BEYOND : mass;
}

// Adds the masses from the count outwards. The upper tail is the lower one of the other colour.
GA_ROUTINE double ga_hyper_probability(double count, ga_urn urn, ga_mode mode) {
  if (count < urn.lowest || count >= urn.highest) {
    return count < urn.lowest ? ga_before(mode) : ga_after(mode);
  }
  const bool is_upper = (count + 0.5) * (urn.white + urn.black) > urn.drawn * urn.white;
  if (is_upper) {
    count = urn.drawn - count - 1;
    urn = ga_urn_of(urn.black, urn.white, urn.drawn);
  }
  ga_tail tail = {1, ga_log_hyper(count, urn, mode.prepared), is_upper};
  double term = 1;
  for (int k = 0; term > GA_NEGLIGIBLE * tail.factor; k++) {
    if (k == GA_MOST_MASSES) {
      return GA_BEYOND;
    }
    const double at = count - k;
    term *= at * (urn.black - urn.drawn + at) / ((urn.white - at + 1) * (urn.drawn - at + 1));
    tail.factor += term;
  }
  return ga_probability(tail, mode);
}

GA_RULE double ga_phyper(double x, double white, double black, double drawn, ga_mode mode) {
  const ga_urn urn = ga_urn_of(white, black, drawn);
  if (white + black > 0x1p52) {
    return GA_BEYOND;
  }
  return ga_is_bad_urn(urn) ? GA_NAN : ga_hyper_probability(ga_count_below(x), urn, mode);
}

GA_RULE double ga_qhyper(double p, double white, double black, double drawn, ga_mode mode) {
  const ga_urn urn = ga_urn_of(white, black, drawn);
  const double total = urn.white + urn.black;
  if (total > 0x1p52) {
    return GA_BEYOND;
  }
  if (ga_is_bad_urn(urn) || !ga_is_finite(p)) {
    return GA_NAN;
  }
  if (!ga_is_inner(p, mode) || urn.lowest == urn.highest) {
    return ga_or_end(urn.lowest, p, mode, urn.lowest, urn.highest);
  }
  const double share = urn.white / total;
  const double left = 1 - urn.drawn / total;
  const double mean = urn.drawn * share;
  const double guess =
      ga_guess_count(p, mode, mean, mean * (1 - share) * left, (1 - 2 * share) * (2 * left - 1));
  ga_search search = ga_start_search(p, mode, 1000 * 0x1p-52, guess, urn.lowest, urn.highest);
  while (!ga_narrow_search(&search, ga_hyper_probability(search.at, urn, mode))) {
  }
  return search.enough;
}

#endif
