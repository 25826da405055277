// Cumulative functions, sorting, counts and sums by group, and distances.
#ifndef GA_OPS_STATISTICS_H
#define GA_OPS_STATISTICS_H

#include "core/router.h"
#include "shared/reduction.h"
#include "shared/sorting.h"
#include "shared/triangle.h"

// Runs down each column of `rows` elements. The reducer is a sum, product, minimum or maximum.
ga_status ga_scan(const char *name, ga_reducer reducer, ga_operand source, int64_t rows,
                  ga_array *result, uint32_t *flags);

// For under 2^31 elements.
ga_status ga_sort(ga_sorting sorting, ga_operand source, ga_array *result);

// `source` has under 2^31 elements, and more than the largest rank.
ga_status ga_select_ranks(ga_operand source, const ga_ranks *wanted, ga_ranked *found);

// How often each of 1 to `count` occurs among the i32 `bins`.
ga_status ga_tabulate(ga_operand bins, int64_t count, ga_array *result);

// How many of the sorted `breaks` are at or under each element. There are 1 to 2^31 - 1 of them.
ga_status ga_locate(ga_operand breaks, ga_operand x, ga_array *result);

// The sums of the rows of `x` that share a code, as a matrix with a row for each of 1 to `groups`.
// Sums of integers are f64.
ga_status ga_group_sums(ga_operand x, ga_operand codes, int64_t groups, bool skip_missing,
                        ga_array *result);

ga_status ga_measure_distances(ga_distances distances, ga_operand x, ga_array *result);

#endif
