// A forest as the readers describe it: flat vectors that belong to R. The builder trusts none of
// their lengths or values. docs/forests.md gives their meaning, as this is also the stored form.
#ifndef GA_FOREST_MODEL_H
#define GA_FOREST_MODEL_H

#include "shared/base.h"

#define GA_MAX_FEATURES (1 << 24)
#define GA_MAX_OUTPUTS (1 << 16)
#define GA_MAX_TREE_NODES (1 << 29)
#define GA_MAX_OBLIVIOUS_DEPTH 16

typedef struct {
  const int32_t *at;
  int64_t length;
} ga_ints;

typedef struct {
  const double *at;
  int64_t length;
} ga_doubles;

// A split's rule is one of these, plus GA_SPLIT_MISSING_RIGHT.
typedef enum {
  GA_SPLIT_ABOVE,              // values above the threshold go right
  GA_SPLIT_ABOVE_ZERO_MISSING, // the same, with zero counting as missing
  GA_SPLIT_MEMBERS_RIGHT,
  GA_SPLIT_MEMBERS_LEFT,
  GA_SPLIT_EQUAL, // the category in `threshold` goes right
  GA_SPLIT_HASH   // in a lookup's key only: no split, but the category itself
} ga_split_rule;

#define GA_SPLIT_MISSING_RIGHT 8

typedef struct {
  ga_ints feature;
  ga_ints rule;
  ga_doubles threshold;
} ga_splits;

static inline ga_split_rule ga_rule_of(const ga_splits *splits, int64_t i) {
  return (ga_split_rule)(splits->rule.at[i] & ~GA_SPLIT_MISSING_RIGHT);
}

static inline bool ga_missing_goes_right(const ga_splits *splits, int64_t i) {
  return (splits->rule.at[i] & GA_SPLIT_MISSING_RIGHT) != 0;
}

static inline bool ga_has_members(ga_split_rule rule) {
  return rule == GA_SPLIT_MEMBERS_RIGHT || rule == GA_SPLIT_MEMBERS_LEFT;
}

typedef struct {
  int32_t features;
  int32_t width;
  int32_t hashing;
  int32_t helper_trees;
  double category_floor;
  bool single;
  bool votes;
  bool oblivious;
  ga_ints required;
  ga_ints hashed;

  ga_ints tree_nodes;
  ga_ints tree_output;
  ga_ints round_trees;

  ga_splits nodes;
  ga_ints left;
  ga_ints right;
  ga_ints set_sizes;
  ga_doubles members;

  ga_doubles values;
  ga_doubles extras;
  ga_doubles covers;
  ga_ints leaf_ids;
  ga_ints term_counts;
  ga_ints term_feature;
  ga_doubles term_weight;

  ga_doubles start;
  ga_doubles bias;
  ga_doubles cutoff;
  ga_doubles class_values;

  ga_splits key_parts;
  ga_ints lookup_parts;
  ga_ints lookup_entries;
  ga_ints lookup_features;
  ga_ints lookup_keys;
  ga_doubles lookup_values;

  // Not stored, but worked out by R: the player of each feature that follows the model's own. It
  // is one of those, or from their count on, a combination of them.
  ga_ints derived_players;
  ga_ints combination_sizes;
  ga_ints combination_features;
} ga_model;

#endif
