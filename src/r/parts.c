// c() and the Summary functions, which R dispatches on the first of their dots alone.
#include "r/glue.h"

// Nothing dispatches; an array is among them; the first has another class; or one is empty.
typedef enum { PLAIN, ARRAYS, FOREIGN, EMPTY } kind_of_parts;

static SEXP dots_of(SEXP frame) {
  SEXP dots = Rf_findVarInFrame(frame, R_DotsSymbol);
  return TYPEOF(dots) == DOTSXP ? dots : R_NilValue;
}

// A few vectors of doubles, or of integers, that have no class and no names.
enum { MOST_BARE = 8 };
typedef struct {
  SEXP parts[MOST_BARE]; // their promises keep them
  int count;             // -1 if the parts are anything else
  R_xlen_t length;
} bare_parts;

static void add_if_bare(bare_parts *bare, SEXP part, SEXP tag) {
  const bool is_bare = bare->count >= 0 && bare->count < MOST_BARE && tag == R_NilValue &&
                       (TYPEOF(part) == REALSXP || TYPEOF(part) == INTSXP) &&
                       (bare->count == 0 || TYPEOF(part) == TYPEOF(bare->parts[0])) &&
                       !Rf_isObject(part) && Rf_getAttrib(part, R_NamesSymbol) == R_NilValue;
  if (is_bare) {
    bare->parts[bare->count++] = part;
    bare->length += XLENGTH(part);
  } else {
    bare->count = -1;
  }
}

static kind_of_parts survey(SEXP frame, bare_parts *bare) {
  SEXP dots = PROTECT(dots_of(frame));
  kind_of_parts kind = PLAIN;
  for (SEXP cell = dots; kind == PLAIN && cell != R_NilValue; cell = CDR(cell)) {
    if (CAR(cell) == R_MissingArg) {
      kind = EMPTY;
      break;
    }
    SEXP part = Rf_eval(CAR(cell), frame);
    add_if_bare(bare, part, TAG(cell));
    if (ga_r_has_class(part)) {
      kind = ARRAYS;
    } else if (cell == dots && Rf_isObject(part)) {
      kind = FOREIGN;
    }
  }
  UNPROTECT(1);
  return kind;
}

// Evaluates one of four calls, by the kind of the frame's dots.
SEXP ga_external_by_parts(SEXP call, SEXP op, SEXP arguments, SEXP frame) {
  (void)call;
  (void)op;
  bare_parts bare = {.count = -1};
  return Rf_eval(VECTOR_ELT(CADR(arguments), survey(frame, &bare)), frame);
}

// The same for c(). Every script calls that, mostly on bare numbers, and joining those here wins
// back a third of what the mask costs.
SEXP ga_external_combine(SEXP call, SEXP op, SEXP arguments, SEXP frame) {
  (void)call;
  (void)op;
  bare_parts bare = {0};
  const kind_of_parts kind = survey(frame, &bare);
  if (kind != PLAIN || bare.count < 1) {
    return Rf_eval(VECTOR_ELT(CADR(arguments), kind), frame);
  }
  SEXP joined = PROTECT(Rf_allocVector((SEXPTYPE)TYPEOF(bare.parts[0]), bare.length));
  R_xlen_t filled = 0;
  for (int i = 0; i < bare.count; i++) {
    SEXP part = bare.parts[i];
    if (TYPEOF(part) == REALSXP) {
      REAL_GET_REGION(part, 0, XLENGTH(part), REAL(joined) + filled);
    } else {
      INTEGER_GET_REGION(part, 0, XLENGTH(part), INTEGER(joined) + filled);
    }
    filled += XLENGTH(part);
  }
  // This makes the result visible, whatever an argument left R with.
  Rf_eval(joined, frame);
  UNPROTECT(1);
  return joined;
}
