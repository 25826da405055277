// Convolution block by block: overlap-save, with the response in partitions of one block.
//
// A block writes only the slots of the two rings that it replaces, which it does not itself need.
// So it can be run again after any failure, and takes effect when the count of blocks moves on.
#include <string.h>

#include "base/selection.h"
#include "signal/signal.h"

static int64_t partitions_of(const ga_stream *stream) {
  return ga_divide_up(stream->responses.length, stream->block_size);
}

static int64_t slot_length(const ga_stream *stream) {
  return (stream->block_size + 1) * stream->channels;
}

static void keep(ga_buffer **kept, ga_buffer *buffer) {
  ga_buffer_release(*kept);
  *kept = ga_buffer_retain(buffer);
}

void ga_node_cache_clear(void *record) {
  ga_node_cache *cache = record;
  ga_reserve_clear(&cache->reserve);
  ga_buffer_release(cache->responses[0]);
  ga_buffer_release(cache->responses[1]);
  ga_buffer_release(cache->history);
}

static ga_status transform_responses(ga_job *job, const ga_stream *stream, ga_buffer **kept) {
  ga_convolution plan = {.dtype = GA_F64,
                         .signal = stream->responses,
                         .size = 2 * stream->block_size,
                         .hop = stream->block_size,
                         .segments = partitions_of(stream)};
  const ga_operand samples =
      ga_host_operand(plan.signal.data, GA_F64, plan.signal.length * plan.signal.count);
  ga_view staged;
  GA_TRY(ga_job_stage(job, &samples, &staged));
  plan.signal.data = staged.data;
  ga_buffer *spectra = NULL;
  GA_TRY(ga_segment_spectra(job, &plan, &spectra));
  keep(kept, spectra);
  return GA_OK;
}

static ga_status stage_responses(ga_job *job, const ga_stream *stream, const void **spectra) {
  ga_buffer **kept = &stream->cache->responses[!ga_is_cpu(job->device)];
  if (!*kept || (*kept)->device != job->device) {
    // A part of its own, whose working memory does not stay in the reserve.
    ga_job part = ga_job_part(job);
    const ga_status status = transform_responses(&part, stream, kept);
    ga_job_end_part(job, &part, status);
    GA_TRY(status);
  }
  *spectra = (*kept)->view.data;
  return GA_OK;
}

// A GPU is sent the slots of the blocks that ran elsewhere.
static ga_status stage_history(ga_job *job, const ga_stream *stream, ga_c128 **history) {
  *history = stream->history;
  if (ga_is_cpu(job->device)) {
    return GA_OK;
  }
  ga_node_cache *cache = stream->cache;
  const int64_t done = (int64_t)*stream->blocks;
  const int64_t slots = partitions_of(stream);
  const int64_t length = slot_length(stream);
  int64_t missed = ga_smaller(done - cache->copied, slots);
  if (!cache->history || cache->history->device != job->device) {
    ga_buffer *fresh = NULL;
    GA_TRY(ga_job_allocate(job, GA_C128, slots * length, &fresh));
    keep(&cache->history, fresh);
    cache->copied = -slots;
    missed = slots;
  }
  *history = cache->history->view.data;
  while (missed > 0) {
    const int64_t slot = (done + slots - missed) % slots;
    const int64_t count = ga_smaller(missed, slots - slot);
    GA_TRY(ga_job_upload(job, *history + slot * length, stream->history + slot * length,
                         ga_bytes(GA_C128, count * length)));
    missed -= count;
  }
  cache->copied = done;
  return GA_OK;
}

ga_status ga_check_block(const double *samples, int64_t size, int64_t channels) {
  for (int64_t i = 0; i < size * channels; i++) {
    if (!ga_is_finite(samples[i])) {
      return ga_fail(GA_BAD_ARGUMENT,
                     "`block` has NA, NaN or an infinity at sample %lld of channel %lld; a stream "
                     "needs finite samples",
                     (long long)(i % size + 1), (long long)(i / size + 1));
    }
  }
  return GA_OK;
}

