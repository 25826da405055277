// Runs an elementwise program over tiles that stay in the first-level cache.
#include "cpu/map.h"

#include <string.h>

#define TILE 256
#define CACHE_LINE 64
#define MOST_PREFETCHED 8

// A fused reduction takes its elements this many at a time, from the second-level cache.
#define REDUCED_PART 8192

typedef struct {
  const ga_program *program;
  int tile_count;
  size_t tile_bytes;
  int64_t cost;
  int streamed[MOST_PREFETCHED]; // inputs to prefetch
  int streamed_count;
  bool uniform[GA_MAX_NODES]; // whether a node has one value for every element
  int16_t tile_of[GA_MAX_NODES];
} schedule;

// ---- Scheduling ----

// The last node to read each one. What a loop reads from outside must last until its end.
static void find_last_uses(const ga_program *program, int *last_use) {
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    last_use[n] = n;
    for (int i = 0; i <= GA_MAX_ARITY; i++) {
      const int read = i < GA_MAX_ARITY ? node->operands[i] : node->guard;
      if (read != GA_NO_NODE) {
        last_use[read] = n;
      }
    }
    for (int outside = 0; node->kind == GA_END && outside < node->operands[0]; outside++) {
      last_use[outside] = last_use[outside] > node->operands[0] ? n : last_use[outside];
    }
  }
}

// Nodes share tiles, so that a long program still fits the cache. A uniform node is computed only
// once, and so keeps a tile to itself.
static void assign_tiles(schedule *plan) {
  int last_use[GA_MAX_NODES];
  int busy_until[GA_MAX_NODES];
  find_last_uses(plan->program, last_use);
  plan->tile_count = 0;
  for (int n = 0; n < plan->program->count; n++) {
    int chosen = plan->uniform[n] ? plan->tile_count : 0;
    while (chosen < plan->tile_count && busy_until[chosen] >= n) {
      chosen++;
    }
    plan->tile_count += chosen == plan->tile_count;
    busy_until[chosen] = plan->uniform[n] ? GA_MAX_NODES : last_use[n];
    plan->tile_of[n] = (int16_t)chosen;
  }
}

static bool is_uniform(const schedule *plan, const ga_node *node) {
  if (node->kind != GA_APPLY) {
    return node->kind == GA_CONSTANT || (node->layout && node->layout->rank == 0);
  }
  bool uniform = node->guard == GA_NO_NODE;
  for (int i = 0; i < ga_primitives[node->primitive].arity; i++) {
    uniform = uniform && plan->uniform[node->operands[i]];
  }
  return uniform;
}

// A program that only moves memory needs no help, and a loop's time is not spent waiting for it.
static void choose_prefetches(schedule *plan, int64_t length) {
  const bool helps = plan->cost > 1 && plan->cost < 64 && length > 64 * TILE;
  plan->streamed_count = 0;
  for (int n = 0; helps && n < plan->program->count && plan->streamed_count < MOST_PREFETCHED;
       n++) {
    if (plan->program->nodes[n].kind == GA_INPUT && !plan->program->nodes[n].layout) {
      plan->streamed[plan->streamed_count++] = n;
    }
  }
}

static void make_schedule(const ga_program *program, int64_t length, schedule *plan) {
  plan->program = program;
  double cost = 1;
  double trips = 1;
  plan->tile_bytes = ga_bytes(GA_F64, TILE);
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    plan->uniform[n] = is_uniform(plan, node);
    plan->tile_bytes = node->dtype == GA_C128 ? ga_bytes(GA_C128, TILE) : plan->tile_bytes;
    cost += trips * (node->kind == GA_LOOKUP ? 4 : ga_primitives[node->primitive].cost);
    if (node->kind == GA_LOOP) {
      trips *= (double)node->count;
    } else if (node->kind == GA_END) {
      trips /= (double)program->nodes[node->operands[0]].count;
    }
  }
  plan->cost = (int64_t)fmin(fmax(cost - 1, 1), 0x1p30);
  assign_tiles(plan);
  choose_prefetches(plan, length);
}

// ---- One node on one tile ----

GA_SPECIALISED bool any_missing_as(const void *x, ga_dtype dtype, const ga_lgl *guard, int count) {
  int found = 0;
#pragma omp simd reduction(| : found)
  for (int i = 0; i < count; i++) {
    found |= (guard[i] == 1) & ga_missing_f64(ga_load(x, dtype, i));
  }
  return found;
}

// Whether a flag that the whole tile raised is raised where the guard holds. Usually it is not,
// since that is what the guard is for.
GA_SIMD static bool raised_under_guard(const ga_node *nodes, int n, const void **values,
                                       int count) {
  const ga_node *node = &nodes[n];
  const ga_lgl *guard = values[node->guard];
  const bool suspect = node->dtype == GA_F64 ? any_missing_as(values[n], GA_F64, guard, count)
                                             : any_missing_as(values[n], node->dtype, guard, count);
  for (int i = 0; suspect && i < count; i++) {
    bool raised = guard[i] == 1 && ga_missing_f64(ga_load(values[n], node->dtype, i));
    for (int k = 0; raised && k < ga_primitives[node->primitive].arity; k++) {
      const int operand = node->operands[k];
      raised = !ga_missing_f64(ga_load(values[operand], nodes[operand].dtype, i));
    }
    if (raised) {
      return true;
    }
  }
  return false;
}

