#include "ops/index.h"

#include "core/backend.h"
#include "fusion/pending.h"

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

// Ranges need no device to say what they select. The count is 0 for any other subscripts.
static ga_status select_ranges(const ga_subscripts *subscripts, ga_selected *selected) {
  selected->count = 0;
  for (int a = 0; a < subscripts->count; a++) {
    if (subscripts->axes[a].kind != GA_RANGE) {
      return GA_OK;
    }
  }
  return ga_select(NULL, subscripts, selected);
}

ga_status ga_extract(ga_indexing *request, ga_purpose purpose, ga_array *result) {
  ga_selected selected;
  GA_TRY(select_ranges(&request->subscripts, &selected));
  if (purpose != GA_COMPUTES ||
      !ga_worth_viewing(&request->operands[0], &selected.selection, selected.count)) {
    return run_indexing(request, purpose, extract_task, result);
  }
  const ga_recipe view = {.name = request->name,
                          .family = "slice",
                          .kind = GA_INPUT,
                          .length = selected.count,
                          .operand_count = 1,
                          .operands = {request->operands[0]},
                          .layouts = {&selected.selection}};
  uint32_t flags = 0;
  return ga_make(&view, result, &flags, NULL);
}

// ---- Assigning values that are pending ----

// How ga_absorb() knows this use from the reductions.
#define ASSIGNING (-1)

typedef struct {
  ga_graph graph;
  ga_selected selected;
} computing_into;

// Copies runs of `width` elements to the same places in the result.
static ga_status copy_runs(ga_job *job, ga_view x, ga_view result, int64_t start, int64_t width,
                           ga_axis runs) {
  if (width * runs.count == 0) {
    return GA_OK;
  }
  const size_t skipped = ga_bytes(x.dtype, start);
  const ga_selection places = {.rank = 2, .axes = {{.count = width, .stride = 1}, runs}};
  ga_program program;
  ga_program_start(&program);
  ga_program_input(&program, (ga_view){(char *)x.data + skipped, x.dtype, x.length - start},
                   &places);
  program.target = &places;
  const ga_view first = {(char *)result.data + skipped, x.dtype, width * runs.count};
  return job->device->backend->map(job, &program, first);
}

// The result needs only what the target leaves. For a GPU, one copy of all is cheaper than three
// launches.
static ga_status copy_around(ga_job *job, const ga_operand *x, const ga_selection *target,
                             ga_view result) {
  const ga_axis once = {.count = 1};
  const ga_axis rows = target->axes[0];
  const ga_axis columns = target->rank == 2 ? target->axes[1] : once;
  const bool is_box = target->rank == 1 || (target->rank == 2 && columns.stride >= rows.count);
  if (!ga_is_cpu(job->device) || !is_box || rows.stride != 1) {
    return ga_job_transfer(job, x, result);
  }
  ga_view view;
  GA_TRY(ga_job_stage_as(job, x, x->dtype, &view));
  const int64_t end = target->start + (columns.count - 1) * columns.stride + rows.count;
  const ga_axis gaps = {.count = columns.count - 1, .stride = columns.stride};
  GA_TRY(copy_runs(job, view, result, 0, target->start, once));
  GA_TRY(
      copy_runs(job, view, result, target->start + rows.count, columns.stride - rows.count, gaps));
  return copy_runs(job, view, result, end, x->length - end, once);
}

static ga_status compute_into_task(ga_job *job, void *argument) {
  const computing_into *work = argument;
  const ga_expression *values = &work->graph.expression;
  const ga_operand *x = &values->operands[values->operand_count];
  job->route.family = ga_is_cpu(job->device) ? "slice_assign" : "scatter";
  ga_view result;
  GA_TRY(ga_job_result(job, x->dtype, x->length, &result));
  if (values->length < x->length) {
    GA_TRY(copy_around(job, x, &work->selected.selection, result));
  }
  ga_selection target = work->selected.selection;
  const ga_view first = {(char *)result.data + ga_bytes(result.dtype, target.start), result.dtype,
                         values->length};
  target.start = 0;
  ga_program program;
  GA_TRY(ga_build_program(job, values, &program));
  program.target = &target;
  return job->device->backend->map(job, &program, first);
}

// A smaller part is written in place, which a pass that may be interrupted could leave half done.
static bool can_compute_into(const ga_operand *x, const ga_operand *values, int64_t count) {
  const ga_step *step = ga_step_of(values);
  ga_reason reason = GA_NO_REASON;
  return step && x->array && x->array->version && values->length == count &&
         count > x->length / 4 && values->dtype == x->dtype &&
         step->pending.device == ga_array_device(x->array, &reason);
}

ga_status ga_assign(ga_indexing *request, ga_array *result) {
  ga_operand *x = &request->operands[0];
  ga_operand *values = &request->operands[1];
  computing_into work;
  work.graph.root = NULL;
  uint32_t flags = 0;
  if (ga_step_of(values)) {
    GA_TRY(select_ranges(&request->subscripts, &work.selected));
    GA_TRY(x->array ? ga_settle(x->array, &flags) : GA_OK);
    if (can_compute_into(x, values, work.selected.count)) {
      GA_TRY(ga_absorb(values, ASSIGNING, &work.graph, &flags));
    }
  }
  if (!work.graph.root) {
    return run_indexing(request, GA_COMPUTES, assign_task, result);
  }
  ga_operation operation = {.name = request->name, .task = compute_into_task, .plan = &work};
  return ga_run_absorbing(&operation, &work.graph, x, result);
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
