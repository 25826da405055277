// A stable radix sort from the most significant digit. The threads first deal the keys into
// buckets that a sample has made of about one size. Each bucket is then sorted inside the cache,
// with digits cut to the range of its own keys, so that skewed data needs no more passes.
#include <string.h>

#include "cpu/cpu.h"

#define MOST_BUCKETS 1024
#define LEAST_BUCKET 8192

// The sample is counted into this many cells, and each cell belongs to one bucket.
#define CELL_BITS 16
#define CELLS (1 << CELL_BITS)
#define SAMPLE_STEP 61

// Up to this many keys, insertion is quicker than another digit.
#define FEW 24

// One digit is enough for a bucket of up to 2^WIDEST_DIGIT keys.
#define WIDEST_DIGIT 14

#define TILE 512
#define KEY_COST 16

typedef struct {
  uint64_t *keys;
  int32_t *positions; // null when only values are wanted
} entries;

static entries entries_from(entries all, int64_t first) {
  return (entries){all.keys + first, all.positions ? all.positions + first : NULL};
}

static int bit_length(uint64_t x) {
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
}

// ---- One bucket ----

// Copies while it sorts, so `to` may be `from` or elsewhere.
GA_SPECIALISED void insert_as(entries from, entries to, int64_t count, bool positioned) {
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

static void insertion_sort(entries from, entries to, int64_t count) {
  if (from.positions) {
    insert_as(from, to, count, true);
    return;
  }
  insert_as(from, to, ga_smaller(count, 2), false);
  if (count > 2) {
    insert_keys(from.keys, to.keys, count);
  }
}

// The least key, and through `range` how far the largest is above it.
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

// Each level takes at least five of a key's bits, which bounds the recursion.
static void sort_bucket(entries data, entries spare, int64_t count) {
  if (count <= FEW) {
    insertion_sort(data, data, count);
    return;
  }
  uint64_t range = 0;
  const uint64_t least = least_key(data.keys, count, &range);
  if (range == 0) {
    return;
  }
  const int size = bit_length((uint64_t)count);
  const int width = size <= WIDEST_DIGIT ? size : (int)ga_smaller(size - 9, 11);
  const int shift = (int)ga_larger(bit_length(range) - width, 0);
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
      sort_bucket(entries_from(spare, first), entries_from(data, first), next[digit] - first);
    }
  }
  insertion_sort(spare, data, count);
}

// ---- Dealing into buckets ----

typedef struct {
  ga_sorting plan;
  ga_view x;
  ga_view result;
  entries dealt;
  entries spare;
  int buckets;
  int64_t parts;
  uint64_t least;      // of the sample
  int shift;           // from a key's distance above that to its cell
  uint32_t *bucket_of; // each cell
  int32_t *next;       // buckets x parts: counts, then where each part writes
} sorting;

GA_SPECIALISED void encode_as(const sorting *work, ga_dtype dtype, int64_t first, int count,
                              uint64_t *restrict keys, uint32_t *restrict cells) {
  const ga_sorting plan = work->plan;
  const void *x = work->x.data;
  const uint64_t least = work->least;
  const int shift = work->shift;
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const uint64_t key = ga_sort_key(plan, x, dtype, first + i);
    const uint64_t cell = key < least ? 0 : (key - least) >> shift;
    keys[i] = key;
    cells[i] = (uint32_t)(cell < CELLS ? cell : CELLS - 1);
  }
}

GA_SIMD static void encode(const sorting *work, int64_t first, int count, uint64_t *keys,
                           uint32_t *cells) {
  if (work->x.dtype == GA_F64) {
    encode_as(work, GA_F64, first, count, keys, cells);
  } else if (work->x.dtype == GA_F32) {
    encode_as(work, GA_F32, first, count, keys, cells);
  } else {
    encode_as(work, GA_I32, first, count, keys, cells);
  }
}

// Missing values are left out of the range, and fall in the cell at their end of it.
static void choose_buckets(sorting *work) {
  const uint64_t missing = ga_missing_key(work->plan, work->x.dtype);
  uint64_t *sample = work->dealt.keys;
  int64_t count = 0;
  for (int64_t i = 0; i < work->x.length; i += SAMPLE_STEP) {
    sample[count] = ga_sort_key(work->plan, work->x.data, work->x.dtype, i);
    count += sample[count] != missing;
  }
  uint64_t range = 0;
  work->least = least_key(sample, count, &range);
  work->shift = (int)ga_larger(bit_length(range) - CELL_BITS, 0);
  memset(work->bucket_of, 0, CELLS * sizeof *work->bucket_of);
  for (int64_t i = 0; i < count; i++) {
    work->bucket_of[(sample[i] - work->least) >> work->shift]++;
  }
  int64_t before = 0;
  for (int cell = 0; cell < CELLS; cell++) {
    const uint32_t own = work->bucket_of[cell];
    work->bucket_of[cell] = (uint32_t)(before * work->buckets / (count + 1));
    before += own;
  }
}

