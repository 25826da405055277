#include "cpu/fftw.h"

#include "cpu/cpu.h"

#if GA_HAVE_FFTW

#include <fftw3.h>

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

ga_status ga_plan_line(ga_direction direction, int64_t length, bool single, bool aligned,
                       ga_line_plan *line) {
  static ga_plan_cache cache;
  ga_plan wanted = {.transform = {direction, 1, {length}, 1}, .single = single, .variant = aligned};
  ga_plan *entry = NULL;
  if (!ga_plan_find(&cache, &wanted, &entry)) {
    wanted.handle = make_plan(&wanted);
    if (!wanted.handle) {
      return ga_fail(GA_PAST_LIMIT, "FFTW has no plan for %lld points", (long long)length);
    }
    if (entry->used) {
      RUN(entry->single, destroy_plan, (void *)entry->handle);
    }
    ga_plan_keep(&cache, entry, wanted);
  }
  *line = (ga_line_plan){direction, single, (void *)entry->handle};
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
