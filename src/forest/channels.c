// Gathers each feature's thresholds and categories into channels.
#include <stdlib.h>

#include "forest/builder.h"

#define CELLS_PER_POINT 4
#define MOST_CELLS 65536

// How many outlying points at each end a grid may leave out. LightGBM's 1e300 is one.
#define MOST_OUTLIERS 2

typedef struct {
  ga_point *at;
  int64_t count;
} point_list;

static int compare_points(const void *first, const void *second) {
  const ga_point *a = first;
  const ga_point *b = second;
  if (a->feature != b->feature) {
    return a->feature < b->feature ? -1 : 1;
  }
  if (a->kind != b->kind) {
    return a->kind < b->kind ? -1 : 1;
  }
  return (a->value > b->value) - (a->value < b->value);
}

static ga_point point_of(const ga_splits *splits, int64_t i, double value) {
  const ga_split_rule rule = ga_rule_of(splits, i);
  const ga_channel_kind ranks = rule == GA_SPLIT_ABOVE ? GA_RANKS : GA_RANKS_ZERO_MISSING;
  return (ga_point){splits->feature.at[i], rule >= GA_SPLIT_MEMBERS_RIGHT ? GA_CATEGORIES : ranks,
                    value};
}

// ---- Collecting points ----

static ga_status add_point(point_list *list, ga_point point) {
  if (ga_missing_f64(point.value)) {
    return ga_damaged("a split on feature %d has no threshold", point.feature + 1);
  }
  list->at[list->count++] = point;
  return GA_OK;
}

static ga_status check_split(const ga_builder *builder, const ga_splits *splits, int64_t i) {
  const ga_model *model = builder->model;
  const bool in_key = splits == &model->key_parts;
  const int32_t feature = splits->feature.at[i];
  const int rule = splits->rule.at[i] & ~GA_SPLIT_MISSING_RIGHT;
  if (feature < 0 || feature >= (in_key ? model->features : builder->all_features)) {
    return ga_damaged("a split reads feature %lld of %d", (long long)feature + 1, model->features);
  }
  const bool is_test = in_key || model->oblivious;
  if (rule < GA_SPLIT_ABOVE || rule > (in_key ? GA_SPLIT_HASH : GA_SPLIT_EQUAL) ||
      (is_test && ga_has_members((ga_split_rule)rule)) ||
      (feature >= model->features && rule != GA_SPLIT_ABOVE)) {
    return ga_damaged("a split is of an unknown kind");
  }
  return GA_OK;
}

static ga_status add_split(const ga_builder *builder, const ga_splits *splits, int64_t i,
                           point_list *list) {
  GA_TRY(check_split(builder, splits, i));
  const ga_split_rule rule = ga_rule_of(splits, i);
  if (rule == GA_SPLIT_HASH) {
    return GA_OK;
  }
  if (!ga_has_members(rule)) {
    return add_point(list, point_of(splits, i, splits->threshold.at[i]));
  }
  // An empty set needs a channel too.
  if (builder->member_counts[i] == 0) {
    return add_point(list, point_of(splits, i, 0));
  }
  const double *members = builder->model->members.at + builder->offsets[i];
  for (int32_t k = 0; k < builder->member_counts[i]; k++) {
    GA_TRY(add_point(list, point_of(splits, i, members[k])));
  }
  return GA_OK;
}

static ga_status collect_points(ga_builder *builder, point_list *list) {
  const ga_model *model = builder->model;
  const int64_t most = builder->node_count + model->members.length + model->key_parts.rule.length +
                       model->required.length + builder->all_features - model->features;
  list->at = ga_builder_temporary(builder, most, sizeof(ga_point));
  if (!list->at) {
    return GA_NO_MEMORY;
  }
  for (int64_t i = 0; i < builder->node_count; i++) {
    if (ga_is_split(model, builder->order[i])) {
      GA_TRY(add_split(builder, &model->nodes, builder->order[i], list));
    }
  }
  for (int64_t i = 0; i < model->key_parts.rule.length; i++) {
    GA_TRY(add_split(builder, &model->key_parts, i, list));
  }
  // These need a channel even if no split reads them. No value is above this point.
  for (int64_t i = 0; i < model->required.length; i++) {
    list->at[list->count++] = (ga_point){model->required.at[i], GA_RANKS, GA_INFINITY};
  }
  for (int32_t feature = model->features; feature < builder->all_features; feature++) {
    list->at[list->count++] = (ga_point){feature, GA_RANKS, GA_INFINITY};
  }
  qsort(list->at, (size_t)list->count, sizeof(ga_point), compare_points);
  int64_t distinct = 0;
  for (int64_t i = 0; i < list->count; i++) {
    if (distinct == 0 || compare_points(&list->at[distinct - 1], &list->at[i]) != 0) {
      list->at[distinct++] = list->at[i];
    }
  }
  list->count = distinct;
  return GA_OK;
}

