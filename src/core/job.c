#include "core/job.h"

#include <stdlib.h>

#include "base/selection.h"
#include "core/backend.h"
#include "core/host.h"

ga_operand ga_array_operand(ga_array *array) {
  return (ga_operand){.dtype = array->dtype, .length = array->length, .array = array};
}

ga_operand ga_buffer_operand(ga_buffer *buffer) {
  return (ga_operand){.dtype = buffer->view.dtype, .length = buffer->view.length, .buffer = buffer};
}

ga_operand ga_host_operand(const void *host, ga_dtype dtype, int64_t length) {
  return (ga_operand){.dtype = dtype, .length = length, .host = host, .from_scalars = length == 1};
}

static ga_device *device_of(const ga_operand *operand) {
  return operand->buffer ? operand->buffer->device : ga_cpu();
}

static ga_view view_of(const ga_operand *operand) {
  const ga_view host = {(void *)operand->host, operand->dtype, operand->length};
  return operand->buffer ? operand->buffer->view : host;
}

bool ga_operand_on_cpu(const ga_operand *operand) {
  return ga_is_cpu(device_of(operand));
}

void ga_reserve_clear(ga_reserve *reserve) {
  for (int i = 0; i < GA_RESERVE_SIZE; i++) {
    ga_buffer_release(reserve->buffers[i]);
    reserve->buffers[i] = NULL;
  }
}

static ga_buffer *take_reserved(ga_reserve *reserve, const ga_device *device, ga_dtype dtype,
                                int64_t length) {
  for (int i = 0; reserve && i < GA_RESERVE_SIZE; i++) {
    ga_buffer *buffer = reserve->buffers[i];
    if (buffer && buffer->device == device && buffer->view.dtype == dtype &&
        buffer->view.length == length) {
      reserve->buffers[i] = NULL;
      return buffer;
    }
  }
  return NULL;
}

static void reserve_or_release(ga_reserve *reserve, ga_buffer *buffer) {
  for (int i = 0; reserve && buffer->references == 1 && i < GA_RESERVE_SIZE; i++) {
    if (!reserve->buffers[i]) {
      reserve->buffers[i] = buffer;
      return;
    }
  }
  ga_buffer_release(buffer);
}

static ga_buffer **held_place(ga_job *job, size_t i) {
  return i < GA_FIRST_HELD ? &job->first_held[i] : &job->later_held[i - GA_FIRST_HELD];
}

void ga_job_finish(ga_job *job) {
  ga_array_clear(&job->result);
  for (size_t i = 0; i < job->held_count; i++) {
    reserve_or_release(job->reserve, *held_place(job, i));
  }
  free(job->later_held);
}

ga_job ga_job_part(const ga_job *job) {
  return (ga_job){
      .device = job->device, .limited_device = job->limited_device, .route = job->route};
}

ga_job ga_job_host_part(const ga_job *job) {
  ga_job part = ga_job_part(job);
  part.device = ga_cpu();
  return part;
}

ga_status ga_job_end_part(ga_job *job, ga_job *part, ga_status status) {
  job->bytes_to_device += part->bytes_to_device;
  job->bytes_to_host += part->bytes_to_host;
  job->flags |= part->flags;
  ga_job_finish(part);
  return status;
}

// ---- Memory ----

static ga_status allocate_on(ga_job *job, ga_device *device, ga_dtype dtype, int64_t length,
                             ga_buffer **buffer) {
  if (job->held_count == GA_FIRST_HELD + job->later_capacity) {
    const size_t capacity = 2 * job->later_capacity + 4;
    ga_buffer **held = realloc(job->later_held, capacity * sizeof(ga_buffer *));
    if (!held) {
      return ga_fail(GA_NO_MEMORY, "cannot allocate the record of an operation");
    }
    job->later_held = held;
    job->later_capacity = capacity;
  }
  const double limit = device == job->limited_device ? ga_user.memory_limit : GA_INFINITY;
  *buffer = take_reserved(job->reserve, device, dtype, length);
  if (!*buffer) {
    GA_TRY(ga_buffer_allocate(device, dtype, length, limit, buffer));
  }
  (*buffer)->reason = job->route.reason;
  *held_place(job, job->held_count++) = *buffer;
  return GA_OK;
}

