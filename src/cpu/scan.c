// Cumulative functions. A long column is cut into parts: one pass finds what comes before each
// part, and a second runs through the parts side by side.
#include "shared/scan.h"

#include <string.h>

#include "cpu/cpu.h"

#define PART ((int64_t)1 << 13)
#define TILE 256

// Each addition waits for the one before, so this many parts are summed in the lanes of a vector.
#define LANES 4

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

typedef double lane_vector __attribute__((vector_size(LANES * sizeof(double))));

// Sums ordinary doubles: `count` from each of `runs`, of which the first `lanes` differ. False,
// with `partials` unchanged, if the shared rule must redo them.
GA_SIMD static bool add_tiles(ga_partial *partials, int lanes, const double *const *runs, int count,
                              double (*restrict out)[TILE]) {
  lane_vector sums;
  lane_vector errors;
  for (int lane = 0; lane < LANES; lane++) {
    sums[lane] = partials[lane % lanes].value;
    errors[lane] = partials[lane % lanes].error;
  }
  for (int i = 0; i < count; i++) {
    const lane_vector terms = {runs[0][i], runs[1][i], runs[2][i], runs[3][i]};
    const lane_vector next = sums + terms;
    const lane_vector taken = next - sums;
    errors += (sums - (next - taken)) + (terms - taken);
    sums = next;
    const lane_vector results = sums + errors;
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane++) {
      out[lane][i] = results[lane];
    }
  }
  for (int lane = 0; lane < lanes; lane++) {
    if (!(fabs(sums[lane]) < GA_HUGE_TERM) || partials[lane].aside != 0) {
      return false;
    }
  }
  for (int lane = 0; lane < lanes; lane++) {
    partials[lane].value = sums[lane];
    partials[lane].error = errors[lane];
  }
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
  return run_as(work, GA_ADDS, partial, x, count, out);
}

// Scans `lanes` items of one length, starting with `item`.
static uint32_t scan_together(const scanning *work, int64_t item, int lanes) {
  const ga_view result = work->result;
  const bool streams = ga_cpu_should_stream(result) && work->plan->length >= TILE;
  const bool adds_doubles = work->accumulator == GA_ADDS && work->x.dtype == GA_F64;
  int64_t length = 0;
  const int64_t offset = locate(work, item, &length);
  ga_partial partials[LANES];
  for (int lane = 0; lane < lanes; lane++) {
    partials[lane] = work->before ? work->before[item + lane] : ga_partial_start(work->accumulator);
  }
  _Alignas(64) double tiles[LANES][TILE];
  uint32_t flags = 0;
  for (int64_t done = 0; done < length; done += TILE) {
    const int count = (int)ga_smaller(TILE, length - done);
    const double *runs[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      runs[lane] = ga_element(work->x.data, work->x.dtype, offset + lane % lanes * length + done);
    }
    const bool added = adds_doubles && add_tiles(partials, lanes, runs, count, tiles);
    for (int lane = 0; lane < lanes; lane++) {
      flags |= added ? 0 : scan_tile(work, &partials[lane], runs[lane], count, tiles[lane]);
      void *out = ga_element(result.data, result.dtype, offset + lane * length + done);
      if (streams) {
        ga_cpu_stream(out, tiles[lane], ga_bytes(result.dtype, count));
      } else {
        memcpy(out, tiles[lane], ga_bytes(result.dtype, count));
      }
    }
  }
  return flags;
}

// A group is LANES items.
static uint32_t scan_groups(const void *argument, int64_t begin, int64_t end) {
  const scanning *work = argument;
  const int64_t last = ga_smaller(end * LANES, work->parts * work->plan->outer);
  uint32_t flags = 0;
  for (int64_t item = begin * LANES; item < last;) {
    int64_t length = 0;
    int64_t next_length = 0;
    locate(work, item, &length);
    int lanes = 1;
    for (; lanes < LANES && item + lanes < last; lanes++) {
      locate(work, item + lanes, &next_length);
      if (next_length != length) {
        break;
      }
    }
    flags |= scan_together(work, item, lanes);
    item += lanes;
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
  const int64_t cost = ELEMENT_COST * LANES * ga_smaller(plan->length, PART);
  return ga_cpu_parallel(ga_divide_up(items, LANES), cost, scan_groups, &work, &job->flags);
}
