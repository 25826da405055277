// Cuts small trees into the branches that the CPU evaluates by byte comparisons.
#include "forest/builder.h"

#define MOST_NODES (2 * GA_BYTE_LEAVES - 1)

// A tree that needs more tests of sets than this is walked sooner.
#define MOST_TESTS 1024

// Tiles with more byte columns than this leave the caches, and cost more to fill than to compare.
#define MOST_COLUMNS 4096

// As ranks less 128: one that no code exceeds, and one that only a set's "goes right" does.
#define NEVER 0x7f
#define SET_RANK 0xff

typedef struct {
  const ga_packed *packed;
  ga_byte_plan *result;
  ga_branch *branches;
  ga_set_test *tests;
  ga_byte_column *columns;
  int64_t test_count;
  int64_t *first_parts; // for each channel, where its parts start in `known`
  int32_t *known;       // for each part of a channel, its two columns from 1, or 0

  // For the tree at hand, by its nodes from 0.
  ga_tree tree;
  bool starts_branch[MOST_NODES];
  uint32_t spare_used;
} planning;

static ga_tree_node node_at(const planning *plan, uint32_t node) {
  return plan->packed->nodes[plan->tree.root + node];
}

static uint32_t left_child(const planning *plan, uint32_t node) {
  return ga_target_of(node_at(plan, node)) - plan->tree.root;
}

static bool is_leaf(const planning *plan, uint32_t node) {
  return ga_kind_of(node_at(plan, node)) == GA_LEAF;
}

static uint8_t leftmost_leaf(const planning *plan, uint32_t node) {
  while (!is_leaf(plan, node)) {
    node = left_child(plan, node);
  }
  return (uint8_t)(ga_target_of(node_at(plan, node)) - plan->tree.first_leaf);
}

// ---- Columns ----

// A channel has a part for each run of ranks or categories that a byte can hold.
static int32_t parts_of(const ga_channel *channel) {
  return (int32_t)(channel->kind == GA_CATEGORIES ? ga_divide_up(channel->points + 2, GA_BYTE_SET)
                                                  : ga_divide_up(channel->points, GA_BYTE_RANKS));
}

static int32_t *known_pair(const planning *plan, uint16_t channel, int32_t part) {
  return plan->known + 2 * (plan->first_parts[channel] + part);
}

static uint32_t start_of(int64_t column) {
  return (uint32_t)(column * GA_BYTE_ROWS);
}

static uint32_t column_for(planning *plan, uint16_t channel, int32_t part, ga_byte_kind kind) {
  int32_t *known = known_pair(plan, channel, part) + kind % 2;
  if (*known == 0) {
    const int32_t size = kind >= GA_BYTES_SET_BYTE ? GA_BYTE_SET : GA_BYTE_RANKS;
    plan->columns[plan->result->column_count] =
        (ga_byte_column){channel, (uint16_t)(part * size), kind};
    *known = ++plan->result->column_count;
  }
  return start_of(*known - 1);
}

// ---- Branches ----

// Working up from the leaves, a branch is closed only when it is as tall as it can be, which makes
// the fewest. Gives how many.
static int32_t cut_tree(planning *plan) {
  uint8_t heights[MOST_NODES] = {0};
  int32_t count = 0;
  for (uint32_t node = plan->tree.size; node-- > 0;) {
    plan->starts_branch[node] = false;
    if (!is_leaf(plan, node)) {
      const uint32_t left = left_child(plan, node);
      const int64_t height = 1 + ga_larger(heights[left], heights[left + 1]);
      plan->starts_branch[node] = height == GA_BRANCH_LEVELS || node == 0;
      heights[node] = (uint8_t)(height % GA_BRANCH_LEVELS);
      count += plan->starts_branch[node];
    }
  }
  return count;
}

static void place_set(planning *plan, ga_branch *branch, int place, uint32_t node) {
  const uint16_t channel = node_at(plan, node).channel;
  const uint32_t result = start_of(plan->spare_used++);
  for (int32_t part = 0; part < parts_of(&plan->packed->channels[channel]); part++) {
    ga_set_test *test = &plan->tests[plan->test_count++];
    test->byte_column = column_for(plan, channel, part, GA_BYTES_SET_BYTE);
    test->bit_column = column_for(plan, channel, part, GA_BYTES_SET_BIT);
    test->result_column = result;
    test->first_word =
        plan->packed->set_starts[plan->tree.root + node] + (uint32_t)part * (GA_BYTE_SET / 32);
    test->is_first = part == 0;
  }
  branch->ranks[place] = SET_RANK;
  branch->columns[0][place] = result;
  branch->columns[1][place] = result;
}

static void place_rank(planning *plan, ga_branch *branch, int place, ga_tree_node split) {
  const int32_t part = split.rank / GA_BYTE_RANKS;
  const bool goes_low = ga_kind_of(split) == GA_MISSING_LEFT;
  branch->ranks[place] = (uint8_t)(split.rank % GA_BYTE_RANKS ^ 0x80);
  branch->columns[0][place] = column_for(plan, split.channel, part,
                                         goes_low ? GA_BYTES_MISSING_LOW : GA_BYTES_MISSING_HIGH);
  const int32_t *pair = known_pair(plan, split.channel, part);
  const bool has_both = pair[0] > 0 && pair[1] > 0;
  branch->columns[1][place] =
      has_both ? start_of(ga_smaller(pair[0], pair[1]) - 1) : branch->columns[0][place];
}

