// One vectorised loop for each primitive.
#include "cpu/map.h"
#include "shared/casts.h"
#include "shared/choices.h"
#include "shared/complex.h"
#include "shared/distributions.h"
#include "shared/functions.h"
#include "shared/operators.h"

// A loop holds one primitive, so fusing its multiplications and additions cannot make a fused
// expression differ from its steps. It makes exp and log a third faster.
#if defined(__GNUC__) && !defined(__clang__)
#define CONTRACTED                                                                                 \
  __attribute__((optimize("fp-contract=fast", "no-math-errno", "no-trapping-math", "unroll-loops")))
#else
#define CONTRACTED
#endif

#define CALL_1(rule) rule(a[i])
#define CALL_2(rule) rule(a[i], b[i])
#define CALL_3(rule) rule(a[i], b[i], c[i])

#define ANY_1(test) test(a[i])
#define ANY_2(test) (test(a[i]) | test(b[i]))
#define ANY_3(test) (test(a[i]) | test(b[i]) | test(c[i]))

// clang-format off
#define DEFINE_LOOP(attributes, op, operand, result, arity, flag)                                  \
  attributes static uint32_t loop_##op##_##operand(void *restrict to,                              \
                                                   const void *const *operands,                    \
                                                   int count) {                                    \
    ga_##result *restrict out = to;                                                                \
    const ga_##operand *a = operands[0];                                                           \
    __attribute__((unused)) const ga_##operand *b = operands[1];                                   \
    __attribute__((unused)) const ga_##operand *c = operands[2];                                   \
    uint32_t raised = 0;                                                                           \
    _Pragma("omp simd reduction(|:raised)")                                                        \
    for (int i = 0; i < count; i++) {                                                              \
      const ga_##result value = CALL_##arity(ga_##op##_##operand);                                 \
      const bool given = !ANY_##arity(ga_missing_##operand);                                       \
      raised |= (given & ga_missing_##result(value)) ? (uint32_t)(flag) : 0u;                      \
      out[i] = value;                                                                              \
    }                                                                                              \
    return raised;                                                                                 \
  }
// clang-format on

// With no fused multiply-add to be had, z * Conj(z) is exactly real, as it is in R.
#define FOR_c128
#define FOR_c64
#define FOR_f64 GA_SIMD CONTRACTED
#define FOR_f32 GA_SIMD CONTRACTED
#define FOR_i32 GA_SIMD CONTRACTED
#define FOR_lgl GA_SIMD CONTRACTED

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  DEFINE_LOOP(FOR_##operand, op, operand, result, arity, flag)
GA_TABLE(GA_RULES)
#undef GA_RULE_ROW

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  [GA_PRIMITIVE_##op##_##operand] = loop_##op##_##operand,
const ga_tile_loop ga_tile_loops[GA_PRIMITIVE_COUNT] = {GA_TABLE(GA_RULES)};
