// What the steps that pack a forest share.
#ifndef GA_FOREST_BUILDER_H
#define GA_FOREST_BUILDER_H

#include "forest/forest.h"

#define GA_MAX_CHANNELS 65535

// Codes run from 0 to this. The next one is spare, so that adding 1 never gives the missing code.
#define GA_MAX_POINTS 65533

#define GA_MAX_SET_BYTES ((int64_t)256 << 20)

typedef struct {
  int32_t feature; // those of the lookups and the helpers follow the model's own
  ga_channel_kind kind;
  double value;
} ga_point;

typedef struct {
  const ga_model *model;
  ga_forest *forest;
  int32_t all_features;

  int32_t *order; // the model's node for each packed node
  int64_t node_count;
  int64_t *offsets; // for each of the model's nodes, its leaf or its first member
  int32_t *member_counts;
  int32_t *input_of; // for each feature, its input from 1, or 0
  ga_point *firsts;  // each channel's first point, by which it is found

  void *temporaries[GA_MAX_TABLES];
  int temporary_count;
} ga_builder;

#define ga_damaged(...) ga_fail(GA_BAD_FORMAT, "the model is damaged: " __VA_ARGS__)

// ---- forest.c: zeroed memory, or null after ga_fail() ----

// Freed when the builder finishes.
void *ga_builder_temporary(ga_builder *builder, int64_t count, size_t size);

// Kept by the forest, and stored in `field`, which is one of its pointers.
#define GA_NEW_TABLE(builder, field, count)                                                        \
  ga_tables_add(&(builder)->forest->tables, (void *)&(builder)->forest->field, count,              \
                sizeof *(builder)->forest->field)

// ---- The steps, in order ----

ga_status ga_check_model(ga_builder *builder);
ga_status ga_order_nodes(ga_builder *builder);
ga_status ga_build_channels(ga_builder *builder);
ga_status ga_build_trees(ga_builder *builder);
ga_status ga_build_lookups(ga_builder *builder);
ga_status ga_build_players(ga_builder *builder);
ga_status ga_build_byte_plan(ga_builder *builder);

// ---- channels.c ----

// Whether the node of the model is a split.
static inline bool ga_is_split(const ga_model *model, int64_t node) {
  return model->oblivious || model->left.at[node] >= 0;
}

// The channel of a split, and the place of `value` among its points.
typedef struct {
  int32_t channel;
  uint32_t rank;
} ga_place;

ga_place ga_place_of(const ga_builder *builder, const ga_splits *splits, int64_t i, double value);

// A split on a threshold or on one category.
ga_test ga_test_of(const ga_builder *builder, const ga_splits *splits, int64_t i);

#endif
