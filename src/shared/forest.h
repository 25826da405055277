// The packed forest, and how one row goes through it on either backend.
//
// A row is first encoded: each channel turns one feature into a 16-bit code, which is how many of
// the feature's thresholds lie below the value, or which of its categories the value is. Every
// comparison of doubles is made there, exactly and once, so trees compare only small integers.
#ifndef GA_SHARED_FOREST_H
#define GA_SHARED_FOREST_H

#include "shared/hashes.h"

#define GA_MISSING_CODE 0xffff

// LightGBM's zero.
#define GA_TINY ((double)1e-35f)

typedef enum { GA_RANKS, GA_RANKS_ZERO_MISSING, GA_CATEGORIES } ga_channel_kind;

// Its points are sorted thresholds or categories, and then infinities for a search to run into.
// An even grid over them says where a search starts, and leaves it few steps.
typedef struct {
  double grid_start;
  double grid_scale;
  int32_t first_cell;
  int32_t last_cell; // counted from `first_cell`
  int32_t first_step;
  int32_t first_point;
  int32_t points;
  int32_t input;
  ga_channel_kind kind;
} ga_channel;

typedef enum { GA_MISSING_RIGHT, GA_MISSING_LEFT, GA_BY_SET, GA_LEAF } ga_split_kind;

// `link` holds the kind in its low two bits. Above them is the left child, which the right one
// follows, or a leaf's number. Leaves are numbered tree by tree, from left to right.
typedef struct __attribute__((aligned(8))) {
  uint32_t link;
  uint16_t channel;
  uint16_t rank; // larger codes go right
} ga_tree_node;

// True of codes from `low` to `low + span`.
typedef struct __attribute__((aligned(8))) {
  uint32_t channel;
  uint16_t low;
  uint16_t span;
} ga_test;

// An oblivious tree has `size` tests in place of nodes, and test d gives bit d of its leaf.
typedef struct __attribute__((aligned(16))) {
  uint32_t root;
  uint32_t size;
  uint32_t first_leaf;
  int32_t output; // the first that it adds to
} ga_tree;

// A linear leaf's first term is its constant.
typedef struct {
  double weight;
  int32_t input;
} ga_linear_term;

// One part of a lookup's key: the hash of an input, or if that is negative, a test.
typedef struct {
  uint64_t weight;
  ga_test test;
  int32_t input;
} ga_key_part;

// A hash table from a combination of categories to the codes of some neighbouring channels.
typedef struct {
  int64_t first_bucket;
  int64_t first_code;
  uint32_t bucket_mask;
  int32_t first_part;
  int32_t parts;
  int32_t first_channel;
  int32_t channels;
} ga_lookup;

// Entry 0 marks an empty bucket, and holds the codes for a key that training never met.
typedef struct __attribute__((aligned(16))) {
  uint64_t key;
  uint32_t entry;
} ga_bucket;

typedef struct {
  double start; // of the sum
  double bias;  // added to the finished sum
  double cutoff;
  double class_value;
} ga_output;

// The pointers are all on one device.
typedef struct {
  const ga_channel *channels;
  const double *points;
  const uint16_t *cells;
  const int32_t *required; // channels in which a missing value makes the row's result NA

  const ga_lookup *lookups;
  const ga_key_part *key_parts;
  const ga_bucket *buckets;
  const uint16_t *lookup_codes;

  const ga_tree *trees;
  const ga_tree_node *nodes;
  const ga_test *tests;
  const uint32_t *set_starts; // for each node, its first word in `sets`
  const uint32_t *sets;       // bit `code + 1`, modulo 2^16, says that the code goes right

  const double *values;        // `width` for each leaf, or the class that it votes for
  const double *extras;        // null, or a second value for each leaf
  const int32_t *leaf_ids;     // as the source library numbers them
  const uint32_t *term_starts; // null unless the leaves are linear
  const ga_linear_term *terms;
  const ga_output *outputs;

  int32_t input_channels; // those of the lookups follow, and then one for each helper
  int32_t channel_count;
  int32_t hashed_inputs; // these come first among the inputs
  int32_t required_count;
  int32_t lookup_count;
  int32_t first_helper; // the trees from here on give features to the others, and no scores
  int32_t helper_count;
  int32_t width; // how many outputs a tree adds to
  int32_t output_count;
  ga_hashing hashing;
  double category_floor; // values at or under it are no category
  bool single;           // the source library reads categories and adds leaves as floats
  bool votes;
  bool oblivious;
} ga_packed;

