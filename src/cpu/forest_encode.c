// Turns a tile's features into codes, a column at a time, so that one grid stays in the cache.
#include "cpu/forest.h"

// A copy with these constant leaves only the search in the loop.
GA_SPECIALISED void encode_ranks(const ga_packed *forest, ga_channel channel, int32_t first_step,
                                 const double *x, int32_t rows, uint16_t *restrict codes) {
  channel.kind = GA_RANKS;
  channel.first_step = first_step;
  for (int32_t row = 0; row < rows; row++) {
    const uint32_t rank = ga_rank_of(forest, &channel, x[row]);
    codes[row] = (uint16_t)(rank | -(uint32_t)ga_missing_f64(x[row]));
  }
}

GA_SIMD static bool encode_column(const ga_packed *forest, ga_channel channel, const double *x,
                                  int32_t rows, uint16_t *restrict codes) {
  if (channel.kind != GA_RANKS) {
    for (int32_t row = 0; row < rows; row++) {
      codes[row] = ga_encode(forest, &channel, x[row]);
    }
  } else if (channel.first_step == 1) {
    encode_ranks(forest, channel, 1, x, rows, codes);
  } else if (channel.first_step == 2) {
    encode_ranks(forest, channel, 2, x, rows, codes);
  } else {
    encode_ranks(forest, channel, channel.first_step, x, rows, codes);
  }
  uint16_t largest = 0;
#pragma omp simd reduction(max : largest)
  for (int32_t row = 0; row < rows; row++) {
    largest = codes[row] > largest ? codes[row] : largest;
  }
  return largest == GA_MISSING_CODE;
}

static const double *read_input(const ga_tile *tile, int32_t input) {
  const int64_t first = tile->pass->first_row + tile->first_row;
  return ga_column_read(&tile->pass->columns[input], first, tile->rows, tile->column);
}

static uint32_t hash_inputs(const ga_tile *tile) {
  const ga_packed *forest = &tile->pass->packed;
  uint32_t flags = 0;
  for (int32_t input = 0; input < forest->hashed_inputs; input++) {
    const double *x = read_input(tile, input);
    const bool is_hash = tile->pass->columns[input].meanings != NULL;
    uint32_t *hashes = tile->hashes + (int64_t)input * tile->stride;
    for (int32_t row = 0; row < tile->rows; row++) {
      hashes[row] = ga_input_hash(forest, x[row], is_hash, &flags);
    }
  }
  return flags;
}

static const double *read_hashes(const ga_tile *tile, int32_t input) {
  for (int32_t row = 0; row < tile->rows; row++) {
    tile->column[row] = tile->hashes[(int64_t)input * tile->stride + row];
  }
  return tile->column;
}

static void fill_table(const ga_tile *tile) {
  const ga_pass *pass = tile->pass;
  for (int32_t i = 0; i < pass->forest->linear_count; i++) {
    const int32_t input = pass->forest->linear_inputs[i];
    ((ga_source *)tile->table.sources)[input].column = i;
    ga_column_copy(&pass->columns[input], pass->first_row + tile->first_row, tile->rows,
                   (double *)tile->table.data + i * tile->table.stride);
  }
}

uint32_t ga_tile_encode(ga_tile *tile) {
  const ga_packed *forest = &tile->pass->packed;
  const uint32_t flags = hash_inputs(tile);
  tile->has_missing = false;
  for (int32_t c = 0; c < forest->input_channels; c++) {
    const ga_channel channel = forest->channels[c];
    const bool is_hashed = channel.input < forest->hashed_inputs;
    const double *x = is_hashed ? read_hashes(tile, channel.input) : read_input(tile, channel.input);
    uint16_t *codes = tile->codes + (int64_t)c * tile->stride;
    tile->has_missing |= encode_column(forest, channel, x, tile->rows, codes);
  }
  for (int32_t i = 0; i < forest->lookup_count; i++) {
    const ga_lookup lookup = forest->lookups[i];
    for (int32_t row = 0; row < tile->rows; row++) {
      ga_look_up(forest, &lookup, tile->hashes + row, tile->codes + row, tile->stride);
    }
    tile->has_missing = true; // for all that we know
  }
  fill_table(tile);
  return flags;
}
