// Plans how the interpreter runs a program.
#include "core/host.h"
#include "core/trace.h"
#include "cpu/map.h"

// Seconds between chances to interrupt.
#define INTERRUPT_PERIOD 0.05

// Tiles end with a layout's runs if those are this long, and the runs then need no copying.
#define LEAST_PACING_RUN 64

// Fewer elements are computed sooner than a segment's loop is found.
#define LEAST_COMPILED (4 * GA_TILE)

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
    for (int outside = 0; node->kind == GA_END && outside < node->operands[0]; outside++) {
      if (last_use[outside] > node->operands[0]) {
        last_use[outside] = (int)ga_larger(last_use[outside], n);
      }
    }
  }
}

// Nodes share tiles, so that a long program still fits the cache. A uniform node is computed only
// once, and so keeps a tile to itself.
static void assign_tiles(ga_schedule *plan, int *last_use) {
  const ga_node *nodes = plan->program->nodes;
  int first_use[GA_MAX_NODES];
  int busy_until[GA_MAX_NODES];
  for (int n = 0; n < plan->program->count; n++) {
    first_use[n] = n;
  }
  for (int number = 0; number < plan->segment_count; number++) {
    const int first = plan->steps[plan->segments[number].first_step];
    const int last = plan->steps[plan->segments[number].end_step - 1];
    for (int n = first; n <= last; n++) {
      first_use[n] = nodes[n].kind == GA_APPLY ? n : first;
    }
    // The steps may have to be done again, from the same operands.
    for (int n = 0; n < last; n++) {
      const bool is_operand = last_use[n] >= first && (n < first || nodes[n].kind != GA_APPLY);
      last_use[n] = is_operand ? (int)ga_larger(last_use[n], last) : last_use[n];
    }
  }
  plan->tile_count = 0;
  for (int n = 0; n < plan->program->count; n++) {
    int chosen = plan->is_uniform[n] ? plan->tile_count : 0;
    while (chosen < plan->tile_count && busy_until[chosen] >= first_use[n]) {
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
  for (int i = 0; i < ga_operand_count(node); i++) {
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

// ---- Segments ----

// Puts the segment's inputs before its arithmetic, and gives the step at which that then begins.
static int read_inputs_first(ga_schedule *plan, int first_step, int end_step) {
  for (int s = first_step; s < end_step; s++) {
    const int16_t n = plan->steps[s];
    if (plan->program->nodes[n].kind == GA_INPUT) {
      memmove(plan->steps + first_step + 1, plan->steps + first_step,
              (size_t)(s - first_step) * sizeof n);
      plan->steps[first_step++] = n;
    }
  }
  return first_step;
}

// A segment that `is_alone` in its program takes over the prefetching of each input.
static ga_reading reading_of(ga_schedule *plan, int n, bool is_alone) {
  for (int i = 0; is_alone && i < plan->streamed_count; i++) {
    if (plan->streamed[i] == n) {
      plan->streamed[i] = plan->streamed[--plan->streamed_count];
      return GA_READ_PREFETCHING;
    }
  }
  return n != GA_NO_NODE && plan->is_uniform[n] ? GA_READ_UNIFORM : GA_READ_TILE;
}

static void add_segment(ga_schedule *plan, int first_step, int end_step, const int *last_use) {
  const ga_node *nodes = plan->program->nodes;
  ga_segment segment = {NULL, read_inputs_first(plan, first_step, end_step), end_step};
  bool is_alone = end_step == plan->step_count;
  for (int s = 0; s < segment.first_step; s++) {
    is_alone = is_alone && nodes[plan->steps[s]].kind == GA_INPUT;
  }
  ga_segment_form form;
  form.count = 0;
  form.sums = false;
  for (int s = segment.first_step; s < end_step; s++) {
    const int16_t n = plan->steps[s];
    ga_segment_step *step = &form.steps[form.count++];
    step->node = n;
    step->primitive = (int16_t)nodes[n].primitive;
    // A step that nothing reads is there for its warning.
    step->is_stored = (int16_t)(last_use[n] > plan->steps[end_step - 1] || last_use[n] == n);
    for (int i = 0; i < GA_COUNT_OF(step->operands); i++) {
      step->operands[i] = (int16_t)nodes[n].operands[i];
      step->readings[i] = (uint8_t)reading_of(plan, nodes[n].operands[i], is_alone);
    }
  }
  segment.loop = ga_segment_loop_for(&form);
  if (plan->fate == GA_SUMMED && plan->steps[end_step - 1] == plan->program->count - 1) {
    form.sums = true;
    plan->summing_loop = ga_segment_loop_for(&form);
  }
  plan->segment_at[plan->steps[segment.first_step]] = (int16_t)plan->segment_count;
  plan->segments[plan->segment_count++] = segment;
}

static bool can_join(const ga_schedule *plan, int s) {
  const ga_node *node = &plan->program->nodes[plan->steps[s]];
  return node->kind == GA_APPLY && ga_segment_takes(node->primitive);
}

// Each is as many steps as can be joined, with only inputs between them.
static void choose_segments(ga_schedule *plan, const int *last_use) {
  for (int first = 0; first < plan->step_count && plan->segment_count < GA_MOST_SEGMENTS;) {
    int end = first;
    int joined = 0;
    for (int s = first; s < plan->step_count && joined < GA_SEGMENT_STEPS; s++) {
      if (can_join(plan, s)) {
        joined++;
        end = s + 1;
      } else if (joined == 0 || plan->program->nodes[plan->steps[s]].kind != GA_INPUT) {
        break;
      }
    }
    if (joined > 0) {
      add_segment(plan, first, end, last_use);
    }
    first = (int)ga_larger(end, first + 1);
  }
}

// ---- The whole ----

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

void ga_make_schedule(const ga_program *program, int64_t length, ga_fate fate, ga_schedule *plan) {
  // A loop over one element would otherwise pay for a tile at each step.
  const bool goes_serially =
      fate == GA_STORED && !program->target && (length == 1 || ga_program_has_state(program));
  double cost = 1;
  double trips = 1;
  plan->program = program;
  plan->fate = fate;
  plan->tile_bytes = ga_bytes(GA_F64, GA_TILE);
  plan->step_count = 0;
  plan->paced_by = pacing_layout(NULL, program->target);
  for (int n = 0; n < program->count; n++) {
    const ga_node *node = &program->nodes[n];
    plan->segment_at[n] = -1;
    plan->is_uniform[n] = is_uniform(plan, node);
    plan->is_serial[n] = goes_serially && is_serial(plan, node);
    if (!plan->is_uniform[n] && !plan->is_serial[n]) {
      plan->step_of[n] = (int16_t)plan->step_count;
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
  plan->segment_count = 0;
  plan->summing_loop = NULL;
  int last_use[GA_MAX_NODES];
  find_last_uses(plan, last_use);
  choose_prefetches(plan, length);
  if (length >= LEAST_COMPILED) {
    choose_segments(plan, last_use);
  }
  assign_tiles(plan, last_use);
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
