// Observing, acting and learning, each of which is one step for the backend.
#include "efe/agent.h"

#include "core/backend.h"

// Sweeps that mean-field inference usually takes.
#define USUAL_SWEEPS 8

// Additions in a unit of the offload manager's work.
#define UNIT_ADDITIONS 40

ga_status ga_stage_parameter(ga_job *job, const ga_operand *operand, int64_t size,
                             ga_parameter *parameter) {
  ga_view view = {0};
  if (operand->length > 0) {
    GA_TRY(ga_job_stage_as(job, operand, GA_F64, &view));
  }
  *parameter = (ga_parameter){view.data, operand->length > size ? size : 0};
  return GA_OK;
}

ga_status ga_stage_bytes(ga_job *job, const void *host, size_t bytes, const void **staged) {
  *staged = host;
  if (ga_is_cpu(job->device) || !host) {
    return GA_OK;
  }
  void *copy = NULL;
  GA_TRY(ga_job_scratch(job, bytes, &copy));
  *staged = copy;
  return ga_job_upload(job, copy, host, bytes);
}

ga_status ga_run_for_agents(ga_work work, ga_operand *operands, int count, double additions,
                            ga_route *route) {
  ga_operation operation = {.name = work.name,
                            .family = work.family,
                            .offload = {NULL, (uintptr_t)work.name, additions / UNIT_ADDITIONS},
                            .operands = operands,
                            .operand_count = count,
                            .task = work.task,
                            .plan = work.plan};
  GA_TRY(ga_run(&operation, NULL));
  *route = operation.route;
  return GA_OK;
}

ga_status ga_place_results(ga_job *job, double *host, int64_t count, double **place) {
  *place = host;
  return ga_is_cpu(job->device) ? GA_OK
                                : ga_job_scratch(job, ga_bytes(GA_F64, count), (void **)place);
}

ga_status ga_collect_results(ga_job *job, double *host, int64_t count, const double *place) {
  return place == host ? GA_OK : ga_job_fetch(job, host, place, ga_bytes(GA_F64, count));
}

// ---- Observing ----

static int64_t inference_cost(const ga_inferring *plan) {
  const int64_t sweeps = plan->factor_count > 1 ? USUAL_SWEEPS : 1;
  return (plan->all_joints * plan->factor_count + plan->all_states) * sweeps * GA_LOG_COST;
}

static ga_status stage_tables(ga_job *job, const ga_agents *agents, ga_inferring *plan) {
  const size_t factor_bytes = (size_t)agents->factor_count * sizeof(ga_hidden_factor);
  const size_t modality_bytes = (size_t)agents->modality_count * sizeof(ga_modality);
  ga_hidden_factor *factors = NULL;
  ga_modality *modalities = NULL;
  GA_TRY(ga_job_host_scratch(job, factor_bytes, (void **)&factors));
  GA_TRY(ga_job_host_scratch(job, modality_bytes, (void **)&modalities));
  int64_t first = 0;
  for (int32_t f = 0; f < agents->factor_count; first += factors[f++].states) {
    factors[f] = (ga_hidden_factor){.first = first, .states = agents->factors[f].states};
    GA_TRY(ga_stage_parameter(job, ga_factor_operand(agents, GA_BELIEFS, f), factors[f].states,
                              &factors[f].prior));
  }
  for (int32_t m = 0; m < agents->modality_count; m++) {
    modalities[m] = agents->modalities[m];
    GA_TRY(ga_stage_parameter(job, ga_modality_operand(agents, GA_LIKELIHOODS, m),
                              (int64_t)modalities[m].outcomes * modalities[m].size,
                              &modalities[m].likelihood));
  }
  GA_TRY(ga_stage_bytes(job, factors, factor_bytes, (const void **)&plan->factors));
  return ga_stage_bytes(job, modalities, modality_bytes, (const void **)&plan->modalities);
}

