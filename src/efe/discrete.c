// The categorical form. At each step the policies are sorted by their action, so that one matrix
// product moves the beliefs of all that share it.
#include <string.h>

#include "core/backend.h"
#include "core/host.h"
#include "core/probe.h"
#include "core/router.h"
#include "efe/efe.h"

typedef struct {
  const ga_discrete *request;
  ga_view inputs[GA_DISCRETE_INPUTS];
  int64_t states;
  int64_t outcomes;
  int64_t actions;
  ga_view scores;
  int64_t first; // the chunk's first policy
  int64_t count;

  // On the host. A policy's column is where its belief is, from 1.
  int32_t *columns;
  int32_t *order; // for each new column its old one, and after all those, its policy
  int64_t *ends;  // for each action, where its columns end

  ga_view device_order;
  ga_view beliefs;
  ga_view sorted;
  ga_view predicted;
} stepping;

static void sort_by_action(const stepping *work, int64_t time) {
  const int64_t horizon = work->request->horizon;
  const int32_t *actions = work->request->actions + work->first * horizon + time;
  memset(work->ends, 0, (size_t)(work->actions + 1) * sizeof(int64_t));
  for (int64_t policy = 0; policy < work->count; policy++) {
    work->ends[actions[policy * horizon]]++;
  }
  for (int64_t action = 1; action <= work->actions; action++) {
    work->ends[action] += work->ends[action - 1];
  }
  // Each action's entry starts at its first column, and is counted up to its end.
  for (int64_t policy = 0; policy < work->count; policy++) {
    const int64_t column = work->ends[actions[policy * horizon] - 1]++;
    work->order[column] = time == 0 ? 1 : work->columns[policy];
    work->order[work->count + column] = (int32_t)policy;
    work->columns[policy] = (int32_t)column + 1;
  }
}

static ga_view columns_of(ga_view matrix, int64_t rows, int64_t first, int64_t count) {
  return (ga_view){(double *)matrix.data + rows * first, GA_F64, rows * count};
}

static ga_status move_beliefs(ga_job *job, const stepping *work, int64_t time) {
  const ga_backend *backend = job->device->backend;
  const int64_t states = work->states;
  const ga_view before = time == 0 ? work->inputs[GA_BELIEF] : work->beliefs;
  const ga_selection by_action = {.rank = 2,
                                  .axes = {{.count = states, .stride = 1, .extent = states},
                                           {.count = work->count,
                                            .stride = states,
                                            .extent = before.length / states,
                                            .index = work->device_order.data,
                                            .index_dtype = GA_I32}}};
  GA_TRY(
      backend->gather(job, &by_action, before, columns_of(work->sorted, states, 0, work->count)));
  for (int64_t action = 0, first = 0; action < work->actions; first = work->ends[action++]) {
    const ga_product plan = {
        .rows = states, .columns = work->ends[action] - first, .depth = states};
    if (plan.columns > 0) {
      GA_TRY(backend->matmul(job, &plan,
                             columns_of(work->inputs[GA_MOVES], states, action * states, states),
                             columns_of(work->sorted, states, first, plan.columns),
                             columns_of(work->beliefs, states, first, plan.columns)));
    }
  }
  return GA_OK;
}

static ga_status take_step(ga_job *job, const stepping *work, int64_t time) {
  const ga_backend *backend = job->device->backend;
  sort_by_action(work, time);
  const ga_operand order = ga_host_operand(work->order, GA_I32, 2 * work->count);
  GA_TRY(ga_job_transfer(job, &order, (ga_view){work->device_order.data, GA_I32, order.length}));
  GA_TRY(move_beliefs(job, work, time));
  const ga_product plan = {.rows = work->outcomes, .columns = work->count, .depth = work->states};
  GA_TRY(backend->matmul(job, &plan, work->inputs[GA_LIKELIHOOD],
                         columns_of(work->beliefs, work->states, 0, work->count),
                         columns_of(work->predicted, work->outcomes, 0, work->count)));
  double *risk = (double *)work->scores.data + work->first;
  const ga_efe_step step = {.kind = GA_SCORE_OUTCOMES,
                            .dtype = GA_F64,
                            .states = work->states,
                            .observations = work->outcomes,
                            .policies = work->count,
                            .outcomes = {.beliefs = work->beliefs.data,
                                         .outcomes = work->predicted.data,
                                         .log_preferences = work->inputs[GA_LOG_PREFERENCES].data,
                                         .entropies = work->inputs[GA_ENTROPIES].data,
                                         .owners = (int32_t *)work->device_order.data + work->count,
                                         .risk = risk,
                                         .ambiguity = risk + work->request->policies}};
  return backend->efe(job, &step);
}

static ga_status allocate(ga_job *job, stepping *work, int64_t chunk) {
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_I32, chunk), (void **)&work->columns));
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_I32, 2 * chunk), (void **)&work->order));
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_F64, work->actions + 1), (void **)&work->ends));
  GA_TRY(ga_job_temporary(job, GA_I32, 2 * chunk, &work->device_order));
  GA_TRY(ga_job_temporary(job, GA_F64, work->states * chunk, &work->beliefs));
  GA_TRY(ga_job_temporary(job, GA_F64, work->states * chunk, &work->sorted));
  return ga_job_temporary(job, GA_F64, work->outcomes * chunk, &work->predicted);
}

static ga_status discrete_task(ga_job *job, void *argument) {
  ga_discrete *request = argument;
  request->route = job->route;
  GA_TRY(ga_require_class(job, GA_MATMUL_CLASS, GA_F64));
  GA_TRY(ga_require_class(job, GA_GEMV_CLASS, GA_F64));
  if (request->policies == 0) {
    return GA_OK;
  }
  stepping work = {.request = request,
                   .states = request->inputs[GA_BELIEF].length,
                   .outcomes = request->inputs[GA_LOG_PREFERENCES].length};
  work.actions = request->inputs[GA_MOVES].length / (work.states * work.states);
  for (int i = 0; i < GA_DISCRETE_INPUTS; i++) {
    GA_TRY(ga_job_stage_as(job, &request->inputs[i], GA_F64, &work.inputs[i]));
  }
  GA_TRY(ga_job_temporary(job, GA_F64, 2 * request->policies, &work.scores));
  GA_TRY(ga_job_fill(job, 0, work.scores));
  const double bytes = (double)ga_bytes(GA_F64, 2 * work.states + work.outcomes + 3);
  const int64_t chunk = ga_efe_chunk(job, request->policies, bytes);
  GA_TRY(allocate(job, &work, chunk));
  for (; work.first < request->policies; work.first += chunk) {
    work.count = ga_smaller(chunk, request->policies - work.first);
    for (int64_t time = 0; time < request->horizon; time++) {
      GA_TRY(ga_host_check_interrupt());
      ga_job part = ga_job_part(job);
      GA_TRY(ga_job_end_part(job, &part, take_step(&part, &work, time)));
    }
  }
  return ga_job_fetch(job, request->scores, work.scores.data, ga_bytes(GA_F64, work.scores.length));
}

ga_status ga_efe_discrete(ga_discrete *request) {
  const ga_work work = {"efe_discrete", "efe", discrete_task, request};
  return ga_perform(work, request->inputs, GA_DISCRETE_INPUTS, NULL, NULL);
}
