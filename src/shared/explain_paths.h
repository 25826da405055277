// Path-dependent SHAP values, by quadrature. Every row visits every fork in the same order, so rows
// are the lanes of a vector, or the threads of a warp. docs/explanations.md derives the steps.
//
// Going down, a slot holds the weight with which the row reaches it, at each point. Coming up, it
// holds the weighted mean of the leaves below.
#ifndef GA_SHARED_EXPLAIN_PATHS_H
#define GA_SHARED_EXPLAIN_PATHS_H

#include "shared/forks.h"

// A rule has a multiple of this many points, and the tree is walked once for each such batch.
#define GA_POINTS 4

#define GA_EACH_POINT GA_UNROLL for (int point = 0; point < GA_POINTS; point++)

// 1 if the row follows all of the player's edges so far, and otherwise 0; then a number for each
// point; and for interactions, the edge's gain at each.
#define GA_SLOT_COLUMNS (1 + 2 * GA_POINTS)

// The root has no sibling, so this slot is free for passing values.
#define GA_SPARE_SLOT 1

GA_RULE int64_t ga_path_columns(const ga_forks *forks) {
  return 2 * ((int64_t)forks->depth + 1) * GA_SLOT_COLUMNS;
}

GA_RULE double *ga_follows(ga_lanes lanes, int32_t slot) {
  return lanes.room + (int64_t)slot * GA_SLOT_COLUMNS * lanes.step;
}

GA_RULE double *ga_at_points(ga_lanes lanes, int32_t slot) {
  return ga_follows(lanes, slot) + lanes.step;
}

GA_RULE double *ga_gains(ga_lanes lanes, int32_t slot) {
  return ga_at_points(lanes, slot) + GA_POINTS * lanes.step;
}

// One walk of one tree, for one of its outputs.
typedef struct {
  const ga_fork *forks;
  const ga_rule_point *points;
  int32_t output;
  bool has_pairs;
} ga_path_walk;

// ---- One fork ----

// The left edge gets the fork's weight times shares[0] + pull * lean, and the player is credited
// with the weight times worth * lean * (the left mean - the right mean).
typedef struct {
  double pull[GA_POINTS];
  double worth[GA_POINTS];
} ga_fork_terms;

GA_RULE ga_fork_terms ga_terms_of(const ga_path_walk *walk, const ga_fork *fork) {
  ga_fork_terms terms;
  GA_EACH_POINT {
    const double t = walk->points[point].at;
    const double inverse = 1 / (fork->earlier_share * (1 - t) + t);
    terms.pull[point] = t * inverse;
    terms.worth[point] = fork->earlier_share * inverse * inverse;
  }
  return terms;
}

GA_RULE void ga_part_ways(const ga_packed *forest, const ga_fork *fork, int32_t levels,
                          ga_lanes lanes) {
  const double *before = ga_follows(lanes, fork->earlier_slot);
  double *left = ga_follows(lanes, ga_left_slot(fork));
  double *right = ga_follows(lanes, ga_left_slot(fork) + 1);
  const ga_test test = fork->test;
  if (lanes.first_leaf >= 0) {
    const int32_t bit = 1 << (levels - 1 - fork->slot / 2);
    GA_EACH_LANE(lanes) {
      right[lane] = (lanes.first_leaf + lane) & bit ? before[lane] : 0;
      left[lane] = before[lane] - right[lane];
    }
    return;
  }
  const uint16_t *codes = lanes.codes + test.channel * lanes.code_step;
  if (fork->set >= 0) {
    const uint32_t *set = forest->sets + fork->set;
    GA_EACH_LANE(lanes) {
      right[lane] = before[lane] * ga_set_has(set, codes[lane]);
      left[lane] = before[lane] - right[lane];
    }
    return;
  }
  GA_EACH_LANE(lanes) {
    const double taken = before[lane] * (int32_t)ga_passes(test, codes[lane]);
    left[lane] = before[lane] - taken;
    right[lane] = taken;
  }
}

// How much more to the left the row goes than training did, or 0 if it has left the player's path.
GA_RULE double ga_lean(const double *shares, double takes_left, double takes_right) {
  return takes_left * shares[1] - takes_right * shares[0];
}

