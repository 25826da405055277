#include "core/router.h"

#include <stdio.h>

#include "core/backend.h"
#include "core/host.h"
#include "core/trace.h"

ga_failures ga_device_failures;

ga_device *ga_default_device(ga_reason *reason) {
  *reason = GA_USER_CHOICE;
  if (ga_user.backend == GA_CPU) {
    return ga_cpu();
  }
  ga_device *gpu = ga_first_usable_gpu();
  *reason = gpu ? GA_NO_REASON : GA_NO_GPU;
  for (int ordinal = 0; !gpu && ordinal < ga_gpu_count(); ordinal++) {
    *reason = ga_gpu(ordinal)->passed_trial ? GA_DEVICE_LOST : *reason;
  }
  return gpu ? gpu : ga_cpu();
}

// It has no device for host values.
static ga_placement home_of(const ga_operand *operand) {
  ga_placement home = {.pinned = true};
  if (operand->buffer) {
    home.device = operand->buffer->device;
    home.reason = operand->buffer->reason;
  } else if (operand->array && operand->array->version) {
    home.device = ga_array_device(operand->array, &home.reason);
  }
  return home;
}

// An operation runs where its arrays live. Host values and CPU arrays join a GPU array.
static ga_status follow_operands(const ga_operation *operation, ga_placement *where) {
  for (int i = 0; i < operation->operand_count; i++) {
    const ga_placement home = home_of(&operation->operands[i]);
    if (!home.device || home.device == where->device) {
      continue;
    }
    if (!where->device || ga_is_cpu(where->device)) {
      *where = home;
    } else if (!ga_is_cpu(home.device)) {
      return ga_fail(GA_BAD_DEVICE,
                     "the operands of `%s` are on %s and %s; move one with "
                     "gpu_array(x, device = \"%s\")",
                     operation->name, where->device->name, home.device->name, where->device->name);
    }
  }
  return GA_OK;
}

ga_status ga_choose_place(const ga_operation *operation, ga_placement *where) {
  if (operation->placed.device) {
    *where = operation->placed;
    return GA_OK;
  }
  *where = (ga_placement){operation->device, GA_USER_CHOICE, operation->device != NULL};
  if (!where->device) {
    GA_TRY(follow_operands(operation, where));
  }
  // A forked child has no GPU, and its default device says so.
  const bool has_home = operation->home && (ga_is_cpu(operation->home) || !ga_forked());
  if (has_home && !operation->device && (!where->device || ga_is_cpu(where->device))) {
    *where = (ga_placement){operation->home, GA_USER_CHOICE, true};
  }
  if (!where->device) {
    where->device = ga_default_device(&where->reason);
    GA_TRY(ga_report_unusable_gpus());
  }
  if (!ga_is_cpu(where->device)) {
    where->reason = GA_NO_REASON;
  } else if (ga_user.backend == GA_CPU) {
    where->reason = GA_USER_CHOICE;
  }
  return GA_OK;
}

static const char *meaning_of(ga_reason reason) {
  switch (reason) {
  case GA_NO_GPU:
    return ga_no_gpu_explanation();
  case GA_DEVICE_FULL:
    return "the device's memory was exhausted";
  case GA_DEVICE_LOST:
    return "the device was lost";
  default:
    return "the device could not run an operation";
  }
}

static bool is_fallback(ga_reason reason) {
  return reason == GA_NO_GPU || ga_is_device_failure(reason);
}

bool ga_may_defer(ga_placement where) {
  const bool could_fall_back = !ga_is_cpu(where.device) || is_fallback(where.reason);
  return (ga_user.fallback == GA_ALLOW || !could_fall_back) &&
         !(ga_user.memory_limit < GA_INFINITY) && ga_check_reachable(where.device) == GA_OK;
}

// Applies the `fallback` option, before the work that it may forbid.
static ga_status apply_policy(const ga_operation *operation, ga_reason reason, const char *cause) {
  if (ga_user.fallback == GA_ALLOW || operation->purpose == GA_READS ||
      operation->purpose == GA_SETTLES) {
    return GA_OK;
  }
  char message[2 * GA_MESSAGE_SIZE];
  if (operation->purpose == GA_HOST_READS) {
    snprintf(message, sizeof message,
             "host_read: %s needs a GPUArray of %lld elements on the host; gpu_read() reads one "
             "on purpose",
             operation->name, (long long)operation->operands[0].length);
  } else if (is_fallback(reason)) {
    snprintf(message, sizeof message, "FB00%d: `%s` falls back to the CPU: %s", (int)reason,
             operation->name, cause ? cause : meaning_of(reason));
  } else {
    return GA_OK;
  }
  return ga_host_report_fallback(message);
}

// The reason to try again on the CPU after `status` from a GPU, if there is one.
static ga_reason fallback_reason(ga_status status) {
  switch (status) {
  case GA_NO_MEMORY:
    return GA_DEVICE_FULL;
  case GA_UNSUPPORTED:
    return GA_NOT_ON_DEVICE;
  case GA_LOST:
    return GA_DEVICE_LOST;
  default:
    return GA_NO_REASON;
  }
}

// An operation is waited for only if it is being timed.
static ga_status wait_or_count(const ga_operation *operation, ga_device *device, bool timed) {
  if (ga_is_cpu(device)) {
    return GA_OK;
  }
  if (timed) {
    return device->backend->synchronize(device);
  }
  if (ga_queues_are_watched() && operation->purpose <= GA_SETTLES) {
    device->backend->mark_queue(device);
  }
  return GA_OK;
}

static int64_t longest_operand(const ga_operation *operation) {
  int64_t longest = 0;
  for (int i = 0; i < operation->operand_count; i++) {
    longest = ga_larger(longest, operation->operands[i].length);
  }
  return longest;
}

