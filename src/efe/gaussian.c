// The Gaussian form, with all of a chunk's policies in each matrix product.
//
// Observations are linear in the actions: an action adds observation %*% transition^lag times
// itself to those `lag` steps later. A short horizon uses those products, which the model holds,
// and never forms a state. Their number grows with the horizon's square, so a long one steps the
// states.
#include "core/backend.h"
#include "core/host.h"
#include "core/probe.h"
#include "core/router.h"
#include "efe/efe.h"

typedef struct {
  const ga_evaluation *request;
  ga_view tables[GA_EFE_TABLES];
  ga_efe_step shape; // with no policies
  bool is_diagonal;
  bool is_direct;
  ga_view start; // from the belief's mean: the observations if `is_direct`, else the first states
  ga_view variance;
  ga_operand actions; // these two are on the job's device or the host
  ga_operand sensing;
  ga_view output;
  double *scores; // on the device, like the request's
} evaluating;

static ga_view part_of(ga_view whole, int64_t first, int64_t length) {
  return (ga_view){(char *)whole.data + ga_bytes(whole.dtype, first), whole.dtype, length};
}

static ga_view rest_of(ga_view whole, int64_t first) {
  return part_of(whole, first, whole.length - first);
}

static ga_status multiply(ga_job *job, ga_product plan, ga_view a, ga_view b, ga_view *result) {
  GA_TRY(ga_job_temporary(job, a.dtype, plan.rows * plan.columns, result));
  return job->device->backend->matmul(job, &plan, a, b, *result);
}

// The observations at `lags` lags from `first_lag`, caused by columns that are `stride` apart.
static ga_status respond(ga_job *job, const evaluating *work, int64_t first_lag, int64_t lags,
                         ga_view causes, int64_t columns, int64_t stride, ga_view *result) {
  const int64_t block = work->shape.states * work->shape.observations;
  const ga_product plan = {.rows = lags * work->shape.observations,
                           .columns = columns,
                           .depth = work->shape.states,
                           .transpose_a = true,
                           .stride_b = stride};
  return multiply(job, plan, part_of(work->tables[GA_RESPONSES], first_lag * block, lags * block),
                  causes, result);
}

// ---- One chunk ----

// Policies from `first` of an array that has `size` elements for each, in the model's dtype.
static ga_status stage_chunk(ga_job *job, const ga_operand *whole, const ga_efe_step *step,
                             int64_t first, int64_t size, ga_view *view) {
  const ga_view all = {whole->buffer ? whole->buffer->view.data : (void *)whole->host, whole->dtype,
                       whole->length};
  const ga_view part = part_of(all, first * size, step->policies * size);
  if (!whole->buffer) {
    const ga_operand host = ga_host_operand(part.data, part.dtype, part.length);
    return ga_job_stage_as(job, &host, step->dtype, view);
  }
  *view = part;
  if (part.dtype == step->dtype) {
    return GA_OK;
  }
  GA_TRY(ga_job_temporary(job, step->dtype, part.length, view));
  return ga_job_cast(job, part, *view);
}

static ga_status step_states(ga_job *job, const evaluating *work, ga_efe_step step, ga_view actions,
                             ga_view means) {
  const ga_backend *backend = job->device->backend;
  const ga_view transition = work->tables[GA_TRANSITION];
  step.kind = GA_ADVANCE;
  step.advancing = (ga_advancing){.end_step = work->is_diagonal ? step.horizon : 1,
                                  .start = work->start.data,
                                  .diagonal = work->is_diagonal ? transition.data : NULL,
                                  .actions = actions.data,
                                  .means = means.data};
  GA_TRY(backend->efe(job, &step));
  if (step.advancing.end_step == step.horizon) {
    return GA_OK;
  }
  const ga_product plan = {.rows = step.states,
                           .columns = step.policies,
                           .depth = step.states,
                           .stride_b = step.states * step.horizon};
  ga_view moved;
  GA_TRY(ga_job_temporary(job, step.dtype, step.states * step.policies, &moved));
  step.advancing.moved = moved.data;
  for (int64_t time = 1; time < step.horizon; time++) {
    GA_TRY(ga_host_check_interrupt());
    // A product may take scratch memory, which its own job gives back at once.
    ga_job product = ga_job_part(job);
    const ga_view before = rest_of(means, step.states * (time - 1));
    GA_TRY(ga_job_end_part(job, &product,
                           backend->matmul(&product, &plan, transition, before, moved)));
    step.advancing.first_step = time;
    step.advancing.end_step = time + 1;
    GA_TRY(backend->efe(job, &step));
  }
  return GA_OK;
}

