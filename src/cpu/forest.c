// Forests on the CPU. Each thread takes a tile of rows from features to results in its own cache.
#include "cpu/forest.h"

#include <stdatomic.h>

#include "shared/leaf_quantiles.h"

// A tile of a wide model is made smaller, down to LEAST_ROWS, to take no more than this.
#define TILE_BYTES (16 << 20)
#define LEAST_ROWS 16
#define MOST_ROWS 8192

// Scalar leaves of this many trees are added while a sum is in a register.
#define TREES_AT_ONCE 8

// A group has at least this many leaves to find, so that few rows walk many trees at once.
#define GROUP_LEAVES 1024

// A step of a walk costs as much as this many branches' byte comparisons for GA_BYTE_ROWS rows.
#define STEP_COST 0.07

// ---- Room ----

static size_t lay_out(ga_tile *tile, void *room) {
  const ga_forest *forest = tile->pass->forest;
  const ga_packed *packed = &forest->packed;
  const int64_t rows = tile->capacity;
  const int64_t byte_rows = tile->compares_bytes ? ga_larger(rows, GA_BYTE_ROWS) : 0;
  const int64_t inputs = forest->linear_count > 0 ? forest->input_count : 0;
  // Columns that are a power of two apart would compete for the same few cache lines.
  tile->stride = (int32_t)(rows < GA_BYTE_ROWS ? rows : rows + 32);
  tile->lane_step = (int32_t)(rows < 32 ? rows : rows + 8);
  tile->group = (int32_t)ga_larger(GROUP_LEAVES / rows, TREES_AT_ONCE);
  size_t used = 0;
  tile->column = ga_carve(room, &used, rows * 8);
  tile->hashes = ga_carve(room, &used, (int64_t)packed->hashed_inputs * tile->stride * 4);
  tile->keys = ga_carve(room, &used, rows * 8);
  tile->entries = ga_carve(room, &used, rows * 4);
  tile->searching = ga_carve(room, &used, rows * 4);
  tile->codes = ga_carve(room, &used, ((int64_t)packed->channel_count + 1) * tile->stride * 2);
  tile->bytes = ga_carve(room, &used, forest->bytes.column_count * byte_rows);
  tile->leaves = ga_carve(room, &used, tile->group * rows * 4);
  tile->walkers = ga_carve(room, &used, (GA_PARTY + GA_BYTE_ROWS) * 8);
  tile->sums = ga_carve(room, &used, ga_sums_of_row(tile->pass) * tile->lane_step * 8);
  tile->room = ga_carve(room, &used, ga_explaining_bytes(tile->pass, tile->lane_step));
  tile->table.data = ga_carve(room, &used, forest->linear_count * rows * 8);
  tile->table.columns = ga_carve(room, &used, inputs * 4);
  tile->table.stride = rows;
  tile->table.dtype = GA_F64;
  tile->table.missing = GA_NA_F64;
  return used;
}

static ga_tile plan_explaining(const ga_pass *pass) {
  ga_tile tile = {.pass = pass, .capacity = GA_EXPLAINED_ROWS};
  const int64_t share = ga_divide_up(pass->most_rows, ga_cpu_threads());
  while (tile.capacity > 1 && (tile.capacity / 2 >= share || lay_out(&tile, NULL) > TILE_BYTES)) {
    tile.capacity /= 2;
  }
  return tile;
}

// Large trees and CTR tables do not stay in the cache, so many rows share each visit to one.
static ga_tile plan_tile(const ga_pass *pass) {
  if (ga_explains(pass->request.finishing.form)) {
    return plan_explaining(pass);
  }
  const ga_forest *forest = pass->forest;
  const bool has_bytes = forest->bytes.trees && ga_cpu_compares_bytes();
  const bool walks = !forest->packed.oblivious && (!has_bytes || forest->bytes.walked_trees > 0);
  const bool has_large_tables = walks || forest->packed.lookup_count > 0;
  ga_tile tile = {.pass = pass, .capacity = has_large_tables ? MOST_ROWS : GA_BYTE_ROWS};
  while (tile.capacity > GA_BYTE_ROWS &&
         (int64_t)tile.capacity * ga_cpu_threads() > pass->most_rows) {
    tile.capacity /= 2;
  }
  while (tile.capacity > LEAST_ROWS && lay_out(&tile, NULL) > TILE_BYTES) {
    tile.capacity /= 2;
  }
  while (tile.capacity / 2 >= pass->most_rows) {
    tile.capacity /= 2;
  }
  const double walking =
      STEP_COST * forest->walk_steps * (double)ga_smaller(pass->most_rows, tile.capacity);
  tile.compares_bytes =
      has_bytes && tile.capacity >= 8 && walking > (double)forest->bytes.branch_count;
  return tile;
}

