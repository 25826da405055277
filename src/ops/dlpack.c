#include "ops/dlpack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/backend.h"
#include "core/router.h"

#define IS_COPIED 2
#define COMPLEX_CODE 5

static void release_returned(void);

ga_status ga_dlpack_device(int32_t type, int32_t id, ga_device **device) {
  *device = ga_cpu();
  if (type == GA_DL_CPU || type == GA_DL_CUDA_HOST) {
    return GA_OK;
  }
  if (type != GA_DL_CUDA && type != GA_DL_CUDA_MANAGED) {
    return ga_fail(GA_BAD_DEVICE, "`x` is on DLPack device type %d; it must be on the CPU or CUDA",
                   type);
  }
  if (id < 0 || id >= ga_gpu_count()) {
    return ga_fail(GA_BAD_DEVICE, "`x` is on cuda:%d, which gpuarray cannot use: %s", id,
                   ga_gpu_count() == 0 ? ga_no_gpu_explanation() : "there is no such GPU");
  }
  *device = ga_gpu(id);
  if (!ga_gpu_passes_trial(*device)) {
    return ga_fail(GA_BAD_DEVICE, "`x` is on cuda:%d, which gpuarray cannot use: %s", id,
                   (*device)->fault);
  }
  return GA_OK;
}

// ---- Import ----

typedef struct {
  ga_tensor tensor;
  ga_device *device;
  ga_dtype dtype;
  int64_t length;
} importing;

// The narrowest dtype that holds every value.
static ga_status choose_dtype(const ga_dl_tensor *from, ga_dtype *dtype) {
  const int bits = from->bits;
  if (from->lanes == 1 && from->code == COMPLEX_CODE && (bits == 64 || bits == 128)) {
    *dtype = bits == 64 ? GA_C64 : GA_C128;
    return GA_OK;
  }
  const bool is_whole = (from->code == GA_SIGNED || from->code == GA_UNSIGNED) &&
                        (bits == 8 || bits == 16 || bits == 32 || bits == 64);
  const bool is_float = (from->code == GA_IEEE && (bits == 16 || bits == 32 || bits == 64)) ||
                        (from->code == GA_BRAIN && bits == 16);
  if (from->lanes != 1 || !(is_whole || is_float || (from->code == GA_BOOLEAN && bits == 8))) {
    return ga_fail(GA_BAD_DTYPE,
                   "`x` has DLPack type code %d, with %d bits and %d lanes; it must be booleans, "
                   "integers, floats of 16 to 64 bits, or complex numbers of 64 or 128",
                   from->code, bits, from->lanes);
  }
  const bool is_wide = bits == 64 || (bits == 32 && from->code == GA_UNSIGNED);
  *dtype = is_wide ? GA_F64 : is_float ? GA_F32 : is_whole ? GA_I32 : GA_LGL;
  return GA_OK;
}

// A complex tensor as one of floats, with the two parts along a new first axis.
static void separate_parts(ga_tensor *tensor) {
  for (int32_t axis = tensor->rank; axis > 0; axis--) {
    tensor->extents[axis] = tensor->extents[axis - 1];
    tensor->strides[axis] = 2 * tensor->strides[axis - 1];
  }
  tensor->extents[0] = 2;
  tensor->strides[0] = 1;
  tensor->rank++;
  tensor->coding = GA_IEEE;
  tensor->bits /= 2;
}

static ga_status describe(const ga_dl_tensor *from, importing *work) {
  const int most_axes = GA_TENSOR_AXES - ga_is_complex(work->dtype);
  if (from->rank < 0 || from->rank > most_axes) {
    return ga_fail(GA_PAST_LIMIT, "`x` has %d axes; the limit is %d", from->rank, most_axes);
  }
  ga_tensor *tensor = &work->tensor;
  *tensor = (ga_tensor){.data = (const void *)((uintptr_t)from->data + from->byte_offset),
                        .coding = (ga_coding)from->code,
                        .bits = from->bits,
                        .rank = (int32_t)ga_larger(from->rank, 1),
                        .extents = {1}};
  double length = 1;
  for (int32_t axis = from->rank - 1; axis >= 0; axis--) {
    if (from->shape[axis] < 0 || (from->rank > 1 && from->shape[axis] > GA_I32_MAX)) {
      return ga_fail(GA_PAST_LIMIT,
                     "`x` has an extent of %lld; an R array's are from 0 to 2^31 - 1",
                     (long long)from->shape[axis]);
    }
    tensor->extents[axis] = from->shape[axis];
    tensor->strides[axis] = from->strides ? from->strides[axis] : (int64_t)length;
    length *= (double)from->shape[axis];
    GA_TRY(ga_check_length(length));
  }
  work->length = (int64_t)length;
  if (ga_is_complex(work->dtype)) {
    separate_parts(tensor);
  }
  if (length > 0 && (!from->data || (uintptr_t)tensor->data % (tensor->bits / 8) != 0)) {
    return ga_fail(GA_BAD_ARGUMENT, "the elements of `x` are absent, or not aligned to their size");
  }
  return GA_OK;
}

static bool is_plain_row_major(const importing *work) {
  const ga_tensor *tensor = &work->tensor;
  const bool is_ours = tensor->bits == 8 * (int)ga_dtype_size(work->dtype) &&
                       (tensor->coding == GA_IEEE || work->dtype == GA_I32);
  return is_ours && tensor->rank == 2 && tensor->strides[1] == 1 &&
         tensor->strides[0] == tensor->extents[1];
}

