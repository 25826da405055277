// What the core needs from R: the user's settings, and a few services. src/r defines them.
#ifndef GA_CORE_HOST_H
#define GA_CORE_HOST_H

#include "core/pool.h"
#include "core/transform.h"

typedef enum { GA_ALLOW, GA_WARN, GA_ERROR } ga_fallback_policy;

typedef enum { GA_AUTO, GA_CUDA, GA_CPU } ga_backend_choice;

typedef struct {
  ga_backend_choice backend;
  ga_fallback_policy fallback;
  bool strict_index;
  bool double_products; // whether a product of two i32 operands is f64
  int threads;          // 0 for as many as OpenMP offers
  double memory_limit;
} ga_settings;

// Read again at the start of each call from R.
extern ga_settings ga_user;

// These run R code. None jumps: if R wants to leave, they return GA_UNWINDING, and the glue
// resumes the jump once everything has been released.

ga_status ga_host_check_interrupt(void);
ga_status ga_host_collect(bool full);

// Warns or fails, as `ga_user.fallback` says.
ga_status ga_host_report_fallback(const char *message);

// Says that some GPUs are there, but cannot be used.
ga_status ga_host_report_unusable(const char *gpus, const char *cause);

// Notes the user's call that is running, for the trace.
ga_status ga_host_number_call(int *number);

// Shows how much of a long operation is done, from 0 to 1.
ga_status ga_host_report_progress(double done);

// Fails unless the class of f64 work may go ahead. `passed` says that it always may.
ga_status ga_host_probe(const char *device, const char *class, bool *passed);

// Calls a manager's clock, which is an R function.
ga_status ga_host_read_clock(void *clock, double *seconds);

// A transform in double precision, by stats::fft().
ga_status ga_host_fft(const ga_transform *transform, ga_view x, ga_view result);

// The folder for compiled kernels, which exists, or "" for none.
ga_status ga_host_cache_folder(char *path, int size);

#endif
