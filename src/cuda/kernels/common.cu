// What every kernel uses.
#include "cuda/kernels/geometry.h"
#include "shared/casts.h"

#define GA_KERNEL extern "C" __global__ void __launch_bounds__(GA_BLOCK)

// Left to itself, the compiler spills a reduction's registers to fit a fifth block.
#define GA_KERNEL_OF_REDUCTION extern "C" __global__ void __launch_bounds__(GA_BLOCK, 2)

#define GA_ALL_LANES 0xffffffffu
#define GA_WARPS (GA_BLOCK / GA_WARP)

// The type that stores a dtype.
template <ga_dtype dtype>
struct ga_storage {
  typedef int32_t type;
};

template <>
struct ga_storage<GA_F32> {
  typedef float type;
};

template <>
struct ga_storage<GA_F64> {
  typedef double type;
};

template <>
struct ga_storage<GA_C64> {
  typedef ga_c64 type;
};

template <>
struct ga_storage<GA_C128> {
  typedef ga_c128 type;
};

#ifdef DTYPE
typedef ga_storage<DTYPE>::type element;
#endif

GA_RULE ga_dtype ga_dtype_of(const double *) {
  return GA_F64;
}

GA_RULE ga_dtype ga_dtype_of(const float *) {
  return GA_F32;
}

GA_RULE ga_dtype ga_dtype_of(const int32_t *) {
  return GA_I32;
}

GA_RULE int64_t ga_thread() {
  return (int64_t)blockIdx.x * GA_BLOCK + threadIdx.x;
}

GA_RULE int64_t ga_threads() {
  return (int64_t)gridDim.x * GA_BLOCK;
}

GA_RULE int ga_lane() {
  return threadIdx.x % GA_WARP;
}

GA_RULE int64_t ga_warp() {
  return ga_thread() / GA_WARP;
}

GA_RULE int64_t ga_warps() {
  return ga_threads() / GA_WARP;
}

// Every lane must call it, and gets the sum, which is added in a fixed order.
template <class T>
GA_RULE T ga_sum_lanes(T own) {
  for (int distance = GA_WARP / 2; distance > 0; distance /= 2) {
    own += __shfl_xor_sync(GA_ALL_LANES, own, distance);
  }
  return own;
}

// The sum of `own` over this lane and those before it.
GA_RULE int32_t ga_sum_through_lane(int32_t own) {
  for (int distance = 1; distance < GA_WARP; distance *= 2) {
    const int32_t earlier = __shfl_up_sync(GA_ALL_LANES, own, distance);
    own += ga_lane() >= distance ? earlier : 0;
  }
  return own;
}

// The number of the next tile that no block has taken. Every thread must call it. A block may wait
// for any earlier tile, since the block that took that one is running, however the GPU orders them.
GA_RULE int64_t ga_take_ticket(uint32_t *tickets) {
  __shared__ uint32_t ticket;
  __syncthreads();
  if (threadIdx.x == 0) {
    ticket = atomicAdd(tickets, 1u);
  }
  __syncthreads();
  return ticket;
}

// Waits for another block to store a word that is not 0.
GA_RULE uint32_t ga_await(const volatile uint32_t *word) {
  uint32_t seen = *word;
  while (seen == 0) {
    __nanosleep(32);
    seen = *word;
  }
  return seen;
}

GA_RULE void ga_raise(uint32_t *flags, uint32_t raised) {
  if (raised != 0) {
    atomicOr(flags, raised);
  }
}

// Neighbouring elements, aligned so that one instruction moves them all.
template <class T, int width>
struct alignas(sizeof(T) * width) ga_pack {
  T element[width];
};

// The first `count` elements, then zeros. `from` must be aligned as a pack is.
template <int width, class T>
GA_RULE ga_pack<T, width> ga_load_pack(const T *from, int count) {
  if (count == width) {
    return *(const ga_pack<T, width> *)from;
  }
  ga_pack<T, width> pack;
#pragma unroll
  for (int k = 0; k < width; k++) {
    pack.element[k] = k < count ? from[k] : T();
  }
  return pack;
}

template <int width, class T>
GA_RULE void ga_store_pack(T *to, ga_pack<T, width> pack, int count) {
  if (count == width) {
    *(ga_pack<T, width> *)to = pack;
    return;
  }
#pragma unroll
  for (int k = 0; k < width; k++) {
    if (k < count) {
      to[k] = pack.element[k];
    }
  }
}
