#include "ops/elementwise.h"

#include "base/selection.h"
#include "core/backend.h"

// ---- Conversion ----

typedef struct {
  const ga_conversion *plan;
  ga_operand operands[2]; // the source, then any array to be beside
} converting;

static ga_status convert_task(ga_job *job, void *argument) {
  const converting *work = argument;
  const ga_conversion *plan = work->plan;
  const ga_operand *source = &work->operands[0];
  if (plan->labels_host && !source->array) {
    job->route.place = "host";
  }
  ga_view result;
  GA_TRY(ga_job_result(job, plan->dtype, plan->length, &result));
  if (!plan->layout || plan->length == 0) {
    return ga_job_transfer(job, source, result);
  }
  ga_view view;
  GA_TRY(ga_job_stage_as(job, source, plan->dtype, &view));
  ga_program program;
  ga_program_start(&program);
  ga_program_input(&program, view, plan->layout);
  return job->device->backend->map(job, &program, result);
}

ga_status ga_convert(const ga_conversion *plan, ga_array *result, uint32_t *flags) {
  const bool only_casts = plan->source.array && !plan->layout && !plan->device && !plan->beside &&
                          plan->length == plan->source.length && plan->dtype != plan->source.dtype;
  if (only_casts) {
    const ga_recipe cast = {.name = plan->name,
                            .family = plan->family,
                            .kind = GA_APPLY,
                            .op = ga_cast_op(plan->dtype),
                            .length = plan->length,
                            .operand_count = 1,
                            .operands = {plan->source}};
    return ga_make(&cast, result, flags, NULL);
  }
  converting work = {.plan = plan, .operands = {plan->source}};
  if (plan->beside) {
    work.operands[1] = ga_array_operand(plan->beside);
  }
  ga_operation operation = {.name = plan->name,
                            .family = plan->family,
                            .device = plan->device,
                            .operands = work.operands,
                            .operand_count = plan->beside ? 2 : 1,
                            .task = convert_task,
                            .plan = &work};
  GA_TRY(ga_run(&operation, result));
  *flags = operation.flags;
  return GA_OK;
}

// ---- Creation ----

static ga_status create_task(ga_job *job, void *argument) {
  const ga_creation *plan = argument;
  ga_view result;
  GA_TRY(ga_job_result(job, plan->dtype, plan->length, &result));
  if (plan->draws && plan->length > 0) {
    return job->device->backend->random(job, plan->draws, result);
  }
  return ga_job_fill_complex(job, plan->value, result);
}

ga_status ga_create(const ga_creation *plan, ga_array *result) {
  ga_operand beside = plan->beside ? ga_array_operand(plan->beside) : (ga_operand){0};
  ga_operation operation = {.name = plan->name,
                            .family = plan->draws ? "random" : "fill",
                            .device = plan->device,
                            .operands = &beside,
                            .operand_count = plan->beside ? 1 : 0,
                            .task = create_task,
                            .plan = (void *)plan};
  return ga_run(&operation, result);
}

// ---- Reading ----

typedef struct {
  ga_operand source;
  ga_view host;
} reading;

static ga_status read_task(ga_job *job, void *argument) {
  const reading *plan = argument;
  if (!plan->host.data) {
    return GA_OK;
  }
  ga_cpu_backend.prepare_memory(plan->host.data, ga_bytes(plan->host.dtype, plan->host.length));
  return ga_job_download(job, &plan->source, plan->host);
}

ga_status ga_read(ga_array *array, ga_reading why, ga_view host) {
  reading plan = {ga_array_operand(array), host};
  ga_operation operation = {.name = why.name,
                            .family = why.family,
                            .purpose = why.purpose,
                            .operands = &plan.source,
                            .operand_count = 1,
                            .task = read_task,
                            .plan = &plan};
  return ga_run(&operation, NULL);
}
