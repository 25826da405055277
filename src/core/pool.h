// Reference-counted buffers, from a pool for each device. R's collector cannot see them, so the
// pool counts their bytes and asks for collections itself.
#ifndef GA_CORE_POOL_H
#define GA_CORE_POOL_H

#include <sys/queue.h>

#include "base/dtype.h"
#include "base/route.h"

typedef struct ga_device ga_device;

typedef struct ga_buffer {
  ga_view view;
  ga_device *device;
  ga_reason reason; // why it is not on a GPU; work on it inherits this
  int64_t references;
  size_t capacity;
} ga_buffer;

#define GA_CACHE_LISTS 251

typedef struct {
  size_t in_use;
  size_t cached;
  size_t peak;
  int64_t live_buffers;

  // The least in use since each kind of collection: an estimate of what is really alive.
  size_t after_minor;
  size_t after_full;
  int64_t buffers_after_minor;

  size_t spare; // what a GPU had free at the last collection, with what was cached
  bool knows_spare;

  size_t large_request; // the largest of late
  size_t cache_limit;   // on `cached`, besides the pool's own; 0 for none

  // The free blocks, the latest first.
  LIST_HEAD(ga_sized_blocks, ga_block) cache[GA_CACHE_LISTS];
  TAILQ_HEAD(ga_aged_blocks, ga_block) ages;
} ga_pool;

// How many full collections the pools have asked for.
extern uint64_t ga_full_collections;

// Gives a buffer with one reference, keeping the device's pool within `limit` bytes.
ga_status ga_buffer_allocate(ga_device *device, ga_dtype dtype, int64_t length, double limit,
                             ga_buffer **buffer);
ga_buffer *ga_buffer_retain(ga_buffer *buffer);
void ga_buffer_release(ga_buffer *buffer);

// Returns cached blocks to the system, the longest unused first, until at most `keep` bytes are
// left.
void ga_pool_trim(ga_device *device, size_t keep);

// Returns them all, and what the driver keeps too.
void ga_pool_empty(ga_device *device);

#endif
