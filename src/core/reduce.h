// Reductions over any axes.
#ifndef GA_CORE_REDUCE_H
#define GA_CORE_REDUCE_H

#include "core/router.h"
#include "core/selection.h"
#include "shared/reduction.h"

typedef struct {
  ga_reducer reducer;
  ga_operand source;
  ga_shape shape;
  const int *removed; // whether each axis of `shape` goes; null for all
  bool skip_missing;
  double *answer; // if not null, the one result is written here, in f64, and no array is made
} ga_reducing;

// Fails for a name that is no reducer's.
ga_status ga_find_reducer(const char *name, ga_reducer *reducer);

ga_status ga_reduce(ga_reducing *request, ga_array *result, uint32_t *flags);

#endif
