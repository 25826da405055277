// Reductions. A block of the input is read as rows of lanes. A lane that the vector loops cannot
// vouch for (NA, infinities, huge terms) is redone by the shared rule. Blocks depend only on the
// shape, so the bits are the same for every thread count, and whether the elements are stored or
// computed.
#include "cpu/lanes.h"
#include "cpu/map.h"

#define FINISHING_COST 16

#define BLOCK_ELEMENTS ((int64_t)1 << 16)

// A wide block has at least this many rows, so that its partial results are small beside it.
#define LEAST_BLOCK_ROWS 512

// A program's elements are computed this many at a time.
#define WINDOW (GA_ROWS_AT_ONCE * GA_MOST_LANES)

typedef struct {
  ga_reduction plan;
  ga_accumulator accumulator;
  ga_view x;             // with no data if the elements are computed
  ga_schedule *schedule; // which computes them, or null
  ga_view result;
  int64_t strips;       // of at most GA_MOST_LANES results each, across `inner`
  int64_t strip_width;  // the last may be narrower
  int64_t parts;        // along the removed axis
  int64_t part_length;  // the last may be shorter
  int joined;           // positions that share a row of lanes
  ga_partial *partials; // results x parts, if there are several parts
} reducing;

// ---- Reading a block ----

// One thread's way to the elements. Computed ones pass through a window, which holds those from
// `first` up to `end` if they lie side by side.
typedef struct {
  const reducing *work;
  ga_runner *runner;
  void *window;
  int64_t first;
  int64_t end;
  int64_t limit;     // this thread needs no element from here on
  bool has_given_up; // on the summing loop, since it has failed for a block
} reader;

// `length` positions of `width` results, of which the first element is at `origin`.
typedef struct {
  int64_t origin;
  int width;
  int64_t position;
  int64_t length;
} block;

// Some positions of a block, `pitch` elements apart.
typedef struct {
  const void *x;
  int64_t pitch;
  int64_t count;
} piece;

// As many positions from `from` up to `end` as can be had at once, in multiples of `unit`.
static piece read_piece(reader *own, const block *b, int64_t from, int64_t end, int64_t unit) {
  const reducing *work = own->work;
  const ga_dtype dtype = work->x.dtype;
  const int64_t inner = work->plan.inner;
  const int64_t first = b->origin + from * inner;
  if (!own->runner) {
    return (piece){ga_element(work->x.data, dtype, first), inner, end - from};
  }
  const int64_t count = ga_smaller(end - from, WINDOW / (b->width * unit) * unit);
  if (b->width < inner) {
    for (int64_t k = 0; k < count; k++) {
      own->runner->skip_from = first + k * inner + b->width;
      own->runner->skip_to = first + (k + 1) * inner;
      ga_run_stretch(own->runner, first + k * inner, own->runner->skip_from,
                     ga_element(own->window, dtype, k * b->width));
    }
    return (piece){own->window, b->width, count};
  }
  // Short blocks follow each other, and so share a window.
  if (first < own->first || first + count * inner > own->end) {
    own->first = first;
    own->end =
        b->length * inner > WINDOW ? first + count * inner : ga_smaller(first + WINDOW, own->limit);
    ga_run_stretch(own->runner, own->first, own->end, own->window);
  }
  return (piece){ga_element(own->window, dtype, first - own->first), inner, count};
}

// The shared rule, for every `step`-th position of result `i` in a piece that begins at `position`.
static void take_each(const reducing *work, piece p, int i, int64_t position, int64_t first,
                      int64_t step, ga_partial *partial) {
  ga_partial running = *partial;
  for (int64_t k = first; k < p.count; k += step) {
    const double element = ga_load(p.x, work->x.dtype, i + k * p.pitch);
    ga_partial_take(&running, work->accumulator, &work->plan, element, position + k);
  }
  *partial = running;
}

// ---- Reducing it ----

