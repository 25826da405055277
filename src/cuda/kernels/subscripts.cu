// Kernels that prepare subscripts. DTYPE is that of the subscripts read or written.
#include "cuda/kernels/common.cu"
#include "shared/selection.h"
#include "shared/subscripts.h"

// `found` starts as zeros.
GA_KERNEL survey(const element *__restrict__ subscripts, const int64_t length, ga_survey *found) {
  uint32_t kinds = 0;
  uint64_t largest = 0;
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    const double subscript = ga_load(subscripts, DTYPE, i);
    const double previous = i == 0 ? 0 : trunc(ga_load(subscripts, DTYPE, i - 1));
    const uint64_t reach = ga_subscript_reach(subscript);
    kinds |= ga_subscript_kinds(subscript, previous);
    largest = reach > largest ? reach : largest;
  }
  for (int distance = GA_WARP / 2; distance > 0; distance /= 2) {
    const uint64_t other = __shfl_xor_sync(GA_ALL_LANES, largest, distance);
    kinds |= __shfl_xor_sync(GA_ALL_LANES, kinds, distance);
    largest = other > largest ? other : largest;
  }
  if (ga_lane() == 0) {
    atomicOr(&found->kinds, kinds);
    atomicMax(&found->largest, largest);
  }
}

GA_KERNEL flatten(const element *__restrict__ matrix, const int64_t rows,
                  const double *__restrict__ extents, const int rank, double *__restrict__ out,
                  uint32_t *flags) {
  uint32_t raised = 0;
  for (int64_t row = ga_thread(); row < rows; row += ga_threads()) {
    out[row] = ga_row_subscript(matrix, DTYPE, rows, row, extents, rank, &raised);
  }
  ga_raise(flags, raised);
}

// ---- Compacting a mask ----

GA_KERNEL count_mask(const ga_lgl *__restrict__ mask, const int64_t length, const int64_t stretch,
                     ga_tally *__restrict__ tallies) {
  for (int64_t s = ga_warp(); s * stretch < length; s += ga_warps()) {
    const int64_t end = ga_smaller((s + 1) * stretch, length);
    ga_tally tally = {0, 0};
#pragma unroll 4
    for (int64_t i = s * stretch + ga_lane(); i < end; i += GA_WARP) {
      const ga_lgl value = mask[i];
      tally.kept += value != 0;
      tally.missing += value == GA_NA_I32;
    }
    tally.kept = ga_sum_lanes(tally.kept);
    tally.missing = ga_sum_lanes(tally.missing);
    if (ga_lane() == 0) {
      tallies[s] = tally;
    }
  }
}

// One block. Each tally becomes the sum of those before it, and tallies[count] the sum of all.
GA_KERNEL scan_tallies(ga_tally *tallies, const int64_t count) {
  __shared__ ga_tally of_thread[GA_BLOCK];
  const int64_t share = ga_divide_up(count, GA_BLOCK);
  const int64_t begin = ga_smaller(threadIdx.x * share, count);
  const int64_t end = ga_smaller(begin + share, count);
  ga_tally sum = {0, 0};
  for (int64_t i = begin; i < end; i++) {
    sum.kept += tallies[i].kept;
    sum.missing += tallies[i].missing;
  }
  of_thread[threadIdx.x] = sum;
  __syncthreads();
  ga_tally before = {0, 0};
  for (int t = 0; t < (int)threadIdx.x && t < count; t++) {
    before.kept += of_thread[t].kept;
    before.missing += of_thread[t].missing;
  }
  for (int64_t i = begin; i < end; i++) {
    const ga_tally own = tallies[i];
    tallies[i] = before;
    before.kept += own.kept;
    before.missing += own.missing;
  }
  if (threadIdx.x == GA_BLOCK - 1) {
    tallies[count] = before;
  }
}

GA_KERNEL write_positions(const ga_lgl *__restrict__ mask, const int64_t length,
                          const int64_t stretch, const ga_tally *__restrict__ tallies,
                          element *__restrict__ positions) {
  const uint32_t lower_lanes = (1u << ga_lane()) - 1;
  for (int64_t s = ga_warp(); s * stretch < length; s += ga_warps()) {
    const int64_t end = ga_smaller((s + 1) * stretch, length);
    int64_t written = tallies[s].kept;
    for (int64_t first = s * stretch; first < end; first += GA_WARP) {
      const int64_t i = first + ga_lane();
      const ga_lgl value = i < end ? mask[i] : 0;
      const uint32_t keepers = __ballot_sync(GA_ALL_LANES, value != 0);
      if (value != 0) {
        const double position = value == GA_NA_I32 ? GA_NA_F64 : (double)(i + 1);
        ga_store(positions, DTYPE, written + __popc(keepers & lower_lanes), position);
      }
      written += __popc(keepers);
    }
  }
}

// ---- Making the last of several writes win ----

// Only the entries of `last` that the subscripts name are touched, however long the axis is.
#define WRITER_PARAMETERS const ga_axis axis, uint64_t *last, element *__restrict__ kept

GA_KERNEL forget_writers(WRITER_PARAMETERS) {
  for (int64_t k = ga_thread(); k < axis.count; k += ga_threads()) {
    const int64_t position = ga_position(axis.index, DTYPE, axis.extent, k);
    if (position != GA_NOWHERE) {
      last[position] = 0;
    }
  }
}

GA_KERNEL find_last_writers(WRITER_PARAMETERS) {
  for (int64_t k = ga_thread(); k < axis.count; k += ga_threads()) {
    const int64_t position = ga_position(axis.index, DTYPE, axis.extent, k);
    if (position != GA_NOWHERE) {
      atomicMax(&last[position], (uint64_t)k);
    }
  }
}

GA_KERNEL keep_last_writers(WRITER_PARAMETERS) {
  for (int64_t k = ga_thread(); k < axis.count; k += ga_threads()) {
    const int64_t position = ga_position(axis.index, DTYPE, axis.extent, k);
    const bool wins = position != GA_NOWHERE && last[position] == (uint64_t)k;
    ga_store(kept, DTYPE, k, wins ? (double)(position + 1) : GA_NA_F64);
  }
}
