// From leaves to a row's results: what a leaf adds, and what becomes of the sums.
#ifndef GA_SHARED_SCORES_H
#define GA_SHARED_SCORES_H

#include "shared/casts.h"
#include "shared/forest.h"

// ---- Leaves ----

// Rows of a column-major matrix.
typedef struct {
  const void *data;
  int64_t stride;
  const int32_t *columns; // one for each of the forest's inputs
  ga_dtype dtype;
  double missing; // see ga_unless_missing()
} ga_table;

GA_RULE double ga_table_value(const ga_packed *forest, const ga_table *table, int32_t input,
                              int64_t row) {
  const double x = ga_load(table->data, table->dtype, table->columns[input] * table->stride + row);
  return ga_unless_missing(x, table->missing, forest->single || table->dtype == GA_F32);
}

// What a leaf adds to output `k` of its tree. Only linear leaves read the table.
GA_RULE double ga_leaf_score(const ga_packed *forest, uint32_t leaf, int32_t k,
                             const ga_table *table, int64_t row) {
  if (forest->votes) {
    return forest->values[leaf] == k;
  }
  if (!forest->term_starts) {
    return forest->values[(int64_t)leaf * forest->width + k];
  }
  double score = forest->terms[forest->term_starts[leaf]].weight;
  for (uint32_t i = forest->term_starts[leaf] + 1; i < forest->term_starts[leaf + 1]; i++) {
    const double x = ga_table_value(forest, table, forest->terms[i].input, row);
    if (ga_missing_f64(x)) {
      return forest->values[leaf];
    }
    score += forest->terms[i].weight * x;
  }
  return score;
}

// Leaves are added in tree order and in the source library's precision, so a row's result is the
// library's, and does not depend on the batch, the threads or the device.
GA_RULE double ga_add_score(double sum, double score, bool single) {
  return single ? (double)((float)sum + (float)score) : sum + score;
}

// ---- Results ----

typedef enum {
  GA_LINK_IDENTITY,
  GA_LINK_SIGMOID,
  GA_LINK_SOFTMAX,
  GA_LINK_EXP,
  GA_LINK_HINGE,
  GA_LINK_SIGNED_SQUARE,
  GA_LINK_SOFTPLUS,
  GA_LINK_SURVIVAL,
  GA_LINK_ISOLATION,
  GA_LINK_VARIANCE
} ga_link;

typedef enum {
  GA_EACH_OUTPUT,
  GA_LAST_OUTPUT,
  GA_BOTH_CLASSES, // of a single logit
  GA_CLASSES,
  GA_LEAF_IDS,
  GA_TREE_SCORES,
  GA_QUANTILES, // of the extras in a row's leaves
  GA_CONTRIBUTIONS,
  GA_INTERACTIONS
} ga_form;

typedef struct {
  ga_form form;
  ga_link link;
  bool logarithm;
  int32_t group;      // how many neighbouring outputs are the classes of one target
  double link_scale;  // negative if a lone output is the first class's log-odds
  double class_cut;   // a lone output above it means the second class
  double class_shift; // added to a class's value
  double scale;
  bool has_bias;
  const double *probabilities; // of the quantiles
  int32_t probability_count;
} ga_finishing;

GA_RULE bool ga_is_by_tree(ga_form form) {
  return form == GA_LEAF_IDS || form == GA_TREE_SCORES;
}

GA_RULE bool ga_explains(ga_form form) {
  return form == GA_CONTRIBUTIONS || form == GA_INTERACTIONS;
}

// Where a row's sum begins. A margin from the user takes the place of the model's intercept.
typedef struct {
  const double *values; // null, or a column for each output
  int64_t stride;
  double scale; // the model's, which a margin must not be multiplied by
} ga_margins;

GA_RULE double ga_start_of(const ga_packed *forest, const ga_margins *margins, int64_t row,
                           int32_t k) {
  return margins->values ? margins->values[k * margins->stride + row] / margins->scale
                         : forest->outputs[k].start;
}

// How many results a tree has in the forms that look at each.
GA_RULE int32_t ga_results_by_tree(const ga_packed *forest, ga_form form) {
  return form != GA_TREE_SCORES || forest->votes ? 1 : forest->width;
}

GA_RULE double ga_tree_result(const ga_packed *forest, ga_form form, uint32_t leaf, int32_t k,
                              const ga_table *table, int64_t row) {
  if (form == GA_LEAF_IDS) {
    return forest->leaf_ids[leaf];
  }
  if (form == GA_QUANTILES) {
    return forest->extras[leaf];
  }
  return forest->votes ? forest->outputs[(int32_t)forest->values[leaf]].class_value
                       : ga_leaf_score(forest, leaf, k, table, row);
}

