// The steps of a convolution in two dimensions, on doubles.
#ifndef GA_SHARED_PLANES_H
#define GA_SHARED_PLANES_H

#include "shared/casts.h"

typedef struct {
  const double *data;
  int64_t rows;
  int64_t columns;
} ga_plane;

// A window of the full convolution of each of `count` planes with one kernel. With no kernel it is
// a window of the planes themselves, which have zeros around them.
typedef struct {
  ga_plane image;
  ga_plane kernel;
  int64_t count;
  int64_t first_row; // of the window, from 0; with no kernel it may be negative
  int64_t first_column;
  int64_t rows;
  int64_t columns;
  int64_t pitch; // from one of its columns in `out` to the next
  double *out;
} ga_plane_window;

// The kernel's columns that meet the image in column `j` of the full convolution.

GA_RULE int64_t ga_first_kernel_column(const ga_plane_window *plan, int64_t j) {
  return ga_larger(j + 1 - plan->image.columns, 0);
}

GA_RULE int64_t ga_end_kernel_column(const ga_plane_window *plan, int64_t j) {
  return ga_smaller(plan->kernel.columns, j + 1);
}

// `i` and `j` count from the corner of the full convolution.
GA_RULE double ga_plane_value(const ga_plane_window *plan, int64_t plane, int64_t i, int64_t j) {
  const ga_plane image = plan->image;
  const double *x = image.data + plane * image.rows * image.columns;
  if (!plan->kernel.data) {
    return i >= 0 && i < image.rows && j < image.columns ? x[j * image.rows + i] : 0;
  }
  const int64_t end = ga_smaller(plan->kernel.rows, i + 1);
  double sum = 0;
  for (int64_t c = ga_first_kernel_column(plan, j); c < ga_end_kernel_column(plan, j); c++) {
    for (int64_t r = ga_larger(i + 1 - image.rows, 0); r < end; r++) {
      sum += plan->kernel.data[c * plan->kernel.rows + r] * x[(j - c) * image.rows + i - r];
    }
  }
  return sum;
}

#endif
