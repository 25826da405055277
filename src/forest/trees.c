// Packs nodes and leaves.
#include <string.h>

#include "forest/builder.h"

typedef struct {
  ga_tree_node *nodes;
  uint32_t *set_starts;
  uint32_t *sets;
  int64_t set_words;
  int32_t *leaf_order; // the model's leaf for each packed leaf
  int32_t *leaves;     // for each packed node, how many are under it
  int32_t *leftmost;
  int32_t *levels;
} packing;

// ---- Sets ----

static bool is_by_set(const ga_model *model, int32_t node) {
  return ga_is_split(model, node) && ga_rule_of(&model->nodes, node) >= GA_SPLIT_MEMBERS_RIGHT;
}

static ga_doubles members_of(const ga_builder *builder, int32_t node) {
  const ga_model *model = builder->model;
  if (ga_rule_of(&model->nodes, node) == GA_SPLIT_EQUAL) {
    return (ga_doubles){&model->nodes.threshold.at[node], 1};
  }
  return (ga_doubles){model->members.at + builder->offsets[node], builder->member_counts[node]};
}

static int32_t set_channel(const ga_builder *builder, int32_t node) {
  const ga_doubles members = members_of(builder, node);
  const double named = members.length > 0 ? members.at[0] : 0;
  return ga_place_of(builder, &builder->model->nodes, node, named).channel;
}

// A bit for missing values, one for categories that no split names, and one for each other.
static int64_t set_words(const ga_builder *builder, int32_t channel) {
  return ga_divide_up(builder->forest->packed.channels[channel].points + 2, 32);
}

static ga_status allocate_sets(ga_builder *builder, packing *work) {
  int64_t words = 0;
  for (int64_t i = 0; i < builder->node_count; i++) {
    if (is_by_set(builder->model, builder->order[i])) {
      words += set_words(builder, set_channel(builder, builder->order[i]));
    }
  }
  if (words * (int64_t)sizeof(uint32_t) > GA_MAX_SET_BYTES) {
    return ga_fail(GA_PAST_LIMIT, "the model's sets of categories would take over %lld MiB",
                   (long long)(GA_MAX_SET_BYTES >> 20));
  }
  builder->forest->has_sets = words > 0;
  work->set_starts = GA_NEW_TABLE(builder, packed.set_starts, words > 0 ? builder->node_count : 0);
  // The CPU loads sets 128 bits at a time.
  work->sets = GA_NEW_TABLE(builder, packed.sets, words + GA_BYTE_SET / 32);
  return work->set_starts && work->sets ? GA_OK : GA_NO_MEMORY;
}

static void fill_set(const ga_builder *builder, int32_t node, uint32_t *set, int64_t words) {
  const ga_splits *splits = &builder->model->nodes;
  const ga_doubles members = members_of(builder, node);
  for (int64_t k = 0; k < members.length; k++) {
    const uint32_t bit = ga_place_of(builder, splits, node, members.at[k]).rank + 2;
    set[bit / 32] |= 1u << bit % 32;
  }
  for (int64_t i = 0; i < words && ga_rule_of(splits, node) == GA_SPLIT_MEMBERS_LEFT; i++) {
    set[i] = ~set[i];
  }
  set[0] = (set[0] & ~1u) | ga_missing_goes_right(splits, node);
}

// ---- Nodes ----

static ga_tree_node pack_split(const ga_builder *builder, packing *work, uint32_t at,
                               uint32_t child) {
  const ga_splits *splits = &builder->model->nodes;
  const int32_t node = builder->order[at];
  if (!is_by_set(builder->model, node)) {
    const ga_place place = ga_place_of(builder, splits, node, splits->threshold.at[node]);
    const ga_split_kind kind =
        ga_missing_goes_right(splits, node) ? GA_MISSING_RIGHT : GA_MISSING_LEFT;
    return (ga_tree_node){child << 2 | kind, (uint16_t)place.channel, (uint16_t)place.rank};
  }
  const int32_t channel = set_channel(builder, node);
  const int64_t words = set_words(builder, channel);
  fill_set(builder, node, work->sets + work->set_words, words);
  work->set_starts[at] = (uint32_t)work->set_words;
  work->set_words += words;
  return (ga_tree_node){child << 2 | GA_BY_SET, (uint16_t)channel, 0};
}

