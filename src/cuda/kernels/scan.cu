// Cumulative functions. VARIANT is the accumulator. Each column is cut into `parts` stretches, and
// a warp has one at a time. The order of merging is fixed, so results repeat bit for bit.
#include "cuda/kernels/partials.cu"
#include "shared/scan.h"

constexpr ga_accumulator accumulator = (ga_accumulator)VARIANT;

// Neighbouring elements for each lane, which share the cost of a scan across the warp.
constexpr int share = GA_SCAN_STEP / GA_WARP;

#define SCAN_PARAMETERS                                                                            \
  const ga_reduction plan, const element *__restrict__ x, const int64_t stretch,                   \
      const int64_t parts, ga_partial *partials, void *__restrict__ results, uint32_t *flags

// Gives each lane the merge of `carried` and the lanes before it, and adds them all to `carried`.
GA_RULE ga_partial scan_lanes(ga_partial own, ga_partial *carried) {
  for (int distance = 1; distance < GA_WARP; distance *= 2) {
    const ga_partial earlier = ga_partial_of_lane(own, (ga_lane() - distance) & (GA_WARP - 1));
    if (ga_lane() >= distance) {
      ga_partial_merge(&own, accumulator, earlier);
    }
  }
  const ga_partial earlier = ga_partial_of_lane(own, (ga_lane() - 1) & (GA_WARP - 1));
  ga_partial before = *carried;
  if (ga_lane() > 0) {
    ga_partial_merge(&before, accumulator, earlier);
  }
  ga_partial_merge(carried, accumulator, ga_partial_of_lane(own, GA_WARP - 1));
  return before;
}

GA_KERNEL total_stretches(SCAN_PARAMETERS) {
  for (int64_t item = ga_warp(); item < plan.outer * parts; item += ga_warps()) {
    const element *column = x + item / parts * plan.length;
    const int64_t end = ga_smaller((item % parts + 1) * stretch, plan.length);
    ga_partial own = ga_partial_start(accumulator);
#pragma unroll 4
    for (int64_t i = item % parts * stretch + ga_lane(); i < end; i += GA_WARP) {
      ga_partial_take(&own, accumulator, &plan, ga_load(column, DTYPE, i), i);
    }
    const ga_partial total = ga_merge_lanes(own, accumulator, GA_WARP);
    if (ga_lane() == 0) {
      partials[item] = total;
    }
  }
}

// Turns each stretch's total into that of the stretches before it in its column.
GA_KERNEL scan_totals(SCAN_PARAMETERS) {
  for (int64_t column = ga_warp(); column < plan.outer; column += ga_warps()) {
    ga_partial *totals = partials + column * parts;
    ga_partial carried = ga_partial_start(accumulator);
    for (int64_t first = 0; first < parts; first += GA_WARP) {
      const int64_t part = first + ga_lane();
      const ga_partial own = part < parts ? totals[part] : ga_partial_start(accumulator);
      const ga_partial before = scan_lanes(own, &carried);
      if (part < parts) {
        totals[part] = before;
      }
    }
  }
}

GA_KERNEL scan_stretches(SCAN_PARAMETERS) {
  uint32_t raised = 0;
  for (int64_t item = ga_warp(); item < plan.outer * parts; item += ga_warps()) {
    const int64_t origin = item / parts * plan.length;
    const int64_t end = ga_smaller((item % parts + 1) * stretch, plan.length);
    ga_partial carried = parts > 1 ? partials[item] : ga_partial_start(accumulator);
    for (int64_t step = item % parts * stretch; step < end; step += GA_SCAN_STEP) {
      const int64_t first = step + ga_lane() * share;
      double loaded[share];
      ga_partial own = ga_partial_start(accumulator);
#pragma unroll
      for (int k = 0; k < share; k++) {
        loaded[k] = first + k < end ? ga_load(x, DTYPE, origin + first + k) : 0;
        if (first + k < end) {
          ga_partial_take(&own, accumulator, &plan, loaded[k], first + k);
        }
      }
      ga_partial running = scan_lanes(own, &carried);
#pragma unroll
      for (int k = 0; k < share; k++) {
        if (first + k < end) {
          ga_partial_take(&running, accumulator, &plan, loaded[k], first + k);
          ga_store_running(running, accumulator, &plan, results, origin + first + k, &raised);
        }
      }
    }
  }
  ga_raise(flags, raised);
}

// For columns too short to fill a warp.
GA_KERNEL scan_by_threads(SCAN_PARAMETERS) {
  uint32_t raised = 0;
  for (int64_t column = ga_thread(); column < plan.outer; column += ga_threads()) {
    ga_partial running = ga_partial_start(accumulator);
    for (int64_t i = column * plan.length; i < (column + 1) * plan.length; i++) {
      ga_partial_take(&running, accumulator, &plan, ga_load(x, DTYPE, i), i);
      ga_store_running(running, accumulator, &plan, results, i, &raised);
    }
  }
  ga_raise(flags, raised);
}
