// Forests. VARIANT is the form of their trees.
//
// Rows are first encoded into `codes`, a column for each channel. Then a block copies a tile of
// them into shared memory, since each step down a tree reads a different channel.
#include "cuda/kernels/common.cu"
#include "shared/leaf_quantiles.h"

constexpr ga_tree_form form_of_trees = (ga_tree_form)VARIANT;

// ---- Encoding ----

// These give a thread one row of one column, with neighbouring threads on neighbouring rows.
// A chunk's cells number under 2^31, and 32-bit division is several times quicker.

GA_KERNEL hash_inputs(const ga_packed forest, const ga_table table, const uint32_t rows,
                      uint32_t *__restrict__ hashes, uint32_t *flags) {
  uint32_t raised = 0;
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.hashed_inputs; i += ga_threads()) {
    const int32_t input = (uint32_t)i / rows;
    const double x = ga_table_value(&forest, &table, input, (uint32_t)i % rows);
    hashes[i] = ga_input_hash(&forest, x, &raised);
  }
  ga_raise(flags, raised);
}

GA_KERNEL encode(const ga_packed forest, const ga_table table, const uint32_t rows,
                 const uint32_t *__restrict__ hashes, uint16_t *__restrict__ codes) {
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.input_channels; i += ga_threads()) {
    const ga_channel channel = forest.channels[(uint32_t)i / rows];
    const uint32_t row = (uint32_t)i % rows;
    const double x = channel.input < forest.hashed_inputs
                         ? hashes[(int64_t)channel.input * rows + row]
                         : ga_table_value(&forest, &table, channel.input, row);
    codes[i] = ga_encode(&forest, &channel, x);
  }
}

GA_KERNEL look_up(const ga_packed forest, const uint32_t rows, const uint32_t *__restrict__ hashes,
                  uint16_t *codes) {
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.lookup_count; i += ga_threads()) {
    const uint32_t row = (uint32_t)i % rows;
    ga_look_up(&forest, forest.lookups[(uint32_t)i / rows], hashes + row, codes + row, rows);
  }
}

GA_KERNEL ask_helpers(const ga_packed forest, const uint32_t rows, uint16_t *codes) {
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.helper_count; i += ga_threads()) {
    ga_ask_helper(&forest, (uint32_t)i / rows, codes + (uint32_t)i % rows, rows);
  }
}

// ---- Walking ----

// A block has a tile of rows. If that has fewer rows than the block has threads, there are several
// lanes of threads, which share out the trees.
struct walker {
  int32_t tile_rows;
  int32_t lanes;
  int32_t lane;
  int32_t within; // this thread's row in the tile
};

GA_RULE walker walker_for(const ga_walking &plan) {
  const int32_t tile_rows = 1 << plan.tile_shift;
  const int32_t thread = threadIdx.x;
  return {tile_rows, GA_BLOCK >> plan.tile_shift, thread >> plan.tile_shift,
          thread & (tile_rows - 1)};
}

// The tile's codes, then perhaps its sums.
extern __shared__ double tile_room[];

// Two rows share a word of shared memory. Taking them from different warps gives each lane of a
// warp a bank of its own, whichever channels they read.
GA_RULE uint16_t *codes_in_tile(const walker &own) {
  const int32_t row = own.within;
  const int32_t paired = row / 64 * 64 + row % GA_WARP * 2 + row / GA_WARP % 2;
  return (uint16_t *)tile_room + (own.tile_rows < 2 * GA_WARP ? row : paired);
}

// Every thread must call it.
GA_RULE void load_tile(const ga_packed &forest, const ga_walking &plan, const walker &own,
                       const uint16_t *codes, int32_t row) {
  __syncthreads();
  for (int32_t channel = own.lane;
       plan.is_tiled && row < plan.rows && channel < forest.channel_count; channel += own.lanes) {
    codes_in_tile(own)[channel * own.tile_rows] = codes[(int64_t)channel * plan.rows + row];
  }
  __syncthreads();
}

// Left to itself, the compiler loads each field on its own.
GA_RULE ga_tree_node load_whole(const ga_tree_node *from) {
  const uint64_t bits = __ldg((const uint64_t *)from);
  return {(uint32_t)bits, (uint16_t)(bits >> 32), (uint16_t)(bits >> 48)};
}

