// Floating-point products on the BLAS that R uses.
//
// With OpenBLAS a product is cut into pieces, and each of our threads runs one single-threaded
// call. Pieces also let a long product be interrupted.
#include "core/host.h"
#include "cpu/cpu.h"
#include "cpu/openblas.h"
#include "cpu/thin.h"

// Multiply-adds: the least worth a thread, and the most between two chances to interrupt.
#define LEAST_PIECE 4e5
#define MOST_PIECE 2e10

// The same for a batch of small products, which are slower.
#define BATCH_ROUND 1e9

// A multiply-add of a matrix by a vector waits for memory, and costs as much as this many.
#define VECTOR_WEIGHT 8

// Pieces start at multiples of this, which suits the BLAS's own register tiles.
#define ALIGNMENT 16

// The BLAS zeroes its result and then adds to it. At this depth or less those two passes over
// memory take longer than the arithmetic, so it is given blocks of the result that fit the cache.
#define SHALLOW 48
#define CACHED_ELEMENTS 32768
#define CACHED_ROWS 1024

#define MIRROR_BLOCK 64

// Fortran routines. Each character argument has a hidden length at the end.
typedef void gemm_routine(const char *, const char *, const int *, const int *, const int *,
                          const void *, const void *, const int *, const void *, const int *,
                          const void *, void *, const int *, size_t, size_t);
typedef void gemv_routine(const char *, const int *, const int *, const void *, const void *,
                          const int *, const void *, const int *, const void *, void *, const int *,
                          size_t);
typedef void syrk_routine(const char *, const char *, const int *, const int *, const void *,
                          const void *, const int *, const void *, void *, const int *, size_t,
                          size_t);
extern gemm_routine dgemm_, sgemm_;
extern gemv_routine dgemv_, sgemv_;
extern syrk_routine dsyrk_, ssyrk_;

typedef struct {
  gemm_routine *gemm;
  gemv_routine *gemv;
  syrk_routine *syrk;
  ga_scalar zero;
  ga_scalar one;
} routines;

static const routines by_dtype[GA_DTYPE_COUNT] = {
    [GA_F64] = {dgemm_, dgemv_, dsyrk_, {.f64 = 0}, {.f64 = 1}},
#if GA_HAVE_SBLAS
    [GA_F32] = {sgemm_, sgemv_, ssyrk_, {.f32 = 0}, {.f32 = 1}},
#endif
};

// ---- One piece ----

typedef struct {
  int64_t start;
  int length;
} span;

typedef struct {
  ga_product plan;
  ga_view a;
  ga_view b;
  ga_view result;
  bool is_thin;
  void *layers; // a result for each piece of the depth after the first
  int64_t row_pieces;
  int64_t column_pieces;
  int64_t depth_pieces;
} multiplying;

static span piece_of(span whole, int64_t pieces, int64_t piece) {
  const int64_t size = ga_divide_up(ga_divide_up(whole.length, pieces), ALIGNMENT) * ALIGNMENT;
  const int64_t start = ga_smaller(piece * size, whole.length);
  return (span){whole.start + start, (int)ga_smaller(size, whole.length - start)};
}

static void call_blas(const multiplying *work, span rows, span columns, span depth, void *c) {
  const ga_product *plan = &work->plan;
  const ga_dtype dtype = work->result.dtype;
  const routines *blas = &by_dtype[dtype];
  const void *a = ga_element(work->a.data, dtype, ga_offset_a(plan, rows.start, depth.start));
  const void *b = ga_element(work->b.data, dtype, ga_offset_b(plan, depth.start, columns.start));
  const int lda = (int)ga_leading_a(plan);
  const int ldb = (int)ga_leading_b(plan);
  const int ldc = (int)plan->rows;
  const int step = 1;
  const char *op_a = plan->transpose_a ? "T" : "N";
  c = ga_element(c, dtype, rows.start + plan->rows * columns.start);
  if (work->is_thin) {
    ga_multiply_thin(&(ga_product_part){plan, a, b, c, rows.length, columns.length, depth.length});
  } else if (plan->columns == 1) {
    const bool turned = plan->transpose_a;
    blas->gemv(op_a, turned ? &depth.length : &rows.length, turned ? &rows.length : &depth.length,
               &blas->one, a, &lda, b, &step, &blas->zero, c, &step, 1);
  } else if (plan->symmetric && rows.start == columns.start) {
    blas->syrk("U", op_a, &rows.length, &depth.length, &blas->one, a, &lda, &blas->zero, c, &ldc, 1,
               1);
  } else {
    blas->gemm(op_a, plan->transpose_b ? "T" : "N", &rows.length, &columns.length, &depth.length,
               &blas->one, a, &lda, b, &ldb, &blas->zero, c, &ldc, 1, 1);
  }
}

