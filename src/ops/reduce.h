// Reductions over any axes.
#ifndef GA_OPS_REDUCE_H
#define GA_OPS_REDUCE_H

#include "base/selection.h"
#include "fusion/expression.h"
#include "shared/reduction.h"

typedef struct {
  ga_reducer reducer;
  ga_operand source;
  const ga_expression *fused; // if not null, gives the elements; `source` only describes them
  ga_shape shape;
  const int *removed; // whether each axis of `shape` goes; null for all
  bool skip_missing;
  bool to_float;   // whether integers and logicals give f64
  ga_c128 *answer; // if not null, gets the one result in place of an array; a real one as `re`
} ga_reducing;

// Fails for a name that is no reducer's.
ga_status ga_find_reducer(const char *name, ga_reducer *reducer);

ga_status ga_reduce(ga_reducing *request, ga_array *result, uint32_t *flags);

#endif
