#include "cuda/gpu.h"
#include "shared/matching.h"

// Elements for each thread that counts, to set against its block's work on the bins.
#define COUNTED_SHARE 64

ga_status ga_cuda_tabulate(ga_job *job, ga_view bins, ga_view result) {
  const ga_kernel_file file = {job->device, "groups", GA_I32, 0};
  void *arguments[] = {&bins.data, &bins.length, &result.length, &result.data};
  const int64_t blocks = ga_blocks_for(ga_divide_up(bins.length, COUNTED_SHARE));
  return ga_cuda_run(file, "tabulate", blocks, arguments, NULL);
}

// Atomic additions would not repeat bit for bit, so the rows are sorted by group first.
ga_status ga_cuda_reduce_groups(ga_job *job, const ga_reduction *plan, ga_view x, ga_view codes,
                                ga_view result) {
  const ga_kernel_file file = {job->device, "groups", x.dtype,
                               (int)ga_accumulator_of(plan->reducer)};
  int64_t groups = plan->inner;
  ga_view order;
  ga_view starts;
  GA_TRY(ga_job_temporary(job, GA_I32, codes.length, &order));
  GA_TRY(ga_job_temporary(job, GA_I32, groups + 1, &starts));
  const ga_sorting by_code = {.missing_first = true, .gives_positions = true};
  GA_TRY(ga_cuda_sort(job, by_code, codes, order));
  void *to_search[] = {&codes.data, &order.data, &codes.length, &groups, &starts.data};
  GA_TRY(ga_cuda_run(file, "find_starts", ga_blocks_for(starts.length), to_search, NULL));

  int64_t parts = ga_cuda_parts(job->device, result.length, plan->length / groups, GA_WARP);
  void *partials = NULL;
  GA_TRY(ga_job_scratch(job, (size_t)(result.length * parts) * sizeof(ga_partial), &partials));
  void *to_reduce[] = {(void *)plan, &x.data, &order.data, &starts.data, &parts, &partials};
  const int64_t blocks = ga_blocks_for(result.length * parts * GA_WARP);
  GA_TRY(ga_cuda_run(file, "reduce_groups", blocks, to_reduce, NULL));
  const ga_reduction finishing = ga_finishing_groups(*plan);
  return ga_cuda_merge_partials(job, &finishing, partials, parts, result);
}

ga_status ga_cuda_locate(ga_job *job, ga_view breaks, ga_view x, ga_view result) {
  const ga_kernel_file file = {job->device, "groups", GA_I32, 0};
  void *arguments[] = {&breaks.data, &breaks.length, &x.data, &x.length, &result.data};
  return ga_cuda_run(file, "locate", ga_blocks_for(x.length), arguments, NULL);
}

ga_status ga_cuda_match(ga_job *job, ga_view table, ga_view x, ga_view result) {
  const ga_kernel_file file = {job->device, "groups", x.dtype, 0};
  int bits = ga_slot_bits(table.length);
  void *slots = NULL;
  GA_TRY(ga_cuda_zeros(job, (int64_t)1 << bits, &slots));
  void *to_insert[] = {&table.data, &table.length, &slots, &bits};
  GA_TRY(ga_cuda_run(file, "insert_keys", ga_blocks_for(table.length), to_insert, NULL));
  void *to_find[] = {&table.data, &slots, &bits, &x.data, &x.length, &result.data};
  return ga_cuda_run(file, "find_keys", ga_blocks_for(x.length), to_find, NULL);
}

ga_status ga_cuda_nearest(ga_job *job, ga_view x, ga_view centres, ga_view result) {
  const ga_kernel_file file = {job->device, "groups", GA_F64, 0};
  int64_t columns = x.length / result.length;
  int64_t count = centres.length / columns;
  void *arguments[] = {&x.data, &result.length, &columns, &centres.data, &count, &result.data};
  return ga_cuda_run(file, "nearest", ga_blocks_for(result.length), arguments, NULL);
}
