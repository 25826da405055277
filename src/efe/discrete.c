// Scores the policies of categorical agents. Each factor's beliefs move by themselves, and each
// prefix that policies share is worked out once.
#include "core/backend.h"
#include "core/host.h"
#include "core/probe.h"
#include "efe/efe.h"
#include "efe/prefixes.h"

typedef struct {
  ga_parameter start;
  ga_parameter moves;
  ga_parameter novelties;
  double *beliefs; // of the level in hand
} factor_tables;

typedef struct {
  ga_parameter likelihood;
  ga_parameter entropies;
  ga_parameter novelties;
  ga_parameter log_preferences;
} modality_tables;

typedef struct {
  const ga_planning *request;
  const ga_agents *model;
  factor_tables *factors;
  modality_tables *modalities;
  double *scores;

  // The chunk in hand.
  ga_prefixes tree;
  const int32_t *block; // the tree's, on the device
  int64_t first_policy;
  int64_t first_agent;
  int64_t agents;

  // Room for one factor's or modality's columns.
  double *joint;
  double *outcomes;
  double *novelties;
  double *terms;
} planning;

static ga_status take(ga_job *job, ga_categorical_step step) {
  return step.items > 0 ? job->device->backend->categorical(job, &step) : GA_OK;
}

static ga_status allocate(ga_job *job, int64_t count, double **numbers) {
  return ga_job_scratch(job, ga_bytes(GA_F64, count), (void **)numbers);
}

// ---- What depends on the model alone ----

// A table of `rows` x `columns` for each agent. `entropies` may be null.
static ga_status prepare_table(ga_job *job, const planning *work, ga_parameter table,
                               const ga_operand *counts, int64_t rows, int64_t columns,
                               ga_parameter *entropies, ga_parameter *novelties) {
  const int64_t copies = table.agent_step > 0 ? work->model->agents : 1;
  ga_preparing plan = {
      .probabilities = table.values, .rows = rows, .is_exact = work->request->has_exact_novelty};
  if (counts->length > 0) {
    GA_TRY(ga_stage_parameter(job, counts, rows * columns, novelties));
    plan.counts = novelties->values;
    GA_TRY(allocate(job, rows * columns * copies, &plan.novelties));
  }
  *novelties = (ga_parameter){plan.novelties, table.agent_step};
  if (entropies) {
    GA_TRY(allocate(job, columns * copies, &plan.entropies));
    *entropies = (ga_parameter){plan.entropies, table.agent_step / rows};
  }
  const int64_t items = plan.entropies || plan.novelties ? columns * copies : 0;
  return take(job,
              (ga_categorical_step){GA_PREPARE, items, rows * GA_LOG_COST, 1, .preparing = plan});
}

static ga_status prepare_factor(ga_job *job, const planning *work, int32_t f) {
  const ga_agents *model = work->model;
  const int64_t states = model->factors[f].states;
  const int64_t columns = states * model->factors[f].actions;
  factor_tables *tables = &work->factors[f];
  GA_TRY(ga_stage_parameter(job, ga_factor_operand(model, GA_BELIEFS, f), states, &tables->start));
  GA_TRY(ga_stage_parameter(job, ga_factor_operand(model, GA_MOVES, f), states * columns,
                            &tables->moves));
  return prepare_table(job, work, tables->moves, ga_factor_operand(model, GA_MOVE_COUNTS, f),
                       states, columns, NULL, &tables->novelties);
}

static ga_status prepare_modality(ga_job *job, const planning *work, int32_t m) {
  const ga_agents *model = work->model;
  const int64_t outcomes = model->modalities[m].outcomes;
  const int64_t size = model->modalities[m].size;
  modality_tables *tables = &work->modalities[m];
  GA_TRY(ga_stage_parameter(job, ga_modality_operand(model, GA_LIKELIHOODS, m), outcomes * size,
                            &tables->likelihood));
  GA_TRY(ga_stage_parameter(job, ga_modality_operand(model, GA_LOG_PREFERENCES, m),
                            outcomes * work->request->horizon, &tables->log_preferences));
  return prepare_table(job, work, tables->likelihood,
                       ga_modality_operand(model, GA_LIKELIHOOD_COUNTS, m), outcomes, size,
                       &tables->entropies, &tables->novelties);
}

// ---- One level of one chunk ----

// From the chunk's first agent, and `offset` numbers further on.
static ga_parameter in_chunk(const planning *work, ga_parameter parameter, int64_t offset) {
  return (ga_parameter){ga_of_agent(parameter, work->first_agent) + offset, parameter.agent_step};
}