GA_SPECIALISED void visit_part(const sorting *work, int64_t part, bool writes) {
  const int64_t end = work->x.length * (part + 1) / work->parts;
  const entries dealt = work->dealt;
  const uint32_t *bucket_of = work->buckets > 1 ? work->bucket_of : NULL;
  int32_t *next = work->next + work->buckets * part;
  uint64_t keys[TILE];
  uint32_t cells[TILE];
  for (int64_t first = work->x.length * part / work->parts; first < end; first += TILE) {
    const int count = (int)ga_smaller(TILE, end - first);
    encode(work, first, count, keys, cells);
    for (int i = 0; i < count; i++) {
      const int32_t place = next[bucket_of ? bucket_of[cells[i]] : 0]++;
      if (writes) {
        dealt.keys[place] = keys[i];
      }
      if (writes && dealt.positions) {
        dealt.positions[place] = (int32_t)(first + i + 1);
      }
    }
  }
}

static uint32_t count_parts(const void *argument, int64_t begin, int64_t end) {
  for (int64_t part = begin; part < end; part++) {
    visit_part(argument, part, false);
  }
  return 0;
}

static uint32_t deal_parts(const void *argument, int64_t begin, int64_t end) {
  for (int64_t part = begin; part < end; part++) {
    visit_part(argument, part, true);
  }
  return 0;
}

static ga_status deal(sorting *work) {
  const int64_t cost = 2 * work->x.length / work->parts;
  memset(work->next, 0, (size_t)(work->buckets * work->parts) * sizeof *work->next);
  if (work->buckets > 1) {
    choose_buckets(work);
    GA_TRY(ga_cpu_parallel(work->parts, cost, count_parts, work, NULL));
  }
  int32_t before = 0;
  for (int bucket = 0; bucket < work->buckets; bucket++) {
    for (int64_t part = 0; part < work->parts; part++) {
      const int32_t own = work->next[bucket + work->buckets * part];
      work->next[bucket + work->buckets * part] = before;
      before += own;
    }
  }
  return ga_cpu_parallel(work->parts, cost, deal_parts, work, NULL);
}

// ---- Finishing ----

GA_SPECIALISED void decode_as(ga_sorting plan, const uint64_t *keys, int64_t count,
                              void *restrict to, ga_dtype dtype) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    ga_store_sorted(plan, to, dtype, i, keys[i]);
  }
}

GA_SIMD static uint32_t sort_buckets(const void *argument, int64_t begin, int64_t end) {
  const sorting *work = argument;
  // After the deal, the last part's places are the buckets' ends.
  const int32_t *ends = work->next + work->buckets * (work->parts - 1);
  for (int64_t bucket = begin; bucket < end; bucket++) {
    const int64_t first = bucket == 0 ? 0 : ends[bucket - 1];
    const int64_t count = ends[bucket] - first;
    const entries data = entries_from(work->dealt, first);
    sort_bucket(data, entries_from(work->spare, first), count);
    void *to = ga_element(work->result.data, work->result.dtype, first);
    if (work->result.dtype == GA_F64) {
      decode_as(work->plan, data.keys, count, to, GA_F64);
    } else if (!work->plan.gives_positions) {
      decode_as(work->plan, data.keys, count, to, work->result.dtype);
    }
  }
  return 0;
}

// The result's own memory serves where it can: for the positions, or as room for keys.
static ga_status find_memory(ga_job *job, sorting *work) {
  const size_t count = (size_t)work->x.length;
  work->spare.keys = work->result.data;
  GA_TRY(ga_job_scratch(job, count * sizeof(uint64_t), (void **)&work->dealt.keys));
  if (work->result.dtype != GA_F64) {
    GA_TRY(ga_job_scratch(job, count * sizeof(uint64_t), (void **)&work->spare.keys));
  }
  if (work->plan.gives_positions) {
    work->dealt.positions = work->result.data;
    GA_TRY(ga_job_scratch(job, count * sizeof(int32_t), (void **)&work->spare.positions));
  }
  if (work->buckets > 1) {
    GA_TRY(ga_job_scratch(job, CELLS * sizeof(uint32_t), (void **)&work->bucket_of));
  }
  return ga_job_scratch(job, (size_t)(work->buckets * work->parts) * sizeof(int32_t),
                        (void **)&work->next);
}

ga_status ga_cpu_sort(ga_job *job, ga_sorting plan, ga_view x, ga_view result) {
  sorting work = {.plan = plan, .x = x, .result = result, .buckets = 1, .parts = 1};
  if (x.length >= 4 * LEAST_BUCKET) {
    work.buckets = (int)ga_smaller(x.length / LEAST_BUCKET, MOST_BUCKETS);
    work.parts = 4 * (int64_t)ga_cpu_threads();
  }
  GA_TRY(find_memory(job, &work));
  GA_TRY(deal(&work));
  return ga_cpu_parallel(work.buckets, KEY_COST * x.length / work.buckets, sort_buckets, &work,
                         NULL);
}
