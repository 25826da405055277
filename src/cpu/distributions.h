// The tile loops of the distributions, which three files share out by the table's `how`.
#ifndef GA_CPU_DISTRIBUTIONS_H
#define GA_CPU_DISTRIBUTIONS_H

#include "cpu/map.h"

#define GA_LOOP_HEAD(op)                                                                           \
  uint32_t ga_loop_##op(void *restrict to, const void *const *operands, int count)

#define GA_DECLARE_LOOP(X, op, ...) GA_LOOP_HEAD(op);
#define GA_DECLARE_PREPARATION(X, name, count) GA_LOOP_HEAD(prepare_##name);
GA_DISTRIBUTIONS(GA_DECLARE_LOOP, )
GA_PREPARATIONS(GA_DECLARE_PREPARATION, )

// A vector loop is given whole blocks. Were the last few elements left to scalar code, which fuses
// other multiplications, an element's last digit could depend on where its tile ends.
#define GA_BLOCK_LANES 8

// GA_SIMD less AVX-512, for which GCC 16 loses a negation when it fuses a masked multiplication.
#if GA_HAVE_CLONES == 2
#define GA_AVX2 __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define GA_AVX2 GA_SIMD
#endif

// GCC would copy the code after a choice into each of its arms, and then not vectorise it.
#if defined(__GNUC__) && !defined(__clang__)
#define GA_STRAIGHT                                                                                \
  __attribute__((optimize("fp-contract=fast", "no-math-errno", "no-trapping-math",                 \
                          "no-thread-jumps", "no-tree-sink", "no-tree-pre")))
#else
#define GA_STRAIGHT
#endif

// Runs `loop` over whole blocks, for a rule of that many `numbers`.
typedef void (*ga_block_loop)(double *restrict out, const double *const *operands, int blocks);
void ga_run_blocks(ga_block_loop loop, int numbers, double *out, const double *const *operands,
                   int count);

// clang-format off
#define GA_BLOCK_LOOP(name, body)                                                                  \
  GA_AVX2 GA_STRAIGHT static void name(double *restrict out, const double *const *operands,        \
                                       int blocks) {                                               \
    const double *const at[] = {operands[0], operands[1], operands[2],                             \
                                operands[3], operands[4], operands[5]};                            \
    body                                                                                           \
  }

#define GA_EACH_LANE(rule, numbers, code)                                                          \
  _Pragma("omp simd simdlen(8)")                                                                   \
  for (int64_t i = 0; i < (int64_t)blocks * GA_BLOCK_LANES; i++) {                                 \
    out[i] = rule(GA_NUMBERS_##numbers(at, i), ga_mode_of(code, at[(numbers) + 1][i]));            \
  }
// clang-format on

// Puts NA or NaN where one of the rule's `numbers` is missing, and gives the flags for the other
// results that are NaN.
uint32_t ga_finish_distribution(double *out, const double *const *operands, int numbers, int count);

#endif
