// The steps of policy evaluation that are not matrix products. An item is a policy.
#include <string.h>

#include "cpu/cpu.h"

// States or observations whose running values are kept at once.
#define STRIP 256

// A logarithm costs as much as this many additions.
#define LOG_COST 16

GA_SPECIALISED void advance(const ga_efe_step *step, ga_dtype dtype, int64_t policy) {
  for (int64_t time = step->advancing.first_step; time < step->advancing.end_step; time++) {
    // The loops are alike, but each has one of the rule's cases, and so vectorises.
    if (time == 0) {
#pragma omp simd
      for (int64_t state = 0; state < step->states; state++) {
        ga_advance_mean(step, dtype, state, 0, policy);
      }
    } else if (step->advancing.diagonal) { // NOLINT(bugprone-branch-clone)
#pragma omp simd
      for (int64_t state = 0; state < step->states; state++) {
        ga_advance_mean(step, dtype, state, time, policy);
      }
    } else {
#pragma omp simd
      for (int64_t state = 0; state < step->states; state++) {
        ga_advance_mean(step, dtype, state, time, policy);
      }
    }
  }
}

GA_SPECIALISED void add_part(double *sums, int64_t count, const void *part, ga_dtype dtype,
                             int64_t offset) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    sums[i] += ga_real(part, dtype, offset + i);
  }
}

GA_SPECIALISED void score_risk(const ga_efe_step *step, ga_dtype dtype, int64_t policy) {
  const ga_risking *plan = &step->risking;
  double risk = 0;
  for (int64_t time = 0; time < step->horizon; time++) {
    for (int64_t first = 0; first < step->observations; first += STRIP) {
      const int64_t count = ga_smaller(STRIP, step->observations - first);
      double predicted[STRIP];
      memset(predicted, 0, (size_t)count * sizeof(double));
      if (plan->common) {
        add_part(predicted, count, plan->common, dtype, ga_part_offset(step, 0, time, 0) + first);
      }
      for (int32_t k = 0; k < plan->part_count && k <= time; k++) {
        add_part(predicted, count, plan->parts[k], dtype,
                 ga_part_offset(step, k, time, policy) + first);
      }
#pragma omp simd reduction(+ : risk)
      for (int64_t i = 0; i < count; i++) {
        const double error = predicted[i] - plan->preferred[first + i];
        risk += error * error;
      }
    }
  }
  plan->risk[policy] = risk / (double)step->horizon;
}

// Takes a strip of states one step on. `at` is where the strip starts in the step's arrays.
GA_SPECIALISED void step_variances(const ga_varying *plan, ga_dtype dtype, int64_t first,
                                   int64_t count, int64_t at, double *variances) {
#pragma omp simd
  for (int64_t j = 0; j < count; j++) {
    variances[j] += plan->process_noise[first + j];
  }
  if (plan->gains) {
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
      variances[j] = ga_sensed_variance(variances[j], ga_real(plan->gains, dtype, at + j));
    }
  }
  for (int64_t j = 0; plan->variances && j < count; j++) {
    ga_set_real(plan->variances, dtype, at + j, variances[j]);
  }
}

GA_SPECIALISED void score_variance(const ga_efe_step *step, ga_dtype dtype, int64_t policy) {
  const ga_varying *plan = &step->varying;
  double ambiguity = 0;
  double novelty = 0;
  for (int64_t first = 0; first < step->states; first += STRIP) {
    const int64_t count = ga_smaller(STRIP, step->states - first);
    double variances[STRIP];
    for (int64_t j = 0; j < count; j++) {
      variances[j] = ga_first_variance(plan->variance[first + j]);
    }
    for (int64_t time = 0; time < step->horizon; time++) {
      const int64_t at = first + step->states * (time + step->horizon * policy);
      step_variances(plan, dtype, first, count, at, variances);
#pragma omp simd reduction(+ : ambiguity, novelty)
      for (int64_t j = 0; j < count; j++) {
        ambiguity += plan->weights[first + j] * variances[j];
        novelty += ga_novelty_term(plan->log_prior[first + j], variances[j]);
      }
    }
  }
  plan->ambiguity[policy] = ambiguity / (double)step->horizon + plan->noise;
  plan->novelty[policy] = novelty / (double)step->horizon;
}

GA_SPECIALISED void take_step(const ga_efe_step *step, ga_dtype dtype, int64_t policy) {
  switch (step->kind) {
  case GA_ADVANCE:
    advance(step, dtype, policy);
    break;
  case GA_SCORE_RISK:
    score_risk(step, dtype, policy);
    break;
  case GA_SCORE_VARIANCE:
    score_variance(step, dtype, policy);
    break;
  }
}

GA_SIMD static uint32_t take_steps(const void *argument, int64_t begin, int64_t end) {
  const ga_efe_step step = *(const ga_efe_step *)argument;
  for (int64_t policy = begin; policy < end; policy++) {
    if (step.dtype == GA_F64) {
      take_step(&step, GA_F64, policy);
    } else {
      take_step(&step, GA_F32, policy);
    }
  }
  return 0;
}

static int64_t cost_of(const ga_efe_step *step) {
  switch (step->kind) {
  case GA_ADVANCE:
    return step->states * (step->advancing.end_step - step->advancing.first_step);
  case GA_SCORE_RISK:
    return step->observations * step->horizon * step->risking.part_count;
  default:
    return step->states * step->horizon * LOG_COST;
  }
}

ga_status ga_cpu_efe(ga_job *job, const ga_efe_step *step) {
  (void)job;
  return ga_cpu_parallel(step->policies, cost_of(step), take_steps, step, NULL);
}
