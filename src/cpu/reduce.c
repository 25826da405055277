// Reductions. A block of the input is read as rows of lanes, which vector loops accumulate side by
// side. A lane that they cannot vouch for (NA, infinities, huge terms) is redone by the shared
// rule. Blocks depend only on the shape, so every thread count gives the same bits.
#include "cpu/cpu.h"

// Three accumulators of this many lanes fill half of a 48 KB cache.
#define MAX_LANES 1024

// A narrow array's rows are joined until there are about this many lanes.
#define JOINED_LANES 32

// Rows taken for each load and store of the accumulators.
#define UNROLL 4

// A narrow array is one stream, which the processor alone does not read far enough ahead.
#define PREFETCH_BYTES 4096

#define FINISHING_COST 16

#define BLOCK_ELEMENTS ((int64_t)1 << 16)

// A wide block has at least this many rows, so that its partial results are small beside it.
#define LEAST_BLOCK_ROWS 512

typedef struct {
  double value[MAX_LANES];
  double second[MAX_LANES]; // the sum's error, or the row of the extreme
  double missing[MAX_LANES];
} lanes;

// `rows` rows of `width` elements, `stride` elements apart.
typedef struct {
  const void *x;
  int64_t stride;
  int64_t rows;
  int width;
  double direction;
} grid;

GA_SPECIALISED void take_rows(lanes *restrict into, grid g, ga_dtype dtype, bool adds, int64_t row,
                              int rows) {
#pragma omp simd
  for (int lane = 0; lane < g.width; lane++) {
    double value = into->value[lane];
    double second = into->second[lane];
    double missing = into->missing[lane];
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) {
      const double x = ga_load(g.x, dtype, (row + r) * g.stride + lane);
      missing += ga_missing_f64(x) ? 1.0 : 0.0;
      if (adds) {
        const double term = ga_missing_f64(x) ? 0.0 : x;
        const double sum = value + term;
        second += ga_rounding_error(value, term, sum);
        value = sum;
      } else {
        const double directed = x * g.direction;
        second = directed > value ? (double)(row + r) : second;
        value = directed > value ? directed : value;
      }
    }
    into->value[lane] = value;
    into->second[lane] = second;
    into->missing[lane] = missing;
  }
}

GA_SPECIALISED void take_grid_as(lanes *restrict into, grid g, ga_dtype dtype, bool adds) {
  for (int lane = 0; lane < g.width; lane++) {
    into->value[lane] = adds ? 0 : -GA_INFINITY;
    into->second[lane] = 0;
    into->missing[lane] = 0;
  }
  int64_t row = 0;
  const int64_t step_bytes = (int64_t)ga_bytes(dtype, UNROLL * g.stride);
  for (; row + UNROLL <= g.rows; row += UNROLL) {
    const char *ahead = (const char *)ga_element(g.x, dtype, row * g.stride) + PREFETCH_BYTES;
    for (int64_t byte = 0; step_bytes <= PREFETCH_BYTES && byte < step_bytes; byte += 64) {
      __builtin_prefetch(ahead + byte);
    }
    take_rows(into, g, dtype, adds, row, UNROLL);
  }
  for (; row < g.rows; row++) {
    take_rows(into, g, dtype, adds, row, 1);
  }
}

GA_SPECIALISED void take_grid_by(lanes *restrict into, grid g, ga_dtype dtype, bool adds) {
  if (dtype == GA_F64) {
    take_grid_as(into, g, GA_F64, adds);
  } else if (dtype == GA_F32) {
    take_grid_as(into, g, GA_F32, adds);
  } else {
    take_grid_as(into, g, GA_I32, adds);
  }
}

GA_SIMD static void take_grid(lanes *restrict into, const grid *g, ga_dtype dtype, bool adds) {
  if (adds) {
    take_grid_by(into, *g, dtype, true);
  } else {
    take_grid_by(into, *g, dtype, false);
  }
}

