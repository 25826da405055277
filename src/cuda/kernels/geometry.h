// Sizes and layouts on which kernels and the host code that launches them must agree.
#ifndef GA_CUDA_KERNELS_GEOMETRY_H
#define GA_CUDA_KERNELS_GEOMETRY_H

#include "shared/base.h"

#define GA_WARP 32
#define GA_BLOCK 256

// Loads that a thread of a gather has in flight.
#define GA_GATHER_DEPTH 4

// A block of the integer product makes a square of this side.
#define GA_PRODUCT_TILE 64

// How many elements of a mask are not FALSE, and how many are NA.
typedef struct {
  int64_t kept;
  int64_t missing;
} ga_tally;

#endif
