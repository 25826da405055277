// Entry points for batches. R has checked that each operand has three axes, none empty, and that
// they conform. It gives the flat results their shapes.
#include "ops/batch.h"

#include "r/glue.h"

SEXP ga_call_batch_matmul(SEXP x, SEXP y, SEXP transpose_a, SEXP transpose_b) {
  ga_r_read_options();
  const int *a = ga_r_shape(x).extents;
  const int *b = ga_r_shape(y).extents;
  const bool turns_a = Rf_asLogical(transpose_a);
  const bool turns_b = Rf_asLogical(transpose_b);
  const ga_product plan = {.rows = a[turns_a],
                           .columns = b[!turns_b],
                           .depth = a[!turns_a],
                           .transpose_a = turns_a,
                           .transpose_b = turns_b};
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_multiply_batch(plan, ga_larger(a[2], b[2]), ga_r_operand(x), ga_r_operand(y),
                               ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// `kind` counts from 1. Gives a list of the result and how many matrices failed, or NULL if they
// are too large to be done together.
SEXP ga_call_batch_factor(SEXP a, SEXP b, SEXP kind, SEXP tolerance) {
  const int *extents = ga_r_shape(a).extents;
  if (extents[0] > GA_MOST_BATCH_ORDER) {
    return R_NilValue;
  }
  ga_r_read_options();
  const ga_batch_plan plan = {.count = extents[2],
                              .order = extents[0],
                              .sides = b == R_NilValue ? 0 : ga_r_shape(b).extents[1],
                              .tolerance = Rf_asReal(tolerance),
                              .kind = (ga_batch_kind)(Rf_asInteger(kind) - 1)};
  SEXP answer = PROTECT(Rf_allocVector(VECSXP, 2));
  SEXP blank = PROTECT(ga_r_blank());
  int32_t failures = 0;
  ga_r_check(
      ga_factor_batch(plan, ga_r_operand(a), ga_r_operand(b), ga_r_blank_array(blank), &failures));
  SET_VECTOR_ELT(answer, 0, ga_r_finish(blank, 0));
  SET_VECTOR_ELT(answer, 1, Rf_ScalarInteger(failures));
  UNPROTECT(1);
  return answer;
}
