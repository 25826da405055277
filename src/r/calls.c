// Calling R's own functions on behalf of a mask or a method.
#include <Rversion.h>
#include <stdio.h>

#include "r/glue.h"

#if R_VERSION < R_Version(4, 5, 0)
#define R_ClosureBody BODY
#endif

// Runs a closure's compiled body in the frame of a mask that has the same formals.
SEXP ga_external_resume(SEXP call, SEXP op, SEXP arguments, SEXP frame) {
  (void)call;
  (void)op;
  return Rf_eval(R_ClosureBody(CADR(arguments)), frame);
}

// Calls `function` by its name, from a child of `caller`. The empty environment among `arguments`
// is an empty argument. Passing the others by name keeps their values out of messages.
SEXP ga_call_call_with(SEXP name, SEXP function, SEXP arguments, SEXP caller) {
  SEXP frame = PROTECT(R_NewEnv(caller, XLENGTH(arguments) > 16, 0));
  SEXP tags = Rf_getAttrib(arguments, R_NamesSymbol);
  SEXP call = PROTECT(Rf_lang1(Rf_installChar(STRING_ELT(name, 0))));
  Rf_defineVar(CAR(call), function, frame);
  SEXP last = call;
  for (R_xlen_t i = 0; i < XLENGTH(arguments); i++) {
    char label[32];
    snprintf(label, sizeof label, "argument%lld", (long long)i + 1);
    SEXP value = VECTOR_ELT(arguments, i);
    SETCDR(last, Rf_cons(value == R_EmptyEnv ? R_MissingArg : Rf_install(label), R_NilValue));
    last = CDR(last);
    if (value != R_EmptyEnv) {
      Rf_defineVar(CAR(last), value, frame);
    }
    if (tags != R_NilValue && CHAR(STRING_ELT(tags, i))[0] != '\0') {
      SET_TAG(last, Rf_installTrChar(STRING_ELT(tags, i)));
    }
  }
  SEXP result = Rf_eval(call, frame);
  UNPROTECT(2);
  return result;
}

// `x` with plain values for its arrays, through any depth of lists. A list that has none is not
// copied.
SEXP ga_call_read_within(SEXP x, SEXP name, SEXP is_fallback) {
  if (TYPEOF(x) != VECSXP) {
    return ga_call_read(x, name, is_fallback);
  }
  R_CheckStack();
  SEXP result = x;
  PROTECT_INDEX place = 0;
  PROTECT_WITH_INDEX(result, &place);
  for (R_xlen_t i = 0; i < XLENGTH(x); i++) {
    SEXP plain = PROTECT(ga_call_read_within(VECTOR_ELT(x, i), name, is_fallback));
    if (plain != VECTOR_ELT(x, i)) {
      REPROTECT(result = result == x ? Rf_shallow_duplicate(x) : result, place);
      SET_VECTOR_ELT(result, i, plain);
    }
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return result;
}

// A list of arguments with host data for its arrays, which keeps their class.
SEXP ga_call_read_labelled(SEXP arguments, SEXP name) {
  SEXP result = PROTECT(Rf_shallow_duplicate(arguments));
  for (R_xlen_t i = 0; i < XLENGTH(arguments); i++) {
    SEXP x = VECTOR_ELT(arguments, i);
    SEXP vector = ga_r_resident(x);
    if (vector) {
      const ga_reading why = {ga_r_lasting_text(name), "read", GA_HOST_READS};
      SET_VECTOR_ELT(result, i, ga_r_download(vector, why));
      SHALLOW_DUPLICATE_ATTRIB(VECTOR_ELT(result, i), x);
    }
  }
  UNPROTECT(1);
  return result;
}
