#include <stdlib.h>

#include "core/router.h"
#include "forest/builder.h"

void *ga_builder_temporary(ga_builder *builder, int64_t count, size_t size) {
  void *data = calloc((size_t)count + 1, size);
  builder->temporaries[builder->temporary_count++] = data;
  return data ? data : ga_no_forest_memory((size_t)count * size);
}

static ga_status build_outputs(ga_builder *builder) {
  const ga_model *model = builder->model;
  ga_forest *forest = builder->forest;
  ga_output *outputs = GA_NEW_TABLE(builder, packed.outputs, model->start.length);
  int32_t *round_starts = GA_NEW_TABLE(builder, round_starts, model->round_trees.length + 1);
  if (!outputs || !round_starts) {
    return GA_NO_MEMORY;
  }
  for (int64_t k = 0; k < model->start.length; k++) {
    outputs[k] = (ga_output){model->start.at[k], model->bias.at[k], model->cutoff.at[k],
                             model->class_values.at[k]};
  }
  for (int64_t round = 0; round < model->round_trees.length; round++) {
    round_starts[round + 1] = round_starts[round] + model->round_trees.at[round];
  }
  forest->round_count = (int32_t)model->round_trees.length;
  forest->tree_count = (int32_t)model->tree_nodes.length;
  forest->feature_count = model->features;
  forest->packed.first_helper = forest->tree_count - model->helper_trees;
  forest->packed.helper_count = model->helper_trees;
  forest->packed.output_count = (int32_t)model->start.length;
  forest->packed.width = model->width;
  forest->packed.hashing = (ga_hashing)model->hashing;
  forest->packed.category_floor = model->category_floor;
  forest->packed.single = model->single;
  forest->packed.votes = model->votes;
  forest->packed.oblivious = model->oblivious;
  return GA_OK;
}

static ga_status build(ga_builder *builder) {
  GA_TRY(ga_check_model(builder));
  GA_TRY(build_outputs(builder));
  GA_TRY(ga_order_nodes(builder));
  GA_TRY(ga_build_channels(builder));
  GA_TRY(ga_build_trees(builder));
  GA_TRY(ga_build_lookups(builder));
  GA_TRY(ga_build_players(builder));
  return ga_build_byte_plan(builder);
}

ga_status ga_forest_build(const ga_model *model, ga_forest **forest) {
  ga_builder builder = {.model = model, .forest = calloc(1, sizeof(ga_forest))};
  if (!builder.forest) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a forest");
  }
  builder.forest->tables =
      (ga_tables){.owner = &builder.forest->packed, .owner_bytes = sizeof(ga_packed)};
  const ga_status status = build(&builder);
  for (int i = 0; i < builder.temporary_count; i++) {
    free(builder.temporaries[i]);
  }
  if (status != GA_OK) {
    ga_forest_free(builder.forest);
    return status;
  }
  static int64_t built;
  builder.forest->serial = ++built;
  *forest = builder.forest;
  return GA_OK;
}

void ga_forest_free(ga_forest *forest) {
  ga_tables_free(&forest->tables);
  ga_tables_free(&forest->fork_tables);
  free(forest);
}

static ga_status place_task(ga_job *job, void *forest) {
  ga_packed packed;
  return ga_tables_stage(job, &((ga_forest *)forest)->tables, &packed);
}

ga_status ga_forest_place(ga_forest *forest, ga_device *device) {
  forest->device = device;
  ga_operation operation = {.name = "gpu_forest",
                            .family = "forest",
                            .device = device,
                            .task = place_task,
                            .plan = forest};
  return ga_run(&operation, NULL);
}
