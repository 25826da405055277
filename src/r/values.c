// R values as operands.
#include <string.h>

#include "r/glue.h"

// R never collects a symbol.
const char *ga_r_lasting_text(SEXP x) {
  return CHAR(PRINTNAME(Rf_install(CHAR(STRING_ELT(x, 0)))));
}

bool ga_r_is_text(SEXP x, const char *text) {
  return TYPEOF(x) == STRSXP && XLENGTH(x) == 1 && strcmp(CHAR(STRING_ELT(x, 0)), text) == 0;
}

bool ga_r_is_numbers(SEXP x) {
  return TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP;
}

bool ga_r_is_values(SEXP x) {
  return ga_r_is_numbers(x) || TYPEOF(x) == CPLXSXP;
}

// Another class gives its numbers a meaning that we do not know.
bool ga_r_is_foreign(SEXP x) {
  return Rf_isObject(x) && !ga_r_has_class(x);
}

SEXPTYPE ga_r_type(ga_dtype dtype) {
  static const SEXPTYPE types[GA_DTYPE_COUNT] = {LGLSXP,  INTSXP,  REALSXP,
                                                 REALSXP, CPLXSXP, CPLXSXP};
  return types[dtype];
}

void *ga_r_data(SEXP plain) {
  if (TYPEOF(plain) == REALSXP) {
    return REAL(plain);
  }
  if (TYPEOF(plain) == CPLXSXP) {
    return COMPLEX(plain);
  }
  return TYPEOF(plain) == INTSXP ? INTEGER(plain) : LOGICAL(plain);
}

SEXP ga_r_input(SEXP x, const char *name) {
  if (ga_r_is_values(x) && !ga_r_is_foreign(x)) {
    return x;
  }
  SEXP plain = ga_r_call(GA_R_plain_numbers, x, PROTECT(Rf_mkString(name)));
  UNPROTECT(1);
  return plain;
}

ga_operand ga_r_any_operand(SEXP x) {
  SEXP vector = ga_r_resident(x);
  if (vector) {
    ga_operand operand = ga_array_operand(ga_r_current(vector));
    const ga_handle *handle = ga_r_handle(vector);
    operand.from_scalars =
        handle->marks.is_weak || (handle->tracking.is_plain && operand.length == 1);
    return operand;
  }
  if (x == R_NilValue) {
    return ga_host_operand(NULL, GA_LGL, 0);
  }
  if (TYPEOF(x) == CPLXSXP) {
    return ga_host_operand(DATAPTR_RO(x), GA_C128, XLENGTH(x));
  }
  const ga_dtype whole = TYPEOF(x) == INTSXP ? GA_I32 : GA_LGL;
  return ga_host_operand(DATAPTR_RO(x), TYPEOF(x) == REALSXP ? GA_F64 : whole, XLENGTH(x));
}

ga_operand ga_r_operand(SEXP x) {
  if (TYPEOF(x) == CPLXSXP) {
    ga_r_stop(
        GA_BAD_TYPE,
        "an operand is complex, and this function needs real numbers; give Re(x), Im(x) or Mod(x)");
  }
  return ga_r_any_operand(x);
}

ga_shape ga_r_shape(SEXP x) {
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  return dim == R_NilValue ? (ga_shape){NULL, 0} : (ga_shape){INTEGER_RO(dim), LENGTH(dim)};
}
