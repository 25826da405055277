// Transposes, which a product takes in place of computing them.
#include "core/backend.h"
#include "fusion/pending.h"

static ga_status transpose_task(ga_job *job, void *argument) {
  const ga_transposing *plan = argument;
  const ga_operand *source = &plan->source;
  ga_view result;
  if (source->length == 0 || plan->rows == 1 || plan->rows == source->length) {
    return ga_job_copy_result(job, source, source->dtype, &result);
  }
  ga_view x;
  GA_TRY(ga_job_stage(job, source, &x));
  GA_TRY(ga_job_result(job, x.dtype, x.length, &result));
  return job->device->backend->transpose(job, plan->rows, x, result);
}

static ga_operation operation_for(ga_transposing *plan) {
  return (ga_operation){.name = "t",
                        .family = "transpose",
                        .operands = &plan->source,
                        .operand_count = 1,
                        .task = transpose_task,
                        .plan = plan};
}

ga_status ga_run_transpose(ga_step *step, ga_array *result) {
  ga_transposing plan = {step->recipe.operands[0], step->transposed_rows};
  ga_operation operation = operation_for(&plan);
  operation.purpose = GA_SETTLES;
  operation.placed = (ga_placement){step->pending.device, step->pending.reason, true};
  operation.row = step->row;
  return ga_run(&operation, result);
}

// Transposes of transposes would otherwise keep each other alive.
static bool can_link(const ga_transposing *plan) {
  const ga_array *source = plan->source.array;
  return source && source->version && !source->version->pending && plan->rows > 1 &&
         plan->rows < source->length && ga_bytes(source->dtype, source->length) > GA_SMALL_BYTES;
}

static ga_status link(const ga_transposing *plan, ga_placement where, ga_array *result) {
  const ga_recipe recipe = {.name = "t",
                            .family = "transpose",
                            .kind = GA_INPUT,
                            .length = plan->source.length,
                            .operand_count = 1,
                            .operands = {plan->source}};
  GA_TRY(ga_step_create(&recipe, ga_pending_at(where), plan->source.dtype, false, result));
  ((ga_step *)result->version->pending)->transposed_rows = plan->rows;
  return GA_OK;
}

// Where it may not wait it is computed now, but is linked all the same.
static ga_status make_linked(ga_transposing *plan, ga_array *made) {
  ga_operation operation = operation_for(plan);
  ga_placement where;
  GA_TRY(ga_choose_place(&operation, &where));
  GA_TRY(link(plan, where, made));
  if (ga_may_defer(where)) {
    return ga_announce(made);
  }
  ga_array computed = {0};
  GA_TRY(ga_run(&operation, &computed));
  ga_buffer_release(made->version->buffer);
  made->version->buffer = ga_buffer_retain(computed.version->buffer);
  made->route = computed.route;
  ga_array_clear(&computed);
  return GA_OK;
}

ga_status ga_make_transpose(ga_transposing plan, ga_array *result) {
  uint32_t flags = 0;
  GA_TRY(plan.source.array ? ga_settle(plan.source.array, &flags) : GA_OK);
  if (!can_link(&plan)) {
    ga_operation operation = operation_for(&plan);
    return ga_run(&operation, result);
  }
  ga_array made = {0};
  const ga_status status = make_linked(&plan, &made);
  if (status == GA_OK) {
    ga_array_share(result, &made);
  }
  ga_array_clear(&made);
  return status;
}

bool ga_take_transposed(ga_operand *operand, int64_t rows, ga_step **held) {
  const ga_version *version = operand->array ? operand->array->version : NULL;
  ga_step *step = version ? (ga_step *)version->pending : NULL;
  if (!step || step->transposed_rows == 0 || step->transposed_rows != rows) {
    return false;
  }
  step->holders++;
  step->passes++;
  *held = step;
  *operand = step->recipe.operands[0];
  return true;
}
