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

// The environment lives as long as the handle does, which is the key of a weak reference to it.
static void forget_notes(void *record) {
  (void)record;
}

// An environment for what R works out about an object. It is empty again after saving. NULL if
// `handle` is not one.
SEXP ga_call_notes_of(SEXP handle) {
  if (!ga_r_is_handle(handle, "notes")) {
    return R_NilValue;
  }
  SEXP *notes = ga_r_handle_record(handle, sizeof(SEXP), forget_notes);
  if (!*notes) {
    SEXP fresh = PROTECT(R_NewEnv(R_EmptyEnv, FALSE, 0));
    R_MakeWeakRef(handle, fresh, R_NilValue, FALSE);
    *notes = fresh;
    UNPROTECT(1);
  }
  return *notes;
}
