// Finding each element's group, and counts and reductions by group. VARIANT is the accumulator.
#include "cuda/kernels/partials.cu"
#include "shared/matching.h"

constexpr ga_accumulator accumulator = (ga_accumulator)VARIANT;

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

// `parts` warps share each result, and write partials that are stored results x parts.
GA_KERNEL reduce_groups(const ga_reduction plan, const element *__restrict__ x,
                        const int32_t *__restrict__ order, const int32_t *__restrict__ starts,
                        const int64_t parts, ga_partial *__restrict__ partials) {
  const int64_t results = plan.inner * plan.outer;
  for (int64_t task = ga_warp(); task < results * parts; task += ga_warps()) {
    const int64_t group = task % plan.inner;
    const element *column = x + task % results / plan.inner * plan.length;
    const int64_t first = starts[group] + task / results * GA_WARP + ga_lane();
    ga_partial own = ga_partial_start(accumulator);
    for (int64_t k = first; k < starts[group + 1]; k += parts * GA_WARP) {
      ga_group_take(&own, accumulator, &plan, ga_load(column, DTYPE, order[k] - 1), k);
    }
    const ga_partial total = ga_merge_lanes(own, accumulator, GA_WARP);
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

// `slots` starts as zeros. The earliest position stays, whichever thread comes first.
GA_KERNEL insert_keys(const element *__restrict__ table, const int64_t length, int32_t *slots,
                      const int bits) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    const uint64_t key = ga_match_key(table, DTYPE, i);
    const int32_t position = (int32_t)(i + 1);
    for (uint64_t slot = ga_first_slot(key, bits);; slot = ga_next_slot(slot, bits)) {
      // Atomics on one address queue, so a key that is already there is only read.
      int32_t seen = *(const volatile int32_t *)&slots[slot];
      seen = seen != 0 ? seen : atomicCAS(&slots[slot], 0, position);
      if (seen == 0 || ga_match_key(table, DTYPE, seen - 1) == key) {
        if (seen > position) {
          atomicMin(&slots[slot], position);
        }
        break;
      }
    }
  }
}

GA_KERNEL find_keys(const element *__restrict__ table, const int32_t *__restrict__ slots,
                    const int bits, const element *__restrict__ x, const int64_t length,
                    int32_t *__restrict__ positions) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    const uint64_t key = ga_match_key(x, DTYPE, i);
    positions[i] = ga_find_key(key, ga_first_slot(key, bits), table, DTYPE, slots, bits);
  }
}

// Centres whose distances come from one reading of a row.
constexpr int centres_at_once = 8;

GA_KERNEL nearest(const double *__restrict__ x, const int64_t rows, const int64_t columns,
                  const double *__restrict__ centres, const int64_t count,
                  int32_t *__restrict__ chosen) {
  for (int64_t row = ga_thread(); row < rows; row += ga_threads()) {
    double least = GA_INFINITY;
    int64_t best = 0;
    for (int64_t first = 0; first < count; first += centres_at_once) {
      double sums[centres_at_once] = {};
      for (int64_t k = 0; k < columns; k++) {
        const double own = x[row + rows * k];
#pragma unroll
        for (int c = 0; c < centres_at_once; c++) {
          const double gap = own - centres[ga_smaller(first + c, count - 1) + count * k];
          sums[c] += gap * gap;
        }
      }
#pragma unroll
      for (int c = 0; c < centres_at_once; c++) {
        best = sums[c] < least ? first + c : best;
        least = sums[c] < least ? sums[c] : least;
      }
    }
    chosen[row] = (int32_t)(best + 1);
  }
}
