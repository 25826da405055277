#include "ops/matmul.h"

#include "core/backend.h"
#include "core/host.h"
#include "core/probe.h"
#include "fusion/pending.h"

ga_dtype ga_product_dtype(ga_dtype a, ga_dtype b) {
  const bool widens = a == GA_I32 && b == GA_I32 && ga_user.double_products;
  return a == GA_LGL || b == GA_LGL || widens ? GA_F64 : ga_promote(a, b);
}

// Reuses the buffer of the array to overwrite, where no other array can see it.
static ga_status find_result(ga_job *job, const ga_multiplying *request, ga_dtype dtype,
                             ga_view *result) {
  const ga_operand *out = &request->operands[2];
  if (request->into && out->buffer->device == job->device &&
      ga_array_owns(out->array, out->buffer)) {
    *result = out->buffer->view;
    return ga_array_take(&job->result, out->buffer);
  }
  return ga_job_result(job, dtype, request->product.rows * request->product.columns, result);
}

// A row times a matrix is stored just as the transposed product is, so backends need only one form.
static void make_vector_the_column(ga_product *product, ga_view *a, ga_view *b) {
  if (product->rows == 1) {
    const ga_view vector = *a;
    *a = *b;
    *b = vector;
    product->rows = product->columns;
    product->columns = 1;
    product->transpose_a = !product->transpose_b || product->rows == 1;
  }
  if (product->columns == 1) {
    product->transpose_b = false;
    product->symmetric = false;
  }
}

static ga_probe_class class_of(const ga_product *product) {
  if (product->columns == 1) {
    return GA_GEMV_CLASS;
  }
  return product->rows == 1 ? GA_GEVM_CLASS : GA_MATMUL_CLASS;
}

static ga_status matmul_task(ga_job *job, void *argument) {
  const ga_multiplying *request = argument;
  const ga_operand *left = &request->operands[0];
  const ga_operand *right = &request->operands[1];
  const ga_dtype dtype = ga_product_dtype(left->dtype, right->dtype);
  GA_TRY(ga_require_class(job, class_of(&request->product), dtype));
  const bool same = left->buffer == right->buffer && left->host == right->host;
  ga_view a;
  GA_TRY(ga_job_stage_as(job, left, dtype, &a));
  ga_view b = a;
  if (!same) {
    GA_TRY(ga_job_stage_as(job, right, dtype, &b));
  }
  ga_view result;
  GA_TRY(find_result(job, request, dtype, &result));
  ga_product product = request->product;
  if (result.length == 0 || product.depth == 0) {
    return ga_job_fill(job, 0, result);
  }
  product.symmetric = same && product.transpose_a != product.transpose_b;
  make_vector_the_column(&product, &a, &b);
  return job->device->backend->matmul(job, &product, a, b, result);
}

ga_status ga_matmul(ga_multiplying *request, ga_array *result, uint32_t *flags) {
  const ga_product *product = &request->product;
  if (ga_larger(ga_larger(product->rows, product->columns), product->depth) > GA_I32_MAX) {
    return ga_fail(GA_PAST_LIMIT, "each extent of a matrix product must be under 2^31; for the "
                                  "dot product of longer vectors use sum(x * y)");
  }
  GA_TRY(ga_check_length((double)product->rows * (double)product->columns));
  // The caller's own plan still describes the result.
  ga_multiplying taken = *request;
  ga_step *transposes[2] = {NULL, NULL};
  taken.product.transpose_a ^= ga_take_transposed(
      &taken.operands[0], product->transpose_a ? product->rows : product->depth, &transposes[0]);
  taken.product.transpose_b ^= ga_take_transposed(
      &taken.operands[1], product->transpose_b ? product->depth : product->columns, &transposes[1]);
  ga_operation operation = {.name = taken.family,
                            .family = taken.family,
                            .operands = taken.operands,
                            .operand_count = taken.into ? 3 : 2,
                            .task = matmul_task,
                            .plan = &taken};
  const ga_status status = ga_run(&operation, result);
  for (int i = 0; i < 2; i++) {
    if (transposes[i]) {
      if (status == GA_OK) {
        ga_event_absorb(transposes[i]->row, operation.pass, operation.route);
      }
      ga_step_release(transposes[i]);
    }
  }
  *flags = operation.flags;
  return status;
}
