// Gather and scatter. Both walk a selection in runs along its first axis.
#include <string.h>

#include "base/selection.h"
#include "cpu/cpu.h"

// The offset of step `i` along the axes after the first two, or GA_NOWHERE.
GA_SPECIALISED int64_t offset_along_rest(const ga_selection *selection, int64_t i) {
  int64_t offset = selection->start;
  for (int a = 2; a < selection->rank; a++) {
    const ga_axis *axis = &selection->axes[a];
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no axis of a selection is empty.
    const int64_t next = i < axis->count ? 0 : i / axis->count;
    int64_t step = i - next * axis->count;
    if (axis->index) {
      step = ga_position(axis->index, axis->index_dtype, axis->extent, step);
      if (step == GA_NOWHERE) {
        return GA_NOWHERE;
      }
    }
    offset += step * axis->stride;
    i = next;
  }
  return offset;
}

// How many subscripts ahead to ask for the element, so that cache misses overlap.
#define PREFETCH_DISTANCE 48

// A shorter run is copied sooner than memcpy() is called.
#define LONG_RUN 32

#define INDEXED_COST 8

// The first two axes are stepped along by counting. Division finds the offset of the others.
typedef struct {
  const ga_selection *selection;
  ga_axis first;
  ga_axis second;
  int64_t along_first;
  int64_t along_second;
  int64_t along_rest;
  int64_t rest_offset;
} walk;

// `count` steps along the first axis, starting with step `from`, where step 0 is at `offset`.
typedef struct {
  int64_t offset;
  int64_t from;
  int64_t count;
} run;

GA_SPECIALISED walk start_walk(const ga_selection *selection, int64_t element) {
  const ga_axis endless = {.count = INT64_MAX};
  walk w = {.selection = selection,
            .first = selection->rank > 0 ? selection->axes[0] : endless,
            .second = selection->rank > 1 ? selection->axes[1] : endless};
  const int64_t beyond_first = element / w.first.count;
  w.along_first = element % w.first.count;
  w.along_second = beyond_first % w.second.count;
  w.along_rest = beyond_first / w.second.count;
  w.rest_offset = offset_along_rest(selection, w.along_rest);
  return w;
}

GA_SPECIALISED int64_t step_of(const ga_axis *axis, int64_t k) {
  return axis->index ? ga_position(axis->index, axis->index_dtype, axis->extent, k) : k;
}

GA_SPECIALISED run next_run(walk *w, int64_t most) {
  const int64_t step = step_of(&w->second, w->along_second);
  const bool nowhere = step == GA_NOWHERE || w->rest_offset == GA_NOWHERE;
  const run next = {nowhere ? GA_NOWHERE : w->rest_offset + step * w->second.stride, w->along_first,
                    ga_smaller(w->first.count - w->along_first, most)};
  w->along_first = 0;
  if (++w->along_second == w->second.count) {
    w->along_second = 0;
    w->rest_offset = offset_along_rest(w->selection, ++w->along_rest);
  }
  return next;
}

static int64_t cost_of(const ga_selection *selection) {
  const ga_axis *first = &selection->axes[0];
  return selection->rank > 0 && (first->index || first->stride != 1) ? INDEXED_COST : 1;
}

// ---- Gather ----

GA_SPECIALISED void gather_indexed(ga_axis axis, ga_dtype index_dtype, run r, const void *x,
                                   const ga_scalar *na, void *restrict to, size_t size) {
  for (int64_t k = 0; k < r.count; k++) {
    if (k + PREFETCH_DISTANCE < r.count) {
      const int64_t ahead =
          ga_position(axis.index, index_dtype, axis.extent, r.from + k + PREFETCH_DISTANCE);
      __builtin_prefetch((const char *)x +
                         (r.offset + ga_larger(ahead, 0) * axis.stride) * (int64_t)size);
    }
    const int64_t step = ga_position(axis.index, index_dtype, axis.extent, r.from + k);
    if (step == GA_NOWHERE) {
      ga_move(to, k, na, 0, size);
    } else {
      ga_move(to, k, x, r.offset + step * axis.stride, size);
    }
  }
}

GA_SPECIALISED void repeat(void *restrict to, const void *x, int64_t offset, int64_t count,
                           size_t size) {
#pragma omp simd
  for (int64_t k = 0; k < count; k++) {
    ga_move(to, k, x, offset, size);
  }
}

GA_SPECIALISED void gather_runs(const ga_selection *selection, ga_dtype dtype, const void *x,
                                int64_t begin, int64_t count, void *restrict to, size_t size) {
  ga_scalar na;
  ga_store_any(&na, dtype, GA_NA_C128);
  walk w = start_walk(selection, begin);
  const int64_t stride = w.first.stride;
  for (int64_t done = 0; done < count;) {
    const run r = next_run(&w, count - done);
    void *out = ga_element(to, dtype, done);
    if (r.offset == GA_NOWHERE) {
      repeat(out, &na, 0, r.count, size);
    } else if (w.first.index && w.first.index_dtype == GA_F64) {
      gather_indexed(w.first, GA_F64, r, x, &na, out, size);
    } else if (w.first.index) {
      gather_indexed(w.first, GA_I32, r, x, &na, out, size);
    } else if (stride == 0) {
      repeat(out, x, r.offset, r.count, size);
    } else if (stride == 1 && r.count >= LONG_RUN) {
      memcpy(out, ga_element(x, dtype, r.offset + r.from), ga_bytes(dtype, r.count));
    } else {
      for (int64_t k = 0; k < r.count; k++) {
        ga_move(out, k, x, r.offset + (r.from + k) * stride, size);
      }
    }
    done += r.count;
  }
}

