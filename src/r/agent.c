// Entry points for categorical agents. An agent is a plain list that may have been changed, so
// nothing in it is trusted with memory.
#include "efe/agent.h"

#include <string.h>

#include "r/glue.h"

static void require(bool holds) {
  if (!holds) {
    ga_r_stop(GA_BAD_FORMAT, "this agent is damaged: its parts do not fit together");
  }
}

static const int32_t *counts_in(SEXP x, R_xlen_t length) {
  require(TYPEOF(x) == INTSXP && XLENGTH(x) == length);
  for (R_xlen_t i = 0; i < length; i++) {
    require(INTEGER_RO(x)[i] > 0);
  }
  return INTEGER_RO(x);
}

static int64_t agent_count(SEXP agents) {
  return *counts_in(agents, 1);
}

// `size` numbers, for all agents or for each.
static ga_operand table_of(SEXP x, double size, int64_t agents, bool is_optional) {
  require(x == R_NilValue ? is_optional : ga_r_is_numbers(x));
  const ga_operand operand = ga_r_operand(x);
  const double length = (double)operand.length;
  require(x == R_NilValue || length == size || length == size * (double)agents);
  return operand;
}

// Element `i` of the list `name`, or NULL if there is no such list.
static SEXP part_of(SEXP model, const char *name, int32_t i) {
  SEXP list = ga_r_field(model, name);
  require(list == R_NilValue || (TYPEOF(list) == VECSXP && i < XLENGTH(list)));
  return list == R_NilValue ? list : VECTOR_ELT(list, i);
}

static void check_counts(const ga_operand *counts, const ga_operand *table) {
  require(counts->length == 0 || counts->length == table->length);
}

static void read_factor(SEXP model, const ga_agents *agents, int32_t f) {
  const double states = agents->factors[f].states;
  const double size = states * states * agents->factors[f].actions;
  ga_operand *moves = ga_factor_operand(agents, GA_MOVES, f);
  ga_operand *counts = ga_factor_operand(agents, GA_MOVE_COUNTS, f);
  *ga_factor_operand(agents, GA_BELIEFS, f) =
      table_of(part_of(model, "belief", f), states, agents->agents, false);
  *moves = table_of(part_of(model, "B", f), size, agents->agents, false);
  *counts = table_of(part_of(model, "b", f), size, agents->agents, true);
  check_counts(counts, moves);
}

static void read_modality(SEXP model, const ga_agents *agents, int32_t m, int64_t horizon,
                          ga_modality *modality) {
  SEXP depends = part_of(model, "depends", m);
  modality->parent_count = Rf_length(depends);
  require(modality->parent_count > 0 && modality->parent_count <= GA_MOST_PARENTS);
  const int32_t *parents = counts_in(depends, modality->parent_count);
  double size = 1;
  for (int32_t k = 0; k < modality->parent_count; k++) {
    require(parents[k] <= agents->factor_count);
    modality->parents[k] = parents[k] - 1;
    size *= agents->factors[parents[k] - 1].states;
  }
  require(size <= GA_I32_MAX);
  modality->size = (int32_t)size;
  const double outcomes = modality->outcomes;
  ga_operand *likelihood = ga_modality_operand(agents, GA_LIKELIHOODS, m);
  ga_operand *counts = ga_modality_operand(agents, GA_LIKELIHOOD_COUNTS, m);
  *likelihood = table_of(part_of(model, "A", m), outcomes * size, agents->agents, false);
  *counts = table_of(part_of(model, "a", m), outcomes * size, agents->agents, true);
  check_counts(counts, likelihood);
  *ga_modality_operand(agents, GA_LOG_PREFERENCES, m) = table_of(
      part_of(model, "log_preferences", m), outcomes * (double)horizon, agents->agents, false);
}

// The extents of horizon x factor x policy.
static const int *policy_extents(SEXP model) {
  SEXP policies = ga_r_field(model, "policies");
  SEXP extents = Rf_getAttrib(policies, R_DimSymbol);
  require(TYPEOF(policies) == INTSXP && Rf_length(extents) == 3 && INTEGER_RO(extents)[0] > 0);
  return INTEGER_RO(extents);
}

