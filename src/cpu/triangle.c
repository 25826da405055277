// Square matrices from one triangle.
#include "cpu/cpu.h"

// The mirrored half is read across rows, so it is filled in squares that stay in the cache.
#define BLOCK 64

typedef struct {
  ga_triangle_kind kind;
  int64_t order;
  ga_view x;
  ga_view result;
} filling;

GA_SPECIALISED void fill_columns(const filling *work, int64_t first, ga_triangle_kind kind,
                                 size_t size) {
  static const ga_scalar zero = {0};
  const int64_t order = work->order;
  const void *x = work->x.data;
  void *restrict to = work->result.data;
  for (int64_t top = 0; top < order; top += BLOCK) {
    for (int64_t column = first; column < ga_smaller(first + BLOCK, order); column++) {
      for (int64_t row = top; row < ga_smaller(top + BLOCK, order); row++) {
        const int64_t source = ga_triangle_source(kind, order, row, column);
        const bool there = source != GA_NOWHERE;
        ga_move(to, row + order * column, there ? x : &zero, there ? source : 0, size);
      }
    }
  }
}

static uint32_t fill_blocks(const void *argument, int64_t begin, int64_t end) {
  const filling *work = argument;
  for (int64_t block = begin; block < end; block++) {
    if (work->x.dtype != GA_F64) {
      fill_columns(work, block * BLOCK, work->kind, sizeof(float));
    } else if (work->kind == GA_UNPACK_LOWER) {
      fill_columns(work, block * BLOCK, GA_UNPACK_LOWER, sizeof(double));
    } else {
      fill_columns(work, block * BLOCK, work->kind, sizeof(double));
    }
  }
  return 0;
}

ga_status ga_cpu_triangle(ga_job *job, ga_triangle_kind kind, int64_t order, ga_view x,
                          ga_view result) {
  (void)job;
  const filling work = {kind, order, x, result};
  return ga_cpu_parallel(ga_divide_up(order, BLOCK), 4 * order * ga_smaller(order, BLOCK),
                         fill_blocks, &work, NULL);
}
