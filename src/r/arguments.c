// Checks of arguments that sit on hot paths, where R's own would cost more than the operation.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "r/glue.h"

bool ga_r_flag(SEXP x, const char *name) {
  const int flag = ga_r_is_numbers(x) && XLENGTH(x) == 1 ? Rf_asLogical(x) : NA_LOGICAL;
  if (flag == NA_LOGICAL) {
    ga_r_stop(GA_BAD_ARGUMENT, "`%s` is %s; it must be TRUE or FALSE", name, ga_r_describe(x));
  }
  return flag;
}

static const char *text_or_empty(SEXP x) {
  return TYPEOF(x) == STRSXP && XLENGTH(x) == 1 ? CHAR(STRING_ELT(x, 0)) : "";
}

const char *ga_r_string(SEXP x, const char *name) {
  const char *text = text_or_empty(x);
  if (text[0] == '\0') {
    ga_r_stop(GA_BAD_ARGUMENT, "`%s` is %s; it must be one string", name, ga_r_describe(x));
  }
  return text;
}

ga_dtype ga_r_dtype(SEXP x) {
  for (int dtype = 0; dtype < GA_DTYPE_COUNT; dtype++) {
    if (strcmp(text_or_empty(x), ga_dtype_name((ga_dtype)dtype)) == 0) {
      return (ga_dtype)dtype;
    }
  }
  ga_r_stop(GA_BAD_DTYPE,
            "`dtype` is %s; it must be \"f64\", \"f32\", \"i32\", \"lgl\", \"c128\" or \"c64\"",
            ga_r_describe(x));
}

// N in "cuda:N", 0 for "cuda", and -1 for anything else.
static long ordinal_in(const char *name) {
  const char prefix[] = "cuda:";
  const size_t length = sizeof prefix - 1;
  if (strncmp(name, prefix, length) != 0 || !isdigit((unsigned char)name[length])) {
    return strcmp(name, "cuda") == 0 ? 0 : -1;
  }
  char *end = NULL;
  const long ordinal = strtol(name + length, &end, 10);
  return *end == '\0' ? ordinal : -1;
}

ga_device *ga_r_device(SEXP x) {
  if (x == R_NilValue) {
    return NULL;
  }
  const char *name = text_or_empty(x);
  if (strcmp(name, "cpu") == 0) {
    return ga_cpu();
  }
  const long ordinal = ordinal_in(name);
  if (ordinal < 0) {
    ga_r_stop(GA_BAD_DEVICE, "`device` is %s; it must be \"cpu\", \"cuda\" or \"cuda:N\"",
              ga_r_describe(x));
  }
  const int count = ga_gpu_count();
  if (count == 0) {
    ga_r_stop(GA_BAD_DEVICE, "`device` is \"%s\", but there is no usable GPU: %s", name,
              ga_no_gpu_explanation());
  }
  if (ordinal >= count) {
    ga_r_stop(GA_BAD_DEVICE, "`device` is \"%s\", but the last GPU is \"cuda:%d\"", name,
              count - 1);
  }
  ga_device *device = ga_gpu((int)ordinal);
  if (!ga_gpu_passes_trial(device)) {
    ga_r_stop(GA_BAD_DEVICE, "`device` is \"%s\", which is not a usable GPU: %s", name,
              device->fault);
  }
  return device;
}

SEXP ga_r_target(SEXP x, const char *name) {
  SEXP vector = ga_r_resident(x);
  if (!vector) {
    ga_r_stop(GA_BAD_TYPE, "`%s` is %s; it must be an array made by gpu_array() or its kin", name,
              ga_r_describe(x));
  }
  ga_r_prepare_overwrite(vector);
  return vector;
}
