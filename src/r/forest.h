// What the forest's entry points share.
#ifndef GA_R_FOREST_H
#define GA_R_FOREST_H

#include "forest/predict.h"
#include "r/glue.h"

// A list's element by its exact name, or NULL.
SEXP ga_r_field(SEXP list, const char *name);

// The packed form of a "gpu_forest", which lives as long as that does.
ga_forest *ga_r_forest(SEXP forest);

#endif