// The leaf that one row reaches in one tree. A row's next code is `stride` further on.
GA_RULE uint32_t walk(const ga_packed &forest, ga_tree tree, const uint16_t *codes,
                      int32_t stride) {
  if constexpr (form_of_trees == GA_OBLIVIOUS_TREES) {
    return ga_oblivious_leaf(&forest, tree, codes, stride);
  }
  uint32_t at = tree.root;
  ga_tree_node node = load_whole(forest.nodes + at);
  while (ga_kind_of(node) != GA_LEAF) {
    const uint16_t code = codes[node.channel * stride];
    at = ga_child(&forest, at, node, code, form_of_trees == GA_TREES_WITH_SETS, true);
    node = load_whole(forest.nodes + at);
  }
  return ga_target_of(node);
}

GA_RULE uint32_t find_leaf(const ga_packed &forest, const ga_walking &plan, const walker &own,
                           ga_tree tree, const uint16_t *codes, int32_t row) {
  return plan.is_tiled ? walk(forest, tree, codes_in_tile(own), own.tile_rows)
                       : walk(forest, tree, codes + row, plan.rows);
}

// ---- Adding ----

// One row's sums, `step` apart.
struct row_sums {
  double *first;
  int32_t step;
};

GA_RULE void add_score(const ga_packed &forest, row_sums sums, int32_t output, double score) {
  double *sum = sums.first + (int64_t)output * sums.step;
  *sum = ga_add_score(*sum, score, forest.single);
}

// With one lane, a thread takes its row through every tree.
GA_RULE void add_alone(const ga_packed &forest, const ga_walking &plan, const walker &own,
                       const ga_table &table, int32_t row, row_sums sums) {
  const uint16_t *codes = codes_in_tile(own);
  if (forest.output_count == 1 && !forest.votes && !forest.term_starts) {
    double sum = *sums.first;
    for (int32_t t = plan.first_tree; t < plan.end_tree; t++) {
      const uint32_t leaf = walk(forest, forest.trees[t], codes, GA_BLOCK);
      sum = ga_add_score(sum, forest.values[leaf], forest.single);
    }
    *sums.first = sum;
    return;
  }
  for (int32_t t = plan.first_tree; t < plan.end_tree; t++) {
    const ga_tree tree = forest.trees[t];
    const uint32_t leaf = walk(forest, tree, codes, GA_BLOCK);
#pragma unroll 1
    for (int32_t k = 0; k < forest.width; k++) {
      add_score(forest, sums, tree.output + k, ga_leaf_score(&forest, leaf, k, &table, row));
    }
  }
}

// With several, each lane walks one of a round of trees. Then they share out the outputs, and add
// the round's leaves in the trees' order. Every thread must call it.
GA_RULE void add_by_lanes(const ga_packed &forest, const ga_walking &plan, const walker &own,
                          const ga_table &table, const uint16_t *codes, int32_t row,
                          row_sums sums) {
  __shared__ uint32_t leaves[GA_BLOCK];
  __shared__ int32_t first_outputs[GA_BLOCK];
  __shared__ double first_scores[GA_BLOCK]; // loaded here at once, and not one by one when added
  for (int32_t first = plan.first_tree; first < plan.end_tree; first += own.lanes) {
    const int32_t trees =
        row < plan.rows ? (int32_t)ga_smaller(own.lanes, plan.end_tree - first) : 0;
    if (own.lane < trees) {
      const ga_tree tree = forest.trees[first + own.lane];
      const uint32_t leaf = find_leaf(forest, plan, own, tree, codes, row);
      leaves[threadIdx.x] = leaf;
      first_outputs[threadIdx.x] = tree.output;
      first_scores[threadIdx.x] = ga_leaf_score(&forest, leaf, 0, &table, row);
    }
    __syncthreads();
    for (int32_t output = own.lane; trees > 0 && output < forest.output_count;
         output += own.lanes) {
      double sum = sums.first[(int64_t)output * sums.step];
      for (int32_t i = own.within; i < trees * own.tile_rows; i += own.tile_rows) {
        const int32_t k = output - first_outputs[i];
        if (k >= 0 && k < forest.width) {
          const double score =
              k == 0 ? first_scores[i] : ga_leaf_score(&forest, leaves[i], k, &table, row);
          sum = ga_add_score(sum, score, forest.single);
        }
      }
      sums.first[(int64_t)output * sums.step] = sum;
    }
    __syncthreads();
  }
}

