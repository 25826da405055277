#include "fusion/step.h"

#include <stdlib.h>
#include <string.h>

#include "base/selection.h"

ga_step *ga_newest_step;

static uint64_t serials;
static uint64_t visits;

bool ga_gives_values(const ga_recipe *recipe, int i) {
  const bool is_tie = recipe->kind == GA_END || (recipe->kind == GA_VARIABLE && i == 1) ||
                      (recipe->kind == GA_ASSIGN && i == 2);
  return ga_has_operand(recipe, i) && !is_tie;
}

ga_step *ga_step_of(const ga_operand *operand) {
  const ga_version *version = operand->array ? operand->array->version : NULL;
  ga_step *step = version ? (ga_step *)version->pending : NULL;
  return step && step->transposed_rows == 0 ? step : NULL;
}

ga_term ga_term_of(const ga_recipe *recipe, const int *terms) {
  ga_term term = {.kind = recipe->kind, .op = recipe->op, .count = recipe->count};
  for (int i = 0; i < GA_MAX_ARITY; i++) {
    const bool is_loop = recipe->kind == GA_END && i == 0;
    const bool is_table = recipe->kind == GA_LOOKUP && i == 1;
    term.inputs[i] = is_loop || (ga_gives_values(recipe, i) && !is_table) ? terms[i] : GA_NO_NODE;
  }
  term.guard = recipe->has_guard ? terms[GA_GUARD] : GA_NO_NODE;
  return term;
}

// ---- Making and ending ----

static ga_status out_of_memory(void) {
  return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a pending value");
}

// A small array's version lives in R's heap, which a step cannot keep alive.
static ga_status keep_operand(ga_input *input, ga_operand *operand, bool borrows) {
  if (operand->array && !ga_array_is_small(operand->array)) {
    ga_array_share(&input->array, operand->array);
    input->array.version->readers++;
    operand->array = &input->array;
    return GA_OK;
  }
  if (operand->array || !borrows || operand->length == 1) {
    const void *from =
        operand->array ? ga_array_own_buffer(operand->array)->view.data : operand->host;
    const size_t bytes = ga_bytes(operand->dtype, operand->length);
    input->elements = bytes > sizeof input->number ? malloc(bytes) : NULL;
    operand->array = NULL;
    operand->host = bytes > sizeof input->number ? input->elements : &input->number;
    if (!operand->host) {
      return out_of_memory();
    }
    if (bytes > 0) {
      memcpy((void *)operand->host, from, bytes);
    }
  }
  return GA_OK;
}

// One element needs no layout, since a pass of any length may read it.
static ga_status keep_layout(ga_input *input, ga_recipe *recipe, int i) {
  const ga_selection *given = recipe->layouts[i];
  const int64_t length = recipe->operands[i].length;
  const bool is_table = recipe->kind == GA_LOOKUP && i == 1;
  recipe->layouts[i] = NULL;
  if (length <= 1 || is_table || !ga_gives_values(recipe, i) ||
      (!given && length >= recipe->length)) {
    return GA_OK;
  }
  input->layout = malloc(sizeof *input->layout);
  if (!input->layout) {
    return out_of_memory();
  }
  if (given) {
    memcpy(input->layout, given,
           offsetof(ga_selection, axes) + (size_t)given->rank * sizeof(ga_axis));
  } else {
    ga_selection_recycle(input->layout, length);
  }
  input->offset = input->layout->start;
  input->layout->start = 0;
  recipe->layouts[i] = input->layout;
  return GA_OK;
}

static ga_status keep_inputs(ga_step *step, bool borrows) {
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    if (ga_has_operand(&step->recipe, i)) {
      const ga_step *under = ga_step_of(&step->recipe.operands[i]);
      step->has_loop |= under && under->has_loop;
      GA_TRY(keep_operand(&step->inputs[i], &step->recipe.operands[i], borrows));
      GA_TRY(keep_layout(&step->inputs[i], &step->recipe, i));
    }
  }
  return GA_OK;
}

ga_status ga_step_create(const ga_recipe *recipe, ga_pending pending, ga_dtype dtype, bool borrows,
                         ga_array *result) {
  ga_step *step = malloc(sizeof *step);
  if (!step) {
    return out_of_memory();
  }
  *step = (ga_step){.pending = pending,
                    .holders = 1,
                    .serial = ++serials,
                    .recipe = *recipe,
                    .dtype = dtype,
                    .has_loop = recipe->kind == GA_LOOP};
  ga_status status = keep_inputs(step, borrows);
  if (status == GA_OK) {
    status = ga_array_await(result, &step->pending, dtype, recipe->length);
  }
  if (status != GA_OK) {
    ga_step_release(step);
    return status;
  }
  step->version = result->version;
  if (!recipe->in_kernel) {
    step->older = ga_newest_step;
    if (step->older) {
      step->older->newer = step;
    }
    ga_newest_step = step;
  }
  return GA_OK;
}

void ga_step_detach(ga_version *version) {
  ga_step *step = (ga_step *)version->pending;
  version->pending = NULL;
  step->version = NULL;
  if (step->older) {
    step->older->newer = step->newer;
  }
  if (step->newer) {
    step->newer->older = step->older;
  } else if (ga_newest_step == step) {
    ga_newest_step = step->older;
  }
  ga_step_release(step);
}

// The recursion is no deeper than a pass is long.
void ga_step_release(ga_step *step) {
  if (--step->holders > 0) {
    return;
  }
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    ga_input *input = &step->inputs[i];
    if (input->array.version) {
      input->array.version->readers--;
      ga_array_clear(&input->array);
    }
    free(input->elements);
    free(input->layout);
  }
  free(step);
}

// ---- Measuring ----

uint64_t ga_new_visit(void) {
  return ++visits;
}

typedef struct {
  uint64_t visit;
  ga_extent extent;
  const ga_version *arrays[GA_COUNTED_ARRAYS];
} measuring;

static void count_array(measuring *work, const ga_array *array) {
  for (int i = 0; i < work->extent.arrays; i++) {
    if (work->arrays[i] == array->version) {
      return;
    }
  }
  if (work->extent.arrays < GA_COUNTED_ARRAYS) {
    work->arrays[work->extent.arrays++] = array->version;
  } else {
    work->extent.nodes++;
  }
  if (array->version->references == array->version->readers) {
    work->extent.orphan_bytes += ga_bytes(array->dtype, array->length);
  }
}

static void measure(measuring *work, ga_step *step) {
  if (step->visit == work->visit) {
    return;
  }
  step->visit = work->visit;
  work->extent.steps++;
  work->extent.nodes += step->nodes;
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    const ga_operand *operand = &step->recipe.operands[i];
    ga_step *under = ga_has_operand(&step->recipe, i) ? ga_step_of(operand) : NULL;
    if (under) {
      measure(work, under);
    } else if (step->inputs[i].array.version) {
      count_array(work, operand->array);
    }
  }
}

ga_extent ga_step_measure(ga_step *step) {
  measuring work = {.visit = ga_new_visit()};
  measure(&work, step);
  work.extent.nodes += work.extent.arrays;
  return work.extent;
}
