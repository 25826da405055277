// Order statistics. One pass counts the keys in bins, a second takes the elements of the bins that
// hold the ranks, and only those are sorted.
#include "cpu/cpu.h"

// Fewer elements than this are simply sorted.
#define LEAST_LENGTH 4096

// The bins span the keys of a sample, with any others at the ends. A part has some for each 16
// keys.
#define SAMPLE 512
#define MOST_BINS 65536
#define KEYS_FOR_BIN 16

#define LEAST_PART 65536
#define TILE 256

typedef struct {
  ga_view x;
  int64_t parts;
  uint64_t low;
  int shift;
  int64_t bins;    // and after them one for the missing
  int32_t *counts; // for each part, those of its bins
  bool *is_wanted; // for each bin
  int64_t *starts; // where each part's candidates go
  ga_view candidates;
} selecting;

static const ga_sorting rising = {0};

static void choose_bins(selecting *work) {
  const ga_view x = work->x;
  uint64_t high = 0;
  work->low = ga_largest_key(x.dtype);
  for (int64_t i = 0; i < SAMPLE; i++) {
    const uint64_t key = ga_sort_key(rising, x.data, x.dtype, i * (x.length - 1) / (SAMPLE - 1));
    if (key != ga_missing_key(rising, x.dtype)) {
      work->low = key < work->low ? key : work->low;
      high = key > high ? key : high;
    }
  }
  work->bins = ga_smaller(x.length / work->parts / KEYS_FOR_BIN, MOST_BINS);
  while (high > work->low && (high - work->low) >> work->shift >= (uint64_t)work->bins) {
    work->shift++;
  }
}

GA_SPECIALISED void find_bins_of(const selecting *work, ga_dtype dtype, int64_t first,
                                 int64_t count, uint32_t *bins) {
  const void *data = work->x.data;
  const uint64_t low = work->low;
  const uint64_t last = (uint64_t)work->bins - 1;
  const int shift = work->shift;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    const uint64_t key = ga_sort_key((ga_sorting){0}, data, dtype, first + i);
    const uint64_t bin = (key > low ? key - low : 0) >> shift;
    bins[i] = (uint32_t)(key == ga_largest_key(dtype) ? last + 1 : bin < last ? bin : last);
  }
}

GA_SIMD static void find_bins(const selecting *work, int64_t first, int64_t count, uint32_t *bins) {
  if (work->x.dtype == GA_F64) {
    find_bins_of(work, GA_F64, first, count, bins);
  } else if (work->x.dtype == GA_F32) {
    find_bins_of(work, GA_F32, first, count, bins);
  } else {
    find_bins_of(work, GA_I32, first, count, bins);
  }
}

static int64_t start_of(const selecting *work, int64_t part) {
  return work->x.length * part / work->parts;
}

static int32_t *counts_of(const selecting *work, int64_t part) {
  return work->counts + part * (work->bins + 1);
}

static uint32_t count_parts(const void *argument, int64_t begin, int64_t end) {
  const selecting *work = argument;
  uint32_t bins[TILE];
  for (int64_t part = begin; part < end; part++) {
    int32_t *counts = memset(counts_of(work, part), 0, ga_bytes(GA_I32, work->bins + 1));
    const int64_t last = start_of(work, part + 1);
    for (int64_t first = start_of(work, part); first < last; first += TILE) {
      const int64_t count = ga_smaller(TILE, last - first);
      find_bins(work, first, count, bins);
      for (int64_t i = 0; i < count; i++) {
        counts[bins[i]]++;
      }
    }
  }
  return 0;
}

static uint32_t take_parts(const void *argument, int64_t begin, int64_t end) {
  const selecting *work = argument;
  const bool is_wide = work->x.dtype == GA_F64;
  uint32_t bins[TILE];
  for (int64_t part = begin; part < end; part++) {
    int64_t next = work->starts[part];
    const int64_t last = start_of(work, part + 1);
    for (int64_t first = start_of(work, part); first < last; first += TILE) {
      const int64_t count = ga_smaller(TILE, last - first);
      find_bins(work, first, count, bins);
      for (int64_t i = 0; i < count; i++) {
        if (work->is_wanted[bins[i]]) {
          ga_move(work->candidates.data, next++, work->x.data, first + i, is_wide ? 8 : 4);
        }
      }
    }
  }
  return 0;
}

// Marks the bins that hold the ranks, and makes those ranks among the candidates. Gives their
// number.
static int64_t choose_candidates(const selecting *work, ga_ranks *ranks) {
  int64_t through = 0;
  int64_t skipped = 0;
  int r = 0;
  memset(work->starts, 0, (size_t)(work->parts + 1) * sizeof *work->starts);
  for (int64_t bin = 0; bin <= work->bins; bin++) {
    int64_t count = 0;
    for (int64_t part = 0; part < work->parts; part++) {
      count += counts_of(work, part)[bin];
    }
    through += count;
    work->is_wanted[bin] = r < ranks->count && ranks->ranks[r] < through;
    for (; r < ranks->count && ranks->ranks[r] < through; r++) {
      ranks->ranks[r] -= (int32_t)skipped;
    }
    skipped += work->is_wanted[bin] ? 0 : count;
    for (int64_t part = 0; work->is_wanted[bin] && part < work->parts; part++) {
      work->starts[part + 1] += counts_of(work, part)[bin];
    }
  }
  for (int64_t part = 0; part < work->parts; part++) {
    work->starts[part + 1] += work->starts[part];
  }
  return work->starts[work->parts];
}

static ga_status sort_and_pick(ga_job *job, const ga_ranks *wanted, ga_view x, ga_ranked *found) {
  ga_view sorted;
  GA_TRY(ga_job_temporary(job, x.dtype, x.length, &sorted));
  GA_TRY(ga_cpu_sort(job, rising, x, sorted));
  for (int r = 0; r < wanted->count; r++) {
    found->values[r] = ga_load(sorted.data, x.dtype, wanted->ranks[r]);
  }
  found->missing = 0;
  while (found->missing < x.length &&
         ga_missing_f64(ga_load(sorted.data, x.dtype, x.length - 1 - found->missing))) {
    found->missing++;
  }
  return GA_OK;
}

ga_status ga_cpu_select(ga_job *job, const ga_ranks *wanted, ga_view x, ga_ranked *found) {
  if (x.length < LEAST_LENGTH) {
    return sort_and_pick(job, wanted, x, found);
  }
  selecting work = {.x = x,
                    .parts = ga_smaller(ga_divide_up(x.length, LEAST_PART), ga_cpu_threads())};
  choose_bins(&work);
  GA_TRY(
      ga_job_scratch(job, ga_bytes(GA_I32, work.parts * (work.bins + 1)), (void **)&work.counts));
  GA_TRY(ga_job_scratch(job, (size_t)work.bins + 1, (void **)&work.is_wanted));
  GA_TRY(ga_job_scratch(job, (size_t)(work.parts + 1) * sizeof(int64_t), (void **)&work.starts));
  ga_cpu_run_each(0, work.parts, count_parts, &work);
  ga_ranks among_candidates = *wanted;
  const int64_t count = choose_candidates(&work, &among_candidates);
  GA_TRY(ga_job_temporary(job, x.dtype, count, &work.candidates));
  ga_cpu_run_each(0, work.parts, take_parts, &work);
  GA_TRY(sort_and_pick(job, &among_candidates, work.candidates, found));
  found->missing = 0;
  for (int64_t part = 0; part < work.parts; part++) {
    found->missing += counts_of(&work, part)[work.bins];
  }
  return GA_OK;
}