GA_RULE void ga_descend(const ga_path_walk *walk, const ga_fork *fork, ga_lanes lanes) {
  const ga_fork_terms terms = ga_terms_of(walk, fork);
  const double shares[2] = {fork->shares[0], fork->shares[1]};
  const int32_t slot = ga_left_slot(fork);
  const double *takes_left = ga_follows(lanes, slot);
  const double *takes_right = ga_follows(lanes, slot + 1);
  const double *own = ga_at_points(lanes, fork->slot);
  double *left = ga_at_points(lanes, slot);
  double *right = ga_at_points(lanes, slot + 1);
  GA_EACH_LANE(lanes) {
    const double lean = ga_lean(shares, takes_left[lane], takes_right[lane]);
    GA_EACH_POINT {
      const int64_t at = point * lanes.step + lane;
      const double weight = own[at];
      const double leftward = weight * (shares[0] + terms.pull[point] * lean);
      left[at] = leftward;
      right[at] = weight - leftward;
    }
  }
}

// The flags are constants, so that a leaf's value stays in a register.
GA_RULE void ga_ascend_from(const ga_packed *forest, const ga_path_walk *walk, const ga_fork *fork,
                            bool left_is_leaf, bool right_is_leaf, ga_lanes lanes) {
  const ga_fork_terms terms = ga_terms_of(walk, fork);
  const double shares[2] = {fork->shares[0], fork->shares[1]};
  const double left_value =
      left_is_leaf ? ga_leaf_value(forest, ~fork->children[0], walk->output) : 0;
  const double right_value =
      right_is_leaf ? ga_leaf_value(forest, ~fork->children[1], walk->output) : 0;
  const int32_t slot = ga_left_slot(fork);
  const double *takes_left = ga_follows(lanes, slot);
  const double *takes_right = ga_follows(lanes, slot + 1);
  const double *left = ga_at_points(lanes, slot);
  const double *right = ga_at_points(lanes, slot + 1);
  double *own = ga_at_points(lanes, fork->slot);
  double *passed = ga_at_points(lanes, GA_SPARE_SLOT);
  double *sums = ga_sum_column(lanes, fork->player);
  const bool has_pairs = walk->has_pairs;
  GA_EACH_LANE(lanes) {
    const double lean = ga_lean(shares, takes_left[lane], takes_right[lane]);
    double total = 0;
    GA_EACH_POINT {
      const int64_t at = point * lanes.step + lane;
      const double right_mean = right_is_leaf ? right_value : right[at];
      const double gap = (left_is_leaf ? left_value : left[at]) - right_mean;
      const double credit = own[at] * (gap * terms.worth[point]);
      own[at] = right_mean + gap * shares[0] + gap * terms.pull[point] * lean;
      total += credit;
      if (has_pairs) {
        passed[at] = credit * lean;
      }
    }
    sums[lane] += total * lean;
  }
}

GA_RULE void ga_ascend(const ga_packed *forest, const ga_path_walk *walk, const ga_fork *fork,
                       ga_lanes lanes) {
  if (fork->children[0] < 0 && fork->children[1] < 0) {
    ga_ascend_from(forest, walk, fork, true, true, lanes);
  } else if (fork->children[0] < 0) {
    ga_ascend_from(forest, walk, fork, true, false, lanes);
  } else if (fork->children[1] < 0) {
    ga_ascend_from(forest, walk, fork, false, true, lanes);
  } else {
    ga_ascend_from(forest, walk, fork, false, false, lanes);
  }
}

// ---- Interactions ----

// A player's gain is (follows - share) / (share * (1 - t) + follows * t), over its edges so far. An
// edge's is the change that it makes in that.
GA_RULE void ga_note_gains(const ga_path_walk *walk, const ga_fork *fork, int side,
                           ga_lanes lanes) {
  const double before = fork->earlier_share;
  const double share = before * fork->shares[side];
  const double *takes = ga_follows(lanes, ga_left_slot(fork) + side);
  const double *refuses = ga_follows(lanes, ga_left_slot(fork) + 1 - side);
  for (int point = 0; point < GA_POINTS; point++) {
    const double t = walk->points[point].at;
    const double earlier = (1 - before) / (before * (1 - t) + t);
    const double if_taken = (1 - share) / (share * (1 - t) + t) - earlier;
    const double if_refused = -1 / (1 - t) - earlier;
    double *gains = ga_gains(lanes, ga_left_slot(fork) + side) + point * lanes.step;
    GA_EACH_LANE(lanes) {
      gains[lane] = takes[lane] * if_taken + refuses[lane] * if_refused;
    }
  }
}

// What a fork has just been credited with, times the gain of each edge above it, is their pair's.
GA_RULE void ga_credit_pairs(const ga_forks *forks, const ga_path_walk *walk, const ga_fork *fork,
                             ga_lanes lanes) {
  const double *credits = ga_at_points(lanes, GA_SPARE_SLOT);
  for (const ga_fork *below = fork; below->parent >= 0; below = walk->forks + below->parent) {
    const int32_t other = walk->forks[below->parent].player;
    if (other == fork->player) {
      continue;
    }
    const double *gains = ga_gains(lanes, below->slot);
    double *sums = ga_sum_column(lanes, ga_pair_column(forks, fork->player, other));
    GA_EACH_LANE(lanes) {
      double total = 0;
      GA_EACH_POINT {
        total += credits[point * lanes.step + lane] * gains[point * lanes.step + lane];
      }
      sums[lane] += total;
    }
  }
}