static ga_status temporary_on(ga_job *job, ga_device *device, ga_dtype dtype, int64_t length,
                              ga_view *view) {
  ga_buffer *buffer = NULL;
  GA_TRY(allocate_on(job, device, dtype, length, &buffer));
  *view = buffer->view;
  return GA_OK;
}

ga_status ga_job_allocate(ga_job *job, ga_dtype dtype, int64_t length, ga_buffer **buffer) {
  return allocate_on(job, job->device, dtype, length, buffer);
}

ga_status ga_job_temporary(ga_job *job, ga_dtype dtype, int64_t length, ga_view *view) {
  return temporary_on(job, job->device, dtype, length, view);
}

static ga_status scratch_on(ga_job *job, ga_device *device, size_t bytes, void **data) {
  ga_view view;
  GA_TRY(temporary_on(job, device, GA_F64, ga_divide_up((int64_t)bytes, sizeof(double)), &view));
  *data = view.data;
  return GA_OK;
}

ga_status ga_job_scratch(ga_job *job, size_t bytes, void **data) {
  return scratch_on(job, job->device, bytes, data);
}

ga_status ga_job_host_scratch(ga_job *job, size_t bytes, void **data) {
  return scratch_on(job, ga_cpu(), bytes, data);
}

ga_status ga_job_result(ga_job *job, ga_dtype dtype, int64_t length, ga_view *view) {
  ga_buffer *buffer = NULL;
  GA_TRY(ga_job_allocate(job, dtype, length, &buffer));
  *view = buffer->view;
  job->elements = ga_larger(job->elements, length);
  return ga_array_take(&job->result, buffer);
}

ga_status ga_job_copy_result(ga_job *job, const ga_operand *operand, ga_dtype dtype,
                             ga_view *view) {
  GA_TRY(ga_job_result(job, dtype, operand->length, view));
  return ga_job_transfer(job, operand, *view);
}

// ---- Conversion on one device ----

static ga_status cast_on(ga_job *job, const ga_device *device, ga_view from, ga_view to) {
  if (to.length == 0) {
    return GA_OK;
  }
  ga_selection recycled;
  ga_selection_recycle(&recycled, from.length);
  ga_program program;
  ga_program_start(&program);
  const int input = ga_program_input(&program, from, from.length < to.length ? &recycled : NULL);
  ga_program_cast(&program, input, to.dtype);
  return device->backend->map(job, &program, to);
}

ga_status ga_job_cast(ga_job *job, ga_view from, ga_view to) {
  return cast_on(job, job->device, from, to);
}

ga_status ga_job_fill_complex(ga_job *job, ga_c128 value, ga_view to) {
  if (to.length == 0) {
    return GA_OK;
  }
  ga_program program;
  ga_program_start(&program);
  ga_program_complex_constant(&program, value, to.dtype);
  return job->device->backend->map(job, &program, to);
}

ga_status ga_job_fill(ga_job *job, double value, ga_view to) {
  return ga_job_fill_complex(job, ga_is_na(value) ? GA_NA_C128 : ga_complex(value, 0), to);
}

// ---- Movement between devices ----

static ga_status fetch(ga_job *job, const ga_operand *operand, void *host) {
  ga_device *device = device_of(operand);
  const size_t bytes = ga_bytes(operand->dtype, operand->length);
  GA_TRY(ga_check_reachable(device));
  job->bytes_to_host += (double)bytes;
  return bytes == 0 ? GA_OK : device->backend->download(device, host, view_of(operand).data, bytes);
}

ga_status ga_job_upload(ga_job *job, void *to, const void *host, size_t bytes) {
  job->bytes_to_device += (double)bytes;
  return bytes == 0 ? GA_OK : job->device->backend->upload(job->device, to, host, bytes);
}