GA_RULE double ga_softplus(double x) {
  return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

// Every link but softmax. `k` is the output.
GA_RULE double ga_apply_link(const ga_finishing *how, double x, int32_t k) {
  switch (how->link) {
  case GA_LINK_SIGMOID:
    return how->logarithm ? -ga_softplus(-how->link_scale * x)
                          : 1 / (1 + exp(-how->link_scale * x));
  case GA_LINK_EXP:
    return exp(x);
  case GA_LINK_HINGE:
    return (x > 0) != (how->link_scale < 0);
  case GA_LINK_SIGNED_SQUARE:
    return x * fabs(x);
  case GA_LINK_SOFTPLUS:
    return ga_softplus(x);
  case GA_LINK_SURVIVAL:
    return exp(-x);
  case GA_LINK_ISOLATION:
    return exp2(-x / how->link_scale);
  case GA_LINK_VARIANCE:
    return k == 0 ? x : exp(2 * x);
  default:
    return how->logarithm ? log(x) : x;
  }
}

// One row's sums, `step` apart, and the number of trees to average them over.
typedef struct {
  const double *sums;
  int64_t step;
  double divisor;
} ga_row_sums;

GA_RULE double ga_raw_score(const ga_packed *forest, const ga_finishing *how, ga_row_sums row,
                            int32_t k) {
  const double bias = how->has_bias ? forest->outputs[k].bias : 0;
  return row.sums[k * row.step] / row.divisor * how->scale + bias;
}

GA_RULE void ga_softmax(const ga_packed *forest, const ga_finishing *how, ga_row_sums row,
                        int32_t first, double *results, int64_t stride) {
  double largest = -GA_INFINITY;
  for (int32_t k = first; k < first + how->group; k++) {
    const double score = ga_raw_score(forest, how, row, k);
    largest = score > largest ? score : largest;
  }
  double total = 0;
  for (int32_t k = first; k < first + how->group; k++) {
    const double shifted = ga_raw_score(forest, how, row, k) - largest;
    const double power = exp(shifted);
    results[k * stride] = how->logarithm ? shifted : power;
    total += power;
  }
  const double normaliser = how->logarithm ? log(total) : total;
  for (int32_t k = first; k < first + how->group; k++) {
    const double result = results[k * stride];
    results[k * stride] = how->logarithm ? result - normaliser : result / normaliser;
  }
}

// The first of tied classes wins.
GA_RULE double ga_class_of(const ga_packed *forest, const ga_finishing *how, ga_row_sums row,
                           int32_t first) {
  if (how->group == 1) {
    const double score = ga_raw_score(forest, how, row, first);
    return forest->outputs[0].class_value +
           ((how->link_scale < 0 ? -score : score) > how->class_cut);
  }
  int32_t best = 0;
  double best_score = -GA_INFINITY;
  for (int32_t k = 0; k < how->group; k++) {
    const double score = ga_raw_score(forest, how, row, first + k) / forest->outputs[k].cutoff;
    best = score > best_score ? k : best;
    best_score = score > best_score ? score : best_score;
  }
  return forest->outputs[best].class_value;
}

GA_RULE int32_t ga_finished_columns(const ga_packed *forest, const ga_finishing *how) {
  switch (how->form) {
  case GA_LAST_OUTPUT:
    return 1;
  case GA_BOTH_CLASSES:
    return 2;
  case GA_CLASSES:
    return forest->output_count / how->group;
  case GA_QUANTILES:
    return how->probability_count;
  default:
    return forest->output_count;
  }
}

// Writes one row's results, `stride` apart.
GA_RULE void ga_finish_row(const ga_packed *forest, const ga_finishing *how, ga_row_sums row,
                           bool is_na, double *results, int64_t stride) {
  const int32_t columns = ga_finished_columns(forest, how);
  for (int32_t column = 0; column < columns; column++) {
    if (is_na) {
      results[column * stride] = GA_NA_F64;
    } else if (how->form == GA_CLASSES) {
      results[column * stride] =
          ga_class_of(forest, how, row, column * how->group) + how->class_shift;
    } else if (how->form == GA_BOTH_CLASSES) {
      const double score = ga_raw_score(forest, how, row, 0);
      results[column * stride] = ga_apply_link(how, column == 0 ? -score : score, 0);
    } else if (how->form == GA_EACH_OUTPUT && how->link == GA_LINK_SOFTMAX) {
      ga_softmax(forest, how, row, column, results, stride);
      column += how->group - 1;
    } else {
      const int32_t k = how->form == GA_LAST_OUTPUT ? forest->output_count - 1 : column;
      results[column * stride] = ga_apply_link(how, ga_raw_score(forest, how, row, k), k);
    }
  }
}

#endif
