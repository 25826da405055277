// One vectorised loop for each primitive.
#include "cpu/distributions.h"
#include "shared/casts.h"
#include "shared/choices.h"
#include "shared/complex.h"
#include "shared/functions.h"
#include "shared/operators.h"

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
#define FOR_f64 GA_SIMD GA_CONTRACTED
#define FOR_f32 GA_SIMD GA_CONTRACTED
#define FOR_i32 GA_SIMD GA_CONTRACTED
#define FOR_lgl GA_SIMD GA_CONTRACTED

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  DEFINE_LOOP(FOR_##operand, op, operand, result, arity, flag)
GA_FUNCTIONS(GA_RULES)
#undef GA_RULE_ROW

#define GA_RULE_ROW(op, arity, operand, result, flag, cost)                                        \
  [GA_PRIMITIVE_##op##_##operand] = loop_##op##_##operand,
#define DISTRIBUTION_LOOP(X, op, ...) [GA_PRIMITIVE_##op##_f64] = ga_loop_##op,
#define PREPARATION_LOOP(X, name, count) DISTRIBUTION_LOOP(X, prepare_##name, count)
// clang-format off
const ga_tile_loop ga_tile_loops[GA_PRIMITIVE_COUNT] = {
    GA_FUNCTIONS(GA_RULES) GA_DISTRIBUTIONS(DISTRIBUTION_LOOP, ) GA_PREPARATIONS(PREPARATION_LOOP, )};
// clang-format on
