// A product of a sparse matrix and a dense one.
#ifndef GA_CORE_SPARSE_H
#define GA_CORE_SPARSE_H

#include "core/pool.h"

// The sparse matrix is stored a line at a time: its rows, or for the CPU in f64 its columns if
// `by_column`. Either gives the same bits, since each sum goes from the first column to the last.
typedef struct {
  int64_t rows;
  int64_t depth;
  int64_t columns; // of the dense matrix
  bool by_column;
  ga_view starts;  // where each line's entries begin, and then their number
  ga_view indices; // each entry's place along its line, from 0, rising within the line
  ga_view values;
} ga_sparse_product;

#endif
