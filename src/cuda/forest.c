#include "cuda/gpu.h"
#include "forest/pass.h"

// What a block may have without asking, on every card.
#define SHARED_BYTES (48 << 10)

// Blocks for each multiprocessor that it takes to keep a card busy.
#define FILLING_BLOCKS 4

// A block walks at least this many trees for each time that it loads a tile.
#define LEAST_RUN 8

typedef struct {
  uint32_t *hashes;
  uint16_t *codes;
  double *sums;
  uint32_t *leaves;
  bool is_fused; // trees are added as they are walked, and their leaves not stored
  size_t bytes;
} workspace;

static int64_t filling_blocks(const ga_device *device) {
  return (int64_t)ga_state_of(device)->multiprocessors * FILLING_BLOCKS;
}

static int64_t tile_bytes(const ga_pass *pass, int64_t rows) {
  return pass->packed.channel_count * rows * (int64_t)sizeof(uint16_t);
}

static workspace lay_out(const ga_device *device, const ga_pass *pass) {
  const ga_packed *forest = &pass->packed;
  const int64_t rows = pass->most_rows;
  const bool by_tree = ga_is_by_tree(pass->request.finishing.form);
  workspace work = {.is_fused = !by_tree && forest->output_count == 1 && !forest->votes &&
                                !forest->term_starts &&
                                tile_bytes(pass, GA_BLOCK) <= SHARED_BYTES &&
                                2 * ga_blocks_for(rows) >= filling_blocks(device)};
  int64_t trees = 0;
  for (int32_t s = 0; s < pass->request.stage_count && !work.is_fused; s++) {
    trees = ga_larger(trees, pass->request.stages[s].end_tree - pass->request.stages[s].first_tree);
  }
  work.hashes = ga_carve(pass->room, &work.bytes, forest->hashed_inputs * rows * 4);
  work.codes = ga_carve(pass->room, &work.bytes, tile_bytes(pass, rows));
  work.sums = ga_carve(pass->room, &work.bytes, forest->output_count * rows * 8);
  work.leaves = ga_carve(pass->room, &work.bytes, trees * rows * 4);
  return work;
}

size_t ga_cuda_predict_room(const ga_device *device, const ga_pass *pass) {
  return lay_out(device, pass).bytes;
}

static ga_kernel_file forest_file(const ga_job *job, const ga_pass *pass) {
  return (ga_kernel_file){job->device, "forest", GA_F64, pass->packed.oblivious};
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
  return run_columns(job, pass, "look_up", forest->lookup_count, to_look_up);
}

// A tile has fewer rows than a block has threads if the batch is small or the rows are wide. Rows
// too wide for a warp's tile are read from global memory.
static ga_walking plan_walk(const ga_job *job, const ga_pass *pass, const workspace *work,
                            int32_t stage) {
  ga_walking plan = {.rows = (int32_t)pass->rows,
                     .first_tree = pass->request.stages[stage].first_tree,
                     .end_tree = pass->request.stages[stage].end_tree,
                     .tile_rows = GA_BLOCK,
                     .is_first = stage == 0};
  while (!work->is_fused && plan.tile_rows / 2 >= plan.rows) {
    plan.tile_rows /= 2;
  }
  while (plan.tile_rows > GA_WARP && tile_bytes(pass, plan.tile_rows) > SHARED_BYTES) {
    plan.tile_rows /= 2;
  }
  plan.is_tiled = tile_bytes(pass, plan.tile_rows) <= SHARED_BYTES;
  const int64_t tiles = ga_divide_up(plan.rows, plan.tile_rows);
  const int64_t runs = ga_divide_up(2 * filling_blocks(job->device), tiles);
  plan.run = (int32_t)ga_larger(ga_divide_up(plan.end_tree - plan.first_tree, runs),
                                ga_larger(LEAST_RUN, GA_BLOCK / plan.tile_rows));
  return plan;
}

static ga_status walk(const ga_job *job, ga_pass *pass, workspace *work, ga_walking *plan) {
  const ga_kernel_file file = forest_file(job, pass);
  const unsigned shared = plan->is_tiled ? (unsigned)tile_bytes(pass, plan->tile_rows) : 0;
  const int64_t tiles = ga_divide_up(plan->rows, plan->tile_rows);
  if (work->is_fused) {
    void *arguments[] = {&pass->packed, plan, &work->codes, &work->sums};
    return ga_cuda_run_sharing(file, "add_trees", tiles, shared, arguments);
  }
  const int64_t blocks = tiles * ga_divide_up(plan->end_tree - plan->first_tree, plan->run);
  void *arguments[] = {&pass->packed, plan, &work->codes, &work->leaves};
  return blocks == 0 ? GA_OK : ga_cuda_run_sharing(file, "find_leaves", blocks, shared, arguments);
}

static ga_status run_stage(const ga_job *job, ga_pass *pass, workspace *work, int32_t stage) {
  ga_packed *forest = &pass->packed;
  ga_finishing *how = &pass->request.finishing;
  ga_walking plan = plan_walk(job, pass, work, stage);
  GA_TRY(walk(job, pass, work, &plan));
  if (ga_is_by_tree(how->form)) {
    void *to_report[] = {forest,       &plan,         &pass->table,  &how->form,
                         &work->codes, &work->leaves, &pass->result, &pass->result_stride};
    return run_columns(job, pass, "report_trees", plan.end_tree - plan.first_tree, to_report);
  }
  void *to_add[] = {forest, &plan, &pass->table, &work->leaves, &work->sums};
  GA_TRY(run_columns(job, pass, "add_leaves", work->is_fused ? 0 : forest->output_count, to_add));
  double divisor = pass->request.stages[stage].divisor;
  double *results = (double *)pass->result +
                    (int64_t)stage * ga_finished_columns(forest, how) * pass->result_stride;
  void *to_finish[] = {forest,      how,      &plan.rows, &work->codes,
                       &work->sums, &divisor, &results,   &pass->result_stride};
  return run_columns(job, pass, "finish", 1, to_finish);
}

ga_status ga_cuda_predict(ga_job *job, const ga_pass *pass) {
  // The driver takes arguments by pointers that are not const.
  ga_pass own = *pass;
  workspace work = lay_out(job->device, pass);
  GA_TRY(encode(job, &own, &work));
  for (int32_t stage = 0; stage < own.request.stage_count; stage++) {
    GA_TRY(run_stage(job, &own, &work, stage));
  }
  return GA_OK;
}
