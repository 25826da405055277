// Sorting keys, and selecting among them, on one thread and inside the cache.
#ifndef GA_CPU_KEYS_H
#define GA_CPU_KEYS_H

#include "cpu/cpu.h"

typedef struct {
  uint64_t *keys;
  int32_t *positions; // null when only values are wanted
} ga_entries;

static inline ga_entries ga_entries_from(ga_entries all, int64_t first) {
  return (ga_entries){all.keys + first, all.positions ? all.positions + first : NULL};
}

static inline int ga_bit_length(uint64_t x) {
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
}

// The least key, and through `range` how far the largest is above it.
uint64_t ga_least_key(const uint64_t *keys, int64_t count, uint64_t *range);

// A stable sort of `data`. `spare` has as much room.
void ga_sort_bucket(ga_entries data, ga_entries spare, int64_t count);

// Stores the elements that the keys stand for.
void ga_decode_keys(ga_sorting plan, const uint64_t *keys, ga_view to);

// A place in the rising order, from 0, and where its key is to be put.
typedef struct {
  int64_t rank;
  uint64_t *key;
} ga_wanted_key;

// For up to GA_MOST_RANKS ranks, which do not fall and are under `count`. They are destroyed, as
// the keys are.
void ga_select_keys(uint64_t *keys, uint64_t *spare, int64_t count, ga_wanted_key *wanted,
                    int wanted_count);

#endif