static ga_agents agents_of(SEXP model) {
  const int *extents = policy_extents(model);
  ga_agents agents = {.factor_count = extents[1],
                      .modality_count = Rf_length(ga_r_field(model, "outcomes")),
                      .agents = agent_count(ga_r_field(model, "agents"))};
  require(agents.factor_count > 0 && agents.modality_count > 0);
  const int32_t *states = counts_in(ga_r_field(model, "states"), agents.factor_count);
  const int32_t *actions = counts_in(ga_r_field(model, "actions"), agents.factor_count);
  const int32_t *outcomes = counts_in(ga_r_field(model, "outcomes"), agents.modality_count);
  ga_factor_shape *factors = (void *)R_alloc((size_t)agents.factor_count, sizeof *factors);
  ga_modality *modalities = (void *)R_alloc((size_t)agents.modality_count, sizeof *modalities);
  agents.factors = factors;
  agents.modalities = modalities;
  agents.operands = (void *)R_alloc((size_t)ga_agent_operands(&agents), sizeof(ga_operand));
  for (int32_t f = 0; f < agents.factor_count; f++) {
    factors[f] = (ga_factor_shape){states[f], actions[f]};
    read_factor(model, &agents, f);
  }
  int64_t first = 0;
  for (int32_t m = 0; m < agents.modality_count; first += modalities[m++].size) {
    modalities[m] = (ga_modality){.first = first, .outcomes = outcomes[m]};
    read_modality(model, &agents, m, extents[0], &modalities[m]);
  }
  *ga_agent_operand(&agents, GA_HABITS) =
      table_of(ga_r_field(model, "E"), extents[2], agents.agents, true);
  *ga_agent_operand(&agents, GA_PRECISION) =
      table_of(ga_r_field(model, "precision"), 1, agents.agents, true);
  return agents;
}

// For each agent, `count` numbers from a row of `step`.
static SEXP copy_of(const double *from, int64_t count, int64_t step, int64_t agents) {
  SEXP copy = Rf_allocVector(REALSXP, count * agents);
  for (int64_t agent = 0; agent < agents && count > 0; agent++) {
    memcpy(REAL(copy) + count * agent, from + step * agent, ga_bytes(GA_F64, count));
  }
  return copy;
}

static void check_policies(const ga_planning *request) {
  const int32_t *action = request->actions;
  bool fits = true;
  for (int64_t policy = 0; policy < request->policies; policy++) {
    for (int32_t f = 0; f < request->agents.factor_count; f++) {
      for (int64_t time = 0; time < request->horizon; time++, action++) {
        fits &= *action >= 1 && *action <= request->agents.factors[f].actions;
      }
    }
  }
  require(fits);
}

// A list of the terms, each policy x agent. If it `decides`, the posterior and each factor's
// marginals follow.
SEXP ga_call_efe_plan(SEXP model, SEXP decides) {
  ga_r_read_options();
  ga_planning request = {.agents = agents_of(model),
                         .actions = INTEGER_RO(ga_r_field(model, "policies")),
                         .horizon = policy_extents(model)[0],
                         .policies = policy_extents(model)[2],
                         .has_exact_novelty = ga_r_is_text(ga_r_field(model, "novelty"), "exact"),
                         .decides = Rf_asLogical(decides) == TRUE};
  const int64_t agents = request.agents.agents;
  const int64_t scored = request.policies * agents;
  check_policies(&request);
  require(scored <= GA_I32_MAX);
  require(!request.decides || ga_agent_operand(&request.agents, GA_PRECISION)->length > 0);
  const int64_t count = ga_planned_results(&request);
  request.results = (double *)R_alloc((size_t)count + 1, sizeof(double));
  ga_r_check(ga_efe_plan(&request));
  const int by_policy = GA_TERM_COUNT + request.decides;
  const int by_action = request.decides ? request.agents.factor_count : 0;
  SEXP results = PROTECT(Rf_allocVector(VECSXP, by_policy + by_action));
  const double *next = request.results;
  for (int i = 0; i < by_policy; i++, next += scored) {
    SET_VECTOR_ELT(results, i, copy_of(next, scored, 0, 1));
  }
  const int64_t all_actions = (count - by_policy * scored) / agents;
  for (int f = 0; f < by_action; next += request.agents.factors[f++].actions) {
    SET_VECTOR_ELT(results, by_policy + f,
                   copy_of(next, request.agents.factors[f].actions, all_actions, agents));
  }
  ga_r_set_route(results, request.route);
  UNPROTECT(1);
  return results;
}

// Places from 1, or NA, with `count` for each agent.
static const int32_t *places_in(SEXP x, int64_t count) {
  require(TYPEOF(x) == INTSXP && XLENGTH(x) == count);
  return INTEGER_RO(x);
}

