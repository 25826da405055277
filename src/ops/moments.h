// The covariance and correlation of two vectors, in double precision and with no temporary array.
#ifndef GA_OPS_MOMENTS_H
#define GA_OPS_MOMENTS_H

#include "core/job.h"

typedef struct {
  double value;
  bool has_missing; // an element is NA or NaN, and there is no value
  bool is_flat;     // a vector has no spread, and there is no correlation
} ga_comoment;

// The vectors are real, and have one length, of at least 2. With a null `y`, both are `x`.
ga_status ga_find_comoment(ga_operand x, const ga_operand *y, bool correlates, ga_comoment *result);

#endif
