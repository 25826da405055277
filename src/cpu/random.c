#include "cpu/philox.h"
#include "shared/casts.h"

#define PAIRS 256
#define PAIR_COST 16

typedef struct {
  const ga_random *plan;
  ga_view result;
} drawing;

GA_SPECIALISED void draw_tile(ga_random plan, ga_distribution distribution, int64_t first_pair,
                              int pairs, double *restrict draws) {
  uint64_t first[PAIRS];
  uint64_t second[PAIRS];
#pragma omp simd
  for (int p = 0; p < pairs; p++) {
    first[p] = (uint64_t)(first_pair + p);
  }
  ga_cpu_philox(plan.key, 0, pairs, first, second);
#pragma omp simd
  for (int64_t p = 0; p < pairs; p++) {
    ga_draw_pair(&plan, distribution, first[p], second[p], &draws[2 * p], &draws[2 * p + 1]);
  }
}

GA_SPECIALISED void store_tile(void *restrict to, ga_dtype dtype, const double *draws, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++) {
    ga_store(to, dtype, i, draws[i]);
  }
}

GA_SIMD static uint32_t draw_range(const void *argument, int64_t begin, int64_t end) {
  const drawing *work = argument;
  const ga_view result = work->result;
  double draws[2 * PAIRS];
  for (int64_t pair = begin; pair < end; pair += PAIRS) {
    const int pairs = (int)ga_smaller(PAIRS, end - pair);
    if (work->plan->distribution == GA_NORMAL) {
      draw_tile(*work->plan, GA_NORMAL, pair, pairs, draws);
    } else if (work->plan->distribution == GA_UNIFORM) {
      draw_tile(*work->plan, GA_UNIFORM, pair, pairs, draws);
    } else {
      draw_tile(*work->plan, GA_INTEGER, pair, pairs, draws);
    }
    void *to = ga_element(result.data, result.dtype, 2 * pair);
    const int count = (int)ga_smaller(2 * (int64_t)pairs, result.length - 2 * pair);
    if (result.dtype == GA_F64) {
      store_tile(to, GA_F64, draws, count);
    } else if (result.dtype == GA_F32) {
      store_tile(to, GA_F32, draws, count);
    } else {
      store_tile(to, GA_I32, draws, count);
    }
  }
  return 0;
}

ga_status ga_cpu_random(ga_job *job, const ga_random *plan, ga_view result) {
  (void)job;
  const drawing work = {plan, result};
  return ga_cpu_parallel(ga_divide_up(result.length, 2), PAIR_COST, draw_range, &work, NULL);
}
