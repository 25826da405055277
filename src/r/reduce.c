// Entry points for reductions.
#include <string.h>

#include "r/glue.h"

static ga_reducing start_request(SEXP x, SEXP op, SEXP na_rm) {
  ga_r_read_options();
  ga_reducing request = {.shape = ga_r_shape(x), .skip_missing = ga_r_flag(na_rm, "na.rm")};
  ga_r_check(ga_find_reducer(ga_r_string(op, "op"), &request.reducer));
  request.source = ga_r_any_operand(x);
  return request;
}

// Whether each axis is named in `dims`. A plain vector has one axis.
static int *removed_axes(SEXP dims, int rank) {
  int *removed = (int *)R_alloc((size_t)rank, sizeof(int));
  for (int a = 0; a < rank; a++) {
    removed[a] = dims == R_NilValue;
  }
  bool valid = dims == R_NilValue || TYPEOF(dims) == INTSXP || TYPEOF(dims) == REALSXP;
  for (R_xlen_t i = 0; valid && i < Rf_xlength(dims); i++) {
    const double axis = TYPEOF(dims) == INTSXP ? INTEGER_ELT(dims, i) : REAL_ELT(dims, i);
    valid = axis >= 1 && axis <= rank && axis == floor(axis) && !removed[(int)axis - 1];
    if (valid) {
      removed[(int)axis - 1] = true;
    }
  }
  if (!valid) {
    ga_r_stop(GA_BAD_SHAPE, "`dims` is %s; it must be NULL or distinct axes from 1 to %d",
              ga_r_describe(dims), rank);
  }
  return removed;
}

// One remaining axis makes a plain vector, as colSums() does.
static void set_remaining_shape(SEXP x, const int *removed, bool keep, SEXP result) {
  const ga_shape shape = ga_r_shape(x);
  SEXP old_names = Rf_getAttrib(x, R_DimNamesSymbol);
  SEXP old_titles = Rf_getAttrib(old_names, R_NamesSymbol);
  int rank = 0;
  for (int a = 0; a < shape.rank; a++) {
    rank += keep || !removed[a];
  }
  SEXP dim = PROTECT(Rf_allocVector(INTSXP, rank));
  SEXP names = PROTECT(Rf_allocVector(VECSXP, rank));
  SEXP titles = PROTECT(Rf_allocVector(STRSXP, rank));
  bool named = false;
  for (int a = 0, kept = 0; a < shape.rank; a++) {
    if (removed[a] && !keep) {
      continue;
    }
    INTEGER(dim)[kept] = removed[a] ? 1 : shape.extents[a];
    if (!removed[a] && old_names != R_NilValue) {
      SET_VECTOR_ELT(names, kept, VECTOR_ELT(old_names, a));
      named = named || VECTOR_ELT(names, kept) != R_NilValue;
    }
    if (old_titles != R_NilValue) {
      SET_STRING_ELT(titles, kept, STRING_ELT(old_titles, a));
    }
    kept++;
  }
  if (old_titles != R_NilValue) {
    Rf_setAttrib(names, R_NamesSymbol, titles);
  }
  if (rank == 1 && !keep) {
    Rf_setAttrib(result, R_NamesSymbol, VECTOR_ELT(names, 0));
  } else if (rank > 0) {
    Rf_setAttrib(result, R_DimSymbol, dim);
    Rf_setAttrib(result, R_DimNamesSymbol, named ? names : R_NilValue);
  }
  UNPROTECT(3);
}

static SEXP reduce(SEXP x, SEXP op, SEXP dims, bool keep, SEXP na_rm, bool to_float) {
  x = PROTECT(ga_r_input(x, "x"));
  ga_reducing request = start_request(x, op, na_rm);
  request.to_float = to_float;
  const int *removed = removed_axes(dims, request.shape.rank > 0 ? request.shape.rank : 1);
  if (request.shape.rank > 0) {
    request.removed = removed;
  } else if (!removed[0]) {
    ga_r_stop(GA_BAD_SHAPE, "`dims` is empty; for a vector it must be NULL or 1");
  }
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_reduce(&request, ga_r_blank_array(blank), &flags));
  SEXP result = PROTECT(ga_r_vector(blank));
  if (request.shape.rank > 0) {
    set_remaining_shape(x, removed, keep, result);
  }
  result = PROTECT(ga_r_label(result));
  ga_r_warn_flags(flags, ga_r_blank_array(blank));
  UNPROTECT(4);
  return result;
}

SEXP ga_call_reduce(SEXP x, SEXP op, SEXP dims, SEXP keepdims, SEXP na_rm) {
  return reduce(x, op, dims, ga_r_flag(keepdims, "keepdims"), na_rm, false);
}

// As rowSums() does, which cannot overflow.
SEXP ga_call_reduce_to_float(SEXP x, SEXP op, SEXP dims, SEXP na_rm) {
  return reduce(x, op, dims, false, na_rm, true);
}

SEXP ga_r_summary(ga_reducing *request) {
  ga_c128 parts = {0, 0};
  request->answer = &parts;
  uint32_t flags = 0;
  ga_r_check(ga_reduce(request, NULL, &flags));
  request->answer = NULL;
  ga_r_warn_flags(flags & ~(uint32_t)GA_FLAG_NO_VALUES, NULL);
  if (ga_is_complex(request->source.dtype)) {
    return Rf_ScalarComplex((Rcomplex){.r = parts.re, .i = parts.im});
  }
  const double answer = parts.re;
  const ga_reducer reducer = request->reducer;
  const bool from_float = ga_is_float(request->source.dtype);
  if (reducer == GA_ANY || reducer == GA_ALL) {
    if (from_float && request->source.length > 0) {
      ga_r_warn("coercion", "coercing argument of type 'double' to logical");
    }
    return Rf_ScalarLogical(ga_to_lgl_f64(answer));
  }
  const bool position = reducer == GA_ARGMIN || reducer == GA_ARGMAX;
  const bool whole = position || (!from_float && reducer != GA_MEAN && reducer != GA_PROD);
  if (flags & GA_FLAG_NO_VALUES) {
    return Rf_allocVector(whole ? INTSXP : REALSXP, 0);
  }
  const bool fits = !(fabs(answer) > GA_I32_MAX);
  return whole && fits ? Rf_ScalarInteger(ga_to_i32_f64(answer)) : Rf_ScalarReal(answer);
}

SEXP ga_call_summary(SEXP x, SEXP op, SEXP na_rm) {
  x = PROTECT(ga_r_input(x, "x"));
  ga_reducing request = start_request(x, op, na_rm);
  SEXP answer = ga_r_summary(&request);
  UNPROTECT(1);
  return answer;
}
