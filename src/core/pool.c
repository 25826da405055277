#include "core/pool.h"

#include <stdlib.h>

#include "core/backend.h"
#include "core/host.h"

#define MEGABYTE ((size_t)1 << 20)

// A minor collection costs about 1.5 ms, as much as writing 30 MB. This much garbage between two
// of them keeps that cost small, and twice this much is the most that a loop leaves lying about.
#define LEAST_SLACK (160 * MEGABYTE)

// In the same time a GPU writes gigabytes, so there this part of the free memory may be garbage.
#define PART_OF_SPARE 16

// Small arrays never add up to the slack, but each holds a block that is slow to get from a driver.
#define BUFFER_SLACK 8192

// A buffer of a pool, with its places while it is free.
typedef struct ga_block {
  ga_buffer buffer;
  LIST_ENTRY(ga_block) by_size;
  TAILQ_ENTRY(ga_block) by_age;
} ga_block;

uint64_t ga_full_collections;

static size_t smaller_size(size_t a, size_t b) {
  return a < b ? a : b;
}

static size_t larger_size(size_t a, size_t b) {
  return a > b ? a : b;
}

// Rounds up by at most an eighth, so that arrays of nearly one size share blocks.
static size_t capacity_for(size_t bytes) {
  size_t step = 16;
  while (step * 16 <= bytes && step < 32 * MEGABYTE) {
    step *= 2;
  }
  return (larger_size(bytes, 1) + step - 1) / step * step;
}

// How many bytes of garbage may gather before a collection.
static size_t slack_of(const ga_device *device) {
  const ga_pool *pool = &device->pool;
  const size_t by_request = pool->large_request * (size_t)device->backend->dead_arrays;
  const size_t least = larger_size(pool->spare / PART_OF_SPARE, LEAST_SLACK);
  const size_t wanted = larger_size(larger_size(by_request, pool->after_full / 4), least);
  return smaller_size(wanted, larger_size(device->memory / 12, pool->spare / 4));
}

// Other processes share a GPU, so this is asked again at each collection.
static void look_at_spare(ga_device *device) {
  if (device->backend->free_memory) {
    device->pool.spare = device->backend->free_memory(device) + device->pool.cached;
  }
  device->pool.knows_spare = true;
}

// ---- The cache of free blocks ----

static void cache(ga_pool *pool, ga_block *block) {
  if (pool->cached == 0) {
    TAILQ_INIT(&pool->ages);
  }
  LIST_INSERT_HEAD(&pool->cache[block->buffer.capacity % GA_CACHE_LISTS], block, by_size);
  TAILQ_INSERT_HEAD(&pool->ages, block, by_age);
  pool->cached += block->buffer.capacity;
}

static ga_buffer *uncache(ga_pool *pool, ga_block *block) {
  LIST_REMOVE(block, by_size);
  TAILQ_REMOVE(&pool->ages, block, by_age);
  pool->cached -= block->buffer.capacity;
  return &block->buffer;
}

static ga_buffer *take_cached(ga_pool *pool, size_t capacity) {
  ga_block *block = LIST_FIRST(&pool->cache[capacity % GA_CACHE_LISTS]);
  while (block && block->buffer.capacity != capacity) {
    block = LIST_NEXT(block, by_size);
  }
  return block ? uncache(pool, block) : NULL;
}

// A forked child runs its parent's finalizers, and must leave the parent's GPU alone.
static bool may_touch(const ga_device *device) {
  return ga_is_cpu(device) || !(ga_forked() || device->lost);
}

static void destroy(ga_buffer *buffer) {
  ga_device *device = buffer->device;
  if (may_touch(device)) {
    device->backend->release(device, buffer->view.data, buffer->capacity);
  }
  free(buffer);
}

void ga_pool_trim(ga_device *device, size_t keep) {
  ga_pool *pool = &device->pool;
  // The list is made with its first block.
  ga_block *oldest = pool->cached > 0 ? TAILQ_LAST(&pool->ages, ga_aged_blocks) : NULL;
  while (oldest && pool->cached > keep) {
    ga_block *next = TAILQ_PREV(oldest, ga_aged_blocks, by_age);
    destroy(uncache(pool, oldest));
    oldest = next;
  }
}

void ga_pool_empty(ga_device *device) {
  ga_pool_trim(device, 0);
  if (device->backend->trim && may_touch(device)) {
    device->backend->trim(device);
  }
}

// ---- Collections ----

static ga_status collect(ga_device *device, bool full) {
  ga_pool *pool = &device->pool;
  GA_TRY(ga_host_collect(full));
  look_at_spare(device);
  pool->after_minor = pool->in_use;
  pool->buffers_after_minor = pool->live_buffers;
  if (full) {
    pool->after_full = pool->in_use;
    ga_full_collections++;
  }
  return GA_OK;
}

