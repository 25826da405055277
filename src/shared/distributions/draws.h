// Gamma, Poisson and binomial draws, by rejection. An attempt gives a draw, or GA_REJECTED. Its
// bits depend only on the key, the element's position and the attempt's number, so the order in
// which the attempts are made does not matter. The caller checks the parameters.
//
// An attempt has no branches once it is told its method.
#ifndef GA_SHARED_DISTRIBUTIONS_DRAWS_H
#define GA_SHARED_DISTRIBUTIONS_DRAWS_H

#include "shared/distributions/saddle.h"
#include "shared/philox.h"

typedef struct {
  double key;      // a whole number under 2^52,
  double position; // as is this
  double a;        // the family's parameters
  double b;
} ga_draw;

GA_RULE uint64_t ga_whole_bits(double x) {
  return ga_f64_bits(x + 0x1p52) & ((1ull << 52) - 1);
}

GA_RULE ga_random_bits ga_attempt_bits(ga_draw draw, int attempt) {
  return ga_philox(ga_whole_bits(draw.key), ga_whole_bits(draw.position), (uint32_t)attempt);
}

// ---- Gamma, by shape and scale ----

GA_RULE bool ga_draw_gamma_is_small(ga_draw draw) {
  return draw.a < 1;
}

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). A small shape is
// raised by 1, and the draw then shrunk.
GA_RULE double ga_draw_gamma(ga_draw draw, ga_random_bits bits, ga_draw_method method) {
  const bool is_small = method != GA_LARGE_DRAW;
  const uint64_t half = 1ull << 31;
  double sine = 0;
  double cosine = 0;
  ga_sincos_turn(ga_unit_interval(bits.second >> 32 << 32 | half), &sine, &cosine);
  const double z = sqrt(-2 * ga_log(ga_unit_interval(bits.first))) * cosine;
  const double mean = draw.a + (is_small ? 2.0 / 3 : -1.0 / 3);
  const double change = z / sqrt(9 * mean);
  double value = mean * (1 + change) * (1 + change) * (1 + change);
  const double excess = -mean * change * (3 + change * (3 + change));
  const double log_chance = ga_log(ga_unit_interval(bits.second << 32 | half));
  const bool accepts = (change > -1) & (log_chance < z * z / 2 - ga_deviance(mean, value, excess));
  if (is_small) {
    const double uniform = ga_unit_interval(ga_attempt_bits(draw, GA_MOST_ATTEMPTS).first);
    value *= ga_exp(ga_log(uniform) / draw.a);
  }
  return (accepts | (draw.a == GA_INFINITY)) ? value * draw.b : GA_REJECTED;
}

// ---- Counts ----

// Under this mean a count comes by inversion, and more of these terms would add under 1e-17.
#define GA_SMALL_MEAN 10
#define GA_INVERTED_TERMS 48
#define GA_HASTY_TERMS 16

// The mass at k + 1 is that at k times (rate - k fall) / (k + 1).
GA_RULE double ga_invert_masses(ga_draw_method method, ga_random_bits bits, double first,
                                double rate, double fall) {
  const int terms = method == GA_HASTY_DRAW ? GA_HASTY_TERMS : GA_INVERTED_TERMS;
  double chance = ga_unit_interval(bits.first);
  double product = first;
  double factorial = 1;
  uint64_t count = 0;
  GA_UNROLL
  for (int k = 0; k < terms; k++) {
    chance -= product * (1 / factorial);
    count += ga_f64_bits(chance) >> 63;
    product *= rate - k * fall;
    factorial *= k + 1;
  }
  // That counted the terms from the draw on.
  const double later = ga_f64_from_bits(count | ga_f64_bits(0x1p52)) - 0x1p52;
  return later > 0 ? terms - later : GA_REJECTED;
}

// The transformed rejection of Hoermann's two papers of 1993, "The transformed rejection method for
// generating Poisson random variables" and "The generation of binomial random variates".
typedef struct {
  double count;
  double height; // a uniform point under the hat, which the caller scales
} ga_proposal;

GA_RULE ga_proposal ga_propose(ga_random_bits bits, double a, double b, double centre) {
  const double u = ga_unit_interval(bits.first) - 0.5;
  const double inverse = 1 / (0.5 - fabs(u));
  const ga_proposal proposal = {floor((2 * a * inverse + b) * u + centre),
                                ga_unit_interval(bits.second) / (a * inverse * inverse + b)};
  return proposal;
}

// By mean.
GA_RULE bool ga_draw_poisson_is_small(ga_draw draw) {
  return draw.a < GA_SMALL_MEAN;
}

GA_RULE double ga_draw_poisson(ga_draw draw, ga_random_bits bits, ga_draw_method method) {
  const double mean = draw.a;
  if (method != GA_LARGE_DRAW) {
    return ga_invert_masses(method, bits, ga_exp(-mean), mean, 0);
  }
  const double b = 0.931 + 2.53 * sqrt(mean);
  const ga_proposal next = ga_propose(bits, -0.059 + 0.02483 * b, b, mean + 0.43);
  const double height = next.height * (1.1239 + 1.1328 / (b - 3.4));
  const bool accepts = (next.count >= 0) & (ga_log(height) <= ga_log_poisson(next.count, mean));
  return accepts ? next.count : GA_REJECTED;
}

// By size and probability.
GA_RULE bool ga_draw_binomial_is_small(ga_draw draw) {
  return draw.a * ga_min(draw.b, 1 - draw.b) < GA_SMALL_MEAN;
}

// It counts the rarer outcome.
GA_RULE double ga_draw_binomial(ga_draw draw, ga_random_bits bits, ga_draw_method method) {
  const double size = draw.a;
  const double prob = draw.b;
  const double p = ga_min(prob, 1 - prob);
  const double q = 1 - p;
  double count = 0;
  if (method != GA_LARGE_DRAW) {
    const double odds = p / q;
    count = ga_invert_masses(method, bits, ga_exp(size * ga_log1p(-p)), size * odds, odds);
  } else {
    const double sd = sqrt(size * p * q);
    const double b = 1.15 + 2.53 * sd;
    const ga_proposal next = ga_propose(bits, -0.0873 + 0.0248 * b + 0.01 * p, b, size * p + 0.5);
    const double error = ga_stirling_error(size);
    const double log_top = ga_log_binomial(floor((size + 1) * p), size, p, q, error);
    const double log_ratio = ga_log_binomial(next.count, size, p, q, error) - log_top;
    count = ga_log(next.height * (2.83 + 5.1 / b) * sd) <= log_ratio ? next.count : GA_REJECTED;
  }
  const double successes = prob > 0.5 ? size - count : count;
  return ((count >= 0) & (count <= size)) ? successes : GA_REJECTED;
}

#endif
