// VARIANT is the distribution.
#include "cuda/kernels/common.cu"
#include "shared/philox.h"

GA_KERNEL draw(const ga_random plan, element *__restrict__ out, const int64_t length) {
  for (int64_t pair = ga_thread(); 2 * pair < length; pair += ga_threads()) {
    const ga_random_bits bits = ga_philox(plan.key, (uint64_t)pair, 0);
    double first = 0;
    double second = 0;
    ga_draw_pair(&plan, (ga_distribution)VARIANT, bits.first, bits.second, &first, &second);
    ga_pack<element, 2> draws;
    ga_store(draws.element, DTYPE, 0, first);
    ga_store(draws.element, DTYPE, 1, second);
    ga_store_pack(out + 2 * pair, draws, (int)ga_smaller(2, length - 2 * pair));
  }
}
