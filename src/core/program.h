// Elementwise work as a small typed program. The CPU runs it over tiles; CUDA compiles it.
#ifndef GA_CORE_PROGRAM_H
#define GA_CORE_PROGRAM_H

#include "core/pool.h"
#include "core/primitives.h"
#include "shared/selection.h"

// One R operator needs at most eight: two operands, two casts of each, the rule and a cast back.
#define GA_MAX_NODES 16

typedef enum { GA_TAKES_NUMBER, GA_TAKES_FLOAT, GA_TAKES_LOGICAL } ga_op_typing;

#define GA_OP_ID(op, name, arity, family, typing) GA_OP_##op,
typedef enum { GA_OPS(GA_OP_ID) GA_OP_COUNT } ga_op;

#define GA_PRIMITIVE_ID(op, operand, result, arity, flag, cost) GA_PRIMITIVE_##op##_##operand,
typedef enum { GA_NO_PRIMITIVE, GA_PRIMITIVES(GA_PRIMITIVE_ID) GA_PRIMITIVE_COUNT } ga_primitive_id;

typedef struct {
  const char *name;
  const char *family;
  int arity;
  ga_op_typing typing;
} ga_op_info;

typedef struct {
  const char *rule; // the function's name in src/shared
  ga_dtype result;
  int arity;
  uint32_t flag;
  int cost;
} ga_primitive;

extern const ga_op_info ga_ops[GA_OP_COUNT];
extern const ga_primitive ga_primitives[GA_PRIMITIVE_COUNT];

typedef enum { GA_INPUT, GA_CONSTANT, GA_APPLY } ga_node_kind;

typedef union {
  double f64;
  float f32;
  int32_t i32;
} ga_scalar;

typedef struct {
  ga_node_kind kind;
  ga_dtype dtype;
  const void *data;           // of an input
  const ga_selection *layout; // how an input is read, with no subscripts; null for in order
  ga_scalar constant;
  ga_primitive_id primitive;
  int operands[2]; // earlier nodes; both the same for a rule of one operand
} ga_node;

// The last node is the result.
typedef struct {
  int count;
  ga_node nodes[GA_MAX_NODES];
} ga_program;

// GA_OP_COUNT if there is none.
ga_op ga_find_op(const char *name, int arity);

// The dtype in which `op` takes operands whose promoted dtype is `dtype`.
ga_dtype ga_operand_dtype(ga_op op, ga_dtype dtype);

// Each of these returns the node that holds its value.
void ga_program_start(ga_program *program);
int ga_program_input(ga_program *program, ga_view view, const ga_selection *layout);
int ga_program_constant(ga_program *program, double value, ga_dtype dtype);
int ga_program_cast(ga_program *program, int node, ga_dtype dtype);

// Promotes the operands as R does. For an op of one operand, pass it twice.
int ga_program_apply(ga_program *program, ga_op op, int first, int second);

// The flags that the program can raise.
uint32_t ga_program_flags(const ga_program *program);

#endif
