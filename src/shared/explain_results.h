// From the players' sums to SHAP values: rows x outputs x features, or x features again for
// interactions, with the baseline after the features.
#ifndef GA_SHARED_EXPLAIN_RESULTS_H
#define GA_SHARED_EXPLAIN_RESULTS_H

#include "shared/forks.h"

// For one output.
GA_RULE int64_t ga_explained_columns(const ga_forks *forks, bool has_pairs) {
  const int64_t side = (int64_t)forks->features + 1;
  return has_pairs ? side * side : side;
}

// The lanes' results for one output.
typedef struct {
  double *first;
  int64_t step;     // to the next feature
  int64_t diagonal; // to the next feature's own value, in steps
  double scale;
} ga_explained;

// Half of a pair's value goes to each order, and each feature keeps the rest of its own.
GA_RULE void ga_finish_pairs(const ga_forks *forks, ga_lanes lanes, ga_explained results) {
  const int64_t side = (int64_t)forks->features + 1;
  for (int32_t i = 0; i < forks->players; i++) {
    const int64_t feature = forks->credits[i].feature;
    double *own = results.first + feature * results.diagonal * results.step;
    for (int32_t j = 0; j < forks->players; j++) {
      if (j == i) {
        continue;
      }
      const double *forward = ga_sum_column(lanes, ga_pair_column(forks, i, j));
      const double *backward = ga_sum_column(lanes, ga_pair_column(forks, j, i));
      double *pair = results.first + (forks->credits[j].feature + side * feature) * results.step;
      GA_EACH_LANE(lanes) {
        const double half = (forward[lane] + backward[lane]) * results.scale / 2;
        pair[lane] = half;
        own[lane] -= half;
      }
    }
  }
}

GA_RULE void ga_fill_explained(ga_lanes lanes, ga_explained results, int64_t columns) {
  for (int64_t column = 0; column < columns; column++) {
    double *values = results.first + column * results.step;
    GA_EACH_LANE(lanes) {
      values[lane] = 0;
    }
  }
}

// Writes output `k` of the lanes, whose results start at `first`. So do their margins.
GA_RULE void ga_finish_explained(const ga_packed *forest, const ga_forks *forks,
                                 const ga_finishing *finishing, const ga_explaining *how,
                                 const ga_margins *margins, int32_t k, ga_lanes lanes,
                                 double *first, int64_t stride) {
  const double model_scale = finishing->scale / how->divisor;
  const ga_explained results = {first + k * stride, forest->output_count * stride,
                                how->has_pairs ? (int64_t)forks->features + 2 : 1,
                                model_scale / (double)ga_larger(how->background_rows, 1)};
  const int64_t columns = ga_explained_columns(forks, how->has_pairs);
  lanes.sums = ga_sum_column(lanes, k * ga_sums_of_output(forks, how->has_pairs));
  ga_fill_explained(lanes, results, columns);
  for (int32_t i = 0; i < forks->credit_count; i++) {
    const ga_credit credit = forks->credits[i];
    const double *sums = ga_sum_column(lanes, credit.player);
    double *values = results.first + credit.feature * results.diagonal * results.step;
    GA_EACH_LANE(lanes) {
      values[lane] += sums[lane] * credit.part * results.scale;
    }
  }
  if (how->has_pairs) {
    ga_finish_pairs(forks, lanes, results);
  }
  const double bias = finishing->has_bias ? forest->outputs[k].bias : 0;
  for (int32_t lane = 0; lane < lanes.count; lane++) {
    results.first[(columns - 1) * results.step + lane] =
        ga_sum_column(lanes, forks->players)[lane] * results.scale +
        ga_start_of(forest, margins, lane, k) * model_scale + bias;
    const bool is_na = ga_lacks_required(forest, lanes.codes + lane, lanes.code_step);
    for (int64_t column = 0; is_na && column < columns; column++) {
      results.first[column * results.step + lane] = GA_NA_F64;
    }
  }
}

#endif
