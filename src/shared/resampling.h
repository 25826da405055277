// Polyphase resampling, on doubles: of a signal with up - 1 zeros after each sample, filtered, only
// every `down`th output is computed, and only from the samples that are not those zeros.
#ifndef GA_SHARED_RESAMPLING_H
#define GA_SHARED_RESAMPLING_H

#include "shared/casts.h"

// A phase's taps are a multiple of this.
#define GA_PHASE_LANES 4

typedef struct {
  const double *x;
  int64_t length;
  int64_t channels;
  int64_t up;
  int64_t down;
  int64_t delay;      // of the filter, at the high rate
  int64_t taps;       // of a phase
  const double *bank; // taps x up: each phase in the order of the samples, which is backwards
  int64_t count;      // outputs in a channel
  double *out;
} ga_resampling;

// An output's phase, and the first sample that it reads.
typedef struct {
  int64_t phase;
  int64_t start;
} ga_phase;

GA_RULE ga_phase ga_phase_of(const ga_resampling *plan, int64_t output) {
  const int64_t place = output * plan->down + plan->delay;
  const ga_phase phase = {place % plan->up, place / plan->up - plan->taps + 1};
  return phase;
}

GA_RULE double ga_phase_sum(const ga_resampling *plan, int64_t channel, ga_phase at) {
  const double *x = plan->x + channel * plan->length;
  const double *taps = plan->bank + at.phase * plan->taps;
  const int64_t end = ga_smaller(plan->taps, plan->length - at.start);
  double sum = 0;
  for (int64_t k = ga_larger(-at.start, 0); k < end; k++) {
    sum += taps[k] * x[at.start + k];
  }
  return sum;
}

#endif
