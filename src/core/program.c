#include "core/program.h"

#include <string.h>

#include "shared/casts.h"

// The tables spell dtypes in lower case, as the rules' names do.
#define DTYPE_lgl GA_LGL
#define DTYPE_i32 GA_I32
#define DTYPE_f32 GA_F32
#define DTYPE_f64 GA_F64

#define OP_ROW(op, name, arity, family, typing) {name, family, arity, typing},
const ga_op_info ga_ops[GA_OP_COUNT] = {GA_OPS(OP_ROW)};

#define PRIMITIVE_ROW(op, operand, result, arity, flag, cost)                                      \
  [GA_PRIMITIVE_##op##_##operand] = {"ga_" #op "_" #operand, DTYPE_##result, arity, flag, cost},
const ga_primitive ga_primitives[GA_PRIMITIVE_COUNT] = {GA_PRIMITIVES(PRIMITIVE_ROW)};

#define LOOKUP_ROW(op, operand, result, arity, flag, cost)                                         \
  [GA_OP_##op][DTYPE_##operand] = GA_PRIMITIVE_##op##_##operand,
static const ga_primitive_id lookup[GA_OP_COUNT][GA_DTYPE_COUNT] = {GA_PRIMITIVES(LOOKUP_ROW)};

ga_op ga_find_op(const char *name, int arity) {
  for (int op = 0; op < GA_OP_COUNT; op++) {
    const ga_op_info *info = &ga_ops[op];
    if (info->name[0] == name[0] && info->arity == arity && strcmp(info->name, name) == 0) {
      return (ga_op)op;
    }
  }
  return GA_OP_COUNT;
}

ga_dtype ga_operand_dtype(ga_op op, ga_dtype dtype) {
  switch (ga_ops[op].typing) {
  case GA_TAKES_LOGICAL:
    return GA_LGL;
  case GA_TAKES_FLOAT:
    return ga_is_float(dtype) ? dtype : GA_F64;
  default:
    return ga_promote(dtype, GA_I32);
  }
}

void ga_program_start(ga_program *program) {
  program->count = 0;
}

static int add_node(ga_program *program, ga_node node) {
  program->nodes[program->count] = node;
  return program->count++;
}

static int add_rule(ga_program *program, ga_primitive_id primitive, int first, int second) {
  return add_node(program, (ga_node){.kind = GA_APPLY,
                                     .dtype = ga_primitives[primitive].result,
                                     .primitive = primitive,
                                     .operands = {first, second}});
}

int ga_program_input(ga_program *program, ga_view view, const ga_selection *layout) {
  const ga_node node = {.kind = GA_INPUT, .dtype = view.dtype, .data = view.data, .layout = layout};
  return add_node(program, node);
}

int ga_program_constant(ga_program *program, double value, ga_dtype dtype) {
  ga_node node = {.kind = GA_CONSTANT, .dtype = dtype};
  ga_store(&node.constant, dtype, 0, value);
  return add_node(program, node);
}

int ga_program_cast(ga_program *program, int node, ga_dtype dtype) {
  static const ga_op casts[GA_DTYPE_COUNT] = {GA_OP_to_lgl, GA_OP_to_i32, GA_OP_to_f32,
                                              GA_OP_to_f64};
  // A logical is stored as the integer that it converts to.
  const ga_dtype from = program->nodes[node].dtype;
  const ga_dtype stored = ga_promote(from, GA_I32);
  if (from == dtype || stored == dtype) {
    return node;
  }
  return add_rule(program, lookup[casts[dtype]][stored], node, node);
}

static int apply_in(ga_program *program, ga_op op, ga_dtype dtype, int first, int second) {
  const int a = ga_program_cast(program, first, dtype);
  const int b = second == first ? a : ga_program_cast(program, second, dtype);
  return add_rule(program, lookup[op][dtype], a, b);
}

int ga_program_apply(ga_program *program, ga_op op, int first, int second) {
  const ga_dtype promoted = ga_promote(program->nodes[first].dtype, program->nodes[second].dtype);
  const ga_dtype dtype = ga_operand_dtype(op, promoted);
  if (lookup[op][dtype] != GA_NO_PRIMITIVE) {
    return apply_in(program, op, dtype, first, second);
  }
  return ga_program_cast(program, apply_in(program, op, GA_F64, first, second), dtype);
}

uint32_t ga_program_flags(const ga_program *program) {
  uint32_t flags = 0;
  for (int i = 0; i < program->count; i++) {
    flags |= ga_primitives[program->nodes[i].primitive].flag;
  }
  return flags;
}
