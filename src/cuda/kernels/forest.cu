// Forests. VARIANT is 1 for oblivious trees.
//
// Rows are first encoded into `codes`, a column for each channel. Then a block copies a tile of
// them into shared memory, since each step down a tree reads a different channel.
#include "cuda/kernels/common.cu"
#include "shared/scores.h"

constexpr bool oblivious = VARIANT == 1;

// ---- Encoding ----

// These three give a thread one row of one column, with neighbouring threads on neighbouring rows.
// A chunk's cells number under 2^31, and 32-bit division is several times quicker.

GA_KERNEL hash_inputs(const ga_packed forest, const ga_table table, const uint32_t rows,
                      uint32_t *__restrict__ hashes, uint32_t *flags) {
  uint32_t raised = 0;
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.hashed_inputs; i += ga_threads()) {
    const int32_t input = (uint32_t)i / rows;
    const double x = ga_table_value(&table, input, (uint32_t)i % rows);
    hashes[i] = ga_input_hash(&forest, x, table.sources[input].is_hash, &raised);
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
                         : ga_table_value(&table, channel.input, row);
    codes[i] = ga_encode(&forest, &channel, x);
  }
}

GA_KERNEL look_up(const ga_packed forest, const uint32_t rows, const uint32_t *__restrict__ hashes,
                  uint16_t *codes) {
  for (int64_t i = ga_thread(); i < (int64_t)rows * forest.lookup_count; i += ga_threads()) {
    const ga_lookup lookup = forest.lookups[(uint32_t)i / rows];
    const uint32_t row = (uint32_t)i % rows;
    uint64_t key = 0;
    for (int32_t k = 0; k < lookup.parts; k++) {
      const ga_key_part part = forest.key_parts[lookup.first_part + k];
      const uint32_t value =
          part.input >= 0 ? hashes[(int64_t)part.input * rows + row]
                          : ga_passes(part.test, codes[(int64_t)part.test.channel * rows + row]);
      key += ga_key_term(part.weight, value);
    }
    const uint32_t entry = forest.buckets[ga_find_bucket(forest.buckets, &lookup, key)].entry;
    for (int32_t k = 0; k < lookup.channels; k++) {
      codes[(int64_t)(lookup.first_channel + k) * rows + row] =
          ga_entry_code(&forest, &lookup, entry, k);
    }
  }
}

// ---- Walking ----

extern __shared__ uint16_t tile[];

// Two rows share a word of shared memory. Taking them from different warps gives each lane a bank
// of its own, whichever channels the lanes read.
GA_RULE int32_t place_in_tile(int32_t row, int32_t tile_rows) {
  return tile_rows < 2 * GA_WARP ? row : row / 64 * 64 + row % GA_WARP * 2 + row / GA_WARP % 2;
}

GA_RULE void load_tile(const ga_packed &forest, const ga_walking &plan, const uint16_t *codes,
                       int32_t first_row) {
  const int32_t row = threadIdx.x % plan.tile_rows;
  __syncthreads();
  for (int32_t channel = threadIdx.x / plan.tile_rows;
       channel < forest.channel_count && first_row + row < plan.rows;
       channel += GA_BLOCK / plan.tile_rows) {
    tile[channel * plan.tile_rows + place_in_tile(row, plan.tile_rows)] =
        codes[(int64_t)channel * plan.rows + first_row + row];
  }
  __syncthreads();
}

// A model with one scalar output, and rows enough to fill the card: a thread takes a row through
// every tree.
GA_KERNEL add_trees(const ga_packed forest, const ga_walking plan,
                    const uint16_t *__restrict__ codes, double *__restrict__ sums) {
  const uint16_t *own = tile + place_in_tile(threadIdx.x, GA_BLOCK);
  for (int32_t first = blockIdx.x * GA_BLOCK; first < plan.rows; first += gridDim.x * GA_BLOCK) {
    load_tile(forest, plan, codes, first);
    const int32_t row = first + threadIdx.x;
    if (row < plan.rows) {
      double sum = plan.is_first ? forest.outputs[0].start : sums[row];
      for (int32_t t = plan.first_tree; t < plan.end_tree; t++) {
        const uint32_t leaf = ga_find_leaf(&forest, forest.trees[t], own, GA_BLOCK, oblivious);
        sum = ga_add_score(sum, forest.values[leaf], forest.single);
      }
      sums[row] = sum;
    }
  }
}

