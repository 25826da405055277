// Loops for the distributions' rules that have no branches, and for the preparations.
#include "cpu/distributions.h"
#include "shared/distributions/all.h"

GA_AVX2 static bool any_missing(const double *out, const double *const *operands, int numbers,
                                int count) {
  int64_t found = 0;
  for (int k = 0; k <= numbers; k += 2) {
    const double *first = k < numbers ? operands[k] : out;
    const double *second = k + 1 < numbers ? operands[k + 1] : out;
#pragma omp simd reduction(| : found)
    for (int i = 0; i < count; i++) {
      found |= isunordered(first[i], second[i]) ? 1 : 0;
    }
  }
  return found;
}

uint32_t ga_finish_distribution(double *out, const double *const *operands, int numbers,
                                int count) {
  const bool found = any_missing(out, operands, numbers, count);
  uint32_t flags = 0;
  for (int i = 0; found && i < count; i++) {
    bool is_missing = false;
    bool is_na = false;
    for (int k = 0; k < numbers; k++) {
      is_missing |= ga_missing_f64(operands[k][i]);
      is_na |= ga_is_na(operands[k][i]);
    }
    if (is_missing) {
      out[i] = is_na ? GA_NA_F64 : GA_NAN;
    } else if (ga_missing_f64(out[i])) {
      out[i] = ga_outcome(out[i], ga_mode_of(operands[numbers][0], 0), &flags);
    }
  }
  return flags;
}

void ga_run_blocks(ga_block_loop loop, int numbers, double *out, const double *const *operands,
                   int count) {
  const int whole = count - count % GA_BLOCK_LANES;
  if (whole > 0) {
    loop(out, operands, whole / GA_BLOCK_LANES);
  }
  if (whole < count) {
    double padded[GA_MAX_ARITY][GA_BLOCK_LANES];
    const double *places[GA_MAX_ARITY] = {NULL};
    for (int k = 0; k < numbers + 2; k++) {
      for (int i = 0; i < GA_BLOCK_LANES; i++) {
        padded[k][i] = operands[k][ga_smaller(whole + i, count - 1)];
      }
      places[k] = padded[k];
    }
    double results[GA_BLOCK_LANES];
    loop(results, places, 1);
    memcpy(out + whole, results, ga_bytes(GA_F64, count - whole));
  }
}

// clang-format off
#define IN_MODE(op, numbers, code)                                                                 \
  if (at[numbers][0] == (code)) { GA_EACH_LANE(ga_##op, numbers, code) }

#define VECTOR_LOOP(op, numbers, modes)                                                            \
  GA_BLOCK_LOOP(blocks_of_##op, modes)                                                             \
  GA_LOOP_HEAD(op) {                                                                               \
    ga_run_blocks(blocks_of_##op, numbers, to, (const double *const *)operands, count);            \
    return ga_finish_distribution(to, (const double *const *)operands, numbers, count);            \
  }

#define LOOP_DENSITY(op, n) VECTOR_LOOP(op, n, IN_MODE(op, n, 0) IN_MODE(op, n, 2))
#define LOOP_TAILS(op, n)                                                                          \
  VECTOR_LOOP(op, n, IN_MODE(op, n, 0) IN_MODE(op, n, 1) IN_MODE(op, n, 2) IN_MODE(op, n, 3))
#define LOOP_SCALAR(op, n)
#define LOOP_QUICK(op, n)
#define LOOP_DRAW(op, n)

#define DEFINE_LOOP(X, op, header, numbers, how, ...) LOOP_##how(op, numbers)
GA_DISTRIBUTIONS(DEFINE_LOOP, )

// These are not contracted, so that they give the bits of ga_prepare().
#define DEFINE_PREPARATION(X, name, numbers)                                                       \
  GA_AVX2 static void prepare_##name(double *restrict out, const double *const *operands,          \
                                     int count) {                                                  \
    const double *const at[] = {operands[0], operands[1], operands[2]};                            \
    _Pragma("omp simd")                                                                            \
    for (int i = 0; i < count; i++) {                                                              \
      out[i] = ga_prepare_##name##_f64(GA_NUMBERS_##numbers(at, i));                               \
    }                                                                                              \
  }                                                                                                \
  GA_LOOP_HEAD(prepare_##name) {                                                                   \
    prepare_##name(to, (const double *const *)operands, count);                                    \
    return 0;                                                                                      \
  }
GA_PREPARATIONS(DEFINE_PREPARATION, )
// clang-format on
