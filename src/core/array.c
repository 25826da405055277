#include "core/array.h"

#include <stdlib.h>
#include <string.h>

#include "base/selection.h"
#include "core/backend.h"
#include "core/router.h"

// What a patch costs besides its values, in bytes. It also keeps tiny arrays from being patched.
#define PATCH_OVERHEAD 512

typedef struct {
  ga_axis axis;
  ga_buffer *index; // the patch's own copy of the subscripts, or null
} patch_axis;

typedef struct ga_patch {
  ga_buffer *old_values;
  int64_t start;
  int rank;
  patch_axis axes[];
} patch;

static ga_status out_of_memory(void) {
  return ga_fail(GA_NO_MEMORY, "cannot allocate the record of an array");
}

static void free_patch(patch *undo) {
  if (!undo) {
    return;
  }
  ga_buffer_release(undo->old_values);
  for (int a = 0; a < undo->rank; a++) {
    ga_buffer_release(undo->axes[a].index);
  }
  free(undo);
}

// A loop, because a chain can be too long for recursion.
void ga_version_release(ga_version *version) {
  while (version && --version->references == 0) {
    ga_version *newer = version->newer;
    if (version->pending) {
      version->pending->abandon(version);
    }
    ga_buffer_release(version->buffer);
    free_patch(version->undo);
    free(version);
    version = newer;
  }
}

static const ga_version *newest_of(const ga_version *version) {
  while (version->newer) {
    version = version->newer;
  }
  return version;
}

static void point_to(ga_array *array, ga_version *version, ga_dtype dtype, int64_t length) {
  version->references++;
  ga_version_release(array->version);
  array->version = version;
  array->dtype = dtype;
  array->length = length;
}

ga_status ga_array_take(ga_array *array, ga_buffer *buffer) {
  ga_version *version = calloc(1, sizeof *version);
  if (!version) {
    return out_of_memory();
  }
  version->buffer = ga_buffer_retain(buffer);
  point_to(array, version, buffer->view.dtype, buffer->view.length);
  return GA_OK;
}

ga_status ga_array_await(ga_array *array, ga_pending *pending, ga_dtype dtype, int64_t length) {
  ga_version *version = calloc(1, sizeof *version);
  if (!version) {
    return out_of_memory();
  }
  version->pending = pending;
  point_to(array, version, dtype, length);
  return GA_OK;
}

void ga_array_share(ga_array *array, const ga_array *source) {
  point_to(array, source->version, source->dtype, source->length);
  array->route = source->route;
}

void ga_array_clear(ga_array *array) {
  ga_version_release(array->version);
  array->version = NULL;
}

typedef struct {
  ga_version version;
  ga_buffer buffer;
  double elements[];
} small_array;

size_t ga_small_room(size_t bytes) {
  return sizeof(small_array) + bytes;
}

static void point_to_small(ga_array *array, small_array *small, ga_view view, ga_reason reason) {
  view.data = small->elements;
  // Each has a spare reference, so that it is never released or overwritten in place.
  small->version = (ga_version){.references = 1, .buffer = &small->buffer};
  small->buffer = (ga_buffer){.view = view, .device = ga_cpu(), .reason = reason, .references = 2};
  point_to(array, &small->version, view.dtype, view.length);
}

bool ga_array_is_small(const ga_array *array) {
  const ga_buffer *buffer = array->version->buffer;
  return ga_bytes(array->dtype, array->length) <= GA_SMALL_BYTES && buffer &&
         ga_is_cpu(buffer->device);
}

void ga_array_embed(ga_array *array, void *room) {
  const ga_buffer *buffer = array->version->buffer;
  small_array *small = room;
  memcpy(small->elements, buffer->view.data, ga_bytes(array->dtype, array->length));
  point_to_small(array, small, buffer->view, buffer->reason);
}

void *ga_array_start_small(ga_array *array, void *room, ga_view view) {
  small_array *small = room;
  point_to_small(array, small, view, array->route.reason);
  return small->elements;
}

const ga_buffer *ga_array_own_buffer(const ga_array *array) {
  return array->version->buffer;
}

ga_device *ga_array_device(const ga_array *array, ga_reason *reason) {
  const ga_version *newest = newest_of(array->version);
  *reason = newest->buffer ? newest->buffer->reason : newest->pending->reason;
  return newest->buffer ? newest->buffer->device : newest->pending->device;
}

// ---- Rebuilding an old version ----

typedef struct {
  ga_operand newest;
  const patch **patches; // oldest first
  size_t count;
} rebuilding;

static ga_status apply_patch(ga_job *job, const patch *undo, ga_view x) {
  ga_selection selection = {.start = undo->start, .rank = undo->rank};
  for (int a = 0; a < undo->rank; a++) {
    selection.axes[a] = undo->axes[a].axis;
    if (undo->axes[a].index) {
      ga_view index;
      GA_TRY(ga_job_stage_buffer(job, undo->axes[a].index, &index));
      selection.axes[a].index = index.data;
    }
  }
  ga_view values;
  GA_TRY(ga_job_stage_buffer(job, undo->old_values, &values));
  return job->device->backend->scatter(job, &selection, values, x);
}

static ga_status rebuild_task(ga_job *job, void *argument) {
  const rebuilding *plan = argument;
  ga_view result;
  GA_TRY(ga_job_copy_result(job, &plan->newest, plan->newest.dtype, &result));
  for (size_t i = plan->count; i > 0; i--) {
    GA_TRY(apply_patch(job, plan->patches[i - 1], result));
  }
  return GA_OK;
}

