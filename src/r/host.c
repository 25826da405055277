// The settings and services that the core asks of R.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "core/trace.h"
#include "r/glue.h"

ga_settings ga_user = {.memory_limit = INFINITY};

static SEXP package;
static SEXP unwinding;

typedef enum { BACKEND, FALLBACK, STRICT_INDEX, THREADS, MEMORY_LIMIT, OPTION_COUNT } option;

static const char *const option_names[OPTION_COUNT] = {"gpuarray.backend", "gpuarray.fallback",
                                                       "gpuarray.strict_index", "gpuarray.threads",
                                                       "gpuarray.memory_limit"};
static SEXP option_symbols[OPTION_COUNT];
static SEXP all_options;

SEXP ga_call_start(SEXP environment, SEXP forked) {
  const bool first_time = package == NULL;
  package = environment;
  R_PreserveObject(package);
  if (!first_time) {
    return R_NilValue;
  }
  unwinding = R_MakeUnwindCont();
  R_PreserveObject(unwinding);
  all_options = Rf_install(".Options");
  for (int i = 0; i < OPTION_COUNT; i++) {
    option_symbols[i] = Rf_install(option_names[i]);
  }
  ga_devices_start(Rf_asLogical(forked) == TRUE);
  return R_NilValue;
}

static SEXP quoted(SEXP x) {
  return TYPEOF(x) == LANGSXP || TYPEOF(x) == SYMSXP ? Rf_lang2(R_QuoteSymbol, x) : x;
}

SEXP ga_r_call(const char *function, SEXP first, SEXP second) {
  SEXP call = PROTECT(Rf_lang1(Rf_install(function)));
  if (first) {
    SETCDR(call, Rf_cons(quoted(first), R_NilValue));
  }
  if (first && second) {
    SETCDR(CDR(call), Rf_cons(quoted(second), R_NilValue));
  }
  SEXP value = Rf_eval(call, package);
  UNPROTECT(1);
  return value;
}

// ---- Options ----

static _Noreturn void refuse_option(const SEXP *values, option which, const char *needed) {
  ga_r_stop(GA_BAD_ARGUMENT, "option `%s` is %s; it must be %s", option_names[which],
            ga_r_describe(values[which]), needed);
}

// Which of three strings the option is. Unset, it is the first.
static int choice_of(const SEXP *values, option which, const char *const choices[3],
                     const char *needed) {
  SEXP value = values[which];
  if (!value) {
    return 0;
  }
  for (int i = 0; i < 3 && TYPEOF(value) == STRSXP && XLENGTH(value) == 1; i++) {
    if (strcmp(CHAR(STRING_ELT(value, 0)), choices[i]) == 0) {
      return i;
    }
  }
  refuse_option(values, which, needed);
}

static double count_of(const SEXP *values, option which, double unset, double most,
                       const char *needed) {
  SEXP value = values[which];
  if (!value) {
    return unset;
  }
  const bool number = (TYPEOF(value) == REALSXP || TYPEOF(value) == INTSXP) && XLENGTH(value) == 1;
  const double count = number ? Rf_asReal(value) : 0;
  if (!(count >= 1 && count <= most)) {
    refuse_option(values, which, needed);
  }
  return count;
}

// One walk of R's list, where Rf_GetOption1() would make one for each option.
static void find_options(SEXP values[OPTION_COUNT]) {
  for (SEXP cell = Rf_eval(all_options, R_BaseEnv); cell != R_NilValue; cell = CDR(cell)) {
    SEXP name = TAG(cell);
    for (int i = 0; i < OPTION_COUNT; i++) {
      if (name == option_symbols[i]) {
        values[i] = CAR(cell);
      }
    }
  }
}

void ga_r_read_options(void) {
  static const char *const backends[] = {"auto", "cuda", "cpu"};
  static const char *const policies[] = {"allow", "warn", "error"};
  SEXP values[OPTION_COUNT] = {NULL};
  find_options(values);
  ga_user.backend =
      (ga_backend_choice)choice_of(values, BACKEND, backends, "\"auto\", \"cuda\" or \"cpu\"");
  ga_user.fallback =
      (ga_fallback_policy)choice_of(values, FALLBACK, policies, "\"allow\", \"warn\" or \"error\"");
  ga_user.strict_index =
      values[STRICT_INDEX] && ga_r_flag(values[STRICT_INDEX], option_names[STRICT_INDEX]);
  ga_user.threads = (int)count_of(values, THREADS, 0, GA_I32_MAX, "a count of at least 1");
  ga_user.memory_limit =
      count_of(values, MEMORY_LIMIT, INFINITY, INFINITY, "a positive number of bytes, or Inf");
}

SEXP ga_call_check_options(void) {
  ga_r_read_options();
  ga_read_epoch++; // so that a new `fallback` applies to the next read
  return R_NilValue;
}

// ---- Running R code without letting it jump over the core ----

