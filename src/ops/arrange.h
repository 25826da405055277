// Operations that only move elements.
#ifndef GA_OPS_ARRANGE_H
#define GA_OPS_ARRANGE_H

#include "core/router.h"
#include "shared/selection.h"
#include "shared/triangle.h"

// `length` elements of `source`, in the order of a selection with no subscripts.
ga_status ga_rearrange(const char *name, ga_operand source, const ga_selection *order,
                       int64_t length, ga_array *result);

// Stacks blocks of `columns` columns, one for each part, whose elements are recycled to fill it.
typedef struct {
  const char *name;
  ga_operand *parts;
  const double *heights;
  int count;
  int64_t columns;
} ga_binding;

ga_status ga_bind(ga_binding *request, ga_array *result);

// The symmetric matrix of `order` rows whose lower triangle `packed` holds.
ga_status ga_unpack(ga_operand packed, int64_t order, ga_array *result);

#endif
