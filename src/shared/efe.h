// The Gaussian form's terms of expected free energy, for one state or observation of one policy.
//
// Arrays run state or observation x step x policy, in the model's dtype. Sums are always doubles.
#ifndef GA_SHARED_EFE_H
#define GA_SHARED_EFE_H

#include "shared/casts.h"
#include "shared/elementary.h"

// The most steps whose observations are found from the actions alone.
#define GA_DIRECT_STEPS 8

typedef enum { GA_ADVANCE, GA_SCORE_RISK, GA_SCORE_VARIANCE } ga_efe_kind;

// The means of the states, for some steps.
typedef struct {
  int64_t first_step;
  int64_t end_step;
  const void *start;    // the belief's mean, moved by the transition
  const void *diagonal; // the transition, or null if it is dense
  const void *moved;    // then, the last step's means moved by it: state x policy
  const void *actions;
  void *means;
} ga_advancing;

// A predicted observation is a sum of parts. Part k has the steps from k on.
typedef struct {
  const void *parts[GA_DIRECT_STEPS];
  int32_t part_count;
  const void *common; // null, or a part for all policies
  const double *preferred;
  double *risk;
} ga_risking;

typedef struct {
  const double *variance;
  const double *process_noise;
  const double *log_prior;
  const double *weights; // what each state's variance adds to the observations' variances
  double noise;          // the sum of the observation noise
  const void *gains;     // null, or the precision that sensing adds
  void *variances;       // null, or where they are to be kept
  double *ambiguity;
  double *novelty;
} ga_varying;

typedef struct {
  ga_efe_kind kind;
  ga_dtype dtype;
  int64_t states;
  int64_t observations;
  int64_t horizon;
  int64_t policies;
  union {
    ga_advancing advancing;
    ga_risking risking;
    ga_varying varying;
  };
} ga_efe_step;

// Unlike ga_load() and ga_store(), these do not keep NA apart from NaN, and so vectorise freely.

GA_RULE double ga_real(const void *data, ga_dtype dtype, int64_t i) {
  return dtype == GA_F64 ? ((const double *)data)[i] : ((const float *)data)[i];
}

GA_RULE void ga_set_real(void *data, ga_dtype dtype, int64_t i, double value) {
  if (dtype == GA_F64) {
    ((double *)data)[i] = value;
  } else {
    ((float *)data)[i] = (float)value;
  }
}

GA_RULE void ga_advance_mean(const ga_efe_step *step, ga_dtype dtype, int64_t state, int64_t time,
                             int64_t policy) {
  const ga_advancing *plan = &step->advancing;
  const int64_t at = state + step->states * (time + step->horizon * policy);
  const double moved =
      time == 0 ? ga_real(plan->start, dtype, state)
      : plan->diagonal
          ? ga_real(plan->diagonal, dtype, state) * ga_real(plan->means, dtype, at - step->states)
          : ga_real(plan->moved, dtype, state + step->states * policy);
  ga_set_real(plan->means, dtype, at, moved + ga_real(plan->actions, dtype, at));
}

// Where part `k` has one policy's observations at `time`, which is at least `k`.
GA_RULE int64_t ga_part_offset(const ga_efe_step *step, int32_t k, int64_t time, int64_t policy) {
  return step->observations * (time - k + (step->horizon - k) * policy);
}

// A variance that is not positive and finite becomes NaN, which R then traces to its argument.
GA_RULE double ga_first_variance(double variance) {
  return ((variance > 0) & (variance < GA_INFINITY)) ? variance : GA_NAN;
}

// The precision gains `gain`. Written so, a gain of 0 changes no bit.
GA_RULE double ga_sensed_variance(double variance, double gain) {
  return variance / (1 + variance * gain);
}

GA_RULE double ga_novelty_term(double log_prior, double variance) {
  return 0.5 * (log_prior - ga_log(variance));
}

#endif
