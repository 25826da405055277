// Entry points for factorisations and solves. R has checked that `a` is a matrix with elements and
// that `b` conforms, and it gives the flat results their shapes.
#include "ops/linalg.h"

#include <string.h>

#include "r/glue.h"

static ga_linalg start_request(const char *name, ga_routine routine, SEXP a, SEXP b) {
  ga_r_read_options();
  const ga_shape shape = ga_r_shape(a);
  return (ga_linalg){
      .name = name,
      .call = {.routine = routine, .rows = shape.extents[0], .columns = shape.extents[1]},
      .operands = {ga_r_operand(a), ga_r_operand(b)}};
}

static SEXP answer(ga_linalg *request) {
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_linear_algebra(request, ga_r_blank_array(blank)));
  if (!ga_r_blank_array(blank)->version) {
    UNPROTECT(1);
    return R_NilValue;
  }
  return ga_r_finish(blank, 0);
}

// `vectors` is "N", "S" or "A", as in core/lapack.h.
SEXP ga_call_factor(SEXP a, SEXP name, SEXP vectors) {
  static const struct {
    const char *name;
    ga_routine routine;
  } known[] = {{"chol", GA_POTRF}, {"chol2inv", GA_POTRI}, {"determinant", GA_GETRF},
               {"qr", GA_GEQRF},   {"svd", GA_GESVD},      {"eigen", GA_SYEV}};
  int i = 0;
  while (i < GA_COUNT_OF(known) - 1 && strcmp(known[i].name, CHAR(STRING_ELT(name, 0))) != 0) {
    i++;
  }
  ga_linalg request = start_request(known[i].name, known[i].routine, a, R_NilValue);
  request.call.vectors = CHAR(STRING_ELT(vectors, 0))[0];
  return answer(&request);
}

// NULL if `a` is not all finite.
SEXP ga_call_solve(SEXP a, SEXP b, SEXP tolerance) {
  ga_linalg request = start_request("solve", GA_GETRS, a, b);
  request.tolerance = Rf_asReal(tolerance);
  return answer(&request);
}

SEXP ga_call_backsolve(SEXP a, SEXP b, SEXP upper, SEXP transpose) {
  ga_linalg request = start_request("backsolve", GA_TRSM, a, b);
  request.call.upper = ga_r_flag(upper, "upper.tri");
  request.call.transpose = ga_r_flag(transpose, "transpose");
  return answer(&request);
}

// `b` times the inverse of the upper triangle `a`.
SEXP ga_call_divide(SEXP b, SEXP a) {
  ga_linalg request = start_request("backsolve", GA_TRSM, a, b);
  request.call.upper = true;
  request.call.on_right = true;
  return answer(&request);
}
