// The steps of a convolution.
#include "cpu/cpu.h"

// Outputs that are summed together in registers, and those that a thread takes at a time.
#define LANES 32
#define RUN 2048

// A block of 512 samples has 513 bins, whose sums then stay in the first-level cache.
#define BINS_AT_ONCE 520

// Unlike ga_load(), these do not tell NA from NaN in f32, and so they vectorise.

GA_SPECIALISED double get(const void *data, ga_dtype dtype, int64_t i) {
  return dtype == GA_F64 ? ((const double *)data)[i] : (double)((const float *)data)[i];
}

GA_SPECIALISED void put(void *data, ga_dtype dtype, int64_t i, double value) {
  if (dtype == GA_F64) {
    ((double *)data)[i] = value;
  } else {
    ((float *)data)[i] = (float)value;
  }
}

// ---- Outputs ----

// LANES outputs from `j`, none of which reaches past either end of the signal.
GA_SPECIALISED void sum_lanes(const ga_convolution *plan, ga_dtype dtype, int64_t channel,
                              int64_t j, void *out) {
  const void *x = ga_element(plan->signal.data, dtype, ga_column_start(plan->signal, channel) + j);
  const void *taps = ga_element(plan->taps.data, dtype, ga_column_start(plan->taps, channel));
  double sums[LANES] = {0};
  for (int64_t k = 0; k < plan->taps.length; k++) {
    const double tap = get(taps, dtype, k);
#pragma GCC unroll 32
    for (int i = 0; i < LANES; i++) {
      sums[i] += tap * get(x, dtype, i - k);
    }
  }
  for (int i = 0; i < LANES; i++) {
    put(out, dtype, i, sums[i]);
  }
}

GA_SPECIALISED void write_outputs(const ga_convolution *plan, ga_dtype dtype, int64_t channel,
                                  int64_t j, int64_t end) {
  const int64_t origin = channel * plan->count - plan->first;
  while (plan->step == GA_DIRECT && j < end) {
    const bool inside =
        j + 1 >= plan->taps.length && j + LANES <= ga_smaller(end, plan->signal.length);
    if (inside) {
      sum_lanes(plan, dtype, channel, j, ga_element(plan->out, dtype, origin + j));
    } else {
      put(plan->out, dtype, origin + j, ga_direct_sum(plan, dtype, channel, j));
    }
    j += inside ? LANES : 1;
  }
  while (j < end) {
    const int64_t segment = j / plan->hop;
    const int64_t start = segment * plan->hop;
    for (const int64_t stop = ga_smaller(end, start + plan->hop); j < stop; j++) {
      put(plan->out, dtype, origin + j, ga_overlap_sum(plan, dtype, channel, segment, j - start));
    }
  }
}

GA_SIMD static uint32_t write_runs(const void *argument, int64_t begin, int64_t end) {
  const ga_convolution plan = *(const ga_convolution *)argument;
  const int64_t runs = ga_divide_up(plan.count, RUN);
  for (int64_t run = begin; run < end; run++) {
    const int64_t j = plan.first + run % runs * RUN;
    const int64_t stop = ga_smaller(j + RUN, plan.first + plan.count);
    if (plan.dtype == GA_F64) {
      write_outputs(&plan, GA_F64, run / runs, j, stop);
    } else {
      write_outputs(&plan, GA_F32, run / runs, j, stop);
    }
  }
  return 0;
}

static uint32_t split_segments(const void *argument, int64_t begin, int64_t end) {
  const ga_convolution *plan = argument;
  const ga_dtype dtype = plan->dtype;
  for (int64_t piece = begin; piece < end; piece++) {
    const int64_t start = piece % plan->segments * plan->hop;
    const int64_t count = ga_smaller(plan->hop, plan->signal.length - start);
    const int64_t from = piece / plan->segments * plan->signal.length + start;
    void *to = ga_element(plan->pieces, dtype, piece * plan->size);
    memcpy(to, ga_element(plan->signal.data, dtype, from), ga_bytes(dtype, count));
    memset(ga_element(to, dtype, count), 0, ga_bytes(dtype, plan->size - count));
  }
  return 0;
}

ga_status ga_cpu_convolve(ga_job *job, const ga_convolution *plan) {
  (void)job;
  if (plan->step == GA_SPLIT) {
    return ga_cpu_parallel(plan->segments * plan->signal.count, plan->size, split_segments, plan,
                           NULL);
  }
  // Costed as if summed directly, which any output may be, so that R can interrupt that.
  const int64_t cost = ga_smaller(plan->count, RUN) * (plan->taps.length / 8 + 2);
  return ga_cpu_parallel(ga_divide_up(plan->count, RUN) * plan->channels, cost, write_runs, plan,
                         NULL);
}

// ---- Products of spectra ----

// The four real products of each bin are summed apart, which leaves no arithmetic across lanes.
GA_SPECIALISED void filter_bins(const ga_filtering *plan, ga_dtype dtype, int64_t row, int64_t bin,
                                int count) {
  double straight[2 * BINS_AT_ONCE];
  double crossed[2 * BINS_AT_ONCE];
  memset(straight, 0, ga_bytes(GA_C128, count));
  memset(crossed, 0, ga_bytes(GA_C128, count));
  const int64_t input_row = row % plan->input_rows;
  const int64_t response = ga_response_start(plan, row) + bin;
  for (int64_t p = 0; p < plan->partitions; p++) {
    const void *x =
        ga_element(plan->spectra, dtype, 2 * (ga_spectrum_start(plan, input_row, p) + bin));
    const void *h = ga_element(plan->responses, dtype, 2 * (response + p * plan->bins));
#pragma omp simd
    for (int i = 0; i < 2 * count; i += 2) {
      straight[i] += get(x, dtype, i) * get(h, dtype, i);
      straight[i + 1] += get(x, dtype, i + 1) * get(h, dtype, i + 1);
      crossed[i] += get(x, dtype, i) * get(h, dtype, i + 1);
      crossed[i + 1] += get(x, dtype, i + 1) * get(h, dtype, i);
    }
  }
  void *out = ga_element(plan->out, dtype, 2 * (row * plan->bins + bin));
  const double scale = plan->scale;
  for (int i = 0; i < 2 * count; i += 2) {
    put(out, dtype, i, (straight[i] - straight[i + 1]) * scale);
    put(out, dtype, i + 1, (crossed[i] + crossed[i + 1]) * scale);
  }
}

GA_SIMD static uint32_t filter_rows(const void *argument, int64_t begin, int64_t end) {
  const ga_filtering *plan = argument;
  for (int64_t row = begin; row < end; row++) {
    for (int64_t bin = 0; bin < plan->bins; bin += BINS_AT_ONCE) {
      const int count = (int)ga_smaller(BINS_AT_ONCE, plan->bins - bin);
      if (plan->dtype == GA_F64) {
        filter_bins(plan, GA_F64, row, bin, count);
      } else {
        filter_bins(plan, GA_F32, row, bin, count);
      }
    }
  }
  return 0;
}

ga_status ga_cpu_filter(ga_job *job, const ga_filtering *plan) {
  (void)job;
  return ga_cpu_parallel(plan->rows, 2 * plan->bins * plan->partitions, filter_rows, plan, NULL);
}
