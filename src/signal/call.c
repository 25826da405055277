#include "signal/signal.h"

ga_status ga_signal_run(ga_signal_call *call, ga_work work, ga_operand *operands, int count,
                        ga_array *result) {
  ga_operation operation = {.name = work.name,
                            .family = work.family,
                            .offload = call->offload,
                            .reserve = call->reserve,
                            .operands = operands,
                            .operand_count = count,
                            .task = work.task,
                            .plan = work.plan};
  return ga_run(&operation, result);
}

ga_status ga_signal_open_result(ga_job *job, ga_signal_call *call, ga_dtype dtype, int64_t length,
                                ga_view *view) {
  call->route = job->route;
  if (!call->host_result) {
    return ga_job_result(job, dtype, length, view);
  }
  *view = (ga_view){call->host_result, dtype, length};
  ga_cpu_backend.prepare_memory(view->data, ga_bytes(dtype, length));
  return ga_is_cpu(job->device) ? GA_OK : ga_job_temporary(job, dtype, length, view);
}

ga_status ga_signal_close_result(ga_job *job, const ga_signal_call *call, ga_view view) {
  if (!call->host_result || ga_is_cpu(job->device)) {
    return GA_OK;
  }
  return ga_job_fetch(job, call->host_result, view.data, ga_bytes(view.dtype, view.length));
}

static ga_status wide_task(ga_job *job, void *argument) {
  ga_wide_work *work = argument;
  const ga_dtype wide = work->gives_complex ? GA_C128 : GA_F64;
  const ga_dtype narrow = work->gives_complex ? GA_C64 : GA_F32;
  const bool single = ga_is_single(work->operands[0].dtype);
  ga_view result;
  GA_TRY(ga_signal_open_result(job, &work->call, single ? narrow : wide, work->length, &result));
  if (result.length == 0) {
    return GA_OK;
  }
  ga_view staged[2];
  GA_TRY(ga_job_stage_as(job, &work->operands[0], work->reads_complex ? GA_C128 : GA_F64, staged));
  GA_TRY(ga_job_stage_as(job, &work->operands[1], GA_F64, staged + 1));
  ga_view out = result;
  if (single) {
    GA_TRY(ga_job_temporary(job, wide, result.length, &out));
  }
  GA_TRY(work->compute(job, work, staged, out.data));
  if (single) {
    GA_TRY(ga_job_cast(job, out, result));
  }
  return ga_signal_close_result(job, &work->call, result);
}

ga_status ga_run_wide(ga_wide_work *work, ga_array *result) {
  const ga_work task = {work->call.name, work->family, wide_task, work};
  return ga_signal_run(&work->call, task, work->operands, 2, result);
}

ga_status ga_stage_doubles(ga_job *job, const double *host, int64_t count, const double **staged) {
  const ga_operand operand = ga_host_operand(host, GA_F64, count);
  ga_view view;
  GA_TRY(ga_job_stage(job, &operand, &view));
  *staged = view.data;
  return GA_OK;
}
