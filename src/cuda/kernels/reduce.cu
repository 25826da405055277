// VARIANT is the accumulator. No step uses a floating-point atomic, so results repeat bit for bit.
#include "cuda/kernels/partials.cu"

constexpr ga_accumulator accumulator = (ga_accumulator)VARIANT;

// Elements in one 16-byte load, and loads that a thread has in flight.
constexpr int width = 16 / sizeof(element);
constexpr int depth = 4;

// All four kernels take the same arguments. Partials are stored results x parts.
#define REDUCE_PARAMETERS                                                                          \
  const ga_reduction plan, const bool wraps, const element *__restrict__ x, const int64_t parts,   \
      ga_partial *__restrict__ partials, void *__restrict__ results, uint32_t *flags

GA_RULE void take(ga_partial *partial, const ga_reduction &plan, element x, int64_t position) {
  ga_partial_take(partial, accumulator, &plan, ga_load(&x, DTYPE, 0), position);
}

GA_RULE void finish(ga_partial partial, const ga_reduction &plan, bool wraps, void *results,
                    int64_t r, uint32_t *flags) {
  uint32_t raised = 0;
  ga_partial_finish(partial, accumulator, &plan, wraps, results, r, &raised);
  ga_raise(flags, raised);
}

// Reads a contiguous run as packs. The elements before the first aligned one and after the last
// whole pack go to the first member of the team.
GA_RULE ga_partial take_run(const ga_reduction &plan, const element *run, int64_t misalignment,
                            int64_t member, int64_t team) {
  const int64_t head = (width - misalignment) % width;
  const int64_t packs = (plan.length - head) / width;
  const ga_pack<element, width> *body = (const ga_pack<element, width> *)(run + head);
  ga_partial partial = ga_partial_start(accumulator);
  for (int64_t i = 0; member == 0 && i < head; i++) {
    take(&partial, plan, run[i], i);
  }
  for (int64_t first = member; first < packs; first += depth * team) {
    ga_pack<element, width> loaded[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      loaded[d] = body[first + d * team < packs ? first + d * team : first];
    }
#pragma unroll
    for (int d = 0; d < depth; d++) {
      if (first + d * team < packs) {
#pragma unroll
        for (int k = 0; k < width; k++) {
          take(&partial, plan, loaded[d].element[k], head + (first + d * team) * width + k);
        }
      }
    }
  }
  for (int64_t i = head + packs * width; member == 0 && i < plan.length; i++) {
    take(&partial, plan, run[i], i);
  }
  return partial;
}

// For inner == 1: `parts` warps share each result's run.
GA_KERNEL reduce_by_warps(REDUCE_PARAMETERS) {
  for (int64_t task = ga_warp(); task < plan.outer * parts; task += ga_warps()) {
    const int64_t r = task / parts;
    const int64_t part = task % parts;
    const int64_t start = r * plan.length;
    const ga_partial own =
        take_run(plan, x + start, start % width, part * GA_WARP + ga_lane(), parts * GA_WARP);
    const ga_partial partial = ga_merge_lanes(own, accumulator, GA_WARP);
    if (ga_lane() == 0 && parts == 1) {
      finish(partial, plan, wraps, results, r, flags);
    } else if (ga_lane() == 0) {
      partials[r + plan.outer * part] = partial;
    }
  }
}

// A thread takes every parts-th position of one result. Neighbouring threads then read neighbouring
// elements, however small `inner` is.
GA_KERNEL reduce_by_threads(REDUCE_PARAMETERS) {
  const int64_t count = plan.inner * plan.outer;
  for (int64_t task = ga_thread(); task < count * parts; task += ga_threads()) {
    const int64_t i = task % plan.inner;
    const int64_t part = task / plan.inner % parts;
    const int64_t outer = task / plan.inner / parts;
    const element *line = x + i + plan.inner * plan.length * outer;
    ga_partial partial = ga_partial_start(accumulator);
    for (int64_t first = part; first < plan.length; first += depth * parts) {
      element loaded[depth];
#pragma unroll
      for (int d = 0; d < depth; d++) {
        const int64_t position = first + d * parts;
        loaded[d] = line[plan.inner * (position < plan.length ? position : first)];
      }
#pragma unroll
      for (int d = 0; d < depth; d++) {
        if (first + d * parts < plan.length) {
          take(&partial, plan, loaded[d], first + d * parts);
        }
      }
    }
    const int64_t r = i + plan.inner * outer;
    if (parts == 1) {
      finish(partial, plan, wraps, results, r, flags);
    } else {
      partials[r + count * part] = partial;
    }
  }
}

GA_RULE ga_partial merge_parts(const ga_partial *partials, int64_t count, int64_t parts,
                               int64_t first, int64_t step) {
  ga_partial partial = ga_partial_start(accumulator);
#pragma unroll 4
  for (int64_t part = first; part < parts; part += step) {
    ga_partial_merge(&partial, accumulator, partials[count * part]);
  }
  return partial;
}

GA_KERNEL merge_by_threads(REDUCE_PARAMETERS) {
  const int64_t count = plan.inner * plan.outer;
  for (int64_t r = ga_thread(); r < count; r += ga_threads()) {
    finish(merge_parts(partials + r, count, parts, 0, 1), plan, wraps, results, r, flags);
  }
}

GA_KERNEL merge_by_blocks(REDUCE_PARAMETERS) {
  const int64_t count = plan.inner * plan.outer;
  for (int64_t r = blockIdx.x; r < count; r += gridDim.x) {
    const ga_partial own = merge_parts(partials + r, count, parts, threadIdx.x, GA_BLOCK);
    const ga_partial total = ga_merge_block(own, accumulator);
    if (threadIdx.x == 0) {
      finish(total, plan, wraps, results, r, flags);
    }
  }
}
