#include "cuda/gpu.h"
#include "forest/pass.h"

// What a block may have without asking, on every card, less what add_trees() has of its own.
#define SHARED_BYTES (44 << 10)

// Blocks for each multiprocessor that it takes to keep a card busy.
#define FILLING_BLOCKS 2

#define WHOLE_BLOCK_SHIFT 8
_Static_assert(1 << WHOLE_BLOCK_SHIFT == GA_BLOCK, "the largest tile has a row for each thread");

// An explained row's trees are shared among up to this many threads, whose sums together are at
// most GROUPED_SUMS. Neither depends on the number of rows, so a row's values do not.
#define MOST_GROUPS 16
#define GROUPED_SUMS 16384

typedef struct {
  uint32_t *hashes;
  uint16_t *codes;
  double *sums;
  double *room; // for explaining
  size_t bytes;
} workspace;

// In whole doubles, since sums may follow.
static int64_t code_bytes(const ga_packed *forest, int64_t rows) {
  return ga_divide_up(forest->channel_count * rows * (int64_t)sizeof(uint16_t), 8) * 8;
}

static int64_t sum_bytes(const ga_packed *forest, int64_t rows) {
  return forest->output_count * rows * (int64_t)sizeof(double);
}

static int32_t groups_of_trees(const ga_pass *pass) {
  if (!ga_explains(pass->request.finishing.form)) {
    return 1;
  }
  const int64_t most = ga_smaller(MOST_GROUPS, GROUPED_SUMS / ga_sums_of_row(pass));
  return (int32_t)ga_larger(ga_smaller(ga_requested_trees(&pass->request), most), 1);
}

static workspace lay_out(const ga_pass *pass) {
  const ga_packed *forest = &pass->packed;
  const int64_t rows = pass->most_rows;
  workspace work = {0};
  work.hashes = ga_carve(pass->room, &work.bytes, forest->hashed_inputs * rows * 4);
  work.codes = ga_carve(pass->room, &work.bytes, code_bytes(forest, rows));
  const int64_t threads = rows * groups_of_trees(pass);
  work.sums = ga_carve(pass->room, &work.bytes, ga_sums_of_row(pass) * threads * 8);
  work.room = ga_carve(pass->room, &work.bytes, ga_explaining_bytes(pass, 1) * threads);
  return work;
}

size_t ga_cuda_predict_room(const ga_device *device, const ga_pass *pass) {
  (void)device;
  return lay_out(pass).bytes;
}

static ga_kernel_file forest_file(const ga_job *job, const ga_pass *pass) {
  const ga_tree_form nodes = pass->forest->has_sets ? GA_TREES_WITH_SETS : GA_PLAIN_TREES;
  const ga_tree_form form = pass->packed.oblivious ? GA_OBLIVIOUS_TREES : nodes;
  return (ga_kernel_file){job->device, "forest", GA_F64, (int)form};
}

// Launches a thread for each of some columns' rows, if there are any.
static ga_status run_columns(const ga_job *job, const ga_pass *pass, const char *kernel,
                             int64_t columns, void **arguments) {
  const int64_t blocks = ga_blocks_for(columns * pass->rows);
  return blocks == 0 ? GA_OK : ga_cuda_run(forest_file(job, pass), kernel, blocks, arguments, NULL);
}

static ga_status encode(const ga_job *job, ga_pass *pass, workspace *work) {
  ga_packed *forest = &pass->packed;
  uint32_t rows = (uint32_t)pass->rows;
  void *to_hash[] = {forest, &pass->table, &rows, &work->hashes, &pass->flags};
  GA_TRY(run_columns(job, pass, "hash_inputs", forest->hashed_inputs, to_hash));
  void *to_encode[] = {forest, &pass->table, &rows, &work->hashes, &work->codes};
  GA_TRY(run_columns(job, pass, "encode", forest->input_channels, to_encode));
  void *to_look_up[] = {forest, &rows, &work->hashes, &work->codes};
  GA_TRY(run_columns(job, pass, "look_up", forest->lookup_count, to_look_up));
  void *to_ask[] = {forest, &rows, &work->codes};
  return run_columns(job, pass, "ask_helpers", forest->helper_count, to_ask);
}