static void call_blas_by_blocks(const multiplying *work, span rows, span columns, span depth,
                                void *c) {
  const int64_t down = ga_divide_up(rows.length, CACHED_ROWS);
  const int64_t across =
      ga_divide_up((int64_t)rows.length / down * columns.length, CACHED_ELEMENTS);
  for (int64_t block = 0; block < down * across; block++) {
    const span some_rows = piece_of(rows, down, block / across);
    const span some_columns = piece_of(columns, across, block % across);
    if (some_rows.length > 0 && some_columns.length > 0) {
      call_blas(work, some_rows, some_columns, depth, c);
    }
  }
}

static void multiply_piece(const multiplying *work, int64_t i, int64_t j, int64_t layer) {
  const ga_product *plan = &work->plan;
  const span all_rows = {0, (int)plan->rows};
  span rows = piece_of(all_rows, work->row_pieces, i);
  span columns = piece_of((span){0, (int)plan->columns}, work->column_pieces, j);
  if (plan->symmetric && i != j) {
    // Only the upper triangle is needed. Pieces (i, j) and (j, i) take half of one block each,
    // which costs the same as a triangle on the diagonal.
    rows = piece_of(piece_of(all_rows, work->row_pieces, ga_smaller(i, j)), 2, i < j ? 0 : 1);
    columns = piece_of(all_rows, work->row_pieces, ga_larger(i, j));
  }
  const span depth = piece_of((span){0, (int)plan->depth}, work->depth_pieces, layer);
  void *c = work->result.data;
  if (layer > 0) {
    c = ga_element(work->layers, work->result.dtype, (layer - 1) * work->result.length);
  }
  if (rows.length == 0 || columns.length == 0) {
    return;
  }
  const bool is_shallow = plan->depth <= SHALLOW && plan->columns > 1 && !plan->symmetric;
  (is_shallow && !work->is_thin ? call_blas_by_blocks : call_blas)(work, rows, columns, depth, c);
}

static uint32_t multiply_pieces(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const int64_t per_layer = work->row_pieces * work->column_pieces;
  for (int64_t piece = begin; piece < end; piece++) {
    const int64_t within = piece % per_layer;
    multiply_piece(work, within % work->row_pieces, within / work->row_pieces, piece / per_layer);
  }
  return 0;
}

// ---- Putting the pieces together ----

static uint32_t add_layers(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const ga_view result = work->result;
  for (int64_t i = begin; i < end; i++) {
    if (work->plan.symmetric && i % work->plan.rows > i / work->plan.rows) {
      continue;
    }
    double sum = ga_load(result.data, result.dtype, i);
    for (int64_t layer = 1; layer < work->depth_pieces; layer++) {
      sum += ga_load(work->layers, result.dtype, i + (layer - 1) * result.length);
    }
    ga_store(result.data, result.dtype, i, sum);
  }
  return 0;
}

static uint32_t mirror_columns(const void *argument, int64_t begin, int64_t end) {
  const multiplying *work = argument;
  const int64_t n = work->plan.rows;
  void *c = work->result.data;
  for (int64_t block = begin; block < end; block++) {
    const int64_t first = block * MIRROR_BLOCK;
    for (int64_t i = first + 1; i < n; i++) {
      for (int64_t j = first; j < ga_smaller(first + MIRROR_BLOCK, i); j++) {
        ga_move(c, i + n * j, c, j + n * i, ga_dtype_size(work->result.dtype));
      }
    }
  }
  return 0;
}

// ---- Planning ----

// Cuts the longest side each time. The depth counts for less, because its pieces must be added.
static void cut_into(multiplying *work, int64_t pieces) {
  const ga_product *plan = &work->plan;
  for (int64_t factor = 2; pieces > 1;) {
    if (pieces % factor != 0) {
      factor++;
      continue;
    }
    pieces /= factor;
    const int64_t rows = plan->rows / work->row_pieces;
    const int64_t columns = plan->columns / work->column_pieces;
    if (plan->depth / (work->depth_pieces * factor) > 2 * ga_larger(rows, columns)) {
      work->depth_pieces *= factor;
    } else if (rows > columns) {
      work->row_pieces *= factor;
    } else {
      work->column_pieces *= factor;
    }
  }
  if (plan->symmetric) {
    work->row_pieces = (int64_t)ceil(sqrt((double)(work->row_pieces * work->column_pieces)));
    work->column_pieces = work->row_pieces;
  }
  // A piece of no depth would leave its layer unwritten.
  const span depth = {0, (int)plan->depth};
  while (work->depth_pieces > 1 &&
         piece_of(depth, work->depth_pieces, work->depth_pieces - 1).length == 0) {
    work->depth_pieces--;
  }
}

