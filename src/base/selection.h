// Building selections.
#ifndef GA_BASE_SELECTION_H
#define GA_BASE_SELECTION_H

#include "base/status.h"
#include "shared/selection.h"

// The extents of an array, borrowed from R. A plain vector has rank 0 here.
typedef struct {
  const int *extents;
  int rank;
} ga_shape;

static inline bool ga_same_shape(ga_shape a, ga_shape b) {
  bool same = a.rank == b.rank;
  for (int axis = 0; same && axis < a.rank; axis++) {
    same = a.extents[axis] == b.extents[axis];
  }
  return same;
}

// Empties a selection without touching its many axes.
static inline void ga_selection_start(ga_selection *selection) {
  selection->start = 0;
  selection->rank = 0;
}

// Adds a slower-varying axis, dropping or merging it where that selects the same elements.
ga_status ga_selection_add(ga_selection *selection, ga_axis axis);

int64_t ga_selection_count(const ga_selection *selection);

// Whether its subscripts may name an element twice.
bool ga_selection_may_repeat(const ga_selection *selection);

// Reads `length` elements over and over.
void ga_selection_recycle(ga_selection *selection, int64_t length);

// Reads an array of shape `from` as one of shape `to`. Trailing axes line up, and each extent of
// `from` is 1 or that of `to`.
ga_status ga_selection_broadcast(ga_selection *selection, ga_shape from, ga_shape to);

#endif
