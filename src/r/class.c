// An array's class: "GPUArray", and then the classes that R would dispatch on for its plain value.
// A class attribute hides those from other packages' methods unless it repeats them.
#include "r/tape.h"

enum { RANKS = 3, TYPES = 4, MOST_IMPLICIT = 4 };

static const SEXPTYPE types[TYPES] = {REALSXP, INTSXP, LGLSXP, CPLXSXP};
static const char *const rank_classes[RANKS][2] = {{NULL}, {"matrix", "array"}, {"array"}};
static const char *const type_classes[TYPES][2] = {
    {"double", "numeric"}, {"integer", "numeric"}, {"logical"}, {"complex"}};

// The class for each rank and type, which arrays with no other class share.
static SEXP usual[RANKS][TYPES];
static SEXP ours;

static SEXP new_usual_class(int rank, int type) {
  const char *names[1 + MOST_IMPLICIT] = {GA_CLASS};
  int count = 1;
  for (int i = 0; i < 2 && rank_classes[rank][i]; i++) {
    names[count++] = rank_classes[rank][i];
  }
  for (int i = 0; i < 2 && type_classes[type][i]; i++) {
    names[count++] = type_classes[type][i];
  }
  SEXP classes = Rf_allocVector(STRSXP, count);
  R_PreserveObject(classes);
  MARK_NOT_MUTABLE(classes);
  for (int i = 0; i < count; i++) {
    SET_STRING_ELT(classes, i, Rf_mkChar(names[i]));
  }
  return classes;
}

void ga_r_start_classes(void) {
  for (int rank = 0; rank < RANKS; rank++) {
    for (int type = 0; type < TYPES; type++) {
      usual[rank][type] = new_usual_class(rank, type);
    }
  }
  ours = STRING_ELT(usual[0][0], 0);
}

// R keeps one copy of each ASCII string, so addresses can be compared. -1 if it is not there.
static int place_of(SEXP name, SEXP classes) {
  const int count = TYPEOF(classes) == STRSXP ? LENGTH(classes) : 0;
  for (int i = 0; i < count; i++) {
    if (STRING_ELT(classes, i) == name) {
      return i;
    }
  }
  return -1;
}

bool ga_r_has_class(SEXP x) {
  return Rf_isObject(x) && place_of(ours, Rf_getAttrib(x, R_ClassSymbol)) >= 0;
}

static bool is_implicit(SEXP name) {
  for (int type = 0; type < TYPES; type++) {
    if (place_of(name, usual[1][type]) > 0) {
      return true;
    }
  }
  return false;
}

static bool is_usual(SEXP classes) {
  for (int rank = 0; rank < RANKS; rank++) {
    for (int type = 0; type < TYPES; type++) {
      if (classes == usual[rank][type]) {
        return true;
      }
    }
  }
  return false;
}

// The classes after ours that are not implicit, or NULL if there are none.
static SEXP own_classes(SEXP classes) {
  if (is_usual(classes)) {
    return R_NilValue;
  }
  const int first = place_of(ours, classes) + 1;
  int count = 0;
  for (int i = first; i < Rf_length(classes); i++) {
    count += !is_implicit(STRING_ELT(classes, i));
  }
  if (count == 0) {
    return R_NilValue;
  }
  SEXP kept = Rf_allocVector(STRSXP, count);
  for (int i = first, to = 0; to < count; i++) {
    if (!is_implicit(STRING_ELT(classes, i))) {
      SET_STRING_ELT(kept, to++, STRING_ELT(classes, i));
    }
  }
  return kept;
}

// As a spectrum's class does, so that the methods for numbers are still found.
static bool ends_in_implicit(SEXP classes) {
  return is_implicit(STRING_ELT(classes, LENGTH(classes) - 1));
}

// The first `count` of `front`, and then all of `back` from `start`.
static SEXP joined(SEXP front, int count, SEXP back, int start) {
  SEXP classes = Rf_allocVector(STRSXP, count + LENGTH(back) - start);
  for (int i = 0; i < LENGTH(classes); i++) {
    SET_STRING_ELT(classes, i,
                   i < count ? STRING_ELT(front, i) : STRING_ELT(back, i - count + start));
  }
  return classes;
}