// Adds the sums of `groups` groups of `width` lanes, a power of two of them, into the first group.
// False, with nothing done, if a lane must be redone.
GA_SIMD static bool fold_sums(lanes *sums, int width, int groups, bool skip_missing) {
  int64_t doubtful = 0;
#pragma omp simd reduction(+ : doubtful)
  for (int lane = 0; lane < width * groups; lane++) {
    const bool missing = !skip_missing & (sums->missing[lane] > 0);
    doubtful += missing | !(fabs(sums->value[lane]) < GA_HUGE_TERM / JOINED_LANES);
  }
  if (doubtful > 0) {
    return false;
  }
  for (int half = width * groups / 2; half >= width; half /= 2) {
#pragma omp simd
    for (int lane = 0; lane < half; lane++) {
      const double own = sums->value[lane];
      const double other = sums->value[lane + half];
      const double sum = own + other;
      sums->value[lane] = sum;
      sums->second[lane] += sums->second[lane + half] + ga_rounding_error(own, other, sum);
      sums->missing[lane] += sums->missing[lane + half];
    }
  }
  return true;
}

// ---- Blocks ----

typedef struct {
  ga_reduction plan;
  ga_accumulator accumulator;
  ga_view x;
  ga_view result;
  int64_t strips;       // of at most MAX_LANES results each, across `inner`
  int64_t strip_width;  // the last may be narrower
  int64_t parts;        // along the removed axis
  int64_t part_length;  // the last may be shorter
  int joined;           // positions that share a row of lanes
  ga_partial *partials; // results x parts, if there are several parts
} reducing;

// The shared rule over `count` positions, `step` apart, for the result whose elements start at `x`.
static void take_each(const reducing *work, const void *x, int64_t position, int64_t count,
                      int64_t step, ga_partial *partial) {
  ga_partial running = *partial;
  for (int64_t k = 0; k < count; k++, position += step) {
    const double element = ga_load(x, work->x.dtype, position * work->plan.inner);
    ga_partial_take(&running, work->accumulator, &work->plan, element, position);
  }
  *partial = running;
}

// What one lane found among `rows` positions, `step` apart.
static ga_partial lane_partial(const reducing *work, const lanes *taken, int lane, const void *x,
                               int64_t position, int64_t rows, int step) {
  const ga_reducer reducer = work->plan.reducer;
  const double value = taken->value[lane];
  const bool ignores_missing =
      work->plan.skip_missing || reducer == GA_ARGMIN || reducer == GA_ARGMAX;
  if (ignores_missing || taken->missing[lane] == 0) {
    if (work->accumulator == GA_ADDS && fabs(value) < GA_HUGE_TERM) {
      return (ga_partial){value, taken->second[lane], 0, (int64_t)taken->missing[lane]};
    }
    if (work->accumulator == GA_COMPARES && value > -GA_INFINITY) {
      return (ga_partial){value, 0, 0, position + (int64_t)taken->second[lane] * step};
    }
  }
  ga_partial partial = ga_partial_start(work->accumulator);
  take_each(work, x, position, rows, step, &partial);
  return partial;
}

static uint32_t reduce_block(const reducing *work, int64_t strip, int64_t part, int64_t outer) {
  const ga_reduction *plan = &work->plan;
  const int64_t first_inner = strip * work->strip_width;
  const int width = (int)ga_smaller(work->strip_width, plan->inner - first_inner);
  const int64_t position = part * work->part_length;
  const int64_t length = ga_smaller(work->part_length, plan->length - position);
  const int64_t rows = work->accumulator == GA_MULTIPLIES ? 0 : length / work->joined;
  const int64_t origin = first_inner + plan->inner * plan->length * outer;
  lanes taken;
  if (rows > 0) {
    const grid g = {ga_element(work->x.data, work->x.dtype, origin + position * plan->inner),
                    plan->inner * work->joined, rows, width * work->joined,
                    ga_direction_of(plan->reducer)};
    take_grid(&taken, &g, work->x.dtype, work->accumulator == GA_ADDS);
  }
  const int64_t done = rows * work->joined;
  int groups = rows > 0 ? work->joined : 0;
  if (work->accumulator == GA_ADDS && groups > 1 &&
      fold_sums(&taken, width, groups, plan->skip_missing)) {
    groups = 1;
  }
  uint32_t flags = 0;
  for (int i = 0; i < width; i++) {
    const void *x = ga_element(work->x.data, work->x.dtype, origin + i);
    ga_partial partial = ga_partial_start(work->accumulator);
    for (int j = 0; j < groups; j++) {
      const ga_partial lane =
          lane_partial(work, &taken, i + j * width, x, position + j, done / groups, groups);
      ga_partial_merge(&partial, work->accumulator, lane);
    }
    take_each(work, x, position + done, length - done, 1, &partial);
    const int64_t r = first_inner + i + plan->inner * outer;
    if (work->partials) {
      work->partials[r + work->result.length * part] = partial;
    } else {
      ga_partial_finish(partial, work->accumulator, plan, ga_cpu_backend.wraps_i32,
                        work->result.data, r, &flags);
    }
  }
  return flags;
}