static const int32_t *on_device(const planning *work, const int32_t *in_tree) {
  return work->block + (in_tree - work->tree.block);
}

// A matrix that all agents share makes one product.
static ga_status multiply(ga_job *job, const planning *work, ga_parameter matrix, int64_t rows,
                          int64_t depth, const double *columns, int64_t nodes, double *results) {
  const int64_t count = nodes * work->agents;
  if (matrix.agent_step > 0 || count == 0) {
    const ga_applying plan = {matrix, {columns, depth}, NULL, rows, depth, results};
    return take(job, (ga_categorical_step){GA_MULTIPLY, count, rows * depth, work->agents,
                                           .applying = plan});
  }
  const ga_product plan = {.rows = rows, .columns = count, .depth = depth};
  return job->device->backend->matmul(
      job, &plan, (ga_view){(void *)matrix.values, GA_F64, rows * depth},
      (ga_view){(void *)columns, GA_F64, depth * count}, (ga_view){results, GA_F64, rows * count});
}

static ga_axis_beliefs level_beliefs(const planning *work, int32_t f, const int32_t *nodes) {
  const int32_t states = work->model->factors[f].states;
  return (ga_axis_beliefs){
      {work->factors[f].beliefs, states}, states * work->agents, on_device(work, nodes), states};
}

static ga_status join(ga_job *job, const planning *work, const ga_joining *plan, int64_t nodes) {
  return take(job, (ga_categorical_step){GA_JOIN, nodes * work->agents, plan->size, work->agents,
                                         .joining = *plan});
}

static ga_status score(ga_job *job, const planning *work, ga_scoring scoring,
                       const ga_level *level) {
  const int64_t policies = work->request->policies;
  const int64_t cost = scoring.rows * GA_LOG_COST + scoring.size;
  scoring.terms = work->terms;
  GA_TRY(take(job, (ga_categorical_step){GA_SCORE, level->count * work->agents, cost, work->agents,
                                         .scoring = scoring}));
  const ga_adding adding = {.terms = work->terms,
                            .nodes = on_device(work, level->of_policy),
                            .policies = work->tree.policies,
                            .scores =
                                work->scores + work->first_policy + policies * work->first_agent,
                            .agent_step = policies,
                            .term_step = policies * work->model->agents};
  const int64_t runs = ga_divide_up(adding.policies, GA_POLICY_RUN);
  const int64_t run_cost = 2 * GA_TERM_COUNT * ga_smaller(adding.policies, GA_POLICY_RUN);
  return take(job, (ga_categorical_step){GA_ADD_SCORES, runs * work->agents, run_cost, work->agents,
                                         .adding = adding});
}

static ga_status move_factor(ga_job *job, const planning *work, int32_t f, int64_t time) {
  const factor_tables *tables = &work->factors[f];
  const ga_level *level = &work->tree.factors[f];
  const int64_t states = work->model->factors[f].states;
  ga_joining parents = {{level_beliefs(work, f, level->sources)}, 1, states, work->joint};
  if (time == 0) {
    parents.axes[0].beliefs = in_chunk(work, tables->start, 0);
  }
  GA_TRY(join(job, work, &parents, level->count));
  for (int32_t action = 0, first = 0; action < work->model->factors[f].actions;
       first = level->ends[action++]) {
    const int64_t offset = states * work->agents * first;
    const int64_t matrix = states * states * action;
    const int64_t nodes = level->ends[action] - first;
    GA_TRY(multiply(job, work, in_chunk(work, tables->moves, matrix), states, states,
                    work->joint + offset, nodes, tables->beliefs + offset));
    if (tables->novelties.values) {
      GA_TRY(multiply(job, work, in_chunk(work, tables->novelties, matrix), states, states,
                      work->joint + offset, nodes, work->novelties + offset));
    }
  }
  const ga_scoring scoring = {
      .outcomes = tables->beliefs, .novelties = work->novelties, .rows = states};
  return tables->novelties.values ? score(job, work, scoring, level) : GA_OK;
}

