// Entry points for groups. R has checked their arguments, and gives the flat results their shapes.
#include "ops/groups.h"

#include "r/glue.h"

SEXP ga_call_tabulate(SEXP bins, SEXP count) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_tabulate(ga_r_operand(bins), Rf_asInteger(count), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

SEXP ga_call_locate(SEXP breaks, SEXP x) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_locate(ga_r_operand(breaks), ga_r_operand(x), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

SEXP ga_call_reduce_groups(SEXP x, SEXP name, SEXP codes, SEXP groups, SEXP na_rm) {
  ga_r_read_options();
  const bool skip_missing = ga_r_flag(na_rm, "na.rm");
  ga_reducer reducer = GA_SUM;
  ga_r_check(ga_find_reducer(CHAR(STRING_ELT(name, 0)), &reducer));
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_reduce_groups(reducer, ga_r_operand(x), ga_r_operand(codes), Rf_asInteger(groups),
                              skip_missing, ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

SEXP ga_call_match(SEXP x, SEXP table) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_match(ga_r_operand(x), ga_r_operand(table), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

SEXP ga_call_nearest(SEXP x, SEXP centres) {
  ga_r_read_options();
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_nearest(ga_r_operand(x), ga_r_operand(centres), ga_r_shape(centres).extents[0],
                        ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}
