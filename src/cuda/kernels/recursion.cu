// Recursive filters. A stable filter forgets, so a channel is cut into chunks, and a thread starts
// from rest `memory` steps before its own. `states` has a column for each state, and a row for each
// chunk of each channel.
#include "cuda/kernels/common.cu"
#include "shared/recursion.h"

GA_KERNEL filter_chunks(const __grid_constant__ ga_recursion plan, int64_t chunk, double *states) {
  const int64_t steps = ga_recursion_steps(&plan);
  const int64_t count = ga_divide_up(steps, chunk);
  const int64_t stride = count * plan.channels;
  for (int64_t i = ga_thread(); i < stride; i += ga_threads()) {
    const int64_t channel = i / count;
    const int64_t own = i % count * chunk;
    const int64_t begin = ga_larger(own - plan.memory, 0);
    for (int64_t k = 0; k < ga_state_count(plan.cascade); k++) {
      states[i + k * stride] = begin == 0 ? ga_first_state(&plan, channel, k) : 0;
    }
    for (int64_t step = begin; step < ga_smaller(own + chunk, steps); step++) {
      const double x = ga_recursion_input(&plan, channel, step);
      const double y = ga_cascade_step(plan.cascade, states + i, stride, x);
      if (step >= own) {
        ga_recursion_output(&plan, channel, step, y);
      }
    }
  }
}

// NA and infinities are never forgotten. So from the first chunk that ends with one, a channel is
// filtered again in order. A warp takes a channel.
GA_KERNEL finish_chunks(const __grid_constant__ ga_recursion plan, int64_t chunk, double *states) {
  const int64_t steps = ga_recursion_steps(&plan);
  const int64_t count = ga_divide_up(steps, chunk);
  const int64_t stride = count * plan.channels;
  const int64_t size = ga_state_count(plan.cascade);
  for (int64_t channel = ga_warp(); channel < plan.channels; channel += ga_warps()) {
    double *own = states + channel * count;
    int64_t last = count - 1;
    for (int64_t i = ga_lane(); i < last; i += GA_WARP) {
      for (int64_t k = 0; k < size; k++) {
        last = ga_is_finite(own[i + k * stride]) ? last : i;
      }
    }
    for (int distance = GA_WARP / 2; distance > 0; distance /= 2) {
      last = ga_smaller(last, __shfl_xor_sync(GA_ALL_LANES, last, distance));
    }
    if (ga_lane() > 0) {
      continue;
    }
    for (int64_t step = (last + 1) * chunk; step < steps; step++) {
      const double x = ga_recursion_input(&plan, channel, step);
      ga_recursion_output(&plan, channel, step,
                          ga_cascade_step(plan.cascade, own + last, stride, x));
    }
    for (int64_t k = 0; plan.end && k < size; k++) {
      plan.end[channel * size + k] = own[last + k * stride];
    }
  }
}
