// The operations of categorical agents. Their results go to host memory.
#ifndef GA_EFE_AGENT_H
#define GA_EFE_AGENT_H

#include "core/router.h"
#include "shared/categorical.h"

// A logarithm costs as much as this many additions.
#define GA_LOG_COST 16

typedef struct {
  int32_t states;
  int32_t actions;
} ga_factor_shape;

// An operand is one copy for all agents, or a copy for each; or is empty if it is optional. The
// operands are in blocks, of one for each modality or each factor.
typedef enum {
  GA_LIKELIHOODS,
  GA_LIKELIHOOD_COUNTS,
  GA_LOG_PREFERENCES,
  GA_BY_MODALITY
} ga_modality_table;
typedef enum { GA_BELIEFS, GA_MOVES, GA_MOVE_COUNTS, GA_BY_FACTOR } ga_factor_table;
typedef enum { GA_HABITS, GA_PRECISION, GA_BY_AGENT } ga_agent_table;

typedef struct {
  const ga_factor_shape *factors;
  const ga_modality *modalities; // without their likelihoods
  int32_t factor_count;
  int32_t modality_count;
  int64_t agents;
  ga_operand *operands;
} ga_agents;

static inline ga_operand *ga_modality_operand(const ga_agents *agents, ga_modality_table table,
                                              int32_t m) {
  return agents->operands + (int32_t)table * agents->modality_count + m;
}

static inline ga_operand *ga_factor_operand(const ga_agents *agents, ga_factor_table table,
                                            int32_t f) {
  return ga_modality_operand(agents, GA_BY_MODALITY, 0) + (int32_t)table * agents->factor_count + f;
}

static inline ga_operand *ga_agent_operand(const ga_agents *agents, ga_agent_table table) {
  return ga_factor_operand(agents, GA_BY_FACTOR, 0) + table;
}

static inline int ga_agent_operands(const ga_agents *agents) {
  return GA_BY_MODALITY * agents->modality_count + GA_BY_FACTOR * agents->factor_count +
         GA_BY_AGENT;
}

// ---- discrete.c ----

typedef struct {
  ga_agents agents;
  const int32_t *actions; // horizon x factor x policy, from 1
  int64_t horizon;
  int64_t policies;
  bool has_exact_novelty;
  bool decides;

  // Policy x agent x GA_TERM_COUNT. If it decides, the posterior and the marginals follow.
  double *results;
  ga_route route;
} ga_planning;

int64_t ga_planned_results(const ga_planning *request);
ga_status ga_efe_plan(ga_planning *request);

// ---- agent.c ----

// The operand on the job's device. One agent's part has `size` numbers.
ga_status ga_stage_parameter(ga_job *job, const ga_operand *operand, int64_t size,
                             ga_parameter *parameter);

// Host memory as the job's device can read it.
ga_status ga_stage_bytes(ga_job *job, const void *host, size_t bytes, const void **staged);

// Where steps are to write `count` results that are wanted at `host`; and their way there.
ga_status ga_place_results(ga_job *job, double *host, int64_t count, double **place);
ga_status ga_collect_results(ga_job *job, double *host, int64_t count, const double *place);

// Runs an operation of about `additions`, which `backend = "auto"` places where it is quicker.
ga_status ga_run_for_agents(ga_work work, ga_operand *operands, int count, double additions,
                            ga_route *route);

typedef struct {
  ga_agents agents;
  ga_inferring plan; // with `observed` and `beliefs` on the host, and no tables or room
  ga_route route;
} ga_observing;

ga_status ga_efe_observe(ga_observing *request);

// One factor's beliefs after each agent's action.
typedef struct {
  ga_operand operands[2]; // the moves and the beliefs
  ga_factor_shape shape;
  int64_t agents;
  const int32_t *actions;
  double *beliefs;
  ga_route route;
} ga_acting;

ga_status ga_efe_act(ga_acting *request);

// One table's counts after one observation.
typedef struct {
  ga_learning plan; // with everything on the host
  int64_t agents;
  ga_route route;
} ga_counting;

ga_status ga_efe_learn(ga_counting *request);

#endif
