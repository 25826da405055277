// Where an operation ran, and why.
#ifndef GA_BASE_ROUTE_H
#define GA_BASE_ROUTE_H

#include <stdbool.h>
#include <stdint.h>

// Each value is the number in its code, FB001 to FB009.
typedef enum {
  GA_NO_REASON = 0,
  GA_NO_GPU = 1,
  GA_LOW_SCORE = 2,
  GA_QUEUE_DEEP = 3,
  GA_STALLED = 4,
  GA_OVER_BUDGET = 5,
  GA_DEVICE_FULL = 6,
  GA_NOT_ON_DEVICE = 7,
  GA_DEVICE_LOST = 8,
  GA_USER_CHOICE = 9
} ga_reason;

static inline bool ga_is_device_failure(ga_reason reason) {
  return reason >= GA_DEVICE_FULL && reason <= GA_DEVICE_LOST;
}

// The label is "<place>_<family>". Both are string constants.
typedef struct {
  const char *place;
  const char *family;
  ga_reason reason;
  uint64_t promise; // if not 0, a GPU is yet to do the work: see ga_keep_promise()
} ga_route;

#endif