// The thread count goes back to the user's around each round, since R code may run in between.
static ga_status run_pieces(const multiplying *work, int threads) {
  const int64_t pieces = work->row_pieces * work->column_pieces * work->depth_pieces;
  for (int64_t first = 0; first < pieces; first += threads) {
    if (first > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    const int users_threads = ga_openblas_limit(1);
    ga_cpu_run_each(first, ga_smaller(first + threads, pieces), multiply_pieces, work);
    ga_openblas_restore(users_threads);
  }
  return GA_OK;
}

ga_status ga_cpu_blas_product(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                              ga_view result) {
  const bool is_thin = result.dtype == GA_F64 && ga_is_thin(plan);
  multiplying work = {*plan, a, b, result, is_thin, NULL, 1, 1, 1};
  const double weight = work.plan.columns == 1 ? VECTOR_WEIGHT : 1;
  const double effort = weight * (double)result.length * (double)plan->depth;
  const bool shared_out = is_thin || ga_openblas_is_shareable();
  const int threads = shared_out ? (int)fmax(1, fmin(ga_cpu_threads(), effort / LEAST_PIECE)) : 1;
  cut_into(&work, threads * (int64_t)ceil(effort / (threads * MOST_PIECE)));
  if (work.depth_pieces > 1) {
    const int64_t length = (work.depth_pieces - 1) * result.length;
    GA_TRY(ga_job_scratch(job, ga_bytes(result.dtype, length), &work.layers));
  }
  GA_TRY(run_pieces(&work, threads));
  if (work.depth_pieces > 1) {
    GA_TRY(ga_cpu_parallel(result.length, 4 * work.depth_pieces, add_layers, &work, NULL));
  }
  if (!work.plan.symmetric) {
    return GA_OK;
  }
  const int64_t n = work.plan.rows;
  return ga_cpu_parallel(ga_divide_up(n, MIRROR_BLOCK), n * ga_smaller(n, MIRROR_BLOCK),
                         mirror_columns, &work, NULL);
}

// ---- Batches ----

static multiplying product_in(const multiplying *batch, int64_t number) {
  const ga_product *plan = &batch->plan;
  multiplying one = *batch;
  one.a = ga_matrix_of(batch->a, plan->rows * plan->depth, number);
  one.b = ga_matrix_of(batch->b, plan->depth * plan->columns, number);
  one.result = ga_matrix_of(batch->result, plan->rows * plan->columns, number);
  return one;
}

static uint32_t multiply_matrices(const void *argument, int64_t begin, int64_t end) {
  for (int64_t number = begin; number < end; number++) {
    const multiplying one = product_in(argument, number);
    multiply_piece(&one, 0, 0, 0);
  }
  return 0;
}

// Small products each go to one thread, and large ones are shared out in turn.
ga_status ga_cpu_blas_batch(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                            ga_view result) {
  const multiplying batch = {*plan, a, b, result, false, NULL, 1, 1, 1};
  const int64_t count = result.length / (plan->rows * plan->columns);
  const double effort = (double)(plan->rows * plan->columns) * (double)plan->depth;
  const bool takes_turns = effort > LEAST_PIECE * ga_cpu_threads() || !ga_openblas_is_shareable();
  const int64_t round = takes_turns ? 1 : (int64_t)(BATCH_ROUND / effort);
  for (int64_t first = 0; first < count; first += round) {
    GA_TRY(ga_host_check_interrupt());
    if (takes_turns) {
      const multiplying one = product_in(&batch, first);
      ga_job part = ga_job_part(job);
      GA_TRY(
          ga_job_end_part(job, &part, ga_cpu_blas_product(&part, plan, one.a, one.b, one.result)));
    } else {
      const int users_threads = ga_openblas_limit(1);
      ga_cpu_run_each(first, ga_smaller(first + round, count), multiply_matrices, &batch);
      ga_openblas_restore(users_threads);
    }
  }
  return GA_OK;
}