static ga_status observe_task(ga_job *job, void *argument) {
  const ga_observing *request = argument;
  const int64_t agents = request->agents.agents;
  ga_categorical_step step = {GA_INFER, agents, inference_cost(&request->plan), agents,
                              .inferring = request->plan};
  ga_inferring *plan = &step.inferring;
  const int64_t results = (plan->all_states + 1) * agents;
  GA_TRY(stage_tables(job, &request->agents, plan));
  GA_TRY(ga_stage_bytes(job, plan->observed, ga_bytes(GA_I32, plan->modality_count * agents),
                        (const void **)&plan->observed));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, (2 * plan->all_states + plan->all_joints) * agents),
                        (void **)&plan->room));
  GA_TRY(ga_place_results(job, request->plan.beliefs, results, &plan->beliefs));
  GA_TRY(job->device->backend->categorical(job, &step));
  return ga_collect_results(job, request->plan.beliefs, results, plan->beliefs);
}

ga_status ga_efe_observe(ga_observing *request) {
  const ga_work work = {"efe_observe", "efe", observe_task, request};
  const double additions = (double)inference_cost(&request->plan) * (double)request->agents.agents;
  return ga_run_for_agents(work, request->agents.operands, ga_agent_operands(&request->agents),
                           additions, &request->route);
}

// ---- Acting ----

static ga_status act_task(ga_job *job, void *argument) {
  const ga_acting *request = argument;
  const int64_t states = request->shape.states;
  const int64_t agents = request->agents;
  ga_categorical_step step = {GA_MULTIPLY, agents, states * states, agents,
                              .applying = {.rows = states, .depth = states}};
  ga_applying *plan = &step.applying;
  GA_TRY(ga_stage_parameter(job, &request->operands[0], states * states * request->shape.actions,
                            &plan->matrix));
  GA_TRY(ga_stage_parameter(job, &request->operands[1], states, &plan->columns));
  GA_TRY(ga_stage_bytes(job, request->actions, ga_bytes(GA_I32, agents),
                        (const void **)&plan->actions));
  GA_TRY(ga_place_results(job, request->beliefs, states * agents, &plan->results));
  GA_TRY(job->device->backend->categorical(job, &step));
  return ga_collect_results(job, request->beliefs, states * agents, plan->results);
}

ga_status ga_efe_act(ga_acting *request) {
  const ga_work work = {"efe_act", "efe", act_task, request};
  const double states = request->shape.states;
  return ga_run_for_agents(work, request->operands, 2, states * states * (double)request->agents,
                           &request->route);
}

// ---- Learning ----

// The parameter is on the host, and then on the job's device.
static ga_status restage(ga_job *job, ga_parameter *parameter, int64_t size, int64_t agents) {
  const int64_t count = size + parameter->agent_step * (agents - 1);
  return ga_stage_bytes(job, parameter->values, ga_bytes(GA_F64, count),
                        (const void **)&parameter->values);
}

static ga_status learn_task(ga_job *job, void *argument) {
  const ga_counting *request = argument;
  const int64_t agents = request->agents;
  const int64_t rows = request->plan.axes[0].size;
  const int64_t size = rows * request->plan.columns;
  ga_categorical_step step = {GA_LEARN, request->plan.columns * agents, 8 * rows, agents,
                              .learning = request->plan};
  ga_learning *plan = &step.learning;
  GA_TRY(restage(job, &plan->before, size, agents));
  GA_TRY(restage(job, &plan->rate, 1, agents));
  for (int32_t k = 0; k < plan->axis_count; k++) {
    ga_axis_beliefs *axis = &plan->axes[k];
    GA_TRY(restage(job, &axis->beliefs, axis->size, agents));
    GA_TRY(ga_stage_bytes(job, axis->picks, ga_bytes(GA_I32, agents), (const void **)&axis->picks));
  }
  GA_TRY(ga_place_results(job, request->plan.counts, size * agents, &plan->counts));
  GA_TRY(ga_place_results(job, request->plan.probabilities, size * agents, &plan->probabilities));
  GA_TRY(job->device->backend->categorical(job, &step));
  GA_TRY(ga_collect_results(job, request->plan.counts, size * agents, plan->counts));
  return ga_collect_results(job, request->plan.probabilities, size * agents, plan->probabilities);
}

ga_status ga_efe_learn(ga_counting *request) {
  const ga_work work = {"efe_learn", "efe", learn_task, request};
  const double counts = (double)(request->plan.axes[0].size * request->plan.columns);
  return ga_run_for_agents(work, NULL, 0, counts * (double)request->agents, &request->route);
}
