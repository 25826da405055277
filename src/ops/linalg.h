// Factorisations and solves. Integer and logical operands are taken as f64. Callers check shapes.
#ifndef GA_OPS_LINALG_H
#define GA_OPS_LINALG_H

#include "core/lapack.h"
#include "core/router.h"

// What each routine gives:
//   GA_POTRF, GA_POTRI  the whole square matrix
//   GA_GETRF            the diagonal of U, then the pivots, in f64
//   GA_GETRS, GA_TRSM   the solution; GA_GETRS factors `a` first, and gives nothing if that is not
//                       all finite
//   GA_GEQRF            `a`, with R in its upper triangle
//   GA_GESVD, GA_SYEV   the values, then `u`, then `vt`
typedef struct {
  const char *name;       // also the family of the route
  ga_lapack_call call;    // the routine, shape and options
  ga_operand operands[2]; // `a`, and `b` for a solve
  double tolerance;       // for GA_GETRS: the least reciprocal condition number allowed
} ga_linalg;

ga_status ga_linear_algebra(ga_linalg *request, ga_array *result);

#endif
