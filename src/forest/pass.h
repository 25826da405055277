// One chunk of rows through a forest, as a backend is given it.
#ifndef GA_FOREST_PASS_H
#define GA_FOREST_PASS_H

#include "forest/column.h"
#include "forest/forest.h"
#include "shared/explain_background.h"
#include "shared/explain_paths.h"
#include "shared/explain_results.h"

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
  ga_explaining explaining;
} ga_request;

typedef struct ga_pass {
  const ga_forest *forest;
  ga_packed packed;
  ga_forks forks; // if the rows are explained
  ga_request request;

  int64_t rows;
  int64_t most_rows; // of any pass that uses this room
  void *room;

  // The CPU reads columns, one for each of the forest's inputs, and a GPU reads a table.
  const ga_column *columns;
  int64_t first_row;
  ga_table table;
  ga_margins margins; // from the pass's first row
  uint32_t *flags;    // on the device, for the GA_FLAG_* bits raised

  void *result; // column-major: the columns of the first stage, then those of the next
  int64_t result_stride;
} ga_pass;

static inline ga_dtype ga_result_dtype(const ga_request *request) {
  return request->finishing.form == GA_LEAF_IDS ? GA_I32 : GA_F64;
}

static inline int32_t ga_requested_trees(const ga_request *request) {
  return request->stages[request->stage_count - 1].end_tree - request->stages[0].first_tree;
}

static inline int64_t ga_result_columns(const ga_forest *forest, const ga_request *request) {
  const ga_packed *packed = &forest->packed;
  const ga_form form = request->finishing.form;
  if (ga_is_by_tree(form)) {
    return (int64_t)ga_requested_trees(request) * ga_results_by_tree(packed, form);
  }
  if (ga_explains(form)) {
    return packed->output_count * ga_explained_columns(&forest->forks, form == GA_INTERACTIONS);
  }
  return (int64_t)ga_finished_columns(packed, &request->finishing) * request->stage_count;
}

// How many numbers a row keeps while it goes through the trees.
static inline int64_t ga_sums_of_row(const ga_pass *pass) {
  const ga_form form = pass->request.finishing.form;
  if (ga_explains(form)) {
    return pass->packed.output_count * ga_sums_of_output(&pass->forks, form == GA_INTERACTIONS);
  }
  return form == GA_QUANTILES ? ga_requested_trees(&pass->request) : pass->packed.output_count;
}

// The room that one thread needs to explain some rows side by side, if that is what is asked.
static inline int64_t ga_explaining_bytes(const ga_pass *pass, int64_t lanes) {
  if (!ga_explains(pass->request.finishing.form)) {
    return 0;
  }
  return pass->request.explaining.background_rows > 0
             ? pass->forks.most_players * (int64_t)sizeof(ga_choice)
             : ga_path_columns(&pass->forks) * lanes * (int64_t)sizeof(double);
}

// Takes `bytes` from a room, keeping each part aligned. With no room it only counts.
static inline void *ga_carve(void *room, size_t *used, int64_t bytes) {
  const size_t start = *used;
  *used += (size_t)ga_divide_up(bytes, 128) * 128;
  return room ? (char *)room + start : NULL;
}

#endif
