#include "ops/elementwise.h"

#include "base/selection.h"
#include "core/backend.h"

// ---- Operators and Math ----

typedef struct {
  ga_expression expression;
  ga_term terms[GA_MAX_ARITY + 1];
  ga_selection recycled[GA_MAX_ARITY];
} one_step;

static void express(ga_elementwise *plan, one_step *step) {
  const ga_op_info *op = &ga_ops[plan->op];
  ga_term *rule = &step->terms[op->arity];
  *rule = (ga_term){.kind = GA_APPLY, .op = plan->op, .guard = GA_NO_NODE};
  for (int i = 0; i < GA_MAX_ARITY; i++) {
    rule->inputs[i] = i < op->arity ? i : GA_NO_NODE;
  }
  for (int i = 0; i < op->arity; i++) {
    step->terms[i] = (ga_term){.kind = GA_INPUT, .operand = i, .layout = plan->layouts[i]};
    if (!plan->layouts[i] && plan->operands[i].length < plan->length) {
      ga_selection_recycle(&step->recycled[i], plan->operands[i].length);
      step->terms[i].layout = &step->recycled[i];
    }
  }
  step->expression = (ga_expression){op->name,       op->family, step->terms, op->arity + 1,
                                     plan->operands, op->arity,  plan->length};
}

ga_status ga_apply(ga_elementwise *plan, ga_array *result, uint32_t *flags) {
  one_step step;
  express(plan, &step);
  return ga_evaluate(&step.expression, result, flags);
}

ga_status ga_outline(ga_elementwise *plan, ga_array *result) {
  one_step step;
  express(plan, &step);
  ga_program program;
  GA_TRY(ga_build_program(NULL, &step.expression, &program));
  result->dtype = ga_program_dtype(&program);
  result->length = plan->length;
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
  return plan->host.data ? ga_job_download(job, &plan->source, plan->host) : GA_OK;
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
