// SHAP values for a tile of rows. The rules are in src/shared/explain_*.h.
#include "cpu/forest.h"

// The two calls give loops of their own.
GA_SIMD static void explain_paths(const ga_pass *pass, ga_lanes lanes) {
  const ga_explaining how = pass->request.explaining;
  const ga_packed forest = pass->packed;
  const ga_forks forks = pass->forks;
  for (int32_t t = how.first_tree; t < how.end_tree; t++) {
    if (how.has_pairs) {
      ga_explain_paths(&forest, &forks, t, true, lanes);
    } else {
      ga_explain_paths(&forest, &forks, t, false, lanes);
    }
  }
}

static void explain_against_background(const ga_pass *pass, ga_lanes lanes) {
  const ga_explaining how = pass->request.explaining;
  const ga_packed forest = pass->packed;
  const ga_forks forks = pass->forks;
  for (int32_t t = how.first_tree; t < how.end_tree; t++) {
    for (int32_t lane = 0; lane < lanes.count; lane++) {
      ga_explain_against(&forest, &forks, &how, t, lanes, lane, (ga_choice *)lanes.room);
    }
  }
}

void ga_tile_explain(const ga_tile *tile) {
  const ga_pass *pass = tile->pass;
  const ga_lanes lanes = {.count = tile->rows,
                          .step = tile->lane_step,
                          .room = tile->room,
                          .sums = tile->sums,
                          .codes = tile->codes,
                          .code_step = tile->stride,
                          .first_leaf = -1};
  memset(tile->sums, 0, (size_t)(ga_sums_of_row(pass) * tile->lane_step) * sizeof(double));
  if (pass->request.explaining.background_rows > 0) {
    explain_against_background(pass, lanes);
  } else {
    explain_paths(pass, lanes);
  }
  const ga_margins margins = ga_tile_margins(tile);
  for (int32_t k = 0; k < pass->packed.output_count; k++) {
    ga_finish_explained(&pass->packed, &pass->forks, &pass->request.finishing,
                        &pass->request.explaining, &margins, k, lanes,
                        (double *)pass->result + tile->first_row, pass->result_stride);
  }
}
