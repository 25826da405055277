// The product of a sparse matrix and a dense one.
#ifndef GA_OPS_SPARSE_H
#define GA_OPS_SPARSE_H

#include "core/router.h"
#include "core/sparse.h"

enum { GA_SPARSE_VALUES, GA_SPARSE_DENSE, GA_SPARSE_STARTS, GA_SPARSE_INDICES, GA_SPARSE_OPERANDS };

// The caller has checked the starts and indices. The plan's views are filled in here.
typedef struct {
  ga_sparse_product plan;
  ga_operand operands[GA_SPARSE_OPERANDS];
} ga_sparse_request;

ga_status ga_multiply_sparse(ga_sparse_request *request, ga_array *result);

#endif