// `observed` is modality x agent. Gives each factor's beliefs, and then for each agent, whether its
// observation was impossible.
SEXP ga_call_efe_observe(SEXP model, SEXP observed) {
  ga_r_read_options();
  ga_observing request = {.agents = agents_of(model)};
  const ga_agents *agents = &request.agents;
  const ga_modality *last = &agents->modalities[agents->modality_count - 1];
  ga_inferring *plan = &request.plan;
  *plan = (ga_inferring){.observed = places_in(observed, agents->modality_count * agents->agents),
                         .factor_count = agents->factor_count,
                         .modality_count = agents->modality_count,
                         .all_joints = last->first + last->size,
                         .sweeps = *counts_in(ga_r_field(model, "sweeps"), 1),
                         .tolerance = Rf_asReal(ga_r_field(model, "tolerance"))};
  for (R_xlen_t i = 0; i < XLENGTH(observed); i++) {
    require(plan->observed[i] <= agents->modalities[i % agents->modality_count].outcomes);
  }
  for (int32_t f = 0; f < agents->factor_count; f++) {
    plan->all_states += agents->factors[f].states;
  }
  const int64_t step = plan->all_states + 1;
  plan->beliefs = (double *)R_alloc((size_t)(step * agents->agents), sizeof(double));
  ga_r_check(ga_efe_observe(&request));
  SEXP results = PROTECT(Rf_allocVector(VECSXP, agents->factor_count + 1));
  const double *next = plan->beliefs;
  for (int32_t f = 0; f <= agents->factor_count; f++) {
    const int64_t states = f < agents->factor_count ? agents->factors[f].states : 1;
    SET_VECTOR_ELT(results, f, copy_of(next, states, step, agents->agents));
    next += states;
  }
  ga_r_set_route(results, request.route);
  UNPROTECT(1);
  return results;
}

// One factor's beliefs, after an action of each agent.
SEXP ga_call_efe_act(SEXP moves, SEXP belief, SEXP actions) {
  ga_r_read_options();
  SEXP extents = Rf_getAttrib(moves, R_DimSymbol);
  require(Rf_length(extents) >= 3 && XLENGTH(actions) > 0);
  const ga_factor_shape shape = {INTEGER_RO(extents)[0], INTEGER_RO(extents)[2]};
  const int64_t agents = XLENGTH(actions);
  const double states = shape.states;
  ga_acting request = {.operands = {table_of(moves, states * states * shape.actions, agents, false),
                                    table_of(belief, states, agents, false)},
                       .shape = shape,
                       .agents = agents,
                       .actions = counts_in(actions, agents)};
  for (int64_t agent = 0; agent < agents; agent++) {
    require(request.actions[agent] <= shape.actions);
  }
  SEXP moved = PROTECT(Rf_allocVector(REALSXP, shape.states * agents));
  request.beliefs = REAL(moved);
  ga_r_check(ga_efe_act(&request));
  ga_r_set_route(moved, request.route);
  UNPROTECT(1);
  return moved;
}

static ga_parameter host_table(SEXP x, double size, int64_t agents) {
  require(TYPEOF(x) == REALSXP);
  const bool is_shared = (double)table_of(x, size, agents, false).length == size;
  return (ga_parameter){REAL_RO(x), is_shared ? 0 : (int64_t)size};
}

// `axes` has, for each of `sizes`, beliefs or else each agent's place. Gives the new counts and
// their probabilities, with a copy for each agent.
SEXP ga_call_efe_learn(SEXP counts, SEXP axes, SEXP sizes, SEXP rate, SEXP agents) {
  ga_r_read_options();
  ga_counting request = {.agents = agent_count(agents)};
  ga_learning *plan = &request.plan;
  plan->axis_count = Rf_length(axes);
  require(TYPEOF(axes) == VECSXP && plan->axis_count > 0 &&
          plan->axis_count <= GA_MOST_PARENTS + 1);
  const int32_t *extents = counts_in(sizes, plan->axis_count);
  double size = 1;
  for (int32_t k = 0; k < plan->axis_count; k++) {
    SEXP axis = VECTOR_ELT(axes, k);
    plan->axes[k].size = extents[k];
    if (TYPEOF(axis) == INTSXP) {
      plan->axes[k].picks = places_in(axis, request.agents);
    } else {
      plan->axes[k].beliefs = host_table(axis, extents[k], request.agents);
    }
    size *= extents[k];
  }
  plan->before = host_table(counts, size, request.agents);
  plan->rate = host_table(rate, 1, request.agents);
  plan->columns = (int64_t)size / extents[0];
  const R_xlen_t length = (R_xlen_t)size * request.agents;
  SEXP results = PROTECT(Rf_allocVector(VECSXP, 2));
  plan->counts = REAL(SET_VECTOR_ELT(results, 0, Rf_allocVector(REALSXP, length)));
  plan->probabilities = REAL(SET_VECTOR_ELT(results, 1, Rf_allocVector(REALSXP, length)));
  ga_r_check(ga_efe_learn(&request));
  ga_r_set_route(results, request.route);
  UNPROTECT(1);
  return results;
}
