// The names of a selection from a vector or a matrix by ranges, which a loop over rows or elements
// needs at every step. R code sees to any other selection's.
#include "r/names.h"

// The names along each subscript's axis, or NULL.
static SEXP names_along(SEXP x, const ga_subscripts *all, int axis) {
  if (all->count == 1) {
    return Rf_getAttrib(x, R_NamesSymbol);
  }
  SEXP dimnames = Rf_getAttrib(x, R_DimNamesSymbol);
  return dimnames == R_NilValue ? R_NilValue : VECTOR_ELT(dimnames, axis);
}

bool ga_r_can_select_names(SEXP x, const ga_subscripts *all) {
  bool named = all->count == 1;
  for (int a = 0; a < all->count; a++) {
    if (names_along(x, all, a) != R_NilValue) {
      if (all->axes[a].kind != GA_RANGE || all->axes[a].count == 0) {
        return false;
      }
      named = true;
    }
  }
  return named && all->shape.rank != 1 && all->count <= 2;
}

static SEXP selected_along(SEXP x, const ga_subscripts *all, int axis) {
  SEXP names = names_along(x, all, axis);
  const ga_subscript *range = &all->axes[axis];
  if (names == R_NilValue || range->count == range->extent) {
    return names;
  }
  SEXP selected = Rf_allocVector(STRSXP, range->count);
  for (R_xlen_t i = 0; i < range->count; i++) {
    SET_STRING_ELT(selected, i, STRING_ELT(names, range->first + i));
  }
  return selected;
}

// A vector has the names of its long axis. One element has those of the only axis with any.
static SEXP vector_names(SEXP x, const ga_subscripts *all) {
  if (all->count == 1 || all->axes[0].count != 1) {
    return selected_along(x, all, 0);
  }
  if (all->axes[1].count != 1 || names_along(x, all, 0) == R_NilValue) {
    return selected_along(x, all, 1);
  }
  return names_along(x, all, 1) == R_NilValue ? selected_along(x, all, 0) : R_NilValue;
}

void ga_r_select_names(SEXP x, const ga_subscripts *all, SEXP result) {
  if (ga_r_shape(result).rank == 0) {
    Rf_setAttrib(result, R_NamesSymbol, PROTECT(vector_names(x, all)));
  } else {
    SEXP dimnames = PROTECT(Rf_shallow_duplicate(Rf_getAttrib(x, R_DimNamesSymbol)));
    for (int a = 0; a < all->count; a++) {
      SET_VECTOR_ELT(dimnames, a, selected_along(x, all, a));
    }
    Rf_setAttrib(result, R_DimNamesSymbol, dimnames);
  }
  UNPROTECT(1);
}
