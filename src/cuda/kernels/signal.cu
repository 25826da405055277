// The steps of a convolution. Neighbouring threads take neighbouring samples or bins.
#include "cuda/kernels/common.cu"
#include "shared/signal.h"

typedef ga_storage<DTYPE == GA_F32 ? GA_C64 : GA_C128>::type bin;

// A block takes GA_BLOCK outputs of one channel, and reads their samples and taps once.
GA_KERNEL direct(const __grid_constant__ ga_convolution plan) {
  __shared__ element samples[GA_BLOCK + GA_DIRECT_TAPS];
  __shared__ element taps[GA_DIRECT_TAPS];
  const int length = (int)plan.taps.length;
  const int64_t tiles = ga_divide_up(plan.count, GA_BLOCK);
  for (int64_t tile = blockIdx.x; tile < tiles * plan.channels; tile += gridDim.x) {
    const int64_t channel = tile / tiles;
    const int64_t start = tile % tiles * GA_BLOCK;
    const element *x = (const element *)plan.signal.data + ga_column_start(plan.signal, channel);
    for (int i = threadIdx.x; i < GA_BLOCK + length - 1; i += GA_BLOCK) {
      const int64_t j = plan.first + start + i - (length - 1);
      samples[i] = j >= 0 && j < plan.signal.length ? x[j] : 0;
    }
    if (threadIdx.x < length) {
      taps[threadIdx.x] =
          ((const element *)plan.taps.data)[ga_column_start(plan.taps, channel) + threadIdx.x];
    }
    __syncthreads();
    // The padding is skipped, since 0 times an infinite tap is NaN.
    const int64_t j = plan.first + start + threadIdx.x;
    const int end = (int)ga_smaller(length, j + 1);
    element sum = 0;
    for (int k = (int)ga_larger(j + 1 - plan.signal.length, 0); k < end; k++) {
      sum += taps[k] * samples[threadIdx.x + length - 1 - k];
    }
    if (start + threadIdx.x < plan.count) {
      ((element *)plan.out)[channel * plan.count + start + threadIdx.x] = sum;
    }
    __syncthreads();
  }
}

GA_KERNEL split(const __grid_constant__ ga_convolution plan) {
  const element *x = (const element *)plan.signal.data;
  const int64_t total = plan.size * plan.segments * plan.signal.count;
  for (int64_t i = ga_thread(); i < total; i += ga_threads()) {
    const int64_t piece = i / plan.size;
    const int64_t offset = i - piece * plan.size;
    const int64_t column = piece / plan.segments;
    const int64_t j = (piece - column * plan.segments) * plan.hop + offset;
    const bool inside = offset < plan.hop && j < plan.signal.length;
    ((element *)plan.pieces)[i] = inside ? x[column * plan.signal.length + j] : 0;
  }
}

GA_KERNEL overlap(const __grid_constant__ ga_convolution plan) {
  for (int64_t i = ga_thread(); i < plan.count * plan.channels; i += ga_threads()) {
    const int64_t channel = i / plan.count;
    const int64_t j = plan.first + i - channel * plan.count;
    const int64_t segment = j / plan.hop;
    ga_store(plan.out, DTYPE, i,
             ga_overlap_sum(&plan, DTYPE, channel, segment, j - segment * plan.hop));
  }
}

GA_KERNEL filter(const __grid_constant__ ga_filtering plan) {
  for (int64_t i = ga_thread(); i < plan.bins * plan.rows; i += ga_threads()) {
    const int64_t row = i / plan.bins;
    const int64_t k = i - row * plan.bins;
    const int64_t input_row = row % plan.input_rows;
    const bin *response = (const bin *)plan.responses + ga_response_start(&plan, row) + k;
    bin sum = {0, 0};
#pragma unroll 8
    for (int64_t p = 0; p < plan.partitions; p++) {
      const bin x = ((const bin *)plan.spectra)[ga_spectrum_start(&plan, input_row, p) + k];
      const bin h = response[p * plan.bins];
      sum.re += x.re * h.re - x.im * h.im;
      sum.im += x.re * h.im + x.im * h.re;
    }
    sum.re *= (element)plan.scale;
    sum.im *= (element)plan.scale;
    ((bin *)plan.out)[i] = sum;
  }
}
