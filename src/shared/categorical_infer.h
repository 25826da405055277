// The rule for inferring hidden states from an observation. A team takes each agent.
//
// A factor's belief is the softmax of its log prior plus the log likelihood, averaged over the
// other factors' beliefs. For one factor that is Bayes' rule. For several it is repeated until the
// beliefs settle.
#ifndef GA_SHARED_CATEGORICAL_INFER_H
#define GA_SHARED_CATEGORICAL_INFER_H

#include "shared/categorical.h"
#include "shared/elementary.h"
#include "shared/team.h"

// In an average, a probability of 0 counts as 1e-16, as in pymdp.
#define GA_LOG_OF_NOTHING (-36.841361487904734)

// These sweeps change all the factors at once, as pymdp's do, and so head for the same answer. That
// can swing for ever, so later ones change a factor at a time, which cannot.
#define GA_JOINT_SWEEPS 10

#define GA_SETTLED 1e-14

// One agent's part of the room. Each has a place for every state, or every joint state.
typedef struct {
  const ga_inferring *plan;
  int64_t agent;
  const int32_t *observed;
  double *beliefs;
  double *logits;
  double *is_possible; // 1 or 0
  double *log_likelihoods;
} ga_inference;

GA_RULE double ga_floored_log(double probability) {
  return probability > 0 ? ga_log(probability) : GA_LOG_OF_NOTHING;
}

// For each joint state, `outcomes` apart.
GA_RULE const double *ga_likelihoods_of(const ga_inference *work, int32_t m) {
  return ga_of_agent(work->plan->modalities[m].likelihood, work->agent) + work->observed[m] - 1;
}

// Over the joint states of modality `m` in which its parent `own` is in `state`: the sum of the
// other parents' `weights`, times the log likelihood, or else times whether the likelihood is not
// 0.
GA_RULE double ga_sum_over_others(const ga_inference *work, int32_t m, int32_t own, int64_t state,
                                  const double *weights, bool of_logs) {
  const ga_modality *modality = work->plan->modalities + m;
  const ga_hidden_factor *factors = work->plan->factors;
  const uint32_t others = (uint32_t)(modality->size / factors[modality->parents[own]].states);
  double sum = 0;
  for (uint32_t other = 0; other < others; other++) {
    uint32_t rest = other;
    int64_t joint = 0;
    int64_t step = 1;
    double weight = 1;
    for (int32_t k = 0; k < modality->parent_count && weight != 0; k++) {
      const ga_hidden_factor *factor = factors + modality->parents[k];
      const int64_t place = k == own ? state : rest % (uint32_t)factor->states;
      rest = k == own ? rest : rest / (uint32_t)factor->states;
      weight *= k == own ? 1 : weights[factor->first + place];
      joint += step * place;
      step *= factor->states;
    }
    if (weight != 0) {
      sum += weight * (of_logs ? work->log_likelihoods[modality->first + joint]
                               : ga_likelihoods_of(work, m)[joint * modality->outcomes] > 0);
    }
  }
  return sum;
}

// ---- States that are ruled out get exactly 0 ----

// Gives how many states it ruled out.
GA_RULE double ga_rule_out_by(const ga_inference *work, int32_t m) {
  const ga_modality *modality = work->plan->modalities + m;
  double count = 0;
  for (int32_t k = 0; k < modality->parent_count; k++) {
    const ga_hidden_factor factor = work->plan->factors[modality->parents[k]];
    double *own = work->is_possible + factor.first;
    GA_TEAM_FOR(state, factor.states) {
      if (own[state] != 0 && ga_sum_over_others(work, m, k, state, work->is_possible, false) == 0) {
        own[state] = 0;
        count++;
      }
    }
    ga_team_meet();
  }
  return ga_team_sum(count);
}

// Gives whether every factor has a state left. If not, none is ruled out.
GA_RULE bool ga_rule_out(const ga_inference *work) {
  const ga_inferring *plan = work->plan;
  for (double count = 1; count > 0;) {
    count = 0;
    for (int32_t m = 0; m < plan->modality_count; m++) {
      count += work->observed[m] > 0 ? ga_rule_out_by(work, m) : 0;
    }
  }
  bool is_possible = true;
  for (int32_t f = 0; f < plan->factor_count; f++) {
    double left = 0;
    GA_TEAM_FOR(state, plan->factors[f].states) {
      left += work->is_possible[plan->factors[f].first + state];
    }
    is_possible &= ga_team_sum(left) > 0;
  }
  ga_team_meet();
  GA_TEAM_FOR(state, is_possible ? 0 : plan->all_states) {
    work->is_possible[state] = 1;
  }
  ga_team_meet();
  return is_possible;
}

// ---- Sweeps ----