// Collects if enough garbage may have gathered. An array that is alive during a minor collection
// is freed only by a fuller one, which is 25 times dearer and so waits for a second slack.
static ga_status collect_if_due(ga_device *device, size_t bytes) {
  ga_pool *pool = &device->pool;
  if (!pool->knows_spare) {
    look_at_spare(device);
  }
  const size_t slack = slack_of(device);
  const bool many = pool->live_buffers > pool->buffers_after_minor + BUFFER_SLACK;
  if (!many && pool->in_use + bytes <= pool->after_minor + slack) {
    return GA_OK;
  }
  GA_TRY(collect(device, false));
  if (pool->in_use + bytes > pool->after_full + slack) {
    GA_TRY(collect(device, true));
  }
  pool->large_request = larger_size(pool->large_request / 2, bytes);
  return GA_OK;
}

// ---- Allocation ----

static ga_status allocate_fresh(ga_device *device, size_t capacity, ga_buffer **buffer) {
  void *data = NULL;
  GA_TRY(device->backend->allocate(device, capacity, &data));
  ga_block *block = malloc(sizeof *block);
  if (!block) {
    device->backend->release(device, data, capacity);
    return GA_NO_MEMORY;
  }
  block->buffer = (ga_buffer){.view = {.data = data}, .device = device, .capacity = capacity};
  *buffer = &block->buffer;
  return GA_OK;
}

// A cached block, or else a new one for which the cache makes room.
static ga_status find_block(ga_device *device, size_t bytes, size_t limit, ga_buffer **buffer) {
  ga_pool *pool = &device->pool;
  const size_t needed = pool->in_use + bytes;
  if (needed > limit) {
    return GA_NO_MEMORY;
  }
  *buffer = take_cached(pool, capacity_for(bytes));
  if (*buffer) {
    return GA_OK;
  }
  const size_t footprint = smaller_size(limit, pool->after_full + 2 * slack_of(device));
  ga_pool_trim(device, footprint > needed ? footprint - needed : 0);
  return allocate_fresh(device, capacity_for(bytes), buffer);
}

// Tries each remedy in turn, the cheapest first.
static ga_status obtain_block(ga_device *device, size_t bytes, size_t limit, ga_buffer **buffer) {
  ga_pool *pool = &device->pool;
  *buffer = pool->in_use + bytes <= limit ? take_cached(pool, capacity_for(bytes)) : NULL;
  if (*buffer) {
    return GA_OK;
  }
  GA_TRY(collect_if_due(device, bytes));
  ga_status status = find_block(device, bytes, limit, buffer);
  for (int remedy = 0; remedy < 3 && status == GA_NO_MEMORY; remedy++) {
    if (remedy < 2) {
      GA_TRY(collect(device, remedy == 1));
    } else {
      ga_pool_empty(device);
    }
    status = find_block(device, bytes, limit, buffer);
  }
  return status;
}

ga_status ga_buffer_allocate(ga_device *device, ga_dtype dtype, int64_t length, double limit,
                             ga_buffer **buffer) {
  ga_pool *pool = &device->pool;
  const size_t bytes = ga_bytes(dtype, length);
  const bool user_limited = limit < (double)device->memory;
  const size_t most = user_limited ? (size_t)limit : device->memory;
  ga_status status = GA_NO_MEMORY;
  if (bytes <= most) {
    pool->large_request = larger_size(pool->large_request, bytes);
    status = obtain_block(device, bytes, most, buffer);
  }
  if (status == GA_NO_MEMORY) {
    return ga_fail(status, "cannot allocate %.1f MB on %s: arrays hold %.1f MB of %s %.1f MB",
                   (double)bytes / 1e6, device->name, (double)pool->in_use / 1e6,
                   user_limited ? "a `memory_limit` of" : "its", (double)most / 1e6);
  }
  GA_TRY(status);
  (*buffer)->view.dtype = dtype;
  (*buffer)->view.length = length;
  (*buffer)->references = 1;
  pool->in_use += bytes;
  pool->live_buffers++;
  pool->peak = larger_size(pool->peak, pool->in_use);
  return GA_OK;
}

ga_buffer *ga_buffer_retain(ga_buffer *buffer) {
  buffer->references++;
  return buffer;
}

void ga_buffer_release(ga_buffer *buffer) {
  if (!buffer || --buffer->references > 0) {
    return;
  }
  ga_pool *pool = &buffer->device->pool;
  pool->in_use -= ga_bytes(buffer->view.dtype, buffer->view.length);
  pool->live_buffers--;
  pool->after_minor = smaller_size(pool->after_minor, pool->in_use);
  pool->after_full = smaller_size(pool->after_full, pool->in_use);
  pool->buffers_after_minor = ga_smaller(pool->buffers_after_minor, pool->live_buffers);
  ga_device *device = buffer->device;
  const size_t room =
      smaller_size(2 * slack_of(device), pool->cache_limit ? pool->cache_limit : SIZE_MAX);
  if (buffer->capacity > room) {
    destroy(buffer);
    return;
  }
  // What the program has just let go is more likely to be wanted than what has lain unused.
  cache(pool, (ga_block *)buffer);
  ga_pool_trim(device, room);
}
