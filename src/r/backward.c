// The loop of the backward pass. The rules are R code, which R/gradient-backward.R describes.
//
// Calling a rule costs many times the work of a small step. So the commonest small steps are worked
// here, on plain numbers.
#include "r/tape.h"
#include "shared/operators.h"

#define STEPS_BETWEEN_INTERRUPTS 1024

// Past this, the BLAS is worth a rule's call.
#define MOST_FACTORS 8192

typedef struct {
  SEXP totals; // by slot less `before`: NULL, or the gradient by that value so far
  int before;
  SEXP slopes; // the table of R/gradient-elementwise.R
} pass;

static bool is_plain(SEXP x) {
  return TYPEOF(x) == REALSXP && !Rf_isObject(x);
}

// Where an operand's total is, which is negative if it is not wanted.
static int place_of(const pass *work, SEXP step, int operand) {
  return INTEGER(VECTOR_ELT(step, GA_SLOTS))[operand] - work->before - 1;
}

static R_xlen_t size_of(SEXP step, int operand) {
  return (R_xlen_t)REAL(VECTOR_ELT(step, GA_SIZES))[operand];
}

// `x`, or a copy, as plain numbers that can be changed in place. `x` may be NULL, for zeros.
static SEXP writable(SEXP x, R_xlen_t size) {
  if (is_plain(x) && XLENGTH(x) == size && !MAYBE_SHARED(x) && !ALTREP(x)) {
    return x;
  }
  SEXP vector = ga_r_resident(x);
  x = PROTECT(vector ? ga_r_untracked_elements(vector) : x);
  SEXP copy = Rf_allocVector(REALSXP, size);
  const ga_operand from = ga_r_operand(x);
  double *to = REAL(copy);
  for (R_xlen_t i = 0; i < size; i++) {
    to[i] = from.length == 0 ? 0 : ga_load(from.host, from.dtype, from.length == 1 ? 0 : i);
  }
  UNPROTECT(1);
  return copy;
}

static double *writable_total(const pass *work, int place, R_xlen_t size) {
  return REAL(SET_VECTOR_ELT(work->totals, place, writable(VECTOR_ELT(work->totals, place), size)));
}

// ---- Small steps ----

// The offset that a step's one subscript selects, or -1.
static R_xlen_t single_element(SEXP step) {
  SEXP subscripts = VECTOR_ELT(VECTOR_ELT(step, GA_ARGUMENTS), 0);
  SEXP only = VECTOR_ELT(subscripts, 0);
  const bool is_single = XLENGTH(subscripts) == 1 && is_plain(only) && XLENGTH(only) == 1;
  const double position = is_single ? REAL_ELT(only, 0) : 0;
  return position >= 1 && position <= (double)size_of(step, 0) ? (R_xlen_t)position - 1 : -1;
}

static bool work_extraction(const pass *work, SEXP step, int own) {
  const R_xlen_t offset = single_element(step);
  SEXP g = VECTOR_ELT(work->totals, own);
  if (offset < 0 || !is_plain(g)) {
    return false;
  }
  if (place_of(work, step, 0) >= 0) {
    writable_total(work, place_of(work, step, 0), size_of(step, 0))[offset] += REAL_ELT(g, 0);
  }
  return true;
}

// The array's total is handed down as it is, so a loop of assignments copies nothing.
static bool work_assignment(const pass *work, SEXP step, int own) {
  const R_xlen_t offset = single_element(step);
  if (offset < 0 || size_of(step, 1) != 1) {
    return false;
  }
  const R_xlen_t size = size_of(step, 0);
  double *g = writable_total(work, own, size);
  if (place_of(work, step, 1) >= 0) {
    writable_total(work, place_of(work, step, 1), 1)[0] += g[offset];
  }
  g[offset] = 0;
  const int place = place_of(work, step, 0);
  if (place >= 0 && VECTOR_ELT(work->totals, place) == R_NilValue) {
    SET_VECTOR_ELT(work->totals, place, VECTOR_ELT(work->totals, own));
  } else if (place >= 0) {
    double *total = writable_total(work, place, size);
    for (R_xlen_t i = 0; i < size; i++) {
      total[i] += g[i];
    }
  }
  return true;
}

static SEXP slope_at(SEXP slope, SEXP step) {
  if (!Rf_isFunction(slope)) {
    return slope;
  }
  SEXP kept = VECTOR_ELT(step, GA_OPERANDS);
  const R_xlen_t last = XLENGTH(kept) - 1;
  SEXP call = PROTECT(Rf_lang5(slope, VECTOR_ELT(kept, 0), VECTOR_ELT(kept, ga_smaller(1, last)),
                               VECTOR_ELT(kept, last), VECTOR_ELT(step, GA_VALUE)));
  SEXP value = Rf_eval(call, R_BaseEnv);
  UNPROTECT(1);
  return value;
}

