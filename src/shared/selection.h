// Which elements of an array an operation touches: slices, subscripts, recycling and broadcasts.
#ifndef GA_SHARED_SELECTION_H
#define GA_SHARED_SELECTION_H

#include "shared/base.h"

// Axes of extent 1 are dropped and contiguous ones merged, so only an array of more than 2^32
// elements can reach this limit.
#define GA_MAX_AXES 32

// The offset of an element that is not there: its subscript is NA or past the end.
#define GA_NOWHERE (-1)

// Step k along an axis moves k strides, or with `index`, as many as subscript k less 1.
typedef struct {
  int64_t count;
  int64_t stride;
  int64_t extent;       // subscripts past this select nothing
  const void *index;    // null, or `count` subscripts from 1
  ga_dtype index_dtype; // GA_I32 or GA_F64
  bool may_repeat;
} ga_axis;

// Selected elements are numbered with the first axis varying fastest. Numbers past the last
// element start again, which is R's recycling.
typedef struct {
  int64_t start;
  int rank;
  ga_axis axes[GA_MAX_AXES];
} ga_selection;

// Where subscript k points, from 0, or GA_NOWHERE.
GA_RULE int64_t ga_position(const void *index, ga_dtype dtype, int64_t extent, int64_t k) {
  if (dtype == GA_F64) {
    const double subscript = ((const double *)index)[k];
    return subscript >= 1 && subscript < (double)(extent + 1) ? (int64_t)subscript - 1 : GA_NOWHERE;
  }
  const int64_t subscript = ((const int32_t *)index)[k];
  return subscript >= 1 && subscript <= extent ? subscript - 1 : GA_NOWHERE;
}

// The offset of element `i`, counting along the axes from `first_axis` on. `most_axes` is a
// constant no less than the rank; a small one lets the compiler unroll the loop.
GA_RULE int64_t ga_offset_in(const ga_selection *selection, int first_axis, int most_axes,
                             int64_t i) {
  int64_t offset = selection->start;
  uint64_t rest = (uint64_t)i;
  for (int a = first_axis; a < most_axes && a < selection->rank; a++) {
    const ga_axis *axis = &selection->axes[a];
    const uint64_t count = (uint64_t)axis->count;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no axis of a selection is empty.
    const uint64_t next = rest < count ? 0 : rest / count;
    int64_t step = (int64_t)(rest - next * count);
    if (axis->index) {
      step = ga_position(axis->index, axis->index_dtype, axis->extent, step);
      if (step == GA_NOWHERE) {
        return GA_NOWHERE;
      }
    }
    offset += step * axis->stride;
    rest = next;
  }
  return offset;
}

#endif
