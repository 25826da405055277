// Entry points for Ops and Math: R's rules for recycling and for the attributes of the result.
#include "cpu/tiny.h"
#include "r/glue.h"

static bool can_take(ga_op op, SEXP x) {
  return ga_r_is_numbers(x) || (TYPEOF(x) == CPLXSXP && ga_op_takes_complex(op));
}

static bool compute_tiny(const ga_recipe *plan, SEXP blank, uint32_t *flags) {
  const size_t bytes = ga_bytes(GA_F64, plan->length);
  return bytes <= GA_SMALL_BYTES &&
         ga_cpu_apply_tiny(plan, ga_r_small_room(blank, bytes), ga_r_blank_array(blank), flags);
}

static ga_recipe recipe_for(SEXP name, int operands, bool in_kernel) {
  const ga_op op = ga_find_op(CHAR(STRING_ELT(name, 0)), operands);
  return (ga_recipe){.kind = GA_APPLY, .op = op, .operand_count = operands, .in_kernel = in_kernel};
}

// `values` are the plan's operands, and `dim` is what the result's will be.
static SEXP compute(ga_recipe *plan, const SEXP *values, SEXP dim, uint32_t *flags) {
  SEXP blank = PROTECT(ga_r_blank());
  if (plan->in_kernel) {
    ga_r_trace_step(plan, values, dim, blank, flags);
  } else {
    plan->name = ga_ops[plan->op].name;
    plan->family = ga_family_name(plan->op);
    ga_r_read_options();
    if (!compute_tiny(plan, blank, flags)) {
      ga_r_check(ga_make(plan, ga_r_blank_array(blank), flags, NULL));
    }
  }
  SEXP result = ga_r_vector(blank);
  UNPROTECT(1);
  return result;
}

static SEXP kernel_dim(const ga_recipe *plan, SEXP x) {
  return plan->in_kernel && x != R_NilValue ? Rf_getAttrib(x, R_DimSymbol) : R_NilValue;
}

static SEXP labelled(SEXP result, uint32_t flags) {
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, NULL);
  UNPROTECT(1);
  return result;
}

// NULL if the engine has no such function.
static SEXP unary(SEXP name, SEXP x, bool in_kernel) {
  ga_recipe plan = recipe_for(name, 1, in_kernel);
  if (plan.op == GA_OP_COUNT || !can_take(plan.op, x)) {
    return R_NilValue;
  }
  plan.operands[0] = ga_r_any_operand(x);
  plan.length = plan.operands[0].length;
  uint32_t flags = 0;
  SEXP result = PROTECT(compute(&plan, &x, kernel_dim(&plan, x), &flags));
  ga_r_copy_shape(x, result);
  // `-` and `!` keep the other attributes only if they keep the type.
  const bool is_test = ga_ops[plan.op].family == GA_COMPARE;
  if (ga_ops[plan.op].family == GA_MATH || (!is_test && TYPEOF(result) == TYPEOF(x))) {
    Rf_copyMostAttrib(x, result);
  }
  result = labelled(result, flags);
  UNPROTECT(1);
  return result;
}

SEXP ga_call_unary(SEXP name, SEXP x) {
  return unary(name, x, false);
}

// The result has the attributes of `like`, less the shape if that does not fit. It is NULL if a
// distribution left the call to base R.
static SEXP recycle(ga_recipe *plan, const SEXP *values, SEXP like) {
  uint32_t flags = 0;
  SEXP result = PROTECT(compute(plan, values, kernel_dim(plan, like), &flags));
  if (!plan->in_kernel && (flags & GA_FLAG_BEYOND)) {
    UNPROTECT(1);
    return R_NilValue;
  }
  if (!plan->in_kernel && (flags & GA_FLAG_FRACTION)) {
    ga_r_call(GA_R_warn_of_fractions, values[0], NULL);
    flags &= ~(uint32_t)GA_FLAG_FRACTION;
  }
  if (like != R_NilValue) {
    if (XLENGTH(like) == plan->length) {
      ga_r_copy_shape(like, result);
    }
    Rf_copyMostAttrib(like, result);
  }
  result = labelled(result, flags);
  UNPROTECT(1);
  return result;
}

