// Entry points for matrix products and t(): R's rules for vectors and dimnames.
#include <string.h>

#include "ops/matmul.h"
#include "r/tape.h"

// An operand as the product sees it: `outer` rows of A or columns of B, by the depth.
typedef struct {
  bool is_matrix;
  int64_t outer;
  int64_t depth;
} factor;

// To begin with, a vector lies along the depth.
static factor factor_of(SEXP x, int outer_axis) {
  const ga_shape shape = ga_r_shape(x);
  if (shape.rank != 2) {
    return (factor){false, 1, XLENGTH(x)};
  }
  return (factor){true, shape.extents[outer_axis], shape.extents[1 - outer_axis]};
}

static void turn(factor *vector) {
  vector->outer = vector->depth;
  vector->depth = 1;
}

// R turns a vector across the depth if that is the only way that it conforms. The exceptions are
// those of crossprod() and tcrossprod(), which take vectors as columns.
static void orient_vectors(factor *a, factor *b, bool transpose_a, bool transpose_b) {
  const bool is_crossprod = transpose_a && !transpose_b;
  const bool is_tcrossprod = transpose_b && !transpose_a;
  if (is_tcrossprod && !a->is_matrix && !b->is_matrix) {
    turn(a);
    turn(b);
  } else if (is_tcrossprod && !b->is_matrix) {
    if (a->outer != 1) {
      turn(b);
    }
  } else if (a->depth != b->depth && !b->is_matrix && a->depth == 1) {
    turn(b);
  } else if (a->depth != b->depth && !a->is_matrix && b->is_matrix && b->depth == 1 &&
             !is_crossprod) {
    turn(a);
  }
}

static ga_product plan_product(SEXP x, SEXP y, bool transpose_a, bool transpose_b) {
  factor a = factor_of(x, transpose_a ? 1 : 0);
  factor b = factor_of(y, transpose_b ? 0 : 1);
  orient_vectors(&a, &b, transpose_a, transpose_b);
  if (a.depth != b.depth) {
    ga_r_stop(GA_BAD_SHAPE,
              "non-conformable arguments: `x` is %s%s and `y` is %s%s; the inner extents must be "
              "equal",
              ga_r_shape_text(x), transpose_a ? " (to be transposed)" : "", ga_r_shape_text(y),
              transpose_b ? " (to be transposed)" : "");
  }
  return (ga_product){a.outer, b.outer, a.depth, transpose_a, transpose_b, false, 0};
}

static void check_output(SEXP out, const ga_array *array, const ga_multiplying *request) {
  const ga_product *product = &request->product;
  const ga_shape shape = ga_r_shape(out);
  const bool is_line = product->rows == 1 || product->columns == 1;
  const bool fits =
      shape.rank == 2
          ? shape.extents[0] == product->rows && shape.extents[1] == product->columns
          : shape.rank < 2 && is_line && array->length == product->rows * product->columns;
  if (!fits) {
    ga_r_stop(GA_BAD_SHAPE, "`out` is %s; the product is %lld x %lld", ga_r_shape_text(out),
              (long long)product->rows, (long long)product->columns);
  }
  const ga_dtype dtype = ga_product_dtype(request->operands[0].dtype, request->operands[1].dtype);
  if (array->dtype != dtype) {
    ga_r_stop(GA_BAD_DTYPE, "`out` is %s and the product is %s; make them agree with gpu_cast()",
              ga_dtype_name(array->dtype), ga_dtype_name(dtype));
  }
}

static SEXP multiply_into(SEXP out, ga_multiplying *request) {
  SEXP vector = ga_r_target(out, "out");
  if (ga_r_is_live(ga_r_handle(vector))) {
    ga_r_refuse_loss(NULL);
  }
  ga_array *array = ga_r_current(vector);
  check_output(out, array, request);
  request->into = true;
  request->operands[2] = ga_array_operand(array);
  uint32_t flags = 0;
  const ga_status status = ga_matmul(request, array, &flags);
  // Even an interrupted product may have changed some elements.
  ga_r_note_overwrite(out, vector);
  ga_r_check(status);
  ga_r_warn_flags(flags, array);
  return out;
}

