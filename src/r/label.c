// The attribute `gpu_fallback`.
//
// A GPU may yet fail to compute a pending value, whose label would then be untrue. So such a label
// is an ALTREP string that has the work done when it is read. `data1` holds the route, and `data2`
// the string once that is known.
#include <string.h>

#include "r/glue.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t promised_class;

// Making a label's string costs as much as a small operation, so recent ones are kept.
static SEXP label_of(ga_route route) {
  enum { KEPT = 61 };
  static ga_route routes[KEPT];
  static SEXP labels;
  if (!labels) {
    labels = Rf_allocVector(VECSXP, KEPT);
    R_PreserveObject(labels);
  }
  const int slot = (int)(((uintptr_t)route.place + (uintptr_t)route.family) % KEPT);
  if (routes[slot].place != route.place || routes[slot].family != route.family) {
    SEXP text = PROTECT(ga_r_route_text(route));
    SET_VECTOR_ELT(labels, slot, Rf_ScalarString(text));
    MARK_NOT_MUTABLE(VECTOR_ELT(labels, slot));
    routes[slot] = route;
    UNPROTECT(1);
  }
  return VECTOR_ELT(labels, slot);
}

static SEXP true_label(SEXP x) {
  if (R_altrep_data2(x) == R_NilValue) {
    ga_route route;
    memcpy(&route, RAW(R_altrep_data1(x)), sizeof route);
    ga_r_check(ga_keep_promise(&route));
    R_set_altrep_data2(x, Rf_duplicate(label_of(route)));
  }
  return R_altrep_data2(x);
}

static R_xlen_t length_of(SEXP x) {
  (void)x;
  return 1;
}

static SEXP element(SEXP x, R_xlen_t i) {
  return STRING_ELT(true_label(x), i);
}

static void set_element(SEXP x, R_xlen_t i, SEXP value) {
  SET_STRING_ELT(true_label(x), i, value);
}

static void *data_pointer(SEXP x, Rboolean writable) {
  (void)writable;
  return (void *)STRING_PTR_RO(true_label(x));
}

// Copying an array copies its attributes, which is no reason to compute it.
static SEXP duplicate(SEXP x, Rboolean deep) {
  (void)deep;
  SEXP known = R_altrep_data2(x);
  return known == R_NilValue ? R_new_altrep(promised_class, R_altrep_data1(x), known)
                             : Rf_duplicate(known);
}

void ga_r_register_label_class(DllInfo *dll) {
  promised_class = R_make_altstring_class("gpuarray_label", "gpuarray", dll);
  R_set_altrep_Length_method(promised_class, length_of);
  R_set_altrep_Duplicate_method(promised_class, duplicate);
  R_set_altvec_Dataptr_method(promised_class, data_pointer);
  R_set_altstring_Elt_method(promised_class, element);
  R_set_altstring_Set_elt_method(promised_class, set_element);
}

SEXP ga_r_route_label(ga_route route) {
  if (route.promise == 0) {
    return label_of(route);
  }
  SEXP held = PROTECT(Rf_allocVector(RAWSXP, sizeof route));
  memcpy(RAW(held), &route, sizeof route);
  SEXP label = R_new_altrep(promised_class, held, R_NilValue);
  UNPROTECT(1);
  return label;
}
