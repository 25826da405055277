// Surveys numeric subscripts, compacts masks and flattens matrix subscripts. The host waits for
// each, since it must know the result's size or refuse a bad subscript.
#include "cuda/gpu.h"

// The least of the mask that is worth a warp.
#define LEAST_SHARE 1024

static ga_status launch(ga_device *device, ga_dtype dtype, const char *name, int64_t blocks,
                        void **arguments, uint32_t *flags) {
  return ga_cuda_run((ga_kernel_file){device, "subscripts", dtype, 0}, name, blocks, arguments,
                     flags);
}

ga_status ga_cuda_survey(ga_job *job, ga_view subscripts, ga_survey *survey) {
  void *found = NULL;
  GA_TRY(ga_cuda_zeros(job, sizeof *survey / sizeof(uint32_t), &found));
  void *arguments[] = {&subscripts.data, &subscripts.length, &found};
  const int64_t threads = ga_divide_up(subscripts.length, LEAST_SHARE / GA_WARP);
  GA_TRY(launch(job->device, subscripts.dtype, "survey", ga_blocks_for(threads), arguments, NULL));
  return ga_cuda_download(job->device, survey, found, sizeof *survey);
}

// Each warp counts a stretch of the mask, one block turns the counts into starting places, and
// each warp then writes its stretch's positions.
ga_status ga_cuda_compact(ga_job *job, ga_view mask, ga_view *positions, bool *has_na) {
  ga_device *device = job->device;
  const ga_dtype dtype = ga_position_dtype(mask.length);
  ga_kernel writer;
  GA_TRY(
      ga_cuda_find((ga_kernel_file){device, "subscripts", dtype, 0}, "write_positions", &writer));
  const int64_t most = writer.resident * (GA_BLOCK / GA_WARP);
  int64_t stretch = ga_divide_up(ga_divide_up(mask.length, most), LEAST_SHARE) * LEAST_SHARE;
  int64_t stretches = ga_divide_up(mask.length, stretch);
  const int64_t blocks = ga_blocks_for(stretches * GA_WARP);

  // One tally for each stretch, then one for the whole mask.
  void *scratch = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)(stretches + 1) * sizeof(ga_tally), &scratch));
  const ga_tally *tallies = scratch;
  void *count_arguments[] = {&mask.data, &mask.length, &stretch, &scratch};
  GA_TRY(launch(device, dtype, "count_mask", blocks, count_arguments, NULL));
  void *scan_arguments[] = {&scratch, &stretches};
  GA_TRY(launch(device, dtype, "scan_tallies", 1, scan_arguments, NULL));
  ga_tally total;
  GA_TRY(ga_cuda_download(device, &total, tallies + stretches, sizeof total));

  *has_na = total.missing > 0;
  GA_TRY(ga_job_temporary(job, dtype, total.kept, positions));
  void *write_arguments[] = {&mask.data, &mask.length, &stretch, &scratch, &positions->data};
  return ga_cuda_launch(writer, blocks, write_arguments, NULL);
}

ga_status ga_cuda_flatten(ga_job *job, ga_view matrix, ga_view extents, ga_view result) {
  int rank = (int)extents.length;
  void *arguments[] = {&matrix.data, &result.length, &extents.data,
                       &rank,        &result.data,   &ga_state_of(job->device)->flags};
  return launch(job->device, matrix.dtype, "flatten", ga_blocks_for(result.length), arguments,
                &job->flags);
}
