// Reads and writes sound files, if configure found libsndfile. Without it the answers are NULL.
#include "config.h"
#include "r/glue.h"

#if GA_HAVE_SNDFILE

#include <sndfile.h>
#include <string.h>

// Samples that are moved at once between a file's order, which is by frame, and R's.
#define CHUNK 16384

typedef struct {
  SNDFILE *file;
  SF_INFO info;
  const double *samples; // to write
  int bits;              // of a whole-number encoding, or 0
} sound;

static void close_file(void *argument) {
  const sound *opened = argument;
  if (opened->file) {
    sf_close(opened->file);
  }
}

// libsndfile allows 1,024 channels.
static int64_t chunk_frames(const sound *opened, int64_t done) {
  return ga_smaller(CHUNK / opened->info.channels, opened->info.frames - done);
}

static SEXP read_samples(void *argument) {
  const sound *opened = argument;
  const int64_t frames = opened->info.frames;
  const int channels = opened->info.channels;
  SEXP samples = PROTECT(Rf_allocMatrix(REALSXP, (int)frames, channels));
  double *to = REAL(samples);
  double *chunk = (double *)R_alloc(CHUNK, sizeof(double));
  for (int64_t done = 0; done < frames; done += chunk_frames(opened, done)) {
    const int64_t count = chunk_frames(opened, done);
    if (sf_readf_double(opened->file, chunk, count) < count) {
      ga_r_stop(GA_BAD_FORMAT, "it ends before the %lld frames that its header promises",
                (long long)frames);
    }
    for (int channel = 0; channel < channels; channel++) {
      for (int64_t i = 0; i < count; i++) {
        to[channel * frames + done + i] = chunk[i * channels + channel];
      }
    }
    R_CheckUserInterrupt();
  }
  SEXP rate = PROTECT(Rf_ScalarReal(opened->info.samplerate));
  Rf_setAttrib(samples, Rf_install("sample_rate"), rate);
  UNPROTECT(2);
  return samples;
}

// `most` is the limit on the number of samples, and is under 2^31.
SEXP ga_call_read_sound(SEXP path, SEXP most) {
  sound opened = {0};
  opened.file = sf_open(Rf_translateChar(STRING_ELT(path, 0)), SFM_READ, &opened.info);
  if (!opened.file) {
    ga_r_stop(GA_BAD_FORMAT, "%s", sf_strerror(NULL));
  }
  const double count = (double)opened.info.frames * opened.info.channels;
  if (count > Rf_asReal(most)) {
    sf_close(opened.file);
    if (opened.info.frames == SF_COUNT_MAX) {
      ga_r_stop(GA_BAD_FORMAT, "it does not say how long it is");
    }
    ga_r_stop(GA_PAST_LIMIT, "it has %.0f samples, and the limit is %.0f", count, Rf_asReal(most));
  }
  return R_ExecWithCleanup(read_samples, &opened, close_file, &opened);
}

// ---- Writing ----

typedef struct {
  const char *name;
  int format;
  int bits;
} format_part;

static const format_part format_parts[] = {
    {"wav", SF_FORMAT_WAV, 0},       {"rf64", SF_FORMAT_RF64, 0},
    {"w64", SF_FORMAT_W64, 0},       {"aiff", SF_FORMAT_AIFF, 0},
    {"caf", SF_FORMAT_CAF, 0},       {"au", SF_FORMAT_AU, 0},
    {"flac", SF_FORMAT_FLAC, 0},     {"ogg", SF_FORMAT_OGG, 0},
    {"pcm16", SF_FORMAT_PCM_16, 16}, {"pcm24", SF_FORMAT_PCM_24, 24},
    {"pcm32", SF_FORMAT_PCM_32, 32}, {"float", SF_FORMAT_FLOAT, 0},
    {"double", SF_FORMAT_DOUBLE, 0}, {"vorbis", SF_FORMAT_VORBIS, 0}};

// libsndfile reads whole numbers over 2^(bits - 1), but writes by a scale that is 1 less. So we
// round them ourselves, and what was read from a file is written back unchanged.
static sf_count_t write_chunk(const sound *opened, const double *chunk, int32_t *whole,
                              int64_t count) {
  if (opened->bits == 0) {
    return sf_writef_double(opened->file, chunk, count);
  }
  const double full = ldexp(1, opened->bits - 1);
  for (int64_t i = 0; i < count * opened->info.channels; i++) {
    const double level = fmin(fmax(nearbyint(chunk[i] * full), -full), full - 1);
    whole[i] = (int32_t)(level * (0x1p31 / full));
  }
  return sf_writef_int(opened->file, whole, count);
}

static SEXP write_samples(void *argument) {
  sound *opened = argument;
  const int64_t frames = opened->info.frames;
  const int channels = opened->info.channels;
  double *chunk = (double *)R_alloc(CHUNK, sizeof(double));
  int32_t *whole = (int32_t *)R_alloc(CHUNK, sizeof(int32_t));
  for (int64_t done = 0; done < frames; done += chunk_frames(opened, done)) {
    const int64_t count = chunk_frames(opened, done);
    for (int channel = 0; channel < channels; channel++) {
      for (int64_t i = 0; i < count; i++) {
        chunk[i * channels + channel] = opened->samples[channel * frames + done + i];
      }
    }
    if (write_chunk(opened, chunk, whole, count) < count) {
      ga_r_stop(GA_BAD_FORMAT, "%s", sf_strerror(opened->file));
    }
    R_CheckUserInterrupt();
  }
  // A FLAC file has no header until something is written.
  if (frames == 0) {
    sf_command(opened->file, SFC_UPDATE_HEADER_NOW, NULL, 0);
  }
  const int problem = sf_close(opened->file);
  opened->file = NULL;
  if (problem != 0) {
    ga_r_stop(GA_BAD_FORMAT, "%s", sf_error_number(problem));
  }
  return Rf_ScalarLogical(true);
}

// `samples` is a finite double matrix, and `format` names a container and an encoding.
SEXP ga_call_write_sound(SEXP path, SEXP samples, SEXP rate, SEXP format) {
  sound opened = {.info = {.samplerate = Rf_asInteger(rate), .channels = Rf_ncols(samples)},
                  .samples = REAL_RO(samples)};
  const char *container = CHAR(STRING_ELT(format, 0));
  const char *encoding = CHAR(STRING_ELT(format, 1));
  for (int i = 0; i < GA_COUNT_OF(format_parts); i++) {
    const format_part part = format_parts[i];
    if (strcmp(part.name, container) == 0 || strcmp(part.name, encoding) == 0) {
      opened.info.format |= part.format;
      opened.bits += part.bits;
    }
  }
  if (!sf_format_check(&opened.info)) {
    ga_r_stop(GA_BAD_ARGUMENT, "this kind of file cannot hold %d channels", opened.info.channels);
  }
  opened.file = sf_open(Rf_translateChar(STRING_ELT(path, 0)), SFM_WRITE, &opened.info);
  if (!opened.file) {
    ga_r_stop(GA_BAD_ARGUMENT, "%s", sf_strerror(NULL));
  }
  opened.info.frames = Rf_nrows(samples);
  return R_ExecWithCleanup(write_samples, &opened, close_file, &opened);
}

#else

SEXP ga_call_read_sound(SEXP path, SEXP most) {
  (void)path;
  (void)most;
  return R_NilValue;
}

SEXP ga_call_write_sound(SEXP path, SEXP samples, SEXP rate, SEXP format) {
  (void)path;
  (void)samples;
  (void)rate;
  (void)format;
  return R_NilValue;
}

#endif
