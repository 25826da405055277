#include <stdlib.h>
#include <string.h>

#include "core/backend.h"
#include "core/router.h"
#include "forest/builder.h"

// Each table starts on a boundary of the GPU's cache lines.
#define TABLE_ALIGNMENT 128

#define PAGE 65536

static void *explain_failure(size_t bytes) {
  ga_set_message("cannot allocate %.1f MB for a forest", (double)bytes / 1e6);
  return NULL;
}

void *ga_builder_temporary(ga_builder *builder, int64_t count, size_t size) {
  void *data = calloc((size_t)count + 1, size);
  builder->temporaries[builder->temporary_count++] = data;
  return data ? data : explain_failure((size_t)count * size);
}

// The backend gives large blocks huge pages, which matter to tables that are read at random. It
// needs their sizes in whole pages.
static size_t block_size(size_t bytes) {
  return bytes < PAGE ? bytes + 1 : (bytes + PAGE - 1) / PAGE * PAGE;
}

void *ga_builder_table(ga_builder *builder, void *field, int64_t count, size_t size) {
  ga_forest *forest = builder->forest;
  const size_t bytes = (size_t)count * size;
  void *data = NULL;
  if (ga_cpu_backend.allocate(ga_cpu(), block_size(bytes), &data) != GA_OK) {
    return explain_failure(bytes);
  }
  const ptrdiff_t place = (char *)field - (char *)&forest->packed;
  const bool is_packed = place >= 0 && place < (ptrdiff_t)sizeof forest->packed;
  forest->tables[forest->table_count++] = (ga_forest_table){data, bytes, is_packed ? place : -1};
  memcpy(field, &data, sizeof data);
  return memset(data, 0, bytes);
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
  return ga_build_byte_plan(builder);
}

ga_status ga_forest_build(const ga_model *model, ga_forest **forest) {
  ga_builder builder = {.model = model, .forest = calloc(1, sizeof(ga_forest))};
  if (!builder.forest) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the record of a forest");
  }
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
  for (int i = 0; i < forest->table_count; i++) {
    ga_cpu_backend.release(ga_cpu(), forest->tables[i].data, block_size(forest->tables[i].bytes));
  }
  for (int i = 0; i < GA_MAX_GPUS; i++) {
    ga_buffer_release(forest->copies[i]);
  }
  free(forest);
}

// ---- Copies on GPUs ----

static size_t room_for(const ga_forest_table *table) {
  const size_t lines = (table->bytes + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT;
  return table->field < 0 ? 0 : lines * TABLE_ALIGNMENT;
}

static ga_status upload(ga_job *job, ga_forest *forest) {
  size_t total = 0;
  for (int i = 0; i < forest->table_count; i++) {
    total += room_for(&forest->tables[i]);
  }
  ga_buffer *copy = NULL;
  GA_TRY(ga_job_allocate(job, GA_F64, (int64_t)(total / sizeof(double)), &copy));
  char *next = copy->view.data;
  for (int i = 0; i < forest->table_count; i++) {
    const ga_forest_table *table = &forest->tables[i];
    if (table->field >= 0) {
      GA_TRY(ga_job_upload(job, next, table->data, table->bytes));
    }
    next += room_for(table);
  }
  // A handler that ran meanwhile may have predicted with this forest too.
  ga_buffer_release(forest->copies[job->device->ordinal]);
  forest->copies[job->device->ordinal] = ga_buffer_retain(copy);
  return GA_OK;
}

ga_status ga_forest_stage(ga_job *job, ga_forest *forest, ga_packed *packed) {
  *packed = forest->packed;
  if (ga_is_cpu(job->device)) {
    return GA_OK;
  }
  if (!forest->copies[job->device->ordinal]) {
    GA_TRY(upload(job, forest));
  }
  char *next = forest->copies[job->device->ordinal]->view.data;
  for (int i = 0; i < forest->table_count; i++) {
    const ga_forest_table *table = &forest->tables[i];
    if (table->field >= 0) {
      memcpy((char *)packed + table->field, &next, sizeof next);
    }
    next += room_for(table);
  }
  return GA_OK;
}

static ga_status place_task(ga_job *job, void *forest) {
  ga_packed packed;
  return ga_forest_stage(job, forest, &packed);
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
