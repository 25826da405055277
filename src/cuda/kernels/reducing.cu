// Reductions of elements that are stored, or computed as they are needed. Both are taken in the
// same order, and no step uses a floating-point atomic, so results repeat bit for bit.
#include "cuda/kernels/partials.cu"

// A source gives one element, or a pack that begins at a multiple of its width. `depth` of those
// are in flight at once.

template <class T>
struct ga_stored {
  typedef T element;
  static constexpr int depth = 4;
  const T *__restrict__ x;

  __device__ T operator()(int64_t i) const {
    return x[i];
  }

  template <int width>
  __device__ ga_pack<T, width> pack(int64_t i) const {
    return *(const ga_pack<T, width> *)(x + i);
  }
};

template <class Function>
struct ga_computed {
  Function at;
  typedef decltype(at(0)) element;
  static constexpr int depth = 2;

  __device__ explicit ga_computed(Function function) : at(function) {
  }

  __device__ element operator()(int64_t i) const {
    return at(i);
  }

  template <int width>
  __device__ ga_pack<element, width> pack(int64_t i) const {
    ga_pack<element, width> elements;
#pragma unroll
    for (int k = 0; k < width; k++) {
      elements.element[k] = at(i + k);
    }
    return elements;
  }
};

template <ga_accumulator accumulator, class T>
GA_RULE void ga_take(ga_partial *partial, const ga_reduction &plan, T x, int64_t position) {
  ga_partial_take(partial, accumulator, &plan, ga_load(&x, ga_dtype_of(&x), 0), position);
}

template <ga_accumulator accumulator>
GA_RULE void ga_finish(const ga_reducing_task &task, ga_partial partial, int64_t r,
                       uint32_t *flags) {
  uint32_t raised = 0;
  ga_partial_finish(partial, accumulator, &task.plan, task.wraps, task.results, r, &raised);
  ga_raise(flags, raised);
}

// Reads a contiguous run as packs of 16 bytes. The elements before the first aligned one and after
// the last whole pack go to the first member of the team.
template <ga_accumulator accumulator, class Source>
GA_RULE ga_partial ga_take_run(const ga_reduction &plan, const Source &source, int64_t start,
                               int64_t member, int64_t team) {
  constexpr int width = 16 / sizeof(typename Source::element);
  constexpr int depth = Source::depth;
  const int64_t head = (width - start % width) % width;
  const int64_t packs = (plan.length - head) / width;
  ga_partial partial = ga_partial_start(accumulator);
#pragma unroll 1
  for (int64_t i = 0; member == 0 && i < head; i++) {
    ga_take<accumulator>(&partial, plan, source(start + i), i);
  }
  for (int64_t first = member; first < packs; first += depth * team) {
    ga_pack<typename Source::element, width> loaded[depth];
#pragma unroll
    for (int d = 0; d < depth; d++) {
      const int64_t pack = first + d * team < packs ? first + d * team : first;
      loaded[d] = source.template pack<width>(start + head + pack * width);
    }
#pragma unroll
    for (int d = 0; d < depth; d++) {
      if (first + d * team < packs) {
#pragma unroll
        for (int k = 0; k < width; k++) {
          ga_take<accumulator>(&partial, plan, loaded[d].element[k],
                               head + (first + d * team) * width + k);
        }
      }
    }
  }
#pragma unroll 1
  for (int64_t i = head + packs * width; member == 0 && i < plan.length; i++) {
    ga_take<accumulator>(&partial, plan, source(start + i), i);
  }
  return partial;
}

// For inner == 1: `parts` warps share each result's run.
template <ga_accumulator accumulator, class Source>
GA_RULE void ga_reduce_by_warps(const ga_reducing_task &task, const Source &source,
                                uint32_t *flags) {
  const ga_reduction &plan = task.plan;
  for (int64_t item = ga_warp(); item < plan.outer * task.parts; item += ga_warps()) {
    const int64_t r = item / task.parts;
    const int64_t part = item % task.parts;
    const ga_partial own = ga_take_run<accumulator>(
        plan, source, r * plan.length, part * GA_WARP + ga_lane(), task.parts * GA_WARP);
    const ga_partial partial = ga_merge_lanes(own, accumulator, GA_WARP);
    if (ga_lane() == 0 && task.parts == 1) {
      ga_finish<accumulator>(task, partial, r, flags);
    } else if (ga_lane() == 0) {
      task.partials[r + plan.outer * part] = partial;
    }
  }
}

// A thread takes every parts-th position of one result. Neighbouring threads then read neighbouring
// elements, however small `inner` is.
template <ga_accumulator accumulator, class Source>
GA_RULE void ga_reduce_by_threads(const ga_reducing_task &task, const Source &source,
                                  uint32_t *flags) {
  constexpr int depth = Source::depth;
  const ga_reduction &plan = task.plan;
  const int64_t count = plan.inner * plan.outer;
  const int64_t parts = task.parts;
  for (int64_t item = ga_thread(); item < count * parts; item += ga_threads()) {
    const int64_t i = item % plan.inner;
    const int64_t part = item / plan.inner % parts;
    const int64_t outer = item / plan.inner / parts;
    const int64_t line = i + plan.inner * plan.length * outer;
    ga_partial partial = ga_partial_start(accumulator);
    for (int64_t first = part; first < plan.length; first += depth * parts) {
      typename Source::element loaded[depth];
#pragma unroll
      for (int d = 0; d < depth; d++) {
        const int64_t position = first + d * parts;
        loaded[d] = source(line + plan.inner * (position < plan.length ? position : first));
      }
#pragma unroll
      for (int d = 0; d < depth; d++) {
        if (first + d * parts < plan.length) {
          ga_take<accumulator>(&partial, plan, loaded[d], first + d * parts);
        }
      }
    }
    const int64_t r = i + plan.inner * outer;
    if (parts == 1) {
      ga_finish<accumulator>(task, partial, r, flags);
    } else {
      task.partials[r + count * part] = partial;
    }
  }
}
