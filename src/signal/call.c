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
