// Deciding whether a step waits, and which of its operands must first be computed.
#include <stdlib.h>

#include "base/selection.h"
#include "fusion/pending.h"

// A longer chain gains little, and a loop that is never read would otherwise grow without end.
#define MOST_STEPS 32

// What a pending value reads stays alive until it is computed.
#define MOST_ARRAYS 8

// Room is left for the casts that a reduction adds.
#define MOST_NODES (GA_MAX_NODES - 3 * GA_NODES_FOR_STEP)

// A step that costs this many additions is not held back by memory, and must not be done twice.
#define DEAR 16

// A host vector must be copied, since its owner may change it. That is worthwhile if it is this
// small a part of the result; or on the CPU, where no pass must upload it, no more than these
// bytes.
#define SMALL_COPY 4096
#define COPIED_PART 16

// A slice keeps all of its array alive, so it waits only if it is at least this part of it.
#define VIEWED_PART 4
#define MOST_VIEWED_AXES 3

// The recipe alone, as an expression over its operands.
typedef struct {
  ga_expression expression;
  ga_term terms[GA_STEP_INPUTS + 1];
  ga_operand operands[GA_STEP_INPUTS];
  ga_selection recycled[GA_STEP_INPUTS];
} one_step;

static void express(const ga_recipe *recipe, one_step *step) {
  int terms[GA_STEP_INPUTS] = {0};
  int count = 0;
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    if (!ga_has_operand(recipe, i)) {
      continue;
    }
    const ga_selection *layout = recipe->layouts[i];
    if (!layout && recipe->operands[i].length < recipe->length) {
      ga_selection_recycle(&step->recycled[i], recipe->operands[i].length);
      layout = &step->recycled[i];
    }
    step->operands[count] = recipe->operands[i];
    step->terms[count] = (ga_term){.kind = GA_INPUT, .operand = count, .layout = layout};
    terms[i] = count++;
  }
  step->terms[count] = ga_term_of(recipe, terms);
  step->terms[count].operand = terms[1];
  step->expression = (ga_expression){step->terms, count + (recipe->kind != GA_INPUT),
                                     step->operands, count, recipe->length};
}

typedef struct {
  ga_dtype dtype;
  bool from_scalars;
  uint32_t flags;
  int cost;
  int nodes;
} typing;

static ga_status find_typing(const ga_expression *expression, typing *found) {
  ga_program program;
  GA_TRY(ga_build_program(NULL, expression, &program));
  const ga_node *last = &program.nodes[program.count - 1];
  *found = (typing){last->dtype, last->from_scalars, ga_program_flags(&program), 0, program.count};
  for (int n = 0; n < program.count; n++) {
    found->cost += ga_primitives[program.nodes[n].primitive].cost;
  }
  // An array that is read in order is one node however often it is used.
  for (int i = 0; i < expression->operand_count; i++) {
    const ga_operand *operand = &expression->operands[i];
    const bool is_shared = operand->length == 1 || !expression->terms[i].layout;
    found->nodes -= operand->array && is_shared && !ga_array_is_small(operand->array);
  }
  return GA_OK;
}

static bool should_wait(const ga_recipe *recipe, const typing *typed, ga_placement where) {
  const size_t bytes = ga_bytes(typed->dtype, recipe->length);
  bool waits = typed->flags == 0 && typed->cost < DEAR && bytes <= where.device->memory &&
               bytes > (ga_is_cpu(where.device) ? GA_SMALL_BYTES : 0);
  for (int i = 0; i < recipe->operand_count; i++) {
    const ga_operand *operand = &recipe->operands[i];
    const size_t copied = operand->array ? 0 : ga_bytes(operand->dtype, operand->length);
    const bool is_free = operand->length == 1 || (ga_is_cpu(where.device) && copied <= SMALL_COPY);
    waits = waits && (is_free || copied <= bytes / COPIED_PART);
  }
  return waits;
}

// A pass computes each element of an operand where it needs it, which must be once. The device must
// be the operand's own too, since the last digits of a function differ between devices.
static bool can_absorb(const ga_recipe *recipe, int i, const ga_step *under, ga_placement where) {
  const int64_t length = recipe->operands[i].length;
  if (recipe->kind == GA_LOOKUP && i == 1) {
    return false;
  }
  if (length == 1 && recipe->length > 1 && !under->recipe.is_bound && under->has_loop) {
    return false;
  }
  const bool lines_up = length == 1 || (length == recipe->length && !recipe->layouts[i]);
  return lines_up &&
         (recipe->in_kernel || (under->pending.device == where.device && ga_may_defer(where)));
}