static void catch_jump(void *target, Rboolean jumping) {
  if (jumping) {
    longjmp(*(jmp_buf *)target, 1);
  }
}

ga_status ga_r_guarded(SEXP (*body)(void *), void *argument) {
  jmp_buf target;
  if (setjmp(target)) {
    return GA_UNWINDING;
  }
  R_UnwindProtect(body, argument, catch_jump, &target, unwinding);
  return GA_OK;
}

void ga_r_resume_unwinding(void) {
  R_ContinueUnwind(unwinding);
}

static SEXP check_interrupt(void *unused) {
  (void)unused;
  R_CheckUserInterrupt();
  return R_NilValue;
}

ga_status ga_host_check_interrupt(void) {
  return ga_r_guarded(check_interrupt, NULL);
}

// R_gc() is always a full collection, so this goes through gc().
static SEXP collect(void *full) {
  return ga_r_call("collect_garbage", Rf_ScalarLogical(*(const bool *)full), NULL);
}

ga_status ga_host_collect(bool full) {
  return ga_r_guarded(collect, &full);
}

static SEXP report_fallback(void *message) {
  SEXP text = PROTECT(Rf_mkString(message));
  ga_r_call("report_fallback", text, Rf_ScalarLogical(ga_user.fallback == GA_ERROR));
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_report_fallback(const char *message) {
  return ga_r_guarded(report_fallback, (void *)message);
}

static SEXP report_progress(void *done) {
  ga_r_call("report_progress", PROTECT(Rf_ScalarReal(*(const double *)done)), NULL);
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_report_progress(double done) {
  return ga_r_guarded(report_progress, &done);
}

typedef struct {
  const char *device;
  const char *class;
  bool *passed;
  ga_status status;
} probing;

static SEXP find_verdict(void *argument) {
  probing *probe = argument;
  SEXP device = PROTECT(Rf_mkString(probe->device));
  SEXP verdict = ga_r_call("f64_verdict", device, PROTECT(Rf_mkString(probe->class)));
  SEXP cause = verdict == R_NilValue ? R_BlankString : STRING_ELT(verdict, 0);
  *probe->passed = verdict != R_NilValue && cause == R_BlankString;
  if (cause == NA_STRING) {
    probe->status = ga_fail(GA_NO_MEMORY, "%s has no memory for a probe", probe->device);
  } else if (cause != R_BlankString) {
    probe->status = ga_fail(GA_UNSUPPORTED, "f64 %s is not used on %s: %s", probe->class,
                            probe->device, CHAR(cause));
  }
  UNPROTECT(2);
  return R_NilValue;
}

ga_status ga_host_probe(const char *device, const char *class, bool *passed) {
  probing probe = {device, class, passed, GA_OK};
  GA_TRY(ga_r_guarded(find_verdict, &probe));
  return probe.status;
}

typedef struct {
  SEXP clock;
  double *seconds;
} clock_reading;

static SEXP read_clock(void *argument) {
  const clock_reading *reading = argument;
  *reading->seconds = Rf_asReal(ga_r_call("read_clock", reading->clock, NULL));
  return R_NilValue;
}

ga_status ga_host_read_clock(void *clock, double *seconds) {
  clock_reading reading = {clock, seconds};
  return ga_r_guarded(read_clock, &reading);
}

typedef struct {
  const ga_transform *transform;
  ga_view x;
  ga_view result;
} transforming;

static SEXP transform_in_r(void *argument) {
  const transforming *work = argument;
  const ga_transform *transform = work->transform;
  SEXP x = PROTECT(Rf_allocVector(ga_r_type(work->x.dtype), work->x.length));
  memcpy(ga_r_data(x), work->x.data, ga_bytes(work->x.dtype, work->x.length));
  SEXP plan = PROTECT(Rf_allocVector(REALSXP, 1 + transform->rank));
  REAL(plan)[0] = transform->direction + 1;
  for (int a = 0; a < transform->rank; a++) {
    REAL(plan)[1 + a] = (double)transform->extents[a];
  }
  SEXP result = ga_r_call("transform_in_r", x, plan);
  memcpy(work->result.data, ga_r_data(result), ga_bytes(work->result.dtype, work->result.length));
  UNPROTECT(2);
  return R_NilValue;
}

ga_status ga_host_fft(const ga_transform *transform, ga_view x, ga_view result) {
  transforming work = {transform, x, result};
  return ga_r_guarded(transform_in_r, &work);
}

typedef struct {
  char *text;
  int size;
} path_buffer;

static SEXP find_cache_folder(void *argument) {
  const path_buffer *path = argument;
  SEXP folder = PROTECT(ga_r_call("kernel_cache_folder", NULL, NULL));
  snprintf(path->text, (size_t)path->size, "%s", Rf_translateChar(STRING_ELT(folder, 0)));
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_cache_folder(char *path, int size) {
  path[0] = '\0';
  path_buffer buffer = {path, size};
  return ga_r_guarded(find_cache_folder, &buffer);
}
