#' Set gpuarray's options
#'
#' Sets those of the options `gpuarray.backend`, `gpuarray.fallback`, `gpuarray.strict_index`,
#' `gpuarray.threads`, `gpuarray.memory_limit` and `gpuarray.integer_products` that are given, and
#' leaves the others alone.
#'
#' @section Environment variables:
#' * `GPUARRAY_BACKEND` and `GPUARRAY_NUM_THREADS` give `backend` and `threads` when the package
#'   loads.
#' * `GPUARRAY_CUDA_LIBDIR` is a folder to try first for the driver and CUDA's libraries.
#' * `GPUARRAY_CACHE_DIR` holds compiled kernels, 2,000 at most. The default is
#'   `tools::R_user_dir("gpuarray", "cache")`. It is safe to share and to delete.
#' * Those of the f64 probes are in [gpu_capabilities()].
#'
#' @param backend String: where new arrays go. `"auto"` and `"cuda"` choose the first usable GPU,
#'   and fall back to the CPU; `"cpu"` never starts CUDA. Existing arrays stay where they are. With
#'   `"auto"`, predictions and transforms of host data go wherever they are quicker: see
#'   [offload_manager()]. It may instead be the list that an earlier call returned, to restore every
#'   option.
#' @param fallback String: `"allow"`, `"warn"` or `"error"`. What to do when work cannot run on a
#'   GPU (FB001 and FB006 to FB008 in [gpu_route()]) and at a `host_read`. An error comes before any
#'   data changes.
#' @param strict_index Logical scalar: whether a mask must match its extent and hold no NA, and an
#'   empty selection is an error.
#' @param threads A whole number: the most threads for the CPU backend. `NULL` leaves it to OpenMP.
#' @param memory_limit A number: the most bytes of arrays on each device. Past it a GPU falls back
#'   to the CPU (FB006), where the limit then does not apply, and the CPU raises an error.
#' @param integer_products String: the dtype that `%*%`, `crossprod()`, `tcrossprod()` and
#'   [gpu_matmul()] give for two i32 operands. `"f64"` is what base R gives, and cannot overflow.
#' @return A named list of all the old values, invisibly if any was set.
#' @examples
#' old <- gpu_options(backend = "cpu", threads = 2)
#' gpu_route(gpu_ones(3))
#' gpu_options(old)
#' @export
gpu_options <- function(backend = "auto", fallback = "allow", strict_index = FALSE, threads = NULL,
                        memory_limit = Inf, integer_products = "i32") {
  if (!missing(backend) && is.list(backend)) {
    return(invisible(do.call(gpu_options, backend)))
  }
  defaults <- lapply(formals(gpu_options), eval)
  old <- Map(getOption, option_names(names(defaults)), defaults)
  names(old) <- names(defaults)
  given <- mget(as.character(names(match.call())[-1L]), environment())
  if (length(given) == 0L) {
    return(old)
  }
  previous <- options(stats::setNames(given, option_names(names(given))))
  withCallingHandlers(.Call(C_check_options), error = function(error) options(previous))
  invisible(old)
}

#' @param names Character vector of argument names.
#' @noRd
option_names <- function(names) {
  paste0("gpuarray.", names)
}

# Bad text is passed on, so that the first operation's error can quote it.
set_default_options <- function() {
  variables <- c(backend = "GPUARRAY_BACKEND", threads = "GPUARRAY_NUM_THREADS")
  for (name in names(variables)) {
    text <- Sys.getenv(variables[[name]])
    if (nzchar(text) && is.null(getOption(option_names(name)))) {
      value <- utils::type.convert(text, as.is = TRUE)
      options(stats::setNames(list(value), option_names(name)))
    }
  }
}
