#include "cpu/fftw.h"

#include "core/host.h"
#include "core/pool.h"
#include "cpu/cpu.h"

#if GA_HAVE_FFTW

#include <fftw3.h>
#include <sys/mman.h>

// FFTW has each function twice, as fftw_ and fftwf_.
#define RUN(single, name, ...) ((single) ? fftwf_##name(__VA_ARGS__) : fftw_##name(__VA_ARGS__))
#define PLAN(single, name, ...)                                                                    \
  ((single) ? (intptr_t)fftwf_##name(__VA_ARGS__) : (intptr_t)fftw_##name(__VA_ARGS__))

const char *ga_cpu_fft_name(void) {
  return fftw_version;
}

// Estimated plans are quick to make and, unlike measured ones, give the same results each time.
// Their arrays are never touched, and only show that a transform is aligned and out of place.
static intptr_t make_plan(const ga_plan *wanted) {
  static _Alignas(64) char arrays[2][64];
  void *in = arrays[0];
  void *out = arrays[1];
  const fftw_iodim64 axis = {wanted->transform.extents[0], 1, 1};
  const unsigned flags = FFTW_ESTIMATE | (wanted->variant ? 0 : FFTW_UNALIGNED);
  const ga_direction direction = wanted->transform.direction;
  if (direction == GA_FROM_REAL) {
    return PLAN(wanted->single, plan_guru64_dft_r2c, 1, &axis, 0, NULL, in, out, flags);
  }
  if (direction == GA_TO_REAL) {
    return PLAN(wanted->single, plan_guru64_dft_c2r, 1, &axis, 0, NULL, in, out, flags);
  }
  const int sign = direction == GA_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
  return PLAN(wanted->single, plan_guru64_dft, 1, &axis, 0, NULL, in, out, sign, flags);
}

// ---- Memory ----

// FFTW ends the process when an allocation fails, so we first make sure of what it may ask for:
// tables when it plans, and buffers in each thread that runs the plan. Both grow with the length,
// and more with a large prime factor, whose transform is a convolution of over twice its length.
// These bounds, in elements, are about twice the highest peaks measured with FFTW 3.3.10.
#define TABLES(length, prime) (2 * (length) + 10 * (prime))
#define BUFFERS(length, prime) (2 * (length) + 6 * (prime))

// For the planner itself, and for a new thread's stack.
#define SPARE_BYTES ((size_t)16 << 20)

// The buffers of shorter lines are no more than any R code needs, and asking would take longer.
#define SMALL_LINE 8192

static ga_plan_cache cache;

static int64_t largest_prime_factor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; factor++) {
    while (n % factor == 0 && n > factor) {
      n /= factor;
    }
  }
  return n;
}

static bool can_map(size_t bytes) {
  void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

static void drop_plan(ga_plan *entry) {
  if (entry->used) {
    RUN(entry->single, destroy_plan, (void *)entry->handle);
  }
  entry->used = 0;
}

static size_t bytes_needed(const ga_plan *wanted, int64_t threads, bool is_planned) {
  const int64_t length = wanted->transform.extents[0];
  const int64_t prime = largest_prime_factor(length);
  const int64_t elements =
      (is_planned ? 0 : TABLES(length, prime)) + threads * BUFFERS(length, prime);
  return ga_bytes(wanted->single ? GA_C64 : GA_C128, elements) + SPARE_BYTES;
}

// If memory is short, it frees dead arrays, the pool's spare blocks and every plan.
static ga_status make_room(ga_job *job, const ga_plan *wanted, int64_t threads, bool is_planned) {
  if (can_map(bytes_needed(wanted, threads, is_planned))) {
    return GA_OK;
  }
  GA_TRY(ga_host_collect(true));
  ga_pool_trim(job->device, 0);
  for (int i = 0; i < GA_KEPT_PLANS; i++) {
    drop_plan(&cache.plans[i]);
  }
  const size_t bytes = bytes_needed(wanted, threads, false);
  if (can_map(bytes)) {
    return GA_OK;
  }
  return ga_fail(
      GA_NO_MEMORY,
      "a Fourier transform of %lld points may need %.0f MB more of working memory, "
      "which is not free; a length with only small factors, as nextn() gives, needs less",
      (long long)wanted->transform.extents[0], (double)bytes / 1e6);
}

// ---- Plans ----

ga_status ga_plan_line(ga_job *job, ga_lines lines, ga_line_plan *line) {
  ga_plan wanted = {.transform = {lines.direction, 1, {lines.length}, 1},
                    .single = lines.single,
                    .variant = lines.aligned};
  ga_plan *entry = NULL;
  bool is_planned = ga_plan_find(&cache, &wanted, &entry);
  if (!is_planned || lines.length > SMALL_LINE) {
    GA_TRY(make_room(job, &wanted, ga_smaller(lines.count, ga_cpu_threads()), is_planned));
    is_planned = ga_plan_find(&cache, &wanted, &entry);
  }
  if (!is_planned) {
    drop_plan(entry);
    wanted.handle = make_plan(&wanted);
    if (!wanted.handle) {
      return ga_fail(GA_PAST_LIMIT, "FFTW has no plan for %lld points", (long long)lines.length);
    }
    ga_plan_keep(&cache, entry, wanted);
  }
  *line = (ga_line_plan){lines.direction, lines.single, (void *)entry->handle};
  return GA_OK;
}

void ga_transform_line(ga_line_plan line, const void *in, void *out) {
  if (line.direction == GA_FROM_REAL) {
    RUN(line.single, execute_dft_r2c, line.plan, (void *)in, out);
  } else if (line.direction == GA_TO_REAL) {
    RUN(line.single, execute_dft_c2r, line.plan, (void *)in, out);
  } else {
    RUN(line.single, execute_dft, line.plan, (void *)in, out);
  }
}

#else

const char *ga_cpu_fft_name(void) {
  return "stats::fft";
}

#endif
