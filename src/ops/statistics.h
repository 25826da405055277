// Cumulative functions, sorting, order statistics and distances.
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

// Sorts each run of `length` neighbours, of which there is at least one.
ga_status ga_sort_runs(ga_sorting sorting, ga_operand source, int64_t length, ga_array *result);

// `each` order statistics of every run, as core/backend.h describes. The runs have one `length`, or
// if that is 0 they begin at the offsets in `starts`, which then has the end.
ga_status ga_select_in_runs(ga_operand source, ga_operand starts, ga_operand ranks, int64_t each,
                            int64_t length, ga_array *result);

ga_status ga_measure_distances(ga_distances distances, ga_operand x, ga_array *result);

#endif
