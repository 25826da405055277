// What the forest's entry points share.
#ifndef GA_R_FOREST_H
#define GA_R_FOREST_H

#include "forest/predict.h"
#include "r/glue.h"

// The packed form of a "gpu_forest", which lives as long as that does.
ga_forest *ga_r_forest(SEXP forest);

#endif
