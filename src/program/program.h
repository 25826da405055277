// Elementwise work as a small typed program. The CPU runs it over tiles; CUDA compiles it.
#ifndef GA_PROGRAM_PROGRAM_H
#define GA_PROGRAM_PROGRAM_H

#include "base/dtype.h"
#include "program/primitives.h"
#include "shared/complex.h"
#include "shared/selection.h"

#define GA_MAX_NODES 512

// The hypergeometric distribution has four numbers, a mode and a preparation.
#define GA_MAX_ARITY 6

// The most nodes that one call of a ga_program_ function adds: the rule, and casts around it.
#define GA_NODES_FOR_STEP 9

// A place in `operands` or `guard` that is not used.
#define GA_NO_NODE (-1)

typedef enum {
  GA_TAKES_NUMBER,
  GA_TAKES_FLOAT,
  GA_TAKES_DOUBLE, // a distribution, whose result is rounded if the operands are f32
  GA_TAKES_LOGICAL,
  GA_TAKES_COMPLEX,
  GA_TAKES_TEST // a logical, then operands of any one dtype
} ga_op_typing;

// Arithmetic keeps its operands' other attributes, and a test or logic only their shape. The
// mathematical functions keep all of their first operand's, and do not broadcast.
typedef enum { GA_ARITH, GA_COMPARE, GA_LOGIC, GA_MATH, GA_CAST } ga_op_family;

#define GA_OP_ID(op, ...) GA_OP_##op,
typedef enum { GA_TABLE(GA_OP_ID) GA_OP_COUNT } ga_op;

#define GA_RULE_ROW(op, arity, operand, result, flag, cost) GA_PRIMITIVE_##op##_##operand,
typedef enum { GA_NO_PRIMITIVE, GA_TABLE(GA_RULES) GA_PRIMITIVE_COUNT } ga_primitive_id;
#undef GA_RULE_ROW

typedef struct {
  const char *name;
  int arity;
  ga_op_family family;
  ga_op_typing typing;
  const char *derivative;
} ga_op_info;

typedef struct {
  const char *rule; // the function's name in src/shared
  ga_dtype result;
  uint32_t flag;
  int cost;
} ga_primitive;

// A distribution's node has one more operand than its op: the preparation's value, or else the mode
// again; or for a draw, the element's position.
typedef struct {
  const char *rule; // null for any other primitive
  const char *header;
  bool is_draw;
  ga_op preparation; // GA_OP_COUNT for none
  int first_prepared;
} ga_distribution_info;

extern const ga_distribution_info ga_distributions[GA_PRIMITIVE_COUNT];
extern const ga_op_info ga_ops[GA_OP_COUNT];
extern const ga_primitive ga_primitives[GA_PRIMITIVE_COUNT];

typedef enum {
  GA_INPUT,
  GA_CONSTANT,
  GA_APPLY,
  GA_POSITION, // the element's own number, from 1
  GA_LOOKUP,   // the element of `data` that its operand numbers, or NA
  GA_VARIABLE, // a copy of its operand, which a GA_ASSIGN may change
  GA_STATE,    // a variable that keeps its value from one element to the next
  GA_ASSIGN,   // gives its first operand the value of its second
  GA_LOOP,     // runs the nodes up to its GA_END `count` times, at least once
  GA_END       // its operand is its GA_LOOP
} ga_node_kind;

typedef union {
  double f64;
  float f32;
  int32_t i32;
  ga_c64 c64;
  _Alignas(16) ga_c128 c128; // as a kernel's parameter is
} ga_scalar;

typedef struct {
  ga_node_kind kind;
  ga_dtype dtype;
  bool from_scalars; // made only from host scalars, which do not widen f32
  ga_primitive_id primitive;
  int operands[GA_MAX_ARITY]; // earlier nodes
  int guard;                  // a logical node; flags are raised only where it is TRUE
  const void *data;           // of an input or a lookup
  const ga_selection *layout; // how an input is read, with no subscripts; null for in order
  int64_t count;              // the length of a lookup's data, or the trips of a loop
  ga_scalar constant;
} ga_node;

// The last node is the result.
typedef struct {
  int count;
  const ga_selection
      *target; // where the elements go, with no subscripts or start; null for in order
  ga_node nodes[GA_MAX_NODES];
} ga_program;

// As in the label of a route.
const char *ga_family_name(ga_op op);

// The op that casts to a dtype.
ga_op ga_cast_op(ga_dtype dtype);

// GA_OP_COUNT if there is none.
ga_op ga_find_op(const char *name, int arity);

// GA_NO_PRIMITIVE if the op has none for operands of this dtype.
ga_primitive_id ga_primitive_for(ga_op op, ga_dtype dtype);

bool ga_op_takes_complex(ga_op op);

static inline ga_dtype ga_program_dtype(const ga_program *program) {
  return program->nodes[program->count - 1].dtype;
}

// A node with no operands and no guard.
static inline ga_node ga_bare_node(ga_node_kind kind, ga_dtype dtype) {
  return (ga_node){
      .kind = kind,
      .dtype = dtype,
      .operands = {GA_NO_NODE, GA_NO_NODE, GA_NO_NODE, GA_NO_NODE, GA_NO_NODE, GA_NO_NODE},
      .guard = GA_NO_NODE};
}

static inline int ga_operand_count(const ga_node *node) {
  int count = 0;
  while (count < GA_MAX_ARITY && node->operands[count] != GA_NO_NODE) {
    count++;
  }
  return count;
}

// The value of a preparation, for one set of its operands.
double ga_prepare(ga_op preparation, const double *const *operands);

void ga_program_start(ga_program *program);

// Each of these returns the node that holds its value.
int ga_program_add(ga_program *program, ga_node node);
int ga_program_input(ga_program *program, ga_view view, const ga_selection *layout);
int ga_program_constant(ga_program *program, double value, ga_dtype dtype);
int ga_program_complex_constant(ga_program *program, ga_c128 value, ga_dtype dtype);
int ga_program_cast(ga_program *program, int node, ga_dtype dtype);

// Promotes the operands, as many as the op takes, as R does.
int ga_program_apply(ga_program *program, ga_op op, const int *operands, int guard);

// Whether its elements must be computed in order.
bool ga_program_has_state(const ga_program *program);

// The flags that the program can raise.
uint32_t ga_program_flags(const ga_program *program);

#endif
