// Both go from the most significant digit, with digits cut to the range of the keys in hand.
#include "cpu/keys.h"

// Up to this many keys, insertion is quicker than another digit.
#define FEW 24

// One digit is enough for a bucket of up to 2^WIDEST_DIGIT keys.
#define WIDEST_DIGIT 14

// A selection's digit has this many bits at most, and a value for every few keys.
#define WIDEST_SELECTING_DIGIT 11
#define KEYS_FOR_DIGIT_BITS 2

// Up to this many keys are all compared with each other, so many at a time.
#define FEW_TO_SELECT 48
#define LANES 16

// Vectors compare only signed numbers.
#define SIGN_BIT (1ull << 63)

// ---- Sorting ----

// Copies while it sorts, so `to` may be `from` or elsewhere.
GA_SPECIALISED void insert_as(ga_entries from, ga_entries to, int64_t count, bool positioned) {
  for (int64_t i = 0; i < count; i++) {
    const uint64_t key = from.keys[i];
    const int32_t position = positioned ? from.positions[i] : 0;
    int64_t place = i;
    for (; place > 0 && to.keys[place - 1] > key; place--) {
      to.keys[place] = to.keys[place - 1];
      if (positioned) {
        to.positions[place] = to.positions[place - 1];
      }
    }
    to.keys[place] = key;
    if (positioned) {
      to.positions[place] = position;
    }
  }
}

// Most keys that are out of place belong one or two back, which needs no branch to mispredict.
static void insert_keys(const uint64_t *from, uint64_t *to, int64_t count) {
  uint64_t second = to[0];
  uint64_t largest = to[1];
  for (int64_t i = 2; i < count; i++) {
    const uint64_t key = from[i];
    const uint64_t lower = key < largest ? key : largest;
    largest = key < largest ? largest : key;
    const uint64_t third = lower < second ? lower : second;
    second = lower < second ? second : lower;
    int64_t place = i - 2;
    for (; place > 0 && to[place - 1] > third; place--) {
      to[place] = to[place - 1];
    }
    to[place] = third;
  }
  to[count - 2] = second;
  to[count - 1] = largest;
}

static void insertion_sort(ga_entries from, ga_entries to, int64_t count) {
  if (from.positions) {
    insert_as(from, to, count, true);
    return;
  }
  insert_as(from, to, ga_smaller(count, 2), false);
  if (count > 2) {
    insert_keys(from.keys, to.keys, count);
  }
}

GA_SIMD static uint64_t least_key(const uint64_t *keys, int64_t count, uint64_t *range) {
  uint64_t least = UINT64_MAX;
  uint64_t largest = 0;
#pragma omp simd reduction(min : least) reduction(max : largest)
  for (int64_t i = 0; i < count; i++) {
    least = keys[i] < least ? keys[i] : least;
    largest = keys[i] > largest ? keys[i] : largest;
  }
  *range = largest - least;
  return least;
}

uint64_t ga_least_key(const uint64_t *keys, int64_t count, uint64_t *range) {
  return least_key(keys, count, range);
}

// Each level takes at least five of a key's bits, which bounds the recursion.
void ga_sort_bucket(ga_entries data, ga_entries spare, int64_t count) {
  if (count <= FEW) {
    insertion_sort(data, data, count);
    return;
  }
  uint64_t range = 0;
  const uint64_t least = ga_least_key(data.keys, count, &range);
  if (range == 0) {
    return;
  }
  const int size = ga_bit_length((uint64_t)count);
  const int width = size <= WIDEST_DIGIT ? size : (int)ga_smaller(size - 9, 11);
  const int shift = (int)ga_larger(ga_bit_length(range) - width, 0);
  const int digits = (int)(range >> shift) + 1;
  int32_t next[digits + 1];
  memset(next, 0, sizeof next);
  for (int64_t i = 0; i < count; i++) {
    next[((data.keys[i] - least) >> shift) + 1]++;
  }
  int32_t longest = 0;
  for (int digit = 1; digit <= digits; digit++) {
    longest = next[digit] > longest ? next[digit] : longest;
    next[digit] += next[digit - 1];
  }
  for (int64_t i = 0; i < count; i++) {
    const int32_t place = next[(data.keys[i] - least) >> shift]++;
    spare.keys[place] = data.keys[i];
    if (data.positions) {
      spare.positions[place] = data.positions[i];
    }
  }
  for (int digit = 0, first = 0; longest > FEW && digit < digits; first = next[digit++]) {
    if (next[digit] - first > FEW) {
      ga_sort_bucket(ga_entries_from(spare, first), ga_entries_from(data, first),
                     next[digit] - first);
    }
  }
  insertion_sort(spare, data, count);
}

GA_SPECIALISED void decode_as(ga_sorting plan, const uint64_t *keys, int64_t count,
                              void *restrict to, ga_dtype dtype) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    ga_store_sorted(plan, to, dtype, i, keys[i]);
  }
}

GA_SIMD static void decode(ga_sorting plan, const uint64_t *keys, ga_view to) {
  if (to.dtype == GA_F64) {
    decode_as(plan, keys, to.length, to.data, GA_F64);
  } else {
    decode_as(plan, keys, to.length, to.data, to.dtype);
  }
}

