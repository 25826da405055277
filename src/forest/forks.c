// Makes a forest's forks, which SHAP values are worked out from.
#include <stdlib.h>
#include <string.h>

#include "forest/forest.h"
#include "shared/explain_paths.h"

// A tree's entries take as long to make as it takes to explain a row for each of its leaves.
#define MOST_ENTRY_LEVELS 10
#define MOST_ENTRIES ((int64_t)1 << 25)
#define ENTRY_LANES 64

#define NEW_TABLE(forest, field, count)                                                            \
  ga_tables_add(&(forest)->fork_tables, (void *)&(forest)->forks.field, count,                     \
                sizeof *(forest)->forks.field)

// An edge that is still to be followed. In an oblivious tree `node` counts from 1 at the root, and
// node n's children are 2n and 2n + 1.
typedef struct {
  uint32_t node;
  int32_t parent;
  int32_t side;
} waiting_edge;

typedef struct {
  ga_forest *forest;
  ga_forked_tree *trees;
  ga_fork *forks;
  double *means;

  // For the tree in hand.
  waiting_edge *waiting;
  double *covers;      // of each fork
  int32_t *last_slots; // of each player's last edge on the path, or 0
  double *slot_shares; // the product of the shares of a slot's edge and of its player's before it
} forking;

// ---- One tree's shape ----

static int32_t level_of(uint32_t oblivious_node) {
  return 31 - __builtin_clz(oblivious_node);
}

// -1 at a split.
static int32_t leaf_at(const ga_packed *packed, ga_tree tree, uint32_t node) {
  if (packed->oblivious) {
    const uint32_t leaves = 1u << tree.size;
    return node >= leaves ? (int32_t)(tree.first_leaf + node - leaves) : -1;
  }
  return ga_kind_of(packed->nodes[node]) == GA_LEAF ? (int32_t)ga_target_of(packed->nodes[node])
                                                    : -1;
}

// CatBoost takes a tree's last level as its root.
static ga_fork fork_at(const ga_packed *packed, ga_tree tree, uint32_t at) {
  if (packed->oblivious) {
    const uint32_t level = tree.size - 1 - (uint32_t)level_of(at);
    return (ga_fork){.test = packed->tests[tree.root + level], .set = -1};
  }
  const ga_tree_node node = packed->nodes[at];
  const uint16_t high = GA_MISSING_CODE - (ga_kind_of(node) == GA_MISSING_LEFT);
  const uint16_t low = (uint16_t)(node.rank + 1);
  return (ga_fork){.test = {node.channel, low, (uint16_t)(high - low)},
                   .set = ga_kind_of(node) == GA_BY_SET ? (int32_t)packed->set_starts[at] : -1};
}

static void list_forks(const forking *work, ga_tree tree, ga_fork *forks) {
  const ga_packed *packed = &work->forest->packed;
  int32_t count = 0;
  int32_t waiting = 0;
  work->waiting[waiting++] = (waiting_edge){packed->oblivious ? 1 : tree.root, -1, 0};
  while (waiting > 0) {
    const waiting_edge edge = work->waiting[--waiting];
    const int32_t leaf = leaf_at(packed, tree, edge.node);
    if (edge.parent >= 0) {
      forks[edge.parent].children[edge.side] = leaf >= 0 ? ~leaf : count;
    }
    if (leaf >= 0) {
      continue;
    }
    ga_fork fork = fork_at(packed, tree, edge.node);
    fork.parent = edge.parent;
    fork.player = work->forest->channel_players[fork.test.channel];
    fork.slot = edge.parent >= 0 ? ga_left_slot(&forks[edge.parent]) + edge.side : 0;
    const uint32_t left =
        packed->oblivious ? 2 * edge.node : ga_target_of(packed->nodes[edge.node]);
    work->waiting[waiting++] = (waiting_edge){left + 1, count, 1};
    work->waiting[waiting++] = (waiting_edge){left, count, 0};
    forks[count++] = fork;
  }
}

// ---- One tree's covers ----

static double cover_of(const forking *work, int32_t child) {
  const double *covers = work->forest->covers;
  if (child >= 0) {
    return work->covers[child];
  }
  return covers && covers[~child] > 0 ? covers[~child] : 0;
}

// A fork that no row reached shares equally, so that a row which does reach it is still explained.
static void share_covers(const forking *work, ga_fork *forks, int32_t count) {
  for (int32_t f = count - 1; f >= 0; f--) {
    const double left = cover_of(work, forks[f].children[0]);
    const double right = cover_of(work, forks[f].children[1]);
    work->covers[f] = left + right;
    forks[f].shares[0] = left + right > 0 ? left / (left + right) : 0.5;
    forks[f].shares[1] = left + right > 0 ? right / (left + right) : 0.5;
  }
}