// ---- Trees ----

GA_RULE void ga_start_walk(const ga_path_walk *walk, ga_lanes lanes) {
  double *follows = ga_follows(lanes, 0);
  double *weights = ga_at_points(lanes, 0);
  GA_EACH_LANE(lanes) {
    follows[lane] = 1;
    GA_EACH_POINT {
      weights[point * lanes.step + lane] = walk->points[point].weight;
    }
  }
}

GA_RULE void ga_enter_fork(const ga_path_walk *walk, const ga_fork *fork, ga_lanes lanes) {
  if (fork->children[0] >= 0 || fork->children[1] >= 0) {
    ga_descend(walk, fork, lanes);
  }
  for (int side = 0; walk->has_pairs && side < 2; side++) {
    if (fork->children[side] >= 0) {
      ga_note_gains(walk, fork, side, lanes);
    }
  }
}

// Adds to the players' sums for one output of tree number `t`.
GA_RULE void ga_walk_paths(const ga_packed *forest, const ga_forks *forks, int32_t t,
                           int32_t output, bool has_pairs, ga_lanes lanes) {
  const ga_forked_tree tree = forks->trees[t];
  for (int32_t done = 0; done < tree.points; done += GA_POINTS) {
    const ga_path_walk walk = {forks->forks + tree.first_fork,
                               forks->points + tree.first_point + done, output, has_pairs};
    ga_start_walk(&walk, lanes);
    for (int32_t f = 0; f < tree.forks; f++) {
      ga_part_ways(forest, walk.forks + f, (int32_t)forest->trees[t].size, lanes);
      ga_enter_fork(&walk, walk.forks + f, lanes);
      const int32_t unfinished = f + 1 < tree.forks ? walk.forks[f + 1].parent : -1;
      for (int32_t up = f; up != unfinished; up = walk.forks[up].parent) {
        ga_ascend(forest, &walk, walk.forks + up, lanes);
        if (has_pairs) {
          ga_credit_pairs(forks, &walk, walk.forks + up, lanes);
        }
      }
    }
  }
}

// The same for an oblivious tree with entries. Its first forks are its levels, from the top.
GA_RULE void ga_add_entries(const ga_packed *forest, const ga_forks *forks, int32_t t,
                            int32_t output, ga_lanes lanes) {
  const int32_t levels = (int32_t)forest->trees[t].size;
  const ga_fork *top = forks->forks + forks->trees[t].first_fork;
  double *leaves = ga_follows(lanes, GA_SPARE_SLOT);
  GA_EACH_LANE(lanes) {
    leaves[lane] = 0;
  }
  for (int32_t level = 0; level < levels; level++) {
    const ga_test test = top[level].test;
    const uint16_t *codes = lanes.codes + test.channel * lanes.code_step;
    GA_EACH_LANE(lanes) {
      leaves[lane] = 2 * leaves[lane] + (int32_t)ga_passes(test, codes[lane]);
    }
  }
  for (int32_t level = 0; level < levels; level++) {
    const double *entries = forks->leaf_entries + forks->trees[t].first_entry +
                            (((int64_t)output * levels + level) << levels);
    double *sums = ga_sum_column(lanes, top[level].player);
    GA_EACH_LANE(lanes) {
      sums[lane] += entries[(int32_t)leaves[lane]];
    }
  }
}

// Adds tree number `t` to the sums.
GA_RULE void ga_explain_paths(const ga_packed *forest, const ga_forks *forks, int32_t t,
                              bool has_pairs, ga_lanes lanes) {
  for (int32_t k = 0; k < forest->width; k++) {
    ga_lanes own = lanes;
    own.sums =
        ga_sum_column(lanes, (forest->trees[t].output + k) * ga_sums_of_output(forks, has_pairs));
    if (!has_pairs && forks->trees[t].first_entry >= 0) {
      ga_add_entries(forest, forks, t, k, own);
    } else {
      ga_walk_paths(forest, forks, t, k, has_pairs, own);
    }
    const double mean = forks->means[(int64_t)t * forest->width + k];
    double *baselines = ga_sum_column(own, forks->players);
    GA_EACH_LANE(lanes) {
      baselines[lane] += mean;
    }
  }
}

#endif