// ---- Encoding ----

// It never falls as `x` rises, which is all that an exact search needs of it.
GA_RULE int32_t ga_cell_of(const ga_channel *channel, double x) {
  const double place = (x - channel->grid_start) * channel->grid_scale;
  const double positive = place > 0 ? place : 0;
  return (int32_t)(positive < channel->last_cell ? positive : channel->last_cell);
}

GA_RULE uint32_t ga_search_step(const double *points, uint32_t rank, uint32_t step, double x) {
  return rank + (step & (0u - (x > points[rank + step - 1])));
}

GA_RULE bool ga_is_missing_in(const ga_channel *channel, double x) {
  return !(fabs(x) > (channel->kind == GA_RANKS_ZERO_MISSING ? GA_TINY : -1));
}

// How many of the channel's points lie below `x`.
GA_RULE uint32_t ga_rank_of(const ga_packed *forest, const ga_channel *channel, double x) {
  const double *points = forest->points + channel->first_point;
  uint32_t rank = forest->cells[channel->first_cell + ga_cell_of(channel, x)];
  for (uint32_t step = (uint32_t)channel->first_step; step > 0; step /= 2) {
    rank = ga_search_step(points, rank, step, x);
  }
  return rank;
}

// A category's code is its place from 1, or 0 if no split names it.
GA_RULE uint16_t ga_encode(const ga_packed *forest, const ga_channel *channel, double x) {
  if (ga_is_missing_in(channel, x)) {
    return GA_MISSING_CODE;
  }
  if (channel->kind != GA_CATEGORIES) {
    return (uint16_t)ga_rank_of(forest, channel, x);
  }
  const double read = forest->single ? (double)(float)x : x;
  const double category = trunc(read);
  const uint32_t rank = ga_rank_of(forest, channel, category);
  const bool named = read > forest->category_floor && rank < (uint32_t)channel->points &&
                     forest->points[channel->first_point + rank] == category;
  return named ? (uint16_t)(rank + 1) : 0;
}

// A label that the host has hashed is the number (2^32 + its hash) * GA_HASH_UNIT. That is exact,
// and too large for any category, so an array can hold labels beside numbers.
#define GA_HASH_UNIT 0x1p200

GA_RULE uint32_t ga_input_hash(const ga_packed *forest, double x, uint32_t *flags) {
  const double hash = x / GA_HASH_UNIT - 0x1p32;
  return hash >= 0 && hash < 0x1p32 ? (uint32_t)hash : ga_number_hash(x, forest->hashing, flags);
}

// `missing` is a number that stands for a missing value, or NaN.
GA_RULE double ga_unless_missing(double x, double missing, bool as_floats) {
  return (as_floats ? (float)x == (float)missing : x == missing) ? GA_NA_F64 : x;
}

GA_RULE bool ga_passes(ga_test test, uint16_t code) {
  return (uint16_t)(code - test.low) <= test.span;
}

// A search for a key tries buckets in turn, from probe 0 until one ends it.
GA_RULE int64_t ga_bucket_of(const ga_lookup *lookup, uint64_t key, uint32_t probe) {
  return lookup->first_bucket + (((uint32_t)(key * GA_CITY_0 >> 32) + probe) & lookup->bucket_mask);
}

GA_RULE bool ga_ends_search(ga_bucket bucket, uint64_t key) {
  return (bucket.key == key) | (bucket.entry == 0);
}

// The bucket that holds `key`, or the empty one where it belongs.
GA_RULE int64_t ga_find_bucket(const ga_bucket *buckets, const ga_lookup *lookup, uint64_t key) {
  uint32_t probe = 0;
  while (!ga_ends_search(buckets[ga_bucket_of(lookup, key, probe)], key)) {
    probe++;
  }
  return ga_bucket_of(lookup, key, probe);
}

// The code that an entry gives the lookup's channel number `k`.
GA_RULE uint16_t ga_entry_code(const ga_packed *forest, const ga_lookup *lookup, uint32_t entry,
                               int32_t k) {
  return forest->lookup_codes[lookup->first_code + (int64_t)entry * lookup->channels + k];
}

