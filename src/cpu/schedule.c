// Plans how the interpreter runs a program.
#include "core/host.h"
#include "core/trace.h"
#include "cpu/map.h"

// Seconds between chances to interrupt.
#define INTERRUPT_PERIOD 0.05

// Tiles end with a layout's runs if those are this long, and the runs then need no copying.
#define LEAST_PACING_RUN 64

// The last node to read each one. What a loop reads from outside must last until its end, and what
// a serial node reads until the tile's.
static void find_last_uses(const ga_schedule *plan, int *last_use) {
  const ga_program *program = plan->program;
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    last_use[n] = n;
    for (int i = 0; i <= GA_MAX_ARITY; i++) {
      const int read = i < GA_MAX_ARITY ? node->operands[i] : node->guard;
      if (read != GA_NO_NODE) {
        last_use[read] = plan->is_serial[n] ? GA_MAX_NODES : (int)ga_larger(last_use[read], n);
      }
    }
    for (int i = 0; plan->partner[n] != GA_NO_NODE && i < 2; i++) {
      const int read = program->nodes[plan->partner[n]].operands[i];
      last_use[read] = (int)ga_larger(last_use[read], n);
    }
    for (int outside = 0; node->kind == GA_END && outside < node->operands[0]; outside++) {
      if (last_use[outside] > node->operands[0]) {
        last_use[outside] = (int)ga_larger(last_use[outside], n);
      }
    }
  }
}

// Nodes share tiles, so that a long program still fits the cache. A uniform node is computed only
// once, and so keeps a tile to itself.
static void assign_tiles(ga_schedule *plan) {
  int last_use[GA_MAX_NODES];
  int busy_until[GA_MAX_NODES];
  find_last_uses(plan, last_use);
  plan->tile_count = 0;
  for (int n = 0; n < plan->program->count; n++) {
    int chosen = plan->is_uniform[n] ? plan->tile_count : 0;
    while (chosen < plan->tile_count && busy_until[chosen] >= n) {
      chosen++;
    }
    plan->tile_count += chosen == plan->tile_count;
    busy_until[chosen] = plan->is_uniform[n] ? GA_MAX_NODES : last_use[n];
    plan->tile_of[n] = (int16_t)chosen;
  }
}

static bool is_uniform(const ga_schedule *plan, const ga_node *node) {
  if (node->kind != GA_APPLY) {
    return node->kind == GA_CONSTANT || (node->layout && node->layout->rank == 0);
  }
  bool uniform = node->guard == GA_NO_NODE;
  for (int i = 0; i < ga_primitives[node->primitive].arity; i++) {
    uniform = uniform && plan->is_uniform[node->operands[i]];
  }
  return uniform;
}

// Variables and loops, and all that depends on them.
static bool is_serial(const ga_schedule *plan, const ga_node *node) {
  bool serial =
      node->kind >= GA_VARIABLE || (node->guard != GA_NO_NODE && plan->is_serial[node->guard]);
  for (int i = 0; i < GA_MAX_ARITY; i++) {
    serial = serial || (node->operands[i] != GA_NO_NODE && plan->is_serial[node->operands[i]]);
  }
  return serial;
}

// A step is done along with the one before it, if that has no other reader and only inputs come
// between them.
static void choose_pairs(ga_schedule *plan) {
  const ga_node *nodes = plan->program->nodes;
  int last_use[GA_MAX_NODES];
  find_last_uses(plan, last_use);
  int earlier = GA_NO_NODE;
  int kept = 0;
  for (int s = 0; s < plan->step_count; s++) {
    const int n = plan->steps[s];
    const bool may_pair = earlier != GA_NO_NODE && last_use[earlier] == n;
    plan->pairs[n] = may_pair ? ga_pair_loop_for(nodes, earlier, n) : NULL;
    if (plan->pairs[n]) {
      plan->partner[n] = (int16_t)earlier;
      kept--;
      for (int moved = plan->step_of[earlier]; moved < kept; moved++) {
        plan->steps[moved] = plan->steps[moved + 1];
      }
    }
    if (nodes[n].kind != GA_INPUT) {
      earlier = plan->pairs[n] ? GA_NO_NODE : n;
    }
    plan->step_of[n] = (int16_t)kept;
    plan->steps[kept++] = (int16_t)n;
  }
  plan->step_count = kept;
}

// A program that only moves memory needs no help, and a loop's time is not spent waiting for it.
static void choose_prefetches(ga_schedule *plan, int64_t length) {
  const bool helps = plan->cost > 1 && plan->cost < 64 && length > 64 * GA_TILE;
  plan->streamed_count = 0;
  for (int n = 0; helps && n < plan->program->count && plan->streamed_count < GA_MOST_PREFETCHED;
       n++) {
    if (plan->program->nodes[n].kind == GA_INPUT && !plan->program->nodes[n].layout) {
      plan->streamed[plan->streamed_count++] = n;
    }
  }
}

static const ga_selection *pacing_layout(const ga_selection *chosen, const ga_selection *layout) {
  const bool can_pace = layout && layout->rank > 0 && layout->axes[0].stride == 1 &&
                        layout->axes[0].count >= LEAST_PACING_RUN;
  return !chosen && can_pace ? layout : chosen;
}

void ga_make_schedule(const ga_program *program, int64_t length, bool allows_serial,
                      ga_schedule *plan) {
  // A loop over one element would otherwise pay for a tile at each step.
  const bool goes_serially =
      allows_serial && !program->target && (length == 1 || ga_program_has_state(program));
  double cost = 1;
  double trips = 1;
  plan->program = program;
  plan->tile_bytes = ga_bytes(GA_F64, GA_TILE);
  plan->step_count = 0;
  plan->paced_by = pacing_layout(NULL, program->target);
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    plan->partner[n] = GA_NO_NODE;
    plan->is_uniform[n] = is_uniform(plan, node);
    plan->is_serial[n] = goes_serially && is_serial(plan, node);
    if (!plan->is_uniform[n] && !plan->is_serial[n]) {
      plan->steps[plan->step_count++] = (int16_t)n;
    }
    plan->paced_by = pacing_layout(plan->paced_by, node->layout);
    plan->tile_bytes = node->dtype == GA_C128 ? ga_bytes(GA_C128, GA_TILE) : plan->tile_bytes;
    cost += trips * (node->kind == GA_LOOKUP ? 4 : ga_primitives[node->primitive].cost);
    if (node->kind == GA_LOOP) {
      trips *= (double)node->count;
    } else if (node->kind == GA_END) {
      trips /= (double)program->nodes[node->operands[0]].count;
    }
  }
  plan->has_serial = plan->is_serial[program->count - 1];
  plan->cost = (int64_t)fmin(fmax(cost - 1, 1), 0x1p30);
  plan->caller = pthread_self();
  plan->checked = 0;
  plan->status = GA_OK;
  choose_pairs(plan);
  assign_tiles(plan);
  choose_prefetches(plan, length);
}

bool ga_should_stop(ga_schedule *plan) {
  if (plan->status == GA_OK && pthread_equal(plan->caller, pthread_self())) {
    const double now = ga_seconds();
    if (plan->checked == 0) {
      plan->checked = now;
    } else if (now - plan->checked > INTERRUPT_PERIOD) {
      plan->checked = now;
      plan->status = ga_host_check_interrupt();
    }
  }
  return plan->status != GA_OK;
}
