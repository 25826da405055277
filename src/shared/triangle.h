// Square matrices made from one triangle, and the distances that fill a packed one.
#ifndef GA_SHARED_TRIANGLE_H
#define GA_SHARED_TRIANGLE_H

#include "shared/selection.h"

typedef enum {
  GA_KEEP_UPPER,   // zeros below the diagonal
  GA_MIRROR_UPPER, // symmetric
  GA_UNPACK_LOWER  // symmetric with zeros on the diagonal, from what dist() gives
} ga_triangle_kind;

// Where dist() keeps element (row, column), for row > column.
GA_RULE int64_t ga_packed_offset(int64_t order, int64_t row, int64_t column) {
  return column * order - column * (column + 1) / 2 + (row - column - 1);
}

// The source of element (row, column), or GA_NOWHERE for a zero.
GA_RULE int64_t ga_triangle_source(ga_triangle_kind kind, int64_t order, int64_t row,
                                   int64_t column) {
  const int64_t less = ga_smaller(row, column);
  const int64_t more = ga_larger(row, column);
  if (kind == GA_UNPACK_LOWER) {
    return row == column ? GA_NOWHERE : ga_packed_offset(order, more, less);
  }
  return kind == GA_KEEP_UPPER && row > column ? GA_NOWHERE : less + order * more;
}

// In the order of R's list in ?dist, less "binary".
typedef enum { GA_EUCLIDEAN, GA_MAXIMUM, GA_MANHATTAN, GA_CANBERRA, GA_MINKOWSKI } ga_metric;

// Between the rows of an f64 matrix.
typedef struct {
  int64_t rows;
  int64_t columns;
  double power; // for GA_MINKOWSKI
  ga_metric metric;
} ga_distances;

// Takes one column. `used` counts those that give a number.
GA_RULE void ga_distance_take(ga_metric metric, double power, double a, double b, double *total,
                              double *used) {
  const double gap = fabs(a - b);
  double term = metric == GA_EUCLIDEAN ? gap * gap : gap;
  if (metric == GA_MINKOWSKI) {
    term = pow(gap, power);
  } else if (metric == GA_CANBERRA) {
    const double size = fabs(a) + fabs(b);
    term = gap == GA_INFINITY ? 1 : gap / size;
    term = size > 0x1p-1022 ? term : GA_NAN;
  }
  const bool counts = !ga_missing_f64(term);
  const double grown = metric == GA_MAXIMUM ? (term > *total ? term : *total) : *total + term;
  *total = counts ? grown : *total;
  *used += counts ? 1.0 : 0.0;
}

// A sum over fewer than all the columns is scaled up in proportion.
GA_RULE double ga_distance_finish(ga_metric metric, const ga_distances *plan, double total,
                                  double used) {
  double distance = metric == GA_MAXIMUM ? total : total / (used / (double)plan->columns);
  if (metric == GA_EUCLIDEAN) {
    distance = sqrt(distance);
  } else if (metric == GA_MINKOWSKI) {
    distance = pow(distance, 1 / plan->power);
  }
  return used == 0 ? GA_NA_F64 : distance;
}

#endif
