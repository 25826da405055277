// What each entry point does with tracked values while a tape is open.
//
// R code composes every device version from these, so each composition has a gradient. An entry
// point that is not listed here refuses a tracked operand, when it asks for its elements.
#include <string.h>

#include "r/tape.h"

typedef enum {
  REFUSES,
  PASSES,   // its result is the same value, or one that does not vary smoothly
  DECLINES, // it is a short cut, and gives NULL so that R takes the long way
  RECORDS
} conduct;

// Which operands its rule will read, and whether the value, if those in `wanted` are tracked.
typedef uint32_t (*reader)(const SEXP *arguments, SEXP operands, uint32_t wanted);

// The value of a step that is not to be recorded, since its derivative is zero.
#define IS_CONSTANT (1u << 30)

typedef struct {
  conduct conduct;
  bool is_elementwise;
  const char *rule;  // a function in R/gradient-*.R
  const char *roles; // of its arguments: `x` an operand, `l` a list of them, and `.` any other
  reader reads;
} watch;

// ---- What the rules read ----

static bool is_in_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || letter == '_';
}

// The variables that stand alone in the wanted parts of the table's derivative.
static uint32_t named_in(const char *derivative, uint32_t wanted) {
  uint32_t reads = 0;
  bool is_zero = true;
  int operand = 0;
  for (const char *at = derivative; *at; at++) {
    operand += *at == ';';
    if (*at == ';' || *at == ' ' || !(wanted >> operand & 1)) {
      continue;
    }
    is_zero = is_zero && *at == '0';
    const bool stands_alone = (at == derivative || !is_in_name(at[-1])) && !is_in_name(at[1]);
    if (stands_alone && *at == 'v') {
      reads |= GA_READS_VALUE;
    } else if (stands_alone && *at >= 'x' && *at <= 'z') {
      reads |= 1u << (*at - 'x');
    }
  }
  return is_zero ? IS_CONSTANT : reads;
}

static uint32_t derivative_reads(SEXP name, int arity, uint32_t wanted) {
  const ga_op_info *op = &ga_ops[ga_find_op(CHAR(STRING_ELT(name, 0)), arity)];
  if (strcmp(op->derivative, GA_NO_DERIVATIVE) == 0) {
    ga_r_refuse_loss(op->name);
  }
  return named_in(op->derivative, wanted);
}

static uint32_t primitive_reads(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  return derivative_reads(arguments[0], LENGTH(operands), wanted);
}

// The slopes of a log density do not need it.
static uint32_t distribution_reads(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  derivative_reads(arguments[0], LENGTH(operands) + 1, wanted);
  const bool is_log_density =
      CHAR(STRING_ELT(arguments[0], 0))[0] == 'd' && LOGICAL_ELT(arguments[4], 0);
  return (IS_CONSTANT - 1) | (is_log_density ? 0 : GA_READS_VALUE);
}

static uint32_t reads_other(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  (void)arguments;
  (void)operands;
  return (wanted & 1) << 1 | wanted >> 1;
}

static uint32_t reads_first(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  (void)arguments;
  (void)operands;
  (void)wanted;
  return 1;
}

static uint32_t reads_first_and_value(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  return reads_first(arguments, operands, wanted) | GA_READS_VALUE;
}

static uint32_t reads_everything(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  return reads_first_and_value(arguments, operands, wanted) | 2;
}

// A sum needs its operand only to know what it skipped.
static uint32_t totals_read(SEXP reducer, SEXP skips) {
  if (ga_r_is_text(reducer, "argmin") || ga_r_is_text(reducer, "argmax")) {
    return IS_CONSTANT;
  }
  const bool is_linear = ga_r_is_text(reducer, "sum") || ga_r_is_text(reducer, "mean") ||
                         ga_r_is_text(reducer, "cumsum");
  return is_linear ? Rf_asLogical(skips) == TRUE : 1 | GA_READS_VALUE;
}

#define TOTALS_READER(name, skips)                                                                 \
  static uint32_t name(const SEXP *arguments, SEXP operands, uint32_t wanted) {                    \
    (void)operands;                                                                                \
    (void)wanted;                                                                                  \
    return totals_read(arguments[1], skips);                                                       \
  }
TOTALS_READER(reduce_reads, arguments[4])
TOTALS_READER(float_reduce_reads, arguments[3])
TOTALS_READER(summary_reads, arguments[2])
TOTALS_READER(group_reads, arguments[4])
TOTALS_READER(scan_reads, R_NilValue)

// A kernel's input is its operand, and a lookup reads the subscript.
static uint32_t step_reads(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  (void)operands;
  if (!ga_r_is_text(arguments[0], "input") && !ga_r_is_text(arguments[0], "lookup")) {
    ga_r_refuse_loss("gpu_kernel");
  }
  return ga_r_is_text(arguments[0], "input") ? 0 : wanted & 2 ? 1 : IS_CONSTANT;
}

