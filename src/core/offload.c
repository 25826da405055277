#include "core/offload.h"

#include <stdlib.h>

#include "core/backend.h"
#include "core/host.h"
#include "core/latencies.h"
#include "core/trace.h"

#define SIZE_WEIGHT 0.4
#define AVAILABILITY_WEIGHT 0.3
#define LATENCY_WEIGHT 0.2
#define BUDGET_WEIGHT 0.1

// Less a rounding error, so that weights that add up to 0.6 reach it.
#define GPU_SCORE (0.6 - 1e-12)

// The budget counts in the score if it holds the GPU's estimate this many times.
#define BUDGET_MARGIN 1.5

// Under this share of the size threshold, a GPU could reach the score only by being over five
// times quicker on very little work. It is never tried.
#define LEAST_SHARE_TO_TRY 0.1

// With no deadline nothing bounds what a trial costs, so dear ones are made rarer, by up to this
// factor. A first trial is dear if even the chosen path takes more than QUICK_RUN seconds.
#define MOST_DELAY 16
#define QUICK_RUN 0.002

struct ga_manager {
  ga_offload_rules rules;
  int64_t block;
  double spent; // in this block
  double stalls;
  int64_t stall_block; // when `stalls` last changed
  ga_latencies latencies;
  ga_decision *log;
  int64_t logged;
};

static int manager_count;

ga_manager *ga_manager_new(ga_offload_rules rules) {
  ga_manager *manager = calloc(1, sizeof *manager);
  ga_decision *log = calloc((size_t)rules.log_size, sizeof *log);
  if (!manager || !log) {
    free(manager);
    free(log);
    return NULL;
  }
  manager->rules = rules;
  manager->log = log;
  manager_count++;
  return manager;
}

void ga_manager_free(ga_manager *manager) {
  manager_count--;
  free(manager->log);
  free(manager);
}

void ga_manager_set_clock(ga_manager *manager, void *clock) {
  manager->rules.clock = clock;
}

bool ga_queues_are_watched(void) {
  return manager_count > 0;
}

// The other rules are offload_manager()'s defaults. With no deadline to miss, waiting for the queue
// is no reason to leave the GPU.
static ga_manager *manager_of(const ga_offload *offload) {
  static ga_manager automatic;
  if (automatic.rules.retry_blocks == 0) {
    automatic.rules = (ga_offload_rules){
        .budget = INFINITY, .size_threshold = 65536, .max_queue = INFINITY, .retry_blocks = 64};
  }
  return offload->manager ? offload->manager : &automatic;
}

// Stalls are forgotten after a quiet spell. If they had closed the GPU, it is on probation: it may
// stall once while it warms up, but not twice.
void ga_manager_begin_block(ga_manager *manager) {
  const ga_offload_rules *rules = &manager->rules;
  manager->block++;
  manager->spent = 0;
  if ((double)(manager->block - manager->stall_block) > rules->retry_blocks) {
    manager->stalls = manager->stalls > rules->max_stalls ? fmax(rules->max_stalls - 1, 0) : 0;
    manager->stall_block = manager->block;
  }
}

int64_t ga_manager_log_length(const ga_manager *manager) {
  return ga_smaller(manager->logged, manager->rules.log_size);
}

const ga_decision *ga_manager_log_entry(const ga_manager *manager, int64_t i) {
  const int64_t dropped = manager->logged - ga_manager_log_length(manager);
  return &manager->log[(dropped + i) % manager->rules.log_size];
}

ga_status ga_offload_clock(const ga_offload *offload, double *seconds) {
  void *clock = manager_of(offload)->rules.clock;
  if (clock) {
    return ga_host_read_clock(clock, seconds);
  }
  *seconds = ga_seconds();
  return GA_OK;
}

// ---- The rules ----

// Before it is measured, a GPU is taken to need no time.
static double gpu_estimate(const ga_history *history) {
  return fmax(history->paths[GA_GPU_PATH].estimate, 0);
}

// Size only stands in for a speed that is not yet known, so a slower GPU gets nothing for it.
static double score_of(const ga_manager *manager, const ga_history *history,
                       const ga_decision *decision, bool has_gpu) {
  const double cpu = history->paths[GA_CPU_PATH].estimate;
  const double gpu = history->paths[GA_GPU_PATH].estimate;
  const double size = gpu > cpu ? 0 : fmin(decision->work / manager->rules.size_threshold, 1);
  const double saving = gpu < cpu ? 1 - gpu / cpu : 0;
  const bool has_room = decision->remaining > BUDGET_MARGIN * gpu_estimate(history);
  return SIZE_WEIGHT * size + AVAILABILITY_WEIGHT * has_gpu + LATENCY_WEIGHT * saving +
         BUDGET_WEIGHT * has_room;
}

static ga_reason device_trouble(const ga_manager *manager, const ga_decision *decision) {
  if (decision->queue_depth > manager->rules.max_queue) {
    return GA_QUEUE_DEEP;
  }
  return manager->stalls > manager->rules.max_stalls ? GA_STALLED : GA_NO_REASON;
}

