// Counts and sums by group.
#include "cuda/kernels/partials.cu"

// Up to this many bins, a block counts in shared memory, where atomics do not queue.
constexpr int few_bins = 4096;

// `counts` starts as zeros.
GA_KERNEL tabulate(const int32_t *__restrict__ bins, const int64_t length, const int64_t groups,
                   int32_t *counts) {
  __shared__ int32_t seen[few_bins];
  const bool few = groups <= few_bins;
  for (int bin = threadIdx.x; few && bin < groups; bin += GA_BLOCK) {
    seen[bin] = 0;
  }
  __syncthreads();
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    const int32_t bin = bins[i];
    if (bin >= 1 && bin <= groups) {
      atomicAdd(few ? &seen[bin - 1] : &counts[bin - 1], 1);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; few && bin < groups; bin += GA_BLOCK) {
    if (seen[bin] > 0) {
      atomicAdd(&counts[bin], seen[bin]);
    }
  }
}

// `order` lists the rows by rising code. starts[g] becomes the first place whose code is above g.
GA_KERNEL find_starts(const int32_t *__restrict__ codes, const int32_t *__restrict__ order,
                      const int64_t rows, const int64_t groups, int32_t *__restrict__ starts) {
  for (int64_t group = ga_thread(); group <= groups; group += ga_threads()) {
    int64_t low = 0;
    int64_t high = rows;
    while (low < high) {
      const int64_t middle = (low + high) / 2;
      const bool above = codes[order[middle] - 1] > group;
      low = above ? low : middle + 1;
      high = above ? middle : high;
    }
    starts[group] = (int32_t)low;
  }
}

// `parts` warps share each sum, and write partials that are stored results x parts.
GA_KERNEL add_groups(const ga_reduction plan, const element *__restrict__ x,
                     const int32_t *__restrict__ order, const int32_t *__restrict__ starts,
                     const int64_t parts, ga_partial *__restrict__ partials) {
  const int64_t results = plan.inner * plan.outer;
  for (int64_t task = ga_warp(); task < results * parts; task += ga_warps()) {
    const int64_t group = task % plan.inner;
    const element *column = x + task % results / plan.inner * plan.length;
    const int64_t first = starts[group] + task / results * GA_WARP + ga_lane();
    ga_partial own = ga_partial_start(GA_ADDS);
    for (int64_t k = first; k < starts[group + 1]; k += parts * GA_WARP) {
      ga_partial_take(&own, GA_ADDS, &plan, ga_load(column, DTYPE, order[k] - 1), k);
    }
    const ga_partial total = ga_merge_lanes(own, GA_ADDS, GA_WARP);
    if (ga_lane() == 0) {
      partials[task] = total;
    }
  }
}

GA_KERNEL locate(const double *__restrict__ breaks, const int64_t count,
                 const double *__restrict__ x, const int64_t length, int32_t *__restrict__ places) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    int32_t start = 0;
    for (int32_t left = (int32_t)count; left > 1; left -= left / 2) {
      start += breaks[start + left / 2] <= x[i] ? left / 2 : 0;
    }
    places[i] = start + (breaks[start] <= x[i]);
  }
}