// A tile has fewer rows than a block has threads if the rows are wide, or too few to fill the card.
// Rows too wide for even one are read from global memory.
static ga_walking plan_walk(const ga_job *job, const ga_pass *pass, int32_t stage,
                            unsigned *shared_bytes) {
  const ga_packed *forest = &pass->packed;
  const int64_t filling = (int64_t)ga_state_of(job->device)->multiprocessors * FILLING_BLOCKS;
  ga_walking plan = {.rows = (int32_t)pass->rows,
                     .first_tree = pass->request.stages[stage].first_tree,
                     .end_tree = pass->request.stages[stage].end_tree,
                     .tile_shift = WHOLE_BLOCK_SHIFT,
                     .is_tiled = code_bytes(forest, 1) <= SHARED_BYTES,
                     .is_first = stage == 0};
  while (plan.tile_shift > 0) {
    const bool is_wide = plan.is_tiled && code_bytes(forest, 1 << plan.tile_shift) > SHARED_BYTES;
    // More lanes than trees would be idle.
    const bool has_work = GA_BLOCK >> plan.tile_shift < plan.end_tree - plan.first_tree;
    if (!is_wide && !(has_work && plan.rows >> plan.tile_shift < filling)) {
      break;
    }
    plan.tile_shift--;
  }
  const int64_t codes = plan.is_tiled ? code_bytes(forest, 1 << plan.tile_shift) : 0;
  const int64_t with_sums = codes + sum_bytes(forest, 1 << plan.tile_shift);
  plan.sums_place = with_sums <= SHARED_BYTES ? (int32_t)codes : -1;
  *shared_bytes = (unsigned)(with_sums <= SHARED_BYTES ? with_sums : codes);
  return plan;
}

static ga_status run_stage(const ga_job *job, ga_pass *pass, workspace *work, int32_t stage) {
  const ga_kernel_file file = forest_file(job, pass);
  ga_packed *forest = &pass->packed;
  ga_finishing *how = &pass->request.finishing;
  unsigned shared_bytes = 0;
  ga_walking plan = plan_walk(job, pass, stage, &shared_bytes);
  const int64_t tiles = ga_divide_up(plan.rows, 1 << plan.tile_shift);
  if (ga_is_by_tree(how->form)) {
    void *to_report[] = {forest,       &plan,         &pass->table,        &how->form,
                         &work->codes, &pass->result, &pass->result_stride};
    return ga_cuda_run_sharing(file, "report_trees", tiles, shared_bytes, to_report);
  }
  if (how->form == GA_QUANTILES) {
    int64_t stride = plan.rows;
    int32_t trees = plan.end_tree - plan.first_tree;
    void *to_report[] = {forest,       &plan,       &pass->table, &how->form,
                         &work->codes, &work->sums, &stride};
    GA_TRY(ga_cuda_run_sharing(file, "report_trees", tiles, shared_bytes, to_report));
    void *to_select[] = {how, &plan.rows, &trees, &work->sums, &pass->result, &pass->result_stride};
    return run_columns(job, pass, "finish_quantiles", 1, to_select);
  }
  void *to_add[] = {forest, &plan, &pass->table, &pass->margins, &work->codes, &work->sums};
  GA_TRY(ga_cuda_run_sharing(file, "add_trees", tiles, shared_bytes, to_add));
  double divisor = pass->request.stages[stage].divisor;
  double *results = (double *)pass->result +
                    (int64_t)stage * ga_finished_columns(forest, how) * pass->result_stride;
  void *to_finish[] = {forest,      how,      &plan.rows, &work->codes,
                       &work->sums, &divisor, &results,   &pass->result_stride};
  return run_columns(job, pass, "finish", 1, to_finish);
}

static ga_status explain(const ga_job *job, ga_pass *pass, workspace *work) {
  ga_explaining *how = &pass->request.explaining;
  const ga_kernel_file file = {job->device, "explain", GA_F64, how->has_pairs};
  ga_grouping plan = {ga_sums_of_row(pass), (uint32_t)pass->rows, groups_of_trees(pass)};
  void *to_walk[] = {&pass->packed, &pass->forks, how,        &plan,
                     &work->codes,  &work->room,  &work->sums};
  GA_TRY(ga_cuda_run(file, how->background_rows > 0 ? "explain_against" : "explain_paths",
                     ga_blocks_for(pass->rows * plan.groups), to_walk, NULL));
  if (plan.groups > 1) {
    void *to_add[] = {&plan, &work->sums};
    GA_TRY(ga_cuda_run(file, "add_groups", ga_blocks_for(pass->rows * plan.columns), to_add, NULL));
  }
  void *to_finish[] = {&pass->packed,
                       &pass->forks,
                       &pass->request.finishing,
                       how,
                       &pass->margins,
                       &plan,
                       &work->codes,
                       &work->sums,
                       &pass->result,
                       &pass->result_stride};
  return ga_cuda_run(file, "finish_explained",
                     ga_blocks_for(pass->rows * pass->packed.output_count), to_finish, NULL);
}

ga_status ga_cuda_predict(ga_job *job, const ga_pass *pass) {
  // The driver takes arguments by pointers that are not const.
  ga_pass own = *pass;
  workspace work = lay_out(pass);
  GA_TRY(encode(job, &own, &work));
  if (ga_explains(own.request.finishing.form)) {
    return explain(job, &own, &work);
  }
  for (int32_t stage = 0; stage < own.request.stage_count; stage++) {
    GA_TRY(run_stage(job, &own, &work, stage));
  }
  return GA_OK;
}
