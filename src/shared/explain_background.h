// Interventional SHAP values: one row against one background row.
//
// A walk visits the leaves that mixtures of the two rows reach. Where they part, it takes the
// player's value from each in turn. A leaf that needs `a` players from the row and `b` from the
// background has the weight a! b! / (a + b + 1)!, and a player's is that without the player.
#ifndef GA_SHARED_EXPLAIN_BACKGROUND_H
#define GA_SHARED_EXPLAIN_BACKGROUND_H

#include "shared/forks.h"

// Where a walk is. In a helper's tree, `caller` is the fork that is waiting for its answer.
typedef struct {
  int32_t tree_start; // the tree's first fork
  int32_t at;         // as a fork's children are given
  int32_t caller;     // or -1
} ga_spot;

// A player on which the rows parted.
typedef struct {
  ga_spot other; // where the background row went
  int32_t player;
  int32_t from_row; // how many of the choices before this took the row's value
  int32_t takes_row;
  double weight; // before this choice
} ga_choice;

typedef struct {
  const uint16_t *row;
  int64_t code_step;
  const uint16_t *background;
  ga_choice *choices; // room for `most_players`
  int32_t count;
  int32_t from_row;
  double weight;
} ga_mixture;

GA_RULE void ga_choose(ga_mixture *mix, ga_choice choice) {
  const int32_t alike = choice.takes_row ? choice.from_row : mix->count - choice.from_row;
  mix->weight = choice.weight * (alike + 1) / (mix->count + 2);
  mix->from_row = choice.from_row + choice.takes_row;
  mix->choices[mix->count++] = choice;
}

// The child that the mixture takes.
GA_RULE int32_t ga_mix_at(const ga_packed *forest, const ga_fork *fork, ga_spot spot,
                          ga_mixture *mix) {
  const uint32_t channel = fork->test.channel;
  const bool row_side = ga_goes_right(forest, fork, mix->row[channel * mix->code_step]);
  if (row_side == ga_goes_right(forest, fork, mix->background[channel])) {
    return fork->children[row_side];
  }
  for (int32_t i = 0; i < mix->count; i++) {
    if (mix->choices[i].player == fork->player) {
      return fork->children[row_side == (mix->choices[i].takes_row != 0)];
    }
  }
  spot.at = fork->children[!row_side];
  const ga_choice choice = {spot, fork->player, mix->from_row, 1, mix->weight};
  ga_choose(mix, choice);
  return fork->children[row_side];
}

// Goes down to a leaf of the tree that starts at `tree_start`, and gives its number.
GA_RULE int32_t ga_mix_down(const ga_packed *forest, const ga_forks *forks, int32_t tree_start,
                            ga_spot spot, ga_mixture *mix) {
  while (spot.at >= 0 || spot.caller >= 0) {
    if (spot.at < 0) {
      const ga_fork *caller = forks->forks + tree_start + spot.caller;
      const uint16_t code = ga_helper_code(forest, (int32_t)caller->test.channel, ~spot.at);
      const ga_spot back = {tree_start, caller->children[ga_goes_right(forest, caller, code)], -1};
      spot = back;
      continue;
    }
    const ga_fork *fork = forks->forks + spot.tree_start + spot.at;
    const int32_t helper = (int32_t)fork->test.channel - ga_helper_channel(forest, 0);
    if (helper >= 0) {
      const ga_spot root = {forks->trees[forest->first_helper + helper].first_fork, 0, spot.at};
      spot = root;
    } else {
      spot.at = ga_mix_at(forest, fork, spot, mix);
    }
  }
  return ~spot.at;
}

// `sums` is the row's first for one output, and `value` is the leaf's.
GA_RULE void ga_credit_mixed_pairs(const ga_forks *forks, const ga_mixture *mix, double value,
                                   double *sums, int64_t step) {
  const double whole = value * mix->weight * (mix->count + 1) * mix->count;
  const double counts[2] = {(double)(mix->count - mix->from_row), (double)mix->from_row};
  for (int32_t i = 1; i < mix->count; i++) {
    const ga_choice first = mix->choices[i];
    for (int32_t j = 0; j < i; j++) {
      const ga_choice second = mix->choices[j];
      const double own = counts[first.takes_row];
      const double others =
          first.takes_row == second.takes_row ? own - 1 : -counts[second.takes_row];
      sums[ga_pair_column(forks, first.player, second.player) * step] += whole / (own * others);
    }
  }
}

GA_RULE void ga_credit_mixture(const ga_forks *forks, const ga_mixture *mix, double value,
                               double *sums, int64_t step) {
  const double whole = value * mix->weight * (mix->count + 1);
  const int32_t from_background = mix->count - mix->from_row;
  const double for_row = whole / (mix->from_row > 0 ? mix->from_row : 1);
  const double for_background = -whole / (from_background > 0 ? from_background : 1);
  for (int32_t i = 0; i < mix->count; i++) {
    sums[mix->choices[i].player * step] += mix->choices[i].takes_row ? for_row : for_background;
  }
  if (mix->from_row == 0) {
    sums[forks->players * step] += value;
  }
}

// Turns to the background's side of the last choice that has not been there, if there is one.
GA_RULE bool ga_mix_again(ga_mixture *mix, ga_spot *spot) {
  while (mix->count > 0) {
    ga_choice choice = mix->choices[--mix->count];
    if (choice.takes_row) {
      choice.takes_row = 0;
      *spot = choice.other;
      ga_choose(mix, choice);
      return true;
    }
  }
  return false;
}

// Adds tree number `t`, against every background row, to the sums of one of the lanes.
GA_RULE void ga_explain_against(const ga_packed *forest, const ga_forks *forks,
                                const ga_explaining *how, int32_t t, ga_lanes lanes, int32_t lane,
                                ga_choice *choices) {
  const ga_forked_tree tree = forks->trees[t];
  const int64_t columns = ga_sums_of_output(forks, how->has_pairs);
  const int32_t root = tree.forks > 0 ? 0 : ~(int32_t)forest->trees[t].first_leaf;
  for (int32_t b = 0; b < how->background_rows; b++) {
    const uint16_t *background = how->background + (int64_t)b * forest->channel_count;
    ga_mixture mix = {lanes.codes + lane, lanes.code_step, background, choices, 0, 0, 1};
    ga_spot spot = {tree.first_fork, root, -1};
    do {
      const int32_t leaf = ga_mix_down(forest, forks, tree.first_fork, spot, &mix);
      for (int32_t k = 0; k < forest->width; k++) {
        double *sums = ga_sum_column(lanes, (forest->trees[t].output + k) * columns) + lane;
        const double value = ga_leaf_value(forest, leaf, k);
        ga_credit_mixture(forks, &mix, value, sums, lanes.step);
        if (how->has_pairs) {
          ga_credit_mixed_pairs(forks, &mix, value, sums, lanes.step);
        }
      }
    } while (ga_mix_again(&mix, &spot));
  }
}

#endif
