// Entry points for Ops and Math: R's rules for recycling and for the attributes of the result.
#include <string.h>

#include "r/glue.h"

static bool keeps_all_attributes(ga_op op) {
  return strcmp(ga_ops[op].family, "arith") == 0 || strcmp(ga_ops[op].family, "math") == 0;
}

// NULL if the engine has no such function.
SEXP ga_call_unary(SEXP name, SEXP x) {
  ga_elementwise plan = {.op = ga_find_op(CHAR(STRING_ELT(name, 0)), 1)};
  if (plan.op == GA_OP_COUNT || !ga_r_is_numbers(x)) {
    return R_NilValue;
  }
  ga_r_read_options();
  plan.operands[0] = ga_r_operand(x);
  plan.length = plan.operands[0].length;
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_apply(&plan, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  ga_r_copy_shape(x, result);
  // `-` and `!` keep the other attributes only if they keep the type.
  const bool is_math = strcmp(ga_ops[plan.op].family, "math") == 0;
  if (is_math || (plan.op != GA_OP_is_missing && TYPEOF(result) == TYPEOF(x))) {
    Rf_copyMostAttrib(x, result);
  }
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(3);
  return result;
}

// ---- The shape of a binary result ----

typedef struct {
  SEXP values[2];
  ga_shape shapes[2];
  ga_selection layouts[2];
  ga_elementwise plan;
} binary;

static _Noreturn void refuse_shapes(const binary *call, const char *problem, const char *needed) {
  ga_r_stop(GA_BAD_SHAPE, "%s: the operands of `%s` are %s and %s; %s", problem,
            ga_ops[call->plan.op].name, ga_r_shape_text(call->values[0]),
            ga_r_shape_text(call->values[1]), needed);
}

static bool same_shape(ga_shape a, ga_shape b) {
  return a.rank == b.rank && memcmp(a.extents, b.extents, (size_t)a.rank * sizeof(int)) == 0;
}

// Arrays of equal rank broadcast along axes of extent 1. Returns the result's dim.
static SEXP plan_broadcast(binary *call) {
  const ga_shape a = call->shapes[0];
  const ga_shape b = call->shapes[1];
  if (a.rank != b.rank) {
    refuse_shapes(call, "non-conformable arrays", "they must have the same rank");
  }
  SEXP dim = PROTECT(Rf_allocVector(INTSXP, a.rank));
  double length = 1;
  for (int axis = 0; axis < a.rank; axis++) {
    if (a.extents[axis] != b.extents[axis] && a.extents[axis] != 1 && b.extents[axis] != 1) {
      refuse_shapes(call, "non-conformable arrays", "each extent must be equal, or 1 in either");
    }
    INTEGER(dim)[axis] = a.extents[axis] == 1 ? b.extents[axis] : a.extents[axis];
    length *= INTEGER(dim)[axis];
  }
  ga_r_check(ga_check_length(length));
  call->plan.length = length > 0 ? (int64_t)length : 0;
  const ga_shape whole = {INTEGER(dim), a.rank};
  for (int i = 0; i < 2 && length > 0; i++) {
    if (!same_shape(call->shapes[i], whole)) {
      ga_r_check(ga_selection_broadcast(&call->layouts[i], call->shapes[i], whole));
      call->plan.layouts[i] = &call->layouts[i];
    }
  }
  UNPROTECT(1);
  return dim;
}

// Returns the result's dim, or NULL.
static SEXP plan_recycling(binary *call) {
  const int64_t first = call->plan.operands[0].length;
  const int64_t second = call->plan.operands[1].length;
  const int64_t length = first == 0 || second == 0 ? 0 : ga_larger(first, second);
  call->plan.length = length;
  SEXP dim = R_NilValue;
  for (int i = 1; i >= 0; i--) {
    const int64_t own = call->plan.operands[i].length;
    // In arithmetic, a one-element array beside a longer vector is a scalar.
    const bool as_scalar = own == 1 && keeps_all_attributes(call->plan.op);
    if (call->shapes[i].rank > 0 && own == length) {
      dim = Rf_getAttrib(call->values[i], R_DimSymbol);
    } else if (call->shapes[i].rank > 0 && length > 0 && !as_scalar) {
      refuse_shapes(call, "dims do not match the length of object",
                    "a vector must be no longer than the array");
    }
  }
  const bool is_math = strcmp(ga_ops[call->plan.op].family, "math") == 0;
  if (length > 0 && length % ga_smaller(first, second) != 0 && !is_math) {
    ga_r_warn("recycling", "longer object length is not a multiple of shorter object length");
  }
  return dim;
}

// The first operand that is as large as the result gives its names.
static void set_names(const binary *call, SEXP dim, SEXP result) {
  SEXP symbol = dim == R_NilValue ? R_NamesSymbol : R_DimNamesSymbol;
  for (int i = 0; i < 2; i++) {
    const bool whole = dim == R_NilValue
                           ? call->plan.operands[i].length == call->plan.length
                           : same_shape(call->shapes[i], (ga_shape){INTEGER(dim), LENGTH(dim)});
    SEXP names = whole ? Rf_getAttrib(call->values[i], symbol) : R_NilValue;
    if (names != R_NilValue) {
      Rf_setAttrib(result, symbol, names);
      return;
    }
  }
}

// NULL if an operand is not plain numbers, which leaves the matter to R code.
SEXP ga_call_binary(SEXP name, SEXP x, SEXP y) {
  binary call;
  call.plan = (ga_elementwise){.op = ga_find_op(CHAR(STRING_ELT(name, 0)), 2)};
  for (int i = 0; i < 2; i++) {
    SEXP value = i == 0 ? x : y;
    if (value != R_NilValue && (!ga_r_is_numbers(value) || ga_r_is_foreign(value))) {
      return R_NilValue;
    }
    call.values[i] = value;
    call.shapes[i] = ga_r_shape(value);
  }
  ga_r_read_options();
  call.plan.operands[0] = ga_r_operand(x);
  call.plan.operands[1] = ga_r_operand(y);
  const bool broadcasts = call.shapes[0].rank > 0 && call.shapes[1].rank > 0 &&
                          !same_shape(call.shapes[0], call.shapes[1]);
  SEXP dim = PROTECT(broadcasts ? plan_broadcast(&call) : plan_recycling(&call));
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_apply(&call.plan, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  if (dim != R_NilValue) {
    Rf_setAttrib(result, R_DimSymbol, dim);
  }
  set_names(&call, dim, result);
  for (int i = 1; i >= 0 && keeps_all_attributes(call.plan.op); i--) {
    if (call.values[i] != R_NilValue && call.plan.operands[i].length == call.plan.length) {
      Rf_copyMostAttrib(call.values[i], result);
    }
  }
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(4);
  return result;
}
