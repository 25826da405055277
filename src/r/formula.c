// Nested operators in a kernel. A formula is a list of an operator's name and two operands, each a
// value or a formula; the second is NULL for a function of one.
//
// An R object for a step costs more than the step. So where the operands are alike, and R's rules
// for shapes have nothing to decide, only the last step gets one.
#include "r/tape.h"

typedef enum { UNLIKE, SCALAR, ARRAY } operand_kind;

static SEXP run_operator(const SEXP *arguments) {
  return ga_call_operate(arguments[0], arguments[1], arguments[2]);
}

static bool is_formula(SEXP x) {
  return TYPEOF(x) == VECSXP;
}

static int arity_of(SEXP formula) {
  return VECTOR_ELT(formula, 2) == R_NilValue ? 1 : 2;
}

static ga_op op_of(SEXP formula) {
  return ga_find_op(CHAR(STRING_ELT(VECTOR_ELT(formula, 0), 0)), arity_of(formula));
}

// `model` becomes the first array.
static operand_kind kind_of_value(SEXP x, SEXP *model) {
  if ((TYPEOF(x) != REALSXP && TYPEOF(x) != INTSXP) || ga_r_is_foreign(x) || ga_r_slot(x) != 0) {
    return UNLIKE;
  }
  const ga_shape shape = ga_r_shape(x);
  if (!Rf_isObject(x)) {
    return XLENGTH(x) == 1 && shape.rank == 0 ? SCALAR : UNLIKE;
  }
  if (shape.rank > 0 && Rf_getAttrib(x, R_NamesSymbol) != R_NilValue) {
    return UNLIKE;
  }
  *model = *model ? *model : x;
  const bool is_alike = XLENGTH(x) > 1 && XLENGTH(x) == XLENGTH(*model) &&
                        ga_same_shape(shape, ga_r_shape(*model)) && ga_r_is_whole_array(x);
  return is_alike ? ARRAY : UNLIKE;
}

static operand_kind kind_of(SEXP x, SEXP *model) {
  if (!is_formula(x)) {
    return kind_of_value(x, model);
  }
  const ga_op op = op_of(x);
  const bool is_unary = arity_of(x) == 1;
  if (op == GA_OP_COUNT ||
      !(ga_ops[op].family == GA_ARITH || (ga_ops[op].family == GA_MATH && is_unary))) {
    return UNLIKE;
  }
  const operand_kind first = kind_of(VECTOR_ELT(x, 1), model);
  const operand_kind second =
      is_unary || first == UNLIKE ? first : kind_of(VECTOR_ELT(x, 2), model);
  return second != UNLIKE && (first == ARRAY || second == ARRAY) ? ARRAY : UNLIKE;
}

static ga_status make_steps(SEXP formula, int64_t length, ga_array *result, uint32_t *flags) {
  ga_recipe recipe = {.name = "kernel",
                      .family = "kernel",
                      .kind = GA_APPLY,
                      .op = op_of(formula),
                      .length = length,
                      .operand_count = arity_of(formula),
                      .in_kernel = true};
  ga_array parts[2] = {0};
  ga_status status = GA_OK;
  for (int i = 0; i < recipe.operand_count && status == GA_OK; i++) {
    SEXP x = VECTOR_ELT(formula, i + 1);
    status = is_formula(x) ? make_steps(x, length, &parts[i], flags) : GA_OK;
    recipe.operands[i] = is_formula(x) ? ga_array_operand(&parts[i]) : ga_r_operand(x);
  }
  status = status == GA_OK ? ga_make(&recipe, result, flags, NULL) : status;
  ga_array_clear(&parts[0]);
  ga_array_clear(&parts[1]);
  return status;
}

// The first array to have an attribute gives it, as it does step by step.
static void take_attributes(SEXP x, SEXP result) {
  if (is_formula(x)) {
    take_attributes(VECTOR_ELT(x, 2), result);
    take_attributes(VECTOR_ELT(x, 1), result);
  } else if (Rf_isObject(x)) {
    SEXP symbol = ga_r_shape(x).rank > 0 ? R_DimNamesSymbol : R_NamesSymbol;
    if (Rf_getAttrib(x, symbol) != R_NilValue) {
      Rf_setAttrib(result, symbol, Rf_getAttrib(x, symbol));
    }
    Rf_copyMostAttrib(x, result);
  }
}

static SEXP record_at_once(SEXP formula, SEXP model) {
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_handle_of(blank)->marks.is_traced = true;
  ga_r_check(make_steps(formula, XLENGTH(model), ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  Rf_setAttrib(result, R_DimSymbol, Rf_getAttrib(model, R_DimSymbol));
  take_attributes(formula, result);
  ga_r_label(result);
  ga_r_warn_flags(flags, NULL);
  UNPROTECT(2);
  return result;
}

SEXP ga_call_formula(SEXP x) {
  if (!is_formula(x)) {
    return x;
  }
  SEXP model = NULL;
  if (kind_of(x, &model) == ARRAY && model) {
    return record_at_once(x, model);
  }
  SEXP first = PROTECT(ga_call_formula(VECTOR_ELT(x, 1)));
  SEXP second = PROTECT(ga_call_formula(VECTOR_ELT(x, 2)));
  const SEXP arguments[] = {VECTOR_ELT(x, 0), first, second};
  SEXP result = ga_r_tape_is_open ? ga_r_watch(GA_ENTRY_operate, run_operator, arguments)
                                  : run_operator(arguments);
  UNPROTECT(2);
  return result;
}
