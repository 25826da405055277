#include "base/selection.h"

ga_status ga_selection_add(ga_selection *selection, ga_axis axis) {
  if (!axis.index && axis.count == 1) {
    return GA_OK;
  }
  if (!axis.index && selection->rank > 0) {
    ga_axis *last = &selection->axes[selection->rank - 1];
    if (!last->index && last->count * last->stride == axis.stride) {
      last->count *= axis.count;
      return GA_OK;
    }
  }
  if (selection->rank == GA_MAX_AXES) {
    return ga_fail(GA_PAST_LIMIT, "an operation can step along at most %d separate axes",
                   GA_MAX_AXES);
  }
  selection->axes[selection->rank++] = axis;
  return GA_OK;
}

int64_t ga_selection_count(const ga_selection *selection) {
  int64_t count = 1;
  for (int a = 0; a < selection->rank; a++) {
    count *= selection->axes[a].count;
  }
  return count;
}

bool ga_selection_may_repeat(const ga_selection *selection) {
  bool may_repeat = false;
  for (int a = 0; a < selection->rank; a++) {
    may_repeat = may_repeat || selection->axes[a].may_repeat;
  }
  return may_repeat;
}

void ga_selection_recycle(ga_selection *selection, int64_t length) {
  selection->start = 0;
  selection->rank = length == 1 ? 0 : 1;
  selection->axes[0] = (ga_axis){.count = length, .stride = 1};
}

ga_status ga_selection_broadcast(ga_selection *selection, ga_shape from, ga_shape to) {
  ga_selection_start(selection);
  const int added = to.rank - from.rank;
  int64_t stride = 1;
  for (int a = 0; a < to.rank; a++) {
    const int64_t extent = a < added ? 1 : from.extents[a - added];
    const ga_axis axis = {.count = to.extents[a], .stride = extent == 1 ? 0 : stride};
    GA_TRY(ga_selection_add(selection, axis));
    stride *= extent;
  }
  // Selections start again by themselves, so a last axis that only repeats is not needed.
  if (selection->rank > 0 && selection->axes[selection->rank - 1].stride == 0) {
    selection->rank--;
  }
  return GA_OK;
}
