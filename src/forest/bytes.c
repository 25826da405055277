// Rewrites small trees as lists of byte comparisons. The CPU makes every one of them for 32 rows
// at once, which beats walking to one leaf a row.
#include "forest/builder.h"

// A tree that needs more comparisons than this is walked sooner.
#define MOST_NODES 1024

// Tiles with more byte columns than this leave the caches, and cost more to fill than to compare.
#define MOST_COLUMNS 4096

#define FOUR_TIMES 0x01010101u

typedef struct {
  const ga_forest *forest;
  ga_byte_node *nodes;
  bool *is_set;
  int64_t node_count;
  ga_byte_column *columns;
  int32_t column_count;
  int64_t *first_parts; // for each channel, where its parts start in `known`
  int32_t *known;       // for each part of a channel, its two columns from 1, or 0
} planning;

// A channel has a part for each run of ranks or categories that a byte can hold.
static int32_t parts_of(const ga_channel *channel) {
  return (int32_t)(channel->kind == GA_CATEGORIES ? ga_divide_up(channel->points + 2, GA_BYTE_SET)
                                                  : ga_divide_up(channel->points, GA_BYTE_RANKS));
}

static int32_t *known_pair(const planning *plan, uint16_t channel, int32_t part) {
  return plan->known + 2 * (plan->first_parts[channel] + part);
}

static uint16_t column_for(planning *plan, uint16_t channel, int32_t part, ga_byte_kind kind) {
  int32_t *known = known_pair(plan, channel, part) + kind % 2;
  if (*known == 0) {
    const int32_t size = kind >= GA_BYTES_SET_BYTE ? GA_BYTE_SET : GA_BYTE_RANKS;
    plan->columns[plan->column_count] = (ga_byte_column){channel, (uint16_t)(part * size), kind};
    *known = ++plan->column_count;
  }
  return (uint16_t)(*known - 1);
}

static uint32_t leftmost_leaf(const ga_packed *packed, ga_tree tree, uint32_t at) {
  while (ga_kind_of(packed->nodes[at]) != GA_LEAF) {
    at = ga_target_of(packed->nodes[at]);
  }
  return ga_target_of(packed->nodes[at]) - tree.first_leaf;
}

static void add_node(planning *plan, ga_tree tree, uint32_t at) {
  const ga_packed *packed = &plan->forest->packed;
  const ga_tree_node node = packed->nodes[at];
  const uint32_t from = leftmost_leaf(packed, tree, at);
  const uint32_t to = leftmost_leaf(packed, tree, ga_target_of(node) + 1);
  ga_byte_node added = {.from = FOUR_TIMES * from, .jump = FOUR_TIMES * (from ^ to)};
  if (ga_kind_of(node) != GA_BY_SET) {
    const int32_t part = node.rank / GA_BYTE_RANKS;
    const ga_byte_kind kind =
        ga_kind_of(node) == GA_MISSING_LEFT ? GA_BYTES_MISSING_LOW : GA_BYTES_MISSING_HIGH;
    added.columns[0] = column_for(plan, node.channel, part, kind);
    const int32_t *pair = known_pair(plan, node.channel, part);
    const bool other_is_first = pair[0] > 0 && pair[1] > 0;
    added.columns[1] = other_is_first ? (uint16_t)(ga_smaller(pair[0], pair[1]) - 1)
                                      : added.columns[0];
    added.test = FOUR_TIMES * ((node.rank % GA_BYTE_RANKS) ^ 0x80u);
    plan->nodes[plan->node_count++] = added;
    return;
  }
  // A row is in one part of the set, and moves if its bit there is set.
  for (int32_t part = 0; part < parts_of(&packed->channels[node.channel]); part++) {
    added.columns[0] = column_for(plan, node.channel, part, GA_BYTES_SET_BYTE);
    added.columns[1] = column_for(plan, node.channel, part, GA_BYTES_SET_BIT);
    added.test = packed->set_starts[at] + (uint32_t)part * (GA_BYTE_SET / 32);
    plan->is_set[plan->node_count] = true;
    plan->nodes[plan->node_count++] = added;
  }
}

// How many comparisons the tree needs, or -1 if it is too large.
static int32_t count_nodes(const ga_packed *packed, ga_tree tree) {
  if (tree.size >= 2 * GA_BYTE_LEAVES) {
    return -1;
  }
  int32_t count = 0;
  for (uint32_t at = tree.root; at < tree.root + tree.size; at++) {
    const ga_tree_node node = packed->nodes[at];
    const bool is_set = ga_kind_of(node) == GA_BY_SET;
    count += is_set ? parts_of(&packed->channels[node.channel]) : ga_kind_of(node) != GA_LEAF;
  }
  return count <= MOST_NODES ? count : -1;
}

static ga_status allocate_plan(ga_builder *builder, planning *plan, int64_t nodes) {
  const ga_packed *packed = &builder->forest->packed;
  plan->first_parts = ga_builder_temporary(builder, packed->channel_count + 1, sizeof(int64_t));
  if (!plan->first_parts) {
    return GA_NO_MEMORY;
  }
  for (int32_t c = 0; c < packed->channel_count; c++) {
    plan->first_parts[c + 1] = plan->first_parts[c] + parts_of(&packed->channels[c]);
  }
  const int64_t parts = plan->first_parts[packed->channel_count];
  plan->known = ga_builder_temporary(builder, 2 * parts, sizeof(int32_t));
  plan->columns = GA_NEW_TABLE(builder, bytes.columns, 2 * parts);
  plan->nodes = GA_NEW_TABLE(builder, bytes.nodes, nodes);
  plan->is_set = GA_NEW_TABLE(builder, bytes.is_set, nodes);
  return plan->known && plan->columns && plan->nodes && plan->is_set ? GA_OK : GA_NO_MEMORY;
}

ga_status ga_build_byte_plan(ga_builder *builder) {
  ga_forest *forest = builder->forest;
  const ga_packed *packed = &forest->packed;
  if (packed->oblivious) {
    return GA_OK;
  }
  ga_byte_tree *trees = GA_NEW_TABLE(builder, bytes.trees, forest->tree_count);
  if (!trees) {
    return GA_NO_MEMORY;
  }
  int64_t nodes = 0;
  for (int32_t t = 0; t < forest->tree_count; t++) {
    trees[t].nodes = count_nodes(packed, packed->trees[t]);
    trees[t].first_node = nodes;
    nodes += ga_larger(trees[t].nodes, 0);
  }
  planning plan = {.forest = forest};
  GA_TRY(allocate_plan(builder, &plan, nodes));
  for (int32_t t = 0; t < forest->tree_count; t++) {
    const ga_tree tree = packed->trees[t];
    // Breadth first, a parent comes before its children, which is all that the comparisons need.
    for (uint32_t at = tree.root; trees[t].nodes >= 0 && at < tree.root + tree.size; at++) {
      if (ga_kind_of(packed->nodes[at]) != GA_LEAF) {
        add_node(&plan, tree, at);
        trees[t].has_sets |= ga_kind_of(packed->nodes[at]) == GA_BY_SET;
      }
    }
    forest->bytes.walked_trees += trees[t].nodes < 0;
  }
  forest->bytes.column_count = plan.column_count;
  forest->bytes.node_count = nodes;
  if (nodes == 0 || plan.column_count > MOST_COLUMNS) {
    forest->bytes = (ga_byte_plan){0};
  }
  return GA_OK;
}
