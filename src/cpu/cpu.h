// What the files of the CPU backend share.
#ifndef GA_CPU_CPU_H
#define GA_CPU_CPU_H

#include <string.h>

#include "config.h"
#include "core/backend.h"

// Compiles a function once for each instruction set; the loader picks the best that the CPU has.
#if GA_HAVE_CLONES == 2
#define GA_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif GA_HAVE_CLONES == 1
#define GA_SIMD __attribute__((target_clones("avx2", "default")))
#else
#define GA_SIMD
#endif

// Inlined so that a constant argument, such as a dtype, selects a loop of its own.
#define GA_SPECIALISED static inline __attribute__((always_inline))

// Elements as plain bits, for code that only moves them.
typedef uint64_t ga_bits64 __attribute__((may_alias));
typedef uint32_t ga_bits32 __attribute__((may_alias));

// `size` is an element's, in bytes, and a constant.
GA_SPECIALISED void ga_move(void *to, int64_t i, const void *from, int64_t j, size_t size) {
  if (size == 16) {
    memcpy((ga_c128 *)to + i, (const ga_c128 *)from + j, size);
  } else if (size == 8) {
    ((ga_bits64 *)to)[i] = ((const ga_bits64 *)from)[j];
  } else {
    ((ga_bits32 *)to)[i] = ((const ga_bits32 *)from)[j];
  }
}

static inline void *ga_element(const void *data, ga_dtype dtype, int64_t i) {
  return (char *)data + i * (int64_t)ga_dtype_size(dtype);
}

// Matrix `number` of a batch whose matrices have `size` elements. A batch of one serves all.
static inline ga_view ga_matrix_of(ga_view batch, int64_t size, int64_t number) {
  const int64_t first = batch.length == size ? 0 : number * size;
  return (ga_view){ga_element(batch.data, batch.dtype, first), batch.dtype, size};
}

// ---- Threads ----

// Handles items from `begin` up to `end`, on any thread, and returns flags to be combined.
typedef uint32_t (*ga_cpu_body)(const void *work, int64_t begin, int64_t end);

// The flag of a body that has itself let R interrupt, which R must not be asked to do again.
#define GA_INTERRUPTED (1u << 31)

// Runs `body` over `count` items, each costing about `cost` additions. It can be interrupted.
// `flags` may be null.
ga_status ga_cpu_parallel(int64_t count, int64_t cost, ga_cpu_body body, const void *work,
                          uint32_t *flags);

// The same, for work that must not stop half way.
void ga_cpu_parallel_to_end(int64_t count, int64_t cost, ga_cpu_body body, const void *work);

// The same, for large items that each deserve a thread.
void ga_cpu_run_each(int64_t begin, int64_t end, ga_cpu_body body, const void *work);

int ga_cpu_threads(void);
bool ga_cpu_has_openmp(void);
const char *ga_cpu_simd(void);

// ---- Memory ----

// For memory that has not yet been written.
void ga_cpu_prefer_huge_pages(void *data, size_t bytes);

// Whether a result is too large to be worth keeping in the caches.
bool ga_cpu_should_stream(ga_view result);

// memcpy() past the caches. Call ga_cpu_end_streaming() before another thread reads the bytes.
void ga_cpu_stream(void *to, const void *from, size_t bytes);
void ga_cpu_end_streaming(void);

// ---- Libraries ----

const char *ga_cpu_blas_name(void);
const char *ga_cpu_fft_name(void);

// For f64, and for f32 if the BLAS has single precision.
ga_status ga_cpu_blas_product(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                              ga_view result);
GA_OPERATION_TYPE(batch_matmul) ga_cpu_blas_batch;

// ---- Parts of a reduction ----

// The partial result of neighbouring elements, of which the first is at `position`.
ga_partial ga_cpu_reduce_run(const ga_reduction *plan, ga_view run, int64_t position);

// Finishes from partials that are stored results x parts.
ga_status ga_cpu_merge_partials(ga_job *job, const ga_reduction *plan, ga_partial *partials,
                                int64_t parts, ga_view result);

// ---- The backend's operations ----

// Copies `count` selected elements, starting with number `begin`, to the start of `to`.
void ga_cpu_gather_part(const ga_selection *selection, ga_dtype dtype, const void *x, int64_t begin,
                        int64_t count, void *to);

// The reverse: `values` go to the selected elements of `x`, from number `begin` on.
void ga_cpu_scatter_part(const ga_selection *selection, ga_view values, int64_t begin, void *x);

// How many elements from number `begin` on lie side by side, and the offset of the first. It is 0
// unless the first axis has the stride 1. The selection has no subscripts.
int64_t ga_cpu_neighbours(const ga_selection *selection, int64_t begin, int64_t *offset);

#define GA_DECLARE_CPU(name) GA_OPERATION_TYPE(name) ga_cpu_##name;
GA_OPERATIONS(GA_DECLARE_CPU)

#endif
