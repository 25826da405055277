// Entry points for the Gaussian model. R has checked the shapes of their arguments.
#include "efe/efe.h"

#include "r/glue.h"

#define HANDLE_TAG "efe_model"

// ---- Models ----

static void require(bool holds) {
  if (!holds) {
    ga_r_stop(GA_BAD_FORMAT, "this efe_model is damaged: its parts do not fit together");
  }
}

// The handle of a model that was read from a file is empty.
static ga_efe_cache *cache_of(SEXP model) {
  SEXP handle = ga_r_field(model, "handle");
  require(ga_r_is_handle(handle, HANDLE_TAG));
  return ga_r_handle_record(handle, sizeof(ga_efe_cache), ga_efe_cache_clear);
}

static ga_efe_model model_of(SEXP model) {
  static const char *const names[GA_EFE_TABLES] = {"transition", "responses", "gains", "by_state",
                                                   "preferred"};
  ga_efe_model read = {.cache = cache_of(model),
                       .dtype = ga_r_dtype(ga_r_field(model, "dtype")),
                       .states = Rf_asInteger(ga_r_field(model, "states")),
                       .observations = Rf_asInteger(ga_r_field(model, "observations"))};
  SEXP noise = ga_r_field(model, "observation_noise");
  require(TYPEOF(noise) == REALSXP && XLENGTH(noise) == read.observations);
  for (int64_t i = 0; i < read.observations; i++) {
    read.noise += REAL_RO(noise)[i];
  }
  int64_t lengths[GA_EFE_TABLES];
  for (int i = 0; i < GA_EFE_TABLES; i++) {
    SEXP table = ga_r_field(ga_r_field(model, "tables"), names[i]);
    require(TYPEOF(table) == REALSXP);
    lengths[i] = XLENGTH(table);
    read.tables[i] = ga_host_operand(REAL_RO(table), GA_F64, lengths[i]);
  }
  const int64_t block = read.states * read.observations;
  require(ga_is_float(read.dtype) && read.states > 0 && read.observations > 0 &&
          (lengths[GA_TRANSITION] == read.states ||
           lengths[GA_TRANSITION] == read.states * read.states) &&
          lengths[GA_RESPONSES] >= block && lengths[GA_GAINS] == block &&
          lengths[GA_BY_STATE] == 3 * read.states && lengths[GA_PREFERRED] == read.observations);
  return read;
}

SEXP ga_call_efe_place(SEXP model, SEXP device) {
  ga_r_read_options();
  ga_efe_model read = model_of(model);
  ga_r_check(ga_efe_place(&read, ga_r_device(device)));
  return R_NilValue;
}

// ---- Evaluations ----

static SEXP new_scores(int64_t policies, int components) {
  if (policies > GA_I32_MAX) {
    ga_r_stop(GA_PAST_LIMIT, "there are %lld policies; the limit is 2^31 - 1", (long long)policies);
  }
  return Rf_allocMatrix(REALSXP, (int)policies, components);
}

// `inputs` are the mean, variance, actions and sensing. `wanted` is a `ga_efe_result`.
SEXP ga_call_efe_evaluate(SEXP model, SEXP inputs, SEXP horizon, SEXP wanted) {
  ga_r_read_options();
  ga_evaluation request = {.model = model_of(model),
                           .senses = VECTOR_ELT(inputs, GA_SENSING) != R_NilValue,
                           .horizon = Rf_asInteger(horizon),
                           .wanted = (ga_efe_result)Rf_asInteger(wanted)};
  for (int i = 0; i < GA_EFE_INPUTS; i++) {
    request.inputs[i] = ga_r_operand(VECTOR_ELT(inputs, i));
  }
  const int64_t widest = ga_larger(request.model.states, request.model.observations);
  if (widest * request.horizon > GA_I32_MAX) {
    ga_r_stop(GA_PAST_LIMIT,
              "a policy's states or observations over the horizon must number under 2^31");
  }
  request.policies = request.inputs[GA_ACTIONS].length / (request.model.states * request.horizon);
  if (request.wanted != GA_SCORES) {
    SEXP blank = PROTECT(ga_r_blank());
    ga_r_check(ga_efe_evaluate(&request, ga_r_blank_array(blank)));
    return ga_r_finish(blank, 0);
  }
  SEXP scores = PROTECT(new_scores(request.policies, 3));
  request.scores = REAL(scores);
  ga_r_check(ga_efe_evaluate(&request, NULL));
  ga_r_set_route(scores, request.route);
  UNPROTECT(1);
  return scores;
}