static SEXP matrix_result(SEXP blank, int64_t rows, int64_t columns) {
  SEXP result = PROTECT(ga_r_vector(blank));
  SEXP dim = PROTECT(Rf_allocVector(INTSXP, 2));
  INTEGER(dim)[0] = (int)rows;
  INTEGER(dim)[1] = (int)columns;
  Rf_setAttrib(result, R_DimSymbol, dim);
  UNPROTECT(2);
  return result;
}

static SEXP matrix_names(SEXP x) {
  return ga_r_shape(x).rank == 2 ? Rf_getAttrib(x, R_DimNamesSymbol) : R_NilValue;
}

static SEXP multiply(SEXP x, SEXP y, ga_multiplying *request) {
  const ga_product *product = &request->product;
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_matmul(request, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(matrix_result(blank, product->rows, product->columns));
  ga_r_set_matrix_names(result, matrix_names(x), product->transpose_a ? 1 : 0, matrix_names(y),
                        product->transpose_b ? 0 : 1);
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(3);
  return result;
}

// `into` is NULL, or a list of the array to overwrite.
SEXP ga_call_matmul(SEXP x, SEXP y, SEXP transpose_a, SEXP transpose_b, SEXP family, SEXP into) {
  ga_r_read_options();
  const bool same = x == y;
  x = PROTECT(ga_r_input(x, "x"));
  y = PROTECT(same ? x : ga_r_input(y, "y"));
  ga_multiplying request = {.family = ga_r_lasting_text(family),
                            .product = plan_product(x, y, ga_r_flag(transpose_a, "transpose_a"),
                                                    ga_r_flag(transpose_b, "transpose_b"))};
  request.operands[0] = ga_r_operand(x);
  request.operands[1] = ga_r_operand(y);
  SEXP result =
      into == R_NilValue ? multiply(x, y, &request) : multiply_into(VECTOR_ELT(into, 0), &request);
  UNPROTECT(2);
  return result;
}

static bool is_left_to_r(SEXP x) {
  const bool is_sparse = TYPEOF(x) == VECSXP && Rf_inherits(x, "GPUSparse");
  return is_sparse || TYPEOF(x) == CPLXSXP || (Rf_isS4(x) && !ga_r_has_class(x));
}

// For base R's generics. NULL if an operand is not ours to multiply.
SEXP ga_call_product(SEXP x, SEXP y, SEXP transpose_a, SEXP transpose_b, SEXP family) {
  if (is_left_to_r(x) || is_left_to_r(y)) {
    return R_NilValue;
  }
  return ga_call_matmul(x, y, transpose_a, transpose_b, family, R_NilValue);
}

SEXP ga_call_transpose(SEXP x) {
  ga_r_read_options();
  x = PROTECT(ga_r_input(x, "x"));
  const ga_shape shape = ga_r_shape(x);
  if (shape.rank > 2) {
    ga_r_stop(GA_BAD_SHAPE, "argument is not a matrix: `x` is %s", ga_r_shape_text(x));
  }
  const int64_t rows = shape.rank == 2 ? shape.extents[0] : XLENGTH(x);
  if (rows > GA_I32_MAX) {
    ga_r_stop(GA_PAST_LIMIT, "`x` is %s; a matrix has under 2^31 columns", ga_r_shape_text(x));
  }
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(
      ga_make_transpose((ga_transposing){ga_r_any_operand(x), rows}, ga_r_blank_array(blank)));
  SEXP result = PROTECT(matrix_result(blank, shape.rank == 2 ? shape.extents[1] : 1, rows));
  SEXP names = Rf_getAttrib(x, shape.rank == 0 ? R_NamesSymbol : R_DimNamesSymbol);
  if (shape.rank == 0 && names != R_NilValue) {
    SEXP only_axis = PROTECT(Rf_allocVector(VECSXP, 1));
    SET_VECTOR_ELT(only_axis, 0, names);
    ga_r_set_matrix_names(result, R_NilValue, 0, only_axis, 0);
    UNPROTECT(1);
  } else {
    ga_r_set_matrix_names(result, shape.rank == 2 ? names : R_NilValue, 1, names, 0);
  }
  Rf_copyMostAttrib(x, result);
  result = ga_r_label(result);
  UNPROTECT(3);
  return result;
}
