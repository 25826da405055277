// Polyphase resampling.
#include "cpu/cpu.h"

// Outputs that a thread takes at a time.
#define RUN 1024

// Four outputs are summed together, since each addition waits for the last of its own sum.
#define ABREAST 4

typedef double lanes
    __attribute__((vector_size(GA_PHASE_LANES * sizeof(double)), aligned(8), may_alias));

GA_SPECIALISED void sum_abreast(const ga_resampling *plan, const double *x, const ga_phase *at,
                                double *out) {
  lanes sums[ABREAST] = {{0}};
  for (int64_t k = 0; k < plan->taps; k += GA_PHASE_LANES) {
#pragma GCC unroll 4
    for (int i = 0; i < ABREAST; i++) {
      const lanes taps = *(const lanes *)(plan->bank + at[i].phase * plan->taps + k);
      sums[i] += taps * *(const lanes *)(x + at[i].start + k);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < ABREAST; i++) {
    out[i] = (sums[i][0] + sums[i][2]) + (sums[i][1] + sums[i][3]);
  }
}

GA_SIMD static uint32_t resample_runs(const void *argument, int64_t begin, int64_t end) {
  const ga_resampling plan = *(const ga_resampling *)argument;
  const int64_t runs = ga_divide_up(plan.count, RUN);
  const ga_phase step = {plan.down % plan.up, plan.down / plan.up};
  for (int64_t run = begin; run < end; run++) {
    const int64_t channel = run / runs;
    const int64_t first = run % runs * RUN;
    const int64_t stop = ga_smaller(first + RUN, plan.count);
    double *out = plan.out + channel * plan.count;
    ga_phase next = ga_phase_of(&plan, first);
    for (int64_t j = first; j < stop; j += ABREAST) {
      ga_phase at[ABREAST];
#pragma GCC unroll 4
      for (int i = 0; i < ABREAST; i++) {
        at[i] = next;
        const bool wraps = next.phase + step.phase >= plan.up;
        next.phase += step.phase - (wraps ? plan.up : 0);
        next.start += step.start + wraps;
      }
      const bool inside = at[0].start >= 0 && at[ABREAST - 1].start + plan.taps <= plan.length;
      if (inside && j + ABREAST <= stop) {
        sum_abreast(&plan, plan.x + channel * plan.length, at, out + j);
        continue;
      }
      for (int64_t i = j; i < ga_smaller(j + ABREAST, stop); i++) {
        out[i] = ga_phase_sum(&plan, channel, ga_phase_of(&plan, i));
      }
    }
  }
  return 0;
}

ga_status ga_cpu_resample(ga_job *job, const ga_resampling *plan) {
  (void)job;
  const int64_t cost = ga_smaller(plan->count, RUN) * (plan->taps / 2 + 4);
  return ga_cpu_parallel(ga_divide_up(plan->count, RUN) * plan->channels, cost, resample_runs, plan,
                         NULL);
}