// `reach` is the share of the root's cover that gets to the child.
static void pass_down(const forking *work, int32_t child, double reach, double *means) {
  const ga_packed *packed = &work->forest->packed;
  if (child >= 0) {
    work->covers[child] = reach;
  }
  for (int32_t k = 0; child < 0 && k < packed->width; k++) {
    means[k] += reach * ga_leaf_value(packed, ~child, k);
  }
}

static void find_means(const forking *work, ga_tree tree, const ga_fork *forks, int32_t count,
                       double *means) {
  pass_down(work, count > 0 ? 0 : ~(int32_t)tree.first_leaf, 1, means);
  for (int32_t f = 0; f < count; f++) {
    for (int side = 0; side < 2; side++) {
      pass_down(work, forks[f].children[side], work->covers[f] * forks[f].shares[side], means);
    }
  }
}

// Links each fork to its player's edges above it, and gives the most players on any path.
static int32_t link_players(const forking *work, ga_fork *forks, int32_t count) {
  int32_t players = 0;
  int32_t most = 0;
  work->slot_shares[0] = 1;
  for (int32_t f = 0; f < count; f++) {
    ga_fork *fork = &forks[f];
    if (fork->parent >= 0) {
      const ga_fork *parent = &forks[fork->parent];
      work->last_slots[parent->player] = fork->slot;
      work->slot_shares[fork->slot] = parent->earlier_share * parent->shares[fork->slot % 2];
    }
    fork->earlier_slot = work->last_slots[fork->player];
    fork->earlier_share = work->slot_shares[fork->earlier_slot];
    players += fork->earlier_slot == 0;
    most = players > most ? players : most;
    const int32_t unfinished = f + 1 < count ? forks[f + 1].parent : -1;
    for (int32_t up = f; up != unfinished; up = forks[up].parent) {
      work->last_slots[forks[up].player] = forks[up].earlier_slot;
      players -= forks[up].earlier_slot == 0;
    }
  }
  return most;
}

// ---- Quadrature ----

// The Legendre polynomial of a degree at x, and its slope.
static double legendre(int32_t degree, double x, double *slope) {
  double before = 1;
  double value = x;
  for (int32_t k = 2; k <= degree; k++) {
    const double next = ((2 * k - 1) * x * value - (k - 1) * before) / k;
    before = value;
    value = next;
  }
  *slope = degree * (x * value - before) / (x * x - 1);
  return value;
}

// Gauss and Legendre's rule. From this start, Newton's method has every digit within five steps.
static void fill_rule(ga_rule_point *points, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    double x = cos(M_PI * (i + 0.75) / (count + 0.5));
    double slope = 0;
    for (int step = 0; step < 8; step++) {
      const double value = legendre(count, x, &slope);
      x -= value / slope;
    }
    points[i] = (ga_rule_point){(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)};
  }
}

// Trees with as many points share a rule. `firsts` has room for each number of points.
static ga_status list_rules(const forking *work, int32_t *firsts) {
  ga_forest *forest = work->forest;
  int32_t total = 0;
  memset(firsts, 0, ((size_t)forest->players + GA_POINTS) * sizeof *firsts);
  for (int32_t t = 0; t < forest->tree_count; t++) {
    const int32_t count = work->trees[t].points;
    if (firsts[count] == 0) {
      firsts[count] = total + 1;
      total += count;
    }
    work->trees[t].first_point = firsts[count] - 1;
  }
  ga_rule_point *points = NEW_TABLE(forest, points, total);
  for (int32_t count = 1; points && count < forest->players + GA_POINTS; count++) {
    if (firsts[count] > 0) {
      fill_rule(points + firsts[count] - 1, count);
    }
  }
  return points ? GA_OK : GA_NO_MEMORY;
}

// ---- Entries of oblivious trees ----

// A player's values go to the first of its levels.
static void fill_entries(const ga_forest *forest, int32_t t, ga_lanes lanes, double *entries) {
  const int32_t levels = (int32_t)forest->packed.trees[t].size;
  const ga_fork *top = forest->forks.forks + forest->forks.trees[t].first_fork;
  lanes.count = (int32_t)ga_smaller(1 << levels, ENTRY_LANES);
  const size_t bytes = (size_t)lanes.count * sizeof(double);
  for (int32_t k = 0; k < forest->packed.width; k++) {
    for (lanes.first_leaf = 0; lanes.first_leaf < 1 << levels; lanes.first_leaf += lanes.count) {
      ga_walk_paths(&forest->packed, &forest->forks, t, k, false, lanes);
      for (int32_t level = 0; level < levels; level++) {
        double *sums = ga_sum_column(lanes, top[level].player);
        memcpy(entries + (((int64_t)k * levels + level) << levels) + lanes.first_leaf, sums, bytes);
        memset(sums, 0, bytes);
      }
    }
  }
}