GA_SIMD static void gather_any(const ga_selection *selection, ga_dtype dtype, const void *x,
                               int64_t begin, int64_t count, void *to) {
  if (dtype == GA_C128) {
    gather_runs(selection, GA_C128, x, begin, count, to, 16);
  } else if (ga_dtype_size(dtype) == 8) {
    gather_runs(selection, dtype, x, begin, count, to, 8);
  } else {
    gather_runs(selection, dtype, x, begin, count, to, 4);
  }
}

// Not every linker can call a cloned function from another file.
void ga_cpu_gather_part(const ga_selection *selection, ga_dtype dtype, const void *x, int64_t begin,
                        int64_t count, void *to) {
  gather_any(selection, dtype, x, begin, count, to);
}

int64_t ga_cpu_neighbours(const ga_selection *selection, int64_t begin, int64_t *offset) {
  if (selection->rank == 0 || selection->axes[0].stride != 1) {
    return 0;
  }
  const ga_axis *axes = selection->axes;
  if (selection->rank == 2 && begin < axes[0].count * axes[1].count) {
    const int64_t column = begin / axes[0].count;
    const int64_t row = begin - column * axes[0].count;
    *offset = selection->start + row + column * axes[1].stride;
    return axes[0].count - row;
  }
  walk w = start_walk(selection, begin);
  const run r = next_run(&w, INT64_MAX);
  *offset = r.offset + r.from;
  return r.count;
}

typedef struct {
  const ga_selection *selection;
  ga_view x;
  ga_view listed; // the result of a gather, or the values of a scatter
} moving;

static uint32_t gather_range(const void *argument, int64_t begin, int64_t end) {
  const moving *work = argument;
  gather_any(work->selection, work->x.dtype, work->x.data, begin, end - begin,
             ga_element(work->listed.data, work->x.dtype, begin));
  return 0;
}

ga_status ga_cpu_gather(ga_job *job, const ga_selection *selection, ga_view x, ga_view result) {
  (void)job;
  const moving work = {selection, x, result};
  return ga_cpu_parallel(result.length, cost_of(selection), gather_range, &work, NULL);
}

// ---- Scatter ----

GA_SPECIALISED void scatter_run(const ga_axis *axis, run r, ga_view values, int64_t value, void *x,
                                size_t size) {
  if (!axis->index && axis->stride == 1 && r.count >= LONG_RUN) {
    void *to = ga_element(x, values.dtype, r.offset + r.from);
    if (values.length == 1) {
      repeat(to, values.data, 0, r.count, size);
      return;
    }
    if (value + r.count <= values.length) {
      memcpy(to, ga_element(values.data, values.dtype, value), ga_bytes(values.dtype, r.count));
      return;
    }
  }
  for (int64_t k = 0; k < r.count; k++) {
    const int64_t step = step_of(axis, r.from + k);
    if (step != GA_NOWHERE) {
      ga_move(x, r.offset + step * axis->stride, values.data, value, size);
    }
    value = value + 1 == values.length ? 0 : value + 1;
  }
}

// The selection's element `begin` gets `values`' element `first_value`, and so on.
GA_SIMD static void scatter_any(const moving *work, int64_t begin, int64_t end,
                                int64_t first_value) {
  walk w = start_walk(work->selection, begin);
  for (int64_t done = begin; done < end;) {
    const run r = next_run(&w, end - done);
    const int64_t next = first_value + done - begin;
    const int64_t value = next < work->listed.length ? next : next % work->listed.length;
    const size_t size = r.offset == GA_NOWHERE ? 0 : ga_dtype_size(work->x.dtype);
    if (size == 16) {
      scatter_run(&w.first, r, work->listed, value, work->x.data, 16);
    } else if (size == 8) {
      scatter_run(&w.first, r, work->listed, value, work->x.data, 8);
    } else if (size == 4) {
      scatter_run(&w.first, r, work->listed, value, work->x.data, 4);
    }
    done += r.count;
  }
}

static uint32_t scatter_range(const void *work, int64_t begin, int64_t end) {
  scatter_any(work, begin, end, begin);
  return 0;
}

void ga_cpu_scatter_part(const ga_selection *selection, ga_view values, int64_t begin, void *x) {
  const moving work = {selection, {x, values.dtype, 0}, values};
  scatter_any(&work, begin, begin + values.length, 0);
}

ga_status ga_cpu_scatter(ga_job *job, const ga_selection *selection, ga_view values, ga_view x) {
  (void)job;
  const moving work = {selection, x, values};
  if (ga_selection_may_repeat(selection)) {
    // One thread, in order, makes the last write win.
    scatter_range(&work, 0, ga_selection_count(selection));
  } else {
    ga_cpu_parallel_to_end(ga_selection_count(selection), cost_of(selection), scatter_range, &work);
  }
  return GA_OK;
}

ga_status ga_cpu_exchange(ga_job *job, const ga_selection *selection, ga_view values, ga_view x,
                          ga_view old) {
  GA_TRY(ga_cpu_gather(job, selection, x, old));
  return ga_cpu_scatter(job, selection, values, x);
}
