// Reading and writing selected elements.
#ifndef GA_OPS_INDEX_H
#define GA_OPS_INDEX_H

#include "core/router.h"
#include "ops/subscripts.h"

typedef struct {
  const char *name;
  ga_subscripts subscripts;

  // The array, the values to assign (unused in extraction), then those of the subscripts.
  ga_operand *operands;
  int operand_count;

  bool uneven; // set by ga_assign(): the values did not recycle a whole number of times
} ga_indexing;

// With GA_READS the result is for showing only, and the `fallback` option does not apply.
ga_status ga_extract(ga_indexing *request, ga_purpose purpose, ga_array *result);

// The positions of the TRUE elements of a logical array.
ga_status ga_which(ga_operand mask, ga_array *result);

// Makes `result` the array with the values written. The array itself keeps its value.
ga_status ga_assign(ga_indexing *request, ga_array *result);

#endif
