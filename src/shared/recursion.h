// Recursive filters: a cascade of sections in transposed direct form II, on doubles.
#ifndef GA_SHARED_RECURSION_H
#define GA_SHARED_RECURSION_H

#include "shared/casts.h"

// A section has `order` states. Its coefficients are order + 1 of the numerator, and then as many
// of the denominator, which starts with 1.
typedef struct {
  int64_t sections;
  int64_t order;
  const double *coefficients;
} ga_cascade;

// One pass over each channel. It reads the channel with `pad` samples more at each end, and leaves
// out `trim` outputs at each end.
typedef struct {
  ga_cascade cascade;
  const double *x;
  int64_t length;
  int64_t channels;
  int64_t pad; // under `length`
  int64_t trim;
  bool backwards;
  const double *start; // states x channels, or null for zeros
  bool steady;         // `start` is one column, for a constant of 1, to scale by the first sample
  int64_t memory;      // steps after which an input no longer shows in the states
  double *end;         // states x channels, or null
  double *out;
} ga_recursion;

GA_RULE int64_t ga_state_count(ga_cascade cascade) {
  return cascade.sections * cascade.order;
}

GA_RULE int64_t ga_recursion_steps(const ga_recursion *plan) {
  return plan->length + 2 * plan->pad;
}

// Past an end the signal is turned about its last point, which keeps its value and slope.
GA_RULE double ga_recursion_input(const ga_recursion *plan, int64_t channel, int64_t step) {
  const double *x = plan->x + channel * plan->length;
  const int64_t last = plan->length - 1;
  const int64_t i = (plan->backwards ? ga_recursion_steps(plan) - 1 - step : step) - plan->pad;
  if (i < 0) {
    return 2 * x[0] - x[-i];
  }
  return i > last ? 2 * x[last] - x[2 * last - i] : x[i];
}

GA_RULE void ga_recursion_output(const ga_recursion *plan, int64_t channel, int64_t step,
                                 double value) {
  const int64_t kept = ga_recursion_steps(plan) - 2 * plan->trim;
  const int64_t i = step - plan->trim;
  if (i >= 0 && i < kept) {
    plan->out[channel * kept + (plan->backwards ? kept - 1 - i : i)] = value;
  }
}

GA_RULE double ga_first_state(const ga_recursion *plan, int64_t channel, int64_t k) {
  if (plan->steady) {
    return plan->start[k] * ga_recursion_input(plan, channel, 0);
  }
  return plan->start ? plan->start[channel * ga_state_count(plan->cascade) + k] : 0;
}

// Takes one sample through every section. The states are `stride` apart.
GA_RULE double ga_cascade_step(ga_cascade cascade, double *states, int64_t stride, double x) {
  const int64_t order = cascade.order;
  for (int64_t s = 0; s < cascade.sections; s++) {
    const double *b = cascade.coefficients + 2 * s * (order + 1);
    const double *a = b + order + 1;
    double *z = states + s * order * stride;
    const double y = z[0] + b[0] * x;
    for (int64_t k = 1; k < order; k++) {
      z[(k - 1) * stride] = z[k * stride] + b[k] * x - a[k] * y;
    }
    z[(order - 1) * stride] = b[order] * x - a[order] * y;
    x = y;
  }
  return x;
}

#endif
