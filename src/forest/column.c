#include "forest/column.h"

#include <string.h>

#include "base/dtype.h"
#include "shared/casts.h"
#include "shared/forest.h"

#define CACHE_LINE 64
#define PREFETCH_BYTES 2048

static void read_sparse(const ga_column *column, int64_t first, int64_t count, double *room) {
  for (int64_t i = 0; i < count; i++) {
    room[i] = column->absent;
  }
  int64_t low = 0;
  int64_t high = column->stored;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const bool before = column->stored_rows[middle] < first;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  for (int64_t i = low; i < column->stored; i++) {
    const int64_t row = column->stored_rows[i] - first;
    if (row < 0 || row >= count) {
      return;
    }
    room[row] = ((const double *)column->data)[i];
  }
}

static const double *read_values(const ga_column *column, int64_t first, int64_t count,
                                 double *room) {
  if (column->stored_rows) {
    read_sparse(column, first, count, room);
  } else if (column->meanings) {
    const int32_t *codes = (const int32_t *)column->data + first;
    for (int64_t i = 0; i < count; i++) {
      room[i] = column->meanings[codes[i] > 0 && codes[i] <= column->levels ? codes[i] : 0];
    }
  } else if (column->dtype == GA_F64) {
    return (const double *)column->data + first;
  } else {
    for (int64_t i = 0; i < count; i++) {
      room[i] = ga_load(column->data, column->dtype, first + i);
    }
  }
  return room;
}

const double *ga_column_read(const ga_column *column, int64_t first, int64_t count, double *room) {
  const double *values = read_values(column, first, count, room);
  if (!column->has_missing) {
    return values;
  }
  for (int64_t i = 0; i < count; i++) {
    room[i] = ga_unless_missing(values[i], column->missing, column->compares_floats);
  }
  return room;
}

void ga_column_copy(const ga_column *column, int64_t first, int64_t count, double *room) {
  const double *values = ga_column_read(column, first, count, room);
  if (values != room) {
    memcpy(room, values, (size_t)count * sizeof(double));
  }
}

void ga_column_prefetch(const ga_column *column, int64_t first, int64_t count) {
  const size_t bytes = column->stored_rows ? 0 : ga_bytes(column->dtype, count);
  for (size_t done = 0; done < bytes && done < PREFETCH_BYTES; done += CACHE_LINE) {
    __builtin_prefetch((const char *)column->data + ga_bytes(column->dtype, first) + done);
  }
}
