// Gather and scatter. VARIANT is the most axes that the selection has.
#include "cuda/kernels/common.cu"
#include "shared/complex.h"
#include "shared/selection.h"

// __grid_constant__ lets a pointer to the selection read the launch's own copy of it. Without it
// each thread would copy the whole to local memory.

GA_KERNEL gather(const __grid_constant__ ga_selection selection, const element *__restrict__ x,
                 element *__restrict__ out, const int64_t count) {
  element na;
  ga_store_any(&na, DTYPE, GA_NA_C128);
  const int64_t step = ga_threads();
  for (int64_t first = ga_thread(); first < count; first += GA_GATHER_DEPTH * step) {
    element loaded[GA_GATHER_DEPTH];
#pragma unroll
    for (int d = 0; d < GA_GATHER_DEPTH; d++) {
      const int64_t i = first + d * step;
      const int64_t offset = i < count ? ga_offset_in(&selection, 0, VARIANT, i) : GA_NOWHERE;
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

GA_KERNEL scatter(const __grid_constant__ ga_selection selection,
                  const element *__restrict__ values, const int64_t value_count,
                  element *__restrict__ x, const int64_t count) {
  for (int64_t i = ga_thread(); i < count; i += ga_threads()) {
    const int64_t offset = ga_offset_in(&selection, 0, VARIANT, i);
    if (offset != GA_NOWHERE) {
      x[offset] = values[i < value_count ? i : i % value_count];
    }
  }
}
