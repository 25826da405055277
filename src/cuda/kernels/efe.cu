// The steps of policy evaluation that are not matrix products. A policy's sums are added in a fixed
// order, so they repeat bit for bit.
#include "cuda/kernels/common.cu"
#include "shared/efe.h"

// Every thread must call it, and gets the sum.
GA_RULE double add_block(double own) {
  __shared__ double of_warp[GA_WARPS];
  own = ga_sum_lanes(own);
  __syncthreads();
  if (ga_lane() == 0) {
    of_warp[threadIdx.x / GA_WARP] = own;
  }
  __syncthreads();
  return ga_sum_lanes(ga_lane() < GA_WARPS ? of_warp[ga_lane()] : 0);
}

// A thread takes one state of one policy through the steps, each of which needs the one before.
GA_KERNEL advance(const ga_efe_step step) {
  for (int64_t i = ga_thread(); i < step.states * step.policies; i += ga_threads()) {
    const int64_t policy = i / step.states;
    for (int64_t time = step.advancing.first_step; time < step.advancing.end_step; time++) {
      ga_advance_mean(&step, DTYPE, i - policy * step.states, time, policy);
    }
  }
}

// A warp for each policy.
GA_KERNEL score_risk(const ga_efe_step step) {
  const ga_risking &plan = step.risking;
  for (int64_t policy = ga_warp(); policy < step.policies; policy += ga_warps()) {
    double risk = 0;
    for (int64_t time = 0; time < step.horizon; time++) {
      for (int64_t i = ga_lane(); i < step.observations; i += GA_WARP) {
        double predicted =
            plan.common ? ga_real(plan.common, DTYPE, ga_part_offset(&step, 0, time, 0) + i) : 0;
#pragma unroll
        for (int32_t k = 0; k < GA_DIRECT_STEPS; k++) {
          if (k < plan.part_count && k <= time) {
            predicted += ga_real(plan.parts[k], DTYPE, ga_part_offset(&step, k, time, policy) + i);
          }
        }
        const double error = predicted - plan.preferred[i];
        risk += error * error;
      }
    }
    risk = ga_sum_lanes(risk);
    if (ga_lane() == 0) {
      plan.risk[policy] = risk / (double)step.horizon;
    }
  }
}

// A block for each policy, as without sensing there is only one.
GA_KERNEL score_variance(const ga_efe_step step) {
  const ga_varying &plan = step.varying;
  for (int64_t policy = blockIdx.x; policy < step.policies; policy += gridDim.x) {
    double ambiguity = 0;
    double novelty = 0;
    for (int64_t state = threadIdx.x; state < step.states; state += GA_BLOCK) {
      double variance = ga_first_variance(plan.variance[state]);
      for (int64_t time = 0; time < step.horizon; time++) {
        const int64_t at = state + step.states * (time + step.horizon * policy);
        variance += plan.process_noise[state];
        if (plan.gains) {
          variance = ga_sensed_variance(variance, ga_real(plan.gains, DTYPE, at));
        }
        if (plan.variances) {
          ga_set_real(plan.variances, DTYPE, at, variance);
        }
        ambiguity += plan.weights[state] * variance;
        novelty += ga_novelty_term(plan.log_prior[state], variance);
      }
    }
    ambiguity = add_block(ambiguity);
    novelty = add_block(novelty);
    if (threadIdx.x == 0) {
      plan.ambiguity[policy] = ambiguity / (double)step.horizon + plan.noise;
      plan.novelty[policy] = novelty / (double)step.horizon;
    }
  }
}
