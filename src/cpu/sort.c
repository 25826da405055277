// A stable radix sort from the most significant digit. The threads first deal the keys into
// buckets that a sample has made of about one size. Each bucket is then sorted inside the cache,
// with digits cut to the range of its own keys, so that skewed data needs no more passes.
#include <string.h>

#include "cpu/keys.h"

#define MOST_BUCKETS 1024
#define LEAST_BUCKET 8192

// The sample is counted into this many cells, and each cell belongs to one bucket.
#define CELL_BITS 16
#define CELLS (1 << CELL_BITS)
#define SAMPLE_STEP 61

#define TILE 512
#define KEY_COST 16

// ---- Dealing into buckets ----

typedef struct {
  ga_sorting plan;
  ga_view x;
  ga_view result;
  ga_entries dealt;
  ga_entries spare;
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
  work->least = ga_least_key(sample, count, &range);
  work->shift = (int)ga_larger(ga_bit_length(range) - CELL_BITS, 0);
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
  const ga_entries dealt = work->dealt;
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

static uint32_t sort_buckets(const void *argument, int64_t begin, int64_t end) {
  const sorting *work = argument;
  // After the deal, the last part's places are the buckets' ends.
  const int32_t *ends = work->next + work->buckets * (work->parts - 1);
  for (int64_t bucket = begin; bucket < end; bucket++) {
    const int64_t first = bucket == 0 ? 0 : ends[bucket - 1];
    const int64_t count = ends[bucket] - first;
    const ga_entries data = ga_entries_from(work->dealt, first);
    ga_sort_bucket(data, ga_entries_from(work->spare, first), count);
    void *to = ga_element(work->result.data, work->result.dtype, first);
    if (!work->plan.gives_positions) {
      ga_decode_keys(work->plan, data.keys, (ga_view){to, work->result.dtype, count});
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
