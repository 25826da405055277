#include "core/probe.h"

#include "core/host.h"
#include "core/trace.h"

ga_status ga_require_class(const ga_job *job, ga_probe_class class, ga_dtype dtype) {
  static const char *const names[] = {"matmul", "gemv", "gevm", "value_reduce", "arg_reduce"};
  ga_device *device = job->device;
  const uint32_t bit = 1u << class;
  if (ga_is_cpu(device) || (dtype != GA_F64 && dtype != GA_C128) || (device->proven & bit)) {
    return GA_OK;
  }
  // A probe is made of ordinary operations, which are not the user's.
  const ga_settings settings = ga_user;
  const bool was_paused = ga_trace_pause(true);
  bool passed = false;
  const ga_status status = ga_host_probe(device->name, names[class], &passed);
  ga_trace_pause(was_paused);
  ga_user = settings;
  device->proven |= passed ? bit : 0;
  return status != GA_UNWINDING && device->lost ? ga_check_reachable(device) : status;
}
