// Which player each channel's splits are credited to, and which features share a player's value.
#include "forest/builder.h"

// -1 if the forest does not read it.
static int32_t input_of(const ga_builder *builder, int32_t feature) {
  return feature >= 0 && feature < builder->model->features ? builder->input_of[feature] - 1 : -1;
}

static ga_status list_credits(ga_builder *builder) {
  const ga_model *model = builder->model;
  ga_forest *forest = builder->forest;
  const ga_ints features = model->combination_features;
  ga_credit *credits = GA_NEW_TABLE(builder, credits, forest->input_count + features.length);
  if (!credits) {
    return GA_NO_MEMORY;
  }
  for (; forest->players < forest->input_count; forest->players++) {
    credits[forest->credit_count++] =
        (ga_credit){forest->players, forest->inputs[forest->players], 1};
  }
  int64_t next = 0;
  for (int64_t i = 0; i < model->combination_sizes.length; i++, forest->players++) {
    const int32_t size = model->combination_sizes.at[i];
    for (int32_t k = 0; k < size; k++, next++) {
      if (next == features.length || input_of(builder, features.at[next]) < 0) {
        return ga_damaged("a CTR reads a feature that is not there");
      }
      credits[forest->credit_count++] = (ga_credit){forest->players, features.at[next], 1.0 / size};
    }
  }
  return GA_OK;
}

ga_status ga_build_players(ga_builder *builder) {
  const ga_model *model = builder->model;
  const ga_forest *forest = builder->forest;
  const ga_packed *packed = &forest->packed;
  GA_TRY(list_credits(builder));
  int32_t *players = GA_NEW_TABLE(builder, channel_players, packed->channel_count);
  if (!players) {
    return GA_NO_MEMORY;
  }
  for (int32_t c = 0; c < packed->channel_count; c++) {
    const int32_t derived = c - packed->input_channels;
    const bool is_listed = derived >= 0 && derived < model->derived_players.length;
    const int32_t named = is_listed ? model->derived_players.at[derived] : -1;
    const int32_t own = derived < 0 ? packed->channels[c].input : input_of(builder, named);
    players[c] = named >= model->features ? named - model->features + forest->input_count : own;
    if (players[c] < 0 || players[c] >= forest->players) {
      return ga_damaged("a split reads a feature that comes from no column");
    }
  }
  return GA_OK;
}
