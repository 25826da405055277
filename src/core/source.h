// An elementwise program as CUDA source. Only the program's form reaches the source: its constants,
// extents and strides are arguments, so one kernel serves every size, and no text of the user's is
// in it. This is here, not in the backend, so that any build can show it.
#ifndef GA_CORE_SOURCE_H
#define GA_CORE_SOURCE_H

#include "core/program.h"
#include "shared/reduction.h"

// The kernel is named `map`. With a `reduction` it writes one partial result for each block.
// Returns text for the caller to free, or null if memory ran out.
char *ga_program_source(const ga_program *program, const ga_reduction *reduction);

// Elements for each thread.
int ga_program_pack_width(const ga_program *program);

// Points to the values of the kernel's first parameters. The rest are any reduction, the result,
// the length and the flags. Returns how many there are, or -1 if that is more than `room`.
int ga_program_arguments(const ga_program *program, const void **arguments, int room);

#endif
