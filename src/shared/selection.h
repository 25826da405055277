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

#endif
