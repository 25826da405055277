#include "cpu/philox.h"

#include "cpu/x86.h"

#ifdef __x86_64__

#include <immintrin.h>

#define VECTORS 2
#define BLOCK (4 * VECTORS)

// Compilers multiply all 64 bits of a lane, which takes three times as long. The multiplication
// here ignores the high halves, so those are not cleared until the end.
__attribute__((target("avx2"))) static void fill_block(uint64_t key, uint32_t attempt,
                                                       uint64_t *first, uint64_t *second) {
  __m256i x[VECTORS][4];
  GA_UNROLL
  for (int v = 0; v < VECTORS; v++) {
    x[v][0] = _mm256_loadu_si256((const __m256i *)first + v);
    x[v][1] = _mm256_srli_epi64(x[v][0], 32);
    x[v][2] = _mm256_set1_epi64x(attempt);
    x[v][3] = _mm256_setzero_si256();
  }
  GA_UNROLL
  for (uint32_t round = 0; round < GA_PHILOX_ROUNDS; round++) {
    const __m256i key0 = _mm256_set1_epi32((int)((uint32_t)key + round * GA_PHILOX_STEP_0));
    const __m256i key1 = _mm256_set1_epi32((int)((uint32_t)(key >> 32) + round * GA_PHILOX_STEP_1));
    GA_UNROLL
    for (int v = 0; v < VECTORS; v++) {
      const __m256i product0 = _mm256_mul_epu32(x[v][0], _mm256_set1_epi64x(GA_PHILOX_FACTOR_0));
      const __m256i product1 = _mm256_mul_epu32(x[v][2], _mm256_set1_epi64x(GA_PHILOX_FACTOR_1));
      x[v][0] = _mm256_srli_epi64(product1, 32) ^ (x[v][1] ^ key0);
      x[v][1] = product1;
      x[v][2] = _mm256_srli_epi64(product0, 32) ^ (x[v][3] ^ key1);
      x[v][3] = product0;
    }
  }
  GA_UNROLL
  for (int v = 0; v < VECTORS; v++) {
    _mm256_storeu_si256((__m256i *)first + v,
                        _mm256_blend_epi32(x[v][0], _mm256_slli_epi64(x[v][1], 32), 0xaa));
    _mm256_storeu_si256((__m256i *)second + v,
                        _mm256_blend_epi32(x[v][2], _mm256_slli_epi64(x[v][3], 32), 0xaa));
  }
}

#endif

void ga_cpu_philox(uint64_t key, uint32_t attempt, int count, uint64_t *restrict first,
                   uint64_t *restrict second) {
  int done = 0;
#ifdef __x86_64__
  const bool has_vectors = ga_x86_is_usable();
  for (; has_vectors && done + BLOCK <= count; done += BLOCK) {
    fill_block(key, attempt, first + done, second + done);
  }
#endif
  for (int i = done; i < count; i++) {
    const ga_random_bits bits = ga_philox(key, first[i], attempt);
    first[i] = bits.first;
    second[i] = bits.second;
  }
}