// As carry() does, where `total` and each factor have `size` elements or one.
static void add_carried(double *total, bool is_one, const ga_operand factors[2], R_xlen_t size) {
  const double *g = factors[0].host;
  const R_xlen_t g_step = factors[0].length > 1;
  const R_xlen_t slope_step = factors[1].length > 1;
  for (R_xlen_t i = 0; i < size; i++) {
    const double slope = ga_load(factors[1].host, factors[1].dtype, i * slope_step);
    total[is_one ? 0 : i] += ga_carry_f64(g[i * g_step], slope);
  }
}

static bool work_primitive(const pass *work, SEXP step, int own) {
  const int count = LENGTH(VECTOR_ELT(step, GA_SLOTS));
  const R_xlen_t size = size_of(step, count);
  SEXP g = VECTOR_ELT(work->totals, own);
  bool is_small = is_plain(g) && LOGICAL(VECTOR_ELT(step, GA_LIGHT))[count];
  for (int i = 0; i < count; i++) {
    is_small = is_small && (size_of(step, i) == size || size_of(step, i) == 1);
  }
  if (!is_small) {
    return false;
  }
  SEXP name = Rf_installChar(STRING_ELT(VECTOR_ELT(VECTOR_ELT(step, GA_ARGUMENTS), 0), 0));
  SEXP slopes = Rf_eval(name, VECTOR_ELT(work->slopes, count - 1));
  for (int i = 0; i < count; i++) {
    if (place_of(work, step, i) >= 0) {
      SEXP slope = PROTECT(slope_at(VECTOR_ELT(slopes, i), step));
      double *total = writable_total(work, place_of(work, step, i), size_of(step, i));
      const ga_operand factors[] = {ga_r_operand(g), ga_r_operand(slope)};
      add_carried(total, size_of(step, i) == 1, factors, size);
      UNPROTECT(1);
    }
  }
  return true;
}

// A sum hands its one gradient to every element. It keeps its operand only if it skipped some.
static bool work_sum(const pass *work, SEXP step, int own) {
  const int place = place_of(work, step, 0);
  const bool hands_on = ga_r_is_text(VECTOR_ELT(VECTOR_ELT(step, GA_ARGUMENTS), 0), "sum") &&
                        VECTOR_ELT(VECTOR_ELT(step, GA_OPERANDS), 0) == R_NilValue && place >= 0 &&
                        VECTOR_ELT(work->totals, place) == R_NilValue;
  if (hands_on) {
    SET_VECTOR_ELT(work->totals, place, VECTOR_ELT(work->totals, own));
  }
  return hands_on;
}

// A design matrix times coefficients.
static bool work_product(const pass *work, SEXP step, int own) {
  SEXP design = VECTOR_ELT(VECTOR_ELT(step, GA_OPERANDS), 0);
  const R_xlen_t columns = size_of(step, 1);
  const R_xlen_t rows = size_of(step, 2);
  const int place = place_of(work, step, 1);
  const bool is_usual = place >= 0 && place_of(work, step, 0) < 0 && is_plain(design) &&
                        is_plain(VECTOR_ELT(work->totals, own)) &&
                        XLENGTH(design) <= MOST_FACTORS && ga_r_shape(design).rank == 2 &&
                        Rf_nrows(design) == rows && Rf_ncols(design) == columns &&
                        INTEGER(VECTOR_ELT(VECTOR_ELT(step, GA_DIMS), 2))[1] == 1 &&
                        !Rf_asLogical(VECTOR_ELT(VECTOR_ELT(step, GA_ARGUMENTS), 0));
  if (!is_usual) {
    return false;
  }
  const double *g = writable_total(work, own, rows);
  double *total = writable_total(work, place, columns);
  for (R_xlen_t j = 0; j < columns; j++) {
    const double *column = REAL_RO(design) + j * rows;
    double sum = 0;
    for (R_xlen_t i = 0; i < rows; i++) {
      sum += ga_carry_f64(g[i], column[i]);
    }
    total[j] += sum;
  }
  return true;
}

