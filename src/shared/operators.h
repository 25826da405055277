// R's arithmetic, comparison and logic on one element, named ga_<op>_<operand dtype>.
#ifndef GA_SHARED_OPERATORS_H
#define GA_SHARED_OPERATORS_H

#include "shared/base.h"

// ---- Floating point ----

#define GA_FLOAT_OPERATOR(name, dtype, expression)                                                 \
  GA_RULE ga_##dtype ga_##name##_##dtype(ga_##dtype a, ga_##dtype b) {                             \
    return (expression);                                                                           \
  }

GA_FLOAT_OPERATOR(add, f64, a + b)
GA_FLOAT_OPERATOR(add, f32, a + b)
GA_FLOAT_OPERATOR(subtract, f64, a - b)
GA_FLOAT_OPERATOR(subtract, f32, a - b)
GA_FLOAT_OPERATOR(multiply, f64, (a * b))
GA_FLOAT_OPERATOR(multiply, f32, (a * b))
GA_FLOAT_OPERATOR(divide, f64, a / b)
GA_FLOAT_OPERATOR(divide, f32, a / b)

// The chain rule's product. Zero beats Inf and NaN, so that a branch that is not taken adds
// nothing.
GA_FLOAT_OPERATOR(carry, f64, ((a == 0) | (b == 0)) ? 0 : a *b)
GA_FLOAT_OPERATOR(carry, f32, ((a == 0) | (b == 0)) ? 0 : a *b)

GA_RULE double ga_negate_f64(double x) {
  return -x;
}

GA_RULE float ga_negate_f32(float x) {
  return -x;
}

// C's pow() differs from R for a negative base with an infinite power, and in the sign of zero.
GA_RULE double ga_power_f64(double x, double y) {
  if (x == 1 || y == 0) {
    return 1;
  }
  if (ga_missing_f64(x) || ga_missing_f64(y)) {
    return ga_missing_f64(x) ? x : y;
  }
  if (y == 2) {
    return x * x;
  }
  if (x == 0) {
    return y > 0 ? 0 : GA_INFINITY;
  }
  if (x < 0 && (!ga_is_finite(y) || y != floor(y))) {
    return GA_NAN;
  }
  return x == -GA_INFINITY && y < 0 ? 0 : pow(x, y);
}

