#include "cpu/cpu.h"

// A task takes a block of this many rows through every column, so that it reads a row-major
// tensor's cache lines while it has them.
#define BLOCK_ROWS 256

typedef struct {
  const ga_tensor *tensor;
  ga_view result;
} unpacking;

static uint32_t unpack_blocks(const void *argument, int64_t begin, int64_t end) {
  const unpacking *work = argument;
  const ga_tensor *tensor = work->tensor;
  const int64_t rows = tensor->extents[0];
  uint32_t flags = 0;
  for (int64_t first = begin * BLOCK_ROWS; first < end * BLOCK_ROWS; first += BLOCK_ROWS) {
    for (int64_t top = 0; top < work->result.length; top += rows) {
      const int64_t start = ga_tensor_offset(tensor, top);
      for (int64_t row = first; row < ga_smaller(first + BLOCK_ROWS, rows); row++) {
        const double value = ga_tensor_value(tensor, start + row * tensor->strides[0], &flags);
        ga_store(work->result.data, work->result.dtype, top + row, value);
      }
    }
  }
  return flags;
}

ga_status ga_cpu_unpack(ga_job *job, const ga_tensor *tensor, ga_view result) {
  const unpacking work = {tensor, result};
  const int64_t blocks = ga_divide_up(tensor->extents[0], BLOCK_ROWS);
  return ga_cpu_parallel(blocks, 4 * result.length / blocks, unpack_blocks, &work, &job->flags);
}
