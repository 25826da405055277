// Runs an elementwise program, a tile at a time.
#include "cpu/map.h"

#include <string.h>

#define CACHE_LINE 64

// A loop asks whether to stop after this many trips.
#define TRIPS_UNWATCHED 256

// Where one tile has a missing value the next often has too, and would be computed twice.
#define SEGMENTS_RESTED 4

// ---- One node on one tile ----

GA_SPECIALISED bool any_missing_as(const void *x, ga_dtype dtype, const ga_lgl *guard, int count) {
  int found = 0;
#pragma omp simd reduction(| : found)
  for (int i = 0; i < count; i++) {
    found |= (guard[i] == 1) & ga_missing_f64(ga_load(x, dtype, i));
  }
  return found;
}

// Of the flags that the whole tile raised, those that are raised where the guard holds. Usually
// there are none, since that is what the guard is for.
GA_SIMD static uint32_t raised_under_guard(const ga_node *nodes, int n, const void **values,
                                           int count, uint32_t of_tile) {
  const ga_node *node = &nodes[n];
  const ga_lgl *guard = values[node->guard];
  const bool leaves_no_mark = of_tile & GA_FLAG_FRACTION;
  const bool suspect = node->dtype == GA_F64 ? any_missing_as(values[n], GA_F64, guard, count)
                                             : any_missing_as(values[n], node->dtype, guard, count);
  uint32_t flags = 0;
  for (int i = 0; (suspect || leaves_no_mark) && i < count && flags != of_tile; i++) {
    if (guard[i] == 1 && (leaves_no_mark || ga_missing_f64(ga_load(values[n], node->dtype, i)))) {
      const void *operands[GA_MAX_ARITY] = {NULL};
      for (int k = 0; k < ga_operand_count(node); k++) {
        const int operand = node->operands[k];
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a node's operands come before it.
        operands[k] = ga_element(values[operand], nodes[operand].dtype, i);
      }
      ga_scalar again;
      flags |= ga_tile_loops[node->primitive](&again, operands, 1);
    }
  }
  return flags;
}

static uint32_t apply(const ga_node *nodes, int n, const void **values, void *space, int count) {
  const ga_node *node = &nodes[n];
  const void *operands[GA_MAX_ARITY] = {NULL};
  for (int i = 0; i < GA_MAX_ARITY && node->operands[i] != GA_NO_NODE; i++) {
    operands[i] = values[node->operands[i]];
  }
  const uint32_t flags = ga_tile_loops[node->primitive](space, operands, count);
  return flags && node->guard != GA_NO_NODE ? raised_under_guard(nodes, n, values, count, flags)
                                            : flags;
}

GA_SIMD static void write_positions(void *to, ga_dtype dtype, int64_t begin, int count) {
  if (dtype == GA_F64) {
    for (int i = 0; i < count; i++) {
      ((double *)to)[i] = (double)(begin + i + 1);
    }
    return;
  }
#pragma omp simd
  for (int i = 0; i < count; i++) {
    ((int32_t *)to)[i] = (int32_t)begin + i + 1;
  }
}

static void look_up(const ga_node *nodes, const ga_node *node, const void **values, void *space,
                    int count) {
  const int index = node->operands[0];
  ga_selection selection;
  selection.start = 0;
  selection.rank = 1;
  selection.axes[0] = (ga_axis){count, 1, node->count, values[index], nodes[index].dtype, true};
  ga_cpu_gather_part(&selection, node->dtype, node->data, 0, count, space);
}

// Points `values[n]` to node n's elements from `begin`, which it puts in `space` if need be.
static uint32_t evaluate(const ga_node *nodes, int n, const void **values, void *space,
                         int64_t begin, int count) {
  static const ga_selection only_element = {0};
  const ga_node *node = &nodes[n];
  const size_t bytes = ga_bytes(node->dtype, count);
  values[n] = space;
  if (node->kind == GA_APPLY) {
    return apply(nodes, n, values, space, count);
  }
  if (node->kind == GA_CONSTANT) {
    ga_cpu_gather_part(&only_element, node->dtype, &node->constant, 0, count, space);
  } else if (node->kind == GA_INPUT && node->layout) {
    int64_t offset = 0;
    if (ga_cpu_neighbours(node->layout, begin, &offset) >= count) {
      values[n] = ga_element(node->data, node->dtype, offset);
    } else {
      ga_cpu_gather_part(node->layout, node->dtype, node->data, begin, count, space);
    }
  } else if (node->kind == GA_INPUT) {
    values[n] = ga_element(node->data, node->dtype, begin);
  } else if (node->kind == GA_POSITION) {
    write_positions(space, node->dtype, begin, count);
  } else if (node->kind == GA_LOOKUP) {
    look_up(nodes, node, values, space, count);
  } else if (node->kind == GA_VARIABLE) {
    memcpy(space, values[node->operands[0]], bytes);
  } else if (node->kind == GA_ASSIGN) {
    memcpy((void *)values[node->operands[0]], values[node->operands[1]], bytes);
  }
  return 0;
}

