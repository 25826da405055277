// Sorts and order statistics of many runs. All the elements are sorted together, and then stably
// by their runs, which takes the same time however the runs' lengths vary.
#include "cuda/gpu.h"

// Up to this length, comparing every pair is less work than the two sorts.
#define SHORT_RUN 256

static ga_status gather_at(ga_job *job, ga_view x, ga_view positions, ga_view result) {
  const ga_selection selection = {
      .rank = 1, .axes = {{positions.length, 1, x.length, positions.data, GA_I32, false}}};
  return ga_cuda_gather(job, &selection, x, result);
}

static ga_status order_runs(ga_job *job, ga_sorting plan, ga_runs runs, ga_view x, ga_view order) {
  const ga_kernel_file file = {job->device, "runs", x.dtype, 0};
  const int64_t blocks = ga_blocks_for(x.length);
  plan.gives_positions = true;
  if (!runs.starts && runs.length <= SHORT_RUN) {
    void *arguments[] = {&plan, &runs, &x.data, &x.length, &order.data};
    return ga_cuda_run(file, "order_short_runs", blocks, arguments, NULL);
  }
  ga_view by_value;
  ga_view by_run;
  GA_TRY(ga_job_temporary(job, GA_I32, x.length, &by_value));
  GA_TRY(ga_job_temporary(job, GA_I32, x.length, &by_run));
  GA_TRY(ga_cuda_sort(job, plan, x, by_value));
  void *arguments[] = {&runs, &by_value.data, &x.length, &order.data};
  GA_TRY(ga_cuda_run(file, "number_runs", blocks, arguments, NULL));
  GA_TRY(ga_cuda_sort(job, (ga_sorting){.gives_positions = true}, order, by_run));
  return gather_at(job, by_value, by_run, order);
}

ga_status ga_cuda_sort_runs(ga_job *job, ga_sorting plan, ga_runs runs, ga_view x, ga_view result) {
  if (plan.gives_positions) {
    return order_runs(job, plan, runs, x, result);
  }
  ga_view order;
  GA_TRY(ga_job_temporary(job, GA_I32, x.length, &order));
  GA_TRY(order_runs(job, plan, runs, x, order));
  return gather_at(job, x, order, result);
}

ga_status ga_cuda_select_runs(ga_job *job, ga_runs runs, ga_view x, ga_view ranks, ga_view result) {
  const ga_kernel_file file = {job->device, "runs", x.dtype, 0};
  int64_t each = result.length / runs.count;
  ga_view order;
  GA_TRY(ga_job_temporary(job, GA_I32, x.length, &order));
  GA_TRY(order_runs(job, (ga_sorting){0}, runs, x, order));
  void *arguments[] = {&runs,         &x.data, &order.data, &ranks.data,
                       &ranks.length, &each,   &result.data};
  return ga_cuda_run(file, "take_ranks", ga_blocks_for(result.length), arguments, NULL);
}
