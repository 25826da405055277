// A packed forest with its memory: one copy on the host, and one on each GPU that has used it.
#ifndef GA_FOREST_FOREST_H
#define GA_FOREST_FOREST_H

#include "core/job.h"
#include "forest/model.h"
#include "shared/scores.h"

// ---- Small trees, as the CPU compares them a byte at a time ----

#define GA_BYTE_LEAVES 256
#define GA_BYTE_RANKS 255
#define GA_BYTE_SET 128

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

// Rows start at leaf 0. One at leaf `from` that passes the test moves to another. Each byte is
// stored four times over, which is the narrowest that a load alone can broadcast.
typedef struct {
  // For rows with missing values, and for rows without, where both sides share one column. A set
  // has its two columns here.
  uint16_t columns[2];
  uint32_t test; // a rank less 128, or where the set starts among the forest's
  uint32_t from;
  uint32_t jump; // the bits in which the two leaves differ
} ga_byte_node;

typedef struct {
  int64_t first_node;
  int32_t nodes; // negative for a tree that has to be walked
  bool has_sets;
} ga_byte_tree;

typedef struct {
  const ga_byte_tree *trees; // null if no tree is small enough
  const ga_byte_node *nodes;
  const bool *is_set; // for each node
  const ga_byte_column *columns;
  int32_t column_count;
  int64_t node_count;
  int32_t walked_trees;
} ga_byte_plan;

// ---- The forest ----

#define GA_MAX_TABLES 32

typedef struct {
  void *data;
  size_t bytes;
  ptrdiff_t field; // its pointer's place in `packed`, or negative if only the host needs it
} ga_forest_table;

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
  int32_t tree_count;
  const int32_t *depths; // of each tree
  int64_t leaf_count;
  bool has_sets;
  double walk_steps; // the sum of the trees' mean depths

  int64_t serial;    // no other forest of this process has the same
  ga_device *device; // where host features are predicted, or null for the default
  ga_forest_table tables[GA_MAX_TABLES];
  int table_count;
  ga_buffer *copies[GA_MAX_GPUS];
} ga_forest;

// Checks and packs a model.
ga_status ga_forest_build(const ga_model *model, ga_forest **forest);
void ga_forest_free(ga_forest *forest);

// Chooses the forest's device, and uploads it there.
ga_status ga_forest_place(ga_forest *forest, ga_device *device);

// The forest on the job's device. It is uploaded once.
ga_status ga_forest_stage(ga_job *job, ga_forest *forest, ga_packed *packed);

#endif