// Gives the tree's depth.
static int32_t pack_tree(const ga_builder *builder, packing *work, ga_tree tree) {
  const uint32_t end = tree.root + tree.size;
  uint32_t child = tree.root + 1;
  for (uint32_t at = tree.root; at < end; at++) {
    work->nodes[at].link = GA_LEAF;
    if (ga_is_split(builder->model, builder->order[at])) {
      work->nodes[at] = pack_split(builder, work, at, child);
      child += 2;
    }
  }
  for (uint32_t at = end; at-- > tree.root;) {
    const uint32_t left = ga_target_of(work->nodes[at]);
    const bool is_leaf = ga_kind_of(work->nodes[at]) == GA_LEAF;
    work->leaves[at] = is_leaf ? 1 : work->leaves[left] + work->leaves[left + 1];
  }
  work->leftmost[tree.root] = (int32_t)tree.first_leaf;
  for (uint32_t at = tree.root; at < end; at++) {
    const uint32_t left = ga_target_of(work->nodes[at]);
    if (ga_kind_of(work->nodes[at]) == GA_LEAF) {
      work->nodes[at].link |= (uint32_t)work->leftmost[at] << 2;
      work->leaf_order[work->leftmost[at]] = (int32_t)builder->offsets[builder->order[at]];
      builder->forest->walk_steps += (work->levels[at] + 1.0) / work->leaves[tree.root];
      continue;
    }
    work->leftmost[left] = work->leftmost[at];
    work->leftmost[left + 1] = work->leftmost[at] + work->leaves[left];
    work->levels[left] = work->levels[at] + 1;
    work->levels[left + 1] = work->levels[at] + 1;
  }
  return work->levels[end - 1];
}

static ga_status pack_nodes(ga_builder *builder, packing *work, ga_tree *trees, int32_t *depths) {
  ga_forest *forest = builder->forest;
  GA_TRY(allocate_sets(builder, work));
  work->nodes = GA_NEW_TABLE(builder, packed.nodes, builder->node_count);
  work->leaves = ga_builder_temporary(builder, builder->node_count, sizeof(int32_t));
  work->leftmost = ga_builder_temporary(builder, builder->node_count, sizeof(int32_t));
  work->levels = ga_builder_temporary(builder, builder->node_count, sizeof(int32_t));
  if (!work->nodes || !work->leaves || !work->leftmost || !work->levels) {
    return GA_NO_MEMORY;
  }
  for (int32_t t = 0; t < forest->tree_count; t++) {
    trees[t].first_leaf = (uint32_t)forest->leaf_count;
    depths[t] = pack_tree(builder, work, trees[t]);
    forest->leaf_count += work->leaves[trees[t].root];
  }
  return GA_OK;
}

static ga_status pack_tests(ga_builder *builder, packing *work, ga_tree *trees, int32_t *depths) {
  ga_forest *forest = builder->forest;
  ga_test *tests = GA_NEW_TABLE(builder, packed.tests, builder->node_count);
  if (!tests) {
    return GA_NO_MEMORY;
  }
  for (int64_t i = 0; i < builder->node_count; i++) {
    tests[i] = ga_test_of(builder, &builder->model->nodes, i);
  }
  for (int32_t t = 0; t < forest->tree_count; t++) {
    trees[t].first_leaf = (uint32_t)forest->leaf_count;
    depths[t] = (int32_t)trees[t].size;
    forest->leaf_count += (int64_t)1 << trees[t].size;
    forest->walk_steps += trees[t].size + 1;
  }
  for (int32_t leaf = 0; leaf < forest->leaf_count; leaf++) {
    work->leaf_order[leaf] = leaf;
  }
  return GA_OK;
}

// ---- Leaves ----

