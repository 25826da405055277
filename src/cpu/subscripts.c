// Surveys numeric subscripts, compacts masks and flattens matrix subscripts.
#include <string.h>

#include "cpu/cpu.h"

// ---- Survey ----

typedef struct {
  ga_view subscripts;
  ga_survey *survey;
} surveying;

GA_SPECIALISED ga_survey survey_as(const void *data, ga_dtype dtype, int64_t begin, int64_t end) {
  const double first = ga_load(data, dtype, begin);
  const double before = begin == 0 ? 0 : trunc(ga_load(data, dtype, begin - 1));
  uint64_t kinds = ga_subscript_kinds(first, before);
  int64_t largest = (int64_t)ga_subscript_reach(first);
#pragma omp simd reduction(| : kinds) reduction(max : largest)
  for (int64_t i = begin + 1; i < end; i++) {
    const double subscript = ga_load(data, dtype, i);
    kinds |= ga_subscript_kinds(subscript, trunc(ga_load(data, dtype, i - 1)));
    largest = ga_larger(largest, (int64_t)ga_subscript_reach(subscript));
  }
  return (ga_survey){(uint64_t)largest, (uint32_t)kinds};
}

GA_SIMD static uint32_t survey_range(const void *argument, int64_t begin, int64_t end) {
  const surveying *work = argument;
  const void *data = work->subscripts.data;
  const ga_survey found = work->subscripts.dtype == GA_F64 ? survey_as(data, GA_F64, begin, end)
                                                           : survey_as(data, GA_I32, begin, end);
  uint64_t *largest = &work->survey->largest;
  uint64_t seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
  while (seen < found.largest && !__atomic_compare_exchange_n(largest, &seen, found.largest, true,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return found.kinds;
}

ga_status ga_cpu_survey(ga_job *job, ga_view subscripts, ga_survey *survey) {
  (void)job;
  *survey = (ga_survey){0, 0};
  const surveying work = {subscripts, survey};
  return ga_cpu_parallel(subscripts.length, 2, survey_range, &work, &survey->kinds);
}

// ---- Compaction: count in each block, then write each block where the counts say ----

#define BLOCK 2048

typedef struct {
  ga_view mask;
  int64_t *starts;
  ga_view positions;
} compacting;

static int block_length(const compacting *work, int64_t block) {
  return (int)ga_smaller(BLOCK, work->mask.length - block * BLOCK);
}

// Returns whether there is an NA.
GA_SIMD static uint32_t count_blocks(const void *argument, int64_t begin, int64_t end) {
  const compacting *work = argument;
  uint32_t has_na = 0;
  for (int64_t block = begin; block < end; block++) {
    const ga_lgl *mask = (const ga_lgl *)work->mask.data + block * BLOCK;
    const int length = block_length(work, block);
    int count = 0;
#pragma omp simd reduction(+ : count) reduction(| : has_na)
    for (int i = 0; i < length; i++) {
      count += mask[i] != 0;
      has_na |= mask[i] == GA_NA_I32;
    }
    work->starts[block] = count;
  }
  return has_na;
}

GA_SIMD static uint32_t write_blocks(const void *argument, int64_t begin, int64_t end) {
  const compacting *work = argument;
  for (int64_t block = begin; block < end; block++) {
    const ga_lgl *mask = (const ga_lgl *)work->mask.data + block * BLOCK;
    const int length = block_length(work, block);
    // Writing every element and keeping some has no branch to mispredict.
    int32_t kept[BLOCK];
    int count = 0;
    const bool wide = work->positions.dtype == GA_F64;
    const int32_t first = wide ? 1 : (int32_t)(block * BLOCK + 1);
    for (int i = 0; i < length; i++) {
      kept[count] = mask[i] == GA_NA_I32 ? GA_NA_I32 : first + i;
      count += mask[i] != 0;
    }
    void *to = ga_element(work->positions.data, work->positions.dtype, work->starts[block]);
    if (!wide) {
      memcpy(to, kept, ga_bytes(GA_I32, count));
      continue;
    }
    for (int k = 0; k < count; k++) {
      // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the first `count` were written.
      ((double *)to)[k] = ga_to_f64_i32(kept[k]) + (double)(block * BLOCK);
    }
  }
  return 0;
}

ga_status ga_cpu_compact(ga_job *job, ga_view mask, ga_view *positions, bool *has_na) {
  const int64_t blocks = ga_divide_up(mask.length, BLOCK);
  void *starts = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)blocks * sizeof(int64_t), &starts));
  compacting work = {.mask = mask, .starts = starts};
  uint32_t found_na = 0;
  GA_TRY(ga_cpu_parallel(blocks, BLOCK, count_blocks, &work, &found_na));
  int64_t total = 0;
  for (int64_t block = 0; block < blocks; block++) {
    const int64_t count = work.starts[block];
    work.starts[block] = total;
    total += count;
  }
  GA_TRY(ga_job_temporary(job, ga_position_dtype(mask.length), total, &work.positions));
  *positions = work.positions;
  *has_na = found_na != 0;
  return ga_cpu_parallel(blocks, 2 * (int64_t)BLOCK, write_blocks, &work, NULL);
}

// ---- Matrix subscripts ----

typedef struct {
  ga_view matrix;
  ga_view extents;
  ga_view result;
} flattening;

GA_SIMD static uint32_t flatten_range(const void *argument, int64_t begin, int64_t end) {
  const flattening *work = argument;
  double *subscripts = work->result.data;
  uint32_t flags = 0;
  for (int64_t row = begin; row < end; row++) {
    subscripts[row] = ga_row_subscript(work->matrix.data, work->matrix.dtype, work->result.length,
                                       row, work->extents.data, (int)work->extents.length, &flags);
  }
  return flags;
}

ga_status ga_cpu_flatten(ga_job *job, ga_view matrix, ga_view extents, ga_view result) {
  const flattening work = {matrix, extents, result};
  return ga_cpu_parallel(result.length, 4 * extents.length, flatten_range, &work, &job->flags);
}
