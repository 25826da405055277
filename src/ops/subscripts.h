// Turns R's subscripts into a selection, on the device that will use it.
#ifndef GA_OPS_SUBSCRIPTS_H
#define GA_OPS_SUBSCRIPTS_H

#include "base/selection.h"
#include "core/job.h"

typedef enum {
  GA_RANGE,  // `count` positions from `first`, all inside the axis
  GA_VALUES, // a logical or numeric vector
  GA_ROWS    // a numeric matrix with a column for each axis of the array
} ga_subscript_kind;

typedef struct {
  ga_subscript_kind kind;
  int64_t extent;
  int64_t first; // from 0
  int64_t step;
  int64_t count; // for the other kinds, set by ga_select()
  const ga_operand *values;
} ga_subscript;

typedef struct {
  ga_subscript *axes;
  int count;      // 1 subscripts the array as a vector, where positions may lie past the end
  ga_shape shape; // of the array
} ga_subscripts;

typedef struct {
  ga_selection selection; // not filled in if `count` is 0
  int64_t count;
  int64_t reach; // for one subscript, the length that assignment leaves the vector with
  bool has_na;
  bool ranges; // whether every subscript was a range
} ga_selected;

ga_status ga_select(ga_job *job, const ga_subscripts *subscripts, ga_selected *selected);

#endif