static ga_status import_task(ga_job *job, void *argument) {
  const importing *work = argument;
  if (job->device != work->device) {
    return ga_fail(GA_BAD_DEVICE, "`x` could not be copied on %s: %s", work->device->name,
                   ga_message());
  }
  ga_view result;
  GA_TRY(ga_job_result(job, work->dtype, work->length, &result));
  if (work->length == 0) {
    return GA_OK;
  }
  const ga_backend *backend = job->device->backend;
  if (is_plain_row_major(work)) {
    const ga_view turned = {(void *)work->tensor.data, work->dtype, work->length};
    return backend->transpose(job, work->tensor.extents[1], turned, result);
  }
  GA_TRY(backend->unpack(job, &work->tensor,
                         ga_is_complex(result.dtype) ? ga_parts_of(result) : result));
  if (job->flags & GA_FLAG_OVERFLOW) {
    return ga_fail(GA_PAST_LIMIT, "`x` has an integer past 2^53, which no R number holds exactly");
  }
  return GA_OK;
}

ga_status ga_dlpack_import(const ga_dl_tensor *tensor, bool ordered, ga_array *result) {
  release_returned();
  importing work;
  GA_TRY(ga_dlpack_device(tensor->device_type, tensor->device_id, &work.device));
  GA_TRY(choose_dtype(tensor, &work.dtype));
  GA_TRY(describe(tensor, &work));
  if (!ordered) {
    work.device->backend->drain(work.device);
  }
  ga_operation operation = {.name = "gpu_from_dlpack",
                            .family = "dlpack",
                            .device = work.device,
                            .task = import_task,
                            .plan = &work};
  const ga_status status = ga_run(&operation, result);
  work.device->backend->drain(work.device);
  return status;
}

// ---- Export ----

typedef struct exported {
  ga_dl_legacy legacy;
  ga_dl_versioned versioned;
  ga_buffer *buffer;
  pthread_t owner;
  struct exported *next;
  int64_t axes[]; // the extents, then the strides
} exported;

// The pool belongs to R's thread, so tensors deleted on others wait here for its next exchange.
static _Atomic(exported *) returned;

static void release_returned(void) {
  exported *next = atomic_exchange(&returned, NULL);
  while (next) {
    exported *done = next;
    next = done->next;
    ga_device *device = done->buffer->device;
    // The consumer may have deleted it with work on it still queued.
    if (!device->lost && !ga_forked()) {
      device->backend->drain(device);
    }
    ga_buffer_release(done->buffer);
    free(done);
  }
}

static void give_back(exported *tensor) {
  const bool on_owner = pthread_equal(tensor->owner, pthread_self());
  tensor->next = atomic_load(&returned);
  while (!atomic_compare_exchange_weak(&returned, &tensor->next, tensor)) {
  }
  if (on_owner) {
    release_returned();
  }
}

static void delete_legacy(ga_dl_legacy *self) {
  give_back(self->context);
}

static void delete_versioned(ga_dl_versioned *self) {
  give_back(self->context);
}

static ga_status copy_task(ga_job *job, void *source) {
  const ga_operand *operand = source;
  ga_view copy;
  GA_TRY(ga_job_copy_result(job, operand, operand->dtype, &copy));
  return job->device->backend->synchronize(job->device);
}

static void fill_export(exported *out, const int64_t *extents, int rank) {
  const ga_buffer *buffer = out->buffer;
  const uint8_t real_code = ga_is_float(buffer->view.dtype) ? GA_IEEE : GA_SIGNED;
  int64_t stride = 1;
  for (int axis = 0; axis < rank; axis++) {
    out->axes[axis] = extents[axis];
    out->axes[rank + axis] = stride;
    stride *= extents[axis];
  }
  const ga_dl_tensor tensor = {.data = buffer->view.data,
                               .device_type = ga_is_cpu(buffer->device) ? GA_DL_CPU : GA_DL_CUDA,
                               .device_id = buffer->device->ordinal,
                               .rank = rank,
                               .code = ga_is_complex(buffer->view.dtype) ? COMPLEX_CODE : real_code,
                               .bits = (uint8_t)(8 * ga_dtype_size(buffer->view.dtype)),
                               .lanes = 1,
                               .shape = out->axes,
                               .strides = out->axes + rank};
  out->legacy = (ga_dl_legacy){tensor, out, delete_legacy};
  out->versioned = (ga_dl_versioned){1, 0, out, delete_versioned, IS_COPIED, tensor};
  out->owner = pthread_self();
}

ga_status ga_dlpack_export(ga_operand source, const int64_t *extents, int rank,
                           ga_dl_legacy **legacy, ga_dl_versioned **versioned) {
  release_returned();
  exported *out = calloc(1, sizeof *out + 2 * (size_t)rank * sizeof(int64_t));
  if (!out) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a tensor");
  }
  ga_array copy = {0};
  const ga_work work = {"gpu_to_dlpack", "dlpack", copy_task, &source};
  ga_status status = ga_perform(work, &source, 1, &copy, NULL);
  if (status == GA_OK) {
    status = ga_array_buffer(&copy, &out->buffer);
  }
  ga_array_clear(&copy);
  if (status != GA_OK) {
    free(out);
    return status;
  }
  fill_export(out, extents, rank);
  *legacy = &out->legacy;
  *versioned = &out->versioned;
  return GA_OK;
}
