// How near to singular a square matrix is, from its LU factors.
#ifndef GA_OPS_CONDITION_H
#define GA_OPS_CONDITION_H

#include "core/job.h"

typedef struct {
  double norm;         // the matrix's 1-norm, which is finite only if every element is
  int zero_pivot;      // the place, from 1, of the first zero on the diagonal of U, or 0
  double inverse_norm; // an estimate of the inverse's, if it was wanted and there is an inverse
} ga_condition;

// Puts `a` in a new buffer of the job, followed by its 1-norm.
ga_status ga_copy_with_norm(ga_job *job, int order, const ga_operand *a, ga_dtype dtype,
                            ga_buffer **copy);

// `factors` is such a buffer, whose matrix has been factored. The host waits at most twice.
ga_status ga_find_condition(ga_job *job, int order, ga_buffer *factors, bool estimates,
                            ga_condition *found);

#endif
