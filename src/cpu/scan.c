// Cumulative functions. A long column is cut into parts: one pass finds what comes before each
// part, and a second runs through the parts side by side.
#include "shared/scan.h"

#include "cpu/cpu.h"

#define PART ((int64_t)1 << 15)
#define TILE 512
#define ELEMENT_COST 4

typedef struct {
  const ga_reduction *plan;
  ga_accumulator accumulator;
  ga_view x;
  ga_view result;
  int64_t parts;      // in each column
  ga_partial *before; // for each part of each column, or null if columns are whole
} scanning;

// The offset and the length of an item, which is one part of one column.
static int64_t locate(const scanning *work, int64_t item, int64_t *length) {
  const int64_t position = item % work->parts * PART;
  *length = ga_smaller(PART, work->plan->length - position);
  return item / work->parts * work->plan->length + position;
}

static uint32_t total_parts(const void *argument, int64_t begin, int64_t end) {
  const scanning *work = argument;
  for (int64_t item = begin; item < end; item++) {
    ga_view run = work->x;
    run.data = ga_element(run.data, run.dtype, locate(work, item, &run.length));
    work->before[item] = ga_cpu_reduce_run(work->plan, run, 0);
  }
  return 0;
}

// A sum of ordinary doubles. Only the two running totals wait on the element before; what each
// addition lost is found in between by a vector loop. False if the shared rule must redo the tile.
GA_SIMD static bool add_tile(ga_partial *partial, const double *x, int count,
                             double *restrict out) {
  double sums[TILE + 1];
  double sum = partial->value;
  sums[0] = sum;
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    sum += x[i];
    sums[i + 1] = sum;
  }
  if (!(fabs(sum) < GA_HUGE_TERM) || partial->aside != 0) {
    return false;
  }
#pragma omp simd
  for (int i = 0; i < count; i++) {
    out[i] = ga_rounding_error(sums[i], x[i], sums[i + 1]);
  }
  double error = partial->error;
#pragma GCC unroll 4
  for (int i = 0; i < count; i++) {
    error += out[i];
    out[i] = sums[i + 1] + error;
  }
  partial->value = sum;
  partial->error = error;
  return true;
}

GA_SPECIALISED uint32_t run_as(const scanning *work, ga_accumulator accumulator,
                               ga_partial *partial, const void *x, int count, void *out) {
  const ga_reduction plan = *work->plan;
  ga_partial running = *partial;
  uint32_t flags = 0;
  for (int i = 0; i < count; i++) {
    ga_partial_take(&running, accumulator, &plan, ga_load(x, work->x.dtype, i), i);
    ga_store_running(running, accumulator, &plan, out, i, &flags);
  }
  *partial = running;
  return flags;
}

static uint32_t scan_tile(const scanning *work, ga_partial *partial, const void *x, int count,
                          void *out) {
  if (work->accumulator == GA_COMPARES) {
    return run_as(work, GA_COMPARES, partial, x, count, out);
  }
  if (work->accumulator == GA_MULTIPLIES) {
    return run_as(work, GA_MULTIPLIES, partial, x, count, out);
  }
  const bool done = work->x.dtype == GA_F64 && add_tile(partial, x, count, out);
  return done ? 0 : run_as(work, GA_ADDS, partial, x, count, out);
}

static uint32_t scan_parts(const void *argument, int64_t begin, int64_t end) {
  const scanning *work = argument;
  const ga_view result = work->result;
  const bool streams = ga_cpu_should_stream(result) && work->plan->length >= TILE;
  _Alignas(64) double tile[TILE];
  uint32_t flags = 0;
  for (int64_t item = begin; item < end; item++) {
    int64_t length = 0;
    const int64_t offset = locate(work, item, &length);
    ga_partial partial = work->before ? work->before[item] : ga_partial_start(work->accumulator);
    for (int64_t done = 0; done < length; done += TILE) {
      const int count = (int)ga_smaller(TILE, length - done);
      const void *x = ga_element(work->x.data, work->x.dtype, offset + done);
      void *out = ga_element(result.data, result.dtype, offset + done);
      flags |= scan_tile(work, &partial, x, count, streams ? tile : out);
      if (streams) {
        ga_cpu_stream(out, tile, ga_bytes(result.dtype, count));
      }
    }
  }
  ga_cpu_end_streaming();
  return flags;
}

// Turns each part's total into that of the parts before it in its column.
static void accumulate_totals(const scanning *work, int64_t items) {
  ga_partial running = ga_partial_start(work->accumulator);
  for (int64_t item = 0; item < items; item++) {
    const ga_partial own = work->before[item];
    running = item % work->parts == 0 ? ga_partial_start(work->accumulator) : running;
    work->before[item] = running;
    ga_partial_merge(&running, work->accumulator, own);
  }
}

ga_status ga_cpu_scan(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  scanning work = {plan,   ga_accumulator_of(plan->reducer), x,
                   result, ga_divide_up(plan->length, PART), NULL};
  const int64_t items = work.parts * plan->outer;
  if (work.parts > 1) {
    void *before = NULL;
    GA_TRY(ga_job_scratch(job, (size_t)items * sizeof(ga_partial), &before));
    work.before = before;
    GA_TRY(ga_cpu_parallel(items, PART, total_parts, &work, NULL));
    accumulate_totals(&work, items);
  }
  const int64_t cost = ELEMENT_COST * ga_smaller(plan->length, PART);
  return ga_cpu_parallel(items, cost, scan_parts, &work, &job->flags);
}
