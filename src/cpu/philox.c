#include "cpu/philox.h"

#include "cpu/x86.h"

#ifdef __x86_64__

#include <immintrin.h>

#define VECTORS 2

// Compilers multiply all 64 bits of a lane, which takes three times as long. The multiplication
// here ignores the high halves, so those are not cleared until the end. It gives the number done.
// clang-format off
#define DEFINE_FILL(name, features, bytes, multiply, vector_type)                                  \
  __attribute__((target(features))) static int name(uint64_t key, uint32_t attempt, int count,     \
                                                    uint64_t *first, uint64_t *second) {           \
    typedef uint64_t words __attribute__((vector_size(bytes), aligned(8), may_alias));             \
    const int block = VECTORS * (bytes) / 8;                                                       \
    const words zero = {0};                                                                        \
    const vector_type factor0 = (vector_type)(zero + GA_PHILOX_FACTOR_0);                          \
    const vector_type factor1 = (vector_type)(zero + GA_PHILOX_FACTOR_1);                          \
    int done = 0;                                                                                  \
    for (; done + block <= count; done += block) {                                                 \
      GA_UNROLL                                                                                    \
      for (int v = 0; v < VECTORS; v++) {                                                          \
        words x0 = ((words *)(first + done))[v];                                                   \
        words x1 = x0 >> 32;                                                                       \
        words x2 = zero + attempt;                                                                 \
        words x3 = zero;                                                                           \
        GA_UNROLL                                                                                  \
        for (uint64_t round = 0; round < GA_PHILOX_ROUNDS; round++) {                              \
          const words product0 = (words)multiply((vector_type)x0, factor0);                        \
          const words product1 = (words)multiply((vector_type)x2, factor1);                        \
          x0 = product1 >> 32 ^ (x1 ^ (key + round * GA_PHILOX_STEP_0));                           \
          x1 = product1;                                                                           \
          x2 = product0 >> 32 ^ (x3 ^ ((key >> 32) + round * GA_PHILOX_STEP_1));                   \
          x3 = product0;                                                                           \
        }                                                                                          \
        ((words *)(first + done))[v] = (x0 & UINT32_MAX) | x1 << 32;                               \
        ((words *)(second + done))[v] = (x2 & UINT32_MAX) | x3 << 32;                              \
      }                                                                                            \
    }                                                                                              \
    return done;                                                                                   \
  }
// clang-format on
DEFINE_FILL(fill_by_four, "avx2", 32, _mm256_mul_epu32, __m256i)
DEFINE_FILL(fill_by_eight, "avx512f", 64, _mm512_mul_epu32, __m512i)

#endif

void ga_cpu_philox(uint64_t key, uint32_t attempt, int count, uint64_t *restrict first,
                   uint64_t *restrict second) {
  int done = 0;
#ifdef __x86_64__
  if (ga_x86_is_usable()) {
    if (__builtin_cpu_supports("avx512f")) {
      done = fill_by_eight(key, attempt, count, first, second);
    }
    done += fill_by_four(key, attempt, count - done, first + done, second + done);
  }
#endif
  for (int i = done; i < count; i++) {
    const ga_random_bits bits = ga_philox(key, first[i], attempt);
    first[i] = bits.first;
    second[i] = bits.second;
  }
}
