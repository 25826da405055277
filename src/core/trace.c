#include "core/trace.h"

#include <stdlib.h>
#include <time.h>

uint64_t ga_read_epoch = 1;

static int depth;
static ga_event *events;
static size_t event_count;
static size_t capacity;
static bool dropped;
static bool paused;
static double recorded_seconds;
static uint64_t trace_number = 1;
static int64_t passes;

double ga_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool ga_tracing(void) {
  return depth > 0 && !paused;
}

bool ga_trace_pause(bool pause) {
  const bool old = paused;
  paused = pause;
  return old;
}

size_t ga_trace_begin(void) {
  depth++;
  ga_read_epoch++;
  return event_count;
}

void ga_trace_end(void) {
  if (--depth == 0) {
    free(events);
    events = NULL;
    event_count = 0;
    capacity = 0;
    dropped = false;
    trace_number++;
  }
}

const ga_event *ga_trace_events(size_t *count) {
  static const ga_event none = {0};
  *count = event_count;
  if (dropped) {
    return NULL;
  }
  return events ? events : &none;
}

// This clock leaves out what events have claimed, so that no time is counted twice.
static double unclaimed_seconds(void) {
  return ga_seconds() - recorded_seconds;
}

ga_event ga_event_start(const char *name) {
  return (ga_event){.name = name, .seconds = ga_tracing() ? unclaimed_seconds() : 0};
}

static ga_row append(ga_event event) {
  if (event_count == capacity) {
    ga_event *grown = realloc(events, (2 * capacity + 64) * sizeof *events);
    if (!grown) {
      dropped = true;
      return (ga_row){0};
    }
    events = grown;
    capacity = 2 * capacity + 64;
  }
  events[event_count] = event;
  return (ga_row){trace_number, event_count++};
}

int64_t ga_event_record(ga_event event, bool host_read, ga_row row) {
  if (!host_read) {
    ga_read_epoch++;
  }
  if (!ga_tracing()) {
    return 0;
  }
  event.seconds = fmax(unclaimed_seconds() - event.seconds, 0);
  event.pass = ++passes;
  recorded_seconds += event.seconds;
  if (row.trace != trace_number) {
    append(event);
    return event.pass;
  }
  ga_event *earlier = &events[row.event];
  earlier->seconds += event.seconds;
  earlier->bytes_to_device += event.bytes_to_device;
  earlier->bytes_to_host += event.bytes_to_host;
  ga_event_absorb(row, event.pass, event.route);
  return event.pass;
}

ga_row ga_event_defer(ga_event event) {
  ga_read_epoch++;
  return ga_tracing() ? append(event) : (ga_row){0};
}

// A failure is shown even in a later pass, since the value is then on the CPU.
void ga_event_absorb(ga_row row, int64_t pass, ga_route route) {
  ga_event *event = row.trace == trace_number ? &events[row.event] : NULL;
  if (event && (event->pass == 0 || ga_is_device_failure(route.reason))) {
    event->pass = pass;
    event->route.place = route.place;
    event->route.reason = route.reason;
  }
}
