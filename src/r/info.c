// Entry points that report on arrays, devices, memory and traces.
#include "core/backend.h"
#include "core/trace.h"
#include "cpu/cpu.h"
#include "r/glue.h"

// NULL for host data. An array read from a file has no route or device until it is `placed`, and a
// pending one has only those that are planned.
SEXP ga_call_facts(SEXP x, SEXP placed) {
  SEXP vector = ga_r_resident(x);
  if (!vector) {
    return R_NilValue;
  }
  ga_r_check_live(vector);
  ga_array *array = &ga_r_handle(vector)->array;
  if (array->version || Rf_asLogical(placed)) {
    array = ga_r_current(vector);
  }
  if (Rf_asLogical(placed)) {
    ga_r_check(ga_keep_promise(&array->route));
  }
  const char *names[] = {"dtype", "route", "reason", "device", ""};
  SEXP facts = PROTECT(Rf_mkNamed(STRSXP, names));
  SET_STRING_ELT(facts, 0, Rf_mkChar(ga_dtype_name(array->dtype)));
  ga_reason reason = GA_NO_REASON;
  const ga_device *device = array->version ? ga_array_device(array, &reason) : NULL;
  if (device) {
    SET_STRING_ELT(facts, 1, ga_r_route_text(array->route));
    SET_STRING_ELT(facts, 2, ga_r_reason_text(array->route.reason));
    SET_STRING_ELT(facts, 3, Rf_mkChar(device->name));
  }
  UNPROTECT(1);
  return facts;
}

static bool any_passes_trial(void) {
  for (int i = 0; i < ga_gpu_count(); i++) {
    if (ga_gpu_passes_trial(ga_gpu(i))) {
      return true;
    }
  }
  return false;
}

SEXP ga_call_available(void) {
  const bool is_available = ga_first_usable_gpu() != NULL;
  ga_r_check(ga_report_unusable_gpus());
  return Rf_ScalarLogical(is_available);
}

SEXP ga_call_system(void) {
  ga_r_read_options();
  const char *names[] = {
      "default_device", "built_with_cuda", "cuda",    "no_gpu", "blas",        "single_blas",
      "simd",           "openmp",          "threads", "fft",    "sound_files", ""};
  SEXP facts = PROTECT(Rf_mkNamed(VECSXP, names));
  ga_reason reason = GA_NO_REASON;
  SET_VECTOR_ELT(facts, 0, Rf_mkString(ga_default_device(&reason)->name));
  SET_VECTOR_ELT(facts, 1, Rf_ScalarLogical(ga_built_with_cuda()));
  SET_VECTOR_ELT(facts, 2, Rf_mkString(ga_gpu_versions()));
  SET_VECTOR_ELT(facts, 3, Rf_mkString(any_passes_trial() ? "" : ga_no_gpu_explanation()));
  SET_VECTOR_ELT(facts, 4, Rf_mkString(ga_cpu_backend.describe()));
  SET_VECTOR_ELT(facts, 5, Rf_ScalarLogical(GA_HAVE_SBLAS));
  SET_VECTOR_ELT(facts, 6, Rf_mkString(ga_cpu_simd()));
  SET_VECTOR_ELT(facts, 7, Rf_ScalarLogical(ga_cpu_has_openmp()));
  SET_VECTOR_ELT(facts, 8, Rf_ScalarInteger(ga_cpu_threads()));
  SET_VECTOR_ELT(facts, 9, Rf_mkString(ga_cpu_fft_name()));
  SET_VECTOR_ELT(facts, 10, Rf_ScalarLogical(GA_HAVE_SNDFILE));
  UNPROTECT(1);
  return facts;
}

// A list of columns, which `names` ends with "".
static SEXP new_table(const char **names, const SEXPTYPE *types, R_xlen_t rows) {
  SEXP table = PROTECT(Rf_mkNamed(VECSXP, names));
  for (R_xlen_t column = 0; column < XLENGTH(table); column++) {
    SET_VECTOR_ELT(table, column, Rf_allocVector(types[column], rows));
  }
  UNPROTECT(1);
  return table;
}

SEXP ga_call_devices(void) {
  const char *names[] = {"device", "name", "memory", "usable", "fault", ""};
  const SEXPTYPE types[] = {STRSXP, STRSXP, REALSXP, LGLSXP, STRSXP};
  SEXP table = PROTECT(new_table(names, types, ga_gpu_count()));
  for (int i = 0; i < ga_gpu_count(); i++) {
    ga_device *device = ga_gpu(i);
    SET_STRING_ELT(VECTOR_ELT(table, 0), i, Rf_mkChar(device->name));
    SET_STRING_ELT(VECTOR_ELT(table, 1), i, Rf_mkChar(device->model));
    REAL(VECTOR_ELT(table, 2))[i] = (double)device->memory;
    LOGICAL(VECTOR_ELT(table, 3))[i] = ga_gpu_passes_trial(device) && !device->lost;
    SET_STRING_ELT(VECTOR_ELT(table, 4), i, Rf_mkChar(device->fault));
  }
  ga_r_check(ga_report_unusable_gpus());
  UNPROTECT(1);
  return table;
}

