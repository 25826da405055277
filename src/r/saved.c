// The stored form of an array: list(format version, dtype, values), beside its R attributes. Single
// precision is stored as the doubles that equal it. Every earlier version must go on opening.
#include <string.h>

#include "r/glue.h"

#define FORMAT_VERSION 1

enum { VERSION, DTYPE, VALUES, FIELD_COUNT };

SEXP ga_r_saved_state(SEXP vector) {
  SEXP state = PROTECT(Rf_allocVector(VECSXP, FIELD_COUNT));
  SET_VECTOR_ELT(state, VALUES, ga_r_download(vector, (ga_reading){"serialize", "read", GA_READS}));
  SET_VECTOR_ELT(state, VERSION, Rf_ScalarInteger(FORMAT_VERSION));
  SET_VECTOR_ELT(state, DTYPE, Rf_mkString(ga_dtype_name(ga_r_handle(vector)->array.dtype)));
  UNPROTECT(1);
  return state;
}

static _Noreturn void refuse_damaged(void) {
  ga_r_stop(GA_BAD_FORMAT, "this saved GPUArray is damaged: its dtype and values do not agree");
}

static ga_dtype checked_dtype(SEXP state) {
  if (TYPEOF(state) != VECSXP || XLENGTH(state) < 1) {
    refuse_damaged();
  }
  const int version = Rf_asInteger(VECTOR_ELT(state, VERSION));
  if (version > FORMAT_VERSION) {
    ga_r_stop(GA_BAD_FORMAT,
              "this GPUArray was saved in format %d, and this gpuarray reads up to %d; update "
              "the package",
              version, FORMAT_VERSION);
  }
  if (version < 1 || XLENGTH(state) != FIELD_COUNT) {
    refuse_damaged();
  }
  const char *name = CHAR(Rf_asChar(VECTOR_ELT(state, DTYPE)));
  for (int dtype = 0; dtype < GA_DTYPE_COUNT; dtype++) {
    if (strcmp(name, ga_dtype_name((ga_dtype)dtype)) == 0 &&
        (SEXPTYPE)TYPEOF(VECTOR_ELT(state, VALUES)) == ga_r_type((ga_dtype)dtype)) {
      return (ga_dtype)dtype;
    }
  }
  refuse_damaged();
}

// The values stay on the host, as the mirror, until an operation needs them. So reading a file
// never starts CUDA, and works in a process that has no GPU.
SEXP ga_r_restore(SEXP altrep_class, SEXP state, SEXP attributes, int is_object, int levels) {
  (void)altrep_class;
  (void)is_object;
  (void)levels;
  SEXP blank = PROTECT(ga_r_blank());
  ga_array *array = ga_r_blank_array(blank);
  array->dtype = checked_dtype(state);
  array->length = XLENGTH(VECTOR_ELT(state, VALUES));
  SEXP vector = PROTECT(ga_r_vector(blank));
  ga_r_set_mirror(vector, VECTOR_ELT(state, VALUES));
  for (SEXP cell = attributes; TYPEOF(cell) == LISTSXP; cell = CDR(cell)) {
    Rf_setAttrib(vector, TAG(cell), CAR(cell));
  }
  // The first release saved "GPUArray" alone.
  if (ga_r_has_class(vector)) {
    ga_r_set_class(vector);
  }
  UNPROTECT(2);
  return vector;
}
