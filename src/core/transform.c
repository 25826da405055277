#include "core/transform.h"

#include <string.h>

static bool alike(const ga_plan *a, const ga_plan *b) {
  const ga_transform *first = &a->transform;
  const ga_transform *second = &b->transform;
  return a->single == b->single && a->variant == b->variant &&
         first->direction == second->direction && first->batch == second->batch &&
         first->rank == second->rank &&
         memcmp(first->extents, second->extents, (size_t)first->rank * sizeof(int64_t)) == 0;
}

bool ga_plan_find(ga_plan_cache *cache, const ga_plan *wanted, ga_plan **entry) {
  *entry = cache->plans;
  for (int i = 0; i < GA_KEPT_PLANS; i++) {
    ga_plan *plan = &cache->plans[i];
    if (plan->used && alike(plan, wanted)) {
      plan->used = ++cache->uses;
      *entry = plan;
      return true;
    }
    *entry = plan->used < (*entry)->used ? plan : *entry;
  }
  return false;
}

void ga_plan_keep(ga_plan_cache *cache, ga_plan *entry, ga_plan made) {
  *entry = made;
  entry->used = ++cache->uses;
}