static ga_status score_modality(ga_job *job, const planning *work, int32_t m, int64_t time) {
  const ga_modality *modality = &work->model->modalities[m];
  const modality_tables *tables = &work->modalities[m];
  const ga_level *level = &work->tree.modalities[m];
  ga_scoring scoring = {.outcomes = work->outcomes,
                        .joint = work->factors[modality->parents[0]].beliefs,
                        .log_preferences =
                            in_chunk(work, tables->log_preferences, modality->outcomes * time),
                        .entropies = in_chunk(work, tables->entropies, 0),
                        .rows = modality->outcomes,
                        .size = modality->size};
  if (modality->parent_count > 1) {
    ga_joining joining = {
        .axis_count = modality->parent_count, .size = modality->size, .joint = work->joint};
    for (int32_t k = 0; k < modality->parent_count; k++) {
      joining.axes[k] =
          level_beliefs(work, modality->parents[k], level->sources + (int64_t)k * level->count);
    }
    GA_TRY(join(job, work, &joining, level->count));
    scoring.joint = work->joint;
  }
  GA_TRY(multiply(job, work, in_chunk(work, tables->likelihood, 0), scoring.rows, scoring.size,
                  scoring.joint, level->count, work->outcomes));
  if (tables->novelties.values) {
    GA_TRY(multiply(job, work, in_chunk(work, tables->novelties, 0), scoring.rows, scoring.size,
                    scoring.joint, level->count, work->novelties));
    scoring.novelties = work->novelties;
  }
  return score(job, work, scoring, level);
}

static ga_status take_level(ga_job *job, planning *work, int64_t time) {
  const ga_agents *model = work->model;
  const int64_t horizon = work->request->horizon;
  const int64_t step = horizon * model->factor_count;
  ga_prefixes_extend(&work->tree, work->request->actions + work->first_policy * step + time,
                     horizon, step);
  GA_TRY(
      ga_stage_bytes(job, work->tree.block, work->tree.block_bytes, (const void **)&work->block));
  for (int32_t f = 0; f < model->factor_count; f++) {
    GA_TRY(move_factor(job, work, f, time));
  }
  for (int32_t m = 0; m < model->modality_count; m++) {
    GA_TRY(score_modality(job, work, m, time));
  }
  return GA_OK;
}

// ---- All chunks ----

// The most that any one of a column's vectors holds.
typedef struct {
  int64_t joint;
  int64_t outcomes;
  int64_t novelties;
  int64_t beliefs; // of all the factors together
} column_sizes;

static column_sizes sizes_of_columns(const planning *work) {
  column_sizes sizes = {0};
  for (int32_t f = 0; f < work->model->factor_count; f++) {
    const int64_t states = work->model->factors[f].states;
    sizes.joint = ga_larger(sizes.joint, states);
    sizes.novelties = ga_larger(sizes.novelties, work->factors[f].novelties.values ? states : 0);
    sizes.beliefs += states;
  }
  for (int32_t m = 0; m < work->model->modality_count; m++) {
    const ga_modality *modality = &work->model->modalities[m];
    const int64_t novelties = work->modalities[m].novelties.values ? modality->outcomes : 0;
    sizes.joint = ga_larger(sizes.joint, modality->size);
    sizes.outcomes = ga_larger(sizes.outcomes, modality->outcomes);
    sizes.novelties = ga_larger(sizes.novelties, novelties);
  }
  return sizes;
}

static ga_status allocate_columns(ga_job *job, planning *work, column_sizes sizes, int64_t count) {
  for (int32_t f = 0; f < work->model->factor_count; f++) {
    GA_TRY(allocate(job, work->model->factors[f].states * count, &work->factors[f].beliefs));
  }
  GA_TRY(allocate(job, sizes.joint * count, &work->joint));
  GA_TRY(allocate(job, sizes.outcomes * count, &work->outcomes));
  GA_TRY(allocate(job, sizes.novelties * count, &work->novelties));
  return allocate(job, GA_TERM_COUNT * count, &work->terms);
}

static ga_status score_chunks(ga_job *job, planning *work) {
  const int64_t all_policies = work->request->policies;
  const int64_t all_agents = work->model->agents;
  const column_sizes sizes = sizes_of_columns(work);
  const int64_t numbers = sizes.joint + sizes.outcomes + sizes.novelties + sizes.beliefs +
                          GA_TERM_COUNT + work->model->factor_count;
  const int64_t columns =
      ga_efe_chunk(job, all_policies * all_agents, (double)ga_bytes(GA_F64, numbers));
  const int64_t policies = ga_smaller(columns, all_policies);
  const int64_t agents = ga_smaller(columns / policies, all_agents);
  GA_TRY(allocate_columns(job, work, sizes, policies * agents));
  GA_TRY(ga_prefixes_open(job, work->model, policies, &work->tree));
  const int64_t policy_chunks = ga_divide_up(all_policies, policies);
  for (int64_t chunk = 0; chunk < policy_chunks * ga_divide_up(all_agents, agents); chunk++) {
    work->first_policy = chunk % policy_chunks * policies;
    work->first_agent = chunk / policy_chunks * agents;
    work->agents = ga_smaller(agents, all_agents - work->first_agent);
    ga_prefixes_start(&work->tree, ga_smaller(policies, all_policies - work->first_policy));
    for (int64_t time = 0; time < work->request->horizon; time++) {
      GA_TRY(ga_host_check_interrupt());
      ga_job part = ga_job_part(job);
      GA_TRY(ga_job_end_part(job, &part, take_level(&part, work, time)));
    }
  }
  return GA_OK;
}