static ga_status score_risk(ga_job *job, const evaluating *work, ga_efe_step step, ga_view actions,
                            int64_t first) {
  ga_risking plan = {.part_count = work->is_direct ? (int32_t)step.horizon : 1,
                     .common = work->is_direct ? work->start.data : NULL,
                     .preferred = work->tables[GA_PREFERRED].data,
                     .risk = work->scores + first};
  ga_view part;
  for (int32_t k = 0; work->is_direct && k < step.horizon; k++) {
    GA_TRY(respond(job, work, 0, step.horizon - k, rest_of(actions, k * step.states), step.policies,
                   step.states * step.horizon, &part));
    plan.parts[k] = part.data;
  }
  if (!work->is_direct) {
    ga_view means;
    GA_TRY(ga_job_temporary(job, step.dtype, actions.length, &means));
    GA_TRY(step_states(job, work, step, actions, means));
    GA_TRY(respond(job, work, 0, 1, means, step.horizon * step.policies, 0, &part));
    plan.parts[0] = part.data;
  }
  step.kind = GA_SCORE_RISK;
  step.risking = plan;
  return job->device->backend->efe(job, &step);
}

static ga_status score_variance(ga_job *job, const evaluating *work, ga_efe_step step,
                                int64_t first) {
  const ga_evaluation *request = work->request;
  const double *by_state = work->tables[GA_BY_STATE].data;
  ga_view gains = {0};
  if (request->senses) {
    const ga_product plan = {
        .rows = step.states, .columns = step.horizon * step.policies, .depth = step.observations};
    ga_view sensing;
    GA_TRY(
        stage_chunk(job, &work->sensing, &step, first, step.observations * step.horizon, &sensing));
    GA_TRY(multiply(job, plan, work->tables[GA_GAINS], sensing, &gains));
  }
  const bool keeps = request->wanted == GA_STATE_VARIANCES;
  step.kind = GA_SCORE_VARIANCE;
  step.varying = (ga_varying){
      .variance = work->variance.data,
      .process_noise = by_state,
      .log_prior = by_state + step.states,
      .weights = by_state + 2 * step.states,
      .noise = request->model.noise,
      .gains = gains.data,
      .variances = keeps ? rest_of(work->output, first * step.states * step.horizon).data : NULL,
      .ambiguity = work->scores + request->policies + first,
      .novelty = work->scores + request->policies + first};
  step.varying.novelty += request->senses || keeps ? request->policies : 1;
  return job->device->backend->efe(job, &step);
}

static ga_status evaluate_chunk(ga_job *job, const evaluating *work, int64_t first, int64_t count) {
  const ga_efe_result wanted = work->request->wanted;
  ga_efe_step step = work->shape;
  step.policies = count;
  if (wanted == GA_STATE_VARIANCES) {
    return score_variance(job, work, step, first);
  }
  const int64_t size = step.states * step.horizon;
  ga_view actions;
  GA_TRY(stage_chunk(job, &work->actions, &step, first, size, &actions));
  if (wanted == GA_STATE_MEANS) {
    return step_states(job, work, step, actions, part_of(work->output, first * size, count * size));
  }
  GA_TRY(score_risk(job, work, step, actions, first));
  return work->request->senses ? score_variance(job, work, step, first) : GA_OK;
}

// ---- The whole evaluation ----

// An array on the job's device stays there. Any other becomes host memory, to go over in chunks.
static ga_status bring_near(ga_job *job, const ga_operand *operand, ga_operand *near) {
  *near = *operand;
  if (operand->buffer && operand->buffer->device == job->device) {
    return GA_OK;
  }
  ga_view host;
  GA_TRY(ga_job_stage_on_host(job, operand, &host));
  *near = ga_host_operand(host.data, host.dtype, host.length);
  return GA_OK;
}

static ga_status move_mean(ga_job *job, evaluating *work) {
  const ga_view transition = work->tables[GA_TRANSITION];
  ga_view mean;
  GA_TRY(ga_job_stage_as(job, &work->request->inputs[GA_BELIEF_MEAN], work->shape.dtype, &mean));
  if (work->is_direct) {
    return respond(job, work, 1, work->shape.horizon, mean, 1, 0, &work->start);
  }
  if (!work->is_diagonal) {
    const ga_product plan = {.rows = mean.length, .columns = 1, .depth = mean.length};
    return multiply(job, plan, transition, mean, &work->start);
  }
  ga_program program;
  ga_program_start(&program);
  const int factors[] = {ga_program_input(&program, transition, NULL),
                         ga_program_input(&program, mean, NULL)};
  ga_program_apply(&program, GA_OP_multiply, factors, GA_NO_NODE);
  GA_TRY(ga_job_temporary(job, mean.dtype, mean.length, &work->start));
  return job->device->backend->map(job, &program, work->start);
}

