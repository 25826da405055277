// Matrix products in the dtypes that the BLAS lacks.
#include "cpu/cpu.h"

// Rows of the integer product accumulated at once.
#define STRIP 256

static ga_status widen(ga_job *job, ga_view x, ga_view *wide) {
  GA_TRY(ga_job_temporary(job, GA_F64, x.length, wide));
  return ga_job_cast(job, x, *wide);
}

static ga_status multiply_in_f64(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                                 ga_view result) {
  ga_view wide_a;
  GA_TRY(widen(job, a, &wide_a));
  ga_view wide_b = wide_a;
  if (b.data != a.data) {
    GA_TRY(widen(job, b, &wide_b));
  }
  ga_view wide_result;
  GA_TRY(ga_job_temporary(job, GA_F64, result.length, &wide_result));
  GA_TRY(ga_cpu_blas_product(job, plan, wide_a, wide_b, wide_result));
  return ga_job_cast(job, wide_result, result);
}

// ---- Integers ----

// Returns bits that together are at least as large as any element's size, NA aside.
GA_SIMD static uint32_t bound_range(const void *argument, int64_t begin, int64_t end) {
  const int32_t *x = argument;
  uint32_t bound = 0;
#pragma omp simd reduction(| : bound)
  for (int64_t i = begin; i < end; i++) {
    bound |= (x[i] < 0 ? 0u - (uint32_t)x[i] : (uint32_t)x[i]) & GA_I32_MAX;
  }
  return bound;
}

typedef struct {
  const ga_product *plan;
  const int32_t *a;
  const int32_t *b;
  int32_t *result;
} multiplying;

GA_SIMD static uint32_t multiply_strips(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const ga_product plan = *work->plan;
  const int64_t strips = ga_divide_up(plan.rows, STRIP);
  uint32_t flags = 0;
  for (int64_t item = begin; item < end; item++) {
    const int64_t row = item % strips * STRIP;
    const int64_t column = item / strips;
    const int height = (int)ga_smaller(STRIP, plan.rows - row);
    ga_dot dots[STRIP] = {{0, 0}};
    bool missing[STRIP] = {false};
    for (int64_t k = 0; k < plan.depth; k++) {
      const int32_t b = work->b[ga_offset_b(&plan, k, column)];
      for (int i = 0; i < height; i++) {
        const int32_t a = work->a[ga_offset_a(&plan, row + i, k)];
        ga_dot_take(&dots[i], a, b);
        missing[i] |= (a == GA_NA_I32) | (b == GA_NA_I32);
      }
    }
    for (int i = 0; i < height; i++) {
      work->result[row + i + plan.rows * column] =
          ga_dot_finish(dots[i], missing[i], ga_cpu_backend.wraps_i32, &flags);
    }
  }
  return flags;
}

// While no partial sum can pass 2^53, doubles are exact, and the BLAS is many times faster.
static ga_status multiply_integers(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                                   ga_view result) {
  uint32_t bound_a = 0;
  uint32_t bound_b = 0;
  GA_TRY(ga_cpu_parallel(a.length, 1, bound_range, a.data, &bound_a));
  GA_TRY(ga_cpu_parallel(b.length, 1, bound_range, b.data, &bound_b));
  if ((double)bound_a * (double)bound_b * (double)plan->depth < 0x1p53) {
    GA_TRY(multiply_in_f64(job, plan, a, b, result));
    if (job->flags & GA_FLAG_COERCION) {
      job->flags = (job->flags & ~(uint32_t)GA_FLAG_COERCION) | GA_FLAG_TOTAL_OVERFLOW;
    }
    return GA_OK;
  }
  const multiplying work = {plan, a.data, b.data, result.data};
  const int64_t cost = 2 * ga_smaller(plan->rows, STRIP) * plan->depth;
  return ga_cpu_parallel(ga_divide_up(plan->rows, STRIP) * plan->columns, cost, multiply_strips,
                         &work, &job->flags);
}

ga_status ga_cpu_matmul(ga_job *job, const ga_product *plan, ga_view a, ga_view b, ga_view result) {
  if (result.dtype == GA_I32) {
    return multiply_integers(job, plan, a, b, result);
  }
  if (result.dtype == GA_F32 && !GA_HAVE_SBLAS) {
    return multiply_in_f64(job, plan, a, b, result);
  }
  return ga_cpu_blas_product(job, plan, a, b, result);
}
