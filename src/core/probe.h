// Keeps f64 work from a GPU until a probe has shown that it does that class of work properly.
#ifndef GA_CORE_PROBE_H
#define GA_CORE_PROBE_H

#include "core/job.h"

typedef enum {
  GA_MATMUL_CLASS,
  GA_GEMV_CLASS,
  GA_GEVM_CLASS,
  GA_VALUE_CLASS,
  GA_ARG_CLASS
} ga_probe_class;

// A task calls this first. A failure makes the router fall back, as any other does.
ga_status ga_require_class(const ga_job *job, ga_probe_class class, ga_dtype dtype);

#endif
