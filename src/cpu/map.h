// The interpreter of elementwise programs, which runs them over tiles that stay in the first-level
// cache.
#ifndef GA_CPU_MAP_H
#define GA_CPU_MAP_H

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/lanes.h"
#include "cpu/segment.h"

#define GA_TILE 256

// A loop holds one primitive, so fusing its multiplications and additions cannot make a fused
// expression differ from its steps. It makes exp and log a third faster.
#if defined(__GNUC__) && !defined(__clang__)
#define GA_CONTRACTED                                                                              \
  __attribute__((optimize("fp-contract=fast", "no-math-errno", "no-trapping-math", "unroll-loops")))
#else
#define GA_CONTRACTED
#endif

// Returns those of the primitive's flags that are raised. `operands` has GA_MAX_ARITY places.
typedef uint32_t (*ga_tile_loop)(void *restrict to, const void *const *operands, int count);

extern const ga_tile_loop ga_tile_loops[GA_PRIMITIVE_COUNT];

#define GA_MOST_SEGMENTS 32

typedef struct {
  ga_segment_loop loop; // may be null
  int first_step;
  int end_step;
} ga_segment;

#define GA_MOST_PREFETCHED 8

// What becomes of the elements. Only those that are stored can come from serial nodes.
typedef enum { GA_STORED, GA_SUMMED, GA_REDUCED } ga_fate;

// How a program is to be run.
typedef struct {
  const ga_program *program;
  ga_fate fate;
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
  ga_segment segments[GA_MOST_SEGMENTS];
  int segment_count;
  ga_segment_loop summing_loop;     // of a last segment that gives the result, or null
  int16_t segment_at[GA_MAX_NODES]; // the one that begins with this node, or -1
  int streamed[GA_MOST_PREFETCHED]; // inputs to prefetch
  int streamed_count;
  const ga_selection *paced_by; // a layout at whose runs' ends the tiles end, or null

  // One element of a loop can take any time, so the calling thread lets R interrupt inside it.
  pthread_t caller;
  double checked;
  _Atomic ga_status status;
} ga_schedule;

void ga_make_schedule(const ga_program *program, int64_t length, ga_fate fate, ga_schedule *plan);

// Any thread may ask, and should not do so more often than every few microseconds.
bool ga_should_stop(ga_schedule *plan);

// One thread's place in a program.
typedef struct {
  ga_schedule *plan;
  unsigned char *tiles;
  const void **values; // each node's elements in the present tile
  uint32_t flags;
  int rest;          // segments to do step by step, since one has met a missing value
  void *stream_to;   // where the last node's tile may be written past the caches, or null
  int64_t skip_from; // the elements from here are not needed next,
  int64_t skip_to;   // but those from here are
} ga_runner;

// Declares a runner, with its tiles on the stack, for a stretch of at most `length` elements.
#define GA_RUNNER(name, schedule, length)                                                          \
  _Alignas(64) unsigned char name##_tiles[(schedule)->tile_count * (schedule)->tile_bytes];        \
  const void *name##_values[GA_MAX_NODES];                                                         \
  ga_runner name = {.plan = (schedule), .tiles = name##_tiles, .values = name##_values};           \
  ga_start_runner(&(name), length)

void ga_start_runner(ga_runner *runner, int64_t length);

// Computes one tile of the nodes that are not serial. The last may be put in `out`, unless that is
// null.
void ga_run_tile(ga_runner *runner, int64_t start, int count, void *out);

// Writes the elements from `begin` up to `end` to the start of `to`.
void ga_run_stretch(ga_runner *runner, int64_t begin, int64_t end, void *to);

// Adds those elements to `lanes`, for a plan with a summing loop. With a `period`,
// which is GA_JOINED_LANES or 0, they go round that many. False if it cannot, and the lanes are
// then spoiled.
bool ga_sum_stretch(ga_runner *runner, int64_t begin, int64_t end, ga_lanes *lanes, int period);

// For a program that has serial nodes.
ga_status ga_run_serially(ga_job *job, ga_schedule *plan, ga_view result);

#endif
