#include "ops/subscripts.h"

#include "core/backend.h"
#include "core/host.h"

// One subscript as positions from 1, on the job's device.
typedef struct {
  ga_view index;
  int64_t reach; // the largest position named
  bool has_na;
  bool may_repeat;
} positions;

static ga_status compact(ga_job *job, ga_view mask, positions *found) {
  if (mask.length == 0) {
    found->index = (ga_view){NULL, GA_I32, 0};
    return GA_OK;
  }
  return job->device->backend->compact(job, mask, &found->index, &found->has_na);
}

// `values` is recycled up to `extent`.
static ga_status compact_values(ga_job *job, const ga_operand *values, int64_t extent,
                                positions *found) {
  ga_view mask;
  GA_TRY(ga_job_stage(job, values, &mask));
  if (mask.length > 0 && mask.length < extent) {
    const ga_view pattern = mask;
    GA_TRY(ga_job_temporary(job, GA_LGL, extent, &mask));
    GA_TRY(ga_job_cast(job, pattern, mask));
  }
  return compact(job, mask, found);
}

// The host can count its own mask without waiting for a GPU, and the positions are no more to send.
static ga_status compact_on_host(ga_job *job, const ga_operand *values, int64_t extent,
                                 positions *found) {
  ga_job on_host = ga_job_host_part(job);
  ga_status status = compact_values(&on_host, values, extent, found);
  if (status == GA_OK) {
    const ga_operand kept =
        ga_host_operand(found->index.data, found->index.dtype, found->index.length);
    status = ga_job_stage(job, &kept, &found->index);
  }
  return ga_job_end_part(job, &on_host, status);
}

static ga_status from_mask(ga_job *job, const ga_subscript *subscript, int axis, bool is_vector,
                           positions *found) {
  const int64_t length = subscript->values->length;
  const int64_t extent = subscript->extent;
  if (ga_user.strict_index && length != extent) {
    return ga_fail(GA_BAD_SUBSCRIPT,
                   "subscript %d is a mask of length %lld; `strict_index` needs its extent, %lld",
                   axis + 1, (long long)length, (long long)extent);
  }
  if (!is_vector && length > extent) {
    return ga_fail(GA_BAD_SUBSCRIPT,
                   "logical subscript too long: subscript %d has length %lld, and its extent is "
                   "%lld",
                   axis + 1, (long long)length, (long long)extent);
  }
  if (!ga_is_cpu(job->device) && ga_operand_on_cpu(subscript->values) && length >= extent) {
    GA_TRY(compact_on_host(job, subscript->values, extent, found));
  } else {
    GA_TRY(compact_values(job, subscript->values, extent, found));
  }
  if (ga_user.strict_index && found->has_na) {
    return ga_fail(GA_BAD_SUBSCRIPT, "subscript %d is a mask with NA, which `strict_index` forbids",
                   axis + 1);
  }
  found->reach = length;
  return GA_OK;
}

// Keeps every position that the negative `numbers` do not name.
static ga_status from_exclusions(ga_job *job, ga_view numbers, int64_t extent, positions *found) {
  const ga_backend *backend = job->device->backend;
  ga_view excluded;
  GA_TRY(ga_job_temporary(job, numbers.dtype, numbers.length, &excluded));
  ga_program program;
  ga_program_start(&program);
  const int input = ga_program_input(&program, numbers, NULL);
  ga_program_apply(&program, GA_OP_negate, &input, GA_NO_NODE);
  GA_TRY(backend->map(job, &program, excluded));

  ga_view mask;
  ga_view dropped;
  GA_TRY(ga_job_temporary(job, GA_LGL, extent, &mask));
  GA_TRY(ga_job_temporary(job, GA_LGL, 1, &dropped));
  GA_TRY(ga_job_fill(job, 1, mask));
  GA_TRY(ga_job_fill(job, 0, dropped));
  const ga_selection selection = {
      .rank = 1, .axes = {{excluded.length, 1, extent, excluded.data, excluded.dtype, true}}};
  GA_TRY(backend->scatter(job, &selection, dropped, mask));
  return compact(job, mask, found);
}

static ga_status drop_zeros(ga_job *job, ga_view numbers, positions *found) {
  const ga_backend *backend = job->device->backend;
  ga_view nonzero;
  GA_TRY(ga_job_temporary(job, GA_LGL, numbers.length, &nonzero));
  ga_program program;
  ga_program_start(&program);
  const int input = ga_program_input(&program, numbers, NULL);
  ga_program_cast(&program, ga_program_apply(&program, GA_OP_trunc, &input, GA_NO_NODE), GA_LGL);
  GA_TRY(backend->map(job, &program, nonzero));

  positions kept = {0};
  GA_TRY(compact(job, nonzero, &kept));
  GA_TRY(ga_job_temporary(job, numbers.dtype, kept.index.length, &found->index));
  const ga_selection selection = {
      .rank = 1,
      .axes = {{kept.index.length, 1, numbers.length, kept.index.data, kept.index.dtype, false}}};
  return kept.index.length == 0 ? GA_OK : backend->gather(job, &selection, numbers, found->index);
}

