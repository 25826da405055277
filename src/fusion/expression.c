#include "fusion/expression.h"

#include "core/backend.h"

static ga_status stage(ga_job *job, const ga_operand *operand, ga_view *view) {
  *view = (ga_view){NULL, operand->dtype, operand->length};
  return job ? ga_job_stage(job, operand, view) : GA_OK;
}

static ga_status add_input(ga_job *job, const ga_operand *operand, const ga_term *term,
                           ga_program *program, int *node) {
  ga_c128 number;
  if (ga_is_host_scalar(operand)) {
    *node = ga_program_complex_constant(program, ga_load_any(operand->host, operand->dtype),
                                        operand->dtype);
  } else if (job && ga_job_passes_number(job, operand, &number)) {
    *node = ga_program_complex_constant(program, number, operand->dtype);
  } else {
    ga_view view;
    GA_TRY(stage(job, operand, &view));
    view.data = job ? (char *)view.data + ga_bytes(view.dtype, term->offset) : NULL;
    *node = ga_program_input(program, view, term->layout);
  }
  program->nodes[*node].from_scalars = operand->from_scalars;
  return GA_OK;
}

static ga_status add_lookup(ga_job *job, const ga_operand *table, int subscript, int guard,
                            ga_program *program, int *node) {
  ga_view view;
  GA_TRY(stage(job, table, &view));
  const ga_dtype dtype = ga_is_float(program->nodes[subscript].dtype) ? GA_F64 : GA_I32;
  subscript = ga_program_cast(program, subscript, dtype);
  ga_node lookup = ga_bare_node(GA_LOOKUP, view.dtype);
  lookup.operands[0] = ga_program_apply(program, GA_OP_check_subscript, &subscript, guard);
  lookup.from_scalars = !table->array && program->nodes[subscript].from_scalars;
  lookup.data = view.data;
  lookup.count = view.length;
  *node = ga_program_add(program, lookup);
  return GA_OK;
}

// A position, or a part of a loop.
static int add_control(const ga_term *term, const int *inputs, int64_t length,
                       ga_program *program) {
  ga_node node = ga_bare_node(term->kind, ga_position_dtype(length));
  node.operands[0] = inputs[0];
  node.operands[1] = inputs[1];
  node.count = term->count;
  if (term->kind == GA_VARIABLE || term->kind == GA_STATE || term->kind == GA_ASSIGN) {
    node.dtype = program->nodes[inputs[0]].dtype;
    node.from_scalars = program->nodes[inputs[0]].from_scalars;
  }
  if (term->kind == GA_ASSIGN) {
    node.operands[1] = ga_program_cast(program, inputs[1], node.dtype);
  }
  return ga_program_add(program, node);
}

// `nodes` has the node of each earlier term.
static ga_status add_term(ga_job *job, const ga_expression *expression, int t, int *nodes,
                          ga_program *program) {
  const ga_term *term = &expression->terms[t];
  if (term->kind == GA_INPUT) {
    return add_input(job, &expression->operands[term->operand], term, program, &nodes[t]);
  }
  int inputs[GA_MAX_ARITY];
  for (int i = 0; i < GA_MAX_ARITY; i++) {
    inputs[i] = term->inputs[i] == GA_NO_NODE ? GA_NO_NODE : nodes[term->inputs[i]];
  }
  const int guard = term->guard == GA_NO_NODE ? GA_NO_NODE : nodes[term->guard];
  if (term->kind == GA_LOOKUP) {
    const ga_operand *table = &expression->operands[term->operand];
    return add_lookup(job, table, inputs[0], guard, program, &nodes[t]);
  }
  nodes[t] = term->kind == GA_APPLY ? ga_program_apply(program, term->op, inputs, guard)
                                    : add_control(term, inputs, expression->length, program);
  return GA_OK;
}

ga_status ga_too_many_steps(void) {
  return ga_fail(GA_PAST_LIMIT, "one pass of a kernel can have at most %d steps",
                 GA_MAX_NODES - 2 * GA_NODES_FOR_STEP);
}

ga_status ga_build_program(ga_job *job, const ga_expression *expression, ga_program *program) {
  ga_program_start(program);
  int nodes[GA_MAX_NODES];
  for (int t = 0; t < expression->term_count; t++) {
    // Twice over, which leaves the caller room for a cast.
    if (program->count + 2 * GA_NODES_FOR_STEP > GA_MAX_NODES) {
      return ga_too_many_steps();
    }
    GA_TRY(add_term(job, expression, t, nodes, program));
  }
  return GA_OK;
}

ga_status ga_check_demands(uint32_t flags) {
  if (flags & GA_FLAG_LOW_SUBSCRIPT) {
    return ga_fail(GA_BAD_SUBSCRIPT, "subscript out of bounds: in a kernel's loop, a subscript "
                                     "must name one element");
  }
  if (flags & GA_FLAG_NA_CONDITION) {
    return ga_fail(GA_BAD_ARGUMENT, "missing value where TRUE/FALSE needed: the condition of an "
                                    "`if` in a kernel is NA; ifelse() accepts that");
  }
  return GA_OK;
}

ga_status ga_evaluate(ga_job *job, void *argument) {
  const ga_expression *expression = argument;
  ga_program program;
  GA_TRY(ga_build_program(job, expression, &program));
  ga_view result;
  GA_TRY(ga_job_result(job, ga_program_dtype(&program), expression->length, &result));
  if (result.length > 0) {
    GA_TRY(job->device->backend->map(job, &program, result));
  }
  return ga_check_demands(job->flags);
}
