// The entry point for a user's own node, whose two functions the router runs as one task.
#include "r/glue.h"

typedef struct {
  SEXP node;
  SEXP block;
  ga_r_function runner;
  SEXP outcome; // a list of one: what the runner gave
} own_call;

static SEXP call_runner(void *argument) {
  const own_call *call = argument;
  return SET_VECTOR_ELT(call->outcome, 0, ga_r_call(call->runner, call->node, call->block));
}

// A runner gives a list of the node's value, or an error of its GPU function.
static ga_status own_task(ga_job *job, void *argument) {
  own_call *call = argument;
  const bool on_cpu = ga_is_cpu(job->device);
  call->runner = on_cpu ? GA_R_run_cpu_function : GA_R_run_gpu_function;
  const uint64_t earlier = ga_device_failures.count;
  GA_TRY(ga_r_guarded(call_runner, call));
  SEXP outcome = VECTOR_ELT(call->outcome, 0);
  if (Rf_inherits(outcome, "error")) {
    const ga_status status =
        Rf_inherits(outcome, "gpuarray_memory") ? GA_NO_MEMORY : GA_UNSUPPORTED;
    return ga_fail(job->device->lost ? GA_LOST : status, "the node's `gpu` function failed");
  }
  // Its own operations fell back, and it has the answer. Running it again could repeat a block.
  if (!on_cpu && ga_device_failures.count != earlier) {
    job->route = (ga_route){"cpu", job->route.family, ga_device_failures.latest, 0};
  }
  return GA_OK;
}

SEXP ga_call_own_block(SEXP node, SEXP work, SEXP block, SEXP manager) {
  own_call call = {.node = node, .block = block, .outcome = PROTECT(Rf_allocVector(VECSXP, 1))};
  SEXP resident = ga_r_resident(block);
  ga_operand operand = resident ? ga_r_any_operand(block) : (ga_operand){0};
  ga_operation operation = {.name = "dsp_process",
                            .family = "node",
                            .purpose = GA_DELEGATES,
                            .offload = ga_r_offload(manager, node, Rf_asReal(work)),
                            .operands = &operand,
                            .operand_count = 1,
                            .task = own_task,
                            .plan = &call};
  ga_r_read_options();
  ga_r_check(ga_run(&operation, NULL));
  UNPROTECT(1);
  return VECTOR_ELT(VECTOR_ELT(call.outcome, 0), 0);
}
