// Finding each element's group, and counts and reductions by group.
#ifndef GA_OPS_GROUPS_H
#define GA_OPS_GROUPS_H

#include "core/router.h"
#include "shared/reduction.h"

// How often each of 1 to `count` occurs among the i32 `bins`.
ga_status ga_tabulate(ga_operand bins, int64_t count, ga_array *result);

// How many of the sorted `breaks` are at or under each element. There are 1 to 2^31 - 1 of them.
ga_status ga_locate(ga_operand breaks, ga_operand x, ga_array *result);

// Reduces the rows of `x` that share a code, to a matrix with a row for each of 1 to `groups`.
// Integers give f64.
ga_status ga_reduce_groups(ga_reducer reducer, ga_operand x, ga_operand codes, int64_t groups,
                           bool skip_missing, ga_array *result);

// R's match(). Neither is empty, and `table` has under 2^31 elements.
ga_status ga_match(ga_operand x, ga_operand table, ga_array *result);

// For each row of `x`, the first of the nearest among `count` rows of `centres`.
ga_status ga_nearest(ga_operand x, ga_operand centres, int64_t count, ga_array *result);

#endif
