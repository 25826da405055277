// Hands small CPU arrays to base R, and takes its answer back, as an operation of the CPU backend.
#include "r/glue.h"

// The parts of a row of `small_functions`.
enum { FAMILY, GIVES_ARRAY, TAGS, TAKES_MISSING, TAKES_TEXT, TIMES };

static bool is_among(SEXP tag, SEXP tags) {
  for (R_xlen_t i = 0; i < XLENGTH(tags); i++) {
    if (STRING_ELT(tags, i) == tag) {
      return true;
    }
  }
  return false;
}

static bool has_usual_tags(SEXP arguments, SEXP allowed) {
  SEXP tags = Rf_getAttrib(arguments, R_NamesSymbol);
  for (R_xlen_t i = 0; allowed != R_NilValue && i < Rf_xlength(tags); i++) {
    if (STRING_ELT(tags, i) != R_BlankString && !is_among(STRING_ELT(tags, i), allowed)) {
      return false;
    }
  }
  return true;
}

// Base R has no single precision, and would dispatch on a class of the value's own.
static bool suits_base_r(SEXP vector, SEXP x) {
  const ga_array *array = &ga_r_handle(vector)->array;
  ga_reason reason = GA_NO_REASON;
  return array->version && array->dtype != GA_F32 && ga_is_cpu(ga_array_device(array, &reason)) &&
         ga_r_plain_class(x) == R_NilValue;
}

// The first array among the arguments. Null unless each is such an array, plain numbers, NULL or
// text that the row allows, and they have no more than `most` elements in all.
static SEXP first_small_array(SEXP arguments, SEXP row, R_xlen_t most) {
  const bool takes_text = Rf_asLogical(VECTOR_ELT(row, TAKES_TEXT));
  SEXP first = NULL;
  for (R_xlen_t i = 0; i < XLENGTH(arguments); i++) {
    SEXP x = VECTOR_ELT(arguments, i);
    if (x == R_NilValue || (takes_text && TYPEOF(x) == STRSXP)) {
      continue;
    }
    if (!ga_r_is_numbers(x) || XLENGTH(x) == 0 || XLENGTH(x) > most) {
      return NULL;
    }
    most -= XLENGTH(x);
    SEXP vector = ga_r_resident(x);
    if (vector ? !suits_base_r(vector, x) : Rf_isObject(x)) {
      return NULL;
    }
    first = first ? first : vector;
  }
  return first;
}

static bool is_finite(SEXP x) {
  const ga_operand operand = ga_r_operand(ga_r_is_numbers(x) ? x : R_NilValue);
  for (int64_t i = 0; i < operand.length; i++) {
    if (!ga_is_finite(ga_load(operand.host, operand.dtype, i))) {
      return false;
    }
  }
  return true;
}

// The arguments with plain values for their arrays, or NULL if the device version should run.
SEXP ga_call_read_small(SEXP arguments, SEXP name, SEXP row, SEXP most) {
  const R_xlen_t elements = (R_xlen_t)Rf_asInteger(most) * Rf_asInteger(VECTOR_ELT(row, TIMES));
  if (!first_small_array(arguments, row, elements) ||
      !has_usual_tags(arguments, VECTOR_ELT(row, TAGS))) {
    return R_NilValue;
  }
  const ga_reading reading = {ga_r_lasting_text(name), ga_r_lasting_text(VECTOR_ELT(row, FAMILY)),
                              GA_COMPUTES};
  SEXP plain = PROTECT(Rf_shallow_duplicate(arguments));
  bool usable = true;
  for (R_xlen_t i = 0; usable && i < XLENGTH(plain); i++) {
    SET_VECTOR_ELT(plain, i, ga_r_plain_value(VECTOR_ELT(plain, i), reading));
    usable = Rf_asLogical(VECTOR_ELT(row, TAKES_MISSING)) || is_finite(VECTOR_ELT(plain, i));
  }
  UNPROTECT(1);
  return usable ? plain : R_NilValue;
}

// Base R's `answer` to those arguments, as the device version would give it.
SEXP ga_call_small_result(SEXP answer, SEXP arguments, SEXP name, SEXP row) {
  if (!Rf_asLogical(VECTOR_ELT(row, GIVES_ARRAY)) || !ga_r_is_numbers(answer)) {
    return answer;
  }
  ga_conversion plan = {.name = ga_r_lasting_text(name),
                        .family = ga_r_lasting_text(VECTOR_ELT(row, FAMILY)),
                        .source = ga_r_operand(answer),
                        .length = XLENGTH(answer),
                        .beside = ga_r_current(first_small_array(arguments, row, R_XLEN_T_MAX))};
  plan.dtype = plan.source.dtype;
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_convert(&plan, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  SHALLOW_DUPLICATE_ATTRIB(result, answer);
  result = ga_r_label(result);
  UNPROTECT(2);
  return result;
}