static ga_status from_numbers(ga_job *job, ga_view numbers, ga_survey survey, int64_t extent,
                              positions *found) {
  if (survey.kinds & GA_HAS_NEGATIVE) {
    if (survey.kinds & (GA_HAS_POSITIVE | GA_HAS_NA)) {
      return ga_fail(GA_BAD_SUBSCRIPT, "only 0's may be mixed with negative subscripts");
    }
    return from_exclusions(job, numbers, extent, found);
  }
  found->index = numbers;
  found->reach = (int64_t)fmin(ga_f64_from_bits(survey.largest), 2.0 * GA_MAX_LENGTH);
  found->has_na = (survey.kinds & GA_HAS_NA) != 0;
  found->may_repeat = (survey.kinds & GA_HAS_DISORDER) != 0;
  return (survey.kinds & GA_HAS_ZERO) ? drop_zeros(job, numbers, found) : GA_OK;
}

static ga_status from_vector(ga_job *job, const ga_subscript *subscript, positions *found) {
  const ga_operand *values = subscript->values;
  ga_view numbers;
  GA_TRY(ga_job_stage_as(job, values, ga_host_dtype(values->dtype), &numbers));
  ga_survey survey = {0, 0};
  if (numbers.length > 0 && !values->array) {
    // The host can look at its own numbers without waiting for the device.
    const ga_view host = {(void *)values->host, values->dtype, values->length};
    GA_TRY(ga_cpu_backend.survey(job, host, &survey));
  } else if (numbers.length > 0) {
    GA_TRY(job->device->backend->survey(job, numbers, &survey));
  }
  return from_numbers(job, numbers, survey, subscript->extent, found);
}

static ga_status from_rows(ga_job *job, const ga_subscript *subscript, ga_shape shape,
                           positions *found) {
  const ga_backend *backend = job->device->backend;
  const ga_operand host_extents = ga_host_operand(shape.extents, GA_I32, shape.rank);
  ga_view matrix;
  ga_view extents;
  ga_view numbers;
  GA_TRY(ga_job_stage(job, subscript->values, &matrix));
  GA_TRY(ga_job_stage_as(job, &host_extents, GA_F64, &extents));
  GA_TRY(ga_job_temporary(job, GA_F64, matrix.length / shape.rank, &numbers));
  ga_survey survey = {0, 0};
  if (numbers.length > 0) {
    GA_TRY(backend->flatten(job, matrix, extents, numbers));
    GA_TRY(backend->survey(job, numbers, &survey));
  }
  if (job->flags & GA_FLAG_NEGATIVE) {
    return ga_fail(GA_BAD_SUBSCRIPT, "negative values are not allowed in a matrix subscript");
  }
  if (job->flags & GA_FLAG_OUT_OF_BOUNDS) {
    return ga_fail(GA_BAD_SUBSCRIPT,
                   "subscript out of bounds: a row of the matrix subscript is outside the array");
  }
  return from_numbers(job, numbers, survey, subscript->extent, found);
}

static ga_status find_positions(ga_job *job, const ga_subscripts *subscripts, int axis,
                                positions *found) {
  const ga_subscript *subscript = &subscripts->axes[axis];
  const bool is_vector = subscripts->count == 1;
  if (subscript->kind == GA_ROWS) {
    return from_rows(job, subscript, subscripts->shape, found);
  }
  if (subscript->values->dtype == GA_LGL) {
    return from_mask(job, subscript, axis, is_vector, found);
  }
  GA_TRY(from_vector(job, subscript, found));
  if (!is_vector && found->reach > subscript->extent) {
    return ga_fail(GA_BAD_SUBSCRIPT,
                   "subscript out of bounds: subscript %d holds %lld, and its extent is %lld",
                   axis + 1, (long long)found->reach, (long long)subscript->extent);
  }
  return GA_OK;
}

// The axis of the selection that a subscript makes, given the array's stride along it.
static ga_status make_axis(ga_job *job, const ga_subscripts *subscripts, int a, int64_t stride,
                           ga_selected *selected, ga_axis *axis) {
  ga_subscript *subscript = &subscripts->axes[a];
  if (subscript->kind == GA_RANGE) {
    selected->selection.start += subscript->first * stride;
    *axis = (ga_axis){.count = subscript->count, .stride = subscript->step * stride};
    return GA_OK;
  }
  positions found = {0};
  GA_TRY(find_positions(job, subscripts, a, &found));
  subscript->count = found.index.length;
  selected->ranges = false;
  selected->has_na = selected->has_na || found.has_na;
  selected->reach = ga_larger(selected->reach, found.reach);
  *axis = (ga_axis){found.index.length, stride,          subscript->extent, found.index.data,
                    found.index.dtype,  found.may_repeat};
  return GA_OK;
}

ga_status ga_select(ga_job *job, const ga_subscripts *subscripts, ga_selected *selected) {
  ga_selection_start(&selected->selection);
  selected->reach = subscripts->axes[0].extent;
  selected->has_na = false;
  selected->ranges = true;
  double count = 1;
  double stride = 1;
  for (int a = 0; a < subscripts->count; a++) {
    ga_axis axis;
    GA_TRY(make_axis(job, subscripts, a, (int64_t)stride, selected, &axis));
    count *= (double)axis.count;
    GA_TRY(ga_check_length(count));
    if (count > 0) {
      GA_TRY(ga_selection_add(&selected->selection, axis));
    }
    // Only an empty array has larger strides, and nothing is read from it.
    stride = fmin(stride * (double)subscripts->axes[a].extent, GA_MAX_LENGTH);
  }
  selected->count = (int64_t)count;
  if (ga_user.strict_index && selected->count == 0) {
    return ga_fail(GA_BAD_SUBSCRIPT, "the subscripts select nothing, which `strict_index` forbids");
  }
  return GA_OK;
}
