// A prediction: its rows in chunks, shared among devices.
#ifndef GA_FOREST_PREDICT_H
#define GA_FOREST_PREDICT_H

#include "forest/pass.h"

enum { GA_FEATURES, GA_MARGINS };

typedef struct {
  ga_forest *forest;
  ga_request request;
  int64_t rows;

  // A matrix of features; and f64 margins, rows x outputs, which may have the length 0.
  ga_operand operands[2];
  const int32_t *positions; // the column of each of the forest's inputs
  double missing;           // a number in the matrix that stands for a missing value, or NaN

  const ga_column *columns; // one on the host for each input, in place of the matrix; or null

  ga_device *const *sharers; // if any, these compute in place of the forest's device
  int sharer_count;

  void *host_result; // null for an array
  ga_route route;    // set by ga_predict()
} ga_prediction;

// Makes a column read `missing` as a missing value, unless that is NaN.
void ga_column_set_missing(ga_column *column, const ga_forest *forest, double missing);

ga_status ga_predict(ga_prediction *prediction, ga_array *result);

#endif
