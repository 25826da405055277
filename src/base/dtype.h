// Facts about dtypes, and the limits on an array's size.
#ifndef GA_BASE_DTYPE_H
#define GA_BASE_DTYPE_H

#include <stddef.h>

#include "base/status.h"
#include "shared/base.h"

// R's own limit on the length of a vector.
#define GA_MAX_LENGTH ((int64_t)1 << 52)

static inline size_t ga_dtype_size(ga_dtype dtype) {
  if (dtype == GA_C128) {
    return sizeof(ga_c128);
  }
  return dtype >= GA_F64 ? sizeof(double) : sizeof(int32_t);
}

static inline size_t ga_bytes(ga_dtype dtype, int64_t length) {
  return ga_dtype_size(dtype) * (size_t)length;
}

static inline const char *ga_dtype_name(ga_dtype dtype) {
  static const char *const names[GA_DTYPE_COUNT] = {"lgl", "i32", "f32", "f64", "c64", "c128"};
  return names[dtype];
}

static inline bool ga_is_float(ga_dtype dtype) {
  return dtype == GA_F32 || dtype == GA_F64;
}

static inline bool ga_is_complex(ga_dtype dtype) {
  return dtype >= GA_C64;
}

static inline bool ga_is_single(ga_dtype dtype) {
  return dtype == GA_F32 || dtype == GA_C64;
}

static inline ga_dtype ga_promote(ga_dtype a, ga_dtype b) {
  const ga_dtype later = a > b ? a : b;
  return later == GA_C64 && (a == GA_F64 || b == GA_F64) ? GA_C128 : later;
}

// The float or complex dtype of the same kind in single precision.
static inline ga_dtype ga_single_dtype(ga_dtype dtype) {
  return ga_is_complex(dtype) ? GA_C64 : GA_F32;
}

// Promotes to `all`, except that host scalars do not widen `arrays` from single precision.
static inline ga_dtype ga_promote_beside(ga_dtype arrays, ga_dtype all) {
  return ga_is_single(arrays) ? ga_single_dtype(all) : all;
}

// The complex dtype that holds `dtype`, and the dtype of its parts.
static inline ga_dtype ga_complex_dtype(ga_dtype dtype) {
  return ga_is_single(dtype) ? GA_C64 : GA_C128;
}

static inline ga_dtype ga_part_dtype(ga_dtype dtype) {
  return ga_is_single(dtype) ? GA_F32 : GA_F64;
}

// The dtype in which R holds values of `dtype`.
static inline ga_dtype ga_host_dtype(ga_dtype dtype) {
  return ga_is_single(dtype) ? ga_promote(dtype, GA_F64) : dtype;
}

// The dtype of positions within `length` elements, as R chooses it.
static inline ga_dtype ga_position_dtype(int64_t length) {
  return length > GA_I32_MAX ? GA_F64 : GA_I32;
}

// Refuses an element count that no R vector can have. Callers multiply extents as doubles.
static inline ga_status ga_check_length(double length) {
  if (length > (double)GA_MAX_LENGTH) {
    return ga_fail(GA_PAST_LIMIT, "the result would have %g elements; the limit is 2^52", length);
  }
  return GA_OK;
}

// Elements in the memory of some device.
typedef struct {
  void *data;
  ga_dtype dtype;
  int64_t length;
} ga_view;

// Complex elements as twice as many real ones.
static inline ga_view ga_parts_of(ga_view z) {
  return (ga_view){z.data, ga_part_dtype(z.dtype), 2 * z.length};
}

#endif
