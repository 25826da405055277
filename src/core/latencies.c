#include "core/latencies.h"

// Sizes within a fifth of each other share their samples.
static int size_class_of(double work) {
  return (int)(4 * log2(fmax(work, 1)));
}

ga_history *ga_history_of(ga_latencies *all, uint64_t node, double work) {
  const int size_class = size_class_of(work);
  ga_history *stalest = all->histories;
  for (int i = 0; i < all->count; i++) {
    ga_history *history = &all->histories[i];
    if (history->node == node && history->size_class == size_class) {
      return history;
    }
    stalest = history->last_block < stalest->last_block ? history : stalest;
  }
  ga_history *fresh = all->count < GA_MAX_HISTORIES ? &all->histories[all->count++] : stalest;
  *fresh = (ga_history){.node = node, .size_class = size_class, .repeats = GA_NO_PATH};
  ga_samples_clear(&fresh->paths[GA_CPU_PATH]);
  ga_samples_clear(&fresh->paths[GA_GPU_PATH]);
  return fresh;
}

bool ga_node_ran_in(const ga_latencies *all, uint64_t node, int64_t block) {
  for (int i = 0; i < all->count; i++) {
    if (all->histories[i].node == node && all->histories[i].last_block == block) {
      return true;
    }
  }
  return false;
}

void ga_samples_clear(ga_samples *samples) {
  samples->count = 0;
  samples->estimate = GA_NAN;
}

void ga_samples_add(ga_samples *samples, double seconds) {
  samples->seconds[samples->count++ % GA_SAMPLES] = seconds;
  const int count = (int)ga_smaller(samples->count, GA_SAMPLES);
  double sorted[GA_SAMPLES] = {0};
  for (int i = 0; i < count; i++) {
    int place = i;
    for (; place > 0 && sorted[place - 1] > samples->seconds[i]; place--) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = samples->seconds[i];
  }
  samples->estimate = sorted[(count - 1) / 2];
}