// Whether the vector loops got a lane right, whose first position is `position`.
static bool vouch(const reducing *work, const ga_lanes *taken, int lane, int64_t position,
                  ga_partial *partial) {
  const ga_reducer reducer = work->plan.reducer;
  const double value = taken->value[lane];
  const bool ignores_missing =
      work->plan.skip_missing || reducer == GA_ARGMIN || reducer == GA_ARGMAX;
  if (ignores_missing || taken->missing[lane] == 0) {
    if (work->accumulator == GA_ADDS && fabs(value) < GA_HUGE_TERM) {
      *partial = (ga_partial){value, taken->second[lane], 0, (int64_t)taken->missing[lane]};
      return true;
    }
    if (work->accumulator == GA_COMPARES && value > -GA_INFINITY) {
      *partial = (ga_partial){value, 0, 0, position + (int64_t)taken->second[lane] * work->joined};
      return true;
    }
  }
  *partial = ga_partial_start(work->accumulator);
  return false;
}

// A program's last segment may add its own elements to the lanes, which saves a pass over them.
static bool sum_directly(reader *own, const block *b, int64_t length, ga_lanes *taken) {
  const reducing *work = own->work;
  const int64_t inner = work->plan.inner;
  const int lanes = b->width * work->joined;
  if (!own->runner || !work->schedule->summing_loop || own->has_given_up ||
      lanes % GA_JOINED_LANES != 0) {
    return false;
  }
  ga_clear_lanes(taken, lanes, true);
  bool is_done = true;
  if (lanes == GA_JOINED_LANES && b->width == inner) {
    is_done = ga_sum_stretch(own->runner, b->origin, b->origin + length * inner, taken, lanes);
  } else {
    // Joined positions make fewer than two groups of lanes, so these are not joined.
    for (int64_t position = 0; is_done && position < length; position++) {
      const int64_t first = b->origin + position * inner;
      own->runner->skip_from = first + lanes;
      own->runner->skip_to = first + inner;
      is_done = ga_sum_stretch(own->runner, first, first + lanes, taken, 0);
    }
  }
  own->has_given_up = !is_done;
  return is_done;
}

// Takes a block's first positions into lanes, and gives how many.
static int64_t fill_lanes(reader *own, const block *b, ga_lanes *taken) {
  const reducing *work = own->work;
  const int joined = work->joined;
  const int64_t length = work->accumulator == GA_MULTIPLIES ? 0 : b->length / joined * joined;
  if (length == 0 || sum_directly(own, b, length, taken)) {
    return length;
  }
  for (int64_t done = 0; done < length;) {
    const piece p = read_piece(own, b, done, length, joined);
    const ga_grid grid = {p.x,
                          p.pitch * joined,
                          done / joined,
                          p.count / joined,
                          b->width * joined,
                          ga_direction_of(work->plan.reducer),
                          own->runner != NULL,
                          work->plan.skip_missing};
    ga_take_grid(taken, &grid, work->x.dtype, work->accumulator == GA_ADDS);
    done += p.count;
  }
  return length;
}

// Gives the partial results of those positions, as that many groups of lanes.
static int take_lanes(reader *own, const block *b, int64_t length, ga_lanes *taken,
                      ga_partial *partials) {
  const reducing *work = own->work;
  const int joined = work->joined;
  const bool adds = work->accumulator == GA_ADDS;
  const bool is_folded =
      adds && joined > 1 && ga_fold_sums(taken, b->width, joined, work->plan.skip_missing);
  const int groups = is_folded ? 1 : joined;
  int doubtful[GA_MOST_LANES];
  int doubtful_count = 0;
  for (int group = 0, lane = 0; group < groups; group++) {
    for (int i = 0; i < b->width; i++, lane++) {
      doubtful[doubtful_count] = lane;
      doubtful_count += !vouch(work, taken, lane, b->position + group, &partials[lane]);
    }
  }
  for (int64_t done = 0; doubtful_count > 0 && done < length;) {
    const piece p = read_piece(own, b, done, length, joined);
    for (int d = 0; d < doubtful_count; d++) {
      const int lane = doubtful[d];
      take_each(work, p, lane % b->width, b->position + done, lane / b->width, groups,
                &partials[lane]);
    }
    done += p.count;
  }
  return groups;
}

