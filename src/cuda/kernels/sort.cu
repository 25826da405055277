// A stable radix sort from the least significant digit. For each digit, every block counts its
// stretch of the keys, the counts become starting places, and the blocks move their keys there.
#include "cuda/kernels/common.cu"
#include "shared/sorting.h"

static_assert(GA_DIGITS == GA_BLOCK, "each thread of a block looks after one digit");

// A key is as wide as its element.
template <int bytes>
struct key_of {
  typedef uint32_t type;
};

template <>
struct key_of<8> {
  typedef uint64_t type;
};

typedef key_of<sizeof(element)>::type key;

// Keys that a thread ranks for each tile.
constexpr int depth = GA_SORT_TILE / GA_BLOCK;

GA_RULE int digit_of(key value, int shift) {
  return (int)(value >> shift) & (GA_DIGITS - 1);
}

GA_KERNEL encode(const ga_sorting plan, const element *__restrict__ x, const int64_t length,
                 key *__restrict__ keys, int32_t *__restrict__ positions) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    keys[i] = (key)ga_sort_key(plan, x, DTYPE, i);
    if (positions) {
      positions[i] = (int32_t)(i + 1);
    }
  }
}

GA_KERNEL decode(const ga_sorting plan, const key *__restrict__ keys, const int64_t length,
                 element *__restrict__ out) {
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    ga_store_sorted(plan, out, DTYPE, i, keys[i]);
  }
}

// `counts` is blocks x digits, then a total for each digit. The positions may be null.
#define PASS_PARAMETERS                                                                            \
  const key *__restrict__ keys, const int32_t *__restrict__ positions, const int64_t length,       \
      const int64_t stretch, const int64_t blocks, const int shift, int32_t *counts,               \
      key *__restrict__ moved_keys, int32_t *__restrict__ moved_positions

GA_KERNEL count_digits(PASS_PARAMETERS) {
  __shared__ int32_t seen[GA_DIGITS];
  seen[threadIdx.x] = 0;
  __syncthreads();
  const int64_t end = ga_smaller((blockIdx.x + 1) * stretch, length);
#pragma unroll 4
  for (int64_t i = blockIdx.x * stretch + threadIdx.x; i < end; i += GA_BLOCK) {
    atomicAdd(&seen[digit_of(keys[i], shift)], 1);
  }
  __syncthreads();
  counts[blockIdx.x + blocks * threadIdx.x] = seen[threadIdx.x];
}

// The sum of `own` over this lane and those before it.
GA_RULE int32_t sum_through_lane(int32_t own) {
  for (int distance = 1; distance < GA_WARP; distance *= 2) {
    const int32_t earlier = __shfl_up_sync(GA_ALL_LANES, own, distance);
    own += ga_lane() >= distance ? earlier : 0;
  }
  return own;
}

// A warp turns one digit's counts into the sums of those of the blocks before.
GA_KERNEL scan_counts(PASS_PARAMETERS) {
  for (int64_t digit = ga_warp(); digit < GA_DIGITS; digit += ga_warps()) {
    int32_t carried = 0;
    for (int64_t first = 0; first < blocks; first += GA_WARP) {
      const int64_t block = first + ga_lane();
      const int32_t own = block < blocks ? counts[block + blocks * digit] : 0;
      const int32_t through = sum_through_lane(own);
      if (block < blocks) {
        counts[block + blocks * digit] = carried + through - own;
      }
      carried += __shfl_sync(GA_ALL_LANES, through, GA_WARP - 1);
    }
    if (ga_lane() == 0) {
      counts[blocks * GA_DIGITS + digit] = carried;
    }
  }
}

// The sum of `own` over the threads before this one in the block.
GA_RULE int32_t sum_before_thread(int32_t own) {
  __shared__ int32_t of_warp[GA_WARPS];
  int32_t sum = sum_through_lane(own);
  if (ga_lane() == GA_WARP - 1) {
    of_warp[threadIdx.x / GA_WARP] = sum;
  }
  __syncthreads();
  for (int warp = 0; warp < (int)threadIdx.x / GA_WARP; warp++) {
    sum += of_warp[warp];
  }
  __syncthreads();
  return sum - own;
}

// How many keys of this digit the warp has met before this one. `seen` is the warp's own count.
// Keys past the end have a digit of their own, and are not counted.
GA_RULE int32_t rank_in_warp(int32_t *seen, int digit) {
  const uint32_t alike = __match_any_sync(GA_ALL_LANES, digit);
  const int ahead = __popc(alike & ((1u << ga_lane()) - 1));
  const int32_t earlier = digit < GA_DIGITS ? seen[digit] : 0;
  __syncwarp();
  if (ahead == 0 && digit < GA_DIGITS) {
    seen[digit] = earlier + __popc(alike);
  }
  __syncwarp();
  return earlier + ahead;
}

// A tile is first put in order in shared memory, so that neighbouring threads write neighbours.
GA_KERNEL move_keys(PASS_PARAMETERS) {
  __shared__ int32_t of_warp[GA_WARPS][GA_DIGITS];
  __shared__ int32_t tile_to_array[GA_DIGITS];
  __shared__ key tile_keys[GA_SORT_TILE];
  __shared__ int32_t tile_positions[GA_SORT_TILE];
  const int warp = threadIdx.x / GA_WARP;
  const int own_digit = threadIdx.x;
  int32_t next = sum_before_thread(counts[blocks * GA_DIGITS + own_digit]) +
                 counts[blockIdx.x + blocks * own_digit];
  const int64_t end = ga_smaller((blockIdx.x + 1) * stretch, length);
  for (int64_t tile = blockIdx.x * stretch; tile < end; tile += GA_SORT_TILE) {
    for (int w = 0; w < GA_WARPS; w++) {
      of_warp[w][own_digit] = 0;
    }
    __syncthreads();

    const int64_t first = tile + warp * depth * GA_WARP + ga_lane();
    key loaded[depth];
    int32_t ranks[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      loaded[d] = first + d * GA_WARP < end ? keys[first + d * GA_WARP] : 0;
    }
#pragma unroll
    for (int d = 0; d < depth; d++) {
      const int digit = first + d * GA_WARP < end ? digit_of(loaded[d], shift) : GA_DIGITS;
      ranks[d] = rank_in_warp(of_warp[warp], digit);
    }
    __syncthreads();

    int32_t total = 0;
    for (int w = 0; w < GA_WARPS; w++) {
      total += of_warp[w][own_digit];
    }
    int32_t place = sum_before_thread(total);
    tile_to_array[own_digit] = next - place;
    next += total;
    for (int w = 0; w < GA_WARPS; w++) {
      const int32_t own = of_warp[w][own_digit];
      of_warp[w][own_digit] = place;
      place += own;
    }
    __syncthreads();

#pragma unroll
    for (int d = 0; d < depth; d++) {
      if (first + d * GA_WARP < end) {
        const int32_t in_tile = of_warp[warp][digit_of(loaded[d], shift)] + ranks[d];
        tile_keys[in_tile] = loaded[d];
        tile_positions[in_tile] = positions ? positions[first + d * GA_WARP] : 0;
      }
    }
    __syncthreads();

    for (int i = threadIdx.x; i < GA_SORT_TILE && tile + i < end; i += GA_BLOCK) {
      const int32_t in_array = tile_to_array[digit_of(tile_keys[i], shift)] + i;
      moved_keys[in_array] = tile_keys[i];
      if (positions) {
        moved_positions[in_array] = tile_positions[i];
      }
    }
  }
}
