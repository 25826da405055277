// Entry points for fused kernels, which turn the graph that R/kernel-terms.R builds into an
// expression.
#include <stdlib.h>
#include <string.h>

#include "program/source.h"
#include "r/glue.h"

// The fields of a term.
enum { KIND, SERIAL, OP, INPUTS, GUARD, VALUE, ONTO, COUNT };

typedef struct {
  SEXP found[GA_MAX_NODES];
  ga_term terms[GA_MAX_NODES];
  ga_operand operands[GA_MAX_NODES];
  ga_expression expression;
} graph;

// A term comes in an environment, as `term`. That may hold another, which is how a loop's variable
// points forward to its assignment.
static SEXP fields_of(SEXP term) {
  while (TYPEOF(term) == ENVSXP) {
    term = Rf_eval(Rf_install("term"), term);
  }
  return term;
}

static ga_node_kind kind_of(SEXP term) {
  // R has no terms for constants, which are inputs here.
  static const char *const names[] = {"input",    "",       "apply", "position", "lookup",
                                      "variable", "assign", "loop",  "end"};
  const char *name = CHAR(STRING_ELT(VECTOR_ELT(term, KIND), 0));
  int kind = 0;
  while (kind < GA_END && strcmp(names[kind], name) != 0) {
    kind++;
  }
  return (ga_node_kind)kind;
}

// Inputs of the same array are one term, so that it is read once.
static bool same_term(SEXP a, SEXP b) {
  return a == b ||
         (VECTOR_ELT(a, VALUE) != R_NilValue && VECTOR_ELT(a, VALUE) == VECTOR_ELT(b, VALUE) &&
          VECTOR_ELT(a, ONTO) == VECTOR_ELT(b, ONTO) && kind_of(a) == GA_INPUT &&
          kind_of(b) == GA_INPUT);
}

static int place_of(const graph *all, SEXP term) {
  term = fields_of(term);
  for (int t = 0; term != R_NilValue && t < all->expression.term_count; t++) {
    if (same_term(all->found[t], term)) {
      return t;
    }
  }
  return GA_NO_NODE;
}

static void collect(graph *all, SEXP term) {
  term = fields_of(term);
  if (term == R_NilValue || place_of(all, term) != GA_NO_NODE) {
    return;
  }
  if (all->expression.term_count == GA_MAX_NODES) {
    ga_r_check(ga_too_many_steps());
  }
  all->found[all->expression.term_count++] = term;
  for (int i = 0; i < LENGTH(VECTOR_ELT(term, INPUTS)); i++) {
    collect(all, VECTOR_ELT(VECTOR_ELT(term, INPUTS), i));
  }
  collect(all, VECTOR_ELT(term, GUARD));
}

static double serial_of(SEXP term) {
  return REAL_ELT(VECTOR_ELT(term, SERIAL), 0);
}

// The order in which terms were made puts each after its inputs and inside its loop. Insertion is
// stable, so equal graphs give equal source.
static void put_in_order(graph *all) {
  for (int t = 1; t < all->expression.term_count; t++) {
    SEXP term = all->found[t];
    int place = t;
    for (; place > 0 && serial_of(all->found[place - 1]) > serial_of(term); place--) {
      all->found[place] = all->found[place - 1];
    }
    all->found[place] = term;
  }
}

static const ga_selection *layout_of(SEXP term, int64_t length) {
  SEXP value = VECTOR_ELT(term, VALUE);
  SEXP onto = VECTOR_ELT(term, ONTO);
  if (XLENGTH(value) >= length || (XLENGTH(value) == 1 && !ga_r_resident(value))) {
    return NULL;
  }
  ga_selection *layout = (ga_selection *)R_alloc(1, sizeof *layout);
  if (onto == R_NilValue) {
    ga_selection_recycle(layout, XLENGTH(value));
  } else {
    const ga_shape to = {INTEGER_RO(onto), LENGTH(onto)};
    ga_r_check(ga_selection_broadcast(layout, ga_r_shape(value), to));
  }
  return layout;
}

static void translate(graph *all, int t) {
  SEXP given = all->found[t];
  SEXP inputs = VECTOR_ELT(given, INPUTS);
  ga_term *term = &all->terms[t];
  *term = (ga_term){.kind = kind_of(given),
                    .guard = place_of(all, VECTOR_ELT(given, GUARD)),
                    .count = (int64_t)Rf_asReal(VECTOR_ELT(given, COUNT))};
  // A variable's inputs after the first only keep its loop in the graph.
  const int used = term->kind == GA_VARIABLE ? 1 : LENGTH(inputs);
  for (int i = 0; i < GA_MAX_ARITY; i++) {
    term->inputs[i] = i < used ? place_of(all, VECTOR_ELT(inputs, i)) : GA_NO_NODE;
  }
  if (term->kind == GA_APPLY) {
    term->op = ga_find_op(CHAR(STRING_ELT(VECTOR_ELT(given, OP), 0)), used);
  }
  if (term->kind == GA_INPUT || term->kind == GA_LOOKUP) {
    term->operand = all->expression.operand_count++;
    all->operands[term->operand] = ga_r_operand(VECTOR_ELT(given, VALUE));
  }
  if (term->kind == GA_INPUT) {
    term->layout = layout_of(given, all->expression.length);
  }
}

static void read_graph(graph *all, SEXP root, SEXP like) {
  ga_r_read_options();
  all->expression = (ga_expression){.name = "kernel",
                                    .family = "kernel",
                                    .terms = all->terms,
                                    .operands = all->operands,
                                    .length = XLENGTH(like)};
  collect(all, root);
  put_in_order(all);
  for (int t = 0; t < all->expression.term_count; t++) {
    translate(all, t);
  }
}

// The value of `term`, with the attributes of `like`.
SEXP ga_call_evaluate(SEXP term, SEXP like) {
  graph all;
  read_graph(&all, term, like);
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_evaluate(&all.expression, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  SHALLOW_DUPLICATE_ATTRIB(result, like);
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(3);
  return result;
}

static ga_reducing start_reduction(const graph *all, SEXP like, SEXP op, SEXP na_rm) {
  ga_reducing request = {.source = ga_r_outline(like),
                         .fused = &all->expression,
                         .skip_missing = ga_r_flag(na_rm, "na.rm")};
  ga_r_check(ga_find_reducer(ga_r_string(op, "op"), &request.reducer));
  return request;
}

// Its reduction, as a plain value or as an array.
SEXP ga_call_evaluate_reduction(SEXP term, SEXP like, SEXP op, SEXP na_rm, SEXP plain) {
  graph all;
  read_graph(&all, term, like);
  ga_reducing request = start_reduction(&all, like, op, na_rm);
  if (Rf_asLogical(plain)) {
    return ga_r_summary(&request);
  }
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_reduce(&request, ga_r_blank_array(blank), &flags));
  return ga_r_finish(blank, flags);
}

// The CUDA for either. `op` is NULL for no reduction.
SEXP ga_call_source(SEXP term, SEXP like, SEXP op) {
  graph all;
  read_graph(&all, term, like);
  ga_program program;
  ga_r_check(ga_build_program(NULL, &all.expression, &program));
  ga_reduction reduction = {0};
  if (op != R_NilValue) {
    ga_r_check(ga_find_reducer(ga_r_string(op, "op"), &reduction.reducer));
  }
  char *source = ga_program_source(&program, op == R_NilValue ? NULL : &reduction);
  if (!source) {
    ga_r_stop(GA_NO_MEMORY, "cannot allocate the source of a kernel");
  }
  SEXP text = Rf_mkString(source);
  free(source);
  return text;
}