// ---- Inputs ----

static void note_input(ga_builder *builder, int32_t *inputs, int32_t feature) {
  if (feature < builder->model->features && builder->input_of[feature] == 0) {
    inputs[builder->forest->input_count] = feature;
    builder->input_of[feature] = ++builder->forest->input_count;
  }
}

static ga_status list_inputs(ga_builder *builder, point_list list) {
  const ga_model *model = builder->model;
  const int64_t most = model->hashed.length + list.count + model->term_feature.length;
  int32_t *inputs = GA_NEW_TABLE(builder, inputs, ga_smaller(most, model->features));
  builder->input_of = ga_builder_temporary(builder, model->features, sizeof(int32_t));
  if (!inputs || !builder->input_of) {
    return GA_NO_MEMORY;
  }
  for (int64_t i = 0; i < model->hashed.length; i++) {
    note_input(builder, inputs, model->hashed.at[i]);
  }
  builder->forest->packed.hashed_inputs = builder->forest->input_count;
  for (int64_t i = 0; i < list.count; i++) {
    note_input(builder, inputs, list.at[i].feature);
  }
  for (int64_t i = 0; model->term_counts.length > 0 && i < model->term_feature.length; i++) {
    note_input(builder, inputs, model->term_feature.at[i]);
  }
  return GA_OK;
}

// ---- Channels ----

// How many points from `first` make one channel. More thresholds than that make several.
static int32_t run_length(point_list list, int64_t first) {
  int32_t count = 1;
  while (first + count < list.count && count < GA_MAX_POINTS &&
         list.at[first + count].feature == list.at[first].feature &&
         list.at[first + count].kind == list.at[first].kind) {
    count++;
  }
  return count;
}

// Spans the grid over all but `outliers` points at each end, and gives its fullest cell's count.
static int32_t span_grid(ga_channel *channel, const double *points, int32_t outliers) {
  const double low = points[outliers];
  const double scale = channel->last_cell / (points[channel->points - 1 - outliers] - low);
  const bool usable = ga_is_finite(low) && ga_is_finite(scale);
  channel->grid_start = usable ? low : 0;
  channel->grid_scale = usable ? scale : 0;
  int32_t fullest = 1;
  int32_t run = 1;
  for (int32_t i = 1; i < channel->points; i++) {
    run = ga_cell_of(channel, points[i]) == ga_cell_of(channel, points[i - 1]) ? run + 1 : 1;
    fullest = run > fullest ? run : fullest;
  }
  return fullest;
}

static void build_grid(ga_channel *channel, const double *points, uint16_t *cells) {
  int32_t best = 0;
  int32_t least = span_grid(channel, points, 0);
  for (int32_t outliers = 1; outliers <= MOST_OUTLIERS && 2 * outliers < channel->points;
       outliers++) {
    const int32_t fullest = span_grid(channel, points, outliers);
    best = fullest < least ? outliers : best;
    least = fullest < least ? fullest : least;
  }
  span_grid(channel, points, best);
  channel->first_step = 1;
  while (2 * channel->first_step <= least) {
    channel->first_step *= 2;
  }
  int32_t rank = 0;
  for (int32_t cell = 0; cell <= channel->last_cell; cell++) {
    while (rank < channel->points && ga_cell_of(channel, points[rank]) < cell) {
      rank++;
    }
    cells[cell] = (uint16_t)rank;
  }
}

static int32_t cells_for(int32_t points) {
  return (int32_t)ga_smaller(CELLS_PER_POINT * (int64_t)points, MOST_CELLS);
}