static ga_status pack_terms(ga_builder *builder, const int32_t *leaf_order) {
  const ga_model *model = builder->model;
  ga_forest *forest = builder->forest;
  uint32_t *starts = GA_NEW_TABLE(builder, packed.term_starts, forest->leaf_count + 1);
  ga_linear_term *terms = GA_NEW_TABLE(builder, packed.terms, model->term_weight.length);
  int32_t *inputs = GA_NEW_TABLE(builder, linear_inputs, forest->input_count);
  int32_t *firsts = ga_builder_temporary(builder, model->term_counts.length, sizeof(int32_t));
  bool *is_read = ga_builder_temporary(builder, forest->input_count, sizeof(bool));
  if (!starts || !terms || !inputs || !firsts || !is_read) {
    return GA_NO_MEMORY;
  }
  for (int64_t leaf = 1; leaf < model->term_counts.length; leaf++) {
    firsts[leaf] = firsts[leaf - 1] + model->term_counts.at[leaf - 1];
  }
  for (int64_t leaf = 0; leaf < forest->leaf_count; leaf++) {
    const int32_t count = model->term_counts.at[leaf_order[leaf]];
    starts[leaf + 1] = starts[leaf] + (uint32_t)count;
    for (int32_t k = 0; k < count; k++) {
      const int32_t term = firsts[leaf_order[leaf]] + k;
      const int32_t input = builder->input_of[model->term_feature.at[term]] - 1;
      terms[starts[leaf] + (uint32_t)k] = (ga_linear_term){model->term_weight.at[term], input};
      if (k > 0 && !is_read[input]) {
        is_read[input] = true;
        inputs[forest->linear_count++] = input;
      }
    }
  }
  return GA_OK;
}

// `field` is the forest's pointer to them, and stays null if the model has none.
static ga_status pack_for_leaves(ga_forest *forest, ga_doubles numbers, const int32_t *leaf_order,
                                 const double **field) {
  if (numbers.length == 0) {
    return GA_OK;
  }
  double *packed =
      ga_tables_add(&forest->tables, (void *)field, forest->leaf_count, sizeof(double));
  for (int64_t leaf = 0; packed && leaf < forest->leaf_count; leaf++) {
    packed[leaf] = numbers.at[leaf_order[leaf]];
  }
  return packed ? GA_OK : GA_NO_MEMORY;
}

static ga_status pack_leaves(ga_builder *builder, const int32_t *leaf_order) {
  const ga_model *model = builder->model;
  const int64_t leaves = builder->forest->leaf_count;
  const int64_t width = model->votes ? 1 : model->width;
  double *values = GA_NEW_TABLE(builder, packed.values, leaves * width);
  int32_t *ids = GA_NEW_TABLE(builder, packed.leaf_ids, leaves);
  if (!values || !ids) {
    return GA_NO_MEMORY;
  }
  for (int64_t leaf = 0; leaf < leaves; leaf++) {
    memcpy(values + leaf * width, model->values.at + leaf_order[leaf] * width,
           (size_t)width * sizeof(double));
    ids[leaf] = model->leaf_ids.at[leaf_order[leaf]];
  }
  ga_forest *forest = builder->forest;
  GA_TRY(pack_for_leaves(forest, model->extras, leaf_order, &forest->packed.extras));
  GA_TRY(pack_for_leaves(forest, model->covers, leaf_order, &forest->covers));
  return model->term_counts.length > 0 ? pack_terms(builder, leaf_order) : GA_OK;
}

ga_status ga_build_trees(ga_builder *builder) {
  packing work = {0};
  ga_tree *trees = (ga_tree *)builder->forest->packed.trees;
  int32_t *depths = GA_NEW_TABLE(builder, depths, builder->forest->tree_count);
  work.leaf_order = ga_builder_temporary(builder, builder->model->leaf_ids.length, sizeof(int32_t));
  if (!depths || !work.leaf_order) {
    return GA_NO_MEMORY;
  }
  GA_TRY(builder->model->oblivious ? pack_tests(builder, &work, trees, depths)
                                   : pack_nodes(builder, &work, trees, depths));
  return pack_leaves(builder, work.leaf_order);
}
