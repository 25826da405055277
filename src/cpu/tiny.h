// A short way for one operator on a few doubles, where a job and a program would cost far more than
// the work. It runs the interpreter's own loop, so the bits are the same.
#ifndef GA_CPU_TINY_H
#define GA_CPU_TINY_H

#include "core/elementwise.h"

// Puts the result in `room`, as ga_array_embed() would. False, with nothing done, for any work that
// ga_apply() must do.
bool ga_cpu_apply_tiny(const ga_elementwise *plan, void *room, ga_array *result, uint32_t *flags);

#endif
