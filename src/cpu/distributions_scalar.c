// Loops for the distributions' rules that iterate.
#include "cpu/distributions.h"

#define GA_ROUTINE GA_AVX2 GA_CONTRACTED static
#include "shared/distributions/all.h"

GA_SPECIALISED bool has_missing(const double *const *operands, int numbers, int i) {
  bool is_missing = false;
  for (int k = 0; k < numbers; k++) {
    is_missing |= ga_missing_f64(operands[k][i]);
  }
  return is_missing;
}

// clang-format off
#define ELEMENT_LOOP(op, numbers, is_needed, first)                                                \
  GA_ROUTINE void each_of_##op(double *restrict out, const double *const *at, int count) {         \
    for (int i = 0; i < count; i++) {                                                              \
      if (is_needed) {                                                                             \
        const ga_mode mode = ga_mode_of(at[numbers][0], at[(numbers) + 1][i]);                     \
        out[i] = has_missing(at, numbers, i) ? 0 : ga_##op(GA_NUMBERS_##numbers(at, i), mode);     \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  GA_LOOP_HEAD(op) {                                                                               \
    const double *const *at = (const double *const *)operands;                                     \
    first;                                                                                         \
    each_of_##op(to, at, count);                                                                   \
    return ga_finish_distribution(to, at, numbers, count);                                         \
  }

#define LOOP_SCALAR(op, numbers) ELEMENT_LOOP(op, numbers, true, (void)0)
#define LOOP_QUICK(op, numbers)                                                                    \
  GA_BLOCK_LOOP(quick_##op, GA_EACH_LANE(ga_quick_##op, numbers, at[numbers][i]))                  \
  ELEMENT_LOOP(op, numbers, ga_missing_f64(out[i]),                                                \
               ga_run_blocks(quick_##op, numbers, to, at, count))
#define LOOP_DENSITY(op, numbers)
#define LOOP_TAILS(op, numbers)
#define LOOP_DRAW(op, numbers)

#define DEFINE_LOOP(X, op, header, numbers, how, ...) LOOP_##how(op, numbers)
GA_DISTRIBUTIONS(DEFINE_LOOP, )
// clang-format on
