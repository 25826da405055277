// Products and factors of many matrices at once. Callers check shapes, and no extent is 0.
#ifndef GA_OPS_BATCH_H
#define GA_OPS_BATCH_H

#include "core/router.h"
#include "shared/batch.h"
#include "shared/product.h"

// Each operand has `count` matrices, or one.
ga_status ga_multiply_batch(ga_product plan, int64_t count, ga_operand a, ga_operand b,
                            ga_array *result);

// Only a solve has `b`, with a matrix for each of `a` or one for all.
ga_status ga_factor_batch(ga_batch_plan plan, ga_operand a, ga_operand b, ga_array *result,
                          int32_t *failures);

#endif
