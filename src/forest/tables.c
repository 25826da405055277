#include "forest/tables.h"

#include <string.h>

#include "core/backend.h"

// Each table starts on a boundary of the GPU's cache lines.
#define TABLE_ALIGNMENT 128

#define PAGE 65536

void *ga_no_forest_memory(size_t bytes) {
  ga_set_message("cannot allocate %.1f MB for a forest", (double)bytes / 1e6);
  return NULL;
}

// The backend gives large blocks huge pages, which matter to tables that are read at random. It
// needs their sizes in whole pages.
static size_t block_size(size_t bytes) {
  return bytes < PAGE ? bytes + 1 : (bytes + PAGE - 1) / PAGE * PAGE;
}

void *ga_tables_add(ga_tables *tables, void *field, int64_t count, size_t size) {
  const size_t bytes = (size_t)count * size;
  void *data = NULL;
  if (ga_cpu_backend.allocate(ga_cpu(), block_size(bytes), &data) != GA_OK) {
    return ga_no_forest_memory(bytes);
  }
  const ptrdiff_t place = (char *)field - (const char *)tables->owner;
  const bool is_owned = place >= 0 && place < (ptrdiff_t)tables->owner_bytes;
  tables->each[tables->count++] = (ga_forest_table){data, bytes, is_owned ? place : -1};
  memcpy(field, &data, sizeof data);
  return memset(data, 0, bytes);
}

void ga_tables_free(ga_tables *tables) {
  for (int i = 0; i < tables->count; i++) {
    ga_cpu_backend.release(ga_cpu(), tables->each[i].data, block_size(tables->each[i].bytes));
  }
  for (int i = 0; i < GA_MAX_GPUS; i++) {
    ga_buffer_release(tables->copies[i]);
  }
  *tables = (ga_tables){0};
}

// ---- Copies on GPUs ----

static size_t room_for(const ga_forest_table *table) {
  const size_t lines = (table->bytes + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT;
  return table->field < 0 ? 0 : lines * TABLE_ALIGNMENT;
}

size_t ga_tables_bytes(const ga_tables *tables) {
  size_t total = 0;
  for (int i = 0; i < tables->count; i++) {
    total += tables->each[i].field < 0 ? 0 : tables->each[i].bytes;
  }
  return total;
}

static ga_status upload(ga_job *job, ga_tables *tables) {
  size_t total = 0;
  for (int i = 0; i < tables->count; i++) {
    total += room_for(&tables->each[i]);
  }
  ga_buffer *copy = NULL;
  GA_TRY(ga_job_allocate(job, GA_F64, (int64_t)(total / sizeof(double)), &copy));
  char *next = copy->view.data;
  for (int i = 0; i < tables->count; i++) {
    const ga_forest_table *table = &tables->each[i];
    if (table->field >= 0) {
      GA_TRY(ga_job_upload(job, next, table->data, table->bytes));
    }
    next += room_for(table);
  }
  // A handler that ran meanwhile may have predicted with this forest too.
  ga_buffer_release(tables->copies[job->device->ordinal]);
  tables->copies[job->device->ordinal] = ga_buffer_retain(copy);
  return GA_OK;
}

ga_status ga_tables_stage(ga_job *job, ga_tables *tables, void *copy) {
  memcpy(copy, tables->owner, tables->owner_bytes);
  if (ga_is_cpu(job->device)) {
    return GA_OK;
  }
  if (!tables->copies[job->device->ordinal]) {
    GA_TRY(upload(job, tables));
  }
  char *next = tables->copies[job->device->ordinal]->view.data;
  for (int i = 0; i < tables->count; i++) {
    const ga_forest_table *table = &tables->each[i];
    if (table->field >= 0) {
      memcpy((char *)copy + table->field, &next, sizeof next);
    }
    next += room_for(table);
  }
  return GA_OK;
}
