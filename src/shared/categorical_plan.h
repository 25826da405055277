// The rules for scoring policies, choosing among them, and learning. A team takes each item.
#ifndef GA_SHARED_CATEGORICAL_PLAN_H
#define GA_SHARED_CATEGORICAL_PLAN_H

#include "shared/categorical.h"
#include "shared/functions.h"
#include "shared/team.h"

GA_RULE double ga_times_log(double probability) {
  return probability > 0 ? probability * ga_log(probability) : 0;
}

// What one more count of an outcome would teach: the divergence of the new Dirichlet from the old.
GA_RULE double ga_count_divergence(double count, double total) {
  return ga_digamma(count + 1) - ga_digamma(total + 1) + ga_log(total / count);
}

// The exact novelty depends on the state alone, so every row has the same.
GA_RULE void ga_prepare_novelties(const ga_preparing *plan, int64_t column) {
  const double *counts = plan->counts + plan->rows * column;
  double *novelties = plan->novelties + plan->rows * column;
  double total = 0;
  GA_TEAM_ADDING(i, plan->rows, total) {
    total += counts[i];
  }
  total = ga_team_sum(total);
  double expected = 0;
  if (plan->is_exact) {
    GA_TEAM_FOR(i, plan->rows) {
      expected += counts[i] > 0 ? counts[i] / total * ga_count_divergence(counts[i], total) : 0;
    }
    expected = ga_team_sum(expected);
  }
  GA_TEAM_EACH(i, plan->rows) {
    const double usual = counts[i] > 0 ? 1 / counts[i] - 1 / total : 0;
    novelties[i] = plan->is_exact ? expected : usual;
  }
}

GA_RULE void ga_prepare_column(const ga_preparing *plan, int64_t column) {
  if (plan->novelties) {
    ga_prepare_novelties(plan, column);
  }
  if (!plan->entropies) {
    return;
  }
  const double *probabilities = plan->probabilities + plan->rows * column;
  double entropy = 0;
  GA_TEAM_ADDING(i, plan->rows, entropy) {
    entropy -= ga_times_log(probabilities[i]);
  }
  entropy = ga_team_sum(entropy);
  if (ga_team_leads()) {
    plan->entropies[column] = entropy;
  }
}

// Each axis makes copies of the product so far, and the first copy is overwritten last.
GA_RULE void ga_join_column(const ga_joining *plan, int64_t agent, int64_t node, double *joint) {
  int64_t size = 1;
  for (int32_t k = 0; k < plan->axis_count; k++) {
    const ga_axis_beliefs axis = plan->axes[k];
    const double *beliefs = ga_of_agent(axis.beliefs, agent) + axis.node_step * axis.picks[node];
    if (k == 0) {
      GA_TEAM_EACH(i, axis.size) {
        joint[i] = beliefs[i];
      }
    }
    for (int32_t state = axis.size - 1; k > 0 && state >= 0; state--) {
      const double belief = beliefs[state];
      GA_TEAM_EACH(i, size) {
        joint[size * state + i] = joint[i] * belief;
      }
    }
    size *= axis.size;
    ga_team_meet();
  }
}

// A member keeps the same rows throughout. Beliefs are often mostly zeros.
GA_RULE void ga_apply_to_column(const ga_applying *plan, int64_t agent, int64_t column) {
  const int64_t rows = plan->rows;
  const int64_t action = plan->actions ? plan->actions[agent] - 1 : 0;
  const double *matrix = ga_of_agent(plan->matrix, agent) + action * rows * plan->depth;
  const double *beliefs = ga_of_agent(plan->columns, column);
  double *results = plan->results + rows * column;
  GA_TEAM_EACH(i, rows) {
    results[i] = 0;
  }
  for (int64_t state = 0; state < plan->depth; state++) {
    const double belief = beliefs[state];
    if (belief != 0) {
      GA_TEAM_EACH(i, rows) {
        results[i] += matrix[rows * state + i] * belief;
      }
    }
  }
}

GA_RULE double ga_team_dot(const double *x, const double *y, int64_t count) {
  double sum = 0;
  GA_TEAM_ADDING(i, count, sum) {
    sum += x[i] * y[i];
  }
  return ga_team_sum(sum);
}

// An outcome that cannot occur adds nothing, even if its preference is -Inf.
GA_RULE void ga_score_column(const ga_scoring *plan, int64_t agent, int64_t column) {
  const double *outcomes = plan->outcomes + plan->rows * column;
  const double novelty =
      plan->novelties ? ga_team_dot(outcomes, plan->novelties + plan->rows * column, plan->rows)
                      : 0;
  double utility = 0;
  double entropy = 0;
  double ambiguity = 0;
  if (plan->log_preferences.values) {
    const double *preferences = ga_of_agent(plan->log_preferences, agent);
    GA_TEAM_ADDING(i, plan->rows, utility, entropy) {
      const double preference = preferences[i];
      utility += outcomes[i] * (outcomes[i] > 0 ? preference : 0);
      entropy -= ga_times_log(outcomes[i]);
    }
    utility = ga_team_sum(utility);
    entropy = ga_team_sum(entropy);
    ambiguity = ga_team_dot(ga_of_agent(plan->entropies, agent), plan->joint + plan->size * column,
                            plan->size);
  }
  if (ga_team_leads()) {
    double *terms = plan->terms + GA_TERM_COUNT * column;
    terms[GA_RISK] = -entropy - utility;
    terms[GA_AMBIGUITY] = ambiguity;
    terms[GA_UTILITY] = utility;
    terms[GA_INFORMATION] = entropy - ambiguity;
    terms[GA_NOVELTY] = novelty;
  }
}

