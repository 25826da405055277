// How everything below the R glue reports failure: a status, and a message kept for the last one.
#ifndef GA_BASE_STATUS_H
#define GA_BASE_STATUS_H

typedef enum {
  GA_OK,
  GA_BAD_ARGUMENT,
  GA_BAD_TYPE,
  GA_BAD_DTYPE,
  GA_BAD_SHAPE,
  GA_BAD_SUBSCRIPT,
  GA_BAD_FORMAT,
  GA_BAD_DEVICE,
  GA_BAD_KERNEL,
  GA_FREED,
  GA_PAST_LIMIT,
  GA_SINGULAR,
  GA_NO_MEMORY,
  GA_UNSUPPORTED, // the device could not run this, and is still usable
  GA_LOST,        // the device is unusable until the process restarts
  GA_UNWINDING    // R is leaving the call: an interrupt, or a handler that exits
} ga_status;

// Records a printf-style message and gives `status`. For the main thread only. It is a macro so
// that the compiler and the analyser can see which status comes back.
#define ga_fail(status, ...) (ga_set_message(__VA_ARGS__), (ga_status)(status))

void ga_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *ga_message(void);

// Returns a failure to the caller. Nothing leaks, because jobs own what they allocate.
#define GA_TRY(call)                                                                               \
  do {                                                                                             \
    const ga_status try_status = (call);                                                           \
    if (try_status != GA_OK) {                                                                     \
      return try_status;                                                                           \
    }                                                                                              \
  } while (0)

#define GA_MESSAGE_SIZE 1024
#define GA_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