static uint32_t apply(const ga_node *nodes, int n, const void **values, void *space, int count) {
  const ga_node *node = &nodes[n];
  const void *operands[GA_MAX_ARITY] = {NULL};
  for (int i = 0; i < ga_primitives[node->primitive].arity; i++) {
    operands[i] = values[node->operands[i]];
  }
  const uint32_t flags = ga_tile_loops[node->primitive](space, operands, count);
  const bool excused =
      flags && node->guard != GA_NO_NODE && !raised_under_guard(nodes, n, values, count);
  return excused ? 0 : flags;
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
    ga_cpu_gather_part(node->layout, node->dtype, node->data, begin, count, space);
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

// Asks for share `n` of the next tile of each input. Memory would otherwise sit idle while a long
// program works in the cache.
static void prefetch_inputs(const schedule *plan, int n, int64_t next) {
  for (int i = 0; i < plan->streamed_count; i++) {
    const ga_node *input = &plan->program->nodes[plan->streamed[i]];
    const char *bytes = ga_element(input->data, input->dtype, next);
    const int lines = (int)ga_bytes(input->dtype, TILE) / CACHE_LINE;
    for (int line = n; line < lines; line += plan->program->count) {
      __builtin_prefetch(bytes + line * CACHE_LINE);
    }
  }
}

// Writes the elements from `begin` up to `end` to the start of `to`.
static uint32_t run_program(const schedule *plan, int64_t begin, int64_t end, void *to,
                            bool streams) {
  const ga_node *nodes = plan->program->nodes;
  const int last = plan->program->count - 1;
  const ga_dtype dtype = nodes[last].dtype;
  _Alignas(64) unsigned char tiles[plan->tile_count][plan->tile_bytes];
  const void *values[last + 1];
  int64_t trips[last + 1];
  memset(values, 0, sizeof values);
  memset(trips, 0, sizeof trips);
  uint32_t flags = 0;
  for (int64_t start = begin; start < end; start += TILE) {
    const int count = (int)ga_smaller(TILE, end - start);
    void *out = ga_element(to, dtype, start - begin);
    for (int n = 0; n <= last; n++) {
      prefetch_inputs(plan, n, start + TILE);
      if (nodes[n].kind == GA_END) {
        const int loop = nodes[n].operands[0];
        trips[loop] = (trips[loop] + 1) % nodes[loop].count;
        n = trips[loop] > 0 ? loop : n;
      } else if (!values[n] || !plan->uniform[n]) {
        const bool direct = n == last && !streams && !plan->uniform[n];
        flags |= evaluate(nodes, n, values, direct ? out : tiles[plan->tile_of[n]], start, count);
      }
    }
    if (streams) {
      ga_cpu_stream(out, values[last], ga_bytes(dtype, count));
    } else if (values[last] != out) {
      memcpy(out, values[last], ga_bytes(dtype, count));
    }
  }
  if (streams) {
    ga_cpu_end_streaming();
  }
  return flags;
}

typedef struct {
  schedule plan;
  ga_view result;
} mapping;

static uint32_t map_tiles(const void *argument, int64_t begin, int64_t end) {
  const mapping *work = argument;
  const ga_view result = work->result;
  return run_program(&work->plan, begin * TILE, ga_smaller(end * TILE, result.length),
                     ga_element(result.data, result.dtype, begin * TILE),
                     ga_cpu_should_stream(result));
}

ga_status ga_cpu_map(ga_job *job, const ga_program *program, ga_view result) {
  mapping work;
  work.result = result;
  make_schedule(program, result.length, &work.plan);
  return ga_cpu_parallel(ga_divide_up(result.length, TILE), work.plan.cost * TILE, map_tiles, &work,
                         &job->flags);
}

typedef struct {
  schedule plan;
  const ga_reduction *reduction;
  ga_partial *partials;
} reducing;

static uint32_t reduce_parts(const void *argument, int64_t begin, int64_t end) {
  const reducing *work = argument;
  _Alignas(64) ga_bits64 elements[REDUCED_PART];
  uint32_t flags = 0;
  for (int64_t part = begin; part < end; part++) {
    const int64_t first = part * REDUCED_PART;
    const int64_t count = ga_smaller(REDUCED_PART, work->reduction->length - first);
    flags |= run_program(&work->plan, first, first + count, elements, false);
    const ga_view run = {elements, ga_program_dtype(work->plan.program), count};
    work->partials[part] = ga_cpu_reduce_run(work->reduction, run, first);
  }
  return flags;
}

ga_status ga_cpu_map_reduce(ga_job *job, const ga_program *program, const ga_reduction *plan,
                            ga_view result) {
  const int64_t parts = ga_divide_up(plan->length, REDUCED_PART);
  void *partials = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)parts * sizeof(ga_partial), &partials));
  reducing work = {.reduction = plan, .partials = partials};
  make_schedule(program, plan->length, &work.plan);
  const int64_t cost = (work.plan.cost + 1) * REDUCED_PART;
  GA_TRY(ga_cpu_parallel(parts, cost, reduce_parts, &work, &job->flags));
  return ga_cpu_merge_partials(job, plan, partials, parts, result);
}