// Here and below, `codes` points to a row's first, and its next channel's is `stride` further on.
GA_RULE bool ga_lacks_required(const ga_packed *forest, const uint16_t *codes, int64_t stride) {
  bool lacks = false;
  for (int32_t i = 0; i < forest->required_count; i++) {
    lacks |= codes[forest->required[i] * stride] == GA_MISSING_CODE;
  }
  return lacks;
}

// Fills a lookup's channels. The row's hashes are `stride` apart too.
GA_RULE void ga_look_up(const ga_packed *forest, ga_lookup lookup, const uint32_t *hashes,
                        uint16_t *codes, int64_t stride) {
  uint64_t key = 0;
  for (int32_t k = 0; k < lookup.parts; k++) {
    const ga_key_part part = forest->key_parts[lookup.first_part + k];
    const uint32_t value = part.input >= 0
                               ? hashes[part.input * stride]
                               : ga_passes(part.test, codes[part.test.channel * stride]);
    key += ga_key_term(part.weight, value);
  }
  const uint32_t entry = forest->buckets[ga_find_bucket(forest->buckets, &lookup, key)].entry;
  for (int32_t k = 0; k < lookup.channels; k++) {
    codes[(lookup.first_channel + k) * stride] = ga_entry_code(forest, &lookup, entry, k);
  }
}

// ---- Trees ----

GA_RULE ga_split_kind ga_kind_of(ga_tree_node node) {
  return (ga_split_kind)(node.link & 3);
}

GA_RULE uint32_t ga_target_of(ga_tree_node node) {
  return node.link >> 2;
}

GA_RULE bool ga_set_has(const uint32_t *set, uint16_t code) {
  const uint16_t bit = (uint16_t)(code + 1);
  return set[bit / 32] >> bit % 32 & 1;
}

// The child that `code` takes from node number `at`. Callers that know that there are no sets, or
// no missing values, say so with a constant.
GA_RULE uint32_t ga_child(const ga_packed *forest, uint32_t at, ga_tree_node node, uint16_t code,
                          bool has_sets, bool has_missing) {
  if (has_sets && ga_kind_of(node) == GA_BY_SET) {
    return ga_target_of(node) + ga_set_has(forest->sets + forest->set_starts[at], code);
  }
  // Adding 1 to both sides wraps the missing code round from the largest to the smallest.
  const uint32_t wrap = has_missing ? node.link & GA_MISSING_LEFT : 0;
  return ga_target_of(node) + ((uint16_t)(code + wrap) > node.rank + wrap);
}

// The leaf that one row reaches in an oblivious tree.
GA_RULE uint32_t ga_oblivious_leaf(const ga_packed *forest, ga_tree tree, const uint16_t *codes,
                                   int64_t stride) {
  uint32_t leaf = 0;
  for (uint32_t level = 0; level < tree.size; level++) {
    const ga_test test = forest->tests[tree.root + level];
    leaf |= (uint32_t)ga_passes(test, codes[test.channel * stride]) << level;
  }
  return tree.first_leaf + leaf;
}

// ---- Helpers: small trees whose leaves are a feature, as rpart's surrogate splits need ----

GA_RULE int32_t ga_helper_channel(const ga_packed *forest, int32_t helper) {
  return forest->channel_count - forest->helper_count + helper;
}

GA_RULE uint16_t ga_helper_code(const ga_packed *forest, int32_t channel, uint32_t leaf) {
  const double answer = forest->values[(int64_t)leaf * forest->width];
  return ga_encode(forest, &forest->channels[channel], answer);
}

// Fills a helper's channel.
GA_RULE void ga_ask_helper(const ga_packed *forest, int32_t helper, uint16_t *codes,
                           int64_t stride) {
  uint32_t at = forest->trees[forest->first_helper + helper].root;
  while (ga_kind_of(forest->nodes[at]) != GA_LEAF) {
    const ga_tree_node node = forest->nodes[at];
    at = ga_child(forest, at, node, codes[node.channel * stride], true, true);
  }
  const int32_t channel = ga_helper_channel(forest, helper);
  codes[channel * stride] = ga_helper_code(forest, channel, ga_target_of(forest->nodes[at]));
}

#endif