// A function that recycles its `operands` to `length`, whatever their shapes. None is empty unless
// the result is.
SEXP ga_call_recycled(SEXP name, SEXP operands, SEXP like, SEXP length, SEXP in_kernel) {
  ga_recipe plan = recipe_for(name, LENGTH(operands), Rf_asLogical(in_kernel));
  SEXP values[GA_MAX_ARITY] = {R_NilValue};
  plan.length = (int64_t)Rf_asReal(length);
  for (int i = 0; i < LENGTH(operands); i++) {
    values[i] = VECTOR_ELT(operands, i);
    plan.operands[i] = ga_r_any_operand(values[i]);
  }
  return recycle(&plan, values, like);
}

static bool is_flag(SEXP x) {
  return TYPEOF(x) == LGLSXP && XLENGTH(x) == 1 && LOGICAL_ELT(x, 0) != NA_LOGICAL;
}

// A function of the table of distributions, with R's rule that the first of the longest operands
// gives the attributes. NULL if the call is left to base R.
SEXP ga_call_distribution(SEXP name, SEXP first, SEXP rest, SEXP lower, SEXP logs, SEXP in_kernel) {
  const int count = 1 + LENGTH(rest);
  ga_recipe plan = recipe_for(name, count + 1, Rf_asLogical(in_kernel));
  if (!is_flag(lower) || !is_flag(logs)) {
    return R_NilValue;
  }
  SEXP values[GA_MAX_ARITY] = {R_NilValue};
  SEXP like = R_NilValue;
  bool is_empty = false;
  for (int i = 0; i < count; i++) {
    values[i] = i == 0 ? first : VECTOR_ELT(rest, i - 1);
    if (!ga_r_is_numbers(values[i]) || ga_r_is_foreign(values[i])) {
      return R_NilValue;
    }
    plan.operands[i] = ga_r_any_operand(values[i]);
    is_empty |= plan.operands[i].length == 0;
    if (plan.operands[i].length > plan.length) {
      plan.length = plan.operands[i].length;
      like = values[i];
    }
  }
  if (is_empty) {
    plan.length = 0;
    like = plan.operands[0].length == 0 ? values[0] : R_NilValue;
  }
  values[count] = PROTECT(Rf_ScalarReal(!LOGICAL_ELT(lower, 0) + 2 * LOGICAL_ELT(logs, 0)));
  plan.operands[count] = ga_r_any_operand(values[count]);
  SEXP result = recycle(&plan, values, like);
  UNPROTECT(1);
  return result;
}

// Their lengths, or NULL unless each is a GPUArray of numbers, or numbers with no class.
SEXP ga_call_operand_lengths(SEXP operands) {
  SEXP lengths = Rf_allocVector(REALSXP, XLENGTH(operands));
  for (R_xlen_t i = 0; i < XLENGTH(operands); i++) {
    SEXP x = VECTOR_ELT(operands, i);
    if (!ga_r_is_numbers(x) || ga_r_is_foreign(x)) {
      return R_NilValue;
    }
    REAL(lengths)[i] = (double)XLENGTH(x);
  }
  return lengths;
}

// ---- The shape of a binary result ----

typedef struct {
  SEXP values[2];
  ga_shape shapes[2];
  ga_selection layouts[2];
  ga_recipe plan;
  bool is_arithmetic; // which keeps more attributes than a comparison
} binary;

