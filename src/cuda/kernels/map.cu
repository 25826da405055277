// What the generated elementwise kernels call.
#include "cuda/kernels/common.cu"
#include "shared/functions.h"
#include "shared/operators.h"

// An element's number on its way to becoming an offset, one axis at a time.
struct ga_cursor {
  uint64_t rest;
  int64_t offset;
};

GA_RULE void ga_step(ga_cursor *cursor, uint64_t count, int64_t stride) {
  const uint64_t next = cursor->rest / count;
  cursor->offset += (int64_t)(cursor->rest - next * count) * stride;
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

template <class Result, class Operand>
GA_RULE bool ga_newly_missing(Result result, Operand a, Operand b) {
  return ga_missing(result) && !ga_missing(a) && !ga_missing(b);
}
