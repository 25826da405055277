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

// Asking takes time in the argument's position, so a later one is empty only if it is written so.
#define MOST_ASKED 32

// The call missing(..N), which also sees an argument that the caller was not given.
static SEXP missing_test(R_xlen_t position) {
  static SEXP tests[MOST_ASKED];
  if (!tests[position]) {
    char name[16];
    snprintf(name, sizeof name, "..%d", (int)position + 1);
    SEXP symbol = Rf_install(name);
    tests[position] = Rf_lang2(Rf_eval(Rf_install("missing"), R_BaseEnv), symbol);
    R_PreserveObject(tests[position]);
  }
  return tests[position];
}

// The values of the frame's dots, with the empty environment for each empty one. They keep their
// names, unless they are subscripts; and no subscript is the same as an empty one.
SEXP ga_external_dots(SEXP call, SEXP op, SEXP arguments, SEXP frame) {
  (void)call;
  (void)op;
  const bool are_subscripts = Rf_asLogical(CADR(arguments));
  SEXP dots = PROTECT(Rf_findVarInFrame(frame, R_DotsSymbol));
  const R_xlen_t count = TYPEOF(dots) == DOTSXP ? Rf_xlength(dots) : 0;
  SEXP values = PROTECT(Rf_allocVector(VECSXP, ga_larger(count, are_subscripts)));
  if (count < XLENGTH(values)) {
    SET_VECTOR_ELT(values, 0, R_EmptyEnv);
  }
  SEXP names = R_NilValue;
  for (R_xlen_t i = 0; i < count; i++, dots = CDR(dots)) {
    const bool is_empty = CAR(dots) == R_MissingArg ||
                          (i < MOST_ASKED && Rf_asLogical(Rf_eval(missing_test(i), frame)));
    SET_VECTOR_ELT(values, i, is_empty ? R_EmptyEnv : Rf_eval(CAR(dots), frame));
    if (TAG(dots) != R_NilValue && !are_subscripts) {
      if (names == R_NilValue) {
        Rf_setAttrib(values, R_NamesSymbol, Rf_allocVector(STRSXP, count));
        names = Rf_getAttrib(values, R_NamesSymbol);
      }
      SET_STRING_ELT(names, i, PRINTNAME(TAG(dots)));
    }
  }
  UNPROTECT(2);
  return values;
}

static SEXP argument_symbol(R_xlen_t position) {
  static SEXP known[MOST_ASKED];
  if (position < MOST_ASKED && known[position]) {
    return known[position];
  }
  char label[32];
  snprintf(label, sizeof label, "argument%lld", (long long)position + 1);
  SEXP symbol = Rf_install(label);
  if (position < MOST_ASKED) {
    known[position] = symbol;
  }
  return symbol;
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
    SEXP value = VECTOR_ELT(arguments, i);
    SETCDR(last, Rf_cons(value == R_EmptyEnv ? R_MissingArg : argument_symbol(i), R_NilValue));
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

// Whether `symbol` means `value` from `home`. A lent function asks this for each name that it
// calls.
SEXP ga_call_still_means(SEXP symbol, SEXP home, SEXP value) {
  SEXP found = Rf_findVar(symbol, home);
  return Rf_ScalarLogical((TYPEOF(found) == PROMSXP ? Rf_eval(found, home) : found) == value);
}