static ga_status list_entries(const forking *work) {
  ga_forest *forest = work->forest;
  int64_t total = 0;
  for (int32_t t = 0; forest->packed.oblivious && forest->covers && t < forest->tree_count; t++) {
    const uint32_t levels = forest->packed.trees[t].size;
    const int64_t count = (int64_t)forest->packed.width * levels << levels;
    if (levels <= MOST_ENTRY_LEVELS && total + count <= MOST_ENTRIES) {
      work->trees[t].first_entry = total;
      total += count;
    }
  }
  if (total == 0) {
    return GA_OK;
  }
  double *entries = NEW_TABLE(forest, leaf_entries, total);
  const int64_t columns = ga_path_columns(&forest->forks);
  const size_t bytes = (size_t)(columns + forest->players) * ENTRY_LANES * sizeof(double);
  double *room = calloc(bytes, 1);
  for (int32_t t = 0; entries && room && t < forest->tree_count; t++) {
    if (work->trees[t].first_entry >= 0) {
      const ga_lanes lanes = {
          .step = ENTRY_LANES, .room = room, .sums = room + columns * ENTRY_LANES};
      fill_entries(forest, t, lanes, entries + work->trees[t].first_entry);
    }
  }
  const bool is_made = entries && (room || ga_no_forest_memory(bytes));
  free(room);
  return is_made ? GA_OK : GA_NO_MEMORY;
}

// ---- The forest ----

static int32_t forks_in(const ga_packed *packed, int32_t t) {
  const uint32_t size = packed->trees[t].size;
  return (int32_t)(packed->oblivious ? (1u << size) - 1 : size / 2);
}

static ga_status fork_trees(const forking *work) {
  ga_forest *forest = work->forest;
  const ga_packed *packed = &forest->packed;
  int32_t first = 0;
  int32_t most = 0;
  for (int32_t t = 0; t < forest->tree_count; t++) {
    const int32_t count = forks_in(packed, t);
    ga_fork *forks = work->forks + first;
    list_forks(work, packed->trees[t], forks);
    share_covers(work, forks, count);
    find_means(work, packed->trees[t], forks, count, work->means + (int64_t)t * packed->width);
    const int32_t players = link_players(work, forks, count);
    // The integrand's degree is under the number of players, and n points are exact under 2n.
    work->trees[t] = (ga_forked_tree){-1, first, count, 0,
                                      (int32_t)ga_divide_up(players, 2 * GA_POINTS) * GA_POINTS};
    most = players > most ? players : most;
    first += count;
  }
  forest->forks.most_players = packed->helper_count > 0 ? forest->players : most;
  GA_TRY(list_rules(work, work->last_slots));
  return list_entries(work);
}

static ga_status build_forks(forking *work) {
  ga_forest *forest = work->forest;
  int32_t largest = 0;
  for (int32_t t = 0; t < forest->tree_count; t++) {
    forest->forks.depth = (int32_t)ga_larger(forest->forks.depth, forest->depths[t]);
    largest = (int32_t)ga_larger(largest, forks_in(&forest->packed, t));
  }
  const size_t slots = 2 * ((size_t)forest->forks.depth + 1);
  ga_credit *credits = NEW_TABLE(forest, credits, forest->credit_count);
  work->trees = NEW_TABLE(forest, trees, forest->tree_count);
  work->forks = NEW_TABLE(forest, forks, forest->leaf_count - forest->tree_count);
  work->means = NEW_TABLE(forest, means, (int64_t)forest->tree_count * forest->packed.width);
  work->waiting = calloc(slots, sizeof(waiting_edge));
  work->covers = calloc((size_t)largest + 1, sizeof(double));
  work->last_slots = calloc((size_t)forest->players + GA_POINTS, sizeof(int32_t));
  work->slot_shares = calloc(slots, sizeof(double));
  if (!credits || !work->trees || !work->forks || !work->means || !work->waiting || !work->covers ||
      !work->last_slots || !work->slot_shares) {
    return ga_fail(GA_NO_MEMORY, "cannot allocate the tables that SHAP values need");
  }
  memcpy(credits, forest->credits, (size_t)forest->credit_count * sizeof *credits);
  return fork_trees(work);
}

ga_status ga_forest_fork(ga_forest *forest) {
  if (forest->fork_tables.owner) {
    return GA_OK;
  }
  forest->fork_tables = (ga_tables){.owner = &forest->forks, .owner_bytes = sizeof(ga_forks)};
  forest->forks = (ga_forks){.credit_count = forest->credit_count,
                             .players = forest->players,
                             .features = forest->feature_count};
  forking work = {.forest = forest};
  const ga_status status = build_forks(&work);
  free(work.waiting);
  free(work.covers);
  free(work.last_slots);
  free(work.slot_shares);
  if (status != GA_OK) {
    ga_tables_free(&forest->fork_tables);
  }
  return status;
}
