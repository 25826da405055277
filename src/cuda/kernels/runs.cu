// Sorting many runs: see cuda/runs.c.
#include "cuda/kernels/common.cu"
#include "shared/sorting.h"

GA_RULE int64_t run_of(ga_runs runs, int64_t i) {
  if (!runs.starts) {
    return (uint32_t)i / (uint32_t)runs.length;
  }
  int64_t run = 0;
  for (int64_t left = runs.count; left > 1; left -= left / 2) {
    run += runs.starts[run + left / 2] <= i ? left / 2 : 0;
  }
  return run;
}

// An element's place in its run is the number that come before it.
GA_KERNEL order_short_runs(const ga_sorting plan, const ga_runs runs, const element *__restrict__ x,
                           const int64_t length, int32_t *__restrict__ order) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    const int64_t first = run_of(runs, i) * runs.length;
    const uint64_t own = ga_sort_key(plan, x, DTYPE, i);
    int64_t place = first;
    for (int64_t j = first; j < first + runs.length; j++) {
      const uint64_t other = ga_sort_key(plan, x, DTYPE, j);
      place += other < own || (other == own && j < i);
    }
    order[place] = (int32_t)(i + 1);
  }
}

GA_KERNEL number_runs(const ga_runs runs, const int32_t *__restrict__ positions,
                      const int64_t length, int32_t *__restrict__ numbers) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    numbers[i] = (int32_t)run_of(runs, positions[i] - 1);
  }
}

GA_KERNEL take_ranks(const ga_runs runs, const element *__restrict__ x,
                     const int32_t *__restrict__ order, const int32_t *__restrict__ ranks,
                     const int64_t rank_count, const int64_t each, element *__restrict__ result) {
  const ga_sorting rising = {};
  for (int64_t i = ga_thread(); i < runs.count * each; i += ga_threads()) {
    const int64_t run = i / each;
    const int64_t place = ga_run_start(runs, run) + ranks[i % rank_count] - 1;
    const bool is_inside = place < ga_run_start(runs, run + 1);
    const uint64_t key =
        is_inside ? ga_sort_key(rising, x, DTYPE, order[place] - 1) : ga_missing_key(rising, DTYPE);
    ga_store_sorted(rising, result, DTYPE, i, key);
  }
}
