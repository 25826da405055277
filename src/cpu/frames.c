// The steps around the transforms of a short-time analysis.
#include "cpu/cpu.h"

GA_SIMD static uint32_t run_items(const void *argument, int64_t begin, int64_t end) {
  const ga_framing plan = *(const ga_framing *)argument;
  for (int64_t item = begin; item < end; item++) {
    ga_framing_item(&plan, item);
  }
  return 0;
}

ga_status ga_cpu_frames(ga_job *job, const ga_framing *plan) {
  (void)job;
  const int64_t items = ga_framing_items(plan);
  return ga_cpu_parallel(items, 3 * plan->size * plan->count / items, run_items, plan, NULL);
}
