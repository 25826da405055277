// Short-time transforms, their inverse and their mean power, a batch of frames at a time.
#include "core/host.h"
#include "signal/signal.h"

// Samples in a batch: what stays in the CPU's caches, and what fills a GPU.
#define CPU_BATCH ((int64_t)1 << 17)
#define GPU_BATCH ((int64_t)1 << 24)

static int64_t frames_in_batch(const ga_job *job, const ga_framing *all) {
  const int64_t samples = ga_is_cpu(job->device) ? CPU_BATCH : GPU_BATCH;
  return ga_smaller(ga_larger(samples / all->size, 2), all->count);
}

static ga_status run_step(ga_job *job, ga_framing batch, ga_framing_step step) {
  batch.step = step;
  return job->device->backend->frames(job, &batch);
}

// A part of its own, since a transform's working memory is not needed after it.
static ga_status transform_batch(ga_job *job, const ga_framing *batch, ga_direction direction) {
  const ga_transform transform = {direction, 1, {batch->size}, batch->count};
  const ga_view pieces = {batch->pieces, GA_F64, batch->size * batch->count};
  const ga_view spectra = {batch->spectra, GA_C128, ga_frame_bins(batch) * batch->count};
  const bool forward = direction == GA_FROM_REAL;
  ga_job part = ga_job_part(job);
  const ga_status status = job->device->backend->fft(&part, &transform, forward ? pieces : spectra,
                                                     forward ? spectra : pieces);
  GA_TRY(ga_job_end_part(job, &part, status));
  return ga_host_check_interrupt();
}

static ga_status analyse(ga_job *job, const ga_framing *all) {
  const int64_t most = frames_in_batch(job, all);
  const int64_t bins = ga_frame_bins(all);
  ga_framing batch = *all;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, most * all->size), (void **)&batch.pieces));
  if (all->step == GA_ADD_POWER) {
    GA_TRY(ga_job_scratch(job, ga_bytes(GA_C128, most * bins), (void **)&batch.spectra));
  }
  for (batch.first = 0; batch.first < all->count; batch.first += most) {
    batch.count = ga_smaller(most, all->count - batch.first);
    if (all->step == GA_CUT_FRAMES) {
      batch.spectra = all->out + 2 * batch.first * bins;
    }
    GA_TRY(run_step(job, batch, GA_CUT_FRAMES));
    GA_TRY(transform_batch(job, &batch, GA_FROM_REAL));
    if (all->step == GA_ADD_POWER) {
      GA_TRY(run_step(job, batch, GA_ADD_POWER));
    }
  }
  return GA_OK;
}

// Frames are joined by whole channels: as many as make a batch, or one in several batches.
static ga_status synthesise(ga_job *job, const ga_framing *all) {
  const int64_t most = frames_in_batch(job, all);
  const int64_t joined = ga_larger(most / all->frames, 1) * all->frames;
  ga_framing group = *all;
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, joined * all->size), (void **)&group.pieces));
  GA_TRY(
      ga_job_scratch(job, ga_bytes(GA_C128, most * ga_frame_bins(all)), (void **)&group.spectra));
  for (group.first = 0; group.first < all->count; group.first += joined) {
    group.count = ga_smaller(joined, all->count - group.first);
    for (int64_t done = 0; done < group.count; done += most) {
      ga_framing batch = group;
      batch.first += done;
      batch.count = ga_smaller(most, group.count - done);
      batch.pieces += done * all->size;
      GA_TRY(run_step(job, batch, GA_COPY_SPECTRA));
      GA_TRY(transform_batch(job, &batch, GA_TO_REAL));
    }
    GA_TRY(run_step(job, group, GA_JOIN_FRAMES));
  }
  return GA_OK;
}

ga_status ga_compute_frames(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                            void *out) {
  ga_framing all = *(const ga_framing *)work->plan;
  all.signal = operands[0].data;
  all.window = operands[1].data;
  all.out = out;
  return all.step == GA_JOIN_FRAMES ? synthesise(job, &all) : analyse(job, &all);
}
