// Elementwise work that waits until its value is needed, so that one pass can do several steps.
//
// Nothing but the time taken may depend on whether a value was computed early. So a step that can
// warn is never left pending outside a kernel, and a reduction gives the same bits either way.
#ifndef GA_FUSION_PENDING_H
#define GA_FUSION_PENDING_H

#include "fusion/graph.h"
#include "shared/reduction.h"

// Makes the recipe's value, pending if it may be. `flags` gets those of any work that is done now.
// `from_scalars` may be null, and otherwise says whether the value is like a host scalar.
ga_status ga_make(const ga_recipe *recipe, ga_array *result, uint32_t *flags, bool *from_scalars);

// Whether a slice of that many elements is better left pending than copied.
bool ga_worth_viewing(const ga_operand *source, const ga_selection *slice, int64_t length);

// Computes an array if it is pending, and adds to `flags`.
ga_status ga_settle(ga_array *array, uint32_t *flags);

// Computes every pending value that is alive and that nothing has used.
ga_status ga_settle_unused(void);

// Computes the values that keep more memory alive than they would take, or with `eagerly`, any.
ga_status ga_relieve_memory(bool eagerly);

// Makes a route true, by computing its value if that is still pending.
ga_status ga_keep_promise(ga_route *route);

// ---- Operations that compute their operand along the way ----

// Leaves `graph->root` null if the operand should be computed as usual, which a kernel's then has
// been. `use` tells apart the kinds of pass.
ga_status ga_absorb(ga_operand *operand, int use, ga_graph *graph, uint32_t *flags);

// Runs the operation on the graph's operands and any `other`, and closes the graph.
ga_status ga_run_absorbing(ga_operation *operation, ga_graph *graph, const ga_operand *other,
                           ga_array *result);

// If set, it is shown each pass of a kernel before that runs. `reduction` may be null.
extern ga_status (*ga_pass_viewer)(const ga_expression *expression, const ga_reduction *reduction);

// ---- Transposes ----

// A transpose keeps its source even once it has been computed, so that a product can always take
// that instead: a BLAS gives other bits for the two.
typedef struct {
  ga_operand source;
  int64_t rows;
} ga_transposing;

ga_status ga_make_transpose(ga_transposing plan, ga_array *result);

// Whether the operand is the transpose of a matrix with that many rows. If so, it becomes that, and
// `held` must be given to ga_step_release() afterwards.
bool ga_take_transposed(ga_operand *operand, int64_t rows, ga_step **held);

// ---- For the files of this folder ----

// The hooks of a pending value that is to be computed there.
ga_pending ga_pending_at(ga_placement where);

// Computes a step as the operation of a call that is running, and not as one left from earlier.
ga_status ga_run_step(ga_step *step, ga_array *result, uint32_t *flags);

ga_status ga_run_transpose(ga_step *step, ga_array *result);

// Gives a pending result its route and its row in the trace.
ga_status ga_announce(ga_array *result);

#endif
