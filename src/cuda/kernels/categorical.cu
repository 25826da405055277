// The steps of a categorical agent. A warp takes each item.
#include "cuda/kernels/common.cu"
#include "shared/categorical_infer.h"
#include "shared/categorical_plan.h"

GA_KERNEL take_step(const __grid_constant__ ga_categorical_step step) {
  for (int64_t item = ga_warp(); item < step.items; item += ga_warps()) {
    ga_take_categorical_step(&step, item);
  }
}

GA_KERNEL infer(const __grid_constant__ ga_categorical_step step) {
  for (int64_t agent = ga_warp(); agent < step.items; agent += ga_warps()) {
    ga_infer(&step.inferring, agent);
  }
}
