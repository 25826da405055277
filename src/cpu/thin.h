// Products of doubles with one short side. A BLAS copies its operands into panels and clears its
// result first, which for these takes longer than the arithmetic. We read them where they lie.
#ifndef GA_CPU_THIN_H
#define GA_CPU_THIN_H

#include "cpu/cpu.h"

// Some rows, columns and depth of a product. Each pointer is to the first element of that part.
typedef struct {
  const ga_product *plan;
  const double *a;
  const double *b;
  double *c;
  int rows;
  int columns;
  int depth;
} ga_product_part;

bool ga_is_thin(const ga_product *plan);

void ga_multiply_thin(const ga_product_part *part);

#endif