static ga_status count_channels(ga_builder *builder, point_list list, int64_t *cells) {
  ga_packed *packed = &builder->forest->packed;
  for (int64_t first = 0; first < list.count; packed->channel_count++) {
    const ga_point point = list.at[first];
    const bool continues = first > 0 && list.at[first - 1].feature == point.feature &&
                           list.at[first - 1].kind == point.kind;
    if (continues && (point.kind == GA_CATEGORIES || point.feature >= builder->model->features)) {
      return ga_fail(GA_PAST_LIMIT, "the splits on feature %d name over %d categories or borders",
                     point.feature + 1, GA_MAX_POINTS);
    }
    if (packed->channel_count == GA_MAX_CHANNELS) {
      return ga_fail(GA_PAST_LIMIT, "the model splits on over %d features", GA_MAX_CHANNELS);
    }
    const int32_t count = run_length(list, first);
    packed->input_channels += point.feature < builder->model->features;
    *cells += cells_for(count);
    first += count;
  }
  if (*cells > GA_I32_MAX || 3 * list.count > GA_I32_MAX) {
    return ga_fail(GA_PAST_LIMIT, "the model has too many distinct thresholds");
  }
  return GA_OK;
}

// The last channel that starts at or before `point`.
static int32_t channel_of(const ga_builder *builder, ga_point point) {
  int32_t low = 0;
  int32_t high = builder->forest->packed.channel_count;
  while (high - low > 1) {
    const int32_t middle = (low + high) / 2;
    const bool starts_after = compare_points(&builder->firsts[middle], &point) > 0;
    low = starts_after ? low : middle;
    high = starts_after ? middle : high;
  }
  return low;
}

static ga_status list_required(ga_builder *builder) {
  const ga_ints features = builder->model->required;
  if (features.length > GA_MAX_CHANNELS) {
    return ga_fail(GA_PAST_LIMIT, "the model splits on over %d features", GA_MAX_CHANNELS);
  }
  int32_t *required = GA_NEW_TABLE(builder, packed.required, features.length);
  if (!required) {
    return GA_NO_MEMORY;
  }
  for (int64_t i = 0; i < features.length; i++) {
    required[i] = channel_of(builder, (ga_point){features.at[i], GA_RANKS, GA_INFINITY});
  }
  builder->forest->packed.required_count = (int32_t)features.length;
  return GA_OK;
}

ga_status ga_build_channels(ga_builder *builder) {
  point_list list = {0};
  int64_t cell_count = 0;
  GA_TRY(collect_points(builder, &list));
  GA_TRY(list_inputs(builder, list));
  GA_TRY(count_channels(builder, list, &cell_count));
  const int32_t count = builder->forest->packed.channel_count;
  ga_channel *channels = GA_NEW_TABLE(builder, packed.channels, count);
  uint16_t *cells = GA_NEW_TABLE(builder, packed.cells, cell_count);
  // A search reads under twice the first step past its start, and that step is at most the count.
  double *points = GA_NEW_TABLE(builder, packed.points, 3 * list.count);
  builder->firsts = ga_builder_temporary(builder, count, sizeof(ga_point));
  if (!channels || !cells || !points || !builder->firsts) {
    return GA_NO_MEMORY;
  }
  int64_t first = 0;
  ga_channel next = {0};
  for (int32_t c = 0; c < count; c++) {
    const ga_point point = list.at[first];
    next.points = run_length(list, first);
    next.last_cell = cells_for(next.points) - 1;
    next.kind = point.kind;
    next.input =
        point.feature < builder->model->features ? builder->input_of[point.feature] - 1 : -1;
    for (int32_t i = 0; i < 3 * next.points; i++) {
      points[next.first_point + i] = i < next.points ? list.at[first + i].value : GA_INFINITY;
    }
    build_grid(&next, points + next.first_point, cells + next.first_cell);
    channels[c] = next;
    builder->firsts[c] = point;
    first += next.points;
    next.first_point += next.points + 2 * next.first_step;
    next.first_cell += next.last_cell + 1;
  }
  return list_required(builder);
}

ga_place ga_place_of(const ga_builder *builder, const ga_splits *splits, int64_t i, double value) {
  const ga_packed *packed = &builder->forest->packed;
  const int32_t channel = channel_of(builder, point_of(splits, i, value));
  return (ga_place){channel, ga_rank_of(packed, &packed->channels[channel], value)};
}

ga_test ga_test_of(const ga_builder *builder, const ga_splits *splits, int64_t i) {
  const ga_place place = ga_place_of(builder, splits, i, splits->threshold.at[i]);
  const uint16_t low = (uint16_t)(place.rank + 1);
  const uint16_t high = ga_missing_goes_right(splits, i) ? GA_MISSING_CODE : GA_MISSING_CODE - 1;
  const bool is_equality = ga_rule_of(splits, i) == GA_SPLIT_EQUAL;
  return (ga_test){(uint32_t)place.channel, low, is_equality ? 0 : (uint16_t)(high - low)};
}
