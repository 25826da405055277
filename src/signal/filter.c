// Filters over whole signals and blocks: forwards, or forwards and then backwards.
#include <string.h>

#include "signal/signal.h"

// An impulse is forgotten when the states have fallen this far from their peak.
#define FORGOTTEN 0x1p-80

// A filter that remembers for longer, in work on the host, is run in order.
#define MOST_PROBE_WORK ((int64_t)1 << 24)

// The steps until an impulse is forgotten, or else all the steps of the pass. Each state is judged
// by its own peak, since the sections' gains may be far apart.
static ga_status find_memory(ga_job *job, const ga_recursion *pass, int64_t *memory) {
  const int64_t count = ga_state_count(pass->cascade);
  *memory = ga_recursion_steps(pass);
  // A step here costs as much as one of the CPU's whole pass.
  const int64_t share = ga_is_cpu(job->device) ? 32 : 2;
  double *states = NULL;
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_F64, 2 * count), (void **)&states));
  memset(states, 0, ga_bytes(GA_F64, 2 * count));
  double *peaks = states + count;
  const int64_t most = ga_smaller(*memory / share, MOST_PROBE_WORK / count);
  for (int64_t step = 0; step < most; step++) {
    ga_cascade_step(pass->cascade, states, 1, step == 0);
    bool forgotten = true;
    for (int64_t k = 0; k < count; k++) {
      peaks[k] = fmax(peaks[k], fabs(states[k]));
      forgotten &= ga_is_finite(states[k]) && fabs(states[k]) <= FORGOTTEN * peaks[k];
    }
    if (forgotten) {
      *memory = step + 1;
      break;
    }
  }
  return GA_OK;
}

static ga_status there_and_back(ga_job *job, ga_recursion pass) {
  ga_recursion back = pass;
  ga_view forwards;
  GA_TRY(ga_job_temporary(job, GA_F64, ga_recursion_steps(&pass) * pass.channels, &forwards));
  pass.out = forwards.data;
  GA_TRY(job->device->backend->recurse(job, &pass));
  back.x = forwards.data;
  back.length = ga_recursion_steps(&pass);
  back.pad = 0;
  back.trim = pass.pad;
  back.backwards = true;
  return job->device->backend->recurse(job, &back);
}

ga_status ga_compute_filter(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                            void *out) {
  const ga_filter_request *request = work->plan;
  ga_recursion pass = request->pass;
  const int64_t states = ga_state_count(pass.cascade) * (pass.steady ? 1 : pass.channels);
  if (request->finite_only) {
    ga_view block = operands[0];
    GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_F64, block.length), &block.data));
    GA_TRY(ga_job_download(job, &work->operands[0], block));
    GA_TRY(ga_check_block(block.data, pass.length, pass.channels));
  }
  GA_TRY(find_memory(job, &request->pass, &pass.memory));
  pass.x = operands[0].data;
  pass.cascade.coefficients = operands[1].data;
  pass.out = out;
  if (pass.start) {
    GA_TRY(ga_stage_doubles(job, request->pass.start, states, &pass.start));
  }
  if (request->zero_phase) {
    return there_and_back(job, pass);
  }
  if (!pass.end) {
    return job->device->backend->recurse(job, &pass);
  }
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, states), (void **)&pass.end));
  GA_TRY(job->device->backend->recurse(job, &pass));
  return ga_job_fetch(job, request->pass.end, pass.end, ga_bytes(GA_F64, states));
}

// A cascade of no sections only pads the signal.
ga_status ga_compute_even_filter(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                 void *out) {
  const ga_recursion *shape = work->plan;
  ga_recursion padding = {.x = operands[0].data,
                          .length = shape->length,
                          .channels = shape->channels,
                          .pad = operands[1].length / 2};
  ga_view padded;
  GA_TRY(ga_job_temporary(job, GA_F64, ga_recursion_steps(&padding) * padding.channels, &padded));
  padding.out = padded.data;
  GA_TRY(job->device->backend->recurse(job, &padding));
  ga_convolution plan = {.dtype = GA_F64,
                         .signal = {padded.data, ga_recursion_steps(&padding), padding.channels},
                         .taps = {operands[1].data, operands[1].length, 1},
                         .channels = padding.channels,
                         .first = 2 * padding.pad,
                         .count = padding.length,
                         .out = out};
  return ga_convolve_columns(job, &plan);
}