static _Noreturn void refuse_shapes(const binary *call, const char *problem, const char *needed) {
  ga_r_stop(GA_BAD_SHAPE, "%s: the operands of `%s` are %s and %s; %s", problem,
            ga_ops[call->plan.op].name, ga_r_shape_text(call->values[0]),
            ga_r_shape_text(call->values[1]), needed);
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
    if (!ga_same_shape(call->shapes[i], whole)) {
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
  const int64_t length = call->plan.length;
  SEXP dim = R_NilValue;
  for (int i = 1; i >= 0; i--) {
    const int64_t own = call->plan.operands[i].length;
    // In arithmetic, a one-element array beside a longer vector is a scalar.
    const bool as_scalar = own == 1 && call->is_arithmetic;
    if (call->shapes[i].rank > 0 && own == length) {
      dim = Rf_getAttrib(call->values[i], R_DimSymbol);
    } else if (call->shapes[i].rank > 0 && length > 0 && !as_scalar) {
      refuse_shapes(call, "dims do not match the length of object",
                    "a vector must be no longer than the array");
    }
  }
  if (length > 0 && length % ga_smaller(first, second) != 0) {
    ga_r_warn("recycling", "longer object length is not a multiple of shorter object length");
  }
  return dim;
}

// The first operand that is as large as the result gives its names. In arithmetic R takes the
// lack of them for the names of an empty result.
static void set_names(const binary *call, SEXP dim, SEXP result) {
  SEXP symbol = dim == R_NilValue ? R_NamesSymbol : R_DimNamesSymbol;
  for (int i = 0; i < 2; i++) {
    const bool whole = dim == R_NilValue
                           ? call->plan.operands[i].length == call->plan.length
                           : ga_same_shape(call->shapes[i], (ga_shape){INTEGER(dim), LENGTH(dim)});
    SEXP names = whole ? Rf_getAttrib(call->values[i], symbol) : R_NilValue;
    const bool is_empty = dim == R_NilValue && call->plan.length == 0;
    if (names != R_NilValue || (is_empty && call->is_arithmetic)) {
      Rf_setAttrib(result, symbol, names);
      return;
    }
  }
}

// NULL if an operand is not plain numbers, which leaves the matter to R code.
static SEXP combine(SEXP name, SEXP x, SEXP y, bool in_kernel) {
  binary call;
  call.plan = recipe_for(name, 2, in_kernel);
  for (int i = 0; i < 2; i++) {
    SEXP value = i == 0 ? x : y;
    if (value != R_NilValue && (!can_take(call.plan.op, value) || ga_r_is_foreign(value))) {
      return R_NilValue;
    }
    call.values[i] = value;
    call.shapes[i] = ga_r_shape(value);
  }
  call.plan.operands[0] = ga_r_any_operand(x);
  call.plan.operands[1] = ga_r_any_operand(y);
  const int64_t first = call.plan.operands[0].length;
  const int64_t second = call.plan.operands[1].length;
  call.plan.length = first == 0 || second == 0 ? 0 : ga_larger(first, second);
  // round(), signif() and log() pay no heed to shapes.
  if (ga_ops[call.plan.op].family == GA_MATH) {
    return recycle(&call.plan, call.values, first == call.plan.length ? x : y);
  }
  call.is_arithmetic = ga_ops[call.plan.op].family == GA_ARITH;
  const bool broadcasts = call.shapes[0].rank > 0 && call.shapes[1].rank > 0 &&
                          !ga_same_shape(call.shapes[0], call.shapes[1]);
  SEXP dim = PROTECT(broadcasts ? plan_broadcast(&call) : plan_recycling(&call));
  uint32_t flags = 0;
  SEXP result = PROTECT(compute(&call.plan, call.values, dim, &flags));
  if (dim != R_NilValue) {
    Rf_setAttrib(result, R_DimSymbol, dim);
  }
  set_names(&call, dim, result);
  for (int i = 1; i >= 0 && call.is_arithmetic; i--) {
    if (call.values[i] != R_NilValue && call.plan.operands[i].length == call.plan.length) {
      Rf_copyMostAttrib(call.values[i], result);
    }
  }
  result = labelled(result, flags);
  UNPROTECT(2);
  return result;
}

SEXP ga_call_binary(SEXP name, SEXP x, SEXP y) {
  return combine(name, x, y, false);
}

SEXP ga_r_operate(SEXP name, SEXP x, SEXP y, bool in_kernel) {
  return y ? combine(name, x, y, in_kernel) : unary(name, x, in_kernel);
}
