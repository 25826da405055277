// A stable radix sort from the least significant digit, which reads and writes each key once for
// each digit (Adinets and Merrill's Onesweep, 2022). One kernel counts all the digits beforehand.
// Then a block learns where its tile's keys go from the tallies of the tiles before it.
#include "cuda/kernels/keys.cu"

// Keys that a thread ranks for each tile.
constexpr int depth = GA_SORT_TILE / GA_BLOCK;

// `counts` is digits x places, and starts as zeros.
GA_KERNEL count_digits(const ga_sorting plan, const element *__restrict__ x, const int64_t length,
                       int32_t *counts) {
  __shared__ int32_t seen[places][GA_DIGITS];
  for (int place = 0; place < places; place++) {
    seen[place][threadIdx.x] = 0;
  }
  __syncthreads();
  take_keys(plan, x, length, [&](key value) {
#pragma unroll
    for (int place = 0; place < places; place++) {
      atomicAdd(&seen[place][digit_of(value, place)], 1);
    }
  });
  __syncthreads();
  for (int place = 0; place < places; place++) {
    if (seen[place][threadIdx.x] > 0) {
      atomicAdd(&counts[place * GA_DIGITS + threadIdx.x], seen[place][threadIdx.x]);
    }
  }
}

// The sum of `own` over the threads before this one in the block.
GA_RULE int32_t sum_before_thread(int32_t own) {
  __shared__ int32_t of_warp[GA_WARPS];
  int32_t sum = ga_sum_through_lane(own);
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
GA_RULE int32_t rank_in_warp(int32_t *seen, int digit) {
  const uint32_t alike = __match_any_sync(GA_ALL_LANES, digit);
  const int ahead = __popc(alike & ((1u << ga_lane()) - 1));
  const int32_t earlier = seen[digit];
  __syncwarp();
  if (ahead == 0) {
    seen[digit] = earlier + __popc(alike);
  }
  __syncwarp();
  return earlier + ahead;
}

// A tally is first 1 more than the tile's own count of a digit, and then, with this bit, the count
// of that tile and all before it. Being one word, it needs no fence.
constexpr uint32_t is_running = 1u << 31;

// How many keys of this thread's digit are in the tiles before `tile`.
GA_RULE uint32_t count_before(const uint32_t *tallies, int64_t tile) {
  uint32_t count = 0;
  for (int64_t earlier = tile - 1; earlier >= 0; earlier--) {
    const uint32_t tally = ga_await(tallies + earlier * GA_DIGITS + threadIdx.x);
    if (tally & is_running) {
      return count + (tally - is_running);
    }
    count += tally - 1;
  }
  return count;
}

// The first pass reads elements. Past the end is the largest key, which stays last in its tile.
GA_RULE void load_keys(key (&loaded)[depth], ga_sorting plan, bool is_first, const key *keys,
                       int first, int count) {
  if (is_first) {
    element elements[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      elements[d] = first + d * GA_WARP < count ? ((const element *)keys)[first + d * GA_WARP] : 0;
    }
#pragma unroll
    for (int d = 0; d < depth; d++) {
      const key value = (key)ga_sort_key(plan, elements, DTYPE, d);
      loaded[d] = first + d * GA_WARP < count ? value : largest_key;
    }
    return;
  }
#pragma unroll
  for (int d = 0; d < depth; d++) {
    loaded[d] = first + d * GA_WARP < count ? keys[first + d * GA_WARP] : largest_key;
  }
}

// A tile is first put in order in shared memory, so that neighbouring threads write neighbours. The
// last pass writes only what was asked for: elements, or positions.
GA_KERNEL move_keys(const ga_sorting plan, const ga_sort_pass pass, const int64_t length,
                    const key *__restrict__ keys, const int32_t *__restrict__ positions,
                    key *__restrict__ moved_keys, int32_t *__restrict__ moved_positions) {
  __shared__ int32_t of_warp[GA_WARPS][GA_DIGITS];
  __shared__ int32_t tile_to_array[GA_DIGITS];
  __shared__ key tile_keys[GA_SORT_TILE];
  __shared__ int32_t tile_positions[GA_SORT_TILE];
  const int warp = threadIdx.x / GA_WARP;
  const int own_digit = threadIdx.x;
  const int first = warp * depth * GA_WARP + ga_lane();
  const int32_t digit_start = sum_before_thread(pass.counts[own_digit]);
  for (int64_t tile = ga_take_ticket(pass.tickets); tile * GA_SORT_TILE < length;
       tile = ga_take_ticket(pass.tickets)) {
    const int32_t origin = (int32_t)(tile * GA_SORT_TILE);
    const int count = (int)ga_smaller(GA_SORT_TILE, length - origin);
    key loaded[depth];
    load_keys(loaded, plan, pass.place == 0, keys + origin, first, count);
    for (int digit = ga_lane(); digit < GA_DIGITS; digit += GA_WARP) {
      of_warp[warp][digit] = 0;
    }
    __syncwarp();
    int32_t ranks[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      ranks[d] = rank_in_warp(of_warp[warp], digit_of(loaded[d], pass.place));
    }
    __syncthreads();

    int32_t total = 0;
    for (int w = 0; w < GA_WARPS; w++) {
      total += of_warp[w][own_digit];
    }
    volatile uint32_t *own_tally = pass.tallies + tile * GA_DIGITS + own_digit;
    *own_tally = (uint32_t)total + 1;
    const int32_t start_in_tile = sum_before_thread(total);
    int32_t next = start_in_tile;
    for (int w = 0; w < GA_WARPS; w++) {
      const int32_t own = of_warp[w][own_digit];
      of_warp[w][own_digit] = next;
      next += own;
    }
    __syncthreads();

#pragma unroll
    for (int d = 0; d < depth; d++) {
      const int i = first + d * GA_WARP;
      const int32_t in_tile = of_warp[warp][digit_of(loaded[d], pass.place)] + ranks[d];
      tile_keys[in_tile] = loaded[d];
      if (plan.gives_positions && i < count) {
        tile_positions[in_tile] = pass.place == 0 ? origin + i + 1 : positions[origin + i];
      }
    }
    const uint32_t before = count_before(pass.tallies, tile);
    *own_tally = is_running | (before + (uint32_t)total);
    pass.next_tallies[tile * GA_DIGITS + own_digit] = 0;
    tile_to_array[own_digit] = digit_start + (int32_t)before - start_in_tile;
    __syncthreads();

    for (int i = threadIdx.x; i < count; i += GA_BLOCK) {
      const key value = tile_keys[i];
      const int32_t in_array = tile_to_array[digit_of(value, pass.place)] + i;
      if (plan.gives_positions) {
        moved_positions[in_array] = tile_positions[i];
      }
      if (pass.place < places - 1) {
        moved_keys[in_array] = value;
      } else if (!plan.gives_positions) {
        ga_store_sorted(plan, moved_keys, DTYPE, in_array, value);
      }
    }
  }
}
