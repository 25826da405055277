// The loops that the interpreter of elementwise programs calls.
#ifndef GA_CPU_MAP_H
#define GA_CPU_MAP_H

#include "cpu/cpu.h"

// Returns the primitive's flag if it is raised. `operands` has GA_MAX_ARITY places.
typedef uint32_t (*ga_tile_loop)(void *restrict to, const void *const *operands, int count);

extern const ga_tile_loop ga_tile_loops[GA_PRIMITIVE_COUNT];

#endif
