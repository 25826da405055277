// Checks that a model's vectors agree with each other, and that its trees are trees.
#include "forest/builder.h"

// The sum of some counts, or -1 if one is under `least`.
static int64_t total_of(ga_ints counts, int32_t least) {
  int64_t total = 0;
  for (int64_t i = 0; i < counts.length; i++) {
    if (counts.at[i] < least) {
      return -1;
    }
    total += counts.at[i];
  }
  return total;
}

static bool all_under(ga_ints numbers, int64_t end) {
  for (int64_t i = 0; i < numbers.length; i++) {
    if (numbers.at[i] < 0 || numbers.at[i] >= end) {
      return false;
    }
  }
  return true;
}

static bool has_splits(const ga_splits *splits, int64_t count) {
  return splits->feature.length == count && splits->rule.length == count &&
         splits->threshold.length == count;
}

static ga_status check_limit(const char *things, double count, int64_t limit) {
  if (count > (double)limit) {
    return ga_fail(GA_PAST_LIMIT, "the model has %.0f %s; the limit is %lld", count, things,
                   (long long)limit);
  }
  return GA_OK;
}

static ga_status check_outputs(const ga_model *model) {
  const int64_t outputs = model->start.length;
  GA_TRY(check_limit("outputs", (double)outputs, GA_MAX_OUTPUTS));
  if (model->width < 1 || model->width > outputs || model->bias.length != outputs ||
      model->cutoff.length != outputs || model->class_values.length != outputs) {
    return ga_damaged("its base scores and leaves disagree on the number of outputs");
  }
  if (model->tree_output.length != model->tree_nodes.length ||
      !all_under(model->tree_output, outputs - model->width + 1)) {
    return ga_damaged("a tree adds to an output that is not there");
  }
  const int64_t scoring = total_of(model->round_trees, 1);
  if (scoring < 0 || model->helper_trees < 0 ||
      scoring + model->helper_trees != model->tree_nodes.length) {
    return ga_damaged("its rounds do not add up to its trees");
  }
  return GA_OK;
}

static ga_status count_oblivious_leaves(const ga_model *model, int64_t *leaves) {
  for (int64_t tree = 0; tree < model->tree_nodes.length; tree++) {
    const int32_t depth = model->tree_nodes.at[tree];
    GA_TRY(check_limit("levels in an oblivious tree", depth, GA_MAX_OBLIVIOUS_DEPTH));
    *leaves += (int64_t)1 << depth;
  }
  return GA_OK;
}

// Notes where each node's leaf or members are.
static ga_status index_nodes(ga_builder *builder, int64_t *leaves) {
  const ga_model *model = builder->model;
  const int64_t nodes = model->left.length;
  builder->offsets = ga_builder_temporary(builder, nodes, sizeof(int64_t));
  builder->member_counts = ga_builder_temporary(builder, nodes, sizeof(int32_t));
  if (!builder->offsets || !builder->member_counts) {
    return GA_NO_MEMORY;
  }
  if (total_of(model->set_sizes, 0) != model->members.length) {
    return ga_damaged("its sets of categories do not add up");
  }
  int64_t sets = 0;
  int64_t members = 0;
  for (int64_t node = 0; node < nodes; node++) {
    if (!ga_is_split(model, node)) {
      builder->offsets[node] = (*leaves)++;
    } else if (ga_has_members(ga_rule_of(&model->nodes, node))) {
      if (sets == model->set_sizes.length) {
        return ga_damaged("a categorical split has no set of categories");
      }
      builder->offsets[node] = members;
      builder->member_counts[node] = model->set_sizes.at[sets++];
      members += builder->member_counts[node];
    }
  }
  return GA_OK;
}

static ga_status check_leaves(const ga_model *model, int64_t leaves) {
  GA_TRY(check_limit("leaves", (double)leaves, GA_MAX_TREE_NODES));
  const int64_t values = leaves * (model->votes ? 1 : model->width);
  if (model->values.length != values || model->leaf_ids.length != leaves) {
    return ga_damaged("it has %lld leaves and %lld leaf values", (long long)leaves,
                      (long long)model->values.length);
  }
  if ((model->extras.length > 0 && model->extras.length != leaves) ||
      (model->covers.length > 0 && model->covers.length != leaves)) {
    return ga_damaged("some of its leaves are incomplete");
  }
  for (int64_t i = 0; i < values; i++) {
    const double value = model->values.at[i];
    const bool is_class = value >= 0 && value < model->width && value == trunc(value);
    if (model->votes && !is_class) {
      return ga_damaged("a leaf votes for a class that is not there");
    }
  }
  if (model->term_counts.length == 0) {
    return GA_OK;
  }
  const int64_t terms = total_of(model->term_counts, 1);
  GA_TRY(check_limit("linear terms", (double)terms, GA_MAX_TREE_NODES));
  if (model->term_counts.length != leaves || model->term_feature.length != terms ||
      model->term_weight.length != terms || model->width != 1 || model->votes ||
      model->hashed.length > 0 || !all_under(model->term_feature, model->features)) {
    return ga_damaged("its linear leaves are incomplete");
  }
  return GA_OK;
}

