// One chunk of rows through a forest, as a backend is given it.
#ifndef GA_FOREST_PASS_H
#define GA_FOREST_PASS_H

#include "forest/column.h"
#include "forest/forest.h"

// Adds these trees to the sums of the stages before, and gives a result.
typedef struct {
  int32_t first_tree;
  int32_t end_tree;
  double divisor;
} ga_stage;

typedef struct {
  ga_finishing finishing;
  const ga_stage *stages; // only one in the forms that report on each tree
  int32_t stage_count;
} ga_request;

typedef struct ga_pass {
  const ga_forest *forest;
  ga_packed packed;
  ga_request request;

  int64_t rows;
  int64_t most_rows; // of any pass that uses this room
  void *room;

  // The CPU reads columns, one for each of the forest's inputs, and a GPU reads a table.
  const ga_column *columns;
  int64_t first_row;
  ga_table table;
  uint32_t *flags; // on the device, for the GA_FLAG_* bits raised

  void *result; // column-major: the columns of the first stage, then those of the next
  int64_t result_stride;
} ga_pass;

static inline ga_dtype ga_result_dtype(const ga_request *request) {
  return request->finishing.form == GA_LEAF_IDS ? GA_I32 : GA_F64;
}

static inline int32_t ga_requested_trees(const ga_request *request) {
  return request->stages[request->stage_count - 1].end_tree - request->stages[0].first_tree;
}

static inline int64_t ga_result_columns(const ga_packed *forest, const ga_request *request) {
  const ga_form form = request->finishing.form;
  if (ga_is_by_tree(form)) {
    return (int64_t)ga_requested_trees(request) * ga_results_by_tree(forest, form);
  }
  return (int64_t)ga_finished_columns(forest, &request->finishing) * request->stage_count;
}

// Takes `bytes` from a room, keeping each part aligned. With no room it only counts.
static inline void *ga_carve(void *room, size_t *used, int64_t bytes) {
  const size_t start = *used;
  *used += (size_t)ga_divide_up(bytes, 128) * 128;
  return room ? (char *)room + start : NULL;
}

#endif
