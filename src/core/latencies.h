// How long each node's work of each size has lately taken on the CPU and on a GPU.
#ifndef GA_CORE_LATENCIES_H
#define GA_CORE_LATENCIES_H

#include "shared/base.h"

// More than twice the default `max_stalls`, so that a few stalls do not move the median.
#define GA_SAMPLES 9

// Past this many, the one that has gone longest unused is forgotten.
#define GA_MAX_HISTORIES 1024

typedef enum { GA_CPU_PATH, GA_GPU_PATH, GA_NO_PATH } ga_path;

typedef struct {
  double seconds[GA_SAMPLES];
  int64_t count;
  double estimate;    // the lower median, or NaN before the first sample
  int64_t last_taken; // in the history's `calls`
} ga_samples;

typedef struct {
  uint64_t node;
  int size_class;
  int64_t last_block;
  int64_t calls;
  ga_path repeats; // the path that has had the first run of a pair
  ga_samples paths[2];
} ga_history;

typedef struct {
  int count;
  ga_history histories[GA_MAX_HISTORIES];
} ga_latencies;

// Made if need be. It is valid until the next call.
ga_history *ga_history_of(ga_latencies *all, uint64_t node, double work);

bool ga_node_ran_in(const ga_latencies *all, uint64_t node, int64_t block);

void ga_samples_clear(ga_samples *samples);
void ga_samples_add(ga_samples *samples, double seconds);

#endif
