// The CPU as a device: its memory and its table of operations.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cpu/cpu.h"

#define CACHE_LINE 64
#define HUGE_PAGE ((size_t)2 << 20)

// From here up a result would push its own inputs out of a typical last-level cache.
#define STREAMING_BYTES ((size_t)24 << 20)

// What `ulimit -v` and `ulimit -d` allow this process.
static size_t process_limit(void) {
  struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
  struct rlimit data = space;
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  return (size_t)(space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur);
}

static ga_status find_devices(ga_device *devices, int limit, int *count) {
  (void)limit;
  devices[0].backend = &ga_cpu_backend;
  snprintf(devices[0].name, sizeof devices[0].name, "cpu");
  snprintf(devices[0].model, sizeof devices[0].model, "CPU");
  const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  const size_t allowed = process_limit();
  devices[0].memory = physical < allowed ? physical : allowed;
  // R fails at such a limit without asking us for the cache, so the cache must stay small.
  devices[0].pool.cache_limit = allowed / 64;
  *count = 1;
  return GA_OK;
}

const char *ga_cpu_simd(void) {
#if GA_HAVE_CLONES == 2
  if (__builtin_cpu_supports("avx512vl")) {
    return "AVX-512";
  }
#endif
#if GA_HAVE_CLONES
  return __builtin_cpu_supports("avx2") ? "AVX2" : "SSE2";
#else
  return "compiler default";
#endif
}

// Page faults are most of what a large result costs, and huge pages need 512 times fewer.
void ga_cpu_prefer_huge_pages(void *data, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t before = (HUGE_PAGE - (uintptr_t)data % HUGE_PAGE) % HUGE_PAGE;
  if (bytes >= before + HUGE_PAGE) {
    madvise((char *)data + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  }
#else
  (void)data;
  (void)bytes;
#endif
}

// Large blocks are mapped directly, so that they are aligned for huge pages and really return to
// the system.
static ga_status allocate(ga_device *device, size_t bytes, void **data) {
  (void)device;
  if (bytes < HUGE_PAGE) {
    return posix_memalign(data, CACHE_LINE, bytes) == 0 ? GA_OK : GA_NO_MEMORY;
  }
  char *start =
      mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    return GA_NO_MEMORY;
  }
  const size_t before = (HUGE_PAGE - (uintptr_t)start % HUGE_PAGE) % HUGE_PAGE;
  if (before > 0) {
    munmap(start, before);
  }
  munmap(start + before + bytes, HUGE_PAGE - before);
  *data = start + before;
  ga_cpu_prefer_huge_pages(*data, bytes);
  return GA_OK;
}

static void release(ga_device *device, void *data, size_t bytes) {
  (void)device;
  if (bytes < HUGE_PAGE) {
    free(data);
  } else {
    munmap(data, bytes);
  }
}

typedef struct {
  char *to;
  const char *from;
  size_t bytes;
} copying;

// Threads share a copy in pages, each of which costs about this many additions.
#define PAGE 4096
#define PAGE_COST 512

static uint32_t copy_pages(const void *argument, int64_t begin, int64_t end) {
  const copying *work = argument;
  const int64_t last = ga_smaller(end * PAGE, (int64_t)work->bytes);
  memcpy(work->to + begin * PAGE, work->from + begin * PAGE, (size_t)(last - begin * PAGE));
  return 0;
}

static ga_status copy(ga_device *device, void *to, const void *from, size_t bytes) {
  (void)device;
  const copying work = {to, from, bytes};
  if (bytes > 0) {
    ga_cpu_parallel_to_end(ga_divide_up((int64_t)bytes, PAGE), PAGE_COST, copy_pages, &work);
  }
  return GA_OK;
}

static ga_status synchronize(ga_device *device) {
  (void)device;
  return GA_OK;
}

static void drain(ga_device *device) {
  (void)device;
}

bool ga_cpu_should_stream(ga_view result) {
  return ga_bytes(result.dtype, result.length) >= STREAMING_BYTES;
}

// An ordinary store first reads the line that it overwrites; these do not.
void ga_cpu_stream(void *to, const void *from, size_t bytes) {
#ifdef __SSE2__
  const size_t step = sizeof(__m128i);
  size_t done = (step - (uintptr_t)to % step) % step;
  if (done + step <= bytes) {
    memcpy(to, from, done);
    for (; done + step <= bytes; done += step) {
      const __m128i part = _mm_loadu_si128((const __m128i *)((const char *)from + done));
      _mm_stream_si128((__m128i *)((char *)to + done), part);
    }
    memcpy((char *)to + done, (const char *)from + done, bytes - done);
    return;
  }
#endif
  memcpy(to, from, bytes);
}

void ga_cpu_end_streaming(void) {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

#define SLOT(name) .name = ga_cpu_##name,

// Host memory is this device's memory, so an upload or a download is only a copy.
const ga_backend ga_cpu_backend = {.place = "cpu",
                                   .wraps_i32 = false,
                                   .has_f32_lapack = GA_HAVE_SLAPACK,
                                   .dead_arrays = 6,
                                   .find_devices = find_devices,
                                   .describe = ga_cpu_blas_name,
                                   .allocate = allocate,
                                   .release = release,
                                   .threads = ga_cpu_threads,
                                   .prepare_memory = ga_cpu_prefer_huge_pages,
                                   .upload = copy,
                                   .download = copy,
                                   .synchronize = synchronize,
                                   .drain = drain,
                                   GA_OPERATIONS(SLOT)};