// Notes the block, and gives each channel's last two blocks on the job's device.
static ga_status stage_windows(ga_job *job, const ga_stream *stream, ga_view *windows) {
  const int64_t size = stream->block_size;
  const int64_t length = stream->block.length;
  const int64_t parity = (int64_t)*stream->blocks % 2;
  double *current = stream->recent + parity * length;
  const double *previous = stream->recent + (1 - parity) * length;
  GA_TRY(ga_job_download(job, &stream->block, (ga_view){current, GA_F64, length}));
  GA_TRY(ga_check_block(current, size, stream->channels));
  double *joined = NULL;
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_F64, 2 * length), (void **)&joined));
  for (int64_t start = 0; start < length; start += size) {
    memcpy(joined + 2 * start, previous + start, ga_bytes(GA_F64, size));
    memcpy(joined + 2 * start + size, current + start, ga_bytes(GA_F64, size));
  }
  const ga_operand host = ga_host_operand(joined, GA_F64, 2 * length);
  return ga_job_stage(job, &host, windows);
}

// The first half of each window has wrapped around.
static ga_status keep_second_halves(ga_job *job, ga_stream *stream, ga_view windows) {
  const int64_t size = stream->block_size;
  ga_selection halves;
  ga_selection_start(&halves);
  GA_TRY(ga_selection_add(&halves, (ga_axis){.count = size, .stride = 1}));
  GA_TRY(ga_selection_add(&halves,
                          (ga_axis){.count = windows.length / (2 * size), .stride = 2 * size}));
  windows.data = (double *)windows.data + size;
  ga_view result;
  GA_TRY(ga_signal_open_result(job, &stream->call, ga_part_dtype(stream->block.dtype),
                               windows.length / 2, &result));
  ga_program program;
  ga_program_start(&program);
  ga_program_cast(&program, ga_program_input(&program, windows, &halves), result.dtype);
  GA_TRY(job->device->backend->map(job, &program, result));
  return ga_signal_close_result(job, &stream->call, result);
}

static ga_status stream_task(ga_job *job, void *argument) {
  ga_stream *stream = argument;
  const ga_backend *backend = job->device->backend;
  const int64_t size = 2 * stream->block_size;
  ga_filtering filtering = {.dtype = GA_F64,
                            .bins = stream->block_size + 1,
                            .rows = ga_larger(stream->channels, stream->responses.count),
                            .input_rows = stream->channels,
                            .rows_for_response = 1,
                            .response_count = stream->responses.count,
                            .partitions = partitions_of(stream),
                            .newest = (int64_t)*stream->blocks % partitions_of(stream),
                            .scale = 1 / (double)size};
  ga_view windows;
  ga_view sums;
  ga_view filtered;
  ga_c128 *history = NULL;
  GA_TRY(stage_windows(job, stream, &windows));
  GA_TRY(stage_responses(job, stream, &filtering.responses));
  GA_TRY(stage_history(job, stream, &history));
  GA_TRY(ga_job_temporary(job, GA_C128, filtering.bins * filtering.rows, &sums));
  GA_TRY(ga_job_temporary(job, GA_F64, size * filtering.rows, &filtered));
  filtering.spectra = history;
  filtering.out = sums.data;

  const int64_t newest = filtering.newest * slot_length(stream);
  const ga_view spectrum = {history + newest, GA_C128, slot_length(stream)};
  GA_TRY(backend->fft(job, &(ga_transform){GA_FROM_REAL, 1, {size}, stream->channels}, windows,
                      spectrum));
  GA_TRY(backend->filter(job, &filtering));
  GA_TRY(backend->fft(job, &(ga_transform){GA_TO_REAL, 1, {size}, filtering.rows}, sums, filtered));
  GA_TRY(keep_second_halves(job, stream, filtered));
  if (ga_is_cpu(job->device)) {
    return GA_OK;
  }
  return ga_job_fetch(job, stream->history + newest, spectrum.data,
                      ga_bytes(GA_C128, spectrum.length));
}

ga_status ga_stream_process(ga_stream *stream, ga_array *result) {
  const ga_work work = {stream->call.name, "convolve", stream_task, stream};
  GA_TRY(ga_signal_run(&stream->call, work, &stream->block, 1, result));
  *stream->blocks += !stream->is_part;
  if (stream->call.route.reason == GA_NO_REASON) {
    stream->cache->copied = (int64_t)*stream->blocks;
  }
  return GA_OK;
}
