// The interpreter of elementwise programs, which runs them over tiles that stay in the first-level
// cache.
#ifndef GA_CPU_MAP_H
#define GA_CPU_MAP_H

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/cpu.h"

#define GA_TILE 256

// Returns the primitive's flag if it is raised. `operands` has GA_MAX_ARITY places.
typedef uint32_t (*ga_tile_loop)(void *restrict to, const void *const *operands, int count);

extern const ga_tile_loop ga_tile_loops[GA_PRIMITIVE_COUNT];

// Two steps at once: the first of `a` and `b`, and the second of that and `c`. False if a result is
// missing. The steps must then be done apart, since a compiler may swap the operands of a sum, and
// their order decides between NA and NaN.
typedef bool (*ga_pair_loop)(double *restrict to, const double *a, const double *b, const double *c,
                             int count);

// Null unless there is one for these nodes, of which the second reads the first.
ga_pair_loop ga_pair_loop_for(const ga_node *nodes, int first, int second);

#define GA_MOST_PREFETCHED 8

// How a program is to be run.
typedef struct {
  const ga_program *program;
  int64_t cost; // of an element, in additions
  int tile_count;
  size_t tile_bytes;
  int16_t tile_of[GA_MAX_NODES];
  bool is_uniform[GA_MAX_NODES]; // it has one value for every element, and is computed once
  bool is_serial[GA_MAX_NODES];  // it is computed an element at a time
  bool has_serial;
  int16_t steps[GA_MAX_NODES]; // the nodes that are neither
  int16_t step_of[GA_MAX_NODES];
  int step_count;
  int16_t partner[GA_MAX_NODES]; // the node that this one computes along the way, or GA_NO_NODE
  ga_pair_loop pairs[GA_MAX_NODES];
  int streamed[GA_MOST_PREFETCHED]; // inputs to prefetch
  int streamed_count;
  const ga_selection *paced_by; // a layout at whose runs' ends the tiles end, or null

  // One element of a loop can take any time, so the calling thread lets R interrupt inside it.
  pthread_t caller;
  double checked;
  _Atomic ga_status status;
} ga_schedule;

// Only a caller that can use ga_run_serially() `allows_serial` nodes.
void ga_make_schedule(const ga_program *program, int64_t length, bool allows_serial,
                      ga_schedule *plan);

// Any thread may ask, and should not do so more often than every few microseconds.
bool ga_should_stop(ga_schedule *plan);

// One thread's place in a program.
typedef struct {
  ga_schedule *plan;
  unsigned char *tiles;
  const void **values; // each node's elements in the present tile
  uint32_t flags;
  int64_t skip_from; // the elements from here are not needed next,
  int64_t skip_to;   // but those from here are
} ga_runner;

// Declares a runner, with its tiles on the stack, for a stretch of at most `length` elements.
#define GA_RUNNER(name, schedule, length)                                                          \
  _Alignas(64) unsigned char name##_tiles[(schedule)->tile_count * (schedule)->tile_bytes];        \
  const void *name##_values[GA_MAX_NODES];                                                         \
  ga_runner name = {schedule, name##_tiles, name##_values, 0, 0, 0};                               \
  ga_start_runner(&(name), length)

void ga_start_runner(ga_runner *runner, int64_t length);

// Computes one tile of the nodes that are not serial. The last may be put in `out`, unless that is
// null.
void ga_run_tile(ga_runner *runner, int64_t start, int count, void *out);

// Writes the elements from `begin` up to `end` to the start of `to`.
void ga_run_stretch(ga_runner *runner, int64_t begin, int64_t end, void *to);

// For a program that has serial nodes.
ga_status ga_run_serially(ga_job *job, ga_schedule *plan, ga_view result);

#endif