void ga_decode_keys(ga_sorting plan, const uint64_t *keys, ga_view to) {
  decode(plan, keys, to);
}

// ---- Selection ----

// A key's rank is the number of smaller ones, which can be counted with no branch to mispredict.
GA_SIMD static void select_among_few(const uint64_t *keys, int count, const ga_wanted_key *wanted,
                                     int wanted_count) {
  int64_t smaller[FEW_TO_SELECT] = {0};
  int64_t own[FEW_TO_SELECT] = {0};
  for (int i = 0; i < count; i++) {
    own[i] = (int64_t)(keys[i] ^ SIGN_BIT);
  }
  for (int first = 0; first < count; first += LANES) {
    int64_t counts[LANES] = {0};
    for (int j = 0; j < count; j++) {
#pragma omp simd
      for (int i = 0; i < LANES; i++) {
        counts[i] += own[j] < own[first + i];
      }
    }
    memcpy(smaller + first, counts, sizeof counts);
  }
  for (int r = 0; r < wanted_count; r++) {
    int64_t largest = INT64_MIN;
#pragma omp simd reduction(max : largest)
    for (int i = 0; i < count; i++) {
      const int64_t candidate = smaller[i] <= wanted[r].rank ? own[i] : INT64_MIN;
      largest = candidate > largest ? candidate : largest;
    }
    *wanted[r].key = (uint64_t)largest ^ SIGN_BIT;
  }
}

typedef struct {
  int digit;
  int wanted_count;
  int32_t start; // of its keys, among those that are kept
  int32_t count;
} kept_digit;

// Lists the digits that hold the ranks, and makes each rank one within its digit.
static int keep_digits(const int32_t *counts, ga_wanted_key *wanted, int wanted_count,
                       kept_digit *kept) {
  int kept_count = 0;
  int32_t start = 0;
  int64_t before = 0;
  for (int digit = 0, r = 0; r < wanted_count; before += counts[digit++]) {
    const int first = r;
    for (; r < wanted_count && wanted[r].rank < before + counts[digit]; r++) {
      wanted[r].rank -= before;
    }
    if (r > first) {
      kept[kept_count++] = (kept_digit){digit, r - first, start, counts[digit]};
      start += counts[digit];
    }
  }
  return kept_count;
}

// A key that is not kept is written too, since that needs no branch. It goes where the next will.
static void deal_kept(uint64_t *keys, int64_t count, uint64_t least, int shift,
                      const kept_digit *kept, int kept_count, uint64_t *to) {
  if (kept_count > 1) {
    uint8_t is_kept[1 << WIDEST_SELECTING_DIGIT];
    memset(is_kept, 0, sizeof is_kept);
    for (int k = 0; k < kept_count; k++) {
      is_kept[kept[k].digit] = 1;
    }
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
      const uint64_t key = keys[i];
      keys[left] = key;
      left += is_kept[(key - least) >> shift];
    }
  }
  for (int k = 0; k < kept_count; k++) {
    uint64_t *next = to + kept[k].start;
    const uint64_t *end = next + kept[k].count;
    const uint64_t digit = (uint64_t)kept[k].digit;
    for (int64_t i = 0; next < end; i++) {
      const uint64_t key = keys[i];
      *next = key;
      next += (key - least) >> shift == digit;
    }
  }
}

// Only the keys whose digits hold a rank are kept. Each level takes at least four of their bits.
void ga_select_keys(uint64_t *keys, uint64_t *spare, int64_t count, ga_wanted_key *wanted,
                    int wanted_count) {
  if (wanted_count == 0) {
    return;
  }
  if (count <= FEW_TO_SELECT) {
    select_among_few(keys, (int)count, wanted, wanted_count);
    return;
  }
  uint64_t range = 0;
  const uint64_t least = ga_least_key(keys, count, &range);
  if (range == 0) {
    for (int r = 0; r < wanted_count; r++) {
      *wanted[r].key = least;
    }
    return;
  }
  const int width =
      (int)ga_smaller(ga_bit_length((uint64_t)count) - KEYS_FOR_DIGIT_BITS, WIDEST_SELECTING_DIGIT);
  const int shift = (int)ga_larger(ga_bit_length(range) - width, 0);
  const int digits = (int)(range >> shift) + 1;
  int32_t counts[digits];
  memset(counts, 0, sizeof counts);
  for (int64_t i = 0; i < count; i++) {
    counts[(keys[i] - least) >> shift]++;
  }
  kept_digit kept[GA_MOST_RANKS];
  kept[0] = (kept_digit){0};
  const int kept_count = keep_digits(counts, wanted, wanted_count, kept);
  deal_kept(keys, count, least, shift, kept, kept_count, spare);
  for (int k = 0; k < kept_count; k++) {
    ga_select_keys(spare + kept[k].start, keys + kept[k].start, kept[k].count, wanted,
                   kept[k].wanted_count);
    wanted += kept[k].wanted_count;
  }
}
