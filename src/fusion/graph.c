#include "fusion/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

// ---- Finding the steps ----

// A loop's assignments are left out here, and found by collect_assignments().
static void collect(ga_graph *graph, ga_step *step, uint64_t visit) {
  if (!step || step->visit == visit) {
    return;
  }
  step->visit = visit;
  step->holders++;
  graph->steps[graph->step_count++] = step;
  const ga_recipe *recipe = &step->recipe;
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    const bool is_assignment =
        (recipe->kind == GA_END && i == 1) || (recipe->kind == GA_ASSIGN && i == 2);
    if (ga_has_operand(recipe, i) && !is_assignment) {
      collect(graph, ga_step_of(&recipe->operands[i]), visit);
    }
  }
}

static ga_step *operand_step(const ga_step *step, int i) {
  return i < step->recipe.operand_count ? ga_step_of(&step->recipe.operands[i]) : NULL;
}

// Only a variable that is read keeps its assignment, which may in turn read others.
static void collect_assignments(ga_graph *graph, uint64_t visit) {
  for (int before = 0; before < graph->step_count;) {
    before = graph->step_count;
    for (int s = 0; s < before; s++) {
      const ga_step *end = graph->steps[s];
      ga_step *assignment = end->recipe.kind == GA_END ? operand_step(end, 1) : NULL;
      for (; assignment; assignment = operand_step(assignment, 2)) {
        if (operand_step(assignment, 0)->visit == visit) {
          collect(graph, assignment, visit);
        }
      }
    }
  }
}

// The order in which steps were made puts each after its inputs, and inside its loop.
static int by_age(const void *a, const void *b) {
  return (*(ga_step *const *)a)->serial < (*(ga_step *const *)b)->serial ? -1 : 1;
}

// ---- Their terms ----

static const ga_selection everywhere = {0};

static int add_term(ga_graph *graph, ga_term term) {
  graph->terms[graph->expression.term_count] = term;
  return graph->expression.term_count++;
}

static int add_operand(ga_graph *graph, ga_operand operand) {
  graph->expression.operands[graph->expression.operand_count] = operand;
  return graph->expression.operand_count++;
}

static bool same_layout(const ga_selection *a, const ga_selection *b) {
  bool same = a == b || (a && b && a->rank == b->rank);
  for (int i = 0; same && a != b && i < a->rank; i++) {
    same = a->axes[i].count == b->axes[i].count && a->axes[i].stride == b->axes[i].stride;
  }
  return same;
}

static bool same_elements(const ga_operand *a, const ga_operand *b) {
  const bool same =
      a->array ? b->array && a->array->version == b->array->version : a->host == b->host;
  return same && a->from_scalars == b->from_scalars;
}

// Elements that are read twice in the same way are one term.
static int input_term(ga_graph *graph, ga_operand operand, const ga_selection *layout,
                      int64_t offset) {
  layout = operand.length == 1 && graph->expression.length > 1 ? &everywhere : layout;
  for (int t = 0; t < graph->expression.term_count && graph->terms[t].kind == GA_INPUT; t++) {
    const ga_term *term = &graph->terms[t];
    if (same_elements(&operand, &graph->expression.operands[term->operand]) &&
        term->offset == offset && same_layout(term->layout, layout)) {
      return t;
    }
  }
  return add_term(graph, (ga_term){.kind = GA_INPUT,
                                   .operand = add_operand(graph, operand),
                                   .layout = layout,
                                   .offset = offset});
}

static bool is_table(const ga_step *step, int i) {
  return step->recipe.kind == GA_LOOKUP && i == 1;
}

// A pass may be longer than a step that has one element, whose position is still 1.
static bool is_first_position(const ga_step *step) {
  return step->recipe.kind == GA_POSITION && step->recipe.length == 1;
}

