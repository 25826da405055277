// The cumulative functions, as a reduction that gives its result after every element.
#ifndef GA_SHARED_SCAN_H
#define GA_SHARED_SCAN_H

#include "shared/reduction.h"

// Stores the result so far. An i32 sum that does not fit is NA, and raises the flag.
GA_RULE void ga_store_running(ga_partial partial, ga_accumulator accumulator,
                              const ga_reduction *plan, void *results, int64_t i, uint32_t *flags) {
  double result = partial.aside;
  if (accumulator == GA_ADDS) {
    result = ga_finish_sum(partial, 1);
    *flags |= plan->result_dtype == GA_I32 && fabs(result) > GA_I32_MAX ? GA_FLAG_OVERFLOW : 0;
  } else if (!ga_missing_f64(partial.aside)) {
    result = accumulator == GA_COMPARES ? partial.value * ga_direction_of(plan->reducer)
                                        : ga_finish_product(partial);
  }
  ga_store(results, plan->result_dtype, i, result);
}

#endif
