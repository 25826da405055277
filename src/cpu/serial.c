// Runs the part of a program in which each value needs the one before: a recurrence, or a loop over
// one element. The rest is computed a tile ahead, as usual.
#include <string.h>

#include "cpu/map.h"

// A loop asks whether to stop after this many trips.
#define TRIPS_UNWATCHED 4096

// The commonest primitives are done here, since calling a tile's loop would cost several times
// more.
typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, CALL, LOOK_UP, COPY, START, BEGIN, END } action;

typedef struct {
  action does;
  const ga_node *node;
  ga_scalar *to;
  const void *operands[GA_MAX_ARITY];
  const ga_scalar *guard;
  int64_t left; // of a loop's trips
  int begin;    // of an END: its BEGIN
} instruction;

typedef struct {
  ga_scalar slots[GA_MAX_NODES];
  instruction instructions[GA_MAX_NODES];
  int count;
  int feeds[GA_MAX_NODES]; // the nodes that give a serial one an element of their tile
  int feed_count;
} machine;

static action action_of(const ga_node *node) {
  static const action by_kind[] = {
      [GA_APPLY] = CALL,  [GA_LOOKUP] = LOOK_UP, [GA_VARIABLE] = COPY, [GA_STATE] = START,
      [GA_ASSIGN] = COPY, [GA_LOOP] = BEGIN,     [GA_END] = END};
  switch (node->primitive) {
  case GA_PRIMITIVE_add_f64:
    return ADD;
  case GA_PRIMITIVE_subtract_f64:
    return SUBTRACT;
  case GA_PRIMITIVE_multiply_f64:
    return MULTIPLY;
  case GA_PRIMITIVE_divide_f64:
    return DIVIDE;
  default:
    return by_kind[node->kind];
  }
}

static void translate(const ga_schedule *plan, machine *own) {
  int place_of[GA_MAX_NODES] = {0};
  bool is_read[GA_MAX_NODES] = {false};
  own->count = 0;
  own->feed_count = 0;
  for (int n = 0; n < plan->program->count; n++) {
    const ga_node *node = &plan->program->nodes[n];
    place_of[n] = own->count;
    if (!plan->is_serial[n]) {
      continue;
    }
    instruction *next = &own->instructions[own->count++];
    ga_scalar *slot = &own->slots[n];
    *slot = (ga_scalar){0};
    *next = (instruction){
        .does = action_of(node), .node = node, .to = slot, .operands = {slot, slot, slot}};
    for (int i = 0; i < GA_MAX_ARITY && node->operands[i] != GA_NO_NODE; i++) {
      next->operands[i] = &own->slots[node->operands[i]];
      is_read[node->operands[i]] = true;
    }
    if (node->guard != GA_NO_NODE) {
      next->guard = &own->slots[node->guard];
      is_read[node->guard] = true;
    }
    if (node->kind == GA_ASSIGN) {
      next->to = &own->slots[node->operands[0]];
      next->operands[0] = next->operands[1];
    }
    next->begin = node->kind == GA_END ? place_of[node->operands[0]] : 0;
  }
  for (int n = 0; n < plan->program->count; n++) {
    if (is_read[n] && !plan->is_serial[n]) {
      own->feeds[own->feed_count++] = n;
    }
  }
}

// A copy of the width that was stored is forwarded by the processor, and a wider one is not.
GA_SPECIALISED void move(void *to, const void *from, int64_t i, ga_dtype dtype) {
  const size_t size = ga_dtype_size(dtype);
  if (size == 8) {
    ga_move(to, 0, from, i, 8);
  } else {
    ga_move(to, 0, from, i, size == 4 ? 4 : 16);
  }
}

static void look_up(const instruction *step, const ga_node *nodes) {
  const ga_node *node = step->node;
  const int64_t place =
      ga_position(step->operands[0], nodes[node->operands[0]].dtype, node->count, 0);
  if (place == GA_NOWHERE) {
    ga_store_any(step->to, node->dtype, GA_NA_C128);
  } else {
    move(step->to, node->data, place, node->dtype);
  }
}

static uint32_t run_element(ga_schedule *plan, machine *own, bool is_first) {
  uint32_t flags = 0;
  for (int s = 0; s < own->count; s++) {
    instruction *step = &own->instructions[s];
    const double *a = step->operands[0];
    const double *b = step->operands[1];
    switch (step->does) {
    case ADD:
      step->to->f64 = *a + *b;
      break;
    case SUBTRACT:
      step->to->f64 = *a - *b;
      break;
    case MULTIPLY:
      step->to->f64 = *a * *b;
      break;
    case DIVIDE:
      step->to->f64 = *a / *b;
      break;
    case CALL: {
      const uint32_t raised = ga_tile_loops[step->node->primitive](step->to, step->operands, 1);
      flags |= !step->guard || step->guard->i32 == 1 ? raised : 0;
      break;
    }
    case LOOK_UP:
      look_up(step, plan->program->nodes);
      break;
    case START:
    case COPY:
      if (is_first || step->does == COPY) {
        move(step->to, a, 0, step->node->dtype);
      }
      break;
    case BEGIN:
      step->left = step->node->count;
      break;
    case END: {
      const int64_t left = --own->instructions[step->begin].left;
      if (left > 0 && left % TRIPS_UNWATCHED == 0 && ga_should_stop(plan)) {
        return flags;
      }
      s = left > 0 ? step->begin : s;
      break;
    }
    }
  }
  return flags;
}

ga_status ga_run_serially(ga_job *job, ga_schedule *plan, ga_view result) {
  const ga_node *nodes = plan->program->nodes;
  machine own;
  translate(plan, &own);
  GA_RUNNER(runner, plan, result.length);
  for (int64_t start = 0; start < result.length && !ga_should_stop(plan); start += GA_TILE) {
    const int count = (int)ga_smaller(GA_TILE, result.length - start);
    ga_run_tile(&runner, start, count, NULL);
    for (int i = 0; i < count && plan->status == GA_OK; i++) {
      for (int f = 0; f < own.feed_count; f++) {
        const int n = own.feeds[f];
        move(&own.slots[n], runner.values[n], i, nodes[n].dtype);
      }
      runner.flags |= run_element(plan, &own, start + i == 0);
      move(ga_element(result.data, result.dtype, start + i), &own.slots[plan->program->count - 1],
           0, result.dtype);
    }
  }
  job->flags |= runner.flags;
  return plan->status;
}
