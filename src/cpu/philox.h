// Philox for many counters at once.
#ifndef GA_CPU_PHILOX_H
#define GA_CPU_PHILOX_H

#include "cpu/cpu.h"

// `first` holds the counters, and gets the first word of their bits.
void ga_cpu_philox(uint64_t key, uint32_t attempt, int count, uint64_t *restrict first,
                   uint64_t *restrict second);

#endif
