// Packs CTR tables. A CTR's value depends on its key alone, so each entry is ranked against the
// borders here, and a prediction finds the codes of all the CTRs on a combination with one lookup.
#include "forest/builder.h"

// A table is at most half full, so a search always ends, and soon. Small ones can afford to be
// emptier still, and rarely need a second probe.
#define SMALL_TABLE 1024

static int64_t buckets_for(int32_t entries) {
  int64_t buckets = 2;
  while (buckets < 2 * (int64_t)entries ||
         buckets < ga_smaller(8 * (int64_t)entries, SMALL_TABLE)) {
    buckets *= 2;
  }
  return buckets;
}

static ga_status pack_key_parts(ga_builder *builder) {
  const ga_splits *splits = &builder->model->key_parts;
  ga_key_part *parts = GA_NEW_TABLE(builder, packed.key_parts, splits->rule.length);
  if (!parts) {
    return GA_NO_MEMORY;
  }
  for (int64_t i = 0; i < splits->rule.length; i++) {
    if (ga_rule_of(splits, i) != GA_SPLIT_HASH) {
      parts[i] = (ga_key_part){.test = ga_test_of(builder, splits, i), .input = -1};
      continue;
    }
    parts[i].input = builder->input_of[splits->feature.at[i]] - 1;
    if (parts[i].input < 0 || parts[i].input >= builder->forest->packed.hashed_inputs) {
      return ga_damaged("a CTR reads a feature that is not categorical");
    }
  }
  return GA_OK;
}

static void weigh_parts(ga_key_part *parts, int32_t count) {
  uint64_t weight = GA_KEY_FACTOR;
  for (int32_t i = count - 1; i >= 0; i--) {
    weight *= GA_KEY_FACTOR;
    parts[i].weight = weight;
  }
}

static void fill_buckets(ga_bucket *buckets, const ga_lookup *lookup, const int32_t *keys,
                         int32_t entries) {
  for (int64_t i = 0; i < entries; i++) {
    const uint64_t key = (uint64_t)(uint32_t)keys[2 * i + 1] << 32 | (uint32_t)keys[2 * i];
    buckets[ga_find_bucket(buckets, lookup, key)] = (ga_bucket){key, (uint32_t)i + 1};
  }
}

// The model holds a column of values for each channel, and the forest a row of codes for each key.
static void fill_codes(const ga_packed *packed, const ga_lookup *lookup, const double *values,
                       int64_t rows, uint16_t *codes) {
  for (int32_t k = 0; k < lookup->channels; k++) {
    const ga_channel *channel = &packed->channels[lookup->first_channel + k];
    for (int64_t row = 0; row < rows; row++) {
      codes[row * lookup->channels + k] = ga_encode(packed, channel, values[k * rows + row]);
    }
  }
}

ga_status ga_build_lookups(ga_builder *builder) {
  const ga_model *model = builder->model;
  ga_packed *packed = &builder->forest->packed;
  GA_TRY(pack_key_parts(builder));
  packed->lookup_count = (int32_t)model->lookup_parts.length;
  int64_t bucket_count = 0;
  for (int32_t i = 0; i < packed->lookup_count; i++) {
    bucket_count += buckets_for(model->lookup_entries.at[i]);
  }
  ga_lookup *lookups = GA_NEW_TABLE(builder, packed.lookups, packed->lookup_count);
  ga_bucket *buckets = GA_NEW_TABLE(builder, packed.buckets, bucket_count);
  uint16_t *codes = GA_NEW_TABLE(builder, packed.lookup_codes, model->lookup_values.length);
  if (!lookups || !buckets || !codes) {
    return GA_NO_MEMORY;
  }
  ga_lookup next = {.first_channel = packed->input_channels};
  int64_t first_key = 0;
  for (int32_t i = 0; i < packed->lookup_count; i++) {
    const int32_t entries = model->lookup_entries.at[i];
    next.bucket_mask = (uint32_t)(buckets_for(entries) - 1);
    next.parts = model->lookup_parts.at[i];
    next.channels = model->lookup_features.at[i];
    lookups[i] = next;
    weigh_parts((ga_key_part *)packed->key_parts + next.first_part, next.parts);
    fill_buckets(buckets, &next, model->lookup_keys.at + 2 * first_key, entries);
    fill_codes(packed, &next, model->lookup_values.at + next.first_code, entries + 1,
               codes + next.first_code);
    first_key += entries;
    next.first_bucket += buckets_for(entries);
    next.first_code += ((int64_t)entries + 1) * next.channels;
    next.first_part += next.parts;
    next.first_channel += next.channels;
  }
  return GA_OK;
}
