// One loop for two steps of arithmetic on doubles, which saves storing and loading the first. Both
// are rounded, as they are apart.
#include "cpu/map.h"

// How the second step uses the value `v` of the first, beside its `other` operand.
#define SECOND_STEPS(X, first, sign)                                                               \
  X(first, sign, ADDS, v + other)                                                                  \
  X(first, sign, TAKES_OTHER, v - other)                                                           \
  X(first, sign, IS_TAKEN, other - v)                                                              \
  X(first, sign, MULTIPLIES, (v * other))                                                          \
  X(first, sign, IS_DIVIDED, v / other)                                                            \
  X(first, sign, DIVIDES, other / v)                                                               \
  X(first, sign, SQUARES, (v * v))

#define PAIRS(X)                                                                                   \
  SECOND_STEPS(X, ADDS, +)                                                                         \
  SECOND_STEPS(X, TAKES_OTHER, -)                                                                  \
  SECOND_STEPS(X, MULTIPLIES, *)                                                                   \
  SECOND_STEPS(X, IS_DIVIDED, /)

typedef enum { NEITHER, ADDS, TAKES_OTHER, IS_TAKEN, MULTIPLIES, IS_DIVIDED, DIVIDES, SQUARES } use;

// A compiler left to itself narrows the test for NaN, which then costs more than the arithmetic.
typedef double doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t masks __attribute__((vector_size(32)));

// NOLINTBEGIN(bugprone-macro-parentheses): `sign` is an operator, and `type` a type.
// clang-format off
#define TAKE_AS(type, sign, expression, missing)                                                   \
  const type v = *(const type *)(a + i) sign *(const type *)(b + i);                               \
  __attribute__((unused)) const type other = *(const type *)(c + i);                               \
  const type result = expression;                                                                  \
  *(type *)(to + i) = result;                                                                      \
  (missing) |= result != result

#define DEFINE_PAIR(first, sign, second, expression)                                               \
  GA_SIMD static bool pair_##first##_##second(double *restrict to, const double *a,                \
                                              const double *b, const double *c, int count) {       \
    masks missing = {0};                                                                           \
    int64_t rest = 0;                                                                              \
    int64_t i = 0;                                                                                 \
    _Pragma("GCC unroll 4")                                                                        \
    for (; i < count - 3; i += 4) {                                                                \
      TAKE_AS(doubles, sign, expression, missing);                                                 \
    }                                                                                              \
    for (; i < count; i++) {                                                                       \
      TAKE_AS(double, sign, expression, rest);                                                     \
    }                                                                                              \
    return (missing[0] | missing[1] | missing[2] | missing[3] | rest) == 0;                        \
  }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

PAIRS(DEFINE_PAIR)

#define PAIR_ENTRY(first, sign, second, expression) [first][second] = pair_##first##_##second,
static const ga_pair_loop loops[SQUARES + 1][SQUARES + 1] = {PAIRS(PAIR_ENTRY)};

static use use_of(const ga_node *node, bool is_left) {
  switch (node->kind == GA_APPLY ? node->primitive : GA_NO_PRIMITIVE) {
  case GA_PRIMITIVE_add_f64:
    return ADDS;
  case GA_PRIMITIVE_subtract_f64:
    return is_left ? TAKES_OTHER : IS_TAKEN;
  case GA_PRIMITIVE_multiply_f64:
    return MULTIPLIES;
  case GA_PRIMITIVE_divide_f64:
    return is_left ? IS_DIVIDED : DIVIDES;
  default:
    return NEITHER;
  }
}

ga_pair_loop ga_pair_loop_for(const ga_node *nodes, int first, int second) {
  const bool is_left = nodes[second].operands[0] == first;
  const bool is_right = nodes[second].operands[1] == first;
  use outer = is_left || is_right ? use_of(&nodes[second], is_left) : NEITHER;
  if (is_left && is_right) {
    outer = outer == MULTIPLIES ? SQUARES : NEITHER;
  }
  return loops[use_of(&nodes[first], true)][outer];
}
