// The steps of a convolution, apart from its transforms. Real data is f32 or f64.
#ifndef GA_SHARED_SIGNAL_H
#define GA_SHARED_SIGNAL_H

#include "shared/casts.h"

// The longest kernel that is summed directly.
#define GA_DIRECT_TAPS 32

// Columns of samples. One column serves every channel.
typedef struct {
  const void *data;
  int64_t length;
  int64_t count;
} ga_columns;

typedef enum {
  GA_DIRECT, // the outputs, as sums of products
  GA_SPLIT,  // each column of the signal as segments of `hop` samples, padded with zeros to `size`
  GA_OVERLAP // the outputs, as sums of the filtered segments that cover them
} ga_convolving;

typedef struct {
  ga_convolving step;
  ga_dtype dtype;
  ga_columns signal;
  ga_columns taps; // no longer than the signal
  int64_t channels;
  int64_t first; // the first output of the full convolution that is wanted
  int64_t count; // outputs in each channel
  int64_t size;
  int64_t hop; // at least half of `size`, so that at most two segments cover an output
  int64_t segments;
  void *pieces; // size x segments x columns
  void *out;
} ga_convolution;

// Each row of `out` is a sum over partitions p of a spectrum, p slots before the newest, times
// partition p of a response.
typedef struct {
  ga_dtype dtype; // of the parts
  int64_t bins;
  int64_t rows;
  int64_t input_rows; // rows past these start again
  int64_t rows_for_response;
  int64_t response_count; // likewise
  int64_t partitions;
  int64_t newest;
  double scale;
  const void *spectra;   // bins x input_rows x a ring of `partitions` slots
  const void *responses; // bins x partitions x response_count
  void *out;             // with one partition, it may be `spectra`
} ga_filtering;

GA_RULE int64_t ga_column_start(ga_columns columns, int64_t channel) {
  return columns.count == 1 ? 0 : channel * columns.length;
}

// Output `j` of the full convolution.
GA_RULE double ga_direct_sum(const ga_convolution *plan, ga_dtype dtype, int64_t channel,
                             int64_t j) {
  const int64_t signal = ga_column_start(plan->signal, channel) + j;
  const int64_t taps = ga_column_start(plan->taps, channel);
  const int64_t end = ga_smaller(plan->taps.length, j + 1);
  double sum = 0;
  for (int64_t k = ga_larger(j + 1 - plan->signal.length, 0); k < end && !ga_missing_f64(sum);
       k++) {
    sum +=
        ga_load(plan->taps.data, dtype, taps + k) * ga_load(plan->signal.data, dtype, signal - k);
  }
  return sum;
}

// The output that is `offset` into a segment. A transform spreads NA or an infinity over its whole
// segment, so such outputs are summed directly, which confines it to those that it really reaches.
GA_RULE double ga_overlap_sum(const ga_convolution *plan, ga_dtype dtype, int64_t channel,
                              int64_t segment, int64_t offset) {
  const int64_t at = (channel * plan->segments + segment) * plan->size + offset;
  double sum = segment < plan->segments ? ga_load(plan->pieces, dtype, at) : 0;
  if (segment > 0 && offset + plan->hop < plan->size) {
    sum += ga_load(plan->pieces, dtype, at - plan->size + plan->hop);
  }
  return ga_is_finite(sum) ? sum
                           : ga_direct_sum(plan, dtype, channel, segment * plan->hop + offset);
}

// The first bins of a row's spectrum and response in partition `p`.

GA_RULE int64_t ga_spectrum_start(const ga_filtering *plan, int64_t input_row, int64_t p) {
  const int64_t slot = plan->newest - p + (p > plan->newest ? plan->partitions : 0);
  return (slot * plan->input_rows + input_row) * plan->bins;
}

GA_RULE int64_t ga_response_start(const ga_filtering *plan, int64_t row) {
  return row / plan->rows_for_response % plan->response_count * plan->partitions * plan->bins;
}

#endif
