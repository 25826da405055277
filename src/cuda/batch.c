// Batches of matrices, on the batched calls of cuBLAS and cuSOLVER.
#include "cuda/gpu.h"

// A library may launch a batch along an axis of the grid that holds no more than this.
#define MOST_AT_ONCE 65535

static void *element_at(ga_view view, int64_t offset) {
  return (char *)view.data + ga_bytes(view.dtype, offset);
}

// ---- Products ----

static cublasStatus_t multiply_some(cublasHandle_t blas, const ga_product *plan, ga_view a,
                                    ga_view b, ga_view result, int64_t first, int count) {
  const cublasOperation_t op_a = plan->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t op_b = plan->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int m = (int)plan->rows;
  const int n = (int)plan->columns;
  const int k = (int)plan->depth;
  const int lda = (int)ga_leading_a(plan);
  const int ldb = (int)ga_leading_b(plan);
  const int64_t step_a = a.length == plan->rows * k ? 0 : plan->rows * k;
  const int64_t step_b = b.length == plan->depth * n ? 0 : plan->depth * n;
  const int64_t step_c = plan->rows * n;
  const void *from_a = element_at(a, first * step_a);
  const void *from_b = element_at(b, first * step_b);
  void *to = element_at(result, first * step_c);
  if (result.dtype == GA_F64) {
    const double one = 1;
    const double zero = 0;
    return ga_cuda.cublasDgemmStridedBatched(blas, op_a, op_b, m, n, k, &one, from_a, lda, step_a,
                                             from_b, ldb, step_b, &zero, to, m, step_c, count);
  }
  const float one = 1;
  const float zero = 0;
  return ga_cuda.cublasSgemmStridedBatched(blas, op_a, op_b, m, n, k, &one, from_a, lda, step_a,
                                           from_b, ldb, step_b, &zero, to, m, step_c, count);
}

ga_status ga_cuda_batch_matmul(ga_job *job, const ga_product *plan, ga_view a, ga_view b,
                               ga_view result) {
  const int64_t count = result.length / (plan->rows * plan->columns);
  GA_TRY(ga_cuda_enter_blas(job->device));
  for (int64_t first = 0; first < count; first += MOST_AT_ONCE) {
    const int some = (int)ga_smaller(MOST_AT_ONCE, count - first);
    GA_TRY(ga_cuda_check_blas(job->device, multiply_some(ga_state_of(job->device)->blas, plan, a, b,
                                                         result, first, some)));
  }
  return GA_OK;
}

// ---- Factors ----

// Everything but the plan is on the device.
typedef struct {
  ga_batch_plan plan;
  ga_dtype dtype;
  void **factors; // the address of each matrix
  void **sides;
  int *pivots;
  int *statuses;
} factoring;

static ga_status list_matrices(ga_job *job, ga_view all, int64_t count, void ***addresses) {
  const ga_kernel_file file = {job->device, "batch", all.dtype, 0};
  int64_t size = all.length / count;
  GA_TRY(ga_job_scratch(job, (size_t)count * sizeof(void *), (void **)addresses));
  void *arguments[] = {&all.data, &size, &count, (void *)addresses};
  return ga_cuda_run(file, "list_matrices", ga_blocks_for(count), arguments, NULL);
}

static ga_status factor_some(ga_device *device, const factoring *work, int64_t first, int count) {
  const int n = work->plan.order;
  const bool is_wide = work->dtype == GA_F64;
  void *a = (void *)(work->factors + first);
  int *statuses = work->statuses + first;
  if (work->plan.kind == GA_BATCH_CHOLESKY) {
    return ga_cuda_cholesky_batch(device, work->dtype, n, a, statuses, count);
  }
  GA_TRY(ga_cuda_enter_blas(device));
  cublasHandle_t blas = ga_state_of(device)->blas;
  int *pivots = work->pivots + first * n;
  GA_TRY(ga_cuda_check_blas(
      device, is_wide ? ga_cuda.cublasDgetrfBatched(blas, n, a, n, pivots, statuses, count)
                      : ga_cuda.cublasSgetrfBatched(blas, n, a, n, pivots, statuses, count)));
  if (work->plan.kind != GA_BATCH_SOLVE) {
    return GA_OK;
  }
  void *b = (void *)(work->sides + first);
  const int sides = work->plan.sides;
  int refused = 0;
  return ga_cuda_check_blas(device,
                            is_wide ? ga_cuda.cublasDgetrsBatched(blas, CUBLAS_OP_N, n, sides, a, n,
                                                                  pivots, b, n, &refused, count)
                                    : ga_cuda.cublasSgetrsBatched(blas, CUBLAS_OP_N, n, sides, a, n,
                                                                  pivots, b, n, &refused, count));
}

ga_status ga_cuda_batch_factor(ga_job *job, const ga_batch_plan *plan, ga_view a, ga_view result,
                               int32_t *failures) {
  const ga_kernel_file file = {job->device, "batch", a.dtype, 0};
  const int64_t count = plan->count;
  const int64_t blocks = ga_blocks_for(count);
  factoring work = {.plan = *plan, .dtype = a.dtype};
  ga_view factors;
  void *norms = NULL;
  void *room = NULL;
  void *counter = NULL;
  GA_TRY(ga_job_temporary(job, a.dtype, a.length, &factors));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, count), &norms));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_F64, count * plan->order), &room));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, count * plan->order), (void **)&work.pivots));
  GA_TRY(ga_job_scratch(job, ga_bytes(GA_I32, count), (void **)&work.statuses));
  GA_TRY(ga_cuda_zeros(job, 1, &counter));
  GA_TRY(ga_job_cast(job, a, factors));
  GA_TRY(list_matrices(job, factors, count, &work.factors));
  if (plan->kind == GA_BATCH_SOLVE) {
    GA_TRY(list_matrices(job, result, count, &work.sides));
  }
  void *to_measure[] = {&work.plan, &factors.data, &norms};
  GA_TRY(ga_cuda_run(file, "take_norms", blocks, to_measure, NULL));
  for (int64_t first = 0; first < count; first += MOST_AT_ONCE) {
    GA_TRY(factor_some(job->device, &work, first, (int)ga_smaller(MOST_AT_ONCE, count - first)));
  }
  void *to_judge[] = {&work.plan, &factors.data, &norms, &room, &work.statuses, &counter};
  GA_TRY(ga_cuda_run(file, "judge_factors", blocks, to_judge, NULL));
  int64_t size = result.length / count;
  void *to_finish[] = {&work.plan, &factors.data, &work.statuses, &size, &result.data};
  GA_TRY(ga_cuda_run(file, "finish_batch", ga_blocks_for(result.length), to_finish, NULL));
  return ga_job_fetch(job, failures, counter, sizeof *failures);
}