static ga_status attempt(ga_operation *operation, ga_placement where, bool timed, ga_array *result,
                         ga_event *event) {
  // `memory_limit` would defeat a fallback if it bound the CPU there too.
  const bool is_limited = !ga_is_device_failure(where.reason) && operation->purpose != GA_SETTLES;
  ga_job job = {.device = where.device,
                .limited_device = is_limited ? where.device : NULL,
                .reserve = operation->reserve,
                .elements = longest_operand(operation),
                .route = {where.device->backend->place, operation->family, where.reason, 0}};
  if (operation->purpose == GA_HOST_READS) {
    job.route = (ga_route){"host", "read", GA_NO_REASON, 0};
  }
  ga_status status = ga_check_reachable(where.device);
  if (status == GA_OK) {
    status = operation->task(&job, operation->plan);
  }
  if (status == GA_OK && !ga_is_device_failure(job.route.reason)) {
    status = wait_or_count(operation, where.device, timed || ga_tracing());
  }
  if (status == GA_OK && job.result.version) {
    job.result.route = job.route;
    ga_array_share(result, &job.result);
  }
  operation->flags = job.flags;
  event->route = job.route;
  event->elements = job.elements;
  event->bytes_to_device += job.bytes_to_device;
  event->bytes_to_host += job.bytes_to_host;
  ga_job_finish(&job);
  return status;
}

// Runs the operation, on the CPU if a GPU cannot, and leaves in `where` the reason that applied.
static ga_status run_at(ga_operation *operation, ga_placement *where, bool timed,
                        ga_array *result) {
  GA_TRY(apply_policy(operation, where->reason, NULL));
  int call = 0;
  if (ga_tracing()) {
    GA_TRY(ga_host_number_call(&call));
  }
  ga_event event = ga_event_start(operation->name);
  event.call = call;
  ga_status status = attempt(operation, *where, timed, result, &event);
  const ga_reason reason = fallback_reason(status);
  const bool may_repeat = operation->purpose < GA_READS;
  if (reason != GA_NO_REASON && !ga_is_cpu(where->device) && may_repeat) {
    ga_device_failures = (ga_failures){ga_device_failures.count + 1, reason};
    GA_TRY(apply_policy(operation, reason, ga_message()));
    status = attempt(operation, (ga_placement){ga_cpu(), reason, false}, timed, result, &event);
  }
  GA_TRY(status);
  where->reason = event.route.reason;
  operation->route = event.route;
  if (operation->purpose != GA_DELEGATES) {
    operation->pass = ga_event_record(event, operation->purpose == GA_HOST_READS, operation->row);
  }
  return GA_OK;
}

static ga_status run_as_scheduled(ga_operation *operation, ga_placement where, ga_array *result) {
  const ga_offload *offload = &operation->offload;
  ga_decision decision = ga_offload_decide(offload, where.device, where.reason, where.pinned);
  const bool uses_gpu = decision.reason == GA_NO_REASON;
  where.device = uses_gpu ? where.device : ga_cpu();
  where.reason = decision.reason;
  double start = 0;
  double end = 0;
  GA_TRY(ga_offload_clock(offload, &start));
  GA_TRY(run_at(operation, &where, true, result));
  GA_TRY(ga_offload_clock(offload, &end));
  const bool comparable = !where.pinned && where.reason == decision.reason;
  decision.reason = where.reason;
  decision.seconds = fmax(end - start, 0);
  ga_offload_record(offload, &decision, uses_gpu, comparable);
  return GA_OK;
}

// A user's manager logs every run. Without one, a decision is made only where there is a choice.
static ga_status route(ga_operation *operation, ga_array *result) {
  ga_placement where;
  GA_TRY(ga_choose_place(operation, &where));
  const bool has_choice = operation->offload.node != 0 && ga_user.backend == GA_AUTO &&
                          !where.pinned && !ga_is_cpu(where.device);
  if (operation->offload.manager || has_choice) {
    return run_as_scheduled(operation, where, result);
  }
  return run_at(operation, &where, false, result);
}

static ga_status hold(ga_operand *operand) {
  if (operand->array) {
    GA_TRY(ga_array_buffer(operand->array, &operand->buffer));
  } else if (operand->buffer) {
    ga_buffer_retain(operand->buffer);
  }
  return GA_OK;
}

ga_status ga_run(ga_operation *operation, ga_array *result) {
  // R code can run meanwhile (finalizers, condition handlers), so the inputs are held.
  ga_status status = GA_OK;
  int held = 0;
  while (held < operation->operand_count && (status = hold(&operation->operands[held])) == GA_OK) {
    held++;
  }
  if (status == GA_OK) {
    status = route(operation, result);
  }
  for (int i = 0; i < held; i++) {
    ga_buffer_release(operation->operands[i].buffer);
  }
  return status;
}

ga_status ga_perform(ga_work work, ga_operand *operands, int count, ga_array *result,
                     uint32_t *flags) {
  ga_operation operation = {.name = work.name,
                            .family = work.family,
                            .operands = operands,
                            .operand_count = count,
                            .task = work.task,
                            .plan = work.plan};
  GA_TRY(ga_run(&operation, result));
  if (flags) {
    *flags = operation.flags;
  }
  return GA_OK;
}

bool ga_route_unwatched(const ga_buffer *first, const char *family, ga_route *route) {
  if (ga_tracing() || ga_user.fallback != GA_ALLOW || ga_user.memory_limit < GA_INFINITY) {
    return false;
  }
  const ga_reason reason = ga_user.backend == GA_CPU ? GA_USER_CHOICE : first->reason;
  *route = (ga_route){first->device->backend->place, family, reason, 0};
  ga_read_epoch++;
  return true;
}