static ga_status settle_others(const ga_recipe *recipe, ga_placement where, uint32_t *flags) {
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    const ga_operand *operand = &recipe->operands[i];
    if (!ga_gives_values(recipe, i) || !operand->array) {
      continue;
    }
    const ga_step *under = ga_step_of(operand);
    if (!under || !can_absorb(recipe, i, under, where)) {
      GA_TRY(ga_settle(operand->array, flags));
    }
  }
  return GA_OK;
}

static bool fits(ga_step *step) {
  const ga_extent extent = ga_step_measure(step);
  return extent.nodes <= MOST_NODES &&
         (step->recipe.in_kernel || (extent.steps <= MOST_STEPS && extent.arrays <= MOST_ARRAYS));
}

static ga_status keep_short(ga_step *step, uint32_t *flags) {
  for (int i = 0; !fits(step); i++) {
    if (i == GA_STEP_INPUTS) {
      return ga_too_many_steps();
    }
    ga_operand *operand = &step->recipe.operands[i];
    const ga_step *under = ga_has_operand(&step->recipe, i) ? ga_step_of(operand) : NULL;
    if (under && !under->recipe.is_bound) {
      GA_TRY(ga_settle(operand->array, flags));
    }
  }
  return GA_OK;
}

static ga_status make_step(const ga_recipe *recipe, const typing *typed, ga_placement where,
                           bool waits, ga_array *result, uint32_t *flags) {
  ga_array made = {0};
  GA_TRY(ga_step_create(recipe, ga_pending_at(where), typed->dtype, recipe->in_kernel || !waits,
                        &made));
  ga_step *step = (ga_step *)made.version->pending;
  step->nodes = typed->nodes;
  step->holders++;
  // Until it is announced, nothing else may take it for a value that is waiting to be used.
  step->passes = 1;
  ga_status status = keep_short(step, flags);
  step->passes = !waits;
  if (status == GA_OK) {
    status = waits ? ga_announce(&made) : ga_run_step(step, result, flags);
  }
  if (status == GA_OK && waits) {
    ga_array_share(result, &made);
  }
  ga_step_release(step);
  ga_array_clear(&made);
  return status;
}

static bool reads_pending(const ga_recipe *recipe) {
  bool reads = false;
  for (int i = 0; i < recipe->operand_count; i++) {
    reads = reads || ga_step_of(&recipe->operands[i]);
  }
  return reads;
}

// A kernel's pass follows its arrays, of which a step may hold only a copy. So that is remembered.
static ga_status place_in_kernel(const ga_operation *operation, ga_placement *where) {
  for (int i = 0; i < operation->operand_count; i++) {
    const ga_array *array = operation->operands[i].array;
    if (array && ga_array_device(array, &where->reason)) {
      return ga_choose_place(operation, where);
    }
  }
  return GA_OK;
}

ga_status ga_make(const ga_recipe *recipe, ga_array *result, uint32_t *flags, bool *from_scalars) {
  static uint64_t collections_seen;
  if (collections_seen != ga_full_collections) {
    collections_seen = ga_full_collections;
    GA_TRY(ga_relieve_memory(false));
  }
  one_step alone;
  express(recipe, &alone);
  ga_operation operation = {.name = recipe->name,
                            .family = recipe->family,
                            .operands = alone.operands,
                            .operand_count = alone.expression.operand_count,
                            .task = ga_evaluate,
                            .plan = &alone.expression};
  ga_placement where = {0};
  GA_TRY(recipe->in_kernel ? GA_OK : ga_choose_place(&operation, &where));
  GA_TRY(settle_others(recipe, where, flags));
  // An operand that a GPU failed to compute is on the CPU now.
  GA_TRY(recipe->in_kernel ? place_in_kernel(&operation, &where)
                           : ga_choose_place(&operation, &where));
  typing typed;
  GA_TRY(find_typing(&alone.expression, &typed));
  if (from_scalars) {
    *from_scalars = typed.from_scalars;
  }
  const bool waits =
      recipe->in_kernel || (should_wait(recipe, &typed, where) && ga_may_defer(where));
  if (waits || reads_pending(recipe)) {
    return make_step(recipe, &typed, where, waits, result, flags);
  }
  GA_TRY(ga_run(&operation, result));
  *flags |= operation.flags;
  return GA_OK;
}

bool ga_worth_viewing(const ga_operand *source, const ga_selection *slice, int64_t length) {
  const bool is_large = source->array && source->array->version &&
                        !ga_array_is_small(source->array) && length > 1 &&
                        length * VIEWED_PART >= source->length;
  // A wide stride is read far more quickly by a pass of its own.
  return is_large && slice->rank <= MOST_VIEWED_AXES &&
         (slice->rank == 0 || llabs(slice->axes[0].stride) <= 1);
}
