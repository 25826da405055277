#include "efe/prefixes.h"

#include <string.h>

// A table is at most half full.
static int slot_bits(int64_t policies) {
  int bits = 1;
  while ((int64_t)1 << bits < 2 * policies) {
    bits++;
  }
  return bits;
}

static int32_t *take(int32_t **next, int64_t count) {
  int32_t *taken = *next;
  *next += count;
  return taken;
}

ga_status ga_prefixes_open(ga_job *job, const ga_agents *agents, int64_t most, ga_prefixes *tree) {
  int64_t runs = 2 * (int64_t)agents->factor_count;
  int64_t ends = 0;
  for (int32_t f = 0; f < agents->factor_count; f++) {
    ends += agents->factors[f].actions + 1;
  }
  for (int32_t m = 0; m < agents->modality_count; m++) {
    const int32_t parents = agents->modalities[m].parent_count;
    runs += parents > 1 ? 1 + parents : 0;
  }
  const int64_t slots = (int64_t)1 << slot_bits(most);
  const size_t levels = (size_t)agents->factor_count + (size_t)agents->modality_count;
  *tree = (ga_prefixes){.agents = agents, .block_bytes = ga_bytes(GA_I32, runs * most)};
  GA_TRY(ga_job_host_scratch(job, levels * sizeof(ga_level), (void **)&tree->factors));
  GA_TRY(ga_job_host_scratch(job, ga_bytes(GA_I32, (runs + 2) * most + slots + ends),
                             (void **)&tree->block));
  tree->modalities = tree->factors + agents->factor_count;
  int32_t *next = memset(tree->block, 0, tree->block_bytes);
  for (int32_t f = 0; f < agents->factor_count; f++) {
    tree->factors[f].of_policy = take(&next, most);
    tree->factors[f].sources = take(&next, most);
  }
  for (int32_t m = 0; m < agents->modality_count; m++) {
    const int32_t parents = agents->modalities[m].parent_count;
    tree->modalities[m].of_policy = take(&next, parents > 1 ? most : 0);
    tree->modalities[m].sources = take(&next, parents > 1 ? parents * most : 0);
  }
  for (int32_t f = 0; f < agents->factor_count; f++) {
    tree->factors[f].ends = take(&next, agents->factors[f].actions + 1);
  }
  tree->firsts = take(&next, most);
  tree->numbers = take(&next, most);
  tree->slots = next;
  return GA_OK;
}

void ga_prefixes_start(ga_prefixes *tree, int64_t policies) {
  tree->policies = policies;
  for (int32_t f = 0; f < tree->agents->factor_count; f++) {
    memset(tree->factors[f].of_policy, 0, ga_bytes(GA_I32, policies));
  }
}

// Numbers the distinct pairs of a policy's node and its other number, which are `step` apart, and
// gives how many there are. `firsts` gets the first policy that has each.
static int32_t number_pairs(const ga_prefixes *tree, const int32_t *nodes, const int32_t *others,
                            int64_t step) {
  const int bits = slot_bits(tree->policies);
  const uint64_t mask = ((uint64_t)1 << bits) - 1;
  memset(tree->slots, -1, ga_bytes(GA_I32, (int64_t)1 << bits));
  int32_t count = 0;
  for (int32_t policy = 0; policy < tree->policies; policy++) {
    const uint64_t key = (uint64_t)nodes[policy] << 32 | (uint32_t)others[policy * step];
    uint64_t slot = key * 0x9e3779b97f4a7c15u >> (64 - bits);
    for (; tree->slots[slot] >= 0; slot = (slot + 1) & mask) {
      const int32_t first = tree->firsts[tree->slots[slot]];
      if (nodes[first] == nodes[policy] && others[first * step] == others[policy * step]) {
        break;
      }
    }
    if (tree->slots[slot] < 0) {
      tree->firsts[count] = policy;
      tree->slots[slot] = count++;
    }
    tree->numbers[policy] = tree->slots[slot];
  }
  return count;
}

// Sorted by action, so that one product moves the beliefs of all the nodes that share it.
static void extend_factor(const ga_prefixes *tree, int32_t f, const int32_t *actions,
                          int64_t step) {
  ga_level *level = &tree->factors[f];
  const int32_t action_count = tree->agents->factors[f].actions;
  level->count = number_pairs(tree, level->of_policy, actions, step);
  memset(level->ends, 0, ga_bytes(GA_I32, action_count + 1));
  for (int32_t node = 0; node < level->count; node++) {
    level->ends[actions[tree->firsts[node] * step]]++;
  }
  for (int32_t action = 1; action <= action_count; action++) {
    level->ends[action] += level->ends[action - 1];
  }
  // Each action's entry starts at its first place, and is counted up to its end.
  int32_t *places = tree->slots;
  for (int32_t node = 0; node < level->count; node++) {
    const int32_t policy = tree->firsts[node];
    places[node] = level->ends[actions[policy * step] - 1]++;
    level->sources[places[node]] = level->of_policy[policy];
  }
  for (int64_t policy = 0; policy < tree->policies; policy++) {
    level->of_policy[policy] = places[tree->numbers[policy]];
  }
}

static void extend_modality(const ga_prefixes *tree, int32_t m) {
  const ga_modality *modality = &tree->agents->modalities[m];
  ga_level *level = &tree->modalities[m];
  const int32_t *nodes = tree->factors[modality->parents[0]].of_policy;
  for (int32_t k = 1; k < modality->parent_count; k++) {
    level->count = number_pairs(tree, nodes, tree->factors[modality->parents[k]].of_policy, 1);
    nodes = memcpy(level->of_policy, tree->numbers, ga_bytes(GA_I32, tree->policies));
  }
  for (int32_t k = 0; k < modality->parent_count; k++) {
    const int32_t *own = tree->factors[modality->parents[k]].of_policy;
    for (int32_t node = 0; node < level->count; node++) {
      level->sources[(int64_t)k * level->count + node] = own[tree->firsts[node]];
    }
  }
}

void ga_prefixes_extend(ga_prefixes *tree, const int32_t *actions, int64_t factor_step,
                        int64_t step) {
  const ga_agents *agents = tree->agents;
  for (int32_t f = 0; f < agents->factor_count; f++) {
    extend_factor(tree, f, actions + f * factor_step, step);
  }
  for (int32_t m = 0; m < agents->modality_count; m++) {
    if (agents->modalities[m].parent_count > 1) {
      extend_modality(tree, m);
    } else {
      tree->modalities[m] = tree->factors[agents->modalities[m].parents[0]];
    }
  }
}
