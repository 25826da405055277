// Statuses and flags as classed R conditions.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "r/glue.h"

static void signal_condition(ga_r_function function, const char *kind, const char *message) {
  SEXP kind_text = PROTECT(Rf_mkString(kind));
  SEXP message_text = PROTECT(Rf_mkString(message));
  ga_r_call(function, kind_text, message_text);
  UNPROTECT(2);
}

static _Noreturn void raise_error(ga_status status, const char *message) {
  static const char *const kinds[] = {[GA_BAD_ARGUMENT] = "argument",
                                      [GA_BAD_TYPE] = "type",
                                      [GA_BAD_DTYPE] = "dtype",
                                      [GA_BAD_SHAPE] = "shape",
                                      [GA_BAD_SUBSCRIPT] = "subscript",
                                      [GA_BAD_FORMAT] = "format",
                                      [GA_BAD_DEVICE] = "device",
                                      [GA_BAD_KERNEL] = "kernel",
                                      [GA_FREED] = "freed",
                                      [GA_PAST_LIMIT] = "limit",
                                      [GA_NO_MEMORY] = "memory",
                                      [GA_SINGULAR] = "singular",
                                      [GA_UNSUPPORTED] = "device",
                                      [GA_LOST] = "device"};
  signal_condition(GA_R_abort, kinds[status], message);
  Rf_error("%s", message); // not reached, but the compiler cannot know
}

void ga_r_check(ga_status status) {
  if (status == GA_UNWINDING) {
    ga_r_resume_unwinding();
  }
  if (status != GA_OK) {
    raise_error(status, ga_message());
  }
}

void ga_r_stop(ga_status status, const char *format, ...) {
  char message[GA_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  raise_error(status, message);
}

void ga_r_warn(const char *kind, const char *message) {
  signal_condition(GA_R_warn, kind, message);
}

void ga_r_warn_flags(uint32_t flags, const ga_array *result) {
  if (flags & GA_FLAG_NAN) {
    ga_r_warn("nan", "NaNs produced");
  }
  if (flags & GA_FLAG_FRACTION) {
    ga_r_warn("fraction", "non-integer x: a count for a density in a kernel is not whole");
  }
  if (flags & GA_FLAG_BEYOND) {
    ga_r_warn("nan", "NaNs produced: a distribution in a kernel met arguments that only base R can "
                     "take; call it outside the kernel");
  }
  if (flags & GA_FLAG_OVERFLOW) {
    ga_r_warn("overflow", "NAs produced by integer overflow; gpu_cast(x, \"f64\") avoids it");
  }
  if (flags & GA_FLAG_COERCION) {
    ga_r_warn("coercion", "NAs introduced by coercion to integer range");
  }
  if (flags & GA_FLAG_IMAGINARY) {
    ga_r_warn("coercion", "imaginary parts discarded in coercion");
  }
  if (flags & GA_FLAG_TOTAL_OVERFLOW) {
    const bool wrapped = result && result->route.reason == GA_NO_REASON;
    char message[GA_MESSAGE_SIZE];
    snprintf(message, sizeof message,
             "integer overflow: results that do not fit i32 %s; gpu_cast(x, \"f64\") avoids it, "
             "as gpu_options(integer_products = \"f64\") does for matrix products",
             wrapped ? "wrapped modulo 2^32" : "are NA");
    ga_r_warn("overflow", message);
  }
  if (flags & GA_FLAG_NO_VALUES) {
    ga_r_warn("empty",
              "no non-missing arguments to min or max; returning Inf or -Inf, or NA in i32");
  }
}

static const char *text_from(ga_r_function function, SEXP x) {
  const char *text = Rf_translateChar(STRING_ELT(PROTECT(ga_r_call(function, x, NULL)), 0));
  const size_t size = strlen(text) + 1;
  char *copy = R_alloc(size, 1);
  memcpy(copy, text, size);
  UNPROTECT(1);
  return copy;
}

const char *ga_r_describe(SEXP x) {
  return text_from(GA_R_describe, x);
}

const char *ga_r_shape_text(SEXP x) {
  return text_from(GA_R_shape_text, x);
}