static uint32_t reduce_blocks(const void *argument, int64_t begin, int64_t end) {
  const reducing *work = argument;
  const int64_t per_outer = work->strips * work->parts;
  uint32_t flags = 0;
  for (int64_t block = begin; block < end; block++) {
    if (per_outer == 1) {
      flags |= reduce_block(work, 0, 0, block);
    } else {
      const int64_t within = block % per_outer;
      flags |= reduce_block(work, within % work->strips, within / work->strips, block / per_outer);
    }
  }
  return flags;
}

static uint32_t merge_parts(const void *argument, int64_t begin, int64_t end) {
  const reducing *work = argument;
  uint32_t flags = 0;
  for (int64_t r = begin; r < end; r++) {
    ga_partial partial = work->partials[r];
    for (int64_t part = 1; part < work->parts; part++) {
      ga_partial_merge(&partial, work->accumulator, work->partials[r + work->result.length * part]);
    }
    ga_partial_finish(partial, work->accumulator, &work->plan, ga_cpu_backend.wraps_i32,
                      work->result.data, r, &flags);
  }
  return flags;
}

static void plan_blocks(reducing *work) {
  const ga_reduction *plan = &work->plan;
  work->strips = ga_divide_up(plan->inner, MAX_LANES);
  work->strip_width = ga_divide_up(plan->inner, work->strips);
  // Joining pays only if each lane then has several rows, to set against its merge.
  const int64_t wanted = ga_divide_up(JOINED_LANES, plan->inner);
  work->joined = 1;
  while (work->joined < wanted && (int64_t)work->joined * 2 * UNROLL <= plan->length) {
    work->joined *= 2;
  }
  const int64_t rows = ga_larger(BLOCK_ELEMENTS / work->strip_width, LEAST_BLOCK_ROWS);
  work->part_length = ga_smaller(rows, plan->length);
  work->parts = ga_divide_up(plan->length, work->part_length);
}

ga_status ga_cpu_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  reducing work = {
      .plan = *plan, .accumulator = ga_accumulator_of(plan->reducer), .x = x, .result = result};
  plan_blocks(&work);
  if (work.parts > 1) {
    void *partials = NULL;
    GA_TRY(
        ga_job_scratch(job, (size_t)(result.length * work.parts) * sizeof(ga_partial), &partials));
    work.partials = partials;
  }
  const int64_t block_cost = work.strip_width * (work.part_length + FINISHING_COST);
  GA_TRY(ga_cpu_parallel(work.strips * work.parts * plan->outer, block_cost, reduce_blocks, &work,
                         &job->flags));
  if (work.parts == 1) {
    return GA_OK;
  }
  return ga_cpu_merge_partials(job, plan, work.partials, work.parts, result);
}

ga_partial ga_cpu_reduce_run(const ga_reduction *plan, ga_view run, int64_t position) {
  ga_partial partial = {0, 0, 0, 0};
  reducing work = {.plan = *plan,
                   .accumulator = ga_accumulator_of(plan->reducer),
                   .x = run,
                   .partials = &partial};
  work.plan.inner = 1;
  work.plan.length = run.length;
  plan_blocks(&work);
  work.part_length = run.length;
  reduce_block(&work, 0, 0, 0);
  if (work.accumulator == GA_COMPARES && partial.count >= 0) {
    partial.count += position;
  }
  return partial;
}

ga_status ga_cpu_merge_partials(ga_job *job, const ga_reduction *plan, ga_partial *partials,
                                int64_t parts, ga_view result) {
  const reducing work = {.plan = *plan,
                         .accumulator = ga_accumulator_of(plan->reducer),
                         .result = result,
                         .parts = parts,
                         .partials = partials};
  return ga_cpu_parallel(result.length, parts * FINISHING_COST, merge_parts, &work, &job->flags);
}
