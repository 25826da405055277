// A forest as SHAP values need it. docs/explanations.md has the method.
//
// A player is what a split is credited to: one of the forest's inputs, or a combination of them in
// a CTR. A fork is a split with all that does not depend on the row, in depth-first order.
#ifndef GA_SHARED_FORKS_H
#define GA_SHARED_FORKS_H

#include "shared/scores.h"

// A walk keeps what it knows of the path's edges in slots: two for each level, left then right.
// The root has slot 0.
typedef struct {
  ga_test test;        // true of the rows that go right
  int32_t set;         // or, if it is not negative, the first word of their set
  int32_t children[2]; // a fork of the same tree, or the complement of a leaf's number
  int32_t parent;      // negative at the root
  int32_t player;
  int32_t slot;         // of the edge that leads here
  int32_t earlier_slot; // of the last edge above with the same player, or 0
  double earlier_share; // the product of the shares of all such edges
  double shares[2];     // of this fork's cover, for each child
} ga_fork;

// A point of a quadrature rule on (0, 1).
typedef struct {
  double at;
  double weight;
} ga_rule_point;

typedef struct {
  int64_t first_entry; // in `leaf_entries`, or negative if the tree has none
  int32_t first_fork;
  int32_t forks;
  int32_t first_point;
  int32_t points;
} ga_forked_tree;

// The part of a player's value that one feature gets. The inputs' own come first, in order.
typedef struct {
  int32_t player;
  int32_t feature;
  double part;
} ga_credit;

// The pointers are all on one device.
typedef struct {
  const ga_forked_tree *trees;
  const ga_fork *forks;
  const ga_rule_point *points;
  const double *means; // `width` for each tree, weighted by cover
  const ga_credit *credits;

  // An oblivious tree's values depend on the row's leaf alone, so small ones have them ready: for
  // each output, level and leaf.
  const double *leaf_entries;

  int32_t credit_count;
  int32_t players;
  int32_t features;
  int32_t depth;        // of the deepest tree
  int32_t most_players; // on any path, helpers included
} ga_forks;

// What is asked for. With background rows the values are interventional.
typedef struct {
  const uint16_t *background; // each row's codes, side by side
  int32_t background_rows;
  int32_t first_tree;
  int32_t end_tree;
  double divisor;
  bool has_pairs;
} ga_explaining;

// Rows that are explained side by side: a tile on the CPU, and one row on a GPU. A column has a
// value for each.
typedef struct {
  int32_t count;
  int64_t step; // between the columns of `room` and of `sums`
  double *room;
  double *sums;
  const uint16_t *codes;
  int64_t code_step;
  int32_t first_leaf; // if not negative, the rows are an oblivious tree's leaves from this one on
} ga_lanes;

#ifdef __CUDACC_RTC__
#define GA_EACH_LANE(lanes) for (int32_t lane = 0; lane < 1; lane++)
#else
#define GA_EACH_LANE(lanes) _Pragma("omp simd") for (int32_t lane = 0; lane < (lanes).count; lane++)
#endif

// ---- Sums: for each output, a column for each player, the baseline, and perhaps each pair ----

GA_RULE int64_t ga_sums_of_output(const ga_forks *forks, bool has_pairs) {
  return forks->players + 1 + (has_pairs ? (int64_t)forks->players * forks->players : 0);
}

GA_RULE int64_t ga_pair_column(const ga_forks *forks, int32_t first, int32_t second) {
  return forks->players + 1 + (int64_t)first * forks->players + second;
}

GA_RULE double *ga_sum_column(ga_lanes lanes, int64_t column) {
  return lanes.sums + column * lanes.step;
}

// ---- Forks and leaves ----

GA_RULE bool ga_goes_right(const ga_packed *forest, const ga_fork *fork, uint16_t code) {
  return fork->set < 0 ? ga_passes(fork->test, code) : ga_set_has(forest->sets + fork->set, code);
}

GA_RULE int32_t ga_left_slot(const ga_fork *fork) {
  return (fork->slot | 1) + 1;
}

// Linear leaves are never explained.
GA_RULE double ga_leaf_value(const ga_packed *forest, int32_t leaf, int32_t k) {
  return forest->votes ? forest->values[leaf] == k
                       : forest->values[(int64_t)leaf * forest->width + k];
}

#endif
