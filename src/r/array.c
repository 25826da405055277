// Entry points that make, copy, read, overwrite and free whole arrays.
#include <string.h>

#include "r/glue.h"

// gpu_array() and gpu_cast(). Only the second keeps attributes other than the shape.
SEXP ga_call_convert(SEXP x, SEXP dtype, SEXP device, SEXP is_cast) {
  const bool cast = Rf_asLogical(is_cast);
  ga_r_read_options();
  x = PROTECT(ga_r_input(x, "x"));
  ga_conversion plan = {.name = cast ? "gpu_cast" : "gpu_array",
                        .family = cast ? "cast" : "array",
                        .labels_host = cast,
                        .device = ga_r_device(device),
                        .source = ga_r_any_operand(x)};
  plan.length = plan.source.length;
  plan.dtype = dtype == R_NilValue && !cast ? plan.source.dtype : ga_r_dtype(dtype);
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_convert(&plan, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  ga_r_copy_shape(x, result);
  if (cast) {
    Rf_copyMostAttrib(x, result);
  }
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(4);
  return result;
}

// `extents` are doubles that R has checked. One extent makes a plain vector.
static int64_t length_of_extents(SEXP extents) {
  double length = 1;
  for (R_xlen_t a = 0; a < XLENGTH(extents); a++) {
    length *= REAL_ELT(extents, a);
  }
  return (int64_t)length;
}

static SEXP shaped_result(SEXP blank, SEXP extents) {
  SEXP result = PROTECT(ga_r_vector(blank));
  if (XLENGTH(extents) > 1) {
    Rf_setAttrib(result, R_DimSymbol, extents);
  }
  result = ga_r_label(result);
  UNPROTECT(1);
  return result;
}

// R has checked that the shapes agree.
SEXP ga_call_broadcast(SEXP x, SEXP extents) {
  ga_r_read_options();
  ga_conversion plan = {.name = "gpu_broadcast",
                        .family = "broadcast",
                        .labels_host = true,
                        .source = ga_r_any_operand(x),
                        .length = length_of_extents(extents)};
  plan.dtype = plan.source.dtype;
  ga_selection layout;
  if (XLENGTH(extents) > 1 && plan.length > 0) {
    const int length = (int)ga_smaller(plan.source.length, GA_I32_MAX);
    const ga_shape from = ga_r_shape(x).rank > 0 ? ga_r_shape(x) : (ga_shape){&length, 1};
    SEXP dim = PROTECT(Rf_coerceVector(extents, INTSXP));
    ga_r_check(ga_selection_broadcast(&layout, from, (ga_shape){INTEGER_RO(dim), LENGTH(dim)}));
    UNPROTECT(1);
    plan.layout = &layout;
  }
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_convert(&plan, ga_r_blank_array(blank), &flags));
  SEXP result = shaped_result(blank, extents);
  UNPROTECT(1);
  return result;
}

// Two of R's own draws, so that set.seed() governs.
static uint64_t draw_key(void) {
  GetRNGstate();
  const uint64_t high = (uint64_t)(unif_rand() * 0x1p32);
  const uint64_t low = (uint64_t)(unif_rand() * 0x1p32);
  PutRNGstate();
  return high << 32 | low;
}

// A draw lies in [low, high). The ceiling is the dtype's last number before `high`.
static ga_random plan_draws(const char *name, const double *parameters, ga_dtype dtype) {
  const double low = parameters[0];
  const double high = parameters[1];
  if (strcmp(name, "gpu_randn") == 0) {
    return (ga_random){draw_key(), parameters[0], parameters[1], GA_INFINITY, GA_NORMAL};
  }
  if (strcmp(name, "gpu_randi") == 0) {
    return (ga_random){draw_key(), low, high - low, high - 1, GA_INTEGER};
  }
  const double ceiling =
      dtype == GA_F32 ? (double)nextafterf((float)high, (float)low) : nextafter(high, low);
  return (ga_random){draw_key(), low, high - low, ceiling, GA_UNIFORM};
}