SEXP ga_call_memory(SEXP trim, SEXP reset_peak) {
  const bool trims = ga_r_flag(trim, "trim");
  const bool resets = ga_r_flag(reset_peak, "reset_peak");
  const char *names[] = {"in_use", "cached", "peak", "live_buffers", ""};
  SEXP totals = PROTECT(Rf_mkNamed(REALSXP, names));
  double *total = REAL(totals);
  total[0] = total[1] = total[2] = total[3] = 0;
  for (int i = -1; i < ga_started_gpu_count(); i++) {
    ga_device *device = i < 0 ? ga_cpu() : ga_gpu(i);
    ga_pool *pool = &device->pool;
    if (trims) {
      ga_pool_empty(device);
    }
    pool->peak = resets ? pool->in_use : pool->peak;
    total[0] += (double)pool->in_use;
    total[1] += (double)pool->cached;
    total[2] += (double)pool->peak;
    total[3] += (double)pool->live_buffers;
  }
  UNPROTECT(1);
  return totals;
}

SEXP ga_call_settle_unused(void) {
  ga_r_read_options();
  ga_r_check(ga_settle_unused());
  return R_NilValue;
}

SEXP ga_call_synchronize(void) {
  ga_call_settle_unused();
  for (int i = 0; i < ga_started_gpu_count(); i++) {
    ga_device *device = ga_gpu(i);
    // Waiting on a device that was never used would start a context on it.
    if (!device->lost && device->pool.peak + device->pool.cached > 0) {
      ga_r_check(device->backend->synchronize(device));
    }
  }
  return R_NilValue;
}

// The table of primitives.
SEXP ga_call_primitives(void) {
  const char *names[] = {"name", "operands", "family", "derivative", "takes_real", ""};
  const SEXPTYPE types[] = {STRSXP, INTSXP, STRSXP, STRSXP, LGLSXP};
  SEXP table = PROTECT(new_table(names, types, GA_OP_COUNT));
  for (int op = 0; op < GA_OP_COUNT; op++) {
    SET_STRING_ELT(VECTOR_ELT(table, 0), op, Rf_mkChar(ga_ops[op].name));
    INTEGER(VECTOR_ELT(table, 1))[op] = ga_ops[op].arity;
    SET_STRING_ELT(VECTOR_ELT(table, 2), op, Rf_mkChar(ga_family_name((ga_op)op)));
    SET_STRING_ELT(VECTOR_ELT(table, 3), op, Rf_mkChar(ga_ops[op].derivative));
    LOGICAL(VECTOR_ELT(table, 4))[op] = ga_ops[op].typing != GA_TAKES_COMPLEX;
  }
  UNPROTECT(1);
  return table;
}

// ---- Traces ----

SEXP ga_call_trace_begin(void) {
  return Rf_ScalarReal((double)ga_trace_begin());
}

SEXP ga_call_trace_end(void) {
  ga_trace_end();
  return R_NilValue;
}

SEXP ga_call_trace_events(SEXP first_event) {
  const size_t first = (size_t)Rf_asReal(first_event);
  size_t count = 0;
  if (!ga_trace_events(&count)) {
    ga_r_stop(GA_NO_MEMORY, "memory ran out for the trace, and operations are missing from it");
  }
  const char *names[] = {"op",      "route", "reason", "bytes_to_device", "bytes_to_host",
                         "seconds", "call",  "pass",   "elements",        ""};
  const SEXPTYPE types[] = {STRSXP,  STRSXP, STRSXP,  REALSXP, REALSXP,
                            REALSXP, INTSXP, REALSXP, REALSXP};
  const R_xlen_t rows = (R_xlen_t)(count - first);
  SEXP table = PROTECT(new_table(names, types, rows));
  for (R_xlen_t row = 0; row < rows; row++) {
    const ga_event event = ga_trace_events(&count)[first + (size_t)row];
    SET_STRING_ELT(VECTOR_ELT(table, 0), row, Rf_mkChar(event.name));
    SET_STRING_ELT(VECTOR_ELT(table, 1), row, ga_r_route_text(event.route));
    SET_STRING_ELT(VECTOR_ELT(table, 2), row, ga_r_reason_text(event.route.reason));
    REAL(VECTOR_ELT(table, 3))[row] = event.bytes_to_device;
    REAL(VECTOR_ELT(table, 4))[row] = event.bytes_to_host;
    REAL(VECTOR_ELT(table, 5))[row] = event.seconds;
    INTEGER(VECTOR_ELT(table, 6))[row] = event.call;
    REAL(VECTOR_ELT(table, 7))[row] = event.pass > 0 ? (double)event.pass : NA_REAL;
    REAL(VECTOR_ELT(table, 8))[row] = (double)event.elements;
  }
  UNPROTECT(1);
  return table;
}
