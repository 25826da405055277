// Policies of a linear Gaussian model, scored by expected free energy.
#ifndef GA_EFE_EFE_H
#define GA_EFE_EFE_H

#include "core/job.h"

// ---- The Gaussian form ----

typedef enum {
  GA_TRANSITION, // state x state, or a diagonal
  GA_RESPONSES,  // state x observation x lag: the transpose of observation %*% transition^lag
  GA_GAINS,      // state x observation: the precision that measuring an observation adds
  GA_BY_STATE,   // state x 3, in f64: the process noise, log prior and weights of `ga_varying`
  GA_PREFERRED,  // in f64
  GA_EFE_TABLES
} ga_efe_table;

// What a model keeps between calls: its tables on each device that has used it, the CPU last.
typedef struct {
  ga_device *device; // for host input, or null for the default
  ga_buffer *tables[GA_MAX_GPUS + 1][GA_EFE_TABLES];
} ga_efe_cache;

typedef struct {
  ga_efe_cache *cache;
  ga_operand tables[GA_EFE_TABLES]; // on the host
  ga_dtype dtype;
  int64_t states;
  int64_t observations;
  double noise; // the sum of the observation noise
} ga_efe_model;

// Chooses the model's device, and uploads it there.
ga_status ga_efe_place(ga_efe_model *model, ga_device *device);
// Releases the buffers of a ga_efe_cache.
void ga_efe_cache_clear(void *record);

// The model's tables on the job's device. They are uploaded once.
ga_status ga_efe_stage(ga_job *job, const ga_efe_model *model, ga_view tables[GA_EFE_TABLES]);

enum { GA_BELIEF_MEAN, GA_BELIEF_VARIANCE, GA_ACTIONS, GA_SENSING, GA_EFE_INPUTS };

typedef enum { GA_SCORES, GA_STATE_MEANS, GA_STATE_VARIANCES } ga_efe_result;

typedef struct {
  ga_efe_model model;
  ga_operand inputs[GA_EFE_INPUTS];
  bool senses;
  int64_t horizon;
  int64_t policies;
  ga_efe_result wanted;

  double *scores; // on the host: policy x (risk, ambiguity, novelty)
  ga_route route; // set by ga_efe_evaluate()
} ga_evaluation;

// `result` is for the states' means or variances. Input that is not finite makes scores NaN.
ga_status ga_efe_evaluate(ga_evaluation *evaluation, ga_array *result);

// ---- chunks.c ----

// How many of `policies` to take at once, if each needs `bytes`.
int64_t ga_efe_chunk(const ga_job *job, int64_t policies, double bytes);

#endif
