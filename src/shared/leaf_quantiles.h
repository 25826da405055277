// The quantiles of what a row finds in its leaves, as R's quantile() gives them by default.
#ifndef GA_SHARED_LEAF_QUANTILES_H
#define GA_SHARED_LEAF_QUANTILES_H

#include "shared/scores.h"

// Here and below, the values are `step` apart. Gives how many are left.
GA_RULE int32_t ga_drop_missing(double *values, int64_t step, int32_t count) {
  int32_t kept = 0;
  for (int32_t i = 0; i < count; i++) {
    const double value = values[i * step];
    values[kept * step] = value;
    kept += !ga_missing_f64(value);
  }
  return kept;
}

// Puts the value of a rank in its place, with no larger one before it and no smaller one after.
// Hoare's partition stays balanced when many leaves hold the same value.
GA_RULE void ga_place_rank(double *values, int64_t step, int32_t count, int32_t rank) {
  int32_t low = 0;
  int32_t high = count - 1;
  while (low < high) {
    const double pivot = values[rank * step];
    int32_t up = low;
    int32_t down = high;
    while (up <= down) {
      while (values[up * step] < pivot) {
        up++;
      }
      while (values[down * step] > pivot) {
        down--;
      }
      if (up <= down) {
        const double moved = values[up * step];
        values[up++ * step] = values[down * step];
        values[down-- * step] = moved;
      }
    }
    low = down < rank ? up : low;
    high = up > rank ? down : high;
  }
}

GA_RULE double ga_quantile_of(double *values, int64_t step, int32_t count, double probability) {
  const double place = 1 + (count - 1) * probability;
  const int32_t rank = (int32_t)place - 1;
  const double fraction = place - (rank + 1);
  ga_place_rank(values, step, count, rank);
  const double below = values[rank * step];
  double above = GA_INFINITY;
  for (int32_t i = rank + 1; i < count; i++) {
    above = values[i * step] < above ? values[i * step] : above;
  }
  return fraction > 0 && above != below ? (1 - fraction) * below + fraction * above : below;
}

// Writes one row's results, `stride` apart. It reorders the values.
GA_RULE void ga_finish_quantiles(const ga_finishing *how, double *values, int64_t step,
                                 int32_t trees, double *results, int64_t stride) {
  const int32_t count = ga_drop_missing(values, step, trees);
  for (int32_t i = 0; i < how->probability_count; i++) {
    results[i * stride] =
        count > 0 ? ga_quantile_of(values, step, count, how->probabilities[i]) : GA_NA_F64;
  }
}

#endif
