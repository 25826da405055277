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

void ga_event_record(ga_event event, bool host_read) {
  if (!host_read) {
    ga_read_epoch++;
  }
  if (!ga_tracing()) {
    return;
  }
  if (event_count == capacity) {
    ga_event *grown = realloc(events, (2 * capacity + 64) * sizeof *events);
    if (!grown) {
      dropped = true;
      return;
    }
    events = grown;
    capacity = 2 * capacity + 64;
  }
  event.seconds = fmax(unclaimed_seconds() - event.seconds, 0);
  recorded_seconds += event.seconds;
  events[event_count++] = event;
}
