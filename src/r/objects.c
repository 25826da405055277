// Objects that are R lists, with a handle to what C keeps for them.
#include <stddef.h>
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

typedef struct {
  void (*clear)(void *record);
  max_align_t record[];
} owned_record;

static void finalize(SEXP handle) {
  owned_record *owned = R_ExternalPtrAddr(handle);
  R_ClearExternalPtr(handle);
  if (owned) {
    owned->clear(owned->record);
    free(owned);
  }
}

void *ga_r_handle_record(SEXP handle, size_t size, void (*clear)(void *record)) {
  owned_record *owned = R_ExternalPtrAddr(handle);
  if (!owned) {
    R_RegisterCFinalizerEx(handle, finalize, FALSE);
    owned = calloc(1, sizeof(owned_record) + size);
    if (!owned) {
      ga_r_stop(GA_NO_MEMORY, "cannot allocate the record of an object");
    }
    owned->clear = clear;
    R_SetExternalPtrAddr(handle, owned);
  }
  return owned->record;
}
