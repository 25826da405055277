// The log of operations that gpu_trace() reads. Traces may nest.
#ifndef GA_CORE_TRACE_H
#define GA_CORE_TRACE_H

#include <stddef.h>

#include "base/route.h"
#include "shared/base.h"

typedef struct {
  const char *name;
  ga_route route;
  double bytes_to_device;
  double bytes_to_host;
  double seconds;   // less those of any operation inside it
  int64_t elements; // how many it worked on
  int call;         // the host's number for the user's call
  int64_t pass;     // which pass over the data did the work, or 0 until one has
} ga_event;

// Names an event of the present trace, or none if it is all zeros or the trace has ended.
typedef struct {
  uint64_t trace;
  size_t event;
} ga_row;

bool ga_tracing(void);

// Returns the number of the new trace's first event.
size_t ga_trace_begin(void);
void ga_trace_end(void);

// While paused, nothing is recorded. Returns the old state.
bool ga_trace_pause(bool pause);

// Null if memory ran out and events were dropped.
const ga_event *ga_trace_events(size_t *count);

ga_event ga_event_start(const char *name);

// Adds a pass to the trace, or if `row` is still in it, to that. Gives the pass's number.
int64_t ga_event_record(ga_event event, bool host_read, ga_row row);

// Adds an operation that a later pass will do.
ga_row ga_event_defer(ga_event event);

// Says which pass did the row's work and where, unless an earlier one has.
void ga_event_absorb(ga_row row, int64_t pass, ga_route route);

// R reads an array element by element, and that is one `host_read`. Reads count as the same one
// until the epoch changes, which any other operation makes it do.
extern uint64_t ga_read_epoch;

double ga_seconds(void);

#endif
