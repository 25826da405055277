// Reads a sound file, if configure found libsndfile.
#include "config.h"
#include "r/glue.h"

#if GA_HAVE_SNDFILE

#include <sndfile.h>

#define LOG_SIZE 4096

typedef struct {
  SNDFILE *file;
  SF_INFO info;
} sound;

static SEXP read_samples(void *argument) {
  const sound *opened = argument;
  const char *names[] = {"samples", "sample_rate", "log", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SEXP samples = SET_VECTOR_ELT(
      result, 0, Rf_allocMatrix(REALSXP, opened->info.channels, (int)opened->info.frames));
  if (sf_readf_double(opened->file, REAL(samples), opened->info.frames) < opened->info.frames) {
    ga_r_stop(GA_BAD_FORMAT, "it ends before the %lld frames that its header promises",
              (long long)opened->info.frames);
  }
  char log[LOG_SIZE] = "";
  sf_command(opened->file, SFC_GET_LOG_INFO, log, sizeof log);
  SET_VECTOR_ELT(result, 1, Rf_ScalarReal(opened->info.samplerate));
  SET_VECTOR_ELT(result, 2, Rf_mkString(log));
  UNPROTECT(1);
  return result;
}

static void close_file(void *file) {
  sf_close(file);
}

// The samples are channels x frames. `most` is the limit on their number, and is under 2^31.
SEXP ga_call_read_sound(SEXP path, SEXP most) {
  sound opened = {0};
  opened.file = sf_open(Rf_translateChar(STRING_ELT(path, 0)), SFM_READ, &opened.info);
  if (!opened.file) {
    ga_r_stop(GA_BAD_FORMAT, "%s", sf_strerror(NULL));
  }
  const double count = (double)opened.info.frames * opened.info.channels;
  if (count > Rf_asReal(most)) {
    sf_close(opened.file);
    ga_r_stop(GA_PAST_LIMIT, "it has %.0f samples, and the limit is %.0f", count, Rf_asReal(most));
  }
  return R_ExecWithCleanup(read_samples, &opened, close_file, opened.file);
}

#else

SEXP ga_call_read_sound(SEXP path, SEXP most) {
  (void)path;
  (void)most;
  return R_NilValue;
}

#endif