// R code records a determinant and a least-squares solution as one step each.
static uint32_t factor_reads(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  if (ga_r_is_text(arguments[1], "qr") || ga_r_is_text(arguments[1], "determinant")) {
    ga_r_refuse_loss(NULL);
  }
  return reads_first_and_value(arguments, operands, wanted);
}

static uint32_t matmul_reads(const SEXP *arguments, SEXP operands, uint32_t wanted) {
  if (arguments[5] != R_NilValue) {
    ga_r_refuse_loss("gpu_matmul_into");
  }
  return reads_other(arguments, operands, wanted);
}

#define RECORDED(entry, rule, roles, reads)                                                        \
  [GA_ENTRY_##entry] = {RECORDS, false, rule, roles, reads}
#define ELEMENTWISE(entry, rule, roles, reads)                                                     \
  [GA_ENTRY_##entry] = {RECORDS, true, rule, roles, reads}
#define PASSED(entry) [GA_ENTRY_##entry] = {.conduct = PASSES}

static const watch watches[GA_ENTRY_COUNT] = {
    ELEMENTWISE(unary, "back_primitive", ".x", primitive_reads),
    ELEMENTWISE(binary, "back_primitive", ".xx", primitive_reads),
    ELEMENTWISE(operate, "back_primitive", ".xx", primitive_reads),
    ELEMENTWISE(recycled, "back_primitive", ".l", primitive_reads),
    ELEMENTWISE(distribution, "back_distribution", ".xl..", distribution_reads),
    RECORDED(convert, "back_convert", "x", NULL),
    RECORDED(broadcast, "back_broadcast", "x.", NULL),
    RECORDED(reduce, "back_reduce", "x....", reduce_reads),
    RECORDED(reduce_to_float, "back_reduce", "x...", float_reduce_reads),
    RECORDED(summary, "back_summary", "x..", summary_reads),
    RECORDED(scan, "back_scan", "x..", scan_reads),
    RECORDED(sort, "back_sort", "x..", reads_first),
    RECORDED(sort_runs, "back_sort_runs", "x....", reads_first),
    RECORDED(reduce_groups, "back_reduce_groups", "x....", group_reads),
    RECORDED(comoment, "back_comoment", "xx.", reads_everything),
    RECORDED(distances, "back_distances", "x...", reads_first_and_value),
    RECORDED(unpack, "back_unpack", "x.", NULL),
    RECORDED(extract, "back_extract", "x.", NULL),
    RECORDED(element, "back_extract", "x.", NULL),
    RECORDED(slice, "back_slice", "x...", NULL),
    RECORDED(assign, "back_assign", "x.x", NULL),
    RECORDED(rearrange, "back_rearrange", "x.....", NULL),
    RECORDED(bind, "back_bind", ".l..", NULL),
    RECORDED(transpose, "back_transpose", "x", NULL),
    RECORDED(matmul, "back_product", "xx..", matmul_reads),
    RECORDED(product, "back_product", "xx..", reads_other),
    RECORDED(factor, "back_factor", "x..", factor_reads),
    RECORDED(solve, "back_solve", "xx", reads_first_and_value),
    RECORDED(backsolve, "back_backsolve", "xx..", reads_first_and_value),
    RECORDED(batch_matmul, "back_batch_product", "xx..", reads_other),
    RECORDED(step, "back_step", ".l", step_reads),
    [GA_ENTRY_read_small] = {.conduct = DECLINES},
    PASSED(facts),
    PASSED(create),
    PASSED(reshape),
    PASSED(peek),
    PASSED(which),
    PASSED(tabulate),
    PASSED(match),
    PASSED(locate),
    PASSED(run_kernel),
    PASSED(formula),
    PASSED(mark_each),
    PASSED(settle),
    PASSED(work_back),
    PASSED(record)};

// ---- Recording a call ----

static bool has_tracked_operand(const char *roles, const SEXP *arguments) {
  for (int i = 0; roles[i]; i++) {
    if (roles[i] != '.' && ga_r_holds_tracked(arguments[i])) {
      return true;
    }
  }
  return false;
}

// A function of one number has NULL for its second.
static R_xlen_t operands_in(const watch *how, int place, SEXP argument) {
  if (how->roles[place] == 'l') {
    return XLENGTH(argument);
  }
  const bool is_absent = argument == R_NilValue && how->is_elementwise;
  return how->roles[place] == 'x' && !is_absent;
}

static SEXP operands_of(const watch *how, const SEXP *arguments) {
  R_xlen_t count = 0;
  for (int i = 0; how->roles[i]; i++) {
    count += operands_in(how, i, arguments[i]);
  }
  SEXP operands = Rf_allocVector(VECSXP, count);
  count = 0;
  for (int i = 0; how->roles[i]; i++) {
    for (R_xlen_t k = 0; k < operands_in(how, i, arguments[i]); k++) {
      SEXP x = how->roles[i] == 'l' ? VECTOR_ELT(arguments[i], k) : arguments[i];
      SET_VECTOR_ELT(operands, count++, x);
    }
  }
  return operands;
}

// Subscripts come in a list.
static SEXP kept_argument(SEXP x) {
  if (TYPEOF(x) != VECSXP) {
    return ga_r_kept(x, false);
  }
  SEXP kept = PROTECT(Rf_allocVector(VECSXP, XLENGTH(x)));
  for (R_xlen_t i = 0; i < XLENGTH(x); i++) {
    SET_VECTOR_ELT(kept, i, ga_r_kept(VECTOR_ELT(x, i), false));
  }
  UNPROTECT(1);
  return kept;
}

// Those with the role `.`, in order.
static SEXP other_arguments(const char *roles, const SEXP *arguments) {
  int count = 0;
  for (int i = 0; roles[i]; i++) {
    count += roles[i] == '.';
  }
  SEXP others = PROTECT(Rf_allocVector(VECSXP, count));
  count = 0;
  for (int i = 0; roles[i]; i++) {
    if (roles[i] == '.') {
      SET_VECTOR_ELT(others, count++, kept_argument(arguments[i]));
    }
  }
  UNPROTECT(1);
  return others;
}

// One element is known by its position, however many subscripts found it.
static SEXP arguments_for_rule(ga_entry entry, const SEXP *arguments) {
  const bool has_subscripts =
      entry == GA_ENTRY_extract || entry == GA_ENTRY_element || entry == GA_ENTRY_assign;
  const int64_t offset = has_subscripts ? ga_r_single_offset(arguments[0], arguments[1]) : -1;
  if (offset < 0) {
    return other_arguments(watches[entry].roles, arguments);
  }
  SEXP others = PROTECT(Rf_allocVector(VECSXP, 1));
  SEXP subscripts = SET_VECTOR_ELT(others, 0, Rf_allocVector(VECSXP, 1));
  SET_VECTOR_ELT(subscripts, 0, Rf_ScalarReal((double)offset + 1));
  UNPROTECT(1);
  return others;
}

static SEXP rule_name(ga_entry entry) {
  static SEXP names[GA_ENTRY_COUNT];
  if (!names[entry]) {
    names[entry] = Rf_mkString(watches[entry].rule);
    R_PreserveObject(names[entry]);
    MARK_NOT_MUTABLE(names[entry]);
  }
  return names[entry];
}

// A test or a rounding of what stands for plain numbers is plain, as it would be with no tape.
static SEXP constant_result(SEXP operands, SEXP result) {
  SEXP vector = ga_r_resident(result);
  const bool is_plain = vector && !ga_r_handle(vector)->marks.is_traced &&
                        ga_r_stand_for_plain(operands) && ga_r_is_light(result);
  return is_plain ? ga_r_plain_value(result, (ga_reading){"gradient", "read", GA_READS}) : result;
}

static SEXP record_call(ga_entry entry, const SEXP *arguments, SEXP result) {
  const watch *how = &watches[entry];
  // NULL leaves the call to R, and x[] is `x`.
  if (result == R_NilValue || ga_r_slot(result) != 0 || XLENGTH(result) == 0) {
    return result;
  }
  if (TYPEOF(result) == CPLXSXP) {
    ga_r_refuse_loss("complex");
  }
  SEXP operands = PROTECT(operands_of(how, arguments));
  uint32_t wanted = 0;
  for (int i = 0; i < ga_smaller(XLENGTH(operands), GA_MAX_ARITY); i++) {
    wanted |= (uint32_t)(ga_r_slot(VECTOR_ELT(operands, i)) != 0) << i;
  }
  uint32_t reads = TYPEOF(result) == REALSXP ? 0 : IS_CONSTANT;
  reads = reads == 0 && how->reads ? how->reads(arguments, operands, wanted) : reads;
  if (reads == IS_CONSTANT) {
    result = how->is_elementwise ? constant_result(operands, result) : result;
    UNPROTECT(1);
    return result;
  }
  SEXP others = PROTECT(arguments_for_rule(entry, arguments));
  const ga_recording recording = {rule_name(entry), operands, others, reads, how->is_elementwise};
  result = ga_r_record(&recording, result);
  // gpu_array() makes an array on purpose, and `[[` takes a plain number out of one.
  if (entry == GA_ENTRY_convert || entry == GA_ENTRY_element) {
    ga_r_handle(ga_r_resident(result))->tracking.is_plain = entry == GA_ENTRY_element;
  }
  UNPROTECT(2);
  return result;
}

// A jump can leave the permission set, which is harmless: each entry point sets its own.
SEXP ga_r_watch(ga_entry entry, SEXP (*run)(const SEXP *arguments), const SEXP *arguments) {
  const watch *how = &watches[entry];
  if (how->conduct == DECLINES && ga_r_holds_tracked(arguments[0])) {
    return R_NilValue;
  }
  const bool outer = ga_r_may_use_tracked;
  ga_r_may_use_tracked = how->conduct == PASSES || how->conduct == RECORDS;
  SEXP result = run(arguments);
  if (how->conduct == RECORDS && has_tracked_operand(how->roles, arguments)) {
    result = record_call(entry, arguments, PROTECT(result));
    UNPROTECT(1);
  }
  ga_r_may_use_tracked = outer;
  return result;
}
