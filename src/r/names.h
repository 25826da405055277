// Names for the result of `[`, where they are simple enough to need no R code.
#ifndef GA_R_NAMES_H
#define GA_R_NAMES_H

#include "ops/subscripts.h"
#include "r/glue.h"

// Whether `x`, which has names, is a vector or a matrix with a range for each axis that has any.
bool ga_r_can_select_names(SEXP x, const ga_subscripts *all);

// Gives them to such a selection, which already has its shape.
void ga_r_select_names(SEXP x, const ga_subscripts *all, SEXP result);

#endif
