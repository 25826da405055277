#include "program/program.h"
#include "shared/distributions/all.h"

#define GA_OP_prepare_none GA_OP_COUNT

#define IS_DRAW_DENSITY false
#define IS_DRAW_TAILS false
#define IS_DRAW_SCALAR false
#define IS_DRAW_QUICK false
#define IS_DRAW_DRAW true

#define INFO_ROW(X, op, header, numbers, how, preparation, first, cost, derivative)                \
  [GA_PRIMITIVE_##op##                                                                             \
      _f64] = {"ga_" #op, #header, IS_DRAW_##how, GA_OP_prepare_##preparation, first},
const ga_distribution_info ga_distributions[GA_PRIMITIVE_COUNT] = {GA_DISTRIBUTIONS(INFO_ROW, )};

#define PREPARATION_CASE(X, name, count)                                                           \
  case GA_OP_prepare_##name:                                                                       \
    return ga_prepare_##name##_f64(GA_NUMBERS_##count(operands, 0));

double ga_prepare(ga_op preparation, const double *const *operands) {
  switch (preparation) {
    GA_PREPARATIONS(PREPARATION_CASE, )
  default:
    return 0;
  }
}