static ga_reason verdict(const ga_manager *manager, const ga_history *history,
                         const ga_decision *decision) {
  if (decision->score < GPU_SCORE) {
    return GA_LOW_SCORE;
  }
  const ga_reason trouble = device_trouble(manager, decision);
  if (trouble != GA_NO_REASON) {
    return trouble;
  }
  return gpu_estimate(history) > decision->remaining ? GA_OVER_BUDGET : GA_NO_REASON;
}

// ---- Trials of the path not taken ----

static bool may_try(const ga_manager *manager, const ga_history *history,
                    const ga_decision *decision, ga_path path) {
  if (path == GA_CPU_PATH) {
    // While the GPU meets the deadline, a CPU that is known to miss it is not worth a gap in the
    // output. Its first run does not tell.
    const bool misses = history->paths[GA_CPU_PATH].estimate > manager->rules.budget;
    return !misses || history->repeats == GA_CPU_PATH;
  }
  return decision->work >= LEAST_SHARE_TO_TRY * manager->rules.size_threshold &&
         decision->remaining > 0 && device_trouble(manager, decision) == GA_NO_REASON;
}

static bool trial_is_due(const ga_manager *manager, const ga_samples *taken,
                         const ga_samples *other) {
  const bool has_deadline = ga_is_finite(manager->rules.budget);
  const bool never_tried = other->last_taken == 0;
  if (never_tried && (has_deadline || taken->estimate <= QUICK_RUN)) {
    return taken->count >= 2;
  }
  const double behind = never_tried ? GA_INFINITY : other->estimate / taken->estimate;
  const double delay = has_deadline ? 1 : fmin(fmax(behind / 4, 1), MOST_DELAY);
  return (double)(taken->last_taken - other->last_taken) >= delay * manager->rules.retry_blocks;
}

// A path's first run after a rest pays for kernels, plans and uploads. So a trial is a pair of
// runs, which replace its samples, and so is a GPU's first use.
static void choose_path(const ga_manager *manager, ga_history *history, ga_decision *decision) {
  decision->reason = verdict(manager, history, decision);
  const ga_path ruled = decision->reason == GA_NO_REASON ? GA_GPU_PATH : GA_CPU_PATH;
  const ga_path other = ruled == GA_GPU_PATH ? GA_CPU_PATH : GA_GPU_PATH;
  const bool is_second = history->repeats != GA_NO_PATH;
  const bool wanted = is_second
                          ? history->repeats == other
                          : trial_is_due(manager, &history->paths[ruled], &history->paths[other]);
  decision->trial = wanted && may_try(manager, history, decision, other);
  const ga_path path = decision->trial ? other : ruled;
  if (decision->trial) {
    decision->reason = path == GA_GPU_PATH ? GA_NO_REASON : GA_LOW_SCORE;
  }
  ga_samples *samples = &history->paths[path];
  const bool is_first = decision->trial || (path == GA_GPU_PATH && samples->last_taken == 0);
  history->repeats = is_first && !is_second ? path : GA_NO_PATH;
  samples->last_taken = ++history->calls;
}

ga_decision ga_offload_decide(const ga_offload *offload, ga_device *device, ga_reason reason,
                              bool pinned) {
  ga_manager *manager = manager_of(offload);
  if (manager->block == 0 || ga_node_ran_in(&manager->latencies, offload->node, manager->block)) {
    ga_manager_begin_block(manager);
  }
  ga_history *history = ga_history_of(&manager->latencies, offload->node, offload->work);
  history->last_block = manager->block;
  const bool has_gpu = !ga_is_cpu(device);
  ga_decision decision = {.block = manager->block,
                          .node = offload->node,
                          .work = offload->work,
                          .remaining = manager->rules.budget - manager->spent,
                          .reason = reason};
  if (has_gpu && offload->manager && ga_check_reachable(device) == GA_OK) {
    decision.queue_depth = device->backend->queue_depth(device);
  }
  decision.score = score_of(manager, history, &decision, has_gpu);
  if (has_gpu && !pinned) {
    choose_path(manager, history, &decision);
  }
  return decision;
}

void ga_offload_record(const ga_offload *offload, const ga_decision *decision, bool used_gpu,
                       bool comparable) {
  ga_manager *manager = manager_of(offload);
  manager->spent += decision->seconds;
  if (used_gpu && decision->seconds > manager->rules.budget) {
    manager->stalls++;
    manager->stall_block = manager->block;
  }
  if (comparable) {
    ga_history *history = ga_history_of(&manager->latencies, offload->node, offload->work);
    const ga_path path = used_gpu ? GA_GPU_PATH : GA_CPU_PATH;
    if (history->repeats == path) {
      ga_samples_clear(&history->paths[path]);
    }
    ga_samples_add(&history->paths[path], decision->seconds);
  }
  if (manager->rules.log_size > 0) {
    manager->log[manager->logged++ % manager->rules.log_size] = *decision;
  }
}
