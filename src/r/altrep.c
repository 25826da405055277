// The ALTREP classes that make a GPUArray a real double, integer, logical or complex vector.
// `data1` is the external pointer to its handle, and `data2` its mirror or NULL.
#include <string.h>

#include "core/trace.h"
#include "r/glue.h"

#include <R_ext/Altrep.h>

// Saved arrays name these classes, so the names can never change.
static R_altrep_class_t real_class;
static R_altrep_class_t integer_class;
static R_altrep_class_t logical_class;
static R_altrep_class_t complex_class;

SEXP ga_r_vector(SEXP blank) {
  ga_r_adopt(PROTECT(blank));
  UNPROTECT(1);
  const ga_dtype dtype = ga_r_blank_array(blank)->dtype;
  if (ga_is_complex(dtype)) {
    return R_new_altrep(complex_class, blank, R_NilValue);
  }
  const R_altrep_class_t whole = dtype == GA_I32 ? integer_class : logical_class;
  return R_new_altrep(ga_is_float(dtype) ? real_class : whole, blank, R_NilValue);
}

static bool is_ours(SEXP x) {
  return R_altrep_inherits(x, real_class) || R_altrep_inherits(x, integer_class) ||
         R_altrep_inherits(x, logical_class) || R_altrep_inherits(x, complex_class);
}

// To set an attribute on a shared vector, R wraps it in an ALTREP of its own: the vector in
// `data1`, and two integers of metadata in `data2`.
static bool is_wrapper(SEXP x) {
  SEXP metadata = R_altrep_data2(x);
  return TYPEOF(R_altrep_data1(x)) == TYPEOF(x) && TYPEOF(metadata) == INTSXP &&
         XLENGTH(metadata) == 2 && XLENGTH(R_altrep_data1(x)) == XLENGTH(x);
}

SEXP ga_r_resident(SEXP x) {
  if (!ALTREP(x) || !ga_r_has_class(x)) {
    return NULL;
  }
  while (ALTREP(x) && !is_ours(x) && is_wrapper(x)) {
    x = R_altrep_data1(x);
  }
  return ALTREP(x) && is_ours(x) ? x : NULL;
}

SEXP ga_r_twin(SEXP vector) {
  const ga_handle *source = ga_r_handle(vector);
  SEXP blank = PROTECT(ga_r_blank());
  ga_handle *handle = ga_r_handle_of(blank);
  if (source->array.version) {
    ga_array_share(&handle->array, ga_r_updated(vector));
  } else {
    handle->array = source->array;
    handle->freed = source->freed;
  }
  handle->marks = source->marks;
  handle->tracking = source->tracking;
  SEXP twin = PROTECT(ga_r_vector(blank));
  if (!handle->array.version && !handle->freed) {
    ga_r_set_mirror(twin, Rf_duplicate(R_altrep_data2(vector)));
  }
  UNPROTECT(2);
  return twin;
}

// ---- Methods ----

static R_xlen_t length_of(SEXP x) {
  return ga_r_handle(x)->array.length;
}

static SEXP duplicate(SEXP x, Rboolean deep) {
  (void)deep;
  return ga_r_twin(x);
}

static void *data_pointer(SEXP x, Rboolean writable) {
  return ga_r_mirror(x, writable);
}

static const void *data_if_ready(SEXP x) {
  const ga_handle *handle = ga_r_handle(x);
  return handle->read_epoch == ga_read_epoch ? handle->mirror : NULL;
}

// Callers of these do not expect a collection. Going through R's own accessor turns it off.
static const void *readable(SEXP x) {
  const void *data = data_if_ready(x);
  return data ? data : DATAPTR_RO(x);
}

static double real_element(SEXP x, R_xlen_t i) {
  return ((const double *)readable(x))[i];
}

static int whole_element(SEXP x, R_xlen_t i) {
  return ((const int *)readable(x))[i];
}

static Rcomplex complex_element(SEXP x, R_xlen_t i) {
  return ((const Rcomplex *)readable(x))[i];
}

static R_xlen_t copy_region(SEXP x, R_xlen_t start, R_xlen_t wanted, void *to, size_t size) {
  const R_xlen_t count = ga_larger(ga_smaller(wanted, length_of(x) - start), 0);
  if (count > 0) {
    memcpy(to, (const char *)readable(x) + (size_t)start * size, (size_t)count * size);
  }
  return count;
}

static R_xlen_t real_region(SEXP x, R_xlen_t start, R_xlen_t wanted, double *to) {
  return copy_region(x, start, wanted, to, sizeof *to);
}

static R_xlen_t whole_region(SEXP x, R_xlen_t start, R_xlen_t wanted, int *to) {
  return copy_region(x, start, wanted, to, sizeof *to);
}

static R_xlen_t complex_region(SEXP x, R_xlen_t start, R_xlen_t wanted, Rcomplex *to) {
  return copy_region(x, start, wanted, to, sizeof *to);
}

static void set_common_methods(R_altrep_class_t altrep_class) {
  R_set_altrep_Length_method(altrep_class, length_of);
  R_set_altrep_Duplicate_method(altrep_class, duplicate);
  R_set_altrep_Serialized_state_method(altrep_class, ga_r_saved_state);
  R_set_altrep_UnserializeEX_method(altrep_class, ga_r_restore);
  R_set_altvec_Dataptr_method(altrep_class, data_pointer);
  R_set_altvec_Dataptr_or_null_method(altrep_class, data_if_ready);
}

void ga_r_register_classes(DllInfo *dll) {
  ga_r_register_label_class(dll);

  real_class = R_make_altreal_class("gpuarray_real", "gpuarray", dll);
  set_common_methods(real_class);
  R_set_altreal_Elt_method(real_class, real_element);
  R_set_altreal_Get_region_method(real_class, real_region);

  integer_class = R_make_altinteger_class("gpuarray_integer", "gpuarray", dll);
  set_common_methods(integer_class);
  R_set_altinteger_Elt_method(integer_class, whole_element);
  R_set_altinteger_Get_region_method(integer_class, whole_region);

  logical_class = R_make_altlogical_class("gpuarray_logical", "gpuarray", dll);
  set_common_methods(logical_class);
  R_set_altlogical_Elt_method(logical_class, whole_element);
  R_set_altlogical_Get_region_method(logical_class, whole_region);

  complex_class = R_make_altcomplex_class("gpuarray_complex", "gpuarray", dll);
  set_common_methods(complex_class);
  R_set_altcomplex_Elt_method(complex_class, complex_element);
  R_set_altcomplex_Get_region_method(complex_class, complex_region);
}
