// Elementwise work before it is typed and placed: terms over operands that may be anywhere.
#ifndef GA_FUSION_EXPRESSION_H
#define GA_FUSION_EXPRESSION_H

#include "core/router.h"
#include "program/program.h"

// Becomes a node of its kind, with the casts that it needs. An input that is a host scalar becomes
// a constant.
typedef struct {
  ga_node_kind kind;
  ga_op op;
  int inputs[GA_MAX_ARITY];   // earlier terms
  int guard;                  // an earlier term, or GA_NO_NODE
  int operand;                // of an input or a lookup
  const ga_selection *layout; // null for an input that is read in order
  int64_t offset;             // of an input: the element at which its layout starts
  int64_t count;              // the trips of a loop
} ga_term;

// The last term is the result.
typedef struct {
  const ga_term *terms;
  int term_count;
  ga_operand *operands;
  int operand_count;
  int64_t length;
} ga_expression;

// The failure for an expression that does not fit a program.
ga_status ga_too_many_steps(void);

// With a null job nothing is staged, and the program is only for looking at.
ga_status ga_build_program(ga_job *job, const ga_expression *expression, ga_program *program);

// Fails if a program's own checks did.
ga_status ga_check_demands(uint32_t flags);

// A task, whose plan is an expression and whose result is its elements.
ga_status ga_evaluate(ga_job *job, void *expression);

#endif