static ga_status prepare(ga_job *job, evaluating *work) {
  const ga_evaluation *request = work->request;
  const ga_efe_model *model = &request->model;
  GA_TRY(ga_efe_stage(job, model, work->tables));
  const int64_t lags = work->tables[GA_RESPONSES].length / (model->states * model->observations);
  work->is_diagonal = work->tables[GA_TRANSITION].length == model->states;
  work->is_direct = request->wanted == GA_SCORES && request->horizon < lags &&
                    request->horizon <= GA_DIRECT_STEPS;
  GA_TRY(ga_job_scratch(job, 3 * ga_bytes(GA_F64, request->policies), (void **)&work->scores));
  GA_TRY(ga_job_stage_as(job, &request->inputs[GA_BELIEF_VARIANCE], GA_F64, &work->variance));
  GA_TRY(bring_near(job, &request->inputs[GA_ACTIONS], &work->actions));
  GA_TRY(bring_near(job, &request->inputs[GA_SENSING], &work->sensing));
  return move_mean(job, work);
}

static double bytes_for_a_policy(const ga_job *job, const evaluating *work) {
  const double states = (double)work->shape.states;
  const double observations = (double)work->shape.observations;
  const double horizon = (double)work->shape.horizon;
  const bool in_place =
      work->actions.dtype == work->shape.dtype && (work->actions.buffer || ga_is_cpu(job->device));
  const double each_step =
      (in_place ? 0 : states) +
      (work->is_direct ? observations * (horizon + 1) / 2 : states + observations) +
      (work->request->senses ? states + 2 * observations : 0);
  return (each_step * horizon + states) * (double)ga_dtype_size(work->shape.dtype);
}

// Without sensing, every policy has the first one's ambiguity and novelty.
static ga_status fetch_scores(ga_job *job, const evaluating *work) {
  const int64_t policies = work->request->policies;
  double *scores = work->request->scores;
  if (work->request->senses) {
    return ga_job_fetch(job, scores, work->scores, ga_bytes(GA_F64, 3 * policies));
  }
  ga_efe_step step = work->shape;
  step.policies = 1;
  GA_TRY(score_variance(job, work, step, 0));
  GA_TRY(ga_job_fetch(job, scores, work->scores, ga_bytes(GA_F64, policies + 2)));
  const double ambiguity = scores[policies];
  const double novelty = scores[policies + 1];
  for (int64_t policy = 0; policy < policies; policy++) {
    scores[policies + policy] = ambiguity;
    scores[2 * policies + policy] = novelty;
  }
  return GA_OK;
}

static ga_status evaluate_task(ga_job *job, void *argument) {
  ga_evaluation *request = argument;
  request->route = job->route;
  GA_TRY(ga_require_class(job, GA_MATMUL_CLASS, request->model.dtype));
  GA_TRY(ga_require_class(job, GA_GEMV_CLASS, request->model.dtype));
  evaluating work = {.request = request,
                     .shape = {.dtype = request->model.dtype,
                               .states = request->model.states,
                               .observations = request->model.observations,
                               .horizon = request->horizon}};
  if (request->wanted != GA_SCORES) {
    GA_TRY(ga_job_result(job, work.shape.dtype, request->inputs[GA_ACTIONS].length, &work.output));
  }
  if (request->policies == 0) {
    return GA_OK;
  }
  GA_TRY(prepare(job, &work));
  const int64_t chunk = ga_efe_chunk(job, request->policies, bytes_for_a_policy(job, &work));
  for (int64_t first = 0; first < request->policies; first += chunk) {
    if (first > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    ga_job part = ga_job_part(job);
    const int64_t count = ga_smaller(chunk, request->policies - first);
    GA_TRY(ga_job_end_part(job, &part, evaluate_chunk(&part, &work, first, count)));
  }
  return request->wanted == GA_SCORES ? fetch_scores(job, &work) : GA_OK;
}

ga_status ga_efe_evaluate(ga_evaluation *evaluation, ga_array *result) {
  ga_operation operation = {.name =
                                evaluation->wanted == GA_SCORES ? "efe_evaluate" : "efe_trajectory",
                            .family = "efe",
                            .home = evaluation->model.cache->device,
                            .operands = evaluation->inputs,
                            .operand_count = GA_EFE_INPUTS,
                            .task = evaluate_task,
                            .plan = evaluation};
  if (evaluation->wanted == GA_SCORES) {
    // Each action meets each observation, and a CPU makes some 160 such products in a unit.
    const double products =
        (double)evaluation->inputs[GA_ACTIONS].length * (double)evaluation->model.observations;
    const uintptr_t node = (uintptr_t)evaluation->model.cache + evaluation->senses;
    operation.offload = (ga_offload){NULL, node, products / 160};
  }
  return ga_run(&operation, result);
}
