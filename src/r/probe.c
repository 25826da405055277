// What R/device-probes.R and the core need of each other.
#include <unistd.h>

#include "r/glue.h"

typedef struct {
  const char *device;
  const char *class;
  bool *passed;
  ga_status status;
} probing;

static SEXP find_verdict(void *argument) {
  probing *probe = argument;
  SEXP device = PROTECT(Rf_mkString(probe->device));
  SEXP verdict = ga_r_call(GA_R_f64_verdict, device, PROTECT(Rf_mkString(probe->class)));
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

SEXP ga_call_forget_probes(void) {
  for (int i = 0; i < ga_started_gpu_count(); i++) {
    ga_gpu(i)->proven = 0;
  }
  return R_NilValue;
}

SEXP ga_call_device_failures(void) {
  const char *names[] = {"count", "latest", ""};
  SEXP failures = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(failures, 0, Rf_ScalarReal((double)ga_device_failures.count));
  SET_VECTOR_ELT(failures, 1, Rf_ScalarString(ga_r_reason_text(ga_device_failures.latest)));
  UNPROTECT(1);
  return failures;
}

SEXP ga_call_end_process_in(SEXP seconds) {
  alarm((unsigned)Rf_asInteger(seconds));
  return R_NilValue;
}