// Leaves a partial result for each of the block's results. The lanes have `done` positions.
static void take_block(reader *own, const block *b, int64_t done, ga_lanes *taken,
                       ga_partial *partials) {
  const reducing *work = own->work;
  const int groups = done > 0 ? take_lanes(own, b, done, taken, partials) : 0;
  for (int i = 0; i < b->width; i++) {
    ga_partial partial = ga_partial_start(work->accumulator);
    for (int group = 0; group < groups; group++) {
      ga_partial_merge(&partial, work->accumulator, partials[i + group * b->width]);
    }
    partials[i] = partial;
  }
  while (done < b->length) {
    const piece p = read_piece(own, b, done, b->length, 1);
    for (int i = 0; i < b->width; i++) {
      take_each(work, p, i, b->position + done, 0, 1, &partials[i]);
    }
    done += p.count;
  }
}

static uint32_t reduce_block(reader *own, int64_t strip, int64_t part, int64_t outer) {
  const reducing *work = own->work;
  const ga_reduction *plan = &work->plan;
  const int64_t first_inner = strip * work->strip_width;
  const int64_t position = part * work->part_length;
  const block b = {first_inner + plan->inner * (position + plan->length * outer),
                   (int)ga_smaller(work->strip_width, plan->inner - first_inner), position,
                   ga_smaller(work->part_length, plan->length - position)};
  ga_lanes taken;
  const int64_t done = fill_lanes(own, &b, &taken);
  // Finishing short rows one at a time would take longer than adding them.
  if (work->accumulator == GA_ADDS && work->joined == 1 && !work->partials && !plan->skip_missing &&
      work->result.dtype == GA_F64 && done > 0 &&
      ga_finish_lanes(&taken, b.width, plan->reducer == GA_MEAN ? (double)plan->length : 1,
                      (double *)work->result.data + first_inner + plan->inner * outer)) {
    return 0;
  }
  ga_partial partials[GA_MOST_LANES];
  take_block(own, &b, done, &taken, partials);
  uint32_t flags = 0;
  for (int i = 0; i < b.width; i++) {
    const int64_t r = first_inner + i + plan->inner * outer;
    if (work->partials) {
      work->partials[r + work->result.length * part] = partials[i];
    } else {
      ga_partial_finish(partials[i], work->accumulator, plan, ga_cpu_backend.wraps_i32,
                        work->result.data, r, &flags);
    }
  }
  return flags;
}

static uint32_t reduce_each(reader *own, int64_t begin, int64_t end) {
  const reducing *work = own->work;
  const int64_t per_outer = work->strips * work->parts;
  uint32_t flags = 0;
  for (int64_t number = begin; number < end; number++) {
    if (per_outer == 1) {
      flags |= reduce_block(own, 0, 0, number);
    } else {
      const int64_t within = number % per_outer;
      flags |= reduce_block(own, within % work->strips, within / work->strips, number / per_outer);
    }
  }
  return flags;
}

static uint32_t reduce_stored(const void *work, int64_t begin, int64_t end) {
  return reduce_each(&(reader){.work = work}, begin, end);
}

static uint32_t reduce_computed(const void *argument, int64_t begin, int64_t end) {
  const reducing *work = argument;
  const int64_t outers = ga_divide_up(end, work->strips * work->parts);
  _Alignas(64) ga_bits64 window[WINDOW];
  GA_RUNNER(runner, work->schedule, work->x.length);
  reader own = {.work = work,
                .runner = &runner,
                .window = window,
                .limit = outers * work->plan.inner * work->plan.length};
  const uint32_t flags = reduce_each(&own, begin, end);
  return flags | runner.flags;
}

