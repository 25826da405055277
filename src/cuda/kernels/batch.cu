// What comes before and after the libraries' batched calls. A thread takes a matrix.
#include "cuda/kernels/common.cu"
#include "shared/batch.h"

GA_RULE ga_square square_of(ga_batch_plan plan, const element *all, int64_t number) {
  return {all + number * plan.order * plan.order, DTYPE, plan.order};
}

// The libraries take a list of the matrices' addresses.
GA_KERNEL list_matrices(element *all, const int64_t size, const int64_t count,
                        element **__restrict__ addresses) {
  for (int64_t i = ga_thread(); i < count; i += ga_threads()) {
    addresses[i] = all + i * size;
  }
}

// What the libraries make of NA is not specified, so such a matrix becomes the identity. A norm
// that is not finite marks it. Cholesky's factor reads only the upper triangle.
GA_KERNEL take_norms(const ga_batch_plan plan, element *__restrict__ all,
                     double *__restrict__ norms) {
  for (int64_t number = ga_thread(); number < plan.count; number += ga_threads()) {
    element *a = all + number * plan.order * plan.order;
    for (int j = 0; plan.kind == GA_BATCH_CHOLESKY && j < plan.order; j++) {
      for (int i = j + 1; i < plan.order; i++) {
        a[i + plan.order * j] = 0;
      }
    }
    const double norm = ga_norm_of(square_of(plan, all, number));
    for (int j = 0; !ga_is_finite(norm) && j < plan.order; j++) {
      for (int i = 0; i < plan.order; i++) {
        a[i + plan.order * j] = i == j;
      }
    }
    norms[number] = norm;
  }
}

// `failed` starts as the library's status for each. `room` has a column for each.
GA_KERNEL judge_factors(const ga_batch_plan plan, const element *__restrict__ factors,
                        const double *__restrict__ norms, double *__restrict__ room,
                        int32_t *__restrict__ failed, int32_t *failures) {
  for (int64_t number = ga_thread(); number < plan.count; number += ga_threads()) {
    bool is_good = ga_is_finite(norms[number]);
    if (plan.kind == GA_BATCH_CHOLESKY) {
      is_good = is_good && failed[number] == 0;
    } else if (plan.kind == GA_BATCH_SOLVE) {
      is_good = ga_is_solvable(square_of(plan, factors, number), norms[number], plan.tolerance,
                               room + number * plan.order);
    }
    failed[number] = !is_good;
    if (!is_good) {
      atomicAdd(failures, 1);
    }
  }
}

// Here a thread takes an element of the result, which has `size` for each matrix.
GA_KERNEL finish_batch(const ga_batch_plan plan, const element *__restrict__ factors,
                       const int32_t *__restrict__ failed, const int64_t size,
                       element *__restrict__ result) {
  for (int64_t i = ga_thread(); i < plan.count * size; i += ga_threads()) {
    const int64_t number = i / size;
    if (failed[number]) {
      ga_store(result, DTYPE, i, GA_NA_F64);
    } else if (plan.kind == GA_BATCH_LOG_DETERMINANT) {
      ga_store(result, DTYPE, i, ga_log_determinant(square_of(plan, factors, number)));
    } else if (plan.kind == GA_BATCH_CHOLESKY) {
      const int within = (int)(i - number * size);
      result[i] = within % plan.order <= within / plan.order ? factors[i] : 0;
    }
  }
}