// The remainder has the divisor's sign. While the quotient is a whole double, one fused
// multiply-add gives it exactly and much sooner than fmod().
GA_RULE double ga_modulo_f64(double x, double y) {
  if (y == 0) {
    return GA_NAN;
  }
  if (ga_missing_f64(x) || ga_missing_f64(y)) {
    return ga_missing_f64(x) ? x : y;
  }
  const double quotient = trunc(x / y);
  const bool modest = fabs(quotient) < 0x1p52 && ga_is_finite(y);
  const double remainder = modest ? fma(-quotient, y, x) : fmod(x, y);
  if (remainder == 0) {
    return 0;
  }
  return (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

// Agrees with the remainder: 1 %/% 0.1 is 9, although 1 / 0.1 rounds to 10.
GA_RULE double ga_floor_divide_f64(double x, double y) {
  const double quotient = x / y;
  if (!(fabs(quotient) < 0x1p52)) {
    return quotient;
  }
  const double whole = trunc(quotient);
  const double remainder = whole == 0 ? x : fma(-whole, y, x);
  return remainder != 0 && (remainder < 0) != (y < 0) ? whole - 1 : whole + 0.0;
}

// ---- Integers: NA for an NA operand, on overflow and on division by zero ----

GA_RULE bool ga_either_na(int32_t a, int32_t b) {
  return (a == GA_NA_I32) | (b == GA_NA_I32);
}

GA_RULE int32_t ga_add_i32(int32_t a, int32_t b) {
  const int32_t sum = (int32_t)((uint32_t)a + (uint32_t)b);
  const int32_t checked = ((a ^ sum) & (b ^ sum)) < 0 ? GA_NA_I32 : sum;
  return ga_either_na(a, b) ? GA_NA_I32 : checked;
}

// NA is its own two's complement.
GA_RULE int32_t ga_negate_i32(int32_t x) {
  return (int32_t)(0u - (uint32_t)x);
}

GA_RULE int32_t ga_subtract_i32(int32_t a, int32_t b) {
  const int32_t difference = (int32_t)((uint32_t)a - (uint32_t)b);
  const int32_t checked = ((a ^ b) & (a ^ difference)) < 0 ? GA_NA_I32 : difference;
  return ga_either_na(a, b) ? GA_NA_I32 : checked;
}

GA_RULE int32_t ga_multiply_i32(int32_t a, int32_t b) {
  const int64_t product = (int64_t)a * b;
  const bool overflow = product != (int32_t)product;
  return (ga_either_na(a, b) | overflow) ? GA_NA_I32 : (int32_t)product;
}

// Doubles divide 32-bit integers exactly enough to floor, and unlike integers they vectorise.
GA_RULE int32_t ga_floor_divide_i32(int32_t a, int32_t b) {
  const bool undefined = ga_either_na(a, b) | (b == 0);
  const double quotient = floor((double)a / (double)(undefined ? 1 : b));
  return undefined ? GA_NA_I32 : (int32_t)quotient;
}

GA_RULE int32_t ga_modulo_i32(int32_t a, int32_t b) {
  const int32_t quotient = ga_floor_divide_i32(a, b);
  const int32_t remainder = (int32_t)((uint32_t)a - (uint32_t)quotient * (uint32_t)b);
  return quotient == GA_NA_I32 ? GA_NA_I32 : remainder;
}

// ---- Comparisons ----

#define GA_COMPARISON(name, dtype, expression)                                                     \
  GA_RULE ga_lgl ga_##name##_##dtype(ga_##dtype a, ga_##dtype b) {                                 \
    return (ga_missing_##dtype(a) | ga_missing_##dtype(b)) ? GA_NA_I32 : (expression);             \
  }

#define GA_COMPARISONS(dtype)                                                                      \
  GA_COMPARISON(equal, dtype, a == b)                                                              \
  GA_COMPARISON(not_equal, dtype, a != b)                                                          \
  GA_COMPARISON(less, dtype, a < b)                                                                \
  GA_COMPARISON(less_equal, dtype, a <= b)                                                         \
  GA_COMPARISON(greater, dtype, a > b)                                                             \
  GA_COMPARISON(greater_equal, dtype, a >= b)

GA_COMPARISONS(f64)
GA_COMPARISONS(f32)
GA_COMPARISONS(i32)

// ---- Three-valued logic ----

GA_RULE ga_lgl ga_and_lgl(ga_lgl a, ga_lgl b) {
  const ga_lgl otherwise = ga_either_na(a, b) ? GA_NA_I32 : 1;
  return ((a == 0) | (b == 0)) ? 0 : otherwise;
}

GA_RULE ga_lgl ga_not_lgl(ga_lgl x) {
  return x == GA_NA_I32 ? GA_NA_I32 : x == 0;
}

GA_RULE ga_lgl ga_or_lgl(ga_lgl a, ga_lgl b) {
  return ga_not_lgl(ga_and_lgl(ga_not_lgl(a), ga_not_lgl(b)));
}

// ---- Tests that are never NA ----

GA_RULE ga_lgl ga_is_missing_f64(double x) {
  return ga_missing_f64(x);
}

GA_RULE ga_lgl ga_is_missing_f32(float x) {
  return ga_missing_f32(x);
}

GA_RULE ga_lgl ga_is_missing_i32(int32_t x) {
  return ga_missing_i32(x);
}

GA_RULE ga_lgl ga_is_nan_f64(double x) {
  return ga_missing_f64(x) & !ga_is_na(x);
}

GA_RULE ga_lgl ga_is_finite_f64(double x) {
  return ga_is_finite(x);
}

GA_RULE ga_lgl ga_is_infinite_f64(double x) {
  return fabs(x) == GA_INFINITY;
}

#endif
