// The transform of one contiguous line by FFTW, which any thread may run.
#ifndef GA_CPU_FFTW_H
#define GA_CPU_FFTW_H

#include "core/job.h"
#include "core/transform.h"

typedef struct {
  ga_direction direction;
  bool single;
  void *plan; // valid until R code runs, or GA_KEPT_PLANS more have been asked for
} ga_line_plan;

typedef struct {
  ga_direction direction;
  int64_t length;
  int64_t count; // that may run at once
  bool single;
  bool aligned; // every line will start at a multiple of 16 bytes
} ga_lines;

// Also makes sure of the memory to run them, so nothing large may be allocated before they do.
ga_status ga_plan_line(ga_job *job, ga_lines lines, ga_line_plan *line);

// `in` and `out` do not overlap.
void ga_transform_line(ga_line_plan line, const void *in, void *out);

#endif
