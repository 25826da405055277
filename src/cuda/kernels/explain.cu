// SHAP values. VARIANT says whether they are interactions.
//
// A thread takes one row through one group of trees. A warp's rows are neighbours in one group, so
// on paths they visit the same forks together, and their columns of room and sums are read whole.
#include "cuda/kernels/common.cu"
#include "shared/explain_background.h"
#include "shared/explain_paths.h"
#include "shared/explain_results.h"

constexpr bool has_pairs = VARIANT != 0;

// Item `i` is a row of a group.
GA_RULE ga_lanes lanes_of(const ga_grouping &plan, int64_t i, const uint16_t *codes, double *room,
                          double *sums) {
  return {1,        (int64_t)plan.rows * plan.groups, room + i,
          sums + i, codes + (uint32_t)i % plan.rows,  plan.rows,
          -1};
}

GA_RULE void clear_sums(const ga_grouping &plan, ga_lanes lanes) {
  for (int64_t column = 0; column < plan.columns; column++) {
    *ga_sum_column(lanes, column) = 0;
  }
}

GA_KERNEL explain_paths(const ga_packed forest, const ga_forks forks, const ga_explaining how,
                        const ga_grouping plan, const uint16_t *__restrict__ codes, double *room,
                        double *sums) {
  for (int64_t i = ga_thread(); i < (int64_t)plan.rows * plan.groups; i += ga_threads()) {
    const ga_lanes lanes = lanes_of(plan, i, codes, room, sums);
    clear_sums(plan, lanes);
    for (int32_t t = how.first_tree + (uint32_t)i / plan.rows; t < how.end_tree; t += plan.groups) {
      ga_explain_paths(&forest, &forks, t, has_pairs, lanes);
    }
  }
}

GA_KERNEL explain_against(const ga_packed forest, const ga_forks forks, const ga_explaining how,
                          const ga_grouping plan, const uint16_t *__restrict__ codes, double *room,
                          double *sums) {
  for (int64_t i = ga_thread(); i < (int64_t)plan.rows * plan.groups; i += ga_threads()) {
    const ga_lanes lanes = lanes_of(plan, i, codes, room, sums);
    ga_choice *choices = (ga_choice *)room + i * forks.most_players;
    clear_sums(plan, lanes);
    for (int32_t t = how.first_tree + (uint32_t)i / plan.rows; t < how.end_tree; t += plan.groups) {
      ga_explain_against(&forest, &forks, &how, t, lanes, 0, choices);
    }
  }
}

// Into the first group, in order. A thread has one row of one column.
GA_KERNEL add_groups(const ga_grouping plan, double *sums) {
  for (int64_t i = ga_thread(); i < plan.rows * plan.columns; i += ga_threads()) {
    double *first = sums + i / plan.rows * plan.rows * plan.groups + i % plan.rows;
    double total = *first;
    for (int64_t group = 1; group < plan.groups; group++) {
      total += first[group * plan.rows];
    }
    *first = total;
  }
}

// A thread has one output of one row.
GA_KERNEL finish_explained(const ga_packed forest, const ga_forks forks,
                           const ga_finishing finishing, const ga_explaining how,
                           const ga_margins margins, const ga_grouping plan,
                           const uint16_t *__restrict__ codes, double *sums, double *results,
                           const int64_t stride) {
  for (int64_t i = ga_thread(); i < (int64_t)plan.rows * forest.output_count; i += ga_threads()) {
    const uint32_t row = (uint32_t)i % plan.rows;
    const ga_margins own = {margins.values ? margins.values + row : nullptr, margins.stride,
                            margins.scale};
    ga_finish_explained(&forest, &forks, &finishing, &how, &own, (uint32_t)i / plan.rows,
                        lanes_of(plan, row, codes, sums, sums), results + row, stride);
  }
}