ga_status ga_job_fetch(ga_job *job, void *host, const void *from, size_t bytes) {
  job->bytes_to_host += ga_is_cpu(job->device) ? 0 : (double)bytes;
  return job->device->backend->download(job->device, host, from, bytes);
}

static ga_status send(ga_job *job, ga_view host, void *to) {
  return ga_job_upload(job, to, host.data, ga_bytes(host.dtype, host.length));
}

ga_status ga_job_stage_on_host(ga_job *job, const ga_operand *operand, ga_view *view) {
  if (ga_operand_on_cpu(operand)) {
    *view = view_of(operand);
    return GA_OK;
  }
  GA_TRY(temporary_on(job, ga_cpu(), operand->dtype, operand->length, view));
  return fetch(job, operand, view->data);
}

ga_status ga_job_download(ga_job *job, const ga_operand *operand, ga_view host) {
  if (!ga_operand_on_cpu(operand) && operand->dtype == host.dtype) {
    return fetch(job, operand, host.data);
  }
  ga_view staged;
  GA_TRY(ga_job_stage_on_host(job, operand, &staged));
  return cast_on(job, ga_cpu(), staged, host);
}

// Between two GPUs the elements pass through the host.
ga_status ga_job_transfer(ga_job *job, const ga_operand *operand, ga_view to) {
  if (device_of(operand) == job->device) {
    return ga_job_cast(job, view_of(operand), to);
  }
  ga_view staged;
  GA_TRY(ga_job_stage_on_host(job, operand, &staged));
  if (ga_is_cpu(job->device)) {
    return ga_job_cast(job, staged, to);
  }
  // Converting on the side where the elements are wider sends the fewest bytes.
  ga_view converted;
  if (ga_bytes(to.dtype, to.length) > ga_bytes(staged.dtype, staged.length)) {
    GA_TRY(ga_job_temporary(job, staged.dtype, staged.length, &converted));
    GA_TRY(send(job, staged, converted.data));
    return ga_job_cast(job, converted, to);
  }
  if (staged.dtype == to.dtype && staged.length == to.length) {
    return send(job, staged, to.data);
  }
  GA_TRY(temporary_on(job, ga_cpu(), to.dtype, to.length, &converted));
  GA_TRY(cast_on(job, ga_cpu(), staged, converted));
  return send(job, converted, to.data);
}

ga_status ga_job_stage_as(ga_job *job, const ga_operand *operand, ga_dtype dtype, ga_view *view) {
  if (operand->dtype == dtype && ga_is_cpu(job->device)) {
    return ga_job_stage_on_host(job, operand, view);
  }
  if (operand->dtype == dtype && device_of(operand) == job->device) {
    *view = view_of(operand);
    return GA_OK;
  }
  GA_TRY(ga_job_temporary(job, dtype, operand->length, view));
  return ga_job_transfer(job, operand, *view);
}

ga_status ga_job_stage(ga_job *job, const ga_operand *operand, ga_view *view) {
  return ga_job_stage_as(job, operand, operand->dtype, view);
}

ga_status ga_job_stage_buffer(ga_job *job, ga_buffer *buffer, ga_view *view) {
  const ga_operand operand = ga_buffer_operand(buffer);
  return ga_job_stage(job, &operand, view);
}

bool ga_job_passes_number(const ga_job *job, const ga_operand *operand, ga_c128 *number) {
  if (operand->length != 1 || !ga_operand_on_cpu(operand) || ga_is_cpu(job->device)) {
    return false;
  }
  *number = ga_load_any(view_of(operand).data, operand->dtype);
  return true;
}

ga_status ga_job_stage_values(ga_job *job, const ga_operand *values, ga_dtype dtype,
                              ga_view *view) {
  ga_c128 number;
  if (!ga_job_passes_number(job, values, &number)) {
    return ga_job_stage_as(job, values, dtype, view);
  }
  GA_TRY(ga_job_temporary(job, dtype, 1, view));
  return ga_job_fill_complex(job, number, *view);
}