static int64_t all_actions(const ga_agents *model) {
  int64_t count = 0;
  for (int32_t f = 0; f < model->factor_count; f++) {
    count += model->factors[f].actions;
  }
  return count;
}

static ga_status decide(ga_job *job, const planning *work) {
  const ga_planning *request = work->request;
  const ga_agents *model = work->model;
  const int64_t scored = request->policies * model->agents;
  ga_deciding plan = {.totals = work->scores + GA_TOTAL * scored,
                      .horizon = request->horizon,
                      .policies = request->policies,
                      .factors = model->factor_count,
                      .all_actions = all_actions(model),
                      .posterior = work->scores + GA_TERM_COUNT * scored,
                      .marginals = work->scores + (GA_TERM_COUNT + 1) * scored};
  const size_t count_bytes = ga_bytes(GA_I32, plan.factors);
  int32_t *counts = NULL;
  GA_TRY(ga_job_host_scratch(job, count_bytes, (void **)&counts));
  for (int32_t f = 0; f < plan.factors; f++) {
    counts[f] = model->factors[f].actions;
  }
  GA_TRY(ga_stage_bytes(job, counts, count_bytes, (const void **)&plan.action_counts));
  GA_TRY(ga_stage_bytes(job, request->actions,
                        ga_bytes(GA_I32, plan.horizon * plan.factors * plan.policies),
                        (const void **)&plan.actions));
  GA_TRY(ga_stage_parameter(job, ga_agent_operand(model, GA_HABITS), plan.policies, &plan.habits));
  GA_TRY(ga_stage_parameter(job, ga_agent_operand(model, GA_PRECISION), 1, &plan.precision));
  const int64_t cost = plan.policies * (2 * GA_LOG_COST + plan.all_actions);
  return take(
      job, (ga_categorical_step){GA_DECIDE, model->agents, cost, model->agents, .deciding = plan});
}

int64_t ga_planned_results(const ga_planning *request) {
  const int64_t decided = request->policies + all_actions(&request->agents);
  return (GA_TERM_COUNT * request->policies + (request->decides ? decided : 0)) *
         request->agents.agents;
}

static ga_status plan_task(ga_job *job, void *argument) {
  ga_planning *request = argument;
  const ga_agents *model = &request->agents;
  request->route = job->route;
  GA_TRY(ga_require_class(job, GA_MATMUL_CLASS, GA_F64));
  GA_TRY(ga_require_class(job, GA_GEMV_CLASS, GA_F64));
  if (request->policies == 0) {
    return GA_OK;
  }
  planning work = {.request = request, .model = model};
  GA_TRY(ga_job_host_scratch(job, (size_t)model->factor_count * sizeof *work.factors,
                             (void **)&work.factors));
  GA_TRY(ga_job_host_scratch(job, (size_t)model->modality_count * sizeof *work.modalities,
                             (void **)&work.modalities));
  for (int32_t f = 0; f < model->factor_count; f++) {
    GA_TRY(prepare_factor(job, &work, f));
  }
  for (int32_t m = 0; m < model->modality_count; m++) {
    GA_TRY(prepare_modality(job, &work, m));
  }
  const int64_t count = ga_planned_results(request);
  GA_TRY(ga_place_results(job, request->results, count, &work.scores));
  GA_TRY(ga_job_fill(job, 0, (ga_view){work.scores, GA_F64, count}));
  GA_TRY(score_chunks(job, &work));
  if (request->decides) {
    GA_TRY(decide(job, &work));
  }
  return ga_collect_results(job, request->results, count, work.scores);
}

ga_status ga_efe_plan(ga_planning *request) {
  const ga_agents *model = &request->agents;
  const ga_work work = {request->decides ? "efe_plan" : "efe_discrete", "efe", plan_task, request};
  if (!request->decides) {
    return ga_perform(work, model->operands, ga_agent_operands(model), NULL, NULL);
  }
  double additions = 0;
  for (int32_t m = 0; m < model->modality_count; m++) {
    additions += (double)model->modalities[m].outcomes * (model->modalities[m].size + GA_LOG_COST);
  }
  additions *= (double)(request->policies * model->agents);
  return ga_run_for_agents(work, model->operands, ga_agent_operands(model), additions,
                           &request->route);
}
