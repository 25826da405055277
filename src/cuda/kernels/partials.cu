// Merging the partial results of a reduction across a warp or a block.
#include "cuda/kernels/common.cu"
#include "shared/reduction.h"

GA_RULE ga_partial ga_partial_of_lane(ga_partial own, int lane) {
  ga_partial other;
  other.value = __shfl_sync(GA_ALL_LANES, own.value, lane);
  other.error = __shfl_sync(GA_ALL_LANES, own.error, lane);
  other.aside = __shfl_sync(GA_ALL_LANES, own.aside, lane);
  other.count = __shfl_sync(GA_ALL_LANES, own.count, lane);
  return other;
}

// Lane 0 gets the merge of the first `lanes` lanes.
GA_RULE ga_partial ga_merge_lanes(ga_partial partial, ga_accumulator accumulator, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    ga_partial_merge(&partial, accumulator, ga_partial_of_lane(partial, ga_lane() ^ distance));
  }
  return partial;
}

// Thread 0 gets the merge of the whole block. Every thread must call it.
GA_RULE ga_partial ga_merge_block(ga_partial partial, ga_accumulator accumulator) {
  __shared__ ga_partial of_warp[GA_WARPS];
  partial = ga_merge_lanes(partial, accumulator, GA_WARP);
  if (ga_lane() == 0) {
    of_warp[threadIdx.x / GA_WARP] = partial;
  }
  __syncthreads();
  if (threadIdx.x < GA_WARP) {
    partial = ga_merge_lanes(of_warp[ga_lane() % GA_WARPS], accumulator, GA_WARPS);
  }
  __syncthreads();
  return partial;
}
