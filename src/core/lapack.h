// One call of a dense linear algebra routine, as LAPACK and cuSOLVER both offer it.
#ifndef GA_CORE_LAPACK_H
#define GA_CORE_LAPACK_H

#include "core/pool.h"

typedef enum {
  GA_POTRF, // the upper Cholesky factor, over the upper triangle of `a`
  GA_POTRI, // the inverse from that factor, over the same triangle
  GA_GETRF, // the LU factors, over `a`, and `pivots`; only U's diagonal says if `a` is singular
  GA_GETRS, // solves with those factors, over `b`
  GA_TRSM,  // solves with a triangle of `a`, over `b`
  GA_GEQRF, // R of the QR factors, over the upper triangle of `a`
  GA_GESVD, // `values`, `u` and `vt`; destroys `a`
  GA_SYEV   // `values`, rising, and their vectors in `u`, from the lower triangle; destroys `a`
} ga_routine;

// Matrices are stored with no gaps, in one floating dtype, and have under 2^31 elements.
typedef struct {
  ga_routine routine;
  int rows; // of `a`
  int columns;
  ga_view a;
  ga_view b;
  void *pivots;    // with room for 8 bytes each
  int pivot_words; // set by the call: how many words of 4 bytes each takes, the low one first
  bool upper;      // this and the next three are for GA_TRSM
  bool transpose;
  bool unit_diagonal;
  bool on_right; // the rows of `b` are the right-hand sides
  char vectors;  // 'N' for none, 'S' for as many as there are values, 'A' for all
  void *values;
  void *u;
  void *vt;
  int info; // set by the call: LAPACK's, which is 0 for success
} ga_lapack_call;

static inline int ga_right_sides(const ga_lapack_call *call) {
  return (int)(call->b.length / call->rows);
}

static inline int ga_value_count(const ga_lapack_call *call) {
  return call->rows < call->columns ? call->rows : call->columns;
}

// The columns of `u` and the rows of `vt`.

static inline int ga_left_vectors(const ga_lapack_call *call) {
  const int wanted = call->vectors == 'A' ? call->rows : ga_value_count(call);
  return call->vectors == 'N' ? 0 : wanted;
}

static inline int ga_right_vectors(const ga_lapack_call *call) {
  const int wanted = call->vectors == 'A' ? call->columns : ga_value_count(call);
  return call->vectors == 'N' || call->routine == GA_SYEV ? 0 : wanted;
}

#endif