SEXP ga_r_plain_class(SEXP x) {
  SEXP classes = Rf_getAttrib(x, R_ClassSymbol);
  SEXP own = own_classes(classes);
  if (own == R_NilValue || !ends_in_implicit(classes)) {
    return own;
  }
  return joined(classes, 0, classes, place_of(ours, classes) + 1);
}

SEXP ga_call_plain_class(SEXP x) {
  return ga_r_plain_class(x);
}

static SEXP usual_class(SEXP x) {
  const int rank = ga_r_shape(x).rank;
  int type = 0;
  while (type < TYPES - 1 && types[type] != (SEXPTYPE)TYPEOF(x)) {
    type++;
  }
  return usual[rank == 0 ? 0 : rank == 2 ? 1 : 2][type];
}

// A subclass stays in front. A class of the plain value's own replaces the implicit ones, as in R,
// unless it repeats them.
static SEXP extended_class(SEXP old, SEXP implicit) {
  SEXP own = PROTECT(own_classes(old));
  const int front = place_of(ours, old) + 1;
  SEXP classes =
      PROTECT(own == R_NilValue ? joined(old, front, implicit, 1) : joined(old, front, own, 0));
  if (own != R_NilValue && ends_in_implicit(old)) {
    classes = joined(classes, LENGTH(classes), implicit, 1);
  }
  UNPROTECT(2);
  return classes;
}

void ga_r_set_class(SEXP x) {
  // The first release set the S4 bit on R 4.2. It hides every class but the first.
  if (Rf_isS4(x)) {
    Rf_asS4(x, FALSE, 0);
  }
  SEXP old = Rf_getAttrib(x, R_ClassSymbol);
  SEXP classes = usual_class(x);
  if (old == classes) {
    return;
  }
  if (old != R_NilValue && !is_usual(old) && place_of(ours, old) >= 0) {
    classes = extended_class(old, classes);
  }
  Rf_setAttrib(x, R_ClassSymbol, PROTECT(classes));
  UNPROTECT(1);
}

// ---- Finding arrays among arguments ----

static bool holds_array(SEXP x, int depth) {
  if (TYPEOF(x) != VECSXP || depth == 0) {
    return ga_r_has_class(x);
  }
  R_CheckStack();
  const R_xlen_t count = XLENGTH(x);
  for (R_xlen_t i = 0; i < count; i++) {
    if (holds_array(VECTOR_ELT(x, i), depth - 1)) {
      return true;
    }
  }
  return false;
}

// Whether `x` is a GPUArray, or has one within `depth` levels of lists. -1 is any depth.
SEXP ga_call_holds_array(SEXP x, SEXP depth) {
  return Rf_ScalarLogical(holds_array(x, Rf_asInteger(depth)));
}

// Which branches of ifelse() a plain test of several elements takes: 1 for none, 2 for `yes`, 3 for
// `no` and 4 for both. One element counts too while a tape is open, since base R would read it.
SEXP ga_call_branches_taken(SEXP test) {
  bool yes = false;
  bool no = false;
  if (TYPEOF(test) == LGLSXP && !Rf_isObject(test) && XLENGTH(test) > !ga_r_tape_is_open) {
    const int *values = LOGICAL_RO(test);
    const R_xlen_t count = XLENGTH(test);
    for (R_xlen_t i = 0; i < count && !(yes && no); i++) {
      yes = yes || (values[i] != 0 && values[i] != NA_LOGICAL);
      no = no || values[i] == 0;
    }
  }
  return Rf_ScalarInteger(1 + yes + 2 * no);
}

// Host data that took our class from an argument gets the rest of it, and its route, put right.
SEXP ga_call_mark_host_read(SEXP x) {
  if (!ga_r_is_values(x) || !ga_r_has_class(x) || ga_r_resident(x)) {
    return x;
  }
  x = PROTECT(MAYBE_SHARED(x) ? Rf_shallow_duplicate(x) : x);
  ga_r_set_class(x);
  ga_r_set_route(x, (ga_route){"host", "read", GA_NO_REASON, 0});
  UNPROTECT(1);
  return x;
}
