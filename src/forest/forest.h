// A packed forest with its memory: one copy on the host, and one on each GPU that has used it.
#ifndef GA_FOREST_FOREST_H
#define GA_FOREST_FOREST_H

#include "forest/model.h"
#include "forest/tables.h"
#include "shared/forks.h"

// ---- Small trees, as the CPU compares them a byte at a time ----

#define GA_BYTE_ROWS 256 // in a column of bytes
#define GA_BYTE_LEAVES 256
#define GA_BYTE_RANKS 255
#define GA_BYTE_SET 128
#define GA_BRANCH_LEVELS 4
#define GA_BRANCH_EXITS 16

typedef enum {
  GA_BYTES_MISSING_HIGH, // the code less `first_code`, kept within a byte
  GA_BYTES_MISSING_LOW,
  GA_BYTES_SET_BYTE, // which byte of a set of 128 has the code's bit
  GA_BYTES_SET_BIT   // that bit, or 0 if the code is not one of the 128
} ga_byte_kind;

typedef struct {
  uint16_t channel;
  uint16_t first_code;
  ga_byte_kind kind;
} ga_byte_column;

// Four levels of a tree, padded to be full. Its root is node 1, and node n's children are 2n and
// 2n + 1. A row is known by the leftmost leaf under the node that it has reached, so those at
// `from` enter here, and leave with the leaf of their exit.
typedef struct {
  uint8_t ranks[GA_BRANCH_EXITS]; // less 128, as the comparison is signed
  uint8_t exits[GA_BRANCH_EXITS];

  // Where each node's column starts: for rows with missing values, and for rows without, where
  // the two ways of sending them share a column.
  uint32_t columns[2][GA_BRANCH_EXITS];
  uint8_t from;
} ga_branch;

// Before a tree's branches, each of its sets is tested into a spare column, 128 codes at a time.
typedef struct {
  uint32_t byte_column;
  uint32_t bit_column;
  uint32_t result_column;
  uint32_t first_word; // among the forest's sets
  bool is_first;
} ga_set_test;

typedef struct {
  int64_t first_branch;
  int64_t first_test;
  int32_t branches;
  int32_t tests;
  bool is_walked; // it is too large for bytes
} ga_byte_tree;

typedef struct {
  const ga_byte_tree *trees; // null if no tree is small enough
  const ga_branch *branches;
  const ga_set_test *tests;
  const ga_byte_column *columns;
  int32_t spare_columns; // these come first
  int32_t column_count;
  int64_t branch_count;
  int32_t walked_trees;
} ga_byte_plan;

// ---- The forest ----

typedef struct {
  ga_packed packed;
  ga_byte_plan bytes;

  const int32_t *inputs; // the features that it reads
  int32_t input_count;
  int32_t feature_count;
  const int32_t *linear_inputs; // those that linear leaves read
  int32_t linear_count;
  const int32_t *round_starts; // the first tree of each round, and then the number of trees
  int32_t round_count;
  int32_t tree_count;    // with the helpers
  const int32_t *depths; // of each tree
  int64_t leaf_count;
  bool has_sets;
  double walk_steps; // the sum of the trees' mean depths

  // For SHAP values. The forks are made when they are first needed.
  const double *covers; // of each leaf, or null
  const int32_t *channel_players;
  const ga_credit *credits;
  int32_t credit_count;
  int32_t players;
  ga_forks forks;
  ga_tables fork_tables;

  int64_t serial;    // no other forest of this process has the same
  ga_device *device; // where host features are predicted, or null for the default
  ga_tables tables;
} ga_forest;

// Checks and packs a model.
ga_status ga_forest_build(const ga_model *model, ga_forest **forest);
void ga_forest_free(ga_forest *forest);

// Chooses the forest's device, and uploads it there.
ga_status ga_forest_place(ga_forest *forest, ga_device *device);

// Makes the forks, unless the forest has them.
ga_status ga_forest_fork(ga_forest *forest);

// Gives the codes of each of some rows, side by side. `values` has a column for each input.
ga_status ga_forest_encode(const ga_forest *forest, const double *values, int64_t rows,
                           uint16_t *codes);

#endif
