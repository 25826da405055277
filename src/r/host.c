// Calls into R, and the services that the core asks of it.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "r/glue.h"

static SEXP package;
static SEXP unwinding;
static SEXP function_names[GA_R_FUNCTION_COUNT];

#define QUOTED(name) #name,

static void find_functions(void) {
  static const char *const names[] = {GA_R_FUNCTIONS(QUOTED)};
  for (int i = 0; i < GA_R_FUNCTION_COUNT; i++) {
    function_names[i] = Rf_install(names[i]);
    if (!R_existsVarInFrame(package, function_names[i])) {
      Rf_error("gpuarray's C code calls %s(), which its R code lacks", names[i]);
    }
  }
}

SEXP ga_call_start(SEXP environment, SEXP forked) {
  const bool first_time = package == NULL;
  package = environment;
  R_PreserveObject(package);
  find_functions();
  if (!first_time) {
    return R_NilValue;
  }
  unwinding = R_MakeUnwindCont();
  R_PreserveObject(unwinding);
  ga_r_start_options();
  ga_devices_start(Rf_asLogical(forked) == TRUE);
  return R_NilValue;
}

static SEXP quoted(SEXP x) {
  return TYPEOF(x) == LANGSXP || TYPEOF(x) == SYMSXP ? Rf_lang2(R_QuoteSymbol, x) : x;
}

SEXP ga_r_name_of(ga_r_function function) {
  return function_names[function];
}

SEXP ga_r_evaluate(SEXP call) {
  return Rf_eval(call, package);
}

SEXP ga_r_call(ga_r_function function, SEXP first, SEXP second) {
  SEXP call = PROTECT(Rf_lang1(function_names[function]));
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
  return ga_r_call(GA_R_collect_garbage, Rf_ScalarLogical(*(const bool *)full), NULL);
}

ga_status ga_host_collect(bool full) {
  return ga_r_guarded(collect, &full);
}

static SEXP report_fallback(void *message) {
  SEXP text = PROTECT(Rf_mkString(message));
  ga_r_call(GA_R_report_fallback, text, Rf_ScalarLogical(ga_user.fallback == GA_ERROR));
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_report_fallback(const char *message) {
  return ga_r_guarded(report_fallback, (void *)message);
}

static SEXP report_unusable(void *argument) {
  const char *const *texts = argument;
  SEXP gpus = PROTECT(Rf_mkString(texts[0]));
  SEXP cause = PROTECT(Rf_mkString(texts[1]));
  ga_r_call(GA_R_report_unusable, gpus, cause);
  UNPROTECT(2);
  return R_NilValue;
}

ga_status ga_host_report_unusable(const char *gpus, const char *cause) {
  const char *texts[] = {gpus, cause};
  return ga_r_guarded(report_unusable, texts);
}

static SEXP number_call(void *number) {
  *(int *)number = Rf_asInteger(ga_r_call(GA_R_number_user_call, NULL, NULL));
  return R_NilValue;
}

ga_status ga_host_number_call(int *number) {
  return ga_r_guarded(number_call, number);
}

static SEXP report_progress(void *done) {
  ga_r_call(GA_R_report_progress, PROTECT(Rf_ScalarReal(*(const double *)done)), NULL);
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_report_progress(double done) {
  return ga_r_guarded(report_progress, &done);
}

typedef struct {
  SEXP clock;
  double *seconds;
} clock_reading;

static SEXP read_clock(void *argument) {
  const clock_reading *reading = argument;
  *reading->seconds = Rf_asReal(ga_r_call(GA_R_read_clock, reading->clock, NULL));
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
  SEXP result = ga_r_call(GA_R_transform_in_r, x, plan);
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
  SEXP folder = PROTECT(ga_r_call(GA_R_kernel_cache_folder, NULL, NULL));
  snprintf(path->text, (size_t)path->size, "%s", Rf_translateChar(STRING_ELT(folder, 0)));
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_cache_folder(char *path, int size) {
  path[0] = '\0';
  path_buffer buffer = {path, size};
  return ga_r_guarded(find_cache_folder, &buffer);
}
