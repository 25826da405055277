// Reductions of stored elements, and the merging of any reduction's parts. VARIANT is the
// accumulator.
#include "cuda/kernels/reducing.cu"

constexpr ga_accumulator accumulator = (ga_accumulator)VARIANT;

GA_KERNEL_OF_REDUCTION reduce_by_warps(const element *__restrict__ x, const ga_reducing_task task,
                                       uint32_t *flags) {
  ga_reduce_by_warps<accumulator>(task, ga_stored<element>{x}, flags);
}

GA_KERNEL reduce_by_threads(const element *__restrict__ x, const ga_reducing_task task,
                            uint32_t *flags) {
  ga_reduce_by_threads<accumulator>(task, ga_stored<element>{x}, flags);
}

GA_RULE ga_partial merge_parts(const ga_reducing_task &task, int64_t r, int64_t first,
                               int64_t step) {
  const int64_t count = task.plan.inner * task.plan.outer;
  ga_partial partial = ga_partial_start(accumulator);
#pragma unroll 4
  for (int64_t part = first; part < task.parts; part += step) {
    ga_partial_merge(&partial, accumulator, task.partials[r + count * part]);
  }
  return partial;
}

GA_KERNEL merge_by_threads(const ga_reducing_task task, uint32_t *flags) {
  for (int64_t r = ga_thread(); r < task.plan.inner * task.plan.outer; r += ga_threads()) {
    ga_finish<accumulator>(task, merge_parts(task, r, 0, 1), r, flags);
  }
}

GA_KERNEL merge_by_blocks(const ga_reducing_task task, uint32_t *flags) {
  for (int64_t r = blockIdx.x; r < task.plan.inner * task.plan.outer; r += gridDim.x) {
    const ga_partial total =
        ga_merge_block(merge_parts(task, r, threadIdx.x, GA_BLOCK), accumulator);
    if (threadIdx.x == 0) {
      ga_finish<accumulator>(task, total, r, flags);
    }
  }
}
