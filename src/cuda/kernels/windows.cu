// Work on windows of a signal or an image: frames, resampling, and convolution in two dimensions.
#include "cuda/kernels/common.cu"
#include "shared/frames.h"
#include "shared/planes.h"
#include "shared/resampling.h"

GA_KERNEL frames(const __grid_constant__ ga_framing plan) {
  const int64_t items = ga_framing_items(&plan);
  for (int64_t item = ga_warp(); item < items; item += ga_warps()) {
    ga_framing_item(&plan, item);
  }
}

GA_KERNEL resample(const __grid_constant__ ga_resampling plan) {
  for (int64_t i = ga_thread(); i < plan.count * plan.channels; i += ga_threads()) {
    const int64_t channel = i / plan.count;
    plan.out[i] = ga_phase_sum(&plan, channel, ga_phase_of(&plan, i - channel * plan.count));
  }
}

GA_KERNEL planes(const __grid_constant__ ga_plane_window plan) {
  for (int64_t i = ga_thread(); i < plan.rows * plan.columns * plan.count; i += ga_threads()) {
    const int64_t column = i / plan.rows;
    const int64_t row = i % plan.rows;
    plan.out[column * plan.pitch + row] =
        ga_plane_value(&plan, column / plan.columns, plan.first_row + row,
                       plan.first_column + column % plan.columns);
  }
}
