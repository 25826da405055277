// Entry points for cumulative functions, sorting, moments and distances. R has checked
// their arguments, and gives the flat results their shapes.
#include "ops/statistics.h"

#include "cpu/tiny.h"
#include "ops/moments.h"
#include "r/glue.h"

// `name` is "cum" and then a reducer's name.
SEXP ga_call_scan(SEXP x, SEXP name, SEXP rows) {
  ga_r_read_options();
  const char *text = ga_r_lasting_text(name);
  ga_reducer reducer = GA_SUM;
  ga_r_check(ga_find_reducer(text + sizeof "cum" - 1, &reducer));
  SEXP blank = PROTECT(ga_r_blank());
  uint32_t flags = 0;
  ga_r_check(ga_scan(text, reducer, ga_r_operand(x), (int64_t)Rf_asReal(rows),
                     ga_r_blank_array(blank), &flags));
  return ga_r_finish(blank, flags);
}

SEXP ga_call_sort(SEXP x, SEXP decreasing, SEXP missing_first, SEXP gives_positions) {
  ga_r_read_options();
  const ga_sorting sorting = {Rf_asLogical(decreasing), Rf_asLogical(missing_first),
                              Rf_asLogical(gives_positions)};
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_sort(sorting, ga_r_operand(x), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// `ranks` are rising integers from 1. Gives their elements, and then how many of all are missing.
// NULL if there are too many ranks for a selection.
SEXP ga_call_select(SEXP x, SEXP ranks) {
  if (XLENGTH(ranks) > GA_MOST_RANKS) {
    return R_NilValue;
  }
  ga_r_read_options();
  ga_ranks wanted = {.count = LENGTH(ranks)};
  for (int r = 0; r < wanted.count; r++) {
    wanted.ranks[r] = INTEGER_ELT(ranks, r) - 1;
  }
  ga_ranked found;
  ga_r_check(ga_select_ranks(ga_r_operand(x), &wanted, &found));
  SEXP answer = Rf_allocVector(REALSXP, wanted.count + 1);
  for (int r = 0; r < wanted.count; r++) {
    REAL(answer)[r] = found.values[r];
  }
  REAL(answer)[wanted.count] = found.missing;
  return answer;
}

// `rows` is the length of each run.
SEXP ga_call_sort_runs(SEXP x, SEXP rows, SEXP decreasing, SEXP missing_first,
                       SEXP gives_positions) {
  ga_r_read_options();
  const ga_sorting sorting = {Rf_asLogical(decreasing), Rf_asLogical(missing_first),
                              Rf_asLogical(gives_positions)};
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_sort_runs(sorting, ga_r_operand(x), Rf_asInteger(rows), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// `runs` is their one length, or their starts. `ranks` is a matrix with a column for all or each.
SEXP ga_call_select_runs(SEXP x, SEXP runs, SEXP ranks) {
  ga_r_read_options();
  const int64_t length = XLENGTH(runs) == 1 ? Rf_asInteger(runs) : 0;
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_select_in_runs(ga_r_operand(x), ga_r_operand(runs), ga_r_operand(ranks),
                               ga_r_shape(ranks).extents[0], length, ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

// `metric` counts from 1.
SEXP ga_call_distances(SEXP x, SEXP rows, SEXP metric, SEXP power) {
  ga_r_read_options();
  const ga_distances distances = {.rows = Rf_asInteger(rows),
                                  .columns = XLENGTH(x) / Rf_asInteger(rows),
                                  .power = Rf_asReal(power),
                                  .metric = (ga_metric)(Rf_asInteger(metric) - 1)};
  SEXP blank = PROTECT(ga_r_blank());
  ga_r_check(ga_measure_distances(distances, ga_r_operand(x), ga_r_blank_array(blank)));
  return ga_r_finish(blank, 0);
}

static bool is_sample(SEXP x) {
  return ga_r_is_numbers(x) && !ga_r_is_foreign(x) && XLENGTH(x) > 1;
}

// Of all the elements of `x` and `y`, which may be NULL. Gives NULL if they are not numbers of one
// length, at least 2, or if any is missing.
SEXP ga_call_comoment(SEXP x, SEXP y, SEXP correlates) {
  if (!is_sample(x) || (y != R_NilValue && (!is_sample(y) || XLENGTH(y) != XLENGTH(x)))) {
    return R_NilValue;
  }
  ga_r_read_options();
  const ga_operand first = ga_r_operand(x);
  const ga_operand second = ga_r_operand(y);
  ga_comoment result;
  if (ga_cpu_comoment_tiny(&first, y == R_NilValue ? &first : &second, Rf_asLogical(correlates),
                           &result.value)) {
    return Rf_ScalarReal(result.value);
  }
  ga_r_check(
      ga_find_comoment(first, y == R_NilValue ? NULL : &second, Rf_asLogical(correlates), &result));
  if (result.is_flat) {
    ga_r_warn("nan", "the standard deviation is zero");
  }
  return result.has_missing ? R_NilValue : Rf_ScalarReal(result.is_flat ? NA_REAL : result.value);
}
