// A GPU has no instruction for dividing integers, so kernels multiply by the reciprocal instead
// (Granlund and Montgomery, 1994). The quotient is exact for numbers under 2^63.
#ifndef GA_SHARED_DIVISOR_H
#define GA_SHARED_DIVISOR_H

#include "shared/base.h"

typedef struct {
  uint64_t value;
  uint64_t reciprocal; // 2^(63 + shift) / value, rounded down, plus 1
  uint32_t shift;      // the logarithm of the value to base 2, rounded up
} ga_divisor;

#ifdef __CUDACC_RTC__

GA_RULE uint64_t ga_quotient(uint64_t number, const ga_divisor &divisor) {
  return __umul64hi(2 * number, divisor.reciprocal) >> divisor.shift;
}

GA_RULE uint64_t ga_remainder(uint64_t number, const ga_divisor &divisor) {
  return number - ga_quotient(number, divisor) * divisor.value;
}

#else

// `value` is at least 1.
static inline ga_divisor ga_divisor_of(int64_t value) {
  const uint32_t shift = value > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value - 1) : 0;
  const __uint128_t scale = (__uint128_t)1 << (63 + shift);
  return (ga_divisor){(uint64_t)value, (uint64_t)(scale / (uint64_t)value) + 1, shift};
}

#endif

#endif
