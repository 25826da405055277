// Random draws by Philox4x32-10 (Salmon et al., 2011). Elements 2p and 2p + 1 depend only on the
// key and p, so every backend and thread count gives the same ones.
#ifndef GA_SHARED_PHILOX_H
#define GA_SHARED_PHILOX_H

#include "shared/elementary.h"

typedef enum { GA_UNIFORM, GA_NORMAL, GA_INTEGER } ga_distribution;

// A draw is location + scale * z, for a standard z. Unless normal, it is kept from `ceiling` up,
// which rounding could otherwise reach.
typedef struct {
  uint64_t key;
  double location;
  double scale;
  double ceiling;
  ga_distribution distribution;
} ga_random;

typedef struct {
  uint64_t first;
  uint64_t second;
} ga_random_bits;

#define GA_PHILOX_ROUNDS 10
#define GA_PHILOX_FACTOR_0 0xD2511F53ll
#define GA_PHILOX_FACTOR_1 0xCD9E8D57ll
#define GA_PHILOX_STEP_0 0x9E3779B9u
#define GA_PHILOX_STEP_1 0xBB67AE85u

GA_RULE ga_random_bits ga_philox(uint64_t key, uint64_t counter, uint32_t attempt) {
  // Words are held in 64 bits, the width of their products, so that vector lanes line up.
  const uint64_t word = 0xffffffffull;
  uint64_t x0 = counter & word;
  uint64_t x1 = counter >> 32;
  uint64_t x2 = attempt;
  uint64_t x3 = 0;
  uint32_t key0 = (uint32_t)key;
  uint32_t key1 = (uint32_t)(key >> 32);
  GA_UNROLL
  for (int round = 0; round < GA_PHILOX_ROUNDS; round++) {
    const uint64_t product0 = x0 * GA_PHILOX_FACTOR_0;
    const uint64_t product1 = x2 * GA_PHILOX_FACTOR_1;
    x0 = (product1 >> 32) ^ x1 ^ key0;
    x1 = product1 & word;
    x2 = (product0 >> 32) ^ x3 ^ key1;
    x3 = product0 & word;
    key0 += GA_PHILOX_STEP_0;
    key1 += GA_PHILOX_STEP_1;
  }
  const ga_random_bits bits = {(x1 << 32) | x0, (x3 << 32) | x2};
  return bits;
}

// A draw by rejection numbers its attempts in the counter. This is the result of one that failed.
#define GA_REJECTED (-1.0)

// Each attempt succeeds at least 7 times in 10.
#define GA_MOST_ATTEMPTS 100

// A family has a method for large parameters and one for small ones. The hasty form of the second
// gives the same draw or none, and so can be tried first with the same bits.
typedef enum { GA_LARGE_DRAW, GA_SMALL_DRAW, GA_HASTY_DRAW } ga_draw_method;

// The top 52 bits as a number strictly between 0 and 1.
GA_RULE double ga_unit_interval(uint64_t bits) {
  return ga_f64_from_bits((bits >> 12) | 0x3ff0000000000000ull) - (1 - 0x1p-53);
}

GA_RULE double ga_bounded_draw(const ga_random *plan, ga_distribution distribution, double unit) {
  const double spread = plan->scale * unit;
  const double draw = plan->location + (distribution == GA_INTEGER ? floor(spread) : spread);
  return draw < plan->ceiling ? draw : plan->ceiling;
}

// Turns one counter's bits into two draws. Normals come by the Box-Muller transform.
GA_RULE void ga_draw_pair(const ga_random *plan, ga_distribution distribution, uint64_t first_bits,
                          uint64_t second_bits, double *first, double *second) {
  const double u = ga_unit_interval(first_bits);
  const double v = ga_unit_interval(second_bits);
  if (distribution != GA_NORMAL) {
    *first = ga_bounded_draw(plan, distribution, u);
    *second = ga_bounded_draw(plan, distribution, v);
    return;
  }
  const double radius = plan->scale * sqrt(-2 * ga_log(u));
  double sine = 0;
  double cosine = 0;
  ga_sincos_turn(v, &sine, &cosine);
  *first = plan->location + radius * cosine;
  *second = plan->location + radius * sine;
}

#endif
