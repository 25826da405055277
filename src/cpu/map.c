// Runs an elementwise program over tiles that stay in the first-level cache.
#include <string.h>

#include "cpu/cpu.h"
#include "shared/casts.h"
#include "shared/functions.h"
#include "shared/operators.h"

#define TILE 256

// ---- One vectorised loop for each primitive ----

// Returns the primitive's flag if it is raised.
typedef uint32_t (*tile_loop)(void *restrict to, const void *first, const void *second, int count);

// A loop holds one primitive, so fusing its multiplications and additions cannot make a fused
// expression differ from its steps. It makes exp and log a third faster.
#if defined(__GNUC__) && !defined(__clang__)
#define CONTRACTED                                                                                 \
  __attribute__((optimize("fp-contract=fast", "no-math-errno", "no-trapping-math")))
#else
#define CONTRACTED
#endif

#define CALL_1(rule, i) rule(a[i])
#define CALL_2(rule, i) rule(a[i], b[i])

// clang-format off
#define DEFINE_LOOP(op, operand, result, arity, flag, cost)                                        \
  GA_SIMD CONTRACTED static uint32_t loop_##op##_##operand(void *restrict to, const void *first,   \
                                                           const void *second, int count) {        \
    ga_##result *restrict out = to;                                                                \
    const ga_##operand *a = first;                                                                 \
    const ga_##operand *b = second;                                                                \
    uint32_t raised = 0;                                                                           \
    _Pragma("omp simd reduction(|:raised)")                                                        \
    for (int i = 0; i < count; i++) {                                                              \
      const ga_##result value = CALL_##arity(ga_##op##_##operand, i);                              \
      const bool given = !(ga_missing_##operand(a[i]) | ga_missing_##operand(b[i]));               \
      raised |= (given & ga_missing_##result(value)) ? (uint32_t)(flag) : 0u;                      \
      out[i] = value;                                                                              \
    }                                                                                              \
    return raised;                                                                                 \
  }
// clang-format on

GA_PRIMITIVES(DEFINE_LOOP)

#define LOOP_ROW(op, operand, result, arity, flag, cost)                                           \
  [GA_PRIMITIVE_##op##_##operand] = loop_##op##_##operand,
static const tile_loop loops[GA_PRIMITIVE_COUNT] = {GA_PRIMITIVES(LOOP_ROW)};

// ---- The interpreter ----

typedef struct {
  _Alignas(64) unsigned char bytes[TILE * sizeof(double)];
} tile;

typedef struct {
  const ga_program *program;
  ga_view result;
  bool streams;
  bool uniform[GA_MAX_NODES]; // whether a node has one value for every element
} mapping;

// Points `values[n]` to node n's elements from `begin`, which it puts in `space` if need be.
static uint32_t evaluate(const ga_node *nodes, int n, const void **values, void *space,
                         int64_t begin, int count) {
  static const ga_selection only_element = {0};
  const ga_node *node = &nodes[n];
  values[n] = space;
  if (node->kind == GA_APPLY) {
    return loops[node->primitive](space, values[node->operands[0]], values[node->operands[1]],
                                  count);
  }
  if (node->kind == GA_CONSTANT) {
    ga_cpu_gather_part(&only_element, node->dtype, &node->constant, 0, count, space);
  } else if (node->layout) {
    ga_cpu_gather_part(node->layout, node->dtype, node->data, begin, count, space);
  } else {
    values[n] = ga_element(node->data, node->dtype, begin);
  }
  return 0;
}

static uint32_t map_range(const void *argument, int64_t begin, int64_t end) {
  const mapping *work = argument;
  const int last = work->program->count - 1;
  tile tiles[GA_MAX_NODES];
  const void *values[GA_MAX_NODES] = {0};
  uint32_t flags = 0;
  for (int64_t start = begin; start < end; start += TILE) {
    const int count = (int)ga_smaller(TILE, end - start);
    void *out = ga_element(work->result.data, work->result.dtype, start);
    for (int n = 0; n <= last; n++) {
      if (start == begin || !work->uniform[n]) {
        const bool direct = n == last && !work->streams && !work->uniform[n];
        flags |= evaluate(work->program->nodes, n, values, direct ? out : &tiles[n], start, count);
      }
    }
    if (work->streams) {
      ga_cpu_stream(out, values[last], ga_bytes(work->result.dtype, count));
    } else if (values[last] != out) {
      memcpy(out, values[last], ga_bytes(work->result.dtype, count));
    }
  }
  if (work->streams) {
    ga_cpu_end_streaming();
  }
  return flags;
}

ga_status ga_cpu_map(ga_job *job, const ga_program *program, ga_view result) {
  mapping work = {.program = program, .result = result, .streams = ga_cpu_should_stream(result)};
  int64_t cost = 0;
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    if (node->kind == GA_APPLY) {
      work.uniform[n] = work.uniform[node->operands[0]] && work.uniform[node->operands[1]];
      cost += ga_primitives[node->primitive].cost;
    } else {
      work.uniform[n] = node->kind == GA_CONSTANT || (node->layout && node->layout->rank == 0);
    }
  }
  return ga_cpu_parallel(result.length, cost, map_range, &work, &job->flags);
}
