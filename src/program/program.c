#include "program/program.h"

#include <stdlib.h>
#include <string.h>

// The tables spell dtypes in lower case, as the rules' names do.
#define DTYPE_lgl GA_LGL
#define DTYPE_i32 GA_I32
#define DTYPE_f32 GA_F32
#define DTYPE_f64 GA_F64
#define DTYPE_c64 GA_C64
#define DTYPE_c128 GA_C128

#define OP_ROW(op, name, arity, family, typing, derivative, ...)                                   \
  {name, arity, family, typing, derivative},
const ga_op_info ga_ops[GA_OP_COUNT] = {GA_TABLE(OP_ROW)};

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  [GA_PRIMITIVE_##op##_##operand] = {"ga_" #op "_" #operand, DTYPE_##result, flag, cost},
const ga_primitive ga_primitives[GA_PRIMITIVE_COUNT] = {GA_TABLE(GA_RULES)};
#undef GA_RULE_ROW

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  [GA_OP_##op][DTYPE_##operand] = GA_PRIMITIVE_##op##_##operand,
static const ga_primitive_id lookup[GA_OP_COUNT][GA_DTYPE_COUNT] = {GA_TABLE(GA_RULES)};
#undef GA_RULE_ROW

const char *ga_family_name(ga_op op) {
  static const char *const names[] = {"arith", "compare", "logic", "math", "cast"};
  return names[ga_ops[op].family];
}

ga_op ga_find_op(const char *name, int arity) {
  for (int op = 0; op < GA_OP_COUNT; op++) {
    const ga_op_info *info = &ga_ops[op];
    if (info->name[0] == name[0] && info->arity == arity && strcmp(info->name, name) == 0) {
      return (ga_op)op;
    }
  }
  return GA_OP_COUNT;
}

ga_primitive_id ga_primitive_for(ga_op op, ga_dtype dtype) {
  return lookup[op][dtype];
}

bool ga_op_takes_complex(ga_op op) {
  return lookup[op][GA_C128] != GA_NO_PRIMITIVE;
}

void ga_program_start(ga_program *program) {
  program->count = 0;
  program->target = NULL;
}

int ga_program_add(ga_program *program, ga_node node) {
  program->nodes[program->count] = node;
  return program->count++;
}

static int add_rule(ga_program *program, ga_primitive_id primitive, const int *operands, int count,
                    int guard) {
  ga_node node = ga_bare_node(GA_APPLY, ga_primitives[primitive].result);
  node.primitive = primitive;
  node.guard = ga_primitives[primitive].flag ? guard : GA_NO_NODE;
  node.from_scalars = true;
  for (int i = 0; i < count && i < GA_MAX_ARITY; i++) {
    node.operands[i] = operands[i];
    node.from_scalars = node.from_scalars && program->nodes[operands[i]].from_scalars;
  }
  return ga_program_add(program, node);
}

int ga_program_input(ga_program *program, ga_view view, const ga_selection *layout) {
  ga_node node = ga_bare_node(GA_INPUT, view.dtype);
  node.data = view.data;
  node.layout = layout;
  return ga_program_add(program, node);
}

int ga_program_complex_constant(ga_program *program, ga_c128 value, ga_dtype dtype) {
  ga_node node = ga_bare_node(GA_CONSTANT, dtype);
  node.from_scalars = true;
  ga_store_any(&node.constant, dtype, value);
  return ga_program_add(program, node);
}

int ga_program_constant(ga_program *program, double value, ga_dtype dtype) {
  return ga_program_complex_constant(program, ga_complex(value, 0), dtype);
}

// In the order of the dtypes.
static const ga_op casts[GA_DTYPE_COUNT] = {GA_OP_to_lgl, GA_OP_to_i32, GA_OP_to_f32,
                                            GA_OP_to_f64, GA_OP_to_c64, GA_OP_to_c128};

ga_op ga_cast_op(ga_dtype dtype) {
  return casts[dtype];
}

int ga_program_cast(ga_program *program, int node, ga_dtype dtype) {
  // A logical is stored as the integer that it converts to.
  const ga_dtype from = program->nodes[node].dtype;
  const ga_dtype stored = ga_promote(from, GA_I32);
  if (from == dtype || stored == dtype) {
    return node;
  }
  if (lookup[casts[dtype]][stored] == GA_NO_PRIMITIVE) {
    // Real and complex dtypes meet only as f64 and c128.
    const ga_dtype next = from == GA_F64 || from == GA_C64 ? GA_C128 : GA_F64;
    return ga_program_cast(program, ga_program_cast(program, node, next), dtype);
  }
  const int operands[GA_MAX_ARITY] = {node};
  if (from == GA_C128 && dtype == GA_F64) {
    add_rule(program, GA_PRIMITIVE_check_real_c128, operands, 1, GA_NO_NODE);
  }
  return add_rule(program, lookup[casts[dtype]][stored], operands, 1, GA_NO_NODE);
}

// A cast that is asked for makes a node of its own, and of the very dtype, even if it does nothing.
static int add_cast(ga_program *program, int node, ga_dtype dtype, int guard) {
  const int cast = ga_program_cast(program, node, dtype);
  if (cast != node) {
    program->nodes[cast].guard = guard;
    return cast;
  }
  ga_node copy = ga_bare_node(GA_VARIABLE, dtype);
  copy.operands[0] = node;
  copy.from_scalars = program->nodes[node].from_scalars;
  return ga_program_add(program, copy);
}

// The dtype in which `op` takes its operands. A host scalar does not widen f32.
static ga_dtype operand_dtype(const ga_program *program, ga_op op, const int *operands) {
  const ga_op_typing typing = ga_ops[op].typing;
  ga_dtype all = GA_LGL;
  ga_dtype arrays = GA_LGL;
  for (int i = typing == GA_TAKES_TEST; i < ga_ops[op].arity; i++) {
    const ga_node *node = &program->nodes[operands[i]];
    all = ga_promote(all, node->dtype);
    arrays = node->from_scalars ? arrays : ga_promote(arrays, node->dtype);
  }
  const ga_dtype promoted = ga_promote_beside(arrays, all);
  switch (typing) {
  case GA_TAKES_LOGICAL:
    return GA_LGL;
  case GA_TAKES_FLOAT:
  case GA_TAKES_DOUBLE:
    return promoted > GA_I32 ? promoted : GA_F64;
  case GA_TAKES_COMPLEX:
    return ga_complex_dtype(promoted);
  case GA_TAKES_NUMBER:
    return ga_promote(promoted, GA_I32);
  default:
    return promoted;
  }
}

// NaN for a node that is not a real constant.
static double constant_of(const ga_node *node) {
  return node->kind == GA_CONSTANT && !ga_is_complex(node->dtype)
             ? ga_load(&node->constant, node->dtype, 0)
             : GA_NAN;
}

// Whether dividing by `x` is exactly multiplying by its reciprocal, even in f32.
static bool is_modest_power_of_two(double x) {
  int exponent = 0;
  return ga_is_finite(x) && fabs(frexp(x, &exponent)) == 0.5 && abs(exponent) < 100;
}

// A preparation of host scalars is done here, and not by each thread of a GPU.
static int add_preparation(ga_program *program, ga_op preparation, const int *given,
                           const int *doubles) {
  const int count = ga_ops[preparation].arity;
  double values[GA_MAX_ARITY] = {0};
  const double *places[GA_MAX_ARITY] = {NULL};
  for (int i = 0; i < count; i++) {
    const ga_node *node = &program->nodes[given[i]];
    if (node->kind != GA_CONSTANT || !node->from_scalars) {
      return add_rule(program, lookup[preparation][GA_F64], doubles, count, GA_NO_NODE);
    }
    values[i] = constant_of(node);
    places[i] = &values[i];
  }
  return ga_program_constant(program, ga_prepare(preparation, places), GA_F64);
}

static int add_distribution(ga_program *program, ga_op op, const int *operands, int guard) {
  const ga_primitive_id primitive = lookup[op][GA_F64];
  const ga_distribution_info *info = &ga_distributions[primitive];
  const int count = ga_ops[op].arity;
  int taken[GA_MAX_ARITY] = {0};
  for (int i = 0; i < count; i++) {
    taken[i] = ga_program_cast(program, operands[i], GA_F64);
  }
  if (info->is_draw) {
    taken[count] = ga_program_add(program, ga_bare_node(GA_POSITION, GA_F64));
  } else if (info->preparation == GA_OP_COUNT) {
    taken[count] = taken[count - 1];
  } else {
    taken[count] = add_preparation(program, info->preparation, operands + info->first_prepared,
                                   taken + info->first_prepared);
  }
  return add_rule(program, primitive, taken, count + 1, guard);
}

int ga_program_apply(ga_program *program, ga_op op, const int *operands, int guard) {
  for (int dtype = 0; dtype < GA_DTYPE_COUNT; dtype++) {
    if (op == casts[dtype]) {
      return add_cast(program, operands[0], (ga_dtype)dtype, guard);
    }
  }
  const ga_dtype dtype = operand_dtype(program, op, operands);
  if (ga_ops[op].typing == GA_TAKES_DOUBLE) {
    return ga_program_cast(program, add_distribution(program, op, operands, guard), dtype);
  }
  int taken[GA_MAX_ARITY] = {0};
  // The commonest power and the commonest divisions, as products, which are several times quicker.
  const double second = ga_ops[op].arity == 2 ? constant_of(&program->nodes[operands[1]]) : GA_NAN;
  const bool squares = op == GA_OP_power && second == 2;
  const bool scales = op == GA_OP_divide && is_modest_power_of_two(second);
  if ((squares || scales) && !ga_is_complex(dtype)) {
    taken[0] = ga_program_cast(program, operands[0], dtype);
    taken[1] = squares ? taken[0] : ga_program_constant(program, 1 / second, dtype);
    return add_rule(program, lookup[GA_OP_multiply][dtype], taken, 2, guard);
  }
  const ga_dtype working = lookup[op][dtype] == GA_NO_PRIMITIVE ? ga_promote(dtype, GA_F64) : dtype;
  for (int i = 0; i < ga_ops[op].arity; i++) {
    const bool is_test = i == 0 && ga_ops[op].typing == GA_TAKES_TEST;
    taken[i] = ga_program_cast(program, operands[i], is_test ? GA_LGL : dtype);
    taken[i] = ga_program_cast(program, taken[i], working);
  }
  const int result = add_rule(program, lookup[op][working], taken, ga_ops[op].arity, guard);
  const ga_dtype given = program->nodes[result].dtype;
  const bool rounds = working != dtype && given >= GA_F64;
  return rounds ? ga_program_cast(program, result, ga_single_dtype(given)) : result;
}

bool ga_program_has_state(const ga_program *program) {
  bool has_state = false;
  for (int i = 0; i < program->count; i++) {
    has_state |= program->nodes[i].kind == GA_STATE;
  }
  return has_state;
}

uint32_t ga_program_flags(const ga_program *program) {
  uint32_t flags = 0;
  for (int i = 0; i < program->count; i++) {
    flags |= ga_primitives[program->nodes[i].primitive].flag;
  }
  return flags;
}
