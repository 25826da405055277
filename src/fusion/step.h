// The graph of pending values. Each is one step, whose inputs are arrays that may be pending too.
#ifndef GA_FUSION_STEP_H
#define GA_FUSION_STEP_H

#include "fusion/expression.h"

// A step's operands, and then any guard.
#define GA_GUARD GA_MAX_ARITY
#define GA_STEP_INPUTS (GA_MAX_ARITY + 1)

// What a step is to do. Its operands go by its kind:
//   GA_APPLY              those of `op`
//   GA_INPUT              the array, which a layout makes a slice
//   GA_LOOKUP             the subscript, and the table
//   GA_VARIABLE, GA_STATE the value; and for a variable that is read after its loop, the GA_END
//   GA_ASSIGN             the variable, its new value, and any earlier GA_ASSIGN of the same loop
//   GA_END                the GA_LOOP, and its last GA_ASSIGN
typedef struct {
  const char *name;
  const char *family;
  ga_node_kind kind;
  ga_op op;
  int64_t length;
  int64_t count; // the trips of a loop
  int operand_count;
  bool has_guard;
  bool in_kernel;
  bool is_bound; // it depends on a loop that is still being recorded, and so cannot be computed
  ga_operand operands[GA_STEP_INPUTS];
  const ga_selection *layouts[GA_STEP_INPUTS]; // null to read in order, recycling
} ga_recipe;

// What a step owns for one operand.
typedef struct {
  ga_array array;
  ga_scalar number;
  void *elements;
  ga_selection *layout;
  int64_t offset;
} ga_input;

typedef struct ga_step {
  ga_pending pending;
  ga_version *version; // null once that has been computed, or has ended
  int holders;         // the version, and any passes that are running
  uint64_t serial;
  ga_recipe recipe; // whose operands and layouts point into `inputs`
  ga_input inputs[GA_STEP_INPUTS];
  ga_dtype dtype;
  int nodes;               // that it adds to a program
  bool has_loop;           // it, or a step under it
  int64_t transposed_rows; // if not 0, it is the transpose of its operand, which has that many
  int passes;              // that have computed it without storing it
  ga_row row;

  uint64_t visit; // of the last walk to reach it
  int term;       // in that walk's expression

  // Those outside kernels are in a list, the newest first.
  struct ga_step *newer;
  struct ga_step *older;
} ga_step;

extern ga_step *ga_newest_step;

static inline bool ga_has_operand(const ga_recipe *recipe, int i) {
  return i < recipe->operand_count || (i == GA_GUARD && recipe->has_guard);
}

// Whether the operand gives values, and does not merely tie the step to its loop.
bool ga_gives_values(const ga_recipe *recipe, int i);

// The operand's step, if a pass could compute it along the way; or null.
ga_step *ga_step_of(const ga_operand *operand);

// The term for a recipe, given those of its operands.
ga_term ga_term_of(const ga_recipe *recipe, const int *terms);

// Gives `result` a pending version. Host operands are copied unless it `borrows` them.
ga_status ga_step_create(const ga_recipe *recipe, ga_pending pending, ga_dtype dtype, bool borrows,
                         ga_array *result);

// Ends the tie between a version and its step.
void ga_step_detach(ga_version *version);
void ga_step_release(ga_step *step);

// What one pass would have to hold, to compute a step and all that is pending under it.
typedef struct {
  int steps;
  int nodes;
  int arrays;          // distinct stored ones that it reads, counted up to GA_COUNTED_ARRAYS
  size_t orphan_bytes; // of those that only pending values keep alive
} ga_extent;

#define GA_COUNTED_ARRAYS 16

ga_extent ga_step_measure(ga_step *step);

// A number that no step's `visit` has yet.
uint64_t ga_new_visit(void);

#endif