static int64_t threads_for(const ga_tile *tile, int64_t rows) {
  return ga_smaller(ga_cpu_threads(), ga_divide_up(rows, tile->capacity));
}

size_t ga_cpu_predict_room(const ga_device *device, const ga_pass *pass) {
  (void)device;
  ga_tile tile = plan_tile(pass);
  return lay_out(&tile, NULL) * (size_t)threads_for(&tile, pass->most_rows);
}

// ---- Sums ----

// Scalar leaves add to a column of sums, and vector leaves to a row.
static int64_t row_step(const ga_tile *tile) {
  const ga_packed *forest = &tile->pass->packed;
  return forest->width > 1 ? forest->output_count : 1;
}

static int64_t output_step(const ga_tile *tile) {
  return tile->pass->packed.width > 1 ? 1 : tile->capacity;
}

GA_SPECIALISED void add_scalars(const ga_tile *tile, const uint32_t *leaves, int trees, bool single,
                                double *restrict sums) {
  const double *values = tile->pass->packed.values;
  const int64_t capacity = tile->capacity;
  const int32_t rows = tile->rows;
  for (int32_t row = 0; row < rows; row++) {
    double sum = sums[row];
#pragma GCC unroll 8
    for (int t = 0; t < trees; t++) {
      sum = ga_add_score(sum, values[leaves[t * capacity + row]], single);
    }
    sums[row] = sum;
  }
}

GA_SPECIALISED void add_vectors(const ga_tile *tile, const uint32_t *leaves, bool single,
                                double *restrict sums) {
  const ga_packed *forest = &tile->pass->packed;
  const int32_t width = forest->width;
  for (int32_t row = 0; row < tile->rows; row++, sums += forest->output_count) {
    const double *values = forest->values + (int64_t)leaves[row] * width;
#pragma omp simd
    for (int32_t k = 0; k < width; k++) {
      sums[k] = ga_add_score(sums[k], values[k], single);
    }
  }
}

static bool share_output(const ga_tree *trees, int32_t count) {
  bool same = count >= TREES_AT_ONCE;
  for (int32_t t = 1; same && t < TREES_AT_ONCE; t++) {
    same = trees[t].output == trees[0].output;
  }
  return same;
}

// Adds the first one or more of `count` trees, and gives how many.
GA_SPECIALISED int32_t add_some(const ga_tile *tile, const ga_tree *trees, int32_t count,
                                const uint32_t *leaves, bool single) {
  const ga_packed *forest = &tile->pass->packed;
  double *sums = tile->sums + trees->output * output_step(tile);
  if (forest->votes) {
    const int64_t step = row_step(tile);
    for (int32_t row = 0; row < tile->rows; row++) {
      sums[row * step + (int32_t)forest->values[leaves[row]]]++;
    }
  } else if (forest->term_starts) {
    for (int32_t row = 0; row < tile->rows; row++) {
      const double score = ga_leaf_score(forest, leaves[row], 0, &tile->table, row);
      sums[row] = ga_add_score(sums[row], score, single);
    }
  } else if (forest->width > 1) {
    add_vectors(tile, leaves, single, sums);
  } else if (share_output(trees, count)) {
    add_scalars(tile, leaves, TREES_AT_ONCE, single, sums);
    return TREES_AT_ONCE;
  } else {
    add_scalars(tile, leaves, 1, single, sums);
  }
  return 1;
}

GA_SIMD static void add_leaves(const ga_tile *tile, int32_t first_tree, int32_t count) {
  const ga_packed *forest = &tile->pass->packed;
  for (int32_t t = 0; t < count;) {
    const ga_tree *trees = forest->trees + first_tree + t;
    const uint32_t *leaves = tile->leaves + (int64_t)t * tile->capacity;
    t += forest->single ? add_some(tile, trees, count - t, leaves, true)
                        : add_some(tile, trees, count - t, leaves, false);
  }
}

static void start_sums(const ga_tile *tile) {
  const ga_packed *forest = &tile->pass->packed;
  const int64_t across = output_step(tile);
  const int64_t down = row_step(tile);
  const ga_margins margins = ga_tile_margins(tile);
  for (int32_t row = 0; row < tile->rows; row++) {
    for (int32_t k = 0; k < forest->output_count; k++) {
      tile->sums[row * down + k * across] = ga_start_of(forest, &margins, row, k);
    }
  }
}

// ---- Results ----

static bool is_na(const ga_tile *tile, int32_t row) {
  return tile->has_missing &&
         ga_lacks_required(&tile->pass->packed, tile->codes + row, tile->stride);
}

