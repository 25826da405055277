// Entry points that reshape, reorder and join arrays. R has checked their numbers.
#include "ops/arrange.h"

#include "r/glue.h"

// A separate array with the elements of `x`, and only the `attributes` in a named list. A string
// in `family` relabels it, for a result that several operations made.
SEXP ga_call_reshape(SEXP x, SEXP attributes, SEXP family) {
  SEXP source = ga_r_resident(x);
  ga_r_current(source);
  SEXP result = PROTECT(ga_r_twin(source));
  SEXP names = Rf_getAttrib(attributes, R_NamesSymbol);
  for (R_xlen_t i = 0; i < XLENGTH(attributes); i++) {
    if (VECTOR_ELT(attributes, i) != R_NilValue) {
      Rf_setAttrib(result, Rf_installChar(STRING_ELT(names, i)), VECTOR_ELT(attributes, i));
    }
  }
  if (family != R_NilValue) {
    ga_r_handle(result)->array.route.family = ga_r_lasting_text(family);
  }
  result = ga_r_label(result);
  UNPROTECT(1);
  return result;
}

// `length` elements, found by stepping from offset `start` along axes of `counts` and `strides`.
SEXP ga_call_rearrange(SEXP x, SEXP name, SEXP start, SEXP counts, SEXP strides, SEXP length) {
  ga_r_read_options();
  const ga_operand source = ga_r_any_operand(x);
  ga_r_check(ga_check_length(Rf_asReal(length)));
  const int64_t wanted = (int64_t)Rf_asReal(length);
  ga_selection order;
  ga_selection_start(&order);
  order.start = (int64_t)Rf_asReal(start);
  for (R_xlen_t a = 0; wanted > 0 && a < XLENGTH(counts); a++) {
    const ga_axis axis = {.count = (int64_t)REAL_ELT(counts, a),
                          .stride = (int64_t)REAL_ELT(strides, a)};
    ga_r_check(ga_selection_add(&order, axis));
  }
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(
      ga_rearrange(ga_r_lasting_text(name), source, &order, wanted, ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// `heights` has a double for each of the `parts`.
SEXP ga_call_bind(SEXP name, SEXP parts, SEXP heights, SEXP columns) {
  ga_r_read_options();
  ga_binding request = {.name = ga_r_lasting_text(name),
                        .parts = (ga_operand *)R_alloc((size_t)LENGTH(parts), sizeof(ga_operand)),
                        .heights = REAL_RO(heights),
                        .count = LENGTH(parts),
                        .columns = (int64_t)Rf_asReal(columns)};
  for (int i = 0; i < request.count; i++) {
    request.parts[i] = ga_r_any_operand(VECTOR_ELT(parts, i));
  }
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_bind(&request, ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

SEXP ga_call_unpack(SEXP packed, SEXP order) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_unpack(ga_r_operand(packed), (int64_t)Rf_asReal(order), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}
