// The labels, class and shape of results.
#include <stdio.h>

#include "r/glue.h"

SEXP ga_r_reason_text(ga_reason reason) {
  char code[16];
  snprintf(code, sizeof code, "FB%03d", (int)reason);
  return reason == GA_NO_REASON ? NA_STRING : Rf_mkChar(code);
}

SEXP ga_r_route_text(ga_route route) {
  char text[64];
  snprintf(text, sizeof text, "%s_%s", route.place, route.family);
  return Rf_mkChar(text);
}

SEXP ga_r_route_symbol(void) {
  static SEXP symbol;
  if (!symbol) {
    symbol = Rf_install("gpu_fallback");
  }
  return symbol;
}

void ga_r_set_route(SEXP x, ga_route route) {
  SEXP symbol = ga_r_route_symbol();
  SEXP label = PROTECT(ga_r_route_label(route));
  if (Rf_getAttrib(x, symbol) != label) {
    Rf_setAttrib(x, symbol, label);
  }
  UNPROTECT(1);
}

static void set_route(SEXP x, SEXP vector) {
  ga_r_set_route(x, ga_r_handle(vector)->array.route);
}

SEXP ga_r_label(SEXP vector) {
  ga_r_set_class(vector);
  set_route(vector, vector);
  return vector;
}

SEXP ga_r_finish(SEXP blank, uint32_t flags) {
  SEXP result = PROTECT(ga_r_label(PROTECT(ga_r_vector(blank))));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(3);
  return result;
}

void ga_r_note_overwrite(SEXP x, SEXP vector) {
  ga_r_forget_mirror(vector);
  set_route(x, vector);
}

static void copy_attribute(SEXP from, SEXP symbol, SEXP to) {
  SEXP value = Rf_getAttrib(from, symbol);
  if (value != R_NilValue) {
    Rf_setAttrib(to, symbol, value);
  }
}

void ga_r_copy_shape(SEXP from, SEXP to) {
  const int rank = ga_r_shape(from).rank;
  if (rank > 0) {
    copy_attribute(from, R_DimSymbol, to);
    copy_attribute(from, R_DimNamesSymbol, to);
  }
  // For a one-dimensional array these are its dimnames again.
  if (rank != 1) {
    copy_attribute(from, R_NamesSymbol, to);
  }
}

void ga_r_set_matrix_names(SEXP to, SEXP rows_from, int row_axis, SEXP columns_from,
                           int column_axis) {
  const SEXP sources[] = {rows_from, columns_from};
  const int axes[] = {row_axis, column_axis};
  if ((rows_from == R_NilValue || VECTOR_ELT(rows_from, row_axis) == R_NilValue) &&
      (columns_from == R_NilValue || VECTOR_ELT(columns_from, column_axis) == R_NilValue)) {
    return;
  }
  SEXP dimnames = PROTECT(Rf_allocVector(VECSXP, 2));
  SEXP titles = PROTECT(Rf_allocVector(STRSXP, 2));
  bool titled = false;
  for (int i = 0; i < 2; i++) {
    if (sources[i] == R_NilValue) {
      continue;
    }
    SET_VECTOR_ELT(dimnames, i, VECTOR_ELT(sources[i], axes[i]));
    SEXP own_titles = Rf_getAttrib(sources[i], R_NamesSymbol);
    if (own_titles != R_NilValue) {
      SET_STRING_ELT(titles, i, STRING_ELT(own_titles, axes[i]));
      titled = true;
    }
  }
  if (titled) {
    Rf_setAttrib(dimnames, R_NamesSymbol, titles);
  }
  Rf_setAttrib(to, R_DimNamesSymbol, dimnames);
  UNPROTECT(2);
}