// Inputs come first, outside any loop, since all the uses of an array share one.
static void add_inputs(ga_graph *graph, ga_step *step, int *terms) {
  static const int32_t one = 1;
  const ga_recipe *recipe = &step->recipe;
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    terms[i] = GA_NO_NODE;
    if (ga_gives_values(recipe, i) && !is_table(step, i) && !ga_step_of(&recipe->operands[i])) {
      // A step of one element reads only the first of a longer operand, as ifelse() does.
      const bool is_repeated = recipe->length == 1 && graph->expression.length > 1;
      const ga_selection *layout = is_repeated ? &everywhere : recipe->layouts[i];
      terms[i] = input_term(graph, recipe->operands[i], layout, step->inputs[i].offset);
    }
  }
  if (is_first_position(step)) {
    terms[0] = input_term(graph, (ga_operand){.dtype = GA_I32, .length = 1, .host = &one}, NULL, 0);
  }
}

static int add_step(ga_graph *graph, const ga_step *step, int *terms) {
  const ga_recipe *recipe = &step->recipe;
  for (int i = 0; i < GA_STEP_INPUTS; i++) {
    const ga_step *under = ga_has_operand(recipe, i) ? ga_step_of(&recipe->operands[i]) : NULL;
    terms[i] = under ? under->term : terms[i];
  }
  if (recipe->kind == GA_INPUT || is_first_position(step)) {
    return terms[0];
  }
  ga_term term = ga_term_of(recipe, terms);
  if (recipe->kind == GA_LOOKUP) {
    term.operand = add_operand(graph, recipe->operands[1]);
  }
  return add_term(graph, term);
}

ga_status ga_graph_open(ga_step *root, ga_graph *graph) {
  const size_t steps = (size_t)ga_step_measure(root).steps;
  const size_t operands = steps * GA_STEP_INPUTS + 1;
  const size_t terms = operands + steps;
  // One block holds them all, the most strictly aligned first.
  ga_term *room = malloc(terms * sizeof(ga_term) + operands * sizeof(ga_operand) +
                         steps * (sizeof(ga_step *) + GA_STEP_INPUTS * sizeof(int)));
  if (!room) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a pass");
  }
  *graph = (ga_graph){.expression = {.terms = room,
                                     .operands = (ga_operand *)(room + terms),
                                     .length = root->recipe.length},
                      .root = root,
                      .terms = room};
  graph->steps = (ga_step **)(graph->expression.operands + operands);
  int *input_terms = (int *)(graph->steps + steps);
  const uint64_t visit = ga_new_visit();
  collect(graph, root, visit);
  collect_assignments(graph, visit);
  qsort(graph->steps, (size_t)graph->step_count, sizeof(ga_step *), by_age);
  for (ptrdiff_t s = 0; s < graph->step_count; s++) {
    add_inputs(graph, graph->steps[s], input_terms + s * GA_STEP_INPUTS);
  }
  for (ptrdiff_t s = 0; s < graph->step_count; s++) {
    graph->steps[s]->term = add_step(graph, graph->steps[s], input_terms + s * GA_STEP_INPUTS);
  }
  return GA_OK;
}

void ga_graph_close(ga_graph *graph) {
  for (int s = 0; s < graph->step_count; s++) {
    ga_step_release(graph->steps[s]);
  }
  free(graph->terms);
  *graph = (ga_graph){0};
}

uint64_t ga_graph_form(const ga_graph *graph) {
  uint64_t form = 0;
  for (int t = 0; t < graph->expression.term_count; t++) {
    const ga_term *term = &graph->terms[t];
    int fields[2 + GA_MAX_ARITY] = {(int)term->kind, (int)term->op};
    memcpy(fields + 2, term->inputs, sizeof term->inputs);
    if (term->kind == GA_INPUT) {
      const ga_operand *operand = &graph->expression.operands[term->operand];
      fields[1] = (int)operand->dtype;
      fields[2] = ga_is_host_scalar(operand);
      fields[3] = term->layout ? term->layout->rank : -1;
    }
    form = ga_hash(form, fields, sizeof fields);
  }
  return form;
}
