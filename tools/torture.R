# Joins the namespace of the build that `tools/release-check torture` tests. It runs entry points
# with a collection at every allocation, and notes each in the file GPUARRAY_TORTURE_LOG.

# A collection takes milliseconds, so each entry point gets one call for each of its first kinds of
# arguments, and the R code around it is spared.
most_kinds <- 25L
tortured <- new.env()

#' @param x Any object.
#' @return A string.
kind_of_argument <- function(x) {
  paste(typeof(x), paste(names(attributes(x)), collapse = " "))
}

.Call <- function(entry, ...) { # nolint: object_name_linter.
  kind <- paste(vapply(list(...), kind_of_argument, ""), collapse = ", ")
  seen <- tortured[[entry$name]]
  log <- Sys.getenv("GPUARRAY_TORTURE_LOG")
  if (log == "" || kind %in% seen || length(seen) >= most_kinds) {
    return(base::.Call(entry, ...))
  }
  # Processes that the tests start would begin again with the commonest entry points.
  if (is.null(seen) && Sys.getenv("GPUARRAY_TORTURE_PID") != Sys.getpid()) {
    if (entry$name %in% readLines(log)) {
      return(base::.Call(entry, ...))
    }
  }
  tortured[[entry$name]] <- base::c(seen, kind)
  cat(entry$name, "\n", sep = "", file = log, append = TRUE)
  was_on <- gctorture(TRUE)
  on.exit(gctorture(was_on))
  withCallingHandlers(base::.Call(entry, ...), condition = function(condition) gctorture(FALSE))
}

#' Fail unless every entry point has been tortured
report_torture <- function() {
  # These belong to probes, which only a GPU has.
  entries <- getDLLRegisteredRoutines("gpuarray")$.Call
  .Call(entries$device_failures)
  .Call(entries$end_process_in, 0L)
  calls <- readLines(Sys.getenv("GPUARRAY_TORTURE_LOG"))
  cat(length(calls), "calls of", length(unique(calls)), "entry points ran under gctorture\n")
  missed <- setdiff(names(entries), calls)
  if (!nzchar(system.file(package = "reticulate"))) {
    cat("skipped, as they need reticulate:", missed[startsWith(missed, "dlpack_")], "\n")
    missed <- missed[!startsWith(missed, "dlpack_")]
  }
  if (length(missed) > 0L) {
    stop("the suite never called ", toString(missed), call. = FALSE)
  }
}
