// Counts and reductions by group. Each part of the input has its own totals, which are then merged.
#include <string.h>

#include "cpu/cpu.h"

// A part has at least this many elements, and several for each of its totals.
#define LEAST_PART ((int64_t)1 << 16)
#define ELEMENTS_FOR_TOTAL 8
#define MOST_PARTS 64

// From the shape alone, so that every thread count gives the same sums.
static int64_t parts_for(int64_t length, int64_t groups) {
  const int64_t part = ga_larger(LEAST_PART, ELEMENTS_FOR_TOTAL * groups);
  return ga_larger(ga_smaller(length / part, MOST_PARTS), 1);
}

typedef struct {
  const ga_reduction *plan;
  ga_view x;
  ga_view codes;
  int64_t groups;
  int64_t parts;
  void *totals;
} grouping;

// ---- Counts ----

static uint32_t count_parts(const void *argument, int64_t begin, int64_t end) {
  const grouping *work = argument;
  const int32_t *bins = work->codes.data;
  const uint32_t groups = (uint32_t)work->groups;
  for (int64_t part = begin; part < end; part++) {
    int32_t *counts = (int32_t *)work->totals + work->groups * part;
    memset(counts, 0, ga_bytes(GA_I32, work->groups));
    const int64_t last = work->codes.length * (part + 1) / work->parts;
    for (int64_t i = work->codes.length * part / work->parts; i < last; i++) {
      const uint32_t bin = (uint32_t)bins[i] - 1;
      if (bin < groups) {
        counts[bin]++;
      }
    }
  }
  return 0;
}

ga_status ga_cpu_tabulate(ga_job *job, ga_view bins, ga_view result) {
  grouping work = {.codes = bins, .groups = result.length, .totals = result.data};
  work.parts = parts_for(bins.length, work.groups);
  if (work.parts > 1) {
    GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, work.groups * work.parts), &work.totals));
  }
  GA_TRY(ga_cpu_parallel(work.parts, 2 * bins.length / work.parts, count_parts, &work, NULL));
  for (int64_t part = 0; work.parts > 1 && part < work.parts; part++) {
    for (int64_t bin = 0; bin < work.groups; bin++) {
      ((int32_t *)result.data)[bin] += ((const int32_t *)work.totals)[bin + work.groups * part];
    }
  }
  return GA_OK;
}

// ---- Reductions ----

// An item is one part of one column.
GA_SPECIALISED void reduce_item(const grouping *work, int64_t item, ga_accumulator accumulator,
                                ga_dtype dtype) {
  const ga_reduction plan = *work->plan;
  const int32_t *codes = work->codes.data;
  const uint32_t groups = (uint32_t)work->groups;
  const int64_t part = item / plan.outer;
  const void *column = ga_element(work->x.data, dtype, item % plan.outer * plan.length);
  ga_partial *totals = (ga_partial *)work->totals + work->groups * item;
  for (uint32_t group = 0; group < groups; group++) {
    totals[group] = ga_partial_start(accumulator);
  }
  const int64_t last = plan.length * (part + 1) / work->parts;
  for (int64_t i = plan.length * part / work->parts; i < last; i++) {
    const uint32_t group = (uint32_t)codes[i] - 1;
    if (group < groups) {
      ga_group_take(&totals[group], accumulator, &plan, ga_load(column, dtype, i), i);
    }
  }
}

static uint32_t reduce_items(const void *argument, int64_t begin, int64_t end) {
  const grouping *work = argument;
  const ga_accumulator accumulator = ga_accumulator_of(work->plan->reducer);
  for (int64_t item = begin; item < end; item++) {
    if (accumulator == GA_ADDS && work->x.dtype == GA_F64) {
      reduce_item(work, item, GA_ADDS, GA_F64);
    } else {
      reduce_item(work, item, accumulator, work->x.dtype);
    }
  }
  return 0;
}

ga_status ga_cpu_reduce_groups(ga_job *job, const ga_reduction *plan, ga_view x, ga_view codes,
                               ga_view result) {
  grouping work = {plan, x, codes, plan->inner, parts_for(plan->length, plan->inner), NULL};
  GA_TRY(
      ga_job_scratch(job, (size_t)(result.length * work.parts) * sizeof(ga_partial), &work.totals));
  const int64_t cost = 4 * plan->length / work.parts;
  GA_TRY(ga_cpu_parallel(plan->outer * work.parts, cost, reduce_items, &work, NULL));
  const ga_reduction finishing = ga_finishing_groups(*plan);
  return ga_cpu_merge_partials(job, &finishing, work.totals, work.parts, result);
}

// ---- Intervals ----

// Searches advance together, so that they wait for memory together.
#define SEARCHES 32

typedef struct {
  ga_view breaks;
  const double *x;
  int32_t *places;
} locating;

static uint32_t locate_range(const void *argument, int64_t begin, int64_t end) {
  const locating *work = argument;
  const double *breaks = work->breaks.data;
  for (int64_t first = begin; first < end; first += SEARCHES) {
    const int count = (int)ga_smaller(SEARCHES, end - first);
    const double *x = work->x + first;
    int32_t starts[SEARCHES] = {0};
    for (int32_t left = (int32_t)work->breaks.length; left > 1; left -= left / 2) {
      for (int i = 0; i < count; i++) {
        starts[i] += (breaks[starts[i] + left / 2] <= x[i]) * (left / 2);
      }
    }
    for (int i = 0; i < count; i++) {
      work->places[first + i] = starts[i] + (breaks[starts[i]] <= x[i]);
    }
  }
  return 0;
}

ga_status ga_cpu_locate(ga_job *job, ga_view breaks, ga_view x, ga_view result) {
  (void)job;
  const locating work = {breaks, x.data, result.data};
  return ga_cpu_parallel(x.length, 64, locate_range, &work, NULL);
}