static ga_status check_lookups(ga_builder *builder) {
  const ga_model *model = builder->model;
  const int64_t count = model->lookup_parts.length;
  const int64_t features = total_of(model->lookup_features, 1);
  const int64_t entries = total_of(model->lookup_entries, 0);
  if (model->lookup_entries.length != count || model->lookup_features.length != count ||
      features < 0 || model->lookup_keys.length != 2 * entries ||
      !has_splits(&model->key_parts, total_of(model->lookup_parts, 1))) {
    return ga_damaged("its CTR tables are incomplete");
  }
  GA_TRY(check_limit("CTRs", (double)features, GA_MAX_CHANNELS));
  GA_TRY(check_limit("keys in CTR tables", (double)entries, GA_MAX_TREE_NODES));
  GA_TRY(check_limit("parts of CTR keys", (double)model->key_parts.rule.length, GA_MAX_TREE_NODES));
  int64_t values = 0;
  for (int64_t i = 0; i < count; i++) {
    values += ((int64_t)model->lookup_entries.at[i] + 1) * model->lookup_features.at[i];
  }
  if (model->lookup_values.length != values) {
    return ga_damaged("its CTR tables are incomplete");
  }
  GA_TRY(check_limit("splits with surrogates", model->helper_trees, GA_MAX_CHANNELS));
  builder->all_features = model->features + (int32_t)features + model->helper_trees;
  return GA_OK;
}

// A helper has a split, and reads only the model's own features.
static ga_status check_helpers(const ga_model *model) {
  int64_t node = model->left.length;
  for (int64_t i = 1; i <= model->helper_trees; i++) {
    const int32_t size = model->tree_nodes.at[model->tree_nodes.length - i];
    node -= size;
    bool is_whole = !model->oblivious && !model->votes && ga_is_split(model, node);
    for (int32_t k = 0; is_whole && k < size; k++) {
      is_whole = model->nodes.feature.at[node + k] < model->features;
    }
    if (!is_whole) {
      return ga_damaged("its surrogate splits are incomplete");
    }
  }
  return GA_OK;
}

ga_status ga_check_model(ga_builder *builder) {
  const ga_model *model = builder->model;
  GA_TRY(check_limit("features", model->features, GA_MAX_FEATURES));
  if (model->features < 1 || !all_under(model->required, model->features) ||
      !all_under(model->hashed, model->features) || model->hashing < GA_HASH_TEXT ||
      model->hashing > GA_HASH_FLOAT_BITS) {
    return ga_damaged("its features are not described");
  }
  const int64_t nodes = total_of(model->tree_nodes, model->oblivious ? 0 : 1);
  GA_TRY(check_limit("nodes", (double)nodes, GA_MAX_TREE_NODES));
  const int64_t children = model->oblivious ? 0 : nodes;
  if (!has_splits(&model->nodes, nodes) || model->left.length != children ||
      model->right.length != children) {
    return ga_damaged("its trees' sizes do not match their nodes");
  }
  GA_TRY(check_outputs(model));
  int64_t leaves = 0;
  GA_TRY(model->oblivious ? count_oblivious_leaves(model, &leaves) : index_nodes(builder, &leaves));
  GA_TRY(check_leaves(model, leaves));
  GA_TRY(check_helpers(model));
  return check_lookups(builder);
}

// ---- Trees ----

// Lists a tree breadth first, so that siblings are neighbours and the top levels share cache
// lines. Nodes that no path reaches, as pruning leaves behind, are dropped.
static ga_status order_tree(ga_builder *builder, int64_t tree, int32_t root, bool *reached) {
  const ga_model *model = builder->model;
  int64_t next = builder->node_count;
  builder->order[builder->node_count++] = root;
  reached[root] = true;
  for (; next < builder->node_count; next++) {
    const int32_t node = builder->order[next];
    const int32_t children[] = {model->left.at[node], model->right.at[node]};
    for (int side = 0; side < 2 && ga_is_split(model, node); side++) {
      if (children[side] < 0 || children[side] >= model->tree_nodes.at[tree]) {
        return ga_damaged("tree %lld has a child outside the tree", (long long)tree + 1);
      }
      const int32_t child = root + children[side];
      if (reached[child]) {
        return ga_damaged("tree %lld has a cycle, or a node with two parents", (long long)tree + 1);
      }
      reached[child] = true;
      builder->order[builder->node_count++] = child;
    }
  }
  return GA_OK;
}

ga_status ga_order_nodes(ga_builder *builder) {
  const ga_model *model = builder->model;
  const int64_t nodes = model->nodes.rule.length;
  builder->order = ga_builder_temporary(builder, nodes, sizeof(int32_t));
  bool *reached = ga_builder_temporary(builder, nodes, sizeof(bool));
  ga_tree *trees = GA_NEW_TABLE(builder, packed.trees, model->tree_nodes.length);
  if (!builder->order || !reached || !trees) {
    return GA_NO_MEMORY;
  }
  int32_t root = 0;
  for (int64_t tree = 0; tree < model->tree_nodes.length; tree++) {
    const int64_t first = builder->node_count;
    if (!model->oblivious) {
      GA_TRY(order_tree(builder, tree, root, reached));
    }
    for (int32_t level = 0; model->oblivious && level < model->tree_nodes.at[tree]; level++) {
      builder->order[builder->node_count++] = root + level;
    }
    trees[tree] = (ga_tree){.root = (uint32_t)first,
                            .size = (uint32_t)(builder->node_count - first),
                            .output = model->tree_output.at[tree]};
    root += model->tree_nodes.at[tree];
  }
  return GA_OK;
}