static ga_status run_rebuild(ga_version *const *chain, size_t count, ga_array *rebuilt) {
  rebuilding plan = {.patches = malloc(count * sizeof(patch *)), .count = count};
  if (!plan.patches) {
    return out_of_memory();
  }
  for (size_t i = 0; i < count; i++) {
    plan.patches[i] = chain[i]->undo;
  }
  plan.newest = ga_buffer_operand(chain[count - 1]->newer->buffer);
  ga_operation operation = {.name = "restore",
                            .family = "array",
                            .operands = &plan.newest,
                            .operand_count = 1,
                            .task = rebuild_task,
                            .plan = &plan};
  const ga_status status = ga_run(&operation, rebuilt);
  free(plan.patches);
  return status;
}

static ga_status rebuild(ga_version *version) {
  size_t count = 0;
  for (const ga_version *link = version; !link->buffer; link = link->newer) {
    count++;
  }
  ga_version **chain = malloc(count * sizeof(ga_version *));
  if (!chain) {
    return out_of_memory();
  }
  // R code can run during the operation, and could otherwise free part of the chain.
  ga_version *link = version;
  for (size_t i = 0; i < count; i++, link = link->newer) {
    chain[i] = link;
    link->references++;
  }
  ga_array rebuilt = {0};
  const ga_status status = run_rebuild(chain, count, &rebuilt);
  if (status == GA_OK && !version->buffer) {
    version->buffer = ga_buffer_retain(rebuilt.version->buffer);
    version->patch_bytes = 0;
    ga_version_release(version->newer);
    version->newer = NULL;
    free_patch(version->undo);
    version->undo = NULL;
  }
  ga_array_clear(&rebuilt);
  for (size_t i = 0; i < count; i++) {
    ga_version_release(chain[i]);
  }
  free(chain);
  return status;
}

ga_status ga_array_buffer(ga_array *array, ga_buffer **buffer) {
  while (array->version && !array->version->buffer) {
    const ga_pending *pending = array->version->pending;
    GA_TRY(pending ? pending->settle(array->version) : rebuild(array->version));
  }
  if (!array->version) {
    return ga_fail(GA_FREED, "this array was released by gpu_free() and cannot be used");
  }
  *buffer = ga_buffer_retain(array->version->buffer);
  return GA_OK;
}

// ---- Updating in place ----

// The two references are the version's and the job's. An operand that aliases the buffer adds one.
static bool holds_alone(const ga_array *array, const ga_buffer *buffer) {
  return array && array->version && array->version->buffer == buffer && !array->version->pending &&
         buffer->references == 2;
}

static size_t patch_cost(ga_dtype dtype, int64_t count) {
  return ga_bytes(dtype, count) + PATCH_OVERHEAD;
}

bool ga_array_owns(const ga_array *array, const ga_buffer *buffer) {
  return holds_alone(array, buffer) && array->version->references == 1;
}

// Once the patches would outgrow the buffer, one copy ends the chain. A patch is read, written
// and perhaps applied, so a large update is cheaper as a copy from the start.
bool ga_array_worth_patching(const ga_array *array, const ga_buffer *buffer, int64_t count) {
  if (!holds_alone(array, buffer)) {
    return false;
  }
  const size_t bytes = ga_bytes(array->dtype, array->length);
  const size_t cost = patch_cost(array->dtype, count);
  return cost <= bytes / 4 && array->version->patch_bytes + cost <= bytes;
}

static ga_status start_patch(ga_job *job, const ga_selection *selection, ga_dtype dtype,
                             patch *undo) {
  undo->start = selection->start;
  for (int a = 0; a < selection->rank; a++) {
    const ga_axis *axis = &selection->axes[a];
    undo->axes[undo->rank++].axis = *axis;
    if (axis->index) {
      const ga_view index = {(void *)axis->index, axis->index_dtype, axis->count};
      ga_buffer *copy = NULL;
      GA_TRY(ga_job_allocate(job, index.dtype, index.length, &copy));
      undo->axes[a].index = ga_buffer_retain(copy);
      GA_TRY(ga_job_cast(job, index, copy->view));
    }
  }
  ga_buffer *old_values = NULL;
  GA_TRY(ga_job_allocate(job, dtype, ga_selection_count(selection), &old_values));
  undo->old_values = ga_buffer_retain(old_values);
  return GA_OK;
}

static ga_status write_and_advance(ga_job *job, ga_version *old, const ga_selection *selection,
                                   ga_view values, patch *undo) {
  const ga_view x = old->buffer->view;
  GA_TRY(start_patch(job, selection, x.dtype, undo));
  ga_version *newer = calloc(1, sizeof *newer);
  if (!newer) {
    return out_of_memory();
  }
  const ga_status status =
      job->device->backend->exchange(job, selection, values, x, undo->old_values->view);
  if (status != GA_OK) {
    free(newer);
    return status;
  }
  newer->references = 1;
  newer->buffer = old->buffer;
  newer->patch_bytes = old->patch_bytes + patch_cost(x.dtype, undo->old_values->view.length);
  old->buffer = NULL;
  old->newer = newer;
  old->undo = undo;
  return GA_OK;
}

ga_status ga_array_update(ga_job *job, ga_array *array, const ga_selection *selection,
                          ga_view values, ga_array *updated) {
  patch *undo = calloc(1, sizeof *undo + (size_t)selection->rank * sizeof(patch_axis));
  if (!undo) {
    return out_of_memory();
  }
  ga_version *old = array->version;
  old->references++;
  const ga_status status = write_and_advance(job, old, selection, values, undo);
  if (status == GA_OK) {
    point_to(updated, old->newer, array->dtype, array->length);
  } else {
    free_patch(undo);
  }
  ga_version_release(old);
  return status;
}
