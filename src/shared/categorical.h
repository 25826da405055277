// The steps of a categorical agent, as a backend is given them. docs/agents.md has the mathematics.
//
// Everything is in doubles. While policies are scored, a column is one agent at one node of the
// tree of their prefixes, and the agents of a node are neighbours.
#ifndef GA_SHARED_CATEGORICAL_H
#define GA_SHARED_CATEGORICAL_H

#include "shared/base.h"

// The most factors that one modality may depend on.
#define GA_MOST_PARENTS 16

// How many policies one item takes, when their scores are added.
#define GA_POLICY_RUN 256

enum { GA_RISK, GA_AMBIGUITY, GA_UTILITY, GA_INFORMATION, GA_NOVELTY, GA_TOTAL, GA_TERM_COUNT };

// Numbers that all agents share, or that each has a copy of.
typedef struct {
  const double *values;
  int64_t agent_step; // 0 if they are shared
} ga_parameter;

// Beliefs about one axis of a table.
typedef struct {
  ga_parameter beliefs;
  int64_t node_step;
  const int32_t *picks; // see the steps that use it
  int32_t size;
} ga_axis_beliefs;

// An item is a column of a table. Either result may be null.
typedef struct {
  const double *probabilities;
  const double *counts;
  double *entropies;
  double *novelties;
  int64_t rows;
  bool is_exact;
} ga_preparing;

// The outer product of some factors' beliefs. `picks` has the factor's node for each new one.
typedef struct {
  ga_axis_beliefs axes[GA_MOST_PARENTS];
  int32_t axis_count;
  int64_t size;
  double *joint;
} ga_joining;

// Each column times its agent's matrix.
typedef struct {
  ga_parameter matrix;
  ga_parameter columns;   // here `agent_step` is the step between columns
  const int32_t *actions; // null, or for each agent, which of its matrices, from 1
  int64_t rows;
  int64_t depth;
  double *results;
} ga_applying;

// One column's terms. A factor has only a novelty, and no preferences.
typedef struct {
  const double *outcomes;
  const double *joint;
  const double *novelties; // null, or their table times the joint
  ga_parameter log_preferences;
  ga_parameter entropies;
  int64_t rows;
  int64_t size;
  double *terms; // GA_TERM_COUNT for each column
} ga_scoring;

// An item is a run of one agent's policies.
typedef struct {
  const double *terms;
  const int32_t *nodes; // of each policy
  int64_t policies;
  double *scores;
  int64_t agent_step;
  int64_t term_step;
} ga_adding;

// An item is an agent.
typedef struct {
  const double *totals;
  ga_parameter habits; // or null
  ga_parameter precision;
  const int32_t *actions; // horizon x factor x policy, from 1
  const int32_t *action_counts;
  int64_t horizon;
  int64_t policies;
  int32_t factors;
  int64_t all_actions;
  double *posterior;
  double *marginals; // for each agent, every factor's
} ga_deciding;

typedef struct {
  ga_parameter prior;
  int64_t first; // among all the factors' states
  int32_t states;
} ga_hidden_factor;

typedef struct {
  ga_parameter likelihood;
  int64_t first; // among all the modalities' joint states
  int32_t size;
  int32_t outcomes;
  int32_t parent_count;
  int32_t parents[GA_MOST_PARENTS];
} ga_modality;

// An item is an agent.
typedef struct {
  const ga_hidden_factor *factors;
  const ga_modality *modalities;
  const int32_t *observed; // modality x agent, from 1, or NA
  int32_t factor_count;
  int32_t modality_count;
  int64_t all_states;
  int64_t all_joints;
  int32_t sweeps;
  double tolerance;
  double *room;    // for each agent, 2 * all_states + all_joints
  double *beliefs; // for each agent, all_states, and then 1 if it saw the impossible, or 0
} ga_inferring;

// An item is a column of one agent's counts. The first axis is the rows'. One with no beliefs is
// known: `picks` has each agent's place along it, from 1, or NA.
typedef struct {
  ga_axis_beliefs axes[GA_MOST_PARENTS + 1];
  int32_t axis_count;
  int64_t columns;
  ga_parameter before;
  ga_parameter rate;
  double *counts;
  double *probabilities;
} ga_learning;

typedef enum {
  GA_PREPARE,
  GA_JOIN,
  GA_MULTIPLY,
  GA_SCORE,
  GA_ADD_SCORES,
  GA_DECIDE,
  GA_INFER,
  GA_LEARN
} ga_categorical_kind;

typedef struct {
  ga_categorical_kind kind;
  int64_t items;
  int64_t cost; // of each, in additions
  int64_t agents;
  union {
    ga_preparing preparing;
    ga_joining joining;
    ga_applying applying;
    ga_scoring scoring;
    ga_adding adding;
    ga_deciding deciding;
    ga_inferring inferring;
    ga_learning learning;
  };
} ga_categorical_step;

GA_RULE const double *ga_of_agent(ga_parameter parameter, int64_t agent) {
  return parameter.values + parameter.agent_step * agent;
}

#endif
