# Impulse responses, as numbers or from a sound file.

# About 46 minutes of one channel at 48 kHz. A node needs five doubles for each.
most_response_samples <- 2^27

#' @param ir As given by the user.
#' @return A list: the `samples` as a double matrix with a column for each channel, and a file's
#'   `sample_rate`.
#' @noRd
impulse_response <- function(ir) {
  sound <- if (is.character(ir)) read_sound(ir) else list(samples = signal_columns(ir, "ir"))
  samples <- sound$samples
  if (length(samples) == 0L) {
    abort("shape", "`ir` has no samples")
  }
  if (length(samples) > most_response_samples) {
    abort("limit", "`ir` has ", whole_text(length(samples)), " samples, and the limit is 2^27")
  }
  values <- as.double(finite_numbers(samples, "ir"))
  sound$samples <- base::matrix(values, NROW(samples), dimnames = list(NULL, colnames(samples)))
  sound
}

#' @param path Character vector.
#' @return As for `impulse_response()`.
#' @noRd
read_sound <- function(path) {
  if (length(path) != 1L || !utils::file_test("-f", path)) {
    abort("argument", "`ir` is ", describe(path), "; it must be numbers, or a file that exists")
  }
  refuse <- function(kind, ...) abort(kind, "cannot read the sound file \"", path, "\": ", ...)
  sound <- withCallingHandlers(
    .Call(C_read_sound, normalizePath(path), most_response_samples),
    gpuarray_error = function(error) {
      refuse(sub("gpuarray_", "", class(error)[1L]), conditionMessage(error))
    }
  )
  if (is.null(sound)) {
    refuse(
      "unsupported", "gpuarray was built without libsndfile; install that and reinstall the ",
      "package, or give the samples as numbers"
    )
  }
  if (is_cut_short(sound$log)) {
    refuse("format", "it is shorter than its header says")
  }
  list(samples = t(sound$samples), sample_rate = sound$sample_rate)
}

#' libsndfile reads what there is of a truncated WAV or AIFF file, and only logs the fact
#' @param log String.
#' @noRd
is_cut_short <- function(log) {
  pattern <- "(data|SSND) *: ([0-9]+) [(]should be ([0-9]+)[)]"
  sizes <- as.double(regmatches(log, regexec(pattern, log, useBytes = TRUE))[[1L]][3:4])
  # A program that writes to a pipe cannot know the size, and gives one of nearly 2^31 or more.
  isTRUE(sizes[1L] > sizes[2L] && sizes[1L] < 2^31 - 2^16)
}
