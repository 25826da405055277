// Gather and scatter. VARIANT is the most axes that the selection has.
#include "cuda/kernels/common.cu"
#include "shared/complex.h"

// The host has room for every axis, and a launch copies only as many as are here.
struct selection {
  int64_t start;
  int rank;
  ga_gpu_axis axes[VARIANT];
};

// The offset of selected element `i`, or GA_NOWHERE.
GA_RULE int64_t offset_of(const selection &chosen, int64_t i) {
  int64_t offset = chosen.start;
  uint64_t rest = (uint64_t)i;
#pragma unroll 2
  for (int a = 0; a < VARIANT && a < chosen.rank; a++) {
    const ga_axis &axis = chosen.axes[a].axis;
    const uint64_t next = ga_quotient(rest, chosen.axes[a].count);
    int64_t step = (int64_t)(rest - next * (uint64_t)axis.count);
    if (axis.index) {
      step = ga_position(axis.index, axis.index_dtype, axis.extent, step);
      if (step == GA_NOWHERE) {
        return GA_NOWHERE;
      }
    }
    offset += step * axis.stride;
    rest = next;
  }
  return offset;
}

// __grid_constant__ lets a reference to the selection read the launch's own copy of it. Without it
// each thread would copy the whole to local memory.

GA_KERNEL gather(const __grid_constant__ selection chosen, const element *__restrict__ x,
                 element *__restrict__ out, const int64_t count) {
  element na;
  ga_store_any(&na, DTYPE, GA_NA_C128);
  const int64_t step = ga_threads();
  for (int64_t first = ga_thread(); first < count; first += GA_GATHER_DEPTH * step) {
    element loaded[GA_GATHER_DEPTH];
#pragma unroll
    for (int d = 0; d < GA_GATHER_DEPTH; d++) {
      const int64_t i = first + d * step;
      const int64_t offset = i < count ? offset_of(chosen, i) : GA_NOWHERE;
      loaded[d] = offset == GA_NOWHERE ? na : x[offset];
    }
#pragma unroll
    for (int d = 0; d < GA_GATHER_DEPTH; d++) {
      if (first + d * step < count) {
        out[first + d * step] = loaded[d];
      }
    }
  }
}

GA_KERNEL scatter(const __grid_constant__ selection chosen, const element *__restrict__ values,
                  const ga_divisor value_count, element *__restrict__ x, const int64_t count,
                  element *__restrict__ old) {
  // Unrolling would divide to count the trips.
#pragma unroll 1
  for (int64_t i = ga_thread(); i < count; i += ga_threads()) {
    const int64_t offset = offset_of(chosen, i);
    if (old) {
      old[i] = offset == GA_NOWHERE ? element() : x[offset];
    }
    if (offset != GA_NOWHERE) {
      x[offset] = values[ga_remainder((uint64_t)i, value_count)];
    }
  }
}