// Any other model or batch: blocks share out tiles and runs of trees, and the threads of a block
// with a small tile share its trees. `leaves` gets a column for each tree.
GA_KERNEL find_leaves(const ga_packed forest, const ga_walking plan,
                      const uint16_t *__restrict__ codes, uint32_t *__restrict__ leaves) {
  const int32_t tiles = (int32_t)ga_divide_up(plan.rows, plan.tile_rows);
  const int32_t trees = plan.end_tree - plan.first_tree;
  const int32_t within = threadIdx.x % plan.tile_rows;
  const uint16_t *own = tile + place_in_tile(within, plan.tile_rows);
  const int64_t tasks = tiles * ga_divide_up(trees, plan.run);
  for (int64_t task = blockIdx.x; task < tasks; task += gridDim.x) {
    const int32_t first_row = (int32_t)(task % tiles) * plan.tile_rows;
    const int32_t first = (int32_t)(task / tiles) * plan.run;
    if (plan.is_tiled) {
      load_tile(forest, plan, codes, first_row);
    }
    const int32_t row = first_row + within;
    const int32_t end = row < plan.rows ? (int32_t)ga_smaller(first + plan.run, trees) : 0;
    for (int32_t t = first + threadIdx.x / plan.tile_rows; t < end;
         t += GA_BLOCK / plan.tile_rows) {
      const ga_tree tree = forest.trees[plan.first_tree + t];
      leaves[(int64_t)t * plan.rows + row] =
          plan.is_tiled ? ga_find_leaf(&forest, tree, own, plan.tile_rows, oblivious)
                        : ga_find_leaf(&forest, tree, codes + row, plan.rows, oblivious);
    }
  }
}

// ---- Results ----

GA_KERNEL add_leaves(const ga_packed forest, const ga_walking plan, const ga_table table,
                     const uint32_t *__restrict__ leaves, double *__restrict__ sums) {
  for (int64_t i = ga_thread(); i < (int64_t)plan.rows * forest.output_count; i += ga_threads()) {
    const int32_t output = (int32_t)(i / plan.rows);
    const int32_t row = (int32_t)(i % plan.rows);
    double sum = plan.is_first ? forest.outputs[output].start : sums[i];
#pragma unroll 4
    for (int32_t t = plan.first_tree; t < plan.end_tree; t++) {
      const int32_t k = output - forest.trees[t].output;
      if (k >= 0 && k < forest.width) {
        const uint32_t leaf = leaves[(int64_t)(t - plan.first_tree) * plan.rows + row];
        sum = ga_add_score(sum, ga_leaf_score(&forest, leaf, k, &table, row), forest.single);
      }
    }
    sums[i] = sum;
  }
}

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
                       const ga_form form, const uint16_t *__restrict__ codes,
                       const uint32_t *__restrict__ leaves, void *results, const int64_t stride) {
  const int32_t each = ga_results_by_tree(&forest, form);
  const int64_t cells = (int64_t)plan.rows * (plan.end_tree - plan.first_tree);
  for (int64_t i = ga_thread(); i < cells; i += ga_threads()) {
    const int64_t row = i % plan.rows;
    const bool is_na = ga_lacks_required(&forest, codes + row, plan.rows);
    for (int32_t k = 0; k < each; k++) {
      const double result = ga_tree_result(&forest, form, leaves[i], k, &table, row);
      ga_store(results, form == GA_LEAF_IDS ? GA_I32 : GA_F64,
               (i / plan.rows * each + k) * stride + row, is_na ? GA_NA_F64 : result);
    }
  }
}