GA_RULE void ga_find_logits(const ga_inference *work, int32_t f) {
  const ga_inferring *plan = work->plan;
  const ga_hidden_factor factor = plan->factors[f];
  GA_TEAM_FOR(state, factor.states) {
    const bool is_possible = work->is_possible[factor.first + state] != 0;
    double logit = ga_floored_log(ga_of_agent(factor.prior, work->agent)[state]);
    for (int32_t m = 0; is_possible && m < plan->modality_count; m++) {
      for (int32_t k = 0; work->observed[m] > 0 && k < plan->modalities[m].parent_count; k++) {
        if (plan->modalities[m].parents[k] == f) {
          logit += ga_sum_over_others(work, m, k, state, work->beliefs, true);
        }
      }
    }
    work->logits[factor.first + state] = is_possible ? logit : -GA_INFINITY;
  }
  ga_team_meet();
}

// Gives the largest change.
GA_RULE double ga_take_logits(const ga_inference *work, int32_t f) {
  const ga_hidden_factor factor = work->plan->factors[f];
  double *logits = work->logits + factor.first;
  double *beliefs = work->beliefs + factor.first;
  double largest = -GA_INFINITY;
  GA_TEAM_FOR(state, factor.states) {
    largest = fmax(largest, logits[state]);
  }
  largest = ga_team_max(largest);
  double sum = 0;
  GA_TEAM_FOR(state, factor.states) {
    logits[state] = ga_exp(logits[state] - largest);
    sum += logits[state];
  }
  sum = ga_team_sum(sum);
  double change = 0;
  GA_TEAM_FOR(state, factor.states) {
    change = fmax(change, fabs(logits[state] / sum - beliefs[state]));
    beliefs[state] = logits[state] / sum;
  }
  ga_team_meet();
  return ga_team_max(change);
}

// The variational free energy. pymdp leaves the likelihood out of the one that it starts from.
GA_RULE double ga_free_energy(const ga_inference *work, bool has_likelihood) {
  const ga_inferring *plan = work->plan;
  double energy = 0;
  for (int32_t f = 0; f < plan->factor_count; f++) {
    const ga_hidden_factor factor = plan->factors[f];
    GA_TEAM_FOR(state, factor.states) {
      const double belief = work->beliefs[factor.first + state];
      const double prior = ga_of_agent(factor.prior, work->agent)[state];
      energy += belief * (ga_floored_log(belief) - ga_floored_log(prior));
    }
  }
  for (int32_t m = 0; has_likelihood && m < plan->modality_count; m++) {
    const ga_hidden_factor factor = plan->factors[plan->modalities[m].parents[0]];
    GA_TEAM_FOR(state, work->observed[m] > 0 ? factor.states : 0) {
      energy -= work->beliefs[factor.first + state] *
                ga_sum_over_others(work, m, 0, state, work->beliefs, true);
    }
  }
  return ga_team_sum(energy);
}

GA_RULE double ga_sweep(const ga_inference *work, bool is_joint) {
  double change = 0;
  for (int32_t f = 0; f < work->plan->factor_count; f++) {
    ga_find_logits(work, f);
    change = is_joint ? 0 : fmax(change, ga_take_logits(work, f));
  }
  for (int32_t f = 0; is_joint && f < work->plan->factor_count; f++) {
    change = fmax(change, ga_take_logits(work, f));
  }
  return change;
}

GA_RULE void ga_start_inference(const ga_inference *work) {
  const ga_inferring *plan = work->plan;
  for (int32_t f = 0; f < plan->factor_count; f++) {
    const ga_hidden_factor factor = plan->factors[f];
    GA_TEAM_FOR(state, factor.states) {
      work->beliefs[factor.first + state] = 1.0 / factor.states;
      work->is_possible[factor.first + state] = ga_of_agent(factor.prior, work->agent)[state] > 0;
    }
  }
  for (int32_t m = 0; m < plan->modality_count; m++) {
    const ga_modality *modality = plan->modalities + m;
    GA_TEAM_FOR(joint, work->observed[m] > 0 ? modality->size : 0) {
      work->log_likelihoods[modality->first + joint] =
          ga_floored_log(ga_likelihoods_of(work, m)[joint * modality->outcomes]);
    }
  }
  ga_team_meet();
}

GA_RULE void ga_infer(const ga_inferring *plan, int64_t agent) {
  double *room = plan->room + (2 * plan->all_states + plan->all_joints) * agent;
  const ga_inference work = {plan,
                             agent,
                             plan->observed + plan->modality_count * agent,
                             plan->beliefs + (plan->all_states + 1) * agent,
                             room,
                             room + plan->all_states,
                             room + 2 * plan->all_states};
  ga_start_inference(&work);
  const bool is_possible = ga_rule_out(&work);
  double energy = plan->tolerance > 0 ? ga_free_energy(&work, false) : 0;
  for (int32_t sweep = 0; sweep < plan->sweeps; sweep++) {
    const double change = ga_sweep(&work, sweep < GA_JOINT_SWEEPS);
    const double before = energy;
    energy = plan->tolerance > 0 ? ga_free_energy(&work, true) : 0;
    if (plan->factor_count == 1 || change < GA_SETTLED || fabs(energy - before) < plan->tolerance) {
      break;
    }
  }
  if (ga_team_leads()) {
    work.beliefs[plan->all_states] = !is_possible;
  }
}

#endif