// ---- The whole ----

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

ga_status ga_cpu_merge_partials(ga_job *job, const ga_reduction *plan, ga_partial *partials,
                                int64_t parts, ga_view result) {
  const reducing work = {.plan = *plan,
                         .accumulator = ga_accumulator_of(plan->reducer),
                         .result = result,
                         .parts = parts,
                         .partials = partials};
  return ga_cpu_parallel(result.length, parts * FINISHING_COST, merge_parts, &work, &job->flags);
}

static reducing plan_blocks(const ga_reduction *plan, ga_view x, ga_view result) {
  reducing work = {
      .plan = *plan, .accumulator = ga_accumulator_of(plan->reducer), .x = x, .result = result};
  work.strips = ga_divide_up(plan->inner, GA_MOST_LANES);
  // A summing loop takes whole groups of lanes.
  const int64_t groups = ga_divide_up(plan->inner, work.strips * GA_JOINED_LANES);
  work.strip_width = ga_smaller(groups * GA_JOINED_LANES, plan->inner);
  // Joining pays only if each lane then has several rows, to set against its merge.
  const int64_t wanted = ga_divide_up(GA_JOINED_LANES, plan->inner);
  work.joined = 1;
  while (work.joined < wanted && (int64_t)work.joined * 2 * GA_ROWS_AT_ONCE <= plan->length) {
    work.joined *= 2;
  }
  const int64_t rows = ga_larger(BLOCK_ELEMENTS / work.strip_width, LEAST_BLOCK_ROWS);
  work.part_length = ga_smaller(rows, plan->length);
  work.parts = ga_divide_up(plan->length, work.part_length);
  return work;
}

static ga_status run_blocks(ga_job *job, reducing *work) {
  if (work->parts > 1) {
    GA_TRY(ga_job_scratch(job, (size_t)(work->result.length * work->parts) * sizeof(ga_partial),
                          (void **)&work->partials));
  }
  const int64_t element_cost = work->schedule ? 1 + work->schedule->cost : 1;
  const int64_t block_cost =
      work->strip_width * (work->part_length * element_cost + FINISHING_COST);
  GA_TRY(ga_cpu_parallel(work->strips * work->parts * work->plan.outer, block_cost,
                         work->schedule ? reduce_computed : reduce_stored, work, &job->flags));
  return work->parts == 1
             ? GA_OK
             : ga_cpu_merge_partials(job, &work->plan, work->partials, work->parts, work->result);
}

ga_status ga_cpu_reduce(ga_job *job, const ga_reduction *plan, ga_view x, ga_view result) {
  reducing work = plan_blocks(plan, x, result);
  return run_blocks(job, &work);
}

ga_status ga_cpu_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                            ga_view result) {
  const ga_view x = {NULL, ga_program_dtype(program), plan->inner * plan->length * plan->outer};
  ga_schedule schedule;
  reducing work = plan_blocks(plan, x, result);
  ga_make_schedule(program, x.length, work.accumulator == GA_ADDS ? GA_SUMMED : GA_REDUCED,
                   &schedule);
  work.schedule = &schedule;
  return run_blocks(job, &work);
}

ga_partial ga_cpu_reduce_run(const ga_reduction *plan, ga_view run, int64_t position) {
  ga_reduction along = *plan;
  along.inner = 1;
  along.length = run.length;
  const reducing work = plan_blocks(&along, run, (ga_view){0});
  ga_partial partials[GA_JOINED_LANES];
  reader own = {.work = &work};
  const block whole = {0, 1, position, run.length};
  ga_lanes taken;
  const int64_t done = fill_lanes(&own, &whole, &taken);
  take_block(&own, &whole, done, &taken, partials);
  return partials[0];
}
