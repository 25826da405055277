// The tree of some policies' prefixes, a level at a time. Each factor has a tree of its own
// actions, and a modality's nodes are the combinations of its parents' nodes that occur.
#ifndef GA_EFE_PREFIXES_H
#define GA_EFE_PREFIXES_H

#include "efe/agent.h"

typedef struct {
  int32_t count;
  int32_t *of_policy;

  // For a factor, each node's parent. For a modality, a run of that length for each of its
  // parents, with their nodes.
  int32_t *sources;

  // A factor's nodes are in the order of their last actions. This is where each action's end.
  int32_t *ends;
} ga_level;

typedef struct {
  const ga_agents *agents;
  int64_t policies;
  ga_level *factors;
  ga_level *modalities;

  // Every `of_policy` and `sources` is in this, so that one copy takes them to a GPU.
  int32_t *block;
  size_t block_bytes;

  int32_t *slots; // of a hash table
  int32_t *firsts;
  int32_t *numbers;
} ga_prefixes;

// Makes room for up to `most` policies.
ga_status ga_prefixes_open(ga_job *job, const ga_agents *agents, int64_t most, ga_prefixes *tree);

// Goes back to the root, with new policies.
void ga_prefixes_start(ga_prefixes *tree, int64_t policies);

// Goes down a level. A policy's action for a factor is at `factor * factor_step + policy * step`.
void ga_prefixes_extend(ga_prefixes *tree, const int32_t *actions, int64_t factor_step,
                        int64_t step);

#endif
