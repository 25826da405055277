// A pending value, with all that is pending under it, as the expression of one pass.
#ifndef GA_FUSION_GRAPH_H
#define GA_FUSION_GRAPH_H

#include "fusion/step.h"

typedef struct {
  ga_expression expression; // with room for one more operand, which is the caller's
  ga_step *root;
  ga_step **steps; // which it holds
  int step_count;
  ga_term *terms;
} ga_graph;

// Holds the steps until ga_graph_close(). No R code runs meanwhile.
ga_status ga_graph_open(ga_step *root, ga_graph *graph);
void ga_graph_close(ga_graph *graph);

// The same for graphs that differ only in their arrays, numbers and lengths.
uint64_t ga_graph_form(const ga_graph *graph);

#endif
