// The settings and services that the core asks of R.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "core/trace.h"
#include "r/glue.h"

ga_settings ga_user = {.memory_limit = INFINITY};

static SEXP package;
static SEXP unwinding;

static struct {
  SEXP backend;
  SEXP fallback;
  SEXP strict_index;
  SEXP threads;
  SEXP memory_limit;
} option;

SEXP ga_call_start(SEXP environment, SEXP forked) {
  const bool first_time = package == NULL;
  package = environment;
  R_PreserveObject(package);
  if (!first_time) {
    return R_NilValue;
  }
  unwinding = R_MakeUnwindCont();
  R_PreserveObject(unwinding);
  option.backend = Rf_install("gpuarray.backend");
  option.fallback = Rf_install("gpuarray.fallback");
  option.strict_index = Rf_install("gpuarray.strict_index");
  option.threads = Rf_install("gpuarray.threads");
  option.memory_limit = Rf_install("gpuarray.memory_limit");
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

static _Noreturn void refuse_option(SEXP name, const char *needed) {
  ga_r_stop(GA_BAD_ARGUMENT, "option `%s` is %s; it must be %s", CHAR(PRINTNAME(name)),
            ga_r_describe(Rf_GetOption1(name)), needed);
}

// Which of three strings the option is. Unset, it is the first.
static int choice_of(SEXP name, const char *const choices[3], const char *needed) {
  SEXP value = Rf_GetOption1(name);
  if (value == R_NilValue) {
    return 0;
  }
  for (int i = 0; i < 3 && TYPEOF(value) == STRSXP && XLENGTH(value) == 1; i++) {
    if (strcmp(CHAR(STRING_ELT(value, 0)), choices[i]) == 0) {
      return i;
    }
  }
  refuse_option(name, needed);
}

static double count_of(SEXP name, double unset, double most, const char *needed) {
  SEXP value = Rf_GetOption1(name);
  if (value == R_NilValue) {
    return unset;
  }
  const bool number = (TYPEOF(value) == REALSXP || TYPEOF(value) == INTSXP) && XLENGTH(value) == 1;
  const double count = number ? Rf_asReal(value) : 0;
  if (!(count >= 1 && count <= most)) {
    refuse_option(name, needed);
  }
  return count;
}

void ga_r_read_options(void) {
  static const char *const backends[] = {"auto", "cuda", "cpu"};
  static const char *const policies[] = {"allow", "warn", "error"};
  ga_user.prefer_cpu = choice_of(option.backend, backends, "\"auto\", \"cuda\" or \"cpu\"") == 2;
  ga_user.fallback =
      (ga_fallback_policy)choice_of(option.fallback, policies, "\"allow\", \"warn\" or \"error\"");
  SEXP strict = Rf_GetOption1(option.strict_index);
  ga_user.strict_index = strict != R_NilValue && ga_r_flag(strict, "gpuarray.strict_index");
  ga_user.threads = (int)count_of(option.threads, 0, GA_I32_MAX, "a count of at least 1");
  ga_user.memory_limit =
      count_of(option.memory_limit, INFINITY, INFINITY, "a positive number of bytes, or Inf");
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

static ga_status guarded(SEXP (*body)(void *), void *argument) {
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
  return guarded(check_interrupt, NULL);
}

// R_gc() is always a full collection, so this goes through gc().
static SEXP collect(void *full) {
  return ga_r_call("collect_garbage", Rf_ScalarLogical(*(const bool *)full), NULL);
}

ga_status ga_host_collect(bool full) {
  return guarded(collect, &full);
}

static SEXP report_fallback(void *message) {
  SEXP text = PROTECT(Rf_mkString(message));
  ga_r_call("report_fallback", text, Rf_ScalarLogical(ga_user.fallback == GA_ERROR));
  UNPROTECT(1);
  return R_NilValue;
}

ga_status ga_host_report_fallback(const char *message) {
  return guarded(report_fallback, (void *)message);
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
  return guarded(find_cache_folder, &buffer);
}
