#include "ops/arrange.h"

#include "base/selection.h"
#include "core/backend.h"
#include "fusion/pending.h"

typedef struct {
  ga_operand source;
  const ga_selection *order;
  int64_t size;
} moving;

static ga_status rearrange_task(ga_job *job, void *argument) {
  const moving *plan = argument;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &plan->source, &x));
  GA_TRY(ga_job_result(job, x.dtype, plan->size, &result));
  return plan->size == 0 ? GA_OK : job->device->backend->gather(job, plan->order, x, result);
}

ga_status ga_rearrange(const char *name, ga_operand source, const ga_selection *order,
                       int64_t length, ga_array *result) {
  if (ga_worth_viewing(&source, order, length)) {
    const ga_recipe view = {.name = name,
                            .family = "gather",
                            .kind = GA_INPUT,
                            .length = length,
                            .operand_count = 1,
                            .operands = {source},
                            .layouts = {order}};
    uint32_t flags = 0;
    return ga_make(&view, result, &flags, NULL);
  }
  moving plan = {source, order, length};
  return ga_perform((ga_work){name, "gather", rearrange_task, &plan}, &plan.source, 1, result,
                    NULL);
}

static ga_status unpack_task(ga_job *job, void *argument) {
  const moving *plan = argument;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &plan->source, &x));
  GA_TRY(ga_job_result(job, x.dtype, plan->size * plan->size, &result));
  return job->device->backend->triangle(job, GA_UNPACK_LOWER, plan->size, x, result);
}

ga_status ga_unpack(ga_operand packed, int64_t order, ga_array *result) {
  moving plan = {packed, NULL, order};
  const ga_work work = {"as.matrix", "dist", unpack_task, &plan};
  return ga_perform(work, &plan.source, 1, result, NULL);
}

// ---- Binding ----

// As in arithmetic, a host scalar does not widen f32.
static ga_dtype bound_dtype(const ga_binding *request) {
  ga_dtype all = GA_LGL;
  ga_dtype arrays = GA_LGL;
  for (int i = 0; i < request->count; i++) {
    const ga_operand *part = &request->parts[i];
    all = ga_promote(all, part->dtype);
    arrays = ga_is_host_scalar(part) ? arrays : ga_promote(arrays, part->dtype);
  }
  return ga_promote_beside(arrays, all);
}

static double total_height(const ga_binding *request) {
  double rows = 0;
  for (int i = 0; i < request->count; i++) {
    rows += request->heights[i];
  }
  return rows;
}

static ga_status bind_task(ga_job *job, void *argument) {
  const ga_binding *request = argument;
  const int64_t rows = (int64_t)total_height(request);
  ga_view result;
  GA_TRY(ga_job_result(job, bound_dtype(request), rows * request->columns, &result));
  int64_t row = 0;
  for (int i = 0; i < request->count && result.length > 0; i++) {
    const int64_t height = (int64_t)request->heights[i];
    if (height == 0) {
      continue;
    }
    ga_selection block;
    ga_selection_start(&block);
    block.start = row;
    GA_TRY(ga_selection_add(&block, (ga_axis){.count = height, .stride = 1}));
    GA_TRY(ga_selection_add(&block, (ga_axis){.count = request->columns, .stride = rows}));
    ga_view values;
    GA_TRY(ga_job_stage_values(job, &request->parts[i], result.dtype, &values));
    GA_TRY(job->device->backend->scatter(job, &block, values, result));
    row += height;
  }
  return GA_OK;
}

ga_status ga_bind(ga_binding *request, ga_array *result) {
  GA_TRY(ga_check_length(total_height(request) * (double)request->columns));
  const ga_work work = {request->name, "bind", bind_task, request};
  return ga_perform(work, request->parts, request->count, result, NULL);
}
