// Elements as keys, a byte at a time.
#include "cuda/kernels/common.cu"

static_assert(GA_DIGITS == GA_BLOCK, "each thread of a block looks after one digit");

// A key is as wide as its element.
template <int bytes>
struct key_of {
  typedef uint32_t type;
};

template <>
struct key_of<8> {
  typedef uint64_t type;
};

typedef key_of<sizeof(element)>::type key;

constexpr int places = sizeof(key);
constexpr key largest_key = ~(key)0;

GA_RULE int digit_of(key value, int place) {
  return (int)(value >> 8 * place) & (GA_DIGITS - 1);
}

// Calls `take` with the keys of this thread's share of `x`, with several loads in flight.
template <class Take>
GA_RULE void take_keys(ga_sorting plan, const element *x, int64_t length, Take take) {
  constexpr int depth = 8;
  for (int64_t first = (int64_t)blockIdx.x * depth * GA_BLOCK + threadIdx.x; first < length;
       first += depth * ga_threads()) {
    element loaded[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      loaded[d] = x[ga_smaller(first + d * GA_BLOCK, length - 1)];
    }
#pragma unroll
    for (int d = 0; d < depth; d++) {
      if (first + d * GA_BLOCK < length) {
        take((key)ga_sort_key(plan, loaded, DTYPE, d));
      }
    }
  }
}
