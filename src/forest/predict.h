// A prediction: its rows in chunks, shared among devices.
#ifndef GA_FOREST_PREDICT_H
#define GA_FOREST_PREDICT_H

#include "forest/pass.h"

typedef struct {
  ga_forest *forest;
  ga_request request;
  int64_t rows;

  // The features: a host column for each of the forest's inputs, or else a matrix, and the column
  // of each input in it.
  const ga_column *columns;
  ga_operand matrix;
  const int32_t *positions;

  ga_device *const *sharers; // if any, these compute in place of the forest's device
  int sharer_count;

  void *host_result; // null for an array
  ga_route route;    // set by ga_predict()
} ga_prediction;

ga_status ga_predict(ga_prediction *prediction, ga_array *result);

#endif
