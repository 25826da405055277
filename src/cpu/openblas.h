// OpenBLAS's own controls. Its threads and OpenMP's both spin when idle, and slow each other
// severalfold, so we decide how many it gets. Any other BLAS keeps its own threading.
#ifndef GA_CPU_OPENBLAS_H
#define GA_CPU_OPENBLAS_H

#include <stdbool.h>

// Whether the BLAS is an OpenBLAS that several of our threads may call at once.
bool ga_openblas_is_shareable(void);

// Lowers its thread count to at most `threads`. Returns the count to restore before R code runs.
int ga_openblas_limit(int threads);
void ga_openblas_restore(int threads);

#endif