// `parameters` are the value to fill with, or the two of the distribution that `name` draws from.
SEXP ga_call_create(SEXP name, SEXP parameters, SEXP extents, SEXP dtype, SEXP device, SEXP like) {
  ga_r_read_options();
  SEXP beside = ga_r_resident(like);
  ga_creation plan = {.name = ga_r_lasting_text(name),
                      .dtype = ga_r_dtype(dtype),
                      .length = length_of_extents(extents),
                      .device = ga_r_device(device),
                      .beside = beside ? ga_r_current(beside) : NULL,
                      .value =
                          ga_load_any(DATAPTR_RO(parameters), ga_r_any_operand(parameters).dtype)};
  ga_random draws;
  if (XLENGTH(parameters) == 2) {
    draws = plan_draws(plan.name, REAL_RO(parameters), plan.dtype);
    plan.draws = &draws;
  }
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_create(&plan, ga_r_blank_array(blank)));
  SEXP result = PROTECT(shaped_result(blank, extents));
  if (like != R_NilValue) {
    ga_r_copy_shape(like, result);
    ga_r_set_class(result);
  }
  UNPROTECT(2);
  return result;
}

SEXP ga_r_plain_value(SEXP x, ga_reading why) {
  if (!Rf_isVector(x) || !ga_r_has_class(x)) {
    return x;
  }
  SEXP vector = ga_r_resident(x);
  SEXP plain = PROTECT(vector ? ga_r_download(vector, why) : Rf_shallow_duplicate(x));
  SHALLOW_DUPLICATE_ATTRIB(plain, x);
  Rf_setAttrib(plain, R_ClassSymbol, PROTECT(ga_r_plain_class(x)));
  Rf_setAttrib(plain, ga_r_route_symbol(), R_NilValue);
  plain = Rf_asS4(plain, FALSE, 0);
  UNPROTECT(2);
  return plain;
}

// `name` is the caller, for the trace.
SEXP ga_call_read(SEXP x, SEXP name, SEXP is_fallback) {
  if (!Rf_isObject(x)) {
    return x;
  }
  const ga_purpose purpose = Rf_asLogical(is_fallback) ? GA_HOST_READS : GA_READS;
  return ga_r_plain_value(x, (ga_reading){ga_r_lasting_text(name), "read", purpose});
}

// R has checked the length of `values`.
SEXP ga_call_write(SEXP x, SEXP values) {
  ga_r_read_options();
  SEXP vector = ga_r_target(x, "x");
  ga_array *array = ga_r_current(vector);
  const ga_conversion plan = {.name = "gpu_write",
                              .family = "array",
                              .source = ga_r_any_operand(values),
                              .dtype = array->dtype,
                              .length = array->length,
                              .beside = array};
  uint32_t flags = 0;
  ga_r_check(ga_convert(&plan, array, &flags));
  ga_r_note_overwrite(x, vector);
  ga_r_warn_flags(flags, array);
  return x;
}

#define WORTH_A_COLLECTION ((size_t)16 << 20)

SEXP ga_call_free(SEXP x) {
  SEXP vector = ga_r_target(x, "x");
  ga_handle *handle = ga_r_handle(vector);
  const ga_array *array = &handle->array;
  const bool is_needed = array->version && array->version->readers > 0 &&
                         ga_bytes(array->dtype, array->length) >= WORTH_A_COLLECTION;
  ga_array_clear(&handle->array);
  handle->freed = true;
  ga_r_forget_mirror(vector);
  // Pending values would keep the memory. Those that are dead go first, and the rest are computed.
  if (is_needed) {
    ga_r_read_options();
    ga_r_check(ga_host_collect(false));
    ga_r_check(ga_relieve_memory(true));
  }
  return R_NilValue;
}

// A separate array with the elements and class of `x`, and the other attributes of `model`.
SEXP ga_call_with_attributes(SEXP x, SEXP model) {
  SEXP vector = ga_r_resident(x);
  if (vector) {
    ga_r_check_live(vector);
  }
  SEXP result = PROTECT(vector ? ga_r_twin(vector) : Rf_shallow_duplicate(x));
  SHALLOW_DUPLICATE_ATTRIB(result, model);
  Rf_setAttrib(result, R_ClassSymbol, Rf_getAttrib(x, R_ClassSymbol));
  if (ga_r_is_values(result)) {
    ga_r_set_class(result);
  }
  UNPROTECT(1);
  return result;
}
