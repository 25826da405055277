// The convolution of whole signals: directly for a short kernel, and otherwise by overlap-add.
#include "core/host.h"
#include "signal/signal.h"

// A longer transform wastes less on the overlap, and a shorter one stays in a nearer cache.
#define SIZE_OVER_TAPS 4
#define LEAST_SIZE 1024

// Outputs whose segments and spectra stay in the CPU's caches from one step to the next.
#define LEAST_STRETCH (1 << 16)

static void choose_segments(ga_convolution *plan) {
  const int64_t taps = plan->taps.length;
  const int64_t wanted =
      ga_smaller(ga_larger(SIZE_OVER_TAPS * taps, LEAST_SIZE), plan->signal.length + taps);
  plan->size = 2;
  while (plan->size < wanted) {
    plan->size *= 2;
  }
  plan->hop = plan->size - taps + 1;
  plan->segments = ga_divide_up(plan->signal.length, plan->hop);
}

static ga_status overlap_add(ga_job *job, ga_convolution *plan) {
  const ga_backend *backend = job->device->backend;
  choose_segments(plan);
  ga_convolution kernel = {.dtype = plan->dtype,
                           .signal = plan->taps,
                           .size = plan->size,
                           .hop = plan->size,
                           .segments = 1};
  ga_buffer *responses = NULL;
  ga_buffer *spectra = NULL;
  GA_TRY(ga_segment_spectra(job, &kernel, &responses));
  GA_TRY(ga_segment_spectra(job, plan, &spectra));

  const ga_transform back = {GA_TO_REAL, 1, {plan->size}, plan->segments * plan->channels};
  const int64_t bins = plan->size / 2 + 1;
  ga_view products = spectra->view;
  ga_view pieces = {plan->pieces, plan->dtype, plan->size * back.batch};
  if (plan->signal.count < plan->channels) {
    GA_TRY(ga_job_temporary(job, products.dtype, bins * back.batch, &products));
    GA_TRY(ga_job_temporary(job, pieces.dtype, pieces.length, &pieces));
  }
  const ga_filtering filtering = {.dtype = plan->dtype,
                                  .bins = bins,
                                  .rows = back.batch,
                                  .input_rows = plan->segments * plan->signal.count,
                                  .rows_for_response = plan->segments,
                                  .response_count = plan->taps.count,
                                  .partitions = 1,
                                  .scale = 1 / (double)plan->size,
                                  .spectra = spectra->view.data,
                                  .responses = responses->view.data,
                                  .out = products.data};
  GA_TRY(backend->filter(job, &filtering));
  GA_TRY(backend->fft(job, &back, products, pieces));
  plan->step = GA_OVERLAP;
  plan->pieces = pieces.data;
  return backend->convolve(job, plan);
}

static ga_columns part_of(ga_columns all, ga_dtype dtype, int64_t channel, int64_t from,
                          int64_t to) {
  const size_t before = ga_bytes(dtype, ga_column_start(all, channel) + from);
  return (ga_columns){(const char *)all.data + before, to - from, 1};
}

// So many outputs of one channel at a time, from the samples that reach them.
static ga_status by_stretches(ga_job *job, const ga_convolution *all, int64_t stretch) {
  const int64_t taps = all->taps.length;
  for (int64_t channel = 0; channel < all->channels; channel++) {
    for (int64_t done = 0; done < all->count; done += stretch) {
      const int64_t first = all->first + done;
      const int64_t count = ga_smaller(stretch, all->count - done);
      const int64_t to = ga_smaller(first + count, all->signal.length);
      // Overlap-add needs a signal that is no shorter than the kernel, even in the tail.
      const int64_t from = ga_larger(ga_smaller(first + 1, to) - taps, 0);
      ga_convolution plan = {.dtype = all->dtype,
                             .signal = part_of(all->signal, all->dtype, channel, from, to),
                             .taps = part_of(all->taps, all->dtype, channel, 0, taps),
                             .channels = 1,
                             .first = first - from,
                             .count = count,
                             .out = (char *)all->out +
                                    ga_bytes(all->dtype, channel * all->count + done)};
      ga_job part = ga_job_part(job);
      GA_TRY(ga_job_end_part(job, &part, overlap_add(&part, &plan)));
      GA_TRY(ga_host_check_interrupt());
    }
  }
  return GA_OK;
}

ga_status ga_convolve_columns(ga_job *job, ga_convolution *plan) {
  // Convolution commutes, so the shorter operand is the kernel.
  if (plan->taps.length > plan->signal.length) {
    const ga_columns longer = plan->taps;
    plan->taps = plan->signal;
    plan->signal = longer;
  }
  plan->step = GA_DIRECT;
  if (plan->taps.length <= GA_DIRECT_TAPS) {
    return job->device->backend->convolve(job, plan);
  }
  // A stretch transforms the kernel anew, so it is many kernels long.
  const int64_t stretch = ga_larger(LEAST_STRETCH, 64 * plan->taps.length);
  const bool is_long = 2 * plan->count >= stretch && plan->count * plan->channels > stretch;
  return ga_is_cpu(job->device) && is_long ? by_stretches(job, plan, stretch)
                                           : overlap_add(job, plan);
}

// A kernel on the host, like a scalar, does not widen f32.
static ga_dtype dtype_of(const ga_operand *operands) {
  const ga_dtype all = ga_promote(operands[0].dtype, operands[1].dtype);
  return ga_part_dtype(operands[1].array ? all : ga_promote_beside(operands[0].dtype, all));
}

static ga_status stage_columns(ga_job *job, const ga_whole_convolution *request, int which,
                               ga_dtype dtype, ga_columns *columns) {
  ga_view view;
  GA_TRY(ga_job_stage_as(job, &request->operands[which], dtype, &view));
  *columns = (ga_columns){view.data, request->rows[which], view.length / request->rows[which]};
  return GA_OK;
}

static ga_status convolve_task(ga_job *job, void *argument) {
  ga_whole_convolution *request = argument;
  ga_convolution plan = {.dtype = dtype_of(request->operands),
                         .channels = request->channels,
                         .first = request->first,
                         .count = request->count};
  ga_view result;
  GA_TRY(
      ga_signal_open_result(job, &request->call, plan.dtype, plan.count * plan.channels, &result));
  if (result.length == 0) {
    return GA_OK;
  }
  plan.out = result.data;
  GA_TRY(stage_columns(job, request, 0, plan.dtype, &plan.signal));
  GA_TRY(stage_columns(job, request, 1, plan.dtype, &plan.taps));
  GA_TRY(ga_convolve_columns(job, &plan));
  return ga_signal_close_result(job, &request->call, result);
}

ga_status ga_convolve(ga_whole_convolution *request, ga_array *result) {
  const ga_work work = {request->call.name, "convolve", convolve_task, request};
  return ga_signal_run(&request->call, work, request->operands, 2, result);
}
