#include "ops/index.h"

#include "core/backend.h"

static ga_status extract_task(ga_job *job, void *argument) {
  const ga_indexing *request = argument;
  ga_selected selected;
  GA_TRY(ga_select(job, &request->subscripts, &selected));
  job->route.family = selected.ranges ? "slice" : "gather";
  job->elements = selected.count;
  ga_view x;
  ga_view result;
  GA_TRY(ga_job_stage(job, &request->operands[0], &x));
  GA_TRY(ga_job_result(job, x.dtype, selected.count, &result));
  if (selected.count == 0) {
    return GA_OK;
  }
  return job->device->backend->gather(job, &selected.selection, x, result);
}

static ga_status check_values(ga_indexing *request, const ga_selected *selected) {
  const long long given = request->operands[1].length;
  const long long wanted = selected->count;
  // Past two subscripts, base R looks at the lengths first.
  if (given > 1 && selected->has_na && (request->subscripts.count <= 2 || wanted % given == 0)) {
    return ga_fail(GA_BAD_SUBSCRIPT,
                   "NAs are not allowed in subscripted assignments of more than one value");
  }
  if (wanted == 0) {
    return GA_OK;
  }
  if (given == 0) {
    return ga_fail(GA_BAD_SHAPE, "replacement has length zero, and %lld items are to be replaced",
                   wanted);
  }
  request->uneven = wanted % given != 0;
  if (request->uneven && request->subscripts.count > 1) {
    return ga_fail(GA_BAD_SHAPE,
                   "number of items to replace (%lld) is not a multiple of replacement length "
                   "(%lld)",
                   wanted, given);
  }
  return GA_OK;
}

// A copy of `x`, padded with NA up to `length`.
static ga_status copy_padded(ga_job *job, const ga_operand *x, ga_dtype dtype, int64_t length,
                             ga_view *result) {
  GA_TRY(ga_check_length((double)length));
  GA_TRY(ga_job_result(job, dtype, length, result));
  if (length > x->length) {
    GA_TRY(ga_job_fill(job, GA_NA_F64, *result));
  }
  return ga_job_transfer(job, x, (ga_view){result->data, dtype, x->length});
}

static ga_status assign_task(ga_job *job, void *argument) {
  ga_indexing *request = argument;
  const ga_operand *x = &request->operands[0];
  const ga_operand *given = &request->operands[1];
  ga_selected selected;
  GA_TRY(ga_select(job, &request->subscripts, &selected));
  GA_TRY(check_values(request, &selected));
  job->route.family = selected.ranges && ga_is_cpu(job->device) ? "slice_assign" : "scatter";
  job->elements = selected.count;

  const ga_dtype dtype = ga_promote_beside(x->dtype, ga_promote(x->dtype, given->dtype));
  const int64_t length = request->subscripts.count == 1 ? selected.reach : x->length;
  ga_view result;
  if (selected.count == 0) {
    return copy_padded(job, x, dtype, length, &result);
  }
  ga_view values;
  GA_TRY(ga_job_stage_values(job, given, dtype, &values));
  const bool same_form = dtype == x->dtype && length == x->length;
  if (same_form && ga_array_worth_patching(x->array, x->buffer, selected.count) &&
      x->buffer->device == job->device) {
    return ga_array_update(job, x->array, &selected.selection, values, &job->result);
  }
  GA_TRY(copy_padded(job, x, dtype, length, &result));
  if (length > x->length) {
    selected.selection.axes[0].extent = length;
  }
  return job->device->backend->scatter(job, &selected.selection, values, result);
}

static ga_status run_indexing(ga_indexing *request, ga_purpose purpose,
                              ga_status (*task)(ga_job *, void *), ga_array *result) {
  ga_operation operation = {.name = request->name,
                            .purpose = purpose,
                            .operands = request->operands,
                            .operand_count = request->operand_count,
                            .task = task,
                            .plan = request};
  return ga_run(&operation, result);
}

ga_status ga_extract(ga_indexing *request, ga_purpose purpose, ga_array *result) {
  return run_indexing(request, purpose, extract_task, result);
}

ga_status ga_assign(ga_indexing *request, ga_array *result) {
  return run_indexing(request, GA_COMPUTES, assign_task, result);
}

// ---- which() ----

static ga_status without_na(ga_job *job, ga_view *mask) {
  ga_program program;
  ga_program_start(&program);
  const int own = ga_program_input(&program, *mask, NULL);
  const int operands[] = {own, ga_program_constant(&program, 0, GA_LGL)};
  ga_program_apply(&program, GA_OP_pmax_known, operands, GA_NO_NODE);
  GA_TRY(ga_job_temporary(job, GA_LGL, mask->length, mask));
  return job->device->backend->map(job, &program, *mask);
}

static ga_status which_task(ga_job *job, void *argument) {
  const ga_backend *backend = job->device->backend;
  ga_view mask;
  GA_TRY(ga_job_stage_as(job, argument, GA_LGL, &mask));
  ga_view positions = {NULL, GA_I32, 0};
  bool has_na = false;
  if (mask.length > 0) {
    GA_TRY(backend->compact(job, mask, &positions, &has_na));
  }
  if (has_na) {
    GA_TRY(without_na(job, &mask));
    GA_TRY(backend->compact(job, mask, &positions, &has_na));
  }
  ga_view result;
  GA_TRY(ga_job_result(job, positions.dtype, positions.length, &result));
  return ga_job_cast(job, positions, result);
}

ga_status ga_which(ga_operand mask, ga_array *result) {
  return ga_perform((ga_work){"which", "which", which_task, &mask}, &mask, 1, result, NULL);
}
