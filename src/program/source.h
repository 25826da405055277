// An elementwise program as CUDA source. Only the program's form reaches the source: its constants,
// extents and strides are arguments, so one kernel serves every size, and no text of the user's is
// in it. This is here, not in the backend, so that any build can show it.
#ifndef GA_PROGRAM_SOURCE_H
#define GA_PROGRAM_SOURCE_H

#include "program/program.h"
#include "shared/divisor.h"
#include "shared/reduction.h"

// The kernel is named `map`. With a `reduction` it takes a ga_reducing_task in place of a result.
// Returns text for the caller to free, or null if memory ran out.
char *ga_program_source(const ga_program *program, const ga_reduction *reduction);

// Whether a GPU gives a warp, and not a thread, to each run. A short one would leave most of it
// idle.
static inline bool ga_reduces_by_warps(const ga_reduction *plan) {
  return plan->inner == 1 && plan->length >= 64;
}

// Elements for each thread.
int ga_program_pack_width(const ga_program *program);

// With the last few, the parameters are then within the 4 KB that a launch can pass.
#define GA_ARGUMENT_BYTES 4000

// The values of a kernel's first parameters. There is room after them for the rest: the result and
// its length, or a reduction's task, and then the flags.
typedef struct {
  const void *values[GA_ARGUMENT_BYTES / 8 + 4];
  int count;
  size_t bytes;
  ga_divisor divisors[GA_ARGUMENT_BYTES / sizeof(ga_divisor)]; // to which some values point
  int divisor_count;
} ga_arguments;

// False if they do not fit.
bool ga_program_arguments(const ga_program *program, ga_arguments *list);

#endif
