#include "ops/reduce.h"

#include <string.h>

#include "core/backend.h"
#include "core/probe.h"
#include "fusion/pending.h"

// In the order of ga_reducer.
static const char *const names[] = {"sum",    "mean",   "prod", "min", "max",
                                    "argmin", "argmax", "any",  "all"};

ga_status ga_find_reducer(const char *name, ga_reducer *reducer) {
  for (int i = 0; i < GA_COUNT_OF(names); i++) {
    if (strcmp(name, names[i]) == 0) {
      *reducer = (ga_reducer)i;
      return GA_OK;
    }
  }
  return ga_fail(GA_BAD_ARGUMENT,
                 "`op` is \"%.40s\"; it must be sum, mean, prod, min, max, argmin, argmax, any "
                 "or all",
                 name);
}

static ga_dtype result_dtype(ga_reducer reducer, ga_dtype dtype, int64_t length) {
  switch (reducer) {
  case GA_ARGMIN:
  case GA_ARGMAX:
    return ga_position_dtype(length);
  case GA_ANY:
  case GA_ALL:
    return GA_LGL;
  case GA_MEAN:
  case GA_PROD:
    return dtype > GA_I32 ? dtype : GA_F64;
  case GA_SUM:
    return dtype == GA_LGL ? ga_position_dtype(length) : dtype;
  default:
    return ga_promote(dtype, GA_I32);
  }
}

// Fills in the three extents. False if kept axes lie between removed ones, and then the extents
// are those of the array with its removed axes moved to the end.
static bool fold_axes(const ga_reducing *request, ga_reduction *plan) {
  if (!request->removed) {
    plan->length = request->source.length;
    return true;
  }
  bool started = false;
  bool ended = false;
  bool adjacent = true;
  for (int a = 0; a < request->shape.rank; a++) {
    const int64_t extent = request->shape.extents[a];
    if (extent == 1) {
      continue;
    }
    if (request->removed[a]) {
      adjacent = adjacent && !ended;
      started = true;
      plan->length *= extent;
    } else if (started) {
      ended = true;
      plan->outer *= extent;
    } else {
      plan->inner *= extent;
    }
  }
  if (!adjacent) {
    plan->inner *= plan->outer;
    plan->outer = 1;
  }
  return adjacent;
}

static bool plan_reduction(const ga_reducing *request, ga_reduction *plan) {
  *plan = (ga_reduction){.inner = 1,
                         .length = 1,
                         .outer = 1,
                         .reducer = request->reducer,
                         .result_dtype = GA_F64,
                         .skip_missing = request->skip_missing};
  return fold_axes(request, plan);
}

static ga_status move_removed_axes_last(ga_job *job, const ga_reducing *request, ga_view *x) {
  ga_selection order;
  ga_selection_start(&order);
  for (int removed = 0; removed <= 1; removed++) {
    int64_t stride = 1;
    for (int a = 0; a < request->shape.rank; a++) {
      const int64_t extent = request->shape.extents[a];
      if (request->removed[a] == removed) {
        GA_TRY(ga_selection_add(&order, (ga_axis){.count = extent, .stride = stride}));
      }
      stride *= extent;
    }
  }
  const ga_view source = *x;
  GA_TRY(ga_job_temporary(job, source.dtype, source.length, x));
  return job->device->backend->gather(job, &order, source, *x);
}

// Every result over an empty axis is the same, and needs no input.
static ga_status fill_empty(ga_job *job, const ga_reduction *plan, ga_view result) {
  const ga_accumulator accumulator = ga_accumulator_of(plan->reducer);
  ga_scalar value = {0};
  ga_partial_finish(ga_partial_start(accumulator), accumulator, plan, false, &value, 0,
                    &job->flags);
  return ga_job_fill(job, ga_load(&value, result.dtype, 0), result);
}

static ga_status spread_missing(ga_job *job, ga_view *x) {
  ga_program program;
  ga_program_start(&program);
  const int operands[GA_MAX_ARITY] = {ga_program_input(&program, *x, NULL)};
  ga_program_apply(&program, GA_OP_spread_missing, operands, GA_NO_NODE);
  GA_TRY(ga_job_temporary(job, x->dtype, x->length, x));
  return job->device->backend->map(job, &program, *x);
}

// The two parts are one more axis that is kept.
static ga_status reduce_parts(ga_job *job, ga_reduction plan, ga_view x, ga_view result) {
  if (plan.skip_missing) {
    GA_TRY(spread_missing(job, &x));
  }
  plan.inner *= 2;
  plan.result_dtype = ga_part_dtype(result.dtype);
  return job->device->backend->reduce(job, &plan, ga_parts_of(x), ga_parts_of(result));
}