static void finish_stage(const ga_tile *tile, int32_t stage) {
  const ga_pass *pass = tile->pass;
  const ga_finishing *how = &pass->request.finishing;
  const int64_t first_column = (int64_t)stage * ga_finished_columns(&pass->packed, how);
  double *results = (double *)pass->result + first_column * pass->result_stride + tile->first_row;
  for (int32_t row = 0; row < tile->rows; row++) {
    const ga_row_sums sums = {tile->sums + row * row_step(tile), output_step(tile),
                              pass->request.stages[stage].divisor};
    ga_finish_row(&pass->packed, how, sums, is_na(tile, row), results + row, pass->result_stride);
  }
}

static void report_trees(const ga_tile *tile, int32_t first_tree, int32_t count) {
  const ga_pass *pass = tile->pass;
  const ga_form form = pass->request.finishing.form;
  const int32_t each = ga_results_by_tree(&pass->packed, form);
  const int64_t first_column = (int64_t)(first_tree - pass->request.stages[0].first_tree) * each;
  for (int32_t row = 0; row < tile->rows; row++) {
    const bool unknown = is_na(tile, row);
    int64_t at = first_column * pass->result_stride + tile->first_row + row;
    for (int32_t t = 0; t < count; t++) {
      const uint32_t leaf = tile->leaves[(int64_t)t * tile->capacity + row];
      for (int32_t k = 0; k < each; k++, at += pass->result_stride) {
        const double result = ga_tree_result(&pass->packed, form, leaf, k, &tile->table, row);
        ga_store(pass->result, ga_result_dtype(&pass->request), at, unknown ? GA_NA_F64 : result);
      }
    }
  }
}

// ---- Tiles ----

static void find_quantiles(const ga_tile *tile) {
  const ga_pass *pass = tile->pass;
  const ga_stage stage = pass->request.stages[0];
  const int32_t trees = stage.end_tree - stage.first_tree;
  for (int32_t done = 0; done < trees; done += tile->group) {
    const int32_t count = (int32_t)ga_smaller(trees - done, tile->group);
    ga_tile_find_leaves(tile, stage.first_tree + done, count);
    for (int64_t row = 0; row < tile->rows; row++) {
      for (int64_t t = 0; t < count; t++) {
        tile->sums[row * trees + done + t] =
            pass->packed.extras[tile->leaves[t * tile->capacity + row]];
      }
    }
  }
  for (int32_t row = 0; row < tile->rows; row++) {
    ga_finish_quantiles(&pass->request.finishing, tile->sums + (int64_t)row * trees, 1,
                        is_na(tile, row) ? 0 : trees,
                        (double *)pass->result + tile->first_row + row, pass->result_stride);
  }
}

static void predict_stages(const ga_tile *tile) {
  const ga_request *request = &tile->pass->request;
  const bool by_tree = ga_is_by_tree(request->finishing.form);
  start_sums(tile);
  for (int32_t s = 0; s < request->stage_count; s++) {
    const ga_stage stage = request->stages[s];
    for (int32_t first = stage.first_tree; first < stage.end_tree; first += tile->group) {
      const int32_t count = (int32_t)ga_smaller(stage.end_tree - first, tile->group);
      ga_tile_find_leaves(tile, first, count);
      if (by_tree) {
        report_trees(tile, first, count);
      } else {
        add_leaves(tile, first, count);
      }
    }
    if (!by_tree) {
      finish_stage(tile, s);
    }
  }
}

static uint32_t predict_tile(ga_tile *tile) {
  const ga_form form = tile->pass->request.finishing.form;
  const uint32_t flags = ga_tile_encode(tile);
  if (tile->compares_bytes) {
    ga_tile_fill_bytes(tile);
  }
  if (ga_explains(form)) {
    ga_tile_explain(tile);
  } else if (form == GA_QUANTILES) {
    find_quantiles(tile);
  } else {
    predict_stages(tile);
  }
  return flags;
}

typedef struct {
  ga_tile tile;
  atomic_llong *next_row;
  atomic_uint *flags;
} sharing;

// Each item is a thread's part of the room. Threads take tiles as they finish them.
static uint32_t take_tiles(const void *argument, int64_t begin, int64_t end) {
  (void)end;
  const sharing *work = argument;
  ga_tile tile = work->tile;
  const ga_pass *pass = tile.pass;
  lay_out(&tile, (char *)pass->room + lay_out(&tile, NULL) * (size_t)begin);
  while ((tile.first_row = atomic_fetch_add(work->next_row, tile.capacity)) < pass->rows) {
    tile.rows = (int32_t)ga_smaller(pass->rows - tile.first_row, tile.capacity);
    atomic_fetch_or(work->flags, predict_tile(&tile));
  }
  return 0;
}

ga_status ga_cpu_predict(ga_job *job, const ga_pass *pass) {
  (void)job;
  atomic_llong next_row = 0;
  atomic_uint flags = 0;
  const sharing work = {plan_tile(pass), &next_row, &flags};
  ga_cpu_run_each(0, threads_for(&work.tile, pass->rows), take_tiles, &work);
  *pass->flags |= flags;
  return GA_OK;
}