// ---- The whole program ----

static void *tile_of(const ga_runner *runner, int n) {
  return runner->tiles + (size_t)runner->plan->tile_of[n] * runner->plan->tile_bytes;
}

void ga_start_runner(ga_runner *runner, int64_t length) {
  const ga_program *program = runner->plan->program;
  for (int n = 0; n < program->count; n++) {
    runner->values[n] = tile_of(runner, n);
    if (runner->plan->is_uniform[n]) {
      runner->flags |= evaluate(program->nodes, n, runner->values, tile_of(runner, n), 0,
                                (int)ga_smaller(length, GA_TILE));
    }
  }
}

// Asks for share `s` of the next tile of each input. Memory would otherwise sit idle while a long
// program works in the cache.
static void prefetch_inputs(const ga_schedule *plan, int s, int64_t next) {
  for (int i = 0; i < plan->streamed_count; i++) {
    const ga_node *input = &plan->program->nodes[plan->streamed[i]];
    const char *bytes = ga_element(input->data, input->dtype, next);
    const int lines = (int)ga_bytes(input->dtype, GA_TILE) / CACHE_LINE;
    for (int line = s; line < lines; line += plan->step_count) {
      __builtin_prefetch(bytes + (ptrdiff_t)line * CACHE_LINE);
    }
  }
}

// A last, partial round overlaps the one before it. No step's tile is also an operand's.
static bool run_segment(ga_runner *runner, const ga_segment *segment, int count, int64_t ahead,
                        void *out) {
  const ga_schedule *plan = runner->plan;
  const void **values = runner->values;
  if (!segment->loop || count < GA_SEGMENT_WIDTH || runner->rest > 0) {
    runner->rest -= runner->rest > 0;
    return false;
  }
  const int last = plan->steps[segment->end_step - 1];
  const int whole = count - count % GA_SEGMENT_WIDTH;
  const bool is_result = last == plan->program->count - 1;
  const bool streams = is_result && runner->stream_to && whole == count &&
                       (uintptr_t)runner->stream_to % CACHE_LINE == 0;
  if (is_result) {
    void *to = streams ? runner->stream_to : out;
    values[last] = to ? to : tile_of(runner, last);
  }
  const bool is_done =
      segment->loop(values, 0, whole, ahead, streams) &&
      (whole == count || segment->loop(values, count - GA_SEGMENT_WIDTH, count, 0, 0));
  runner->rest = is_done ? 0 : SEGMENTS_RESTED;
  return is_done;
}

static int64_t next_tile(const ga_runner *runner, int64_t start, int count) {
  return start + count == runner->skip_from ? runner->skip_to : start + count;
}

static void run_steps(ga_runner *runner, int steps, int64_t start, int count, void *out) {
  ga_schedule *plan = runner->plan;
  const ga_node *nodes = plan->program->nodes;
  const int last = plan->program->count - 1;
  const int64_t next = next_tile(runner, start, count);
  int64_t trips[GA_MAX_NODES];
  for (int s = 0; s < steps; s++) {
    const int n = plan->steps[s];
    if (nodes[n].kind == GA_LOOP) {
      trips[n] = nodes[n].count;
    } else if (nodes[n].kind == GA_END) {
      const int loop = nodes[n].operands[0];
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): its GA_LOOP came first.
      const int64_t left = --trips[loop];
      if (left > 0 && (left % TRIPS_UNWATCHED != 0 || !ga_should_stop(plan)) &&
          plan->status == GA_OK) {
        s = plan->step_of[loop];
      } else if (left > 0) {
        runner->flags |= GA_INTERRUPTED;
      }
    } else {
      const int number = plan->segment_at[n];
      prefetch_inputs(plan, s, next);
      if (number >= 0 && run_segment(runner, &plan->segments[number], count, next - start, out)) {
        s = plan->segments[number].end_step - 1;
        continue;
      }
      void *space = out && n == last ? out : tile_of(runner, n);
      runner->flags |= evaluate(nodes, n, runner->values, space, start, count);
    }
  }
}

