// Objects that are R lists, with a handle to what C keeps for them.
#include <stdlib.h>

#include "r/glue.h"

SEXP ga_r_field(SEXP list, const char *name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  if (TYPEOF(list) != VECSXP || names == R_NilValue) {
    return R_NilValue;
  }
  // R keeps one copy of each ASCII string, so addresses can be compared.
  const SEXP *listed = STRING_PTR_RO(names);
  SEXP wanted = PRINTNAME(Rf_install(name));
  const R_xlen_t count = XLENGTH(names);
  for (R_xlen_t i = 0; i < count; i++) {
    if (listed[i] == wanted) {
      return VECTOR_ELT(list, i);
    }
  }
  return R_NilValue;
}

SEXP ga_call_new_handle(SEXP tag) {
  return R_MakeExternalPtr(NULL, Rf_installChar(STRING_ELT(tag, 0)), R_NilValue);
}

bool ga_r_is_handle(SEXP x, const char *tag) {
  return TYPEOF(x) == EXTPTRSXP && R_ExternalPtrTag(x) == Rf_install(tag);
}

void *ga_r_handle_record(SEXP handle, size_t size, R_CFinalizer_t finalize) {
  if (!R_ExternalPtrAddr(handle)) {
    R_RegisterCFinalizerEx(handle, finalize, FALSE);
    R_SetExternalPtrAddr(handle, calloc(1, size));
  }
  if (!R_ExternalPtrAddr(handle)) {
    ga_r_stop(GA_NO_MEMORY, "cannot allocate the record of an object");
  }
  return R_ExternalPtrAddr(handle);
}
