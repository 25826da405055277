// The one place that chooses a device for an operation, falls back to the CPU, and records both.
#ifndef GA_CORE_ROUTER_H
#define GA_CORE_ROUTER_H

#include "core/job.h"
#include "core/offload.h"
#include "core/trace.h"

typedef enum {
  GA_COMPUTES,
  GA_SETTLES,   // computes what an earlier call left pending, under the options of that call
  GA_DELEGATES, // calls a user's function, whose own operations are the ones to trace
  GA_READS,     // hands elements to R on request: never a fallback, and never tried again
  GA_HOST_READS // the same, for code that does not know of gpuarray
} ga_purpose;

typedef struct {
  ga_device *device;
  ga_reason reason;
  bool pinned; // by an array, a model or an argument
} ga_placement;

typedef struct {
  const char *name;   // a string constant, for the trace
  const char *family; // of the route label
  ga_purpose purpose;
  ga_device *device;   // null to follow the operands
  ga_device *home;     // a model's device, for operands that are not on a GPU; or null
  ga_placement placed; // if it has a device, what ga_choose_place() chose earlier
  ga_row row;          // of the trace, if it has one already
  ga_offload offload;  // for work on host data that a manager may place; otherwise zeros
  ga_reserve *reserve; // or null
  ga_operand *operands;
  int operand_count;

  // Does the work on the job's device. It may be run twice, and changes no input unless it
  // succeeds.
  ga_status (*task)(ga_job *job, void *plan);
  void *plan;

  // Set by ga_run(): the GA_FLAG_* bits raised, where it ran, and its pass in the trace.
  uint32_t flags;
  ga_route route;
  int64_t pass;
} ga_operation;

// Where it would run. No operand is computed.
ga_status ga_choose_place(const ga_operation *operation, ga_placement *where);

// Whether work there may be left for later, which no option would then notice.
bool ga_may_defer(ga_placement where);

// `result` gets the task's result and route. It may be null if there is none.
ga_status ga_run(ga_operation *operation, ga_array *result);

typedef struct {
  const char *name;
  const char *family;
  ga_status (*task)(ga_job *job, void *plan);
  void *plan;
} ga_work;

// ga_run() for a computation that follows its operands. `flags` may be null.
ga_status ga_perform(ga_work work, ga_operand *operands, int count, ga_array *result,
                     uint32_t *flags);

// Records a computation on CPU arrays, of which `first` is the first, that the caller will do
// itself. False if it must go through ga_run(), for a trace, a policy or a limit to see it.
bool ga_route_unwatched(const ga_buffer *first, const char *family, ga_route *route);

// The times that a GPU has failed an operation, and the reason for the last.
typedef struct {
  uint64_t count;
  ga_reason latest;
} ga_failures;

extern ga_failures ga_device_failures;

// Where new arrays go, and if that is the CPU, why.
ga_device *ga_default_device(ga_reason *reason);

#endif
