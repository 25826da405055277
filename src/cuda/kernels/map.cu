// What the generated elementwise kernels call.
#include "cuda/kernels/reducing.cu"
#include "shared/choices.h"
#include "shared/complex.h"
#include "shared/functions.h"
#include "shared/operators.h"
#include "shared/philox.h"

// An element's number on its way to becoming an offset, one axis at a time.
struct ga_cursor {
  uint64_t rest;
  int64_t offset;
};

GA_RULE void ga_step(ga_cursor *cursor, const ga_divisor &count, int64_t stride) {
  const uint64_t next = ga_quotient(cursor->rest, count);
  cursor->offset += (int64_t)(cursor->rest - next * count.value) * stride;
  cursor->rest = next;
}

GA_RULE bool ga_missing(double x) {
  return ga_missing_f64(x);
}

GA_RULE bool ga_missing(float x) {
  return ga_missing_f32(x);
}

GA_RULE bool ga_missing(int32_t x) {
  return ga_missing_i32(x);
}

GA_RULE bool ga_missing(ga_c128 z) {
  return ga_missing_c128(z);
}

template <class Result, class... Operands>
GA_RULE bool ga_newly_missing(Result result, Operands... operands) {
  return ga_missing(result) && (!ga_missing(operands) && ...);
}

// The rules are in their families' headers, which a kernel includes later if it needs them.
template <auto rule, class Mode, class... Numbers>
GA_RULE double ga_distribute(uint32_t *flags, Mode mode, Numbers... numbers) {
  if ((ga_missing(numbers) || ...)) {
    return (ga_is_na(numbers) || ...) ? GA_NA_F64 : GA_NAN;
  }
  const double result = rule(numbers..., mode);
  return ga_missing(result) ? ga_outcome(result, mode, flags) : result;
}

template <auto attempt, auto is_small, class Draw>
GA_RULE double ga_keep_drawing(Draw draw) {
  for (int number = 0; number < GA_MOST_ATTEMPTS; number++) {
    const double value = attempt(draw, ga_attempt_bits(draw, number),
                                 is_small(draw) ? GA_SMALL_DRAW : GA_LARGE_DRAW);
    if (value != GA_REJECTED) {
      return value;
    }
  }
  return GA_NAN;
}

// An NA subscript fails the comparisons, whether it is a NaN or the least integer.
template <class T, class Subscript>
GA_RULE T ga_lookup(const T *table, int64_t length, Subscript subscript) {
  if (subscript >= 1 && subscript < length + 1) {
    return table[(int64_t)subscript - 1];
  }
  T na;
  ga_store(&na, ga_dtype_of(table), 0, GA_NA_F64);
  return na;
}
