// Matrix products.
#ifndef GA_OPS_MATMUL_H
#define GA_OPS_MATMUL_H

#include "core/router.h"
#include "shared/product.h"

typedef struct {
  const char *family;
  ga_product product;     // here extents may be 0, and `symmetric` is yet to be set
  ga_operand operands[3]; // A, B, and for gpu_matmul_into() the array to overwrite
  bool into;
} ga_multiplying;

ga_dtype ga_product_dtype(ga_dtype a, ga_dtype b);
ga_status ga_matmul(ga_multiplying *request, ga_array *result, uint32_t *flags);

#endif
