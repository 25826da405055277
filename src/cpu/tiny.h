// Short ways for an operator on a few doubles and for taking one element, where a job would cost
// far more than the work. An operator runs the interpreter's own loop, so the bits are the same.
#ifndef GA_CPU_TINY_H
#define GA_CPU_TINY_H

#include "fusion/step.h"

// Puts the result in `room`, as ga_array_embed() would. False, with nothing done, for any work that
// ga_apply() must do.
bool ga_cpu_apply_tiny(const ga_recipe *plan, void *room, ga_array *result, uint32_t *flags);

// The same for the element at `offset`, which ga_extract() would otherwise take.
bool ga_cpu_take_tiny(const ga_operand *source, int64_t offset, void *room, ga_array *result);

// A covariance or a correlation, of vectors whose squares are well within range.
bool ga_cpu_comoment_tiny(const ga_operand *x, const ga_operand *y, bool correlates, double *value);

#endif
