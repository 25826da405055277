// The transform of one contiguous line by FFTW, which any thread may run.
#ifndef GA_CPU_FFTW_H
#define GA_CPU_FFTW_H

#include "core/transform.h"

typedef struct {
  ga_direction direction;
  bool single;
  void *plan; // valid until R code runs, or GA_KEPT_PLANS more have been asked for
} ga_line_plan;

// `aligned` promises that every line will start at a multiple of 16 bytes.
ga_status ga_plan_line(ga_direction direction, int64_t length, bool single, bool aligned,
                       ga_line_plan *line);

// `in` and `out` do not overlap.
void ga_transform_line(ga_line_plan line, const void *in, void *out);

#endif
