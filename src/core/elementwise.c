#include "core/elementwise.h"

#include "core/backend.h"
#include "core/selection.h"

// ---- Operators and Math ----

static bool is_host_scalar(const ga_operand *operand) {
  return !operand->array && operand->length == 1;
}

static double scalar_value(const ga_operand *operand) {
  return ga_load(operand->host, operand->dtype, 0);
}

// A host scalar does not widen f32.
static ga_dtype promoted_dtype(const ga_operand *operands, int count) {
  ga_dtype all = GA_LGL;
  ga_dtype arrays = GA_LGL;
  for (int i = 0; i < count; i++) {
    all = ga_promote(all, operands[i].dtype);
    arrays = is_host_scalar(&operands[i]) ? arrays : ga_promote(arrays, operands[i].dtype);
  }
  return arrays == GA_F32 ? GA_F32 : all;
}

static ga_status add_operand(ga_job *job, const ga_elementwise *plan, int i, ga_program *program,
                             ga_selection *recycled, int *node) {
  const ga_operand *operand = &plan->operands[i];
  if (is_host_scalar(operand)) {
    const ga_dtype promoted = promoted_dtype(plan->operands, ga_ops[plan->op].arity);
    const ga_dtype dtype = ga_operand_dtype(plan->op, promoted);
    *node = ga_program_constant(program, scalar_value(operand), dtype);
    return GA_OK;
  }
  ga_view view;
  GA_TRY(ga_job_stage(job, operand, &view));
  const ga_selection *layout = plan->layouts[i];
  if (!layout && view.length < plan->length) {
    ga_selection_recycle(recycled, view.length);
    layout = recycled;
  }
  *node = ga_program_input(program, view, layout);
  return GA_OK;
}

static bool is_square(const ga_elementwise *plan) {
  const ga_operand *power = &plan->operands[1];
  return plan->op == GA_OP_power && is_host_scalar(power) && scalar_value(power) == 2;
}

static ga_status apply_task(ga_job *job, void *argument) {
  const ga_elementwise *plan = argument;
  ga_program program;
  ga_program_start(&program);
  ga_selection recycled[2];
  int first = 0;
  GA_TRY(add_operand(job, plan, 0, &program, &recycled[0], &first));
  int second = first;
  if (is_square(plan)) {
    // The commonest power by far, and as a product it vectorises.
    const ga_dtype dtype = ga_operand_dtype(GA_OP_power, program.nodes[first].dtype);
    first = ga_program_cast(&program, first, dtype);
    ga_program_apply(&program, GA_OP_multiply, first, first);
  } else {
    if (ga_ops[plan->op].arity == 2) {
      GA_TRY(add_operand(job, plan, 1, &program, &recycled[1], &second));
    }
    ga_program_apply(&program, plan->op, first, second);
  }
  ga_view result;
  GA_TRY(ga_job_result(job, program.nodes[program.count - 1].dtype, plan->length, &result));
  return plan->length == 0 ? GA_OK : job->device->backend->map(job, &program, result);
}

ga_status ga_apply(ga_elementwise *plan, ga_array *result, uint32_t *flags) {
  const ga_op_info *op = &ga_ops[plan->op];
  ga_operation operation = {.name = op->name,
                            .family = op->family,
                            .operands = plan->operands,
                            .operand_count = op->arity,
                            .task = apply_task,
                            .plan = plan};
  GA_TRY(ga_run(&operation, result));
  *flags = operation.flags;
  return GA_OK;
}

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
  return ga_job_fill(job, plan->value, result);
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
  return plan->host.data ? ga_job_download(job, &plan->source, plan->host) : GA_OK;
}

ga_status ga_read(ga_array *array, const char *name, ga_purpose purpose, ga_view host) {
  reading plan = {ga_array_operand(array), host};
  ga_operation operation = {.name = name,
                            .family = "read",
                            .purpose = purpose,
                            .operands = &plan.source,
                            .operand_count = 1,
                            .task = read_task,
                            .plan = &plan};
  return ga_run(&operation, NULL);
}
