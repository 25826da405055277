#' Read and write sound files
#'
#' These need gpuarray to have been built with libsndfile, which [gpu_info()] tells. `dsp_read()`
#' takes WAV, RF64, W64, AIFF, CAF, AU, FLAC, Ogg and whatever else that library does. Samples are
#' scaled so that full level is 1.
#'
#' A file of those kinds that is shorter than its header says is refused, with an error of class
#' `gpuarray_format`. `dsp_write()` replaces an existing file only once the new one is whole.
#'
#' @param file String: a path. For writing it ends in `.wav`, `.rf64`, `.w64`, `.aiff`, `.aif`,
#'   `.caf`, `.au`, `.flac` or `.ogg`. WAV, AIFF and AU files hold up to 4 GB.
#' @param x Finite numbers: a vector, or a matrix or data frame with a column for each channel, on
#'   the host or as a GPUArray.
#' @param sample_rate A whole number: samples a second. `NULL` is the attribute of `x` of that name,
#'   or the frequency of a time series.
#' @param encoding String: `"float"`, `"double"`, or whole numbers of some bits, as `"pcm16"`,
#'   `"pcm24"` or `"pcm32"`. `NULL` is `"float"`, which holds 16 and 24 bits exactly, and any level.
#'   For FLAC it is `"pcm24"`, and Ogg has only `"vorbis"`, which is lossy. Whole numbers clip
#'   levels beyond 1, with a warning of class `gpuarray_clipped`.
#' @return `dsp_read()` gives a double matrix of samples x channels, with fewer than 2^31 in all,
#'   and the attribute `sample_rate`. `dsp_write()` gives `file`, invisibly.
#' @seealso `vignette("signals", "gpuarray")`
#' @examples
#' if (gpu_info()$sound_files) {
#'   file <- tempfile(fileext = ".wav")
#'   dsp_write(0.5 * sinpi(2 * 440 * (0:7999) / 8000), file, 8000)
#'   str(dsp_read(file))
#' }
#' @export
dsp_read <- function(file) {
  if (!is_file(file)) {
    abort("argument", "`file` is ", describe(file), "; it must be a file that exists")
  }
  read_sound(file, .Machine$integer.max)
}

#' @rdname dsp_read
#' @export
dsp_write <- function(x, file, sample_rate = NULL, encoding = NULL) {
  format <- sound_format(file, encoding)
  rate <- given_rate(sample_rate, x)
  if (is.null(rate)) {
    abort("argument", "`x` has no `sample_rate` attribute, so give `sample_rate`")
  }
  rate <- checked_count(rate, "sample_rate")
  samples <- host_doubles(as_columns(signal_columns(real_numbers(gpu_read(x), "x"), "x")))
  check_fit(samples, format)
  # A link is written through, and not replaced.
  target <- normalizePath(file, mustWork = FALSE)
  draft <- tempfile(".dsp_write", dirname(target))
  on.exit(unlink(draft))
  with_sound_file("write", file, .Call(C_write_sound, draft, samples, rate, format))
  if (file.exists(target)) {
    Sys.chmod(draft, file.mode(target), use_umask = FALSE)
  }
  if (!file.rename(draft, target)) {
    abort("argument", "cannot replace the sound file \"", file, "\"")
  }
  invisible(file)
}

#' @param path Any object.
#' @noRd
is_file <- function(path) {
  is.character(path) && length(path) == 1L && utils::file_test("-f", path)
}

#' Name the file in any error of a call into libsndfile
#' @param verb,path Strings.
#' @param value The call, which gives `NULL` in a build without that library.
#' @noRd
with_sound_file <- function(verb, path, value) {
  refuse <- function(kind, ...) {
    abort(kind, "cannot ", verb, " the sound file \"", path, "\": ", ...)
  }
  withCallingHandlers(value, gpuarray_error = function(error) {
    refuse(sub("gpuarray_", "", class(error)[1L]), conditionMessage(error))
  }) %||% refuse(
    "unsupported", "gpuarray was built without libsndfile; install that and reinstall the package"
  )
}

#' @param path String: a file that exists.
#' @param most Number: the limit on its samples.
#' @return As for `dsp_read()`.
#' @noRd
read_sound <- function(path, most) {
  with_sound_file("read", path, {
    samples <- .Call(C_read_sound, normalizePath(path), most)
    if (!is.null(samples)) {
      check_whole_sound(path)
    }
    samples
  })
}

# The bytes of a sample.
sound_encodings <- c(float = 4, double = 8, pcm16 = 2, pcm24 = 3, pcm32 = 4)

#' @param file,encoding As given by the user.
#' @return Character vector: the container and the encoding.
#' @noRd
sound_format <- function(file, encoding) {
  containers <- c("wav", "rf64", "w64", "aiff", "caf", "au", "flac", "ogg")
  is_path <- is.character(file) && length(file) == 1L && !is.na(file)
  container <- if (is_path) sub("^aif$", "aiff", tolower(tools::file_ext(file)))
  if (!isTRUE(container %in% containers)) {
    abort(
      "argument", "`file` is ", describe(file), "; it must be a path that ends in one of ",
      toString(paste0(".", containers))
    )
  }
  if (dir.exists(file) || !dir.exists(dirname(file))) {
    abort("argument", "`file` is ", describe(file), "; it must be a file in a folder that exists")
  }
  if (file.exists(file) && file.access(file, 2L) != 0L) {
    abort("argument", "`file` is ", describe(file), ", which is read-only")
  }
  offered <- switch(container,
    flac = c("pcm24", "pcm16"),
    ogg = "vorbis",
    names(sound_encodings)
  )
  chosen <- chosen_from(encoding %||% offered[1L], offered) %||% abort(
    "argument", "`encoding` is ", describe(encoding), "; for this kind of file it must be one of ",
    toString(dQuote(offered, FALSE))
  )
  c(container, chosen)
}

#' @param samples A double matrix.
#' @param format The result of `sound_format()`.
#' @noRd
check_fit <- function(samples, format) {
  if (ncol(samples) == 0L || ncol(samples) > 1024L) {
    refuse_shape(samples, "x", "samples x channels, with from 1 to 1024 channels")
  }
  bytes <- length(samples) * sound_encodings[format[2L]]
  if (format[1L] %in% c("wav", "aiff", "au") && bytes > 2^32 - 2^16) {
    abort("limit", "a .", format[1L], " file holds up to 4 GB; write .rf64, .w64 or .caf")
  }
  peak <- max(0, max(samples, 0), -min(samples, 0))
  if (!is.finite(peak) || (peak > 3.4e38 && format[2L] != "double")) {
    abort("argument", "`x` has NA, NaN, or values too large to store; it must be finite")
  }
  if (peak > 1 && startsWith(format[2L], "pcm")) {
    warn(
      "clipped", counted(sum(abs(samples) > 1), "sample"), " of `x` beyond 1 will be clipped; ",
      "divide `x` by its peak of ", signif(peak, 4), " to keep its shape"
    )
  }
}