// Walks the trees and adds their leaves, which are never stored. `sums` has a column for each
// output.
GA_KERNEL add_trees(const ga_packed forest, const ga_walking plan, const ga_table table,
                    const ga_margins margins, const uint16_t *__restrict__ codes, double *sums) {
  const walker own = walker_for(plan);
  for (int64_t first = (int64_t)blockIdx.x * own.tile_rows; first < plan.rows;
       first += (int64_t)gridDim.x * own.tile_rows) {
    const int32_t row = (int32_t)first + own.within;
    load_tile(forest, plan, own, codes, row);
    const int32_t outputs = row < plan.rows ? forest.output_count : 0;
    row_sums running = {sums + row, plan.rows};
    if (plan.sums_place >= 0) {
      running = {tile_room + plan.sums_place / sizeof(double) + own.within, own.tile_rows};
    }
    for (int32_t output = own.lane; output < outputs; output += own.lanes) {
      running.first[(int64_t)output * running.step] =
          plan.is_first ? ga_start_of(&forest, &margins, row, output)
                        : sums[(int64_t)output * plan.rows + row];
    }
    if (own.lanes > 1 || !plan.is_tiled) {
      add_by_lanes(forest, plan, own, table, codes, row, running);
    } else if (row < plan.rows) {
      add_alone(forest, plan, own, table, row, running);
    }
    for (int32_t output = own.lane; output < outputs; output += own.lanes) {
      sums[(int64_t)output * plan.rows + row] = running.first[(int64_t)output * running.step];
    }
  }
}

// ---- Results ----

GA_KERNEL finish(const ga_packed forest, const ga_finishing how, const uint32_t rows,
                 const uint16_t *__restrict__ codes, const double *__restrict__ sums,
                 const double divisor, double *results, const int64_t stride) {
  for (int64_t row = ga_thread(); row < rows; row += ga_threads()) {
    const ga_row_sums own = {sums + row, rows, divisor};
    const bool is_na = ga_lacks_required(&forest, codes + row, rows);
    ga_finish_row(&forest, &how, own, is_na, results + row, stride);
  }
}

GA_KERNEL report_trees(const ga_packed forest, const ga_walking plan, const ga_table table,
                       const ga_form form, const uint16_t *__restrict__ codes, void *results,
                       const int64_t stride) {
  const walker own = walker_for(plan);
  const int32_t each = ga_results_by_tree(&forest, form);
  for (int64_t first = (int64_t)blockIdx.x * own.tile_rows; first < plan.rows;
       first += (int64_t)gridDim.x * own.tile_rows) {
    const int32_t row = (int32_t)first + own.within;
    load_tile(forest, plan, own, codes, row);
    const int32_t trees = row < plan.rows ? plan.end_tree - plan.first_tree : 0;
    const bool is_na = trees > 0 && ga_lacks_required(&forest, codes + row, plan.rows);
    for (int32_t t = own.lane; t < trees; t += own.lanes) {
      const uint32_t leaf =
          find_leaf(forest, plan, own, forest.trees[plan.first_tree + t], codes, row);
      for (int32_t k = 0; k < each; k++) {
        const double result = ga_tree_result(&forest, form, leaf, k, &table, row);
        ga_store(results, form == GA_LEAF_IDS ? GA_I32 : GA_F64,
                 ((int64_t)t * each + k) * stride + row, is_na ? GA_NA_F64 : result);
      }
    }
  }
}

// `extras` has a column for each tree, as report_trees() leaves them.
GA_KERNEL finish_quantiles(const ga_finishing how, const uint32_t rows, const int32_t trees,
                           double *extras, double *results, const int64_t stride) {
  for (int64_t row = ga_thread(); row < rows; row += ga_threads()) {
    ga_finish_quantiles(&how, extras + row, rows, trees, results + row, stride);
  }
}