GA_RULE void ga_add_scores(const ga_adding *plan, int64_t agents, int64_t agent, int64_t run) {
  const int64_t first = run * GA_POLICY_RUN;
  const int64_t step = plan->term_step;
  GA_TEAM_FOR(i, ga_smaller(plan->policies - first, GA_POLICY_RUN)) {
    const double *terms = plan->terms + GA_TERM_COUNT * (agent + agents * plan->nodes[first + i]);
    double *scores = plan->scores + plan->agent_step * agent + first + i;
    for (int term = 0; term < GA_TOTAL; term++) {
      scores[term * step] += terms[term];
    }
    scores[GA_TOTAL * step] =
        scores[GA_RISK * step] + scores[GA_AMBIGUITY * step] - scores[GA_NOVELTY * step];
  }
}

// With no policy that is both allowed and finite, the results are NaN.
GA_RULE void ga_decide(const ga_deciding *plan, int64_t agent) {
  const int64_t count = plan->policies;
  const double *totals = plan->totals + count * agent;
  const double *habits =
      plan->habits.values ? ga_of_agent(plan->habits, agent) : plan->habits.values;
  const double precision = *ga_of_agent(plan->precision, agent);
  double *posterior = plan->posterior + count * agent;
  double largest = -GA_INFINITY;
  GA_TEAM_FOR(i, count) {
    const double logit = (habits ? ga_log(habits[i]) : 0) - precision * totals[i];
    posterior[i] = totals[i] < GA_INFINITY ? logit : -GA_INFINITY;
    largest = posterior[i] > largest ? posterior[i] : largest;
  }
  largest = ga_team_max(largest);
  double sum = 0;
  GA_TEAM_ADDING(i, count, sum) {
    posterior[i] = ga_exp(posterior[i] - largest);
    sum += posterior[i];
  }
  sum = ga_team_sum(sum);
  GA_TEAM_EACH(i, count) {
    posterior[i] /= sum;
  }
  double *marginals = plan->marginals + plan->all_actions * agent;
  for (int32_t factor = 0; factor < plan->factors; factor++) {
    const int32_t *firsts = plan->actions + plan->horizon * factor;
    for (int32_t action = 1; action <= plan->action_counts[factor]; action++, marginals++) {
      double share = 0;
      GA_TEAM_ADDING(i, count, share) {
        share += posterior[i] * (firsts[plan->horizon * plan->factors * i] == action);
      }
      share = ga_team_sum(share);
      if (ga_team_leads()) {
        *marginals = share;
      }
    }
  }
}

GA_RULE double ga_axis_belief(const ga_axis_beliefs *axis, int64_t agent, int64_t place) {
  return axis->beliefs.values ? ga_of_agent(axis->beliefs, agent)[place]
                              : axis->picks[agent] == place + 1;
}

// A count of 0 says that the thing cannot happen, and stays 0.
GA_RULE void ga_learn_column(const ga_learning *plan, int64_t agent, int64_t column) {
  const int64_t rows = plan->axes[0].size;
  const double *before = ga_of_agent(plan->before, agent) + rows * column;
  double *counts = plan->counts + rows * (column + plan->columns * agent);
  double *probabilities = plan->probabilities + rows * (column + plan->columns * agent);
  double weight = *ga_of_agent(plan->rate, agent);
  for (int32_t k = 1; k < plan->axis_count; k++) {
    weight *= ga_axis_belief(&plan->axes[k], agent, column % plan->axes[k].size);
    column /= plan->axes[k].size;
  }
  double total = 0;
  GA_TEAM_FOR(i, rows) {
    counts[i] = before[i] > 0 ? before[i] + weight * ga_axis_belief(plan->axes, agent, i) : 0;
    total += counts[i];
  }
  total = ga_team_sum(total);
  GA_TEAM_EACH(i, rows) {
    probabilities[i] = counts[i] / total;
  }
}

// Any step but GA_INFER.
GA_RULE void ga_take_categorical_step(const ga_categorical_step *step, int64_t item) {
  const int64_t agent = item % step->agents;
  const int64_t rest = item / step->agents;
  switch (step->kind) {
  case GA_PREPARE:
    ga_prepare_column(&step->preparing, item);
    break;
  case GA_JOIN:
    ga_join_column(&step->joining, agent, rest, step->joining.joint + step->joining.size * item);
    break;
  case GA_MULTIPLY:
    ga_apply_to_column(&step->applying, agent, item);
    break;
  case GA_SCORE:
    ga_score_column(&step->scoring, agent, item);
    break;
  case GA_ADD_SCORES:
    ga_add_scores(&step->adding, step->agents, agent, rest);
    break;
  case GA_DECIDE:
    ga_decide(&step->deciding, agent);
    break;
  default:
    ga_learn_column(&step->learning, agent, rest);
  }
}

#endif
