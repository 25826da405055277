// Turns a tile's features into codes, a column at a time, so that one grid stays in the cache.
#include <string.h>

#include "cpu/forest.h"

// Under this many rows, vector loops cost more to enter than they save.
#define FEW_ROWS 8

// In place of an entry, while its search goes on.
#define NOT_YET UINT32_MAX

// ga_rank_of(), with every row taking a step before any takes the next, so that the loads overlap.
GA_SPECIALISED void encode_ranks(const ga_packed *forest, const ga_channel *channel,
                                 const double *x, int32_t rows, uint32_t *restrict ranks,
                                 uint16_t *restrict codes) {
  const uint16_t *cells = forest->cells + channel->first_cell;
  const double *points = forest->points + channel->first_point;
#pragma omp simd
  for (int32_t row = 0; row < rows; row++) {
    ranks[row] = (uint32_t)ga_cell_of(channel, x[row]);
  }
  for (int32_t row = 0; row < rows; row++) {
    ranks[row] = ga_search_step(points, cells[ranks[row]], (uint32_t)channel->first_step, x[row]);
  }
  for (uint32_t step = (uint32_t)channel->first_step / 2; step > 0; step /= 2) {
    for (int32_t row = 0; row < rows; row++) {
      ranks[row] = ga_search_step(points, ranks[row], step, x[row]);
    }
  }
#pragma omp simd
  for (int32_t row = 0; row < rows; row++) {
    codes[row] = (uint16_t)(ga_is_missing_in(channel, x[row]) ? GA_MISSING_CODE : ranks[row]);
  }
}

// Gives whether any value is missing.
GA_SIMD static bool encode_column(const ga_tile *tile, ga_channel channel, const double *x,
                                  uint16_t *restrict codes) {
  const ga_packed *forest = &tile->pass->packed;
  const int32_t rows = tile->rows;
  if (channel.kind != GA_CATEGORIES && rows >= FEW_ROWS) {
    encode_ranks(forest, &channel, x, rows, tile->entries, codes);
  } else {
    for (int32_t row = 0; row < rows; row++) {
      codes[row] = ga_encode(forest, &channel, x[row]);
    }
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
    uint32_t *hashes = tile->hashes + (int64_t)input * tile->stride;
    for (int32_t row = 0; row < tile->rows; row++) {
      hashes[row] = ga_input_hash(forest, x[row], &flags);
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

GA_SPECIALISED void sum_keys(const ga_tile *tile, ga_lookup lookup, uint64_t *restrict keys) {
  const int32_t rows = tile->rows;
  memset(keys, 0, (size_t)rows * sizeof *keys);
  for (int32_t i = 0; i < lookup.parts; i++) {
    const ga_key_part part = tile->pass->packed.key_parts[lookup.first_part + i];
    if (part.input >= 0) {
      const uint32_t *hashes = tile->hashes + (int64_t)part.input * tile->stride;
#pragma omp simd
      for (int32_t row = 0; row < rows; row++) {
        keys[row] += ga_key_term(part.weight, hashes[row]);
      }
      continue;
    }
    const uint16_t *codes = tile->codes + (int64_t)part.test.channel * tile->stride;
#pragma omp simd
    for (int32_t row = 0; row < rows; row++) {
      keys[row] += ga_passes(part.test, codes[row]) ? ga_key_term(part.weight, 1) : 0;
    }
  }
}

GA_SPECIALISED uint32_t try_bucket(const ga_bucket *buckets, const ga_lookup *lookup, uint64_t key,
                                   uint32_t probe) {
  const ga_bucket bucket = buckets[ga_bucket_of(lookup, key, probe)];
  return bucket.entry | ((uint32_t)ga_ends_search(bucket, key) - 1);
}

// All rows make their first probe, then those that need it their second, and so on. Loads that miss
// the cache overlap only if no branch, and no store's address, waits for them.
GA_SIMD static void look_up(const ga_tile *tile, ga_lookup lookup) {
  const ga_packed forest = tile->pass->packed;
  const int32_t rows = tile->rows;
  uint64_t *restrict keys = tile->keys;
  uint32_t *restrict entries = tile->entries;
  uint32_t *restrict searching = tile->searching;
  sum_keys(tile, lookup, keys);
  for (int32_t row = 0; row < rows; row++) {
    // The next lookup's buckets follow, and come sooner in order than at random.
    __builtin_prefetch(forest.buckets + lookup.first_bucket + lookup.bucket_mask + row, 0, 2);
    entries[row] = try_bucket(forest.buckets, &lookup, keys[row], 0);
  }
  int32_t count = 0;
  for (int32_t row = 0; row < rows; row++) {
    searching[count] = (uint32_t)row;
    count += entries[row] == NOT_YET;
  }
  for (uint32_t probe = 1; count > 0; probe++) {
    for (int32_t i = 0; i < count; i++) {
      entries[searching[i]] = try_bucket(forest.buckets, &lookup, keys[searching[i]], probe);
    }
    const int32_t before = count;
    count = 0;
    for (int32_t i = 0; i < before; i++) {
      const uint32_t row = searching[i];
      searching[count] = row;
      count += entries[row] == NOT_YET;
    }
  }
  for (int32_t k = 0; k < lookup.channels; k++) {
    uint16_t *restrict codes = tile->codes + (int64_t)(lookup.first_channel + k) * tile->stride;
    for (int32_t row = 0; row < rows; row++) {
      codes[row] = ga_entry_code(&forest, &lookup, entries[row], k);
    }
  }
}

static void fill_table(const ga_tile *tile) {
  const ga_pass *pass = tile->pass;
  for (int32_t i = 0; i < pass->forest->linear_count; i++) {
    const int32_t input = pass->forest->linear_inputs[i];
    ((int32_t *)tile->table.columns)[input] = i;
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
    if (c + 1 < forest->input_channels) {
      ga_column_prefetch(&tile->pass->columns[forest->channels[c + 1].input],
                         tile->pass->first_row + tile->first_row, tile->rows);
    }
    const bool is_hashed = channel.input < forest->hashed_inputs;
    const double *x =
        is_hashed ? read_hashes(tile, channel.input) : read_input(tile, channel.input);
    uint16_t *codes = tile->codes + (int64_t)c * tile->stride;
    tile->has_missing |= encode_column(tile, channel, x, codes);
  }
  for (int32_t i = 0; i < forest->lookup_count; i++) {
    look_up(tile, forest->lookups[i]);
    tile->has_missing = true; // for all that we know
  }
  for (int32_t helper = 0; helper < forest->helper_count; helper++) {
    for (int32_t row = 0; row < tile->rows; row++) {
      ga_ask_helper(forest, helper, tile->codes + row, tile->stride);
    }
    tile->has_missing = true;
  }
  fill_table(tile);
  return flags;
}
