// Sorts and order statistics of many runs, each on one thread.
#include "cpu/keys.h"

#define SORTING_COST 32
#define SELECTING_COST 12

typedef struct {
  ga_sorting plan;
  ga_runs runs;
  ga_view x;
  ga_view ranks;
  ga_view result;
  // Each has room for all the runs, but a thread reuses that of its first, which is in its cache.
  ga_entries own;
  ga_entries spare;
} ordering;

GA_SPECIALISED void encode_as(ga_sorting plan, const void *x, ga_dtype dtype, int64_t count,
                              uint64_t *restrict keys) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    keys[i] = ga_sort_key(plan, x, dtype, i);
  }
}

GA_SIMD static void encode_run(const ordering *work, int64_t first, int64_t count, uint64_t *keys) {
  const void *x = ga_element(work->x.data, work->x.dtype, first);
  if (work->x.dtype == GA_F64) {
    encode_as(work->plan, x, GA_F64, count, keys);
  } else if (work->x.dtype == GA_F32) {
    encode_as(work->plan, x, GA_F32, count, keys);
  } else {
    encode_as(work->plan, x, GA_I32, count, keys);
  }
}

static ga_status find_room(ga_job *job, ordering *work) {
  const size_t count = (size_t)work->x.length;
  GA_TRY(ga_job_scratch(job, count * sizeof(uint64_t), (void **)&work->own.keys));
  GA_TRY(ga_job_scratch(job, count * sizeof(uint64_t), (void **)&work->spare.keys));
  if (work->plan.gives_positions) {
    GA_TRY(ga_job_scratch(job, count * sizeof(int32_t), (void **)&work->spare.positions));
  }
  return GA_OK;
}

// ---- Sorting ----

static uint32_t sort_range(const void *argument, int64_t begin, int64_t end) {
  const ordering *work = argument;
  const int64_t length = work->runs.length;
  const ga_entries spare = ga_entries_from(work->spare, begin * length);
  ga_entries own = ga_entries_from(work->own, begin * length);
  for (int64_t first = begin * length; first < end * length; first += length) {
    void *to = ga_element(work->result.data, work->result.dtype, first);
    encode_run(work, first, length, own.keys);
    own.positions = work->plan.gives_positions ? to : NULL;
    for (int64_t i = 0; own.positions && i < length; i++) {
      own.positions[i] = (int32_t)(first + i + 1);
    }
    ga_sort_bucket(own, spare, length);
    if (!own.positions) {
      ga_decode_keys(work->plan, own.keys, (ga_view){to, work->result.dtype, length});
    }
  }
  return 0;
}

ga_status ga_cpu_sort_runs(ga_job *job, ga_sorting plan, ga_runs runs, ga_view x, ga_view result) {
  ordering work = {.plan = plan, .runs = runs, .x = x, .result = result};
  GA_TRY(find_room(job, &work));
  return ga_cpu_parallel(runs.count, SORTING_COST * runs.length, sort_range, &work, NULL);
}

// ---- Selection ----

static void insert_wanted(ga_wanted_key *rising, int count, ga_wanted_key wanted) {
  for (; count > 0 && rising[count - 1].rank > wanted.rank; count--) {
    rising[count] = rising[count - 1];
  }
  rising[count] = wanted;
}

static void select_run(const ordering *work, int64_t run, uint64_t *keys, uint64_t *spare) {
  const int64_t first = ga_run_start(work->runs, run);
  const int64_t length = ga_run_start(work->runs, run + 1) - first;
  const int64_t each = work->result.length / work->runs.count;
  const int32_t *ranks = (const int32_t *)work->ranks.data + run * each % work->ranks.length;
  const bool sorts = each > GA_MOST_RANKS;
  uint64_t found[GA_MOST_RANKS] = {0};
  encode_run(work, first, length, keys);
  if (sorts) {
    ga_sort_bucket((ga_entries){keys, NULL}, (ga_entries){spare, NULL}, length);
  } else {
    ga_wanted_key wanted[GA_MOST_RANKS];
    int count = 0;
    for (int r = 0; r < each; r++) {
      if (ranks[r] <= length) {
        insert_wanted(wanted, count++, (ga_wanted_key){ranks[r] - 1, &found[r]});
      }
    }
    ga_select_keys(keys, spare, length, wanted, count);
  }
  for (int64_t r = 0; r < each; r++) {
    uint64_t key = ga_missing_key(work->plan, work->x.dtype);
    if (ranks[r] <= length) {
      key = sorts ? keys[ranks[r] - 1] : found[r];
    }
    ga_store_sorted(work->plan, work->result.data, work->result.dtype, run * each + r, key);
  }
}

static uint32_t select_range(const void *argument, int64_t begin, int64_t end) {
  const ordering *work = argument;
  const int64_t room = ga_run_start(work->runs, begin);
  for (int64_t run = begin; run < end; run++) {
    select_run(work, run, work->own.keys + room, work->spare.keys + room);
  }
  return 0;
}

ga_status ga_cpu_select_runs(ga_job *job, ga_runs runs, ga_view x, ga_view ranks, ga_view result) {
  ordering work = {.runs = runs, .x = x, .ranks = ranks, .result = result};
  GA_TRY(find_room(job, &work));
  const int64_t cost = SELECTING_COST * (x.length + result.length) / runs.count;
  return ga_cpu_parallel(runs.count, cost, select_range, &work, NULL);
}
