// Finds the keys at some ranks a byte at a time, from the most significant. Each pass counts the
// digits of the keys that begin as some rank's key does, and the last block to finish chooses each
// rank's digit. Once a block's candidates are few it keeps them, and reads the array no more.
#include "cuda/kernels/keys.cu"

// Ranks whose keys begin alike are neighbours, and share the counts of the first of them.
struct rank_groups {
  key prefixes[GA_MOST_RANKS]; // past the last rank, the last one's
  int first_step;
};

// The first rank that has this prefix, if any has.
GA_RULE int group_of(const rank_groups &groups, key prefix) {
  int group = 0;
  for (int step = groups.first_step; step > 0; step /= 2) {
    group += groups.prefixes[group + step - 1] < prefix ? step : 0;
  }
  return group;
}

// A warp finds the digit of one rank's key.
GA_RULE void choose_digit(volatile ga_rank_search *search, const rank_groups &groups, int r,
                          int32_t rank, int place) {
  constexpr int share = GA_DIGITS / GA_WARP;
  const volatile int32_t *counts = search->counts[group_of(groups, groups.prefixes[r])];
  const int32_t passed = search->passed[r];
  int32_t own = 0;
  for (int k = 0; k < share; k++) {
    own += counts[ga_lane() * share + k];
  }
  int32_t below = passed + (ga_sum_through_lane(own) - own);
  if (rank < below || rank - below >= own) {
    return;
  }
  int digit = ga_lane() * share;
  while (rank - below >= counts[digit]) {
    below += counts[digit++];
  }
  const key prefix = groups.prefixes[r] | (key)digit << 8 * place;
  search->passed[r] = below;
  search->prefixes[r] = prefix;
  if (place == 0) {
    element value;
    ga_store_sorted(ga_sorting{}, &value, DTYPE, 0, prefix);
    search->found.values[r] = ga_load(&value, DTYPE, 0);
  }
}

// Whether every other block has finished with `counter`, which is then 0 again. Every thread must
// call it. In the last block, all that the others wrote beforehand can be read.
GA_RULE bool is_last_block(uint32_t *counter) {
  __threadfence();
  __syncthreads();
  const bool is_last = threadIdx.x == 0 && atomicInc(counter, gridDim.x - 1) == gridDim.x - 1;
  const bool is_in_last = __syncthreads_or(is_last);
  __threadfence();
  return is_in_last;
}

// Adds this block's candidates to `seen`.
GA_RULE void count_candidates(int32_t (*seen)[GA_DIGITS], const rank_groups &groups, int place,
                              const element *x, int64_t length, const ga_shortlists &lists,
                              int32_t *missing) {
  __shared__ int32_t listed;
  const bool is_first = place == places - 1;
  const key high_bytes = is_first ? 0 : largest_key << 8 * (place + 1);
  key *list = (key *)lists.keys + (int64_t)blockIdx.x * lists.room;
  const int32_t size = lists.sizes[blockIdx.x] - 1;
  const auto count = [&](key value) {
    const int group = group_of(groups, value & high_bytes);
    const bool is_candidate = groups.prefixes[group] == (value & high_bytes);
    if (is_candidate) {
      atomicAdd(&seen[group][digit_of(value, place)], 1);
    }
    return is_candidate;
  };
  if (threadIdx.x == 0) {
    listed = 0;
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < size; i += GA_BLOCK) {
    count(list[i]);
  }
  int32_t own_missing = 0;
  take_keys(ga_sorting{}, x, size < 0 ? length : 0, [&](key value) {
    own_missing += value == largest_key;
    if (count(value) && !is_first) {
      const int32_t i = atomicAdd(&listed, 1);
      if (i < lists.room) {
        list[i] = value;
      }
    }
  });
  if (is_first && own_missing > 0) {
    atomicAdd(missing, own_missing);
  }
  __syncthreads();
  if (threadIdx.x == 0 && size < 0 && !is_first && listed <= lists.room) {
    lists.sizes[blockIdx.x] = listed + 1;
  }
}

// Only a lone block can take several places in one launch.
GA_KERNEL narrow_ranks(const __grid_constant__ ga_ranks wanted, const element *__restrict__ x,
                       const int64_t length, const int first_place, const int last_place,
                       const ga_shortlists lists, ga_rank_search *search) {
  __shared__ rank_groups groups;
  __shared__ int32_t seen[GA_MOST_RANKS][GA_DIGITS];
  for (int place = first_place; place >= last_place; place--) {
    if (threadIdx.x < GA_MOST_RANKS) {
      const volatile uint64_t *prefixes = search->prefixes;
      groups.prefixes[threadIdx.x] = (key)prefixes[ga_smaller(threadIdx.x, wanted.count - 1)];
    }
    if (threadIdx.x == 0) {
      groups.first_step = (1 << (32 - __clz(wanted.count - 1))) / 2;
    }
    for (int r = 0; r < wanted.count; r++) {
      seen[r][threadIdx.x] = 0;
    }
    count_candidates(seen, groups, place, x, length, lists, &search->found.missing);
    for (int r = 0; r < wanted.count; r++) {
      if (seen[r][threadIdx.x] > 0) {
        atomicAdd(&search->counts[r][threadIdx.x], seen[r][threadIdx.x]);
      }
    }
    if (!is_last_block(&search->finished_blocks)) {
      return;
    }
    for (int r = threadIdx.x / GA_WARP; r < wanted.count; r += GA_WARPS) {
      choose_digit(search, groups, r, wanted.ranks[r], place);
    }
    __syncthreads();
    for (int r = 0; r < wanted.count; r++) {
      search->counts[r][threadIdx.x] = 0;
    }
  }
}
