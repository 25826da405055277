// The memory behind a struct of pointers: one copy on the host, and one on each GPU that needs it.
#ifndef GA_FOREST_TABLES_H
#define GA_FOREST_TABLES_H

#include "core/job.h"

#define GA_MAX_TABLES 40

typedef struct {
  void *data;
  size_t bytes;
  ptrdiff_t field; // its pointer's place in the owner, or negative if only the host needs it
} ga_forest_table;

typedef struct {
  const void *owner; // the struct that kernels are given
  size_t owner_bytes;
  ga_forest_table each[GA_MAX_TABLES];
  int count;
  ga_buffer *copies[GA_MAX_GPUS];
} ga_tables;

// Zeroed memory, which is also stored in the pointer `field`; or null after ga_fail().
void *ga_tables_add(ga_tables *tables, void *field, int64_t count, size_t size);

// Fills `copy` with the owner as the job's device sees it. The tables are uploaded once.
ga_status ga_tables_stage(ga_job *job, ga_tables *tables, void *copy);

// The size of those that go to a GPU.
size_t ga_tables_bytes(const ga_tables *tables);

void ga_tables_free(ga_tables *tables);

// Gives null, for the caller to return.
void *ga_no_forest_memory(size_t bytes);

#endif
