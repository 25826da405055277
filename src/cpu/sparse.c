// Products of a sparse matrix and a dense one. One thread adds each element of the result, in the
// order of the entries, so the bits never depend on the threads.
#include "core/host.h"
#include "cpu/cpu.h"

// Dense columns that are laid side by side, so that an entry reads one line of the cache.
#define WIDE_PANEL 8
#define NARROW_PANEL 4

// The rows are shared out in pieces of about this many entries and rows together.
#define PIECE 4096

#define ENTRY_COST 4

#define LONG_ROW 32

typedef struct {
  ga_sparse_product plan;
  ga_view dense;
  ga_view result;
  int64_t first_column;
  int width;   // of the panel, which may have columns to spare
  int columns; // of the panel, in use
  double *panel;
} multiplying;

// ---- By row ----

static int64_t piece_start(const ga_sparse_product *plan, int64_t piece) {
  const int32_t *starts = plan->starts.data;
  int64_t low = 0;
  int64_t high = plan->rows;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const bool is_before = starts[middle] + middle < piece * PIECE;
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  return low;
}

GA_SPECIALISED uint32_t multiply_as(const multiplying *work, int64_t begin, int64_t end, int width,
                                    ga_dtype dtype) {
  const int32_t *starts = work->plan.starts.data;
  const int32_t *indices = work->plan.indices.data;
  const void *values = work->plan.values.data;
  const double *panel = work->panel;
  const int64_t rows = work->plan.rows;
  const int columns = width == 1 ? 1 : work->columns;
  void *result = ga_element(work->result.data, dtype, rows * work->first_column);
  const int64_t last = piece_start(&work->plan, end);
  for (int64_t row = piece_start(&work->plan, begin); row < last; row++) {
    double sums[WIDE_PANEL] = {0};
    for (int64_t k = starts[row]; k < starts[row + 1]; k++) {
      const double value = ga_load(values, dtype, k);
      const double *across = panel + (int64_t)indices[k] * width;
#pragma omp simd
      for (int j = 0; j < width; j++) {
        sums[j] += value * across[j];
      }
    }
    GA_UNROLL for (int j = 0; j < width; j++) {
      if (j < columns) {
        ga_store(result, dtype, row + rows * j, sums[j]);
      }
    }
  }
  return 0;
}

GA_SPECIALISED uint32_t multiply(const multiplying *work, int64_t begin, int64_t end, int width) {
  return work->result.dtype == GA_F64 ? multiply_as(work, begin, end, width, GA_F64)
                                      : multiply_as(work, begin, end, width, GA_F32);
}

// A sum waits for each of its additions, so long rows go two at a time. Gathering into vectors
// would only slow these loops.
static uint32_t multiply_column(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const ga_sparse_product *plan = &work->plan;
  if (work->result.dtype != GA_F64 || plan->values.length < LONG_ROW * plan->rows) {
    return multiply(work, begin, end, 1);
  }
  const int32_t *starts = plan->starts.data;
  const int32_t *indices = plan->indices.data;
  const double *values = plan->values.data;
  const double *dense = work->panel;
  double *result = (double *)work->result.data + plan->rows * work->first_column;
  const int64_t last = piece_start(plan, end);
  for (int64_t row = piece_start(plan, begin); row < last; row += 2) {
    const int64_t other = ga_smaller(row + 1, last - 1);
    int64_t k[2] = {starts[row], starts[other]};
    double sums[2] = {0, 0};
    for (int64_t both = ga_smaller(starts[row + 1] - k[0], starts[other + 1] - k[1]); both > 0;
         both--, k[0]++, k[1]++) {
      sums[0] += values[k[0]] * dense[indices[k[0]]];
      sums[1] += values[k[1]] * dense[indices[k[1]]];
    }
    for (; k[0] < starts[row + 1]; k[0]++) {
      sums[0] += values[k[0]] * dense[indices[k[0]]];
    }
    for (; k[1] < starts[other + 1]; k[1]++) {
      sums[1] += values[k[1]] * dense[indices[k[1]]];
    }
    result[row] = sums[0];
    result[other] = sums[1];
  }
  return 0;
}

GA_SIMD static uint32_t multiply_panel(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  return work->width == WIDE_PANEL ? multiply(work, begin, end, WIDE_PANEL)
                                   : multiply(work, begin, end, NARROW_PANEL);
}

static uint32_t fill_panel(const void *argument, int64_t begin, int64_t end) {
  const multiplying work = *(const multiplying *)argument;
  const int64_t first = work.plan.depth * work.first_column;
  for (int64_t k = begin; k < end; k++) {
    for (int j = 0; j < work.width; j++) {
      const int64_t from = first + k + work.plan.depth * ga_smaller(j, work.columns - 1);
      work.panel[k * work.width + j] = ga_load(work.dense.data, work.dense.dtype, from);
    }
  }
  return 0;
}

static ga_status multiply_by_row(ga_job *job, multiplying *work) {
  const ga_sparse_product *plan = &work->plan;
  const int64_t pieces = ga_divide_up(plan->values.length + plan->rows, PIECE);
  if (plan->columns == 1 && work->dense.dtype == GA_F64) {
    work->panel = work->dense.data;
    return ga_cpu_parallel(pieces, (int64_t)PIECE * ENTRY_COST, multiply_column, work, NULL);
  }
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, plan->depth * WIDE_PANEL), (void **)&work->panel));
  for (; work->first_column < plan->columns; work->first_column += WIDE_PANEL) {
    work->columns = (int)ga_smaller(plan->columns - work->first_column, WIDE_PANEL);
    work->width = work->columns > NARROW_PANEL ? WIDE_PANEL : work->columns > 1 ? NARROW_PANEL : 1;
    GA_TRY(ga_cpu_parallel(plan->depth, 2 * (int64_t)work->width, fill_panel, work, NULL));
    GA_TRY(ga_cpu_parallel(pieces, (int64_t)PIECE * (ENTRY_COST + work->width),
                           work->width == 1 ? multiply_column : multiply_panel, work, NULL));
    GA_TRY(ga_host_check_interrupt());
  }
  return GA_OK;
}

// ---- By column, where only the dense columns can be shared out ----

static uint32_t scatter_columns(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const ga_sparse_product plan = work->plan;
  const int32_t *starts = plan.starts.data;
  const int32_t *indices = plan.indices.data;
  const double *values = plan.values.data;
  for (int64_t column = begin; column < end; column++) {
    const double *dense = (const double *)work->dense.data + plan.depth * column;
    double *sums = (double *)work->result.data + plan.rows * column;
    memset(sums, 0, ga_bytes(GA_F64, plan.rows));
    for (int64_t line = 0; line < plan.depth; line++) {
      const double factor = dense[line];
      for (int64_t k = starts[line]; k < starts[line + 1]; k++) {
        sums[indices[k]] += values[k] * factor;
      }
    }
  }
  return 0;
}

ga_status ga_cpu_sparse_matmul(ga_job *job, const ga_sparse_product *plan, ga_view dense,
                               ga_view result) {
  multiplying work = {.plan = *plan, .dense = dense, .result = result};
  if (!plan->by_column) {
    return multiply_by_row(job, &work);
  }
  const int64_t cost = ENTRY_COST * plan->values.length + plan->rows + plan->depth;
  return ga_cpu_parallel(plan->columns, cost, scatter_columns, &work, NULL);
}
