// Threads that help the calling one through a list of chunks.
#ifndef GA_CPU_WORKERS_H
#define GA_CPU_WORKERS_H

#include "cpu/cpu.h"

#define GA_MAX_THREADS 256

typedef struct {
  ga_cpu_body body;
  const void *work;
  int64_t begin;
  int64_t end;
  int64_t chunk; // items that a thread takes at a time
} ga_batch;

// Runs the batch on at most `threads` threads, the caller's among them. Returns the combined flags.
uint32_t ga_share_batch(const ga_batch *batch, int threads);

#endif