void ga_run_tile(ga_runner *runner, int64_t start, int count, void *out) {
  run_steps(runner, runner->plan->step_count, start, count, out);
}

static int tile_length(const ga_schedule *plan, int64_t start, int64_t end) {
  int64_t offset = 0;
  const int64_t left =
      plan->paced_by ? ga_smaller(ga_cpu_neighbours(plan->paced_by, start, &offset), end - start)
                     : end - start;
  return (int)ga_smaller(left, GA_TILE);
}

void ga_run_stretch(ga_runner *runner, int64_t begin, int64_t end, void *to) {
  const int last = runner->plan->program->count - 1;
  const ga_dtype dtype = ga_program_dtype(runner->plan->program);
  for (int64_t start = begin; start < end;) {
    const int count = tile_length(runner->plan, start, end);
    void *out = ga_element(to, dtype, start - begin);
    ga_run_tile(runner, start, count, out);
    if (runner->values[last] != out) {
      memcpy(out, runner->values[last], ga_bytes(dtype, count));
    }
    start += count;
  }
}

bool ga_sum_stretch(ga_runner *runner, int64_t begin, int64_t end, ga_lanes *lanes, int period) {
  const ga_schedule *plan = runner->plan;
  const int steps = plan->segments[plan->segment_count - 1].first_step;
  for (int64_t start = begin; start < end;) {
    const int count = tile_length(plan, start, end);
    if (count % GA_JOINED_LANES != 0) {
      return false;
    }
    run_steps(runner, steps, start, count, NULL);
    runner->values[plan->program->count - 1] = lanes->value + (period ? 0 : start - begin);
    const int64_t ahead = next_tile(runner, start, count) - start;
    if (!plan->summing_loop(runner->values, 0, count, ahead, period - 1)) {
      return false;
    }
    start += count;
  }
  return true;
}

static void stream_stretch(ga_runner *runner, int64_t begin, int64_t end, ga_view result) {
  const int last = runner->plan->program->count - 1;
  for (int64_t start = begin; start < end;) {
    const int count = tile_length(runner->plan, start, end);
    runner->stream_to = ga_element(result.data, result.dtype, start);
    ga_run_tile(runner, start, count, NULL);
    if (runner->values[last] != runner->stream_to) {
      ga_cpu_stream(runner->stream_to, runner->values[last], ga_bytes(result.dtype, count));
    }
    start += count;
  }
  ga_cpu_end_streaming();
}

static void scatter_stretch(ga_runner *runner, int64_t begin, int64_t end, ga_view result) {
  const ga_program *program = runner->plan->program;
  for (int64_t start = begin; start < end;) {
    const int count = tile_length(runner->plan, start, end);
    int64_t offset = 0;
    const bool is_direct = ga_cpu_neighbours(program->target, start, &offset) >= count;
    void *out = is_direct ? ga_element(result.data, result.dtype, offset) : NULL;
    ga_run_tile(runner, start, count, out);
    const ga_view values = {(void *)runner->values[program->count - 1], result.dtype, count};
    if (values.data != out) {
      ga_cpu_scatter_part(program->target, values, start, result.data);
    }
    start += count;
  }
}

typedef struct {
  ga_schedule *plan;
  ga_view result;
} mapping;

static uint32_t map_tiles(const void *argument, int64_t first_tile, int64_t end_tile) {
  const mapping *work = argument;
  const ga_view result = work->result;
  const int64_t begin = first_tile * GA_TILE;
  const int64_t end = ga_smaller(end_tile * GA_TILE, result.length);
  GA_RUNNER(runner, work->plan, end - begin);
  if (work->plan->program->target) {
    scatter_stretch(&runner, begin, end, result);
  } else if (ga_cpu_should_stream(result)) {
    stream_stretch(&runner, begin, end, result);
  } else {
    ga_run_stretch(&runner, begin, end, ga_element(result.data, result.dtype, begin));
  }
  return runner.flags;
}

ga_status ga_cpu_map(ga_job *job, const ga_program *program, ga_view result) {
  ga_schedule plan;
  ga_make_schedule(program, result.length, GA_STORED, &plan);
  if (plan.has_serial) {
    return ga_run_serially(job, &plan, result);
  }
  const mapping work = {&plan, result};
  return ga_cpu_parallel(ga_divide_up(result.length, GA_TILE), plan.cost * GA_TILE, map_tiles,
                         &work, &job->flags);
}
