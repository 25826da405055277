// Copies another library's tensor into R's order and one of our dtypes.
#include "cuda/kernels/common.cu"
#include "shared/tensor.h"

GA_KERNEL unpack(const ga_tensor tensor, void *result, const ga_dtype dtype, const int64_t length,
                 uint32_t *flags) {
  uint32_t raised = 0;
  for (int64_t i = ga_thread(); i < length; i += ga_threads()) {
    ga_store(result, dtype, i, ga_tensor_value(&tensor, ga_tensor_offset(&tensor, i), &raised));
  }
  ga_raise(flags, raised);
}
