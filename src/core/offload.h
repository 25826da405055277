// Decides between the CPU and a GPU for work whose data is on the host, and learns from how long
// each took. Only the router calls it. `?offload_manager` gives the rules.
#ifndef GA_CORE_OFFLOAD_H
#define GA_CORE_OFFLOAD_H

#include "core/device.h"

typedef struct {
  double budget; // usable seconds in a block; infinite where there is no deadline
  double size_threshold;
  double max_queue;
  double max_stalls;
  double retry_blocks;
  int64_t log_size;
  void *clock; // for ga_host_read_clock(), or null for the system's
} ga_offload_rules;

typedef struct ga_manager ga_manager;

// What an operation says of itself, if it may be scheduled.
typedef struct {
  ga_manager *manager; // null for the one that serves `backend = "auto"`
  uint64_t node;       // not 0; latencies are kept by node and size
  double work;         // in units of about 10 ns on a CPU, which is what one point of an FFT takes
} ga_offload;

typedef struct {
  int64_t block;
  uint64_t node;
  double work;
  double score;
  double remaining; // of the budget, when the node asked
  double seconds;
  int queue_depth;
  ga_reason reason; // none for the GPU
  bool trial;       // whether the rules were overruled, to measure this path
} ga_decision;

// Null if memory has run out.
ga_manager *ga_manager_new(ga_offload_rules rules);
void ga_manager_free(ga_manager *manager);
void ga_manager_set_clock(ga_manager *manager, void *clock);
void ga_manager_begin_block(ga_manager *manager);

// The decisions that are kept, the oldest first.
int64_t ga_manager_log_length(const ga_manager *manager);
const ga_decision *ga_manager_log_entry(const ga_manager *manager, int64_t i);

// Whether any manager needs GPUs to count their queued operations.
bool ga_queues_are_watched(void);

// `device` is where the work would otherwise run, for `reason`. With `pinned` it runs there
// whatever the score, and only counts against the budget.
ga_decision ga_offload_decide(const ga_offload *offload, ga_device *device, ga_reason reason,
                              bool pinned);

ga_status ga_offload_clock(const ga_offload *offload, double *seconds);

// After the work. `comparable` says that it ran on the chosen path alone, from and to the host.
void ga_offload_record(const ga_offload *offload, const ga_decision *decision, bool used_gpu,
                       bool comparable);

#endif
