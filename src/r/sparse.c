// Entry points for sparse matrices, whose objects are made in R/sparse.R.
#include "ops/sparse.h"

#include "r/glue.h"

// `lines` is a list of the starts and indices, which R has checked. `extents` is the sparse
// matrix's two, and then the dense one's columns.
SEXP ga_call_sparse_matmul(SEXP values, SEXP dense, SEXP lines, SEXP extents, SEXP by_column) {
  ga_r_read_options();
  ga_sparse_request request = {
      .plan = {.rows = INTEGER_ELT(extents, 0),
               .depth = INTEGER_ELT(extents, 1),
               .columns = INTEGER_ELT(extents, 2),
               .by_column = Rf_asLogical(by_column)},
      .operands = {[GA_SPARSE_VALUES] = ga_r_operand(values),
                   [GA_SPARSE_DENSE] = ga_r_operand(dense),
                   [GA_SPARSE_STARTS] = ga_r_operand(VECTOR_ELT(lines, 0)),
                   [GA_SPARSE_INDICES] = ga_r_operand(VECTOR_ELT(lines, 1))}};
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_multiply_sparse(&request, ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}
