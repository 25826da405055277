// Conversions between dtypes, named ga_to_<result>_<operand>. Each keeps NA.
#ifndef GA_SHARED_CASTS_H
#define GA_SHARED_CASTS_H

#include "shared/base.h"

GA_RULE double ga_to_f64_f32(float x) {
  return (ga_f32_bits(x) & 0x7fffffffu) == GA_NA_F32_BITS ? GA_NA_F64 : (double)x;
}

GA_RULE double ga_to_f64_i32(int32_t x) {
  return x == GA_NA_I32 ? GA_NA_F64 : (double)x;
}

GA_RULE float ga_to_f32_f64(double x) {
  return ga_is_na(x) ? GA_NA_F32 : (float)x;
}

GA_RULE float ga_to_f32_i32(int32_t x) {
  return x == GA_NA_I32 ? GA_NA_F32 : (float)x;
}

// Converting -2^31 gives NA's own bits, so no value out of range reaches the conversion.
GA_RULE int32_t ga_to_i32_f64(double x) {
  return (int32_t)(fabs(x) < 2147483648.0 ? x : -2147483648.0);
}

GA_RULE int32_t ga_to_i32_f32(float x) {
  return ga_to_i32_f64((double)x);
}

GA_RULE int32_t ga_to_lgl_f64(double x) {
  return ga_missing_f64(x) ? GA_NA_I32 : x != 0;
}

GA_RULE int32_t ga_to_lgl_f32(float x) {
  return ga_missing_f32(x) ? GA_NA_I32 : x != 0;
}

GA_RULE int32_t ga_to_lgl_i32(int32_t x) {
  return x == GA_NA_I32 ? GA_NA_I32 : x != 0;
}

// Element `i` of a real array as a double, which holds every real dtype exactly.
GA_RULE double ga_load(const void *data, ga_dtype dtype, int64_t i) {
  if (dtype == GA_F64) {
    return ((const double *)data)[i];
  }
  if (dtype == GA_F32) {
    return ga_to_f64_f32(((const float *)data)[i]);
  }
  return ga_to_f64_i32(((const int32_t *)data)[i]);
}

GA_RULE void ga_store(void *data, ga_dtype dtype, int64_t i, double value) {
  if (dtype == GA_F64) {
    ((double *)data)[i] = value;
  } else if (dtype == GA_F32) {
    ((float *)data)[i] = ga_to_f32_f64(value);
  } else {
    ((int32_t *)data)[i] = dtype == GA_I32 ? ga_to_i32_f64(value) : ga_to_lgl_f64(value);
  }
}

#endif
