// Fourier transforms as a backend does them, and the cache of its library's plans.
#ifndef GA_CORE_TRANSFORM_H
#define GA_CORE_TRANSFORM_H

#include "base/dtype.h"

// cuFFT's limit.
#define GA_TRANSFORM_AXES 3

// None is normalised. The last two have one axis, of an extent n, and their spectra have
// n / 2 + 1 bins, rounded down. GA_TO_REAL may overwrite its input.
typedef enum { GA_FORWARD, GA_INVERSE, GA_FROM_REAL, GA_TO_REAL } ga_direction;

// `batch` arrays, one after another, each with `extents` of at least 2.
typedef struct {
  ga_direction direction;
  int rank;
  int64_t extents[GA_TRANSFORM_AXES];
  int64_t batch;
} ga_transform;

#define GA_KEPT_PLANS 32

typedef struct {
  ga_transform transform;
  bool single;
  int variant;   // whatever else the library's plan depends on
  uint64_t used; // 0 if the entry is empty
  intptr_t handle;
  size_t work_bytes;
} ga_plan;

typedef struct {
  uint64_t uses;
  ga_plan plans[GA_KEPT_PLANS];
} ga_plan_cache;

// True if `*entry` is a plan like `wanted`. Otherwise it is the entry to replace: the caller
// destroys any plan in it, makes the new one, and calls ga_plan_keep().
bool ga_plan_find(ga_plan_cache *cache, const ga_plan *wanted, ga_plan **entry);
void ga_plan_keep(ga_plan_cache *cache, ga_plan *entry, ga_plan made);

#endif