static void add_branch(planning *plan, uint32_t root) {
  ga_branch *branch = &plan->branches[plan->result->branch_count++];
  uint32_t nodes[2 * GA_BRANCH_EXITS] = {0, root};
  branch->from = leftmost_leaf(plan, root);
  for (int place = 1; place < GA_BRANCH_EXITS; place++) {
    const uint32_t node = nodes[place];
    const bool is_padding = is_leaf(plan, node) || (place > 1 && plan->starts_branch[node]);
    nodes[2 * place] = is_padding ? node : left_child(plan, node);
    nodes[2 * place + 1] = is_padding ? node : left_child(plan, node) + 1;
    if (is_padding) {
      branch->ranks[place] = NEVER;
    } else if (ga_kind_of(node_at(plan, node)) == GA_BY_SET) {
      place_set(plan, branch, place, node);
    } else {
      place_rank(plan, branch, place, node_at(plan, node));
    }
  }
  for (int exit = 0; exit < GA_BRANCH_EXITS; exit++) {
    branch->exits[exit] = leftmost_leaf(plan, nodes[GA_BRANCH_EXITS + exit]);
  }
}

// ---- The plan ----

// Counts what the tree needs, and adds to the plan's spare columns.
static ga_byte_tree measure_tree(planning *plan) {
  ga_byte_tree measured = {.is_walked = true};
  if (plan->tree.size > MOST_NODES) {
    return measured;
  }
  int32_t sets = 0;
  int32_t tests = 0;
  for (uint32_t node = 0; node < plan->tree.size; node++) {
    if (ga_kind_of(node_at(plan, node)) == GA_BY_SET) {
      sets++;
      tests += parts_of(&plan->packed->channels[node_at(plan, node).channel]);
    }
  }
  if (tests <= MOST_TESTS) {
    measured = (ga_byte_tree){.branches = cut_tree(plan), .tests = tests};
    plan->result->spare_columns = (int32_t)ga_larger(plan->result->spare_columns, sets);
  }
  return measured;
}

static ga_status allocate_plan(ga_builder *builder, planning *plan, ga_byte_tree totals) {
  const ga_packed *packed = plan->packed;
  plan->first_parts = ga_builder_temporary(builder, packed->channel_count + 1, sizeof(int64_t));
  if (!plan->first_parts) {
    return GA_NO_MEMORY;
  }
  for (int32_t c = 0; c < packed->channel_count; c++) {
    plan->first_parts[c + 1] = plan->first_parts[c] + parts_of(&packed->channels[c]);
  }
  const int64_t parts = plan->first_parts[packed->channel_count];
  plan->known = ga_builder_temporary(builder, 2 * parts, sizeof(int32_t));
  plan->columns = GA_NEW_TABLE(builder, bytes.columns, 2 * parts + plan->result->spare_columns);
  plan->branches = GA_NEW_TABLE(builder, bytes.branches, totals.first_branch);
  plan->tests = GA_NEW_TABLE(builder, bytes.tests, totals.first_test);
  plan->result->column_count = plan->result->spare_columns;
  return plan->known && plan->columns && plan->branches && plan->tests ? GA_OK : GA_NO_MEMORY;
}

static void add_tree(planning *plan) {
  cut_tree(plan);
  plan->spare_used = 0;
  // Breadth first, a branch comes before those that its exits lead to.
  for (uint32_t node = 0; node < plan->tree.size; node++) {
    if (plan->starts_branch[node]) {
      add_branch(plan, node);
    }
  }
}

ga_status ga_build_byte_plan(ga_builder *builder) {
  ga_forest *forest = builder->forest;
  if (forest->packed.oblivious) {
    return GA_OK;
  }
  ga_byte_tree *trees = GA_NEW_TABLE(builder, bytes.trees, forest->tree_count + 1);
  if (!trees) {
    return GA_NO_MEMORY;
  }
  planning plan = {.packed = &forest->packed, .result = &forest->bytes};
  for (int32_t t = 0; t < forest->tree_count; t++) {
    plan.tree = forest->packed.trees[t];
    const ga_byte_tree measured = measure_tree(&plan);
    trees[t].branches = measured.branches;
    trees[t].tests = measured.tests;
    trees[t].is_walked = measured.is_walked;
    trees[t + 1].first_branch = trees[t].first_branch + measured.branches;
    trees[t + 1].first_test = trees[t].first_test + measured.tests;
    forest->bytes.walked_trees += measured.is_walked;
  }
  GA_TRY(allocate_plan(builder, &plan, trees[forest->tree_count]));
  for (int32_t t = 0; t < forest->tree_count; t++) {
    plan.tree = forest->packed.trees[t];
    if (!trees[t].is_walked) {
      add_tree(&plan);
    }
  }
  if (forest->bytes.branch_count == 0 || forest->bytes.column_count > MOST_COLUMNS) {
    forest->bytes = (ga_byte_plan){0};
  }
  return GA_OK;
}
