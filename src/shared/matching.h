// The hash table behind match(). Each slot holds 0, or the position from 1 of the first element of
// the table with some key. A key that finds its slot taken tries the next.
#ifndef GA_SHARED_MATCHING_H
#define GA_SHARED_MATCHING_H

#include "shared/base.h"

// Equal for the elements that R matches: the two zeros do, and NA and NaN do not. `dtype` is GA_F64
// or GA_I32.
GA_RULE uint64_t ga_match_key(const void *data, ga_dtype dtype, int64_t i) {
  if (dtype != GA_F64) {
    return (uint32_t)((const int32_t *)data)[i];
  }
  const double x = ((const double *)data)[i];
  const double missing = ga_is_na(x) ? GA_NA_F64 : GA_NAN;
  return x == 0 ? 0 : ga_f64_bits(ga_missing_f64(x) ? missing : x);
}

// The table has 2^bits slots, of which under half are taken.
GA_RULE int ga_slot_bits(int64_t elements) {
  int bits = 2;
  while (((int64_t)1 << bits) <= 2 * elements) {
    bits++;
  }
  return bits;
}

// Whole doubles differ only in their high bits, and integers in their low ones, so both are mixed.
GA_RULE uint64_t ga_first_slot(uint64_t key, int bits) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15ull;
  const uint64_t mixed = (key ^ (key >> 32)) * golden_ratio;
  return ((mixed ^ (mixed >> 32)) * golden_ratio) >> (64 - bits);
}

GA_RULE uint64_t ga_next_slot(uint64_t slot, int bits) {
  return (slot + 1) & (((uint64_t)1 << bits) - 1);
}

// The key's position in the table, or NA. `slot` is its first.
GA_RULE int32_t ga_find_key(uint64_t key, uint64_t slot, const void *table, ga_dtype dtype,
                            const int32_t *slots, int bits) {
  while (slots[slot] != 0 && ga_match_key(table, dtype, slots[slot] - 1) != key) {
    slot = ga_next_slot(slot, bits);
  }
  return slots[slot] == 0 ? GA_NA_I32 : slots[slot];
}

#endif