// Nothing that is done here would be recorded, so it is done only once the tape is closed.
static bool work_small_step(const pass *work, SEXP step, int own) {
  if (ga_r_tape_is_open || VECTOR_ELT(step, GA_DEVICE) != R_NilValue) {
    return false;
  }
  static const struct {
    const char *rule;
    bool (*run)(const pass *work, SEXP step, int own);
  } known[] = {{"back_primitive", work_primitive},
               {"back_extract", work_extraction},
               {"back_assign", work_assignment},
               {"back_summary", work_sum},
               {"back_product", work_product}};
  for (int i = 0; i < GA_COUNT_OF(known); i++) {
    if (ga_r_is_text(VECTOR_ELT(step, GA_RULE_NAME), known[i].rule)) {
      return known[i].run(work, step, own);
    }
  }
  return false;
}

// ---- Any step ----

static SEXP applied_rule(const pass *work, SEXP step, SEXP g) {
  const int count = LENGTH(VECTOR_ELT(step, GA_SLOTS));
  SEXP wanted = PROTECT(Rf_allocVector(LGLSXP, count));
  for (int i = 0; i < count; i++) {
    LOGICAL(wanted)[i] = place_of(work, step, i) >= 0;
  }
  SEXP rule = Rf_installChar(STRING_ELT(VECTOR_ELT(step, GA_RULE_NAME), 0));
  SEXP parts = ga_r_evaluate(PROTECT(Rf_lang4(rule, g, step, wanted)));
  UNPROTECT(2);
  return parts;
}

static void add_part(const pass *work, SEXP step, int operand, SEXP part) {
  const int place = place_of(work, step, operand);
  SEXP light = PROTECT(Rf_ScalarLogical(LOGICAL(VECTOR_ELT(step, GA_LIGHT))[operand]));
  SEXP total = VECTOR_ELT(work->totals, place);
  if (TYPEOF(part) == VECSXP) {
    part = ga_r_evaluate(PROTECT(Rf_lang4(ga_r_name_of(GA_R_patched), total, part, step)));
    total = R_NilValue;
    UNPROTECT(1);
  }
  part = PROTECT(ga_call_bare(PROTECT(part), light));
  if (total != R_NilValue) {
    part = ga_r_evaluate(PROTECT(Rf_lang3(Rf_install("+"), total, part)));
    UNPROTECT(1);
  }
  SET_VECTOR_ELT(work->totals, place, part);
  UNPROTECT(3);
}

static void work_step(const pass *work, SEXP step, int own) {
  for (int i = 0; step == R_NilValue || i < LENGTH(VECTOR_ELT(step, GA_SLOTS)); i++) {
    if (step == R_NilValue || INTEGER(VECTOR_ELT(step, GA_SLOTS))[i] == GA_STALE_SLOT) {
      ga_r_call(GA_R_refuse_stale, NULL, NULL);
      return;
    }
  }
  if (work_small_step(work, step, own)) {
    return;
  }
  SEXP parts = PROTECT(applied_rule(work, step, VECTOR_ELT(work->totals, own)));
  for (int i = 0; i < Rf_length(parts); i++) {
    if (place_of(work, step, i) >= 0 && Rf_xlength(VECTOR_ELT(parts, i)) > 0) {
      add_part(work, step, i, VECTOR_ELT(parts, i));
    }
  }
  UNPROTECT(1);
}

// The gradients by the slots in `leaves`, which are a range, given the `seed` for that in `slot`.
// Each step, and each total, is let go as it is passed if `releases` is TRUE.
SEXP ga_call_work_back(SEXP tape, SEXP leaves, SEXP slot, SEXP seed, SEXP releases, SEXP slopes) {
  const int count = LENGTH(leaves);
  const int before = INTEGER_ELT(leaves, 0) - 1;
  const int last = Rf_asInteger(slot) - before;
  const pass work = {PROTECT(Rf_allocVector(VECSXP, ga_larger(last, count))), before, slopes};
  if (last > 0) {
    SET_VECTOR_ELT(work.totals, last - 1, Rf_shallow_duplicate(seed));
  }
  for (int own = last - 1; own >= count; own--) {
    const void *mark = vmaxget();
    SEXP step = PROTECT(ga_r_tape_step(tape, before + own + 1, Rf_asLogical(releases)));
    if (VECTOR_ELT(work.totals, own) != R_NilValue) {
      work_step(&work, step, own);
      SET_VECTOR_ELT(work.totals, own, R_NilValue);
    }
    UNPROTECT(1);
    vmaxset(mark);
    if (own % STEPS_BETWEEN_INTERRUPTS == 0) {
      R_CheckUserInterrupt();
    }
  }
  SEXP gradients = Rf_xlengthgets(work.totals, count);
  UNPROTECT(1);
  return gradients;
}
