// A column of features in host memory, read where it lies, a few rows at a time.
#ifndef GA_FOREST_COLUMN_H
#define GA_FOREST_COLUMN_H

#include "shared/base.h"

typedef struct {
  const void *data;
  ga_dtype dtype;

  // For a factor: what NA and then each level mean to the forest.
  const double *meanings;
  int64_t levels;

  // For a sparse column: the rising rows of its f64 values, and the value of the others.
  const int32_t *stored_rows;
  int64_t stored;
  double absent;

  // Any number that the user says is a missing value.
  bool has_missing;
  bool compares_floats;
  double missing;
} ga_column;

// `count` values from row `first`. They are put in `room` unless the column has them as they are.
const double *ga_column_read(const ga_column *column, int64_t first, int64_t count, double *room);

// Starts loading the first of them. Short runs end before the processor sees the pattern itself.
void ga_column_prefetch(const ga_column *column, int64_t first, int64_t count);

// ga_column_read(), always into `room`.
void ga_column_copy(const ga_column *column, int64_t first, int64_t count, double *room);

#endif