static ga_status reduce_into(ga_job *job, const ga_reducing *request, const ga_reduction *plan,
                             bool adjacent, ga_view result) {
  if (result.length == 0) {
    return GA_OK;
  }
  if (plan->length == 0 && ga_is_complex(result.dtype)) {
    return ga_job_fill(job, plan->reducer == GA_MEAN ? GA_NAN : 0, ga_parts_of(result));
  }
  if (plan->length == 0) {
    return fill_empty(job, plan, result);
  }
  const bool logical = plan->reducer == GA_ANY || plan->reducer == GA_ALL;
  const ga_dtype dtype = logical ? GA_LGL : request->source.dtype;
  if (request->fused) {
    ga_program program;
    GA_TRY(ga_build_program(job, request->fused, &program));
    ga_program_cast(&program, program.count - 1, dtype);
    GA_TRY(job->device->backend->map_reduce(job, &program, plan, result));
    return ga_check_demands(job->flags);
  }
  ga_view x;
  GA_TRY(ga_job_stage_as(job, &request->source, dtype, &x));
  if (!adjacent) {
    GA_TRY(move_removed_axes_last(job, request, &x));
  }
  return ga_is_complex(dtype) ? reduce_parts(job, *plan, x, result)
                              : job->device->backend->reduce(job, plan, x, result);
}

static ga_status reduce_task(ga_job *job, void *argument) {
  const ga_reducing *request = argument;
  const bool gives_position = request->reducer == GA_ARGMIN || request->reducer == GA_ARGMAX;
  GA_TRY(
      ga_require_class(job, gives_position ? GA_ARG_CLASS : GA_VALUE_CLASS, request->source.dtype));
  ga_reduction plan;
  const bool adjacent = plan_reduction(request, &plan);
  if (request->answer) {
    ga_buffer *buffer = NULL;
    const ga_dtype dtype = ga_promote(request->source.dtype, GA_F64);
    GA_TRY(ga_job_allocate(job, dtype, 1, &buffer));
    GA_TRY(reduce_into(job, request, &plan, adjacent, buffer->view));
    const ga_operand answer = ga_buffer_operand(buffer);
    return ga_job_download(job, &answer, (ga_view){request->answer, dtype, 1});
  }
  if (!request->to_float || request->source.dtype > GA_I32) {
    plan.result_dtype = result_dtype(plan.reducer, request->source.dtype, plan.length);
  }
  ga_view result;
  GA_TRY(ga_job_result(job, plan.result_dtype, plan.inner * plan.outer, &result));
  return reduce_into(job, request, &plan, adjacent, result);
}

// A pending operand is computed along the way, if its elements are taken as they are stored.
static ga_status run_reduction(ga_reducing *request, ga_array *result, uint32_t *flags) {
  ga_operation operation = {.name = names[request->reducer],
                            .family = "reduce",
                            .operands = &request->source,
                            .operand_count = 1,
                            .task = reduce_task,
                            .plan = request};
  ga_graph graph = {0};
  ga_reduction plan;
  const ga_step *step = ga_step_of(&request->source);
  const bool in_kernel = step && step->recipe.in_kernel;
  operation.family = in_kernel ? "kernel" : "reduce";
  *flags = 0;
  if (step && plan_reduction(request, &plan) && request->source.length > 0 &&
      !ga_is_complex(request->source.dtype)) {
    const int use = 1 + 2 * (int)ga_accumulator_of(plan.reducer) + (plan.inner == 1);
    GA_TRY(ga_absorb(&request->source, use, &graph, flags));
  } else if (step) {
    GA_TRY(ga_settle(request->source.array, flags));
  }
  ga_status status =
      graph.root && in_kernel && ga_pass_viewer ? ga_pass_viewer(&graph.expression, &plan) : GA_OK;
  if (status != GA_OK) {
    ga_graph_close(&graph);
  } else if (graph.root) {
    request->fused = &graph.expression;
    status = ga_run_absorbing(&operation, &graph, NULL, result);
    request->fused = NULL;
  } else {
    operation.operands = request->fused ? request->fused->operands : operation.operands;
    operation.operand_count = request->fused ? request->fused->operand_count : 1;
    status = ga_run(&operation, result);
  }
  *flags |= operation.flags;
  return status;
}

ga_status ga_reduce(ga_reducing *request, ga_array *result, uint32_t *flags) {
  if (ga_is_complex(request->source.dtype) && request->reducer != GA_SUM &&
      request->reducer != GA_MEAN) {
    return ga_fail(GA_BAD_DTYPE,
                   "`x` is complex, which has only the reductions sum and mean; for %s, give "
                   "Mod(x), Re(x) or Im(x)",
                   names[request->reducer]);
  }
  // Only an empty array can have extents whose product is too large.
  double nonempty_length = 1;
  for (int a = 0; request->removed && a < request->shape.rank; a++) {
    nonempty_length *= (double)ga_larger(request->shape.extents[a], 1);
  }
  GA_TRY(ga_check_length(nonempty_length));
  return run_reduction(request, result, flags);
}
